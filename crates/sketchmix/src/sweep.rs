//! Scores over a range of k, from one decoded density.

use crate::decode::Decoding;
use crate::{Algorithm, Error, Learner};
use rayon::prelude::*;
use sketchmix_models::Kind;
use sketchmix_sketch::Sketch;
use std::ops::RangeInclusive;

/// Gains in log SSE or in nats below this are within the estimates' own error.
const NEGLIGIBLE_GAIN: f64 = 0.005;
/// An elbow is clear if its gain is this many times the next.
const CLEAR_ELBOW: f64 = 3.0;

/// Estimated scores by number of components.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Sweep {
    /// Each k with its mean squared distance (k-means) or mean log density.
    pub scores: Vec<(usize, f64)>,
    /// The k after which the gain from one more component drops most.
    pub suggested: usize,
    /// Whether that drop is sharp. If not, the rows have no natural number of clusters in this range.
    pub is_clear: bool,
}

impl Learner {
    /// Estimates the score of each k in `range` from the sketch alone, and suggests one.
    pub fn sweep(&self, sketch: &Sketch, range: RangeInclusive<usize>) -> Result<Sweep, Error> {
        let (low, high, kind) = (*range.start(), *range.end(), self.plan.model);
        if low == 0 || low > high {
            return Err(Error::Options(format!("{low}..{high} is not a range of k from 1 upwards")));
        }
        if matches!(kind, Kind::Stable | Kind::Pca) || self.algorithm != Algorithm::Auto {
            return Err(Error::Options("a sweep needs k-means or a Gaussian model, and the default decoder".into()));
        }
        // An elbow is judged from its neighbours, so one more k is fitted at each end.
        let counts = (low - 1).max(1)..high + 2;
        let scores: Vec<f64> = rayon::scope(|_| {
            let decoding = Decoding::new(self, sketch, high)?;
            Ok::<_, Error>(counts.clone().into_par_iter().map(|count| decoding.score(count)).collect())
        })?;
        let score = |count: usize| scores[count - counts.start];
        let merit =
            |count: usize| if kind == Kind::KMeans { -score(count).max(1e-20 * scores[0]).ln() } else { score(count) };
        let gain = |count: usize| (merit(count) - merit(count - 1)).max(NEGLIGIBLE_GAIN);
        let sharpness = |count: usize| {
            if count == 1 { 1.0 } else { gain(count) / (count + 1..=high + 1).map(gain).fold(0.0, f64::max) }
        };
        let suggested = range.clone().rev().max_by(|&a, &b| sharpness(a).total_cmp(&sharpness(b))).unwrap_or(low);
        Ok(Sweep {
            scores: range.map(|count| (count, score(count))).collect(),
            suggested,
            is_clear: sharpness(suggested) >= CLEAR_ELBOW,
        })
    }
}

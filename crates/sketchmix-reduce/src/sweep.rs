//! Scores over a range of k, from one decoded density.

use crate::reduction::Reduction;
use crate::tuning::{CLEAR_ELBOW, NEGLIGIBLE_GAIN};
use crate::{Error, Misuse, Reducer};
use rayon::prelude::*;
use sketchmix_models::Kind;
use sketchmix_sketch::Sketch;
use std::ops::RangeInclusive;

/// Estimated scores by number of components.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// Each k with its mean squared distance (k-means) or mean log density.
    pub scores: Vec<(usize, f64)>,
    /// The k after which the gain from one more component drops most.
    pub suggested: usize,
    /// Whether that drop is sharp. If not, the rows have no natural number of clusters in this range.
    pub is_clear: bool,
}

impl Reducer {
    /// Estimates the score of each k in `range` from the sketch alone, and suggests one. The reducer's own k is not used.
    pub fn sweep(&self, sketch: &Sketch, range: RangeInclusive<usize>) -> Result<Sweep, Error> {
        let (low, high, kind) = (*range.start(), *range.end(), self.model);
        if low == 0 || low > high {
            return Err(Misuse::Range { low, high }.into());
        }
        if !self.uses_density() {
            return Err(Misuse::Unsweepable.into());
        }
        // An elbow is judged from its neighbours, so one more k is fitted at each end.
        let counts = (low - 1).max(1)..high + 2;
        let density = Self { components: high, ..self.clone() }.density(sketch)?;
        let reduction = Reduction::new(self, density.frame(), Some(&density));
        let scores: Vec<f64> = counts.clone().into_par_iter().map(|count| reduction.score(count)).collect();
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

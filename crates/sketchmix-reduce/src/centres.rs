//! From a density to k centres, by Lloyd on its draws.

use crate::restarts::{Draws, starts};
use crate::span::Span;
use crate::tuning::*;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_density::Blobs;
use sketchmix_density::algebra::scale_rows;
use sketchmix_frequencies::Step;
use sketchmix_models::{Improve, KMeans, Points};

/// Lloyd's steps, then escapes from local minima: add centres where the error is, and merge as many away.
pub(crate) fn search(mut best: KMeans, points: &Points, seed: u64) -> (KMeans, f64) {
    let count = best.weights.len();
    let mut score = best.converge(points, 40, LLOYD_TOLERANCE);
    let (mut extra, mut failed) = ((count / CENTRES_PER_EXTRA).max(2), 0);
    for attempt in 0..MOST_ESCAPES {
        let centres = best.means.column_iter().map(|centre| centre.into_owned()).collect();
        let mut trial = KMeans::extended(points, centres, count + extra, Step::Escape(attempt).seed(seed));
        trial.converge(points, 4, 0.0);
        trial = trial.merged_to(count);
        let reached = trial.converge(points, 25, 2.0 * LLOYD_TOLERANCE);
        if reached - score <= LEAST_ESCAPE_GAIN * score.abs() {
            (extra, failed) = (extra.div_ceil(2).max(2), failed + 1);
        }
        if reached > score {
            (best, score) = (trial, reached);
        }
        if failed == FAILED_ESCAPES {
            break;
        }
    }
    (best, score)
}

/// Centres relative to the origin, and their mean squared distance. `scales` divide the columns.
pub(crate) fn fit(density: &Blobs, components: usize, scales: Option<DVector<f64>>, seed: u64) -> (KMeans, f64) {
    let units = scales.clone().unwrap_or_else(|| DVector::repeat(density.width(), 1.0));
    let scaled = density.scaled(&units.map(f64::recip));
    let span = Span::of(&scaled);
    let clustered = &span.as_ref().map(|span| span.project(&scaled)).unwrap_or(scaled);
    let draws = Draws::new(clustered, components, seed);
    let start = |index: u64| KMeans::seeded(&draws.few, components, Step::Start(index).seed(seed));
    let finish = |model, index: u64| search(model, &draws.many, Step::Finish(index).seed(seed));
    let (mut model, _) = draws.best_of(starts(components), start, finish);
    let score = model.converge(&draws.many, 30, LAST_TOLERANCE);
    let shifts = density.offsets.as_ref().map(|offsets| offsets * blob_shares(clustered, &model, seed));
    if let Some(span) = span {
        model.means = span.lift(&model.means);
    }
    model.means = scale_rows(model.means, units.as_slice());
    let mut leftover = density.leftover.variances();
    if let Some(shifts) = shifts {
        leftover -= shifts.component_mul(&shifts) * &model.weights;
        model.means += shifts;
    }
    let leftover = leftover.zip_map(&units, |variance, unit| variance.max(0.0) / (unit * unit)).sum();
    model.scales = scales;
    (model, leftover - score)
}

/// A column per centre: the share of its mass that comes from each blob.
///
/// A blob's offset outside the projection is too noisy to assign rows by, but its mean over a cluster is not.
fn blob_shares(density: &Blobs, centres: &KMeans, seed: u64) -> DMatrix<f64> {
    let draws = density.draw_each(Draws::count(density, centres.weights.len()), Step::SecondDraw.seed(seed));
    let masses: Vec<_> = draws.par_iter().map(|draws| centres.gather(draws).weights().transpose()).collect();
    let mut shares = DMatrix::from_rows(&masses);
    shares.column_iter_mut().for_each(|mut share| share /= share.sum().max(f64::MIN_POSITIVE));
    shares
}

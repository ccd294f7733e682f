//! From a density to k components, by restarts on its draws, and the k centres that Lloyd finds so.

use super::density::Density;
use super::span::Span;
use super::summary::scale_rows;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_models::{Improve, KMeans, Points};

const LLOYD_TOLERANCE: f64 = 1e-4;
const FAILED_ESCAPES: u64 = 2;
const MOST_ESCAPES: u64 = 12;
pub(crate) const MANY_PER_FEW: usize = 8;

/// Few draws for trying many starts, and many for ranking and finishing the best.
pub(crate) struct Draws {
    pub(crate) few: Points,
    pub(crate) many: Points,
}

impl Draws {
    pub(crate) fn new(density: &Density, components: usize, seed: u64) -> Self {
        let many = Self::count(density, components);
        Self { few: density.draw(many / MANY_PER_FEW, seed), many: density.draw(many, !seed) }
    }

    pub(crate) fn count(density: &Density, components: usize) -> usize {
        // Wide tables get fewer draws, so that they take at most 128 MB.
        let most = (1 << 24) / density.width();
        let wanted = (2048 * components).clamp(8192, 49_152).min(density.rows.saturating_mul(3) as usize);
        wanted.max(192 * components).min(most)
    }

    /// Converges each start on the few draws, and returns what `finish` makes of the best.
    pub(crate) fn best_of<M: Improve + Send>(
        &self,
        starts: usize,
        start: impl Fn(u64) -> M + Sync,
        finish: impl Fn(M, u64) -> (M, f64) + Sync,
    ) -> (M, f64) {
        let tried = |index: u64| {
            let mut model = start(index);
            model.converge(&self.few, 20, 1e-3);
            let score = model.converge(&self.many, 2, 0.0);
            (model, score)
        };
        let ranked = |mut models: Vec<(M, f64)>| {
            models.sort_by(|a, b| b.1.total_cmp(&a.1));
            models
        };
        let leaders = ranked((0..starts as u64).into_par_iter().map(tried).collect()).into_par_iter().take(2);
        ranked(leaders.enumerate().map(|(index, (model, _))| finish(model, index as u64)).collect()).swap_remove(0)
    }
}

pub(crate) fn starts(components: usize) -> usize {
    (160 / components).clamp(2, 2 * components.min(8))
}

/// Lloyd's steps, then escapes from local minima: add centres where the error is, and merge as many away.
pub(crate) fn search(mut best: KMeans, points: &Points, seed: u64) -> (KMeans, f64) {
    let count = best.weights.len();
    let mut score = best.converge(points, 40, LLOYD_TOLERANCE);
    let (mut extra, mut failed) = ((count / 6).max(2), 0);
    for attempt in 0..MOST_ESCAPES {
        let centres = best.means.column_iter().map(|centre| centre.into_owned()).collect();
        let mut trial = KMeans::extended(points, centres, count + extra, seed ^ (attempt << 48));
        trial.converge(points, 4, 0.0);
        trial = trial.merged_to(count);
        let reached = trial.converge(points, 25, 2.0 * LLOYD_TOLERANCE);
        if reached - score <= 10.0 * LLOYD_TOLERANCE * score.abs() {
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
pub(crate) fn centres(density: &Density, components: usize, scales: Option<DVector<f64>>, seed: u64) -> (KMeans, f64) {
    let units = scales.clone().unwrap_or_else(|| DVector::repeat(density.width(), 1.0));
    let scaled = density.scaled(&units.map(f64::recip));
    let span = Span::of(&scaled);
    let clustered = &span.as_ref().map(|span| span.project(&scaled)).unwrap_or(scaled);
    let draws = Draws::new(clustered, components, seed);
    let start = |index: u64| KMeans::seeded(&draws.few, components, seed ^ (index << 32));
    let finish = |model, index: u64| search(model, &draws.many, seed ^ (index << 40));
    let (mut model, _) = draws.best_of(starts(components), start, finish);
    let score = model.converge(&draws.many, 30, LLOYD_TOLERANCE / 20.0);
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
    (KMeans { scales, ..model }, leftover - score)
}

/// A column per centre: the share of its mass that comes from each blob.
///
/// Offsets are too noisy to assign by, but their means over a cluster are not.
fn blob_shares(density: &Density, centres: &KMeans, seed: u64) -> DMatrix<f64> {
    let draws = density.draw_each(Draws::count(density, centres.weights.len()), !seed);
    let masses: Vec<_> = draws.par_iter().map(|draws| centres.gather(draws).weights().transpose()).collect();
    let mut shares = DMatrix::from_rows(&masses);
    shares.column_iter_mut().for_each(|mut share| share /= share.sum().max(f64::MIN_POSITIVE));
    shares
}

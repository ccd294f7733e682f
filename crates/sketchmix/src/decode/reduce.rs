//! From a density to k components, by Lloyd or EM on its draws.

use super::density::Density;
use super::summary::row_squares;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use sketchmix_models::{Covariances, GaussianMixture, Improve, KMeans, Kind, Points};

const LLOYD_TOLERANCE: f64 = 1e-4;
const EM_TOLERANCE: f64 = 3e-4;
const FAILED_ESCAPES: u64 = 3;

/// Few draws for trying many starts, and many for ranking and finishing the best.
struct Draws {
    few: Points,
    many: Points,
}

impl Draws {
    fn new(density: &Density, components: usize, seed: u64) -> Self {
        // Wide tables get fewer draws, so that they take at most 128 MB.
        let most = (1 << 24) / density.width();
        let many = (2048 * components)
            .clamp(8192, 49_152)
            .min(density.rows.saturating_mul(3) as usize)
            .max(192 * components)
            .min(most);
        Self { few: density.draw(many / 8, seed), many: density.draw(many, !seed) }
    }

    /// Converges each start on the few draws, and returns what `finish` makes of the best.
    fn best_of<M: Improve + Send>(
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

fn starts(components: usize) -> usize {
    (160 / components).clamp(2, 2 * components.min(8))
}

/// Lloyd's steps, then escapes from local minima: add centres where the error is, and merge as many away.
fn search(mut best: KMeans, points: &Points, seed: u64) -> (KMeans, f64) {
    let count = best.weights.len();
    let mut score = best.converge(points, 40, LLOYD_TOLERANCE);
    let (mut extra, mut failed) = ((count / 6).max(2), 0);
    for attempt in 0..4 * FAILED_ESCAPES {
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

/// An orthonormal basis of all that the blobs span, if that is much less than the table's width.
fn span(density: &Density) -> Option<DMatrix<f64>> {
    // Every blob of the core spans the same directions, and the last blob is one of them.
    let last = density.blobs.last()?;
    let offsets = density.blobs.iter().map(|blob| &blob.mean - &last.mean);
    let mut span: Vec<DVector<f64>> = Vec::new();
    for mut direction in last.spread.column_iter().map(|axis| axis.into_owned()).chain(offsets) {
        let length = direction.norm();
        for axis in span.iter().chain(&span) {
            direction.axpy(-axis.dot(&direction), axis, 1.0);
        }
        if direction.norm() > 1e-9 * length {
            span.push(direction.normalize());
        }
    }
    (!span.is_empty() && 3 * span.len() < 2 * density.width()).then(|| DMatrix::from_columns(&span))
}

/// Centres relative to the origin, and their mean squared distance. `scales` divide the columns.
pub(crate) fn centres(density: &Density, components: usize, scales: Option<DVector<f64>>, seed: u64) -> (KMeans, f64) {
    let units = scales.clone().unwrap_or_else(|| DVector::repeat(density.width(), 1.0));
    let scaled = density.scaled(&units.map(f64::recip));
    let (basis, anchor) = (span(&scaled), &scaled.blobs[scaled.blobs.len() - 1].mean);
    let draws = match &basis {
        Some(basis) => Draws::new(&scaled.mapped(&basis.transpose(), anchor), components, seed),
        None => Draws::new(&scaled, components, seed),
    };
    let start = |index: u64| KMeans::seeded(&draws.few, components, seed ^ (index << 32));
    let finish = |model, index: u64| search(model, &draws.many, seed ^ (index << 40));
    let (mut model, _) = draws.best_of(starts(components), start, finish);
    let score = model.converge(&draws.many, 30, LLOYD_TOLERANCE / 20.0);
    if let Some(basis) = basis {
        model.means = basis * model.means;
        model.means.column_iter_mut().for_each(|mut mean| mean += anchor);
    }
    model.means.column_iter_mut().for_each(|mut mean| mean.component_mul_assign(&units));
    let leftover = density.leftover.variances().component_div(&units.component_mul(&units)).sum();
    (KMeans { scales, ..model }, leftover - score)
}

/// What a Gaussian mixture is asked to be.
pub(crate) struct Family<'a> {
    pub(crate) kind: Kind,
    pub(crate) known: Option<&'a DMatrix<f64>>,
    pub(crate) variance_floor: DVector<f64>,
}

/// A mixture relative to the origin, its mean log density, and the draws that this was measured on.
pub(crate) fn gaussians(
    density: &Density,
    family: &Family,
    components: usize,
    seed: u64,
) -> (GaussianMixture, f64, Points) {
    let draws = Draws::new(density, components, seed);
    // Starts alternate between the blobs' own units and the input's, so that neither misleads them all.
    let within: DVector<f64> = density.blobs.iter().map(|blob| row_squares(&blob.spread) * blob.weight).sum();
    let deviations = (within + density.leftover.variances() + &family.variance_floor).map(f64::sqrt);
    let standardised = draws.few.scaled(deviations.map(f64::recip).as_slice());
    let start = |index: u64| {
        let (own_units, seed) = (index.is_multiple_of(2), seed ^ (index << 32));
        let view = if own_units { &standardised } else { &draws.few };
        let mut centres = KMeans::seeded(view, components, seed);
        if index < 2 {
            centres = search(centres, view, seed).0;
        }
        centres.converge(view, 6, 1e-3);
        if own_units {
            centres.means.column_iter_mut().for_each(|mut mean| mean.component_mul_assign(&deviations));
            centres.scales = Some(deviations.clone());
        }
        let mut mixture =
            GaussianMixture::from_clusters(family.kind, &centres, &draws.few, family.variance_floor.clone());
        if let Some(known) = family.known {
            mixture.covariances = Covariances::Full(vec![known.clone(); mixture.weights.len()]);
        }
        mixture
    };
    let finish = |mut mixture: GaussianMixture, _| {
        let score = mixture.converge(&draws.many, 60, EM_TOLERANCE);
        (mixture, score)
    };
    let (mixture, score) = draws.best_of(starts(components).div_ceil(4) * 2, start, finish);
    (mixture, score, draws.many)
}

//! Where each blob lies in the directions that a projection leaves out.
//!
//! The moments give those directions as a linear function of the sketched ones, which cannot place
//! more clusters than there are sketched directions. The sketch's lifting sums give the rest: each is
//! Σ over blobs of weight × offset × the blob's mean wave, a linear system in the offsets.

use super::space::Space;
use super::summary::{Blob, Leftover, inverse_row_norms, row_squares, scale_rows};
use nalgebra::{DMatrix, DVector};

/// The error of a lifting sum, relative to its column's variance, as a multiple of the features' own.
const RIDGE: f64 = 5.0;
/// Offsets may explain all but this share of a leftover variance.
const LEAST_LEFTOVER: f64 = 0.01;

/// A column per blob of the core, in the input's units; `None` if the sketch has no lifting sums for the core.
///
/// `error` is the mean squared error that the blobs leave in a feature.
pub(crate) fn offsets(space: &Space, blobs: &[Blob], error: f64) -> Option<DMatrix<f64>> {
    let (plan, sums) = (space.sketch.plan(), space.sketch.sums());
    let (lifting, basis, core) = (sums.lifting.as_ref()?, plan.basis.as_ref()?, sums.shells.get(&0)?);
    if core.weight < 0.999 * space.whole.weight * space.sketch.weight() {
        return None;
    }
    let inverse_scales: Vec<f64> = plan.scales.iter().map(|scale| scale.recip()).collect();
    let projection = scale_rows(basis.clone(), &inverse_scales).transpose();

    // Take the mean and the linear part out of the sums.
    let width = plan.columns.len();
    let mut rest = scale_rows(lifting.columns(0, width).transpose(), &plan.scales) / core.weight;
    rest.ger(-1.0 / core.weight, &space.whole.mean, &lifting.column(width), 1.0);
    let coordinates = (&projection * &space.whole.spread).pseudo_inverse(0.0).ok()? * (&projection * &rest);
    rest -= &space.whole.spread * coordinates;

    let frequencies = plan.lifting.transpose();
    let mean_waves = |blob: &Blob| {
        let phases = &frequencies * (&projection * &blob.mean);
        let sizes = row_squares(&(&frequencies * (&projection * &blob.spread))).map(|decay| (-0.5 * decay).exp());
        let wave = |of: fn(f64) -> f64| phases.iter().zip(&sizes).map(move |(&phase, size)| size * of(phase));
        DVector::from_iterator(2 * phases.len(), wave(f64::cos).chain(wave(f64::sin)))
    };
    let mut waves = DMatrix::from_columns(&blobs.iter().map(mean_waves).collect::<Vec<_>>());
    // Blobs are expected to have similar offsets as far as they overlap, so light ones follow their neighbours.
    let mut prior = waves.transpose() * &waves;
    let lengths = prior.map_diagonal(|square| square.sqrt().max(1e-100));
    prior.component_div_assign(&(&lengths * lengths.transpose()));
    prior.apply(|overlap| *overlap *= *overlap);
    waves.column_iter_mut().zip(blobs).for_each(|(mut wave, blob)| wave *= blob.weight / space.whole.weight);
    let gain = prior * waves.transpose();
    let system = &gain * waves + DMatrix::identity(blobs.len(), blobs.len()) * (RIDGE * error);
    Some(rest * (system.try_inverse()? * gain).transpose())
}

/// Takes from `leftover` the variance that the blobs' `offsets` account for.
pub(crate) fn explain(leftover: &mut Leftover, offsets: &DMatrix<f64>, blobs: &[Blob]) {
    let mut weighted = offsets.clone();
    weighted.column_iter_mut().zip(blobs).for_each(|(mut offset, blob)| offset *= blob.weight.sqrt());
    leftover.deviations.zip_apply(&row_squares(&weighted), |deviation, explained| {
        *deviation = (deviation.powi(2) - explained).max(LEAST_LEFTOVER * deviation.powi(2)).sqrt();
    });
    if leftover.spread.is_empty() {
        return;
    }
    // Rows are normalised so that units do not matter.
    let factors = inverse_row_norms(&leftover.spread);
    if let Ok(whitening) = scale_rows(leftover.spread.clone(), factors.as_slice()).pseudo_inverse(1e-5) {
        let white = whitening * scale_rows(weighted, factors.as_slice());
        let eigen = (&white * white.transpose()).symmetric_eigen();
        let kept = eigen.eigenvalues.map(|explained| (1.0 - explained).max(LEAST_LEFTOVER).sqrt());
        leftover.spread *= eigen.eigenvectors * DMatrix::from_diagonal(&kept);
    }
}

//! Where each blob lies in the directions that a projection leaves out.
//!
//! The moments give those directions as a linear function of the sketched ones, which cannot place
//! more clusters than there are sketched directions. The sketch's lifting sums give the rest: each is
//! Σ over blobs of weight × offset × the blob's mean wave, a linear system in the offsets.

use crate::Frame;
use crate::algebra::{inverse_row_norms, row_squares, scale_rows};
use crate::blobs::{Blob, Leftover};
use crate::tuning::{LEAST_LEFTOVER, NEARLY_ALL, RIDGE};
use nalgebra::{DMatrix, DVector};

/// A column per blob of the core, in the input's units; `None` if the sketch has no lifting sums for the core.
///
/// `error` is the mean squared error that the blobs leave in a feature.
pub(crate) fn offsets(frame: &Frame, blobs: &[Blob], error: f64) -> Option<DMatrix<f64>> {
    let (plan, sums) = (frame.sketch.plan(), frame.sketch.sums());
    let (lifting, basis, core) = (sums.lifting.as_ref()?, plan.basis.as_ref()?, sums.shells.get(&0)?);
    if core.weight < NEARLY_ALL * frame.whole.weight * frame.sketch.weight() {
        return None;
    }
    let projection = scale_rows(basis.clone(), &plan.inverse_scales()).transpose();

    // Take the mean and the linear part out of the sums.
    let width = plan.columns.len();
    let mut rest = scale_rows(lifting.columns(0, width).transpose(), &plan.scales) / core.weight;
    rest.ger(-1.0 / core.weight, &frame.whole.mean, &lifting.column(width), 1.0);
    let coordinates = (&projection * &frame.whole.spread).pseudo_inverse(0.0).ok()? * (&projection * &rest);
    rest -= &frame.whole.spread * coordinates;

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
    waves.column_iter_mut().zip(blobs).for_each(|(mut wave, blob)| wave *= blob.weight / frame.whole.weight);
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

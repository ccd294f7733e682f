//! Gaussians that summarise a sketch's moments.

use crate::algebra::{factorise, row_squares, scale_rows};
use crate::blobs::{Blob, Leftover};
use crate::tuning::{INVISIBLE, POINT_VARIANCE, UNEXPLAINED_ROUNDING};
use nalgebra::{DMatrix, DVector};
use sketchmix_frequencies::Plan;
use sketchmix_sketch::{Moments, Sketch};

/// The covariance of scaled rows, with what rounding leaves of a point mass set to zero.
pub(crate) fn covariance(moments: &Moments, plan: &Plan) -> DMatrix<f64> {
    let (mean, variances, mut covariance) = (moments.mean(), moments.variances(), moments.covariance(plan));
    for column in (0..mean.len()).filter(|&column| variances[column] <= POINT_VARIANCE * mean[column].powi(2)) {
        covariance.row_mut(column).fill(0.0);
        if plan.moment_basis().is_none() {
            covariance.column_mut(column).fill(0.0);
        }
    }
    covariance
}

/// The Gaussian with these moments, split into the part that the features see and the rest.
///
/// The first part's spread is the regression of all columns on white coordinates of the sketched
/// subspace, which is how the other directions are recovered.
pub(crate) fn summarise(moments: &Moments, plan: &Plan, covariance: DMatrix<f64>) -> (Blob, Leftover) {
    let cross = match (&plan.basis, plan.moment_basis()) {
        (Some(basis), None) => &covariance * basis,
        _ => covariance.clone(),
    };
    let (spread, whitening) =
        factorise(&plan.basis.as_ref().map_or_else(|| cross.clone(), |basis| basis.transpose() * &cross));
    let visibility = |axis: usize| {
        plan.frequencies.parts().map(|part| part.tr_mul(&spread.column(axis)).amax().powi(2)).iter().sum::<f64>()
    };
    let visible: Vec<usize> = (0..spread.ncols()).filter(|&axis| visibility(axis) > INVISIBLE).collect();
    let lift = cross * whitening.select_columns(&visible);
    let mut leftover = Leftover::none(lift.nrows());
    if plan.moment_basis().is_some() {
        let variances = moments.variances() - row_squares(&lift);
        leftover.deviations = variances
            .zip_map(&DVector::from_column_slice(&plan.scales), |variance, scale| variance.max(0.0).sqrt() * scale);
    } else if lift.ncols() < lift.nrows() {
        let mut rest = &covariance - &lift * lift.transpose();
        let is_explained = |&column: &usize| {
            let variance = covariance[(column, column)];
            variance - lift.row(column).norm_squared() <= UNEXPLAINED_ROUNDING * variance
        };
        for column in (0..rest.nrows()).filter(is_explained) {
            rest.row_mut(column).fill(0.0);
            rest.column_mut(column).fill(0.0);
        }
        leftover.spread = scale_rows(factorise(&rest).0, &plan.scales);
    }
    let mean = moments.mean().component_mul(&DVector::from_column_slice(&plan.scales));
    (Blob { weight: moments.weight, mean, spread: scale_rows(lift, &plan.scales) }, leftover)
}

/// The covariance of a sketch's scaled rows, times its plan's moment basis if it has one. Privacy noise leaves it definite.
pub fn scaled_covariance(sketch: &Sketch) -> DMatrix<f64> {
    denoised(covariance(&sketch.moments(), sketch.plan()), sketch)
}

/// Raises the variances that privacy noise could have hidden or made negative.
pub(crate) fn denoised(covariance: DMatrix<f64>, sketch: &Sketch) -> DMatrix<f64> {
    if sketch.releases().is_empty() || !covariance.is_square() {
        return covariance;
    }
    let floor = sketch.moment_noise() * (covariance.nrows() as f64).sqrt();
    let mut eigen = covariance.symmetric_eigen();
    eigen.eigenvalues.apply(|variance| *variance = variance.max(floor));
    eigen.recompose()
}

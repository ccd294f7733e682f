//! Small operations on the square roots of covariances.

use crate::tuning::LEAST_EIGENVALUE;
use nalgebra::{DMatrix, DVector};

/// The diagonal of `spread`·`spread`ᵀ.
pub fn row_squares(spread: &DMatrix<f64>) -> DVector<f64> {
    spread.component_mul(spread).column_sum()
}

/// The factors that bring each row of `spread` to length 1. A row of zeros gets zero.
pub fn inverse_row_norms(spread: &DMatrix<f64>) -> DVector<f64> {
    row_squares(spread).map(|square| if square > 0.0 { square.sqrt().recip() } else { 0.0 })
}

/// The matrix with each row multiplied by its factor.
pub fn scale_rows(mut matrix: DMatrix<f64>, factors: &[f64]) -> DMatrix<f64> {
    matrix
        .column_iter_mut()
        .for_each(|mut column| column.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor));
    matrix
}

/// The axes and variances of a covariance, found in units of its diagonal so that columns of very
/// different sizes keep their precision. Returns L with L·Lᵀ the covariance, and W with Wᵀ·L = I.
pub fn factorise(covariance: &DMatrix<f64>) -> (DMatrix<f64>, DMatrix<f64>) {
    let deviations = covariance.map_diagonal(|variance| variance.max(0.0).sqrt());
    let inverses = deviations.map(|deviation| if deviation > 0.0 { deviation.recip() } else { 0.0 });
    let eigen = covariance.symmetric_part().component_mul(&(&inverses * inverses.transpose())).symmetric_eigen();
    let kept: Vec<usize> = (0..covariance.nrows()).filter(|&axis| eigen.eigenvalues[axis] > LEAST_EIGENVALUE).collect();
    let (axes, roots) = (eigen.eigenvectors.select_columns(&kept), eigen.eigenvalues.select_rows(&kept).map(f64::sqrt));
    let spread = scale_rows(&axes * DMatrix::from_diagonal(&roots), deviations.as_slice());
    (spread, scale_rows(axes * DMatrix::from_diagonal(&roots.map(f64::recip)), inverses.as_slice()))
}

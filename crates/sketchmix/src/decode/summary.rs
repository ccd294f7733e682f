//! Gaussians that summarise a sketch's moments.

use nalgebra::{DMatrix, DVector};
use sketchmix_frequencies::Plan;
use sketchmix_sketch::{Moments, Sketch};

/// A direction along which no feature's log modulus falls by this much cannot be decoded.
const INVISIBLE: f64 = 1e-5;

/// A weighted Gaussian in the input's units, relative to the plan's origin.
#[derive(Clone)]
pub(crate) struct Blob {
    pub(crate) weight: f64,
    pub(crate) mean: DVector<f64>,
    /// L such that L·Lᵀ is the covariance. It has d rows and may have fewer columns.
    pub(crate) spread: DMatrix<f64>,
}

/// Variance that the features do not see, known from the moments alone.
#[derive(Clone)]
pub(crate) struct Leftover {
    /// Correlated directions, where all second moments were kept.
    pub(crate) spread: DMatrix<f64>,
    /// Independent deviations, where they were not.
    pub(crate) deviations: DVector<f64>,
}

impl Leftover {
    pub(crate) fn none(width: usize) -> Self {
        Self { spread: DMatrix::zeros(width, 0), deviations: DVector::zeros(width) }
    }

    pub(crate) fn variances(&self) -> DVector<f64> {
        row_squares(&self.spread) + self.deviations.component_mul(&self.deviations)
    }
}

/// The diagonal of `spread`·`spread`ᵀ.
pub(crate) fn row_squares(spread: &DMatrix<f64>) -> DVector<f64> {
    spread.component_mul(spread).column_sum()
}

/// The factors that bring each row of `spread` to length 1. A row of zeros gets zero.
pub(crate) fn inverse_row_norms(spread: &DMatrix<f64>) -> DVector<f64> {
    row_squares(spread).map(|square| if square > 0.0 { square.sqrt().recip() } else { 0.0 })
}

pub(crate) fn scale_rows(mut matrix: DMatrix<f64>, factors: &[f64]) -> DMatrix<f64> {
    matrix
        .column_iter_mut()
        .for_each(|mut column| column.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor));
    matrix
}

/// The axes and variances of a covariance, found in units of its diagonal so that columns of very
/// different sizes keep their precision. Returns L with L·Lᵀ the covariance, and W with Wᵀ·L = I.
pub(crate) fn factorise(covariance: &DMatrix<f64>) -> (DMatrix<f64>, DMatrix<f64>) {
    let deviations = covariance.map_diagonal(|variance| variance.max(0.0).sqrt());
    let inverses = deviations.map(|deviation| if deviation > 0.0 { deviation.recip() } else { 0.0 });
    let eigen = covariance.symmetric_part().component_mul(&(&inverses * inverses.transpose())).symmetric_eigen();
    let kept: Vec<usize> = (0..covariance.nrows()).filter(|&axis| eigen.eigenvalues[axis] > 1e-13).collect();
    let (axes, roots) = (eigen.eigenvectors.select_columns(&kept), eigen.eigenvalues.select_rows(&kept).map(f64::sqrt));
    let spread = scale_rows(&axes * DMatrix::from_diagonal(&roots), deviations.as_slice());
    (spread, scale_rows(axes * DMatrix::from_diagonal(&roots.map(f64::recip)), inverses.as_slice()))
}

/// The covariance of scaled rows, with what rounding leaves of a point mass set to zero.
pub(crate) fn covariance(moments: &Moments, plan: &Plan) -> DMatrix<f64> {
    let (mean, variances, mut covariance) = (moments.mean(), moments.variances(), moments.covariance(plan));
    for column in (0..mean.len()).filter(|&column| variances[column] <= 1e-13 * mean[column].powi(2)) {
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
        for column in (0..rest.nrows()).filter(|&column| {
            covariance[(column, column)] - lift.row(column).norm_squared() <= 1e-12 * covariance[(column, column)]
        }) {
            rest.row_mut(column).fill(0.0);
            rest.column_mut(column).fill(0.0);
        }
        leftover.spread = scale_rows(factorise(&rest).0, &plan.scales);
    }
    let mean = moments.mean().component_mul(&DVector::from_column_slice(&plan.scales));
    (Blob { weight: moments.weight, mean, spread: scale_rows(lift, &plan.scales) }, leftover)
}

/// The deviation of the privacy noise on a mean moment of scaled rows.
pub(crate) fn moment_noise(sketch: &Sketch) -> f64 {
    sketch.releases().iter().map(|release| release.moment_variance).sum::<f64>().sqrt() / sketch.weight()
}

/// Raises the variances that privacy noise could have hidden or made negative.
pub(crate) fn denoised(covariance: DMatrix<f64>, sketch: &Sketch) -> DMatrix<f64> {
    if sketch.releases().is_empty() || !covariance.is_square() {
        return covariance;
    }
    let floor = moment_noise(sketch) * (covariance.nrows() as f64).sqrt();
    let mut eigen = covariance.symmetric_eigen();
    eigen.eigenvalues.apply(|variance| *variance = variance.max(floor));
    eigen.recompose()
}

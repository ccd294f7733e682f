//! First and second moments of scaled rows.

use nalgebra::{DMatrix, DVector};
use sketchmix_frequencies::Plan;

/// Weighted sums over scaled rows u = (x − origin) / scales.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Moments {
    /// The number of rows.
    pub rows: u64,
    /// Σ w.
    pub weight: f64,
    /// Σ w·u.
    pub sums: DVector<f64>,
    /// Σ w·u², column by column.
    pub squares: DVector<f64>,
    /// Σ w·u·uᵀ, times [`Plan::moment_basis`] if there is one.
    pub cross: DMatrix<f64>,
}

impl Moments {
    /// The moments of no rows.
    pub fn zero(plan: &Plan) -> Self {
        let width = plan.columns.len();
        Self {
            rows: 0,
            weight: 0.0,
            sums: DVector::zeros(width),
            squares: DVector::zeros(width),
            cross: DMatrix::zeros(width, plan.moment_basis().map_or(width, DMatrix::ncols)),
        }
    }

    /// The mean of u.
    pub fn mean(&self) -> DVector<f64> {
        &self.sums / self.weight
    }

    /// The variance of each coordinate of u.
    pub fn variances(&self) -> DVector<f64> {
        self.squares.zip_map(&self.mean(), |square, mean| (square / self.weight - mean * mean).max(0.0))
    }

    /// The covariance of u, times [`Plan::moment_basis`] if there is one.
    pub fn covariance(&self, plan: &Plan) -> DMatrix<f64> {
        let mean = self.mean();
        let projected = plan.moment_basis().map_or_else(|| mean.clone(), |basis| basis.tr_mul(&mean));
        &self.cross / self.weight - mean * projected.transpose()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &f64> {
        std::iter::once(&self.weight).chain(&self.sums).chain(&self.squares).chain(&self.cross)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        std::iter::once(&mut self.weight).chain(&mut self.sums).chain(&mut self.squares).chain(&mut self.cross)
    }

    /// Adds `factor` times the other's sums, leaving the row count to the caller.
    pub fn add_scaled(&mut self, other: &Self, factor: f64) {
        self.values_mut().zip(other.values()).for_each(|(value, other)| *value += factor * other);
    }
}

/// The shell of a row whose largest scaled value is `magnitude`: 0 within the core, then one per factor of 8.
pub(crate) fn shell(magnitude: f64, core_radius: f64) -> u32 {
    if magnitude <= core_radius { 0 } else { 1 + (magnitude / core_radius).log2() as u32 / 3 }
}

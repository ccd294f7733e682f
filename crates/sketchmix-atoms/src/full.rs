//! Gaussians with any covariance.

use crate::{Atom, Preconditioner, Probe, Sensitivity};
use nalgebra::DMatrix;

/// A Gaussian of covariance U·D·Uᵀ, with U unit lower triangular and D diagonal.
///
/// Its shape is log D, then the entries of U below the diagonal, column by column. With inputs
/// ordered before targets this is also the atom of Gaussian locally linear mapping: the factor's
/// blocks are the inputs' covariance, the slopes and the noise.
#[derive(Clone, Copy, Debug)]
pub struct FullGaussian;

fn below_diagonal(dimension: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..dimension).flat_map(move |column| (column + 1..dimension).map(move |row| (row, column)))
}

/// Adds the gradient of ⟨`cotangent`, covariance⟩, times `factor`.
fn add_gradient(shape: &[f64], cotangent: &DMatrix<f64>, factor: f64, gradient: &mut [f64]) {
    let dimension = cotangent.nrows();
    let spread = FullGaussian.spread(shape, dimension);
    let pulled = cotangent * &spread;
    let (log_slopes, unit_slopes) = gradient.split_at_mut(dimension);
    for (column, slope) in log_slopes.iter_mut().enumerate() {
        *slope += factor * pulled.column(column).dot(&spread.column(column));
    }
    for (slope, (row, column)) in unit_slopes.iter_mut().zip(below_diagonal(dimension)) {
        *slope += 2.0 * factor * pulled[(row, column)] * spread[(column, column)];
    }
}

impl Atom for FullGaussian {
    fn shape(&self, covariance: &DMatrix<f64>) -> Vec<f64> {
        let dimension = covariance.nrows();
        let mut jittered = covariance.clone();
        jittered.set_diagonal(&covariance.map_diagonal(|variance| variance.abs() * (1.0 + 1e-10) + 1e-60));
        let diagonal = || DMatrix::from_diagonal(&jittered.map_diagonal(f64::sqrt));
        let factor = jittered.clone().cholesky().map_or_else(diagonal, |cholesky| cholesky.unpack());
        let units = below_diagonal(dimension).map(|(row, column)| factor[(row, column)] / factor[(column, column)]);
        factor.diagonal().iter().map(|root| 2.0 * root.ln()).chain(units).collect()
    }

    fn spread(&self, shape: &[f64], dimension: usize) -> DMatrix<f64> {
        let (logs, mut units) = shape.split_at(dimension);
        let mut entries = vec![0.0; dimension * dimension];
        for (index, (column, log)) in entries.chunks_exact_mut(dimension).zip(logs).enumerate() {
            let root = (0.5 * log).exp();
            column[index] = root;
            let own;
            (own, units) = units.split_at(dimension - index - 1);
            column[index + 1..].iter_mut().zip(own).for_each(|(entry, unit)| *entry = root * unit);
        }
        DMatrix::from_vec(dimension, dimension, entries)
    }

    fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]) {
        probe.gaussian_form(&self.spread(shape, probe.dimension()), out);
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        gradient.fill(0.0);
        add_gradient(shape, &probe.outer_sum(cotangent), -0.5, gradient);
    }

    fn pull_back_covariance(&self, shape: &[f64], cotangent: &DMatrix<f64>, gradient: &mut [f64]) {
        add_gradient(shape, cotangent, 1.0, gradient);
    }

    fn log_variances(&self, dimension: usize) -> usize {
        dimension
    }

    /// Write a change of covariance as L·S·Lᵀ. If the weighted frequencies were Gaussian, the
    /// Gauss-Newton matrix in S would be diagonal in the axes of Lᵀ·outer·L, so this inverts it there.
    fn preconditioner(&self, probe: &Probe, shape: &[f64], sensitivity: &Sensitivity) -> Preconditioner {
        let dimension = probe.dimension();
        let spread = self.spread(shape, dimension);
        let mut metric = sensitivity.outer / (2.0 * sensitivity.total).sqrt().max(1e-30);
        metric += DMatrix::from_diagonal_element(dimension, dimension, sensitivity.moment_weight.sqrt());
        let transposed = spread.transpose();
        let Some(eigen) = (&transposed * metric * &spread).try_symmetric_eigen(1e-7, 100 * dimension) else {
            return Box::new(|vector| vector.fill(0.0));
        };
        let (axes, values) = (eigen.eigenvectors, eigen.eigenvalues);
        let inverses = DMatrix::from_fn(dimension, dimension, |i, j| sensitivity.inverse(values[i] * values[j]));
        let axes_transposed = axes.transpose();
        Box::new(move |vector| {
            let (logs, units) = vector.split_at_mut(dimension);
            let mut work = DMatrix::zeros(dimension, dimension);
            for (unit, (row, column)) in units.iter().zip(below_diagonal(dimension)) {
                work[(row, column)] = 0.5 * unit / spread[(column, column)];
            }
            work = &transposed * work;
            work.fill_upper_triangle_with_lower_triangle();
            logs.iter().enumerate().for_each(|(index, &log)| work[(index, index)] = log);
            work = &axes * (&axes_transposed * work * &axes).component_mul(&inverses) * &axes_transposed;
            logs.iter_mut().enumerate().for_each(|(index, log)| *log = work[(index, index)]);
            work.fill_upper_triangle(0.0, 0);
            work = &spread * work;
            for (unit, (row, column)) in units.iter_mut().zip(below_diagonal(dimension)) {
                *unit = work[(row, column)] / spread[(column, column)];
            }
        })
    }
}

//! Point masses, and Gaussians whose covariance is fixed, spherical or diagonal.

use crate::atom::diagonal_preconditioner;
use crate::{Atom, Preconditioner, Probe, Sensitivity};
use nalgebra::{DMatrix, DVector};
use sketchmix_simd::Panel;

/// A point mass: the atom of k-means. Its shape is empty.
#[derive(Clone, Copy, Debug)]
pub struct Dirac;

impl Atom for Dirac {
    fn shape(&self, _: &DMatrix<f64>) -> Vec<f64> {
        Vec::new()
    }

    fn spread(&self, _: &[f64], dimension: usize) -> DMatrix<f64> {
        DMatrix::zeros(dimension, dimension)
    }

    fn log_envelope(&self, _: &Probe, _: &[f64], out: &mut [f32]) {
        out.fill(0.0);
    }

    fn pull_back(&self, _: &Probe, _: &[f64], _: &[f32], _: &mut [f64]) {}
}

/// A Gaussian whose covariance is given. Its shape is empty.
#[derive(Clone, Debug)]
pub struct KnownGaussian {
    /// A square matrix L such that L·Lᵀ is the covariance.
    pub spread: DMatrix<f64>,
}

impl Atom for KnownGaussian {
    fn shape(&self, _: &DMatrix<f64>) -> Vec<f64> {
        Vec::new()
    }

    fn spread(&self, _: &[f64], _: usize) -> DMatrix<f64> {
        self.spread.clone()
    }

    fn log_envelope(&self, probe: &Probe, _: &[f64], out: &mut [f32]) {
        let mut axes = Panel::zeros(probe.dimension(), probe.dimension());
        self.write_axes(&[], &mut axes);
        probe.gaussian_form(&axes, out);
    }

    fn pull_back(&self, _: &Probe, _: &[f64], _: &[f32], _: &mut [f64]) {}
}

/// A Gaussian with a variance per coordinate. Its shape is their logarithms.
#[derive(Clone, Copy, Debug)]
pub struct DiagonalGaussian;

impl Atom for DiagonalGaussian {
    fn shape(&self, covariance: &DMatrix<f64>) -> Vec<f64> {
        covariance.diagonal().iter().map(|variance| variance.ln()).collect()
    }

    fn spread(&self, shape: &[f64], dimension: usize) -> DMatrix<f64> {
        DMatrix::from_diagonal(&DVector::from_fn(dimension, |row, _| (0.5 * shape[row]).exp()))
    }

    fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]) {
        probe.diagonal_form(&shape.iter().map(|log| log.exp() as f32).collect::<Vec<_>>(), out);
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        probe.diagonal_sums(cotangent, gradient);
        gradient.iter_mut().zip(shape).for_each(|(slope, log)| *slope *= -0.5 * log.exp());
    }

    fn write_axes(&self, shape: &[f64], axes: &mut Panel) {
        shape.iter().enumerate().for_each(|(axis, log)| axes.row_mut(axis)[axis] = (0.5 * log).exp() as f32);
    }

    fn pull_back_axes(&self, _: &[f64], axes: &Panel, cotangent: &Panel, gradient: &mut [f64]) {
        gradient.iter_mut().enumerate().for_each(|(axis, slope)| *slope += log_variance_slope(axes, cotangent, axis));
    }

    /// The Gauss-Newton diagonal, with the fourth moments that Gaussian frequencies would have.
    fn preconditioner(&self, _: &Probe, shape: &[f64], sensitivity: &Sensitivity) -> Preconditioner {
        let inverse = |(axis, log): (usize, &f64)| {
            let fourth = 3.0 * sensitivity.outer[(axis, axis)].powi(2) / sensitivity.total;
            sensitivity.inverse((2.0 * log).exp() * (0.25 * fourth + sensitivity.moment_weight))
        };
        diagonal_preconditioner(shape.iter().enumerate().map(inverse).collect())
    }

    fn log_variances(&self, dimension: usize) -> usize {
        dimension
    }
}

/// The slope of ⟨`cotangent`, `axes`⟩ in the log variance along an axis that is a coordinate's own.
fn log_variance_slope(axes: &Panel, cotangent: &Panel, axis: usize) -> f64 {
    0.5 * f64::from(axes.row(axis)[axis]) * f64::from(cotangent.row(axis)[axis])
}

/// A Gaussian with one variance. Its shape is the logarithm of that.
#[derive(Clone, Copy, Debug)]
pub struct SphericalGaussian;

impl Atom for SphericalGaussian {
    fn shape(&self, covariance: &DMatrix<f64>) -> Vec<f64> {
        vec![covariance.diagonal().mean().ln()]
    }

    fn spread(&self, shape: &[f64], dimension: usize) -> DMatrix<f64> {
        DMatrix::from_diagonal_element(dimension, dimension, (0.5 * shape[0]).exp())
    }

    fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]) {
        probe.diagonal_form(&vec![shape[0].exp() as f32; probe.dimension()], out);
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        let mut sums = vec![0.0; probe.dimension()];
        probe.diagonal_sums(cotangent, &mut sums);
        gradient[0] = -0.5 * shape[0].exp() * sums.iter().sum::<f64>();
    }

    fn pull_back_axes(&self, _: &[f64], axes: &Panel, cotangent: &Panel, gradient: &mut [f64]) {
        gradient[0] += (0..axes.columns()).map(|axis| log_variance_slope(axes, cotangent, axis)).sum::<f64>();
    }

    fn log_variances(&self, _: usize) -> usize {
        1
    }
}

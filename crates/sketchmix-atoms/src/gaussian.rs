//! Point masses, and Gaussians whose covariance is fixed, spherical or diagonal.

use crate::{Atom, Probe};
use nalgebra::{DMatrix, DVector};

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
        probe.gaussian_form(&self.spread, out);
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
        probe.diagonal_form(&shape.iter().map(|log| -0.5 * log.exp()).collect::<Vec<_>>(), out);
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        for ((slope, log), sum) in gradient.iter_mut().zip(shape).zip(probe.diagonal_sums(cotangent)) {
            *slope = -0.5 * log.exp() * sum;
        }
    }

    fn pull_back_covariance(&self, shape: &[f64], cotangent: &DMatrix<f64>, gradient: &mut [f64]) {
        for (index, (slope, log)) in gradient.iter_mut().zip(shape).enumerate() {
            *slope += log.exp() * cotangent[(index, index)];
        }
    }

    fn log_variances(&self, dimension: usize) -> usize {
        dimension
    }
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
        probe.diagonal_form(&vec![-0.5 * shape[0].exp(); probe.dimension()], out);
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        gradient[0] = -0.5 * shape[0].exp() * probe.diagonal_sums(cotangent).sum::<f64>();
    }

    fn pull_back_covariance(&self, shape: &[f64], cotangent: &DMatrix<f64>, gradient: &mut [f64]) {
        gradient[0] += shape[0].exp() * cotangent.trace();
    }

    fn log_variances(&self, _: usize) -> usize {
        1
    }
}

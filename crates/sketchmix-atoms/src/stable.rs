//! Elliptic alpha-stable laws.

use crate::{Atom, DiagonalGaussian, Probe};
use nalgebra::DMatrix;
use sketchmix_simd::lanes::{exp, ln, load, vectors, vectors_mut};
use sketchmix_simd::{dispatch, f32x16, prelude::*};

const LEAST_ALPHA: f64 = 0.1;
/// Keeps the logarithm finite at padding slots.
const TINY: f32 = 1e-30;

/// The law of envelope exp(−(ωᵀΣω/2)^(α/2)), for a diagonal Σ. At α = 2 it is N(μ, Σ).
///
/// Its shape is the logarithms of Σ's diagonal, then a logit that maps to α in (0.1, 2).
#[derive(Clone, Copy, Debug)]
pub struct Stable;

impl Stable {
    /// The α of a shape.
    pub fn alpha(shape: &[f64]) -> f64 {
        LEAST_ALPHA + (2.0 - LEAST_ALPHA) / (1.0 + (-shape[shape.len() - 1]).exp())
    }

    /// The shape of the given dispersions and α.
    pub fn shape_of(dispersions: &[f64], alpha: f64) -> Vec<f64> {
        let logit = ((alpha - LEAST_ALPHA) / (2.0 - alpha)).ln().min(40.0);
        dispersions.iter().map(|dispersion| dispersion.ln()).chain([logit]).collect()
    }
}

impl Atom for Stable {
    fn shape(&self, covariance: &DMatrix<f64>) -> Vec<f64> {
        Self::shape_of(covariance.diagonal().as_slice(), 1.5)
    }

    fn child_shape(&self, shape: &[f64], covariance: &DMatrix<f64>) -> Vec<f64> {
        // Near the ends of its range the logit is too flat to come back from.
        Self::shape_of(covariance.diagonal().as_slice(), Self::alpha(shape).clamp(0.5, 1.8))
    }

    fn spread(&self, shape: &[f64], dimension: usize) -> DMatrix<f64> {
        DiagonalGaussian.spread(shape, dimension)
    }

    fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]) {
        DiagonalGaussian.log_envelope(probe, &shape[..probe.dimension()], out);
        let power = (Self::alpha(shape) / 2.0) as f32;
        dispatch!(probe.isa().level(), simd => {
            for out in vectors_mut(out) {
                (-exp(ln((-load(simd, out)).max(TINY)) * power)).store_array(out);
            }
        });
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        let alpha = Self::alpha(shape);
        let power = (alpha / 2.0) as f32;
        let mut slopes = vec![0.0; probe.slots()];
        DiagonalGaussian.log_envelope(probe, &shape[..probe.dimension()], &mut slopes);
        let power_slope = dispatch!(probe.isa().level(), simd => {
            let mut total = f32x16::splat(simd, 0.0);
            for (slope, cotangent) in vectors_mut(&mut slopes).iter_mut().zip(vectors(cotangent)) {
                let form = (-load(simd, slope)).max(TINY);
                let log = ln(form);
                let term = exp(log * power) * load(simd, cotangent);
                total = term.mul_add(log, total);
                (term * power / form).store_array(slope);
            }
            -f64::from(total.reduce_sum())
        });
        let dimension = probe.dimension();
        DiagonalGaussian.pull_back(probe, &shape[..dimension], &slopes, &mut gradient[..dimension]);
        gradient[dimension] = 0.5 * power_slope * (alpha - LEAST_ALPHA) * (2.0 - alpha) / (2.0 - LEAST_ALPHA);
    }

    fn log_variances(&self, dimension: usize) -> usize {
        dimension
    }
}

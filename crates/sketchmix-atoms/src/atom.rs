//! The trait that a family of components implements.

use crate::Probe;
use nalgebra::DMatrix;
use sketchmix_simd::{Panel, dispatch};

/// Multiplies a gradient with respect to a shape by a guess of the inverse Hessian, in place.
pub type Preconditioner = Box<dyn Fn(&mut [f64]) + Send + Sync>;

/// A family of distributions that are symmetric about a location.
///
/// A *shape* is a list of unconstrained numbers, such as log variances, in which a change of 1 is
/// large but not absurd. Slices over frequencies have [`Probe::slots`] entries.
pub trait Atom: Sync {
    /// The shape whose spread is closest to a positive definite `covariance`.
    fn shape(&self, covariance: &DMatrix<f64>) -> Vec<f64>;

    /// A square matrix L such that L·Lᵀ is the covariance, or the dispersion if there is none.
    fn spread(&self, shape: &[f64], dimension: usize) -> DMatrix<f64>;

    /// Writes the logarithm of the characteristic function at location zero.
    fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]);

    /// Writes the gradient of Σⱼ `cotangent`ⱼ · log envelopeⱼ with respect to the shape.
    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]);

    /// Writes the columns of [`Atom::spread`] to the first rows of `axes`, which is zero and has `dimension` columns.
    /// Only decoding with moments calls this.
    fn write_axes(&self, shape: &[f64], axes: &mut Panel) {
        for (index, axis) in self.spread(shape, axes.columns()).column_iter().enumerate() {
            axes.row_mut(index).iter_mut().zip(&axis).for_each(|(entry, &value)| *entry = value as f32);
        }
    }

    /// Adds the gradient of ⟨`cotangent`, `axes`⟩, where `axes` were written for this shape.
    fn pull_back_axes(&self, shape: &[f64], axes: &Panel, cotangent: &Panel, gradient: &mut [f64]) {
        let dimension = axes.columns();
        let cotangent = DMatrix::from_fn(dimension, dimension, |row, axis| f64::from(cotangent.row(axis)[row]));
        let value = |index, step| cotangent.dot(&self.spread(&moved(shape, index, step), dimension));
        for (index, slope) in gradient.iter_mut().enumerate() {
            *slope += (value(index, 1e-5) - value(index, -1e-5)) / 2e-5;
        }
    }

    /// The shape of a part split from `shape` that has the given covariance.
    fn child_shape(&self, _shape: &[f64], covariance: &DMatrix<f64>) -> Vec<f64> {
        self.shape(covariance)
    }

    /// How many leading entries of a shape are log variances, which a decoder may keep from collapsing.
    fn log_variances(&self, _dimension: usize) -> usize {
        0
    }

    /// By default, the inverse of the Gauss-Newton diagonal, found by differences.
    fn preconditioner(&self, probe: &Probe, shape: &[f64], sensitivity: &Sensitivity) -> Preconditioner {
        const STEP: f64 = 0.02;
        let (mut base, mut changed) = (vec![0.0; probe.slots()], vec![0.0; probe.slots()]);
        self.log_envelope(probe, shape, &mut base);
        let spread = self.spread(shape, probe.dimension());
        let roots: Vec<f32> = sensitivity.energy.iter().map(|energy| energy.sqrt()).collect();
        let inverse = |index: usize| {
            let shape = moved(shape, index, STEP);
            self.log_envelope(probe, &shape, &mut changed);
            dispatch!(probe.isa().level(), _ => {
                for (changed, (base, root)) in changed.iter_mut().zip(base.iter().zip(&roots)) {
                    *changed = if *root > 0.0 { (*changed - base) * root } else { 0.0 };
                }
            });
            let mut curvature = probe.isa().dot(&changed, &changed);
            if sensitivity.moment_weight > 0.0 {
                let moved = self.spread(&shape, probe.dimension());
                let variance_change = (moved.component_mul(&moved) - spread.component_mul(&spread)).column_sum();
                curvature += sensitivity.moment_weight * variance_change.norm_squared();
            }
            sensitivity.inverse(curvature / (STEP * STEP))
        };
        diagonal_preconditioner((0..shape.len()).map(inverse).collect())
    }
}

pub(crate) fn diagonal_preconditioner(inverses: Vec<f64>) -> Preconditioner {
    Box::new(move |vector| vector.iter_mut().zip(&inverses).for_each(|(value, inverse)| *value *= inverse))
}

pub(crate) fn moved(values: &[f64], index: usize, step: f64) -> Vec<f64> {
    let mut values = values.to_vec();
    values[index] += step;
    values
}

/// How strongly a least-squares objective responds to one component.
pub struct Sensitivity<'a> {
    /// Each feature's weight times the squared envelope.
    pub energy: &'a [f32],
    /// The sum of `energy`.
    pub total: f64,
    /// Σⱼ `energy`ⱼ · ωⱼωⱼᵀ.
    pub outer: &'a DMatrix<f64>,
    /// The weight on squared errors in the moments.
    pub moment_weight: f64,
    /// The component's weight in the mixture.
    pub weight: f64,
    /// A share of the residual's norm, which keeps steps short where the objective is flat.
    pub damping: f64,
    /// Curvature that every parameter has at least.
    pub floor: f64,
}

impl Sensitivity<'_> {
    /// The damped inverse Hessian along a parameter whose atom derivative has this squared norm.
    pub fn inverse(&self, squared_norm: f64) -> f64 {
        let response = self.weight * squared_norm.max(0.0).sqrt();
        1.0 / (2.0 * response * (response + self.damping) + self.floor)
    }
}

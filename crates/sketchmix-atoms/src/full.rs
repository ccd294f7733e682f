//! Gaussians with any covariance.

use crate::{Atom, Preconditioner, Probe, Sensitivity};
use nalgebra::DMatrix;
use sketchmix_simd::{Panel, Real, dispatch};
use std::cell::RefCell;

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

thread_local! {
    static NARROW: RefCell<[Panel; 3]> = RefCell::default();
    static WIDE: RefCell<[Panel<f64>; 2]> = RefCell::default();
}

/// Writes each column of the spread to a run of `stride` entries, leaving its zeros alone.
fn write_columns<T: Real>(shape: &[f64], dimension: usize, entries: &mut [T], stride: usize) {
    let (logs, mut units) = shape.split_at(dimension);
    for (index, (column, log)) in entries.chunks_exact_mut(stride).zip(logs).enumerate() {
        let (root, own) = ((0.5 * log).exp(), units.split_off(..dimension - index - 1).unwrap_or_default());
        column[index] = T::nearest(root);
        column[index + 1..].iter_mut().zip(own).for_each(|(entry, unit)| *entry = T::nearest(root * unit));
    }
}

/// Adds the gradient of ⟨`cotangent`, `axes`⟩, times `factor`.
fn add_gradient(axes: &Panel, cotangent: &Panel, factor: f64, gradient: &mut [f64]) {
    let dimension = axes.columns();
    let (log_slopes, mut unit_slopes) = gradient.split_at_mut(dimension);
    for (index, log_slope) in log_slopes.iter_mut().enumerate() {
        let (axis, pull) = (&axes.row(index)[index..dimension], &cotangent.row(index)[index..dimension]);
        *log_slope += 0.5 * factor * f64::from(axis.iter().zip(pull).map(|(entry, pull)| entry * pull).sum::<f32>());
        let (own, root) = (unit_slopes.split_off_mut(..axis.len() - 1).unwrap_or_default(), f64::from(axis[0]));
        own.iter_mut().zip(&pull[1..]).for_each(|(slope, &pull)| *slope += factor * root * f64::from(pull));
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
        let mut spread = DMatrix::zeros(dimension, dimension);
        write_columns(shape, dimension, spread.as_mut_slice(), dimension);
        spread
    }

    fn log_envelope(&self, probe: &Probe, shape: &[f64], out: &mut [f32]) {
        NARROW.with_borrow_mut(|[axes, ..]| {
            axes.reset(probe.dimension(), probe.dimension());
            self.write_axes(shape, axes);
            probe.gaussian_form(axes, out);
        });
    }

    fn pull_back(&self, probe: &Probe, shape: &[f64], cotangent: &[f32], gradient: &mut [f64]) {
        NARROW.with_borrow_mut(|[axes, outer, pulled]| {
            axes.reset(probe.dimension(), probe.dimension());
            self.write_axes(shape, axes);
            probe.write_outer_sum(cotangent, outer);
            probe.isa().multiply(axes, outer, pulled);
            gradient.fill(0.0);
            add_gradient(axes, pulled, -1.0, gradient);
        });
    }

    fn write_axes(&self, shape: &[f64], axes: &mut Panel) {
        let stride = axes.stride();
        write_columns(shape, axes.columns(), axes.as_mut_slice(), stride);
    }

    fn pull_back_axes(&self, _: &[f64], axes: &Panel, cotangent: &Panel, gradient: &mut [f64]) {
        add_gradient(axes, cotangent, 1.0, gradient);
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
        let panel = |matrix: &DMatrix<f64>| Panel::from_fn(dimension, dimension, |row, column| matrix[(row, column)]);
        let (values, isa) = (eigen.eigenvalues, probe.isa());
        let inverses = Panel::from_fn(dimension, dimension, |i, j| sensitivity.inverse(values[i] * values[j]));
        let inverse_roots = spread.map_diagonal(f64::recip);
        let [rotation, inverse_rotation] = [&eigen.eigenvectors, &eigen.eigenvectors.transpose()].map(panel);
        let [spread, transposed] = [&spread, &transposed].map(panel);
        // Changes of the spread are held transposed, so that the shape's entries lie along rows.
        Box::new(move |vector| {
            WIDE.with_borrow_mut(|[work, other]| {
                let (logs, units) = vector.split_at_mut(dimension);
                work.reset(dimension, dimension);
                let mut rest = &*units;
                for (axis, inverse) in inverse_roots.iter().enumerate() {
                    let own = rest.split_off(..dimension - axis - 1).unwrap_or_default();
                    let entries = work.row_mut(axis)[axis + 1..].iter_mut();
                    entries.zip(own).for_each(|(entry, unit)| *entry = 0.5 * unit * inverse);
                }
                isa.multiply(work, &spread, other);
                let (stride, entries) = (other.stride(), other.as_mut_slice());
                for (row, &log) in logs.iter().enumerate() {
                    (0..row).for_each(|column| entries[row * stride + column] = entries[column * stride + row]);
                    entries[row * stride + row] = log;
                }
                isa.multiply(&inverse_rotation, other, work);
                isa.multiply(work, &rotation, other);
                let entries = other.as_mut_slice().iter_mut().zip(inverses.as_slice());
                dispatch!(isa.level(), _ => entries.for_each(|(entry, inverse)| *entry *= inverse));
                isa.multiply(&rotation, other, work);
                isa.multiply(work, &inverse_rotation, other);
                for (axis, log) in logs.iter_mut().enumerate() {
                    *log = other.row(axis)[axis];
                    other.row_mut(axis)[..=axis].fill(0.0);
                }
                isa.multiply(other, &transposed, work);
                let mut rest = units;
                for (axis, inverse) in inverse_roots.iter().enumerate() {
                    let own = rest.split_off_mut(..dimension - axis - 1).unwrap_or_default();
                    own.iter_mut().zip(&work.row(axis)[axis + 1..]).for_each(|(unit, entry)| *unit = entry * inverse);
                }
            });
        })
    }
}

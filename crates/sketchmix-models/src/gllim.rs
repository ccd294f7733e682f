//! Gaussian locally linear mapping: regression by a mixture of affine maps.

use crate::assign::{Scorer, Scores, for_each_tile, task_rows, write_rows};
use crate::gaussian::cholesky;
use crate::points::{TILE, lanes, lanes_mut};
use crate::{Covariances, GaussianMixture, Kind};
use nalgebra::{Cholesky, DMatrix, DVector};
use sketchmix_simd::{Isa, Panel, Real};

/// In each component, inputs x are Gaussian and targets are slope·x + intercept + Gaussian noise.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gllim {
    /// The mixture over the inputs, with full covariances.
    pub inputs: GaussianMixture,
    /// A matrix of targets × inputs per component.
    pub slopes: Vec<DMatrix<f64>>,
    /// Targets × components.
    pub intercepts: DMatrix<f64>,
    /// The noise's covariance in each component.
    pub noise: Vec<DMatrix<f64>>,
}

impl Gllim {
    /// Conditions a joint mixture's `targets` columns on its `inputs` columns.
    pub fn from_joint(joint: &GaussianMixture, inputs: &[usize], targets: &[usize]) -> Self {
        let (means, mut intercepts) = (joint.means.select_rows(inputs), joint.means.select_rows(targets));
        let (mut covariances, mut slopes, mut noise) = (Vec::new(), Vec::new(), Vec::new());
        let (order, split) = ([inputs, targets].concat(), inputs.len());
        for (component, mut intercept) in intercepts.column_iter_mut().enumerate() {
            let matrix = joint.covariances.matrix(component).select_rows(&order).select_columns(&order);
            let factor = cholesky(&matrix);
            let input_factor = Cholesky::pack_dirty(factor.view_range(..split, ..split).into_owned());
            let slope = input_factor.solve(&matrix.view_range(..split, split..)).transpose();
            intercept -= &slope * means.column(component);
            let noise_factor = factor.view_range(split.., split..);
            covariances.push(matrix.view_range(..split, ..split).into_owned());
            noise.push(noise_factor * noise_factor.transpose());
            slopes.push(slope);
        }
        let inputs = full_mixture(joint.weights.clone(), means, covariances);
        Self { inputs, slopes, intercepts, noise }
    }

    /// The mixture over the inputs followed by the targets.
    pub fn joint(&self) -> GaussianMixture {
        let (split, count) = self.inputs.means.shape();
        let size = split + self.intercepts.nrows();
        let mut means = self.inputs.means.clone().resize_vertically(size, 0.0);
        let covariance = |component: usize| {
            let mut lift = DMatrix::identity(size, split);
            lift.rows_range_mut(split..).copy_from(&self.slopes[component]);
            means.view_range_mut(split.., component).copy_from(&self.centre_value(component));
            let mut matrix = &lift * self.inputs.covariances.matrix(component) * lift.transpose();
            matrix.view_range_mut(split.., split..).zip_apply(&self.noise[component], |entry, noise| *entry += noise);
            matrix
        };
        let covariances = (0..count).map(covariance).collect();
        full_mixture(self.inputs.weights.clone(), means, covariances)
    }

    /// The same joint law, predicting the inputs from the targets.
    pub fn reversed(&self) -> Self {
        let columns: Vec<usize> = (0..self.inputs.means.nrows() + self.intercepts.nrows()).collect();
        let (inputs, targets) = columns.split_at(self.inputs.means.nrows());
        Self::from_joint(&self.joint(), targets, inputs)
    }

    /// A component's targets at its mean input.
    fn centre_value(&self, component: usize) -> DVector<f64> {
        &self.slopes[component] * self.inputs.means.column(component) + self.intercepts.column(component)
    }

    /// The expected targets of row-major inputs, given the scorer of `self.inputs`.
    pub(crate) fn regress<T: Real>(&self, scorer: &dyn Scorer, values: &[T]) -> Vec<f64> {
        let ((dimension, count), width) = (self.inputs.means.shape(), self.intercepts.nrows());
        let isa = Isa::best();
        let map = |index: usize| {
            (
                Panel::from_fn(width, dimension, |row, column| self.slopes[index][(row, column)]),
                self.centre_value(index),
            )
        };
        let maps: Vec<_> = (0..count).map(map).collect();
        let mut result = vec![0.0; values.len() / dimension * width];
        let state = || (Scores::new(count), <[Panel<f64>; 3]>::default());
        let outs = result.chunks_mut(task_rows(dimension) * width);
        for_each_tile(values, dimension, outs, state, |(scores, [centred, mapped, total]), tile, rows, out| {
            scores.set(scorer, tile);
            scores.normalise();
            total.reset(width, TILE);
            let means = self.inputs.means.as_slice().chunks_exact(dimension);
            for (((slope, centre_value), mean), shares) in maps.iter().zip(means).zip(lanes(&scores.table)) {
                tile.centred(isa, mean, centred);
                isa.multiply(slope, centred, mapped);
                for ((total, mapped), offset) in lanes_mut(total).iter_mut().zip(lanes(mapped)).zip(centre_value) {
                    total
                        .iter_mut()
                        .zip(mapped)
                        .zip(shares)
                        .for_each(|((total, mapped), share)| *total += share * (mapped + offset));
                }
            }
            write_rows(tile, lanes(total), &mut out[rows.start * width..rows.end * width], |value| value);
        });
        result
    }
}

pub(crate) fn full_mixture(
    weights: DVector<f64>,
    means: DMatrix<f64>,
    covariances: Vec<DMatrix<f64>>,
) -> GaussianMixture {
    let variance_floor = DVector::zeros(means.nrows());
    GaussianMixture { kind: Kind::GmmFull, weights, means, covariances: Covariances::Full(covariances), variance_floor }
}

//! Quadratic forms over a probe's frequencies, and their adjoints.
//!
//! At a ± b a form is its value at a, plus that at b, ± twice a cross term. So a product layout
//! needs only the factors' own values and one small matrix product.

use crate::Probe;
use nalgebra::DMatrix;
use sketchmix_simd::lanes::{load, vectors, vectors_mut};
use sketchmix_simd::{LANES, Panel, dispatch, f32x16, prelude::*};
use std::cell::RefCell;

#[derive(Default)]
struct Scratch {
    images: [Panel; 3],
    /// A value per frequency of each part.
    margins: [Panel; 3],
    /// A value per pair of factors.
    pairs: Panel,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Probe {
    /// Writes −Σ꜀ `variances`꜀ · ω꜀²/2 for each frequency: the log envelope of a diagonal Gaussian.
    pub fn diagonal_form(&self, variances: &[f32], out: &mut [f32]) {
        SCRATCH.with_borrow_mut(|Scratch { images: [scaled, ..], margins, pairs }| {
            scaled.clone_from(&self.parts[0].columns);
            self.isa().scale_rows(scaled, variances);
            self.cross(scaled, &self.parts[1].columns, pairs);
            self.assemble(self.parts.each_ref().map(|part| &part.columns), Some(variances), margins, pairs, out);
        });
    }

    /// Writes −‖Lᵀ·ω‖²/2 for each frequency: the log envelope of N(0, L·Lᵀ). The rows of `axes` are L's columns.
    pub fn gaussian_form(&self, axes: &Panel, out: &mut [f32]) {
        SCRATCH.with_borrow_mut(|Scratch { images, margins, pairs }| {
            for (part, image) in self.parts.iter().zip(&mut *images) {
                self.isa().multiply(axes, &part.columns, image);
            }
            self.cross(&images[0], &images[1], pairs);
            self.assemble(images.each_ref(), None, margins, pairs, out);
        });
    }

    fn cross(&self, first: &Panel, second: &Panel, pairs: &mut Panel) {
        pairs.reset(first.columns(), second.columns());
        if pairs.rows() > 0 {
            self.isa().add_transposed_product(first, second, pairs);
        }
    }

    /// Writes the form from each part's images, whose squared rows count by `factors`, and the cross terms.
    fn assemble(
        &self,
        images: [&Panel; 3],
        factors: Option<&[f32]>,
        norms: &mut [Panel; 3],
        pairs: &Panel,
        out: &mut [f32],
    ) {
        let [sums, differences, dense] = self.split_mut(out);
        dispatch!(self.isa().level(), simd => {
            for (image, norms) in images.iter().zip(&mut *norms) {
                norms.reset(1, image.columns());
                let norms = vectors_mut(norms.row_mut(0));
                for (row, entries) in vectors(image.as_slice()).chunks_exact(norms.len().max(1)).enumerate() {
                    let factor = -0.5 * factors.map_or(1.0, |factors| factors[row]);
                    for (norm, entry) in norms.iter_mut().zip(entries) {
                        let entry = load(simd, entry);
                        (entry * factor).mul_add(entry, load(simd, norm)).store_array(norm);
                    }
                }
            }
            dense.copy_from_slice(vectors(norms[2].row(0)));
            let second_norms = vectors(norms[1].row(0));
            let width = second_norms.len().max(1);
            let rows = sums.chunks_exact_mut(width).zip(differences.chunks_exact_mut(width));
            for (((sums, differences), cross), &first_norm) in rows.zip(vectors(pairs.as_slice()).chunks_exact(width)).zip(norms[0].row(0)) {
                for (((sum, difference), cross), second_norm) in sums.iter_mut().zip(differences).zip(cross).zip(second_norms) {
                    let (both, cross) = (load(simd, second_norm) + first_norm, load(simd, cross));
                    (both - cross).store_array(sum);
                    (both + cross).store_array(difference);
                }
            }
        });
    }

    /// Σⱼ `weights`ⱼ · ωⱼωⱼᵀ, from which the gradient of any function of a quadratic form follows.
    pub fn outer_sum(&self, weights: &[f32]) -> DMatrix<f64> {
        let mut sum = Panel::default();
        self.write_outer_sum(weights, &mut sum);
        DMatrix::from_fn(sum.rows(), sum.rows(), |row, column| sum.row(column)[row].into())
    }

    /// [`Probe::outer_sum`] in single precision, reusing the storage of `sum`.
    pub fn write_outer_sum(&self, weights: &[f32], sum: &mut Panel) {
        let dimension = self.dimension();
        SCRATCH.with_borrow_mut(|scratch| {
            self.fold(weights, scratch);
            let Scratch { images, margins, .. } = scratch;
            for (image, part) in images.iter_mut().zip(&self.parts).skip(1) {
                image.reset(part.rows.rows(), dimension);
            }
            sum.reset(dimension, dimension);
            for ((image, part), weights) in images.iter_mut().zip(&self.parts).zip(&*margins) {
                let width = image.stride() / LANES;
                dispatch!(self.isa().level(), simd => {
                    let rows = vectors_mut(image.as_mut_slice()).chunks_exact_mut(width);
                    for ((image, frequency), &weight) in rows.zip(vectors(part.rows.as_slice()).chunks_exact(width)).zip(weights.row(0)) {
                        for (image, frequency) in image.iter_mut().zip(frequency) {
                            load(simd, frequency).mul_add(weight, load(simd, image)).store_array(image);
                        }
                    }
                });
                if image.rows() > 0 {
                    self.isa().add_transposed_product(&part.rows, image, sum);
                }
            }
        });
        let (stride, entries) = (sum.stride(), sum.as_mut_slice());
        for row in 1..dimension {
            for column in 0..row {
                let mean = 0.5 * (entries[row * stride + column] + entries[column * stride + row]);
                (entries[row * stride + column], entries[column * stride + row]) = (mean, mean);
            }
        }
    }

    /// Writes the diagonal of [`Probe::outer_sum`].
    pub fn diagonal_sums(&self, weights: &[f32], sums: &mut [f64]) {
        SCRATCH.with_borrow_mut(|scratch| {
            self.fold(weights, scratch);
            let Scratch { images: [image, crosses, _], margins, .. } = scratch;
            crosses.reset(1, sums.len());
            let crosses = crosses.row_mut(0);
            dispatch!(self.isa().level(), simd => {
                for row in 0..image.rows() {
                    let terms = image.row(row).iter().zip(self.parts[0].rows.row(row));
                    crosses.iter_mut().zip(terms).for_each(|(cross, (image, frequency))| *cross += image * frequency);
                }
                for (coordinate, (sum, cross)) in sums.iter_mut().zip(&*crosses).enumerate() {
                    let mut total = f32x16::splat(simd, 0.0);
                    for (part, weights) in self.parts.iter().zip(&*margins) {
                        for (frequency, weight) in vectors(part.columns.row(coordinate)).iter().zip(vectors(weights.row(0))) {
                            let frequency = load(simd, frequency);
                            total = (frequency * frequency).mul_add(load(simd, weight), total);
                        }
                    }
                    *sum = f64::from(total.reduce_sum()) + f64::from(*cross);
                }
            });
        });
    }

    /// (a ± b)(a ± b)ᵀ gives aaᵀ and bbᵀ the sum of the two weights, and abᵀ + baᵀ their difference.
    ///
    /// This writes those sums to `margins`, and for each a the b's times twice the differences to `images[0]`.
    fn fold(&self, weights: &[f32], Scratch { images, margins, pairs }: &mut Scratch) {
        let [sums, differences, dense] = self.split(weights);
        for (margin, part) in margins.iter_mut().zip(&self.parts) {
            margin.reset(1, part.rows.rows());
        }
        let [first_weights, second_weights, dense_weights] = margins;
        dense_weights.row_mut(0).copy_from_slice(dense.as_flattened());
        pairs.reshape(self.parts[0].rows.rows(), self.parts[1].rows.rows());
        let width = (pairs.stride() / LANES).max(1);
        dispatch!(self.isa().level(), simd => {
            let rows = sums.chunks_exact(width).zip(differences.chunks_exact(width));
            let (crosses, columns) = (vectors_mut(pairs.as_mut_slice()), vectors_mut(second_weights.row_mut(0)));
            for (((sums, differences), cross), row_total) in rows.zip(crosses.chunks_exact_mut(width)).zip(first_weights.row_mut(0)) {
                let mut total = f32x16::splat(simd, 0.0);
                for (((sum, difference), cross), column) in sums.iter().zip(differences).zip(cross).zip(&mut *columns) {
                    let (sum, difference) = (load(simd, sum), load(simd, difference));
                    ((sum - difference) * 2.0).store_array(cross);
                    (load(simd, column) + (sum + difference)).store_array(column);
                    total += sum + difference;
                }
                *row_total = total.reduce_sum();
            }
        });
        self.isa().multiply(pairs, &self.parts[1].rows, &mut images[0]);
    }
}

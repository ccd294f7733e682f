//! Frequencies laid out for evaluating atoms, and the quadratic forms over them.

use nalgebra::DMatrix;
use num_complex::Complex64;
use sketchmix_frequencies::Frequencies;
use sketchmix_simd::lanes::{load, vectors, vectors_mut};
use sketchmix_simd::{Isa, LANES, Panel, dispatch, f32x16, padded, prelude::*};
use std::cell::RefCell;
use std::f64::consts::TAU;
use std::sync::OnceLock;

/// One of a layout's three lists: the two factors and the dense frequencies.
pub(crate) struct Part {
    /// Frequencies as columns, in turns.
    pub(crate) turns: Panel<f64>,
    /// Frequencies as columns.
    columns: Panel,
    /// Frequencies as rows.
    pub(crate) rows: Panel,
}

/// Frequencies arranged in *slots*: their own order, with padding up to whole vectors.
pub struct Probe {
    isa: Isa,
    frequencies: Frequencies,
    pub(crate) parts: [Part; 3],
    /// Squared coordinates, by slot.
    squares: OnceLock<Panel>,
}

#[derive(Default)]
struct Scratch {
    small: Panel,
    images: [Panel; 3],
    norms: [Panel; 3],
    pairs: Panel,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Probe {
    /// Arranges `frequencies` for the best instruction set.
    pub fn new(frequencies: &Frequencies) -> Self {
        Self::with_isa(frequencies, Isa::best())
    }

    /// Arranges `frequencies` for the given instruction set.
    pub fn with_isa(frequencies: &Frequencies, isa: Isa) -> Self {
        let parts = frequencies.parts().map(|part| Part {
            turns: Panel::from_fn(part.nrows(), part.ncols(), |row, column| part[(row, column)] / TAU),
            columns: Panel::from_fn(part.nrows(), part.ncols(), |row, column| part[(row, column)] as f32),
            rows: Panel::from_fn(part.ncols(), part.nrows(), |row, column| part[(column, row)] as f32),
        });
        Self { isa, frequencies: frequencies.clone(), parts, squares: OnceLock::new() }
    }

    /// The instruction set in use.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The length of a frequency.
    pub fn dimension(&self) -> usize {
        self.frequencies.dimension()
    }

    /// The length of a slice over frequencies.
    pub fn slots(&self) -> usize {
        2 * self.pairs() + self.parts[2].columns.stride()
    }

    /// The slot of each frequency, in order.
    pub fn slot_indices(&self) -> impl Iterator<Item = usize> + use<> {
        let [height, width, dense] = self.frequencies.parts().map(DMatrix::ncols);
        let paired = (0..2 * height).flat_map(move |row| row * padded(width)..row * padded(width) + width);
        paired.chain(2 * self.pairs()..2 * self.pairs() + dense)
    }

    /// One value per frequency as a *spectrum*: a row of real parts and a row of imaginary parts, by slot.
    pub fn spectrum(&self, values: &[Complex64]) -> Panel {
        let mut spectrum = Panel::zeros(2, self.slots());
        for (slot, value) in self.slot_indices().zip(values) {
            spectrum.row_mut(0)[slot] = value.re as f32;
            spectrum.row_mut(1)[slot] = value.im as f32;
        }
        spectrum
    }

    /// The slots taken by the product's sums; its differences take as many.
    pub(crate) fn pairs(&self) -> usize {
        self.parts[0].rows.rows() * self.parts[1].columns.stride()
    }

    /// A slice over slots as vectors: the product's sums, its differences, and the dense part.
    pub(crate) fn split<'a>(&self, values: &'a [f32]) -> [&'a [[f32; LANES]]; 3] {
        let (sums, rest) = values.split_at(self.pairs());
        let (differences, dense) = rest.split_at(self.pairs());
        [vectors(sums), vectors(differences), vectors(dense)]
    }

    pub(crate) fn split_mut<'a>(&self, values: &'a mut [f32]) -> [&'a mut [[f32; LANES]]; 3] {
        let (sums, rest) = values.split_at_mut(self.pairs());
        let (differences, dense) = rest.split_at_mut(self.pairs());
        [vectors_mut(sums), vectors_mut(differences), vectors_mut(dense)]
    }

    fn squares(&self) -> &Panel {
        self.squares.get_or_init(|| {
            let mut squares = Panel::zeros(self.dimension(), self.slots());
            for (slot, frequency) in self.slot_indices().zip(self.frequencies.to_matrix().column_iter()) {
                frequency
                    .iter()
                    .enumerate()
                    .for_each(|(row, value)| squares.row_mut(row)[slot] = (value * value) as f32);
            }
            squares
        })
    }

    /// Writes Σ꜀ `coefficients`꜀ · ω꜀² for each frequency.
    pub fn diagonal_form(&self, coefficients: &[f64], out: &mut [f32]) {
        SCRATCH.with_borrow_mut(|Scratch { small, pairs, .. }| {
            small.refill(1, coefficients.len(), |_, column| coefficients[column] as f32);
            self.isa.multiply(small, self.squares(), pairs);
            out.copy_from_slice(pairs.row(0));
        });
    }

    /// Σⱼ `weights`ⱼ · ωⱼ꜀² for each coordinate c: the adjoint of [`Probe::diagonal_form`].
    pub fn diagonal_sums(&self, weights: &[f32]) -> impl Iterator<Item = f64> {
        (0..self.dimension()).map(|row| self.isa.dot(self.squares().row(row), weights))
    }

    /// Writes −‖`spread`ᵀ·ω‖²/2 for each frequency: the log envelope of N(0, spread·spreadᵀ).
    pub fn gaussian_form(&self, spread: &DMatrix<f64>, out: &mut [f32]) {
        SCRATCH.with_borrow_mut(|Scratch { small, images, norms, pairs }| {
            small.refill(spread.ncols(), spread.nrows(), |row, column| spread[(column, row)] as f32);
            for (part, image) in self.parts.iter().zip(&mut *images) {
                self.isa.multiply(small, &part.columns, image);
            }
            pairs.reset(self.parts[0].rows.rows(), images[1].columns());
            if pairs.rows() > 0 {
                self.isa.add_transposed_product(&images[0], &images[1], pairs);
            }
            let [sums, differences, dense] = self.split_mut(out);
            dispatch!(self.isa.level(), simd => {
                for (image, norms) in images.iter().zip(&mut *norms) {
                    norms.reshape(1, image.columns());
                    let (entries, width) = (vectors(image.as_slice()), image.stride() / LANES);
                    for (column, norm) in vectors_mut(norms.row_mut(0)).iter_mut().enumerate() {
                        let mut total = f32x16::splat(simd, 0.0);
                        for row in 0..image.rows() {
                            let entry = load(simd, &entries[row * width + column]);
                            total = entry.mul_add(entry, total);
                        }
                        (total * -0.5).store_array(norm);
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
        });
    }

    /// Σⱼ `weights`ⱼ · ωⱼωⱼᵀ, from which the gradient of any function of a quadratic form follows.
    pub fn outer_sum(&self, weights: &[f32]) -> DMatrix<f64> {
        let dimension = self.dimension();
        let [sums, differences, dense] = self.split(weights);
        SCRATCH.with_borrow_mut(|Scratch { small, images, norms, pairs }| {
            // (a ± b)(a ± b)ᵀ gives aaᵀ and bbᵀ the sum of the two weights, and abᵀ + baᵀ their difference.
            let [first_weights, second_weights, _] = norms;
            pairs.reshape(self.parts[0].rows.rows(), self.parts[1].rows.rows());
            first_weights.reshape(1, pairs.rows());
            second_weights.reset(1, pairs.columns());
            let width = (pairs.stride() / LANES).max(1);
            dispatch!(self.isa.level(), simd => {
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
            self.isa.multiply(pairs, &self.parts[1].rows, &mut images[0]);
            for (image, part) in images.iter_mut().zip(&self.parts).skip(1) {
                image.reset(part.rows.rows(), dimension);
            }
            small.reset(dimension, dimension);
            let own_weights = [first_weights.row(0), second_weights.row(0), dense.as_flattened()];
            for ((image, part), weights) in images.iter_mut().zip(&self.parts).zip(own_weights) {
                let width = image.stride() / LANES;
                dispatch!(self.isa.level(), simd => {
                    let rows = vectors_mut(image.as_mut_slice()).chunks_exact_mut(width);
                    for ((image, frequency), &weight) in rows.zip(vectors(part.rows.as_slice()).chunks_exact(width)).zip(weights) {
                        for (image, frequency) in image.iter_mut().zip(frequency) {
                            load(simd, frequency).mul_add(weight, load(simd, image)).store_array(image);
                        }
                    }
                });
                self.isa.add_transposed_product(&part.rows, image, small);
            }
            let (entries, stride) = (small.as_slice(), small.stride());
            DMatrix::from_fn(dimension, dimension, |i, j| 0.5 * f64::from(entries[i * stride + j] + entries[j * stride + i]))
        })
    }
}

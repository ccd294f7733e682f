//! Frequencies laid out for evaluating atoms.

use nalgebra::DMatrix;
use num_complex::Complex64;
use sketchmix_frequencies::Frequencies;
use sketchmix_simd::lanes::{vectors, vectors_mut};
use sketchmix_simd::{Isa, LANES, Panel, padded};
use std::f64::consts::TAU;

/// One of a layout's three lists: the two factors and the dense frequencies.
pub(crate) struct Part {
    /// Frequencies as columns, in turns.
    pub(crate) turns: Panel<f64>,
    /// Frequencies as columns.
    pub(crate) columns: Panel,
    /// Frequencies as rows.
    pub(crate) rows: Panel,
}

/// Frequencies arranged in *slots*: their own order, with padding up to whole vectors.
pub struct Probe {
    isa: Isa,
    frequencies: Frequencies,
    pub(crate) parts: [Part; 3],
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
        Self { isa, frequencies: frequencies.clone(), parts }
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
}

//! A set of frequencies, and the structure that makes it cheap to measure.

use crate::Law;
use nalgebra::DMatrix;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use std::f64::consts::FRAC_1_SQRT_2;

/// How frequencies relate to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Every frequency is drawn on its own.
    Dense,
    /// Sums and differences of two short lists, which cost two multiply-adds each to measure.
    Product,
}

impl Layout {
    /// Every layout with its name.
    pub const ALL: [(Self, &str); 2] = [(Self::Dense, "dense"), (Self::Product, "product")];

    /// The name used on the command line and in JSON.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// Frequencies as matrix columns, in radians per unit.
///
/// Their order is every `first[p] + second[q]` with q running fastest, then every
/// `first[p] − second[q]`, then `dense`. A dense layout has empty factors.
#[derive(Clone, Debug, PartialEq)]
pub struct Frequencies {
    /// The first factor of the product.
    pub first: DMatrix<f64>,
    /// The second factor of the product.
    pub second: DMatrix<f64>,
    /// Frequencies outside the product.
    pub dense: DMatrix<f64>,
}

impl Frequencies {
    /// Draws exactly `size` frequencies. What does not fit a product's grid is drawn densely.
    ///
    /// Factors are drawn at 1/√2 of the law's radius, which keeps only [`Law::Gaussian`] exactly.
    ///
    /// # Panics
    /// If `dimension` is zero.
    pub fn draw(law: Law, layout: Layout, dimension: usize, size: usize, seed: u64) -> Self {
        let (first, second) = if layout == Layout::Product { grid(size) } else { (0, 0) };
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        Self {
            first: law.draw(dimension, first, random) * FRAC_1_SQRT_2,
            second: law.draw(dimension, second, random) * FRAC_1_SQRT_2,
            dense: law.draw(dimension, size - 2 * first * second, random),
        }
    }

    /// The columns of `dense`, with no product.
    pub fn dense(dense: DMatrix<f64>) -> Self {
        let empty = DMatrix::zeros(dense.nrows(), 0);
        Self { first: empty.clone(), second: empty, dense }
    }

    /// The length of one frequency.
    pub fn dimension(&self) -> usize {
        self.dense.nrows()
    }

    /// The number of frequencies, m.
    pub fn size(&self) -> usize {
        2 * self.first.ncols() * self.second.ncols() + self.dense.ncols()
    }

    /// Whether there is a product.
    pub fn layout(&self) -> Layout {
        if self.size() > self.dense.ncols() { Layout::Product } else { Layout::Dense }
    }

    /// The first factor, the second, and the dense frequencies.
    pub fn parts(&self) -> [&DMatrix<f64>; 3] {
        [&self.first, &self.second, &self.dense]
    }

    /// Every frequency ω replaced by `map`·ω.
    pub fn mapped(&self, map: &DMatrix<f64>) -> Self {
        let [first, second, dense] = self.parts().map(|part| map * part);
        Self { first, second, dense }
    }

    /// Appends dense frequencies.
    pub fn extend(&mut self, more: &DMatrix<f64>) {
        let values = self.dense.iter().chain(more).copied();
        self.dense = DMatrix::from_iterator(self.dimension(), self.dense.ncols() + more.ncols(), values);
    }

    /// All m frequencies as columns, in order.
    pub fn to_matrix(&self) -> DMatrix<f64> {
        let (width, pairs) = (self.second.ncols(), self.first.ncols() * self.second.ncols());
        DMatrix::from_fn(self.dimension(), self.size(), |row, index| match index.checked_sub(2 * pairs) {
            Some(column) => self.dense[(row, column)],
            None => {
                let sign = if index < pairs { 1.0 } else { -1.0 };
                self.first[(row, index % pairs / width)] + sign * self.second[(row, index % width)]
            }
        })
    }
}

/// The sizes of two near-equal factors with 2·P·Q ≤ `size`, in whole vectors where that is close.
fn grid(size: usize) -> (usize, usize) {
    let side = (size / 2).isqrt();
    let whole = (side + 8) / 16 * 16;
    let second = if whole > 0 && (side >= 28 || size.is_multiple_of(32 * whole)) { whole } else { side };
    ((size / 2).checked_div(second).unwrap_or(0), second)
}

//! Isotropic laws of a frequency: a radius times a uniform direction.

use nalgebra::DMatrix;
use rand::{RngExt, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rand_distr::{ChiSquared, StandardNormal};

/// The law of a frequency, for clusters of unit variance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Law {
    /// N(0, I).
    Gaussian,
    /// A radius of |N(0, 1)|.
    Folded,
    /// A radius of density ∝ √(R² + R⁴/4)·exp(−R²/2), which favours frequencies that respond to a cluster's parameters.
    AdaptedRadius,
    /// Density ∝ (1 + ‖ω‖²/d)²·N(0, I): the law of the weighted features that carry the k-means guarantee.
    Weighted,
    /// Radii spread evenly on a logarithmic scale.
    LogUniform {
        /// The least radius.
        low: f64,
        /// The greatest radius.
        high: f64,
    },
}

impl Law {
    /// `count` frequencies as columns.
    pub(crate) fn draw(self, dimension: usize, count: usize, random: &mut ChaCha8Rng) -> DMatrix<f64> {
        let mut frequencies = directions(dimension, count, random);
        let mut strata: Vec<usize> = (0..count).collect();
        strata.shuffle(random);
        for (mut frequency, stratum) in frequencies.column_iter_mut().zip(strata) {
            let quantile = (stratum as f64 + random.random::<f64>()) / count as f64;
            frequency *= self.radius(dimension as f64, quantile, random);
        }
        frequencies
    }

    fn radius(self, dimension: f64, quantile: f64, random: &mut ChaCha8Rng) -> f64 {
        match self {
            Self::Gaussian => chi(dimension, random),
            Self::Folded => chi(1.0, random),
            Self::AdaptedRadius => loop {
                // Rejection from the density ∝ (R + R²/2)·exp(−R²/2), a mixture of two chi laws.
                let second_mass = (std::f64::consts::PI / 8.0).sqrt();
                let radius = chi(if random.random_bool(1.0 / (1.0 + second_mass)) { 2.0 } else { 3.0 }, random);
                if random.random::<f64>() * (1.0 + radius / 2.0) < (1.0 + radius * radius / 4.0).sqrt() {
                    break radius;
                }
            },
            Self::Weighted => {
                // The three terms of the square give chi laws with masses 1, 2 and 1 + 2/d.
                let term = random.random_range(0.0..4.0 + 2.0 / dimension);
                chi(dimension + 2.0 * f64::from(u8::from(term > 1.0) + u8::from(term > 3.0)), random)
            }
            Self::LogUniform { low, high } => low * (high / low).powf(quantile),
        }
    }
}

fn chi(degrees: f64, random: &mut ChaCha8Rng) -> f64 {
    random.sample(ChiSquared::new(degrees).expect("a frequency has at least one coordinate")).sqrt()
}

/// Uniform unit vectors in orthogonal blocks, which cover the sphere more evenly than independent ones.
fn directions(dimension: usize, count: usize, random: &mut ChaCha8Rng) -> DMatrix<f64> {
    let mut directions = DMatrix::from_fn(dimension, count, |_, _| random.sample(StandardNormal));
    for column in 0..count {
        for earlier in column - column % dimension..column {
            let (earlier, mut direction) = directions.columns_range_pair_mut(earlier, column);
            let overlap: f64 = direction.dot(&earlier);
            direction.axpy(-overlap, &earlier, 1.0);
        }
        directions.column_mut(column).normalize_mut();
    }
    directions
}

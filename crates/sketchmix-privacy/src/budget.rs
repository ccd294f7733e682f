//! From a budget and a sensitivity to a noise level. `docs/privacy.md` has the derivation.

use crate::{Error, Noise};
use sketchmix_sketch::GRID;
use std::f64::consts::SQRT_2;

/// The steps per unit of the grid that sums lie on.
pub(crate) const STEPS: f64 = GRID * GRID;
/// The budget's shares for the features, the moments and the count.
const SHARES: [f64; 3] = [0.85, 0.12, 0.03];

/// The most that one row moves a group of sums.
#[derive(Clone, Copy, Debug)]
pub struct Sensitivity {
    /// In the L1 norm over real numbers.
    pub l1: f64,
    /// In the L2 norm.
    pub l2: f64,
}

impl Sensitivity {
    /// Of `size` complex features, in either layout.
    pub fn of_features(size: usize) -> Self {
        // A cosine and a sine are each off by half a grid step plus the kernel's error, and a
        // feature of the product is two such waves multiplied.
        let modulus = (1.0 + SQRT_2 * (0.5 / GRID + 1e-5)).powi(2);
        Self { l1: SQRT_2 * modulus * size as f64, l2: modulus * (size as f64).sqrt() }
    }

    /// Of the sums and distinct products of `columns` values in [−1, 1].
    pub fn of_moments(columns: usize) -> Self {
        let count = (columns * (columns + 3) / 2) as f64;
        Self { l1: count, l2: count.sqrt() }
    }
}

/// A valid (ε, δ). With δ = 0 the noise is Laplace, and otherwise Gaussian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub(crate) epsilon: f64,
    pub(crate) delta: f64,
}

impl Budget {
    /// Checks the ranges.
    pub fn new(epsilon: f64, delta: f64) -> Result<Self, Error> {
        if !(1e-4..=100.0).contains(&epsilon) {
            return Err(Error::Epsilon(epsilon));
        }
        if delta != 0.0 && !(1e-100..=0.1).contains(&delta) {
            return Err(Error::Delta(delta));
        }
        Ok(Self { epsilon, delta })
    }

    /// The noise on the features, the moments and the count, in grid steps.
    pub fn noise(self, size: usize, columns: usize) -> [Noise; 3] {
        let sensitivities =
            [Sensitivity::of_features(size), Sensitivity::of_moments(columns), Sensitivity { l1: 1.0, l2: 1.0 }];
        let multiplier = (self.delta > 0.0).then(|| gaussian_multiplier(self.epsilon, self.delta));
        std::array::from_fn(|group| match multiplier {
            None => Noise::Laplace((STEPS * sensitivities[group].l1 / (SHARES[group] * self.epsilon)) as u64 + 1),
            // With 8 steps to spare, a discrete Gaussian is a continuous one followed by random rounding.
            Some(multiplier) => {
                Noise::Gaussian((STEPS * sensitivities[group].l2 * multiplier / SHARES[group].sqrt()) as u64 + 9)
            }
        })
    }

    /// The deviation of the noise on each complex feature's sum.
    pub fn feature_deviation(self, size: usize) -> f64 {
        (2.0 * self.noise(size, 1)[0].variance()).sqrt() / STEPS
    }
}

/// The least σ for which Gaussian noise is (ε, δ)-private at L2 sensitivity 1, by Balle and Wang's exact condition.
pub fn gaussian_multiplier(epsilon: f64, delta: f64) -> f64 {
    let normal = |x: f64| 0.5 * libm::erfc(-x / SQRT_2);
    let spent =
        |sigma: f64| normal(0.5 / sigma - epsilon * sigma) - epsilon.exp() * normal(-0.5 / sigma - epsilon * sigma);
    let (mut low, mut high) = (1e-3_f64, 1e9_f64);
    for _ in 0..60 {
        let middle = (low * high).sqrt();
        if spent(middle) > delta { low = middle } else { high = middle }
    }
    // The margin covers rounding in `spent`.
    high * (1.0 + 1e-6)
}

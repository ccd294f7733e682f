//! Exact samplers on the integers, after Canonne, Kamath and Steinke. They use no floating point.

use rand::{Rng, RngExt};

/// A symmetric law on the integers. Its parameter must be between 1 and 2⁵⁶.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Noise {
    /// P(x) ∝ exp(−|x| / scale).
    Laplace(u64),
    /// P(x) ∝ exp(−x² / 2σ²).
    Gaussian(u64),
}

impl Noise {
    /// The variance of the continuous law, which the discrete one approaches as its parameter grows.
    pub fn variance(self) -> f64 {
        match self {
            Self::Laplace(scale) => 2.0 * (scale as f64).powi(2),
            Self::Gaussian(deviation) => (deviation as f64).powi(2),
        }
    }

    /// One draw.
    pub fn draw(self, random: &mut impl Rng) -> i128 {
        match self {
            Self::Laplace(scale) => laplace(scale.into(), random),
            Self::Gaussian(deviation) => loop {
                let deviation = u128::from(deviation);
                let candidate = laplace(deviation, random);
                let gap = candidate.unsigned_abs().abs_diff(deviation);
                if bernoulli_exp(gap.saturating_mul(gap), 2 * deviation * deviation, random) {
                    break candidate;
                }
            },
        }
    }
}

fn laplace(scale: u128, random: &mut impl Rng) -> i128 {
    loop {
        let remainder = below(scale, random);
        if !bernoulli_exp(remainder, scale, random) {
            continue;
        }
        let quotient = (0..).take_while(|_| bernoulli_exp(1, 1, random)).count() as u128;
        let magnitude = (remainder + scale * quotient) as i128;
        match random.random() {
            true => break magnitude,
            false if magnitude > 0 => break -magnitude,
            false => {}
        }
    }
}

/// True with probability exp(−`numerator` / `denominator`).
fn bernoulli_exp(numerator: u128, denominator: u128, random: &mut impl Rng) -> bool {
    // For γ ≤ 1, the run of successes with chances γ/1, γ/2, … is even with probability exp(−γ).
    let mut at_most_one = |numerator: u128, denominator: u128| {
        (1..)
            .take_while(|&step| below(denominator, random) < numerator && below(step, random) == 0)
            .count()
            .is_multiple_of(2)
    };
    (0..numerator / denominator).all(|_| at_most_one(1, 1)) && at_most_one(numerator % denominator, denominator)
}

/// Uniform below `limit`, by rejection: `random_range` allows itself a slight bias.
fn below(limit: u128, random: &mut impl Rng) -> u128 {
    let mask = limit.next_power_of_two() - 1;
    loop {
        let candidate = random.random::<u128>() & mask;
        if candidate < limit {
            break candidate;
        }
    }
}

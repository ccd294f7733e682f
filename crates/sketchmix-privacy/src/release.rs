//! Summing private rows, and releasing the sums once.

use crate::budget::STEPS;
use crate::{Budget, Error, Noise};
use rand::{RngExt, SeedableRng, rngs::SysRng};
use rand_chacha::ChaCha20Rng;
use sketchmix_simd::Real;
use sketchmix_sketch::{Moments, Release, Sketch, Sketcher, Sums};
use std::fmt;
use std::sync::Arc;

/// Sums stay exact in `f64` up to this many rows.
const MOST_ROWS: u64 = 1 << 36;

/// Exact sums of private rows, which can be read only with noise.
pub struct PrivateSketcher {
    sketcher: Arc<Sketcher>,
    /// The plan with its terms, under which no exact sums may be kept.
    plan: Arc<Sketch>,
    exact: Sketch,
    budget: Budget,
}

impl PrivateSketcher {
    /// Starts an empty sketch under the plan of `plan`, which the caller vouches is public.
    /// The budget may not exceed that of the plan's terms.
    pub fn new(plan: &Sketch, budget: Budget) -> Result<Self, Error> {
        if plan.plan().moment_basis().is_some() {
            return Err(Error::TooLarge);
        }
        let asked = (budget.epsilon, budget.delta);
        if let Some(allowed) = plan.terms().and_then(|terms| terms.budget)
            && (asked.0 > allowed.0 || asked.1 > allowed.1)
        {
            return Err(Error::OverBudget { asked, allowed });
        }
        let exact = Sketch::new(plan.plan().clone())?;
        Ok(Self { sketcher: Arc::new(Sketcher::new(&exact).on_grid()), plan: Arc::new(plan.emptied()), exact, budget })
    }

    /// Another empty sketch with the same plan and budget, for other rows.
    pub fn sibling(&self) -> Self {
        Self {
            sketcher: Arc::clone(&self.sketcher),
            plan: Arc::clone(&self.plan),
            exact: self.exact.emptied(),
            budget: self.budget,
        }
    }

    /// Adds row-major `values`. Rows with a missing value are dropped without a record.
    pub fn add<T: Real>(&mut self, values: &[T]) -> Result<(), Error> {
        Ok(self.sketcher.add(&mut self.exact, values, None)?)
    }

    /// Adds noise to the features, the moments and the count, and forgets everything else.
    pub fn release(self) -> Result<Sketch, Error> {
        if self.exact.rows() > MOST_ROWS {
            return Err(Error::TooLarge);
        }
        let mut random = ChaCha20Rng::try_from_rng(&mut SysRng).map_err(|error| Error::Entropy(error.to_string()))?;
        let plan = self.exact.plan();
        let (width, radius) = (plan.columns.len(), Sketcher::clip_radius(plan));
        let [on_features, on_moments, on_count] = self.budget.noise(plan.frequencies.size(), width);
        let release = Release {
            id: random.random(),
            epsilon: self.budget.epsilon,
            delta: self.budget.delta,
            feature_variance: on_features.variance() / STEPS.powi(2),
            moment_variance: on_moments.variance() / STEPS.powi(2) * radius.powi(4),
        };
        let mut noisy = |sum: f64, unit: f64, noise: Noise| {
            ((sum / unit * STEPS) as i128 + noise.draw(&mut random)) as f64 / STEPS * unit
        };
        let exact = self.exact.moments();
        let mut moments = Moments::zero(plan);
        moments.weight = noisy(exact.weight, 1.0, on_count).max(1.0);
        moments.rows = moments.weight.round() as u64;
        for row in 0..width {
            moments.sums[row] = noisy(exact.sums[row], radius, on_moments);
            for column in 0..=row {
                let product = noisy(exact.cross[(row, column)], radius * radius, on_moments);
                (moments.cross[(row, column)], moments.cross[(column, row)]) = (product, product);
            }
        }
        moments.squares = moments.cross.diagonal();
        let mut features = self.exact.sums().features.clone();
        for feature in &mut features {
            (feature.re, feature.im) = (noisy(feature.re, 1.0, on_features), noisy(feature.im, 1.0, on_features));
        }
        let (squared_weight, shells) = (moments.weight, [(0, moments)].into());
        let sums = Sums { features, shells, lifting: None, squared_weight, skipped: 0, is_decayed: false };
        Ok(self.plan.released(sums, release))
    }
}

/// What a private sketch, perhaps merged from several, promises each person.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guarantee {
    /// The (ε, δ) if nobody's row went into two of the merged sketches.
    pub disjoint: (f64, f64),
    /// The (ε, δ) if a row may be in all of them.
    pub overlapping: (f64, f64),
    /// The deviation of the noise on each mean feature, whose modulus is at most 1.
    pub noise_level: f64,
}

impl fmt::Display for Guarantee {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { disjoint, overlapping, noise_level } = self;
        write!(formatter, "private with epsilon {} and delta {:?}", disjoint.0, disjoint.1)?;
        if overlapping != disjoint {
            write!(
                formatter,
                " if the sites' rows are disjoint, or epsilon {} and delta {:?} if they overlap",
                overlapping.0, overlapping.1
            )?;
        }
        write!(formatter, "; noise level {noise_level:.2e}")
    }
}

impl Guarantee {
    /// The guarantee of a sketch, or `None` for a plain one.
    pub fn of(sketch: &Sketch) -> Option<Self> {
        let releases = sketch.releases();
        let combined = |combine: fn(f64, f64) -> f64| {
            releases.iter().fold((0.0, 0.0), |(epsilon, delta), release| {
                (combine(epsilon, release.epsilon), combine(delta, release.delta))
            })
        };
        let variance: f64 = releases.iter().map(|release| 2.0 * release.feature_variance).sum();
        let noise_level = variance.sqrt() / sketch.weight();
        (!releases.is_empty()).then(|| Self {
            disjoint: combined(f64::max),
            overlapping: combined(|a, b| a + b),
            noise_level,
        })
    }
}

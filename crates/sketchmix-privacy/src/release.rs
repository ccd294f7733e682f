//! Summing private rows, and releasing the sums once.

use crate::budget::STEPS;
use crate::{Budget, Error, Noise};
use rand::{RngExt, SeedableRng, rngs::SysRng};
use rand_chacha::ChaCha20Rng;
use sketchmix_frequencies::Plan;
use sketchmix_simd::Real;
use sketchmix_sketch::{Moments, Release, Sketch, Sketcher, Sums};
use std::sync::Arc;

/// Sums stay exact in `f64` up to this many rows.
const MOST_ROWS: u64 = 1 << 36;
/// The rows that are clipped at a time.
const CLIPPED_ROWS: usize = 1 << 16;

/// Exact sums of private rows, which can be read only with noise.
pub struct PrivateSketcher {
    sketcher: Arc<Sketcher>,
    /// The plan with its terms, under which no exact sums may be kept.
    plan: Arc<Sketch>,
    exact: Sketch,
    budget: Budget,
}

impl PrivateSketcher {
    /// Starts an empty sketch under `plan`, which the caller vouches is public.
    /// The budget may not exceed that of the plan's terms.
    pub fn new(plan: &impl AsRef<Plan>, budget: Budget) -> Result<Self, Error> {
        let plan = plan.as_ref();
        if plan.moment_basis().is_some() {
            return Err(Error::TooLarge);
        }
        let asked = (budget.epsilon, budget.delta);
        if let Some(allowed) = plan.terms.as_ref().and_then(|terms| terms.budget)
            && (asked.0 > allowed.0 || asked.1 > allowed.1)
        {
            return Err(Error::OverBudget { asked, allowed });
        }
        let exact = Sketch::new(Plan { terms: None, ..plan.clone() })?;
        Ok(Self {
            sketcher: Arc::new(Sketcher::new(&exact).on_grid()),
            plan: Arc::new(Sketch::new(plan.clone())?),
            exact,
            budget,
        })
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

    /// Adds row-major `values`. Rows are clipped to the plan's bounds, or dropped without a record if a value is missing.
    pub fn add<T: Real>(&mut self, values: &[T]) -> Result<(), Error> {
        let plan = self.plan.plan();
        let bounds = plan.terms.as_ref().map_or(&[][..], |terms| &terms.bounds);
        if bounds.is_empty() || plan.own_bounds().as_deref() == Some(bounds) {
            return Ok(self.sketcher.add(&mut self.exact, values, None)?);
        }
        let clip = |(&value, &(low, high)): (&T, &(f64, f64))| {
            if value.into().is_finite() { value.into().clamp(low, high) } else { f64::NAN }
        };
        for values in values.chunks(bounds.len() * CLIPPED_ROWS) {
            let clipped: Vec<f64> = values.iter().zip(bounds.iter().cycle()).map(clip).collect();
            self.sketcher.add(&mut self.exact, &clipped, None)?;
        }
        Ok(())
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
        let release = Release::new(
            random.random(),
            (self.budget.epsilon, self.budget.delta),
            on_features.variance() / STEPS.powi(2),
            on_moments.variance() / STEPS.powi(2) * radius.powi(4),
        );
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
        let sums = Sums::new(features, shells, squared_weight);
        Ok(self.plan.released(sums, release))
    }
}

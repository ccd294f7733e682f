//! A sketch and its algebra.

use crate::ledger::Ledger;
use crate::{Error, Moments, Sums};
use num_complex::Complex64;
use sketchmix_frequencies::{Plan, Terms};
use std::sync::Arc;

/// One draw of privacy noise that a sketch contains.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Release {
    /// A random name, by which a merge notices the same draw twice.
    pub id: u64,
    /// The guarantee's epsilon, for adding or removing one row.
    pub epsilon: f64,
    /// The guarantee's delta.
    pub delta: f64,
    /// The variance of the noise on the real, and on the imaginary, part of each feature's sum.
    pub feature_variance: f64,
    /// The variance of the noise on each moment's sum.
    pub moment_variance: f64,
}

impl Release {
    /// The record of one draw of noise for a budget (ε, δ).
    pub fn new(id: u64, (epsilon, delta): (f64, f64), feature_variance: f64, moment_variance: f64) -> Self {
        Self { id, epsilon, delta, feature_variance, moment_variance }
    }
}

/// A summary of any number of rows, in a size set by its plan.
///
/// Two sketches are equal if their plans, sums and noise are, whatever they know of their inputs.
#[derive(Clone, Debug)]
pub struct Sketch {
    pub(crate) plan: Arc<Plan>,
    pub(crate) sums: Sums,
    pub(crate) releases: Vec<Release>,
    pub(crate) ledger: Ledger,
}

impl PartialEq for Sketch {
    fn eq(&self, other: &Self) -> bool {
        (&self.plan, &self.sums, &self.releases) == (&other.plan, &other.sums, &other.releases)
    }
}

/// Any sketch lends its plan.
impl AsRef<Plan> for Sketch {
    fn as_ref(&self) -> &Plan {
        &self.plan
    }
}

impl Sketch {
    /// The sketch of no rows.
    pub fn new(plan: Plan) -> Result<Self, Error> {
        plan.validate()?;
        Ok(Self::empty(Arc::new(plan)))
    }

    fn empty(plan: Arc<Plan>) -> Self {
        Self { sums: Sums::zero(&plan), plan, releases: Vec::new(), ledger: Ledger::new() }
    }

    /// The sketch of no rows under this sketch's plan.
    pub fn emptied(&self) -> Self {
        Self::empty(Arc::clone(&self.plan))
    }

    /// Whether its plan has terms, as that of every sketch with noise does.
    pub fn is_private(&self) -> bool {
        self.plan.terms.is_some()
    }

    /// Whether it has seen no row, complete or not, and so is only a plan.
    pub fn is_empty(&self) -> bool {
        self.rows() == 0 && self.sums.skipped == 0
    }

    /// The plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The raw sums.
    pub fn sums(&self) -> &Sums {
        &self.sums
    }

    /// The memory that the sums take once there are rows, not counting far ones.
    pub fn bytes_of_sums(&self) -> usize {
        let (plan, width) = (self.plan(), self.plan.columns.len());
        let moments = width * (2 + plan.moment_basis().map_or(width, |basis| basis.ncols()));
        size_of::<f64>() * (2 * plan.frequencies.size() + moments + 2 * plan.lifting.ncols() * (width + 1))
    }

    /// The number of rows of positive weight. It is noisy in a private sketch.
    pub fn rows(&self) -> u64 {
        self.sums.rows()
    }

    /// The total weight of the rows.
    pub fn weight(&self) -> f64 {
        self.sums.weight()
    }

    /// (Σw)² / Σw²: the number of equally weighted rows with the same sampling noise.
    pub fn effective_rows(&self) -> f64 {
        let effective = self.weight().powi(2) / self.sums.squared_weight;
        if effective.is_normal() && effective > 0.0 { effective.min(self.rows() as f64) } else { self.rows() as f64 }
    }

    /// The mean of each feature, or zeros if there are no rows.
    pub fn values(&self) -> Vec<Complex64> {
        let weight = self.weight();
        self.sums.features.iter().map(|sum| if weight > 0.0 { sum / weight } else { Complex64::ZERO }).collect()
    }

    /// The moments of all rows, near and far.
    pub fn moments(&self) -> Moments {
        let mut total = Moments { rows: self.rows(), ..Moments::zero(&self.plan) };
        self.sums.shells.values().for_each(|shell| total.add_scaled(shell, 1.0));
        total
    }

    /// The draws of privacy noise in this sketch. A plain sketch has none.
    pub fn releases(&self) -> &[Release] {
        &self.releases
    }

    /// The variance of the privacy noise on each complex feature's sum.
    pub fn feature_noise_variance(&self) -> f64 {
        2.0 * self.releases.iter().map(|release| release.feature_variance).sum::<f64>()
    }

    /// The variance of the privacy noise on each mean feature.
    pub fn privacy_variance(&self) -> f64 {
        self.feature_noise_variance() / self.weight() / self.weight()
    }

    /// The deviation of the privacy noise on each mean moment of scaled rows.
    pub fn moment_noise(&self) -> f64 {
        self.releases.iter().map(|release| release.moment_variance).sum::<f64>().sqrt() / self.weight()
    }

    /// The private sketch of these noisy `sums`, under this sketch's plan. Only sketchmix-privacy can vouch for them.
    #[doc(hidden)]
    pub fn released(&self, sums: Sums, release: Release) -> Self {
        let mut sketch = Self { sums, releases: vec![release], ..self.emptied() };
        if sketch.plan.terms.as_ref().is_none_or(|terms| terms.budget.is_none()) {
            sketch.join_terms(sketch.implied_terms());
        }
        sketch
    }

    /// The terms that go without saying: the budget of any noise, and the bounds of a plan made from them.
    pub(crate) fn implied_terms(&self) -> Option<Terms> {
        let bounds = self.plan.own_bounds();
        let is_private = !self.releases.is_empty() || bounds.is_some() && self.is_empty();
        let spent = |terms: Terms, release: &Release| terms.within(Some((release.epsilon, release.delta)));
        is_private.then(|| self.releases.iter().fold(Terms::new(None, bounds.unwrap_or_default()), spent))
    }

    /// Takes on the other terms' budget, and their bounds too if there are no terms yet.
    pub(crate) fn join_terms(&mut self, other: Option<Terms>) {
        let Some(other) = other else { return };
        let budget = other.budget;
        let joined = Some(self.plan.terms.clone().unwrap_or(other).within(budget));
        if joined != self.plan.terms {
            Arc::make_mut(&mut self.plan).terms = joined;
        }
    }

    /// Fails unless exact rows may be added, which a private plan forbids.
    pub fn check_plain(&self) -> Result<(), Error> {
        if self.is_private() { Err(Error::ExactRows) } else { Ok(()) }
    }

    /// Fails unless this sketch has the plan of `other`.
    pub fn check_plan(&self, other: &impl AsRef<Plan>) -> Result<(), Error> {
        if std::ptr::eq(self.plan(), other.as_ref()) {
            return Ok(());
        }
        self.plan.difference(other.as_ref()).map_or(Ok(()), |difference| Err(Error::DifferentPlans(difference)))
    }

    /// Adds the other sketch's rows, even if [`Sketch::check_new`] knows them for a repeat.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.check_plan(other)?;
        let is_exact = |sketch: &Self| !sketch.is_private() && !sketch.is_empty();
        if is_exact(self) && other.is_private() || is_exact(other) && self.is_private() {
            return Err(Error::PrivateWithPlain);
        }
        if other.releases.iter().any(|release| self.holds(release)) {
            return Err(Error::RepeatedNoise);
        }
        self.rows().checked_add(other.rows()).ok_or(Error::TooManyRows)?;
        self.sums.add(&other.sums);
        self.releases.extend_from_slice(&other.releases);
        self.join_terms(other.plan.terms.clone());
        other.ledger.iter().for_each(|(&part, &is_held)| *self.ledger.entry(part).or_default() |= is_held);
        Ok(())
    }

    /// Removes rows that were added before. Rows that plainly never were are refused.
    pub fn subtract(&mut self, other: &Self) -> Result<(), Error> {
        self.check_plan(other)?;
        if !(self.releases.is_empty() && other.releases.is_empty()) {
            return Err(Error::PrivateSubtraction);
        }
        self.sums = self.sums.minus(&other.sums)?;
        self.ledger.extend(other.parts().map(|part| (part, false)));
        if self.is_empty() {
            self.ledger.clear();
        }
        Ok(())
    }

    /// Multiplies every row's weight by `factor`, so that rows merged in later count for more.
    pub fn decay(&mut self, factor: f64) -> Result<(), Error> {
        if !(factor > 0.0 && factor <= 1.0) {
            return Err(Error::Decay(factor));
        }
        self.sums.scale(factor);
        for release in &mut self.releases {
            release.feature_variance *= factor * factor;
            release.moment_variance *= factor * factor;
        }
        Ok(())
    }

    fn holds(&self, release: &Release) -> bool {
        self.releases.iter().any(|own| own.id == release.id)
    }
}

//! The options of a private sketch, and what they forbid.

use crate::{Error, Misuse};
use sketchmix_frequencies::{Plan, Terms};
use sketchmix_planner::{PlanOptions, column_bounds, plan_from_bounds};
use sketchmix_privacy::{Budget, PrivateSketcher};

/// The row count that sizes a private plan when the user gives no guess.
const DEFAULT_ROWS: u64 = 100_000;
/// The ε that sizes a plan which leaves its budget open.
const DEFAULT_EPSILON: f64 = 1.0;

/// Differential privacy for adding or removing one row. Everything here must be public.
#[derive(Clone, Debug)]
#[must_use]
pub struct Privacy {
    epsilon: Option<f64>,
    delta: f64,
    bounds: Vec<(f64, f64)>,
    expected_rows: Option<u64>,
    is_plan_public: bool,
}

impl Privacy {
    /// A privacy loss of at most `epsilon`, with Laplace noise.
    pub fn new(epsilon: f64) -> Self {
        Self { epsilon: Some(epsilon), ..Self::without_budget() }
    }

    /// For a plan that lets each sketch name its own budget, or a sketch that takes its plan's.
    pub fn without_budget() -> Self {
        Self { epsilon: None, delta: 0.0, bounds: Vec::new(), expected_rows: None, is_plan_public: false }
    }

    /// Above zero, Gaussian noise replaces Laplace noise and is far smaller.
    pub fn delta(self, delta: f64) -> Self {
        Self { delta, ..self }
    }

    /// One (low, high) for all columns, or one each. Rows are clipped to them. A given plan may stand in.
    pub fn bounds(self, bounds: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { bounds: bounds.into_iter().collect(), ..self }
    }

    /// A rough guess of the row count, which sizes the plan.
    pub fn expected_rows(self, rows: impl Into<Option<u64>>) -> Self {
        Self { expected_rows: rows.into(), ..self }
    }

    /// Declares that the rows which a given plan was fitted to are public.
    pub fn public_plan(self, is_plan_public: bool) -> Self {
        Self { is_plan_public, ..self }
    }

    pub(crate) fn plan(&self, columns: Vec<String>, options: &PlanOptions) -> Result<Plan, Error> {
        let budget = Budget::new(self.epsilon.unwrap_or(DEFAULT_EPSILON), self.delta)?;
        if self.bounds.is_empty() {
            return Err(Misuse::NoBounds.into());
        }
        if options.standardize {
            return Err(Misuse::PrivateScales.into());
        }
        let rows = self.expected_rows.unwrap_or(DEFAULT_ROWS).max(1) as f64;
        let noise = |size| budget.feature_deviation(size) / rows;
        let plan = plan_from_bounds(columns, &self.bounds, options, self.delta == 0.0, noise)?;
        self.imposed_on(plan)
    }

    /// The plan with these terms. One that has its own keeps their budget, and their bounds unless others are given.
    fn imposed_on(&self, mut plan: Plan) -> Result<Plan, Error> {
        let terms = plan.terms.get_or_insert_with(|| Terms::new(self.budget(), Vec::new()));
        if !self.bounds.is_empty() {
            terms.bounds = column_bounds(&self.bounds, plan.columns.len())?;
        }
        Ok(plan)
    }

    fn budget(&self) -> Option<(f64, f64)> {
        self.epsilon.map(|epsilon| (epsilon, self.delta))
    }

    /// Refuses a plan that would leak.
    pub(crate) fn sketcher(&self, plan: &Plan) -> Result<PrivateSketcher, Error> {
        if plan.terms.is_none() && plan.fitted_to_rows && !self.is_plan_public {
            return Err(Misuse::FittedPlan.into());
        }
        let planned = plan.terms.as_ref().and_then(|terms| terms.budget);
        let (epsilon, delta) = self.budget().or(planned).ok_or(Misuse::NoBudget)?;
        let budget = Budget::new(epsilon, delta)?;
        Ok(PrivateSketcher::new(&self.imposed_on(plan.clone())?, budget)?)
    }
}

//! The options of a private sketch, and what they forbid.

use crate::Error;
use sketchmix_frequencies::Plan;
use sketchmix_planner::{PlanOptions, plan_from_bounds};
use sketchmix_privacy::Budget;

/// The row count that sizes a private plan when the user gives no guess.
const DEFAULT_ROWS: f64 = 100_000.0;

/// Differential privacy for adding or removing one row. Everything here must be public.
#[derive(Clone, Debug, Default)]
pub struct Privacy {
    /// The privacy loss.
    pub epsilon: f64,
    /// Zero for pure ε with Laplace noise; above zero for Gaussian noise, which is far smaller.
    pub delta: f64,
    /// One (low, high) for all columns, or one each. Rows are clipped to them. A given plan may stand in.
    pub bounds: Vec<(f64, f64)>,
    /// A rough guess of the row count, which sizes the plan.
    pub expected_rows: Option<u64>,
    /// Declares that the rows which a given plan was fitted to are public.
    pub public_plan: bool,
}

impl Privacy {
    pub(crate) fn budget(&self) -> Result<Budget, Error> {
        Ok(Budget::new(self.epsilon, self.delta)?)
    }

    pub(crate) fn plan(&self, columns: Vec<String>, options: &PlanOptions) -> Result<Plan, Error> {
        let budget = self.budget()?;
        if self.bounds.is_empty() {
            return Err(Error::Options(
                "a private sketch needs public --bounds or a public --plan, since no plan may be fitted to its rows"
                    .into(),
            ));
        }
        if options.standardize {
            return Err(Error::Options(
                "--standardize takes its scales from the rows, so it cannot be private; rescale by public figures"
                    .into(),
            ));
        }
        let rows = self.expected_rows.map_or(DEFAULT_ROWS, |rows| rows.max(1) as f64);
        Ok(plan_from_bounds(columns, &self.bounds, options, self.delta == 0.0, |size| {
            budget.feature_deviation(size) / rows
        })?)
    }

    /// Refuses a plan that would leak, and returns each column's bounds, if any were given.
    pub(crate) fn admit(&self, plan: &Plan) -> Result<Vec<(f64, f64)>, Error> {
        if plan.fitted_to_rows && !self.public_plan {
            let remedy = "make one from --bounds, or pass --public-plan if those rows are public";
            return Err(Error::Options(format!(
                "the plan was fitted to rows, which a private sketch would reveal; {remedy}"
            )));
        }
        if self.bounds.is_empty() {
            Ok(Vec::new())
        } else {
            Ok(sketchmix_planner::column_bounds(&self.bounds, plan.columns.len())?)
        }
    }
}

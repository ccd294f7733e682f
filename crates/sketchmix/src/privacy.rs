//! The options of a private sketch, and what they forbid.

use crate::Error;
use sketchmix_planner::{PlanOptions, column_bounds, plan_from_bounds};
use sketchmix_privacy::{Budget, PrivateSketcher};
use sketchmix_sketch::{Sketch, Terms};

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
    /// A plan is then only sized for this budget, and each sketch under it names its own.
    pub leaves_budget_open: bool,
}

impl Privacy {
    /// The privacy of a plan with this ε, or without one of a plan that is sized for ε = 1 and leaves its budget open.
    pub fn for_plan(epsilon: Option<f64>) -> Self {
        Self { epsilon: epsilon.unwrap_or(1.0), leaves_budget_open: epsilon.is_none(), ..Self::default() }
    }

    fn budget(&self) -> Result<Budget, Error> {
        Ok(Budget::new(self.epsilon, self.delta)?)
    }

    pub(crate) fn plan(&self, columns: Vec<String>, options: &PlanOptions) -> Result<Sketch, Error> {
        let budget = self.budget()?;
        if self.bounds.is_empty() {
            return Err(Error::Options(
                "a private sketch needs public --bounds or a public --plan, since no plan may be fitted to its rows"
                    .into(),
            ));
        }
        if options.standardize {
            return Err(Error::Options(
                "--standardize takes its scales from the rows, so a private plan cannot have it; give it to decode, which uses the noisy ones"
                    .into(),
            ));
        }
        let rows = self.expected_rows.map_or(DEFAULT_ROWS, |rows| rows.max(1) as f64);
        let noise = |size| budget.feature_deviation(size) / rows;
        let plan = Sketch::new(plan_from_bounds(columns, &self.bounds, options, self.delta == 0.0, noise)?)?;
        Ok(plan.emptied_with(self.terms(&plan)?))
    }

    fn terms(&self, plan: &Sketch) -> Result<Terms, Error> {
        let bounds =
            if self.bounds.is_empty() { Vec::new() } else { column_bounds(&self.bounds, plan.plan().columns.len())? };
        Ok(Terms { budget: (!self.leaves_budget_open).then_some((self.epsilon, self.delta)), bounds })
    }

    /// The privacy of a sketch under `plan`: what was `asked` for, or else what the plan demands.
    pub(crate) fn under(plan: &Sketch, asked: Option<&Self>) -> Result<Option<Self>, Error> {
        let (Some(terms), None) = (plan.terms(), asked) else { return Ok(asked.cloned()) };
        let (epsilon, delta) = terms.budget.ok_or_else(|| {
            Error::Options("the plan is for private sketches but sets no budget; give one with --epsilon".into())
        })?;
        Ok(Some(Self { epsilon, delta, ..Self::default() }))
    }

    /// Refuses a plan that would leak. The bounds that come with the sketcher, if any, are still to be clipped to.
    pub(crate) fn sketcher(&self, plan: &Sketch) -> Result<(PrivateSketcher, Vec<(f64, f64)>), Error> {
        let (own, is_fitted) = (self.terms(plan)?, plan.plan().fitted_to_rows);
        let Some(terms) = plan.terms() else {
            if is_fitted && !self.public_plan {
                let remedy = "make one from --bounds, or pass --public-plan if those rows are public";
                return Err(Error::Options(format!(
                    "the plan was fitted to rows, which a private sketch would reveal; {remedy}"
                )));
            }
            return Ok((PrivateSketcher::new(&plan.emptied_with(own.clone()), self.budget()?)?, own.bounds));
        };
        // A plan made from bounds clips to them by itself.
        let bounds = if own.bounds.is_empty() && is_fitted { terms.bounds.clone() } else { own.bounds };
        Ok((PrivateSketcher::new(plan, self.budget()?)?, bounds))
    }
}

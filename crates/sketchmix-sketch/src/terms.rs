//! What a private plan demands of everyone who sketches under it.

use crate::Sketch;

/// The conditions of a private plan. No exact sketch can be made under a plan that has them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    /// The largest (ε, δ) allowed. With `None`, each sketch names its own.
    pub budget: Option<(f64, f64)>,
    /// Each column's (low, high), to which rows are clipped. Empty for the plan's own range.
    pub bounds: Vec<(f64, f64)>,
}

fn strictest(budgets: impl IntoIterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    budgets.into_iter().reduce(|first, second| (first.0.min(second.0), first.1.min(second.1)))
}

impl Terms {
    /// The terms that a merge of two sketches passes on.
    pub(crate) fn joined(first: Option<&Self>, second: Option<&Self>) -> Option<Self> {
        let budget = strictest(first.into_iter().chain(second).filter_map(|terms| terms.budget));
        first.or(second).map(|terms| Self { budget, bounds: terms.bounds.clone() })
    }

    /// The terms of a file that states none: it may be a plan from bounds, or a sketch with noise.
    pub(crate) fn implied(sketch: &Sketch) -> Option<Self> {
        let plan = sketch.plan();
        let is_from_bounds = !plan.fitted_to_rows && plan.core_radius == 1.0;
        let budget = strictest(sketch.releases.iter().map(|release| (release.epsilon, release.delta)));
        let ranges = plan.origin.iter().zip(&plan.scales).map(|(middle, half)| (middle - half, middle + half));
        let bounds = ranges.filter(|_| is_from_bounds).collect();
        (budget.is_some() || is_from_bounds && sketch.is_empty()).then_some(Self { budget, bounds })
    }
}

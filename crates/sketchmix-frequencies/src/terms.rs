//! What a private plan demands of everyone who sketches under it.

/// The conditions of a private plan. No exact sketch can be made under a plan that has them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Terms {
    /// The largest (ε, δ) allowed. With `None`, each sketch names its own.
    pub budget: Option<(f64, f64)>,
    /// Each column's (low, high), to which rows are clipped. Empty for the plan's own range.
    pub bounds: Vec<(f64, f64)>,
}

impl Terms {
    /// Terms with this budget and these bounds.
    pub fn new(budget: Option<(f64, f64)>, bounds: Vec<(f64, f64)>) -> Self {
        Self { budget, bounds }
    }

    /// These terms, held to another budget as well.
    pub fn within(self, budget: Option<(f64, f64)>) -> Self {
        let least = |first: (f64, f64), second: (f64, f64)| (first.0.min(second.0), first.1.min(second.1));
        Self { budget: self.budget.into_iter().chain(budget).reduce(least), ..self }
    }
}

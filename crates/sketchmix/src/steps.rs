//! The learner's steps on rows in memory and on sketches.

use crate::accumulator::Accumulator;
use crate::{Error, Learner};
use sketchmix_atoms::Atom;
use sketchmix_density::{Density, FittedAtoms, fit_atoms};
use sketchmix_frequencies::Plan;
use sketchmix_planner::Pilot;
use sketchmix_reduce::{Fit, Sweep};
use sketchmix_rows::{Table, Values};
use sketchmix_sketch::Sketch;
use std::ops::RangeInclusive;

impl Learner {
    /// Plans, sketches and decodes.
    pub fn fit(&self, rows: &impl Table) -> Result<Fit, Error> {
        let rows = rows.as_rows()?;
        self.check_fit(&rows.names())?;
        self.refined(self.decode(&self.sketch(&rows, None)?)?, &rows)
    }

    /// A plan that suits these rows. With [`Privacy`](crate::Privacy), only their column names are used.
    pub fn plan(&self, rows: &impl Table) -> Result<Plan, Error> {
        let rows = rows.as_rows()?;
        self.options.check(rows.width())?;
        let pilot = || Ok(Pilot::new(rows.width(), &[(rows.values(), rows.weights())], self.options.seed));
        self.plan_with(rows.names(), pilot)
    }

    /// The sketch of these rows, under a [`Plan`], the plan of a [`Sketch`], or else their own.
    ///
    /// It is private if that plan is.
    pub fn sketch(&self, rows: &impl Table, plan: Option<&dyn AsRef<Plan>>) -> Result<Sketch, Error> {
        let rows = rows.as_rows()?;
        let plan = plan.map_or_else(|| self.plan(&rows), |plan| Ok(plan.as_ref().clone()))?;
        let mut accumulator = Accumulator::new(self, &plan)?;
        accumulator.add(&rows.select(&plan.columns)?, rows.weights())?;
        accumulator.finish()
    }

    /// The model, from the sketch alone, or a [`Refusal`](crate::Refusal).
    pub fn decode(&self, sketch: &Sketch) -> Result<Fit, Error> {
        Ok(self.reducer().decode(sketch)?)
    }

    /// The density behind [`decode`](Self::decode), which can be [`reduce`](Self::reduce)d many times.
    pub fn density(&self, sketch: &Sketch) -> Result<Density, Error> {
        Ok(self.reducer().density(sketch)?)
    }

    /// The model of a density, whatever k and model that was decoded for.
    pub fn reduce(&self, density: &Density) -> Result<Fit, Error> {
        Ok(self.reducer().reduce(density)?)
    }

    /// k atoms of your own family, from the sketch alone.
    pub fn decode_atoms(&self, sketch: &Sketch, atom: &dyn Atom) -> Result<FittedAtoms, Error> {
        Ok(fit_atoms(sketch, atom, self.options.components, self.algorithm, self.options.seed)?)
    }

    /// Estimates the score of each k in `range` from the sketch alone, and suggests one.
    pub fn sweep(&self, sketch: &Sketch, range: RangeInclusive<usize>) -> Result<Sweep, Error> {
        Ok(self.reducer().sweep(sketch, range)?)
    }

    /// Improves a fit by the passes given to [`refine`](Self::refine). A private fit is refused.
    pub fn refined(&self, fit: Fit, rows: &impl Table) -> Result<Fit, Error> {
        let rows = rows.as_rows()?;
        fit.refined(self.passes, |refiner| Ok(refiner.add(&rows)?))
    }

    /// The plan from public bounds, or else from the pilot.
    pub(crate) fn plan_with(
        &self,
        columns: Vec<String>,
        pilot: impl FnOnce() -> Result<Pilot, Error>,
    ) -> Result<Plan, Error> {
        match &self.privacy {
            Some(privacy) => privacy.plan(columns, &self.options),
            None => Ok(sketchmix_planner::plan(columns, &pilot()?, &self.options)?),
        }
    }
}

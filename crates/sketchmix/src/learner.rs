//! The options of a job, and its steps on rows in memory.

use crate::decode::Decoding;
use crate::refine::{Refiner, private_refinement};
use crate::stream::Accumulator;
use crate::{Error, Fit, Privacy, Rows};
use sketchmix_models::Kind;
use sketchmix_planner::{Pilot, PlanOptions};
use sketchmix_simd::Real;
use sketchmix_sketch::Sketch;
use sketchmix_store::Repeats;

/// How a sketch is decoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    /// Through a richer density, which suits real data.
    #[default]
    Auto,
    /// CL-OMP as published, on k atoms of the model's family.
    ClOmp,
    /// CL-OMPR as published.
    ClOmpr,
    /// Hierarchical splitting as published.
    Split,
}

impl Algorithm {
    /// Every algorithm with its name on the command line.
    pub const ALL: [(Self, &str); 4] =
        [(Self::Auto, "auto"), (Self::ClOmp, "clomp"), (Self::ClOmpr, "clompr"), (Self::Split, "split")];
}

/// What to learn, and how. Only k is needed.
#[derive(Clone, Debug, Default)]
pub struct Learner {
    /// k, the model, the seed, and overrides of the automatic plan.
    pub plan: PlanOptions,
    /// How sketches are decoded.
    pub algorithm: Algorithm,
    /// The columns that a [`Kind::Gllim`] model predicts.
    pub targets: Vec<String>,
    /// Passes of Lloyd or EM that [`Learner::fit`] makes over the rows after decoding.
    pub refine: usize,
    /// Makes every sketch differentially private. A private plan does so too, with its own budget.
    pub privacy: Option<Privacy>,
    /// Whether a file may repeat the rows of another.
    pub repeats: Repeats,
}

impl Learner {
    /// k-means with `components` clusters.
    pub fn new(components: usize) -> Self {
        Self { plan: PlanOptions::new(components), ..Self::default() }
    }

    /// Learns this model instead.
    pub fn model(mut self, kind: Kind) -> Self {
        self.plan.model = kind;
        self
    }

    /// Seeds the plan and the decoder. It never seeds privacy noise.
    pub fn seed(mut self, seed: u64) -> Self {
        self.plan.seed = seed;
        self
    }

    /// Plans, sketches and decodes.
    pub fn fit<T: Real>(&self, rows: &Rows<T>) -> Result<Fit, Error> {
        self.check_fit(&rows.names())?;
        self.refined(self.decode(&self.sketch(rows, None)?)?, rows)
    }

    /// An empty sketch whose plan suits these rows. With [`Privacy`], only their column names are used.
    pub fn plan<T: Real>(&self, rows: &Rows<T>) -> Result<Sketch, Error> {
        self.plan.check(rows.width)?;
        self.plan_with(rows.names(), || Ok(Pilot::new(rows.width, &[(&rows.values, rows.weights)], self.plan.seed)))
    }

    /// The sketch of these rows, under the plan of `plan` or else under their own. It is private if that plan is.
    pub fn sketch<T: Real>(&self, rows: &Rows<T>, plan: Option<&Sketch>) -> Result<Sketch, Error> {
        let plan = plan.map_or_else(|| self.plan(rows), |plan| Ok(plan.emptied()))?;
        let mut accumulator = Accumulator::new(self, &plan)?;
        accumulator.add(&rows.select(&plan.plan().columns)?, rows.weights)?;
        accumulator.finish()
    }

    /// The model, from the sketch alone, or a refusal that says what to change.
    pub fn decode(&self, sketch: &Sketch) -> Result<Fit, Error> {
        // Entering the pool once saves waking it for each of a decode's thousands of small steps.
        rayon::scope(|_| Decoding::new(self, sketch, self.plan.components)?.fit(self.plan.components))
    }

    /// Improves a fit by this learner's passes of Lloyd or EM over the rows. A private fit is refused.
    pub fn refined<T: Real>(&self, mut fit: Fit, rows: &Rows<T>) -> Result<Fit, Error> {
        // A regression orders its columns its own way, so the rows first take the sketch's names.
        let (width, names) = (fit.columns.len(), Some(fit.columns.clone()));
        let rows = Rows { values: rows.select(&fit.columns)?, width, names, weights: rows.weights };
        for _ in 0..self.refine {
            let mut refiner = Refiner::new(&fit)?;
            refiner.add(&rows.select(&fit.model.all_columns())?, rows.weights);
            refiner.finish(&mut fit)?;
        }
        Ok(fit)
    }

    /// The plan from public bounds, or else from the pilot.
    pub(crate) fn plan_with(
        &self,
        columns: Vec<String>,
        pilot: impl FnOnce() -> Result<Pilot, Error>,
    ) -> Result<Sketch, Error> {
        match &self.privacy {
            Some(privacy) => privacy.plan(columns, &self.plan),
            None => Ok(Sketch::new(sketchmix_planner::plan(columns, &pilot()?, &self.plan)?)?),
        }
    }

    /// Refuses a fit that would fail, before any row is read.
    pub fn check_fit(&self, columns: &[String]) -> Result<(), Error> {
        self.plan.check(columns.len())?;
        if self.refine > 0 && self.privacy.is_some() {
            return Err(private_refinement());
        }
        if self.refine > 0 && matches!(self.plan.model, Kind::Stable | Kind::Pca) {
            return Err(Error::Options(format!(
                "--refine runs Lloyd or EM, which a {} model does not have",
                self.plan.model
            )));
        }
        self.check_model(columns)
    }

    pub(crate) fn check_model(&self, columns: &[String]) -> Result<(), Error> {
        let (kind, targets) = (self.plan.model, &self.targets);
        self.plan
            .covariance
            .iter()
            .try_for_each(|known| PlanOptions::covariance_factor(known, columns.len()).map(drop))?;
        let fault = if (kind == Kind::GmmKnown) != self.plan.covariance.is_some() {
            "--model gmm-known and --covariance go together".into()
        } else if (kind == Kind::Gllim) == targets.is_empty() {
            "--model gllim and --targets go together".into()
        } else if let Some(target) = targets.iter().find(|target| !columns.contains(target)) {
            format!("the target '{target}' is not among the columns")
        } else if (1..targets.len()).any(|index| targets[..index].contains(&targets[index])) {
            "a target is named twice".into()
        } else if targets.len() == columns.len() {
            "every column is a target, which leaves no inputs".into()
        } else {
            return Ok(());
        };
        Err(Error::Options(fault))
    }
}

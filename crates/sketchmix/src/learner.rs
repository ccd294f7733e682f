//! The options of a job.

use crate::{Error, Privacy};
use nalgebra::DMatrix;
use sketchmix_clompr::Algorithm;
use sketchmix_frequencies::{Layout, Plan};
use sketchmix_models::Kind;
use sketchmix_planner::{PlanOptions, RadialLaw};
use sketchmix_reduce::{Reducer, check_refinable};
use sketchmix_store::Repeats;

/// What to learn, and how. Only k is needed.
///
/// Each step checks the options that it uses against the columns, before it reads a row.
#[derive(Clone, Debug)]
#[must_use]
pub struct Learner {
    pub(crate) options: PlanOptions,
    pub(crate) algorithm: Algorithm,
    pub(crate) targets: Vec<String>,
    pub(crate) passes: usize,
    pub(crate) privacy: Option<Privacy>,
    pub(crate) repeats: Repeats,
}

impl Learner {
    /// k-means with `components` clusters.
    pub fn new(components: usize) -> Self {
        let (algorithm, repeats) = (Algorithm::Auto, Repeats::Refuse);
        Self {
            options: PlanOptions::new(components),
            algorithm,
            targets: Vec::new(),
            passes: 0,
            privacy: None,
            repeats,
        }
    }

    fn with(mut self, change: impl FnOnce(&mut PlanOptions)) -> Self {
        change(&mut self.options);
        self
    }

    /// Another k.
    pub fn components(self, components: usize) -> Self {
        self.with(|options| options.components = components)
    }

    /// Learns this model instead.
    pub fn model(self, kind: Kind) -> Self {
        self.with(|options| options.model = kind)
    }

    /// Seeds the plan and the decoder. It never seeds privacy noise.
    pub fn seed(self, seed: u64) -> Self {
        self.with(|options| options.seed = seed)
    }

    /// Measures k-means and PCA in each column's standard deviations.
    pub fn standardize(self, standardize: bool) -> Self {
        self.with(|options| options.standardize = standardize)
    }

    /// The covariance of a [`Kind::GmmKnown`] model.
    pub fn covariance(self, covariance: impl Into<Option<DMatrix<f64>>>) -> Self {
        self.with(|options| options.covariance = covariance.into())
    }

    /// The columns that a [`Kind::Gllim`] model predicts.
    pub fn targets(self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { targets: targets.into_iter().map(Into::into).collect(), ..self }
    }

    /// The exact number of frequencies.
    pub fn size(self, size: impl Into<Option<usize>>) -> Self {
        self.with(|options| options.size = size.into())
    }

    /// How the frequencies are laid out. By default they are a product, except under the published laws.
    pub fn layout(self, layout: impl Into<Option<Layout>>) -> Self {
        self.with(|options| options.layout = layout.into())
    }

    /// The law of the frequencies' radii.
    pub fn law(self, law: RadialLaw) -> Self {
        self.with(|options| options.law = law)
    }

    /// A cluster's standard deviation, in the input's units, instead of an estimate.
    pub fn scale(self, scale: impl Into<Option<f64>>) -> Self {
        self.with(|options| options.scale = scale.into())
    }

    /// The least distance between means, which selects the plan that carries a guarantee.
    pub fn separation(self, separation: impl Into<Option<f64>>) -> Self {
        self.with(|options| options.separation = separation.into())
    }

    /// How sketches are decoded.
    pub fn algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm, ..self }
    }

    /// Ends [`fit`](Self::fit) with passes of Lloyd or EM over the rows.
    pub fn refine(self, passes: usize) -> Self {
        Self { passes, ..self }
    }

    /// Makes every sketch differentially private. A private plan does so too, with its own budget.
    pub fn privacy(self, privacy: impl Into<Option<Privacy>>) -> Self {
        Self { privacy: privacy.into(), ..self }
    }

    /// Whether a file may repeat the rows of another.
    pub fn repeats(self, repeats: Repeats) -> Self {
        Self { repeats, ..self }
    }

    /// The options that shape a plan.
    pub fn plan_options(&self) -> &PlanOptions {
        &self.options
    }

    /// Whether it was given [`Privacy`].
    pub fn is_private(&self) -> bool {
        self.privacy.is_some()
    }

    /// Whether a sketch under `plan` is private, by these options or by the plan's terms.
    pub(crate) fn is_private_under(&self, plan: Option<&Plan>) -> bool {
        self.is_private() || plan.is_some_and(|plan| plan.terms.is_some())
    }

    /// The options that shape a model.
    pub fn reducer(&self) -> Reducer {
        let options = &self.options;
        Reducer::new(options.components)
            .model(options.model)
            .standardize(options.standardize)
            .covariance(options.covariance.clone())
            .targets(&self.targets)
            .algorithm(self.algorithm)
            .seed(options.seed)
    }

    /// Refuses a fit that would fail, before any row is read.
    pub fn check_fit(&self, columns: &[String]) -> Result<(), Error> {
        self.options.check(columns.len())?;
        self.check_passes(self.is_private())?;
        Ok(self.reducer().check(columns)?)
    }

    pub(crate) fn check_passes(&self, is_private: bool) -> Result<(), Error> {
        if self.passes > 0 {
            check_refinable(self.options.model, is_private).map_err(sketchmix_reduce::Error::from)?;
        }
        Ok(())
    }
}

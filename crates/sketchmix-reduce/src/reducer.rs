//! What model is wanted of a sketch.

use crate::reduction::Reduction;
use crate::{Error, Fit, Misuse};
use nalgebra::DMatrix;
use sketchmix_clompr::Algorithm;
use sketchmix_density::{Density, Frame};
use sketchmix_models::Kind;
use sketchmix_planner::{PlanOptions, check_limits};
use sketchmix_sketch::Sketch;

/// The model to make. Only k is needed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reducer {
    pub(crate) components: usize,
    pub(crate) model: Kind,
    pub(crate) standardize: bool,
    pub(crate) covariance: Option<DMatrix<f64>>,
    pub(crate) targets: Vec<String>,
    pub(crate) algorithm: Algorithm,
    pub(crate) seed: u64,
}

impl Reducer {
    /// k-means with `components` clusters.
    pub fn new(components: usize) -> Self {
        let (model, algorithm) = (Kind::KMeans, Algorithm::Auto);
        Self { components, model, standardize: false, covariance: None, targets: Vec::new(), algorithm, seed: 0 }
    }

    /// Makes this model instead.
    pub fn model(self, model: Kind) -> Self {
        Self { model, ..self }
    }

    /// Measures k-means and PCA in each column's deviations, as they always are under a plan that standardises.
    pub fn standardize(self, standardize: bool) -> Self {
        Self { standardize, ..self }
    }

    /// The covariance of a [`Kind::GmmKnown`] model.
    pub fn covariance(self, covariance: impl Into<Option<DMatrix<f64>>>) -> Self {
        Self { covariance: covariance.into(), ..self }
    }

    /// The columns that a [`Kind::Gllim`] model predicts.
    pub fn targets(self, targets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { targets: targets.into_iter().map(Into::into).collect(), ..self }
    }

    /// Any but the default fits exactly k atoms to the sketch, without a density.
    pub fn algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm, ..self }
    }

    /// Seeds the search and the draws.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Refuses options that no rows of these columns could satisfy. Every rule on them is here.
    pub fn check(&self, columns: &[String]) -> Result<(), Error> {
        let (kind, targets) = (self.model, &self.targets);
        check_limits(kind, self.components, columns.len())?;
        if let Some(known) = &self.covariance {
            PlanOptions::covariance_factor(known, columns.len())?;
        }
        let misuse = if (kind == Kind::GmmKnown) != self.covariance.is_some() {
            Misuse::Covariance
        } else if (kind == Kind::Gllim) == targets.is_empty() {
            Misuse::Targets
        } else if let Some(target) = targets.iter().find(|target| !columns.contains(target)) {
            Misuse::UnknownTarget(target.clone())
        } else if let Some(at) = (1..targets.len()).find(|&at| targets[..at].contains(&targets[at])) {
            Misuse::RepeatedTarget(targets[at].clone())
        } else if targets.len() == columns.len() {
            Misuse::NoInputs
        } else {
            return Ok(());
        };
        Err(misuse.into())
    }

    /// Stable laws have tails that Gaussians cannot stand for, and PCA needs only the moments.
    pub(crate) fn uses_density(&self) -> bool {
        self.algorithm == Algorithm::Auto && !matches!(self.model, Kind::Stable | Kind::Pca)
    }

    /// The density that suits this model.
    pub fn density(&self, sketch: &Sketch) -> Result<Density, Error> {
        self.check(&sketch.plan().columns)?;
        Ok(Density::decode(sketch, self.model, self.components, self.seed)?)
    }

    /// The model of a sketch. To make several, decode a [`Density`] once and [`reduce`](Self::reduce) that.
    pub fn decode(&self, sketch: &Sketch) -> Result<Fit, Error> {
        if self.uses_density() {
            let density = self.density(sketch)?;
            return self.fit(density.frame(), Some(&density));
        }
        self.check(&sketch.plan().columns)?;
        let frame = Frame::principal(sketch)?;
        self.check_frame(&frame)?;
        self.fit(&frame, None)
    }

    /// The model of a density, whatever k and model that was decoded for.
    pub fn reduce(&self, density: &Density) -> Result<Fit, Error> {
        self.check(&density.frame().sketch().plan().columns)?;
        self.check_frame(density.frame())?;
        if self.uses_density() {
            density.frame().check_size(self.components)?;
        }
        self.fit(density.frame(), Some(density).filter(|_| self.uses_density()))
    }

    fn check_frame(&self, frame: &Frame) -> Result<(), Error> {
        match self.model {
            Kind::Pca => Ok(frame.check_for_moments(self.components)?),
            _ => Ok(frame.check_for_clusters(self.components)?),
        }
    }

    fn fit(&self, frame: &Frame, density: Option<&Density>) -> Result<Fit, Error> {
        // Entering the pool once saves waking it for each step of Lloyd or EM.
        rayon::scope(|_| Reduction::new(self, frame, density).fit())
    }
}

//! Lloyd or EM over real rows.

use crate::reduction::regression;
use crate::tuning::LEAST_VARIANCE_SHARE;
use crate::{Error, Fit, Misuse, Note};
use rayon::prelude::*;
use sketchmix_models::{Fitted, Improve, Kind, Model, Points, Statistics};
use sketchmix_rows::{Rows, Table, Values};

/// The rows transposed at a time.
const PIECE_ROWS: usize = 4096;
/// The pieces in flight at once.
const PIECES: usize = 32;

/// Refuses to refine a model that has no Lloyd or EM, or one that is private.
pub fn check_refinable(kind: Kind, is_private: bool) -> Result<(), Misuse> {
    match kind {
        _ if is_private => Err(Misuse::PrivateRefinement),
        Kind::Stable | Kind::Pca => Err(Misuse::Unrefinable(kind)),
        _ => Ok(()),
    }
}

impl Fit {
    /// Improves the model by passes of Lloyd or EM. In each, `feed` gives all the rows to a [`Refiner`].
    pub fn refined<E: From<Error>>(
        mut self,
        passes: usize,
        mut feed: impl FnMut(&mut Refiner) -> Result<(), E>,
    ) -> Result<Self, E> {
        for _ in 0..passes {
            let mut refiner = Refiner::new(&self)?;
            feed(&mut refiner)?;
            refiner.finish(&mut self)?;
        }
        Ok(self)
    }
}

/// One pass of Lloyd or EM in progress.
pub struct Refiner {
    /// The sketch's columns.
    sketched: Vec<String>,
    /// The same in the model's order, which for a regression has the targets last.
    columns: Vec<String>,
    targets: Vec<String>,
    /// Centres or Gaussians. A regression is refined as its joint mixture.
    fitted: Fitted,
    total: Option<Statistics>,
}

impl Refiner {
    fn new(fit: &Fit) -> Result<Self, Error> {
        let model = &fit.model;
        check_refinable(model.kind(), fit.report.privacy.is_some())?;
        let fitted = match model.fitted() {
            Fitted::Gllim(gllim) => {
                let mut joint = gllim.joint();
                let least = |least: nalgebra::DVector<f64>, index| least.inf(&joint.covariances.variances(index));
                joint.variance_floor =
                    (1..joint.weights.len()).fold(joint.covariances.variances(0), least) * LEAST_VARIANCE_SHARE;
                Fitted::Gaussian(joint)
            }
            fitted => fitted.clone(),
        };
        Ok(Self {
            sketched: fit.columns.clone(),
            columns: model.all_columns(),
            targets: model.targets().into(),
            fitted,
            total: None,
        })
    }

    fn model(&mut self) -> &mut (dyn Improve + Sync) {
        match &mut self.fitted {
            Fitted::KMeans(model) => model,
            Fitted::Gaussian(model) => model,
            _ => unreachable!("`new` keeps only centres and Gaussians"),
        }
    }

    /// Adds rows. Their columns are matched by name, or else are those of the sketch.
    pub fn add(&mut self, rows: &impl Table) -> Result<(), Error> {
        let mut add = || {
            let rows = rows.as_rows()?;
            let sketched = rows.select(&self.sketched)?;
            let named = Rows::new(&sketched, self.sketched.len())?.with_names(self.sketched.clone())?;
            named.select(&self.columns).map(|values| self.gather(&values, rows.weights()))
        };
        Ok(add().map_err(sketchmix_models::Error::Rows)?)
    }

    fn gather<T: sketchmix_rows::Real>(&mut self, values: &[T], weights: Option<&[f64]>) {
        let width = self.columns.len();
        for (wave, values) in values.chunks(PIECES * PIECE_ROWS * width).enumerate() {
            let model = &*self.model();
            let gather = |(piece, values): (usize, &[T])| {
                model.gather(&Points::from_rows(
                    values,
                    width,
                    weights.map(|weights| &weights[(wave * PIECES + piece) * PIECE_ROWS..]),
                ))
            };
            for part in values.par_chunks(PIECE_ROWS * width).enumerate().map(gather).collect::<Vec<_>>() {
                match &mut self.total {
                    Some(total) => total.add(&part),
                    None => self.total = Some(part),
                }
            }
        }
    }

    /// Replaces the fit's model, and drops the estimate that no longer describes it.
    fn finish(mut self, fit: &mut Fit) -> Result<(), Error> {
        if let Some(total) = self.total.take() {
            self.model().update(&total);
        }
        fit.report.estimated_score = None;
        fit.report.notes.retain(|note| *note != Note::FarRows);
        fit.model = match self.fitted {
            Fitted::Gaussian(joint) if !self.targets.is_empty() => regression(&joint, &self.columns, &self.targets)?,
            fitted => Model::new(self.columns, Vec::new(), fitted)?,
        };
        Ok(())
    }
}

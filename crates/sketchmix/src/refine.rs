//! One pass of Lloyd or EM over real rows.

use crate::decode::regression;
use crate::{Error, Fit, Note};
use rayon::prelude::*;
use sketchmix_models::{Fitted, GaussianMixture, Improve, Model, Points, Statistics};
use sketchmix_simd::Real;

/// The rows transposed at a time, and the pieces in flight at once.
const PIECE_ROWS: usize = 4096;
const PIECES: usize = 32;

pub(crate) fn private_refinement() -> Error {
    Error::Options("--refine reads the rows without noise, so it cannot be private".into())
}

pub(crate) struct Refiner {
    columns: Vec<String>,
    targets: Vec<String>,
    /// Centres or Gaussians. A regression is refined as its joint mixture.
    fitted: Fitted,
    total: Option<Statistics>,
}

impl Refiner {
    pub(crate) fn new(fit: &Fit) -> Result<Self, Error> {
        if fit.report.privacy.is_some() {
            return Err(private_refinement());
        }
        let model = &fit.model;
        let fitted = match model.fitted() {
            Fitted::Gllim(gllim) => {
                let joint = gllim.joint();
                let least = |least: nalgebra::DVector<f64>, index| least.inf(&joint.covariances.variances(index));
                let variance_floor = (1..joint.weights.len()).fold(joint.covariances.variances(0), least) * 1e-6;
                Fitted::Gaussian(GaussianMixture { variance_floor, ..joint })
            }
            fitted @ (Fitted::KMeans(_) | Fitted::Gaussian(_)) => fitted.clone(),
            _ => return Err(sketchmix_models::Error::Unsupported { kind: model.kind(), action: "be refined" }.into()),
        };
        Ok(Self { columns: model.all_columns(), targets: model.targets().into(), fitted, total: None })
    }

    fn model(&mut self) -> &mut (dyn Improve + Sync) {
        match &mut self.fitted {
            Fitted::KMeans(model) => model,
            Fitted::Gaussian(model) => model,
            _ => unreachable!("`new` keeps only centres and Gaussians"),
        }
    }

    pub(crate) fn add<T: Real>(&mut self, values: &[T], weights: Option<&[f64]>) {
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
    pub(crate) fn finish(mut self, fit: &mut Fit) -> Result<(), Error> {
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

//! One sketch's way to its models: through the density, or directly. Nothing here sees a row.

use crate::direct::Direct;
use crate::gaussians::{self, Family, Reduced};
use crate::tuning::{
    DIRECT_SLACK, FEW_ROWS_SHARE, LEAST_SCALED_VARIANCE, LEAST_VARIANCE_SHARE, MOST_VARIANCE_DOUBT, ROWS_FOR_SCRATCH,
};
use crate::{Error, Fit, Note, Reducer, Report, centres, pca};
use nalgebra::DVector;
use sketchmix_clompr::{AMPLE_ROWS, Agreement, Algorithm};
use sketchmix_density::{Blobs, Density, Frame};
use sketchmix_models::{Fitted, GaussianMixture, Gllim, Improve, Kind, Model};
use sketchmix_planner::LEAST_PER_PARAMETER;
use sketchmix_privacy::Guarantee;
use std::borrow::Cow;

/// Whatever serves every k of one reducer on one sketch.
pub(crate) struct Reduction<'a> {
    reducer: &'a Reducer,
    frame: &'a Frame,
    family: Family<'a>,
    /// Each column's deviation, if distances are standardised.
    scales: Option<DVector<f64>>,
    density: Option<(Cow<'a, Blobs>, Agreement)>,
}

impl<'a> Reduction<'a> {
    /// Without a density, atoms or principal components are fitted to the frame itself.
    pub(crate) fn new(reducer: &'a Reducer, frame: &'a Frame, density: Option<&'a Density>) -> Self {
        let (plan, kind) = (frame.sketch().plan(), reducer.model);
        let (variances, units) = (frame.sketch().moments().variances(), DVector::from_column_slice(&plan.scales));
        let deviation =
            |variance: f64, unit: f64| if variance > LEAST_SCALED_VARIANCE { variance.sqrt() * unit } else { unit };
        let scales = (plan.standardize || reducer.standardize).then(|| variances.zip_map(&units, deviation));

        // A narrower variance than the misfit can rule out would be a guess, and costly if wrong.
        let doubt = density.map_or(0.0, |density| density.agreement().misfit / density.agreement().energy);
        let floor = |length: f64, variance: f64, unit: f64| match variance * unit * unit {
            variance if variance.is_normal() => {
                doubt.clamp(LEAST_VARIANCE_SHARE, MOST_VARIANCE_DOUBT) * variance.min(length * length)
            }
            _ => LEAST_VARIANCE_SHARE * length * length,
        };
        let family = Family {
            kind: if kind == Kind::Gllim { Kind::GmmFull } else { kind },
            known: reducer.covariance.as_ref(),
            variance_floor: match kind {
                Kind::KMeans | Kind::Pca => DVector::zeros(plan.columns.len()),
                _ => frame.resolutions().zip_zip_map(&variances, &units, floor),
            },
        };
        let density = density.map(|density| match kind {
            Kind::KMeans => (Cow::Borrowed(density.for_distances()), density.agreement()),
            _ => (Cow::Owned(density.for_likelihoods()), density.agreement()),
        });
        Self { reducer, frame, family, scales, density }
    }

    /// The reducer's model, with a component per distinct row if those are fewer than its k.
    pub(crate) fn fit(&self) -> Result<Fit, Error> {
        let (sketch, wanted) = (self.frame.sketch(), self.reducer.components);
        let (fitted, agreement, estimated_score) = match &self.density {
            Some((blobs, agreement)) => {
                let (fitted, score) = self.through_density(blobs, *agreement, wanted);
                (fitted, *agreement, Some(score))
            }
            None => self.without_density().map(|(fitted, agreement)| (fitted, agreement, None))?,
        };
        let model = self.model(fitted)?;
        let has_far_rows = |(blobs, _): &(Cow<Blobs>, _)| blobs.share_in_few_rows() > FEW_ROWS_SHARE;
        let notes = [
            (model.components() < wanted).then(|| Note::FewerComponents { found: model.components(), wanted }),
            (self.family.kind == Kind::KMeans && self.density.as_ref().is_some_and(has_far_rows))
                .then_some(Note::FarRows),
            agreement.is_doubtful().then(|| Note::Unexplained { share: agreement.unexplained() }),
            Note::on_skipped(sketch.sums().skipped),
        ];
        let report = Report {
            rows: sketch.rows(),
            explained: 1.0 - agreement.misfit / agreement.energy,
            noise: agreement.noise / agreement.energy,
            estimated_score,
            privacy: Guarantee::of(sketch),
            notes: notes.into_iter().flatten().collect(),
        };
        Ok(Fit::new(model, report, sketch.plan().columns.clone()))
    }

    /// The score that a fit with so many components would report, or NaN without a density.
    pub(crate) fn score(&self, components: usize) -> f64 {
        let Some((blobs, _)) = &self.density else { return f64::NAN };
        let (count, seed) = (distinct_components(blobs, components), self.reducer.seed);
        match self.family.kind {
            Kind::KMeans => centres::fit(blobs, count, self.scales.clone(), seed).1,
            _ => gaussians::fit(blobs, &self.family, count, seed).score,
        }
    }

    fn without_density(&self) -> Result<(Fitted, Agreement), Error> {
        let Reducer { components, algorithm, seed, .. } = *self.reducer;
        if self.family.kind == Kind::Pca {
            let pca = pca::principal_components(self.frame.sketch(), components, self.scales.clone())?;
            return Ok((Fitted::Pca(pca), Agreement::EXACT));
        }
        let (mut fitted, agreement) = Direct::new(self.frame, &self.family)?.decode(algorithm, components, seed)?;
        if let Fitted::KMeans(centres) = &mut fitted {
            centres.scales = self.scales.clone();
        }
        Ok((fitted, agreement))
    }

    fn through_density(&self, blobs: &Blobs, agreement: Agreement, wanted: usize) -> (Fitted, f64) {
        let (count, seed) = (distinct_components(blobs, wanted), self.reducer.seed);
        if self.family.kind == Kind::KMeans {
            let (centres, score) = centres::fit(blobs, count, self.scales.clone(), seed);
            return (Fitted::KMeans(centres), score);
        }
        let reduced = gaussians::fit(blobs, &self.family, count, seed);
        let direct = self.refitted_directly(blobs, agreement, &reduced, count);
        (direct.unwrap_or(Fitted::Gaussian(reduced.mixture)), reduced.score)
    }

    /// The mixture fitted to the sketch itself, which is more exact if the rows really are such a mixture.
    /// `None` unless the sketch shows that they are.
    fn refitted_directly(
        &self,
        blobs: &Blobs,
        agreement: Agreement,
        reduced: &Reduced,
        count: usize,
    ) -> Option<Fitted> {
        let (frame, rows) = (self.frame, self.frame.sketch().rows());
        // The sketch of few rows is so noisy that a wrong mixture would pass for one that explains it.
        let has_ample_rows = rows as f64 > AMPLE_ROWS * count as f64;
        let is_smooth = blobs.distinct_points().is_none() && !frame.has_far_rows() && frame.dimension() > 0;
        if !has_ample_rows || !is_smooth || self.family.kind == Kind::GmmTied {
            return None;
        }
        let (draws, direct) = (reduced.draws.as_ref()?, Direct::new(frame, &self.family).ok()?);
        let is_small = frame.measurements().values().len() < LEAST_PER_PARAMETER * count * frame.dimension();
        if is_small && direct.frame.sees_every_direction() && rows > ROWS_FOR_SCRATCH * count as u64 {
            // A small sketch's density is too loose to start from or to judge by.
            let (fitted, agreement) = direct.decode(Algorithm::Auto, count, self.reducer.seed).ok()?;
            return agreement.is_within_noise().then_some(fitted);
        }
        if !agreement.is_within_noise() {
            return None;
        }
        let improved = direct.improve(&reduced.mixture)?;
        (improved.gather(draws).mean_score() > reduced.score - DIRECT_SLACK).then_some(Fitted::Gaussian(improved))
    }

    /// Moves parameters from the plan's origin to the input's, and puts the heaviest component first.
    fn model(&self, mut fitted: Fitted) -> Result<Model, Error> {
        let plan = self.frame.sketch().plan();
        let origin = DVector::from_column_slice(&plan.origin);
        let (weights, means) = match &mut fitted {
            Fitted::KMeans(model) => (&model.weights, &mut model.means),
            Fitted::Gaussian(model) | Fitted::Gllim(Gllim { inputs: model, .. }) => (&model.weights, &mut model.means),
            Fitted::Stable(model) => (&model.weights, &mut model.means),
            Fitted::Pca(model) => {
                model.mean += origin;
                return Ok(Model::new(plan.columns.clone(), Vec::new(), fitted)?);
            }
        };
        means.column_iter_mut().for_each(|mut mean| mean += &origin);
        let mut order: Vec<usize> = (0..weights.len()).collect();
        order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        match fitted.select(&order) {
            Fitted::Gaussian(joint) if self.reducer.model == Kind::Gllim => {
                regression(&joint, &plan.columns, &self.reducer.targets)
            }
            fitted => Ok(Model::new(plan.columns.clone(), Vec::new(), fitted)?),
        }
    }
}

/// `wanted`, or the number of distinct rows if those are fewer.
fn distinct_components(blobs: &Blobs, wanted: usize) -> usize {
    blobs.distinct_points().map_or(wanted, |distinct| distinct.min(wanted))
}

/// The regression of `targets` on the other `columns` of a joint mixture.
pub(crate) fn regression(joint: &GaussianMixture, columns: &[String], targets: &[String]) -> Result<Model, Error> {
    let outputs: Vec<usize> =
        targets.iter().filter_map(|target| columns.iter().position(|name| name == target)).collect();
    let inputs: Vec<usize> = (0..columns.len()).filter(|index| !outputs.contains(index)).collect();
    let names = inputs.iter().map(|&index| columns[index].clone()).collect();
    Ok(Model::new(names, targets.into(), Fitted::Gllim(Gllim::from_joint(joint, &inputs, &outputs)))?)
}

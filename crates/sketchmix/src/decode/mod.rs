//! From a sketch to a model. Nothing here sees a row.

pub(crate) mod density;
mod direct;
mod draws;
mod gaussians;
mod grow;
mod judge;
mod lifting;
mod pca;
mod reduce;
pub(crate) mod space;
mod span;
mod stages;
pub(crate) mod summary;

use crate::{Algorithm, Error, Fit, Learner, Note, Report};
use density::{AMPLE_ROWS, Density};
use direct::Direct;
use gaussians::{Family, Reduced};
use judge::Agreement;
use nalgebra::DVector;
use sketchmix_models::{Fitted, GaussianMixture, Gllim, Improve, Kind, Model};
use sketchmix_planner::{LEAST_PER_PARAMETER, check_limits};
use sketchmix_sketch::Sketch;
use space::Space;

/// No variance falls below this share of the squared length that the sketch resolves in its column.
const VARIANCE_FLOOR: f64 = 1e-6;
/// The share of the variance in barely populated blobs that earns a warning.
const FEW_ROWS_SHARE: f64 = 0.15;
/// A direct fit is kept if it is within this many nats of EM on the density's draws.
const DIRECT_SLACK: f64 = 0.05;

/// A sketch that has passed its checks, with whatever serves every k up to the learner's.
pub(crate) struct Decoding<'a> {
    learner: &'a Learner,
    space: Space<'a>,
    family: Family<'a>,
    /// Each column's deviation, if the plan standardises.
    scales: Option<DVector<f64>>,
    density: Option<(Density, Agreement)>,
}

impl<'a> Decoding<'a> {
    pub(crate) fn new(learner: &'a Learner, sketch: &'a Sketch, components: usize) -> Result<Self, Error> {
        let (plan, kind, seed) = (sketch.plan(), learner.plan.model, learner.plan.seed);
        check_limits(kind, components, plan.columns.len())?;
        learner.check_model(&plan.columns)?;
        judge::check_count(sketch, kind, components)?;
        let space = Space::principal(sketch);
        let mut density = None;
        if kind != Kind::Pca || plan.moment_basis().is_some() {
            judge::check_projection(&space)?;
        }
        if kind == Kind::Pca {
            judge::check_moments(sketch)?;
        } else {
            judge::check_signal(&space, components)?;
            if learner.algorithm == Algorithm::Auto && kind != Kind::Stable {
                judge::check_size(&space, components)?;
                let decoded = density.insert(Density::decode(&space, kind, components, seed));
                judge::check_agreement(&space, decoded.1)?;
            }
        }
        let deviation =
            |(variance, scale): (&f64, &f64)| if *variance > 1e-12 { variance.sqrt() * scale } else { *scale };
        let deviations =
            || sketch.moments().variances().iter().zip(&plan.scales).map(deviation).collect::<Vec<_>>().into();
        // A narrower variance than the misfit can rule out would be a guess, and costly if wrong.
        let doubt = density.as_ref().map_or(0.0, |(_, agreement)| agreement.misfit / agreement.energy);
        let floor = |length: f64, variance: f64, scale: f64| match variance * scale * scale {
            variance if variance.is_normal() => doubt.clamp(VARIANCE_FLOOR, 0.01) * variance.min(length * length),
            _ => VARIANCE_FLOOR * length * length,
        };
        let family = Family {
            kind: if kind == Kind::Gllim { Kind::GmmFull } else { kind },
            known: learner.plan.covariance.as_ref().filter(|_| kind == Kind::GmmKnown),
            variance_floor: match kind {
                Kind::KMeans | Kind::Pca => DVector::zeros(plan.columns.len()),
                _ => space.resolutions().zip_zip_map(&sketch.moments().variances(), &plan.scales.clone().into(), floor),
            },
        };
        Ok(Self {
            learner,
            space,
            family,
            scales: (plan.standardize || learner.plan.standardize).then(deviations),
            density,
        })
    }

    /// The model with `components` components, or with one per distinct row if those are fewer.
    pub(crate) fn fit(&self, components: usize) -> Result<Fit, Error> {
        let (sketch, seed) = (self.space.sketch, self.learner.plan.seed);
        let mut notes = Vec::new();
        let (fitted, agreement, score) = match &self.density {
            Some((density, agreement)) => {
                let count = density.most_components(components);
                if self.family.kind == Kind::KMeans && density.share_in_few_rows() > FEW_ROWS_SHARE {
                    notes.push(Note::FarRows);
                }
                let (fitted, score) = self.reduce(density, *agreement, count);
                (fitted, *agreement, Some(score))
            }
            None if self.family.kind == Kind::Pca => (
                Fitted::Pca(pca::principal_components(sketch, components, self.scales.clone())?),
                Agreement::EXACT,
                None,
            ),
            None => {
                let direct = Direct::new(&self.space, &self.family)?;
                if !direct.sees_every_direction() {
                    return Err(direct::only_a_projection(self.family.kind));
                }
                let (mut fitted, agreement) = direct.decode(self.learner.algorithm, components, seed);
                if agreement.misfit >= 0.9 * agreement.energy {
                    return Err(Error::Refused(
                        "the atoms that were found explain almost none of the sketch; change --scale or --decoder"
                            .into(),
                    ));
                }

                if let Fitted::KMeans(centres) = &mut fitted {
                    centres.scales = self.scales.clone();
                }
                (fitted, agreement, None)
            }
        };
        if agreement.is_doubtful() {
            notes.push(Note::Unexplained { share: agreement.unexplained() });
        }
        let model = self.model(fitted)?;
        if model.components() < components {
            notes.insert(0, Note::FewerComponents { found: model.components(), wanted: components });
        }
        if sketch.sums().skipped > 0 {
            notes.push(Note::Skipped { rows: sketch.sums().skipped });
        }
        let report = Report {
            rows: sketch.rows(),
            explained: 1.0 - agreement.misfit / agreement.energy,
            noise: agreement.noise / agreement.energy,
            estimated_score: score,
            privacy: sketchmix_privacy::Guarantee::of(sketch),
            notes,
        };
        Ok(Fit::new(model, report, sketch.plan().columns.clone()))
    }

    /// The mean squared distance or log density that [`Decoding::fit`] would report, or NaN without a density.
    pub(crate) fn score(&self, components: usize) -> f64 {
        let Some((density, _)) = &self.density else { return f64::NAN };
        let (count, seed) = (density.most_components(components), self.learner.plan.seed);
        match self.family.kind {
            Kind::KMeans => reduce::centres(density, count, self.scales.clone(), seed).1,
            _ => gaussians::fit(density, &self.family, count, seed).score,
        }
    }

    fn reduce(&self, density: &Density, agreement: Agreement, components: usize) -> (Fitted, f64) {
        let seed = self.learner.plan.seed;
        if self.family.kind == Kind::KMeans {
            let (centres, score) = reduce::centres(density, components, self.scales.clone(), seed);
            return (Fitted::KMeans(centres), score);
        }
        let Reduced { mixture, score, draws } = gaussians::fit(density, &self.family, components, seed);
        // Few rows never rule out such a mixture, and EM on the density follows them more closely.
        let has_ample_rows = self.space.sketch.rows() as f64 > AMPLE_ROWS * components as f64;
        let is_plain =
            density.distinct_points().is_none() && self.space.far.is_empty() && self.family.kind != Kind::GmmTied;
        let is_small = self.space.values.len() < LEAST_PER_PARAMETER * components * self.space.dimension();
        // Where the rows really are such a mixture, fitting it to the sketch itself is more exact.
        let direct = || {
            let (draws, direct) = (draws?, Direct::new(&self.space, &self.family).ok()?);
            if is_small && direct.sees_every_direction() && self.space.sketch.rows() > 1000 * components as u64 {
                // The density is then too loose to start from or to judge by.
                let (fitted, own) = direct.decode(Algorithm::Auto, components, seed);
                return own.is_within_noise().then_some(fitted);
            }
            let improved = agreement.is_within_noise().then(|| direct.improve(&mixture))??;
            (improved.gather(&draws).mean_score() > score - DIRECT_SLACK).then_some(Fitted::Gaussian(improved))
        };
        ((is_plain && has_ample_rows).then(direct).flatten().unwrap_or(Fitted::Gaussian(mixture)), score)
    }

    /// Moves parameters from the plan's origin to the input's, and puts the heaviest component first.
    fn model(&self, mut fitted: Fitted) -> Result<Model, Error> {
        let plan = self.space.sketch.plan();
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
            Fitted::Gaussian(joint) if self.learner.plan.model == Kind::Gllim => {
                regression(&joint, &plan.columns, &self.learner.targets)
            }
            fitted => Ok(Model::new(plan.columns.clone(), Vec::new(), fitted)?),
        }
    }
}

/// The regression of `targets` on the other `columns` of a joint mixture.
pub(crate) fn regression(joint: &GaussianMixture, columns: &[String], targets: &[String]) -> Result<Model, Error> {
    let outputs: Vec<usize> =
        targets.iter().filter_map(|target| columns.iter().position(|name| name == target)).collect();
    let inputs: Vec<usize> = (0..columns.len()).filter(|index| !outputs.contains(index)).collect();
    let names = inputs.iter().map(|&index| columns[index].clone()).collect();
    Ok(Model::new(names, targets.into(), Fitted::Gllim(Gllim::from_joint(joint, &inputs, &outputs)))?)
}

//! Fitting exactly k atoms of a model's own family to the sketch.

use super::density::WIDENING;
use super::gaussians::Family;
use super::grow::{Growth, grow, polish, settle};
use super::judge::Agreement;
use super::space::Space;
use super::stages::Stages;
use super::summary::{Blob, covariance, denoised, factorise, row_squares};
use crate::{Algorithm, Error};
use nalgebra::{DMatrix, DVector};
use sketchmix_atoms::{Atom, DiagonalGaussian, Dirac, FullGaussian, KnownGaussian, SphericalGaussian, Stable};
use sketchmix_clompr::{Component, Decoder, Limits};
use sketchmix_models::{Covariances, Fitted, GaussianMixture, KMeans, Kind, StableMixture};

/// An atom is dropped if that changes less than this share of the sketch's energy.
const SPARE: f64 = 1e-9;

/// A family of atoms in coordinates that suit it.
pub(crate) struct Direct<'a> {
    space: Space<'a>,
    atom: Box<dyn Atom>,
    family: &'a Family<'a>,
}

impl<'a> Direct<'a> {
    /// Families tied to the input's axes need all second moments, so they fail on a wide table.
    pub(crate) fn new(principal: &Space<'a>, family: &'a Family<'a>) -> Result<Self, Error> {
        let (sketch, kind) = (principal.sketch, family.kind);
        let plan = sketch.plan();
        let along_columns = || {
            if plan.moment_basis().is_some() {
                return Err(only_a_projection(kind));
            }
            let (moments, scales) = (sketch.moments(), DVector::from_column_slice(&plan.scales));
            let covariance =
                denoised(covariance(&moments, plan), sketch).component_mul(&(&scales * scales.transpose()));
            let (mean, deviations) =
                (moments.mean().component_mul(&scales), covariance.map_diagonal(|variance| variance.max(0.0).sqrt()));
            Ok(match kind {
                // Heavy tails make the moments useless, except to show which columns are constant.
                Kind::Stable => {
                    let core = row_squares(&principal.whole.spread).map(f64::sqrt);
                    let units = scales.zip_zip_map(&deviations, &core, |scale, all, core| {
                        if all > 0.0 && core == 0.0 { scale } else { scale.min(core) }
                    });
                    Space::aligned(sketch, principal.whole.mean.clone(), &units, None)
                }
                Kind::GmmSpherical => {
                    Space::aligned(sketch, mean, &deviations.map(|_| deviations.max()), Some(&covariance))
                }
                _ => Space::aligned(sketch, mean, &deviations, Some(&covariance)),
            })
        };
        let (space, atom): (_, Box<dyn Atom>) = match kind {
            Kind::KMeans => (principal.clone(), Box::new(Dirac)),
            Kind::Gmm => (along_columns()?, Box::new(DiagonalGaussian)),
            Kind::GmmSpherical => (along_columns()?, Box::new(SphericalGaussian)),
            Kind::Stable => (along_columns()?, Box::new(Stable)),
            _ => match family.known {
                Some(known) => {
                    let space = along_columns()?;
                    let spread =
                        factorise(&space.project_covariance(known)).0.resize_horizontally(space.dimension(), 0.0);
                    (space, Box::new(KnownGaussian { spread }))
                }
                None => (principal.clone(), Box::new(FullGaussian)),
            },
        };
        if space.dimension() == 0 {
            return Err(Error::Refused(format!(
                "the rows are one sample repeated, so no {kind} atoms can be fitted; use the default kmeans or gmm"
            )));
        }
        Ok(Self { space, atom, family })
    }

    /// Whether the features alone place every coordinate, as they must where no moments are used.
    pub(crate) fn sees_every_direction(&self) -> bool {
        self.space.dimension() <= self.space.sketch.plan().frequencies.dimension()
    }

    /// Runs a published algorithm, or for `Auto` grows a larger mixture and prunes it.
    pub(crate) fn decode(&self, algorithm: Algorithm, components: usize, seed: u64) -> (Fitted, Agreement) {
        let measured =
            if algorithm == Algorithm::Auto { self.space.weighted_target() } else { self.space.plain_target() };
        let mut decoder = Decoder::new(&measured.target, &*self.atom, seed);
        match algorithm {
            Algorithm::ClOmp => decoder = decoder.clomp(components),
            Algorithm::ClOmpr => decoder = decoder.clompr(components),
            Algorithm::Split => decoder = decoder.split(components),
            Algorithm::Auto => {
                let growth = Growth { limit: 2 * components + 1, enough: 1.2 * measured.noise, widening: WIDENING };
                grow(&mut decoder, Stages::new(&self.space, false).start(&*self.atom, growth, seed), growth);
                settle(&mut decoder, Growth { limit: components, ..growth });
                // This revives a dispersion near 0 or an alpha near 2, where their gradients vanish.
                decoder.blur(1.0);
                polish(&mut decoder, 0.15 * WIDENING);
                finish(&mut decoder, 8);
            }
        }
        // Atoms to spare end up on top of others, or with no weight.
        for _ in 0..components.ilog2() + 1 {
            decoder.merge_similar(SPARE * measured.target.energy());
        }
        decoder.prune(components, SPARE * measured.target.energy());
        let agreement = Agreement::of(&self.space, &*self.atom, decoder.components());
        (self.model(&decoder.into_mixture()), agreement)
    }

    /// The nearest best fit to `start`, if that explains the sketch to its noise level.
    pub(crate) fn improve(&self, start: &GaussianMixture) -> Option<GaussianMixture> {
        let mut measured = self.space.weighted_target();
        measured.target = measured.target.with_moments(self.space.moment_weight(1.0));
        let component = |index: usize| Component {
            weight: start.weights[index],
            location: self.space.project(&start.means.column(index).into_owned()).data.into(),
            shape: self.atom.shape(&self.space.project_covariance(&start.covariances.matrix(index))),
        };
        let mut decoder = Decoder::new(&measured.target, &*self.atom, 0);
        decoder.set_components((0..start.weights.len()).map(component).collect());
        polish(&mut decoder, 0.15 * WIDENING);
        if !Agreement::of(&self.space, &*self.atom, decoder.components()).is_within_noise() {
            return None;
        }
        finish(&mut decoder, 2);
        match self.model(&decoder.into_mixture()) {
            Fitted::Gaussian(mixture) => Some(mixture),
            _ => None,
        }
    }

    /// The model of a decoded mixture, relative to the plan's origin.
    fn model(&self, mixture: &[Component]) -> Fitted {
        let Family { kind, known, variance_floor } = self.family;
        let lift = |component: &Component| {
            self.space.lift(component, &self.atom.spread(&component.shape, self.space.dimension()))
        };
        let blobs: Vec<Blob> = mixture.iter().map(lift).collect();
        let columns = |column: &dyn Fn(&Blob) -> DVector<f64>| {
            DMatrix::from_columns(&blobs.iter().map(column).collect::<Vec<_>>())
        };
        let weights = DVector::from_iterator(mixture.len(), mixture.iter().map(|component| component.weight));
        let means = columns(&|blob| blob.mean.clone());
        let variances = || columns(&|blob| row_squares(&blob.spread) + variance_floor);
        let matrices = || {
            let leftover = &self.space.leftover;
            let diagonal =
                DMatrix::from_diagonal(&(leftover.deviations.map(|deviation| deviation * deviation) + variance_floor));
            let shared = &leftover.spread * leftover.spread.transpose() + diagonal;
            blobs.iter().map(move |blob| &blob.spread * blob.spread.transpose() + &shared)
        };
        let covariances = match kind {
            Kind::KMeans => return Fitted::KMeans(KMeans { weights, means, scales: None }),
            Kind::Stable => {
                let alphas = DVector::from_iterator(
                    mixture.len(),
                    mixture.iter().map(|component| Stable::alpha(&component.shape)),
                );
                return Fitted::Stable(StableMixture { weights, means, dispersions: variances(), alphas });
            }
            Kind::Gmm => Covariances::Diagonal(variances()),
            Kind::GmmSpherical => {
                Covariances::Diagonal(columns(&|blob| row_squares(&blob.spread).add_scalar(variance_floor.mean())))
            }
            _ if known.is_some() => {
                Covariances::Full(known.iter().cycle().take(blobs.len()).map(|&known| known.clone()).collect())
            }
            Kind::GmmTied => {
                Covariances::Full(vec![
                    matrices().zip(&weights).map(|(matrix, weight)| matrix * *weight).sum();
                    blobs.len()
                ])
            }
            _ => Covariances::Full(matrices().collect()),
        };
        Fitted::Gaussian(GaussianMixture {
            kind: *kind,
            weights,
            means,
            covariances,
            variance_floor: variance_floor.clone(),
        })
    }
}

pub(crate) fn only_a_projection(kind: Kind) -> Error {
    let remedy = "sketch fewer columns, or sketch again with --model stable, which keeps them all";
    Error::Refused(format!("this sketch holds only a projection, which {kind} atoms cannot be fitted to; {remedy}"))
}

/// Converges tightly, with little widening left to bias a mixture that fits.
fn finish(decoder: &mut Decoder, descents: usize) {
    for _ in 0..descents {
        let before = decoder.misfit();
        decoder.descend(Limits { iterations: 150, tolerance: 2e-5 }, 0.02 * WIDENING);
        if decoder.misfit() > 0.98 * before {
            break;
        }
    }
}

//! Fitting exactly k atoms of a model's own family to the sketch.

use crate::gaussians::Family;
use nalgebra::{DMatrix, DVector};
use sketchmix_atoms::{Atom, DiagonalGaussian, Dirac, FullGaussian, KnownGaussian, SphericalGaussian, Stable};
use sketchmix_clompr::{Agreement, Algorithm, Component, Search};
use sketchmix_density::algebra::{factorise, row_squares};
use sketchmix_density::{Blob, Frame, Refusal, Units};
use sketchmix_models::{Covariances, Fitted, GaussianMixture, KMeans, Kind, StableMixture};

/// A family of atoms in coordinates that suit it.
pub(crate) struct Direct<'a> {
    pub(crate) frame: Frame,
    atom: Box<dyn Atom>,
    family: &'a Family<'a>,
}

impl<'a> Direct<'a> {
    pub(crate) fn new(principal: &Frame, family: &'a Family<'a>) -> Result<Self, Refusal> {
        let (frame, atom): (_, Box<dyn Atom>) = match (family.kind, family.known) {
            (Kind::KMeans, _) => (principal.clone(), Box::new(Dirac)),
            (Kind::Gmm, _) => (principal.along_columns(Units::Deviations)?, Box::new(DiagonalGaussian)),
            (Kind::GmmSpherical, _) => (principal.along_columns(Units::Common)?, Box::new(SphericalGaussian)),
            (Kind::Stable, _) => (principal.along_columns(Units::Bulk)?, Box::new(Stable)),
            (_, None) => (principal.clone(), Box::new(FullGaussian)),
            (_, Some(known)) => {
                let frame = principal.along_columns(Units::Deviations)?;
                if frame.dimension() == 0 {
                    return Err(Refusal::OneDistinctRow);
                }
                let spread = factorise(&frame.project_covariance(known)).0.resize_horizontally(frame.dimension(), 0.0);
                (frame, Box::new(KnownGaussian { spread }))
            }
        };
        Ok(Self { frame, atom, family })
    }

    /// The best atoms that a search from scratch finds.
    pub(crate) fn decode(
        &self,
        algorithm: Algorithm,
        components: usize,
        seed: u64,
    ) -> Result<(Fitted, Agreement), Refusal> {
        let found = self.frame.find_atoms(&*self.atom, components, algorithm, seed)?;
        Ok((self.model(&found.mixture), found.agreement))
    }

    /// The nearest best fit to `start`, if that explains the sketch to its noise level.
    pub(crate) fn improve(&self, start: &GaussianMixture) -> Option<GaussianMixture> {
        let component = |index: usize| {
            Component::new(
                start.weights[index],
                self.frame.project(&start.means.column(index).into_owned()).data.into(),
                self.atom.shape(&self.frame.project_covariance(&start.covariances.matrix(index))),
            )
        };
        let search = Search::new(self.frame.measurements(), &*self.atom, 0);
        match self.model(&search.near((0..start.weights.len()).map(component).collect())?) {
            Fitted::Gaussian(mixture) => Some(mixture),
            _ => None,
        }
    }

    /// The model of a decoded mixture, relative to the plan's origin.
    fn model(&self, mixture: &[Component]) -> Fitted {
        let Family { kind, known, variance_floor } = self.family;
        let lift = |component: &Component| {
            self.frame.lift(component, &self.atom.spread(&component.shape, self.frame.dimension()))
        };
        let blobs: Vec<Blob> = mixture.iter().map(lift).collect();
        let columns = |column: &dyn Fn(&Blob) -> DVector<f64>| {
            DMatrix::from_columns(&blobs.iter().map(column).collect::<Vec<_>>())
        };
        let weights = DVector::from_iterator(mixture.len(), mixture.iter().map(|component| component.weight));
        let means = columns(&|blob| blob.mean.clone());
        let variances = || columns(&|blob| row_squares(&blob.spread) + variance_floor);
        let matrices = || {
            let leftover = self.frame.leftover();
            let diagonal =
                DMatrix::from_diagonal(&(leftover.deviations.map(|deviation| deviation * deviation) + variance_floor));
            let shared = &leftover.spread * leftover.spread.transpose() + diagonal;
            blobs.iter().map(move |blob| &blob.spread * blob.spread.transpose() + &shared)
        };
        let covariances = match kind {
            Kind::KMeans => return Fitted::KMeans(KMeans::weighted(weights, means)),
            Kind::Stable => {
                let alphas = DVector::from_iterator(
                    mixture.len(),
                    mixture.iter().map(|component| Stable::alpha(&component.shape)),
                );
                return Fitted::Stable(StableMixture::new(weights, means, variances(), alphas));
            }
            Kind::Gmm => Covariances::Diagonal(variances()),
            Kind::GmmSpherical => {
                Covariances::Diagonal(columns(&|blob| row_squares(&blob.spread).add_scalar(variance_floor.mean())))
            }
            _ if let Some(known) = *known => Covariances::Full(vec![known.clone(); blobs.len()]),
            Kind::GmmTied => {
                let pooled = matrices().zip(&weights).map(|(matrix, weight)| matrix * *weight).sum();
                Covariances::Full(vec![pooled; blobs.len()])
            }
            _ => Covariances::Full(matrices().collect()),
        };
        Fitted::Gaussian(GaussianMixture::new(*kind, weights, means, covariances, variance_floor.clone()))
    }
}

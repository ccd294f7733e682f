//! From a density to k Gaussians, by EM on its draws.

use crate::centres::search;
use crate::restarts::{Draws, starts};
use crate::span::Span;
use crate::tuning::{EM_TOLERANCE, LEAST_VARIANCE_SHARE, MANY_PER_FEW, ROUGH_TOLERANCE};
use nalgebra::{DMatrix, DVector};
use sketchmix_density::Blobs;
use sketchmix_density::algebra::{row_squares, scale_rows};
use sketchmix_frequencies::Step;
use sketchmix_models::{Covariances, GaussianMixture, Improve, KMeans, Kind, Points};
use std::f64::consts::TAU;

/// What a Gaussian mixture is asked to be.
pub(crate) struct Family<'a> {
    pub(crate) kind: Kind,
    pub(crate) known: Option<&'a DMatrix<f64>>,
    pub(crate) variance_floor: DVector<f64>,
}

/// A mixture relative to the origin.
pub(crate) struct Reduced {
    pub(crate) mixture: GaussianMixture,
    /// Its mean log density.
    pub(crate) score: f64,
    /// The draws that the score was measured on, unless they lay in a subspace.
    pub(crate) draws: Option<Points>,
}

pub(crate) fn fit(density: &Blobs, family: &Family, components: usize, seed: u64) -> Reduced {
    let is_projected = density.leftover.deviations.max() > 0.0 && density.leftover.spread.is_empty();
    if is_projected
        && matches!(family.kind, Kind::GmmFull | Kind::GmmTied)
        && let Some(reduced) = in_span(density, family, components, seed)
    {
        return reduced;
    }
    on_draws(density, family, components, seed)
}

/// In units of the leftover, all components are standard normal outside the blobs' span, so EM runs inside it.
///
/// No affordable number of draws would pin down covariances over all the columns of a wide table.
fn in_span(density: &Blobs, family: &Family, components: usize, seed: u64) -> Option<Reduced> {
    let units = (density.leftover.variances() + &family.variance_floor).map(f64::sqrt);
    let scaled = density.scaled(&units.map(f64::recip));
    let span = Span::of(&scaled)?;
    let ((width, rank), mut projected) = (span.basis.shape(), span.project(&scaled));
    projected.leftover.deviations.fill(1.0);
    let inner = Family { variance_floor: DVector::repeat(rank, LEAST_VARIANCE_SHARE), ..*family };
    let Reduced { mixture, score, .. } = on_draws(&projected, &inner, components, seed);
    let axes = scale_rows(span.basis.clone(), units.as_slice());
    let lift = |component: usize| {
        let excess = mixture.covariances.matrix(component) - DMatrix::identity(rank, rank);
        let inside = (&axes * excess * axes.transpose()).symmetric_part();
        // The relative part keeps a component of far rows definite after rounding.
        let diagonal = units.component_mul(&units) + inside.diagonal().abs() * 1e-10;
        inside + DMatrix::from_diagonal(&diagonal)
    };
    let means = scale_rows(span.lift(&mixture.means), units.as_slice());
    let covariances = Covariances::Full((0..mixture.weights.len()).map(lift).collect());
    let mixture =
        GaussianMixture::new(mixture.kind, mixture.weights, means, covariances, family.variance_floor.clone());
    let outside = 0.5 * (width - rank) as f64 * (TAU.ln() + 1.0) + units.map(f64::ln).sum();
    Some(Reduced { mixture, score: score - outside, draws: None })
}

fn on_draws(density: &Blobs, family: &Family, components: usize, seed: u64) -> Reduced {
    let draws = Draws::new(density, components, seed);
    // Starts alternate between the blobs' own units and the input's, so that neither misleads them all.
    let within: DVector<f64> = density.blobs.iter().map(|blob| row_squares(&blob.spread) * blob.weight).sum();
    let deviations = (within + density.leftover.variances() + &family.variance_floor).map(f64::sqrt);
    let views = [deviations, DVector::repeat(density.width(), 1.0)]
        .map(|units| View::new(density, &draws, units, components, seed));
    let start = |index: u64| {
        let centres = views[index as usize % 2].centres(components, index < 2, Step::Start(index).seed(seed));
        let mut mixture =
            GaussianMixture::from_clusters(family.kind, &centres, &draws.few, family.variance_floor.clone());
        if let Some(known) = family.known {
            mixture.covariances = Covariances::Full(vec![known.clone(); mixture.weights.len()]);
        }
        mixture
    };
    let finish = |mut mixture: GaussianMixture, _| {
        let score = mixture.converge(&draws.many, 60, EM_TOLERANCE);
        (mixture, score)
    };
    // EM is dearer than Lloyd, so it gets half the starts, and as many in each view.
    let (mixture, score) = draws.best_of(starts(components).div_ceil(4) * views.len(), start, finish);
    Reduced { mixture, score, draws: Some(draws.many) }
}

/// Draws in some units, on which Lloyd finds a start for EM.
struct View {
    units: DVector<f64>,
    /// A wide table's draws lie in this, free of the leftover that would blur its clusters.
    span: Option<Span>,
    points: Points,
}

impl View {
    fn new(density: &Blobs, draws: &Draws, units: DVector<f64>, components: usize, seed: u64) -> Self {
        let factors = units.map(f64::recip);
        let scaled = density.scaled(&factors);
        let span = Span::of(&scaled);
        let points = match span.as_ref().map(|span| span.project(&scaled)) {
            Some(projected) => projected.draw(Draws::count(&projected, components) / MANY_PER_FEW, seed),
            None => draws.few.scaled(factors.as_slice()),
        };
        Self { units, span, points }
    }

    fn centres(&self, components: usize, is_thorough: bool, seed: u64) -> KMeans {
        let mut centres = KMeans::seeded(&self.points, components, seed);
        if is_thorough {
            centres = search(centres, &self.points, seed).0;
        }
        centres.converge(&self.points, 6, ROUGH_TOLERANCE);
        let means = self.span.as_ref().map(|span| span.lift(&centres.means)).unwrap_or(centres.means);
        let mut centres = KMeans::weighted(centres.weights, scale_rows(means, self.units.as_slice()));
        centres.scales = Some(self.units.clone());
        centres
    }
}

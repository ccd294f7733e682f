//! A rich density decoded from a sketch.
//!
//! Real rows are not a mixture of k atoms. So the default decoder fits many Gaussians of full
//! covariance, and then runs Lloyd or EM on draws from those.

use super::grow::{Growth, grow, polish};
use super::judge::Agreement;
use super::lifting;
use super::space::{Space, VARIANCE_FLOOR};
use super::stages::Stages;
use super::summary::{Blob, Leftover, row_squares, scale_rows};
use nalgebra::{DMatrix, DVector};
use sketchmix_atoms::{Atom, DiagonalGaussian, Dirac, FullGaussian, SphericalGaussian};
use sketchmix_clompr::{Component, Decoder, Target};
use sketchmix_models::Kind;

/// See [`Decoder::descend`].
pub(crate) const WIDENING: f64 = 0.06;
/// With fewer rows per cluster than this, their sampling noise is worth fitting too.
pub(crate) const AMPLE_ROWS: f64 = 300.0;
/// A fit to independent privacy noise gets this far below it before it follows the noise itself.
const ABSORBED_PRIVACY: f64 = 0.95;
/// Tries at a sketch whose first decode is doubtful.
const ATTEMPTS: u64 = 3;

/// A mixture of Gaussians in the input's units, relative to the plan's origin.
#[derive(Clone)]
pub(crate) struct Density {
    pub(crate) blobs: Vec<Blob>,
    /// Added to every blob.
    pub(crate) leftover: Leftover,
    /// For k-means, which clusters within the projection: each blob's offset outside it, as a column.
    /// The leftover includes their variance. Other models have them added to the blobs.
    pub(crate) offsets: Option<DMatrix<f64>>,
    /// The rows that it was decoded from, which bound how exact it is.
    pub(crate) rows: u64,
}

impl Density {
    /// Decodes a density detailed enough for `components` components of a `kind` model.
    pub(crate) fn decode(space: &Space, kind: Kind, components: usize, seed: u64) -> (Self, Agreement) {
        let (dimension, mut blobs) = (space.dimension(), space.far.clone());
        if dimension == 0 {
            blobs.push(space.whole.clone());
            return (
                Self { blobs, leftover: space.leftover.clone(), offsets: None, rows: space.sketch.rows() },
                Agreement::EXACT,
            );
        }
        // A small sketch cannot pin down full covariances, so it gets the richest family that it can.
        let affordable = |shape: usize| 2 * space.values.len() / (1 + dimension + shape);
        let wanted = (2 * components).max(if kind == Kind::KMeans { 48 } else { 64 });
        let (full, least) = (affordable(dimension * (dimension + 1) / 2), components + 2);
        let rounded;
        let (space, atom, limit): (_, &dyn Atom, _) =
            if full >= 2 * least || space.values.len() >= 10 * components * dimension {
                (space, &FullGaussian, wanted.min(full.max(2 * least)))
            } else {
                rounded = space.rounded();
                match affordable(dimension) / 2 {
                    diagonal if diagonal >= 2 * least => (&rounded, &DiagonalGaussian, wanted.min(diagonal)),
                    _ => (&rounded, &SphericalGaussian, wanted.min(affordable(1) * 2 / 3).max(least)),
                }
            };

        let stages = Stages::new(space, true);
        // Squared distances hang on the tails, which only the nearly exact coarse features show.
        let follows_tails = kind == Kind::KMeans && !stages.are_many() && space.whole.weight > 0.999;
        let measured = space
            .boosted_target(if follows_tails { 0.1 * VARIANCE_FLOOR } else { VARIANCE_FLOOR }, std::iter::repeat(1.0));
        let privacy = space.privacy_variance() * measured.mean_weight;
        let enough = privacy * ABSORBED_PRIVACY + (measured.noise - privacy) * share_of_noise(space, components);
        let growth = Growth { limit, enough, widening: WIDENING };
        let target = measured.target.with_moments(space.moment_weight(stages.moment_features()));
        let attempt = |attempt: u64| {
            let seed = seed.wrapping_add(attempt << 24);
            let mut decoder = Decoder::new(&target, atom, seed);
            grow(&mut decoder, stages.start(atom, growth, seed), growth);
            if stages.are_many() {
                // Small far clusters are the slowest to settle.
                polish(&mut decoder, 0.1 * WIDENING);
            }
            stages.clear_phantoms(atom, &mut decoder);
            let misses_a_scale = stages.are_missed_by(atom, decoder.components());
            let misses_clusters = stages.leave_clusters_unfound(atom, decoder.components());
            (Agreement { misses_a_scale, misses_clusters, ..Agreement::of(space, atom, decoder.components()) }, decoder)
        };
        let (mut agreement, mut decoder) = attempt(0);
        for retry in 1..ATTEMPTS {
            if agreement.is_doubtful() {
                let rank =
                    |(agreement, _): &(Agreement, Decoder)| (agreement.misses_a_scale, agreement.misfit.to_bits());
                (agreement, decoder) = std::cmp::min_by_key((agreement, decoder), attempt(retry), rank);
            }
        }
        let (decoder, atom) = match as_points(&target, &decoder) {
            Some(points) => (points, &Dirac as &dyn Atom),
            None => (decoder, atom),
        };
        blobs.extend(
            decoder
                .into_mixture()
                .iter()
                .map(|component| space.lift(component, &atom.spread(&component.shape, dimension))),
        );
        if !blobs[space.far.len()..].iter().any(|blob| blob.weight > 0.0) {
            // The search found nothing, which its agreement shows. The moments still give one Gaussian.
            blobs.truncate(space.far.len());
            blobs.push(space.whole.clone());
        }
        let mut density = Self { blobs, leftover: space.leftover.clone(), offsets: None, rows: space.sketch.rows() };
        let error = agreement.misfit + agreement.noise;
        let offsets = lifting::offsets(space, &density.blobs[space.far.len()..], error);
        density.offsets = offsets.map(|offsets| offsets.insert_columns(0, space.far.len(), 0.0));
        if kind != Kind::KMeans {
            density.restore_lost_variance(space);
            if let Some(offsets) = density.offsets.take() {
                lifting::explain(&mut density.leftover, &offsets, &density.blobs);
                density.blobs.iter_mut().zip(offsets.column_iter()).for_each(|(blob, offset)| blob.mean += offset);
            }
        }
        (density, agreement)
    }

    /// Spreads over every blob the variance of columns that the blobs fall far short of.
    ///
    /// Such a column is nearly constant with rare exceptions. A likelihood would pay dearly for them.
    fn restore_lost_variance(&mut self, space: &Space) {
        let part = |blob: &Blob| {
            ((&blob.mean - &space.whole.mean).map(|gap| gap * gap) + row_squares(&blob.spread)) * blob.weight
        };
        let held: DVector<f64> = self.blobs[space.far.len()..].iter().map(part).sum();
        for ((deviation, held), whole) in
            self.leftover.deviations.iter_mut().zip(&held).zip(&row_squares(&space.whole.spread))
        {
            if *held < 0.7 * whole * space.whole.weight {
                *deviation = deviation.hypot((whole - held).sqrt());
            }
        }
    }

    pub(crate) fn width(&self) -> usize {
        self.leftover.deviations.len()
    }

    /// The share of the variance that lies in blobs of a few dozen rows among many thousands.
    pub(crate) fn share_in_few_rows(&self) -> f64 {
        let mean = self.mean();
        let part = |blob: &Blob| blob.weight * ((&blob.mean - &mean).norm_squared() + blob.spread.norm_squared());
        let is_sparse = |blob: &&Blob| blob.weight < 1e-3 && blob.weight * (self.rows as f64) < 50.0;
        self.blobs.iter().filter(is_sparse).map(part).sum::<f64>() / self.blobs.iter().map(part).sum::<f64>()
    }

    pub(crate) fn mean(&self) -> DVector<f64> {
        self.blobs.iter().map(|blob| &blob.mean * blob.weight).sum()
    }

    /// The number of distinct rows, if the density has no spread at all.
    pub(crate) fn distinct_points(&self) -> Option<usize> {
        self.blobs.iter().all(|blob| blob.spread.iter().all(|&entry| entry == 0.0)).then_some(self.blobs.len())
    }

    /// `wanted`, or the number of distinct rows if those are fewer.
    pub(crate) fn most_components(&self, wanted: usize) -> usize {
        self.distinct_points().map_or(wanted, |distinct| distinct.min(wanted))
    }

    /// The density, without its leftover, with each column multiplied by its factor.
    pub(crate) fn scaled(&self, factors: &DVector<f64>) -> Self {
        let scaled = |blob: &Blob| Blob {
            weight: blob.weight,
            mean: blob.mean.component_mul(factors),
            spread: scale_rows(blob.spread.clone(), factors.as_slice()),
        };
        Self {
            blobs: self.blobs.iter().map(scaled).collect(),
            leftover: Leftover::none(factors.len()),
            offsets: None,
            rows: self.rows,
        }
    }

    /// The density, without its leftover, in the coordinates `map`·(row − `centre`).
    pub(crate) fn mapped(&self, map: &DMatrix<f64>, centre: &DVector<f64>) -> Self {
        let mapped =
            |blob: &Blob| Blob { weight: blob.weight, mean: map * (&blob.mean - centre), spread: map * &blob.spread };
        Self {
            blobs: self.blobs.iter().map(mapped).collect(),
            leftover: Leftover::none(map.nrows()),
            offsets: None,
            rows: self.rows,
        }
    }
}

/// How far below the sampling noise a fit should go.
fn share_of_noise(space: &Space, components: usize) -> f64 {
    let ampleness = (space.sketch.effective_rows() / (AMPLE_ROWS * components as f64)).min(1.0);
    // With few directions or low frequencies, the noise lies in few modes, which a good fit absorbs.
    let fineness = space.row_variances().sum::<f64>() / space.values.len() as f64;
    ampleness * (space.dimension() as f64 / 8.0).min(1.0).powi(2) * fineness.powi(4)
}

/// The mixture as distinct point masses, if those explain the sketch down to rounding.
///
/// Otherwise Lloyd would cut what is left of a point's width into duplicate centres.
fn as_points<'a>(target: &'a Target, decoder: &Decoder) -> Option<Decoder<'a>> {
    let mut points = Decoder::new(target, &Dirac, 0);
    points.set_components(
        decoder.components().iter().map(|component| Component { shape: Vec::new(), ..component.clone() }).collect(),
    );
    if points.misfit() > 0.02 * target.energy() {
        return None;
    }
    for _ in 0..4 {
        polish(&mut points, 0.0);
        points.merge_similar(10.0 * points.misfit() + 1e-10);
        points.prune(usize::MAX, 10.0 * points.misfit() + 1e-10);
    }
    polish(&mut points, 0.0);
    (points.misfit() < 1e-9 * target.energy()).then_some(points)
}

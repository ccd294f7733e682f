//! Whole searches, for any family of atoms.

use crate::growth::{Growth, converge, grow, polish, settle};
use crate::stages::Stages;
use crate::tuning::*;
use crate::{Agreement, Component, Decoder, Measurements, Target};
use sketchmix_atoms::{Atom, Dirac};
use sketchmix_frequencies::Step;

/// How a mixture is searched for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// By growing a larger mixture, from coarse frequencies to fine, which suits real data.
    #[default]
    Auto,
    /// CL-OMP as published.
    ClOmp,
    /// CL-OMPR as published.
    ClOmpr,
    /// Hierarchical splitting as published.
    Split,
}

impl Algorithm {
    /// Every algorithm with its name.
    pub const ALL: [(Self, &str); 4] =
        [(Self::Auto, "auto"), (Self::ClOmp, "clomp"), (Self::ClOmpr, "clompr"), (Self::Split, "split")];
}

/// The outcome of a [`Search`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    /// The components, heaviest first, with weights that sum to 1.
    pub mixture: Vec<Component>,
    /// How well they explain the measurements.
    pub agreement: Agreement,
    /// Whether they turned out to be point masses, and so have no shapes.
    pub are_points: bool,
}

/// A search for a mixture of one family of atoms.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    measurements: &'a Measurements,
    atom: &'a dyn Atom,
    seed: u64,
}

impl<'a> Search<'a> {
    /// A search whose random starts follow from `seed`.
    pub fn new(measurements: &'a Measurements, atom: &'a dyn Atom, seed: u64) -> Self {
        Self { measurements, atom, seed }
    }

    /// The best `count` atoms, or fewer if those explain as much. It uses no moments, so tails may be heavy.
    pub fn exactly(self, count: usize, algorithm: Algorithm) -> Found {
        let Self { measurements, atom, seed } = self;
        let count = count.max(1);
        let measured =
            if algorithm == Algorithm::Auto { measurements.weighted_target() } else { measurements.plain_target() };
        let mut decoder = Decoder::new(&measured.target, atom, seed);
        match algorithm {
            Algorithm::ClOmp => decoder = decoder.clomp(count),
            Algorithm::ClOmpr => decoder = decoder.clompr(count),
            Algorithm::Split => decoder = decoder.split(count),
            Algorithm::Auto => {
                let growth = Growth { limit: 2 * count + 1, enough: NEAR_NOISE * measured.noise };
                grow(&mut decoder, Stages::new(measurements, false).start(atom, growth.limit, seed), growth);
                settle(&mut decoder, Growth { limit: count, ..growth });
                // A dispersion near 0 or an alpha near 2 has no gradient left, until the atom is widened.
                decoder.blur(1.0);
                polish(&mut decoder, POLISH_WIDENING);
                converge(&mut decoder, 8);
            }
        }
        // Atoms to spare end up on top of others, or with no weight.
        let negligible = SPARE * measured.target.energy();
        for _ in 0..=count.ilog2() {
            decoder.merge_similar(negligible);
        }
        decoder.prune(count, negligible);
        let agreement = Agreement::of(measurements, atom, decoder.components());
        Found { mixture: decoder.into_mixture(), agreement, are_points: false }
    }

    /// The nearest best fit to `start`, if that explains the measurements to their noise level.
    ///
    /// Their spread must be that of the rows, since the moments count too.
    pub fn near(self, start: Vec<Component>) -> Option<Vec<Component>> {
        let target = self.measurements.weighted_target().target.with_moments(self.measurements.moment_weight(1.0));
        let mut decoder = Decoder::new(&target, self.atom, self.seed);
        decoder.set_components(start);
        polish(&mut decoder, POLISH_WIDENING);
        if !Agreement::of(self.measurements, self.atom, decoder.components()).is_within_noise() {
            return None;
        }
        converge(&mut decoder, 2);
        Some(decoder.into_mixture())
    }

    /// As many atoms as the noise can justify, up to `limit`, for rows of about `clusters` clusters.
    ///
    /// The moments count too. With `tails_matter`, the lowest frequencies count for more: they are nearly
    /// exact, and only they show the rare far rows on which a mean squared distance depends.
    pub fn up_to(self, limit: usize, clusters: usize, tails_matter: bool) -> Found {
        let Self { measurements, atom, seed } = self;
        let stages = Stages::new(measurements, true);
        // Many stages see to the tails by themselves.
        let share = if tails_matter && !stages.are_many() { TAIL_VARIANCE_SHARE } else { 1.0 };
        let measured = measurements.boosted_target(share * LEAST_FEATURE_VARIANCE, std::iter::repeat(1.0));
        let privacy_noise = measurements.noise().feature_variance * measured.mean_weight;
        let sampling_noise = measured.noise - privacy_noise;
        let enough = privacy_noise * ABSORBED_PRIVACY + sampling_noise * self.share_left_unfitted(clusters);
        let growth = Growth { limit: limit.max(1), enough };
        let target = measured.target.with_moments(measurements.moment_weight(stages.moment_features()));

        let attempt = |attempt: u64| {
            let seed = Step::Attempt(attempt).seed(seed);
            let mut decoder = Decoder::new(&target, atom, seed);
            grow(&mut decoder, stages.start(atom, growth.limit, seed), growth);
            if stages.are_many() {
                polish(&mut decoder, FAR_WIDENING);
            }
            stages.clear_phantoms(atom, &mut decoder);
            let agreement = Agreement {
                misses_a_scale: stages.are_missed_by(atom, decoder.components()),
                misses_clusters: stages.leave_clusters_unfound(atom, decoder.components()),
                ..Agreement::of(measurements, atom, decoder.components())
            };
            (agreement, decoder)
        };
        let rank = |(agreement, _): &(Agreement, Decoder)| (agreement.misses_a_scale, agreement.misfit.to_bits());
        let mut best = attempt(0);
        for retry in 1..ATTEMPTS {
            if best.0.is_doubtful() {
                best = std::cmp::min_by_key(best, attempt(retry), rank);
            }
        }
        let (agreement, decoder) = best;
        let points = as_points(&target, &decoder);
        Found { are_points: points.is_some(), mixture: points.unwrap_or(decoder).into_mixture(), agreement }
    }

    /// The share of the sampling noise at which a fit should stop.
    ///
    /// The noise is the rows' own departure from their law. Where clusters have few rows, that is part of
    /// the answer. Where it lies in few modes, any good fit absorbs it, and so must go lower to be good.
    fn share_left_unfitted(self, clusters: usize) -> f64 {
        let measurements = self.measurements;
        let for_rows = (measurements.noise().effective_rows / (AMPLE_ROWS * clusters as f64)).min(1.0);
        let for_directions = (measurements.dimension() as f64 / MANY_DIRECTIONS).min(1.0).powi(2);
        // Low frequencies vary little from row to row, and all in the same few ways.
        let mean_variance = measurements.row_variances().sum::<f64>() / measurements.values().len() as f64;
        for_rows * for_directions * mean_variance.powi(4)
    }
}

/// The mixture as distinct point masses, if those explain the target down to rounding.
///
/// Otherwise Lloyd would cut what is left of a point's width into duplicate centres.
fn as_points<'a>(target: &'a Target, decoder: &Decoder) -> Option<Decoder<'a>> {
    let shrunk = |component: &Component| Component { shape: Vec::new(), ..component.clone() };
    let mut points = Decoder::new(target, &Dirac, 0);
    points.set_components(decoder.components().iter().map(shrunk).collect());
    if points.misfit() > NEARLY_POINTS * target.energy() {
        return None;
    }
    // Points that stand for the same rows close in on each other as the misfit falls.
    let negligible = |points: &Decoder| 10.0 * points.misfit() + 1e-10;
    for _ in 0..4 {
        polish(&mut points, 0.0);
        points.merge_similar(negligible(&points));
        points.prune(usize::MAX, negligible(&points));
    }
    polish(&mut points, 0.0);
    (points.misfit() < SPARE * target.energy()).then_some(points)
}

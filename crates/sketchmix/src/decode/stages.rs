//! Coarse-to-fine decoding, for rows that spread over many cluster widths.
//!
//! An atom feels only the frequencies that it is narrow enough for, and the misfit at the rest would
//! drown its progress. So the mixture is fitted to ever larger sets of the lowest frequencies.

use super::grow::{Growth, grow};
use super::judge::Agreement;
use super::space::{Space, VARIANCE_FLOOR};
use sketchmix_atoms::Atom;
use sketchmix_clompr::{Component, Decoder, Target};

/// There are stages if the median of ωᵀΣω exceeds this, for the covariance of all the rows.
const STAGED_VISIBILITY: f64 = 30.0;
/// How much that limit grows from one stage to the next.
const STAGE_RATIO: f64 = 5.0;
/// Features times components times directions that a stage may spend on fresh starts.
const RETRY_WORK: usize = 40_000;
/// Single-precision normal equations cannot hold weights that differ by more.
const MOST_BOOST: f64 = 3e3;
/// A mixture that has found the clusters leaves under a tenth of this share of the finest features.
const MOST_UNFOUND: f64 = 0.1;
/// A stage has few features, so each moment counts like this many of them.
const MOMENT_FEATURES: f64 = 10.0;

struct Stage {
    target: Target,
    size: usize,
    /// The largest ωᵀΣω among its features.
    visibility: f64,
    noise: f64,
    /// The misfit of a mixture that ignored whatever varies at this scale.
    signal: f64,
}

/// Nested sets of a space's lowest frequencies, coarsest first.
pub(crate) struct Stages<'a> {
    space: &'a Space<'a>,
    stages: Vec<Stage>,
}

impl<'a> Stages<'a> {
    pub(crate) fn new(space: &'a Space<'a>, with_moments: bool) -> Self {
        let visibilities: Vec<f64> = space.visibilities().collect();
        let mut order: Vec<usize> = (0..visibilities.len()).collect();
        order.sort_unstable_by(|&a, &b| visibilities[a].total_cmp(&visibilities[b]));
        let median = visibilities[order[order.len() / 2]];
        if median < STAGED_VISIBILITY {
            return Self { space, stages: Vec::new() };
        }
        let sizes = (1..40)
            .rev()
            .map(|step| order.partition_point(|&index| visibilities[index] < median / STAGE_RATIO.powi(step)));
        let mut sizes: Vec<usize> = sizes.filter(|&size| size >= 2 * space.dimension() + 6).collect();
        sizes.dedup();
        let frequencies = space.frequencies.to_matrix();
        let stage = |size: usize| {
            let space = space.restricted(&frequencies, &order[..size]);
            let measured = space.weighted_target();
            let variation = space.row_variances().map(|variance| variance * variance).sum::<f64>() / size as f64;
            let signal = variation * measured.mean_weight;
            let target =
                measured.target.with_moments(if with_moments { space.moment_weight(MOMENT_FEATURES) } else { 0.0 });
            Stage { target, size, visibility: visibilities[order[size - 1]], noise: measured.noise, signal }
        };
        Self { space, stages: sizes.into_iter().map(stage).collect() }
    }

    /// Whether the rows span so many scales that the coarse ones need their own fits.
    pub(crate) fn are_many(&self) -> bool {
        self.stages.len() > 4
    }

    /// How many features a moment should count like in the fit to all of them.
    pub(crate) fn moment_features(&self) -> f64 {
        if self.are_many() { MOMENT_FEATURES } else { 1.0 }
    }

    /// The mixture to start from on all the features. It is empty if there are no stages.
    pub(crate) fn start(&self, atom: &dyn Atom, growth: Growth, seed: u64) -> Vec<Component> {
        let dimension = self.space.dimension();
        self.stages.iter().fold(Vec::new(), |mixture, stage| {
            let limit = (stage.size / (dimension + 1)).max(3).min(growth.limit);
            let attempt = |start: Vec<Component>, attempt: usize| {
                let mut decoder = Decoder::new(&stage.target, atom, seed ^ ((attempt as u64) << 56));
                grow(&mut decoder, start, Growth { limit, enough: stage.noise, ..growth });
                (decoder.misfit(), decoder.components().to_vec())
            };
            // Few features leave many false minima, but fresh starts on them cost little.
            let mut best = attempt(mixture, 0);
            for retry in 1..=(RETRY_WORK / (stage.size * limit * dimension)).min(3) {
                if best.0 > 3.0 * stage.noise && best.0 > 1e-3 * stage.signal {
                    best = std::cmp::min_by(best, attempt(Vec::new(), retry), |a, b| a.0.total_cmp(&b.0));
                }
            }
            best.1
        })
    }

    fn misfits(&self, atom: &dyn Atom, mixture: &[Component]) -> impl Iterator<Item = (&Stage, f64)> {
        self.stages.iter().map(move |stage| {
            let mut decoder = Decoder::new(&stage.target, atom, 0);
            decoder.set_components(mixture.into());
            (stage, decoder.misfit())
        })
    }

    /// Whether the mixture has lost what varies at some coarse scale, such as a small, far cluster.
    pub(crate) fn are_missed_by(&self, atom: &dyn Atom, mixture: &[Component]) -> bool {
        self.misfits(atom, mixture).any(|(stage, misfit)| misfit > 10.0 * stage.noise && misfit > 0.02 * stage.signal)
    }

    /// Whether the features that no stage has, which see single clusters, are left unexplained.
    pub(crate) fn leave_clusters_unfound(&self, atom: &dyn Atom, mixture: &[Component]) -> bool {
        self.stages.last().is_some_and(|last| {
            let weights = self.space.visibilities().map(|seen| f64::from(seen > last.visibility)).collect();
            let agreement = Agreement::against(self.space.measured(weights), atom, mixture);
            agreement.unexplained() > MOST_UNFOUND && !agreement.is_within_noise()
        })
    }

    /// Refits the weights with the coarse features counted by how exactly they can be matched, and
    /// drops what then weighs less than a row.
    ///
    /// Fitting the noise in the fine features leaves faint atoms in empty space. Far out, even a
    /// faint one would draw a centre to itself.
    pub(crate) fn clear_phantoms(&self, atom: &dyn Atom, decoder: &mut Decoder) {
        for _ in 0..if self.stages.is_empty() { 0 } else { 2 } {
            let boost =
                |(stage, misfit): (&Stage, f64)| (stage.visibility, (decoder.misfit() / misfit).clamp(1.0, MOST_BOOST));
            let boosts: Vec<(f64, f64)> = self.misfits(atom, decoder.components()).map(boost).collect();
            let factor = |visibility: f64| {
                boosts.iter().find(|(limit, _)| visibility <= *limit).map_or(1.0, |(_, boost)| *boost)
            };
            let target = self.space.boosted_target(VARIANCE_FLOOR, self.space.visibilities().map(factor)).target;
            let mut refitted = Decoder::new(&target, atom, 0);
            refitted.set_components(decoder.components().into());
            refitted.fit_weights(usize::MAX);
            decoder.set_components(refitted.components().into());
        }
        let heaviest = decoder.components().iter().map(|component| component.weight).fold(0.0, f64::max);
        let least = heaviest.min(0.3 / self.space.sketch.rows() as f64);
        decoder.set_components(
            decoder.components().iter().filter(|component| component.weight >= least).cloned().collect(),
        );
    }
}

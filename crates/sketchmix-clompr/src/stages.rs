//! Coarse-to-fine decoding, for rows that spread over many cluster widths.
//!
//! An atom feels only the frequencies that it is narrow enough for, and the misfit at the rest would
//! drown its progress. So the mixture is fitted to ever larger sets of the lowest frequencies.

use crate::growth::{Growth, grow};
use crate::tuning::*;
use crate::{Agreement, Component, Decoder, Measurements, Target};
use sketchmix_atoms::Atom;
use sketchmix_frequencies::Step;

struct Stage {
    target: Target,
    size: usize,
    /// The largest ωᵀΣω among its features.
    visibility: f64,
    noise: f64,
    /// The misfit of a mixture that ignored whatever varies at this scale.
    signal: f64,
}

/// Nested sets of the lowest frequencies, coarsest first.
pub(crate) struct Stages<'a> {
    measurements: &'a Measurements,
    stages: Vec<Stage>,
}

impl<'a> Stages<'a> {
    pub(crate) fn new(measurements: &'a Measurements, with_moments: bool) -> Self {
        let visibilities: Vec<f64> = measurements.visibilities().collect();
        let mut order: Vec<usize> = (0..visibilities.len()).collect();
        order.sort_unstable_by(|&a, &b| visibilities[a].total_cmp(&visibilities[b]));
        let median = visibilities[order[order.len() / 2]];
        if median < STAGED_VISIBILITY {
            return Self { measurements, stages: Vec::new() };
        }
        let sizes = (1..40)
            .rev()
            .map(|step| order.partition_point(|&index| visibilities[index] < median / STAGE_RATIO.powi(step)));
        let mut sizes: Vec<usize> = sizes.filter(|&size| size >= 2 * measurements.dimension() + 6).collect();
        sizes.dedup();
        let frequencies = measurements.frequencies().to_matrix();
        let stage = |size: usize| {
            let measurements = measurements.restricted(&frequencies, &order[..size]);
            let measured = measurements.weighted_target();
            let variation = measurements.row_variances().map(|variance| variance * variance).sum::<f64>() / size as f64;
            let signal = variation * measured.mean_weight;
            let target = measured.target.with_moments(if with_moments {
                measurements.moment_weight(MOMENT_FEATURES)
            } else {
                0.0
            });
            Stage { target, size, visibility: visibilities[order[size - 1]], noise: measured.noise, signal }
        };
        Self { measurements, stages: sizes.into_iter().map(stage).collect() }
    }

    /// Whether the rows span so many scales that the coarse ones need their own fits.
    pub(crate) fn are_many(&self) -> bool {
        self.stages.len() > FEW_STAGES
    }

    /// How many features a moment should count like in the fit to all of them.
    pub(crate) fn moment_features(&self) -> f64 {
        if self.are_many() { MOMENT_FEATURES } else { 1.0 }
    }

    /// A mixture of at most `limit` components to start from on all the features. It is empty if there are no stages.
    pub(crate) fn start(&self, atom: &dyn Atom, limit: usize, seed: u64) -> Vec<Component> {
        let dimension = self.measurements.dimension();
        self.stages.iter().fold(Vec::new(), |mixture, stage| {
            let limit = (stage.size / (dimension + 1)).max(3).min(limit);
            let attempt = |start: Vec<Component>, attempt: usize| {
                let mut decoder = Decoder::new(&stage.target, atom, Step::StageStart(attempt as u64).seed(seed));
                grow(&mut decoder, start, Growth { limit, enough: stage.noise });
                (decoder.misfit(), decoder.components().to_vec())
            };
            // Few features leave many false minima, but fresh starts on them cost little.
            let mut best = attempt(mixture, 0);
            for retry in 1..=(RETRY_WORK / (stage.size * limit * dimension)).min(STAGE_RETRIES) {
                if best.0 > NEARLY_ENOUGH * stage.noise && best.0 > STAGE_SETTLED * stage.signal {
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
        self.misfits(atom, mixture)
            .any(|(stage, misfit)| misfit > FAR_ABOVE_NOISE * stage.noise && misfit > DOUBTFUL * stage.signal)
    }

    /// Whether the features that no stage has, which see single clusters, are left unexplained.
    pub(crate) fn leave_clusters_unfound(&self, atom: &dyn Atom, mixture: &[Component]) -> bool {
        self.stages.last().is_some_and(|last| {
            let weights = self.measurements.visibilities().map(|seen| f64::from(seen > last.visibility)).collect();
            let agreement = Agreement::against(self.measurements.measured(weights), atom, mixture);
            agreement.unexplained() > MOST_UNFOUND && !agreement.is_within_noise()
        })
    }

    /// Refits the weights with the coarse features counted by how exactly they can be matched, and
    /// drops what then weighs less than a row.
    ///
    /// Fitting the noise in the fine features leaves faint atoms in empty space. Far out, even a
    /// faint one would draw a centre to itself.
    pub(crate) fn clear_phantoms(&self, atom: &dyn Atom, decoder: &mut Decoder) {
        let refits = if self.stages.is_empty() { 0 } else { 2 };
        for _ in 0..refits {
            let boost =
                |(stage, misfit): (&Stage, f64)| (stage.visibility, (decoder.misfit() / misfit).clamp(1.0, MOST_BOOST));
            let boosts: Vec<(f64, f64)> = self.misfits(atom, decoder.components()).map(boost).collect();
            let factor = |visibility: f64| {
                boosts.iter().find(|(limit, _)| visibility <= *limit).map_or(1.0, |(_, boost)| *boost)
            };
            let target = self
                .measurements
                .boosted_target(LEAST_FEATURE_VARIANCE, self.measurements.visibilities().map(factor))
                .target;
            let mut refitted = Decoder::new(&target, atom, 0);
            refitted.set_components(decoder.components().into());
            refitted.fit_weights(usize::MAX);
            decoder.set_components(refitted.components().into());
        }
        let heaviest = decoder.components().iter().map(|component| component.weight).fold(0.0, f64::max);
        let least = heaviest.min(LEAST_ROWS / self.measurements.noise().rows as f64);
        decoder.set_components(
            decoder.components().iter().filter(|component| component.weight >= least).cloned().collect(),
        );
    }
}

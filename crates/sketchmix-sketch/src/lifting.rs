//! Summing whole rows against waves of their projection.

use crate::features::{Phases, TwoLevel};
use nalgebra::DMatrix;
use sketchmix_frequencies::Plan;
use sketchmix_simd::{Isa, Panel, padded};

/// [`Sums::lifting`](crate::Sums::lifting) as the kernels lay it out: a row per column, of cosines then sines.
pub(crate) struct LiftingSums {
    pub(crate) sums: TwoLevel,
    count: usize,
    wide: Panel<f64>,
    phases: Panel,
    waves: Panel,
}

impl LiftingSums {
    pub(crate) fn new(plan: &Plan) -> Self {
        let count = plan.lifting.ncols();
        let sums = TwoLevel::zeros(plan.columns.len() + 1, 2 * padded(count));
        Self { sums, count, wide: Panel::default(), phases: Panel::default(), waves: Panel::default() }
    }

    /// Adds a block of `scaled` rows, whose projections are `points`.
    pub(crate) fn add<T: Phases>(
        &mut self,
        isa: Isa,
        scaled: &Panel,
        points: &Panel<T>,
        turns: &Panel<T>,
        weights: Option<&[f32]>,
    ) {
        T::phases(isa, points, turns, &mut self.wide, &mut self.phases);
        isa.cos_sin(&self.phases, &mut self.waves);
        if let Some(weights) = weights {
            isa.scale_rows(&mut self.waves, weights);
        }
        isa.add_transposed_product(scaled, &self.waves, &mut self.sums.recent);
    }

    /// The flushed sums, without padding.
    pub(crate) fn finish(self) -> DMatrix<f64> {
        let (total, count) = (self.sums.total, self.count);
        let mut entries = Vec::with_capacity(2 * count * total.rows());
        total.as_slice().chunks_exact(padded(count)).for_each(|half| entries.extend_from_slice(&half[..count]));
        DMatrix::from_vec(2 * count, total.rows(), entries)
    }
}

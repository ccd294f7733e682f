//! Dense frequencies below a plan's band, by which a decoder finds distant rows.

use crate::PlanOptions;
use crate::spread::bulk_and_extent;
use crate::tuning::*;
use nalgebra::DMatrix;
use sketchmix_frequencies::{Frequencies, Law, Layout, Step};

/// Frequencies from the radius `low` down to `reach` times the extent of `points`, which are in
/// units of the clusters' width.
///
/// Octaves that only the tails need get few. Those that span the bulk must place all its clusters.
pub(crate) fn ladder(points: &DMatrix<f64>, low: f64, reach: f64, options: &PlanOptions) -> DMatrix<f64> {
    let rank = points.nrows();
    let (bulk, extent) =
        bulk_and_extent(points.column_iter().map(|point| point.norm() / (rank as f64).sqrt()).collect());
    let lowest = |length: f64| 1.5 / length.min(WIDEST_CORE);
    let octaves = |length: f64| (low / lowest(length)).log2().round().max(0.0) as usize;
    let rungs = |length: f64, per_octave: usize, seed: u64| {
        let count = (octaves(length) * per_octave).next_multiple_of(16);
        Frequencies::draw(Law::LogUniform { low: lowest(length), high: low }, Layout::Dense, rank, count, seed)
    };
    let (few, length) = (rank + 6, extent * reach);
    let per_octave = match extent > HEAVY_TAILS * bulk {
        true => (TAIL_FREQUENCIES / octaves(length).max(1)).clamp(2 * few, 6 * few),
        false if length > 100.0 => 2 * few,
        false => few,
    };
    let mut ladder = rungs(length, per_octave, Step::SecondDraw.seed(options.seed));
    // Many far-apart clusters are found only from frequencies that see them all as one.
    let span = bulk * reach.sqrt();
    let per_octave = (options.components * (rank + 1) / 2).min(512);
    ladder.extend(&rungs(span * (span / 5.0).clamp(1.0, 4.0), per_octave, Step::BulkLadder.seed(options.seed)).dense);
    ladder.dense
}

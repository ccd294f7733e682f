//! The published estimator of the clusters' variance.

use crate::Error;
use nalgebra::DMatrix;
use sketchmix_frequencies::{Frequencies, Law, Layout, Plan, Step};
use sketchmix_sketch::{Sketch, Sketcher};

// These are the published figures, not ours to tune.
const ROUNDS: u64 = 5;
const ROWS: usize = 5000;
const FREQUENCIES: usize = 500;
const BLOCKS: usize = 30;

/// The mean variance of the clusters in `points` (one per column), from how fast small sketches decay.
///
/// Starting from 1, each round sorts adapted-radius frequencies by radius into blocks and fits
/// exp(−R²σ²/2) to the largest modulus in each.
pub fn estimate_variance(points: &DMatrix<f64>, seed: u64) -> Result<f64, Error> {
    let dimension = points.nrows();
    let rows = &points.as_slice()[..points.len().min(ROWS * dimension)];
    let mut variance = 1.0_f64;
    for round in 0..ROUNDS {
        let mut frequencies = Frequencies::draw(
            Law::AdaptedRadius,
            Layout::Dense,
            dimension,
            FREQUENCIES,
            Step::ScaleRound(round).seed(seed),
        );
        let radii: Vec<f64> = frequencies.dense.column_iter().map(|frequency| frequency.norm()).collect();
        frequencies.dense /= variance.sqrt();
        let mut sketch = Sketch::new(Plan::new(vec![String::new(); dimension], frequencies))?;
        Sketcher::new(&sketch).add(&mut sketch, rows, None)?;
        let mut moduli: Vec<(f64, f64)> =
            radii.into_iter().zip(sketch.values().iter().map(|value| value.norm())).collect();
        moduli.sort_by(|a, b| a.0.total_cmp(&b.0));
        let peak = |block: &[(f64, f64)]| block.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
        let peaks: Vec<_> = moduli.chunks_exact(FREQUENCIES / BLOCKS).take(BLOCKS).filter_map(peak).collect();
        let error = |ratio: &f64| {
            peaks
                .iter()
                .map(|(radius, modulus)| (modulus - (-radius * radius * ratio / 2.0).exp()).powi(2))
                .sum::<f64>()
        };
        let ratios = (-230..=230).map(|step| (f64::from(step) / 50.0).exp()).map(|ratio| (ratio, error(&ratio)));
        variance *= ratios.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |(ratio, _)| ratio);
    }
    Ok(variance)
}

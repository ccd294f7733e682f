//! How two sketches of one distribution would differ.
//!
//! Features are strongly correlated, so no χ² table applies. The null is simulated instead, by
//! Gaussian multipliers on draws from the density of the two sketches together.

use crate::tuning::{DRAWS, SIMULATIONS};
use nalgebra::DMatrix;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use sketchmix_atoms::{Probe, Waves};
use sketchmix_density::Blobs;
use sketchmix_density::algebra::scale_rows;
use sketchmix_simd::{Isa, Panel};
use sketchmix_sketch::Sketch;

/// Under the null, for each simulation: the summed squared features less their expectation, and the
/// largest standardised column mean, both for unit sampling variance.
pub(crate) fn simulate(pooled: &Sketch, density: &Blobs, random: &mut ChaCha8Rng) -> (Vec<f64>, Vec<f64>) {
    let (plan, isa) = (pooled.plan(), Isa::best());
    let mut rows = scale_rows(density.sample(DRAWS, || random.sample(StandardNormal)), &plan.inverse_scales());
    let points: DMatrix<f64> = plan.basis.as_ref().map_or_else(|| rows.clone(), |basis| basis.transpose() * &rows);
    let (probe, mut waves, count) = (Probe::new(&plan.frequencies), Waves::default(), rows.ncols());
    waves.set(&probe, points.as_slice().chunks_exact(points.nrows()));
    let negated_mean = probe.spectrum(&pooled.values().iter().map(|value| -value).collect::<Vec<_>>());
    let mut unit_envelope = vec![0.0; probe.slots()];
    probe.slot_indices().for_each(|slot| unit_envelope[slot] = 1.0);
    let centred = |index: usize| {
        let mut features = negated_mean.clone();
        waves.add_to(&probe, index, &unit_envelope, 1.0, &mut features);
        features
    };
    let features: Vec<Panel> = (0..count).map(centred).collect();
    // The diagonal's sum is known exactly, so only the pairs are simulated.
    let pairs =
        |row: usize| features[..row].iter().map(|other| isa.dot(other.as_slice(), features[row].as_slice())).collect();
    let products: Vec<Vec<f64>> = (0..count).into_par_iter().map(pairs).collect();
    let gram = Panel::from_fn(count, count, |row, column| {
        products[row].get(column).map_or(0.0, |product| (2.0 * product / count as f64) as f32)
    });

    for mut column in rows.row_iter_mut() {
        column.add_scalar_mut(-column.mean());
        column /= column.norm().max(f64::MIN_POSITIVE);
    }
    let multipliers = Panel::<f32>::from_fn(SIMULATIONS, count, |_, _| random.sample(StandardNormal));
    let (mut images, mut means) = (Panel::default(), Panel::default());
    isa.multiply(&multipliers, &gram, &mut images);
    isa.multiply(
        &multipliers,
        &Panel::from_fn(count, rows.nrows(), |draw, column| rows[(column, draw)] as f32),
        &mut means,
    );
    let outcome = |index: usize| {
        (
            isa.dot(images.row(index), multipliers.row(index)),
            means.row(index).iter().fold(0.0, |most, mean| f64::from(mean.abs()).max(most)),
        )
    };
    (0..SIMULATIONS).map(outcome).unzip()
}

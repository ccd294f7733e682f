//! Helpers for trying out a family of atoms.

use crate::atom::moved;
use crate::{Atom, Probe, Waves};
use num_complex::Complex64;
use sketchmix_simd::Panel;

/// The characteristic function at each of the probe's frequencies, in their order.
pub fn evaluate(atom: &dyn Atom, probe: &Probe, location: &[f64], shape: &[f64]) -> Vec<Complex64> {
    let (waves, envelope) = prepare(atom, probe, location, shape);
    let mut spectrum = Panel::zeros(2, probe.slots());
    waves.add_to(probe, 0, &envelope, 1.0, &mut spectrum);
    probe
        .slot_indices()
        .map(|slot| Complex64::new(spectrum.row(0)[slot].into(), spectrum.row(1)[slot].into()))
        .collect()
}

/// The largest gap between the analytic gradient and central differences, as a share of the
/// gradient's largest entry. A correct family stays below 1e-2 where its parameters are of order 1.
pub fn check_gradient(atom: &dyn Atom, probe: &Probe, location: &[f64], shape: &[f64]) -> f64 {
    const STEP: f64 = 4e-3;
    let direction: Vec<_> = probe.slot_indices().map(|slot| Complex64::cis((slot * slot) as f64)).collect();
    let (mut waves, envelope) = prepare(atom, probe, location, shape);
    let (mut terms, mut location_gradient) = (vec![0.0; probe.slots()], Panel::default());
    waves.correlate(probe, 0, &envelope, &probe.spectrum(&direction), &mut terms);
    waves.location_gradients(probe, &mut location_gradient);
    let mut analytic: Vec<f64> = location_gradient.row(0)[..location.len()].iter().map(|&slope| slope.into()).collect();
    analytic.resize(location.len() + shape.len(), 0.0);
    atom.pull_back(probe, shape, &terms, &mut analytic[location.len()..]);

    let parameters = [location, shape].concat();
    let correlation = |index: usize, step: f64| {
        let parameters = moved(&parameters, index, step);
        let values = evaluate(atom, probe, &parameters[..location.len()], &parameters[location.len()..]);
        values.iter().zip(&direction).map(|(value, direction)| (value * direction.conj()).re).sum::<f64>()
    };
    let gap =
        |index: usize| ((correlation(index, STEP) - correlation(index, -STEP)) / (2.0 * STEP) - analytic[index]).abs();
    // `total_cmp` ranks NaN highest, where `f64::max` would hide it.
    let largest_gap = (0..parameters.len()).map(gap).max_by(f64::total_cmp).unwrap_or(0.0);
    largest_gap / analytic.iter().fold(f64::MIN_POSITIVE, |most, slope| most.max(slope.abs()))
}

fn prepare(atom: &dyn Atom, probe: &Probe, location: &[f64], shape: &[f64]) -> (Waves, Vec<f32>) {
    let (mut waves, mut envelope) = (Waves::default(), vec![0.0; probe.slots()]);
    waves.set(probe, [location].into_iter());
    atom.log_envelope(probe, shape, &mut envelope);
    probe.isa().exp(&mut envelope);
    (waves, envelope)
}

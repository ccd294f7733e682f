//! The objective against finite differences, and the decoders on sketches without noise.

use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use proptest::{prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng};
use sketchmix_atoms::*;
use sketchmix_clompr::{Component, Decoder, Misfit, Objective, Target};
use sketchmix_frequencies::{Frequencies, Law, Layout};

const FAMILIES: [&dyn Atom; 5] = [&Dirac, &SphericalGaussian, &DiagonalGaussian, &FullGaussian, &Stable];

fn target(frequencies: &Frequencies, atom: &dyn Atom, mixture: &[Component], spread: f64) -> Target {
    let (mut values, dimension) = (vec![Complex64::ZERO; frequencies.size()], frequencies.dimension());
    for Component { weight, location, shape, .. } in mixture {
        values
            .iter_mut()
            .zip(evaluate(atom, &Probe::new(frequencies), location, shape))
            .for_each(|(sum, value)| *sum += value * weight);
    }
    Target::new(frequencies, &values, DVector::repeat(dimension, 0.2), DMatrix::identity(dimension, dimension) * spread)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_whole_objective_has_its_gradient(seed: u64, family in 0..5usize, is_product: bool, dimension in 1..5usize, count in prop_oneof![1..4usize, Just(40)]) {
        let (atom, mut random) = (FAMILIES[family], rand_chacha::ChaCha8Rng::seed_from_u64(seed));
        let frequencies = Frequencies::draw(Law::Folded, if is_product { Layout::Product } else { Layout::Dense }, dimension, 450, seed);
        let weights: Vec<f64> = (0..450).map(|_| random.random_range(0.5..2.0)).collect();
        let mut mixture = |count: usize| -> Vec<Component> {
            let mut draw = |length: usize| (0..length).map(|_| random.random_range(-1.0..1.0)).collect();
            let shape = atom.shape(&DMatrix::identity(dimension, dimension)).len();
            (0..count).map(|_| Component::new(0.8 / count as f64, draw(dimension), draw(shape))).collect()
        };
        let (target, start) = (target(&frequencies, atom, &mixture(2), 1.0).with_weights(&weights).with_moments(0.01), mixture(count));
        let (mut misfit, point) = (Misfit::new(&target, atom, &start, 0.02), Misfit::parameters(&start));
        let (mut gradient, mut unused) = (point.clone(), point.clone());
        misfit.evaluate(&point, &mut gradient);
        let tolerance = 1e-5 + 2e-3 * gradient.iter().fold(0.0, |most, slope| slope.abs().max(most));
        for (index, slope) in gradient.iter().enumerate().step_by(count.div_ceil(4)) {
            let mut at = |step: f64| {
                let mut moved = point.clone();
                moved[index] += step;
                misfit.evaluate(&moved, &mut unused)
            };
            let difference = (at(0.01) - at(-0.01)) / 0.02;
            prop_assert!((difference - slope).abs() < tolerance, "parameter {index}: {difference} against {slope}");
        }
    }
}

#[test]
fn each_decoder_recovers_each_family() {
    let frequencies = Frequencies::draw(Law::LogUniform { low: 0.2, high: 2.0 }, Layout::Dense, 3, 400, 5);
    for (family, atom) in FAMILIES.into_iter().enumerate() {
        let component = |(weight, location, variance): (f64, [f64; 3], f64)| {
            Component::new(weight, location.into(), atom.shape(&(DMatrix::identity(3, 3) * variance)))
        };
        let truth =
            [(0.5, [4.0, 0.0, 1.0], 1.0), (0.3, [-3.0, 3.0, 0.0], 0.5), (0.2, [0.0, -4.0, -2.0], 0.8)].map(component);
        let target = target(&frequencies, atom, &truth, 3.0);
        for (algorithm, decode) in [Decoder::clomp, Decoder::clompr, Decoder::split].into_iter().enumerate() {
            let mixture = decode(Decoder::new(&target, atom, 0), 3).into_mixture();
            let (found, expected) = (Misfit::parameters(&mixture), Misfit::parameters(&truth));
            let close = found.len() == expected.len()
                && found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.01);
            assert!(close, "family {family}, algorithm {algorithm}: {mixture:?}");
        }
    }
}

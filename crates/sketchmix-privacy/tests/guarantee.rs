//! The parts that the guarantee rests on: sensitivity, samplers and calibration.

use proptest::{prelude::*, test_runner::RngSeed};
use rand::SeedableRng;
use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
use sketchmix_privacy::*;
use sketchmix_simd::Isa;
use sketchmix_sketch::{GRID, Sketch, Sketcher};

fn plan(layout: Layout, size: usize) -> Sketch {
    let frequencies = Frequencies::draw(Law::LogUniform { low: 1.0, high: 30.0 }, layout, 3, size, 0);
    Sketch::new(Plan { core_radius: 1.0, scales: vec![0.5; 3], ..Plan::new(vec![String::new(); 3], frequencies) })
        .unwrap()
}

fn values() -> impl Strategy<Value = [f64; 3]> {
    prop::array::uniform3(
        prop_oneof![12 => -0.7..0.7, 1 => any::<f64>(), 1 => prop::sample::select(&[0.0, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN])],
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_row_moves_the_sums_by_at_most_the_sensitivity(
        rows in prop::collection::vec(values(), 0..700), extra in values(), at: prop::sample::Index, is_product: bool, size in 1..300usize,
    ) {
        let plan = plan(if is_product { Layout::Product } else { Layout::Dense }, size);
        let mut neighbour = rows.clone();
        neighbour.insert(at.index(rows.len() + 1), extra);
        for (_, isa) in Isa::available() {
            let [before, after, alone] = [&rows[..], &neighbour, &[extra]].map(|rows| {
                let mut sketch = plan.emptied();
                Sketcher::new(&plan).with_isa(isa).on_grid().add(&mut sketch, rows.as_flattened(), None).unwrap();
                sketch
            });
            let change: Vec<_> = after.sums().features.iter().zip(&before.sums().features).map(|(after, before)| after - before).collect();
            // The change is exactly the row's own features, whatever the other rows are.
            prop_assert_eq!(&change, &alone.sums().features);
            prop_assert!(after.sums().features.iter().all(|sum| (sum.re * GRID * GRID).fract() == 0.0));
            let bound = Sensitivity::of_features(size);
            prop_assert!(change.iter().map(|z| z.l1_norm()).sum::<f64>() <= bound.l1 && change.iter().map(|z| z.norm_sqr()).sum::<f64>().sqrt() <= bound.l2);
            let (sums, cross) = (after.moments().sums - before.moments().sums, (after.moments().cross - before.moments().cross).lower_triangle());
            let bound = Sensitivity::of_moments(3);
            prop_assert!(sums.abs().sum() + cross.abs().sum() <= bound.l1 && (sums.norm_squared() + cross.norm_squared()).sqrt() <= bound.l2);
        }
    }
}

#[test]
fn the_samplers_match_their_distributions() {
    const DRAWS: usize = 60_000;
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    type Mass = fn(f64) -> f64;
    let laws: [(Noise, Mass); 2] =
        [(Noise::Laplace(2), |x| (-x.abs() / 2.0).exp()), (Noise::Gaussian(3), |x| (-x * x / 18.0).exp())];
    for (noise, mass) in laws {
        let draws: Vec<i128> = (0..DRAWS).map(|_| noise.draw(&mut random)).collect();
        let total: f64 = (-99..100).map(|x| mass(x.into())).sum();
        let term = |x: i32| {
            let expected = DRAWS as f64 * mass(x.into()) / total;
            (draws.iter().filter(|&&draw| draw == x.into()).count() as f64 - expected).powi(2) / expected
        };
        // The 99.9% point of χ² with 21 degrees of freedom.
        assert!((-10..=10).map(term).sum::<f64>() < 46.8, "{noise:?}");
    }
    for noise in [Noise::Laplace(1 << 50), Noise::Gaussian(1 << 50)] {
        let variance = (0..DRAWS).map(|_| (noise.draw(&mut random) as f64).powi(2)).sum::<f64>() / DRAWS as f64;
        assert!((variance / noise.variance() - 1.0).abs() < 0.03, "{noise:?}");
    }
}

#[test]
fn the_gaussian_calibration_spends_exactly_delta() {
    for (epsilon, delta) in [(1.0, 1e-6), (0.1, 1e-6), (8.0, 1e-9), (0.01, 1e-3)] {
        let sigma = gaussian_multiplier(epsilon, delta);
        // δ is the mass by which one density exceeds e^ε times its neighbour's.
        let density = |x: f64| (-x * x / (2.0 * sigma * sigma)).exp() / (sigma * std::f64::consts::TAU.sqrt());
        let step = sigma / 2e4;
        let excess = |index: i32| {
            (density(step * f64::from(index)) - f64::exp(epsilon) * density(step * f64::from(index) + 1.0)).max(0.0)
                * step
        };
        let spent: f64 = (-240_000..240_000).map(excess).sum();
        assert!(spent <= delta && spent > 0.999 * delta, "{epsilon} {delta}: {spent}");
    }
}

#[test]
fn the_three_groups_together_stay_within_the_budget() {
    let sensitivities = [Sensitivity::of_features(500), Sensitivity::of_moments(7), Sensitivity { l1: 1.0, l2: 1.0 }];
    let spent = |delta: f64| -> f64 {
        let cost = |(noise, sensitivity): (Noise, Sensitivity)| match noise {
            Noise::Laplace(scale) => sensitivity.l1 * GRID * GRID / scale as f64,
            Noise::Gaussian(deviation) => (sensitivity.l2 * GRID * GRID / deviation as f64).powi(2),
        };
        Budget::new(0.5, delta).unwrap().noise(500, 7).into_iter().zip(sensitivities).map(cost).sum()
    };
    assert!((0.499..=0.5).contains(&spent(0.0)));
    assert!((0.999..=1.0).contains(&(spent(1e-6).sqrt() * gaussian_multiplier(0.5, 1e-6))));
}

#[test]
fn a_release_has_fresh_noise_of_the_stated_size_and_nothing_exact() {
    let plan = plan(Layout::Product, 4608);
    for delta in [0.0, 1e-6] {
        let release = || {
            let mut sketcher = PrivateSketcher::new(&plan, Budget::new(0.01, delta).unwrap()).unwrap();
            sketcher.add(&[[0.0; 3], [f64::NAN; 3]].repeat(20_000).concat()).unwrap();
            sketcher.release().unwrap()
        };
        let (mut first, second) = (release(), release());
        let variance =
            first.sums().features.iter().map(|sum| (sum - 20_000.0).norm_sqr()).sum::<f64>() / (2.0 * 4608.0);
        assert!((variance / first.releases()[0].feature_variance - 1.0).abs() < 0.15);
        assert!(
            first.sums().skipped == 0
                && first.moments().sums.iter().all(|&sum| sum != 0.0)
                && first.sums() != second.sums()
        );

        first.merge(&second).unwrap();
        let guarantee = Guarantee::of(&first).unwrap();
        assert_eq!((guarantee.disjoint, guarantee.overlapping), ((0.01, delta), (0.02, 2.0 * delta)));
        let mut plain = plan.emptied();
        Sketcher::new(&plan).add(&mut plain, &[0.0; 3], None).unwrap();
        assert!(
            first.merge(&second).is_err()
                && first.merge(&plain).is_err()
                && plain.merge(&first).is_err()
                && first.subtract(&second).is_err()
        );
    }
}

#[test]
fn lifting_sums_are_never_released() {
    let (plain, frequencies) = (plan(Layout::Dense, 20), Frequencies::draw(Law::Folded, Layout::Dense, 2, 20, 0));
    let basis = Frequencies::draw(Law::Folded, Layout::Dense, 3, 2, 0).dense.qr().q();
    let lifting = frequencies.dense.clone();
    let plan = Sketch::new(Plan { basis: Some(basis), lifting, frequencies, ..plain.plan().clone() }).unwrap();
    let mut sketcher = PrivateSketcher::new(&plan, Budget::new(1.0, 0.0).unwrap()).unwrap();
    sketcher.add(&[0.1, 0.2, 0.3]).unwrap();
    assert!(sketcher.release().unwrap().sums().lifting.is_none());
}

//! Sketches against a plain mean of exponentials, and their algebra.

use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use proptest::{prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sketchmix_frequencies::{Frequencies, Law, Layout, Plan, Terms};
use sketchmix_simd::{Isa, Real};
use sketchmix_sketch::{Error, Part, Sketch, Sketcher};

/// Past 40 columns the plan projects, and past 64 it keeps only some moments.
fn empty(width: usize, size: usize, layout: Layout) -> Sketch {
    let rank = if width > 40 { 7 } else { width };
    let plan = Plan {
        origin: (0..width).map(|column| column as f64 / 50.0).collect(),
        scales: (0..width).map(|column| 1.0 + column as f64 / 9.0).collect(),
        basis: (rank < width).then(|| DMatrix::from_vec(width, rank, uniform(width * rank, 1)).qr().q()),
        ..Plan::new(
            (0..width).map(|column| column.to_string()).collect(),
            Frequencies::draw(Law::AdaptedRadius, layout, rank, size, 3),
        )
    };
    Sketch::new(plan).unwrap()
}

fn uniform(count: usize, seed: u64) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(-3.0..3.0)).collect()
}

fn sketched<T: Real>(plan: &Sketch, values: &[T], weights: Option<&[f64]>) -> Sketch {
    let mut sketch = plan.emptied();
    Sketcher::new(plan).add(&mut sketch, values, weights).unwrap();
    sketch
}

fn gap(first: &[Complex64], second: &[Complex64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| (a - b).norm()).max_by(f64::total_cmp).unwrap()
}

fn layouts() -> impl Strategy<Value = Layout> {
    prop_oneof![Just(Layout::Dense), Just(Layout::Product)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn lifting_sums_match_plain_ones_and_follow_the_algebra(
        seed: u64, width in 41..90usize, count in 1..40usize, rows in 2..250usize, far in prop_oneof![Just(1.0), Just(200.0)],
    ) {
        let lifting = DMatrix::from_vec(7, count, uniform(7 * count, 2));
        let plan = Sketch::new(Plan { lifting, ..empty(width, 20, Layout::Dense).plan().clone() })?;
        let Plan { origin, scales, basis, lifting, .. } = plan.plan();
        let (mut values, weights) = (uniform(rows * width, seed), uniform(rows, !seed).iter().map(|value| value.exp()).collect::<Vec<_>>());
        values[0] *= far;
        let scaled = DMatrix::from_fn(width, rows, |column, row| (values[row * width + column] - origin[column]) / scales[column]);
        let phases = lifting.tr_mul(&basis.as_ref().unwrap().tr_mul(&scaled));
        let wave = |wave, row| if wave < count { phases[(wave, row)].cos() } else { phases[(wave - count, row)].sin() };
        let exact = DMatrix::from_fn(2 * count, rows, |index, row| weights[row] * wave(index, row)) * scaled.insert_row(width, 1.0).transpose();
        let matches = |sketch: &Sketch, factor: f64| (sketch.sums().lifting.as_ref().unwrap() - &exact * factor).amax() < 1e-4 * exact.amax();

        let mut sketch = sketched(&plan, &values[..width], Some(&weights[..1]));
        sketch.merge(&sketched(&plan, &values[width..], Some(&weights[1..])))?;
        // The last of these rows is beyond the core, so it has no lifting sums.
        let others = sketched(&plan, &[vec![1.0; width], vec![1e9; width]].concat(), None);
        sketch.merge(&others)?;
        sketch.subtract(&others)?;
        prop_assert!(matches(&sketch, 1.0));
        prop_assert_eq!(&Sketch::from_bytes(&sketch.to_bytes())?, &sketch);
        sketch.decay(0.5)?;
        prop_assert!(matches(&sketch, 0.5));
        sketch.subtract(&sketch.clone())?;
        prop_assert_eq!(sketch, plan);
    }

    #[test]
    fn every_kernel_matches_a_plain_mean(
        seed: u64, layout in layouts(), width in prop_oneof![1..20usize, 41..90usize], size in 1..700usize, rows in 1..250usize,
        far in prop_oneof![Just(1.0), Just(40.0), Just(1e6)],
    ) {
        let plan = empty(width, size, layout);
        let mut values = uniform(rows * width, seed);
        values[0] *= far;
        let weights: Vec<f64> = uniform(rows, !seed).iter().map(|value| value.exp()).collect();
        let shares = DVector::from_column_slice(&weights) / weights.iter().sum::<f64>();
        let centred = DMatrix::from_fn(rows, width, |row, column| values[row * width + column] - plan.plan().origin[column]);
        let phases = &centred * plan.plan().frequencies_in_input_units();
        let mean = |phases: nalgebra::DVectorView<f64>| phases.iter().zip(&shares).map(|(&phase, share)| Complex64::cis(phase) * share).sum();
        let exact: Vec<Complex64> = phases.column_iter().map(mean).collect();
        let scaled = centred * DMatrix::from_diagonal(&DVector::from_column_slice(&plan.plan().scales).map(f64::recip));
        let second = scaled.transpose() * DMatrix::from_diagonal(&shares) * &scaled;
        let cross = plan.plan().moment_basis().map_or_else(|| second.clone(), |basis| &second * basis);
        for (name, isa) in Isa::available() {
            let mut sketch = plan.emptied();
            Sketcher::new(&plan).with_isa(isa).add(&mut sketch, &values, Some(&weights))?;
            prop_assert!(gap(&sketch.values(), &exact) < 1e-5, "{name}");
            let (moments, tolerance) = (sketch.moments(), 1e-5 * second.amax().max(1.0));
            prop_assert!((moments.mean() - scaled.tr_mul(&shares)).amax() < tolerance, "{name}");
            prop_assert!((&moments.cross / moments.weight - &cross).amax() < tolerance, "{name}");
            prop_assert!((&moments.squares / moments.weight - second.diagonal()).amax() < tolerance, "{name}");
        }
    }

    #[test]
    fn the_sketch_of_a_union_is_the_sum_of_the_sketches(seed: u64, layout in layouts(), mut cuts in prop::array::uniform3(0..900usize)) {
        let (plan, values) = (empty(3, 150, layout), uniform(2700, seed));
        let weights: Vec<f64> = uniform(900, !seed).iter().map(|value| value.max(0.0)).collect();
        cuts.sort();
        let ranges = [cuts[1]..cuts[2], 0..cuts[0], cuts[2]..900, cuts[0]..cuts[1]];
        let parts = ranges.map(|rows| sketched(&plan, &values[3 * rows.start..3 * rows.end], Some(&weights[rows])));
        let (whole, mut merged) = (sketched(&plan, &values, Some(&weights)), plan.emptied());
        parts.iter().try_for_each(|part| merged.merge(part))?;
        prop_assert!(gap(&merged.values(), &whole.values()) < 1e-6 && merged.rows() == whole.rows());
        prop_assert!((merged.moments().covariance(plan.plan()) - whole.moments().covariance(plan.plan())).amax() < 1e-5);
        parts[1..].iter().try_for_each(|part| merged.subtract(part))?;
        prop_assert!(gap(&merged.values(), &parts[0].values()) < 1e-9 && merged.rows() == parts[0].rows());
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    for (layout, _) in Layout::ALL {
        let (plan, values) = (empty(5, 200, layout), uniform(5 * 70_001, 0));
        let bytes = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| sketched(&plan, &values, None).to_bytes())
        };
        assert!(bytes(1) == bytes(2) && bytes(1) == bytes(8));
    }
}

#[test]
fn integer_weights_repeat_rows_and_zero_weights_hide_them() {
    let plan = empty(1, 64, Layout::Product);
    let weighted = sketched(&plan, &[1.0, 1e200, f64::NAN, -2.0], Some(&[3.0, 0.0, 0.0, 1.0]));
    assert!(gap(&weighted.values(), &sketched(&plan, &[1.0, 1.0, 1.0, -2.0], None).values()) < 1e-6);
    assert_eq!(
        (weighted.rows(), weighted.sums().skipped, weighted.weight(), weighted.effective_rows()),
        (2, 0, 4.0, 1.6)
    );
}

#[test]
fn bad_rows_are_skipped_and_bad_input_changes_nothing() {
    let plan = empty(2, 64, Layout::Product);
    let mut sketch = sketched(&plan, &[1.0, f32::NAN, 2.0, 3.0, f32::INFINITY, 0.0], None);
    assert_eq!((sketch.rows(), sketch.sums().skipped), (1, 2));
    assert_eq!(sketch.values(), sketched(&plan, &[2.0_f32, 3.0], None).values());
    let (before, sketcher) = (sketch.clone(), Sketcher::new(&plan));
    assert!(matches!(sketcher.add(&mut sketch, &[1.0], None), Err(Error::Rows(sketchmix_rows::Error::Shape { .. }))));
    assert!(matches!(sketcher.add(&mut sketch, &[1.0, 1e300], None), Err(Error::TooFar { .. })));
    for weight in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(
            sketcher.add(&mut sketch, &[1.0, 1.0], Some(&[weight])),
            Err(Error::Rows(sketchmix_rows::Error::Weight(_)))
        ));
    }
    assert_eq!(sketch, before);
}

#[test]
fn far_rows_leave_no_trace_when_subtracted() {
    let plan = empty(2, 64, Layout::Product);
    let near = sketched(&plan, &uniform(2000, 0), None);
    for distance in [1e12, 1e30] {
        let (far, mut both) = (
            sketched(&plan, &uniform(2000, 1).iter().map(|value| distance * (4.0 + value)).collect::<Vec<_>>(), None),
            near.clone(),
        );
        both.merge(&far).unwrap();
        both.subtract(&far).unwrap();
        assert!(both.moments() == near.moments() && gap(&both.values(), &near.values()) < 1e-14);
    }
}

#[test]
fn impossible_algebra_is_refused() {
    let plan = empty(1, 64, Layout::Product);
    let (small, mut large) = (sketched(&plan, &[2.5; 10], None), sketched(&plan, &[0.0; 11], None));
    assert!(matches!(small.clone().subtract(&large), Err(Error::NotContained(_))));
    assert!(matches!(large.subtract(&small), Err(Error::NotContained(_))));
    assert!(large.merge(&empty(1, 66, Layout::Product)).unwrap_err().to_string().contains("size (64 against 66)"));
    assert!(matches!(large.decay(1.5), Err(Error::Decay(_))));
    large.subtract(&large.clone()).unwrap();
    assert_eq!(large, plan);
}

#[test]
fn decay_weighs_older_rows_less() {
    let plan = empty(1, 64, Layout::Dense);
    let mut sketch = sketched(&plan, &[1.0], None);
    sketch.decay(0.25).unwrap();
    sketch.merge(&sketched(&plan, &[2.0], None)).unwrap();
    let weighted = sketched(&plan, &[1.0, 2.0], Some(&[0.25, 1.0]));
    assert!(gap(&sketch.values(), &weighted.values()) < 1e-6 && sketch.effective_rows() == weighted.effective_rows());
    let mut stored = Sketch::from_bytes(&sketch.to_bytes()).unwrap();
    assert!(stored.subtract(&sketched(&plan, &[1.0], None)).unwrap_err().to_string().contains("decay"));
}

#[test]
fn parts_tell_repeats_from_new_rows() {
    let plan = empty(1, 64, Layout::Product);
    let [first, second, third] = [1, 2, 3].map(|seed| {
        let mut sketch = sketched(&plan, &uniform(100, seed), None);
        sketch.record(Part::new(100, seed));
        sketch
    });
    let mut window = first.clone();
    window.merge(&second).unwrap();
    window = Sketch::from_bytes(&window.to_bytes()).unwrap();
    assert!(window.holds_all(&second) && !second.holds_all(&window) && window.check_new(&third).is_ok());
    assert!(matches!(window.check_new(&second), Err(Error::Repeat)));

    let mut grown = second.clone();
    grown.merge(&third).unwrap();
    assert!(matches!(window.check_removable(&grown), Err(Error::NotContained(_))));
    window.subtract(&first).unwrap();
    assert!(matches!(window.check_removable(&first), Err(Error::AlreadyRemoved)) && window.check_new(&first).is_ok());

    // Sums identify a sketch that knows no inputs, unless they are few enough to agree by chance.
    let stored = |rows| sketched(&plan, &uniform(rows, 1), None).recognisable();
    assert!(stored(100).check_new(&first).is_err() && first.check_new(&stored(100)).is_err());
    assert!(stored(2).check_new(&stored(2)).is_ok());
}

#[test]
fn no_exact_rows_join_a_private_plan() {
    let open = empty(1, 64, Layout::Product);
    let terms = Some(Terms::new(Some((1.0, 1e-6)), vec![(-3.0, 3.0)]));
    let private = Sketch::new(Plan { terms: terms.clone(), ..open.plan().clone() }).unwrap();
    let mut plan = Sketch::from_bytes(&private.to_bytes()).unwrap().emptied();
    assert_eq!((&plan.plan().terms, plan.fingerprint()), (&terms, open.fingerprint()));
    assert!(matches!(Sketcher::new(&open).add(&mut plan, &[1.0], None), Err(Error::ExactRows)));
    assert!(matches!(plan.merge(&sketched(&open, &[1.0], None)), Err(Error::PrivateWithPlain)));
}

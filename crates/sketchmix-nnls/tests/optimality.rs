//! The Karush-Kuhn-Tucker conditions, which characterise the minimum.

use nalgebra::{DMatrix, DVector};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng};
use sketchmix_nnls::{Error, solve, solve_gram};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn solutions_are_optimal(seed: u64, rows in 1..30usize, columns in 4..20usize, degenerate: bool) {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut matrix = DMatrix::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0));
        if degenerate {
            matrix.set_column(1, &matrix.column(0).into_owned());
            matrix.set_column(2, &(matrix.column(0) * 2.0 - matrix.column(columns - 1)));
            matrix.column_mut(3).fill(0.0);
        }
        let target = DVector::from_fn(rows, |_, _| random.random_range(-1.0..1.0));
        let start = DVector::from_fn(columns, |_, _| random.random_range(-1.0..1.0));
        let warm = solve_gram(&matrix.tr_mul(&matrix), &matrix.tr_mul(&target), Some(&start))?;
        for solution in [solve(&matrix, &target)?, warm] {
            let gradient = matrix.tr_mul(&(&matrix * &solution - &target));
            for (value, slope) in solution.iter().zip(&gradient) {
                prop_assert!(*value >= 0.0 && *slope > -1e-7 && (value * slope).abs() < 1e-7, "{value} {slope}");
            }
        }
    }
}

#[test]
fn bad_input_is_an_error() {
    let matrix = DMatrix::identity(2, 2);
    assert_eq!(solve(&matrix, &DVector::zeros(3)), Err(Error::Shape(2, 2, 3)));
    assert_eq!(solve(&matrix, &DVector::repeat(2, f64::NAN)), Err(Error::NotFinite));
}

//! Rows with known answers.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use sketchmix::{Fit, Kind, Learner, Model, Rows};

pub const CENTRES: [[f64; 2]; 3] = [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]];

/// `each` rows from a unit Gaussian at each centre, sorted by cluster.
pub fn around<const D: usize>(centres: &[[f64; D]], each: usize, seed: u64) -> Vec<[f64; D]> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let rows = centres.iter().flat_map(|&centre| std::iter::repeat_n(centre, each));
    rows.map(|centre| centre.map(|value| value + random.sample::<f64, _>(StandardNormal))).collect()
}

pub fn blobs() -> Vec<[f64; 2]> {
    around(&CENTRES, 10_000, 0)
}

pub fn view<const D: usize>(rows: &[[f64; D]]) -> Rows<'_, f64> {
    Rows::new(rows.as_flattened(), D).unwrap()
}

pub fn fit<const D: usize>(rows: &[[f64; D]], components: usize, kind: Kind) -> Fit {
    Learner::new(components).model(kind).fit(&view(rows)).unwrap()
}

/// Centres within 0.1 and weights within 0.02, with no component to spare.
#[track_caller]
pub fn assert_recovered<const D: usize>(model: &Model, centres: &[[f64; D]], weights: &[f64]) {
    let (found_weights, means) = model.mixture().unwrap();
    let found = |(centre, weight): (&[f64; D], &f64)| {
        let close =
            |index: usize| means.column(index).iter().zip(centre).map(|(a, b)| (a - b).powi(2)).sum::<f64>() < 0.01;
        (0..means.ncols()).any(|index| close(index) && (found_weights[index] - weight).abs() < 0.02)
    };
    assert!(
        means.ncols() == centres.len() && centres.iter().zip(weights.iter().cycle()).all(found),
        "{}: {means:.3} {found_weights:.3}",
        model.kind()
    );
}

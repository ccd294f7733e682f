//! Models against closed forms and plain references, and their files.

use nalgebra::{DMatrix, DVector, dmatrix, dvector};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use sketchmix_models::*;
use std::f64::consts::{PI, TAU};

/// One stored model of each layout of the file, in version 1.
const GOLDEN: &str = include_str!("golden/models-v1.jsonl");

fn stored(kind: Kind) -> Model {
    GOLDEN.lines().map(|line| Model::from_json(line).unwrap()).find(|model| model.kind() == kind).unwrap()
}

fn model(width: usize, fitted: Fitted) -> Model {
    Model::new((0..width).map(|column| format!("x{column}")).collect(), vec![], fitted).unwrap()
}

fn stable(width: usize, alpha: f64) -> Model {
    let dispersions = DMatrix::repeat(width, 1, 2.0);
    model(
        width,
        Fitted::Stable(StableMixture::new(dvector![1.0], DMatrix::zeros(width, 1), dispersions, dvector![alpha])),
    )
}

#[test]
fn stored_models_are_written_back_unchanged() {
    assert!(GOLDEN.lines().all(|line| Model::from_json(line).unwrap().to_json() == line));
    assert!(matches!(Model::from_json(r#"{"version": 2, "means": "anything"}"#), Err(Error::FutureVersion(2))));
}

#[test]
fn centres_label_by_scaled_distance() {
    let result = stored(Kind::KMeans).assign(&[0.0, 40.0, f64::NAN, 0.0, 3.0, 0.0], true).unwrap();
    assert_eq!((result.labels, result.scores[0], result.scores[2]), (vec![0, NO_LABEL, 1], 16.0, 2.0));
    assert!(result.table[0] == 4.0 && result.table[2].is_nan());
}

#[test]
fn gaussian_densities_match_their_formula() {
    for kind in [Kind::Gmm, Kind::GmmFull] {
        let model = stored(kind);
        let Fitted::Gaussian(mixture) = model.fitted() else { panic!() };
        let rows = model.sampler(0).unwrap().draw(131).0;
        let result = model.assign(&rows, true).unwrap();
        for (index, row) in rows.chunks(2).enumerate() {
            let joint = [0, 1].map(|component| {
                let (gap, covariance) = (
                    DVector::from_column_slice(row) - mixture.means.column(component),
                    mixture.covariances.matrix(component),
                );
                mixture.weights[component] * (-gap.dot(&(covariance.clone().try_inverse().unwrap() * &gap)) / 2.0).exp()
                    / (TAU * covariance.determinant().sqrt())
            });
            assert!((result.scores[index] - (joint[0] + joint[1]).ln()).abs() < 1e-6);
            assert!((result.table[2 * index] - joint[0] / (joint[0] + joint[1])).abs() < 1e-6);
            assert_eq!(result.labels[index], i32::from(joint[1] > joint[0]));
        }
    }
}

#[test]
fn distances_and_densities_are_right_across_slabs_of_columns() {
    for width in [1, 7, 48, 49, 110] {
        let wave =
            |seed: usize| move |row: usize, column: usize| ((row * row + 7 * column * column + seed) as f64).sin();
        let (means, rows) = (DMatrix::from_fn(width, 2, wave(0)), DMatrix::from_fn(width, 70, wave(1)));
        let full = |seed| {
            let mixing = DMatrix::from_fn(width, width, wave(seed));
            &mixing * mixing.transpose() / width as f64 + DMatrix::identity(width, width)
        };
        let gaps = |row: usize| [0, 1].map(|component| rows.column(row) - means.column(component));
        let centres = model(width, Fitted::KMeans(KMeans::new(means.clone())));
        for (row, score) in centres.scores(rows.as_slice()).unwrap().into_iter().enumerate() {
            assert!((score - gaps(row)[0].norm_squared().min(gaps(row)[1].norm_squared())).abs() < 1e-10);
        }
        for (kind, covariances) in [
            (Kind::Gmm, Covariances::Diagonal(means.map(f64::exp))),
            (Kind::GmmTied, Covariances::Full(vec![full(2), full(2)])),
            (Kind::GmmFull, Covariances::Full(vec![full(2), full(3)])),
        ] {
            let factors = [0, 1].map(|component| covariances.matrix(component).cholesky().unwrap());
            let (weights, variance_floor) = (dvector![0.5, 0.5], DVector::zeros(width));
            let mixture = GaussianMixture::new(kind, weights, means.clone(), covariances, variance_floor);
            for (row, score) in
                model(width, Fitted::Gaussian(mixture)).scores(rows.as_slice()).unwrap().iter().enumerate()
            {
                let density = |(gap, factor): (DVector<f64>, &nalgebra::Cholesky<f64, _>)| {
                    0.5 * (-0.5 * (gap.dot(&factor.solve(&gap)) + factor.ln_determinant() + width as f64 * TAU.ln()))
                        .exp()
                };
                let exact = gaps(row).into_iter().zip(&factors).map(density).sum::<f64>().ln();
                assert!((score - exact).abs() < 1e-6, "{kind} on {width} columns");
            }
        }
    }
}

#[test]
fn stable_densities_are_cauchy_at_one_and_normal_at_two() {
    // With Σ = 2·I the Cauchy law is standard, and Γ((d + 1)/2) is whole for odd d.
    for (width, gamma) in [(1, 1.0), (3, 1.0), (11, 120.0_f64)] {
        let (cauchy, normal, nearly_normal) = (stable(width, 1.0), stable(width, 2.0), stable(width, 1.99999));
        for radius in [0.0, 1e-3, 0.4, 1.0, 3.0, 50.0, 1e6, 1e30] {
            let (mut row, half) = (vec![0.0; width], (width + 1) as f64 / 2.0);
            row[0] = radius;
            assert!(
                (cauchy.scores(&row).unwrap()[0] - (gamma.ln() - half * (PI * (1.0 + radius * radius)).ln())).abs()
                    < 1e-5,
                "{width} {radius}"
            );
            let exact = -radius * radius / 4.0 - width as f64 / 2.0 * (4.0 * PI).ln();
            assert!((normal.scores(&row).unwrap()[0] / exact - 1.0).abs() < 1e-9);
            assert!(radius > 3.0 || (nearly_normal.scores(&row).unwrap()[0] - exact).abs() < 1e-3);
        }
    }
}

#[test]
fn stable_densities_and_draws_have_the_characteristic_function() {
    for alpha in [0.5, 1.3, 1.9] {
        let (model, expected) = (stable(1, alpha), (-0.7_f64.powf(alpha)).exp());
        let grid: Vec<f64> = (0..400_000).map(|step| (f64::from(step) + 0.5) / 500.0).collect();
        let integral: f64 =
            grid.iter().zip(model.scores(&grid).unwrap()).map(|(x, log)| log.exp() * (0.7 * x).cos() / 250.0).sum();
        let mean = model.sampler(1).unwrap().draw(200_000).0.iter().map(|x| (0.7 * x).cos()).sum::<f64>() / 2e5;
        assert!(
            (integral - expected).abs() < 2e-4 && (mean - expected).abs() < 5e-3,
            "{alpha}: {integral} {mean} {expected}"
        );
    }
}

#[test]
fn a_regression_is_the_conditional_mean_in_both_directions() {
    // x ~ N(1, 4) and y = 2x + 1 + N(0, 9), so cov(x, y) = 8 and var(y) = 25.
    let model = stored(Kind::Gllim);
    assert!((model.transform(&[3.0]).unwrap()[0] - 7.0).abs() < 1e-12);
    assert!((model.reversed().unwrap().transform(&[8.0]).unwrap()[0] - (1.0 + 8.0 / 25.0 * 5.0)).abs() < 1e-12);
    assert!((model.scores(&[1.0, 3.0]).unwrap()[0] + (TAU * 6.0).ln()).abs() < 1e-9);
}

#[test]
fn principal_coordinates_and_residuals_follow_pythagoras() {
    let model = stored(Kind::Pca);
    assert!(
        (model.transform(&[6.0, 2.0]).unwrap()[0] - 3.0).abs() < 1e-12
            && (model.scores(&[6.0, 2.0]).unwrap()[0] - 16.0).abs() < 1e-12
    );
}

#[test]
fn em_recovers_the_mixture_that_was_sampled() {
    for kind in [Kind::Gmm, Kind::GmmFull] {
        let truth = stored(kind);
        let points = Points::from_rows(&truth.sampler(2).unwrap().draw(60_000).0, 2, None);
        let mut centres = KMeans::seeded(&points, 2, 0);
        centres.converge(&points, 20, 1e-6);
        let mut mixture = GaussianMixture::from_clusters(kind, &centres, &points, DVector::zeros(2));
        mixture.converge(&points, 200, 1e-9);
        let numbered = model(2, Fitted::Gaussian(mixture)).numbered_like(&truth).unwrap();
        let (Fitted::Gaussian(found), Fitted::Gaussian(true_mixture)) = (numbered.fitted(), truth.fitted()) else {
            panic!()
        };
        assert!(
            (&found.means - &true_mixture.means).amax() < 0.04
                && (&found.weights - &true_mixture.weights).amax() < 0.01
        );
        assert!(
            (0..2)
                .all(|index| (found.covariances.matrix(index) - true_mixture.covariances.matrix(index)).amax() < 0.08)
        );
    }
}

#[test]
fn a_lloyd_step_moves_to_weighted_means() {
    let points = Points::from_rows(&[0.0, 2.0, 10.0, f64::NAN], 1, Some(&[1.0, 3.0, 4.0, 9.0]));
    let mut centres = KMeans::new(dmatrix![1.0, 9.0]);
    assert_eq!(centres.converge(&points, 1, 0.0), -1.0);
    assert_eq!((centres.means, centres.weights), (dmatrix![1.5, 10.0], dvector![0.5, 0.5]));
    assert_eq!(KMeans::seeded(&points, 5, 0).weights.len(), 3);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn renumbering_has_the_least_cost_of_all_orders(values in prop::collection::vec(-5.0..5.0, 16)) {
        let [earlier, later] = [&values[..8], &values[8..]].map(|values| DMatrix::from_column_slice(2, 4, values));
        let numbered = model(2, Fitted::KMeans(KMeans::new(later.clone()))).numbered_like(&model(2, Fitted::KMeans(KMeans::new(earlier.clone()))))?;
        let orders = (0..256).map(|code| [0, 2, 4, 6].map(|shift| code >> shift & 3)).filter(|order| (0..4).all(|index| order.contains(&index)));
        let least = orders.map(|order| (later.select_columns(&order) - &earlier).norm_squared()).fold(f64::MAX, f64::min);
        prop_assert!((numbered.mixture().unwrap().1 - &earlier).norm_squared() < least + 1e-9);
    }

    #[test]
    fn a_damaged_file_gives_an_error_or_a_usable_model(line: Index, at: Index, cut in 0..9usize, patch in "[-0-9e.,\\[\\]]{0,3}") {
        let mut text = line.get(&GOLDEN.lines().collect::<Vec<_>>()).to_string();
        let at = at.index(text.len());
        text.replace_range(at..text.len().min(at + cut), &patch);
        if let Ok(model) = Model::from_json(&text) {
            prop_assert_eq!(model.scores(&vec![0.5; model.all_columns().len()])?.len(), 1);
        }
    }
}

//! Tables with more columns than a sketch has directions.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sketchmix::{Kind, Learner, Model, Rows, Sketch, compare};
use std::f64::consts::{E, TAU};

/// Rows that cycle through `count` unit Gaussians whose means have this deviation in every column.
fn clusters(rows: usize, width: usize, count: usize, deviation: f64) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    let means: Vec<f64> = (0..count * width).map(|_| deviation * normal()).collect();
    means.iter().cycle().take(rows * width).map(|mean| mean + normal()).collect()
}

fn mean_score(model: &Model, values: &[f64]) -> f64 {
    let scores = model.scores(values).unwrap();
    scores.iter().sum::<f64>() / scores.len() as f64
}

fn true_log_density(width: usize, count: usize) -> f64 {
    -0.5 * width as f64 * (TAU * E).ln() - (count as f64).ln()
}

#[test]
fn more_clusters_than_directions_are_placed_in_every_column() {
    for width in [60, 200] {
        let (values, learner) = (clusters(15_000, width, 50, 2.0), Learner::new(50));
        let bytes = learner.sketch(&Rows::new(&values, width).unwrap(), None).unwrap().to_bytes();
        let sketch = Sketch::from_bytes(&bytes).unwrap();
        assert!(sketch.plan().frequencies.dimension() < 40);
        let fit = learner.decode(&sketch).unwrap();
        let error = mean_score(&fit.model, &values);
        assert!(error < 1.02 * width as f64, "{error}");
        assert!((fit.report.estimated_score.unwrap() / error - 1.0).abs() < 0.1);
    }
}

#[test]
fn a_mixture_does_not_count_the_spread_of_its_means_as_variance() {
    for width in [60, 100] {
        let values = clusters(15_000, width, 50, 2.0);
        let sketch = Learner::new(50).sketch(&Rows::new(&values, width).unwrap(), None).unwrap();
        let model = Learner::new(50).model(Kind::GmmSpherical).decode(&sketch).unwrap().model;
        let loss = true_log_density(width, 50) - mean_score(&model, &values);
        assert!(loss < 0.03 * width as f64, "{loss}");
    }
}

#[test]
fn full_covariances_stay_regular() {
    let values = clusters(4000, 300, 3, 1.0);
    for kind in [Kind::GmmFull, Kind::GmmTied] {
        let fit = Learner::new(3).model(kind).fit(&Rows::new(&values, 300).unwrap()).unwrap();
        let score = mean_score(&fit.model, &values);
        assert!((true_log_density(300, 3) - score).abs() < 6.0, "{kind}: {score}");
    }
}

#[test]
fn a_rare_column_outside_the_projection_is_not_named_as_moved() {
    let mut values = clusters(2000, 40, 1, 0.0);
    for (index, row) in values.chunks_exact_mut(40).enumerate() {
        row[0] = f64::from(index == 1500);
        row[1] += f64::from(index >= 1000);
    }
    let (learner, (before, after)) = (Learner::new(3), values.split_at(40_000));
    let plan = learner.plan(&Rows::new(&values, 40).unwrap()).unwrap();
    let [before, after] =
        [before, after].map(|half| learner.sketch(&Rows::new(half, 40).unwrap(), Some(&plan)).unwrap());
    let columns = compare(&before, &after, 0.01).unwrap().columns;
    assert_eq!(columns.iter().filter(|column| column.moved).map(|column| &column.name).collect::<Vec<_>>(), ["x1"]);
}

#[test]
fn few_distinct_rows_come_back_exactly_for_a_large_k() {
    for distinct in [3, 18] {
        let values = clusters(distinct, 60, 1, 0.0).repeat(300);
        let model = Learner::new(25).fit(&Rows::new(&values, 60).unwrap()).unwrap().model;
        assert!(model.components() == distinct && mean_score(&model, &values) < 1e-4);
    }
}

#[test]
fn repeated_columns_keep_their_clusters() {
    let values: Vec<f64> = clusters(8000, 5, 4, 5.0).chunks(5).flat_map(|row| row.repeat(30)).collect();
    let model = Learner::new(4).model(Kind::Gmm).fit(&Rows::new(&values, 150).unwrap()).unwrap().model;
    assert!((mean_score(&model, &values) - true_log_density(150, 4)).abs() < 3.0);
}

#[test]
fn far_rows_leave_full_covariances_definite() {
    let mut values = clusters(3000, 150, 3, 2.0);
    values[..3 * 150].iter_mut().for_each(|value| *value *= 1e9);
    let model = Learner::new(5).model(Kind::GmmFull).fit(&Rows::new(&values, 150).unwrap()).unwrap().model;
    assert!(mean_score(&model, &values[3 * 150..]) > true_log_density(150, 3) - 10.0);
}

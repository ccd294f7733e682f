//! Each model and each step of the facade, on rows whose truth is known.

mod common;

use common::*;
use sketchmix::nalgebra::{DMatrix, DVector, dmatrix};
use sketchmix::{Algorithm, Fitted, Kind, Learner, Model, Privacy, RadialLaw, Rows, compare};

const THIRDS: &[f64] = &[1.0 / 3.0];

#[test]
fn every_gaussian_model_and_decoder_recovers_unit_clusters() {
    let rows = blobs();
    let sketch = Learner::new(3).model(Kind::Gmm).sketch(&view(&rows), None).unwrap();
    for (algorithm, name) in Algorithm::ALL {
        for kind in [Kind::KMeans, Kind::Gmm, Kind::GmmSpherical, Kind::GmmTied, Kind::GmmFull, Kind::GmmKnown] {
            let known = (kind == Kind::GmmKnown).then(|| DMatrix::identity(2, 2));
            let learner = Learner::new(3).model(kind).algorithm(algorithm).covariance(known);
            let model = learner.decode(&sketch).unwrap().model;
            if kind == Kind::KMeans && algorithm != Algorithm::Auto {
                // The best point masses for wide clusters lie about a tenth of a width off their means.
                assert!(
                    model.scores(CENTRES.as_flattened()).unwrap().iter().all(|square| square.sqrt() < 0.25),
                    "{name}"
                );
                continue;
            }
            assert_recovered(&model, &CENTRES, THIRDS);
            if let Fitted::Gaussian(mixture) = model.fitted() {
                assert!(
                    (0..3).all(|index| (mixture.covariances.matrix(index) - DMatrix::identity(2, 2)).amax() < 0.08),
                    "{kind} by {name}"
                );
            }
        }
    }
}

#[test]
fn every_law_gives_a_usable_plan() {
    let rows = blobs();
    let plans = RadialLaw::ALL.map(|(law, _)| (law, None)).into_iter().chain([(RadialLaw::Auto, Some(10.0))]);
    for (law, separation) in plans {
        let learner = Learner::new(3).law(law).separation(separation);
        assert_recovered(&learner.fit(&view(&rows)).unwrap().model, &CENTRES, THIRDS);
    }
}

#[test]
fn a_matrix_of_single_floats_is_fitted_like_a_slice() {
    let matrix = DMatrix::from_row_slice(30_000, 2, blobs().as_flattened()).map(|value| value as f32);
    let model = Learner::new(3).fit(&matrix).unwrap().model;
    assert_recovered(&model, &CENTRES, THIRDS);
    assert_eq!(model.predict(&matrix).unwrap(), model.predict(matrix.transpose().as_slice()).unwrap());
    assert!(model.predict(&matrix.transpose()).is_err(), "its values make whole rows, but of another width");
}

#[test]
fn one_density_gives_models_of_any_kind_and_k() {
    let learner = Learner::new(3).model(Kind::GmmFull);
    let sketch = learner.sketch(&view(&blobs()), None).unwrap();
    let density = learner.density(&sketch).unwrap();
    let mixture = learner.reduce(&density).unwrap();
    assert_eq!(mixture.to_json(), learner.decode(&sketch).unwrap().to_json());
    assert!(mixture.model.covariances().unwrap().iter().all(|matrix| (matrix - DMatrix::identity(2, 2)).amax() < 0.08));
    assert_recovered(&Learner::new(3).reduce(&density).unwrap().model, &CENTRES, THIRDS);
    let whole = Learner::new(1).reduce(&density).unwrap().model;
    assert!(whole.weights() == [1.0] && whole.centres()[0].iter().all(|mean| (mean - 10.0 / 3.0).abs() < 0.05));
}

#[test]
fn stable_parameters_are_recovered_past_rows_at_1e30() {
    let truth = r#"{"model": "stable", "columns": ["a", "b"], "weights": [0.6, 0.4], "means": [[0, 0], [8, -5]],
                    "dispersions": [[1, 0.5], [0.7, 1.4]], "alphas": [0.7, 1.8]}"#;
    let mut values = Model::from_json(truth).unwrap().sampler(0).unwrap().draw(300_000).0;
    values[10] = 1e30;
    let model = Learner::new(2).model(Kind::Stable).fit(&Rows::new(&values, 2).unwrap()).unwrap().model;
    assert_recovered(&model, &[[0.0, 0.0], [8.0, -5.0]], &[0.6, 0.4]);
    let Fitted::Stable(mixture) = model.fitted() else { panic!() };
    assert!((mixture.alphas[0] - 0.7).abs() < 0.02 && (mixture.alphas[1] - 1.8).abs() < 0.02);
    assert!((&mixture.dispersions - dmatrix![1.0, 0.7; 0.5, 1.4]).amax() < 0.06);
}

#[test]
fn a_regression_learns_a_folded_line_both_ways() {
    let line = |x: f64| if x < 0.0 { 2.0 * x } else { 30.0 - x };
    let rows: Vec<_> = around(&[[-5.0, 0.0], [5.0, 0.0]], 25_000, 0)
        .into_iter()
        .map(|[x, noise]| [line(x) + 0.3 * noise, x])
        .collect();
    for refine in [0, 2] {
        let learner = Learner::new(2).model(Kind::Gllim).targets(["x0"]).refine(refine);
        let model = learner.fit(&view(&rows)).unwrap().model;
        assert!([-6.0, -4.0, 4.5, 6.0].iter().all(|&x| (model.transform(&[x]).unwrap()[0] - line(x)).abs() < 0.05));
        assert!((model.reversed().unwrap().transform(&[25.0]).unwrap()[0] - 5.0).abs() < 0.05);
    }
}

#[test]
fn wide_tables_give_centres_and_components_in_their_own_columns() {
    let centres: [[f64; 150]; 3] =
        [1.0, 2.0, 3.0].map(|wave| std::array::from_fn(|column| 3.0 * (wave * column as f64).sin()));
    let rows = around(&centres, 30_000, 0);
    assert_recovered(&fit(&rows, 3, Kind::KMeans).model, &centres, THIRDS);

    let mut matrix = DMatrix::from_column_slice(150, rows.len(), rows.as_flattened());
    let mean: DVector<f64> = matrix.column_mean();
    matrix.column_iter_mut().for_each(|mut row| row -= &mean);
    let covariance = &matrix * matrix.transpose() / (rows.len() - 1) as f64;
    let model = fit(&rows, 2, Kind::Pca).model;
    let Fitted::Pca(pca) = model.fitted() else { panic!() };
    assert!((&pca.mean - mean).amax() < 1e-5 && pca.explained_variance[1] > 100.0);
    assert!(
        (&covariance * &pca.components - &pca.components * DMatrix::from_diagonal(&pca.explained_variance)).amax()
            < 0.01
    );
}

#[test]
fn many_clusters_are_all_found() {
    let centres: Vec<_> =
        (0..64).map(|index| [index % 4, index / 4 % 4, index / 16].map(|step| 9.0 * f64::from(step))).collect();
    assert_recovered(&fit(&around(&centres, 5000, 0), 64, Kind::KMeans).model, &centres, &[1.0 / 64.0]);
}

#[test]
fn refining_reaches_the_clusters_exact_means() {
    let rows = around(&CENTRES.map(|centre| centre.map(|value| 2.0 * value)), 500, 0);
    let model = Learner::new(3).refine(1).fit(&view(&rows)).unwrap().model;
    for cluster in rows.chunks(500) {
        let mean = DMatrix::from_column_slice(2, 500, cluster.as_flattened()).column_mean();
        assert!(model.scores(mean.as_slice()).unwrap()[0] < 1e-20);
    }
}

#[test]
fn unnamed_rows_refine_a_model_with_names() {
    let rows: Vec<_> = blobs().into_iter().map(|[x, y]| [x + y, x, y]).collect();
    let named = view(&rows).with_names(["sum", "a", "b"].map(String::from).into()).unwrap();
    let learner = Learner::new(3).model(Kind::Gllim).targets(["sum"]).refine(1);
    let fit = learner.decode(&learner.sketch(&named, None).unwrap()).unwrap();
    let [by_name, by_position] =
        [named, view(&rows)].map(|rows| learner.refined(fit.clone(), &rows).unwrap().to_json());
    assert_eq!(by_name, by_position);
}

#[test]
fn a_sweep_suggests_the_number_of_separated_clusters() {
    let rows = around(&[[0.0, 0.0], [9.0, 0.0], [0.0, 12.0], [30.0, 30.0], [38.0, 25.0]], 6000, 0);
    for (kind, score) in [(Kind::KMeans, 2.0), (Kind::Gmm, -1.0 - std::f64::consts::TAU.ln() - 5_f64.ln())] {
        let learner = Learner::new(12).model(kind);
        let sweep = learner.sweep(&learner.sketch(&view(&rows), None).unwrap(), 2..=12).unwrap();
        assert!(sweep.suggested == 5 && sweep.is_clear && (sweep.scores[3].1 - score).abs() < 0.05, "{sweep:?}");
    }
}

#[test]
fn a_comparison_names_what_moved_and_seldom_cries_wolf() {
    let learner = Learner::new(3);
    let plan = learner.plan(&view(&blobs())).unwrap();
    let sketch = |seed: u64, change: fn([f64; 2]) -> [f64; 2]| {
        learner
            .sketch(&view(&around(&[[0.0; 2]], 100_000, seed).into_iter().map(change).collect::<Vec<_>>()), Some(&plan))
            .unwrap()
    };
    let moved = |change| {
        let comparison = compare(&sketch(0, |row| row), &sketch(1, change), 0.01).unwrap();
        assert!(comparison.differs && comparison.distance > comparison.noise);
        comparison.columns.into_iter().filter(|column| column.moved).map(|column| column.name).collect::<Vec<_>>()
    };
    assert_eq!(moved(|[x, y]| [x, y + 0.05]), ["x1"]);
    assert_eq!(moved(|[x, y]| [x * 1.05, y]), ["x0"]);
    assert!(moved(|[x, y]| [x, 0.28 * x + 0.96 * y]).is_empty());
    let flagged = (0..40)
        .filter(|pair| compare(&sketch(2 * pair, |row| row), &sketch(2 * pair + 1, |row| row), 0.25).unwrap().differs)
        .count();
    assert!((4..=17).contains(&flagged), "{flagged}");
}

#[test]
fn decoding_does_not_depend_on_the_thread_count() {
    let rows: Vec<_> = around(&[[0.0; 4]], 20_000, 0).into_iter().map(|row| row.map(f64::exp)).collect();
    let json = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| fit(&rows, 4, Kind::Gmm).to_json())
    };
    assert!(json(1) == json(2) && json(1) == json(8));
}

#[test]
fn private_sketches_recover_clusters_and_carry_their_guarantee() {
    let rows = around(&CENTRES, 100_000, 0);
    let privacy = Privacy::new(1.0).delta(1e-6).bounds([(-5.0, 15.0)]);
    let private = Learner::new(3).privacy(privacy.clone());
    let fit = private.fit(&view(&rows)).unwrap();
    assert_recovered(&fit.model, &CENTRES, THIRDS);
    assert_eq!(fit.report.privacy.unwrap().disjoint, (1.0, 1e-6));
    assert_eq!(private.plan(&view(&rows)).unwrap(), private.plan(&view(&CENTRES)).unwrap());

    let exact = Learner::new(3).refine(1);
    assert!(exact.refined(fit.clone(), &view(&rows)).is_err());
    let mut swapped = fit.clone();
    swapped.model = exact.fit(&view(&rows)).unwrap().model;
    assert!(fit.guarantee().is_some() && swapped.guarantee().is_none() && !swapped.to_json().contains("epsilon"));
    let plan = private.plan(&view(&rows)).unwrap();
    let sketch = exact.sketch(&view(&rows), Some(&plan)).unwrap();
    assert!(sketch.releases()[0].epsilon == 1.0 && exact.resume(&sketch).is_err());

    let fitted = Learner::new(3).plan(&view(&blobs())).unwrap();
    let declared = Learner::new(3).privacy(privacy.public_plan(true));
    let sketch = declared.sketch(&view(&rows), Some(&fitted)).unwrap();
    assert_recovered(&declared.decode(&sketch).unwrap().model, &CENTRES, THIRDS);
}

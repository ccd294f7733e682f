//! Guards on the decoder's accuracy, from the sketch alone.
//!
//! Each limit lies a little beyond what the worst of the seeds gives. Tighten it when the decoder improves.

mod reference;
mod tables;

use reference::{Gaussian, Row, best_em, best_lloyd, expectation, mean_squared_distance};
use sketchmix::nalgebra::{DMatrix, DVector, dmatrix, dvector};
use sketchmix::{Fitted, Kind, Learner, Model, Rows};
use tables::*;

const COMPONENTS: usize = 8;
const SEEDS: std::ops::Range<u64> = 0..3;

fn decoded(rows: &[Row], learner: Learner) -> Model {
    let values = rows.concat();
    let sketch = learner.sketch(&Rows::new(&values, rows[0].len()).unwrap(), None).unwrap();
    learner.decode(&sketch).unwrap().model
}

fn centres(model: &Model) -> Vec<Row> {
    model.mixture().unwrap().1.column_iter().map(|centre| centre.iter().copied().collect()).collect()
}

#[track_caller]
fn assert_sse_ratio(rows: &[Row], limit: f64) {
    let best = best_lloyd(rows, COMPONENTS);
    let ratio =
        |seed| mean_squared_distance(rows, &centres(&decoded(rows, Learner::new(COMPONENTS).seed(seed)))) / best;
    let ratios: Vec<f64> = SEEDS.map(ratio).collect();
    println!("SSE ratios {ratios:.4?}");
    assert!(ratios.iter().all(|&ratio| ratio < limit), "{ratios:?}");
}

/// The share is of EM's gain in log density over one Gaussian.
#[track_caller]
fn assert_likelihood_share(rows: &[Row], limit: f64) {
    let rows = standardised(&dithered(rows));
    let (single, best) = (best_em(&rows, 1), best_em(&rows, COMPONENTS));
    let share = |seed| {
        let model = decoded(&rows, Learner::new(COMPONENTS).model(Kind::Gmm).seed(seed));
        let Fitted::Gaussian(mixture) = model.fitted() else { panic!() };
        let part = |(index, mean)| Gaussian {
            weight: mixture.weights[index],
            mean,
            variances: mixture.covariances.variances(index).data.into(),
        };
        let parts: Vec<_> = centres(&model).into_iter().enumerate().map(part).collect();
        (expectation(&rows, &parts).0 - single) / (best - single)
    };
    let shares: Vec<f64> = SEEDS.map(share).collect();
    println!("likelihood shares {shares:.4?}");
    assert!(shares.iter().all(|&share| share > limit), "{shares:?}");
}

#[test]
fn kmeans_on_the_flights() {
    assert_sse_ratio(&flights(), 1.01);
    assert_sse_ratio(&standardised(&flights()), 1.01);
}

#[test]
fn kmeans_on_skew() {
    assert_sse_ratio(&skewed(), 1.008);
}

#[test]
fn kmeans_on_flags() {
    assert_sse_ratio(&standardised(&flagged()), 1.006);
}

#[test]
fn kmeans_on_correlation() {
    assert_sse_ratio(&correlated(), 1.012);
}

#[test]
fn a_mixture_on_the_flights() {
    assert_likelihood_share(&flights(), 0.975);
}

#[test]
fn a_mixture_on_skew() {
    assert_likelihood_share(&skewed(), 0.995);
}

#[test]
fn a_mixture_on_flags() {
    assert_likelihood_share(&flagged(), 0.98);
}

#[test]
fn a_mixture_on_correlation() {
    assert_likelihood_share(&correlated(), 1.01);
}

#[test]
fn covariances_are_recovered() {
    let means = [dvector![0.0, 0.0, 0.0], dvector![12.0, 0.0, 5.0], dvector![0.0, 14.0, -6.0]];
    let slanted = dmatrix![2.0, 0.0, 0.0; 1.2, 0.7, 0.0; -0.6, 0.3, 0.5];
    let axes = |deviations: [f64; 3]| DMatrix::from_diagonal(&DVector::from_row_slice(&deviations));
    for (kind, factors) in [
        (Kind::Gmm, [axes([2.0, 0.6, 1.0]), axes([0.7, 1.0, 1.8]), axes([1.0, 1.5, 0.5])]),
        (Kind::GmmSpherical, [axes([2.0; 3]), axes([0.6; 3]), axes([1.3; 3])]),
        (Kind::GmmTied, [slanted.clone(), slanted.clone(), slanted.clone()]),
        (Kind::GmmFull, [slanted.clone(), slanted.transpose(), axes([0.7, 1.0, 1.8])]),
    ] {
        let row = |index: usize, normal: &mut dyn FnMut() -> f64| {
            (&means[index % 3] + &factors[index % 3] * DVector::from_fn(3, |_, _| normal())).data.into()
        };
        let model = decoded(&generated(row), Learner::new(3).model(kind));
        let Fitted::Gaussian(mixture) = model.fitted() else { panic!() };
        for (mean, factor) in means.iter().zip(&factors) {
            // In the true component's own units, the covariance should be the identity.
            let (found, whitening) =
                (model.predict(mean.as_slice()).unwrap()[0], factor.clone().try_inverse().unwrap());
            let white = &whitening * mixture.covariances.matrix(found as usize) * whitening.transpose();
            let error = (white - DMatrix::identity(3, 3)).amax();
            println!("{kind}: {error:.3}");
            assert!(error < 0.07, "{kind}: {error}");
        }
    }
}

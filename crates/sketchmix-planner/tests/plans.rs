//! Plans for rows whose scales are known.

use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use sketchmix_frequencies::{Layout, Plan};
use sketchmix_models::Kind;
use sketchmix_planner::*;

/// Two clusters of the given deviation, 20 deviations apart along the first column.
fn rows(count: usize, width: usize, deviation: f64) -> Vec<f64> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let value = |at: usize| {
        deviation * (random.sample::<f64, _>(StandardNormal) + if at.is_multiple_of(2 * width) { 20.0 } else { 0.0 })
    };
    (0..count * width).map(value).collect()
}

fn planned(values: &[f64], width: usize, options: &PlanOptions) -> Plan {
    plan(vec![String::new(); width], &Pilot::new(width, &[(values, None)], 0), options).unwrap()
}

#[test]
fn the_published_estimator_finds_the_clusters_variance() {
    for deviation in [0.05, 1.0, 30.0] {
        let estimate = estimate_variance(&DMatrix::from_vec(4, 5000, rows(5000, 4, deviation)), 0).unwrap();
        assert!((estimate / deviation.powi(2) - 1.0).abs() < 0.2, "{estimate} for {deviation}");
    }
}

#[test]
fn a_mixture_plan_does_not_depend_on_units() {
    let (values, mut options) = (rows(3000, 2, 1.0), PlanOptions::new(2));
    options.model = Kind::Gmm;
    let units = [2_f64.powi(20), 2_f64.powi(-20)];
    let rescaled: Vec<f64> = values.iter().zip(units.iter().cycle()).map(|(value, unit)| value * unit).collect();
    assert_eq!(planned(&values, 2, &options).frequencies, planned(&rescaled, 2, &options).frequencies);
}

#[test]
fn a_projection_keeps_the_direction_that_separates_clusters() {
    let basis = planned(&rows(3000, 200, 1.0), 200, &PlanOptions::new(2)).basis.unwrap();
    assert!(basis.ncols() < 30 && basis.row(0).norm() > 0.99);
}

#[test]
fn a_separation_sets_the_law_of_the_guarantee() {
    let covariance = DMatrix::from_row_slice(2, 2, &[4.0, 1.0, 1.0, 1.0]);
    let mut options = PlanOptions::new(4);
    (options.separation, options.size) = (Some(3.0), Some(40_000));
    let squared_width = 9.0 / (2.0 * (1.0 + 4_f64.ln()));
    let mut with_covariance = options.clone();
    (with_covariance.covariance, with_covariance.model) = (Some(covariance.clone()), Kind::GmmKnown);
    let known = planned(&rows(100, 2, 7.0), 2, &with_covariance);
    let frequencies = known.frequencies_in_input_units();
    assert!(
        (&frequencies * frequencies.transpose() * covariance * squared_width / 4e4 - DMatrix::identity(2, 2)).amax()
            < 0.04
    );
    let weighted = planned(&rows(100, 2, 7.0), 2, &options);
    assert!((weighted.smoothing - squared_width / 2.0).abs() < 1e-9 && weighted.frequencies.layout() == Layout::Dense);
}

#[test]
fn a_plan_from_bounds_shrinks_with_the_noise() {
    let size = |noise: f64| {
        let plan = plan_from_bounds(vec![String::new(); 3], &[(0.0, 10.0)], &PlanOptions::new(4), true, |size| {
            noise * size as f64
        })
        .unwrap();
        assert!(!plan.fitted_to_rows && plan.origin == [5.0; 3] && plan.scales == [5.0; 3]);
        plan.frequencies.size()
    };
    assert!(size(1e-8) > size(2e-5) && size(2e-5) > size(1e-3));
    assert!(column_bounds(&[(1.0, 1.0)], 2).is_err() && column_bounds(&[(0.0, 1.0); 3], 2).is_err());
}

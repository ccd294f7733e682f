//! Data of the kinds that break clustering tools, all with default options.

mod common;

use common::*;
use sketchmix::advice::rust;
use sketchmix::{Advice, Error, Fitted, Kind, Learner, NO_LABEL, Rows};

const THIRDS: &[f64] = &[1.0 / 3.0];
const KINDS: [Kind; 2] = [Kind::KMeans, Kind::Gmm];

fn streamed(rows: &[[f64; 2]], chunk: usize) -> sketchmix::Sketch {
    let mut stream = Learner::new(3).stream(None).unwrap();
    rows.chunks(chunk).for_each(|rows| stream.push(&view(rows)).unwrap());
    stream.finish().unwrap()
}

#[test]
fn sorted_rows_are_recovered_in_any_chunks() {
    let (rows, learner) = (blobs(), Learner::new(3));
    for chunk in [1, 2, 997] {
        let sketch = streamed(&rows, chunk);
        assert_eq!(sketch.plan(), &learner.plan(&view(&rows)).unwrap());
        assert_recovered(&learner.decode(&sketch).unwrap().model, &CENTRES, THIRDS);
    }
}

#[test]
fn a_sorted_stream_is_recovered_or_refused_but_never_wrong() {
    for (stretch, each) in [(1.0, 3_333_334), (30.0, 150_000), (1e4, 150_000)] {
        let centres = CENTRES.map(|centre| centre.map(|value| value * stretch));
        match Learner::new(3).decode(&streamed(&around(&centres, each, 0), 50_000)) {
            Ok(fit) => assert_recovered(&fit.model, &centres, THIRDS),
            Err(error) => assert!(stretch > 100.0 && error.explained(rust).contains("make a plan"), "{error}"),
        }
    }
}

#[test]
fn large_offsets_change_no_label() {
    let rows = blobs();
    let labels = |rows: &[[f64; 2]]| {
        let labels = fit(rows, 3, Kind::Gmm).model.predict(rows.as_flattened()).unwrap();
        labels.iter().map(|label| labels.iter().step_by(10_000).position(|first| first == label)).collect::<Vec<_>>()
    };
    for (unit, offset) in [(1.0, 1.7e9), (1e9, 1.7e18)] {
        assert!(labels(&rows.iter().map(|[x, y]| [x * unit + offset, *y]).collect::<Vec<_>>()) == labels(&rows));
    }
}

#[test]
fn counts_stay_exact_past_the_range_of_floats() {
    let (values, learner) = ([1.0_f32, 5.0].repeat(20_000_000), Learner::new(2));
    let mut sketch = learner.sketch(&Rows::new(&values, 1).unwrap(), None).unwrap();
    assert_eq!((sketch.rows(), sketch.weight()), (40_000_000, 4e7));
    (0..33).for_each(|_| sketch.merge(&sketch.clone()).unwrap());
    assert_eq!(sketch.rows(), 40_000_000 << 33);
    assert_recovered(&learner.decode(&sketch).unwrap().model, &[[1.0], [5.0]], &[0.5]);
}

#[test]
fn constant_and_duplicated_columns_change_no_cluster() {
    let widen = |[x, y]: [f64; 2]| [x, 7.3, y, x];
    for kind in [Kind::KMeans, Kind::Gmm, Kind::GmmFull] {
        let model = fit(&blobs().into_iter().map(widen).collect::<Vec<_>>(), 3, kind).model;
        assert_recovered(&model, &CENTRES.map(widen), THIRDS);
        assert!(model.mixture().unwrap().1.row(1).iter().all(|&constant| constant == 7.3));
    }
}

#[test]
fn a_column_that_starts_constant_is_still_seen() {
    let centres = [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]];
    let rows: Vec<_> =
        blobs().into_iter().enumerate().map(|(index, [x, y])| [x, if index < 20_000 { 0.0 } else { y }]).collect();
    assert_recovered(&Learner::new(3).decode(&streamed(&rows, 997)).unwrap().model, &centres, THIRDS);
}

#[test]
fn mixed_units_do_not_matter_to_mixtures_or_standardised_kmeans() {
    let rows: Vec<_> = blobs().into_iter().map(|[x, y]| [x * 1e6, y * 1e-6]).collect();
    let standardised = Learner::new(3).standardize(true);
    let plain_sketch = Learner::new(3).sketch(&view(&rows), None).unwrap();
    for fit in [
        fit(&rows, 3, Kind::Gmm),
        standardised.fit(&view(&rows)).unwrap(),
        Learner::new(3).model(Kind::Gmm).decode(&plain_sketch).unwrap(),
    ] {
        let centres = CENTRES.map(|[x, y]| [x * 1e6, y * 1e-6]);
        let (labels, means) = (fit.model.predict(centres.as_flattened()).unwrap(), fit.model.mixture().unwrap().1);
        for (label, [x, y]) in labels.into_iter().zip(CENTRES) {
            assert!((means[(0, label as usize)] / 1e6 - x).hypot(means[(1, label as usize)] * 1e6 - y) < 0.1);
        }
    }
}

#[test]
fn point_masses_get_positive_variances() {
    let values = [[0.0_f32; 500], [9999.0; 500]].concat();
    let model = Learner::new(2).model(Kind::Gmm).fit(&Rows::new(&values, 1).unwrap()).unwrap().model;
    assert_recovered(&model, &[[0.0], [9999.0]], &[0.5]);
    let Fitted::Gaussian(mixture) = model.fitted() else { panic!() };
    assert!(
        mixture.covariances.variances(0)[0] > 0.0
            && model.scores(&values).unwrap().iter().all(|score| score.is_finite())
    );
}

#[test]
fn fewer_distinct_points_than_k_give_fewer_components_and_a_note() {
    for kind in KINDS {
        let fit = fit(&CENTRES.repeat(1000), 5, kind);
        assert_recovered(&fit.model, &CENTRES, THIRDS);
        assert!(fit.report.notes[0].to_string().contains("3 distinct points"));
    }
}

#[test]
fn too_few_rows_and_bad_weights_are_errors() {
    let message = |result: Result<sketchmix::Fit, Error>| result.unwrap_err().to_string();
    assert!(message(Learner::new(5).fit(&view(&CENTRES))).contains("fewer rows (3)"));
    assert!(message(Learner::new(5).fit(&view::<2>(&[]))).contains("no usable rows"));
    assert!(message(Learner::new(1).fit(&view(&CENTRES).with_weights(&[0.0; 3]).unwrap())).contains("weight zero"));
    assert!([-1.0, f64::NAN].iter().all(|&bad| view(&CENTRES).with_weights(&[1.0, bad, 1.0]).is_err()));
}

#[test]
fn a_rare_cluster_is_found() {
    let rows = [around(&CENTRES, 331_667, 0), around(&[[10.0, 10.0]], 5000, 1)].concat();
    for kind in KINDS {
        assert_recovered(
            &fit(&rows, 4, kind).model,
            &[&CENTRES[..], &[[10.0, 10.0]]].concat(),
            &[0.33, 0.33, 0.33, 0.005],
        );
    }
}

#[test]
fn an_undeclared_marker_becomes_its_own_cluster() {
    for (marker, seed) in [-9999.0, 1e12].into_iter().flat_map(|marker| (0..4).map(move |seed| (marker, seed))) {
        let rows = [blobs(), vec![[marker; 2]; 300]].concat();
        let model = Learner::new(4).model(KINDS[seed % 2]).seed(seed as u64).fit(&view(&rows)).unwrap().model;
        assert_recovered(&model, &[&CENTRES[..], &[[marker; 2]]].concat(), &[0.33, 0.33, 0.33, 0.01]);
    }
}

#[test]
fn clusters_thousands_of_widths_apart_are_recovered() {
    let centres = CENTRES.map(|centre| centre.map(|value| value * 1e4));
    KINDS
        .into_iter()
        .for_each(|kind| assert_recovered(&fit(&around(&centres, 10_000, 0), 3, kind).model, &centres, THIRDS));
}

#[test]
fn incomplete_rows_are_skipped_counted_and_left_unlabelled() {
    let bad = [[f64::NAN, 0.0], [1.0, f64::INFINITY]];
    let fit = fit(&[&bad[..], &blobs()].concat(), 3, Kind::KMeans);
    assert_recovered(&fit.model, &CENTRES, THIRDS);
    assert!(fit.report.rows == 30_000 && fit.report.notes[0].to_string().starts_with("2 rows"));
    assert_eq!(fit.model.predict(bad.as_flattened()).unwrap(), [NO_LABEL; 2]);
}

#[test]
fn rows_of_weight_zero_do_not_affect_even_the_plan() {
    let (rows, weights) = ([vec![[1e9; 2]; 500], blobs()].concat(), [vec![0.0; 500], vec![1.0; 30_000]].concat());
    let sketch = Learner::new(3).sketch(&view(&rows).with_weights(&weights).unwrap(), None).unwrap();
    assert_eq!((sketch.plan(), sketch.rows()), (&Learner::new(3).plan(&view(&blobs())).unwrap(), 30_000));
}

#[test]
fn sizes_past_the_limits_are_refused_before_any_work() {
    let wide = Rows::new(&[0.0_f32; 50_000], 50_000).unwrap();
    assert!(Learner::new(1).model(Kind::GmmFull).fit(&wide).unwrap_err().to_string().contains("limit of 1024"));
    assert!(Learner::new(50_000).fit(&view(&CENTRES)).unwrap_err().to_string().contains("limit of 1024"));
}

#[test]
fn discrete_and_heavy_tailed_rows_are_never_refused() {
    let noise = around(&[[0.0; 6]], 20_000, 0);
    let shapes: [fn(f64) -> f64; 4] =
        [|x| f64::from(x > 0.5), |x| (x * 2.0).round(), |x| (1.5 * x).exp(), |x| (x - 1.7).max(0.0)];
    for (shape, kind) in shapes.into_iter().flat_map(|shape| KINDS.map(|kind| (shape, kind))) {
        assert!(fit(&noise.iter().map(|row| row.map(shape)).collect::<Vec<_>>(), 5, kind).report.explained > 0.8);
    }
}

//! One input for each refusal and each note, and for each misuse of rows in memory.

#[expect(dead_code, reason = "nothing is recovered here")]
mod common;

use common::*;
use sketchmix::advice::rust;
use sketchmix::nalgebra::DMatrix;
use sketchmix::reduce::Misuse as ModelMisuse;
use sketchmix::{Advice, Algorithm, Error, Kind, Learner, Misuse, Note, Privacy, Refusal, Sketch};

#[track_caller]
fn refusal<const D: usize>(learner: Learner, rows: &[[f64; D]]) -> Refusal {
    refusal_to_decode(&learner, &learner.sketch(&view(rows), None).unwrap())
}

#[track_caller]
fn refusal_to_decode(learner: &Learner, sketch: &Sketch) -> Refusal {
    match learner.decode(sketch) {
        Err(Error::Refused(refusal)) => refusal,
        other => panic!("{:?}", other.map(|fit| fit.report)),
    }
}

/// The sketch of `rows` under the plan of `planned`.
fn under_plan_of<const D: usize>(learner: &Learner, planned: &[[f64; D]], rows: &[[f64; D]]) -> Sketch {
    learner.sketch(&view(rows), Some(&learner.plan(&view(planned)).unwrap())).unwrap()
}

fn private(epsilon: f64, bounds: (f64, f64)) -> Learner {
    Learner::new(3).privacy(Privacy::new(epsilon).bounds([bounds]))
}

/// Rows of 100 columns, of which the first 40 vary most.
fn wide() -> Vec<[f64; 100]> {
    let stretch = |row: [f64; 100]| std::array::from_fn(|column| row[column] * if column < 40 { 3.0 } else { 1.0 });
    around(&[[0.0; 100]], 5000, 0).into_iter().map(stretch).collect()
}

#[test]
fn no_rows() {
    let sketch = under_plan_of(&Learner::new(3), &blobs(), &[[f64::NAN, 0.0]]);
    assert_eq!(refusal_to_decode(&Learner::new(3), &sketch), Refusal::NoRows { skipped: 1 });
}

#[test]
fn few_rows() {
    assert_eq!(refusal(Learner::new(5), &CENTRES), Refusal::FewRows { rows: 3, components: 5 });
}

#[test]
fn beyond_plan() {
    let refusal = refusal_to_decode(&Learner::new(33), &Learner::new(3).sketch(&view(&blobs()), None).unwrap());
    assert_eq!(refusal, Refusal::BeyondPlan { components: 33, planned: 3, most: 32 });
    assert!(refusal.explained(rust).ends_with("; sketch again with k = 33"));
}

#[test]
fn too_small() {
    assert!(matches!(refusal(Learner::new(20).size(16), &blobs()), Refusal::TooSmall { size: 16, components: 20, .. }));
}

#[test]
fn mostly_privacy_noise() {
    let refusal = |learner: Learner| match learner.fit(&view(&blobs())) {
        // The noisy count of rows may be zero.
        Err(Error::Refused(Refusal::MostlyPrivacyNoise | Refusal::NoRows { .. })) => {}
        other => panic!("{other:?}"),
    };
    refusal(private(0.01, (-5.0, 15.0)));
    refusal(private(0.002, (-5.0, 15.0)).components(1).model(Kind::Pca));
}

#[test]
fn loose_bounds() {
    assert_eq!(refusal(private(10.0, (-1e4, 1e4)), &blobs()), Refusal::LooseBounds);
}

#[test]
fn scale_too_large() {
    assert_eq!(refusal(Learner::new(3).scale(100.0), &blobs()), Refusal::ScaleTooLarge);
}

#[test]
fn scale_too_small() {
    assert_eq!(refusal(Learner::new(3).scale(0.01), &blobs()), Refusal::ScaleTooSmall);
}

#[test]
fn outside_projection() {
    let (learner, mut rows) = (Learner::new(2), wide());
    assert!(learner.decode(&under_plan_of(&learner, &wide(), &rows)).is_ok());
    rows.iter_mut().step_by(2).for_each(|row| row[99] += 15.0);
    assert_eq!(refusal_to_decode(&learner, &under_plan_of(&learner, &wide(), &rows)), Refusal::OutsideProjection);
}

#[test]
fn only_a_projection() {
    let sketch = Learner::new(2).sketch(&view(&wide()), None).unwrap();
    assert_eq!(refusal_to_decode(&Learner::new(2).model(Kind::Stable), &sketch), Refusal::OnlyAProjection);
}

#[test]
fn few_directions() {
    let sketch = Learner::new(2).sketch(&view(&wide()), None).unwrap();
    let refusal = refusal_to_decode(&Learner::new(30).model(Kind::Pca), &sketch);
    assert_eq!(refusal, Refusal::FewDirections { held: 16, components: 30 });
}

#[test]
fn one_distinct_row() {
    assert_eq!(refusal(Learner::new(1).model(Kind::Stable), &[[1.0, 2.0]; 100]), Refusal::OneDistinctRow);
}

#[test]
fn atoms_explain_nothing() {
    let huge = DMatrix::identity(2, 2) * 1e8;
    let learner = Learner::new(3).model(Kind::GmmKnown).covariance(huge).algorithm(Algorithm::ClOmp);
    let sketch = Learner::new(3).sketch(&view(&blobs()), None).unwrap();
    assert_eq!(refusal_to_decode(&learner, &sketch), Refusal::AtomsExplainNothing);
}

/// The outcome for the usual clusters beside a copy that is stretched and moved, under the plan of the usual ones.
fn beside_a_copy(stretch: f64) -> Option<Error> {
    let copy: Vec<_> = blobs().into_iter().map(|row| row.map(|value| stretch * (value + 5.0))).collect();
    Learner::new(3).decode(&under_plan_of(&Learner::new(3), &blobs(), &[blobs(), copy].concat())).err()
}

#[test]
fn outside_range() {
    assert!(matches!(beside_a_copy(10.0), Some(Error::Refused(Refusal::OutsideRange { share })) if share > 0.25));
}

#[test]
fn unlocated_rows() {
    // At some stretches the search does locate them.
    let is_unlocated = |stretch| matches!(beside_a_copy(stretch), Some(Error::Refused(Refusal::UnlocatedRows)));
    assert!([20.0, 18.0, 22.0, 16.0, 28.0, 30.0].into_iter().any(is_unlocated));
}

/// The outcome of a search for three clusters among `count` that lie far apart.
fn among_far_clusters(count: usize, seed: u64) -> Option<Error> {
    let centres: Vec<_> =
        around(&[[0.0; 6]], count, seed).into_iter().map(|row| row.map(|value| 30.0 * value)).collect();
    Learner::new(3).scale(1.0).fit(&view(&around(&centres, 200, 0))).err()
}

#[test]
fn unfound_clusters() {
    // A search may also find nearly all of them, or so few that it explains little.
    assert!((0..8).any(|seed| matches!(among_far_clusters(70, seed), Some(Error::Refused(Refusal::UnfoundClusters)))));
}

#[test]
fn little_explained() {
    assert!(
        matches!(among_far_clusters(400, 0), Some(Error::Refused(Refusal::LittleExplained { share })) if share < 0.7)
    );
}

#[test]
fn notes_on_few_points_skipped_rows_and_far_rows() {
    assert_eq!(fit(&blobs(), 3, Kind::KMeans).report.notes, []);
    let few = fit(&CENTRES.repeat(100), 5, Kind::KMeans);
    assert_eq!(few.report.notes, [Note::FewerComponents { found: 3, wanted: 5 }]);
    let gaps = [blobs(), vec![[f64::NAN, 0.0]; 7]].concat();
    assert_eq!(fit(&gaps, 3, Kind::KMeans).report.notes, [Note::Skipped { rows: 7 }]);
    let skewed: Vec<_> =
        around(&[[0.0; 2]], 30_000, 0).into_iter().map(|row| row.map(|value| (2.5 * value).exp())).collect();
    assert!(fit(&skewed, 3, Kind::KMeans).report.notes.contains(&Note::FarRows));
    assert!(!Learner::new(3).refine(1).fit(&view(&skewed)).unwrap().report.notes.contains(&Note::FarRows));
}

#[test]
fn a_poor_fit_is_noted() {
    let sketch = Learner::new(3).sketch(&view(&blobs()), None).unwrap();
    let notes = Learner::new(2).model(Kind::Gmm).algorithm(Algorithm::ClOmpr).decode(&sketch).unwrap().report.notes;
    assert!(matches!(notes[..], [Note::Unexplained { share }] if share > 0.1), "{notes:?}");
}

#[test]
fn contradictory_options_of_a_model() {
    let misuse = |learner: Learner| match learner.fit(&view(&CENTRES)) {
        Err(Error::ModelOptions(misuse)) => misuse,
        other => panic!("{other:?}"),
    };
    let regression = |targets: &[&str]| misuse(Learner::new(1).model(Kind::Gllim).targets(targets.iter().copied()));
    assert_eq!(misuse(Learner::new(1).model(Kind::GmmKnown)), ModelMisuse::Covariance);
    assert_eq!(regression(&[]), ModelMisuse::Targets);
    assert_eq!(regression(&["y"]), ModelMisuse::UnknownTarget("y".into()));
    assert_eq!(regression(&["x0", "x0"]), ModelMisuse::RepeatedTarget("x0".into()));
    assert_eq!(regression(&["x0", "x1"]), ModelMisuse::NoInputs);
    assert_eq!(misuse(Learner::new(1).model(Kind::Pca).refine(1)), ModelMisuse::Unrefinable(Kind::Pca));
    assert_eq!(misuse(private(1.0, (0.0, 1.0)).refine(1)), ModelMisuse::PrivateRefinement);

    let sketch = Learner::new(1).sketch(&view(&CENTRES), None).unwrap();
    let sweep = |kind, range| Learner::new(1).model(kind).sweep(&sketch, range);
    assert!(matches!(sweep(Kind::Gmm, 0..=2), Err(Error::ModelOptions(ModelMisuse::Range { low: 0, high: 2 }))));
    assert!(matches!(sweep(Kind::Stable, 1..=2), Err(Error::ModelOptions(ModelMisuse::Unsweepable))));
}

#[test]
fn whatever_would_leak_private_rows() {
    #[track_caller]
    fn misuse<T>(result: Result<T, Error>) -> Misuse {
        match result.err() {
            Some(Error::Misuse(misuse)) => misuse,
            other => panic!("{other:?}"),
        }
    }
    let (rows, plain, private) = (view(&CENTRES), Learner::new(3), private(1.0, (0.0, 10.0)));
    assert_eq!(misuse(plain.clone().privacy(Privacy::new(1.0)).plan(&rows)), Misuse::NoBounds);
    assert_eq!(misuse(private.clone().standardize(true).plan(&rows)), Misuse::PrivateScales);
    assert_eq!(misuse(private.sketch(&rows, Some(&plain.plan(&rows).unwrap()))), Misuse::FittedPlan);
    let open = plain.clone().privacy(Privacy::without_budget().bounds([(0.0, 10.0)])).plan(&rows).unwrap();
    assert_eq!(misuse(plain.sketch(&rows, Some(&open))), Misuse::NoBudget);
    assert_eq!(misuse(private.stream(Some(&open)).unwrap().snapshot(false)), Misuse::PrivateSnapshot);
    assert_eq!(misuse(private.resume(&plain.sketch(&rows, None).unwrap())), Misuse::PrivateResumption);
    assert_eq!(misuse(private.sketch(&rows.with_weights(&[1.0; 3]).unwrap(), None)), Misuse::PrivateWeights);
}

//! The Rust that the README and the crates' front pages showed at commit 44c4417. It must keep working.

#[test]
fn readme() -> Result<(), sketchmix::Error> {
    use sketchmix::{Error, Learner, Rows};

    fn main() -> Result<(), Error> {
        let values: Vec<f64> = (0..300_000).map(|index| f64::from(index).sin()).collect(); // row after row
        let fit = Learner::new(8).fit(&Rows::new(&values, 3)?)?; // 3 columns
        println!("{:?}", &fit.model.predict(&values)?[..10]);
        Ok(())
    }
    main()
}

#[test]
fn atoms() {
    use sketchmix_atoms::{DiagonalGaussian, Probe, check_gradient, evaluate};
    use sketchmix_frequencies::{Frequencies, Law, Layout};

    let probe = Probe::new(&Frequencies::draw(Law::Folded, Layout::Product, 2, 128, 0));
    let (location, log_variances) = ([1.0, -2.0], [0.0, 0.5]);
    let values = evaluate(&DiagonalGaussian, &probe, &location, &log_variances);
    assert!(values.iter().all(|value| value.norm() <= 1.0));
    assert!(check_gradient(&DiagonalGaussian, &probe, &location, &log_variances) < 1e-2);
}

#[test]
fn clompr() {
    use nalgebra::{DMatrix, DVector};
    use sketchmix_atoms::{Dirac, Probe, evaluate};
    use sketchmix_clompr::{Decoder, Target};
    use sketchmix_frequencies::{Frequencies, Law, Layout};

    let frequencies = Frequencies::draw(Law::AdaptedRadius, Layout::Dense, 1, 64, 0);
    let point = |at: f64| evaluate(&Dirac, &Probe::new(&frequencies), &[at], &[]);
    let values: Vec<_> = point(-2.0).iter().zip(point(3.0)).map(|(a, b)| 0.25 * a + 0.75 * b).collect();
    let target = Target::new(&frequencies, &values, DVector::zeros(1), DMatrix::repeat(1, 1, 3.0));

    let mixture = Decoder::new(&target, &Dirac, 0).clompr(2).into_mixture();
    assert!((mixture[0].location[0] - 3.0).abs() < 1e-3 && (mixture[0].weight - 0.75).abs() < 1e-3);
}

#[test]
fn frequencies() {
    use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};

    let frequencies = Frequencies::draw(Law::AdaptedRadius, Layout::Product, 2, 512, 7);
    let plan = Plan::new(vec!["x".into(), "y".into()], frequencies);
    assert_eq!(plan.frequencies_in_input_units().shape(), (2, 512));
}

#[cfg(feature = "files")]
#[test]
fn io() -> Result<(), Box<dyn std::error::Error>> {
    use sketchmix_io::{ReadOptions, Source};

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("weather.csv");
    std::fs::write(&path, "city;rain;wind\nOslo;1,5;12\nLyon;0,25;7\n")?;

    let mut source = Source::open(&[path], &ReadOptions::default())?;
    assert_eq!(source.columns(), ["rain", "wind"]);
    assert_eq!(source.left_out(), ["city"]);
    while let Some(batch) = source.next_batch()? {
        assert_eq!(batch.values.into_f64(), [1.5, 12.0, 0.25, 7.0]);
    }
    Ok(())
}

#[test]
fn lbfgs() {
    use sketchmix_lbfgs::{Limits, Objective, minimize};

    struct Bowl;
    impl Objective for Bowl {
        fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
            gradient[0] = 2.0 * (point[0] - 3.0);
            (point[0] - 3.0).powi(2)
        }
    }
    let mut point = [0.0];
    minimize(&mut Bowl, &mut point, Limits { iterations: 20, tolerance: 0.0 });
    assert!((point[0] - 3.0).abs() < 1e-6);
}

#[test]
fn models() -> Result<(), sketchmix_models::Error> {
    use sketchmix_models::{Fitted, Model};

    let model = Model::from_json(
        r#"{"version": 1, "model": "kmeans", "columns": ["x"],
                                "weights": [0.5, 0.5], "means": [[0.0], [10.0]]}"#,
    )?;
    assert!(matches!(model.fitted(), Fitted::KMeans(_)));
    assert_eq!(model.predict(&[9.0, f64::NAN, 1.0])?, [1, sketchmix_models::NO_LABEL, 0]);
    Ok(())
}

#[test]
fn nnls() -> Result<(), sketchmix_nnls::Error> {
    use nalgebra::{dmatrix, dvector};

    let matrix = dmatrix![1.0, 0.0; 0.0, 1.0; 1.0, 1.0];
    let solution = sketchmix_nnls::solve(&matrix, &dvector![2.0, -1.0, 1.0])?;
    assert!((solution[0] - 1.5).abs() < 1e-12 && solution[1] == 0.0);
    Ok(())
}

#[test]
fn planner() -> Result<(), sketchmix_planner::Error> {
    use sketchmix_planner::{Pilot, PlanOptions, plan};

    let rows: Vec<f64> = (0..2000).map(|index| f64::from(index % 17)).collect();
    let pilot = Pilot::new(2, &[(&rows[..], None)], 0);
    let plan = plan(vec!["x".into(), "y".into()], &pilot, &PlanOptions::new(3))?;
    assert!(plan.fitted_to_rows && plan.frequencies.size() >= 512);
    Ok(())
}

#[test]
fn privacy() -> Result<(), sketchmix_privacy::Error> {
    use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
    use sketchmix_privacy::{Budget, PrivateSketcher};
    use sketchmix_sketch::Sketch;

    // Scaled values are clipped to ±core_radius.
    let frequencies = Frequencies::draw(Law::Gaussian, Layout::Product, 1, 32, 0);
    let plan = Sketch::new(Plan { core_radius: 1.0, ..Plan::new(vec!["x".into()], frequencies) })?;
    let mut sketcher = PrivateSketcher::new(&plan, Budget::new(1.0, 1e-6)?)?;
    sketcher.add(&[0.5_f32; 100_000])?;
    let sketch = sketcher.release()?;
    assert!(sketch.rows().abs_diff(100_000) < 1000 && sketch.releases()[0].epsilon == 1.0);
    Ok(())
}

#[test]
fn simd() {
    use sketchmix_simd::{Isa, Panel};

    let points = Panel::from_fn(1, 2, |_, column| [0.5_f32, 0.25][column]);
    let frequencies = Panel::from_fn(2, 1, |_, _| 1.0_f32);
    let (mut turns, mut waves) = (Panel::default(), Panel::default());
    let isa = Isa::best();
    isa.multiply(&points, &frequencies, &mut turns);
    isa.cos_sin(&turns, &mut waves);
    let sine = waves.row(0)[turns.stride()];
    assert!((sine + 1.0).abs() < 1e-6); // three quarters of a turn
}

#[test]
fn sketch() -> Result<(), sketchmix_sketch::Error> {
    use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
    use sketchmix_sketch::{Sketch, Sketcher};

    let frequencies = Frequencies::draw(Law::Gaussian, Layout::Product, 2, 128, 0);
    let mut sketch = Sketch::new(Plan::new(vec!["x".into(), "y".into()], frequencies))?;
    Sketcher::new(&sketch).add(&mut sketch, &[0.0, 1.0, 2.0, 3.0], None)?;
    let mut twice = Sketch::from_bytes(&sketch.to_bytes())?;
    twice.merge(&sketch)?;
    assert_eq!(twice.rows(), 4);
    Ok(())
}

#[test]
fn facade() -> Result<(), sketchmix::Error> {
    use sketchmix::{Learner, Rows};

    let values: Vec<f32> = (0..6000).map(|i| (i / 2 % 3 * 10) as f32 + (i * 37 % 101) as f32 / 101.0).collect();
    let fit = Learner::new(3).fit(&Rows::new(&values, 2)?)?;
    let labels = fit.model.predict(&values)?;
    assert!(labels[0] != labels[1] && labels[0] == labels[3]);
    Ok(())
}

#[test]
fn facade_in_steps() -> Result<(), sketchmix::Error> {
    use sketchmix::{Kind, Learner, Rows};

    let monday: Vec<f64> = (0..6000).map(|i| f64::from(i / 2 % 3 * 10) + f64::from(i * 37 % 101) / 101.0).collect();
    let tuesday = monday.clone();
    let learner = Learner::new(3).model(Kind::Gmm);
    let plan = learner.plan(&Rows::new(&monday, 2)?)?;
    let mut week = learner.sketch(&Rows::new(&monday, 2)?, Some(&plan))?;
    week.merge(&learner.sketch(&Rows::new(&tuesday, 2)?, Some(&plan))?)?;
    let fit = learner.decode(&week)?;
    assert!(fit.report.explained > 0.99);
    Ok(())
}

#[test]
fn a_sketch_lends_its_plan() -> Result<(), sketchmix::Error> {
    use sketchmix::frequencies::{Frequencies, Law, Layout, Plan};
    use sketchmix::{Learner, Rows, Sketch};

    let frequencies = Frequencies::draw(Law::AdaptedRadius, Layout::Dense, 2, 300, 0);
    let plan = Sketch::new(Plan::new(vec!["x".into(), "y".into()], frequencies))?;
    let sketch = Learner::new(2).sketch(&Rows::new(&[0.0, 0.0], 2)?, Some(&plan))?;
    assert!(sketch.values().iter().all(|value| (value.re - 1.0).abs() < 1e-6));
    Ok(())
}

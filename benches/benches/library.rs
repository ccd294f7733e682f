//! Criterion benchmarks of each layer.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sketchmix::atoms::{Atom, DiagonalGaussian, Dirac, FullGaussian, Stable};
use sketchmix::clompr::{Component, Misfit, Objective, Target};
use sketchmix::nalgebra::{DMatrix, DVector};
use sketchmix::{Algorithm, Kind, Layout, Learner, Rows, Sketcher};
use sketchmix_benches::{clusters, sketch_of};
use sketchmix_simd::Isa;
use std::time::Duration;

const ROWS: usize = 100_000;

fn sketching(criterion: &mut Criterion) {
    let (values, mut group) = (clusters(ROWS, 10, 10), criterion.benchmark_group("sketching"));
    group.throughput(Throughput::Elements(ROWS as u64 * 2048));
    for (layout, layout_name) in Layout::ALL {
        for (name, isa) in Isa::available() {
            let mut sketch = sketch_of(&values, 2048, layout);
            let sketcher = Sketcher::new(&sketch).with_isa(isa);
            group.bench_function(format!("{layout_name}/{name}"), |bencher| {
                bencher.iter(|| sketcher.add(&mut sketch, &values, None))
            });
        }
    }
}

/// The value and gradient of 16 atoms at m = 2048.
fn atoms(criterion: &mut Criterion) {
    let (values, identity) = (clusters(ROWS, 10, 10), DMatrix::identity(10, 10));
    let families: [(&str, &dyn Atom); 4] =
        [("dirac", &Dirac), ("diagonal", &DiagonalGaussian), ("full", &FullGaussian), ("stable", &Stable)];
    for (layout, layout_name) in Layout::ALL {
        let sketch = sketch_of(&values, 2048, layout);
        let target = Target::new(&sketch.plan().frequencies, &sketch.values(), DVector::zeros(10), identity.clone());
        for (name, atom) in families {
            let component = |row: &[f64]| Component::new(1.0 / 16.0, row.into(), atom.shape(&(&identity * 0.3)));
            let mixture: Vec<_> = values.chunks(10).take(16).map(component).collect();
            let (mut misfit, parameters) = (Misfit::new(&target, atom, &mixture, 0.0), Misfit::parameters(&mixture));
            let mut gradient = parameters.clone();
            criterion.bench_function(&format!("atoms/{layout_name}/{name}"), |bencher| {
                bencher.iter(|| misfit.evaluate(&parameters, &mut gradient));
            });
        }
    }
}

fn nnls(criterion: &mut Criterion) {
    for columns in [20, 200] {
        let (matrix, target) =
            (DMatrix::from_vec(2000, columns, clusters(2000, columns, 3)), DVector::from_vec(clusters(2000, 1, 3)));
        let (gram, correlations) = (matrix.tr_mul(&matrix), matrix.tr_mul(&target));
        criterion.bench_function(&format!("nnls/{columns}"), |bencher| {
            bencher.iter(|| sketchmix_nnls::solve_gram(&gram, &correlations, None))
        });
    }
}

/// A bowl so cheap to evaluate that the optimisers' own work shows.
struct Bowl;

impl Objective for Bowl {
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.iter_mut().zip(point).enumerate().for_each(|(index, (slope, x))| *slope = (index + 1) as f64 * x);
        0.5 * gradient.iter().zip(point).map(|(slope, x)| slope * x).sum::<f64>()
    }
}

impl basin::CostFunction for Bowl {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = std::convert::Infallible;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, Self::Error> {
        Ok(Self.evaluate(point, &mut point.clone()))
    }
}

impl basin::Gradient for Bowl {
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, Self::Error> {
        let mut gradient = point.clone();
        Self.evaluate(point, &mut gradient);
        Ok(gradient)
    }
}

/// 100 steps on as many parameters as 48 full Gaussians have in 10 columns.
fn optimisers(criterion: &mut Criterion) {
    let (start, limits) = (vec![1.0; 48 * 66], sketchmix_lbfgs::Limits { iterations: 100, tolerance: 0.0 });
    criterion.bench_function("lbfgs/ours", |bencher| {
        bencher.iter(|| sketchmix_lbfgs::minimize(&mut Bowl, &mut start.clone(), limits))
    });
    criterion.bench_function("lbfgs/basin", |bencher| {
        bencher.iter(|| {
            basin::Executor::new(Bowl, basin::Lbfgs::new(), basin::FirstOrderState::new(start.clone()))
                .max_iter(100)
                .run()
        });
    });
}

fn decoding(criterion: &mut Criterion) {
    let sketch = sketch_of(&clusters(ROWS, 10, 10), 2048, Layout::Product);
    for (algorithm, name) in Algorithm::ALL {
        let learner = Learner::new(10).algorithm(algorithm);
        criterion
            .bench_function(&format!("decoding/{name}"), |bencher| bencher.iter(|| learner.decode(&sketch).unwrap()));
    }
}

fn end_to_end(criterion: &mut Criterion) {
    for count in [1000, 1_000_000] {
        let values = clusters(count, 10, 10);
        for kind in [Kind::KMeans, Kind::Gmm] {
            let (learner, rows) = (Learner::new(10).model(kind), Rows::new(&values, 10).unwrap());
            criterion
                .bench_function(&format!("fit/{kind}/{count}"), |bencher| bencher.iter(|| learner.fit(&rows).unwrap()));
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = sketching, atoms, nnls, optimisers, decoding, end_to_end
}
criterion_main!(benches);

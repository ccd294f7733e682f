//! The optimiser against a known minimum and against an established library.

use sketchmix_lbfgs::{Limits, Objective, Stop, minimize};

struct Rosenbrock;

impl Objective for Rosenbrock {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        let term = |i: usize| {
            let bend = x[i + 1] - x[i] * x[i];
            gradient[i] += -400.0 * x[i] * bend - 2.0 * (1.0 - x[i]);
            gradient[i + 1] += 200.0 * bend;
            100.0 * bend * bend + (1.0 - x[i]).powi(2)
        };
        (0..x.len() - 1).map(term).sum()
    }
}

impl basin::CostFunction for Rosenbrock {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = std::convert::Infallible;

    fn cost(&self, x: &Vec<f64>) -> Result<f64, Self::Error> {
        Ok(Self.evaluate(x, &mut x.clone()))
    }
}

impl basin::Gradient for Rosenbrock {
    type Gradient = Vec<f64>;

    fn gradient(&self, x: &Vec<f64>) -> Result<Vec<f64>, Self::Error> {
        let mut gradient = x.clone();
        Self.evaluate(x, &mut gradient);
        Ok(gradient)
    }
}

#[test]
fn it_finds_the_minimum_that_basin_does() {
    let mut point = vec![0.0; 20];
    let theirs = basin::Executor::new(Rosenbrock, basin::Lbfgs::new(), basin::FirstOrderState::new(point.clone()))
        .max_iter(300)
        .run()
        .unwrap();
    let outcome = minimize(&mut Rosenbrock, &mut point, Limits { iterations: 300, tolerance: 0.0 });
    assert!(outcome.value < 1e-12);
    assert!(point.iter().zip(theirs.param()).all(|(ours, theirs)| (ours - theirs).abs() < 1e-5));
}

#[test]
fn an_exact_preconditioner_solves_a_bowl_in_one_step() {
    struct Bowl;
    impl Objective for Bowl {
        fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
            gradient.copy_from_slice(&[x[0], 1e6 * x[1]]);
            0.5 * (x[0] * x[0] + 1e6 * x[1] * x[1])
        }

        fn precondition(&self, vector: &mut [f64]) {
            vector[1] /= 1e6;
        }
    }
    let outcome = minimize(&mut Bowl, &mut [2.0, 4.0], Limits { iterations: 1, tolerance: 0.0 });
    assert_eq!((outcome.value, outcome.stop), (0.0, Stop::Exhausted));
}

//! L-BFGS with a caller's preconditioner as its first guess of the inverse Hessian.
//!
//! A decode evaluates its objective in tens of microseconds over thousands of parameters, so the
//! optimiser's own work counts: the history is kept in `f32` vectors, and the line search only
//! backtracks, which nearly always takes one evaluation.
//!
//! ```
//! use sketchmix_lbfgs::{Limits, Objective, minimize};
//!
//! struct Bowl;
//! impl Objective for Bowl {
//!     fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
//!         gradient[0] = 2.0 * (point[0] - 3.0);
//!         (point[0] - 3.0).powi(2)
//!     }
//! }
//! let mut point = [0.0];
//! minimize(&mut Bowl, &mut point, Limits { iterations: 20, tolerance: 0.0 });
//! assert!((point[0] - 3.0).abs() < 1e-6);
//! ```

use sketchmix_simd::{Isa, dispatch, padded};
use std::collections::VecDeque;

const HISTORY: usize = 12;
/// Progress is judged over this many iterations, since single steps vary a lot.
const WINDOW: usize = 5;
const BACKTRACKS: usize = 12;
const SUFFICIENT_DECREASE: f64 = 1e-4;

/// A smooth function to minimise.
pub trait Objective {
    /// Returns the value at `point` and writes the gradient. A value that is not finite shortens the step.
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64;

    /// Multiplies `vector` by a fixed positive definite guess of the inverse Hessian.
    fn precondition(&self, _vector: &mut [f64]) {}

    /// Shortens the parts of a proposed step that reach further than a quadratic model can be trusted.
    fn restrain(&self, _step: &mut [f32]) {}

    /// The size against which progress from `value` is judged.
    fn scale(&self, value: f64) -> f64 {
        value.abs()
    }
}

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most steps to take.
    pub iterations: usize,
    /// The least gain per step, as a share of [`Objective::scale`].
    pub tolerance: f64,
}

/// Why a descent ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Progress fell below the tolerance.
    Converged,
    /// No step lowered the value, as happens at the limit of its precision.
    Stalled,
    /// The iteration limit was reached.
    Exhausted,
}

/// The end of a descent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The value at the final point.
    pub value: f64,
    /// Why the descent ended.
    pub stop: Stop,
}

/// Moves `point` downhill.
pub fn minimize(objective: &mut impl Objective, point: &mut [f64], limits: Limits) -> Outcome {
    let mut gradient = vec![0.0; point.len()];
    let mut value = objective.evaluate(point, &mut gradient);
    let mut preconditioned = gradient.clone();
    objective.precondition(&mut preconditioned);
    let (mut trial, mut trial_gradient) = (point.to_vec(), gradient.clone());
    let mut history = History { isa: Isa::best(), pairs: VecDeque::new() };
    let mut values = vec![value];

    for _ in 0..limits.iterations {
        let mut direction = history.newton_step(&gradient, &preconditioned);
        objective.restrain(&mut direction[..point.len()]);
        let slope: f64 = gradient.iter().zip(&direction).map(|(g, &step)| -g * f64::from(step)).sum();
        let mut length = 1.0;
        let accepted = (0..if slope < 0.0 { BACKTRACKS } else { 0 }).find_map(|_| {
            for ((trial, start), &step) in trial.iter_mut().zip(&*point).zip(&direction) {
                *trial = start - length * f64::from(step);
            }
            let reached = objective.evaluate(&trial, &mut trial_gradient);
            if reached < value + SUFFICIENT_DECREASE * length * slope && trial_gradient.iter().all(|g| g.is_finite()) {
                return Some(reached);
            }
            let parabola_minimum = -0.5 * slope * length / (reached - value - slope * length);
            length *= if parabola_minimum > 0.1 { parabola_minimum.min(0.5) } else { 0.1 };
            None
        });
        let Some(reached) = accepted else {
            if history.pairs.is_empty() {
                return Outcome { value, stop: Stop::Stalled };
            }
            history.pairs.clear();
            continue;
        };

        let before = preconditioned.clone();
        preconditioned.copy_from_slice(&trial_gradient);
        objective.precondition(&mut preconditioned);
        history.push(
            difference(&trial, point),
            difference(&trial_gradient, &gradient),
            difference(&preconditioned, &before),
        );
        point.copy_from_slice(&trial);
        std::mem::swap(&mut gradient, &mut trial_gradient);
        value = reached;
        values.push(value);
        let earlier = values.iter().rev().nth(WINDOW);
        if earlier.is_some_and(|earlier| earlier - value < WINDOW as f64 * limits.tolerance * objective.scale(value)) {
            return Outcome { value, stop: Stop::Converged };
        }
    }
    Outcome { value, stop: Stop::Exhausted }
}

fn narrowed(values: impl ExactSizeIterator<Item = f64>) -> Vec<f32> {
    let length = padded(values.len());
    let mut vector = Vec::with_capacity(length);
    vector.extend(values.map(|value| value as f32));
    vector.resize(length, 0.0);
    vector
}

fn difference(after: &[f64], before: &[f64]) -> Vec<f32> {
    narrowed(after.iter().zip(before).map(|(after, before)| after - before))
}

/// One step and the change that it made to the gradient.
struct Pair {
    step: Vec<f32>,
    change: Vec<f32>,
    /// Kept so that each iteration applies the preconditioner only once.
    preconditioned_change: Vec<f32>,
    curvature: f64,
}

struct History {
    isa: Isa,
    pairs: VecDeque<Pair>,
}

impl History {
    fn push(&mut self, step: Vec<f32>, change: Vec<f32>, preconditioned_change: Vec<f32>) {
        let curvature = self.isa.dot(&step, &change);
        if curvature > 0.0 {
            self.pairs.truncate(HISTORY - 1);
            self.pairs.push_front(Pair { step, change, preconditioned_change, curvature });
        }
    }

    /// The two-loop recursion.
    fn newton_step(&self, gradient: &[f64], preconditioned: &[f64]) -> Vec<f32> {
        let (mut rest, mut step) = (narrowed(gradient.iter().copied()), narrowed(preconditioned.iter().copied()));
        let Some(newest) = self.pairs.front() else { return step };
        let mut shares = Vec::with_capacity(HISTORY);
        for pair in &self.pairs {
            let share = self.isa.dot(&pair.step, &rest) / pair.curvature;
            self.add_scaled(&mut rest, -share, &pair.change);
            self.add_scaled(&mut step, -share, &pair.preconditioned_change);
            shares.push(share);
        }
        let scale = (newest.curvature / self.isa.dot(&newest.change, &newest.preconditioned_change)) as f32;
        step.iter_mut().for_each(|value| *value *= scale);
        for (pair, share) in self.pairs.iter().zip(shares).rev() {
            let correction = share - self.isa.dot(&pair.change, &step) / pair.curvature;
            self.add_scaled(&mut step, correction, &pair.step);
        }
        step
    }

    fn add_scaled(&self, target: &mut [f32], factor: f64, source: &[f32]) {
        let factor = factor as f32;
        dispatch!(self.isa.level(), _ => target.iter_mut().zip(source).for_each(|(target, source)| *target += factor * source));
    }
}

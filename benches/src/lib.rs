//! Inputs that the benchmarks share.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sketchmix::{Layout, Learner, Rows, Sketch};

/// Row-major rows from `components` unit Gaussians whose means have variance 1.5·k^(1/d).
pub fn clusters(rows: usize, width: usize, components: usize) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let spread = (1.5 * (components as f64).powf(1.0 / width as f64)).sqrt();
    let means: Vec<f64> = (0..components * width).map(|_| spread * random.sample::<f64, _>(StandardNormal)).collect();
    means.iter().cycle().take(rows * width).map(|mean| mean + random.sample::<f64, _>(StandardNormal)).collect()
}

/// The sketch of ten-column `values` for ten clusters, in this size and layout.
pub fn sketch_of(values: &[f64], size: usize, layout: Layout) -> Sketch {
    let learner = Learner::new(10).size(size).layout(layout);
    learner.sketch(&Rows::new(values, 10).expect("ten columns"), None).expect("a valid plan")
}

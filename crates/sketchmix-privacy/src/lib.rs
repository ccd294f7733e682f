//! Differentially private sketches, for adding or removing one row.
//!
//! A [`PrivateSketcher`] sums rows on a grid, where one row's effect is exactly bounded, and gives
//! the sums out only once, with discrete noise from the operating system's entropy. The plan must
//! not depend on the private rows. This code has had no outside audit.
//!
//! ```
//! use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
//! use sketchmix_privacy::{Budget, PrivateSketcher};
//! use sketchmix_sketch::Sketch;
//!
//! // Scaled values are clipped to ±core_radius.
//! let frequencies = Frequencies::draw(Law::Gaussian, Layout::Product, 1, 32, 0);
//! let plan = Sketch::new(Plan { core_radius: 1.0, ..Plan::new(vec!["x".into()], frequencies) })?;
//! let mut sketcher = PrivateSketcher::new(&plan, Budget::new(1.0, 1e-6)?)?;
//! sketcher.add(&[0.5_f32; 100_000])?;
//! let sketch = sketcher.release()?;
//! assert!(sketch.rows().abs_diff(100_000) < 1000 && sketch.releases()[0].epsilon == 1.0);
//! # Ok::<(), sketchmix_privacy::Error>(())
//! ```

mod budget;
mod discrete;
mod guarantee;
mod release;

pub use budget::{Budget, Sensitivity, gaussian_multiplier};
pub use discrete::Noise;
pub use guarantee::Guarantee;
pub use release::PrivateSketcher;

/// Why a private sketch could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("epsilon is {0}, but must be between 0.0001 and 100")]
    Epsilon(f64),
    #[error("delta is {0}, but must be 0, or between 1e-100 and 0.1")]
    Delta(f64),
    #[error(
        "the plan allows at most epsilon {} and delta {:?}, but epsilon {} and delta {:?} were asked for",
        allowed.0, allowed.1, asked.0, asked.1
    )]
    OverBudget { asked: (f64, f64), allowed: (f64, f64) },
    #[error("a private sketch takes at most 64 columns under a projecting plan, and 2^36 rows")]
    TooLarge,
    #[error("the operating system gave no entropy: {0}")]
    Entropy(String),
    #[error(transparent)]
    Sketch(#[from] sketchmix_sketch::Error),
}

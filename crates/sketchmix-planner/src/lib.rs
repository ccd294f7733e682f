//! Chooses a sketch's [`Plan`]: its origin, projection, frequencies and size.
//!
//! The default runs a few Lloyd steps on a [`Pilot`], keeps the pooled covariance of the clusters
//! and discards their centres. That covariance sets the band of frequencies; coarser ones are added
//! until the whole extent of the rows is covered.
//!
//! ```
//! use sketchmix_planner::{Pilot, PlanOptions, plan};
//!
//! let rows: Vec<f64> = (0..2000).map(|index| f64::from(index % 17)).collect();
//! let pilot = Pilot::new(2, &[(&rows[..], None)], 0);
//! let plan = plan(vec!["x".into(), "y".into()], &pilot, &PlanOptions::new(3))?;
//! assert!(plan.fitted_to_rows && plan.frequencies.size() >= 512);
//! # Ok::<(), sketchmix_planner::Error>(())
//! ```
//!
//! [`Plan`]: sketchmix_frequencies::Plan

mod automatic;
mod bounds;
mod ladder;
mod options;
mod pilot;
mod projection;
mod published;
mod spread;

pub use automatic::{LEAST_PER_PARAMETER, plan};
pub use bounds::{column_bounds, plan_from_bounds};
pub use options::{MAX_COMPONENTS, MAX_FULL_COLUMNS, MAX_STABLE_COLUMNS, PlanOptions, RadialLaw, check_limits};
pub use pilot::{EXACT_ROWS, Pilot};
pub use published::estimate_variance;

/// Why no plan could be made.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("there are no usable rows to plan from: each is missing a value or has weight zero, or there are none")]
    NoRows,
    #[error("{what} is {value}, beyond the limit of {limit}")]
    Limit { what: String, value: usize, limit: usize },
    #[error("column '{column}' has a spread of {deviation:e}, outside the limits of 1e-100 and 1e100; rescale it")]
    Unit { column: String, deviation: f64 },
    #[error("{0}")]
    Option(String),
    #[error(transparent)]
    Sketch(#[from] sketchmix_sketch::Error),
}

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
mod error;
mod ladder;
mod options;
mod pilot;
mod prefix;
mod projection;
mod published;
mod spread;
mod tuning;

pub use automatic::plan;
pub use bounds::{column_bounds, plan_from_bounds};
pub use error::{BadOption, Error, Quantity};
pub use options::{MAX_COMPONENTS, MAX_FULL_COLUMNS, MAX_STABLE_COLUMNS, PlanOptions, RadialLaw, check_limits};
pub use pilot::Pilot;
pub use prefix::Prefix;
pub use published::estimate_variance;
pub use tuning::{EXACT_ROWS, LEAST_PER_PARAMETER};

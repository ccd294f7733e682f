//! From a sketch to a [`Density`] that can be kept, asked and drawn from, with its judgement.
//!
//! Real rows are not a mixture of k atoms, so fitting k atoms to their sketch does poorly. A density is a mixture of as many
//! Gaussians as the sketch's noise can justify. sketchmix-reduce then makes models of any size from it. A sketch that
//! cannot support one gets a [`Refusal`].
//!
//! ```
//! use sketchmix_density::Density;
//! use sketchmix_models::Kind;
//! # use sketchmix_planner::{Pilot, PlanOptions, plan};
//! # use sketchmix_sketch::{Sketch, Sketcher};
//! // A sketch of one column, with rows near 0, 10 and 20.
//! # let values: Vec<f64> = (0..3000).map(|row| f64::from(row % 3 * 10) + f64::from(row * 37 % 101) / 101.0).collect();
//! # let mut sketch = Sketch::new(plan(vec!["x".into()], &Pilot::new(1, &[(&values[..], None)], 0), &PlanOptions::new(3))?)?;
//! # Sketcher::new(&sketch).add(&mut sketch, &values, None)?;
//! let density = Density::decode(&sketch, Kind::Gmm, 3, 0)?;
//! assert!(density.agreement().unexplained() < 0.01);
//! let rows = density.sample(3000, 0);
//! assert!(rows.iter().filter(|&&row| row > 15.0).count().abs_diff(1000) < 30);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Where the rows really are such a mixture, [`fit_atoms`] fits k atoms of any family directly.

pub mod algebra;
mod atoms;
mod blobs;
mod density;
mod draws;
mod frame;
mod judge;
mod lifting;
mod moments;
mod refusal;
mod tuning;

pub use atoms::{FittedAtom, FittedAtoms, fit_atoms};
pub use blobs::{Blob, Blobs, Leftover};
pub use density::Density;
pub use frame::{Frame, Units};
pub use moments::scaled_covariance;
pub use refusal::Refusal;

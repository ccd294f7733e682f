//! Compressive mixture learning: one pass turns any number of rows into a small [`Sketch`], and
//! k-means centres or a mixture model are decoded from the sketch alone.
//!
//! ```
//! use sketchmix::{Learner, Rows};
//!
//! # let values: Vec<f32> = (0..6000).map(|i| (i / 2 % 3 * 10) as f32 + (i * 37 % 101) as f32 / 101.0).collect();
//! let fit = Learner::new(3).fit(&Rows::new(&values, 2)?)?;
//! let labels = fit.model.predict(&values)?;
//! # assert!(labels[0] != labels[1] && labels[0] == labels[3]);
//! # Ok::<(), sketchmix::Error>(())
//! ```
//!
//! The same in steps. Sketches of one plan merge and subtract, and any of them decodes to any model.
//!
//! ```
//! use sketchmix::{Kind, Learner, Rows};
//!
//! # let monday: Vec<f64> = (0..6000).map(|i| f64::from(i / 2 % 3 * 10) + f64::from(i * 37 % 101) / 101.0).collect();
//! # let tuesday = monday.clone();
//! let learner = Learner::new(3).model(Kind::Gmm);
//! let plan = learner.plan(&Rows::new(&monday, 2)?)?;
//! let mut week = learner.sketch(&Rows::new(&monday, 2)?, Some(&plan))?;
//! week.merge(&learner.sketch(&Rows::new(&tuesday, 2)?, Some(&plan))?)?;
//! let fit = learner.decode(&week)?;
//! assert!(fit.report.explained > 0.99);
//! # Ok::<(), sketchmix::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | sketch rows that arrive in batches | [`Learner::stream`] |
//! | read files | `Learner::fit_source` and its neighbours, with the `files` or `parquet` feature |
//! | choose k | [`Learner::sweep`] |
//! | test for drift | [`compare`] |
//! | publish a private sketch | [`Privacy`] |
//! | add a family of components | [`atoms::Atom`] and [`clompr`] |
//!
//! Work runs on the current rayon pool. Results do not depend on its size.

#[cfg(feature = "files")]
mod addition;
mod compare;
mod decode;
mod error;
mod fit;
#[cfg(feature = "files")]
mod groups;
mod learner;
mod privacy;
mod refine;
mod rows;
mod score;
#[cfg(feature = "files")]
mod source;
mod storage;
mod stream;
mod sweep;

#[cfg(feature = "files")]
pub use addition::Addition;
pub use compare::{ColumnChange, Comparison, compare};
pub use error::Error;
pub use fit::{Fit, Note, Report};
pub use learner::{Algorithm, Learner};
pub use privacy::Privacy;
pub use rows::Rows;
pub use score::MeanScore;
#[cfg(feature = "files")]
pub use source::{Watcher, for_each_batch};
pub use storage::{describe, load_model, load_sketch, merge_all, save_sketch, write_file};
pub use stream::Stream;
pub use sweep::Sweep;

pub use sketchmix_frequencies::Layout;
pub use sketchmix_models::{Fitted, Kind, Model, NO_LABEL};
pub use sketchmix_planner::RadialLaw;
pub use sketchmix_privacy::{Error as PrivacyError, Guarantee};
pub use sketchmix_simd::Real;
pub use sketchmix_sketch::{Error as SketchError, Sketch, Sketcher, Terms};
pub use sketchmix_store::Repeats;

#[cfg(feature = "files")]
pub use sketchmix_io as io;
pub use {
    nalgebra, sketchmix_atoms as atoms, sketchmix_clompr as clompr, sketchmix_frequencies as frequencies,
    sketchmix_models as models, sketchmix_planner as planner, sketchmix_store as store,
};

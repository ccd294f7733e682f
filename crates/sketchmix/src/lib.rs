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
//! | pass a matrix or, with the `ndarray` feature, an array | [`Table`] |
//! | sketch rows that arrive in batches | [`Learner::stream`] |
//! | read files | `Learner::fit_source` and its neighbours, with the `files` or `parquet` feature |
//! | choose k | [`Learner::sweep`] |
//! | make several models from one search | [`Learner::density`] and [`Learner::reduce`] |
//! | word an error's remedy | [`Advice`] |
//! | test for drift | [`compare`] |
//! | publish a private sketch | [`Privacy`] |
//! | add a family of components | [`atoms::Atom`] and [`Learner::decode_atoms`] |
//!
//! Work runs on the current rayon pool. Results do not depend on its size.

mod accumulator;
#[cfg(feature = "files")]
mod addition;
mod error;
#[cfg(feature = "files")]
mod groups;
mod learner;
mod misuse;
#[cfg(feature = "files")]
mod notes;
#[cfg(feature = "files")]
mod opening;
mod privacy;
#[cfg(feature = "files")]
mod source;
mod steps;
mod storage;
mod stream;

pub use error::Error;
pub use learner::Learner;
pub use misuse::Misuse;
pub use privacy::Privacy;
pub use storage::{load_model, load_plan, load_sketch, merge_all, save_plan, save_sketch, write_file};
pub use stream::Stream;
#[cfg(feature = "files")]
pub use {
    addition::Addition,
    notes::InputNote,
    sketchmix_io as io,
    source::{Watcher, for_each_batch},
};

pub use sketchmix_advice::Advice;
pub use sketchmix_clompr::Algorithm;
pub use sketchmix_density::{Density, Refusal};
pub use sketchmix_frequencies::{Layout, Plan};
pub use sketchmix_models::{Fitted, Kind, MeanScore, Model, NO_LABEL};
pub use sketchmix_planner::RadialLaw;
pub use sketchmix_privacy::{Error as PrivacyError, Guarantee};
pub use sketchmix_query::{ColumnChange, Comparison, compare, describe};
pub use sketchmix_reduce::{Fit, Note, Report, Sweep};
pub use sketchmix_rows::{Real, Rows, Table, Values};
pub use sketchmix_sketch::{Error as SketchError, Sketch, Sketcher};
pub use sketchmix_store::Repeats;

pub use {
    nalgebra, sketchmix_advice as advice, sketchmix_atoms as atoms, sketchmix_clompr as clompr,
    sketchmix_density as density, sketchmix_frequencies as frequencies, sketchmix_models as models,
    sketchmix_planner as planner, sketchmix_query as query, sketchmix_reduce as reduce, sketchmix_rows as rows,
    sketchmix_store as store,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

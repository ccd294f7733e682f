//! From a density or a sketch to a model of k components, and the choice of k.
//!
//! Lloyd or EM runs on draws from a [`Density`](sketchmix_density::Density), with restarts that the rows themselves would make
//! too slow. Stable mixtures and the published algorithms fit k atoms to the sketch directly, and PCA uses its moments.
//!
//! ```
//! use sketchmix_density::Density;
//! use sketchmix_models::Kind;
//! use sketchmix_reduce::Reducer;
//! # use sketchmix_planner::{Pilot, PlanOptions, plan};
//! # use sketchmix_sketch::{Sketch, Sketcher};
//! // A sketch of one column, with rows near 0, 10 and 20.
//! # let values: Vec<f64> = (0..3000).map(|row| f64::from(row % 3 * 10) + f64::from(row * 37 % 101) / 101.0).collect();
//! # let mut sketch = Sketch::new(plan(vec!["x".into()], &Pilot::new(1, &[(&values[..], None)], 0), &PlanOptions::new(3))?)?;
//! # Sketcher::new(&sketch).add(&mut sketch, &values, None)?;
//! let density = Density::decode(&sketch, Kind::Gmm, 3, 0)?;
//! let coarse = Reducer::new(2).reduce(&density)?;
//! let mixture = Reducer::new(3).model(Kind::Gmm).reduce(&density)?;
//! assert_eq!(coarse.model.centres().len(), 2);
//! assert!(mixture.model.weights().iter().all(|weight| (weight - 1.0 / 3.0).abs() < 0.01));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod centres;
mod direct;
mod error;
mod fit;
mod gaussians;
mod pca;
mod reducer;
mod reduction;
mod refine;
mod restarts;
mod span;
mod sweep;
mod tuning;

pub use error::{Error, Misuse};
pub use fit::{Fit, Note, Report};
pub use reducer::Reducer;
pub use refine::{Refiner, check_refinable};
pub use sweep::Sweep;

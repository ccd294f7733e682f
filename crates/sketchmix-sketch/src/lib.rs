//! The sketch: sums of exp(i ω·(x − origin)) over rows, with their count and moments.
//!
//! Everything in a [`Sketch`] is a sum, so sketches of one plan merge and subtract. A [`Sketcher`]
//! adds rows on all cores, in fixed blocks reduced in a fixed order: the thread count changes no
//! bit. Means of features are accurate to 1e-5, and typically to 1e-7.
//!
//! ```
//! use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
//! use sketchmix_sketch::{Sketch, Sketcher};
//!
//! let frequencies = Frequencies::draw(Law::Gaussian, Layout::Product, 2, 128, 0);
//! let mut sketch = Sketch::new(Plan::new(vec!["x".into(), "y".into()], frequencies))?;
//! Sketcher::new(&sketch).add(&mut sketch, &[0.0, 1.0, 2.0, 3.0], None)?;
//! let mut twice = Sketch::from_bytes(&sketch.to_bytes())?;
//! twice.merge(&sketch)?;
//! assert_eq!(twice.rows(), 4);
//! # Ok::<(), sketchmix_sketch::Error>(())
//! ```

mod block;
mod error;
mod features;
mod format;
mod ledger;
mod lifting;
mod moments;
mod sketch;
mod sketcher;
mod sums;

pub use error::{Error, Excess};
pub use format::{FORMAT_VERSION, MAGIC, write_atomically};
pub use ledger::Part;
pub use moments::Moments;
pub use sketch::{Release, Sketch};
pub use sketcher::{GRID, Sketcher};
pub use sums::Sums;

//! Sketch files and folders that never lose a row or count one twice.
//!
//! The rows behind a stored sketch may be gone, so only a sketch with rows ever replaces one. A folder
//! of `.sketch` files stands for their sum, and changes all at once or not at all, whatever other
//! processes do and even if this one is killed.
//!
//! ```
//! use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
//! use sketchmix_sketch::{Part, Sketch, Sketcher};
//! use sketchmix_store::{Repeats, append, load_sketch, save_sketch};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("week.sketch");
//! let plan = Sketch::new(Plan::new(vec!["x".into()], Frequencies::draw(Law::Gaussian, Layout::Dense, 1, 32, 0)))?;
//! let mut monday = plan.emptied();
//! Sketcher::new(&plan).add(&mut monday, &[1.0, 2.0, 4.0], None)?;
//! monday.record(Part::new(3, 0x5eed));
//!
//! assert!(append(&monday, &path, Repeats::Refuse)?);
//! assert!(!append(&monday, &path, Repeats::Refuse)?, "a retry changes nothing");
//! assert!(save_sketch(&plan, &path).is_err(), "a plan never replaces rows");
//! assert_eq!(load_sketch(&path)?.rows(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod folder;
mod groups;
mod names;
mod read;
mod write;

pub use error::{Error, Problem};
pub use folder::{finish_interrupted_write, is_sketch_name, sketches_in};
pub use groups::{Saved, append_groups, save_groups};
pub use read::{Holdings, load_plan, load_sketch, merge_all, read_if, subtract_all};
pub use write::{append, check_holds_no_rows, save_keeping_rows, save_sketch, update};

/// What to do with rows that are known to be in a sketch already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeats {
    /// Never count them again.
    #[default]
    Refuse,
    /// Count them each time.
    Allow,
}

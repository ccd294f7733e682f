//! Streams numeric rows from CSV, `.npy`, Parquet and Arrow inputs in bounded memory.
//!
//! A [`Source`] joins files, folders and pipes into one sequence of row-major [`Batch`]es. It
//! recognises formats by content and matches columns by name. Where an input can be read in two
//! ways it stops with an [`Error`] that names the place, and whose [remedy](sketchmix_advice::Advice) names the option
//! that settles it.
//!
//! A missing cell is NaN and its row stays in place. Batch boundaries depend only on the input,
//! never on the thread count or on how a pipe delivers its bytes. Parsing runs on the current
//! rayon pool.
//!
//! ```
//! use sketchmix_io::{ReadOptions, Source};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("weather.csv");
//! std::fs::write(&path, "city;rain;wind\nOslo;1,5;12\nLyon;0,25;7\n")?;
//!
//! let mut source = Source::open(&[path], &ReadOptions::default())?;
//! assert_eq!(source.columns(), ["rain", "wind"]);
//! assert_eq!(source.left_out(), ["city"]);
//! while let Some(batch) = source.next_batch()? {
//!     assert_eq!(batch.values.into_f64(), [1.5, 12.0, 0.25, 7.0]);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default features `arrow` and `parquet` add Arrow (IPC and in memory) and Parquet.

#[cfg(feature = "arrow")]
mod arrow;
mod batch;
mod bytes;
mod columns;
mod csv;
mod digest;
mod error;
mod input;
mod npy;
mod options;
mod reader;
mod remedies;
mod sample;
mod source;
mod spread;
mod table;

pub use batch::{Batch, Values};
pub use columns::are_row_indexes;
pub use digest::Digest;
pub use error::{CellFault, ColumnFault, Error, FormatFault, LineFault, MAX_COLUMNS, Place, Problem};
pub use input::{is_hidden_or_marker, list_inputs};
pub use options::ReadOptions;
pub use source::Source;

//! Tables in memory, from slices, nalgebra or ndarray, with weights and column names.
//!
//! The kernels read `f32` or `f64` row after row. Anything already in that order is borrowed, and
//! anything else is copied once. The `ndarray` feature adds that crate's arrays and views.
//!
//! ```
//! use sketchmix_rows::{Rows, Values};
//!
//! let rows = Rows::new(&[1.0, 2.0, 3.0, 4.0], 2)?.with_names(vec!["a".into(), "b".into()])?;
//! assert_eq!(*rows.select(&["b".into(), "a".into()])?, [2.0, 1.0, 4.0, 3.0]);
//!
//! let matrix = nalgebra::dmatrix![1.0, 2.0, 3.0; 4.0, 5.0, 6.0];
//! assert!(matrix.select(&["a".into(), "b".into()]).is_err(), "three columns are not two");
//! # Ok::<(), sketchmix_rows::Error>(())
//! ```

#[cfg(feature = "ndarray")]
mod arrays;
mod rows;
mod table;

pub use rows::{Rows, check_weights, unnamed, whole_rows};
pub use sketchmix_simd::Real;
pub use table::{Table, Values};

/// Why values do not make the table that is wanted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("{values} values do not make whole rows of {columns} columns")]
    Shape { values: usize, columns: usize },
    #[error("the rows have {found} columns, but {expected} are expected")]
    Width { found: usize, expected: usize },
    #[error("there are {names} names for {columns} columns")]
    NameCount { names: usize, columns: usize },
    #[error("two columns are named '{0}'")]
    RepeatedName(String),
    #[error("the rows have no column '{0}'")]
    NoColumn(String),
    #[error("there are {weights} weights for {rows} rows")]
    WeightCount { weights: usize, rows: usize },
    #[error("a row has the weight {0:?}; weights must be between 0 and 1e50, never negative or missing")]
    Weight(f64),
}

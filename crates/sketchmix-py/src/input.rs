//! NumPy arrays, as the facade takes them.

use crate::runtime::run;
use crate::wording::exception;
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use sketchmix::{Error, Real, Rows};

#[derive(FromPyObject)]
pub enum Array<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

/// A block of rows, with its optional weights and column names.
#[derive(FromPyObject)]
pub struct Block<'py>(pub Array<'py>, pub Option<PyReadonlyArray1<'py, f64>>, pub Option<Vec<String>>);

pub fn with_rows_of<T: Real + Element, R: Send>(
    array: &PyReadonlyArray2<T>,
    Block(_, weights, names): &Block,
    uses_threads: impl FnOnce(usize) -> bool,
    work: impl FnOnce(&Rows<T>) -> Result<R, Error> + Send,
) -> PyResult<R> {
    let (view, weights) = (array.as_array(), weights.as_ref().map(|weights| weights.as_slice()).transpose()?);
    let work = || {
        let rows = weights.into_iter().try_fold(Rows::from_array(view)?, Rows::with_weights)?;
        work(&names.clone().into_iter().try_fold(rows, Rows::with_names)?)
    };
    // Waking the pool takes longer than labelling a thousand rows.
    if uses_threads(view.nrows()) || !view.is_standard_layout() {
        run(array.py(), work)
    } else {
        array.py().detach(work).map_err(exception)
    }
}

/// Evaluates an expression on a block's [`Rows`], in their own precision and off the GIL.
/// It runs on the pool unless `$uses_threads` is false for their number.
macro_rules! with_rows {
    ($block:expr, $rows:ident => $body:expr) => {
        with_rows!($block, |_| true, $rows => $body)
    };
    ($block:expr, $uses_threads:expr, $rows:ident => $body:expr) => {
        match &$block.0 {
            $crate::input::Array::Double(array) => $crate::input::with_rows_of(array, &$block, $uses_threads, |$rows| $body),
            $crate::input::Array::Single(array) => $crate::input::with_rows_of(array, &$block, $uses_threads, |$rows| $body),
        }
    };
}
pub(crate) use with_rows;

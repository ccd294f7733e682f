//! ndarray's arrays and views as rows.

use crate::{Error, Rows, Table};
use ndarray::{ArrayBase, ArrayView2, Axis, Data, Ix2};
use rayon::prelude::*;
use sketchmix_simd::Real;

/// The rows that are transposed at a time, few enough to stay in the cache.
const GATHERED_ROWS: usize = 512;

impl<'a, T: Real> Rows<'a, T> {
    /// An array with one row per observation. It is borrowed if it is in standard layout.
    pub fn from_array(array: ArrayView2<'a, T>) -> Result<Self, Error> {
        let width = array.ncols();
        if let Some(values) = array.to_slice() {
            return Self::new(values, width);
        }
        let mut values = vec![T::default(); array.len()];
        values.par_chunks_mut(GATHERED_ROWS * width.max(1)).enumerate().for_each(|(piece, out)| {
            let first = piece * GATHERED_ROWS;
            let rows = array.slice_axis(Axis(0), (first..first + out.len() / width).into());
            for (index, column) in rows.columns().into_iter().enumerate() {
                column.iter().enumerate().for_each(|(row, &value)| out[row * width + index] = value);
            }
        });
        Self::checked(values.into(), width)
    }
}

impl<T: Real, S: Data<Elem = T>> Table for ArrayBase<S, Ix2> {
    type Value = T;

    fn as_rows(&self) -> Result<Rows<'_, T>, Error> {
        Rows::from_array(self.view())
    }
}

//! What can be passed as rows.

use crate::rows::whole_rows;
use crate::{Error, Rows};
use nalgebra::{Dim, IsContiguous, Matrix, RawStorage, Scalar};
use sketchmix_simd::Real;
use std::borrow::Cow;

/// Rows that know their width: [`Rows`], or a matrix or array with one row per observation.
pub trait Table {
    /// `f32` or `f64`.
    type Value: Real;

    /// The table as [`Rows`], borrowed if its layout allows.
    fn as_rows(&self) -> Result<Rows<'_, Self::Value>, Error>;
}

/// Rows for something whose columns are known: any [`Table`], or a flat slice of whole rows in those columns.
pub trait Values {
    /// `f32` or `f64`.
    type Value: Real;

    /// The values of `columns`, row after row. A table's width or names must match them.
    fn select(&self, columns: &[String]) -> Result<Cow<'_, [Self::Value]>, Error>;
}

impl<T: Real> Table for Rows<'_, T> {
    type Value = T;

    fn as_rows(&self) -> Result<Rows<'_, T>, Error> {
        Ok(self.borrowed())
    }
}

impl<T: Real + Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C> + IsContiguous> Table for Matrix<T, R, C, S> {
    type Value = T;

    fn as_rows(&self) -> Result<Rows<'_, T>, Error> {
        Rows::from_matrix(self)
    }
}

impl<R: Table> Values for R {
    type Value = R::Value;

    fn select(&self, columns: &[String]) -> Result<Cow<'_, [R::Value]>, Error> {
        self.as_rows()?.into_selection(columns)
    }
}

macro_rules! flat_values {
    ($({$($generics:tt)*} $flat:ty),*) => {$(
        impl<T: Real, $($generics)*> Values for $flat {
            type Value = T;

            fn select(&self, columns: &[String]) -> Result<Cow<'_, [T]>, Error> {
                whole_rows(&self[..], columns.len()).map(|_| Cow::Borrowed(&self[..]))
            }
        }
    )*};
}

flat_values!({} [T], {} &[T], {} Vec<T>, {} Box<[T]>, {} Cow<'_, [T]>, {const N: usize} [T; N]);

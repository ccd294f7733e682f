//! Rows in the order that the kernels read.

use crate::Error;
use nalgebra::{Dim, IsContiguous, Matrix, RawStorage, Scalar};
use sketchmix_simd::Real;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// Squares of weights up to this, summed over any number of rows, stay within `f64`.
const HEAVIEST: f64 = 1e50;

/// A table of `f32` or `f64`, with optional row weights and column names.
#[derive(Clone, Debug)]
pub struct Rows<'a, T: Real> {
    values: Cow<'a, [T]>,
    width: usize,
    weights: Option<&'a [f64]>,
    names: Option<Cow<'a, [String]>>,
}

/// The names of columns that have none: x0, x1, …
pub fn unnamed(width: usize) -> Vec<String> {
    (0..width).map(|index| format!("x{index}")).collect()
}

/// The number of rows that `values` make, if they make whole ones.
pub fn whole_rows<T>(values: &[T], columns: usize) -> Result<usize, Error> {
    if columns == 0 || !values.len().is_multiple_of(columns) {
        return Err(Error::Shape { values: values.len(), columns });
    }
    Ok(values.len() / columns)
}

/// Fails unless there is one usable weight for each of `rows` rows.
pub fn check_weights(weights: Option<&[f64]>, rows: usize) -> Result<(), Error> {
    let Some(weights) = weights else { return Ok(()) };
    if weights.len() != rows {
        return Err(Error::WeightCount { weights: weights.len(), rows });
    }
    let bad = weights.iter().find(|&&weight| !(0.0..=HEAVIEST).contains(&weight));
    bad.map_or(Ok(()), |&weight| Err(Error::Weight(weight)))
}

impl<'a, T: Real> Rows<'a, T> {
    /// Borrows row-major `values` of `width` columns.
    pub fn new(values: &'a [T], width: usize) -> Result<Self, Error> {
        Self::checked(values.into(), width)
    }

    /// A matrix with one row per observation. nalgebra stores columns, so it is copied unless it has only one.
    pub fn from_matrix<R: Dim, C: Dim, S>(matrix: &'a Matrix<T, R, C, S>) -> Result<Self, Error>
    where
        T: Scalar,
        S: RawStorage<T, R, C> + IsContiguous,
    {
        let ((height, width), stored) = (matrix.shape(), matrix.as_slice());
        if height <= 1 || width <= 1 {
            return Self::new(stored, width);
        }
        let row = |row: usize| (0..width).map(move |column| stored[column * height + row]);
        Self::checked((0..height).flat_map(row).collect(), width)
    }

    /// Borrows a matrix with one column per observation.
    pub fn from_columns<R: Dim, C: Dim, S>(matrix: &'a Matrix<T, R, C, S>) -> Result<Self, Error>
    where
        T: Scalar,
        S: RawStorage<T, R, C> + IsContiguous,
    {
        Self::new(matrix.as_slice(), matrix.nrows())
    }

    pub(crate) fn checked(values: Cow<'a, [T]>, width: usize) -> Result<Self, Error> {
        whole_rows(&values, width)?;
        Ok(Self { values, width, weights: None, names: None })
    }

    /// Gives each row a weight, which must not be negative.
    pub fn with_weights(self, weights: &'a [f64]) -> Result<Self, Error> {
        check_weights(Some(weights), self.values.len() / self.width)?;
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Names the columns, which are then matched to a plan's or a model's by name. Otherwise they are x0, x1, …
    pub fn with_names(self, names: Vec<String>) -> Result<Self, Error> {
        if names.len() != self.width {
            return Err(Error::NameCount { names: names.len(), columns: self.width });
        }
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Error::RepeatedName(name.clone()));
        }
        Ok(Self { names: Some(names.into()), ..self })
    }

    /// The values, row after row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The weight of each row, if they have any.
    pub fn weights(&self) -> Option<&'a [f64]> {
        self.weights
    }

    /// The column names.
    pub fn names(&self) -> Vec<String> {
        self.names.as_deref().map_or_else(|| unnamed(self.width), <[String]>::to_vec)
    }

    pub(crate) fn borrowed(&self) -> Rows<'_, T> {
        let names = self.names.as_deref().map(Cow::Borrowed);
        Rows { values: self.values().into(), width: self.width, weights: self.weights, names }
    }

    /// The values of `columns`: by name if both sides have names, and otherwise by position.
    pub(crate) fn into_selection(self, columns: &[String]) -> Result<Cow<'a, [T]>, Error> {
        // Names that only number the columns match by position, unless the rows have such names too.
        let is_positional =
            |names: &[String]| unnamed(columns.len()) == columns && !names.iter().any(|name| name == "x0");
        match self.names.as_deref() {
            Some(names) if names != columns && !is_positional(names) => {
                let places: HashMap<&String, usize> = names.iter().zip(0..).collect();
                let place =
                    |column: &String| places.get(column).copied().ok_or_else(|| Error::NoColumn(column.clone()));
                let places = columns.iter().map(place).collect::<Result<Vec<_>, _>>()?;
                Ok(self.values.chunks_exact(self.width).flat_map(|row| places.iter().map(|&at| row[at])).collect())
            }
            _ if self.width == columns.len() => Ok(self.values),
            _ => Err(Error::Width { found: self.width, expected: columns.len() }),
        }
    }
}

//! Rows held in memory.

use crate::Error;
use nalgebra::{DMatrix, Scalar};
use sketchmix_simd::Real;
use sketchmix_sketch::check_weights;
use std::borrow::Cow;

/// A table of `f32` or `f64`, with optional row weights and column names.
#[derive(Clone, Debug)]
pub struct Rows<'a, T: Real> {
    pub(crate) values: Cow<'a, [T]>,
    pub(crate) width: usize,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) names: Option<Vec<String>>,
}

pub(crate) fn unnamed(width: usize) -> Vec<String> {
    (0..width).map(|index| format!("x{index}")).collect()
}

impl<'a, T: Real> Rows<'a, T> {
    /// Borrows row-major `values` of `width` columns.
    pub fn new(values: &'a [T], width: usize) -> Result<Self, Error> {
        Self::checked(values.into(), width)
    }

    /// Copies a matrix that has one row per observation.
    pub fn from_matrix(matrix: &DMatrix<T>) -> Result<Self, Error>
    where
        T: Scalar,
    {
        Self::checked(Vec::from(matrix.transpose().data).into(), matrix.ncols())
    }

    fn checked(values: Cow<'a, [T]>, width: usize) -> Result<Self, Error> {
        if width == 0 || !values.len().is_multiple_of(width) {
            return Err(Error::Options(format!("{} values do not make whole rows of {width} columns", values.len())));
        }
        Ok(Self { values, width, weights: None, names: None })
    }

    /// Gives each row a weight, which must not be negative.
    pub fn with_weights(self, weights: &'a [f64]) -> Result<Self, Error> {
        check_weights(Some(weights), self.values.len() / self.width)?;
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Names the columns, which are then matched to a plan's by name. Otherwise they are x0, x1, …
    pub fn with_names(self, names: Vec<String>) -> Result<Self, Error> {
        if names.len() != self.width {
            return Err(Error::Options(format!("there are {} names for {} columns", names.len(), self.width)));
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            return Err(Error::Options(format!("two columns are named '{name}'; rename one")));
        }
        Ok(Self { names: Some(names), ..self })
    }

    /// The column names.
    pub fn names(&self) -> Vec<String> {
        self.names.clone().unwrap_or_else(|| unnamed(self.width))
    }

    /// The values of `columns`, row-major: by name if both sides have names, and otherwise by position.
    pub fn select(&self, columns: &[String]) -> Result<Cow<'_, [T]>, Error> {
        let is_positional =
            |names: &[String]| unnamed(columns.len()) == columns && !names.iter().any(|name| name == "x0");
        match &self.names {
            Some(names) if names != columns && !is_positional(names) => {
                let position = |column: &String| {
                    names
                        .iter()
                        .position(|name| name == column)
                        .ok_or_else(|| Error::Options(format!("the rows have no column '{column}'")))
                };
                let positions = columns.iter().map(position).collect::<Result<Vec<_>, _>>()?;
                Ok(self
                    .values
                    .chunks_exact(self.width)
                    .flat_map(|row| positions.iter().map(|&index| row[index]))
                    .collect())
            }
            _ if self.width == columns.len() => Ok(Cow::Borrowed(&self.values)),
            _ => {
                Err(Error::Options(format!("the rows have {} columns, but {} are expected", self.width, columns.len())))
            }
        }
    }
}

//! Consecutive rows in memory.

use std::ops::Range;

/// How many rows of this many cells make a batch of a few megabytes. A wide table gets more, for threads to share.
pub(crate) fn batch_rows(cells_per_row: usize) -> usize {
    let rows_in = |cells: usize| cells / cells_per_row.max(1);
    rows_in(400_000).max(rows_in(1_600_000).min(2048)).clamp(1, 65_536)
}

/// Row-major numbers. A missing cell is NaN; infinities are passed on as read.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// From a source whose chosen columns all fit `f32` exactly.
    F32(Vec<f32>),
    /// From any other source.
    F64(Vec<f64>),
}

impl Values {
    /// The numbers in double precision.
    pub fn into_f64(self) -> Vec<f64> {
        match self {
            Self::F32(values) => values.into_iter().map(f64::from).collect(),
            Self::F64(values) => values,
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::F32(values) => bytemuck::cast_slice(values),
            Self::F64(values) => bytemuck::cast_slice(values),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }
}

/// One or more consecutive rows of one input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// The number of rows.
    pub rows: usize,
    /// `rows` × columns numbers.
    pub values: Values,
    /// One weight per row, if a weight column was named.
    pub weights: Option<Vec<f64>>,
    /// For each text column, one string per row.
    pub text: Vec<Vec<String>>,
    /// The position of their input among the source's [digests](crate::Source::digests), if it takes them.
    pub input: usize,
}

impl Batch {
    /// A copy of some rows.
    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let width = self.values.len() / self.rows.max(1);
        let cells = rows.start * width..rows.end * width;
        Self {
            rows: rows.len(),
            values: match &self.values {
                Values::F32(values) => Values::F32(values[cells].to_vec()),
                Values::F64(values) => Values::F64(values[cells].to_vec()),
            },
            weights: self.weights.as_ref().map(|weights| weights[rows.clone()].to_vec()),
            text: self.text.iter().map(|column| column[rows.clone()].to_vec()).collect(),
            input: self.input,
        }
    }

    /// Joins batches of one table.
    pub(crate) fn concat(parts: Vec<Self>) -> Option<Self> {
        let cells: usize = parts.iter().map(|part| part.values.len()).sum();
        let mut parts = parts.into_iter();
        let mut whole = parts.next()?;
        match &mut whole.values {
            Values::F32(values) => values.reserve_exact(cells - values.len()),
            Values::F64(values) => values.reserve_exact(cells - values.len()),
        }
        for part in parts {
            whole.rows += part.rows;
            match (&mut whole.values, part.values) {
                (Values::F32(values), Values::F32(more)) => values.extend(more),
                (Values::F64(values), more) => values.extend(more.into_f64()),
                (Values::F32(_), Values::F64(_)) => unreachable!("a table keeps one precision"),
            }
            if let (Some(weights), Some(more)) = (&mut whole.weights, part.weights) {
                weights.extend(more);
            }
            for (column, more) in whole.text.iter_mut().zip(part.text) {
                column.extend(more);
            }
        }
        Some(whole)
    }

    /// Turns values and weights that equal `marker` into NaN.
    pub(crate) fn blank(&mut self, marker: f64) {
        fn replace<T: Copy + PartialEq>(values: &mut [T], from: T, to: T) {
            for value in values {
                *value = if *value == from { to } else { *value };
            }
        }
        match &mut self.values {
            Values::F32(values) => replace(values, marker as f32, f32::NAN),
            Values::F64(values) => replace(values, marker, f64::NAN),
        }
        if let Some(weights) = &mut self.weights {
            replace(weights, marker, f64::NAN);
        }
    }

    /// The position in `values` of the first NaN or infinity.
    pub(crate) fn first_non_finite(&self) -> Option<usize> {
        match &self.values {
            Values::F32(values) => values.iter().position(|value| !value.is_finite()),
            Values::F64(values) => values.iter().position(|value| !value.is_finite()),
        }
    }
}

//! Errors that name the file, the place and the remedy.

use std::{fmt, io, panic};

use crate::MAX_COLUMNS;

/// Why rows could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The list of inputs is empty.
    #[error("no input; give a file, a folder, or - for standard input")]
    NoInput,
    /// Something is wrong with one input.
    #[error("{file}: {problem}")]
    Input {
        /// The path, or a description such as "standard input".
        file: String,
        /// What is wrong with it.
        problem: Problem,
    },
}

/// What is wrong with one input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The system or a decompressor could not deliver the bytes.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input is damaged, or of a kind that is not supported.
    #[error("{0}")]
    Format(String),
    /// The input's columns do not match those wanted.
    #[error("{0}")]
    Columns(String),
    /// The input has more than [`MAX_COLUMNS`] columns.
    #[error("{0} columns are over the limit of {MAX_COLUMNS}; is the table transposed?")]
    TooManyColumns(u64),
    /// The input holds, or begins with, all the rows of another.
    #[error("its first {rows} rows repeat {}, and would count twice", earlier.as_deref().unwrap_or("an input that is already in the sketch"))]
    Repeat {
        /// The rows that are repeated.
        rows: u64,
        /// The other input, if it belongs to the same source.
        earlier: Option<String>,
    },
    /// A CSV line is malformed or ambiguous.
    #[error("line {line}: {reason}")]
    Line {
        /// The line, counted from 1.
        line: u64,
        /// The cause and the remedy.
        reason: String,
    },
    /// A cell cannot be used.
    #[error("{place}, column {column:?}: {reason}")]
    Cell {
        /// Where the cell's row is.
        place: Place,
        /// The name of the cell's column.
        column: String,
        /// The cause and the remedy.
        reason: String,
    },
}

/// Where a row is in its file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A line of a text file.
    Line(u64),
    /// A row of a binary table.
    Row(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

impl Problem {
    pub(crate) fn in_file(self, file: &str) -> Error {
        Error::Input { file: file.to_owned(), problem: self }
    }

    pub(crate) fn damaged(detail: impl fmt::Display) -> Self {
        Self::Format(format!("the data is damaged or cut short ({detail}); copy or export it again"))
    }
}

/// Calls into a third-party decoder, some of which panic on damaged bytes.
pub(crate) fn contain_panic<T>(decode: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    panic::catch_unwind(panic::AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(Problem::damaged("the decoder gave up")))
}

//! Errors that name the file, the place and the cause.

use std::{fmt, io, panic};

/// The most columns that an input may have, counting each element of a list.
pub const MAX_COLUMNS: usize = 65_536;
/// The longest CSV row.
pub(crate) const MAX_RECORD_BYTES: usize = 16 << 20;

/// Why rows could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The list of inputs is empty.
    #[error("there is no file or folder to read")]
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
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The text is the decoder's own.
    #[error("the data is damaged or cut short ({0})")]
    Damaged(String),
    /// The producer of record batches in memory failed.
    #[error("{0}")]
    Producer(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Format(#[from] FormatFault),
    #[error(transparent)]
    Columns(#[from] ColumnFault),
    /// `earlier` is the other input, if it belongs to the same source.
    #[error("its first {rows} rows repeat {}, and would count twice", earlier.as_deref().unwrap_or("an input that is already in the sketch"))]
    Repeat { rows: u64, earlier: Option<String> },
    /// `line` counts from 1.
    #[error("line {line}: {fault}")]
    Line { line: u64, fault: LineFault },
    #[error("{place}, column {column:?}: {fault}")]
    Cell { place: Place, column: String, fault: CellFault },
}

/// An input of a kind that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum FormatFault {
    #[error("the folder holds no data files")]
    EmptyFolder,
    #[error("this is a table in {0} format, whose files also hold deleted rows")]
    VersionedTable(&'static str),
    #[error("this is not CSV, .npy, Parquet or Arrow; text must be UTF-8, or UTF-16 with a byte-order mark")]
    Unknown,
    #[error("this is a zip archive, such as .xlsx or .npz")]
    Zip,
    #[error("only gzip and zstd are read directly")]
    Compression,
    #[error("this build lacks the {0} feature")]
    Feature(&'static str),
    #[error("{0} cannot be read from a pipe or an archive")]
    NeedsSeeking(&'static str),
    #[error("the file has another machine's byte order")]
    ByteOrder,
    #[error("more bytes follow the {0}")]
    TrailingBytes(&'static str),
    #[error("a further Arrow stream has other columns")]
    OtherSchema,
    #[error("the dtype {0:.80} is not a portable real number")]
    Dtype(String),
    #[error("the array's shape is {0:?}")]
    Shape(Vec<u64>),
    #[error("one mark cannot separate both decimals and thousands")]
    OneMark,
}

/// Columns that are not those wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum ColumnFault {
    #[error("the input is empty: no header and no rows")]
    Empty,
    #[error("{0} columns are over the limit of {MAX_COLUMNS}; is the table transposed?")]
    TooMany(u64),
    #[error("no numeric column to read among {}", listing(.0))]
    NoneNumeric(Vec<String>),
    #[error("no column {name:?}; the columns are {}", listing(columns))]
    Absent { name: String, columns: Vec<String> },
    #[error("column {0:?} is named twice")]
    Repeated(String),
    #[error("the numeric column {0:?} is not in the first input")]
    Unexpected(String),
    #[error("column {name:?} is of type {found}, not numbers or lists of one length")]
    Type { name: String, found: String },
    #[error("the lists in column {name:?} have {length} numbers, but {expected} are expected")]
    LongLists { name: String, length: usize, expected: usize },
    #[error("a column cannot be passed through as text ({0})")]
    Unprintable(String),
}

fn listing(columns: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = columns.iter().take(SHOWN).map(|name| format!("{name:.60?}")).collect();
    match columns.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A CSV line that is malformed or ambiguous.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum LineFault {
    #[error("expected {expected} cells but found {found}, starting {first:?}")]
    Width { expected: usize, found: usize, first: String },
    #[error("the rows have {expected} cells but this line has {found}")]
    HeaderWidth { expected: usize, found: usize },
    #[error("the line starting {} could be column names or a row", listing(.0))]
    HeaderOrRow(Vec<String>),
    #[error("a quote is never closed, or the row is over {} MB", MAX_RECORD_BYTES >> 20)]
    UnclosedQuote,
    #[error("a quote opens here, and the next one, {lines} lines on, does not end a cell")]
    StrayQuote { lines: u64 },
    #[error("a quote opens here and closes {lines} lines on, but those lines look like rows")]
    QuotedRows { lines: u64 },
    #[error("the last row seems to be a total")]
    Total,
}

/// A cell that cannot be used. Its text is cut to its start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum CellFault {
    #[error("{0:?} is not a number")]
    NotANumber(String),
    #[error("{0:?} could have a decimal mark or a thousands separator")]
    AmbiguousMark(String),
    #[error("{text:?} seems to have a thousands separator")]
    Thousands { text: String, mark: char },
    #[error("{0:?} does not have the decimal mark in use")]
    OtherDecimalMark(String),
    #[error("{0:?} has a thousands separator, a symbol or a unit")]
    Formatted(String),
    #[error("{0:?} is not valid UTF-8")]
    Encoding(String),
    #[error("the cell is missing or not finite")]
    Missing,
    #[error("the list has {found} numbers where others have {expected}")]
    ListLength { found: usize, expected: usize },
    #[error("the column is mostly numbers, but was left out because its first rows are not")]
    LateNumbers,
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
        Self::Damaged(detail.to_string())
    }
}

/// Calls into a third-party decoder, some of which panic on damaged bytes.
pub(crate) fn contain_panic<T>(decode: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    panic::catch_unwind(panic::AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(Problem::damaged("the decoder gave up")))
}

//! What to read, and how to settle ambiguous CSV.

/// Options for a [`Source`](crate::Source). The default reads every numeric column.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The columns to read, in this order. `None` takes every numeric column, less a row index
    /// saved by pandas or R, and less the `weight` and `text` columns.
    pub columns: Option<Vec<String>>,
    /// A column of row weights. They are passed on unchecked, with NaN where missing.
    pub weight: Option<String>,
    /// Columns passed through as text whatever their type. A null is the empty string.
    pub text: Vec<String>,
    /// Further markers of a missing cell. One that is a number matches by value in every format.
    pub missing: Vec<String>,
    /// Makes a missing or non-finite cell an error.
    pub strict: bool,
    /// Whether a CSV has a header. `None` detects it.
    pub header: Option<bool>,
    /// The byte between CSV cells; a space stands for any run of spaces. `None` detects it.
    pub delimiter: Option<u8>,
    /// Whether CSV numbers have a decimal comma. `None` detects it.
    pub decimal_comma: Option<bool>,
    /// The mark between thousands in CSV numbers. Without it, such a number is an error.
    pub thousands: Option<char>,
    /// Whether CSV quotes enclose cells. `None` takes them to, but refuses a cell whose lines look like rows.
    pub quotes: Option<bool>,
    /// Refuses a list that goes on past the elements in `columns`, as suits the columns of a plan or a model.
    pub whole_lists: bool,
}

impl ReadOptions {
    /// The `missing` markers that match by value.
    pub(crate) fn missing_numbers(&self) -> Vec<f64> {
        let number = |marker: &String| marker.trim().parse().ok();
        self.missing.iter().filter_map(number).collect()
    }
}

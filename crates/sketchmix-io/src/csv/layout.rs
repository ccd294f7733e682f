//! Everything needed to parse a file's rows.

use csv::ByteRecord;

use super::cell::Notation;
use super::dialect::Dialect;
use crate::columns::Schema;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub dialect: Dialect,
    pub notation: Notation,
    pub schema: Schema,
    /// The fewest cells that a row may have.
    pub required_cells: usize,
    /// The offset of the first row.
    pub start: usize,
    /// Some quoted cell spans lines, so a line start need not be a row start.
    pub has_multiline_cells: bool,
}

impl Layout {
    /// Whether a record has the cells of a row.
    pub fn fits(&self, cells: &ByteRecord) -> bool {
        cells.len() >= self.required_cells && cells.iter().skip(self.schema.columns.len()).all(<[u8]>::is_empty)
    }
}

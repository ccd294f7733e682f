//! Telling a cell of several lines from rows that a misplaced quote has joined.

use csv::ByteRecord;

use super::cell::Content;
use super::dialect::{Dialect, Extent, is_line_end};
use super::layout::Layout;
use crate::LineFault;
use crate::columns::Kind;

/// What is wrong with the quotes of the record at `extent`, if anything.
pub(super) fn quote_fault(layout: &Layout, text: &[u8], extent: Extent) -> Option<LineFault> {
    if !extent.spans_lines {
        return None;
    }
    let record = text[extent.start..extent.end].trim_ascii_end();
    let later = layout.dialect.count_lines(record);
    if extent.is_ill_closed {
        return Some(LineFault::StrayQuote { lines: later });
    }
    let lines = || record.split(|&byte| is_line_end(byte)).filter(|line| !line.is_empty());
    let mostly_rows = || 2 * lines().filter(|line| is_row(layout, line)).count() > lines().count();
    (layout.dialect.quotes.is_none() && mostly_rows()).then_some(LineFault::QuotedRows { lines: later })
}

/// Whether a line by itself has the table's width, and numbers where the table has them.
fn is_row(layout: &Layout, line: &[u8]) -> bool {
    let mut cells = ByteRecord::new();
    Dialect { exact_width: None, ..layout.dialect }.records(line).read(&mut cells);
    if !layout.fits(&cells) {
        return false;
    }
    let numeric = cells.iter().zip(&layout.schema.columns).filter(|(_, column)| column.kind == Kind::Number);
    let contents: Vec<_> = numeric
        .map(|(cell, _)| cell.strip_prefix(b"\"").or(cell.strip_suffix(b"\"")).unwrap_or(cell))
        .map(|cell| layout.notation.content(cell))
        .collect();
    !contents.contains(&Content::Word) && (contents.is_empty() || contents.contains(&Content::Number))
}

//! What spreadsheets leave below the last row.

use memchr::{memmem, memrchr};

use super::cell::trim;
use super::dialect::{Dialect, is_line_end};

/// The length of the text less final lines that hold only separators. Such lines between rows
/// are kept, since pandas writes a row of missing cells that way.
pub(super) fn length_without_padding(text: &[u8], dialect: Dialect) -> usize {
    let is_content = |&byte: &u8| !dialect.ends_cell(byte) && byte != b' ';
    let Some(last) = text.iter().rposition(is_content) else {
        return 0;
    };
    text[last..].iter().position(|&byte| is_line_end(byte)).map_or(text.len(), |end| last + end)
}

/// The offset of the last line, if it is the only one to be labelled as a total.
pub(super) fn find_total(text: &[u8], dialect: Dialect) -> Option<usize> {
    let text = text.trim_ascii_end();
    let start = memrchr(dialect.newline, text)? + 1;
    let label = text[start..].split(|&byte| byte == dialect.delimiter).next()?;
    let word = str::from_utf8(trim(label)).ok()?.trim_matches(['"', ':']).to_lowercase();
    let is_total = ["total", "totals", "grand total", "sum"].contains(&word.as_str());
    (is_total && memmem::find(&text[..start], label).is_none()).then_some(start)
}

//! The total that a spreadsheet may have below its last row.

use memchr::{memmem, memrchr};

use super::cell::trim;
use super::dialect::Dialect;

/// The offset of the last filled line, if it is the only one to be labelled as a total.
pub(super) fn find_total(text: &[u8], dialect: Dialect) -> Option<usize> {
    let text = &text[..=text.iter().rposition(|&byte| !dialect.ends_cell(byte) && byte != b' ')?];
    let start = memrchr(dialect.newline, text)? + 1;
    let label = text[start..].split(|&byte| byte == dialect.delimiter).next()?;
    let word = str::from_utf8(trim(label)).ok()?.trim_matches(['"', ':']).to_lowercase();
    let is_total = ["total", "totals", "grand total", "sum"].contains(&word.as_str());
    (is_total && memmem::find(&text[..start], label).is_none()).then_some(start)
}

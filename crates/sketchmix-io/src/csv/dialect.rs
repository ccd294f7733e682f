//! Dividing text into records and cells.
//!
//! The csv crate has no strict mode: it reads on past a misplaced quote, and so joins rows. Here each
//! quoted cell says how it ended, and the parser judges the ones that hold line breaks.

use csv::ByteRecord;
use memchr::{memchr, memchr_iter, memchr2};

use super::cell::trim;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces.
    pub delimiter: u8,
    /// The byte that ends a line: a carriage return only in files without line feeds.
    pub newline: u8,
    /// Whether a quote at the start of a cell opens a quoted cell. `Some(true)` follows RFC 4180 alone.
    pub quotes: Option<bool>,
    /// The width at which empty cells count: a blank line in a table of one column, or the gap
    /// between two spaces in a table that single spaces divide.
    pub exact_width: Option<usize>,
}

/// How a cell that starts with a quote is written.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    /// Quotes inside it are doubled.
    Doubled,
    /// They follow a backslash, as Spark writes them.
    Escaped,
    /// Text follows the closing quote, so the quotes are part of the text.
    Stray,
}

pub(super) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

fn has_line_end(text: &[u8]) -> bool {
    memchr2(b'\n', b'\r', text).is_some()
}

impl Dialect {
    pub fn count_lines(self, text: &[u8]) -> u64 {
        memchr_iter(self.newline, text).count() as u64
    }

    fn has_quotes(self) -> bool {
        self.quotes != Some(false)
    }

    pub fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte)
    }

    /// The text after the line end that it starts with.
    #[inline]
    pub fn after_line_end(self, text: &[u8]) -> Option<&[u8]> {
        match text {
            [b'\r', b'\n', rest @ ..] | [b'\r', b'\r', b'\n', rest @ ..] if self.newline == b'\n' => Some(rest),
            [b'\r' | b'\n', rest @ ..] => Some(rest),
            _ => None,
        }
    }

    /// The end of the record that holds the byte at `target`, in text that starts with a record.
    /// `None` if the text stops first.
    pub fn record_end(self, text: &[u8], target: usize) -> Option<usize> {
        let mut at = 0;
        loop {
            let from = at.max(target);
            let line_end = from + memchr(self.newline, text.get(from..)?)?;
            while at <= line_end {
                let Some(found) = memchr(b'"', &text[at..line_end]).filter(|_| self.has_quotes()) else {
                    return Some(line_end + 1);
                };
                // A quote within a cell, as in 5" pipe, is an ordinary character.
                let quote = at + found;
                let opens_cell = quote == 0 || self.ends_cell(text[quote - 1]);
                at = quote + if opens_cell { self.quoted(&text[quote..])?.0 } else { 1 };
            }
        }
    }

    /// The length, with both quotes, of the quoted part that the text starts with. `None` if it is never closed.
    fn quoted(self, text: &[u8]) -> Option<(usize, Quoting)> {
        let closes_cell = |length: usize| {
            let next = text[length..].iter().find(|&&byte| self.ends_cell(byte) || !byte.is_ascii_whitespace());
            next.is_none_or(|&byte| self.ends_cell(byte))
        };
        let doubled = doubled_length(text);
        if self.quotes.is_none()
            && !doubled.is_some_and(|length| closes_cell(length) && !has_line_end(&text[..length]))
            && let Some(length) = escaped_length(text).filter(|&length| closes_cell(length))
        {
            return Some((length, Quoting::Escaped));
        }
        doubled.map(|length| (length, if closes_cell(length) { Quoting::Doubled } else { Quoting::Stray }))
    }

    pub fn records(self, text: &[u8]) -> Records<'_> {
        Records { dialect: self, text, rest: text, unquoted: Vec::new() }
    }
}

fn doubled_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr(b'"', &text[at..])? + 1;
        if text.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}

/// Only within one line, so that a backslash never joins rows.
fn escaped_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match text[at..] {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\', ..] => at += 2,
            [] | [b'\r' | b'\n', ..] => return None,
            _ => at += 1,
        }
    }
}

/// Where a record lies in its text, and what its quotes held.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub start: usize,
    /// After its line end.
    pub end: usize,
    pub spans_lines: bool,
    /// Text follows a quote that closes a cell of several lines.
    pub is_ill_closed: bool,
}

pub(super) struct Records<'a> {
    dialect: Dialect,
    text: &'a [u8],
    rest: &'a [u8],
    unquoted: Vec<u8>,
}

impl Records<'_> {
    /// Fills `cells` with the next record that is not a blank line, trimmed.
    pub fn read(&mut self, cells: &mut ByteRecord) -> Option<Extent> {
        let dialect = self.dialect;
        while !self.rest.is_empty() {
            let start = self.rest;
            let mut extent = self.read_cells(cells, true);
            if dialect.exact_width == Some(cells.len()) {
                return Some(extent);
            }
            if dialect.delimiter == b' ' {
                self.rest = start;
                extent = self.read_cells(cells, false);
            }
            // pandas writes a missing cell of a one-column table as "", which is a row.
            if cells.len() > 1 || !cells.as_slice().is_empty() || start[0] == b'"' {
                return Some(extent);
            }
        }
        None
    }

    fn read_cells(&mut self, cells: &mut ByteRecord, keeps_empty: bool) -> Extent {
        let mut extent = Extent { start: self.text.len() - self.rest.len(), ..Extent::default() };
        cells.clear();
        loop {
            let (dialect, rest) = (self.dialect, self.rest);
            let (quoted_length, quoting) = match rest {
                // The first lines of a file may stop in the middle of a cell.
                [b'"', ..] if dialect.has_quotes() => {
                    dialect.quoted(rest).unwrap_or((if has_line_end(rest) { rest.len() } else { 0 }, Quoting::Stray))
                }
                _ => (0, Quoting::Stray),
            };
            let (quoted, after) = rest.split_at(quoted_length);
            let length = quoted_length + after.iter().position(|&byte| dialect.ends_cell(byte)).unwrap_or(after.len());
            if has_line_end(quoted) {
                extent.spans_lines = true;
                extent.is_ill_closed |= quoting == Quoting::Stray;
            }
            match (quoting, trim(&rest[..length])) {
                (Quoting::Stray, []) if !keeps_empty => {}
                (Quoting::Stray, cell) => cells.push_field(cell),
                _ => cells.push_field(self.unquote(quoted, quoting)),
            }
            self.rest = &rest[length..];
            match self.rest.strip_prefix(&[dialect.delimiter]) {
                Some(next) => self.rest = next,
                None => break,
            }
        }
        self.rest = self.dialect.after_line_end(self.rest).unwrap_or_default();
        Extent { end: self.text.len() - self.rest.len(), ..extent }
    }

    fn unquote(&mut self, quoted: &[u8], quoting: Quoting) -> &[u8] {
        let escape = if quoting == Quoting::Escaped { b'\\' } else { b'"' };
        let mut inner = &quoted[1..quoted.len() - 1];
        self.unquoted.clear();
        while let Some(at) = memchr(escape, inner) {
            let is_escape = inner.get(at + 1).is_some_and(|&next| next == b'"' || next == escape);
            let kept = at + usize::from(is_escape);
            self.unquoted.extend(inner[..at].iter().chain([&inner[kept]]));
            inner = &inner[kept + 1..];
        }
        self.unquoted.extend_from_slice(inner);
        self.unquoted.trim_ascii()
    }
}

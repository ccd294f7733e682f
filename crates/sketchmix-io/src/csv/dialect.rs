//! Dividing text into records and cells.

use memchr::{memchr, memchr_iter};

use super::cell::trim;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces.
    pub delimiter: u8,
    /// The byte that ends a line: a carriage return only in files without line feeds.
    pub newline: u8,
}

pub(super) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

impl Dialect {
    pub fn count_lines(self, text: &[u8]) -> u64 {
        memchr_iter(self.newline, text).count() as u64
    }

    pub fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte)
    }

    /// The end of the record that holds the byte at `target`, in text that starts with a record.
    /// `None` if the text stops first.
    pub fn record_end(self, text: &[u8], target: usize) -> Option<usize> {
        let mut at = 0;
        loop {
            let from = at.max(target);
            let line_end = from + memchr(self.newline, text.get(from..)?)?;
            while at <= line_end {
                let Some(quote) = memchr(b'"', &text[at..line_end]).map(|found| at + found) else {
                    return Some(line_end + 1);
                };
                // A quote within a cell, as in 5" pipe, is an ordinary character.
                let opens_cell = quote == 0 || self.ends_cell(text[quote - 1]);
                at = if opens_cell { quoted_end(text, quote)? } else { quote + 1 };
            }
        }
    }

    pub fn records(self, text: &[u8]) -> Records<'_> {
        let reader =
            csv::ReaderBuilder::new().delimiter(self.delimiter).has_headers(false).flexible(true).from_reader(text);
        Records { text, reader, raw: csv::ByteRecord::new(), drops_empty_cells: self.delimiter == b' ' }
    }
}

/// The position after the quote that closes the one at `open`.
fn quoted_end(text: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr(b'"', &text[at..])? + 1;
        if text.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}

pub(super) struct Records<'a> {
    text: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    raw: csv::ByteRecord,
    drops_empty_cells: bool,
}

impl Records<'_> {
    /// Fills `cells` with the next record that is not a blank line, trimmed, and gives its offset.
    pub fn read(&mut self, cells: &mut csv::ByteRecord) -> Option<usize> {
        loop {
            let previous_end = self.reader.position().byte() as usize;
            // A flexible reader of bytes in memory has no way to fail.
            self.reader.read_byte_record(&mut self.raw).ok().filter(|&found| found)?;
            let start = previous_end + self.text[previous_end..].iter().take_while(|&&byte| is_line_end(byte)).count();
            cells.clear();
            cells.extend(self.raw.iter().map(trim).filter(|cell| !(self.drops_empty_cells && cell.is_empty())));
            // pandas writes a missing cell of a one-column table as "", which is a row.
            let is_blank = cells.len() <= 1 && cells.as_slice().is_empty() && self.text.get(start) != Some(&b'"');
            if !is_blank && !cells.is_empty() {
                return Some(start);
            }
        }
    }
}

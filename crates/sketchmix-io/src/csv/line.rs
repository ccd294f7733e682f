//! The first records of a file, with what each cell holds.

use csv::ByteRecord;

use super::cell::{Content, Notation};
use super::dialect::{Dialect, Extent};
use crate::columns::Kind;
use crate::table::Tally;

/// One of the first records, with what each cell holds.
#[derive(Clone)]
pub(super) struct Line {
    pub extent: Extent,
    pub starts_quoted: bool,
    /// Counted from 1.
    pub number: u64,
    pub cells: ByteRecord,
    pub contents: Vec<Content>,
}

impl Line {
    pub fn has(&self, content: Content) -> bool {
        self.contents.contains(&content)
    }

    /// The number of cells, less trailing empty ones.
    pub fn filled_width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }

    /// Rows such as `#12,3.5` and `#N/A,3.5` are not comments.
    pub fn is_comment(&self) -> bool {
        match &self.cells[0] {
            [b'#'] | [b'#', b' ' | b'#', ..] => true,
            [b'#', ..] => self.contents[0] == Content::Word && !self.has(Content::Number),
            _ => false,
        }
    }
}

pub(super) fn read_lines(head: &[u8], dialect: Dialect, notation: &Notation, limit: usize) -> Vec<Line> {
    let mut records = dialect.records(head);
    let mut lines: Vec<Line> = Vec::new();
    let mut cells = ByteRecord::new();
    while lines.len() < limit
        && let Some(extent) = records.read(&mut cells)
    {
        let (from, number) = lines.last().map_or((0, 1), |line| (line.extent.start, line.number));
        let number = number + dialect.count_lines(&head[from..extent.start]);
        let contents = cells.iter().map(|cell| notation.content(cell)).collect();
        lines.push(Line { extent, starts_quoted: head[extent.start] == b'"', number, cells: cells.clone(), contents });
    }
    lines
}

/// What each of `width` columns mostly holds.
pub(super) fn find_kinds(rows: &[Line], width: usize) -> Vec<Kind> {
    let mut tallies = vec![Tally::default(); width];
    for line in rows.iter().filter(|line| !line.is_comment()) {
        for (tally, content) in tallies.iter_mut().zip(&line.contents) {
            tally.numbers += u64::from(*content == Content::Number);
            tally.words += u64::from(*content == Content::Word);
        }
    }
    tallies.iter().map(Tally::kind).collect()
}

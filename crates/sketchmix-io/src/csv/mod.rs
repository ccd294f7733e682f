//! Delimited text, read in blocks that are cut at record ends and parsed in parallel.

mod cell;
mod dialect;
mod footer;
mod header;
mod layout;
mod line;
mod quotes;
mod rows;
mod sniff;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr_iter, memrchr};
use rayon::prelude::*;

use self::footer::find_total;
use self::layout::Layout;
use self::rows::Parser;
use self::sniff::sniff;
use crate::batch::batch_rows;
use crate::bytes::{Bytes, Seekable};
use crate::columns::{Kind, Projection, Schema, check_width};
use crate::error::MAX_RECORD_BYTES;
use crate::spread::Spread;
use crate::table::{Chunk, Table};
use crate::{Batch, LineFault, Place, Problem, ReadOptions};

/// The text that the layout is read from, unless its lines are very long.
const HEAD_BYTES: usize = 128 << 10;
const HEAD_LINES: usize = 8;
/// The text in one parallel task.
const PIECE_BYTES: usize = 128 << 10;
const MAX_BLOCK_BYTES: usize = 6 << 20;

pub(crate) struct CsvTable {
    layout: Layout,
    text: Text,
    /// The length of the text at the start of the buffer that has been dealt with.
    parsed: usize,
    /// The number of lines before the buffer.
    lines_before: u64,
    parsed_lines: u64,
    line_bytes: f64,
    /// The file and the offset of its first row, if it can be sampled by seeking.
    body: Option<(Seekable, u64)>,
}

/// Decoded text, buffered.
struct Text {
    bytes: Bytes,
    buffer: Vec<u8>,
    is_finished: bool,
}

impl Text {
    /// Fills the buffer to exactly `length` unless the input ends, whatever sizes a pipe delivers.
    fn fill(&mut self, length: usize) -> Result<(), Problem> {
        let wanted = length.saturating_sub(self.buffer.len());
        if !self.is_finished && wanted > 0 {
            self.buffer.reserve_exact(wanted + 1);
            self.is_finished = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? < wanted;
        }
        Ok(())
    }

    /// Reads the first lines, and gives the byte that ends them and their length.
    fn fill_head(&mut self) -> Result<(u8, usize), Problem> {
        let mut length = HEAD_BYTES;
        loop {
            self.fill(length)?;
            let newline = if self.buffer.contains(&b'\r') && !self.buffer.contains(&b'\n') { b'\r' } else { b'\n' };
            if self.is_finished {
                return Ok((newline, self.buffer.len()));
            }
            if length >= MAX_RECORD_BYTES || memchr_iter(newline, &self.buffer).count() >= HEAD_LINES {
                let Some(last) = memrchr(newline, &self.buffer) else {
                    check_width(self.buffer.iter().filter(|byte| b",;\t".contains(byte)).count() as u64)?;
                    return Err(endless_record(1));
                };
                return Ok((newline, last + 1));
            }
            length *= 2;
        }
    }
}

fn endless_record(line: u64) -> Problem {
    Problem::Line { line, fault: LineFault::UnclosedQuote }
}

fn end_last_line(text: &mut Vec<u8>, newline: u8) {
    if text.last().is_some_and(|&last| last != newline) {
        text.push(newline);
    }
}

impl CsvTable {
    pub fn open(magic: &[u8], bytes: Bytes, file: Option<Seekable>, options: &ReadOptions) -> Result<Self, Problem> {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut text = Text { bytes: Box::new(decoded), buffer: Vec::new(), is_finished: false };
        let (newline, head_length) = text.fill_head()?;
        let head = &text.buffer[..head_length];
        let layout = sniff(head, newline, options)?;

        let (preamble, rows) = head.split_at(layout.start);
        // Offsets in the text are offsets in the file, after any mark, unless it was transcoded.
        // Seeking also needs every line start to be a row start.
        let mark_length = match magic {
            _ if layout.has_multiline_cells => None,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => None,
            [0xef, 0xbb, 0xbf, ..] => Some(3),
            _ => Some(0),
        };
        let mut table = Self {
            parsed: layout.start,
            lines_before: 0,
            parsed_lines: layout.dialect.count_lines(preamble),
            line_bytes: rows.len().max(1) as f64 / layout.dialect.count_lines(rows).max(1) as f64,
            body: file.clone().zip(mark_length.map(|length| (length + layout.start) as u64)),
            layout,
            text,
        };
        // A long run of comments or blank lines may hide rows beyond the head.
        table.layout.schema.has_rows |= !table.text.is_finished && !table.layout.schema.columns.is_empty();
        if file.is_none() {
            table.look_ahead()?;
        }
        Ok(table)
    }

    /// A stream cannot be read twice, so its first block settles columns that start out empty.
    fn look_ahead(&mut self) -> Result<(), Problem> {
        let columns = &self.layout.schema.columns;
        let watched: Vec<_> = (0..columns.len()).filter(|&at| columns[at].kind == Kind::Empty).collect();
        if watched.is_empty() {
            return Ok(());
        }
        let projection = Projection { watched, ..Projection::default() };
        if let Some(chunk) = self.parse_block(&projection, MAX_BLOCK_BYTES)? {
            for (&column, tally) in projection.watched.iter().zip(&chunk.tallies) {
                self.layout.schema.columns[column].kind = tally.kind();
            }
        }
        (self.parsed, self.parsed_lines) = (0, 0);
        Ok(())
    }

    /// Cuts the buffer at record ends. An unfinished tail is left for the next block.
    fn cut_pieces(&self) -> Vec<Range<usize>> {
        let (buffer, dialect) = (&self.text.buffer, self.layout.dialect);
        let mut pieces = Vec::new();
        let mut start = 0;
        while start < buffer.len() {
            let rest = &buffer[start..];
            let target = if self.text.is_finished { PIECE_BYTES.min(rest.len() - 1) } else { PIECE_BYTES };
            let Some(length) = dialect.record_end(rest, target) else {
                break;
            };
            pieces.push(start..start + length);
            start += length;
        }
        pieces
    }

    fn line_at(&self, offset: usize) -> u64 {
        self.lines_before + self.layout.dialect.count_lines(&self.text.buffer[..offset]) + 1
    }

    /// Drops the text already parsed, and reads until the buffer holds whole records.
    fn next_pieces(&mut self, mut block_bytes: usize) -> Result<Vec<Range<usize>>, Problem> {
        let dialect = self.layout.dialect;
        self.text.buffer.drain(..self.parsed);
        self.lines_before += self.parsed_lines;
        (self.parsed, self.parsed_lines) = (0, 0);
        loop {
            self.text.fill(block_bytes)?;
            let buffer = &mut self.text.buffer;
            if self.text.is_finished {
                end_last_line(buffer, dialect.newline);
            }
            let pieces = self.cut_pieces();
            if !pieces.is_empty() || self.text.buffer.is_empty() {
                return Ok(pieces);
            }
            if self.text.is_finished || block_bytes >= MAX_RECORD_BYTES {
                let mut start = 0;
                while let Some(length) = dialect.record_end(&self.text.buffer[start..], 0) {
                    start += length;
                }
                return Err(endless_record(self.line_at(start)));
            }
            block_bytes *= 2;
        }
    }

    fn parse_block(&mut self, projection: &Projection, block_bytes: usize) -> Result<Option<Chunk>, Problem> {
        let pieces = self.next_pieces(block_bytes)?;
        let (buffer, dialect) = (&self.text.buffer, self.layout.dialect);
        let parser = Parser::new(&self.layout, projection);
        let outcomes: Vec<_> = (pieces.par_iter())
            .map(|piece| {
                let text = &buffer[piece.clone()];
                let lines = dialect.count_lines(text);
                (lines, parser.parse(text, lines as usize))
            })
            .collect();
        let mut parts = Vec::with_capacity(pieces.len());
        for (piece, (lines, outcome)) in pieces.iter().zip(outcomes) {
            parts.push(outcome.map_err(|(offset, fault)| fault.on_line(self.line_at(piece.start + offset)))?);
            self.parsed = piece.end;
            self.parsed_lines += lines;
        }
        if self.text.is_finished
            && let Some(offset) = self.total_offset(buffer, projection)
        {
            return Err(Problem::Line { line: self.line_at(offset), fault: LineFault::Total });
        }
        Ok(Chunk::concat(parts))
    }

    /// A total would pass for a far outlier. It is sought only in a first column that is left out
    /// by default, so that naming the columns keeps a real row with that label.
    fn total_offset(&self, last_text: &[u8], projection: &Projection) -> Option<usize> {
        find_total(last_text, self.layout.dialect).filter(|_| projection.watched.contains(&0))
    }
}

impl Table for CsvTable {
    fn schema(&self) -> &Schema {
        &self.layout.schema
    }

    fn next_chunk(&mut self, projection: &Projection) -> Result<Option<Chunk>, Problem> {
        let rows = batch_rows(projection.values.len()) as f64;
        let block_bytes = ((rows * self.line_bytes) as usize).clamp(2 * PIECE_BYTES, MAX_BLOCK_BYTES);
        loop {
            match self.parse_block(projection, block_bytes)? {
                Some(chunk) if chunk.batch.rows == 0 => {}
                chunk => return Ok(chunk),
            }
        }
    }

    fn place_of(&self, row: usize) -> Place {
        Place::Line(self.line_at(Parser::offset_of_row(&self.layout, &self.text.buffer[..self.parsed], row)))
    }

    fn seekable_rows(&self) -> Option<u64> {
        let (file, start) = self.body.as_ref()?;
        Some((file.size.saturating_sub(*start) as f64 / self.line_bytes).ceil() as u64)
    }

    /// A run is the lines that start within a range of bytes, so long lines are not favoured.
    fn sample(&mut self, projection: &Projection, spread: Spread) -> Result<Vec<Batch>, Problem> {
        let Some((file, start)) = &self.body else {
            return Ok(Vec::new());
        };
        let (dialect, parser) = (self.layout.dialect, Parser::new(&self.layout, projection));
        let mut reader = BufReader::new(File::open(&file.path)?);
        let unparsed = || Problem::damaged("a sampled run does not parse");
        let (mut runs, mut text) = (Vec::new(), Vec::new());
        for range in spread.ranges(file.size.saturating_sub(*start)) {
            let mut at = range.start.saturating_sub(1);
            reader.seek(SeekFrom::Start(start + at))?;
            if range.start > 0 {
                at += reader.skip_until(dialect.newline)? as u64;
            }
            text.clear();
            while at + (text.len() as u64) < range.end && reader.read_until(dialect.newline, &mut text)? > 0 {}
            if start + at + text.len() as u64 == file.size && self.total_offset(&text, projection).is_some() {
                return Err(unparsed());
            }
            end_last_line(&mut text, dialect.newline);
            let is_whole = text.is_empty() || dialect.record_end(&text, text.len() - 1).is_some();
            let chunk = parser.parse(&text, 0).ok().filter(|_| is_whole);
            let batch = chunk.ok_or_else(unparsed)?.batch;
            runs.extend(Some(batch).filter(|batch| batch.rows > 0));
        }
        Ok(runs)
    }
}

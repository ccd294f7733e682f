//! Parsing whole records into numbers.

use csv::ByteRecord;

use super::cell::{Content, Decimal, boolean, shown, trim};
use super::layout::Layout;
use super::quotes::quote_fault;
use crate::columns::{Kind, Projection};
use crate::table::{Chunk, Tally};
use crate::{Batch, CellFault, LineFault, Place, Problem, Values};

/// Where one column's cells go.
#[derive(Clone, Default)]
struct Role {
    /// The position in the output row.
    value: Option<usize>,
    /// `value`, if the column has no other role and can be parsed without finding its end first.
    direct: Option<usize>,
    is_weight: bool,
    text: Vec<usize>,
    tally: Option<usize>,
}

/// What is wrong with a record.
#[derive(Debug, PartialEq)]
pub(super) enum Fault {
    Line(LineFault),
    Cell { column: String, fault: CellFault },
}

impl Fault {
    pub fn on_line(self, line: u64) -> Problem {
        match self {
            Self::Cell { column, fault } => Problem::Cell { place: Place::Line(line), column, fault },
            Self::Line(fault) => Problem::Line { line, fault },
        }
    }
}

pub(super) struct Parser<'a> {
    layout: &'a Layout,
    projection: &'a Projection,
    roles: Vec<Role>,
}

/// The rows parsed so far.
struct Rows {
    count: usize,
    values: Vec<f64>,
    weights: Vec<f64>,
    text: Vec<Vec<String>>,
    tallies: Vec<Tally>,
}

impl<'a> Parser<'a> {
    pub fn new(layout: &'a Layout, projection: &'a Projection) -> Self {
        let mut roles = vec![Role::default(); layout.schema.columns.len()];
        if let Some(column) = projection.weight {
            roles[column].is_weight = true;
        }
        for (slot, &column) in projection.text.iter().enumerate() {
            roles[column].text.push(slot);
        }
        for (slot, &column) in projection.watched.iter().enumerate() {
            roles[column].tally = Some(slot);
        }
        let has_points = layout.notation.decimal == Decimal::Point;
        for (slot, &column) in projection.values.iter().enumerate() {
            let role = &mut roles[column];
            role.value = Some(slot);
            role.direct = role.value.filter(|_| has_points && !role.is_weight && role.text.is_empty());
        }
        Self { layout, projection, roles }
    }

    /// Parses whole records. `lines` only sizes the output. A fault comes with the offset of its record.
    pub fn parse(&self, text: &[u8], lines: usize) -> Result<Chunk, (usize, Fault)> {
        let width = self.projection.values.len();
        let mut rows = self.no_rows((lines * width).min(text.len()));
        let plain_end = self.parse_plain(text, &mut rows);
        if plain_end < text.len() {
            rows.values.truncate(rows.count * width);
            rows.weights.truncate(rows.count);
            rows.text.iter_mut().for_each(|column| column.truncate(rows.count));
            self.parse_general(&text[plain_end..], &mut rows).map_err(|(offset, fault)| (plain_end + offset, fault))?;
        }
        Ok(self.chunk(rows))
    }

    fn no_rows(&self, capacity: usize) -> Rows {
        Rows {
            count: 0,
            values: Vec::with_capacity(capacity),
            weights: Vec::new(),
            text: vec![Vec::new(); self.projection.text.len()],
            tallies: vec![Tally::default(); self.projection.watched.len()],
        }
    }

    fn chunk(&self, Rows { count, values, weights, text, tallies }: Rows) -> Chunk {
        let weights = self.projection.weight.map(|_| weights);
        Chunk { batch: Batch { rows: count, values: Values::F64(values), weights, text, input: 0 }, tallies }
    }

    /// The fast path. Gives the offset of the first line with quotes, a comment or any
    /// irregularity, of which some cells may have been stored.
    fn parse_plain(&self, text: &[u8], rows: &mut Rows) -> usize {
        let mut rest = text;
        while !rest.is_empty() {
            if let Some(after) = self.layout.dialect.after_line_end(rest).filter(|_| self.roles.len() > 1) {
                rest = after;
            } else if let Some(after) = self.parse_plain_row(rest, rows) {
                rows.count += 1;
                rest = after;
            } else {
                break;
            }
        }
        text.len() - rest.len()
    }

    #[inline]
    fn parse_plain_row<'t>(&self, line: &'t [u8], rows: &mut Rows) -> Option<&'t [u8]> {
        let dialect = self.layout.dialect;
        let skip_spaces = |text: &'t [u8]| &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
        let start = rows.values.len();
        rows.values.resize(start + self.projection.values.len(), f64::NAN);
        let mut rest = line;
        for (column, role) in self.roles.iter().enumerate() {
            if column > 0 {
                rest = rest.strip_prefix(&[dialect.delimiter])?;
            }
            if rest.first() == Some(&b' ') {
                rest = skip_spaces(rest);
            }
            if let Some(slot) = role.direct
                && let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(rest)
                && let Some(after @ [next, ..]) = rest.get(length..)
                && dialect.ends_cell(*next)
            {
                rows.values[start + slot] = value;
                rest = after;
                continue;
            }
            let (cell, after) = rest.split_at(rest.iter().position(|&byte| dialect.ends_cell(byte))?);
            rest = after;
            match trim(cell) {
                _ if cell.first() == Some(&b'"') => return None,
                [b'#', ..] if column == 0 => return None,
                [] if dialect.delimiter == b' ' => return None,
                cell => self.store(column, cell, rows).ok()?,
            }
        }
        rest = skip_spaces(rest.strip_prefix(&[dialect.delimiter]).unwrap_or(rest));
        dialect.after_line_end(rest)
    }

    fn parse_general(&self, text: &[u8], rows: &mut Rows) -> Result<(), (usize, Fault)> {
        let mut records = self.layout.dialect.records(text);
        let mut cells = ByteRecord::new();
        while let Some(extent) = records.read(&mut cells) {
            let offset = extent.start;
            if let Some(fault) = quote_fault(self.layout, text, extent) {
                return Err((offset, Fault::Line(fault)));
            }
            if self.is_skipped(&cells) {
                continue;
            }
            if !self.layout.fits(&cells) {
                let fault =
                    LineFault::Width { expected: self.roles.len(), found: cells.len(), first: shown(&cells[0]) };
                return Err((offset, Fault::Line(fault)));
            }
            rows.values.resize(rows.values.len() + self.projection.values.len(), f64::NAN);
            for (column, described) in self.layout.schema.columns.iter().enumerate() {
                self.store(column, cells.get(column).unwrap_or_default(), rows)
                    .map_err(|fault| (offset, Fault::Cell { column: described.name.clone(), fault }))?;
            }
            rows.count += 1;
        }
        Ok(())
    }

    /// Whether the record is a comment or a stray run of separators, rather than a row.
    fn is_skipped(&self, cells: &ByteRecord) -> bool {
        let starts_with_number = || self.layout.schema.columns[0].kind == Kind::Number;
        match &cells[0] {
            [b'#'] | [b'#', b' ' | b'#', ..] if starts_with_number() && !is_overflow(&cells[0]) => true,
            [b'#', ..] => !self.layout.fits(cells),
            _ => cells.as_slice().is_empty() && !self.layout.fits(cells),
        }
    }

    /// The offset of a row in text that has parsed without fault.
    pub fn offset_of_row(layout: &Layout, text: &[u8], row: usize) -> usize {
        let projection = Projection::default();
        let parser = Parser::new(layout, &projection);
        let mut records = layout.dialect.records(text);
        let mut cells = ByteRecord::new();
        let offsets = std::iter::from_fn(|| Some((records.read(&mut cells)?.start, parser.is_skipped(&cells))));
        offsets.filter(|(_, is_skipped)| !is_skipped).nth(row).map_or(0, |(offset, _)| offset)
    }

    /// Puts a trimmed cell where its role says, in the row being parsed.
    fn store(&self, column: usize, cell: &[u8], rows: &mut Rows) -> Result<(), CellFault> {
        let (role, notation) = (&self.roles[column], &self.layout.notation);
        if role.value.is_some() || role.is_weight {
            let allows_booleans = || self.layout.schema.columns[column].kind != Kind::Number;
            let value = (notation.value(cell).or_else(|| boolean(cell).filter(|_| allows_booleans())))
                .ok_or_else(|| notation.refusal(cell))?;
            if let Some(slot) = role.value {
                rows.values[rows.count * self.projection.values.len() + slot] = value;
            }
            if role.is_weight {
                rows.weights.push(value);
            }
        }
        for &slot in &role.text {
            // Replacing the bad bytes could merge distinct keys.
            let text = str::from_utf8(cell).map_err(|_| CellFault::Encoding(shown(cell)))?;
            rows.text[slot].push(text.to_owned());
        }
        if let Some(slot) = role.tally {
            match notation.content(cell) {
                Content::Number => rows.tallies[slot].count_number(rows.count),
                Content::Word => rows.tallies[slot].words += 1,
                Content::Missing => {}
            }
        }
        Ok(())
    }
}

/// Whether the cell is the `####` that a spreadsheet shows for a number too wide for its column.
fn is_overflow(cell: &[u8]) -> bool {
    cell.len() > 2 && cell.iter().all(|&byte| byte == b'#')
}

#[cfg(test)]
#[path = "rows_tests.rs"]
mod tests;

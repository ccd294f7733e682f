//! Working out a file's layout from its first lines.

use std::collections::BTreeMap;

use super::cell::{Content, Decimal, Notation, could_be_thousands, proven_mark};
use super::dialect::Dialect;
use super::header::{Heading, find_heading};
use super::layout::Layout;
use super::line::{Line, find_kinds, read_lines};
use super::quotes::quote_fault;
use crate::columns::{Column, Kind, Schema, check_width};
use crate::{FormatFault, Problem, ReadOptions};

/// In order of preference. A comma or a space may also be part of a number, so they come last.
const DELIMITERS: [u8; 5] = *b"\t;|, ";
const DELIMITER_RECORDS: usize = 200;
const LAYOUT_RECORDS: usize = 2000;

/// The most common number of cells. Rows follow titles, so a tie goes to the later line.
fn usual_width(lines: &[Line]) -> usize {
    let mut votes = BTreeMap::<usize, (usize, usize)>::new();
    for line in lines.iter().filter(|line| !line.is_comment()) {
        let vote = votes.entry(line.cells.len()).or_default();
        *vote = (vote.0 + 1, line.extent.start);
    }
    let usual = votes.into_iter().max_by_key(|&(_, vote)| vote).map(|(width, _)| width);
    // With comments alone, the last may be the header of an empty table.
    usual.or(lines.last().map(|line| line.uncommented().cells.len())).unwrap_or(0)
}

/// How well a delimiter explains the lines: by rows of one width, and by cells that are numbers.
fn fitness(delimiter: u8, lines: &[Line]) -> Option<f64> {
    let width = usual_width(lines);
    let rows = || lines.iter().filter(|line| !line.is_comment());
    let regular: Vec<_> = rows().filter(|line| line.cells.len() == width).collect();
    let numeric: Vec<_> = regular.iter().filter(|line| line.has(Content::Number)).collect();
    let words = numeric.iter().flat_map(|line| &line.contents).filter(|&&content| content == Content::Word);
    let purity = if numeric.is_empty() { 0.0 } else { 1.0 - words.count() as f64 / (numeric.len() * width) as f64 };
    let regularity = regular.len() as f64 / rows().count().max(1) as f64;
    // Spaces occur in ordinary text and as padding, so they win only clearly or by default.
    let handicap = match delimiter {
        b' ' if purity < 0.9 => 1.0,
        b' ' => 0.1,
        _ => 0.0,
    };
    (width > 1).then_some(regularity + purity - handicap)
}

/// The dialect with this delimiter. pandas divides cells by single spaces, and leaves a missing one empty.
fn with_delimiter(delimiter: u8, head: &[u8], dialect: Dialect, notation: &Notation) -> Dialect {
    let dialect = Dialect { delimiter, ..dialect };
    if delimiter != b' ' {
        return dialect;
    }
    let lines = |dialect| read_lines(head, dialect, notation, DELIMITER_RECORDS);
    let width = lines(dialect).iter().map(|line| line.cells.len()).max();
    let exact = Dialect { exact_width: width, ..dialect };
    if lines(exact).iter().all(|line| Some(line.cells.len()) == width) { exact } else { dialect }
}

fn find_delimiter(head: &[u8], dialect: Dialect, notation: &Notation) -> u8 {
    if let [b's', b'e', b'p', b'=', declared, b'\r' | b'\n', ..] = head {
        return *declared;
    }
    let commas_are_decimal = notation.decimal == Decimal::Comma && !head.contains(&b'"');
    let mut best = (f64::NEG_INFINITY, if commas_are_decimal { b';' } else { b',' });
    for delimiter in DELIMITERS {
        if head.contains(&delimiter) && !(delimiter == b',' && commas_are_decimal) {
            let lines =
                read_lines(head, with_delimiter(delimiter, head, dialect, notation), notation, DELIMITER_RECORDS);
            best = fitness(delimiter, &lines).filter(|&score| score > best.0).map_or(best, |score| (score, delimiter));
        }
    }
    best.1
}

fn find_decimal(rows: &[Line], delimiter: u8) -> Decimal {
    let cells = || rows.iter().flat_map(|line| &line.cells);
    let proofs = |mark| cells().filter(|cell| proven_mark(cell) == Some(mark)).count();
    let (points, commas) = (proofs(b'.'), proofs(b','));
    // Only semicolons suggest a locale in which 1.234 is over a thousand.
    let points_are_usual = || delimiter != b';' && cells().any(|cell| could_be_thousands(cell) && cell.contains(&b'.'));
    if commas > points {
        Decimal::Comma
    } else if points > 0 || delimiter == b',' || points_are_usual() {
        Decimal::Point
    } else {
        Decimal::Unsettled
    }
}

/// The decimal mark that the options name, or imply by giving the other mark to thousands.
fn given_decimal(options: &ReadOptions) -> Result<Option<Decimal>, Problem> {
    let implied = options.thousands.filter(|mark| ".,".contains(*mark)).map(|mark| mark == '.');
    if options.decimal_comma.zip(implied).is_some_and(|(named, implied)| named != implied) {
        return Err(FormatFault::OneMark.into());
    }
    Ok(options.decimal_comma.or(implied).map(|comma| if comma { Decimal::Comma } else { Decimal::Point }))
}

fn name_columns(names: &[String], kinds: &[Kind]) -> Vec<Column> {
    let column = |(position, name): (usize, &String)| match name.as_str() {
        "" => Column::named(&format!("Unnamed: {position}"), kinds[position]),
        name => Column::named(name, kinds[position]),
    };
    names.iter().enumerate().map(column).collect()
}

/// Reads the layout from whole lines at the start of a file.
pub(super) fn sniff(head: &[u8], newline: u8, options: &ReadOptions) -> Result<Layout, Problem> {
    let start = &head[..head.len().min(1024)];
    if start.iter().filter(|&&byte| byte < b'\t' && Some(byte) != options.delimiter).count() * 50 > start.len().max(100)
    {
        return Err(FormatFault::Unknown.into());
    }
    let given = given_decimal(options)?;
    let decimal = given.unwrap_or(Decimal::Unsettled);
    let mut notation = Notation { decimal, thousands: options.thousands, markers: options.missing.clone() };
    let dialect = Dialect { delimiter: b',', newline, quotes: options.quotes, exact_width: None };
    let delimiter = options.delimiter.unwrap_or_else(|| find_delimiter(head, dialect, &notation));
    let mut dialect = with_delimiter(delimiter, head, dialect, &notation);

    let mut lines = read_lines(head, dialect, &notation, LAYOUT_RECORDS);
    if head.starts_with(b"sep=") {
        lines.remove(0);
    }
    let width = check_width(usual_width(&lines) as u64)?;
    let Heading { names, is_unnamed, first_row } = find_heading(&lines, width, delimiter, options.header)?;
    let (preamble, rows) = lines.split_at(first_row);
    let has_header = names.is_some();
    notation.decimal = given.unwrap_or_else(|| find_decimal(rows, delimiter));

    let kinds = find_kinds(rows, width.max(names.as_ref().map_or(0, Vec::len)));
    let (columns, required_cells) = match names {
        Some(mut names) => {
            names.resize(kinds.len(), String::new());
            // Trailing separators add no columns.
            while names.pop_if(|name| name.is_empty()).is_some() {}
            let filled = kinds.iter().rposition(|&kind| kind != Kind::Empty).map_or(0, |last| last + 1);
            names.resize(names.len().max(filled.min(width)), String::new());
            (name_columns(&names, &kinds), names.len())
        }
        None => {
            let columns = kinds.iter().enumerate().map(|(at, &kind)| Column::unnamed(at, kind)).collect();
            (columns, width - usize::from(width > 1 && kinds.last() == Some(&Kind::Empty)))
        }
    };
    let mut start = rows.first().map_or(head.len(), |line| line.extent.start);
    // In a table of one column a blank line is a missing cell, unless it only sets a title apart.
    if columns.len() == 1 {
        dialect.exact_width = Some(1);
        if has_header || first_row == 0 && !head.starts_with(b"sep=") {
            start = preamble.last().map_or(0, |line| line.extent.end);
        }
    }
    let has_rows = rows.iter().any(|line| !line.is_comment()) || rows.is_empty() && start < head.len();
    let layout = Layout {
        dialect,
        notation,
        schema: Schema {
            has_guessed_header: has_header && options.header.is_none(),
            ..Schema::new(columns, is_unnamed, has_rows)
        },
        required_cells,
        start,
        has_multiline_cells: rows.iter().any(|line| line.extent.spans_lines),
    };
    // The rows are checked as they are parsed, but a title or header could hide some too.
    match preamble.iter().find_map(|line| Some((line.number, quote_fault(&layout, head, line.extent)?))) {
        Some((line, fault)) => Err(Problem::Line { line, fault }),
        None => Ok(layout),
    }
}

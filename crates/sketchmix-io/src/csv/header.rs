//! Telling titles, comments and the header from the rows.

use std::collections::HashSet;

use super::cell::{Content, shown};
use super::line::{Line, find_kinds};
use crate::columns::Kind;
use crate::{LineFault, Problem};

pub(super) struct Heading {
    pub names: Option<Vec<String>>,
    /// There are no names, or only pandas' 0, 1, 2.
    pub is_unnamed: bool,
    /// The position among the lines of the first row.
    pub first_row: usize,
}

impl Line {
    /// The line without its comment sign.
    pub fn uncommented(&self) -> Self {
        let first = &self.cells[0];
        let first = first[first.iter().take_while(|&&byte| byte == b'#').count()..].trim_ascii();
        let dropped = usize::from(first.is_empty());
        let cells = [first].into_iter().chain(self.cells.iter().skip(1)).skip(dropped).collect();
        Self { cells, contents: self.contents[dropped..].to_vec(), ..*self }
    }

    fn names(&self) -> Vec<String> {
        self.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
    }

    fn integer(&self, column: usize) -> Option<i64> {
        str::from_utf8(self.cells.get(column)?).ok()?.parse().ok()
    }

    fn refuse(&self, fault: LineFault) -> Problem {
        Problem::Line { line: self.number, fault }
    }

    fn ambiguous(&self) -> Problem {
        self.refuse(LineFault::HeaderOrRow(self.cells.iter().take(4).map(shown).collect()))
    }

    /// The number of empty cells that it starts with, which in a header lie over a row index.
    fn index_cells(&self) -> usize {
        self.cells.iter().take_while(|cell| cell.is_empty()).count()
    }
}

/// What the rows look like, judged by the later lines, which are clear of any titles.
struct Shape {
    width: usize,
    /// The width less trailing columns that are empty.
    filled_width: usize,
    numeric: Vec<usize>,
}

impl Shape {
    fn new(lines: &[Line], width: usize) -> Self {
        let content: Vec<_> = lines.iter().filter(|line| !line.is_comment() && line.filled_width() > 0).collect();
        let later: Vec<Line> = content[content.len() / 2..].iter().map(|&line| line.clone()).collect();
        let kinds = find_kinds(&later, width);
        Self {
            width,
            filled_width: later.iter().map(Line::filled_width).max().unwrap_or(width).min(width),
            numeric: (0..width).filter(|&column| kinds[column] == Kind::Number).collect(),
        }
    }

    fn fits(&self, line: &Line) -> bool {
        line.cells.len() >= self.filled_width && line.filled_width() <= self.width
    }

    fn has_in_numeric(&self, line: &Line, content: Content) -> bool {
        self.numeric.iter().any(|&column| line.contents.get(column) == Some(&content))
    }

    fn is_clean_row(&self, line: &Line) -> bool {
        self.fits(line)
            && !line.is_comment()
            && self.has_in_numeric(line, Content::Number)
            && !self.has_in_numeric(line, Content::Word)
    }

    /// Spreadsheets pad a title with empty cells; a header fills most of them, or all but an index.
    fn is_full(&self, line: &Line) -> bool {
        let blanks = line.cells.iter().take(self.filled_width).skip(1).filter(|cell| cell.is_empty());
        self.fits(line) && line.filled_width() > 0 && 2 * blanks.count() < self.filled_width
    }

    fn could_be_header(&self, line: &Line) -> bool {
        self.is_full(line)
            && !line.is_comment()
            && (self.numeric.is_empty() || self.has_in_numeric(line, Content::Word))
    }

    /// Whether the line has numbers, and otherwise only signs such as `?`, over the numeric columns.
    fn is_row_with_markers(&self, line: &Line) -> bool {
        let is_name = |&column: &usize| {
            line.contents.get(column) == Some(&Content::Word)
                && String::from_utf8_lossy(&line.cells[column]).contains(char::is_alphanumeric)
        };
        self.has_in_numeric(line, Content::Number) && !self.numeric.iter().any(is_name)
    }

    fn is_title(&self, line: &Line) -> bool {
        line.has(Content::Word) && (!self.fits(line) || !self.is_full(line) && self.has_in_numeric(line, Content::Word))
    }
}

pub(super) fn find_heading(
    lines: &[Line],
    width: usize,
    delimiter: u8,
    header: Option<bool>,
) -> Result<Heading, Problem> {
    let shape = Shape::new(lines, width);
    let named = |names, first_row| Ok(Heading { names: Some(names), is_unnamed: false, first_row });
    let is_preamble = |line: &Line| line.is_comment() || shape.is_title(line);
    let first = lines.iter().position(|line| !is_preamble(line)).unwrap_or(lines.len());
    // Separators alone below a title are the spreadsheet's blank line, not a row.
    let padding = lines[first..].iter().take_while(|line| first > 0 && line.filled_width() == 0).count();
    let unnamed = Ok(Heading { names: None, is_unnamed: true, first_row: first + padding });
    if header == Some(false) {
        return unnamed;
    }
    if let Some(at) = find_worded_header(lines, &shape) {
        return named(lines[at].names(), at + 1);
    }
    if let Some(above) = lines[..first].last() {
        if above.is_comment() {
            // numpy.savetxt comments its header out, but # may also name a column of row numbers.
            let uncommented = above.uncommented();
            let names_a_column = &above.cells[0] == b"#" && has_row_names(&lines[first..]);
            let line = if names_a_column && !shape.fits(&uncommented) { above } else { &uncommented };
            if shape.is_full(line) {
                return named(line.names(), first);
            }
        } else if above.cells.len() + 1 == width
            && (has_row_names(&lines[first..])
                || (above.starts_quoted || delimiter == b'\t' && width > 2) && is_index(&lines[first..], 1))
        {
            return named(over_row_names(above), first);
        }
    }
    let Some(at) = (first..lines.len()).find(|&at| lines[at].filled_width() > 0) else {
        return unnamed;
    };
    let (line, below) = (&lines[at], &lines[at + 1..]);
    if line.starts_quoted && line.cells.len() + 1 == width && !below.is_empty() && is_index(below, 1) {
        return named(over_row_names(line), at + 1);
    }
    let numbered = is_numbered_header(line, below);
    let labelled = is_header_over_index(line, below);
    if header == Some(true) || numbered == Some(true) || labelled == Some(true) {
        return Ok(Heading { names: Some(line.names()), is_unnamed: numbered != Some(false), first_row: at + 1 });
    }
    let could_be_names = shape.could_be_header(line) && !shape.is_row_with_markers(line);
    if numbered.is_none() || labelled.is_none() || could_be_names || is_run_of_labels(line, below, &shape) {
        return Err(line.ambiguous());
    }
    match lines[..first].last() {
        Some(above) if !above.is_comment() && above.number + 1 == line.number => {
            Err(above.refuse(LineFault::HeaderWidth { expected: width, found: above.filled_width() }))
        }
        _ => unnamed,
    }
}

/// The last line above the rows with words, and no numbers, over the numeric columns. Of several
/// adjacent ones it is the first, so that a row of units or stray text is reported, not skipped.
fn find_worded_header(lines: &[Line], shape: &Shape) -> Option<usize> {
    let is_worded = |line: &Line| shape.could_be_header(line) && !shape.has_in_numeric(line, Content::Number);
    if shape.numeric.is_empty() {
        return lines.iter().position(|line| is_worded(line) && line.has(Content::Word));
    }
    let Some(first_clean) = lines.iter().position(|line| shape.is_clean_row(line)) else {
        return lines.iter().position(is_worded);
    };
    let last = lines[..first_clean].iter().rposition(is_worded)?;
    let is_adjacent = |&at: &usize| lines[at].number + 1 == lines[at + 1].number && shape.could_be_header(&lines[at]);
    (0..last).rev().take_while(is_adjacent).filter(|&at| is_worded(&lines[at])).last().or(Some(last))
}

/// R's write.table gives its row names no header cell.
fn over_row_names(header: &Line) -> Vec<String> {
    [String::new()].into_iter().chain(header.names()).collect()
}

/// Whether the first column counts the rows from 1, or labels them with words.
fn has_row_names(rows: &[Line]) -> bool {
    rows.len() > 1 && rows.iter().zip(1..).all(|(row, count)| row.integer(0) == Some(count))
        || rows.iter().all(|row| row.contents[0] == Content::Word)
}

/// Whether the line is the `0,1,2` that pandas writes for unnamed columns. `None` if it has that
/// form but the rows below are whole numbers too.
fn is_numbered_header(line: &Line, below: &[Line]) -> Option<bool> {
    let index_cells = line.index_cells();
    let columns = index_cells..line.filled_width();
    if !columns.clone().zip(0..).all(|(column, count)| line.integer(column) == Some(count)) {
        return Some(false);
    }
    let has_index = index_cells > 0 && below.iter().all(|row| !row.cells[0].is_empty());
    let stands_out = columns.clone().any(|column| is_rarely_whole(below, column));
    if has_index || stands_out { Some(true) } else { (columns.len() == 1).then_some(false) }
}

/// Whether the line is like the `,400,410` that pandas writes above a row index and columns labelled
/// with numbers. `None` if it could as well be a row whose first cells are missing.
fn is_header_over_index(line: &Line, below: &[Line]) -> Option<bool> {
    let levels = line.index_cells();
    let mut labels = levels..line.cells.len();
    if levels == 0 || below.is_empty() || line.contents[levels..].contains(&Content::Missing) {
        return Some(false);
    }
    let are_whole = labels.clone().all(|column| line.integer(column).is_some());
    let stands_out = are_whole && labels.any(|column| is_rarely_whole(below, column));
    let counts_rows = below.len() > 1 && below.iter().zip(0..).all(|(row, count)| row.integer(0) == Some(count));
    match is_index(below, levels) {
        true if counts_rows || stands_out => Some(true),
        false if !stands_out => Some(false),
        _ => None,
    }
}

fn is_rarely_whole(rows: &[Line], column: usize) -> bool {
    10 * rows.iter().filter(|row| row.integer(column).is_some()).count() <= rows.len()
}

/// Whether the first `levels` columns hold whole numbers or words that tell every row apart.
fn is_index(rows: &[Line], levels: usize) -> bool {
    let is_label = |row: &Line, at: usize| row.integer(at).is_some() || row.contents.get(at) == Some(&Content::Word);
    let mut seen = HashSet::new();
    rows.iter().all(|row| {
        (0..levels).all(|at| is_label(row, at)) && seen.insert(row.cells.iter().take(levels).collect::<Vec<_>>())
    })
}

/// Whether the line is like `country,2019,2020` or `400,410,420`, above rows that are not.
fn is_run_of_labels(line: &Line, below: &[Line], shape: &Shape) -> bool {
    // So many rows without a whole number are no accident.
    const TELLING_ROWS: usize = 20;
    let integers = |line: &Line| shape.numeric.iter().map(|&column| line.integer(column)).collect::<Option<Vec<_>>>();
    let are_years =
        |line: &Line| integers(line).is_some_and(|labels| labels.iter().all(|year| (1800..2200).contains(year)));
    let rises = integers(line).is_some_and(|labels| labels.len() > 1 && labels.is_sorted_by(|a, b| a < b));
    let stands_out = below.len() >= TELLING_ROWS && shape.numeric.iter().all(|&column| is_rarely_whole(below, column));
    rises && (stands_out || are_years(line) && below.first().is_some_and(|row| !are_years(row)))
}

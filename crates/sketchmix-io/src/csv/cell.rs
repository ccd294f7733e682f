//! What one cell of text means.

use crate::CellFault;

/// Compared ignoring case. `nan` and `inf` need no entry, since they parse as numbers.
const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "#na", "<na>", "null", "none", "\\n"];
const THOUSANDS: [char; 7] = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];
const MINUS_SIGN: &[u8] = "−".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decimal {
    Point,
    Comma,
    /// The first rows do not tell, so each cell must be clear by itself.
    Unsettled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// A number under some convention, perhaps one that reading will refuse.
    Number,
    Word,
    Missing,
}

/// How a file writes numbers and missing cells. Its methods take trimmed cells.
#[derive(Clone, Debug)]
pub(super) struct Notation {
    pub decimal: Decimal,
    pub thousands: Option<char>,
    pub markers: Vec<String>,
}

impl Notation {
    fn is_missing(&self, cell: &[u8]) -> bool {
        MISSING.iter().any(|marker| cell.eq_ignore_ascii_case(marker.as_bytes()))
            || self.markers.iter().any(|marker| cell == marker.trim().as_bytes())
    }

    /// The cell's value, NaN if it is missing, or `None` if it is not plainly a number.
    pub fn value(&self, cell: &[u8]) -> Option<f64> {
        if self.is_missing(cell) {
            return Some(f64::NAN);
        }
        let ungrouped = self.thousands.and_then(|mark| without_thousands(cell, mark));
        let cell = ungrouped.as_deref().map_or(cell, str::as_bytes);
        match self.decimal {
            Decimal::Point => parse(cell, b'.'),
            Decimal::Comma => parse(cell, b','),
            Decimal::Unsettled if could_be_thousands(cell) => None,
            Decimal::Unsettled => parse_either(cell),
        }
    }

    pub fn content(&self, cell: &[u8]) -> Content {
        match parse_either(cell) {
            _ if self.is_missing(cell) => Content::Missing,
            Some(number) if number.is_nan() => Content::Missing,
            Some(_) => Content::Number,
            None if is_formatted_number(cell) => Content::Number,
            None => Content::Word,
        }
    }

    /// Why `value` refused the cell.
    pub fn refusal(&self, cell: &[u8]) -> CellFault {
        let (text, is_number) = (shown(cell), |text: String| parse_either(text.as_bytes()).is_some());
        let grouping = THOUSANDS.into_iter().find(|&mark| without_thousands(cell, mark).is_some_and(is_number));
        if could_be_thousands(cell) && self.decimal == Decimal::Unsettled {
            CellFault::AmbiguousMark(text)
        } else if let Some(mark) = grouping {
            CellFault::Thousands { text, mark }
        } else if parse_either(cell).is_some() {
            CellFault::OtherDecimalMark(text)
        } else if is_formatted_number(cell) {
            CellFault::Formatted(text)
        } else {
            CellFault::NotANumber(text)
        }
    }
}

/// The start of a cell, for a message.
pub(super) fn shown(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).chars().take(40).collect()
}

/// Removes padding, and the quotes that padding hid from the tokenizer.
pub(super) fn trim(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] if cell[0] != b'"' => inner.trim_ascii(),
        trimmed => trimmed,
    }
}

pub(super) fn boolean(cell: &[u8]) -> Option<f64> {
    let spellings = [(&b"false"[..], 0.0), (b"true", 1.0)];
    spellings.into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|(_, value)| value)
}

/// The decimal mark that the cell proves, if any.
pub(super) fn proven_mark(cell: &[u8]) -> Option<u8> {
    let mark = *cell.iter().rfind(|byte| matches!(byte, b'.' | b','))?;
    (!could_be_thousands(cell) && parse(cell, mark).is_some()).then_some(mark)
}

fn parse(cell: &[u8], mark: u8) -> Option<f64> {
    if let Some(magnitude) = cell.strip_prefix(MINUS_SIGN) {
        return magnitude.first().filter(|byte| byte.is_ascii_digit()).and_then(|_| parse(magnitude, mark)).map(|x| -x);
    }
    if mark == b'.' {
        return fast_float2::parse(cell).ok();
    }
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..cell.len())?;
    for (to, &from) in swapped.iter_mut().zip(cell) {
        *to = match from {
            b',' => b'.',
            b'.' => b',',
            other => other,
        };
    }
    fast_float2::parse(swapped).ok()
}

/// The cell without `mark`, if that divides its whole part into thousands, or into lakhs as in India.
fn without_thousands(cell: &[u8], mark: char) -> Option<String> {
    let text = str::from_utf8(cell).ok()?;
    let unsigned = text.trim_start_matches(['-', '+', '−']);
    let (whole, rest) =
        unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != mark).unwrap_or(unsigned.len()));
    let lengths: Vec<usize> = whole.split(mark).map(str::len).collect();
    let is_grouped =
        matches!(&lengths[..], [1..=3, middle @ .., 3] if middle.iter().all(|length| (2..=3).contains(length)));
    (is_grouped && !whole.starts_with('0') && !rest.contains(mark)).then(|| text.replace(mark, ""))
}

fn parse_either(cell: &[u8]) -> Option<f64> {
    parse(cell, if cell.contains(&b',') { b',' } else { b'.' })
}

/// Whether the cell is like `1,234` or `1.234`, which read either way.
pub(super) fn could_be_thousands(cell: &[u8]) -> bool {
    let unsigned = [&b"-"[..], b"+", MINUS_SIGN].iter().find_map(|sign| cell.strip_prefix(*sign));
    match unsigned.unwrap_or(cell) {
        [b'1'..=b'9', more @ .., b'.' | b',', a, b, c] => {
            more.len() <= 2 && more.iter().chain([a, b, c]).all(u8::is_ascii_digit)
        }
        _ => false,
    }
}

/// Whether the cell is a number dressed for display: `$1,200.50`, `(3)`, `12 %`, `5.1 kg`, `7-`.
/// Dates, times and codes such as `A12` are not.
fn is_formatted_number(cell: &[u8]) -> bool {
    // Most text is ruled out here, without allocating.
    let is_date_or_time =
        |bytes: &[u8]| bytes[0].is_ascii_digit() && b"-/:".contains(&bytes[1]) && bytes[2].is_ascii_digit();
    if cell.first().is_none_or(u8::is_ascii_alphabetic) || cell.windows(3).any(is_date_or_time) {
        return false;
    }
    let text = String::from_utf8_lossy(cell);
    let is_symbol = |c: char| c.is_whitespace() || "$%()+-<>".contains(c) || !c.is_ascii() && !c.is_alphanumeric();
    let is_separator = |c: char| c.is_whitespace() || ".,'’．，".contains(c);

    let without_unit = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '/');
    let unit = &text[without_unit.len()..];
    if unit.chars().count() > 4 || !unit.is_empty() && !without_unit.contains(is_separator) {
        return false;
    }
    let number = without_unit.trim_matches(is_symbol);
    let groups: Vec<&str> = number.split(is_separator).collect();
    let are_digits = groups.iter().all(|group| !group.is_empty() && group.chars().all(char::is_numeric));
    let are_thousands = |groups: &[&str]| groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    // The last group is a fraction only if its mark does not also separate the thousands.
    let has_fraction = number.rfind(is_separator).is_some_and(|last| {
        ['.', ','].iter().any(|&mark| number[last..].starts_with(mark) && !number[..last].contains(mark))
    });
    let whole = &groups[..groups.len() - usize::from(has_fraction)];
    are_digits && (whole.len() == 1 || are_thousands(whole))
}

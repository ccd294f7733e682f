//! What to do about each error.

use sketchmix_advice::{Advice, Setting, Spelling};

use crate::error::{CellFault, ColumnFault, Error, FormatFault, LineFault, Problem};

/// A longer cell is no marker, and may have been cut short.
const LONGEST_MARKER: usize = 20;

impl Advice for Error {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        let Self::Input { problem, .. } = self else { return None };
        match problem {
            Problem::Io(_) | Problem::Producer(_) => None,
            Problem::Damaged(_) => Some("copy or export it again".into()),
            Problem::Format(fault) => for_format(fault).map(String::from),
            Problem::Columns(fault) => for_columns(fault, spell),
            Problem::Repeat { .. } => Some(format!("give each row once, or pass {}", spell(Setting::AllowRepeats))),
            Problem::Line { fault, .. } => Some(for_line(fault, spell)),
            Problem::Cell { fault, .. } => Some(for_cell(fault, spell)),
        }
    }
}

fn for_format(fault: &FormatFault) -> Option<&'static str> {
    Some(match fault {
        FormatFault::VersionedTable(_) => {
            "read it with its own library or with Spark, and pass on or export the result"
        }
        FormatFault::Zip => "unpack it, or save it as CSV",
        FormatFault::Compression => "decompress this into a pipe",
        FormatFault::NeedsSeeking(_) => "give the file itself",
        FormatFault::ByteOrder => "export it as Parquet",
        FormatFault::TrailingBytes(_) | FormatFault::OtherSchema => "keep one array or table in each file",
        FormatFault::Dtype(_) => "save a plain array, as with astype(float)",
        FormatFault::Shape(_) => "reshape it to rows by columns",
        FormatFault::EmptyFolder | FormatFault::Unknown | FormatFault::Feature(_) | FormatFault::OneMark => {
            return None;
        }
    })
}

fn for_columns(fault: &ColumnFault, spell: Spelling) -> Option<String> {
    let columns = spell(Setting::Columns);
    Some(match fault {
        ColumnFault::NoneNumeric(_) => {
            format!("check {columns}, {} and {}", spell(Setting::Delimiter), spell(Setting::Header(true)))
        }
        ColumnFault::Absent { columns, .. }
            if columns.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) =>
        {
            "save the file as UTF-8".into()
        }
        ColumnFault::Unexpected(_) => format!("name the columns to use with {columns}"),
        ColumnFault::Type { .. } => format!("convert it, or leave it out with {columns}"),
        ColumnFault::LongLists { expected, .. } => {
            format!("to use the first {expected}, pass {}", spell(Setting::PartialLists))
        }
        _ => return None,
    })
}

fn for_line(fault: &LineFault, spell: Spelling) -> String {
    let (delimiter, no_header) = (spell(Setting::Delimiter), spell(Setting::Header(false)));
    let unquoted = format!("correct the line, or pass {} if quotes are ordinary text", spell(Setting::Quotes(false)));
    match fault {
        LineFault::Width { .. } => {
            format!("correct the line, quote cells that hold the delimiter, or pass {delimiter}")
        }
        LineFault::HeaderWidth { .. } => format!(
            "pass {no_header} if it is a title, or {delimiter}, {} or {} if the rows are split wrongly",
            spell(Setting::DecimalComma(true)),
            spell(Setting::Quotes(false))
        ),
        LineFault::HeaderOrRow(_) => format!("pass {} or {no_header}", spell(Setting::Header(true))),
        LineFault::UnclosedQuote | LineFault::StrayQuote { .. } => unquoted,
        LineFault::QuotedRows { .. } => format!("{unquoted}, or {} if they are one cell", spell(Setting::Quotes(true))),
        LineFault::Total => format!("delete it, or keep it by naming {}", spell(Setting::Columns)),
    }
}

fn for_cell(fault: &CellFault, spell: Spelling) -> String {
    let leave_out = format!("or leave the column out with {}", spell(Setting::Columns));
    let either_mark = format!("pass {} or {}", spell(Setting::DecimalComma(true)), spell(Setting::DecimalComma(false)));
    match fault {
        CellFault::NotANumber(text) => {
            let marker =
                Some(text.as_str()).filter(|text| text.len() <= LONGEST_MARKER && !text.contains(char::is_control));
            format!("correct it, pass {}, {leave_out}", spell(Setting::Missing(marker)))
        }
        CellFault::AmbiguousMark(text) => {
            let mark = if text.contains(',') { ',' } else { '.' };
            format!("{either_mark}, or {}", spell(Setting::Thousands(mark)))
        }
        CellFault::Thousands { mark, .. } => format!("if so, pass {}", spell(Setting::Thousands(*mark))),
        CellFault::OtherDecimalMark(_) => format!("{either_mark}, and use one mark throughout"),
        CellFault::Formatted(_) => format!("save plain numbers, {leave_out}"),
        CellFault::Encoding(_) => "save the file as UTF-8".into(),
        CellFault::Missing => format!("fill it in, or skip such rows by dropping {}", spell(Setting::Strict)),
        CellFault::ListLength { .. } => format!("correct it, {leave_out}"),
        CellFault::LateNumbers => format!(
            "name the columns to use with {}, and any marker of missing cells with {}",
            spell(Setting::Columns),
            spell(Setting::Missing(None))
        ),
    }
}

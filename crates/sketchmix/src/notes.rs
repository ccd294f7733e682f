//! What a user should know of the files that were read.

use sketchmix_advice::{Advice, Setting, Spelling};
use sketchmix_io::Source;
use std::fmt;

/// A remark on an input. Those on a fit are [`Note`](crate::Note)s.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the sentences describe the variants")]
pub enum InputNote {
    LeftOut { columns: Vec<String> },
    GarbledName { column: String },
    NamesWithheld,
    AlreadyIn { input: String },
}

impl InputNote {
    /// The notes on the columns that a source reads, for a sketch that `is_private` or not.
    pub fn on_columns(source: &Source, is_private: bool) -> Vec<Self> {
        let left_out = Some(source.left_out()).filter(|columns| source.chose_columns() && !columns.is_empty());
        let garbled = source.columns().iter().find(|name| name.contains(char::REPLACEMENT_CHARACTER));
        let notes = [
            left_out.map(|columns| Self::LeftOut { columns: columns.into() }),
            garbled.map(|column| Self::GarbledName { column: column.clone() }),
            (is_private && source.guessed_names()).then_some(Self::NamesWithheld),
        ];
        notes.into_iter().flatten().collect()
    }
}

impl fmt::Display for InputNote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LeftOut { columns } => write!(
                out,
                "left out these columns, which are text, true or false, empty or a row index: {}",
                columns.join(", ")
            ),
            Self::GarbledName { column } => write!(out, "the column name {column} is not valid UTF-8"),
            Self::NamesWithheld => write!(
                out,
                "the first line could be a private row, so the columns are named x0, x1, … and will be matched by position"
            ),
            Self::AlreadyIn { input } => write!(out, "{input} is already in the sketch, and changes nothing"),
        }
    }
}

impl Advice for InputNote {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        match self {
            Self::GarbledName { .. } => Some("save the file as UTF-8 to keep it whole".into()),
            Self::NamesWithheld => Some(format!(
                "to keep their names, pass {} or {}",
                spell(Setting::Header(true)),
                spell(Setting::Columns)
            )),
            Self::LeftOut { .. } | Self::AlreadyIn { .. } => None,
        }
    }
}

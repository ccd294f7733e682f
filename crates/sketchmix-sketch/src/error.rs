//! What can go wrong with a sketch.

use sketchmix_advice::{Advice, Setting, Spelling};
use sketchmix_frequencies::{Difference, InvalidPlan};

/// Why an operation failed. The sketch that it was applied to is unchanged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(transparent)]
    Plan(#[from] InvalidPlan),
    #[error(transparent)]
    Rows(#[from] sketchmix_rows::Error),
    #[error("column '{column}' holds {value:e}, beyond the limit of 1e100 times its scale")]
    TooFar { column: String, value: f64 },
    #[error("the sketches were made with different plans, which differ in their {0}")]
    DifferentPlans(Difference),
    #[error("cannot subtract rows that the sketch does not hold: {0}")]
    NotContained(Excess),
    #[error("the sketches hold some of the same rows, which would count twice")]
    Repeat,
    #[error("these rows have been subtracted already")]
    AlreadyRemoved,
    #[error("the decay is {0}, but must be above 0 and at most 1")]
    Decay(f64),
    #[error("the merged sketch would count more than 2^64 rows")]
    TooManyRows,
    #[error("exact rows cannot be added to a private sketch or plan")]
    ExactRows,
    #[error("a private sketch cannot merge with a plain one, whose rows have no guarantee")]
    PrivateWithPlain,
    #[error("the same noise draw appears twice: a private sketch is already in this merge")]
    RepeatedNoise,
    #[error("private sketches cannot be subtracted")]
    PrivateSubtraction,
    #[error("this is not a sketch file")]
    NotASketch,
    #[error("the sketch file is truncated: it was cut short at {0} bytes")]
    Truncated(usize),
    #[error("the sketch file is damaged: {0}")]
    Damaged(&'static str),
    #[error("the sketch file has format version {0}, which needs a newer sketchmix")]
    FutureVersion(u32),
}

/// What shows that rows to subtract were never added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Excess {
    #[error("the sketch to subtract has more rows")]
    Rows,
    #[error("the sketch to subtract has more rows in some range")]
    RowsInRange,
    #[error("the rows' weights differ")]
    Weight,
    #[error("decay has changed their weights")]
    Decayed,
    #[error("a variance would be negative")]
    Variance,
    #[error("the features would exceed their bound")]
    Features,
    #[error("only some of its inputs were added")]
    Inputs,
}

impl Advice for Error {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        Some(match self {
            Self::TooFar { .. } => format!("declare it with {}", spell(Setting::Missing(None))),
            Self::DifferentPlans(_) => "make every sketch from one plan".into(),
            Self::NotContained(Excess::Decayed) => "subtract before decaying".into(),
            Self::Repeat | Self::AlreadyRemoved => {
                format!("give each row once, or pass {}", spell(Setting::AllowRepeats))
            }
            Self::ExactRows => "sketch them under its plan, and merge".into(),
            Self::PrivateSubtraction => "merge the ones to keep instead".into(),
            Self::NotASketch => "rows must be sketched first, and a model is already decoded".into(),
            _ => return None,
        })
    }
}

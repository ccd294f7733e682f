//! The facade's one error type.

use crate::Misuse;
use sketchmix_advice::{Advice, Spelling};
use sketchmix_density::Refusal;
use sketchmix_store::Problem;
use std::path::{Path, PathBuf};
use {
    sketchmix_planner as planner, sketchmix_privacy as privacy, sketchmix_query as query, sketchmix_reduce as reduce,
    sketchmix_sketch as sketch,
};

/// Why an operation failed. `Display` gives the cause, and [`Advice`] adds the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Options that contradict each other, the plan or the input.
    #[error(transparent)]
    Misuse(#[from] Misuse),
    /// The options of a model contradict each other or the columns.
    #[error(transparent)]
    ModelOptions(reduce::Misuse),
    /// The sketch cannot support the answer asked of it.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Values do not make the table that is wanted.
    #[error(transparent)]
    Rows(#[from] sketchmix_rows::Error),
    /// Planning failed.
    #[error(transparent)]
    Plan(#[from] planner::Error),
    /// Sketching, merging or reading a sketch failed.
    #[error(transparent)]
    Sketch(#[from] sketch::Error),
    /// A model could not be read or applied.
    #[error(transparent)]
    Model(#[from] sketchmix_models::Error),
    /// A question of a sketch has no answer.
    #[error(transparent)]
    Query(#[from] query::Error),
    /// A private sketch could not be made.
    #[error(transparent)]
    Privacy(#[from] privacy::Error),
    /// A stored sketch could not be read or replaced safely.
    #[error(transparent)]
    Store(Problem),
    /// Rows could not be read.
    #[cfg(feature = "files")]
    #[error(transparent)]
    Input(#[from] sketchmix_io::Error),
    /// The operating system failed a read or a write.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Any of these, in a named file.
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, Box<Error>),
    /// A watcher asked to stop.
    #[error("interrupted")]
    Interrupted,
}

impl From<sketchmix_store::Error> for Error {
    fn from(sketchmix_store::Error { path, problem, .. }: sketchmix_store::Error) -> Self {
        match problem {
            Problem::Io(error) => Self::Io(error),
            Problem::Sketch(error) => Self::Sketch(error),
            problem => Self::Store(problem),
        }
        .in_file(&path)
    }
}

impl From<reduce::Error> for Error {
    fn from(error: reduce::Error) -> Self {
        match error {
            reduce::Error::Misuse(misuse) => Self::ModelOptions(misuse),
            reduce::Error::Plan(error) => Self::Plan(error),
            reduce::Error::Refused(refusal) => Self::Refused(refusal),
            reduce::Error::Model(error) => Self::Model(error),
        }
    }
}

impl Error {
    /// The error without the name of its file.
    pub fn cause(&self) -> &Self {
        match self {
            Self::File(_, cause) => cause.cause(),
            cause => cause,
        }
    }

    /// Names the file that the error concerns.
    pub fn in_file(self, path: &Path) -> Self {
        Self::File(path.into(), Box::new(self))
    }

    /// Whether the options are at fault, and not the rows or the files.
    pub fn is_misuse(&self) -> bool {
        matches!(
            self.cause(),
            Self::Misuse(_)
                | Self::ModelOptions(_)
                | Self::Plan(planner::Error::Option(_))
                | Self::Query(query::Error::Level(_))
                | Self::Store(Problem::Unordered)
                | Self::Sketch(sketch::Error::Decay(_))
                | Self::Privacy(privacy::Error::Epsilon(_) | privacy::Error::Delta(_))
        )
    }
}

impl Advice for Error {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        match self.cause() {
            Self::Misuse(misuse) => misuse.remedy(spell),
            Self::ModelOptions(misuse) => misuse.remedy(spell),
            Self::Refused(refusal) => refusal.remedy(spell),
            Self::Sketch(error) | Self::Privacy(privacy::Error::Sketch(error)) => error.remedy(spell),
            Self::Query(error) => error.remedy(spell),
            Self::Store(problem) => problem.remedy(spell),
            #[cfg(feature = "files")]
            Self::Input(error) => error.remedy(spell),
            _ => None,
        }
    }
}

//! Errors that name their file.

use sketchmix_advice::{Advice, Setting, Spelling};
use std::path::{Path, PathBuf};

/// Why a file or folder could not be read or written. Nothing stored has changed.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
#[non_exhaustive]
pub struct Error {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What is wrong with a file or folder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Sketch(#[from] sketchmix_sketch::Error),
    #[error("there are no .sketch files to read")]
    NoSketches,
    #[error("it repeats rows of {}, which would count twice", .0.display())]
    Repeat(PathBuf),
    #[error("a folder has no order in time, so decay needs the files listed, oldest first")]
    Unordered,
    #[error("this is a sketch with rows, which only another sketch with rows may replace")]
    HoldsRows,
    #[error("this sketch's rows would be lost, since the new one is not known to hold them all")]
    WouldLoseRows { is_private: bool },
    #[error("another process changed it meanwhile")]
    Changed,
    #[error("a write to its folder was interrupted")]
    Unfinished,
}

impl Advice for Problem {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        Some(match self {
            Self::Sketch(error) => return error.remedy(spell),
            Self::Repeat(_) => return sketchmix_sketch::Error::Repeat.remedy(spell),
            Self::HoldsRows => "write elsewhere, or delete it".into(),
            Self::WouldLoseRows { is_private: true } => "write elsewhere and merge, or delete it to start again".into(),
            Self::WouldLoseRows { .. } => {
                format!("add to it with {}, or delete it to start again", spell(Setting::Append))
            }
            Self::Changed => "run this again".into(),
            Self::Unfinished => "read the folder as a whole, which completes it".into(),
            _ => return None,
        })
    }
}

impl Advice for Error {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        self.problem.remedy(spell)
    }
}

/// Names the file in a result's error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, P: Into<Problem>> At<T> for Result<T, P> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|problem| Error { path: path.into(), problem: problem.into() })
    }
}

//! The facade's one error type.

use sketchmix_store::Problem;
use std::path::{Path, PathBuf};

/// Why an operation failed. Each message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Options that contradict each other or the data.
    #[error("{0}")]
    Options(String),
    /// The sketch cannot support the answer asked of it.
    #[error("{0}")]
    Refused(String),
    /// Planning failed.
    #[error(transparent)]
    Plan(#[from] sketchmix_planner::Error),
    /// Sketching, merging or reading a sketch failed.
    #[error(transparent)]
    Sketch(#[from] sketchmix_sketch::Error),
    /// A model could not be read or applied.
    #[error(transparent)]
    Model(#[from] sketchmix_models::Error),
    /// A private sketch could not be made.
    #[error(transparent)]
    Privacy(#[from] sketchmix_privacy::Error),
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
    fn from(sketchmix_store::Error { path, problem }: sketchmix_store::Error) -> Self {
        match problem {
            Problem::Io(error) => Self::Io(error),
            Problem::Sketch(error) => Self::Sketch(error),
            problem => Self::Store(problem),
        }
        .in_file(&path)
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
}

//! Fitted models, in the input's own columns and units, and the Lloyd and EM steps that improve them.
//!
//! Rows are processed in transposed tiles of `f64`, one row per vector lane, and distances are taken
//! by subtraction. Large offsets and far clusters therefore cost no precision. Matrices of means
//! have one column per component.
//!
//! ```
//! use sketchmix_models::{Fitted, Model};
//!
//! let model = Model::from_json(r#"{"version": 1, "model": "kmeans", "columns": ["x"],
//!                                 "weights": [0.5, 0.5], "means": [[0.0], [10.0]]}"#)?;
//! assert!(matches!(model.fitted(), Fitted::KMeans(_)));
//! assert_eq!(model.predict(&[9.0, f64::NAN, 1.0])?, [1, sketchmix_models::NO_LABEL, 0]);
//! # Ok::<(), sketchmix_models::Error>(())
//! ```

mod assign;
mod gaussian;
mod gaussian_density;
mod gllim;
mod json;
mod kind;
mod kmeans;
mod matching;
mod model;
mod pca;
mod points;
mod sample;
mod score;
mod stable;
mod stable_density;
mod statistics;

pub use assign::{Assignment, NO_LABEL};
pub use gaussian::{Covariances, GaussianMixture};
pub use gllim::Gllim;
pub use json::MODEL_VERSION;
pub use kind::{Kind, UnknownKind};
pub use kmeans::KMeans;
pub use model::{Fitted, Model};
pub use pca::Pca;
pub use points::{Points, TILE};
pub use sample::Sampler;
pub use score::MeanScore;
pub use stable::StableMixture;
pub use statistics::{Improve, Statistics};

/// Why a model could not be read or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("this is not a model file: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the model has format version {0}, which needs a newer sketchmix")]
    FutureVersion(u32),
    #[error("the model is invalid: {0}")]
    Kind(#[from] UnknownKind),
    #[error("the model is invalid: its {field} have the wrong size or are out of range")]
    Invalid { field: &'static str },
    #[error(transparent)]
    Rows(#[from] sketchmix_rows::Error),
    #[error("there are no complete rows of positive weight to score")]
    NothingToScore,
    #[error("a {kind} model cannot {action}")]
    Unsupported { kind: Kind, action: &'static str },
    #[error("the earlier model cannot lend its cluster numbers: {0}")]
    Unrelated(&'static str),
}

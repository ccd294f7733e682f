//! A decoded model with its judgement.

use serde_json::{Value, json};
use sketchmix_models::Model;
use sketchmix_privacy::Guarantee;
use std::fmt;

/// A model and what its sketch says of it.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model, in the input's columns and units.
    pub model: Model,
    /// How far to trust it.
    pub report: Report,
}

/// The judgement of a decode.
#[derive(Clone, Debug)]
pub struct Report {
    /// The rows in the sketch.
    pub rows: u64,
    /// The share of the features' energy that the decoded mixture explains.
    pub explained: f64,
    /// The share that is noise, which even the true distribution would not explain.
    pub noise: f64,
    /// The mean squared distance (k-means) or mean log density that the sketch predicts for its rows.
    pub estimated_score: Option<f64>,
    /// The guarantee that the model inherits from a private sketch.
    pub privacy: Option<Guarantee>,
    /// What a user should know.
    pub notes: Vec<Note>,
}

/// A remark on a fit. Its `Display` is the sentence to show.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the sentences describe the variants")]
#[non_exhaustive]
pub enum Note {
    FewerComponents { found: usize, wanted: usize },
    FarRows,
    Unexplained { share: f64 },
    Skipped { rows: u64 },
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FewerComponents { found, wanted } => write!(
                out,
                "the sketch shows only {found} distinct points or components, so the model has {found}, not {wanted}"
            ),
            Self::FarRows => write!(
                out,
                "a few far rows hold much of the variance, which a sketch places only roughly; take logarithms of skewed columns, or use --refine"
            ),
            Self::Unexplained { share } => write!(
                out,
                "the decoded mixture leaves {:.0}% of the sketch unexplained, so the fit may be poor",
                100.0 * share
            ),
            Self::Skipped { rows } => write!(out, "{rows} rows with a missing or infinite value were skipped"),
        }
    }
}

impl Fit {
    /// The contents of a model file: the model's own fields, and a `report`.
    pub fn to_json(&self) -> String {
        let Report { rows, explained, noise, estimated_score, privacy, notes } = &self.report;
        let mut file = json!(self.model);
        file["report"] = json!({
            "rows": rows, "explained": explained, "noise": noise, "estimated_score": estimated_score,
            "privacy": privacy.map(guarantee_json), "notes": notes.iter().map(Note::to_string).collect::<Vec<_>>(),
        });
        file.to_string()
    }
}

pub(crate) fn guarantee_json(guarantee: Guarantee) -> Value {
    let Guarantee { disjoint, overlapping, noise_level } = guarantee;
    json!({
        "epsilon": disjoint.0, "delta": disjoint.1,
        "epsilon_if_overlapping": overlapping.0, "delta_if_overlapping": overlapping.1, "noise_level": noise_level,
    })
}

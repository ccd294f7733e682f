//! A decoded model with its judgement.

use crate::Error;
use serde_json::json;
use sketchmix_advice::{Advice, Setting, Spelling};
use sketchmix_models::{Fitted, Model};
use sketchmix_privacy::Guarantee;
use std::fmt;

/// A model and what its sketch says of it.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model, in the input's columns and units.
    pub model: Model,
    /// How far to trust it.
    pub report: Report,
    /// The sketch's columns, which rows without names are taken to follow.
    pub(crate) columns: Vec<String>,
    /// For a private sketch, its guarantee and the one model that this covers.
    private: Option<(Guarantee, Fitted)>,
}

/// The judgement of a decode.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The rows in the sketch.
    pub rows: u64,
    /// The share of the features' energy that the decoded mixture explains.
    pub explained: f64,
    /// The share that is noise, which even the true distribution would not explain.
    pub noise: f64,
    /// The mean squared distance (k-means) or mean log density that the sketch predicts for its rows.
    pub estimated_score: Option<f64>,
    /// The guarantee of the sketch, if it is private. [`Fit::guarantee`] is that of the model.
    pub privacy: Option<Guarantee>,
    /// What a user should know.
    pub notes: Vec<Note>,
}

/// A remark on a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the sentences describe the variants")]
pub enum Note {
    FewerComponents { found: usize, wanted: usize },
    FarRows,
    Unexplained { share: f64 },
    Skipped { rows: u64 },
}

impl Note {
    /// The note on so many skipped rows, if there are any.
    pub fn on_skipped(rows: u64) -> Option<Self> {
        (rows > 0).then_some(Self::Skipped { rows })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FewerComponents { found, wanted } => write!(
                out,
                "the sketch shows only {found} distinct points or components, so the model has {found}, not {wanted}"
            ),
            Self::FarRows => {
                write!(out, "a few far rows hold much of the variance, which a sketch places only roughly")
            }
            Self::Unexplained { share } => write!(
                out,
                "the decoded mixture leaves {:.0}% of the sketch unexplained, so the fit may be poor",
                100.0 * share
            ),
            Self::Skipped { rows } => write!(out, "{rows} rows with a missing or infinite value were skipped"),
        }
    }
}

impl Advice for Note {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        (*self == Self::FarRows)
            .then(|| format!("take logarithms of skewed columns, or use {}", spell(Setting::Refine)))
    }
}

impl Fit {
    pub(crate) fn new(model: Model, report: Report, columns: Vec<String>) -> Self {
        let private = report.privacy.map(|guarantee| (guarantee, model.fitted().clone()));
        Self { model, report, columns, private }
    }

    /// The guarantee that the model inherits from a private sketch. It lapses if the model is replaced.
    pub fn guarantee(&self) -> Option<Guarantee> {
        self.private.as_ref().filter(|(_, decoded)| decoded == self.model.fitted()).map(|(guarantee, _)| *guarantee)
    }

    /// The same fit with the cluster numbers of an earlier model.
    pub fn numbered_like(self, earlier: &Model) -> Result<Self, Error> {
        let report = Report { privacy: self.guarantee(), ..self.report };
        Ok(Self::new(self.model.numbered_like(earlier)?, report, self.columns))
    }

    /// The contents of a model file: the model's own fields, and a `report`.
    pub fn to_json(&self) -> String {
        let Report { rows, explained, noise, estimated_score, notes, .. } = &self.report;
        let mut file = json!(self.model);
        file["report"] = json!({
            "rows": rows, "explained": explained, "noise": noise, "estimated_score": estimated_score,
            "privacy": self.guarantee(), "notes": notes.iter().map(Note::to_string).collect::<Vec<_>>(),
        });
        file.to_string()
    }
}

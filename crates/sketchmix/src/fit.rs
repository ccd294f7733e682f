//! A decoded model with its judgement.

use crate::Error;
use serde_json::{Value, json};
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

/// A remark on a fit or on its rows. Its `Display` is the sentence to show.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the sentences describe the variants")]
#[non_exhaustive]
pub enum Note {
    FewerComponents { found: usize, wanted: usize },
    FarRows,
    Unexplained { share: f64 },
    Skipped { rows: u64 },
    LeftOut { columns: Vec<String> },
    GarbledName { column: String },
    NamesWithheld,
    AlreadyIn { input: String },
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
            Self::LeftOut { columns } => write!(
                out,
                "left out these columns, which are text, true or false, empty or a row index: {}",
                columns.join(", ")
            ),
            Self::GarbledName { column } => {
                write!(out, "the column name {column} is not valid UTF-8; save the file as UTF-8 to keep it whole")
            }
            Self::NamesWithheld => write!(
                out,
                "the first line could be a private row, so the columns are named x0, x1, …; to keep their names, pass --header or --columns"
            ),
            Self::AlreadyIn { input } => write!(out, "{input} is already in the sketch, and changes nothing"),
        }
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
            "privacy": self.guarantee().map(guarantee_json), "notes": notes.iter().map(Note::to_string).collect::<Vec<_>>(),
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

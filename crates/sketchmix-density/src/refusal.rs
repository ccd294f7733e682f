//! Why a sketch cannot support an answer, and what to change.

use sketchmix_advice::{Advice, Setting, Spelling};

/// A refusal to answer from a sketch.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Refusal {
    #[error("the sketch holds no rows ({skipped} were skipped), so there is nothing to decode")]
    NoRows { skipped: u64 },
    #[error("there are fewer rows ({rows}) than components (k = {components})")]
    FewRows { rows: u64, components: usize },
    #[error("the sketch was planned for k = {planned} and supports up to k = {most}")]
    BeyondPlan { components: usize, planned: usize, most: usize },
    #[error("a sketch of size {size} is too small for k = {components}")]
    TooSmall { size: usize, components: usize, least: usize },
    #[error("the sketch is mostly privacy noise")]
    MostlyPrivacyNoise,
    #[error("the rows fill too little of the bounds for the sketch to tell them apart")]
    LooseBounds,
    #[error("the sketch's scale is too large: its frequencies are too low to tell any rows apart")]
    ScaleTooLarge,
    #[error("the sketch's scale is too small: its features are mostly noise")]
    ScaleTooSmall,
    #[error("the rows vary along a direction that the plan's projection leaves out")]
    OutsideProjection,
    #[error("{:.0}% of the rows lie far outside the range that the plan covers", 100.0 * share)]
    OutsideRange { share: f64 },
    #[error("some rows lie far from the rest, and the sketch does not show where")]
    UnlocatedRows,
    #[error("the clusters are too many and too far apart for the sketch to show them all")]
    UnfoundClusters,
    #[error("the best mixture found explains only {:.0}% of the sketch", 100.0 * share)]
    LittleExplained { share: f64 },
    #[error("the atoms that were found explain almost none of the sketch")]
    AtomsExplainNothing,
    #[error("this sketch holds only a projection, which these atoms cannot be fitted to")]
    OnlyAProjection,
    #[error("the rows are one sample repeated, so no such atoms can be fitted")]
    OneDistinctRow,
    #[error("the sketch holds {held} directions of variance")]
    FewDirections { held: usize, components: usize },
}

impl Advice for Refusal {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        const REPLAN: &str = "make a plan from rows that span the whole input, and sketch again with it";
        let (scale, k, model) =
            (spell(Setting::Scale), |k| spell(Setting::Components(k)), |kind| spell(Setting::Model(kind)));
        Some(match *self {
            Self::NoRows { .. } => return None,
            Self::FewRows { .. } => "lower k".into(),
            Self::BeyondPlan { components, .. } => format!("sketch again with {}", k(components)),
            Self::TooSmall { least, .. } => {
                format!("sketch again without {}, or with at least {least}", spell(Setting::Size))
            }
            Self::MostlyPrivacyNoise => "it needs more rows or a larger budget (a delta above 0 helps most)".into(),
            Self::LooseBounds => format!("tighten {}, or give a cluster's size with {scale}", spell(Setting::Bounds)),
            Self::ScaleTooLarge => format!("lower or drop {scale}, or {REPLAN}"),
            Self::ScaleTooSmall | Self::LittleExplained { .. } => format!("raise or drop {scale}, or {REPLAN}"),
            Self::OutsideProjection | Self::OutsideRange { .. } => REPLAN.into(),
            Self::UnlocatedRows => format!(
                "declare markers such as -9999 with {}, or sketch again with a larger k",
                spell(Setting::Missing(None))
            ),
            Self::UnfoundClusters => format!(
                "sketch again with a larger k, with {}, or with a {scale} near a fifth of the distance between them",
                model("kmeans")
            ),
            Self::AtomsExplainNothing => format!("change {scale} or {}", spell(Setting::Decoder)),
            Self::OnlyAProjection => {
                format!("sketch fewer columns, or sketch again with {}, which keeps them all", model("stable"))
            }
            Self::OneDistinctRow => "use kmeans or gmm, with the default decoder".into(),
            Self::FewDirections { components, .. } => {
                format!("lower k, or sketch again with {} and {}", model("pca"), k(components))
            }
        })
    }
}

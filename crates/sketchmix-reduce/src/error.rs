//! Why no model was made.

use sketchmix_advice::{Advice, Setting, Spelling};
use sketchmix_density::Refusal;
use sketchmix_models::Kind;

/// Why no model was made. Each kind of cause has its own type, which can grow.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options contradict each other or the columns.
    #[error(transparent)]
    Misuse(#[from] Misuse),
    /// The model is past a limit on size, or its covariance is not one.
    #[error(transparent)]
    Plan(#[from] sketchmix_planner::Error),
    /// The sketch cannot support the model.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The result is not a valid model, or rows do not suit it.
    #[error(transparent)]
    Model(#[from] sketchmix_models::Error),
}

/// Options that contradict each other or the columns.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Misuse {
    #[error("a gmm-known model needs a covariance, and no other takes one")]
    Covariance,
    #[error("a gllim model needs targets, and no other takes any")]
    Targets,
    #[error("the target '{0}' is not among the columns")]
    UnknownTarget(String),
    #[error("the target '{0}' is named twice")]
    RepeatedTarget(String),
    #[error("every column is a target, which leaves no inputs")]
    NoInputs,
    #[error("{low}..{high} is not a range of k from 1 upwards")]
    Range { low: usize, high: usize },
    #[error("a sweep needs k-means or a Gaussian model, and the default decoder")]
    Unsweepable,
    #[error("refining runs Lloyd or EM, which a {0} model does not have")]
    Unrefinable(Kind),
    #[error("refining reads the rows without noise, so it cannot be private")]
    PrivateRefinement,
}

impl Advice for Misuse {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        let together = |kind, setting| format!("{} and {} go together", spell(Setting::Model(kind)), spell(setting));
        match self {
            Self::Covariance => Some(together("gmm-known", Setting::Covariance)),
            Self::Targets => Some(together("gllim", Setting::Targets)),
            Self::Unrefinable(_) | Self::PrivateRefinement => Some(format!("drop {}", spell(Setting::Refine))),
            _ => None,
        }
    }
}

impl Advice for Error {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        match self {
            Self::Misuse(misuse) => misuse.remedy(spell),
            Self::Refused(refusal) => refusal.remedy(spell),
            Self::Plan(_) | Self::Model(_) => None,
        }
    }
}

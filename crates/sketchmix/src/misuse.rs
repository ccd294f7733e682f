//! Requests that the learner's steps refuse, whatever the rows hold.

use sketchmix_advice::{Advice, Setting, Spelling};

/// Options that contradict each other, the plan or the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Misuse {
    #[error("no plan may be fitted to the rows of a private sketch")]
    NoBounds,
    #[error("the plan is for private sketches but sets no budget")]
    NoBudget,
    #[error("the plan was fitted to rows, which a private sketch would reveal")]
    FittedPlan,
    #[error("a private plan cannot standardize, since the scales would come from the rows")]
    PrivateScales,
    #[error("a private sketch takes no row weights, since one heavy row could show through the noise")]
    PrivateWeights,
    #[error("a private stream cannot go on from another sketch")]
    PrivateResumption,
    #[error("a private stream is read only once, when it is finished")]
    PrivateSnapshot,
    #[error("the groups' names would reveal private rows")]
    PrivateKeys,
    #[error("which columns are numeric depends on the private rows")]
    PrivateColumns { left_out: Vec<String> },
    #[error("the first line could be a private row, so a plan cannot take its names from it")]
    PrivateNames,
    #[error("the columns differ from those of the plan")]
    OtherColumns,
    #[error("standardizing belongs to the plan, and this one was made without it")]
    UnstandardizedPlan,
    #[error("the source has no text column to group by")]
    NoKeys,
    #[error("the column to group by has more values than the limit of {limit}, for sketches of {} kB", bytes >> 10)]
    TooManyGroups { limit: usize, bytes: usize },
    #[error("refining reads the rows again, which a pipe does not allow")]
    RefinedPipe,
    #[error("the sketch's rows have weights, and these would each count as 1")]
    NoWeights,
    #[error("this is a sketch, not a model")]
    NotAModel,
}

impl Advice for Misuse {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        let (bounds, columns) = (spell(Setting::Bounds), spell(Setting::Columns));
        Some(match self {
            Self::NoBounds => format!("give public {bounds} or a public {}", spell(Setting::Plan)),
            Self::NoBudget => format!("give one with {}", spell(Setting::Epsilon)),
            Self::FittedPlan => {
                format!("make one from {bounds}, or pass {} if those rows are public", spell(Setting::PublicPlan))
            }
            Self::PrivateScales => format!("give {} to decode, which uses the noisy ones", spell(Setting::Standardize)),
            Self::PrivateResumption => "merge the two instead".into(),
            Self::PrivateKeys => format!("give their public list with {}", spell(Setting::Keys)),
            Self::PrivateColumns { left_out } => {
                format!("name them with {columns}, leaving out {}", left_out.join(", "))
            }
            Self::PrivateNames => format!("pass {} or {columns}", spell(Setting::Header(true))),
            Self::OtherColumns => format!("drop {columns}, or make another plan"),
            Self::UnstandardizedPlan => format!("give {} to the plan or to decode", spell(Setting::Standardize)),
            Self::TooManyGroups { .. } => "group more coarsely".into(),
            Self::RefinedPipe => format!("give a file, or drop {}", spell(Setting::Refine)),
            Self::NoWeights => format!("name their column with {}", spell(Setting::Weight)),
            Self::NotAModel => "decode it first".into(),
            Self::PrivateWeights | Self::PrivateSnapshot | Self::NoKeys => return None,
        })
    }
}

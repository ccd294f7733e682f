//! Questions of a sketch: what it is, and whether two differ beyond sampling noise.
//!
//! ```
//! use sketchmix_query::{compare, describe};
//! # use sketchmix_planner::{Pilot, PlanOptions, plan};
//! # use sketchmix_sketch::{Sketch, Sketcher};
//! // A sketch of one column, with rows near 0, 10 and 20.
//! # let values: Vec<f64> = (0..3000).map(|row| f64::from(row % 3 * 10) + f64::from(row * 37 % 101) / 101.0).collect();
//! # let mut sketch = Sketch::new(plan(vec!["x".into()], &Pilot::new(1, &[(&values[..], None)], 0), &PlanOptions::new(3))?)?;
//! # Sketcher::new(&sketch).add(&mut sketch, &values, None)?;
//! let mut later = sketch.emptied();
//! Sketcher::new(&sketch).add(&mut later, &values.iter().map(|value| value + 2.0).collect::<Vec<_>>(), None)?;
//!
//! let comparison = compare(&sketch, &later, 0.05)?;
//! assert!(comparison.differs && comparison.columns[0].moved);
//! assert_eq!(describe(&later, false)["rows"], 3000);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod facts;
mod null;
mod tuning;

pub use compare::{ColumnChange, Comparison, compare};
pub use facts::describe;

use sketchmix_advice::{Advice, Spelling};

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("the level is {0}, but must be between 0.001 and 0.5")]
    Level(f64),
    #[error("each sketch needs at least two rows to be compared, but one has {rows}")]
    FewRows { rows: u64 },
    #[error(transparent)]
    Sketch(#[from] sketchmix_sketch::Error),
    #[error(transparent)]
    Refused(#[from] sketchmix_density::Refusal),
}

impl Advice for Error {
    fn remedy(&self, spell: Spelling) -> Option<String> {
        match self {
            Self::Sketch(error) => error.remedy(spell),
            Self::Refused(refusal) => refusal.remedy(spell),
            Self::Level(_) | Self::FewRows { .. } => None,
        }
    }
}

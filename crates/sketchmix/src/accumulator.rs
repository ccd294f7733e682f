//! A plain or private sketch in progress.

use crate::{Error, Learner, Misuse, Privacy};
use sketchmix_frequencies::Plan;
use sketchmix_privacy::PrivateSketcher;
use sketchmix_rows::Real;
use sketchmix_sketch::{Sketch, Sketcher};
use std::sync::Arc;

pub(crate) enum Accumulator {
    Plain(Arc<Sketcher>, Sketch),
    Private(PrivateSketcher),
}

impl Accumulator {
    /// Private if the learner or the plan says so.
    pub(crate) fn new(learner: &Learner, plan: &Plan) -> Result<Self, Error> {
        if learner.is_private_under(Some(plan)) {
            let privacy = learner.privacy.clone().unwrap_or_else(Privacy::without_budget);
            return privacy.sketcher(plan).map(Self::Private);
        }
        let sketch = Sketch::new(plan.clone())?;
        Ok(Self::Plain(Arc::new(Sketcher::new(&sketch)), sketch))
    }

    /// An empty accumulator that shares this one's tables.
    #[cfg(feature = "files")]
    pub(crate) fn sibling(&self) -> Self {
        match self {
            Self::Plain(sketcher, sketch) => Self::Plain(Arc::clone(sketcher), sketch.emptied()),
            Self::Private(sketcher) => Self::Private(sketcher.sibling()),
        }
    }

    pub(crate) fn add<T: Real>(&mut self, values: &[T], weights: Option<&[f64]>) -> Result<(), Error> {
        match self {
            Self::Plain(sketcher, sketch) => Ok(sketcher.add(sketch, values, weights)?),
            Self::Private(_) if weights.is_some() => Err(Misuse::PrivateWeights.into()),
            Self::Private(sketcher) => Ok(sketcher.add(values)?),
        }
    }

    pub(crate) fn finish(self) -> Result<Sketch, Error> {
        match self {
            Self::Plain(_, sketch) => Ok(sketch),
            Self::Private(sketcher) => Ok(sketcher.release()?),
        }
    }
}

//! Sketching rows that arrive in batches.

use crate::{Error, Learner, Privacy, Rows};
use sketchmix_planner::{EXACT_ROWS, Pilot};
use sketchmix_privacy::PrivateSketcher;
use sketchmix_simd::Real;
use sketchmix_sketch::{Sketch, Sketcher, check_weights};
use std::sync::Arc;

/// A wide table's first rows are held only up to this many values.
const MOST_HELD_VALUES: usize = 1 << 26;

/// A plain or private sketch in progress.
pub(crate) enum Accumulator {
    Plain(Arc<Sketcher>, Sketch),
    /// With the bounds to clip to, if any.
    Private(PrivateSketcher, Vec<(f64, f64)>),
}

impl Accumulator {
    pub(crate) fn new(learner: &Learner, plan: &Sketch) -> Result<Self, Error> {
        Ok(match Privacy::under(plan, learner.privacy.as_ref())? {
            Some(privacy) => {
                let (sketcher, bounds) = privacy.sketcher(plan)?;
                Self::Private(sketcher, bounds)
            }
            None => Self::Plain(Arc::new(Sketcher::new(plan)), plan.emptied()),
        })
    }

    /// An empty accumulator that shares this one's tables.
    #[cfg(feature = "files")]
    pub(crate) fn sibling(&self) -> Self {
        match self {
            Self::Plain(sketcher, sketch) => Self::Plain(Arc::clone(sketcher), sketch.emptied()),
            Self::Private(sketcher, bounds) => Self::Private(sketcher.sibling(), bounds.clone()),
        }
    }

    pub(crate) fn add<T: Real>(&mut self, values: &[T], weights: Option<&[f64]>) -> Result<(), Error> {
        match self {
            Self::Plain(sketcher, sketch) => sketcher.add(sketch, values, weights)?,
            Self::Private(..) if weights.is_some() => {
                return Err(Error::Options(
                    "a private sketch takes no row weights, since one heavy row could show through the noise".into(),
                ));
            }
            Self::Private(sketcher, bounds) if bounds.is_empty() => sketcher.add(values)?,
            Self::Private(sketcher, bounds) => {
                let clip = |(&value, &(low, high)): (&T, &(f64, f64))| {
                    if value.into().is_finite() { value.into().clamp(low, high) } else { f64::NAN }
                };
                for values in values.chunks(bounds.len() << 16) {
                    sketcher.add(&values.iter().zip(bounds.iter().cycle()).map(clip).collect::<Vec<_>>())?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Sketch, Error> {
        match self {
            Self::Plain(_, sketch) => Ok(sketch),
            Self::Private(sketcher, _) => Ok(sketcher.release()?),
        }
    }
}

/// Counts an input's first rows, to tell when they are enough to plan from.
#[derive(Default)]
pub(crate) struct Prefix {
    usable_rows: usize,
    values: usize,
}

impl Prefix {
    /// Counts a batch, and returns whether the input has now outgrown what is held.
    pub(crate) fn outgrown_by<T: Real>(
        &mut self,
        values: &[T],
        width: usize,
        weights: Option<&[f64]>,
    ) -> Result<bool, Error> {
        check_weights(weights, values.len() / width)?;
        let usable = |(index, row): &(usize, &[T])| {
            weights.is_none_or(|weights| weights[*index] > 0.0) && row.iter().all(|&value| value.into().is_finite())
        };
        self.usable_rows += values.chunks_exact(width).enumerate().filter(usable).take(EXACT_ROWS + 1).count();
        self.values += values.len();
        Ok(self.usable_rows > EXACT_ROWS || self.values > MOST_HELD_VALUES)
    }
}

/// A sketch fed batch by batch.
///
/// Without a plan it holds its first 100,000 rows (2²⁶ values at most), plans from those, and adds coarser scales in
/// case the rows are sorted. After that its memory does not grow.
pub struct Stream {
    learner: Learner,
    columns: Vec<String>,
    prefix: Prefix,
    held: Vec<f64>,
    held_weights: Option<Vec<f64>>,
    accumulator: Option<Accumulator>,
}

impl Learner {
    /// Starts a stream, under the plan of `plan` or else under its own.
    pub fn stream(&self, plan: Option<&Sketch>) -> Result<Stream, Error> {
        Ok(Stream {
            learner: self.clone(),
            columns: plan.map_or_else(Vec::new, |plan| plan.plan().columns.clone()),
            prefix: Prefix::default(),
            held: Vec::new(),
            held_weights: None,
            accumulator: plan.map(|plan| Accumulator::new(self, plan)).transpose()?,
        })
    }

    /// Starts a stream that goes on from a plain sketch's rows.
    pub fn resume(&self, sketch: &Sketch) -> Result<Stream, Error> {
        sketch.check_plain()?;
        let mut stream = self.stream(Some(sketch))?;
        match &mut stream.accumulator {
            Some(Accumulator::Plain(_, own)) => own.clone_from(sketch),
            _ => {
                return Err(Error::Options(
                    "a private stream cannot go on from another sketch; merge the two instead".into(),
                ));
            }
        }
        Ok(stream)
    }
}

impl Stream {
    /// The columns, which are unknown until the first batch if there is no plan.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Adds a batch. The first one names the columns.
    pub fn push<T: Real>(&mut self, rows: &Rows<T>) -> Result<(), Error> {
        if self.columns.is_empty() {
            self.learner.plan.check(rows.width)?;
            if self.learner.privacy.is_some() {
                self.accumulator = Some(Accumulator::new(&self.learner, &self.learner.plan(rows)?)?);
            }
            self.columns = rows.names();
        }
        let (values, width) = (rows.select(&self.columns)?, self.columns.len());
        let (mut values, mut weights) = (&values[..], rows.weights);
        while self.accumulator.is_none() && !values.is_empty() {
            // A huge first batch is held only in part.
            let count = (values.len() / width).min(4096);
            let (head, head_weights) = (
                values.split_off(..count * width).unwrap_or_default(),
                weights.as_mut().and_then(|weights| weights.split_off(..count)),
            );
            let outgrown = self.prefix.outgrown_by(head, width, head_weights)?;
            if head_weights.is_some() || self.held_weights.is_some() {
                let held = self.held_weights.get_or_insert_with(|| vec![1.0; self.held.len() / width]);
                held.extend((0..count).map(|index| head_weights.map_or(1.0, |weights| weights[index])));
            }
            self.held.extend(head.iter().map(|&value| value.into()));
            if outgrown {
                self.accumulator = Some(self.sketch_held(true)?);
                (self.held, self.held_weights) = (Vec::new(), None);
            }
        }
        self.accumulator.iter_mut().try_for_each(|accumulator| accumulator.add(values, weights))
    }

    /// The sketch of the rows so far. With `open_ended`, its plan suits a stream that goes on from it.
    pub fn snapshot(&self, open_ended: bool) -> Result<Sketch, Error> {
        match &self.accumulator {
            Some(Accumulator::Plain(_, sketch)) => Ok(sketch.clone()),
            Some(Accumulator::Private(..)) => {
                Err(Error::Options("a private stream is read only once, when it is finished".into()))
            }
            None => self.sketch_held(open_ended)?.finish(),
        }
    }

    /// The sketch of all the rows.
    pub fn finish(self) -> Result<Sketch, Error> {
        match self.accumulator {
            Some(accumulator) => accumulator.finish(),
            None => self.snapshot(false),
        }
    }

    fn sketch_held(&self, open_ended: bool) -> Result<Accumulator, Error> {
        if self.columns.is_empty() {
            return Err(sketchmix_planner::Error::NoRows.into());
        }
        let weights = self.held_weights.as_deref();
        let mut pilot = Pilot::new(self.columns.len(), &[(&self.held, weights)], self.learner.plan.seed);
        pilot.open_ended = open_ended;
        let mut accumulator =
            Accumulator::new(&self.learner, &self.learner.plan_with(self.columns.clone(), || Ok(pilot))?)?;
        accumulator.add(&self.held, weights)?;
        Ok(accumulator)
    }
}

//! Sketching rows that arrive in batches.

use crate::accumulator::Accumulator;
use crate::{Error, Learner, Misuse};
use sketchmix_frequencies::Plan;
use sketchmix_planner::Prefix;
use sketchmix_rows::{Real, Rows, Table, Values};
use sketchmix_sketch::{Part, Sketch, Sketcher};

/// Rows are held this many at a time, so that a huge first batch is held only in part.
const HELD_ROWS: usize = 4096;

/// A sketch fed batch by batch.
///
/// Without a plan it holds its first 100,000 rows (2²⁶ values at most), plans from those, and adds coarser scales in
/// case the rows are sorted. After that its memory does not grow.
pub struct Stream {
    pub(crate) learner: Learner,
    columns: Vec<String>,
    /// The files that were pushed.
    pub(crate) parts: Vec<Part>,
    state: State,
}

enum State {
    Unstarted,
    Holding(Prefix),
    Sketching(Box<Accumulator>),
}

/// Rows with optional weights.
pub(crate) fn weighted<'a, T: Real>(
    values: &'a [T],
    width: usize,
    weights: Option<&'a [f64]>,
) -> Result<Rows<'a, T>, Error> {
    Ok(weights.into_iter().try_fold(Rows::new(values, width)?, Rows::with_weights)?)
}

impl Learner {
    /// Starts a stream, under `plan` or else under its own.
    pub fn stream(&self, plan: Option<&Plan>) -> Result<Stream, Error> {
        let (columns, state) = match plan {
            Some(plan) => (plan.columns.clone(), State::Sketching(Accumulator::new(self, plan)?.into())),
            None => (Vec::new(), State::Unstarted),
        };
        Ok(Stream { learner: self.clone(), columns, parts: Vec::new(), state })
    }

    /// Starts a stream that goes on from a plain sketch's rows.
    pub fn resume(&self, sketch: &Sketch) -> Result<Stream, Error> {
        sketch.check_plain()?;
        if self.is_private() {
            return Err(Misuse::PrivateResumption.into());
        }
        let state = State::Sketching(Accumulator::Plain(Sketcher::new(sketch).into(), sketch.clone()).into());
        Ok(Stream {
            learner: self.clone(),
            columns: sketch.plan().columns.clone(),
            parts: sketch.parts().collect(),
            state,
        })
    }
}

impl Stream {
    /// The columns, which are unknown until the first batch if there is no plan.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Adds a batch. The first one names the columns.
    pub fn push(&mut self, rows: &impl Table) -> Result<(), Error> {
        let rows = rows.as_rows()?;
        if let State::Unstarted = self.state {
            self.learner.options.check(rows.width())?;
            self.state = match self.learner.is_private() {
                true => State::Sketching(Accumulator::new(&self.learner, &self.learner.plan(&rows)?)?.into()),
                false => State::Holding(Prefix::new(rows.width())),
            };
            self.columns = rows.names();
        }
        let (values, width) = (rows.select(&self.columns)?, self.columns.len());
        let (mut values, mut weights) = (&values[..], rows.weights());
        while let State::Holding(prefix) = &mut self.state
            && !values.is_empty()
        {
            let count = (values.len() / width).min(HELD_ROWS);
            let head = values.split_off(..count * width).unwrap_or_default();
            prefix.push(&weighted(head, width, weights.as_mut().and_then(|weights| weights.split_off(..count)))?);
            if prefix.is_full() {
                self.state = State::Sketching(sketch_held(&self.learner, &self.columns, prefix, true)?.into());
            }
        }
        match &mut self.state {
            State::Sketching(accumulator) => accumulator.add(values, weights),
            _ => Ok(()),
        }
    }

    /// The sketch of the rows so far. With `open_ended`, its plan suits a stream that goes on from it.
    pub fn snapshot(&self, open_ended: bool) -> Result<Sketch, Error> {
        let sketch = match &self.state {
            State::Unstarted => Err(sketchmix_planner::Error::NoRows.into()),
            State::Holding(prefix) => sketch_held(&self.learner, &self.columns, prefix, open_ended)?.finish(),
            State::Sketching(accumulator) => match &**accumulator {
                Accumulator::Plain(_, sketch) => Ok(sketch.clone()),
                Accumulator::Private(_) => Err(Misuse::PrivateSnapshot.into()),
            },
        };
        sketch.map(|sketch| recording(&self.parts, sketch))
    }

    /// The sketch of all the rows.
    pub fn finish(self) -> Result<Sketch, Error> {
        match self.state {
            State::Sketching(accumulator) => Ok(recording(&self.parts, accumulator.finish()?)),
            _ => self.snapshot(false),
        }
    }
}

fn recording(parts: &[Part], mut sketch: Sketch) -> Sketch {
    parts.iter().for_each(|&part| sketch.record(part));
    sketch
}

fn sketch_held(learner: &Learner, columns: &[String], held: &Prefix, open_ended: bool) -> Result<Accumulator, Error> {
    let plan = learner.plan_with(columns.into(), || Ok(held.pilot(learner.options.seed, open_ended)))?;
    let mut accumulator = Accumulator::new(learner, &plan)?;
    accumulator.add(held.values(), held.weights())?;
    Ok(accumulator)
}

//! The learner's steps on files and other row sources.

use crate::refine::{Refiner, private_refinement};
use crate::stream::{Accumulator, Prefix};
use crate::{Error, Fit, Learner, Note, Rows, Stream};
use sketchmix_io::{Batch, Digest, Source, Values};
use sketchmix_planner::Pilot;
use sketchmix_sketch::{Part, Sketch, check_weights};
use sketchmix_store::Repeats;
use std::borrow::Cow;

/// A wide table gives fewer rows to the sample across its length, so that it has about this many values.
const SAMPLED_VALUES: usize = 1 << 23;

/// Called after each batch with the bytes read and the bytes in all. Returning false interrupts the job.
pub type Watcher<'a> = &'a mut dyn FnMut(u64, Option<u64>) -> bool;

/// Runs `work` on each batch in order, while the next is being read.
pub fn for_each_batch(
    source: &mut Source,
    watch: Watcher,
    mut work: impl FnMut(Batch) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let mut next = source.next_batch()?;
    while let Some(batch) = next {
        let (read, worked) = rayon::join(|| source.next_batch(), || work(batch));
        worked?;
        next = read?;
        let (done, total) = source.progress();
        if !watch(done, total) {
            return Err(Error::Interrupted);
        }
    }
    Ok(())
}

/// Evaluates an expression on a batch's values in their own precision.
#[macro_export]
macro_rules! with_values {
    ($batch:expr, $values:ident => $body:expr) => {
        match &$batch.values {
            $crate::io::Values::F32($values) => $body,
            $crate::io::Values::F64($values) => $body,
        }
    };
}

impl Note {
    /// What a user should know of the columns that a source reads, for a sketch that `is_private` or not.
    pub fn on_columns(source: &Source, is_private: bool) -> Vec<Self> {
        let left_out = Some(source.left_out()).filter(|columns| source.chose_columns() && !columns.is_empty());
        let garbled = source.columns().iter().find(|name| name.contains(char::REPLACEMENT_CHARACTER));
        let notes = [
            left_out.map(|columns| Self::LeftOut { columns: columns.into() }),
            garbled.map(|column| Self::GarbledName { column: column.clone() }),
            (is_private && source.guessed_names()).then_some(Self::NamesWithheld),
        ];
        notes.into_iter().flatten().collect()
    }
}

impl Stream {
    /// Adds all of a source's rows.
    pub fn push_source(&mut self, source: &mut Source, watch: Watcher) -> Result<(), Error> {
        let names = source.columns().to_vec();
        for_each_batch(source, watch, |batch| {
            with_values!(batch, values => {
                let rows = Rows::new(values, names.len())?.with_names(names.clone())?;
                self.push(&Rows { weights: batch.weights.as_deref(), ..rows })
            })
        })
    }
}

impl Learner {
    /// Plans, sketches and decodes a source. `reopen` gives it afresh for each pass of [`Learner::refine`].
    pub fn fit_source(
        &self,
        mut source: Source,
        plan: Option<&Sketch>,
        reopen: impl Fn(&[String]) -> Result<Source, Error>,
        watch: Watcher,
    ) -> Result<Fit, Error> {
        self.check_fit(source.columns())?;
        if self.refine > 0 && plan.and_then(Sketch::terms).is_some() {
            return Err(private_refinement());
        }
        if self.refine > 0 && !source.is_rereadable() {
            return Err(Error::Options(
                "--refine reads the rows again, which a pipe does not allow; give a file".into(),
            ));
        }
        // The sketch is not kept, so digests serve only to compare the inputs with each other.
        if source.input_count() > 1 {
            self.watch_for_repeats(&mut source, &[]);
        }
        let mut fit = self.decode(&self.sketch_rest(&mut source, plan, watch)?)?;
        for _ in 0..self.refine {
            let mut refiner = Refiner::new(&fit)?;
            for_each_batch(&mut reopen(&fit.model.all_columns())?, watch, |batch| {
                with_values!(batch, values => refiner.add(values, batch.weights.as_deref()));
                Ok(())
            })?;
            refiner.finish(&mut fit)?;
        }
        Ok(fit)
    }

    /// An empty sketch whose plan suits the source.
    pub fn plan_source(&self, source: &mut Source) -> Result<Sketch, Error> {
        Ok(self.start(source, None)?.0)
    }

    /// The sketch of a source, which must have been opened on the columns of `plan` if that is given.
    pub fn sketch_source(&self, source: &mut Source, plan: Option<&Sketch>, watch: Watcher) -> Result<Sketch, Error> {
        self.watch_for_repeats(source, &[]);
        self.sketch_rest(source, plan, watch)
    }

    pub(crate) fn watch_for_repeats(&self, source: &mut Source, known: &[Digest]) {
        source.take_digests((self.repeats == Repeats::Refuse).then_some(known));
    }

    /// The sketch of the rows that a source has left, with a part for each digest that it takes.
    pub(crate) fn sketch_rest(
        &self,
        source: &mut Source,
        plan: Option<&Sketch>,
        watch: Watcher,
    ) -> Result<Sketch, Error> {
        let (plan, held) = self.start(source, plan)?;
        let mut accumulator = Accumulator::new(self, &plan)?;
        let mut add = |batch: Batch| with_values!(batch, values => accumulator.add(values, batch.weights.as_deref()));
        held.into_iter().try_for_each(&mut add)?;
        for_each_batch(source, watch, add)?;
        let mut sketch = accumulator.finish()?;
        source.digests().iter().for_each(|digest| sketch.record(Part::new(digest.rows, digest.hash, None)));
        Ok(sketch)
    }

    /// The plan, and the batches that were read to make it.
    pub(crate) fn start(&self, source: &mut Source, plan: Option<&Sketch>) -> Result<(Sketch, Vec<Batch>), Error> {
        let (mut columns, mut held) = (source.columns().to_vec(), Vec::new());
        let width = columns.len();
        if let Some(plan) = plan {
            if plan.plan().columns != columns {
                return Err(Error::Options("the source was opened on other columns than the plan's".into()));
            }
            return Ok((plan.emptied(), held));
        }
        self.plan.check(width)?;
        if self.privacy.is_some() {
            if source.chose_columns() && !source.left_out().is_empty() {
                let others = source.left_out().join(", ");
                return Err(Error::Options(format!(
                    "which columns are numeric depends on the private rows; name them with --columns, leaving out {others}"
                )));
            }
            // A line that was taken for a header may be a row, which the names must not reveal.
            if source.guessed_names() || columns.iter().enumerate().all(|(index, name)| *name == index.to_string()) {
                columns = crate::rows::unnamed(width);
            }
        }
        let plan = self.plan_with(columns, || {
            let (mut prefix, mut outgrown) = (Prefix::default(), false);
            while !outgrown && let Some(batch) = source.next_batch()? {
                outgrown = with_values!(batch, values => prefix.outgrown_by(values, width, batch.weights.as_deref()))?;
                held.push(batch);
            }
            let sample = if outgrown { source.sample((SAMPLED_VALUES / width).clamp(1024, 32_768))? } else { None };
            let spanning =
                sample.map(|batches| self.pilot(&batches, width)).transpose()?.filter(|pilot| !pilot.is_empty());
            Ok(match spanning {
                Some(pilot) => pilot,
                None => {
                    let mut pilot = self.pilot(&held, width)?;
                    pilot.open_ended = outgrown;
                    pilot
                }
            })
        })?;
        Ok((plan, held))
    }

    fn pilot(&self, batches: &[Batch], width: usize) -> Result<Pilot, Error> {
        batches.iter().try_for_each(|batch| check_weights(batch.weights.as_deref(), batch.rows))?;
        let widened = |batch| -> Cow<[f64]> {
            let batch: &Batch = batch;
            match &batch.values {
                Values::F32(values) => values.iter().map(|&value| f64::from(value)).collect(),
                Values::F64(values) => values.into(),
            }
        };
        let values: Vec<_> = batches.iter().map(widened).collect();
        let parts: Vec<_> =
            values.iter().zip(batches).map(|(values, batch)| (&values[..], batch.weights.as_deref())).collect();
        Ok(Pilot::new(width, &parts, self.plan.seed))
    }
}

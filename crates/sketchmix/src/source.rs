//! The learner's steps on files and other row sources.

use crate::accumulator::Accumulator;
use crate::stream::weighted;
use crate::{Error, Learner, Misuse, Stream};
use sketchmix_frequencies::Plan;
use sketchmix_io::{Batch, Source};
use sketchmix_reduce::Fit;
use sketchmix_sketch::{Part, Sketch};
use sketchmix_store::Repeats;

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

fn parts_of(source: &Source) -> impl Iterator<Item = Part> {
    source.digests().iter().map(|digest| Part::new(digest.rows, digest.hash))
}

impl Stream {
    /// Adds all of a source's rows. A file that repeats an earlier one is an error, which spoils the stream.
    pub fn push_source(&mut self, source: &mut Source, watch: Watcher) -> Result<(), Error> {
        let names = source.columns().to_vec();
        if source.is_rereadable() {
            let known: Vec<_> = self.parts.iter().map(|part| (part.rows, part.hash)).collect();
            self.learner.watch_for_repeats(source, &known);
        }
        for_each_batch(source, watch, |batch| {
            let weights = batch.weights.as_deref();
            with_values!(batch, values => self.push(&weighted(values, names.len(), weights)?.with_names(names.clone())?))
        })?;
        let is_repeat = |part| self.learner.repeats == Repeats::Refuse && self.parts.contains(&part);
        if parts_of(source).any(is_repeat) {
            return Err(sketchmix_sketch::Error::Repeat.into());
        }
        self.parts.extend(parts_of(source));
        Ok(())
    }
}

impl Learner {
    /// Plans, sketches and decodes a source. `reopen` gives it afresh, on these columns, for each pass of
    /// [`refine`](Self::refine).
    pub fn fit_source(
        &self,
        mut source: Source,
        plan: Option<&Plan>,
        reopen: impl Fn(&[String]) -> Result<Source, Error>,
        watch: Watcher,
    ) -> Result<Fit, Error> {
        self.check_fit(source.columns())?;
        self.check_passes(self.is_private_under(plan))?;
        if self.passes > 0 && !source.is_rereadable() {
            return Err(Misuse::RefinedPipe.into());
        }
        // The sketch is not kept, so digests serve only to compare the inputs with each other.
        if source.input_count() > 1 {
            self.watch_for_repeats(&mut source, &[]);
        }
        let fit = self.decode(&self.sketch_rest(&mut source, plan, watch)?)?;
        let columns = source.columns();
        fit.refined(self.passes, |refiner| {
            for_each_batch(&mut reopen(columns)?, watch, |batch| {
                let weights = batch.weights.as_deref();
                with_values!(batch, values => Ok(refiner.add(&weighted(values, columns.len(), weights)?)?))
            })
        })
    }

    /// The sketch of a source, which must have been opened on the columns of `plan` if that is given.
    pub fn sketch_source(&self, source: &mut Source, plan: Option<&Plan>, watch: Watcher) -> Result<Sketch, Error> {
        self.watch_for_repeats(source, &[]);
        self.sketch_rest(source, plan, watch)
    }

    /// `known` has the row count and hash of each input that was sketched earlier.
    pub(crate) fn watch_for_repeats(&self, source: &mut Source, known: &[(u64, u64)]) {
        source.take_digests((self.repeats == Repeats::Refuse).then_some(known));
    }

    /// The sketch of the rows that a source has left, with a part for each digest that it takes.
    pub(crate) fn sketch_rest(
        &self,
        source: &mut Source,
        plan: Option<&Plan>,
        watch: Watcher,
    ) -> Result<Sketch, Error> {
        let (plan, held) = self.start(source, plan)?;
        let mut accumulator = Accumulator::new(self, &plan)?;
        let mut add = |batch: Batch| with_values!(batch, values => accumulator.add(values, batch.weights.as_deref()));
        held.replay(&mut add)?;
        for_each_batch(source, watch, add)?;
        let mut sketch = accumulator.finish()?;
        parts_of(source).for_each(|part| sketch.record(part));
        Ok(sketch)
    }
}

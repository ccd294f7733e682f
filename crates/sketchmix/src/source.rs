//! The learner's steps on files and other row sources.

use crate::refine::Refiner;
use crate::stream::{Accumulator, Prefix};
use crate::{Error, Fit, Learner, Rows, Stream};
use rayon::prelude::*;
use sketchmix_io::{Batch, Source, Values};
use sketchmix_planner::Pilot;
use sketchmix_simd::Real;
use sketchmix_sketch::{Sketch, check_weights};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The most groups in one pass. Each holds a sketch in memory.
const MOST_GROUPS: usize = 20_000;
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
        if self.refine > 0 && !source.is_rereadable() {
            return Err(Error::Options(
                "--refine reads the rows again, which a pipe does not allow; give a file".into(),
            ));
        }
        let mut fit = self.decode(&self.sketch_source(&mut source, plan, watch)?)?;
        for _ in 0..self.refine {
            let mut refiner = Refiner::new(&fit.model)?;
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
        let (plan, held) = self.start(source, plan)?;
        let mut accumulator = Accumulator::new(self, &plan)?;
        let mut add = |batch: Batch| with_values!(batch, values => accumulator.add(values, batch.weights.as_deref()));
        held.into_iter().try_for_each(&mut add)?;
        for_each_batch(source, watch, add)?;
        accumulator.finish()
    }

    /// One sketch for each value of the source's first text column, all on one plan.
    ///
    /// With `keys`, exactly those groups are made and other rows are dropped. Privacy requires them.
    pub fn sketch_groups(
        &self,
        source: &mut Source,
        plan: Option<&Sketch>,
        keys: &[String],
        watch: Watcher,
    ) -> Result<BTreeMap<String, Sketch>, Error> {
        if self.privacy.is_some() && keys.is_empty() {
            return Err(Error::Options(
                "the groups' names would reveal rows, so a private --by needs the public list of --keys".into(),
            ));
        }
        let (plan, held) = self.start(source, plan)?;
        let (width, template) = (source.columns().len(), Accumulator::new(self, &plan)?);
        let mut groups: BTreeMap<String, Accumulator> =
            keys.iter().map(|key| (key.clone(), template.sibling())).collect();
        let mut add = |batch: Batch| {
            let column =
                batch.text.first().ok_or_else(|| Error::Options("the source has no text column to group by".into()))?;
            let mut members: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
            column.iter().enumerate().for_each(|(row, key)| members.entry(key).or_default().push(row));
            if keys.is_empty() {
                for &key in members.keys() {
                    if groups.len() == MOST_GROUPS && !groups.contains_key(key) {
                        return Err(Error::Options(format!(
                            "the column to group by has more values than the limit of {MOST_GROUPS}"
                        )));
                    }
                    groups.entry(key.into()).or_insert_with(|| template.sibling());
                }
            }
            let present: Vec<_> =
                groups.iter_mut().filter_map(|(key, group)| Some((group, members.get(key.as_str())?))).collect();
            present.into_par_iter().try_for_each(|(group, rows)| {
                let weights = batch.weights.as_ref().map(|weights| gather(weights, 1, rows));
                with_values!(batch, values => group.add(&gather(values, width, rows), weights.as_deref()))
            })
        };
        held.into_iter().try_for_each(&mut add)?;
        for_each_batch(source, watch, add)?;
        groups.into_iter().map(|(key, group)| Ok((key, group.finish()?))).collect()
    }

    /// The plan, and the batches that were read to make it.
    fn start(&self, source: &mut Source, plan: Option<&Sketch>) -> Result<(Sketch, Vec<Batch>), Error> {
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
            // A first row of 0,1,… is taken for a header, which the names must not reveal.
            if columns.iter().enumerate().all(|(index, name)| *name == index.to_string()) {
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

fn gather<T: Real>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    let mut gathered = Vec::with_capacity(rows.len() * width);
    rows.iter().for_each(|row| gathered.extend_from_slice(&values[row * width..][..width]));
    gathered
}

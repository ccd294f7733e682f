//! How a job on a source begins: its columns and its plan.

use crate::stream::weighted;
use crate::{Error, Learner, Misuse, with_values};
use sketchmix_frequencies::Plan;
use sketchmix_io::{Batch, Source, Values};
use sketchmix_planner::{Pilot, Prefix};
use sketchmix_rows::unnamed;
use std::ops::RangeInclusive;

/// A wide table gives fewer rows to the sample across its length, so that it has about this many values.
const SAMPLED_VALUES: usize = 1 << 23;
/// Enough rows to find a small cluster, and few enough to read in a moment.
const SAMPLED_ROWS: RangeInclusive<usize> = 1024..=32_768;

/// Batches that were read to make a plan, and are still to be sketched.
pub(crate) struct Held {
    prefix: Prefix,
    width: usize,
    /// Without their values, which are in the prefix.
    batches: Vec<Batch>,
}

impl Held {
    fn new(width: usize) -> Self {
        Self { prefix: Prefix::new(width), width, batches: Vec::new() }
    }

    fn push(&mut self, mut batch: Batch) -> Result<(), Error> {
        with_values!(batch, values => self.prefix.push(&weighted(values, self.width, batch.weights.as_deref())?));
        batch.values = Values::F64(Vec::new());
        self.batches.push(batch);
        Ok(())
    }

    pub(crate) fn replay(self, mut work: impl FnMut(Batch) -> Result<(), Error>) -> Result<(), Error> {
        let mut values = self.prefix.values();
        self.batches.into_iter().try_for_each(|mut batch| {
            batch.values = Values::F64(values.split_off(..batch.rows * self.width).unwrap_or_default().into());
            work(batch)
        })
    }
}

impl Learner {
    /// The columns to open a source on: a plan's, or else the `chosen` ones and a regression's targets.
    ///
    /// `None` leaves the choice to the source.
    pub fn columns_to_read(&self, chosen: &[String], plan: Option<&Plan>) -> Result<Option<Vec<String>>, Error> {
        let targets = self.targets.iter().filter(|target| !chosen.contains(target));
        let columns = (!chosen.is_empty()).then(|| chosen.iter().chain(targets).cloned().collect::<Vec<_>>());
        let Some(plan) = plan else { return Ok(columns) };
        let is_planned = |columns: Vec<_>| {
            columns.len() == plan.columns.len() && plan.columns.iter().all(|name| columns.contains(name))
        };
        if !columns.is_none_or(is_planned) {
            return Err(Misuse::OtherColumns.into());
        }
        if self.options.standardize && !plan.standardize {
            return Err(Misuse::UnstandardizedPlan.into());
        }
        Ok(Some(plan.columns.clone()))
    }

    /// A plan that suits the source.
    pub fn plan_source(&self, source: &mut Source) -> Result<Plan, Error> {
        // Other files would be matched by position to a plan without names, whatever their headers say.
        if self.is_private() && source.guessed_names() {
            return Err(Misuse::PrivateNames.into());
        }
        Ok(self.start(source, None)?.0)
    }

    /// The given plan or the source's own, and the batches that were read to make it.
    pub(crate) fn start(&self, source: &mut Source, plan: Option<&Plan>) -> Result<(Plan, Held), Error> {
        let mut held = Held::new(source.columns().len());
        let plan = match plan {
            Some(plan) if plan.columns != source.columns() => return Err(Misuse::OtherColumns.into()),
            Some(plan) => plan.clone(),
            None => {
                self.options.check(held.width)?;
                let columns = if self.is_private() { public_names(source)? } else { source.columns().into() };
                self.plan_with(columns, || pilot(source, &mut held, self.options.seed))?
            }
        };
        Ok((plan, held))
    }
}

/// Column names that reveal no row.
fn public_names(source: &Source) -> Result<Vec<String>, Misuse> {
    if source.chose_columns() && !source.left_out().is_empty() {
        return Err(Misuse::PrivateColumns { left_out: source.left_out().into() });
    }
    // A line that was taken for a header may be a row.
    let columns = source.columns();
    let are_numbers = columns.iter().enumerate().all(|(index, name)| *name == index.to_string());
    Ok(if source.guessed_names() || are_numbers { unnamed(columns.len()) } else { columns.into() })
}

/// Draws from all of a short source, from across a long one, or else from its first rows.
fn pilot(source: &mut Source, held: &mut Held, seed: u64) -> Result<Pilot, Error> {
    while !held.prefix.is_full() {
        let Some(batch) = source.next_batch()? else { return Ok(held.prefix.pilot(seed, false)) };
        held.push(batch)?;
    }
    let mut sample = Held::new(held.width);
    let rows = (SAMPLED_VALUES / held.width).clamp(*SAMPLED_ROWS.start(), *SAMPLED_ROWS.end());
    source.sample(rows)?.into_iter().flatten().try_for_each(|batch| sample.push(batch))?;
    let spanning = sample.prefix.pilot(seed, false);
    Ok(if spanning.is_empty() { held.prefix.pilot(seed, true) } else { spanning })
}

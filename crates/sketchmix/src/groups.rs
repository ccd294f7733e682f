//! One sketch for each value of a column, in one pass.

use crate::stream::Accumulator;
use crate::{Error, Learner, Watcher, for_each_batch, with_values};
use rayon::prelude::*;
use sketchmix_io::{Batch, Source};
use sketchmix_simd::Real;
use sketchmix_sketch::{Part, Sketch};
use std::collections::{BTreeMap, BTreeSet};

const MOST_GROUPS: usize = 20_000;
/// Every group's sketch is held in memory, so large sketches allow fewer.
const MOST_GIGABYTES: usize = 2;

/// Refuses more groups than fit in memory under this plan.
pub(crate) fn check_group_count(count: usize, plan: &Sketch) -> Result<(), Error> {
    let bytes = plan.bytes_of_sums();
    let limit = MOST_GROUPS.min((MOST_GIGABYTES << 30) / bytes);
    if count <= limit {
        return Ok(());
    }
    let reason = match limit {
        MOST_GROUPS => String::new(),
        _ => {
            format!(", which is {MOST_GIGABYTES} GB of sketches of {} kB; group more coarsely, or lower k", bytes >> 10)
        }
    };
    Err(Error::Options(format!("the column to group by has more values than the limit of {limit}{reason}")))
}

struct Group {
    accumulator: Accumulator,
    /// The inputs that it has rows from.
    inputs: BTreeSet<usize>,
}

impl Learner {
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
        self.watch_for_repeats(source, &[]);
        self.sketch_rest_in_groups(source, plan, keys, watch)
    }

    pub(crate) fn sketch_rest_in_groups(
        &self,
        source: &mut Source,
        plan: Option<&Sketch>,
        keys: &[String],
        watch: Watcher,
    ) -> Result<BTreeMap<String, Sketch>, Error> {
        if (self.privacy.is_some() || plan.and_then(Sketch::terms).is_some()) && keys.is_empty() {
            return Err(Error::Options(
                "the groups' names would reveal rows, so a private --by needs the public list of --keys".into(),
            ));
        }
        let (plan, held) = self.start(source, plan)?;
        check_group_count(keys.len(), &plan)?;
        let (width, template) = (source.columns().len(), Accumulator::new(self, &plan)?);
        let new_group =
            |key: &str| (key.to_owned(), Group { accumulator: template.sibling(), inputs: BTreeSet::new() });
        let mut groups: BTreeMap<String, Group> = keys.iter().map(|key| new_group(key)).collect();
        let mut add = |batch: Batch| {
            let column =
                batch.text.first().ok_or_else(|| Error::Options("the source has no text column to group by".into()))?;
            let mut members: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
            column.iter().enumerate().for_each(|(row, key)| members.entry(key).or_default().push(row));
            if keys.is_empty() {
                let unseen: Vec<&str> = members.keys().copied().filter(|&key| !groups.contains_key(key)).collect();
                check_group_count(groups.len() + unseen.len(), &plan)?;
                groups.extend(unseen.into_iter().map(new_group));
            }
            let present: Vec<_> =
                groups.iter_mut().filter_map(|(key, group)| Some((group, members.get(key.as_str())?))).collect();
            present.into_par_iter().try_for_each(|(group, rows)| {
                group.inputs.insert(batch.input);
                let weights = batch.weights.as_ref().map(|weights| gather(weights, 1, rows));
                with_values!(batch, values => group.accumulator.add(&gather(values, width, rows), weights.as_deref()))
            })
        };
        held.into_iter().try_for_each(&mut add)?;
        for_each_batch(source, watch, add)?;
        let finish = |(key, group): (String, Group)| {
            let mut sketch = group.accumulator.finish()?;
            for digest in group.inputs.iter().filter_map(|&input| source.digests().get(input)) {
                sketch.record(Part::new(digest.rows, digest.hash, Some(&key)));
            }
            Ok((key, sketch))
        };
        groups.into_iter().map(finish).collect()
    }
}

fn gather<T: Real>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    let mut gathered = Vec::with_capacity(rows.len() * width);
    rows.iter().for_each(|row| gathered.extend_from_slice(&values[row * width..][..width]));
    gathered
}

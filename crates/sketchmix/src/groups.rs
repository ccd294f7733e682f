//! One sketch for each value of a column, in one pass.

use crate::accumulator::Accumulator;
use crate::{Error, Learner, Misuse, Watcher, for_each_batch, with_values};
use rayon::prelude::*;
use sketchmix_frequencies::Plan;
use sketchmix_io::{Batch, Source};
use sketchmix_rows::Real;
use sketchmix_sketch::{Part, Sketch};
use std::collections::{BTreeMap, BTreeSet};

/// A file for each, and a folder of more is slow to list and to merge.
const MOST_GROUPS: usize = 20_000;
/// Every group's sketch is held in memory, so large sketches allow fewer.
const MOST_BYTES: usize = 2 << 30;

/// Refuses more groups than fit in memory, if each has sums like those of `empty`.
pub(crate) fn check_group_count(count: usize, empty: &Sketch) -> Result<(), Misuse> {
    let bytes = empty.bytes_of_sums();
    let limit = MOST_GROUPS.min(MOST_BYTES / bytes);
    if count <= limit { Ok(()) } else { Err(Misuse::TooManyGroups { limit, bytes }) }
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
        plan: Option<&Plan>,
        keys: &[String],
        watch: Watcher,
    ) -> Result<BTreeMap<String, Sketch>, Error> {
        self.watch_for_repeats(source, &[]);
        self.sketch_rest_in_groups(source, plan, keys, watch)
    }

    pub(crate) fn sketch_rest_in_groups(
        &self,
        source: &mut Source,
        plan: Option<&Plan>,
        keys: &[String],
        watch: Watcher,
    ) -> Result<BTreeMap<String, Sketch>, Error> {
        if self.is_private_under(plan) && keys.is_empty() {
            return Err(Misuse::PrivateKeys.into());
        }
        let by = source.text_columns().first().ok_or(Misuse::NoKeys)?.clone();
        let (plan, held) = self.start(source, plan)?;
        let empty = Sketch::new(plan.clone())?;
        check_group_count(keys.len(), &empty)?;
        let (width, template) = (source.columns().len(), Accumulator::new(self, &plan)?);
        let new_group =
            |key: &str| (key.to_owned(), Group { accumulator: template.sibling(), inputs: BTreeSet::new() });
        let mut groups: BTreeMap<String, Group> = keys.iter().map(|key| new_group(key)).collect();
        let mut add = |batch: Batch| {
            let mut members: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
            batch.text[0].iter().enumerate().for_each(|(row, key)| members.entry(key).or_default().push(row));
            if keys.is_empty() {
                let unseen: Vec<&str> = members.keys().copied().filter(|&key| !groups.contains_key(key)).collect();
                check_group_count(groups.len() + unseen.len(), &empty)?;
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
        held.replay(&mut add)?;
        for_each_batch(source, watch, add)?;
        let finish = |(key, group): (String, Group)| {
            let mut sketch = group.accumulator.finish()?;
            for digest in group.inputs.iter().filter_map(|&input| source.digests().get(input)) {
                sketch.record(Part::new(digest.rows, digest.hash).in_group(&by, &key, digest.values_hash));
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

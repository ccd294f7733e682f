//! Sketching only the inputs that a sketch does not hold yet.

use crate::groups::check_group_count;
use crate::{Error, InputNote, Learner, Misuse, Watcher};
use sketchmix_io::{ReadOptions, Source, list_inputs};
use sketchmix_sketch::{Part, Sketch};
use sketchmix_store::{Holdings, Repeats};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What some inputs add to a sketch or to a folder of groups.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Addition {
    /// The new rows of each group. Without groups, the only key is the empty one.
    pub sketches: BTreeMap<String, Sketch>,
    /// A note for each input that added nothing.
    pub notes: Vec<InputNote>,
}

impl Learner {
    /// Sketches each file of `inputs` that is not among the `holdings`, under their plan.
    ///
    /// If `options` names a text column, rows are grouped as by [`Learner::sketch_groups`].
    pub fn sketch_new(
        &self,
        inputs: &[PathBuf],
        options: &ReadOptions,
        keys: &[String],
        Holdings { plan, parts: mut held, is_weighted, .. }: Holdings,
        watch: Watcher,
    ) -> Result<Addition, Error> {
        let empty = Sketch::new(plan.clone())?;
        empty.check_plain()?;
        if is_weighted && options.weight.is_none() {
            return Err(Misuse::NoWeights.into());
        }
        let (mut addition, mut bytes_before) = (Addition::default(), 0);
        let mut known: Vec<_> = held.iter().map(|part| (part.rows, part.hash)).collect();
        known.dedup();
        for input in list_inputs(inputs)? {
            let mut source = Source::open(std::slice::from_ref(&input), options)?;
            self.watch_for_repeats(&mut source, &known);
            let watch = &mut |done, _| watch(bytes_before + done, None);
            let mut sketches = match options.text.is_empty() {
                true => [(String::new(), self.sketch_rest(&mut source, Some(&plan), watch)?)].into(),
                false => self.sketch_rest_in_groups(&mut source, Some(&plan), keys, watch)?,
            };
            bytes_before += source.progress().0;
            known.extend(source.digests().iter().map(|digest| (digest.rows, digest.hash)));
            let is_regrouped = |new: Part| held.iter().any(|part| part.is_regrouped_as(new));
            if self.repeats == Repeats::Refuse && sketches.values().flat_map(Sketch::parts).take(1).any(is_regrouped) {
                return Err(Error::Sketch(sketchmix_sketch::Error::Repeat).in_file(&input));
            }

            let is_held = |sketch: &Sketch| sketch.parts().chain(sketch.as_part()).any(|part| held.contains(&part));
            let has_rows = |sketches: &BTreeMap<_, Sketch>| sketches.values().any(|sketch| !sketch.is_empty());
            let had_rows = has_rows(&sketches);
            sketches.retain(|_, sketch| self.repeats == Repeats::Allow || !is_held(sketch));
            if had_rows && !has_rows(&sketches) {
                let input =
                    if input.as_os_str() == "-" { "standard input".into() } else { input.display().to_string() };
                addition.notes.push(InputNote::AlreadyIn { input });
            }
            for (key, sketch) in sketches {
                held.extend(sketch.parts());
                addition.sketches.entry(key).or_insert_with(|| empty.clone()).merge(&sketch)?;
                check_group_count(addition.sketches.len(), &empty)?;
            }
        }
        Ok(addition)
    }
}

//! Sketching only the inputs that a sketch does not hold yet.

use crate::groups::check_group_count;
use crate::{Error, Learner, Note, Watcher};
use sketchmix_io::{Digest, ReadOptions, Source, list_inputs};
use sketchmix_sketch::Sketch;
use sketchmix_store::{Holdings, Repeats};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What some inputs add to a sketch or to a folder of groups.
#[derive(Clone, Debug, Default)]
pub struct Addition {
    /// The new rows of each group. Without groups, the only key is the empty one.
    pub sketches: BTreeMap<String, Sketch>,
    /// A note for each input that added nothing.
    pub notes: Vec<Note>,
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
        Holdings { plan, parts: mut held }: Holdings,
        watch: Watcher,
    ) -> Result<Addition, Error> {
        plan.check_plain()?;
        let (mut addition, mut bytes_before) = (Addition::default(), 0);
        let mut known: Vec<Digest> = held.iter().map(|part| Digest { rows: part.rows, hash: part.hash }).collect();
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
            known.extend(source.digests());

            let is_held = |sketch: &Sketch| sketch.parts().chain(sketch.as_part()).any(|part| held.contains(&part));
            let has_rows = |sketches: &BTreeMap<_, Sketch>| sketches.values().any(|sketch| !sketch.is_empty());
            let had_rows = has_rows(&sketches);
            sketches.retain(|_, sketch| self.repeats == Repeats::Allow || !is_held(sketch));
            if had_rows && !has_rows(&sketches) {
                let input =
                    if input.as_os_str() == "-" { "standard input".into() } else { input.display().to_string() };
                addition.notes.push(Note::AlreadyIn { input });
            }
            for (key, sketch) in sketches {
                held.extend(sketch.parts());
                addition.sketches.entry(key).or_insert_with(|| plan.emptied()).merge(&sketch)?;
                check_group_count(addition.sketches.len(), &plan)?;
            }
        }
        Ok(addition)
    }
}

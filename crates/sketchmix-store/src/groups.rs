//! Writing a folder with one sketch per group.

use crate::error::At;
use crate::folder::{Lock, sketches_in};
use crate::names::files_of;
use crate::read::read_file;
use crate::write::{extended, keeps_rows};
use crate::{Error, Problem, Repeats};
use rayon::prelude::*;
use sketchmix_sketch::Sketch;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

/// What a write did to a folder's sketches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saved {
    /// The groups that are new.
    pub created: usize,
    /// The earlier ones that were written again.
    pub changed: usize,
    /// The earlier ones that were not.
    pub untouched: usize,
}

/// Writes a sketch for each group, all or none. An earlier sketch is replaced only by one that holds all its rows.
///
/// Private sketches cannot tell which rows they hold. With `redraws_noise`, they may replace a whole folder of others.
pub fn save_groups(groups: &BTreeMap<String, Sketch>, folder: &Path, redraws_noise: bool) -> Result<Saved, Error> {
    write_groups(groups, folder, |sketch, file, is_whole_folder| {
        let is_redrawn = |old: &Sketch| redraws_noise && is_whole_folder && sketch.is_private() && old.is_private();
        match file.exists().then(|| read_file(file)).transpose()? {
            Some(old) if !keeps_rows(sketch, &old) && !is_redrawn(&old) => {
                Err(Problem::WouldLoseRows { is_private: old.is_private() }).at(file)
            }
            _ => Ok(Some(Cow::Borrowed(sketch))),
        }
    })
}

/// Adds each group's rows to its sketch, new or not, all or none. Rows that a sketch holds already change nothing.
pub fn append_groups(groups: &BTreeMap<String, Sketch>, folder: &Path, repeats: Repeats) -> Result<Saved, Error> {
    write_groups(groups, folder, |sketch, file, _| Ok(extended(sketch, file, repeats)?.map(Cow::Owned)))
}

/// `contents` gives what to write for a group, from its sketch, its file and whether every earlier file has a group.
fn write_groups(
    groups: &BTreeMap<String, Sketch>,
    folder: &Path,
    contents: impl for<'a> Fn(&'a Sketch, &Path, bool) -> Result<Option<Cow<'a, Sketch>>, Error> + Sync,
) -> Result<Saved, Error> {
    std::fs::create_dir_all(folder).at(folder)?;
    let lock = Lock::for_writing(folder)?;
    let existing = sketches_in(folder)?;
    let (keys, sketches): (Vec<&str>, Vec<&Sketch>) = groups.iter().map(|(key, sketch)| (key.as_str(), sketch)).unzip();
    let files = files_of(&keys, folder, &existing);
    let written: HashSet<_> = files.iter().collect();
    let other = existing.iter().find(|file| !written.contains(file));
    // The folder must still add up.
    if let Some((other, sketch)) = other.zip(sketches.first()) {
        read_file(other)?.merge(sketch).at(other)?;
    }
    lock.commit(|staging| {
        let stage = |(file, sketch): (&std::path::PathBuf, &Sketch)| {
            let Some(sketch) = contents(sketch, file, other.is_none())? else { return Ok(None) };
            staging.write(file, &sketch.to_bytes()).map(|()| Some(file.exists()))
        };
        // Collected in full, so that the error reported is the first group's on any number of threads.
        let outcomes: Vec<Result<_, Error>> = files.par_iter().zip(sketches).map(stage).collect();
        let replaced: Vec<bool> = outcomes.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        let changed = replaced.iter().filter(|&&existed| existed).count();
        Ok(Saved { created: replaced.len() - changed, changed, untouched: existing.len() - changed })
    })
}

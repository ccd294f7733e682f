//! Writing one sketch file, and what it may replace.

use crate::error::At;
use crate::folder::{Lock, finish_interrupted_write, folder_of};
use crate::read::{read_file, read_if};
use crate::{Error, Problem, Repeats};
use sketchmix_sketch::{MAGIC, Sketch, write_atomically};
use std::path::Path;

/// The bytes of the sketch file at `path`, if there is one.
fn stored_bytes(path: &Path) -> Option<Vec<u8>> {
    let is_sketch = |start: &[u8]| start.starts_with(MAGIC);
    path.is_file().then(|| read_if(path, is_sketch).ok()).flatten().filter(|bytes| is_sketch(bytes))
}

/// Refuses a path that holds a sketch with rows. One that cannot be opened is taken to have some.
pub fn check_holds_no_rows(path: &Path) -> Result<(), Error> {
    match stored_bytes(path).map(|bytes| Sketch::from_bytes(&bytes)) {
        None => Ok(()),
        Some(Ok(sketch)) if sketch.rows() == 0 => Ok(()),
        Some(_) => Err(Problem::HoldsRows).at(path),
    }
}

fn write(sketch: &Sketch, path: &Path) -> Result<(), Error> {
    if sketch.rows() == 0 {
        check_holds_no_rows(path)?;
    }
    write_atomically(path, |file| file.write_all(&sketch.to_bytes())).at(path)
}

/// Writes a sketch file atomically. A sketch without rows never replaces one that has some.
///
/// A group's file is part of its folder, so only a sketch that descends from it replaces it.
pub fn save_sketch(sketch: &Sketch, path: impl AsRef<Path>) -> Result<(), Error> {
    // Finishing an interrupted write later would undo this one.
    finish_interrupted_write(&folder_of(path.as_ref()))?;
    let old = stored_bytes(path.as_ref()).and_then(|bytes| Sketch::from_bytes(&bytes).ok());
    if old.is_some_and(|old| old.is_a_group() && !sketch.descends_from(&old)) {
        return Err(Problem::WouldLoseRows { is_private: false }).at(path.as_ref());
    }
    write(sketch, path.as_ref())
}

/// Whether `new` can take the place of `old` without the loss of a row.
pub(crate) fn keeps_rows(new: &Sketch, old: &Sketch) -> bool {
    // Of a sketch that does not know its inputs, another plan leaves only the counts to compare.
    let counts = |sketch: &Sketch| (sketch.rows(), sketch.sums().skipped);
    let is_replanned = !old.knows_inputs() && !old.is_private() && new.check_plan(old).is_err();
    old.rows() == 0 || new.holds_all(old) || is_replanned && counts(new) == counts(old)
}

/// Writes a sketch file, unless one is there with rows that this sketch lacks.
pub fn save_keeping_rows(sketch: &Sketch, path: &Path) -> Result<(), Error> {
    let _lock = Lock::for_writing(&folder_of(path))?;
    if let Some(old) = path.exists().then(|| read_file(path)).transpose()?
        && !keeps_rows(sketch, &old)
    {
        return Err(Problem::WouldLoseRows { is_private: old.is_private() }).at(path);
    }
    write(sketch, path)
}

/// Replaces the file by the sketch that `change` makes of it, unless another process changes it meanwhile.
pub fn update(path: &Path, change: impl FnOnce() -> Result<Sketch, Error>) -> Result<Sketch, Error> {
    let before = stored_bytes(path);
    let sketch = change()?;
    let _lock = Lock::for_writing(&folder_of(path))?;
    if stored_bytes(path) != before {
        return Err(Problem::Changed).at(path);
    }
    write(&sketch, path).map(|()| sketch)
}

/// The sketch at `path` with `addition` merged in, or `None` if that would change nothing.
pub(crate) fn extended(addition: &Sketch, path: &Path, repeats: Repeats) -> Result<Option<Sketch>, Error> {
    addition.check_plain().at(path)?;
    if !path.exists() {
        return Ok(Some(addition.clone()));
    }
    let mut stored = read_file(path)?;
    stored.check_plan(addition).at(path)?;
    if addition.is_empty() || repeats == Repeats::Refuse && stored.holds_all(addition) {
        return Ok(None);
    }
    if repeats == Repeats::Refuse {
        stored.check_new(addition).map_err(|_| Problem::Changed).at(path)?;
    }
    stored.merge(addition).at(path)?;
    Ok(Some(stored))
}

/// Adds a plain sketch to a file, which need not exist. Returns false if the file held its rows already.
///
/// Processes that append to one file at once all count.
pub fn append(addition: &Sketch, path: &Path, repeats: Repeats) -> Result<bool, Error> {
    let _lock = Lock::for_writing(&folder_of(path))?;
    extended(addition, path, repeats)?.map_or(Ok(false), |sketch| write(&sketch, path).map(|()| true))
}

//! Reading sketches, and summing them without counting a row twice.

use crate::error::At;
use crate::folder::{Lock, folder_of, has_unfinished_write, sketches_in};
use crate::{Error, Problem, Repeats};
use sketchmix_frequencies::Plan;
use sketchmix_sketch::{MAGIC, Part, Sketch};
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// A file's bytes, or only its first few unless they pass `is_wanted`: a large table may be given by mistake.
pub fn read_if(path: &Path, is_wanted: fn(&[u8]) -> bool) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    Read::take(&mut file, 4096).read_to_end(&mut bytes)?;
    if is_wanted(&bytes) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

pub(crate) fn read_file(path: &Path) -> Result<Sketch, Error> {
    let bytes = read_if(path, |start| start.starts_with(MAGIC)).at(path)?;
    Sketch::from_bytes(&bytes).map(Sketch::recognisable).at(path)
}

/// The files that a path stands for, with the lock that keeps them as they are.
fn files_at(path: &Path) -> Result<(Vec<PathBuf>, Option<Lock>), Error> {
    if path.is_dir() {
        let lock = Lock::for_reading(path)?;
        return Ok((sketches_in(path)?, Some(lock)));
    }
    // The file may be one of a list that a shell made from a half-changed folder.
    let folder = folder_of(path);
    let lock = has_unfinished_write(&folder).then(|| Lock::shared(&folder)).transpose()?;
    if lock.is_some() && has_unfinished_write(&folder) {
        return Err(Problem::Unfinished).at(path);
    }
    Ok((vec![path.into()], lock))
}

/// Calls `visit` on each sketch that the paths stand for.
fn for_each(
    paths: &[impl AsRef<Path>],
    repeats: Repeats,
    mut visit: impl FnMut(&Path, Sketch) -> Result<(), Error>,
) -> Result<(), Error> {
    // A sketch of very few rows is not recognised by them, but is by its place.
    let mut places = HashMap::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let (files, _lock) = files_at(path)?;
        if files.is_empty() {
            return Err(Problem::NoSketches).at(path);
        }
        for file in files {
            let sketch = read_file(&file)?;
            let place = file.canonicalize().ok().filter(|_| repeats == Repeats::Refuse && !sketch.is_empty());
            if let Some(earlier) = place.and_then(|place| places.insert(place, file.clone())) {
                return Err(Problem::Repeat(earlier)).at(&file);
            }
            visit(&file, sketch)?;
        }
    }
    Ok(())
}

/// Reads a sketch file, or the sum of a folder's.
pub fn load_sketch(path: impl AsRef<Path>) -> Result<Sketch, Error> {
    merge_all(&[path], None, Repeats::Refuse)
}

/// The plan of a sketch file or a folder.
pub fn load_plan(path: impl AsRef<Path>) -> Result<Plan, Error> {
    let (files, _lock) = files_at(path.as_ref())?;
    Ok(read_file(files.first().ok_or(Problem::NoSketches).at(path.as_ref())?)?.plan().clone())
}

/// The sum of sketch files and folders. With `decay` they are files, oldest first, and each counts that many times the next.
pub fn merge_all(paths: &[impl AsRef<Path>], decay: Option<f64>, repeats: Repeats) -> Result<Sketch, Error> {
    if let Some(folder) = paths.iter().map(AsRef::as_ref).find(|path| decay.is_some() && path.is_dir()) {
        return Err(Problem::Unordered).at(folder);
    }
    let (mut total, mut merged) = (None::<Sketch>, Vec::<PathBuf>::new());
    for_each(paths, repeats, |file, sketch| {
        merged.push(file.into());
        let Some(total) = &mut total else {
            total = Some(sketch);
            return Ok(());
        };
        total.check_plan(&sketch).at(file)?;
        if repeats == Repeats::Refuse && total.check_new(&sketch).is_err() {
            let overlaps =
                |earlier: &&PathBuf| read_file(earlier).is_ok_and(|earlier| earlier.check_new(&sketch).is_err());
            let earlier = merged[..merged.len() - 1].iter().find(overlaps).unwrap_or(&merged[0]);
            return Err(Problem::Repeat(earlier.clone())).at(file);
        }
        decay.into_iter().try_for_each(|factor| total.decay(factor)).and_then(|()| total.merge(&sketch)).at(file)
    })?;
    let total = total.ok_or(Problem::NoSketches).at(Path::new("."))?;
    // A lone sketch is not decayed, but a bad factor is still an error.
    total.emptied().decay(decay.unwrap_or(1.0)).at(&merged[0])?;
    Ok(total)
}

/// Removes the rows of sketch files and folders from `total`.
pub fn subtract_all(total: &mut Sketch, paths: &[impl AsRef<Path>], repeats: Repeats) -> Result<(), Error> {
    for_each(paths, repeats, |file, sketch| {
        if repeats == Repeats::Refuse {
            total.check_removable(&sketch).at(file)?;
        }
        total.subtract(&sketch).at(file)
    })
}

/// What is needed to add rows to a sketch without repeating any.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Holdings {
    /// Its plan.
    pub plan: Plan,
    /// The parts that it holds.
    pub parts: BTreeSet<Part>,
    /// Whether its rows were given weights.
    pub is_weighted: bool,
}

fn is_weighted(sketch: &Sketch) -> bool {
    !sketch.sums().is_decayed && sketch.weight() != sketch.rows() as f64
}

impl Holdings {
    /// Those of a sketch in memory.
    pub fn of(sketch: &Sketch) -> Self {
        Self { plan: sketch.plan().clone(), parts: sketch.parts().collect(), is_weighted: is_weighted(sketch) }
    }

    /// Those of a file or a folder, or `None` if no sketch is there yet.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        if !path.exists() {
            return Ok(None);
        }
        let ((files, _lock), mut holdings) = (files_at(path)?, None::<Self>);
        for file in files {
            let sketch = read_file(&file)?;
            let holdings = holdings.get_or_insert_with(|| Self::of(&sketch));
            sketch.check_plan(&holdings.plan).at(&file)?;
            holdings.parts.extend(sketch.parts());
            holdings.is_weighted |= is_weighted(&sketch);
        }
        Ok(holdings)
    }
}

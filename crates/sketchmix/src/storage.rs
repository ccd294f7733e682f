//! Sketches and models as files.

use crate::{Error, Misuse};
use sketchmix_frequencies::Plan;
use sketchmix_models::Model;
use sketchmix_sketch::{MAGIC, Sketch, write_atomically};
use sketchmix_store::{self as store, Repeats};
use std::io::Write;
use std::path::Path;

/// Reads a sketch file, or the sum of a folder's.
pub fn load_sketch(path: impl AsRef<Path>) -> Result<Sketch, Error> {
    Ok(store::load_sketch(path)?)
}

/// Reads the plan of a plan file, a sketch file or a folder of sketches.
pub fn load_plan(path: impl AsRef<Path>) -> Result<Plan, Error> {
    Ok(store::load_plan(path)?)
}

/// Writes a plan file, which is a sketch without rows.
pub fn save_plan(plan: &Plan, path: impl AsRef<Path>) -> Result<(), Error> {
    save_sketch(&Sketch::new(plan.clone())?, path)
}

/// Reads a model file.
pub fn load_model(path: impl AsRef<Path>) -> Result<Model, Error> {
    let load = || -> Result<Model, Error> {
        let bytes = store::read_if(path.as_ref(), |start| start.trim_ascii_start().starts_with(b"{"))?;
        if bytes.starts_with(MAGIC) {
            return Err(Misuse::NotAModel.into());
        }
        Ok(Model::from_json(&String::from_utf8_lossy(&bytes))?)
    };
    load().map_err(|error| error.in_file(path.as_ref()))
}

/// Writes a sketch file atomically. A sketch without rows never replaces one that has some.
pub fn save_sketch(sketch: &Sketch, path: impl AsRef<Path>) -> Result<(), Error> {
    Ok(store::save_sketch(sketch, path)?)
}

/// Writes any other file so that a failure leaves the old one whole. It never replaces a sketch with rows.
pub fn write_file(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), Error>) -> Result<(), Error> {
    store::check_holds_no_rows(path)?;
    write_atomically(path, write)
        .map_err(|error| if matches!(error, Error::Io(_)) { error.in_file(path) } else { error })
}

/// Merges sketch files, oldest first, unless rows would count twice. Each counts `decay` times the next.
pub fn merge_all(paths: &[impl AsRef<Path>], decay: Option<f64>) -> Result<Sketch, Error> {
    Ok(store::merge_all(paths, decay, Repeats::Refuse)?)
}

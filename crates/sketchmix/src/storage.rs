//! Sketches and models as files.

use crate::Error;
use crate::fit::guarantee_json;
use serde_json::{Value, json};
use sketchmix_models::Model;
use sketchmix_privacy::Guarantee;
use sketchmix_sketch::{FORMAT_VERSION, MAGIC, Sketch, write_atomically};
use sketchmix_store::{self as store, Repeats};
use std::io::Write;
use std::path::Path;

/// Reads a sketch file, or the sum of a folder's.
pub fn load_sketch(path: impl AsRef<Path>) -> Result<Sketch, Error> {
    Ok(store::load_sketch(path)?)
}

/// Reads a model file.
pub fn load_model(path: impl AsRef<Path>) -> Result<Model, Error> {
    let load = || {
        let bytes = store::read_if(path.as_ref(), |start| start.trim_ascii_start().starts_with(b"{"))?;
        if bytes.starts_with(MAGIC) {
            return Err(Error::Options("this is a sketch, not a model; decode it first".into()));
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

/// What `info --json` prints of a sketch. `with_values` adds its frequencies and mean features.
pub fn describe(sketch: &Sketch, with_values: bool) -> Value {
    let plan = sketch.plan();
    let mut facts = json!({
        "version": FORMAT_VERSION,
        "rows": sketch.rows(),
        "skipped": sketch.sums().skipped,
        "weight": sketch.weight(),
        "columns": plan.columns,
        "size": plan.frequencies.size(),
        "layout": plan.frequencies.layout().name(),
        "sketched_directions": plan.frequencies.dimension(),
        "planned_k": plan.components,
        "standardize": plan.standardize,
        "plan_fitted_to_rows": plan.fitted_to_rows,
        "fingerprint": format!("{:016x}", sketch.fingerprint()),
    });
    if let Some(terms) = sketch.terms() {
        facts["private_plan"] = true.into();
        (facts["plan_epsilon"], facts["plan_delta"]) =
            (json!(terms.budget.map(|budget| budget.0)), json!(terms.budget.map(|budget| budget.1)));
        facts["bounds"] = json!(Some(&terms.bounds).filter(|bounds| !bounds.is_empty()));
    }
    if let Some(Value::Object(guarantee)) = Guarantee::of(sketch).map(guarantee_json) {
        facts["skipped"] = Value::Null;
        guarantee.into_iter().for_each(|(name, value)| facts[name] = value);
    }
    if with_values {
        let (frequencies, values) = (plan.frequencies_in_input_units(), sketch.values());
        facts["origin"] = json!(plan.origin);
        facts["frequencies"] = frequencies.as_slice().chunks_exact(plan.columns.len()).collect();
        facts["real"] = values.iter().map(|value| value.re).collect();
        facts["imag"] = values.iter().map(|value| value.im).collect();
    }
    facts
}

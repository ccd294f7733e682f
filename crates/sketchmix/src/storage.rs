//! Sketches and models as files.

use crate::Error;
use crate::fit::guarantee_json;
use serde_json::{Value, json};
use sketchmix_models::Model;
use sketchmix_privacy::Guarantee;
use sketchmix_sketch::{FORMAT_VERSION, MAGIC, Sketch, write_atomically};
use std::io::{Read, Write};
use std::path::Path;

/// Reads a file whose first bytes pass `is_wanted`, so that a large table given by mistake is not read whole.
fn read<T>(
    path: &Path,
    is_wanted: fn(&[u8]) -> bool,
    parse: impl FnOnce(&[u8]) -> Result<T, Error>,
) -> Result<T, Error> {
    let attempt = || {
        let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
        Read::take(&mut file, 4096).read_to_end(&mut bytes)?;
        if is_wanted(&bytes) {
            file.read_to_end(&mut bytes)?;
        }
        parse(&bytes)
    };
    attempt().map_err(|error| error.in_file(path))
}

/// Reads a sketch file.
pub fn load_sketch(path: impl AsRef<Path>) -> Result<Sketch, Error> {
    read(path.as_ref(), |start| start.starts_with(MAGIC), |bytes| Ok(Sketch::from_bytes(bytes)?))
}

/// Reads a model file.
pub fn load_model(path: impl AsRef<Path>) -> Result<Model, Error> {
    read(
        path.as_ref(),
        |start| start.trim_ascii_start().starts_with(b"{"),
        |bytes| match bytes.starts_with(MAGIC) {
            true => Err(Error::Options("this is a sketch, not a model; decode it first".into())),
            false => Ok(Model::from_json(&String::from_utf8_lossy(bytes))?),
        },
    )
}

/// Writes a sketch file atomically.
pub fn save_sketch(sketch: &Sketch, path: impl AsRef<Path>) -> Result<(), Error> {
    write_file(path.as_ref(), |file| Ok(file.write_all(&sketch.to_bytes())?))
}

/// Writes a file so that any failure leaves the old one whole.
pub fn write_file(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), Error>) -> Result<(), Error> {
    write_atomically(path, write)
        .map_err(|error| if matches!(error, Error::Io(_)) { error.in_file(path) } else { error })
}

/// Merges sketch files, oldest first. Each counts `decay` times the next.
pub fn merge_all(paths: &[impl AsRef<Path>], decay: Option<f64>) -> Result<Sketch, Error> {
    let (first, rest) = paths.split_first().ok_or_else(|| Error::Options("there are no sketches to merge".into()))?;
    let mut total = load_sketch(first)?;
    total.emptied().decay(decay.unwrap_or(1.0))?;
    for path in rest {
        decay.into_iter().try_for_each(|factor| total.decay(factor))?;
        total.merge(&load_sketch(path)?).map_err(|error| Error::from(error).in_file(path.as_ref()))?;
    }
    Ok(total)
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

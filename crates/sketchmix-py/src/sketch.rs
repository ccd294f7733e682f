//! A sketch as an immutable value.

use crate::runtime::run_detached;
use crate::wording::{exception, sentences};
use pyo3::prelude::*;
use serde_json::json;
use sketchmix::{Note, Repeats, store};
use std::path::PathBuf;

pub fn repeats(are_allowed: bool) -> Repeats {
    if are_allowed { Repeats::Allow } else { Repeats::Refuse }
}

#[pyclass(frozen, eq, module = "sketchmix._core")]
#[derive(PartialEq)]
pub struct Sketch(pub sketchmix::Sketch);

impl Sketch {
    /// Python's plans are sketches without rows.
    pub fn of_plan(plan: sketchmix::Plan) -> PyResult<Self> {
        sketchmix::Sketch::new(plan).map(Self).map_err(exception)
    }

    pub fn plan(&self) -> &sketchmix::Plan {
        self.0.plan()
    }

    fn changed(
        &self,
        change: impl FnOnce(&mut sketchmix::Sketch) -> Result<(), sketchmix::SketchError>,
    ) -> PyResult<Self> {
        let mut sketch = self.0.clone();
        change(&mut sketch).map_err(exception)?;
        Ok(Self(sketch))
    }
}

#[pymethods]
impl Sketch {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        sketchmix::Sketch::from_bytes(bytes).map(Self).map_err(exception)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.to_bytes(),)
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf, allow_repeats: bool) -> PyResult<Self> {
        py.detach(|| store::merge_all(&[path], None, repeats(allow_repeats))).map(Self).map_err(exception)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| sketchmix::save_sketch(&self.0, path)).map_err(exception)
    }

    #[getter]
    fn rows(&self) -> u64 {
        self.0.rows()
    }

    #[getter]
    fn skipped(&self) -> u64 {
        self.0.sums().skipped
    }

    #[getter]
    fn columns(&self) -> Vec<String> {
        self.0.plan().columns.clone()
    }

    /// Whether it is a private sketch or plan.
    #[getter]
    fn is_private(&self) -> bool {
        self.0.is_private()
    }

    #[getter]
    fn knows_inputs(&self) -> bool {
        self.0.knows_inputs()
    }

    /// What the command says after making this sketch.
    #[getter]
    fn notes(&self) -> Vec<String> {
        sentences(&Note::on_skipped(self.0.sums().skipped))
    }

    fn describe(&self, with_values: bool) -> String {
        sketchmix::describe(&self.0, with_values).to_string()
    }

    fn emptied(&self) -> Self {
        Self(self.0.emptied())
    }

    fn merged(&self, other: &Self, allow_repeats: bool) -> PyResult<Self> {
        if !allow_repeats {
            self.0.check_plan(&other.0).and_then(|()| self.0.check_new(&other.0)).map_err(exception)?;
        }
        self.changed(|sketch| sketch.merge(&other.0))
    }

    fn subtracted(&self, other: &Self, allow_repeats: bool) -> PyResult<Self> {
        if !allow_repeats {
            self.0.check_removable(&other.0).map_err(exception)?;
        }
        self.changed(|sketch| sketch.subtract(&other.0))
    }

    fn decayed(&self, factor: f64) -> PyResult<Self> {
        self.changed(|sketch| sketch.decay(factor))
    }

    fn compare(&self, py: Python, other: &Self, level: f64) -> PyResult<String> {
        let (first, second) = (self.0.clone(), other.0.clone());
        run_detached(py, move || Ok(json!(sketchmix::compare(&first, &second, level)?).to_string()))
    }
}

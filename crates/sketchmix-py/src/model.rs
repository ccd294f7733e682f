//! A fitted model.

use crate::input::{Block, with_rows};
use crate::runtime::run;
use crate::wording::exception;
use numpy::PyArray1;
use pyo3::prelude::*;

type Flat<'py, T> = Bound<'py, PyArray1<T>>;

/// Calls a model's method on a block.
macro_rules! apply {
    ($model:expr, $block:expr, $method:ident($($argument:expr)?)) => {
        with_rows!($block, |count| $model.uses_threads(count), rows => Ok($model.$method(rows, $($argument)?)?))?
    };
}

/// Writes a file atomically.
#[pyfunction]
pub fn write_text(path: std::path::PathBuf, text: &str) -> PyResult<()> {
    sketchmix::write_file(&path, |file| Ok(file.write_all(text.as_bytes())?)).map_err(exception)
}

#[pyclass(frozen, module = "sketchmix._core")]
pub struct Model(pub sketchmix::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        sketchmix::Model::from_json(json).map(Self).map_err(exception)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_json(),)
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn reversed(&self) -> PyResult<Self> {
        self.0.reversed().map(Self).map_err(exception)
    }

    fn predict<'py>(&self, py: Python<'py>, block: Block) -> PyResult<Flat<'py, i32>> {
        Ok(PyArray1::from_vec(py, apply!(self.0, block, predict())))
    }

    /// Labels, scores, and if asked for the flat table of distances or probabilities.
    fn assign<'py>(
        &self,
        py: Python<'py>,
        block: Block,
        with_table: bool,
    ) -> PyResult<(Flat<'py, i32>, Flat<'py, f64>, Flat<'py, f64>)> {
        let result = apply!(self.0, block, assign(with_table));
        Ok((
            PyArray1::from_vec(py, result.labels),
            PyArray1::from_vec(py, result.scores),
            PyArray1::from_vec(py, result.table),
        ))
    }

    fn scores<'py>(&self, py: Python<'py>, block: Block) -> PyResult<Flat<'py, f64>> {
        Ok(PyArray1::from_vec(py, apply!(self.0, block, scores())))
    }

    fn transform<'py>(&self, py: Python<'py>, block: Block) -> PyResult<Flat<'py, f64>> {
        Ok(PyArray1::from_vec(py, apply!(self.0, block, transform())))
    }

    fn sample<'py>(&self, py: Python<'py>, count: usize, seed: u64) -> PyResult<(Flat<'py, f64>, Flat<'py, i32>)> {
        let (values, labels) = run(py, || Ok(self.0.sampler(seed)?.draw(count)))?;
        Ok((PyArray1::from_vec(py, values), PyArray1::from_vec(py, labels)))
    }
}

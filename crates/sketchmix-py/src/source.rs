//! Files and Arrow data, as the facade reads them.

use crate::driver::Driver;
use crate::wording::sentences;
use numpy::PyArray1;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3_arrow::input::AnyRecordBatch;
use sketchmix::io::{self, ReadOptions};
use sketchmix::{Error, InputNote, Watcher};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// The options for reading, by name. One that is None keeps its default.
pub fn read_options(given: &Bound<PyDict>) -> PyResult<ReadOptions> {
    let mut options = ReadOptions::default();
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_none()) {
        match name.extract::<String>()?.as_str() {
            "columns" => options.columns = value.extract()?,
            "weight" => options.weight = value.extract()?,
            "by" => options.text = vec![value.extract()?],
            "missing" => options.missing = value.extract()?,
            "strict" => options.strict = value.extract()?,
            "whole_lists" => options.whole_lists = value.extract()?,
            "header" => options.header = value.extract()?,
            "decimal_comma" => options.decimal_comma = value.extract()?,
            "thousands" => options.thousands = value.extract()?,
            "quotes" => options.quotes = value.extract()?,
            "delimiter" => {
                let byte = Some(value.extract::<char>()?).filter(char::is_ascii).map(|delimiter| delimiter as u8);
                options.delimiter = Some(byte.ok_or_else(|| PyValueError::new_err("the delimiter must be ASCII"))?);
            }
            name => return Err(PyTypeError::new_err(format!("there is no option '{name}' for reading"))),
        }
    }
    Ok(options)
}

/// For each column name, whether it is that of a saved row index.
#[pyfunction]
pub fn are_row_indexes(names: Vec<String>) -> Vec<bool> {
    io::are_row_indexes(&names)
}

/// The command's note on columns that the default choice left out.
#[pyfunction]
pub fn left_out_note(columns: Vec<String>) -> String {
    InputNote::LeftOut { columns }.to_string()
}

/// Files or an Arrow stream, to be read once.
#[pyclass(frozen, module = "sketchmix._core")]
pub struct Source {
    reading: Mutex<(Driver, io::Source)>,
    #[pyo3(get)]
    columns: Vec<String>,
    /// What a user should know of the columns.
    #[pyo3(get)]
    notes: Vec<String>,
}

#[derive(FromPyObject)]
enum Origin {
    Paths(Vec<PathBuf>),
    Arrow(AnyRecordBatch),
}

#[pymethods]
impl Source {
    #[new]
    fn new(py: Python, origin: Origin, options: &Bound<PyDict>, is_private: bool) -> PyResult<Self> {
        let options = read_options(options)?;
        let (mut driver, paths, reader) = match origin {
            Origin::Paths(paths) => (Driver::new()?, paths, None),
            Origin::Arrow(batch @ AnyRecordBatch::RecordBatch(_)) => {
                (Driver::new()?, Vec::new(), Some(batch.into_reader()?))
            }
            Origin::Arrow(stream) => {
                let (driver, relay) = Driver::relaying(stream.into_reader()?)?;
                (driver, Vec::new(), Some(relay))
            }
        };
        let open = |_: Watcher| {
            Ok(reader.map_or_else(
                || io::Source::open(&paths, &options),
                |reader| io::Source::from_arrow(reader, &options),
            )?)
        };
        let source = py.detach(|| driver.run(None, open))?;
        let notes = sentences(&InputNote::on_columns(&source, is_private));
        Ok(Self { columns: source.columns().into(), notes, reading: Mutex::new((driver, source)) })
    }

    /// The next rows as a flat array, or None at the end.
    fn read<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
        let batch = self.run(py, None, |source, _| Ok(source.next_batch()?))?;
        Ok(batch.map(|batch| PyArray1::from_vec(py, batch.values.into_f64())))
    }
}

impl Source {
    /// Runs `work` on the source, off the GIL.
    pub fn run<R: Send>(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        work: impl FnOnce(&mut io::Source, Watcher) -> Result<R, Error> + Send,
    ) -> PyResult<R> {
        py.detach(|| {
            let (driver, source) = &mut *self.reading.lock().unwrap_or_else(PoisonError::into_inner);
            driver.run(progress.as_ref(), |watch| work(source, watch))
        })
    }
}

//! The learner and its streams.

use crate::driver::Driver;
use crate::input::{Block, with_rows};
use crate::model::Model;
use crate::runtime::{run, run_detached};
use crate::sketch::{Sketch, repeats};
use crate::source::{Source, read_options};
use crate::wording::{exception, sentences};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;
use sketchmix::nalgebra::DMatrix;
use sketchmix::planner::Pilot;
use sketchmix::store::Holdings;
use sketchmix::{Algorithm, Fit, Kind, Layout, Privacy, RadialLaw};
use std::collections::BTreeMap;
use std::path::PathBuf;

fn one_of<T: Copy>(choices: &[(T, &str)], option: &str, given: &Bound<PyAny>) -> PyResult<T> {
    let given: String = given.extract()?;
    let names = || choices.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(", ");
    let chosen = choices.iter().find(|(_, name)| *name == given).map(|(value, _)| *value);
    chosen.ok_or_else(|| PyValueError::new_err(format!("{option} is '{given}', but must be one of {}", names())))
}

fn count(option: &str, value: &Bound<PyAny>) -> PyResult<usize> {
    value.extract().map_err(|_| {
        PyValueError::new_err(format!("{option} is {value}, but must be a whole number that is not negative"))
    })
}

/// A model, its file's contents with the report, and the notes on it.
fn fitted(fit: Fit) -> (Model, String, Vec<String>) {
    let (text, notes) = (fit.to_json(), sentences(&fit.report.notes));
    (Model(fit.model), text, notes)
}

fn square_matrix(value: &Bound<PyAny>) -> PyResult<DMatrix<f64>> {
    let rows: Vec<Vec<f64>> = value.extract()?;
    if rows.iter().any(|row| row.len() != rows.len()) {
        return Err(PyValueError::new_err("covariance must be a square matrix"));
    }
    Ok(DMatrix::from_row_slice(rows.len(), rows.len(), &rows.concat()))
}

const PRIVACY_OPTIONS: [&str; 5] = ["epsilon", "delta", "bounds", "expected_rows", "public_plan"];

/// A plan releases nothing, so `for_plan` lets bounds stand without epsilon.
fn privacy(options: &Bound<PyDict>, for_plan: bool) -> PyResult<Option<Privacy>> {
    let given = PRIVACY_OPTIONS.map(|name| options.get_item(name).ok().flatten().filter(|value| !value.is_none()));
    let mut privacy = match &given {
        [None, None, None, None, None] => return Ok(None),
        [Some(epsilon), ..] => Privacy::new(epsilon.extract()?),
        [None, _, Some(_), ..] if for_plan => Privacy::without_budget(),
        _ => {
            return Err(PyValueError::new_err(
                "delta, bounds, expected_rows and public_plan need epsilon, without which nothing is private",
            ));
        }
    };
    let [_, delta, bounds, expected_rows, public_plan] = given;
    if let Some(delta) = delta {
        privacy = privacy.delta(delta.extract()?);
    }
    if let Some(bounds) = bounds {
        privacy = privacy.bounds(bounds.extract::<Vec<(f64, f64)>>()?);
    }
    if let Some(rows) = expected_rows {
        privacy = privacy.expected_rows(count("expected_rows", &rows)? as u64);
    }
    Ok(Some(privacy.public_plan(public_plan.map_or(Ok(false), |is_public| is_public.extract())?)))
}

#[pyclass(frozen, module = "sketchmix._core")]
pub struct Learner(sketchmix::Learner);

#[pymethods]
impl Learner {
    /// Takes the command line's options by name. One that is None keeps its default.
    #[new]
    #[pyo3(signature = (for_plan=false, **options))]
    fn new(for_plan: bool, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut learner = sketchmix::Learner::new(1);
        for (name, value) in options.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
            learner = match name.extract::<String>()?.as_str() {
                "k" => learner.components(count("k", &value)?),
                "model" => learner.model(one_of(&Kind::ALL, "model", &value)?),
                "standardize" => learner.standardize(value.extract()?),
                "size" => learner.size(count("size", &value)?),
                "layout" => learner.layout(one_of(&Layout::ALL, "layout", &value)?),
                "law" => learner.law(one_of(&RadialLaw::ALL, "law", &value)?),
                "scale" => learner.scale(value.extract::<f64>()?),
                "separation" => learner.separation(value.extract::<f64>()?),
                "seed" => learner.seed(count("seed", &value)? as u64),
                "covariance" => learner.covariance(square_matrix(&value)?),
                "decoder" => learner.algorithm(one_of(&Algorithm::ALL, "decoder", &value)?),
                "targets" => learner.targets(value.extract::<Vec<String>>()?),
                "refine" => learner.refine(count("refine", &value)?),
                "allow_repeats" => learner.repeats(repeats(value.extract()?)),
                name if PRIVACY_OPTIONS.contains(&name) => learner,
                name => return Err(PyTypeError::new_err(format!("there is no option '{name}'"))),
            };
        }
        Ok(Self(learner.privacy(options.map_or(Ok(None), |options| privacy(options, for_plan))?)))
    }

    #[getter]
    fn is_private(&self) -> bool {
        self.0.is_private()
    }

    fn check_fit(&self, columns: Vec<String>) -> PyResult<()> {
        self.0.check_fit(&columns).map_err(exception)
    }

    /// Refuses columns or options that a plan contradicts.
    fn check_plan(&self, columns: Vec<String>, plan: &Sketch) -> PyResult<()> {
        self.0.columns_to_read(&columns, Some(plan.plan())).map(drop).map_err(exception)
    }

    fn pilot_rows(&self, rows: usize, width: usize) -> Option<Vec<usize>> {
        Pilot::spanning_rows(rows, width, self.0.plan_options().seed)
    }

    fn plan(&self, block: Block) -> PyResult<Sketch> {
        Sketch::of_plan(with_rows!(block, rows => self.0.plan(rows))?)
    }

    fn plan_source(&self, py: Python, source: &Source) -> PyResult<Sketch> {
        Sketch::of_plan(source.run(py, None, |source, _| self.0.plan_source(source))?)
    }

    fn sketch_source(
        &self,
        py: Python,
        source: &Source,
        plan: Option<&Sketch>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Sketch> {
        source
            .run(py, progress, |source, watch| self.0.sketch_source(source, plan.map(Sketch::plan), watch))
            .map(Sketch)
    }

    /// The sketch of the files that `sketch` does not hold yet, and a note for each of the others.
    fn sketch_new(
        &self,
        py: Python,
        paths: Vec<PathBuf>,
        options: &Bound<PyDict>,
        sketch: &Sketch,
    ) -> PyResult<(Sketch, Vec<String>)> {
        let (options, holdings, mut driver) = (read_options(options)?, Holdings::of(&sketch.0), Driver::new()?);
        let mut addition =
            py.detach(move || driver.run(None, |watch| self.0.sketch_new(&paths, &options, &[], holdings, watch)))?;
        Ok((Sketch(addition.sketches.remove("").unwrap_or_else(|| sketch.0.emptied())), sentences(&addition.notes)))
    }

    fn sketch_groups(
        &self,
        py: Python,
        source: &Source,
        plan: Option<&Sketch>,
        keys: Vec<String>,
    ) -> PyResult<BTreeMap<String, Sketch>> {
        let groups =
            source.run(py, None, |source, watch| self.0.sketch_groups(source, plan.map(Sketch::plan), &keys, watch))?;
        Ok(groups.into_iter().map(|(key, sketch)| (key, Sketch(sketch))).collect())
    }

    fn stream(&self, plan: Option<&Sketch>) -> PyResult<Stream> {
        self.0.stream(plan.map(Sketch::plan)).map(|stream| Stream(Some(stream))).map_err(exception)
    }

    fn resume(&self, sketch: &Sketch) -> PyResult<Stream> {
        self.0.resume(&sketch.0).map(|stream| Stream(Some(stream))).map_err(exception)
    }

    /// Decodes, then refines on `rows` if they are given.
    fn decode(&self, py: Python, sketch: &Sketch, rows: Option<Block>) -> PyResult<(Model, String, Vec<String>)> {
        let (learner, sketch) = (self.0.clone(), sketch.0.clone());
        let fit = run_detached(py, move || learner.decode(&sketch))?;
        Ok(fitted(match rows {
            Some(block) => with_rows!(block, rows => self.0.refined(fit, rows))?,
            None => fit,
        }))
    }

    fn sweep(&self, py: Python, sketch: &Sketch, low: usize, high: usize) -> PyResult<String> {
        let (learner, sketch) = (self.0.clone(), sketch.0.clone());
        run_detached(py, move || Ok(json!(learner.sweep(&sketch, low..=high)?).to_string()))
    }
}

/// Empty once finished.
#[pyclass(module = "sketchmix._core")]
pub struct Stream(Option<sketchmix::Stream>);

fn finished() -> PyErr {
    PyValueError::new_err("the stream is finished")
}

#[pymethods]
impl Stream {
    #[getter]
    fn columns(&self) -> PyResult<Vec<String>> {
        Ok(self.0.as_ref().ok_or_else(finished)?.columns().into())
    }

    fn push(&mut self, block: Block) -> PyResult<()> {
        let stream = self.0.as_mut().ok_or_else(finished)?;
        with_rows!(block, rows => stream.push(rows))
    }

    fn push_source(&mut self, py: Python, source: &Source) -> PyResult<()> {
        let stream = self.0.as_mut().ok_or_else(finished)?;
        source.run(py, None, |source, watch| stream.push_source(source, watch))
    }

    fn snapshot(&self, py: Python, open_ended: bool) -> PyResult<Sketch> {
        let stream = self.0.as_ref().ok_or_else(finished)?;
        run(py, || stream.snapshot(open_ended)).map(Sketch)
    }

    fn finish(&mut self, py: Python) -> PyResult<Sketch> {
        let stream = self.0.take().ok_or_else(finished)?;
        run(py, || stream.finish()).map(Sketch)
    }
}

//! The learner and its streams.

use crate::driver::Driver;
use crate::input::{Block, with_rows};
use crate::model::Model;
use crate::runtime::{exception, run, run_detached};
use crate::sketch::{Sketch, repeats};
use crate::source::{Source, read_options};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;
use sketchmix::nalgebra::DMatrix;
use sketchmix::planner::Pilot;
use sketchmix::store::Holdings;
use sketchmix::{Addition, Algorithm, Fit, Kind, Layout, Note, Privacy, RadialLaw};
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

/// A model, and its file's contents with the report.
fn fitted(fit: Fit) -> (Model, String) {
    let text = fit.to_json();
    (Model(fit.model), text)
}

#[pyclass(frozen, module = "sketchmix._core")]
pub struct Learner(sketchmix::Learner);

#[pymethods]
impl Learner {
    /// Takes the command line's options by name. One that is None keeps its default.
    ///
    /// A plan releases nothing, so `for_plan` lets bounds stand without epsilon.
    #[new]
    #[pyo3(signature = (for_plan=false, **options))]
    fn new(for_plan: bool, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let (mut learner, mut privacy, mut epsilon) = (sketchmix::Learner::new(1), None::<Privacy>, None);
        for (name, value) in options.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
            let (name, plan) = (name.extract::<String>()?, &mut learner.plan);
            match name.as_str() {
                "k" => plan.components = count("k", &value)?,
                "model" => plan.model = one_of(&Kind::ALL, &name, &value)?,
                "standardize" => plan.standardize = value.extract()?,
                "size" => plan.size = Some(count(&name, &value)?),
                "layout" => plan.layout = Some(one_of(&Layout::ALL, &name, &value)?),
                "law" => plan.law = one_of(&RadialLaw::ALL, &name, &value)?,
                "scale" => plan.scale = value.extract()?,
                "separation" => plan.separation = value.extract()?,
                "seed" => plan.seed = count(&name, &value)? as u64,
                "covariance" => {
                    let rows: Vec<Vec<f64>> = value.extract()?;
                    if rows.iter().any(|row| row.len() != rows.len()) {
                        return Err(PyValueError::new_err("covariance must be a square matrix"));
                    }
                    plan.covariance = Some(DMatrix::from_row_slice(rows.len(), rows.len(), &rows.concat()));
                }
                "decoder" => learner.algorithm = one_of(&Algorithm::ALL, &name, &value)?,
                "targets" => learner.targets = value.extract()?,
                "refine" => learner.refine = count(&name, &value)?,
                "allow_repeats" => learner.repeats = repeats(value.extract()?),
                "epsilon" => epsilon = Some(value.extract()?),
                "delta" => privacy.get_or_insert_default().delta = value.extract()?,
                "bounds" => privacy.get_or_insert_default().bounds = value.extract()?,
                "expected_rows" => privacy.get_or_insert_default().expected_rows = Some(count(&name, &value)? as u64),
                "public_plan" => privacy.get_or_insert_default().public_plan = value.extract()?,
                _ => return Err(PyTypeError::new_err(format!("there is no option '{name}'"))),
            }
        }
        if epsilon.is_none() && privacy.as_ref().is_some_and(|privacy| !for_plan || privacy.bounds.is_empty()) {
            return Err(PyValueError::new_err(
                "delta, bounds, expected_rows and public_plan need epsilon, without which nothing is private",
            ));
        }
        learner.privacy = (epsilon.is_some() || privacy.is_some()).then(|| {
            let Privacy { epsilon, leaves_budget_open, .. } = Privacy::for_plan(epsilon);
            Privacy { epsilon, leaves_budget_open, ..privacy.unwrap_or_default() }
        });
        Ok(Self(learner))
    }

    #[getter]
    fn is_private(&self) -> bool {
        self.0.privacy.is_some()
    }

    fn check_fit(&self, columns: Vec<String>) -> PyResult<()> {
        self.0.check_fit(&columns).map_err(exception)
    }

    fn pilot_rows(&self, rows: usize, width: usize) -> Option<Vec<usize>> {
        Pilot::spanning_rows(rows, width, self.0.plan.seed)
    }

    fn plan(&self, block: Block) -> PyResult<Sketch> {
        with_rows!(block, rows => self.0.plan(rows)).map(Sketch)
    }

    fn plan_source(&self, py: Python, source: &Source) -> PyResult<Sketch> {
        source.run(py, None, |source, _| self.0.plan_source(source)).map(Sketch)
    }

    fn sketch_source(
        &self,
        py: Python,
        source: &Source,
        plan: Option<&Sketch>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Sketch> {
        source
            .run(py, progress, |source, watch| self.0.sketch_source(source, plan.map(|plan| &plan.0), watch))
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
        let Addition { mut sketches, notes } =
            py.detach(move || driver.run(None, |watch| self.0.sketch_new(&paths, &options, &[], holdings, watch)))?;
        Ok((
            Sketch(sketches.remove("").unwrap_or_else(|| sketch.0.emptied())),
            notes.iter().map(Note::to_string).collect(),
        ))
    }

    fn sketch_groups(
        &self,
        py: Python,
        source: &Source,
        plan: Option<&Sketch>,
        keys: Vec<String>,
    ) -> PyResult<BTreeMap<String, Sketch>> {
        let groups = source
            .run(py, None, |source, watch| self.0.sketch_groups(source, plan.map(|plan| &plan.0), &keys, watch))?;
        Ok(groups.into_iter().map(|(key, sketch)| (key, Sketch(sketch))).collect())
    }

    fn stream(&self, plan: Option<&Sketch>) -> PyResult<Stream> {
        self.0.stream(plan.map(|plan| &plan.0)).map(|stream| Stream(Some(stream))).map_err(exception)
    }

    fn resume(&self, sketch: &Sketch) -> PyResult<Stream> {
        self.0.resume(&sketch.0).map(|stream| Stream(Some(stream))).map_err(exception)
    }

    /// Decodes, then refines on `rows` if they are given.
    fn decode(&self, py: Python, sketch: &Sketch, rows: Option<Block>) -> PyResult<(Model, String)> {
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

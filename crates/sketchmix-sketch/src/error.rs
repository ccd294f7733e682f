//! What can go wrong with a sketch.

use sketchmix_frequencies::InvalidPlan;

/// Why an operation failed. The sketch that it was applied to is unchanged.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(transparent)]
    Plan(#[from] InvalidPlan),
    #[error("{values} values do not make whole rows of the plan's {columns} columns")]
    Shape { values: usize, columns: usize },
    #[error("there are {weights} weights for {rows} rows")]
    WeightCount { weights: usize, rows: usize },
    #[error("a row has the weight {0:?}; weights must be between 0 and 1e50, never negative or missing")]
    Weight(f64),
    #[error("column '{column}' holds {value:e}, beyond the limit of 1e100 times its scale; declare it as missing")]
    TooFar { column: String, value: f64 },
    #[error("the sketches were made with different plans, which differ in their {0}; make every sketch from one plan")]
    DifferentPlans(String),
    #[error("cannot subtract rows that the sketch does not hold: {0}")]
    NotContained(&'static str),
    #[error("the sketches hold some of the same rows, which would count twice")]
    Repeat,
    #[error("these rows have been subtracted already")]
    AlreadyRemoved,
    #[error("the decay is {0}, but must be above 0 and at most 1")]
    Decay(f64),
    #[error("the merged sketch would count more than 2^64 rows")]
    TooManyRows,
    #[error("{0}")]
    Privacy(&'static str),
    #[error("this is not a sketch file; rows go to `fit` or `sketch`, and models to `predict` or `load_model`")]
    NotASketch,
    #[error("the sketch file is truncated: it was cut short at {0} bytes")]
    Truncated(usize),
    #[error("the sketch file is damaged: {0}")]
    Damaged(&'static str),
    #[error("the sketch file has format version {0}, which needs a newer sketchmix")]
    FutureVersion(u32),
}

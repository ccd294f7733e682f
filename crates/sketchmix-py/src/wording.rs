//! Errors and notes, with their remedies in Python's terms.

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use sketchmix::advice::Setting;
use sketchmix::{Advice, Error, SketchError, io};

fn keyword(setting: Setting) -> String {
    let csv = |option: &str, value: &str| format!("csv={{'{option}': {value}}}");
    let truth = |value| if value { "True" } else { "False" };
    let word = match setting {
        Setting::Components(count) => &format!("k={count}"),
        Setting::Model(kind) => &format!("model='{kind}'"),
        Setting::Missing(Some(marker)) => &format!("missing=[{marker:?}]"),
        Setting::Header(has_header) => &csv("header", truth(has_header)),
        Setting::Delimiter => &csv("delimiter", "…"),
        Setting::DecimalComma(is_comma) => &csv("decimal_comma", truth(is_comma)),
        Setting::Thousands(mark) => &csv("thousands", &format!("{mark:?}")),
        Setting::Quotes(has_quotes) => &csv("quotes", truth(has_quotes)),
        Setting::Decoder => "decoder=",
        Setting::Covariance => "covariance=",
        Setting::Targets => "targets=",
        Setting::Standardize => "standardize=True",
        Setting::Refine => "an estimator's refine=",
        Setting::Plan => "sketch(plan=…)",
        Setting::Scale => "sketch(scale=…)",
        Setting::Size => "size=",
        Setting::Epsilon => "epsilon=",
        Setting::Bounds => "bounds=",
        Setting::PublicPlan => "public_plan=True",
        Setting::Keys => "keys=",
        Setting::Append => "Sketch.update",
        Setting::AllowRepeats => "allow_repeats=True",
        Setting::Columns | Setting::PartialLists => "columns=",
        Setting::Weight => "sample_weight=",
        Setting::Missing(None) => "sketch(missing=…)",
        Setting::Strict => "strict=True",
    };
    word.into()
}

pub fn sentences<'a, N: Advice + 'a>(notes: impl IntoIterator<Item = &'a N>) -> Vec<String> {
    notes.into_iter().map(|note| note.explained(keyword)).collect()
}

pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    match error.cause() {
        Error::Io(cause) | Error::Input(io::Error::Input { problem: io::Problem::Io(cause), .. }) => {
            std::io::Error::new(cause.kind(), error.to_string()).into()
        }
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Sketch(SketchError::Repeat | SketchError::AlreadyRemoved) => PyValueError::new_err(format!(
            "{error}; to do this on purpose, pass allow_repeats=True (for + and -, to plus and minus)"
        )),
        _ => PyValueError::new_err(error.explained(keyword)),
    }
}

//! The extension module under the Python package. It converts values and releases the GIL; every
//! algorithm and default is the facade's.

mod driver;
mod input;
mod learner;
mod model;
mod runtime;
mod sketch;
mod source;
mod wording;

/// The compiled part of sketchmix.
#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        learner::{Learner, Stream},
        model::{Model, write_text},
        runtime::set_threads,
        sketch::Sketch,
        source::{Source, are_row_indexes, left_out_note},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's own name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}

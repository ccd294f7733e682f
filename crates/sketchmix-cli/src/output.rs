//! Results to standard output or files; notes and progress to standard error.

use crate::failure::{Failure, flag};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sketchmix::{Advice, Error, write_file};
use std::fmt::Display;
use std::io::{BufWriter, Write};
use std::path::Path;

pub fn print(text: impl Display) -> Result<(), Failure> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub fn note(text: impl Display) {
    // A closed standard error must not fail the job.
    let _ = writeln!(std::io::stderr(), "note: {text}");
}

pub fn advise(remark: &impl Advice) {
    note(remark.explained(flag));
}

/// Writes to a file atomically, or to standard output for no path or `-`.
pub fn write_to(
    path: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), Error>,
) -> Result<(), Failure> {
    match path.filter(|path| *path != "-") {
        Some(path) => Ok(write_file(path, write)?),
        None => {
            let mut out = BufWriter::new(std::io::stdout());
            write(&mut out)?;
            Ok(out.flush()?)
        }
    }
}

/// A watcher that draws a bar, if standard error is a terminal.
pub fn progress() -> impl FnMut(u64, Option<u64>) -> bool {
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    let style = |template| ProgressStyle::with_template(template).expect("the templates are constant");
    bar.set_style(style("{spinner} {bytes} at {bytes_per_sec}"));
    move |done, total| {
        if let Some(total) = total.filter(|_| bar.length().is_none()) {
            bar.set_style(style("{wide_bar} {bytes} of {total_bytes}, {eta} left"));
            bar.set_length(total);
        }
        bar.set_position(done);
        true
    }
}

/// CSV lines in memory.
pub struct Lines(csv::Writer<Vec<u8>>);

impl Lines {
    pub fn new() -> Self {
        Self(csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()))
    }

    pub fn header(names: &[String]) -> Vec<u8> {
        let mut lines = Self::new();
        names.iter().for_each(|name| lines.text(name));
        lines.end();
        lines.into_bytes()
    }

    fn field(&mut self, field: &str) {
        self.0.write_field(field).expect("writing to memory cannot fail");
    }

    /// A user's text. A leading apostrophe keeps a spreadsheet from running it as a formula.
    pub fn text(&mut self, text: &str) {
        if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse::<f64>().is_ok_and(f64::is_finite) {
            self.field(&format!("'{text}"));
        } else {
            self.field(text);
        }
    }

    /// A number, or an empty cell for NaN.
    pub fn number(&mut self, value: f64) {
        let mut buffer = ryu::Buffer::new();
        self.field(if value.is_nan() { "" } else { buffer.format(value) });
    }

    /// A label, or an empty cell for none.
    pub fn label(&mut self, label: i32) {
        let mut buffer = itoa::Buffer::new();
        self.field(if label == sketchmix::NO_LABEL { "" } else { buffer.format(label) });
    }

    pub fn end(&mut self) {
        self.0.write_record(None::<&[u8]>).expect("writing to memory cannot fail");
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner().expect("writing to memory cannot fail")
    }
}

//! Prints the numeric rows of files, folders or standard input as CSV.
//!
//! `--count` prints only the number of rows, which times the reader alone, and `--sample` prints a
//! sample of about 10,000 rows.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use sketchmix_io::{Batch, ReadOptions, Source};

fn print(out: &mut impl Write, batch: Batch, width: usize) -> io::Result<()> {
    for row in batch.values.into_f64().chunks(width) {
        let cells: Vec<_> = row.iter().map(f64::to_string).collect();
        writeln!(out, "{}", cells.join(","))?;
    }
    Ok(())
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let (flags, inputs): (Vec<_>, Vec<_>) =
        std::env::args_os().skip(1).map(PathBuf::from).partition(|arg| arg.to_string_lossy().starts_with("--"));
    let has_flag = |name: &str| flags.iter().any(|flag| flag.as_os_str() == name);

    let mut source = Source::open(&inputs, &ReadOptions::default())?;
    let width = source.columns().len();
    if !source.left_out().is_empty() {
        eprintln!("left out: {}", source.left_out().join(", "));
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if has_flag("--count") {
        let mut rows = 0;
        while let Some(batch) = source.next_batch()? {
            rows += batch.rows;
        }
        writeln!(out, "{rows}")?;
    } else if has_flag("--sample") {
        for batch in source.sample(10_000)?.ok_or("a stream cannot be sampled")? {
            print(&mut out, batch, width)?;
        }
    } else {
        writeln!(out, "{}", source.columns().join(","))?;
        while let Some(batch) = source.next_batch()? {
            print(&mut out, batch, width)?;
        }
    }
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

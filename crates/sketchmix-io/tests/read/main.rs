//! Reads files that the tests write themselves.

#[cfg(feature = "parquet")]
mod arrow;
mod csv;
mod npy;
mod source;

use std::io::Write;
use std::path::PathBuf;

use sketchmix_advice::Advice;
use sketchmix_io::{Batch, Error, ReadOptions, Source};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().to_owned()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

/// All that a source delivers.
#[derive(Debug, Default)]
struct Contents {
    columns: Vec<String>,
    left_out: Vec<String>,
    batches: Vec<Batch>,
}

impl Contents {
    fn of(mut source: Source) -> Result<Self, Error> {
        let batches = std::iter::from_fn(|| source.next_batch().transpose()).collect::<Result<_, _>>()?;
        let (done, total) = source.progress();
        assert_eq!(done, total.unwrap_or(done));
        Ok(Self { columns: source.columns().to_vec(), left_out: source.left_out().to_vec(), batches })
    }

    fn values(&self) -> Vec<f64> {
        values(&self.batches)
    }

    fn weights(&self) -> Vec<f64> {
        comparable(self.batches.iter().flat_map(|batch| batch.weights.clone().unwrap()))
    }

    fn text(&self, column: usize) -> Vec<String> {
        self.batches.iter().flat_map(|batch| batch.text[column].clone()).collect()
    }
}

/// Stands for NaN, which equals nothing, in expected values.
const GAP: f64 = f64::MIN;

fn comparable(values: impl Iterator<Item = f64>) -> Vec<f64> {
    values.map(|value| if value.is_nan() { GAP } else { value }).collect()
}

fn values(batches: &[Batch]) -> Vec<f64> {
    comparable(batches.iter().flat_map(|batch| batch.values.clone().into_f64()))
}

fn try_read(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Contents, Error> {
    let folder = Folder::new();
    Contents::of(Source::open(&[folder.write("data", bytes)], options)?)
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Contents {
    try_read(bytes, &ReadOptions::default()).unwrap()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, parts: &[&str]) {
    let Err(error) = outcome else { panic!("no error with {parts:?}") };
    let message = error.explained(sketchmix_advice::rust);
    assert!(parts.iter().all(|part| message.contains(part)), "{message} lacks one of {parts:?}");
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

fn changed(mut options: ReadOptions, change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    change(&mut options);
    options
}

fn with(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    changed(ReadOptions::default(), change)
}

fn with_columns(columns: &[&str]) -> ReadOptions {
    with(|options| options.columns = Some(names(columns)))
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn lines(rows: std::ops::Range<usize>, line: impl Fn(usize) -> String) -> String {
    rows.map(|row| line(row) + "\n").collect()
}

/// Checks a sample of inputs whose first column counts the rows from 0.
#[track_caller]
fn assert_even_sample(inputs: &[PathBuf], rows: usize) {
    let source = Source::open(inputs, &ReadOptions::default()).unwrap();
    let width = source.columns().len();
    let runs = source.sample(5000).unwrap().unwrap();
    assert!(runs.len() >= 200, "{} runs", runs.len());
    let sampled: Vec<_> = values(&runs).into_iter().step_by(width).collect();
    assert!((3500..6500).contains(&sampled.len()), "{} rows", sampled.len());
    assert!(sampled.is_sorted_by(|a, b| a < b));
    for tenth in 0..10 {
        let count = sampled.iter().filter(|&&row| row as usize * 10 / rows == tenth).count();
        assert!((count as f64 / sampled.len() as f64 - 0.1).abs() < 0.01, "{count} in tenth {tenth}");
    }
    assert_eq!(source.sample(5000).unwrap().unwrap(), runs);
    let everything = values(&source.sample(2 * rows).unwrap().unwrap());
    assert_eq!(everything.len(), rows * width);
    assert!(everything == Contents::of(source).unwrap().values());
}

/// Cuts the file short at every length, and flips a bit in every byte.
fn assert_survives_damage(bytes: &[u8]) {
    let whole = read(bytes).values();
    for at in 8..bytes.len() {
        if let Ok(contents) = try_read(&bytes[..at], &ReadOptions::default()) {
            assert!(whole.starts_with(&contents.values()), "cut at {at}");
        }
        let mut flipped = bytes.to_vec();
        flipped[at] ^= 1 << (at % 8);
        let folder = Folder::new();
        if let Ok(mut source) = Source::open(&[folder.write("data", flipped)], &ReadOptions::default()) {
            let _ = source.sample(2);
            while let Ok(Some(_)) = source.next_batch() {}
        }
    }
}

//! What an output may replace, checked before any long work.
//!
//! It may not be an input, or be read as one on the next run. Only a sketch with rows may replace a sketch
//! with rows, which the library enforces again when it writes.

use crate::failure::Failure;
use same_file::Handle;
use sketchmix::io::{is_hidden_or_marker, list_inputs};
use sketchmix::store;
use std::path::{Path, PathBuf};

/// What a command writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Sketch,
    Model,
    Rows,
    Figure,
}

impl Format {
    fn name(self) -> &'static str {
        match self {
            Self::Sketch => "a sketch",
            Self::Model => "JSON",
            Self::Rows => "CSV",
            Self::Figure => "SVG",
        }
    }

    /// Whether other programs would take a file of this name for something else.
    fn is_belied_by(self, extension: &str) -> bool {
        match extension {
            "sketch" => self != Self::Sketch,
            "csv" => self != Self::Rows,
            "svg" => self != Self::Figure,
            "json" => matches!(self, Self::Rows | Self::Figure),
            "parquet" | "pq" | "arrow" | "arrows" | "feather" | "ipc" | "orc" | "avro" | "npy" | "npz" | "xlsx"
            | "xls" | "tsv" | "jsonl" | "gz" | "zst" | "bz2" | "xz" | "zip" | "png" | "jpg" | "jpeg" | "pdf" => true,
            _ => false,
        }
    }
}

/// Where a command writes: a path, or standard output.
pub struct Destination<'a> {
    path: Option<&'a Path>,
    /// The regular file that is there already.
    existing: Option<Handle>,
}

fn regular_file(path: &Path) -> Option<Handle> {
    // Opening a pipe would wait for its other end.
    let handle =
        if path == "-" { Handle::stdin().ok() } else { path.is_file().then(|| Handle::from_path(path).ok())? };
    handle.filter(is_regular)
}

fn is_regular(handle: &Handle) -> bool {
    handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file())
}

impl<'a> Destination<'a> {
    /// A file in this format, or standard output for no path or `-`.
    pub fn file(path: Option<&'a Path>, format: Format) -> Result<Self, Failure> {
        let Some(path) = path.filter(|path| *path != "-") else {
            return Ok(Self { path: None, existing: Handle::stdout().ok().filter(is_regular) });
        };
        if let Some(folder) = path.parent().filter(|folder| *folder != "") {
            folder.metadata().map_err(|error| Failure::in_file(error, folder))?;
        }
        if path.is_dir() {
            let remedy =
                if format == Format::Sketch { "name a file, or write groups with --by" } else { "name a file" };
            return Failure::usage(format!("the output {} is a folder; {remedy}", path.display()));
        }
        if format != Format::Sketch {
            store::check_holds_no_rows(path)?;
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if format.is_belied_by(&extension) {
            let (path, format) = (path.display(), format.name());
            return Failure::usage(format!("this command writes {format}, so {path} cannot end in .{extension}"));
        }
        Ok(Self { path: Some(path), existing: regular_file(path) })
    }

    /// A folder of sketches.
    pub fn folder(path: &'a Path) -> Result<Self, Failure> {
        if path == "-" || path.exists() && !path.is_dir() {
            return Failure::usage(format!("--by writes a folder, which {} is not", path.display()));
        }
        Ok(Self { path: Some(path), existing: None })
    }

    fn is(&self, file: &Path) -> bool {
        self.existing.is_some() && regular_file(file) == self.existing
    }

    /// The output's path from `folder`, if it lies there.
    fn within(&self, folder: &Path) -> Option<PathBuf> {
        // The output need not exist yet, so links are resolved in the part of its path that does.
        let path = std::path::absolute(self.path?).ok()?;
        let resolve = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
        let resolved = path.ancestors().find_map(resolve)?;
        Some(resolved.strip_prefix(folder.canonicalize().ok().filter(|folder| folder.is_dir())?).ok()?.into())
    }

    fn refuse(&self, relation: String) -> Result<&Self, Failure> {
        let output = self.path.map_or("standard output".into(), |path| format!("the output {}", path.display()));
        Failure::usage(format!("{output} {relation}; write elsewhere"))
    }

    /// Refuses an output that is one of these files.
    pub fn apart_from(&self, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<&Self, Failure> {
        match files.into_iter().any(|file| self.is(file.as_ref())) {
            true => self.refuse("is also an input, and would replace it".into()),
            false => Ok(self),
        }
    }

    fn outside(&self, folders: &[PathBuf], is_read: impl Fn(&Path) -> bool) -> Result<&Self, Failure> {
        match folders.iter().find(|folder| self.within(folder).is_some_and(|rest| is_read(&rest))) {
            Some(folder) => {
                self.refuse(format!("lies among the inputs in {}, and would be read with them", folder.display()))
            }
            None => Ok(self),
        }
    }

    /// Refuses an output among these files and folders of rows.
    pub fn apart_from_rows(&self, inputs: &[PathBuf]) -> Result<&Self, Failure> {
        self.apart_from(list_inputs(inputs)?)?.outside(inputs, |rest| !rest.iter().any(is_hidden_or_marker))
    }

    /// Refuses an output among these files and folders of sketches.
    pub fn apart_from_sketches(&self, inputs: &[PathBuf]) -> Result<&Self, Failure> {
        for input in inputs {
            self.apart_from(if input.is_dir() { store::sketches_in(input)? } else { vec![input.clone()] })?;
        }
        self.outside(inputs, |rest| rest.components().count() == 1 && store::is_sketch_name(rest))
    }
}

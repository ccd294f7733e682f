//! From paths to open tables: folders, streams, compression and magic bytes.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::bytes::{Bytes, Seekable};
use crate::csv::CsvTable;
use crate::npy::NpyTable;
use crate::table::Table;
use crate::{Error, FormatFault, Problem, ReadOptions};

/// Enough to hold the whole of a file with a handful of rows.
const HEAD_BYTES: u64 = 64 << 10;

/// A file or a stream.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub name: String,
    pub path: PathBuf,
    /// `None` for a stream.
    pub size: Option<u64>,
}

impl Input {
    /// Replaces each folder by its files, in order of name.
    pub fn list(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let mut inputs = Vec::new();
        for path in paths {
            if is_stdin(path) {
                inputs.push(Self { name: "standard input".into(), path: path.clone(), size: None });
            } else if path.is_dir() {
                inputs.extend(Self::list_folder(path)?);
            } else {
                inputs.push(Self::file(path)?);
            }
        }
        Ok(inputs)
    }

    fn list_folder(folder: &Path) -> Result<Vec<Self>, Error> {
        let name = folder.display().to_string();
        folder.canonicalize().iter().flat_map(|folder| folder.ancestors()).try_for_each(refuse_versioned_table)?;
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        let mut inputs = Vec::new();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden_or_marker(entry.file_name())) {
            let entry = entry.map_err(|error| Problem::Io(error.into()).in_file(&name))?;
            if entry.file_type().is_file() {
                inputs.push(Self::file(entry.path())?);
            } else {
                refuse_versioned_table(entry.path())?;
            }
        }
        if inputs.is_empty() {
            return Err(Problem::from(FormatFault::EmptyFolder).in_file(&name));
        }
        Ok(inputs)
    }

    fn file(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let metadata = path.metadata().map_err(|error| Problem::Io(error).in_file(&name))?;
        // These may lead to a regular file, but some systems share one position among all opens.
        let is_descriptor = path.starts_with("/dev/stdin") || path.starts_with("/dev/fd");
        let size = (metadata.is_file() && !is_descriptor).then_some(metadata.len());
        Ok(Self { name, path: path.to_owned(), size })
    }

    /// Opens the table, which adds the bytes that it takes from the input to `bytes_read`. A hash of its
    /// first bytes comes with it.
    pub fn open(&self, options: &ReadOptions, bytes_read: Arc<AtomicU64>) -> Result<(Box<dyn Table>, u64), Problem> {
        let raw: Bytes = if is_stdin(&self.path) { Box::new(io::stdin()) } else { Box::new(File::open(&self.path)?) };
        let (head, bytes) = peek(Box::new(Counted { raw, bytes_read }))?;
        let ((head, bytes), size) = match head[..] {
            [0x1f, 0x8b, ..] => (peek(Box::new(flate2::read::MultiGzDecoder::new(bytes)))?, None),
            // The second pattern is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                (peek(Box::new(zstd::Decoder::with_buffer(BufReader::new(bytes))?))?, None)
            }
            _ => ((head, bytes), self.size),
        };
        let file = size.map(|size| Seekable { path: self.path.clone(), size });
        Ok((open_format(&head[..head.len().min(8)], bytes, file, options)?, xxh3_64(&head)))
    }
}

fn open_format(
    magic: &[u8],
    bytes: Bytes,
    file: Option<Seekable>,
    options: &ReadOptions,
) -> Result<Box<dyn Table>, Problem> {
    let refuse = |fault| Err(Problem::Format(fault));
    match magic {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(Box::new(NpyTable::open(bytes, file)?)),
        // The fifth byte tells Parquet from a CSV whose first column is called PAR1.
        [b'P', b'A', b'R', b'1', fifth, ..] if fifth.is_ascii_control() && !fifth.is_ascii_whitespace() => match file {
            #[cfg(feature = "parquet")]
            Some(file) => crate::arrow::open_parquet(file, options),
            #[cfg(not(feature = "parquet"))]
            Some(_) => refuse(FormatFault::Feature("parquet")),
            None => refuse(FormatFault::NeedsSeeking("Parquet")),
        },
        #[cfg(feature = "arrow")]
        b"ARROW1\0\0" => crate::arrow::open_ipc_file(bytes, file, options),
        #[cfg(feature = "arrow")]
        [0xff, 0xff, 0xff, 0xff, ..] => crate::arrow::open_ipc_stream(bytes, options),
        #[cfg(not(feature = "arrow"))]
        b"ARROW1\0\0" | [0xff, 0xff, 0xff, 0xff, ..] => refuse(FormatFault::Feature("arrow")),
        [b'P', b'K', 3, 4, ..] => refuse(FormatFault::Zip),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            refuse(FormatFault::Compression)
        }
        _ => Ok(Box::new(CsvTable::open(magic, bytes, file, options)?)),
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Such a table keeps deleted rows in its files, and only its log says which.
fn refuse_versioned_table(folder: &Path) -> Result<(), Error> {
    let is_iceberg = || {
        let mut entries = folder.join("metadata").read_dir().into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json"))
    };
    let signs = [
        ("Delta", folder.join("_delta_log").is_dir()),
        ("Hudi", folder.join(".hoodie").is_dir()),
        ("Iceberg", is_iceberg()),
    ];
    match signs.into_iter().find(|(_, is_there)| *is_there) {
        Some((format, _)) => {
            Err(Problem::from(FormatFault::VersionedTable(format)).in_file(&folder.display().to_string()))
        }
        None => Ok(()),
    }
}

/// The files and streams that a [`Source`](crate::Source) would read for these paths, in order.
pub fn list_inputs(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    Ok(Input::list(paths)?.into_iter().map(|input| input.path).collect())
}

/// Whether an entry of this name is passed over when a folder is read.
///
/// This follows Spark: `_SUCCESS` and `_temporary` are skipped, a partition such as `_day=1` is not.
pub fn is_hidden_or_marker(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// The first bytes, and a reader that still delivers them.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

struct Counted {
    raw: Bytes,
    bytes_read: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.raw.read(buffer)?;
        self.bytes_read.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

//! What a format reads from.

use std::io::Read;
use std::path::PathBuf;

/// An input's bytes, after any decompression.
pub(crate) type Bytes = Box<dyn Read + Send>;

/// An uncompressed regular file, in which a table can seek.
#[derive(Clone, Debug)]
pub(crate) struct Seekable {
    pub path: PathBuf,
    pub size: u64,
}

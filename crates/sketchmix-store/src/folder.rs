//! A folder that changes all at once.
//!
//! A writer holds the folder's lock, puts its files in [`STAGING`], and commits by renaming that to
//! [`COMMITTED`]. Then it moves the files into place. Whoever takes the lock next drops what a killed
//! writer had only staged, and finishes moving what it had committed.

use crate::Error;
use crate::error::At;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

const STAGING: &str = ".sketchmix-staging";
const COMMITTED: &str = ".sketchmix-committed";
pub(crate) const EXTENSION: &str = "sketch";

/// Whether a folder's entry at this path counts among its sketches.
pub fn is_sketch_name(path: &Path) -> bool {
    // macOS keeps a file's attributes in `._name` on file systems that are not its own.
    let is_attributes = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    path.extension().is_some_and(|extension| extension == EXTENSION) && !is_attributes
}

/// The sketch files in a folder, in order of name.
pub fn sketches_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files: Vec<PathBuf> =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()).at(folder)?;
    files.retain(|file| is_sketch_name(file));
    files.sort();
    Ok(files)
}

/// The folder that a file is or would be in, after any link to it.
pub(crate) fn folder_of(file: &Path) -> PathBuf {
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    file.parent().filter(|folder| *folder != "").unwrap_or(Path::new(".")).into()
}

pub(crate) fn has_unfinished_write(folder: &Path) -> bool {
    folder.join(COMMITTED).exists()
}

/// Completes a write to the folder that was killed after its commit, if there is one.
pub fn finish_interrupted_write(folder: &Path) -> Result<(), Error> {
    has_unfinished_write(folder).then(|| Lock::for_writing(folder)).transpose().map(drop)
}

/// A folder's lock, which the system releases when this is dropped or the process ends.
pub(crate) struct Lock {
    folder: PathBuf,
    handle: File,
}

impl Lock {
    fn open(folder: &Path) -> Result<Self, Error> {
        // Only Unix can lock the folder itself.
        let handle = if cfg!(unix) { File::open(folder) } else { File::create(folder.join(".sketchmix-lock")) };
        Ok(Self { folder: folder.into(), handle: handle.at(folder)? })
    }

    /// Waits for any writer, and keeps others out. It leaves an unfinished write as it is.
    pub fn shared(folder: &Path) -> Result<Self, Error> {
        let lock = Self::open(folder)?;
        match lock.handle.lock_shared() {
            // Where there are no locks there are no writers to wait for, since they refuse.
            Err(error) if error.kind() != ErrorKind::Unsupported => Err(error).at(folder),
            _ => Ok(lock),
        }
    }

    /// A lock under which the folder is whole.
    pub fn for_reading(folder: &Path) -> Result<Self, Error> {
        let lock = Self::shared(folder)?;
        if !has_unfinished_write(folder) {
            return Ok(lock);
        }
        drop(lock);
        Self::for_writing(folder)
    }

    /// Waits until no other process reads or writes the folder, and clears up after a killed writer.
    pub fn for_writing(folder: &Path) -> Result<Self, Error> {
        let lock = Self::open(folder)?;
        lock.handle.lock().and_then(|()| lock.settle()).at(folder)?;
        Ok(lock)
    }

    fn settle(&self) -> io::Result<()> {
        let (staging, committed) = (self.folder.join(STAGING), self.folder.join(COMMITTED));
        if staging.exists() {
            fs::remove_dir_all(staging)?;
        }
        if committed.exists() {
            for entry in committed.read_dir()?.collect::<io::Result<Vec<_>>>()? {
                fs::rename(entry.path(), self.folder.join(entry.file_name()))?;
            }
            self.handle.sync_all()?;
            fs::remove_dir(committed)?;
        }
        Ok(())
    }

    /// Puts in place all the files that `stage` writes or, if it fails, none.
    pub fn commit<T>(&self, stage: impl FnOnce(&Staging) -> Result<T, Error>) -> Result<T, Error> {
        let staging = Staging(self.folder.join(STAGING));
        fs::create_dir(&staging.0).at(&self.folder)?;
        let outcome = stage(&staging).and_then(|value| {
            if cfg!(unix) {
                File::open(&staging.0).and_then(|staged| staged.sync_all()).at(&self.folder)?;
            }
            fs::rename(&staging.0, self.folder.join(COMMITTED))
                .and_then(|()| self.handle.sync_all())
                .at(&self.folder)?;
            Ok(value)
        });
        self.settle().at(&self.folder)?;
        outcome
    }
}

/// Files that no reader sees yet.
pub(crate) struct Staging(PathBuf);

impl Staging {
    /// Stages the contents of `destination`, a file in the locked folder.
    pub fn write(&self, destination: &Path, contents: &[u8]) -> Result<(), Error> {
        let write = || {
            let mut file = File::create(self.0.join(destination.file_name().unwrap_or_default()))?;
            if let Ok(earlier) = destination.metadata() {
                file.set_permissions(earlier.permissions())?;
            }
            file.write_all(contents)?;
            file.sync_all()
        };
        write().at(destination)
    }
}

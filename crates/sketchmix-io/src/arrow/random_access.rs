//! A file read in ranges, which are checked against its size before anything is allocated.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::Block;

use crate::Problem;
use crate::bytes::Seekable;

pub(super) struct RandomAccess {
    file: File,
    size: u64,
}

impl RandomAccess {
    pub fn open(file: &Seekable) -> Result<Self, Problem> {
        Ok(Self { file: File::open(&file.path)?, size: file.size })
    }

    pub fn read(&mut self, offset: i64, length: i64) -> Result<Buffer, Problem> {
        if offset < 0 || length < 0 || offset as u64 + length as u64 > self.size {
            return Err(Problem::damaged("it points outside the file"));
        }
        let mut buffer = MutableBuffer::from_len_zeroed(length as usize);
        self.file.seek(SeekFrom::Start(offset as u64))?;
        self.file.read_exact(buffer.as_slice_mut())?;
        Ok(buffer.into())
    }

    pub fn read_block(&mut self, block: &Block) -> Result<Buffer, Problem> {
        self.read(block.offset(), block.bodyLength().saturating_add(block.metaDataLength().into()))
    }

    pub fn read_metadata(&mut self, block: &Block) -> Result<Buffer, Problem> {
        self.read(block.offset(), block.metaDataLength().into())
    }
}

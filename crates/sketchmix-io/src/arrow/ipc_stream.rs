//! The Arrow IPC stream format, read to the last byte so that a checksum or a further stream is seen.

use std::io::{BufRead, BufReader, Cursor, Read};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::StreamReader;
use arrow_schema::{ArrowError, SchemaRef};

use super::ipc::check_byte_order;
use crate::bytes::Bytes;
use crate::{FormatFault, Problem};

const CONTINUATION: [u8; 4] = [0xff; 4];

/// A stream's first message, which has been looked at, and then the rest of the input.
type Rest = std::io::Chain<Cursor<Vec<u8>>, BufReader<Bytes>>;

/// One stream, or several of one schema laid end to end.
pub(super) struct IpcStreams {
    reader: StreamReader<Rest>,
    /// The stream lies inside the file format, so a footer follows it.
    has_footer: bool,
}

impl IpcStreams {
    pub fn new(bytes: Bytes) -> Result<Self, Problem> {
        Ok(Self { reader: start(BufReader::new(bytes))?, has_footer: false })
    }

    /// The stream that the file format holds after its magic bytes and their padding.
    pub fn inside_file(mut bytes: Bytes) -> Result<Self, Problem> {
        let mut word = [0; 8];
        bytes.read_exact(&mut word)?;
        loop {
            bytes.read_exact(&mut word).map_err(Problem::damaged)?;
            if word.starts_with(&CONTINUATION) {
                return Ok(Self { has_footer: true, ..Self::new(Box::new(Cursor::new(word).chain(bytes)))? });
            }
            // Polars writes the first message without its length, so only the footer can be used.
            if word != [0; 8] {
                return Err(FormatFault::NeedsSeeking("an Arrow file as Polars writes it").into());
            }
        }
    }

    /// Moves to the next stream, or returns false at the end of the input.
    fn advance(&mut self) -> Result<bool, Problem> {
        let schema = self.schema();
        let bytes = self.reader.get_mut().get_mut().1;
        if bytes.fill_buf()?.is_empty() {
            return Ok(false);
        }
        if self.has_footer {
            let mut footer = Vec::new();
            bytes.take(i32::MAX as u64).read_to_end(&mut footer)?;
            let stated = footer.last_chunk().map(|trailer| arrow_ipc::reader::read_footer_length(*trailer));
            return match stated.transpose()? {
                Some(length) if length + 10 == footer.len() => Ok(false),
                _ => Err(FormatFault::TrailingBytes("Arrow file").into()),
            };
        }
        self.reader = start(std::mem::replace(bytes, BufReader::new(Box::new(std::io::empty()))))?;
        if self.schema().fields() != schema.fields() {
            return Err(FormatFault::OtherSchema.into());
        }
        Ok(true)
    }
}

/// Opens a stream. Its reader would not check the byte order, so the schema is read here first.
fn start(mut bytes: BufReader<Bytes>) -> Result<StreamReader<Rest>, Problem> {
    let mut prefix = [[0; 4]; 2];
    bytes.read_exact(prefix.as_flattened_mut()).map_err(Problem::damaged)?;
    if prefix[0] != CONTINUATION {
        return Err(Problem::damaged("other bytes follow the stream"));
    }
    let mut first = prefix.concat();
    bytes.by_ref().take(u32::from_le_bytes(prefix[1]).into()).read_to_end(&mut first)?;
    let message = arrow_ipc::root_as_message(&first[8..]).map_err(Problem::damaged)?;
    message.header_as_schema().into_iter().try_for_each(check_byte_order)?;
    Ok(StreamReader::try_new(Cursor::new(first).chain(bytes), None)?)
}

impl Iterator for IpcStreams {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(batch) = self.reader.next() {
                return Some(batch);
            }
            match self.advance() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(problem) => return Some(Err(ArrowError::ExternalError(Box::new(problem)))),
            }
        }
    }
}

impl RecordBatchReader for IpcStreams {
    fn schema(&self) -> SchemaRef {
        self.reader.schema()
    }
}

//! The Arrow IPC file format (Feather), whose footer lets a reader seek to any record batch.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileDecoder, read_footer_length};
use arrow_ipc::{Block, MetadataVersion};
use arrow_schema::SchemaRef;

use super::ipc_slice::read_slice;
use super::random_access::RandomAccess;
use super::records::{Records, Slab, Slabs};
use crate::bytes::Seekable;
use crate::{FormatFault, Problem};

/// The end-of-stream marker and its alignment lie between the last batch and the footer.
const MOST_PADDING: i64 = 128;

fn batch_header(metadata: &[u8]) -> Result<arrow_ipc::RecordBatch<'_>, Problem> {
    // The message follows its length and, in all but the oldest files, a continuation marker.
    let message = metadata.strip_prefix(&[0xff; 4]).unwrap_or(metadata).get(4..).unwrap_or_default();
    let message = arrow_ipc::root_as_message(message).map_err(Problem::damaged)?;
    message.header_as_record_batch().ok_or_else(|| Problem::damaged("a record batch is missing"))
}

pub(super) fn check_byte_order(schema: arrow_ipc::Schema) -> Result<(), Problem> {
    if !schema.endianness().equals_to_target_endianness() {
        return Err(FormatFault::ByteOrder.into());
    }
    Ok(())
}

#[derive(Clone)]
pub(super) struct IpcFile {
    file: Seekable,
    schema: SchemaRef,
    version: MetadataVersion,
    dictionaries: Vec<Block>,
    /// Each record batch, with the rows that it holds.
    batches: Vec<(Block, Range<u64>)>,
}

impl IpcFile {
    pub fn open(file: Seekable) -> Result<Self, Problem> {
        let mut bytes = RandomAccess::open(&file)?;
        let mut trailer = [0; 10];
        let footer_end = file.size as i64 - trailer.len() as i64;
        trailer.copy_from_slice(&bytes.read(footer_end, 10)?);
        let footer_length = read_footer_length(trailer)? as i64;
        let footer = bytes.read(footer_end - footer_length, footer_length)?;
        let footer = arrow_ipc::root_as_footer(&footer).map_err(Problem::damaged)?;
        let schema = footer.schema().ok_or_else(|| Problem::damaged("the schema is missing"))?;
        check_byte_order(schema)?;

        // The footer of files laid end to end is the last one's, and points into the first.
        let blocks = footer.recordBatches().into_iter().chain(footer.dictionaries()).flatten();
        let end = |block: &Block| {
            block.offset().saturating_add(block.metaDataLength().into()).saturating_add(block.bodyLength())
        };
        if blocks.map(end).max().is_some_and(|end| end.saturating_add(MOST_PADDING) < footer_end - footer_length) {
            return Err(FormatFault::TrailingBytes("Arrow file").into());
        }

        let mut batches = Vec::new();
        let mut start = 0_u64;
        for block in footer.recordBatches().into_iter().flatten() {
            let rows = batch_header(&bytes.read_metadata(block)?)?.length();
            let end = (u64::try_from(rows).ok().and_then(|rows| start.checked_add(rows)))
                .ok_or_else(|| Problem::damaged("impossible row count"))?;
            batches.push((*block, start..end));
            start = end;
        }
        Ok(Self {
            file,
            schema: Arc::new(arrow_ipc::convert::try_fb_to_schema(schema)?),
            version: footer.version(),
            dictionaries: footer.dictionaries().into_iter().flatten().copied().collect(),
            batches,
        })
    }
}

impl Records for IpcFile {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<u64> {
        Some(self.batches.last().map_or(0, |(_, rows)| rows.end))
    }

    fn read(&mut self, fields: &[usize], mut ranges: Vec<Range<u64>>, slab_rows: usize) -> Result<Slabs, Problem> {
        let mut bytes = RandomAccess::open(&self.file)?;
        let mut decoder = FileDecoder::new(self.schema.clone(), self.version).with_projection(fields.to_vec());
        for block in &self.dictionaries {
            decoder.read_dictionary(block, &bytes.read_block(block)?)?;
        }
        let mut cursor = Cursor { file: self.clone(), bytes, decoder, fields: fields.to_vec(), decoded: None };
        ranges.retain(|range| !range.is_empty());
        ranges.reverse();
        Ok(Box::new(std::iter::from_fn(move || {
            let range = ranges.pop()?;
            Some(cursor.read(range.start..range.end.min(range.start + slab_rows as u64)).map(|(slab, end)| {
                ranges.extend(Some(end..range.end).filter(|rest| !rest.is_empty()));
                slab
            }))
        })))
    }
}

struct Cursor {
    file: IpcFile,
    bytes: RandomAccess,
    decoder: FileDecoder,
    fields: Vec<usize>,
    /// The latest record batch that had to be decoded whole, and its position.
    decoded: Option<(usize, RecordBatch)>,
}

impl Cursor {
    /// As many of the rows as lie in one record batch, and the row after them.
    fn read(&mut self, rows: Range<u64>) -> Result<(Slab, u64), Problem> {
        let position = self.file.batches.partition_point(|(_, held)| held.end <= rows.start);
        let (block, held) = &self.file.batches[position];
        let end = rows.end.min(held.end);
        let within = (rows.start - held.start) as usize..(end - held.start) as usize;

        // Filtering frees the previous record batch before the next is read.
        let batch = match self.decoded.take().filter(|(decoded, _)| *decoded == position) {
            Some((_, batch)) => batch,
            None => {
                let metadata = self.bytes.read_metadata(block)?;
                let body = block.offset().saturating_add(block.metaDataLength().into());
                let header = batch_header(&metadata)?;
                if let Some(slab) = read_slice(&mut self.bytes, body, header, &self.file.schema, &self.fields, &within)?
                {
                    return Ok((slab, end));
                }
                let batch = self.decoder.read_record_batch(block, &self.bytes.read_block(block)?)?;
                batch.ok_or_else(|| Problem::damaged("a record batch is missing"))?
            }
        };
        let slab = batch.columns().iter().map(|array| array.slice(within.start, within.len())).collect();
        self.decoded = Some((position, batch));
        Ok((slab, end))
    }
}

//! Arrow record batches from memory, IPC and Parquet, as one kind of table.

mod convert;
mod fields;
mod ipc;
mod ipc_slice;
mod ipc_stream;
mod lists;
#[cfg(feature = "parquet")]
mod parquet;
mod random_access;
mod records;
mod stream;

use std::ops::Range;

use arrow_array::RecordBatchReader;

use self::convert::Converter;
use self::fields::{Origin, describe, holds_numbers};
use self::ipc_stream::IpcStreams;
use self::records::{Records, Slabs};
use self::stream::Stream;
use crate::batch::batch_rows;
use crate::bytes::{Bytes, Seekable};
use crate::columns::{Projection, Schema, check_width};
use crate::error::contain_panic;
use crate::spread::Spread;
use crate::table::{Chunk, Table};
use crate::{Batch, Place, Problem, ReadOptions};

type Opened = Result<Box<dyn Table>, Problem>;

pub(crate) fn open_stream(reader: Box<dyn RecordBatchReader + Send>, options: &ReadOptions) -> Opened {
    ArrowTable::open(|| Ok(Stream::new(reader)), options)
}

pub(crate) fn open_ipc_stream(bytes: Bytes, options: &ReadOptions) -> Opened {
    ArrowTable::open(|| Ok(Stream::new(Box::new(IpcStreams::new(bytes)?))), options)
}

pub(crate) fn open_ipc_file(bytes: Bytes, file: Option<Seekable>, options: &ReadOptions) -> Opened {
    match file {
        Some(file) => ArrowTable::open(|| ipc::IpcFile::open(file), options),
        None => ArrowTable::open(|| Ok(Stream::new(Box::new(IpcStreams::inside_file(bytes)?))), options),
    }
}

#[cfg(feature = "parquet")]
pub(crate) fn open_parquet(file: Seekable, options: &ReadOptions) -> Opened {
    ArrowTable::open(|| parquet::ParquetFile::open(file), options)
}

struct ArrowTable {
    records: Box<dyn Records>,
    schema: Schema,
    origins: Vec<Origin>,
    reading: Option<(Converter, Slabs)>,
    latest: Range<u64>,
}

impl ArrowTable {
    fn open<R: Records + 'static>(open: impl FnOnce() -> Result<R, Problem>, options: &ReadOptions) -> Opened {
        contain_panic(|| {
            let mut records = open()?;
            let fields = records.schema();
            let count = check_width(fields.fields().len() as u64)?;
            // Any one field shows whether there are rows.
            let previewed: Vec<_> = (0..count).filter(|&at| at == 0 || holds_numbers(fields.field(at))).collect();
            let preview = if count == 0 { Vec::new() } else { records.preview(&previewed)? };
            let (schema, origins) =
                describe(&fields, &previewed, &preview, options.columns.as_deref().unwrap_or_default())?;
            let table = Self { records: Box::new(records), schema, origins, reading: None, latest: 0..0 };
            Ok(Box::new(table) as Box<dyn Table>)
        })
    }

    fn start(&mut self, projection: &Projection, ranges: Vec<Range<u64>>) -> Result<(Converter, Slabs), Problem> {
        let converter = Converter::new(&self.records.schema(), &self.schema, &self.origins, projection)?;
        let slabs = self.records.read(converter.fields(), ranges, batch_rows(converter.cells_per_row()))?;
        Ok((converter, slabs))
    }
}

/// Converts slabs until they hold `wanted` rows or run out.
fn gather(
    (converter, slabs): &mut (Converter, Slabs),
    first_row: u64,
    wanted: usize,
) -> Result<Option<Chunk>, Problem> {
    let (mut parts, mut rows) = (Vec::new(), 0);
    while rows < wanted
        && let Some(slab) = slabs.next()
    {
        let part = converter.convert(&slab?, first_row + rows as u64)?;
        rows += part.batch.rows;
        parts.push(part);
    }
    Ok(Chunk::concat(parts).filter(|_| rows > 0))
}

impl Table for ArrowTable {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn next_chunk(&mut self, projection: &Projection) -> Result<Option<Chunk>, Problem> {
        contain_panic(|| {
            let all = 0..self.records.rows().unwrap_or(u64::MAX);
            let mut reading = self.reading.take().map_or_else(|| self.start(projection, vec![all]), Ok)?;
            let wanted = batch_rows(reading.0.cells_per_row()).div_ceil(2);
            let chunk = gather(&mut reading, self.latest.end, wanted)?;
            self.reading = Some(reading);
            self.latest = self.latest.end..self.latest.end + chunk.as_ref().map_or(0, |chunk| chunk.batch.rows as u64);
            if chunk.is_none() && self.records.rows().is_some_and(|rows| rows != self.latest.end) {
                return Err(Problem::damaged("its rows do not match its metadata"));
            }
            Ok(chunk)
        })
    }

    fn place_of(&self, row: usize) -> Place {
        Place::Row(self.latest.start + row as u64 + 1)
    }

    fn seekable_rows(&self) -> Option<u64> {
        self.records.rows()
    }

    fn share_done(&self) -> Option<f64> {
        self.records.rows().map(|rows| self.latest.end as f64 / rows as f64)
    }

    fn sample(&mut self, projection: &Projection, spread: Spread) -> Result<Vec<Batch>, Problem> {
        let ranges = spread.ranges(self.records.rows().unwrap_or(0));
        let chunk = contain_panic(|| gather(&mut self.start(projection, ranges.clone())?, 0, usize::MAX))?;
        let Some(Chunk { batch, .. }) = chunk else {
            return Ok(Vec::new());
        };
        let mut end = 0;
        let run = |range: &Range<u64>| {
            let start = end;
            end = batch.rows.min(start + (range.end - range.start) as usize);
            batch.slice(start..end)
        };
        Ok(ranges.iter().map(run).filter(|run| run.rows > 0).collect())
    }
}

//! Parquet files, decoded page by page with groups of columns in parallel.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::basic::Type;
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader};
use rayon::prelude::*;

use super::records::{Records, Slab, Slabs};
use crate::Problem;
use crate::bytes::Seekable;

/// Each reader holds the file open, because cloned handles would share one position.
const MAX_READERS: usize = 16;

pub(super) struct ParquetFile {
    file: Seekable,
    metadata: ArrowReaderMetadata,
    rows: usize,
}

/// The reader trusts the footer's row count, which some writers leave at 0, over the row groups'.
fn with_row_count(stored: &ParquetMetaData, rows: i64) -> ParquetMetaData {
    let file = stored.file_metadata();
    let (writer, pairs) = (file.created_by().map(String::from), file.key_value_metadata().cloned());
    let file =
        FileMetaData::new(file.version(), rows, writer, pairs, file.schema_descr_ptr(), file.column_orders().cloned());
    ParquetMetaData::new(file, stored.row_groups().into())
}

/// Spark's INT96 timestamps overflow the default unit of nanoseconds after the year 2262.
fn with_int96_in_microseconds(metadata: ArrowReaderMetadata) -> parquet::errors::Result<ArrowReaderMetadata> {
    let stored = metadata.parquet_schema().root_schema().get_fields();
    let is_int96 = |at: usize| stored[at].is_primitive() && stored[at].get_physical_type() == Type::INT96;
    if !(0..stored.len()).any(is_int96) {
        return Ok(metadata);
    }
    let mut fields: Vec<Field> = metadata.schema().fields().iter().map(|field| (**field).clone()).collect();
    for (_, field) in fields.iter_mut().enumerate().filter(|(at, _)| is_int96(*at)) {
        if let DataType::Timestamp(TimeUnit::Nanosecond, zone) = field.data_type() {
            field.set_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()));
        }
    }
    let schema = Schema::new_with_metadata(fields, metadata.schema().metadata().clone());
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), ArrowReaderOptions::new().with_schema(Arc::new(schema)))
}

impl ParquetFile {
    pub fn open(file: Seekable) -> Result<Self, Problem> {
        let stored =
            ParquetMetaDataReader::new().parse_and_finish(&File::open(&file.path)?).map_err(Problem::damaged)?;
        let rows = (stored.row_groups().iter())
            .try_fold(0_i64, |rows, group| rows.checked_add(group.num_rows()).filter(|_| group.num_rows() >= 0))
            .ok_or_else(|| Problem::damaged("impossible row count"))?;
        let metadata = ArrowReaderMetadata::try_new(Arc::new(with_row_count(&stored, rows)), ArrowReaderOptions::new())
            .and_then(with_int96_in_microseconds)
            .map_err(Problem::damaged)?;
        Ok(Self { file, metadata, rows: rows as usize })
    }

    fn reader(
        &self,
        fields: &[usize],
        ranges: &[Range<u64>],
        slab_rows: usize,
    ) -> Result<ParquetRecordBatchReader, Problem> {
        let ranges = ranges.iter().map(|range| range.start as usize..range.end as usize);
        ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.file.path)?, self.metadata.clone())
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), fields.iter().copied()))
            .with_row_selection(RowSelection::from_consecutive_ranges(ranges, self.rows))
            // A mask would decode the rows between the ranges too.
            .with_row_selection_policy(RowSelectionPolicy::Selectors)
            .with_batch_size(slab_rows)
            .build()
            .map_err(Problem::damaged)
    }
}

fn next_slab(readers: &mut [ParquetRecordBatchReader], fields: usize) -> Result<Option<Slab>, Problem> {
    let batches: Vec<_> = readers.par_iter_mut().map(Iterator::next).collect();
    let mut slab = Slab::new();
    for batch in batches.into_iter().flatten() {
        slab.extend_from_slice(batch.map_err(Problem::damaged)?.columns());
    }
    let Some(rows) = slab.first().map(|array| array.len()) else {
        return Ok(None);
    };
    if slab.len() != fields || slab.iter().any(|array| array.len() != rows) {
        return Err(Problem::damaged("its columns differ in length"));
    }
    Ok(Some(slab))
}

impl Records for ParquetFile {
    fn schema(&self) -> SchemaRef {
        self.metadata.schema().clone()
    }

    fn rows(&self) -> Option<u64> {
        Some(self.rows as u64)
    }

    fn read(&mut self, fields: &[usize], ranges: Vec<Range<u64>>, slab_rows: usize) -> Result<Slabs, Problem> {
        let count = fields.len();
        let groups = fields.chunks(count.div_ceil(MAX_READERS).max(1));
        let mut readers = groups.map(|group| self.reader(group, &ranges, slab_rows)).collect::<Result<Vec<_>, _>>()?;
        Ok(Box::new(std::iter::from_fn(move || next_slab(&mut readers, count).transpose())))
    }
}

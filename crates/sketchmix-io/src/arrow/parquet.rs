//! Parquet files, decoded page by page with groups of columns in parallel.

use std::fs::File;
use std::ops::Range;

use arrow_schema::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use rayon::prelude::*;

use super::{Records, Slab, Slabs};
use crate::Problem;
use crate::input::Seekable;

/// Each reader holds the file open, because cloned handles would share one position.
const MAX_READERS: usize = 16;

pub(super) struct ParquetFile {
    file: Seekable,
    metadata: ArrowReaderMetadata,
    rows: usize,
}

impl ParquetFile {
    pub fn open(file: Seekable) -> Result<Self, Problem> {
        let metadata =
            ArrowReaderMetadata::load(&File::open(&file.path)?, ArrowReaderOptions::new()).map_err(Problem::damaged)?;
        let rows = (metadata.metadata().row_groups().iter())
            .try_fold(0_usize, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?))
            .ok_or_else(|| Problem::damaged("impossible row count"))?;
        Ok(Self { file, metadata, rows })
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

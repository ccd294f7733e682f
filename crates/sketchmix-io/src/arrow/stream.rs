//! Record batches that can be read only once.

use std::ops::Range;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;

use super::records::{Records, Slab, Slabs};
use crate::Problem;
use crate::batch::batch_rows;

pub(super) struct Stream {
    schema: SchemaRef,
    previewed: Vec<RecordBatch>,
    reader: Option<Box<dyn RecordBatchReader + Send>>,
}

impl Stream {
    pub fn new(reader: Box<dyn RecordBatchReader + Send>) -> Self {
        Self { schema: reader.schema(), previewed: Vec::new(), reader: Some(reader) }
    }
}

fn slab(batch: &RecordBatch, fields: &[usize], rows: Range<usize>) -> Slab {
    fields.iter().map(|&field| batch.column(field).slice(rows.start, rows.len())).collect()
}

impl Records for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn preview(&mut self, fields: &[usize]) -> Result<Vec<Slab>, Problem> {
        const MAX_BATCHES: usize = 1024;
        const MAX_BYTES: usize = 8 << 20;
        let (mut rows, mut bytes) = (0, 0);
        while rows < batch_rows(self.schema.fields().len())
            && bytes < MAX_BYTES
            && self.previewed.len() < MAX_BATCHES
            && let Some(reader) = &mut self.reader
        {
            let Some(batch) = reader.next().transpose()? else {
                // Not every producer may be asked again after its end.
                self.reader = None;
                break;
            };
            if batch.num_rows() > 0 {
                rows += batch.num_rows();
                // Not the capacity, which depends on how the bytes arrived.
                let sizes = batch.columns().iter().map(|array| array.to_data().get_slice_memory_size());
                bytes += sizes.flatten().sum::<usize>();
                self.previewed.push(batch);
            }
        }
        Ok(self.previewed.iter().map(|batch| slab(batch, fields, 0..batch.num_rows())).collect())
    }

    fn read(&mut self, fields: &[usize], _: Vec<Range<u64>>, slab_rows: usize) -> Result<Slabs, Problem> {
        let fields = fields.to_vec();
        let previewed = std::mem::take(&mut self.previewed).into_iter().map(Ok);
        let batches = previewed.chain(self.reader.take().into_iter().flatten());
        Ok(Box::new(batches.flat_map(move |batch| {
            match batch {
                Ok(batch) => (0..batch.num_rows())
                    .step_by(slab_rows)
                    .map(|start| Ok(slab(&batch, &fields, start..batch.num_rows().min(start + slab_rows))))
                    .collect(),
                Err(error) => vec![Err(error.into())],
            }
        })))
    }
}

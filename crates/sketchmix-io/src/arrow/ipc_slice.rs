//! Reading some rows of an uncompressed IPC record batch without loading the rest.
//!
//! Writers often put a whole table in one record batch, and the Arrow reader takes it all at once.

use std::ops::Range;

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Schema};

use super::random_access::RandomAccess;
use super::records::Slab;
use crate::Problem;

/// A position in a record batch's flat lists of field nodes and buffers.
#[derive(Clone, Copy, Default)]
struct Slot {
    node: usize,
    buffer: usize,
    /// How many view columns came before.
    view: usize,
}

impl Slot {
    fn child(self, own_buffers: usize) -> Self {
        Self { node: self.node + 1, buffer: self.buffer + own_buffers, ..self }
    }

    /// The slot after a field of this type, or `None` for the rare layouts.
    fn after(self, data_type: &DataType, header: arrow_ipc::RecordBatch) -> Option<Self> {
        use DataType::*;
        match data_type {
            Null => Some(self.child(0)),
            Boolean | Dictionary(..) | FixedSizeBinary(_) => Some(self.child(2)),
            Utf8 | LargeUtf8 | Binary | LargeBinary => Some(self.child(3)),
            Utf8View | BinaryView => {
                let count = header.variadicBufferCounts()?.iter().nth(self.view)?;
                Some(Self { view: self.view + 1, ..self.child(2 + u32::try_from(count).ok()? as usize) })
            }
            FixedSizeList(item, _) => self.child(1).after(item.data_type(), header),
            List(item) | LargeList(item) | Map(item, _) => self.child(2).after(item.data_type(), header),
            Struct(fields) => {
                fields.iter().try_fold(self.child(1), |slot, field| slot.after(field.data_type(), header))
            }
            other => other.is_primitive().then(|| self.child(2)),
        }
    }
}

fn has_fixed_width(data_type: &DataType) -> bool {
    match data_type {
        DataType::FixedSizeList(item, length) => *length >= 0 && item.data_type().is_primitive(),
        other => other.is_primitive(),
    }
}

/// The rows of `fields` in the record batch whose body starts at `body`, or `None` unless they are
/// all uncompressed and of fixed width.
pub(super) fn read_slice(
    bytes: &mut RandomAccess,
    body: i64,
    header: arrow_ipc::RecordBatch,
    schema: &Schema,
    fields: &[usize],
    rows: &Range<usize>,
) -> Result<Option<Slab>, Problem> {
    let data_type = |field: usize| schema.field(field).data_type();
    if header.compression().is_some() || !fields.iter().all(|&field| has_fixed_width(data_type(field))) {
        return Ok(None);
    }
    let mut slots = vec![Slot::default()];
    for field in 0..fields.last().copied().unwrap_or(0) {
        let Some(next) = slots[field].after(data_type(field), header) else {
            return Ok(None);
        };
        slots.push(next);
    }
    // Validity bits can only be read from a whole byte on.
    let padding = rows.start % 8;
    let mut body = Body { bytes, start: body, header };
    let read = |&field: &usize| -> Result<ArrayRef, Problem> {
        let data = body.read_array(data_type(field), slots[field], rows.start - padding..rows.end)?;
        Ok(make_array(data).slice(padding, rows.len()))
    };
    fields.iter().map(read).collect::<Result<_, _>>().map(Some)
}

struct Body<'a> {
    bytes: &'a mut RandomAccess,
    start: i64,
    header: arrow_ipc::RecordBatch<'a>,
}

impl Body<'_> {
    fn read_array(&mut self, data_type: &DataType, slot: Slot, rows: Range<usize>) -> Result<ArrayData, Problem> {
        let scaled = |factor: usize| rows.start.saturating_mul(factor)..rows.end.saturating_mul(factor);
        let node = self.header.nodes().and_then(|nodes| nodes.iter().nth(slot.node));
        let mut builder = ArrayData::builder(data_type.clone()).len(rows.len());
        if node.ok_or_else(|| Problem::damaged("a column is missing"))?.null_count() > 0 {
            builder =
                builder.null_bit_buffer(Some(self.read_buffer(slot.buffer, rows.start / 8..rows.end.div_ceil(8))?));
        }
        builder = match data_type {
            DataType::FixedSizeList(item, length) => {
                builder.add_child_data(self.read_array(item.data_type(), slot.child(1), scaled(*length as usize))?)
            }
            _ => {
                builder.add_buffer(self.read_buffer(slot.buffer + 1, scaled(data_type.primitive_width().unwrap_or(0)))?)
            }
        };
        Ok(builder.build()?)
    }

    fn read_buffer(&mut self, position: usize, part: Range<usize>) -> Result<Buffer, Problem> {
        let buffer = (self.header.buffers().and_then(|buffers| buffers.iter().nth(position)))
            .filter(|buffer| usize::try_from(buffer.length()).is_ok_and(|length| part.end <= length))
            .ok_or_else(|| Problem::damaged("a column is too short"))?;
        let offset = self.start.saturating_add(buffer.offset()).saturating_add(part.start as i64);
        self.bytes.read(offset, part.len() as i64)
    }
}

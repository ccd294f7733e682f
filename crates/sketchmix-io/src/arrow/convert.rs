//! From Arrow arrays to row-major batches.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};
use rayon::prelude::*;

use super::fields::{Origin, first_filled_row, holds_numbers, value_type};
use super::lists::{item_type, list_items, list_lengths};
use super::records::Slab;
use crate::columns::{Kind, Projection, Schema};
use crate::table::{Chunk, Tally};
use crate::{Batch, CellFault, ColumnFault, Place, Problem, Values};

/// The cells that one task transposes, few enough to stay in cache.
const TILE_CELLS: usize = 8192;

/// One field of a slab.
struct Part {
    name: String,
    list_length: Option<usize>,
    /// Pairs of a position in the field's lists (0 without lists) and a position in the output row.
    values: Vec<(usize, usize)>,
}

/// A position in a slab, and in that field's lists.
#[derive(Clone, Copy)]
struct Cell {
    part: usize,
    element: usize,
}

pub(super) struct Converter {
    fields: Vec<usize>,
    parts: Vec<Part>,
    width: usize,
    fits_f32: bool,
    weight: Option<Cell>,
    text: Vec<Cell>,
    /// `None` for a watched column whose type rules out numbers.
    watched: Vec<Option<Cell>>,
}

impl Converter {
    pub fn new(
        arrow: &arrow_schema::Schema,
        schema: &Schema,
        origins: &[Origin],
        projection: &Projection,
    ) -> Result<Self, Problem> {
        use DataType::*;
        let Projection { values, weight, text, watched } = projection;
        let field = |column: usize| arrow.field(origins[column].field);
        let cell_type = |column: usize| {
            let data_type = field(column).data_type();
            value_type(origins[column].element.and(item_type(data_type)).unwrap_or(data_type))
        };
        for &column in values.iter().chain(weight) {
            if !(cell_type(column).is_numeric() || matches!(cell_type(column), Boolean | Null)) {
                let name = &schema.columns[column].name;
                return Err(ColumnFault::Type { name: name.clone(), found: cell_type(column).to_string() }.into());
            }
        }
        let could_be_lost = |&column: &usize| schema.columns[column].kind != Kind::Text && holds_numbers(field(column));
        let mut read: Vec<usize> = values.iter().chain(weight).chain(text).copied().collect();
        read.extend(watched.iter().copied().filter(could_be_lost));
        if read.is_empty() {
            // Any one field counts the rows.
            read.push(0);
        }
        read.sort_by_key(|&column| origins[column].field);
        read.dedup_by_key(|column| origins[*column].field);

        let fields: Vec<_> = read.iter().map(|&column| origins[column].field).collect();
        let cell = |&column: &usize| Cell {
            part: fields.partition_point(|&field| field < origins[column].field),
            element: origins[column].element.map_or(0, |(element, _)| element),
        };
        let part = |&column: &usize| Part {
            name: field(column).name().clone(),
            list_length: origins[column].element.map(|(_, length)| length),
            values: Vec::new(),
        };
        let mut parts: Vec<_> = read.iter().map(part).collect();
        for (slot, Cell { part, element }) in values.iter().map(cell).enumerate() {
            parts[part].values.push((element, slot));
        }
        let is_narrow = |&column: &usize| {
            matches!(cell_type(column), Float32 | Float16 | Int16 | UInt16 | Int8 | UInt8 | Boolean | Null)
        };
        Ok(Self {
            parts,
            width: values.len(),
            fits_f32: values.iter().all(is_narrow),
            weight: weight.as_ref().map(cell),
            text: text.iter().map(cell).collect(),
            watched: watched.iter().map(|column| could_be_lost(column).then(|| cell(column))).collect(),
            fields,
        })
    }

    /// The fields that each slab must hold.
    pub fn fields(&self) -> &[usize] {
        &self.fields
    }

    pub fn cells_per_row(&self) -> usize {
        self.parts.iter().map(|part| part.list_length.unwrap_or(1)).sum()
    }

    /// Converts a slab that follows `first_row` rows.
    pub fn convert(&self, slab: &Slab, first_row: u64) -> Result<Chunk, Problem> {
        let rows = slab[0].len();
        let flatten = |(part, array): (&Part, &ArrayRef)| Flat::new(part, array, first_row);
        let flats = self.parts.iter().zip(slab).map(flatten).collect::<Result<Vec<_>, _>>()?;
        let values = if self.fits_f32 {
            Values::F32(self.interleave::<Float32Type>(&flats, rows, f32::NAN)?)
        } else {
            Values::F64(self.interleave::<Float64Type>(&flats, rows, f64::NAN)?)
        };
        let weights = self.weight.map(|Cell { part, element }| {
            let numbers = flats[part].numbers::<Float64Type>(f64::NAN)?;
            let weight = |row| flats[part].position(row, element).map_or(f64::NAN, |at| numbers.value(at));
            Ok::<_, Problem>((0..rows).map(weight).collect())
        });
        let text = self.text.iter().map(|cell| flats[cell.part].text(rows, cell.element));
        let tally = |cell: &Option<Cell>| {
            let mut tally = Tally::default();
            if let Some(row) = cell.and_then(|cell| first_filled_row(&slab[cell.part])) {
                tally.count_number(row);
            }
            tally
        };
        Ok(Chunk {
            batch: Batch {
                rows,
                values,
                weights: weights.transpose()?,
                text: text.collect::<Result<_, _>>()?,
                input: 0,
            },
            tallies: self.watched.iter().map(tally).collect(),
        })
    }

    fn interleave<T: ArrowPrimitiveType>(
        &self,
        flats: &[Flat],
        rows: usize,
        nan: T::Native,
    ) -> Result<Vec<T::Native>, Problem> {
        let used = self.parts.iter().zip(flats).filter(|(part, _)| !part.values.is_empty());
        let columns =
            used.map(|(part, flat)| Ok((part, flat, flat.numbers::<T>(nan)?))).collect::<Result<Vec<_>, Problem>>()?;
        let width = self.width.max(1);
        let tile_rows = TILE_CELLS.div_ceil(width);
        let mut values = vec![nan; rows * self.width];
        values.par_chunks_mut(tile_rows * width).enumerate().for_each(|(tile, cells)| {
            let first = tile * tile_rows;
            for (part, flat, numbers) in &columns {
                let (numbers, out_rows) = (&numbers.values()[..], cells.chunks_exact_mut(width));
                if let Some(lists) = &flat.lists {
                    for (out, list) in out_rows.zip(&lists[first..]).filter(|(_, list)| !list.is_empty()) {
                        for &(element, slot) in &part.values {
                            out[slot] = numbers[list.start + element];
                        }
                    }
                } else {
                    let (_, slot) = part.values[0];
                    out_rows.zip(&numbers[first..]).for_each(|(out, &number)| out[slot] = number);
                }
            }
        });
        Ok(values)
    }
}

/// A field's cells with any lists laid end to end.
struct Flat {
    cells: ArrayRef,
    /// Each row's range of cells, which is empty where the list is missing.
    lists: Option<Vec<Range<usize>>>,
}

impl Flat {
    fn new(part: &Part, array: &ArrayRef, first_row: u64) -> Result<Self, Problem> {
        let Some(length) = part.list_length else {
            return Ok(Self { cells: array.clone(), lists: None });
        };
        let lengths = list_lengths(array);
        if let Some(row) = lengths.iter().position(|&found| found != 0 && found != length) {
            return Err(Problem::Cell {
                place: Place::Row(first_row + row as u64 + 1),
                column: part.name.clone(),
                fault: CellFault::ListLength { found: lengths[row], expected: length },
            });
        }
        let (items, lists) = list_items(array)?;
        // A slice of a list array still refers to the items of the whole.
        let (start, end) = (lists.first().map_or(0, |list| list.start), lists.last().map_or(0, |list| list.end));
        let lists = lists.iter().map(|list| list.start - start..list.end - start).collect();
        Ok(Self { cells: items.slice(start, end - start), lists: Some(lists) })
    }

    fn position(&self, row: usize, element: usize) -> Option<usize> {
        self.lists.as_ref().map_or(Some(row), |lists| lists[row].clone().nth(element))
    }

    /// The cells as floats, with NaN for null.
    fn numbers<T: ArrowPrimitiveType>(&self, nan: T::Native) -> Result<PrimitiveArray<T>, Problem> {
        let plain = cast(&self.cells, value_type(self.cells.data_type()))?;
        let numbers = cast(&plain, &T::DATA_TYPE)?.as_primitive::<T>().clone();
        if numbers.null_count() == 0 {
            return Ok(numbers);
        }
        Ok(PrimitiveArray::from_iter_values(numbers.iter().map(|cell| cell.unwrap_or(nan))))
    }

    fn text(&self, rows: usize, element: usize) -> Result<Vec<String>, Problem> {
        let unprintable = |error: ArrowError| Problem::from(ColumnFault::Unprintable(error.to_string()));
        // Named zones need a time zone database, so instants are written in UTC.
        let cells = match value_type(self.cells.data_type()) {
            DataType::Timestamp(unit, Some(_)) => {
                cast(&self.cells, &DataType::Timestamp(*unit, Some("+00:00".into()))).map_err(unprintable)?
            }
            _ => self.cells.clone(),
        };
        let formatter = ArrayFormatter::try_new(&cells, &FormatOptions::new()).map_err(unprintable)?;
        let text =
            |row| self.position(row, element).map_or(Ok(String::new()), |at| formatter.value(at).try_to_string());
        (0..rows).map(text).collect::<Result<_, _>>().map_err(unprintable)
    }
}

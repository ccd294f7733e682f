//! NumPy's `.npy` format.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use bytemuck::Pod;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::batch::batch_rows;
use crate::bytes::{Bytes, Seekable};
use crate::columns::{Column, Kind, Projection, Schema, check_width};
use crate::error::contain_panic;
use crate::spread::Spread;
use crate::table::{Chunk, Table, Tally};
use crate::{Batch, FormatFault, Place, Problem, Values};

pub(crate) struct NpyTable {
    schema: Schema,
    data: Data,
    element: Element,
    rows: u64,
    is_fortran: bool,
    latest: Range<u64>,
}

/// The array's bytes.
enum Data {
    File {
        file: File,
        start: u64,
    },
    /// Only ever asked for consecutive ranges.
    Stream(Bytes),
}

impl Data {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<(), Problem> {
        let outcome = match self {
            Self::File { file, start } => {
                file.seek(SeekFrom::Start(*start + offset)).and_then(|_| file.read_exact(buffer))
            }
            Self::Stream(bytes) => bytes.read_exact(buffer),
        };
        outcome.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => cut_short(),
            _ => error.into(),
        })
    }
}

/// The header and its length. NumPy also reads `=f8` and Python 2's `3L`, which npyz does not.
fn read_header(bytes: &mut Bytes) -> Result<(NpyHeader, u64), Problem> {
    let mut header = Vec::new();
    bytes.by_ref().take(8).read_to_end(&mut header)?;
    let mut length = [0; 4];
    let length_bytes = &mut length[..if header.get(6) == Some(&1) { 2 } else { 4 }];
    bytes.read_exact(length_bytes).map_err(Problem::damaged)?;
    header.extend_from_slice(length_bytes);
    let text = header.len();
    bytes.by_ref().take(u32::from_le_bytes(length).into()).read_to_end(&mut header)?;
    for at in text + 1..header.len() {
        header[at] = match header[at - 1..] {
            [b'0'..=b'9', b'L', ..] => b' ',
            [b'\'' | b'"', b'=', ..] if cfg!(target_endian = "big") => b'>',
            [b'\'' | b'"', b'=', ..] => b'<',
            _ => header[at],
        };
    }
    Ok((contain_panic(|| NpyHeader::from_reader(&header[..]).map_err(Problem::damaged))?, header.len() as u64))
}

fn cut_short() -> Problem {
    Problem::damaged("it has fewer rows than its header says")
}

fn trailing_bytes() -> Problem {
    FormatFault::TrailingBytes("array").into()
}

#[derive(Clone, Copy)]
struct Element {
    class: TypeChar,
    size: usize,
    is_swapped: bool,
}

/// Evaluates `$body` with `$decode` as a function from an element's native-order bytes to a number.
macro_rules! with_decoder {
    ($element:expr, |$decode:ident| $body:expr) => {
        with_decoder!($element, $decode, $body;
            (Bool, 1) => |bytes: &[u8]| u8::from(bytes[0] != 0),
            (Int, 1) => load::<i8>, (Int, 2) => load::<i16>, (Int, 4) => load::<i32>, (Int, 8) => load::<i64>,
            (Uint, 1) => load::<u8>, (Uint, 2) => load::<u16>, (Uint, 4) => load::<u32>, (Uint, 8) => load::<u64>,
            (Float, 2) => |bytes| half::f16::from_bits(load(bytes)).to_f32(),
            (Float, 4) => load::<f32>)
    };
    ($element:expr, $decode:ident, $body:expr; $(($class:ident, $size:literal) => $decoder:expr),*) => {
        match ($element.class, $element.size) {
            $((TypeChar::$class, $size) => { let $decode = $decoder; $body })*
            _ => { let $decode = load::<f64>; $body }
        }
    };
}

fn load<T: Pod>(bytes: &[u8]) -> T {
    bytemuck::pod_read_unaligned(bytes)
}

impl Element {
    fn new(dtype: &DType) -> Result<Self, Problem> {
        use TypeChar::{Bool, Float, Int, Uint};
        if let DType::Plain(plain) = dtype
            && let (class, size) = (plain.type_char(), plain.size_field() as usize)
            && matches!((class, size), (Bool, 1) | (Int | Uint, 1 | 2 | 4 | 8) | (Float, 2 | 4 | 8))
        {
            let is_swapped = size > 1 && plain.endianness() != Endianness::of_machine();
            return Ok(Self { class, size, is_swapped });
        }
        Err(FormatFault::Dtype(dtype.descr()).into())
    }

    fn fits_f32(self) -> bool {
        self.size <= 2 || (self.class, self.size) == (TypeChar::Float, 4)
    }
}

/// Some rows' elements in native byte order.
struct Block {
    bytes: Vec<u8>,
    size: usize,
    rows: usize,
    row_step: usize,
    column_step: usize,
}

impl Block {
    fn gather<'a, T>(&'a self, columns: &[usize], convert: impl Fn(&'a [u8]) -> T) -> Vec<T> {
        let mut gathered = Vec::with_capacity(self.rows * columns.len());
        for row in 0..self.rows {
            gathered.extend(columns.iter().map(|column| {
                let start = row * self.row_step + column * self.column_step;
                convert(&self.bytes[start..start + self.size])
            }));
        }
        gathered
    }
}

impl NpyTable {
    pub fn open(mut bytes: Bytes, file: Option<Seekable>) -> Result<Self, Problem> {
        let (header, start) = read_header(&mut bytes)?;
        let element = Element::new(&header.dtype())?;
        let (rows, width) = match *header.shape() {
            [0] => (0, 0),
            [rows] => (rows, 1),
            [rows, width] => (rows, check_width(width)?),
            ref shape => return Err(FormatFault::Shape(shape.into()).into()),
        };
        let is_fortran = header.order() == Order::Fortran && rows > 1 && width > 1;
        let end = u128::from(start) + u128::from(rows) * (width * element.size) as u128;
        let data = match file {
            Some(file) if u128::from(file.size) < end => return Err(cut_short()),
            Some(file) if u128::from(file.size) > end => return Err(trailing_bytes()),
            Some(file) => Data::File { file: File::open(file.path)?, start },
            None if is_fortran => return Err(FormatFault::NeedsSeeking("a Fortran-ordered array").into()),
            None => Data::Stream(bytes),
        };
        let columns = (0..width).map(|position| Column::unnamed(position, Kind::Number)).collect();
        let schema = Schema::new(columns, true, rows > 0);
        Ok(Self { schema, data, element, rows, is_fortran, latest: 0..0 })
    }

    /// The rows' elements as stored: row after row, or column after column.
    fn read_raw<T: Pod>(&mut self, rows: &Range<u64>) -> Result<Vec<T>, Problem> {
        let (size, width) = (self.element.size, self.schema.columns.len());
        let column_bytes = (rows.end - rows.start) as usize * size;
        let mut raw = vec![T::zeroed(); column_bytes * width / size_of::<T>()];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut raw);
        if self.is_fortran {
            for (column, part) in bytes.chunks_mut(column_bytes).enumerate() {
                self.data.read_at((column as u64 * self.rows + rows.start) * size as u64, part)?;
            }
        } else {
            self.data.read_at(rows.start * (width * size) as u64, bytes)?;
        }
        if self.element.is_swapped {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(raw)
    }

    // The same casts serve every element type.
    #[allow(clippy::unnecessary_cast)]
    fn read(&mut self, range: &Range<u64>, projection: &Projection) -> Result<Batch, Problem> {
        let (element, width) = (self.element, self.schema.columns.len());
        let (size, rows) = (element.size, (range.end - range.start) as usize);
        let is_verbatim = !self.is_fortran
            && element.class == TypeChar::Float
            && size > 2
            && projection.values.iter().copied().eq(0..width)
            && projection.weight.is_none()
            && projection.text.is_empty();
        if is_verbatim {
            let values =
                if size == 4 { Values::F32(self.read_raw(range)?) } else { Values::F64(self.read_raw(range)?) };
            return Ok(Batch { rows, values, weights: None, text: Vec::new(), input: 0 });
        }
        let (row_step, column_step) = if self.is_fortran { (size, rows * size) } else { (width * size, size) };
        let block = Block { bytes: self.read_raw(range)?, size, rows, row_step, column_step };
        Ok(with_decoder!(element, |decode| {
            let doubles = |columns: &[usize]| block.gather(columns, |bytes| decode(bytes) as f64);
            let text = |bytes| match decode(bytes) {
                number if (number as f64).is_nan() => String::new(),
                number => number.to_string(),
            };
            Batch {
                rows,
                values: if element.fits_f32() {
                    Values::F32(block.gather(&projection.values, |bytes| decode(bytes) as f32))
                } else {
                    Values::F64(doubles(&projection.values))
                },
                weights: projection.weight.map(|column| doubles(&[column])),
                text: projection.text.iter().map(|&column| block.gather(&[column], text)).collect(),
                input: 0,
            }
        }))
    }
}

impl Table for NpyTable {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn next_chunk(&mut self, projection: &Projection) -> Result<Option<Chunk>, Problem> {
        let start = self.latest.end;
        if start == self.rows {
            // Reading past the end also makes a decompressor verify its checksum.
            if let Data::Stream(bytes) = &mut self.data
                && bytes.read(&mut [0])? > 0
            {
                return Err(trailing_bytes());
            }
            return Ok(None);
        }
        self.latest = start..self.rows.min(start + batch_rows(self.schema.columns.len()) as u64);
        let batch = self.read(&self.latest.clone(), projection)?;
        // Every column of an array is numeric by type.
        let mut tallies = vec![Tally::default(); projection.watched.len()];
        tallies.iter_mut().for_each(|tally| tally.count_number(0));
        Ok(Some(Chunk { batch, tallies }))
    }

    fn place_of(&self, row: usize) -> Place {
        Place::Row(self.latest.start + row as u64 + 1)
    }

    fn seekable_rows(&self) -> Option<u64> {
        matches!(self.data, Data::File { .. }).then_some(self.rows)
    }

    fn share_done(&self) -> Option<f64> {
        self.seekable_rows().map(|rows| self.latest.end as f64 / rows as f64)
    }

    fn sample(&mut self, projection: &Projection, spread: Spread) -> Result<Vec<Batch>, Problem> {
        spread.ranges(self.rows).iter().map(|rows| self.read(rows, projection)).collect()
    }
}

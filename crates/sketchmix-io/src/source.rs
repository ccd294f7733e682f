//! Several inputs as one sequence of batches.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::columns::{Kind, Names, Schema, Selection};
use crate::digest::{Digest, Digester};
use crate::input::Input;
use crate::reader::Reader;
use crate::table::Tally;
use crate::{Batch, CellFault, Error, Place, Problem, ReadOptions, sample};

/// Rows from files, folders, pipes or Arrow record batches.
pub struct Source {
    inputs: Vec<Input>,
    options: ReadOptions,
    selection: Selection,
    current: Option<Reader>,
    next_input: usize,
    bytes_finished: u64,
    watches: BTreeMap<String, Watch>,
    has_guessed_header: bool,
    digester: Option<Digester>,
}

/// What a column that was left out has held so far.
#[derive(Default)]
struct Watch {
    tally: Tally,
    first_number: Option<(String, Place)>,
}

impl Source {
    /// Opens files, folders and streams (`-` is standard input), and chooses the columns from the
    /// first input that has rows.
    ///
    /// Folders are read recursively in order of name, less hidden files and markers such as
    /// `_SUCCESS`.
    pub fn open(inputs: &[PathBuf], options: &ReadOptions) -> Result<Self, Error> {
        let inputs = Input::list(inputs)?;
        let mut first: Option<Reader> = None;
        let (mut opened, mut bytes_finished) = (0, 0);
        while opened < inputs.len() && !first.as_ref().is_some_and(|reader| reader.schema().has_rows) {
            let reader = Reader::open(&inputs[opened], options)?;
            opened += 1;
            let passed_over = if first.is_some() && reader.schema().columns.is_empty() {
                Some(reader)
            } else {
                first.replace(reader)
            };
            bytes_finished += passed_over.map_or(0, |reader| reader.bytes_done());
        }
        let first = first.ok_or(Error::NoInput)?;
        let mut schema = first.schema().clone();
        if options.columns.is_none() {
            settle_empty_columns(&mut schema, &inputs[opened - 1..], options)?;
        }
        Ok(Self { inputs, next_input: opened, bytes_finished, ..Self::starting_with(first, &schema, options)? })
    }

    /// Converts in-memory record batches, under the same column rules as files. The source is a
    /// stream: it cannot be sampled or read again.
    #[cfg(feature = "arrow")]
    pub fn from_arrow(
        reader: Box<dyn arrow_array::RecordBatchReader + Send>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        const NAME: &str = "the table";
        let table = crate::arrow::open_stream(reader, options).map_err(|problem| problem.in_file(NAME))?;
        let schema = table.schema().clone();
        Self::starting_with(Reader::new(NAME, table, options), &schema, options)
    }

    fn starting_with(first: Reader, schema: &Schema, options: &ReadOptions) -> Result<Self, Error> {
        let selection = Selection::new(schema, options).map_err(|problem| problem.in_file(&first.name))?;
        Ok(Self {
            inputs: Vec::new(),
            options: options.clone(),
            current: Some(first.select(&selection, options)?),
            selection,
            next_input: 0,
            bytes_finished: 0,
            watches: BTreeMap::new(),
            has_guessed_header: schema.has_guessed_header,
            digester: None,
        })
    }

    /// The names of the columns in each batch, spelled as requested, with lists expanded.
    pub fn columns(&self) -> &[String] {
        &self.selection.columns
    }

    /// The text columns, empty columns and row indexes that are not used.
    pub fn left_out(&self) -> &[String] {
        &self.selection.left_out
    }

    /// Whether the columns were chosen by what they hold, and not named by the caller.
    pub fn chose_columns(&self) -> bool {
        self.options.columns.is_none()
    }

    /// Whether the names of the columns come from a line that was only judged to be a header.
    pub fn guessed_names(&self) -> bool {
        self.chose_columns() && self.has_guessed_header
    }

    /// The columns that are passed through as text.
    pub fn text_columns(&self) -> &[String] {
        &self.options.text
    }

    /// The number of files and streams. Record batches in memory count as none.
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// Takes a [`Digest`] of each file or stream. Call it before reading.
    ///
    /// Unless `known` is `None`, an input is refused if it repeats an earlier one, or begins with
    /// an earlier or `known` one and goes on. Those are given by their rows and hash.
    pub fn take_digests(&mut self, known: Option<&[(u64, u64)]>) {
        self.digester = (!self.inputs.is_empty()).then(|| Digester::new(known));
    }

    /// The digests of the inputs that have been read to their end, numbered as by [`Batch::input`].
    pub fn digests(&self) -> &[Digest] {
        self.digester.as_ref().map_or(&[], |digester| &digester.finished)
    }

    /// Opens a further input, which may need the chosen columns to make sense of its own.
    fn open_later(&self, input: &Input) -> Result<Reader, Error> {
        let expecting = ReadOptions { columns: Some(self.selection.columns.clone()), ..self.options.clone() };
        Reader::open(input, &expecting)?.select(&self.selection, &self.options)
    }

    /// The next rows, a few megabytes of them, or `None` after the last. An error ends the source.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        self.advance().inspect_err(|_| {
            self.current = None;
            self.watches.clear();
        })
    }

    fn advance(&mut self) -> Result<Option<Batch>, Error> {
        while let Some(reader) = &mut self.current {
            if let Some(mut chunk) = reader.next_chunk()? {
                if let Some(digester) = &mut self.digester {
                    digester.add(&chunk.batch).map_err(|problem| problem.in_file(&reader.name))?;
                    chunk.batch.input = digester.finished.len();
                }
                for (&column, tally) in reader.projection.watched.iter().zip(&chunk.tallies) {
                    let watch = self.watches.entry(reader.schema().columns[column].name.clone()).or_default();
                    watch.tally.add(tally, 0);
                    if watch.first_number.is_none() {
                        watch.first_number =
                            tally.first_number_row.map(|row| (reader.name.clone(), reader.place_of(row)));
                    }
                }
                // A column that has held words may yet prove to be text, so it is judged at the end.
                self.refuse_lost_columns(|tally| tally.words == 0)?;
                return Ok(Some(chunk.batch));
            }
            if let Some(digester) = &mut self.digester {
                digester.finish(&reader.name, reader.head_hash).map_err(|problem| problem.in_file(&reader.name))?;
            }
            self.bytes_finished += reader.bytes_done();
            self.current = None;
            if let Some(input) = self.inputs.get(self.next_input) {
                self.current = Some(self.open_later(input)?);
                self.next_input += 1;
            }
        }
        self.refuse_lost_columns(|tally| tally.numbers > tally.words)?;
        Ok(None)
    }

    fn refuse_lost_columns(&self, is_lost: impl Fn(&Tally) -> bool) -> Result<(), Error> {
        for (column, watch) in &self.watches {
            if let Some((file, place)) = &watch.first_number
                && is_lost(&watch.tally)
            {
                let problem = Problem::Cell { place: *place, column: column.clone(), fault: CellFault::LateNumbers };
                return Err(problem.in_file(file));
            }
        }
        Ok(())
    }

    /// Whether the same rows can be opened again: false if any input is a stream.
    pub fn is_rereadable(&self) -> bool {
        self.total_bytes().is_some()
    }

    /// About `rows` rows, or all if there are fewer, as hundreds of short runs spread evenly over
    /// all inputs, in order. `None` if any input is a stream.
    ///
    /// The result is deterministic and does not disturb [`next_batch`](Self::next_batch). Formats
    /// that cannot seek, such as compressed CSV, take a full pass.
    pub fn sample(&self, rows: usize) -> Result<Option<Vec<Batch>>, Error> {
        self.is_rereadable().then(|| sample::sample(&self.inputs, |input| self.open_later(input), rows)).transpose()
    }

    /// The bytes done and, unless an input is a stream, the bytes in all. Both count bytes as
    /// stored, before decompression.
    pub fn progress(&self) -> (u64, Option<u64>) {
        (self.bytes_finished + self.current.as_ref().map_or(0, Reader::bytes_done), self.total_bytes())
    }

    fn total_bytes(&self) -> Option<u64> {
        let total: Option<u64> = self.inputs.iter().map(|input| input.size).sum();
        total.filter(|_| !self.inputs.is_empty())
    }
}

/// Reads ahead in the files until each column that starts out empty shows what it holds.
fn settle_empty_columns(schema: &mut Schema, inputs: &[Input], options: &ReadOptions) -> Result<(), Error> {
    for input in inputs.iter().filter(|input| input.size.is_some()) {
        let mut empty: Vec<_> = schema.columns.iter_mut().filter(|column| column.kind == Kind::Empty).collect();
        if empty.is_empty() {
            break;
        }
        let mut reader = Reader::open(input, options)?;
        let names = Names::new(reader.schema());
        let mut watched = Vec::new();
        empty.retain(|column| names.get(&column.name).inspect(|&at| watched.push(at)).is_some());
        reader.projection.watched = watched;
        while empty.iter().any(|column| column.kind == Kind::Empty)
            && let Some(chunk) = reader.next_chunk()?
        {
            for (column, tally) in empty.iter_mut().zip(&chunk.tallies) {
                if column.kind == Kind::Empty {
                    column.kind = tally.kind();
                }
            }
        }
    }
    Ok(())
}

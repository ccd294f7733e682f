//! The commands that use a model, and `info`.

use crate::destination::{Destination, Format};
use crate::failure::Failure;
use crate::options::open;
use crate::output::{Lines, note, print, progress, write_to};
use crate::{args, learn, tables};
use rayon::prelude::*;
use sketchmix::io::Batch;
use sketchmix::models::Assignment;
use sketchmix::{Error, Guarantee, Kind, MeanScore, Model, Repeats, describe, for_each_batch, load_model, with_values};

/// The rows that one thread formats at a time.
const PIECE_ROWS: usize = 4096;

pub fn predict(arguments: args::Predict) -> Result<(), Failure> {
    Destination::file(arguments.output.as_deref(), Format::Rows)?
        .apart_from_rows(&arguments.inputs)?
        .apart_from([&arguments.model])?;
    let mut model = load_model(&arguments.model)?;
    if arguments.reverse {
        model = model.reversed()?;
    }
    let columns = Columns::new(&model, &arguments)?;
    let mut options = arguments.reading.options(Some(model.columns().into()));
    options.text.clone_from(&arguments.keep);
    if let Some(name) = arguments.keep.iter().find(|name| columns.names().contains(name)) {
        return Failure::usage(format!(
            "--keep {name} clashes with a column that predict writes; rename it in the input"
        ));
    }
    let (mut source, mut incomplete) = (open(&arguments.inputs, &options, false)?, 0);
    write_to(arguments.output.as_deref(), |out| {
        out.write_all(&Lines::header(&[&arguments.keep[..], &columns.names()].concat()))?;
        for_each_batch(&mut source, &mut progress(), |batch| {
            let (pieces, missing) = columns.lines(&batch)?;
            incomplete += missing;
            Ok(pieces.iter().try_for_each(|piece| out.write_all(piece))?)
        })
    })?;
    if incomplete > 0 {
        note(format!("{incomplete} rows have a missing or infinite value, and were left empty"));
    }
    Ok(())
}

/// What `predict` writes for each row.
struct Columns<'a> {
    model: &'a Model,
    /// A regression's targets or the principal coordinates, in place of a label.
    mapped: Vec<String>,
    log_density: bool,
    /// The prefix of a column per component.
    table: Option<&'static str>,
}

impl<'a> Columns<'a> {
    fn new(model: &'a Model, arguments: &args::Predict) -> Result<Self, Failure> {
        let kind = model.kind();
        let wants_density = arguments.probabilities || arguments.log_density;
        if arguments.distances && kind != Kind::KMeans || wants_density && matches!(kind, Kind::KMeans | Kind::Pca) {
            return Failure::usage(format!(
                "--distances is for kmeans, and --probabilities and --log-density for mixtures; this is a {kind} model"
            ));
        }
        let coordinates = || (1..=model.components()).map(|index| format!("pc{index}")).collect();
        let table = [(arguments.distances, "distance"), (arguments.probabilities, "probability")]
            .into_iter()
            .find(|(wanted, _)| *wanted);
        let mapped = if kind == Kind::Pca { coordinates() } else { model.targets().into() };
        Ok(Self { model, mapped, log_density: arguments.log_density, table: table.map(|(_, prefix)| prefix) })
    }

    fn names(&self) -> Vec<String> {
        let mut names = if self.mapped.is_empty() { vec!["label".into()] } else { self.mapped.clone() };
        names.extend(self.log_density.then(|| "log_density".into()));
        names.extend(
            self.table
                .iter()
                .flat_map(|prefix| (0..self.model.components()).map(move |index| format!("{prefix}_{index}"))),
        );
        names
    }

    /// A batch's lines in pieces, and how many of its rows were incomplete.
    fn lines(&self, batch: &Batch) -> Result<(Vec<Vec<u8>>, usize), Error> {
        let (model, width) = (self.model, self.mapped.len());
        let mapped = if width > 0 { with_values!(batch, values => model.transform(values))? } else { Vec::new() };
        let mut assignment = Assignment::default();
        if self.log_density || self.table.is_some() {
            assignment = with_values!(batch, values => model.assign(values, self.table.is_some()))?;
        } else if width == 0 {
            assignment.labels = with_values!(batch, values => model.predict(values))?;
        }
        let components = assignment.table.len() / batch.rows.max(1);
        let piece = |start: usize| {
            let mut lines = Lines::new();
            for row in start..batch.rows.min(start + PIECE_ROWS) {
                batch.text.iter().for_each(|column| lines.text(&column[row]));
                if width == 0 {
                    lines.label(assignment.labels[row]);
                }
                let numbers =
                    mapped[row * width..][..width].iter().chain(self.log_density.then(|| &assignment.scores[row]));
                numbers
                    .chain(&assignment.table[row * components..][..components])
                    .for_each(|&value| lines.number(value));
                lines.end();
            }
            lines.into_bytes()
        };
        let incomplete = |&row: &usize| {
            if width == 0 { assignment.labels[row] == sketchmix::NO_LABEL } else { mapped[row * width].is_nan() }
        };
        Ok((
            (0..batch.rows).into_par_iter().step_by(PIECE_ROWS).map(piece).collect(),
            (0..batch.rows).filter(incomplete).count(),
        ))
    }
}

pub fn score(arguments: args::Score) -> Result<(), Failure> {
    let model = load_model(&arguments.model)?;
    let mut options = arguments.reading.options(Some(model.all_columns()));
    options.weight = arguments.weight;
    let (mut source, mut score) = (open(&arguments.inputs, &options, false)?, MeanScore::default());
    if source.input_count() > 1 && arguments.repeating.repeats() == Repeats::Refuse {
        source.take_digests(Some(&[]));
    }
    for_each_batch(
        &mut source,
        &mut progress(),
        |batch| with_values!(batch, values => Ok(score.add(&model, values, batch.weights.as_deref())?)),
    )?;
    print(format_args!("{:?}", score.value()?))?;
    note(format!("the {} of {} rows; {} were skipped", tables::measure(model.kind()), score.rows, score.skipped));
    Ok(())
}

pub fn sample(arguments: args::Sample, seed: u64) -> Result<(), Failure> {
    Destination::file(arguments.output.as_deref(), Format::Rows)?.apart_from([&arguments.model])?;
    let model = load_model(&arguments.model)?;
    let (mut sampler, mut names) = (model.sampler(seed)?, model.all_columns());
    let width = names.len();
    names.extend(arguments.labels.then(|| "label".into()));
    if model.kind() == Kind::KMeans {
        note("a kmeans model has no spread, so every row is one of its centres");
    }
    write_to(arguments.output.as_deref(), |out| {
        out.write_all(&Lines::header(&names))?;
        let format = |(values, labels): (&[f64], &[i32])| {
            let mut lines = Lines::new();
            for (row, &label) in values.chunks_exact(width).zip(labels) {
                row.iter().for_each(|&value| lines.number(value));
                arguments.labels.then(|| lines.label(label));
                lines.end();
            }
            lines.into_bytes()
        };
        let piece_rows = (PIECE_ROWS * 8 / width).max(1);
        for start in (0..arguments.n).step_by(16 * piece_rows) {
            let (values, labels) = sampler.draw((arguments.n - start).min(16 * piece_rows as u64) as usize);
            let pieces: Vec<_> =
                values.par_chunks(piece_rows * width).zip(labels.par_chunks(piece_rows)).map(format).collect();
            pieces.iter().try_for_each(|piece| out.write_all(piece))?;
        }
        Ok(())
    })
}

pub fn info(arguments: args::Info) -> Result<(), Failure> {
    let sketch = match learn::merged(std::slice::from_ref(&arguments.file), &arguments.repeating) {
        Err(Failure::Library(Error::File(_, cause)))
            if matches!(*cause, Error::Sketch(sketchmix::SketchError::NotASketch)) =>
        {
            let model = load_model(&arguments.file)?;
            return print(if arguments.json { model.to_json() } else { tables::model(&model) });
        }
        loaded => loaded?,
    };
    let facts = describe(&sketch, arguments.values);
    if arguments.json {
        return print(facts);
    }
    print(tables::facts(&facts))?;
    Guarantee::of(&sketch).into_iter().try_for_each(print)
}

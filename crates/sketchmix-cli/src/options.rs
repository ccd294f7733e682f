//! Groups of options that several commands share, and what they mean to the facade.

use crate::failure::Failure;
use crate::output::advise;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sketchmix::io::{ReadOptions, Source};
use sketchmix::nalgebra::DMatrix;
use sketchmix::{Algorithm, InputNote, Kind, Layout, Learner, Plan, Privacy, RadialLaw, Repeats};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(T, &'static str); N],
) -> impl TypedValueParser<Value = T> {
    let chosen = move |given: String| {
        choices.into_iter().find(|(_, name)| *name == given).map(|(value, _)| value).ok_or("unknown name")
    };
    PossibleValuesParser::new(choices.map(|(_, name)| name)).try_map(chosen)
}

pub fn count_range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let ends = text
        .split_once("..")
        .and_then(|(low, high)| Some(low.parse().ok()?..=high.trim_start_matches('=').parse().ok()?));
    ends.ok_or_else(|| "expected a range such as 2..20".into())
}

fn bound(text: &str) -> Result<(f64, f64), String> {
    let ends = text.split_once(':').and_then(|(low, high)| Some((low.trim().parse().ok()?, high.trim().parse().ok()?)));
    ends.ok_or_else(|| "expected LO:HI, such as 0:255".into())
}

fn delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] => Ok(*byte),
        _ => Err("expected one character, or tab".into()),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct Family {
    /// The model; for a plan or sketch, a hint for its size and shape
    #[arg(long, default_value = "kmeans", value_parser = one_of(Kind::ALL))]
    model: Kind,
    /// For gmm-known: the covariance, as a JSON matrix
    #[arg(long, value_name = "FILE")]
    pub covariance: Option<PathBuf>,
    /// For gllim: the columns to predict
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    targets: Vec<String>,
    /// Measure kmeans and pca in each column's standard deviations; stored in the plan and the model
    #[arg(long)]
    standardize: bool,
}

impl Family {
    pub fn learner(&self, components: usize, seed: u64) -> Result<Learner, Failure> {
        let covariance = self.covariance.as_deref().map(read_matrix).transpose()?;
        let learner = Learner::new(components).model(self.model).seed(seed);
        Ok(learner.covariance(covariance).targets(&self.targets).standardize(self.standardize))
    }
}

fn read_matrix(path: &Path) -> Result<DMatrix<f64>, Failure> {
    let text = std::fs::read(path).map_err(|error| Failure::in_file(error, path))?;
    match serde_json::from_slice::<Vec<Vec<f64>>>(&text) {
        Ok(rows) if rows.iter().all(|row| row.len() == rows.len()) => {
            Ok(DMatrix::from_row_slice(rows.len(), rows.len(), &rows.concat()))
        }
        _ => Failure::usage(format!("{}: expected a square JSON matrix, such as [[1, 0], [0, 1]]", path.display())),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Decoding")]
pub struct Decoding {
    /// All but auto run the published algorithm on exactly k atoms
    #[arg(long, default_value = "auto", value_parser = one_of(Algorithm::ALL))]
    pub decoder: Algorithm,
    /// Keep the cluster numbers of this earlier model
    #[arg(long, value_name = "MODEL")]
    pub like: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Overriding the automatic plan")]
pub struct Planning {
    /// The number of frequencies
    #[arg(long, value_name = "M")]
    size: Option<usize>,
    /// [default: product, or dense under a published law]
    #[arg(long, value_parser = one_of(Layout::ALL))]
    layout: Option<Layout>,
    /// The law of the radii; all but auto use the published scale estimator
    #[arg(long, value_parser = one_of(RadialLaw::ALL))]
    law: Option<RadialLaw>,
    /// A cluster's standard deviation, in the input's units
    #[arg(long, value_name = "SIGMA", allow_negative_numbers = true)]
    scale: Option<f64>,
    /// The least distance between means, for the plan that carries a guarantee
    #[arg(long, value_name = "DISTANCE", conflicts_with_all = ["law", "scale"])]
    separation: Option<f64>,
}

impl Planning {
    pub fn apply(&self, learner: Learner) -> Learner {
        let learner = learner.size(self.size).layout(self.layout).law(self.law.unwrap_or_default());
        learner.scale(self.scale).separation(self.separation)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Privacy")]
pub struct Private {
    /// Make the sketch differentially private, for adding or removing one row [default: the budget of a private --plan]
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    pub epsilon: Option<f64>,
    /// Above 0, Gaussian noise replaces Laplace noise and is far smaller [default: 0]
    #[arg(long, value_name = "D", requires = "epsilon", allow_negative_numbers = true)]
    delta: Option<f64>,
    /// Public bounds that rows are clipped to: one range, or one per column
    #[arg(long, value_name = "LO:HI", value_delimiter = ',', value_parser = bound, allow_hyphen_values = true)]
    pub bounds: Vec<(f64, f64)>,
    /// A public, rough guess of the row count, which sizes the plan [default: 100000]
    #[arg(long, value_name = "N", requires = "bounds")]
    expected_rows: Option<u64>,
    /// Declare that the rows which --plan was fitted to are public
    #[arg(long, requires = "epsilon")]
    public_plan: bool,
}

impl Private {
    pub fn privacy(&self) -> Result<Option<Privacy>, Failure> {
        if self.epsilon.is_none() && !self.bounds.is_empty() {
            return Failure::usage("--bounds needs --epsilon, without which nothing is private");
        }
        Ok(self.for_plan())
    }

    /// A plan releases nothing, so its bounds alone make it private.
    pub fn for_plan(&self) -> Option<Privacy> {
        (self.epsilon.is_some() || !self.bounds.is_empty()).then(|| {
            self.epsilon
                .map_or_else(Privacy::without_budget, Privacy::new)
                .delta(self.delta.unwrap_or(0.0))
                .bounds(self.bounds.clone())
                .expected_rows(self.expected_rows)
                .public_plan(self.public_plan)
        })
    }
}

#[derive(Args)]
pub struct Repeating {
    /// Count rows again that are known to be in already
    #[arg(long)]
    allow_repeats: bool,
}

impl Repeating {
    pub fn repeats(&self) -> Repeats {
        if self.allow_repeats { Repeats::Allow } else { Repeats::Refuse }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct Selection {
    /// The columns to use [default: every numeric column, less a saved row index]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// The column of row weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Selection {
    /// The options for reading a plan's columns, or else the chosen ones and a regression's targets.
    pub fn options(&self, learner: &Learner, plan: Option<&Plan>) -> Result<ReadOptions, Failure> {
        let mut options = self.reading.options(learner.columns_to_read(&self.columns, plan)?);
        options.weight.clone_from(&self.weight);
        options.whole_lists &= self.columns.is_empty();
        Ok(options)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct Reading {
    /// Further markers of a missing value, such as -9999
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Fail on a missing or infinite value instead of skipping its row
    #[arg(long)]
    strict: bool,
    /// The first line of a CSV file names its columns [default: detected]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// It does not
    #[arg(long)]
    no_header: bool,
    /// The CSV separator [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Numbers are written like 1,5 [default: detected]
    #[arg(long, conflicts_with = "decimal_point")]
    decimal_comma: bool,
    /// Numbers are written like 1.5
    #[arg(long)]
    decimal_point: bool,
    /// Numbers are written like 1,400, with this mark between thousands
    #[arg(long, value_name = "CHAR", num_args = 0..=1, default_missing_value = ",")]
    thousands: Option<char>,
    /// A quoted CSV cell is one cell, even if its lines look like rows
    #[arg(long, conflicts_with = "no_quotes")]
    quotes: bool,
    /// Quotes are ordinary text
    #[arg(long)]
    no_quotes: bool,
    /// Use the first elements of lists that are longer than a plan or model expects
    #[arg(long)]
    partial_lists: bool,
}

impl Reading {
    pub fn options(&self, columns: Option<Vec<String>>) -> ReadOptions {
        let choice = |yes: bool, no: bool| (yes || no).then_some(yes);
        let mut options = ReadOptions::default();
        options.columns = columns;
        options.missing.clone_from(&self.missing);
        options.strict = self.strict;
        options.header = choice(self.header, self.no_header);
        options.delimiter = self.delimiter;
        options.decimal_comma = choice(self.decimal_comma, self.decimal_point);
        options.thousands = self.thousands;
        options.quotes = choice(self.quotes, self.no_quotes);
        options.whole_lists = !self.partial_lists;
        options
    }
}

/// Opens the inputs, and says what became of their columns.
pub fn open(inputs: &[PathBuf], options: &ReadOptions, is_private: bool) -> Result<Source, Failure> {
    let source = Source::open(inputs, options)?;
    InputNote::on_columns(&source, is_private).iter().for_each(advise);
    Ok(source)
}

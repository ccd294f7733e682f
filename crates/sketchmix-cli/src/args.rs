//! The commands and their help.

use crate::options::{Decoding, Family, Planning, Private, Reading, Repeating, Selection, count_range};
use clap::{Args, Parser, Subcommand, value_parser};
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// Learn k-means centres and mixture models from a one-pass sketch of any number of rows.
#[derive(Parser)]
#[command(
    name = "sketchmix",
    version,
    after_help = "Examples:
  sketchmix fit rows.csv -k 8 -o model.json
  sketchmix predict model.json rows.csv -o labels.csv
  sketchmix sketch rows.csv -k 8 --by month -o months
  sketchmix decode months/6.sketch months/7.sketch -k 5 --model gmm"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Seeds plans, decoders and samples, but never privacy noise
    #[arg(long, global = true, default_value_t = 0, value_name = "S", help_heading = "General")]
    pub seed: u64,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "T", value_parser = value_parser!(u16).range(1..=1024), help_heading = "General")]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Plan, sketch and decode in one step
    #[command(after_help = "Examples:
  sketchmix fit rows.csv -k 8 --standardize
  sketchmix fit shards/ -k 5 --model gmm-full -o model.json
  sketchmix fit rows.csv -k 4 --model gllim --targets price -o model.json")]
    Fit(Fit),
    /// Make a plan: an empty sketch whose frequencies other sketches share
    #[command(after_help = "Examples:
  sketchmix plan history/ -k 20 -o plan.sketch
  sketchmix plan --columns age,hours --bounds 0:100 --epsilon 1 -k 5 -o public.sketch")]
    Plan(Plan),
    /// Turn rows into a sketch, in one pass
    #[command(after_help = "Examples:
  sketchmix sketch monday.parquet --plan plan.sketch -o monday.sketch
  sketchmix sketch year.csv.gz -k 10 --by month -o months
  sketchmix sketch late.csv --by month --append -o months
  sketchmix sketch site.csv --columns red,green,blue -k 5 --epsilon 1 --delta 1e-6 --bounds 0:255 -o site.sketch")]
    Sketch(Sketch),
    /// Add and subtract sketches of one plan
    #[command(after_help = "Examples:
  sketchmix merge week.sketch today.sketch --minus oldest.sketch -o week.sketch
  sketchmix merge jan.sketch feb.sketch mar.sketch --decay 0.5 -o recent.sketch")]
    Merge(Merge),
    /// Decode a model from sketches, which are merged first
    #[command(after_help = "Example:\n  sketchmix decode days/ -k 8 --like yesterday.json -o today.json")]
    Decode(Decode),
    /// Estimate the score of each k in a range, and suggest one
    #[command(after_help = "Example:\n  sketchmix sweep all.sketch -k 2..20 --plot sweep.svg")]
    Sweep(Sweep),
    /// Test whether two sketches differ beyond sampling noise, and in which columns
    #[command(after_help = "Example:\n  sketchmix compare jan.sketch jul.sketch")]
    Compare(Compare),
    /// Label rows, as CSV with one line per input row
    #[command(after_help = "Example:\n  sketchmix predict model.json rows.csv --keep id --probabilities -o labels.csv")]
    Predict(Predict),
    /// Print the mean squared distance (kmeans, pca) or the mean log density of rows
    #[command(after_help = "Example:\n  sketchmix score model.json held-out.csv")]
    Score(Score),
    /// Draw rows from a model
    #[command(after_help = "Example:\n  sketchmix sample model.json -n 10000 -o synthetic.csv")]
    Sample(Sample),
    /// Draw a model's components over rows, or over draws from the model
    #[command(after_help = "Example:\n  sketchmix plot model.json rows.csv --axes distance,dep_delay -o figure.svg")]
    Plot(Plot),
    /// Describe a sketch or a model
    #[command(after_help = "Example:\n  sketchmix info all.sketch --json")]
    Info(Info),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(sketchmix completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Fit {
    /// Files, folders of files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The number of components
    #[arg(short, value_name = "K")]
    pub k: usize,
    /// Write the model as JSON instead of printing a table
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Use the plan of this sketch
    #[arg(long, value_name = "SKETCH", conflicts_with = "Planning")]
    pub plan: Option<PathBuf>,
    /// Passes of Lloyd or EM over the rows after decoding
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub refine: usize,
    #[command(flatten)]
    pub repeating: Repeating,
    #[command(flatten)]
    pub family: Family,
    #[command(flatten)]
    pub decoding: Decoding,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub private: Private,
}

#[derive(Args)]
pub struct Plan {
    /// Files, folders of files, or - for standard input. With --bounds, --columns can stand in
    #[arg(value_name = "INPUT", required_unless_present_all = ["bounds", "columns"])]
    pub inputs: Vec<PathBuf>,
    /// The largest k that will be decoded
    #[arg(short, value_name = "K")]
    pub k: usize,
    /// The plan file
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub family: Family,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub private: Private,
}

#[derive(Args)]
pub struct Sketch {
    /// Files, folders of files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The largest k that will be decoded
    #[arg(short, value_name = "K", required_unless_present_any = ["plan", "append"])]
    pub k: Option<usize>,
    /// Use the plan of this sketch, so that the two can merge
    #[arg(long, value_name = "SKETCH", conflicts_with_all = ["Planning", "k"])]
    pub plan: Option<PathBuf>,
    /// The sketch file, or with --by a folder
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Add the rows to the output, under its plan; an input that is already in changes nothing
    #[arg(long, conflicts_with = "Private")]
    pub append: bool,
    /// Write one sketch for each value of this column
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Write exactly these groups and drop other rows; a private --by needs them
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "by")]
    pub keys: Vec<String>,
    #[command(flatten)]
    pub repeating: Repeating,
    #[command(flatten)]
    pub family: Family,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub private: Private,
}

#[derive(Args)]
pub struct Merge {
    /// Sketch files, or folders of them
    #[arg(required = true, value_name = "SKETCH")]
    pub sketches: Vec<PathBuf>,
    /// Remove this sketch's rows; may be repeated
    #[arg(long, value_name = "SKETCH")]
    pub minus: Vec<PathBuf>,
    /// With sketches given oldest first, each counts F times the next
    #[arg(long, value_name = "F", conflicts_with = "minus", allow_negative_numbers = true)]
    pub decay: Option<f64>,
    /// The merged sketch, which may be one of the inputs
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub repeating: Repeating,
}

#[derive(Args)]
pub struct Decode {
    /// Sketch files, or folders of them
    #[arg(required = true, value_name = "SKETCH")]
    pub sketches: Vec<PathBuf>,
    /// The number of components
    #[arg(short, value_name = "K")]
    pub k: usize,
    /// Write the model as JSON instead of printing a table
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub repeating: Repeating,
    #[command(flatten)]
    pub family: Family,
    #[command(flatten)]
    pub decoding: Decoding,
}

#[derive(Args)]
pub struct Sweep {
    /// Sketch files, or folders of them
    #[arg(required = true, value_name = "SKETCH")]
    pub sketches: Vec<PathBuf>,
    /// The range of k, with both ends included
    #[arg(short, value_name = "LOW..HIGH", value_parser = count_range)]
    pub k: RangeInclusive<usize>,
    /// Also draw the scores as SVG
    #[arg(long, visible_short_alias = 'o', value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub repeating: Repeating,
    #[command(flatten)]
    pub family: Family,
}

#[derive(Args)]
pub struct Compare {
    /// The earlier sketch, or a folder of them
    pub first: PathBuf,
    /// The later sketch, of other rows under the same plan
    pub second: PathBuf,
    /// The share of pairs from one distribution that is flagged
    #[arg(long, default_value_t = 0.05)]
    pub level: f64,
    #[command(flatten)]
    pub repeating: Repeating,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Predict {
    /// The model file
    pub model: PathBuf,
    /// Files, folders of files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Write here instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Pass these columns through, such as ids
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub keep: Vec<String>,
    /// Add the distance to each centre (kmeans)
    #[arg(long, conflicts_with_all = ["probabilities", "log_density"])]
    pub distances: bool,
    /// Add each component's probability (mixtures)
    #[arg(long)]
    pub probabilities: bool,
    /// Add each row's log density (mixtures)
    #[arg(long)]
    pub log_density: bool,
    /// Predict a gllim model's inputs from its targets
    #[arg(long)]
    pub reverse: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Score {
    /// The model file
    pub model: PathBuf,
    /// Files, folders of files, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The column of row weights
    #[arg(long, value_name = "COLUMN")]
    pub weight: Option<String>,
    #[command(flatten)]
    pub repeating: Repeating,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Sample {
    /// The model file
    pub model: PathBuf,
    /// The number of rows
    #[arg(short, value_name = "N")]
    pub n: u64,
    /// Write here instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Add the component that each row came from
    #[arg(long)]
    pub labels: bool,
}

#[derive(Args)]
pub struct Plot {
    /// The model file
    pub model: PathBuf,
    /// Rows to draw under the components
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The SVG file
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// The two columns to show [default: the two that separate the components best]
    #[arg(long, value_name = "X,Y", value_delimiter = ',')]
    pub axes: Vec<String>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Info {
    /// A sketch, a folder of them, or a model
    pub file: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Add a sketch's origin, frequencies and mean features
    #[arg(long, requires = "json")]
    pub values: bool,
    #[command(flatten)]
    pub repeating: Repeating,
}

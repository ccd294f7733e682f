//! The `sketchmix` command: a thin front end over the facade crate.

mod apply;
mod args;
mod destination;
mod learn;
mod options;
mod output;
mod plot;
mod sketching;
mod tables;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use sketchmix::store::Problem;
use sketchmix::{Error, SketchError, io};
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.unwrap_or(0).into()).use_current_thread();
    let outcome = pool.build_global().map_err(|error| Error::Io(std::io::Error::other(error))).and_then(|()| run(cli));
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}{}", remedy(error.cause()));
            let usage = matches!(
                error.cause(),
                Error::Options(_)
                    | Error::Plan(sketchmix::planner::Error::Option(_))
                    | Error::Store(Problem::Unordered)
                    | Error::Sketch(SketchError::Decay(_))
                    | Error::Privacy(sketchmix::PrivacyError::Epsilon(_) | sketchmix::PrivacyError::Delta(_))
            );
            ExitCode::from(if usage { 2 } else { 1 })
        }
    }
}

fn remedy(cause: &Error) -> &'static str {
    match cause {
        Error::Store(Problem::WouldLoseRows) => "; add to it with --append, or delete it to start again",
        Error::Store(Problem::Repeat(_))
        | Error::Sketch(SketchError::AlreadyRemoved)
        | Error::Input(io::Error::Input { problem: io::Problem::Repeat { .. }, .. }) => {
            "; give each row once, or pass --allow-repeats"
        }
        _ => "",
    }
}

fn run(Cli { command, seed, .. }: Cli) -> Result<(), Error> {
    match command {
        Command::Fit(arguments) => learn::fit(arguments, seed),
        Command::Plan(arguments) => sketching::plan(arguments, seed),
        Command::Sketch(arguments) => sketching::sketch(arguments, seed),
        Command::Merge(arguments) => sketching::merge(arguments),
        Command::Decode(arguments) => learn::decode(arguments, seed),
        Command::Sweep(arguments) => learn::sweep(arguments, seed),
        Command::Compare(arguments) => learn::compare(arguments),
        Command::Predict(arguments) => apply::predict(arguments),
        Command::Score(arguments) => apply::score(arguments),
        Command::Sample(arguments) => apply::sample(arguments, seed),
        Command::Plot(arguments) => plot::model(arguments, seed),
        Command::Info(arguments) => apply::info(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sketchmix", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}

//! The `sketchmix` command: a thin front end over the facade crate.

mod apply;
mod args;
mod destination;
mod failure;
mod learn;
mod options;
mod output;
mod plot;
mod sketching;
mod tables;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use failure::Failure;
use sketchmix::Error;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.unwrap_or(0).into()).use_current_thread();
    let outcome = pool.build_global().map_err(|error| std::io::Error::other(error).into()).and_then(|()| run(cli));
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(Failure::Library(Error::Io(error))) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            let _ = writeln!(std::io::stderr(), "error: {}", failure.message());
            ExitCode::from(failure.exit_code())
        }
    }
}

fn run(Cli { command, seed, .. }: Cli) -> Result<(), Failure> {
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

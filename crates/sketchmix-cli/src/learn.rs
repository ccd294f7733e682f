//! The commands that decode and compare sketches.

use crate::destination::{Destination, Format};
use crate::failure::Failure;
use crate::options::{Repeating, open};
use crate::output::{advise, note, print, progress, write_to};
use crate::{args, plot, tables};
use serde_json::json;
use sketchmix::io::Source;
use sketchmix::{Fit, Model, Sketch, load_model, store};
use std::path::{Path, PathBuf};

pub fn fit(arguments: args::Fit, seed: u64) -> Result<(), Failure> {
    let (inputs, output, decoding) = (&arguments.inputs, arguments.output.as_deref(), &arguments.decoding);
    Destination::file(output, Format::Model)?
        .apart_from_rows(inputs)?
        .apart_from_sketches(arguments.plan.as_slice())?
        .apart_from(&arguments.family.covariance)?;
    let plan = arguments.plan.as_ref().map(store::load_plan).transpose()?;
    let earlier = decoding.like.as_ref().map(load_model).transpose()?;
    let learner = arguments
        .planning
        .apply(arguments.family.learner(arguments.k, seed)?)
        .algorithm(decoding.decoder)
        .refine(arguments.refine)
        .privacy(arguments.private.privacy()?)
        .repeats(arguments.repeating.repeats());
    let options = arguments.selection.options(&learner, plan.as_ref())?;
    let reopen = |columns: &[String]| {
        let mut options = options.clone();
        options.columns = Some(columns.into());
        Ok(Source::open(inputs, &options)?)
    };
    let source = open(inputs, &options, learner.is_private())?;
    deliver(learner.fit_source(source, plan.as_ref(), reopen, &mut progress())?, earlier, output)
}

pub fn decode(arguments: args::Decode, seed: u64) -> Result<(), Failure> {
    let (sketches, output) = (&arguments.sketches, arguments.output.as_deref());
    Destination::file(output, Format::Model)?
        .apart_from_sketches(sketches)?
        .apart_from(&arguments.family.covariance)?;
    let earlier = arguments.decoding.like.map(load_model).transpose()?;
    let learner = arguments.family.learner(arguments.k, seed)?.algorithm(arguments.decoding.decoder);
    deliver(learner.decode(&merged(sketches, &arguments.repeating)?)?, earlier, output)
}

pub fn sweep(arguments: args::Sweep, seed: u64) -> Result<(), Failure> {
    Destination::file(arguments.plot.as_deref(), Format::Figure)?
        .apart_from_sketches(&arguments.sketches)?
        .apart_from(&arguments.family.covariance)?;
    let learner = arguments.family.learner(*arguments.k.end(), seed)?;
    let sweep = learner.sweep(&merged(&arguments.sketches, &arguments.repeating)?, arguments.k)?;
    let measure = tables::measure(learner.plan_options().model);
    arguments.plot.iter().try_for_each(|path| plot::sweep(&sweep, measure, path))?;
    if arguments.json { print(json!(sweep)) } else { print(tables::sweep(&sweep, measure)) }
}

pub fn compare(arguments: args::Compare) -> Result<(), Failure> {
    let [first, second] = [arguments.first, arguments.second].map(|path| merged(&[path], &arguments.repeating));
    let comparison = sketchmix::compare(&first?, &second?, arguments.level)?;
    if arguments.json { print(json!(comparison)) } else { print(tables::comparison(&comparison, arguments.level)) }
}

pub fn merged(paths: &[PathBuf], repeating: &Repeating) -> Result<Sketch, Failure> {
    Ok(store::merge_all(paths, None, repeating.repeats())?)
}

fn deliver(mut fit: Fit, earlier: Option<Model>, output: Option<&Path>) -> Result<(), Failure> {
    if let Some(earlier) = earlier {
        fit = fit.numbered_like(&earlier)?;
    }
    match output {
        Some(path) => write_to(Some(path), |file| Ok(writeln!(file, "{}", fit.to_json())?))?,
        None => print(tables::model(&fit.model))?,
    }
    note(tables::judgement(&fit));
    fit.report.notes.iter().for_each(advise);
    fit.guarantee().into_iter().for_each(note);
    Ok(())
}

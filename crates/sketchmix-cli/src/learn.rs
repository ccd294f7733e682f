//! The commands that make, combine and decode sketches.

use crate::options::open;
use crate::output::{check_output, note, print, progress, write_to};
use crate::{args, groups, plot, tables};
use serde_json::json;
use sketchmix::io::{ReadOptions, Source};
use sketchmix::{Error, Fit, Guarantee, Model, Rows, Sketch, load_model, load_sketch, merge_all};
use std::path::{Path, PathBuf};

pub fn fit(arguments: args::Fit, seed: u64) -> Result<(), Error> {
    let (inputs, output, decoding) = (&arguments.inputs, &arguments.output, &arguments.decoding);
    check_output(output.as_deref(), inputs.iter().chain(&arguments.plan))?;
    let (plan, earlier) =
        (arguments.plan.map(load_sketch).transpose()?, decoding.like.as_ref().map(load_model).transpose()?);
    let mut learner = arguments.family.learner(arguments.k, seed)?;
    arguments.planning.apply(&mut learner);
    (learner.algorithm, learner.refine, learner.privacy) =
        (decoding.decoder, arguments.refine, arguments.private.privacy()?);
    let options = arguments.selection.options(&learner, plan.as_ref())?;
    let reopen = |columns: &[String]| {
        Ok(Source::open(inputs, &ReadOptions { columns: Some(columns.into()), ..options.clone() })?)
    };
    let fit = learner.fit_source(open(inputs, &options)?, plan.as_ref(), reopen, &mut progress())?;
    deliver(fit, earlier, output.as_deref())
}

pub fn plan(mut arguments: args::Plan, seed: u64) -> Result<(), Error> {
    check_output(Some(&arguments.output), &arguments.inputs)?;
    let mut learner = arguments.family.learner(arguments.k, seed)?;
    arguments.planning.apply(&mut learner);
    // A plan releases nothing, so here epsilon only sizes it.
    if !arguments.private.bounds.is_empty() {
        arguments.private.epsilon.get_or_insert(1.0);
    }
    learner.privacy = arguments.private.privacy()?;
    let options = arguments.selection.options(&learner, None)?;
    let plan = match options.columns.clone().filter(|_| arguments.inputs.is_empty()) {
        Some(names) => learner.plan(&Rows::<f64>::new(&[], names.len())?.with_names(names)?)?,
        None => learner.plan_source(&mut open(&arguments.inputs, &options)?)?,
    };
    save(&plan, &arguments.output)
}

pub fn sketch(arguments: args::Sketch, seed: u64) -> Result<(), Error> {
    let (inputs, output, by, keys) = (&arguments.inputs, &arguments.output, &arguments.by, &arguments.keys);
    check_output(Some(output.as_path()).filter(|_| by.is_none()), inputs)?;
    let plan = arguments.plan.map(load_sketch).transpose()?;
    let mut learner = arguments.family.learner(arguments.k.unwrap_or(1), seed)?;
    arguments.planning.apply(&mut learner);
    learner.privacy = arguments.private.privacy()?;
    let options =
        ReadOptions { text: by.iter().cloned().collect(), ..arguments.selection.options(&learner, plan.as_ref())? };
    let mut source = open(inputs, &options)?;
    let skipped = if by.is_some() {
        let sketches = learner.sketch_groups(&mut source, plan.as_ref(), keys, &mut progress())?;
        groups::save(&sketches, output, plan.is_some())?;
        sketches.values().map(|sketch| sketch.sums().skipped).sum()
    } else {
        let sketch = learner.sketch_source(&mut source, plan.as_ref(), &mut progress())?;
        save(&sketch, output)?;
        sketch.sums().skipped
    };
    if skipped > 0 {
        note(format!("{skipped} rows with a missing or infinite value were skipped"));
    }
    Ok(())
}

pub fn merge(arguments: args::Merge) -> Result<(), Error> {
    if arguments.decay.is_some() && arguments.sketches.iter().any(|path| path.is_dir()) {
        return Err(Error::Options(
            "a folder has no order in time, so --decay needs the files listed, oldest first".into(),
        ));
    }
    let mut total = merge_all(&groups::expand(&arguments.sketches)?, arguments.decay)?;
    for path in groups::expand(&arguments.minus)? {
        total.subtract(&load_sketch(&path)?).map_err(|error| Error::from(error).in_file(&path))?;
    }
    save(&total, &arguments.output)
}

pub fn decode(arguments: args::Decode, seed: u64) -> Result<(), Error> {
    check_output(arguments.output.as_deref(), &arguments.sketches)?;
    let earlier = arguments.decoding.like.map(load_model).transpose()?;
    let mut learner = arguments.family.learner(arguments.k, seed)?;
    learner.algorithm = arguments.decoding.decoder;
    deliver(learner.decode(&merged(&arguments.sketches)?)?, earlier, arguments.output.as_deref())
}

pub fn sweep(arguments: args::Sweep, seed: u64) -> Result<(), Error> {
    check_output(arguments.plot.as_deref(), &arguments.sketches)?;
    let learner = arguments.family.learner(*arguments.k.end(), seed)?;
    let sweep = learner.sweep(&merged(&arguments.sketches)?, arguments.k)?;
    let measure = tables::measure(learner.plan.model);
    arguments.plot.iter().try_for_each(|path| plot::sweep(&sweep, measure, path))?;
    if arguments.json { print(json!(sweep)) } else { print(tables::sweep(&sweep, measure)) }
}

pub fn compare(arguments: args::Compare) -> Result<(), Error> {
    let comparison =
        sketchmix::compare(&load_sketch(arguments.first)?, &load_sketch(arguments.second)?, arguments.level)?;
    if arguments.json { print(json!(comparison)) } else { print(tables::comparison(&comparison, arguments.level)) }
}

pub fn merged(paths: &[PathBuf]) -> Result<Sketch, Error> {
    let (files, mut seen) = (groups::expand(paths)?, std::collections::HashSet::new());
    if let Some(file) = files.iter().find(|file| !seen.insert(*file)) {
        note(format!("{} is given more than once, and counts each time", file.display()));
    }
    merge_all(&files, None)
}

fn save(sketch: &Sketch, path: &Path) -> Result<(), Error> {
    write_to(Some(path), |file| Ok(file.write_all(&sketch.to_bytes())?))?;
    Guarantee::of(sketch).into_iter().for_each(note);
    Ok(())
}

fn deliver(mut fit: Fit, earlier: Option<Model>, output: Option<&Path>) -> Result<(), Error> {
    if let Some(earlier) = earlier {
        fit.model = fit.model.numbered_like(&earlier)?;
    }
    match output {
        Some(path) => write_to(Some(path), |file| Ok(writeln!(file, "{}", fit.to_json())?))?,
        None => print(tables::model(&fit.model))?,
    }
    note(tables::judgement(&fit));
    fit.report.notes.iter().for_each(note);
    fit.report.privacy.into_iter().for_each(note);
    Ok(())
}

//! The commands that make and combine sketches.

use crate::args;
use crate::destination::{Destination, Format};
use crate::failure::Failure;
use crate::options::open;
use crate::output::{advise, note, progress, write_to};
use sketchmix::io::ReadOptions;
use sketchmix::store::{self, Holdings, Saved};
use sketchmix::{Error, Guarantee, Learner, Note, Plan, Rows, Sketch, SketchError};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub fn plan(arguments: args::Plan, seed: u64) -> Result<(), Failure> {
    let (inputs, output) = (&arguments.inputs, &arguments.output);
    Destination::file(Some(output), Format::Sketch)?
        .apart_from_rows(inputs)?
        .apart_from(&arguments.family.covariance)?;
    store::check_holds_no_rows(output)?;
    let learner =
        arguments.planning.apply(arguments.family.learner(arguments.k, seed)?).privacy(arguments.private.for_plan());
    let options = arguments.selection.options(&learner, None)?;
    let plan = match options.columns.clone().filter(|_| inputs.is_empty()) {
        Some(names) => learner.plan(&Rows::<f64>::new(&[], names.len())?.with_names(names)?)?,
        None => learner.plan_source(&mut open(inputs, &options, false)?)?,
    };
    save(&Sketch::new(plan)?, output)
}

pub fn sketch(arguments: args::Sketch, seed: u64) -> Result<(), Failure> {
    let (output, is_grouped) = (&arguments.output, arguments.by.is_some());
    let destination =
        if is_grouped { Destination::folder(output)? } else { Destination::file(Some(output), Format::Sketch)? };
    destination.apart_from_rows(&arguments.inputs)?.apart_from(&arguments.family.covariance)?;
    // The plan may be one of the folder's files.
    store::finish_interrupted_write(output)?;
    let plan = arguments.plan.as_ref().map(store::load_plan).transpose()?;
    let learner = arguments
        .planning
        .apply(arguments.family.learner(arguments.k.unwrap_or(1), seed)?)
        .privacy(arguments.private.privacy()?)
        .repeats(arguments.repeating.repeats());

    let sketches = if arguments.append {
        append(&arguments, &learner, plan)?
    } else {
        let sketches = sketch_all(&arguments, &learner, plan.as_ref())?;
        if is_grouped {
            report(store::save_groups(&sketches, output, plan.is_none())?, output);
        } else if destination.apart_from_sketches(arguments.plan.as_slice()).is_err() {
            // A sketch that lends its plan is an input, so none of its rows may go.
            store::save_keeping_rows(&sketches[""], output)?;
        } else {
            save(&sketches[""], output)?;
        }
        sketches
    };
    if let Some(guarantee) = sketches.values().next().and_then(Guarantee::of) {
        note(format!("{}{guarantee}", if is_grouped { "the first is " } else { "" }));
    }
    Note::on_skipped(sketches.values().map(|sketch| sketch.sums().skipped).sum()).iter().for_each(advise);
    Ok(())
}

fn read_options(arguments: &args::Sketch, learner: &Learner, plan: Option<&Plan>) -> Result<ReadOptions, Failure> {
    let mut options = arguments.selection.options(learner, plan)?;
    options.text.extend(arguments.by.clone());
    Ok(options)
}

/// A sketch for each group, or without groups one under the empty key.
fn sketch_all(
    arguments: &args::Sketch,
    learner: &Learner,
    plan: Option<&Plan>,
) -> Result<BTreeMap<String, Sketch>, Failure> {
    let source = &mut open(&arguments.inputs, &read_options(arguments, learner, plan)?, learner.is_private())?;
    match arguments.by {
        Some(_) => Ok(learner.sketch_groups(source, plan, &arguments.keys, &mut progress())?),
        None => Ok([(String::new(), learner.sketch_source(source, plan, &mut progress())?)].into()),
    }
}

/// Adds the inputs that the output lacks, and returns their sketches.
fn append(
    arguments: &args::Sketch,
    learner: &Learner,
    plan: Option<Plan>,
) -> Result<BTreeMap<String, Sketch>, Failure> {
    let output = &arguments.output;
    if output == "-" || output.exists() && !output.is_file() && !output.is_dir() {
        return Failure::usage("--append needs a file or a folder to add to");
    }
    let given = plan.clone().map(Sketch::new).transpose()?;
    given.iter().try_for_each(Sketch::check_plain)?;
    let add_to = |holdings: Holdings| {
        given
            .iter()
            .try_for_each(|given| given.check_plan(&holdings.plan))
            .map_err(|error| Failure::in_file(error, output))?;
        let options = read_options(arguments, learner, Some(&holdings.plan))?;
        let addition = learner.sketch_new(&arguments.inputs, &options, &arguments.keys, holdings, &mut progress())?;
        addition.notes.iter().for_each(advise);
        store_addition(arguments, addition.sketches)
    };
    if let Some(holdings) = Holdings::read(output)? {
        return add_to(holdings);
    }
    if plan.is_none() && arguments.k.is_none() {
        return Failure::usage(format!(
            "there is no sketch at {} yet; give -k or --plan to start one",
            output.display()
        ));
    }
    store_addition(arguments, sketch_all(arguments, learner, plan.as_ref())?).or_else(|failure| {
        // Another job may have started the output meanwhile, under its own plan. Files can be read again under that.
        let is_under_another_plan =
            matches!(&failure, Failure::Library(error) if matches!(error.cause(), Error::Sketch(SketchError::DifferentPlans(_))));
        let are_files = arguments.inputs.iter().all(|input| input.is_file() || input.is_dir());
        match Holdings::read(output) {
            Ok(Some(holdings)) if are_files && is_under_another_plan => add_to(holdings),
            _ => Err(failure),
        }
    })
}

fn store_addition(
    arguments: &args::Sketch,
    sketches: BTreeMap<String, Sketch>,
) -> Result<BTreeMap<String, Sketch>, Failure> {
    let (output, repeats) = (&arguments.output, arguments.repeating.repeats());
    if arguments.by.is_some() {
        report(store::append_groups(&sketches, output, repeats)?, output);
    } else if let Some(sketch) = sketches.get("") {
        let rows = if store::append(sketch, output, repeats)? { sketch.rows() } else { 0 };
        note(format!("added {rows} rows to {}", output.display()));
    }
    Ok(sketches)
}

fn report(Saved { created, changed, untouched, .. }: Saved, folder: &Path) {
    note(format!("wrote {} sketches to {}", created + changed, folder.display()));
    if changed + untouched > 0 {
        note(format!(
            "of the folder's earlier sketches, {changed} were written again and {untouched} remain as they were"
        ));
    }
}

pub fn merge(arguments: args::Merge) -> Result<(), Failure> {
    let (output, repeats) = (&arguments.output, arguments.repeating.repeats());
    // The output may be a file that is added, since its rows go on in the sum.
    let (folders, files): (Vec<PathBuf>, Vec<PathBuf>) =
        arguments.sketches.iter().cloned().partition(|path| path.is_dir());
    let destination = Destination::file(Some(output), Format::Sketch)?;
    destination.apart_from_sketches(&folders)?.apart_from_sketches(&arguments.minus)?;
    let total = || {
        let mut total = store::merge_all(&arguments.sketches, arguments.decay, repeats)?;
        store::subtract_all(&mut total, &arguments.minus, repeats).map(|()| total)
    };
    let total = if output != "-" && destination.apart_from(files).is_err() {
        store::update(output, total)?
    } else {
        let total = total()?;
        save(&total, output).map(|()| total)?
    };
    Guarantee::of(&total).into_iter().for_each(note);
    Ok(())
}

fn save(sketch: &Sketch, path: &Path) -> Result<(), Failure> {
    match path == "-" {
        true => write_to(None, |out| Ok(out.write_all(&sketch.to_bytes())?)),
        false => Ok(store::save_sketch(sketch, path)?),
    }
}

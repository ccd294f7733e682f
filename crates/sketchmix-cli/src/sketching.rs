//! The commands that make and combine sketches.

use crate::args;
use crate::destination::{Destination, Format};
use crate::options::open;
use crate::output::{note, progress, write_to};
use sketchmix::io::ReadOptions;
use sketchmix::store::{self, Holdings, Saved};
use sketchmix::{Addition, Error, Guarantee, Learner, Note, Rows, Sketch};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub fn plan(arguments: args::Plan, seed: u64) -> Result<(), Error> {
    let (inputs, output) = (&arguments.inputs, &arguments.output);
    Destination::file(Some(output), Format::Sketch)?
        .apart_from_rows(inputs)?
        .apart_from(&arguments.family.covariance)?;
    store::check_holds_no_rows(output)?;
    let mut learner = arguments.family.learner(arguments.k, seed)?;
    arguments.planning.apply(&mut learner);
    learner.privacy = arguments.private.for_plan();
    let options = arguments.selection.options(&learner, None)?;
    let plan = match options.columns.clone().filter(|_| inputs.is_empty()) {
        Some(names) => learner.plan(&Rows::<f64>::new(&[], names.len())?.with_names(names)?)?,
        None => learner.plan_source(&mut open(inputs, &options, learner.privacy.is_some())?)?,
    };
    save(&plan, output)
}

pub fn sketch(arguments: args::Sketch, seed: u64) -> Result<(), Error> {
    let (output, is_grouped) = (&arguments.output, arguments.by.is_some());
    let destination =
        if is_grouped { Destination::folder(output)? } else { Destination::file(Some(output), Format::Sketch)? };
    destination.apart_from_rows(&arguments.inputs)?.apart_from(&arguments.family.covariance)?;
    // The plan may be one of the folder's files.
    store::finish_interrupted_write(output)?;
    let plan = arguments.plan.as_ref().map(store::load_plan).transpose()?;
    let mut learner = arguments.family.learner(arguments.k.unwrap_or(1), seed)?;
    arguments.planning.apply(&mut learner);
    (learner.privacy, learner.repeats) = (arguments.private.privacy()?, arguments.repeating.repeats());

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
    match sketches.values().map(|sketch| sketch.sums().skipped).sum() {
        0 => {}
        rows => note(Note::Skipped { rows }),
    }
    Ok(())
}

fn read_options(arguments: &args::Sketch, learner: &Learner, plan: Option<&Sketch>) -> Result<ReadOptions, Error> {
    Ok(ReadOptions { text: arguments.by.iter().cloned().collect(), ..arguments.selection.options(learner, plan)? })
}

/// A sketch for each group, or without groups one under the empty key.
fn sketch_all(
    arguments: &args::Sketch,
    learner: &Learner,
    plan: Option<&Sketch>,
) -> Result<BTreeMap<String, Sketch>, Error> {
    let source = &mut open(&arguments.inputs, &read_options(arguments, learner, plan)?, learner.privacy.is_some())?;
    match arguments.by {
        Some(_) => learner.sketch_groups(source, plan, &arguments.keys, &mut progress()),
        None => Ok([(String::new(), learner.sketch_source(source, plan, &mut progress())?)].into()),
    }
}

/// Adds the inputs that the output lacks, and returns their sketches.
fn append(
    arguments: &args::Sketch,
    learner: &Learner,
    plan: Option<Sketch>,
) -> Result<BTreeMap<String, Sketch>, Error> {
    let output = &arguments.output;
    if output == "-" || output.exists() && !output.is_file() && !output.is_dir() {
        return Err(Error::Options("--append needs a file or a folder to add to".into()));
    }
    plan.iter().try_for_each(Sketch::check_plain)?;
    let Addition { sketches, notes } = match Holdings::read(output)? {
        Some(holdings) => {
            plan.iter()
                .try_for_each(|plan| holdings.plan.check_plan(plan))
                .map_err(|error| Error::from(error).in_file(output))?;
            let options = read_options(arguments, learner, Some(&holdings.plan))?;
            learner.sketch_new(&arguments.inputs, &options, &arguments.keys, holdings, &mut progress())?
        }
        None if plan.is_none() && arguments.k.is_none() => {
            return Err(Error::Options(format!(
                "there is no sketch at {} yet; give -k or --plan to start one",
                output.display()
            )));
        }
        None => Addition { sketches: sketch_all(arguments, learner, plan.as_ref())?, notes: Vec::new() },
    };
    notes.iter().for_each(note);
    if arguments.by.is_some() {
        report(store::append_groups(&sketches, output, learner.repeats)?, output);
    } else if let Some(sketch) = sketches.get("") {
        let rows = if store::append(sketch, output, learner.repeats)? { sketch.rows() } else { 0 };
        note(format!("added {rows} rows to {}", output.display()));
    }
    Ok(sketches)
}

fn report(Saved { created, changed, untouched }: Saved, folder: &Path) {
    note(format!("wrote {} sketches to {}", created + changed, folder.display()));
    if changed + untouched > 0 {
        note(format!(
            "of the folder's earlier sketches, {changed} were written again and {untouched} remain as they were"
        ));
    }
}

pub fn merge(arguments: args::Merge) -> Result<(), Error> {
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

fn save(sketch: &Sketch, path: &Path) -> Result<(), Error> {
    match path == "-" {
        true => write_to(None, |out| Ok(out.write_all(&sketch.to_bytes())?)),
        false => Ok(store::save_sketch(sketch, path)?),
    }
}

//! A folder with one sketch per group.

use crate::output::note;
use sketchmix::{Error, Guarantee, Sketch, load_sketch, save_sketch};
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

const EXTENSION: &str = "sketch";
const LONGEST_STEM: usize = 160;

pub fn save(groups: &BTreeMap<String, Sketch>, folder: &Path, has_given_plan: bool) -> Result<(), Error> {
    std::fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
    let mut spellings: HashMap<String, usize> = HashMap::new();
    groups.keys().for_each(|key| *spellings.entry(key.to_ascii_lowercase()).or_default() += 1);
    let file =
        |key: &String| folder.join(format!("{}.{EXTENSION}", stem(key, spellings[&key.to_ascii_lowercase()] > 1)));
    let files: BTreeMap<PathBuf, &Sketch> = groups.iter().map(|(key, sketch)| (file(key), sketch)).collect();
    let (replaced, kept): (Vec<_>, Vec<_>) =
        sketches_in(folder)?.into_iter().partition(|path| files.contains_key(path));
    // Writing a whole folder again is like overwriting a file, but adding to one must not spoil it.
    if let (Some(other), Some(new)) = (kept.first(), groups.values().next()) {
        load_sketch(other)?.merge(new).map_err(|error| Error::from(error).in_file(other))?;
    }
    for path in replaced.iter().filter(|_| has_given_plan || !kept.is_empty()) {
        if load_sketch(path)? != *files[path] {
            let reason = "this sketch's rows would be lost; delete it first, or write to another folder and merge";
            return Err(Error::Refused(reason.into()).in_file(path));
        }
    }
    files.iter().try_for_each(|(path, sketch)| save_sketch(sketch, path))?;
    note(format!("wrote {} sketches to {}", groups.len(), folder.display()));
    if replaced.len() + kept.len() > 0 {
        note(format!("of the folder's earlier sketches, {} were replaced and {} remain", replaced.len(), kept.len()));
    }
    groups
        .values()
        .next()
        .and_then(Guarantee::of)
        .into_iter()
        .for_each(|guarantee| note(format!("the first is {guarantee}")));
    Ok(())
}

/// A file name that is safe everywhere and differs for different keys. With `has_twin`, capitals are
/// escaped too, since some file systems ignore case.
fn stem(key: &str, has_twin: bool) -> String {
    let plain = |index: usize, byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' => true,
        b'A'..=b'Z' => !has_twin,
        b'.' | b'-' | b'_' => index > 0,
        _ => false,
    };
    let escape =
        |(index, byte): (usize, u8)| if plain(index, byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    let stem: String = key.bytes().enumerate().map(escape).collect();
    if stem.is_empty() {
        "%empty".into()
    } else if stem.len() > LONGEST_STEM {
        let mut hasher = DefaultHasher::new();
        hasher.write(key.as_bytes());
        format!("{}~{:016x}", &stem[..LONGEST_STEM], hasher.finish())
    } else {
        stem
    }
}

fn sketches_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files: Vec<PathBuf> = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_, Error>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
    files.sort();
    Ok(files)
}

/// The paths, with each folder replaced by the sketch files in it.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let listed = |path: &PathBuf| -> Result<Vec<PathBuf>, Error> {
        if !path.is_dir() {
            return Ok(vec![path.clone()]);
        }
        let files = sketches_in(path)?;
        if files.is_empty() { Err(Error::Options("the folder holds no .sketch files".into())) } else { Ok(files) }
    };
    Ok(paths
        .iter()
        .map(|path| listed(path).map_err(|error| error.in_file(path)))
        .collect::<Result<Vec<_>, _>>()?
        .concat())
}

//! A file name for each group, which is safe everywhere and stays the same from one batch to the next.

use crate::folder::EXTENSION;
use siphasher::sip::SipHasher13;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

const LONGEST_STEM: usize = 160;

/// The letters that are percent-encoded too, to keep keys apart where file systems ignore case.
#[derive(Clone, Copy)]
enum Letters {
    None,
    Capitals,
    All,
}

/// The file of each key in a folder that has the `existing` files.
pub(crate) fn files_of(keys: &[&str], folder: &Path, existing: &[PathBuf]) -> Vec<PathBuf> {
    let exact: HashSet<&str> = existing.iter().filter_map(|file| file.file_stem()?.to_str()).collect();
    let folded: HashSet<String> = exact.iter().map(|stem| stem.to_ascii_lowercase()).collect();
    let mut spellings: HashMap<String, usize> = HashMap::new();
    keys.iter().for_each(|key| *spellings.entry(key.to_ascii_lowercase()).or_default() += 1);
    let file = |key: &&str| {
        let stems = [Letters::None, Letters::Capitals, Letters::All].map(|letters| stem(key, letters));
        let has_twin = spellings[&key.to_ascii_lowercase()] > 1;
        let free = || stems[usize::from(has_twin)..].iter().find(|stem| !folded.contains(&stem.to_ascii_lowercase()));
        let stem = stems.iter().find(|stem| exact.contains(stem.as_str())).or_else(free).unwrap_or(&stems[2]);
        folder.join(format!("{stem}.{EXTENSION}"))
    };
    keys.iter().map(file).collect()
}

fn stem(key: &str, escaped: Letters) -> String {
    let is_plain = |index: usize, byte: u8| match byte {
        b'0'..=b'9' => true,
        b'a'..=b'z' => !matches!(escaped, Letters::All),
        b'A'..=b'Z' => matches!(escaped, Letters::None),
        b'.' | b'-' | b'_' => index > 0,
        _ => false,
    };
    let escape = |(index, byte): (usize, u8)| {
        if is_plain(index, byte) { char::from(byte).into() } else { format!("%{byte:02X}") }
    };
    let stem: String = key.bytes().enumerate().map(escape).collect();
    if stem.is_empty() {
        "%empty".into()
    } else if stem.len() > LONGEST_STEM {
        format!("{}~{:016x}", &stem[..LONGEST_STEM], SipHasher13::new().hash(key.as_bytes()))
    } else {
        stem
    }
}

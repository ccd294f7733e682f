//! What a killed writer leaves, and the names of groups.

use sketchmix_frequencies::{Frequencies, Law, Layout, Plan};
use sketchmix_sketch::{Part, Sketch, Sketcher};
use sketchmix_store::*;
use std::collections::BTreeMap;
use std::fs;

/// One row of input number `input` for each key.
fn batch(input: u64, keys: &[&str]) -> BTreeMap<String, Sketch> {
    let plan =
        Sketch::new(Plan::new(vec!["x".into()], Frequencies::draw(Law::Gaussian, Layout::Dense, 1, 8, 0))).unwrap();
    let group = |key: &&str| {
        let mut sketch = plan.emptied();
        Sketcher::new(&plan).add(&mut sketch, &[1.0], None).unwrap();
        sketch.record(Part::new(keys.len() as u64, input).in_group("site", key, input));
        (key.to_string(), sketch)
    };
    keys.iter().map(group).collect()
}

#[test]
fn a_killed_write_is_dropped_before_its_commit_and_finished_after() {
    for (leftover, rows) in [(".sketchmix-staging", 1), (".sketchmix-committed", 2)] {
        let folder = tempfile::tempdir().unwrap();
        let (folder, groups) = (folder.path(), batch(0, &["a", "b"]));
        save_sketch(&groups["a"], folder.join("a.sketch")).unwrap();
        fs::create_dir(folder.join(leftover)).unwrap();
        fs::write(folder.join(leftover).join("b.sketch"), groups["b"].to_bytes()).unwrap();

        let alone = load_sketch(folder.join("a.sketch")).map_err(|error| error.problem);
        assert_eq!(matches!(alone, Err(Problem::Unfinished)), rows == 2);
        assert_eq!(load_sketch(folder).unwrap().rows(), rows);
        append_groups(&groups, folder, Repeats::Refuse).unwrap();
        assert_eq!((load_sketch(folder).unwrap().rows(), folder.read_dir().unwrap().count()), (2, 2));
    }
}

#[test]
fn one_refused_group_stops_them_all() {
    let folder = tempfile::tempdir().unwrap();
    save_groups(&batch(0, &["m"]), folder.path(), false).unwrap();
    let error = save_groups(&batch(1, &["a", "m", "z"]), folder.path(), false).unwrap_err();
    assert!(matches!(error.problem, Problem::WouldLoseRows { .. }) && error.path.ends_with("m.sketch"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn keys_that_differ_in_case_keep_their_files_across_batches() {
    let folder = tempfile::tempdir().unwrap();
    let batches: [&[&str]; 5] = [&["Ab"], &["ab"], &["AB", "Ab", "ab"], &["Cd", "cd"], &["Cd"]];
    for (input, keys) in (0..).zip(batches) {
        append_groups(&batch(input, keys), folder.path(), Repeats::Refuse).unwrap();
    }
    let rows = |stem: &str| load_sketch(folder.path().join(format!("{stem}.sketch"))).unwrap().rows();
    assert_eq!(["Ab", "%61%62", "%41%42", "%43d", "cd"].map(rows), [2, 2, 1, 2, 1]);
    assert_eq!(sketches_in(folder.path()).unwrap().len(), 5);
}

#[test]
fn a_long_key_has_the_name_that_commit_44c4417_gave_it() {
    let folder = tempfile::tempdir().unwrap();
    save_groups(&batch(0, &[&"z".repeat(400)]), folder.path(), false).unwrap();
    assert!(folder.path().join(format!("{}~2506b4361bb64c1c.sketch", "z".repeat(160))).exists());
}

#[test]
fn an_update_refuses_a_file_that_changed_under_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, [first, second]) = (folder.path().join("window"), [0, 1].map(|input| batch(input, &["a"])["a"].clone()));
    save_sketch(&first, &path).unwrap();
    let outcome = update(&path, || append(&second, &path, Repeats::Refuse).map(|_| first.clone()));
    assert!(matches!(outcome.unwrap_err().problem, Problem::Changed));
    assert_eq!(load_sketch(&path).unwrap().rows(), 2);
}

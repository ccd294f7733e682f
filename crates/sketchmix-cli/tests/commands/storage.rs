//! Stored sketches: no row is lost, and none counts twice.

use super::*;

#[test]
fn sketches_merge_by_plan_and_columns_match_by_name() {
    let desk = Desk::new();
    desk.write("swapped.csv", lines("y,x", &blobs(10_000), |_, x, y| format!("{y},{x}")));
    desk.write("header.csv", "x,y\n");
    desk.write("narrow.csv", "x\n1\n");
    desk.write("far.csv", "x,y\n1e30,1e12\n1e12,3\n");
    desk.run("sketch blobs.csv -k 3 -o a");
    ["swapped", "header", "far"]
        .iter()
        .for_each(|name| drop(desk.run(&format!("sketch {name}.csv --plan a -o {name}"))));
    desk.run("merge header a -o same");
    assert!(desk.read("swapped") == desk.read("a") && desk.read("same") == desk.read("a"));
    desk.run("merge a far -o both");
    desk.run("merge both --minus far -o both");
    assert_blobs(&desk.json("decode both -k 3 -o -"));
    desk.run("merge a --minus a -o none");
    assert_eq!(desk.read("none"), desk.read("header"));
    desk.run("merge a a a --allow-repeats --decay 0.5 -o decayed");
    assert_eq!(desk.json("info decayed --json")["weight"], 52_500.0);

    desk.fails("merge far --minus a -o out", 1, &["more rows"]);
    desk.fails("sketch narrow.csv --plan a -o out", 1, &["\"y\""]);
    desk.fails("decode none -k 3 -o out", 1, &["no rows"]);
    desk.run("sketch blobs.csv -k 3 --seed 1 -o other");
    desk.fails("merge a other -o out", 1, &["other", "different plans"]);
    assert_eq!(desk.json("compare a swapped --json")["differs"], false);
    assert!(desk.run("sweep a -k 2..6 --plot sweep.svg").contains("suggested k: 3"));
}

#[test]
fn any_group_value_gets_its_own_file_inside_the_folder() {
    let (desk, long) = (Desk::new(), "z".repeat(400));
    let keys = ["../x", "a/b", "a%2Fb", "", "Aa", "aa", "..", &long, &format!("{long}z"), "plain"];
    desk.write("keyed.csv", lines("site,x,y", &blobs(10_000), |row, x, y| format!("{},{x},{y}", keys[row % 10])));
    desk.run("sketch keyed.csv -k 3 --by site -o groups");
    let names =
        desk.0.path().join("groups").read_dir().unwrap().map(|entry| entry.unwrap().file_name().to_ascii_lowercase());
    assert_eq!(names.collect::<std::collections::HashSet<_>>().len(), 10);
    assert_eq!(desk.json("info groups/plain.sketch --json")["rows"], 3000);
    assert_eq!(desk.json("decode groups -k 3 -o -")["report"]["rows"], 30_000);
}

#[test]
fn adding_groups_to_a_folder_never_spoils_it() {
    let desk = Desk::new();
    let write = |name, each, sites: &[&str]| {
        desk.write(name, lines("site,x,y", &blobs(each), |row, x, y| format!("{},{x},{y}", sites[row % sites.len()])));
    };
    write("both.csv", 200, &["a", "b"]);
    write("less.csv", 50, &["b"]);
    write("new.csv", 50, &["c"]);
    for _ in 0..2 {
        desk.run("sketch both.csv -k 3 --by site -o groups");
    }
    assert!(desk.outcome("sketch less.csv --plan groups/a.sketch --by site -o groups").2.contains("would be lost"));
    assert!(desk.outcome("sketch new.csv -k 3 --by site -o groups").2.contains("different plans"));
    desk.run("sketch new.csv --plan groups/a.sketch --by site -o groups");
    assert_eq!(desk.json("info groups --json")["rows"], 750);
}

impl Desk {
    /// Writes rows whose `day` cycles through `days`. Another `batch` has other numbers.
    fn write_days(&self, name: &str, batch: usize, rows: usize, days: std::ops::Range<usize>) {
        let line = |row, x: f64, y| format!("d{},{},{y}", days.start + row % days.len(), x + batch as f64 / 100.0);
        self.write(name, lines("day,x,y", &blobs(rows / 3), line));
    }

    fn rows(&self, sketch: &str) -> u64 {
        self.json(&format!("info {sketch} --json"))["rows"].as_u64().unwrap()
    }

    /// `data/a.csv` and `data/b.csv` of 600 rows each, and the first sketched into `days/d0` to `days/d2`.
    fn with_days() -> Self {
        let desk = Self::new();
        std::fs::create_dir(desk.0.path().join("data")).unwrap();
        desk.write_days("data/a.csv", 0, 600, 0..3);
        desk.write_days("data/b.csv", 1, 600, 2..4);
        desk.run("sketch data/a.csv -k 3 --by day -o days");
        desk
    }
}

#[test]
fn no_output_replaces_an_input_or_a_sketchs_rows() {
    let desk = Desk::with_days();
    desk.write("empty.csv", "x,y\n");
    desk.run("decode days -k 3 -o model");
    desk.run("merge days -o all");
    let kept = || ["days/d0.sketch", "all", "data/a.csv", "model"].map(|name| desk.read(name));
    let before = kept();
    for (line, code, words) in [
        ("sketch data/b.csv --plan days/d0.sketch -o days/d0.sketch", 1, "--append"),
        ("sketch data/b.csv --plan days -o ./days/d0.sketch", 1, "--append"),
        ("sketch data/b.csv --plan days --by day -o days", 1, "--append"),
        ("sketch data/b.csv --plan all -o all", 1, "--append"),
        ("sketch empty.csv --plan days -o all", 1, "with rows"),
        ("plan data -k 3 -o all", 1, "with rows"),
        ("decode days -k 3 -o days/d0.sketch", 1, "with rows"),
        ("fit data -k 3 -o all", 1, "with rows"),
        ("sample model -n 1 -o all", 1, "with rows"),
        ("merge days --minus all -o all", 2, "also an input"),
        ("merge days -o days/all.sketch", 2, "among the inputs"),
        ("predict model data -o data/a.csv", 2, "also an input"),
        ("predict model data -o data/labels.csv", 2, "among the inputs"),
        ("predict model - -o data/a.csv < data/a.csv", 2, "also an input"),
        ("sketch data -k 3 --by day -o data/days", 2, "among the inputs"),
        ("predict model data -o model", 2, "also an input"),
        ("predict model data -o labels.parquet", 2, "writes CSV"),
    ] {
        desk.fails(line, code, &[words]);
    }
    assert!(kept() == before && desk.rows("days") == 600);
}

#[test]
fn a_command_runs_again_over_its_own_output() {
    let desk = Desk::with_days();
    for line in [
        "sketch data/a.csv -k 5 --by day -o days",
        "sketch data/b.csv --plan days -o days/late.sketch",
        "plan data -k 3 -o plan",
        "sketch data --plan plan -o all",
        "decode days -k 3 -o days/model.json",
        "decode days -k 3 --like days/model.json -o days/model.json",
        "predict days/model.json data -o data/_labels.csv",
    ] {
        desk.run(line);
        desk.run(line);
    }
    assert_eq!([desk.rows("days"), desk.rows("all")], [1200, 1200]);
}

#[test]
fn a_repeat_is_refused_by_what_it_holds_unless_it_is_asked_for() {
    let desk = Desk::with_days();
    desk.write("renamed", desk.read("days/d1.sketch"));
    desk.write("copy.csv", desk.read("data/a.csv"));
    desk.run("merge days/d0.sketch days/d1.sketch -o pair");
    desk.run("merge days --minus renamed -o rest");
    for (line, words) in [
        ("merge days ./days/d1.sketch -o out", ["./days/d1.sketch", "repeats rows of days/d1.sketch"]),
        ("decode days renamed -k 3", ["renamed", "days/d1.sketch"]),
        ("merge days pair -o out", ["pair", "days/d0.sketch"]),
        ("merge days --minus renamed --minus days/d1.sketch -o out", ["days/d1.sketch", "subtracted already"]),
        ("merge rest --minus days/d1.sketch -o out", ["days/d1.sketch", "subtracted already"]),
        ("fit data data/a.csv -k 3", ["data/a.csv", "600 rows repeat"]),
        ("sketch data copy.csv -k 3 -o out", ["copy.csv", "data/a.csv"]),
    ] {
        desk.fails(line, 1, &[words[0], words[1], "--allow-repeats"]);
    }
    desk.run("merge days renamed --allow-repeats -o twice");
    desk.run("sketch copy.csv --by day --append --allow-repeats -o days");
    desk.run("merge rest renamed -o rest");
    assert_eq!(["twice", "days", "rest"].map(|name| desk.rows(name)), [800, 1200, 600]);
}

#[test]
fn groups_with_equal_rows_are_no_repeats() {
    let desk = Desk::new();
    desk.write("twins.csv", lines("site,x,y", &blobs(20), |_, x, y| format!("a,{x},{y}\nb,{x},{y}")));
    desk.run("sketch twins.csv -k 3 --by site -o sites");
    assert_eq!(desk.rows("sites"), 120);
}

#[test]
fn appending_takes_old_and_new_groups_and_is_safe_to_retry() {
    let desk = Desk::with_days();
    desk.write("copy.csv", desk.read("data/b.csv"));
    desk.fails("sketch data --append -o out", 2, &["-k or --plan"]);
    desk.run("sketch data/a.csv --plan days --append -o all");
    for (by, output) in [("--by day", "days"), ("", "all")] {
        let notes = |inputs: &str| desk.outcome(&format!("sketch {by} --append -o {output} {inputs}")).2;
        assert!(notes("data").contains("data/a.csv is already in"));
        let files = || ["all", "days/d2.sketch"].map(|name| desk.read(name));
        let before = files();
        assert!(notes("copy.csv").contains("already in") && notes("- < copy.csv").contains("already in"));
        desk.write("grown.csv", [desk.read("copy.csv"), b"d0,1,2\n".into()].concat());
        assert!(notes("grown.csv").contains("first 600 rows repeat"));
        assert!(files() == before && desk.rows(output) == 1200);
    }
    assert_eq!(["days/d0.sketch", "days/d2.sketch", "days/d3.sketch"].map(|name| desk.rows(name)), [200, 500, 300]);
    desk.run("sketch data --plan days -o whole");
    let means = |name| desk.json(&format!("info {name} --json --values"))["real"].as_array().unwrap().clone();
    assert!(
        means("days").iter().zip(means("whole")).all(|(a, b)| (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-6)
    );
}

#[test]
fn concurrent_writers_lose_no_row() {
    let desk = Desk::with_days();
    (2..8).for_each(|batch| desk.write_days(&format!("{batch}.csv"), batch, 600, 0..40));
    for (options, output, least) in
        [("--by day --append", "appended", 6), ("--append", "single", 6), ("--by day", "written", 1)]
    {
        let start = |batch| {
            let line = format!("sketch {batch}.csv --plan days {options} -o {output}");
            desk.command(&line).stderr(Stdio::null()).spawn().unwrap()
        };
        let writers: Vec<_> = (2..8).map(start).collect();
        let succeeded = writers.into_iter().map(|mut writer| u64::from(writer.wait().unwrap().success())).sum::<u64>();
        assert!(succeeded >= least && desk.rows(output) == 600 * succeeded);
    }
}

#[test]
fn a_killed_writer_leaves_all_its_groups_or_none() {
    for sign in [".sketchmix-staging", "d3.sketch"] {
        let (desk, line) = (Desk::with_days(), "sketch many.csv --by day --append -o days");
        desk.write_days("many.csv", 2, 3000, 0..500);
        let mut writer = desk.command(line).stderr(Stdio::null()).spawn().unwrap();
        while !desk.0.path().join("days").join(sign).exists() && writer.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        writer.kill().unwrap();
        writer.wait().unwrap();
        assert!([600, 3600].contains(&desk.rows("days")));
        desk.run(line);
        assert_eq!(desk.rows("days"), 3600);
    }
}

#[test]
fn too_many_groups_are_refused_before_they_are_made() {
    let desk = Desk::new();
    desk.write_days("many.csv", 0, 20_004, 0..20_001);
    desk.fails("sketch many.csv -k 3 --by day -o out", 2, &["limit of 20000"]);
    desk.fails("sketch many.csv -k 3 --size 32768 --by day -o out", 2, &["limit of 4095", "512 kB"]);
}

#[test]
fn a_folder_is_a_sketch_everywhere() {
    let desk = Desk::with_days();
    desk.write("far.csv", lines("x,y", &blobs(200), |_, x, y| format!("{},{}", x + 1e6, y + 1e6)));
    desk.run("sketch far.csv --plan days -o far");
    assert_eq!(desk.json("compare days far --json")["differs"], true);
    assert_blobs(&desk.json("fit blobs.csv --plan days -k 3 -o -"));
}

#[test]
fn an_append_must_weigh_and_group_rows_as_the_sketch_does() {
    let desk = Desk::new();
    let keyed = |shift: f64| {
        lines("site,day,x,y,w", &blobs(1000), |row, x, y| format!("s{},d{},{},{y},2", row % 2, row % 3, x + shift))
    };
    desk.write("first.csv", keyed(0.0));
    desk.write("second.csv", keyed(1.0));
    desk.run("sketch first.csv -k 3 --weight w -o weighted");
    desk.fails("sketch second.csv --append -o weighted", 2, &["have weights", "--weight"]);
    desk.run("sketch second.csv --append --weight w -o weighted");
    assert_eq!(desk.json("info weighted --json")["weight"], 12_000.0);

    desk.run("sketch first.csv -k 3 --by site -o groups");
    desk.fails("sketch first.csv --append --by day -o groups", 1, &["count twice", "--allow-repeats"]);
    desk.fails("sketch second.csv -k 3 -o groups/s0.sketch", 1, &["would be lost"]);
    desk.fails("merge groups/s1.sketch -o groups/s0.sketch", 1, &["would be lost"]);
    assert_eq!(desk.json("info groups --json")["rows"], 3000);
}

#[test]
fn jobs_that_start_one_sketch_at_once_all_add_to_it() {
    let desk = Desk::new();
    let start = |job: u8| {
        desk.write(
            &format!("{job}.csv"),
            lines("x,y", &blobs(10_000), |_, x, y| format!("{},{y}", x + f64::from(job))),
        );
        desk.command(&format!("sketch {job}.csv -k 3 --append -o all"))
    };
    let jobs = [0, 1, 2].map(start).map(|mut job| job.stderr(Stdio::null()).spawn().unwrap());
    assert!(jobs.map(|mut job| job.wait().unwrap().success()) == [true; 3]);
    assert_eq!(desk.json("info all --json")["rows"], 90_000);
}

#[test]
fn inputs_that_do_not_suit_the_job_name_the_flag_to_change() {
    let desk = Desk::new();
    desk.write("many.csv", lines("id,x,y", &blobs(10), |row, x, y| format!("r{row},{x},{y}")));
    desk.run("sketch blobs.csv -k 3 -o a");
    desk.fails("sketch blobs.csv --plan a --columns x -o out", 2, &["differ", "--columns"]);
    desk.fails("fit blobs.csv -k 3 --plan a --standardize -o out", 2, &["belongs to the plan", "--standardize"]);
    desk.fails("fit - -k 3 --refine 1 -o out < blobs.csv", 2, &["pipe", "--refine"]);
    desk.fails("predict a blobs.csv -o out", 2, &["not a model"]);
    desk.fails("sketch many.csv -k 3 --bounds 0:9 --epsilon 1 -o out", 2, &["--columns, leaving out id"]);
    desk.fails("sketch many.csv -k 3 --bounds 0:9 --epsilon 1 --by id -o out", 2, &["--keys"]);
}

#[test]
fn each_note_on_an_input_is_shown() {
    let desk = Desk::new();
    let notes = |line: &str| desk.outcome(line).2;
    desk.write("latin.csv", b"site,caf\xe9\na,1\nb,2\n");
    let on_latin = notes("sketch latin.csv -k 1 -o latin");
    assert!(on_latin.contains("a row index: site") && on_latin.contains("not valid UTF-8"), "{on_latin}");
    assert!(notes("sketch blobs.csv -k 3 --bounds 0:9 --epsilon 1 -o private").contains("matched by position"));
    assert_eq!(notes("sketch blobs.csv -k 3 -o a"), "");
    assert!(notes("sketch blobs.csv --append -o a").contains("blobs.csv is already in the sketch"));
}

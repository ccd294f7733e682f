//! The command as users run it.

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use std::io::Read;
use std::process::{Command, Stdio};

/// A folder to run commands in, which starts with `blobs.csv`: three unit clusters, sorted.
struct Desk(tempfile::TempDir);

fn blobs(each: usize) -> Vec<[f64; 2]> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let centres =
        [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]].into_iter().flat_map(|centre| std::iter::repeat_n(centre, each));
    centres.map(|centre| centre.map(|value| value + random.sample::<f64, _>(rand_distr::StandardNormal))).collect()
}

fn lines(header: &str, rows: &[[f64; 2]], line: impl Fn(usize, f64, f64) -> String) -> String {
    rows.iter().enumerate().fold(format!("{header}\n"), |text, (index, &[x, y])| text + &line(index, x, y) + "\n")
}

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("blobs.csv", lines("x,y", &blobs(10_000), |_, x, y| format!("{x},{y}")));
        desk
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    /// `line` may end with `< FILE`.
    fn command(&self, line: &str) -> Command {
        let (line, input) = line.split_once(" < ").map_or((line, None), |(line, input)| (line, Some(input)));
        let mut command = Command::new(env!("CARGO_BIN_EXE_sketchmix"));
        command.current_dir(self.0.path()).stdin(
            input.map_or_else(Stdio::null, |name| std::fs::File::open(self.0.path().join(name)).unwrap().into()),
        );
        command.args(line.split_whitespace());
        command
    }

    /// The exit code, standard output and standard error.
    fn outcome(&self, line: &str) -> (i32, String, String) {
        let output = self.command(line).output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8_lossy(&output.stdout).into(),
            String::from_utf8_lossy(&output.stderr).into(),
        )
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        let (code, out, errors) = self.outcome(line);
        assert_eq!(code, 0, "{line}: {errors}");
        out
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line)).unwrap()
    }

    /// Also checks that no file called `out` was left.
    #[track_caller]
    fn fails(&self, line: &str, expected_code: i32, words: &[&str]) {
        let (code, _, errors) = self.outcome(line);
        assert!(code == expected_code && words.iter().all(|word| errors.contains(word)), "{line}: {code} {errors}");
        assert!(!self.0.path().join("out").exists());
    }
}

#[track_caller]
fn assert_blobs(model: &Value) {
    let means: Vec<[f64; 2]> = serde_json::from_value(model["means"].clone()).unwrap();
    let found = |[x, y]: [f64; 2]| means.iter().any(|mean| (mean[0] - x).hypot(mean[1] - y) < 0.1);
    assert!(means.len() == 3 && [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]].into_iter().all(found), "{means:?}");
}

#[test]
fn fit_is_plan_then_sketch_then_decode_on_any_number_of_threads() {
    let desk = Desk::new();
    desk.write("long.csv", lines("x,y", &blobs(60_000), |_, x, y| format!("{x:.3},{y:.3}")));
    desk.run("plan long.csv -k 3 -o plan");
    for threads in [1, 2, 8] {
        desk.run(&format!("sketch long.csv --plan plan --threads {threads} -o {threads}"));
    }
    assert!(desk.read("1") == desk.read("2") && desk.read("1") == desk.read("8"));
    let model = desk.json("fit long.csv -k 3 -o -");
    assert_blobs(&model);
    assert_eq!(model, desk.json("decode 1 -k 3 -o -"));
    assert_blobs(&desk.json("fit - -k 3 -o - < long.csv"));
    assert_blobs(&desk.json("fit long.csv -k 3 --refine 2 --model gmm -o -"));
}

#[test]
fn info_gives_the_mean_of_the_features() {
    let desk = Desk::new();
    desk.run("sketch blobs.csv -k 3 --size 101 -o sketch");
    let info = desk.json("info sketch --json --values");
    assert_eq!(
        [&info["rows"], &info["skipped"], &info["size"], &info["layout"], &info["columns"]],
        [&json!(30_000), &json!(0), &json!(101), &json!("product"), &json!(["x", "y"])]
    );
    let pair = |value: &Value| serde_json::from_value::<[f64; 2]>(value.clone()).unwrap();
    for index in [0, 50, 100] {
        let (omega, origin) = (pair(&info["frequencies"][index]), pair(&info["origin"]));
        let mean = blobs(10_000)
            .iter()
            .map(|[x, y]| (omega[0] * (x - origin[0]) + omega[1] * (y - origin[1])).sin())
            .sum::<f64>()
            / 3e4;
        assert!((info["imag"][index].as_f64().unwrap() - mean).abs() < 1e-6);
    }
}

#[test]
fn predict_score_and_sample_use_a_stored_model() {
    let desk = Desk::new();
    desk.write(
        "model",
        r#"{"model": "kmeans", "columns": ["=1+1", "<b>"], "weights": [1, 0], "means": [[0, 0], [6, 8]]}"#,
    );
    desk.write("rows.csv", "id,<b>,=1+1\n@a,0,0\nb,NA,1\n-7,8,3\n");
    assert_eq!(desk.run("predict model rows.csv"), "label\n0\n\"\"\n1\n");
    let expected = "id,label,distance_0,distance_1\n'@a,0,0.0,10.0\nb,,,\n-7,1,8.54400374531753,3.0\n";
    assert_eq!(desk.run("predict model rows.csv --keep id --distances"), expected);
    assert_eq!(desk.run("score model rows.csv"), "4.5\n");
    desk.run("sample model -n 2 -o drawn.csv");
    assert_eq!(desk.read("drawn.csv"), b"'=1+1,<b>\n0.0,0.0\n0.0,0.0\n");
    assert_eq!(desk.run("score model drawn.csv"), "0.0\n");
    desk.run("plot model rows.csv -o figure.svg");
    let figure = String::from_utf8(desk.read("figure.svg")).unwrap();
    assert!(figure.contains("&lt;b&gt;") && !figure.contains("<b>"));
    desk.fails("predict model rows.csv --strict -o out", 1, &["line 3"]);
    desk.fails("predict model rows.csv -o rows.csv", 2, &["also an input"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::new();
    desk.run("fit blobs.csv -k 3 --model gmm -o model");
    let mut child = desk
        .command("predict model - --probabilities < blobs.csv")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn bad_input_names_its_cause_and_leaves_no_output() {
    let desk = Desk::new();
    desk.write(
        "late.csv",
        lines("x,y", &blobs(10_000), |row, x, y| if row == 29_000 { format!("{x},oops") } else { format!("{x},{y}") }),
    );
    desk.fails("fit late.csv -k 3 -o out", 1, &["late.csv", "29002", "\"y\""]);
    desk.fails("fit absent.csv -k 3 -o out", 1, &["absent.csv"]);
    desk.fails("fit blobs.csv -k 0 -o out", 2, &["at least 1"]);
    desk.fails("fit blobs.csv -k 3 --model gllim -o out", 2, &["--targets"]);
    desk.fails("fit blobs.csv -k 3 --weight x -o out", 1, &["negative"]);
    desk.fails("fit - -k 3 --refine 1 -o out < blobs.csv", 2, &["pipe"]);
    desk.fails("decode blobs.csv -k 3 -o out", 1, &["blobs.csv", "not a sketch"]);
}

#[test]
fn declared_markers_and_integer_nanoseconds_are_read_right() {
    let desk = Desk::new();
    desk.write(
        "marked.csv",
        lines(
            "x,y",
            &blobs(10_000),
            |row, x, y| if row % 100 == 0 { "-9999,-9999".into() } else { format!("{x},{y}") },
        ),
    );
    assert_blobs(&desk.json("fit marked.csv -k 3 --missing -9999 -o -"));
    desk.write(
        "times.csv",
        lines("x,y", &blobs(10_000), |_, x, y| format!("{},{y}", 1_700_000_000_000_000_000 + (x * 1e9) as i64)),
    );
    desk.run("fit times.csv -k 3 --standardize -o model");
    let labels = desk.run("predict model times.csv");
    assert_eq!(
        labels.lines().collect::<Vec<_>>().chunk_by(|a, b| a == b).map(<[_]>::len).collect::<Vec<_>>(),
        [1, 10_000, 10_000, 10_000]
    );
}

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
    desk.run("merge a a a --decay 0.5 -o decayed");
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
fn an_earlier_model_lends_its_cluster_numbers() {
    let desk = Desk::new();
    desk.write(
        "earlier",
        r#"{"model": "kmeans", "columns": ["y", "x"], "weights": [0.5, 0.5], "means": [[9, 1], [1, 9]]}"#,
    );
    desk.write("centres.csv", "x,y\n0,10\n10,0\n0,0\n");
    desk.run("sketch blobs.csv -k 3 -o sketch");
    desk.run("decode sketch -k 3 --like earlier -o model");
    assert_eq!(desk.run("predict model centres.csv"), "label\n0\n1\n2\n");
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

#[test]
fn private_sites_share_a_public_plan() {
    let desk = Desk::new();
    desk.run("plan --columns x,y --bounds -5:15 -k 3 -o plan");
    for site in ["first", "second"] {
        desk.run(&format!("sketch blobs.csv --plan plan --epsilon 4 --delta 1e-6 -o {site}"));
    }
    assert_ne!(desk.read("first"), desk.read("second"));
    desk.run("merge first second -o both");
    let info = desk.json("info both --json");
    assert_eq!([&info["epsilon"], &info["epsilon_if_overlapping"], &info["delta"]], [4.0, 8.0, 1e-6]);
    assert_blobs(&desk.json("decode both -k 3 -o -"));
    desk.fails("merge both first -o out", 1, &["twice"]);
    let private = "sketch blobs.csv -k 3 --epsilon 1 -o out";
    desk.write("sparse.csv", "x,dose\n1,\n2,\n");
    desk.fails("sketch sparse.csv -k 1 --epsilon 1 --bounds 0:1 -o out", 2, &["--columns"]);
    desk.fails(private, 2, &["--bounds"]);
    desk.fails(&format!("{private} --bounds 0:1 --standardize"), 2, &["--standardize"]);
    desk.fails(&format!("{private} --bounds 0:1 --by x"), 2, &["--keys"]);
}

#[test]
fn the_shipped_table_fits_and_completions_print() {
    let (desk, table) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flights.csv"));
    desk.write("flights.csv", std::fs::read(table).unwrap());
    let fit = desk.json("fit flights.csv -k 8 --standardize -o -");
    desk.write("model", fit.to_string());
    let measured: f64 = desk.run("score model flights.csv").trim().parse().unwrap();
    assert!((fit["report"]["estimated_score"].as_f64().unwrap() / measured - 1.0).abs() < 0.03);
    assert!(desk.run("completions bash").contains("--standardize"));
}

//! Fitting, and using a model.

use super::*;
use std::io::Read;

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
fn the_shipped_table_fits_and_completions_print() {
    let (desk, table) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flights.csv"));
    desk.write("flights.csv", std::fs::read(table).unwrap());
    let fit = desk.json("fit flights.csv -k 8 --standardize -o -");
    desk.write("model", fit.to_string());
    let measured: f64 = desk.run("score model flights.csv").trim().parse().unwrap();
    assert!((fit["report"]["estimated_score"].as_f64().unwrap() / measured - 1.0).abs() < 0.03);
    assert!(desk.run("completions bash").contains("--standardize"));
}

//! Nothing exact leaves a site.

use super::*;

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
fn a_plans_budget_binds_every_site() {
    let desk = Desk::new();
    desk.run("plan --columns x,y --bounds -5:15 -k 3 --epsilon 2 --delta 1e-6 -o plan");
    let info = desk.json("info plan --json");
    assert_eq!([&info["plan_epsilon"], &info["plan_delta"]], [2.0, 1e-6]);
    assert_eq!(info["bounds"], json!([[-5.0, 15.0], [-5.0, 15.0]]));
    assert!(desk.run("info plan").contains("-5.0:15.0"));

    desk.run("sketch blobs.csv --plan plan -o site");
    desk.run("sketch blobs.csv --plan site --epsilon 1 -o careful");
    assert_eq!(
        ["site", "careful"].map(|name| desk.json(&format!("info {name} --json"))["epsilon"].clone()),
        [2.0, 1.0]
    );
    assert!(!desk.read("site").windows(4).any(|tag| tag == b"part"));
    assert_eq!(desk.json("fit blobs.csv --plan plan -k 3 -o -")["report"]["privacy"]["epsilon"], 2.0);
    assert!(desk.json("decode site -k 3 --standardize -o -")["scales"][0].as_f64().unwrap() > 4.0);

    for (options, code, words) in [
        ("--plan plan --epsilon 3 --delta 1e-6", 1, "at most epsilon 2"),
        ("--plan site --epsilon 2 --delta 1e-3", 1, "at most epsilon 2"),
        ("--plan plan --by x", 2, "--keys"),
        ("--plan plan --append", 1, "private"),
        ("blobs.csv --plan plan", 1, "repeat"),
    ] {
        desk.fails(&format!("sketch blobs.csv {options} -o out"), code, &[words]);
    }
    desk.fails("sketch blobs.csv --append -o plan", 1, &["private"]);
    desk.fails("fit blobs.csv --plan plan -k 3 --refine 1 -o out", 2, &["--refine"]);
    desk.run("plan --columns x,y --bounds -5:15 -k 3 -o open");
    desk.fails("sketch blobs.csv --plan open -o out", 2, &["--epsilon"]);
}

#[test]
fn a_first_row_is_never_published_as_names() {
    let desk = Desk::new();
    desk.write("site.csv", lines("refused,unknown", &blobs(100), |_, x, y| format!("{x},{y}")));
    let columns = |command: &str, options: &str| {
        desk.run(&format!("{command} site.csv -k 3 --epsilon 1 --bounds 0:9 {options} -o {command}"));
        desk.json(&format!("info {command} --json"))["columns"].clone()
    };
    assert_eq!(columns("sketch", ""), json!(["x0", "x1"]));
    desk.fails("plan site.csv -k 3 --epsilon 1 --bounds 0:9 -o out", 2, &["private row", "--header"]);
    for command in ["sketch", "plan"] {
        assert_eq!(columns(command, "--header"), json!(["refused", "unknown"]));
    }
}

//! The command as users run it.

mod learning;
mod privacy;
mod storage;

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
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

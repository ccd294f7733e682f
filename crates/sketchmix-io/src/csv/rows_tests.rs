//! The fast path against the general one, and both against the cells that were written.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;
use crate::ReadOptions;
use crate::csv::sniff::sniff;

const DELIMITERS: &[&str] = &[",", ";", "\t", " "];
const LINE_ENDS: &[&str] = &["\n", "\r\n", "\r\r\n"];
const ODD_CELLS: &[&str] = &[
    "",
    " ",
    "NA",
    "nan",
    "-inf",
    "1e",
    "1e3",
    "+2",
    ".5",
    "7.",
    " 3",
    "4 ",
    "\t5",
    "1,5",
    "0x1",
    "1_0",
    "−3",
    "#",
    "# a",
    "#N/A",
    "true",
    "a b",
    "\"6\"",
    " \"6\"",
    "\"1\"2",
    "\"\"",
    "\"",
    "2\"",
    "\"a\\\"\"",
    "\"a\nb\"",
    "\r",
    "é",
];

/// The layout of a clean table of numbers whose last column, of three or more, is text.
fn layout(delimiter: &str, width: usize) -> Layout {
    let lines = [["a", "b", "c"], ["1.5", "2.5", "p"], ["3.5", "4.5", "q"]];
    let head = lines.map(|cells| cells[..width].join(delimiter) + "\n").concat();
    let options = ReadOptions { delimiter: Some(delimiter.as_bytes()[0]), ..ReadOptions::default() };
    sniff(head.as_bytes(), b'\n', &options).unwrap()
}

fn projection(width: usize) -> Projection {
    Projection { values: (0..width.min(2)).collect(), text: (2..width).collect(), ..Projection::default() }
}

/// An outcome in a form that compares NaN too.
fn comparable(outcome: Result<Chunk, (usize, Fault)>) -> Result<String, (usize, Fault)> {
    outcome.map(|chunk| format!("{:?}", chunk.batch))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_fast_and_general_paths_agree(
        delimiter in select(DELIMITERS), line_end in select(LINE_ENDS), width in 1..4usize,
        lines in prop::collection::vec(
            (prop::array::uniform4(prop_oneof![3 => select(&["1", "-2.5", "30"][..]), 1 => select(ODD_CELLS)]), 0..12usize),
            1..5,
        ),
    ) {
        let line = |(cells, slip): &([&str; 4], usize)| {
            cells[..[width - 1, width + 1].get(*slip).copied().unwrap_or(width)].join(delimiter) + line_end
        };
        let text: String = lines.iter().map(line).collect();
        let (layout, projection) = (layout(delimiter, width), projection(width));
        let parser = Parser::new(&layout, &projection);
        let mut rows = parser.no_rows(0);
        let general = parser.parse_general(text.as_bytes(), &mut rows).map(|()| parser.chunk(rows));
        prop_assert_eq!(comparable(parser.parse(text.as_bytes(), 0)), comparable(general), "{:?}", text);
    }

    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        delimiter in select(DELIMITERS), rows in prop::collection::vec((-9..9_i32, "x[a-b \",;\t\n\\\\]{0,8}x"), 1..6),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter.as_bytes()[0]).from_writer(Vec::new());
        rows.iter().try_for_each(|(number, note)| writer.write_record([&number.to_string(), "1", note]))?;
        let text = writer.into_inner()?;
        let (mut layout, projection) = (layout(delimiter, 3), projection(3));
        // Only a backslash before a quote, in a cell of several lines, can be read in two ways.
        layout.dialect.quotes = rows.iter().any(|(_, note)| note.contains("\\\"") && note.contains('\n')).then_some(true);
        let Ok(chunk) = Parser::new(&layout, &projection).parse(&text, 0) else {
            return Err(TestCaseError::fail(String::from_utf8(text)?));
        };
        prop_assert_eq!(&chunk.batch.text[0], &rows.iter().map(|(_, note)| note.clone()).collect::<Vec<_>>());
        prop_assert_eq!(layout.dialect.record_end(&text, text.len() - 1), Some(text.len()));
    }
}

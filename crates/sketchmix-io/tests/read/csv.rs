use super::*;

const CLEAN: [f64; 6] = [1.5, -2.0, 3.25, 40.0, 0.5, 6000.0];

#[test]
fn saved_forms_equal_the_clean_file() {
    for text in [
        "x,y\n1.5,-2\n3.25,40\n0.5,6000\n",
        "x,y\n1.5,−2\n+3.25,4e1\n.5,6000.",
        "\u{feff}x,y\r\n1.5,-2\r\n3.25,40\r\n0.5,6000\r\n",
        "x,y\r1.5,-2\r3.25,40\r0.5,6000\r",
        "x;y\n1,5;-2\n3,25;40\n0,5;6000\n",
        "sep=;\nx;y\n1.5;-2\n3.25;40\n0.5;6000\n",
        "x,y\n\"1,5\",-2\n\"3,25\",40\n\"0,5\",6000\n",
        "x\ty\n1,5\t-2\n3,25\t40\n0,5\t6000\n",
        "x | y\n1.5 | -2\n3.25 | 40\n0.5 | 6000\n",
        "   x     y\n 1.5    -2 \n3.25    40\n 0.5  6000\n",
        "x, y\n 1.5 , -2\n3.25, \"40\"\n0.5,6000  \n",
        "\"x\",\"y\"\n\"1.5\",\"-2\"\n\"3.25\",\"40\"\n\"0.5\",\"6000\"\n",
        "x,note,y\n1.5,5\" pipe,-2\n3.25,\"a,\n\"\"b\"\"\n1,2,3\",40\n0.5,,6000\n",
        "\nx,y\n\n1.5,-2\n  \n3.25,40\n# checked\n0.5,6000\n\n\n",
        "Results\nx,y\n1.5,-2\n3.25,40\n0.5,6000\n",
        "Results, first run, May\nAuthor,Ann\n\nx,y\n1.5,-2\n3.25,40\n0.5,6000\n",
        "Results,\n,\nx,y\n1.5,-2\n3.25,40\n0.5,6000\n",
        "# x,y\n1.5,-2\n3.25,40\n0.5,6000\n",
        "# made today\n# x y\n1.5 -2\n3.25 40\n0.5 6000\n",
        "x,y,\n1.5,-2,\n3.25,40,\n0.5,6000,\n",
        "x,y\n1.5,-2,\n3.25,40,\n0.5,6000\n",
        "x,y,\n1.5,-2\n3.25,40\n0.5,6000\n",
        "x,y\r\r\n1.5,-2\r\r\n3.25,40\r\r\n0.5,6000\r\r\n",
        "x,note,y\n1.5,\"pizza 12\\\"\",-2\n3.25,\"say \\\"a, b\\\"\",40\n0.5,\"C:\\\",6000\n",
        "x\tnote\ty\n1.5\t\"Yes\" she said\t-2\n3.25\t\"\"no\"\t40\n0.5\tb\t6000\n",
        "\"x\" \"s\" \"y\"\n\"7\" 1.5 \"a b\" -2\n\"3\" 3.25 \"\" 40\n\"12\" 0.5 NA 6000\n",
        "x\ty\n7\t1.5\t-2\n3\t3.25\t40\n12\t0.5\t6000\n",
        " x y\n0 1.5 -2\n1 3.25 40\n2 0.5 6000\n",
        " x s y\n5 1.5  -2\n3 3.25 \"a b\" 40\n9 0.5  6000\n",
        ",,x,y\n0,0,1.5,-2\n0,1,3.25,40\n1,0,0.5,6000\n",
        "Unnamed: 0,Unnamed: 1,x,y\n0,0,1.5,-2\n0,1,3.25,40\n1,0,0.5,6000\n",
        ",x,y\n0,1.5,-2\n1,3.25,40\n2,0.5,6000\n",
        "Unnamed: 0,x,y\n0,1.5,-2\n1,3.25,40\n2,0.5,6000\n",
        "\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 3.25 40\n\"3\" 0.5 6000\n",
        "x,empty,y\n1.5,,-2\n3.25,NA,40\n0.5,,6000\n",
        "id,x,day,y\n#1,1.5,01.02.2024,-2\n#2,3.25,2024-01-02,40\n#3,0.5,1/2/2024,6000\n",
    ] {
        let contents = try_read(text, &ReadOptions::default()).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(contents.columns, ["x", "y"], "{text:?}");
        assert_eq!(contents.values(), CLEAN, "{text:?}");
    }
}

#[test]
fn unnamed_forms_match_by_position() {
    for text in [
        "1.5,-2\n3.25,40\n0.5,6000\n",
        "1,5;-2\n3,25;40\n0,5;6000\n",
        "1,5 -2\n3,25 40\n0,5 6000\n",
        "1.5,-2,\n3.25,40,\n0.5,6000,\n",
        "Results\n\n1.5,-2\n3.25,40\n0.5,6000\n",
        "Results,\n,\n1.5,-2\n3.25,40\n0.5,6000\n",
        "0,1\n1.5,-2\n3.25,40\n0.5,6000\n",
        ",0,1\n0,1.5,-2\n1,3.25,40\n2,0.5,6000\n",
    ] {
        assert_eq!(read(text).values(), CLEAN, "{text:?}");
        assert_eq!(try_read(text, &with_columns(&["a", "b"])).unwrap().values(), CLEAN, "{text:?}");
    }
    assert_eq!(read("1,2\n").columns, ["x0", "x1"]);
}

#[test]
fn encodings_and_compression_are_undone() {
    let text = "\u{feff}é,y\n1.5,-2\n3.25,40\n0.5,6000\n";
    for bytes in [
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [gzip(&text[..12]), gzip(&text[12..])].concat(),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
    ] {
        let contents = read(bytes);
        assert_eq!(contents.columns, ["é", "y"]);
        assert_eq!(contents.values(), CLEAN);
    }
    let compressed = gzip(text);
    assert_refused(try_read(&compressed[..compressed.len() - 9], &ReadOptions::default()), &["data"]);
}

#[test]
fn missing_cells_keep_their_rows() {
    let text = "x,y\nNA,1\n2,\n,\nnan,null\n-inf,-9999.0\n?,3\n";
    let options = with(|options| options.missing = names(&["?", "-9999"]));
    let expected = [GAP, 1.0, 2.0, GAP, GAP, GAP, GAP, GAP, f64::NEG_INFINITY, GAP, GAP, 3.0];
    assert_eq!(try_read(text, &options).unwrap().values(), expected);
    assert_eq!(read("x\n1\n\"\"\n\n2\n").values(), [1.0, GAP, GAP, 2.0]);
    assert_eq!(read("x\r\n\r\n1\r\n \r\n2\r\n\r\n").values(), [GAP, 1.0, GAP, 2.0, GAP]);
    assert_eq!(read("\n1.5\n\n2").values(), [GAP, 1.5, GAP, 2.0]);
    assert_eq!(read("x,y\n1,2\n,\n,").values(), [1.0, 2.0, GAP, GAP, GAP, GAP]);
    assert_eq!(read("x y\n1 \n 2\n \n3 4\n").values(), [1.0, GAP, GAP, 2.0, GAP, GAP, 3.0, 4.0]);
    assert_eq!(read("NA,NA\n1,2\n3,4\n").values(), [GAP, GAP, 1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn faults_and_ambiguities_are_named() {
    for (text, parts) in [
        ("x,y\n1,oops\n2,3\n4,5\n", &["line 2", "\"y\"", "oops", "`missing"][..]),
        ("x,y\n1,$5\n2,$6\n", &["line 2", "\"y\"", "symbol"]),
        ("x,y\n1,5 kg\n2,6 kg\n", &["line 2", "\"y\"", "unit"]),
        ("x,y\n1.5,\"1,234\"\n2,\"5,678\"\n", &["line 2", "\"y\"", "thousands"]),
        ("x;y\n1,5;1.234,5\n2,5;7\n", &["line 2", "\"y\"", "thousands"]),
        ("x;y\n1;1.234\n2;5.678\n", &["line 2", "decimal_comma: Some(false)"]),
        ("x,y\ncm,kg\n1,2\n3,4\n5,6\n", &["line 2", "cm"]),
        ("x,y\n1,2\n#DIV/0!,4\n5,6\n", &["line 3", "\"x\""]),
        ("x,y\n1,2\n3\n5,6\n", &["line 3", "expected 2 cells"]),
        ("x,y\n1,2\n3,4,5\n5,6\n", &["line 3", "expected 2 cells"]),
        ("x,y,z\n1,2,a\n3,4,\"b\n5,6,c\n", &["line 3", "never closed"]),
        ("x,y,z\n1,2,a\n3,4,\"b\n5,6,c\n7,8,6 ft 2\"\n", &["line 3", "2 lines on", "look like rows"]),
        ("z,x\na,1\n\"b,2\n2\",3\n", &["line 3", "look like rows"]),
        ("x\tz\n1\t\"a\n2\tb\n3\t\"c\n4\td\n", &["line 2", "does not end a cell", "quotes: Some(false)"]),
        ("x,y,\"z\n1,2,a\n3,4,2\"\n5,6,b\n7,8,c\n", &["line 1", "look like rows"]),
        ("x,y\n1,2\n\"3\"4,5\n6,7\n", &["line 3", "not a number"]),
        ("1,2,?,a\n3,4,5,b\n6,7,8,c\n", &["line 1", "missing: [\"?\"]"]),
        (",4,5\n7,1,2\n3,6,7\n", &["line 1", "header: Some(true)"]),
        ("id,x\na,1\nb,2\nTotal,3\n,\n", &["line 4", "total"]),
        ("x\n1,5\n2,25\n7,5\n", &["line 1", "decimal_comma: Some(true)"]),
        ("0,1\n5,6\n7,8\n", &["line 1", "header: Some(false)"]),
        ("a,2\n5,6\n7,8\n", &["line 1", "header: Some(false)"]),
        ("country,2019,2020\nPeru,1.5,2\nChad,3,4\n", &["line 1", "header: Some(true)"]),
        ("id,x\na,1\nb,2\nTotal,3\n", &["line 4", "total"]),
        ("a,b\nc,d\n", &["no numeric column"]),
        ("", &["empty"]),
        ("PK\x03\x04....", &["zip"]),
        ("\x01\x02\x00\x00\x00\x03\x04", &["not CSV"]),
    ] {
        assert_refused(try_read(text, &ReadOptions::default()), parts);
    }
    assert_refused(try_read("1,".repeat(70_000) + "1\n", &ReadOptions::default()), &["70001", "65536"]);
}

#[test]
fn options_settle_ambiguities() {
    let settled = |text: &str, header, decimal_comma| {
        try_read(
            text,
            &with(|options| {
                options.header = header;
                options.decimal_comma = decimal_comma;
            }),
        )
        .unwrap()
        .values()
    };
    assert_eq!(settled("0,1\n5,6\n", Some(true), None), [5.0, 6.0]);
    assert_eq!(settled("0,1\n5,6\n", Some(false), None), [0.0, 1.0, 5.0, 6.0]);
    assert_eq!(settled("a,2020\n5,6\n", Some(true), None), [5.0, 6.0]);
    assert_eq!(settled("Title\n5,6\n7,8\n", Some(false), None), [5.0, 6.0, 7.0, 8.0]);
    assert_eq!(settled("x\n1,5\n2,25\n", None, Some(true)), [1.5, 2.25]);
    assert_eq!(settled("x;y\n1;1.234\n", None, Some(false)), [1.0, 1.234]);
    let colons = with(|options| options.delimiter = Some(b':'));
    assert_eq!(try_read("x:y\n1:2\n", &colons).unwrap().values(), [1.0, 2.0]);
}

#[test]
fn numbers_may_label_columns_beside_an_index() {
    for text in [
        ",400,410\n0,1.5,-2\n1,3.25,40\n2,0.5,6000\n",
        ",400,410\n7,1.5,-2\n3,3.25,40\n5,0.5,6000\n",
        "\"400\" \"410\"\n\"1\" 1.5 -2\n\"2\" 3.25 40\n\"3\" 0.5 6000\n",
        ",,400,410\na,0,1.5,-2\na,1,3.25,40\nb,0,0.5,6000\n",
    ] {
        let contents = read(text);
        assert_eq!(contents.columns, ["400", "410"], "{text:?}");
        assert_eq!(contents.values(), CLEAN, "{text:?}");
    }
    let bare = "400,410\n".to_owned() + &lines(0..50, |row| format!("{row}.5,0.25"));
    assert_refused(try_read(bare, &ReadOptions::default()), &["line 1", "names or a row"]);
    assert_eq!(read(",0.5\n1.5,2.5\n").values(), [GAP, 0.5, 1.5, 2.5]);
}

#[test]
fn options_read_thousands_and_settle_quotes() {
    let grouped = |text: &str, mark| try_read(text, &with(|options| options.thousands = Some(mark)));
    let excel = "x,y\n\"1,400\",2.5\n\"-12,34,567.5\",7\n";
    assert_refused(try_read(excel, &ReadOptions::default()), &["line 2", "thousands: Some(',')"]);
    assert_eq!(grouped(excel, ',').unwrap().values(), [1400.0, 2.5, -1_234_567.5, 7.0]);
    assert_eq!(grouped("x;y\n1.400;2,5\n", '.').unwrap().values(), [1400.0, 2.5]);
    assert_refused(grouped("x,y\n\"1,40\",2\n", ','), &["line 2"]);

    let quoting = |quotes| try_read("x,z\n1,\"a\n2,b\"\n", &with(|options| options.quotes = quotes));
    assert_refused(quoting(None), &["line 2", "quotes: Some(true)"]);
    assert_eq!(quoting(Some(true)).unwrap().values(), [1.0]);
    assert_eq!(quoting(Some(false)).unwrap().values(), [1.0, 2.0]);
}

#[test]
fn a_stray_quote_never_hides_rows() {
    for (opens, closes) in [(0, 3900), (100, 4000), (100, 101), (30_000, 90_000)] {
        let note = |row| {
            [(opens, "\"tall"), (closes, "6 ft 2\"")].iter().find(|cell| cell.0 == row).map_or("a", |cell| cell.1)
        };
        let text = "x,note,y\n".to_owned() + &lines(0..100_000, |row| format!("{row},{},0.5", note(row)));
        assert_refused(try_read(text, &ReadOptions::default()), &[&format!("line {}:", opens + 2), "quote"]);
    }
}

#[test]
fn late_faults_have_exact_lines() {
    let rows = lines(0..200_000, |row| format!("{row},\"a\nb\",1"));
    let text = format!("Title\nx,note,y\n{rows}\n7,c,oops\n");
    assert_refused(try_read(text, &ReadOptions::default()), &["line 400004", "\"y\""]);
    let strict = with(|options| options.strict = true);
    let text = format!("x,note,y\n{rows}# note\n7,c,inf\n");
    assert_refused(try_read(text, &strict), &["line 400003", "\"y\""]);
}

#[test]
fn columns_that_start_badly_are_not_lost() {
    let starting_with = |early: &str, count| {
        let cell = |row| if row < count { early } else { "7" };
        "x,y\n".to_owned() + &lines(0..200_000, |row| format!("{row},{}", cell(row)))
    };
    let contents = read(starting_with("", 199_999));
    assert_eq!(contents.values()[399_996..], [199_998.0, GAP, 199_999.0, 7.0]);
    assert_refused(try_read(starting_with("?", 5000), &ReadOptions::default()), &["line 5002", "\"y\"", "`missing"]);
}

#[test]
fn weights_text_and_repeated_names() {
    let options = with(|options| {
        options.weight = Some("W".into());
        options.text = names(&["id", "city"]);
    });
    let text = "id,a,w,city,a,ok\n007,1,0.5,Oslo,2,True\n8,3,,\"A, B\",4,False\n9,5,2,,6,True\n";
    let contents = try_read(text, &options).unwrap();
    assert_eq!(contents.columns, ["a", "a.1"]);
    assert_eq!(contents.left_out, ["ok"]);
    assert_eq!(contents.values(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(contents.weights(), [0.5, GAP, 2.0]);
    assert_eq!(contents.text(0), ["007", "8", "9"]);
    assert_eq!(contents.text(1), ["Oslo", "A, B", ""]);
    assert_eq!(try_read(text, &with_columns(&["ok"])).unwrap().values(), [1.0, 0.0, 1.0]);
}

#[test]
fn the_widest_table_is_read() {
    let row = "0.5,".repeat(65_535) + "2\n";
    let contents = read(row.repeat(12));
    assert_eq!(contents.columns.len(), 65_536);
    assert_eq!(contents.values().iter().sum::<f64>(), 12.0 * (65_535.0 * 0.5 + 2.0));
}

#[test]
fn arbitrary_text_never_panics() {
    let tokens = [
        "1", "0", "2.5", ",", ",", ";", " ", "\t", "\n", "\n", "\r", "\"", "#", "x", "NA", "sep=", "é", "-", "\u{feff}",
    ];
    let mut state = 1_u64;
    let mut draw = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    let folder = Folder::new();
    for _ in 0..10_000 {
        let text: String = (0..draw(24)).map(|_| tokens[draw(tokens.len())]).collect();
        let options = with(|options| {
            options.header = [None, None, Some(true), Some(false)][draw(4)];
            options.strict = draw(4) == 0;
        });
        let path = folder.write("data", &text);
        let outcome = std::panic::catch_unwind(|| {
            let source = Source::open(&[path], &options)?;
            source.sample(3)?;
            Contents::of(source)
        });
        assert!(outcome.is_ok(), "{text:?}");
    }
}

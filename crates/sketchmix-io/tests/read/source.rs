use super::*;

fn read_folder(folder: &Folder, options: &ReadOptions) -> Result<Contents, Error> {
    Contents::of(Source::open(&[folder.path()], options)?)
}

#[test]
fn folders_join_files_by_column_name() {
    let folder = Folder::new();
    folder.write("0.csv", "x,city,y\n");
    folder.write("1.csv", "");
    folder.write("a.csv", "x,city,y\n1,Oslo,2\n");
    folder.write("b/day=1/part.csv.gz", gzip(" Y ;X\n4;3\n"));
    folder.write("c.npy", npy::npy("|u1", false, "(1, 2)", [5, 6]));
    folder.write("_SUCCESS", "done");
    folder.write(".cache/x.csv", "x,y\n9,9\n");
    let contents = read_folder(&folder, &ReadOptions::default()).unwrap();
    assert_eq!(contents.columns, ["x", "y"]);
    assert_eq!(contents.left_out, ["city"]);
    assert_eq!(contents.values(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(read_folder(&folder, &with_columns(&["X", "y"])).unwrap().columns, ["X", "y"]);

    folder.write("d.csv", "x,z\n1,2\n");
    assert_refused(read_folder(&folder, &ReadOptions::default()), &["d.csv", "no column \"y\""]);
    folder.write("d.csv", "x,y,z\n1,2,3\n");
    assert_refused(read_folder(&folder, &ReadOptions::default()), &["d.csv", "\"z\"", "`columns`"]);
}

#[test]
fn tables_with_a_log_of_deletions_are_refused() {
    for (log, format) in [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ] {
        let folder = Folder::new();
        folder.write("table/data/a.csv", "x\n1\n");
        folder.write(&format!("table/{log}"), "{}");
        for path in ["", "table", "table/data"] {
            assert_refused(Source::open(&[folder.path().join(path)], &ReadOptions::default()), &[format]);
        }
    }
}

#[test]
fn inputs_are_recognised_by_their_rows() {
    let folder = Folder::new();
    let digests = |texts: &[&[u8]], known: Option<&[_]>| {
        let paths: Vec<_> = texts.iter().zip(["a", "b"]).map(|(text, name)| folder.write(name, text)).collect();
        let mut source = Source::open(&paths, &with_columns(&["x", "y"]))?;
        source.take_digests(known);
        while source.next_batch()?.is_some() {}
        Ok(source.digests().to_vec())
    };
    let table = |rows| format!("x,y\n{}", lines(0..rows, |row| format!("{row},{}", row % 7))).into_bytes();
    let reordered = gzip(format!("y;x\r\n{}", lines(0..99, |row| format!("{};{}\r", (98 - row) % 7, 98 - row))));
    assert_refused(digests(&[&table(99), &reordered], Some(&[])), &["b: its first 99 rows repeat", "a,"]);
    let both = digests(&[&table(99), &reordered], None).unwrap();
    assert!(both.len() == 2 && both[0] == both[1]);
    let known = [(both[0].rows, both[0].hash)];
    assert_eq!(digests(&[&table(99)], Some(&known)).unwrap(), both[..1]);
    assert_refused(digests(&[&table(200_000)], Some(&known)), &["first 99 rows", "already in"]);

    // Two quiet days agree in their numbers alone.
    let day = |date| format!("day,x,y\n{}", lines(0..24, |_| format!("{date},0,0"))).into_bytes();
    assert!(digests(&[&day("mon"), &day("tue")], Some(&[])).is_ok());
    assert_refused(digests(&[&day("mon"), &day("mon")], Some(&[])), &["repeat"]);
}

#[test]
fn a_later_file_fills_an_empty_column() {
    let folder = Folder::new();
    folder.write("a.csv", "x,y\n1,\n");
    folder.write("b.csv", "x,y\n2,3\n");
    assert_eq!(read_folder(&folder, &ReadOptions::default()).unwrap().values(), [1.0, GAP, 2.0, 3.0]);
}

#[test]
fn empty_and_absent_inputs() {
    for text in ["x,y\n", "x;y", "# x y\n"] {
        let contents = read(text);
        assert_eq!(contents.columns, ["x", "y"]);
        assert!(contents.batches.is_empty());
    }
    assert_eq!(try_read("", &with_columns(&["a"])).unwrap().columns, ["a"]);
    let (folder, options) = (Folder::new(), ReadOptions::default());
    assert_refused(Source::open(&[], &options), &["no file or folder"]);
    assert_refused(Source::open(&[folder.path()], &options), &["no data files"]);
    assert_refused(Source::open(&[folder.path().join("absent.csv")], &options), &["absent.csv"]);
    assert_refused(try_read("x,y\n1,2\n", &with_columns(&["x", "X"])), &["twice"]);
}

#[test]
fn samples_span_all_inputs_evenly() {
    let plain = |rows| "x,y\n".to_owned() + &lines(rows, |row| format!("{row},0.123456"));
    let folder = Folder::new();
    let quoted = "x,y\n".to_owned() + &lines(0..200_000, |row| format!("{row},\"a\n1,b\nc\nd\""));
    for bytes in [plain(0..200_000).into_bytes(), gzip(plain(0..200_000)), quoted.into_bytes()] {
        assert_even_sample(&[folder.write("data", bytes)], 200_000);
    }
    let mixed = [
        folder.write("a", "\u{feff}".to_owned() + &plain(0..20_000)),
        folder.write("b", gzip(plain(20_000..120_000))),
        folder.write("c", plain(120_000..200_000)),
    ];
    assert_even_sample(&mixed, 200_000);
    let shard = |part: usize| folder.write(&format!("shard{part}"), plain(part * 100..part * 100 + 100));
    assert_even_sample(&(0..600).map(shard).collect::<Vec<_>>(), 60_000);
}

#[test]
fn batches_do_not_depend_on_threads() {
    let text = lines(0..200_000, |row| format!("{row}.5,{}", row % 7));
    let with_threads =
        |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| read(&text).batches);
    assert!(with_threads(1).len() > 1);
    assert!(with_threads(1) == with_threads(8));
}

#[cfg(unix)]
fn read_pipe(text: &str, write_size: usize) -> Result<Contents, Error> {
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    let text = text.to_owned();
    std::thread::spawn(move || text.as_bytes().chunks(write_size).try_for_each(|part| writer.write_all(part)));
    let source = Source::open(&[format!("/dev/fd/{}", reader.as_raw_fd()).into()], &ReadOptions::default())?;
    assert!(!source.is_rereadable() && source.sample(10)?.is_none() && source.progress().1.is_none());
    Contents::of(source)
}

#[cfg(unix)]
#[test]
fn pipes_give_the_batches_of_files() {
    let text = lines(0..200_000, |row| format!("{row}.5,{}", row % 7));
    assert!(read_pipe(&text, 997).unwrap().batches == read(&text).batches);
}

#[cfg(unix)]
#[test]
fn pipes_do_not_lose_columns_that_start_empty() {
    let text = |rows| format!("x,y\n{}1,2\n", "0.12345678901234567,\n".repeat(rows));
    assert_eq!(read_pipe(&text(20_000), 4096).unwrap().values().last(), Some(&2.0));
    assert_refused(read_pipe(&text(400_000), 4096), &["line 400002", "\"y\"", "`columns`"]);
}

#[test]
fn sources_and_errors_cross_threads() {
    fn assert_bounds<S: Send, E: Send + Sync + 'static>() {}
    assert_bounds::<Source, Error>();
}

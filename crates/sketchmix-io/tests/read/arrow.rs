use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type, Int32Type};
use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use sketchmix_io::Values;

use super::*;

fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn parquet(batch: &RecordBatch, codec: Compression) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(codec).set_max_row_group_row_count(Some(70_001));
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn ipc_file(batch: &RecordBatch, codec: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::default().try_with_compression(codec).unwrap();
    let mut writer = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    let third = batch.num_rows() / 3;
    for (start, length) in [(0, third), (third, 0), (third, batch.num_rows() - third)] {
        writer.write(&batch.slice(start, length)).unwrap();
    }
    writer.into_inner().unwrap()
}

fn ipc_stream(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn files(batch: &RecordBatch) -> Vec<Vec<u8>> {
    vec![
        parquet(batch, Compression::SNAPPY),
        parquet(batch, Compression::ZSTD(Default::default())),
        ipc_file(batch, None),
        ipc_file(batch, Some(CompressionType::LZ4_FRAME)),
        gzip(ipc_file(batch, None)),
        ipc_stream(batch),
    ]
}

/// The outcome from each file format, and from memory in batches of one row.
fn read_all(batch: &RecordBatch, options: &ReadOptions) -> Vec<Result<Contents, Error>> {
    let rows: Vec<_> = (0..batch.num_rows()).map(|row| Ok(batch.slice(row, 1))).collect();
    let memory = Source::from_arrow(Box::new(RecordBatchIterator::new(rows, batch.schema())), options);
    files(batch).iter().map(|bytes| try_read(bytes, options)).chain([memory.and_then(Contents::of)]).collect()
}

fn mixed() -> RecordBatch {
    let pair = |a, b| Some([Some(a), b]);
    let pairs = [pair(1.0, Some(2.0)), None, pair(5.0, None)];
    table([
        ("city", Arc::new(DictionaryArray::<Int32Type>::from_iter([Some("Oslo"), None, Some("Lyon")]))),
        ("note", Arc::new(StringViewArray::from(vec!["longer than twelve bytes", "b", "c"]))),
        ("count", Arc::new(Int64Array::from(vec![None, Some(1 << 40), Some(-3)]))),
        ("price", Arc::new(Decimal128Array::from(vec![150, 225, -5]).with_precision_and_scale(9, 2).unwrap())),
        ("day", Arc::new(TimestampSecondArray::from(vec![0, 60, 86_400]).with_timezone("UTC"))),
        ("void", Arc::new(Float64Array::from(vec![None, Some(f64::NAN), None]))),
        ("e", Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(pairs, 2))),
        (
            "v",
            Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>([None, Some([Some(7.0)]), Some([Some(8.0)])])),
        ),
        ("__index_level_0__", Arc::new(Int64Array::from(vec![4, 5, 6]))),
    ])
}

#[test]
fn types_become_columns() {
    for contents in read_all(&mixed(), &ReadOptions::default()).into_iter().map(Result::unwrap) {
        assert_eq!(contents.columns, ["count", "price", "e_0", "e_1", "v_0"]);
        assert_eq!(contents.left_out, ["city", "note", "day", "void", "__index_level_0__"]);
        let expected = [[GAP, 1.5, 1.0, 2.0, GAP], [2_f64.powi(40), 2.25, GAP, GAP, 7.0], [-3.0, -0.05, 5.0, GAP, 8.0]];
        assert_eq!(contents.values(), expected.concat());
    }
}

#[test]
fn columns_take_roles() {
    let options = changed(with_columns(&["e"]), |options| {
        options.weight = Some("price".into());
        options.text = names(&["city", "count", "day"]);
    });
    for contents in read_all(&mixed(), &options).into_iter().map(Result::unwrap) {
        assert_eq!(contents.columns, ["e_0", "e_1"]);
        assert!(matches!(contents.batches[0].values, Values::F32(_)));
        assert_eq!(contents.values(), [1.0, 2.0, GAP, GAP, 5.0, GAP]);
        assert_eq!(contents.weights(), [1.5, 2.25, -0.05]);
        assert_eq!(contents.text(0), ["Oslo", "", "Lyon"]);
        assert_eq!(contents.text(1), ["", "1099511627776", "-3"]);
        assert_eq!(contents.text(2)[2], "1970-01-02T00:00:00Z");
    }
    for contents in read_all(&mixed(), &with_columns(&["e_1", "price"])) {
        assert_eq!(contents.unwrap().values(), [2.0, 1.5, GAP, 2.25, GAP, -0.05]);
    }
}

#[test]
fn faults_are_named() {
    let lists = [2, 2, 2, 3].map(|length| Some(vec![Some(1.0); length]));
    let ragged = table([("v", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lists)))]);
    for (batch, options, parts) in [
        (ragged, ReadOptions::default(), ["row 4", "\"v\""]),
        (mixed(), with_columns(&["city"]), ["\"city\"", "Utf8"]),
        (mixed(), changed(with_columns(&["e"]), |options| options.strict = true), ["row 2", "\"e_0\""]),
    ] {
        read_all(&batch, &options).into_iter().for_each(|outcome| assert_refused(outcome, &parts));
    }
    assert_refused(try_read(gzip(parquet(&mixed(), Compression::SNAPPY)), &ReadOptions::default()), &["pipe"]);
}

#[test]
fn empty_shards_have_no_rows() {
    for contents in read_all(&mixed().slice(0, 0), &with_columns(&["count", "v_0"])) {
        assert!(contents.unwrap().batches.is_empty());
    }
}

#[test]
fn long_tables_are_read_and_sampled() {
    let rows = 200_000;
    let batch = table([
        ("x", Arc::new(Int32Array::from_iter_values(0..rows))),
        ("y", Arc::new(Int32Array::from_iter_values((0..rows).map(|row| -row)))),
    ]);
    let gaps = |row: i32| (row > 100_000 && row % 3 > 0).then_some(row);
    let late = table([("x", batch.column(0).clone()), ("y", Arc::new(Int32Array::from_iter((0..rows).map(gaps))))]);
    let expected: Vec<_> = (0..rows).flat_map(|row| [row.into(), gaps(row).map_or(GAP, f64::from)]).collect();
    let folder = Folder::new();
    for (bytes, late) in files(&batch).into_iter().zip(files(&late)) {
        assert_even_sample(&[folder.write("data", bytes)], rows as usize);
        let contents = read(late);
        assert!(contents.batches.iter().all(|batch| batch.rows < 100_000));
        assert!(contents.values() == expected);
    }
}

#[test]
fn damage_never_panics() {
    let batch = mixed().project(&[0, 2, 6]).unwrap();
    for bytes in [parquet(&batch, Compression::SNAPPY), ipc_file(&batch, None), ipc_stream(&batch)] {
        assert_survives_damage(&bytes);
    }
}

fn counting(rows: i32) -> RecordBatch {
    table([("x", Arc::new(Int32Array::from_iter_values(0..rows)))])
}

#[test]
fn streams_are_read_to_their_last_byte() {
    let (stream, options) = (ipc_stream(&counting(3)), ReadOptions::default());
    assert_eq!(read(stream.repeat(2)).values(), [0.0, 1.0, 2.0, 0.0, 1.0, 2.0]);
    assert_refused(try_read([stream.clone(), ipc_stream(&mixed())].concat(), &options), &["other columns"]);
    assert_refused(try_read([&stream[..], b"and some more"].concat(), &options), &["other bytes"]);
    let files = ipc_file(&counting(3), None).repeat(2);
    [gzip(&files), files].iter().for_each(|bytes| assert_refused(try_read(bytes, &options), &["more bytes"]));
    for bytes in [ipc_stream(&counting(50_000)), ipc_file(&counting(50_000), None)] {
        let mut compressed = gzip(bytes);
        let checksum = compressed.len() - 8;
        compressed[checksum] ^= 1;
        assert!(try_read(compressed, &options).is_err());
    }
}

#[test]
fn a_stream_of_another_byte_order_is_refused() {
    let mut builder = flatbuffers::FlatBufferBuilder::new();
    let schema = arrow_ipc::SchemaArgs { endianness: arrow_ipc::Endianness::Big, ..Default::default() };
    let header = Some(arrow_ipc::Schema::create(&mut builder, &schema).as_union_value());
    let message =
        arrow_ipc::MessageArgs { header_type: arrow_ipc::MessageHeader::Schema, header, ..Default::default() };
    let message = arrow_ipc::Message::create(&mut builder, &message);
    builder.finish(message, None);
    let message = builder.finished_data();
    let bytes = [&[0xff; 4], &(message.len() as u32).to_le_bytes(), message].concat();
    assert_refused(try_read(bytes, &ReadOptions::default()), &["byte order"]);
}

#[test]
fn row_groups_outrank_the_footers_row_count() {
    let mut bytes = parquet(&counting(6), Compression::UNCOMPRESSED);
    // In Thrift's compact form: the footer's count of 6, then its list of one row group.
    let count = bytes.windows(4).position(|field| field == [0x16, 12, 0x19, 0x1c]).unwrap();
    bytes[count + 1] = 0;
    assert_eq!(read(bytes).values(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
}

#[test]
fn lists_must_have_the_length_that_is_expected() {
    let lists = |length: Option<usize>| {
        let rows = vec![length.map(|length| vec![Some(1.0); length]); 2];
        table([("v", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(rows)))])
    };
    let stored = |columns| changed(with_columns(columns), |options| options.whole_lists = true);
    for outcome in read_all(&lists(Some(4)), &stored(&["v_0", "v_1"])) {
        assert_refused(outcome, &["have 4 numbers, but 2"]);
    }
    let untyped = RecordBatch::try_from_iter_with_nullable([("v", Arc::new(NullArray::new(2)) as _, true)]).unwrap();
    for (batch, columns) in [(lists(None), &["v_0", "v_1"]), (lists(None), &["x0", "x1"]), (untyped, &["v_0", "v_1"])] {
        read_all(&batch, &stored(columns))
            .into_iter()
            .for_each(|outcome| assert_eq!(outcome.unwrap().values(), [GAP; 4]));
    }
    let folder = Folder::new();
    let shards = [2, 4].map(|length| folder.write(&length.to_string(), ipc_stream(&lists(Some(length)))));
    assert_refused(Source::open(&shards, &with_columns(&["v"])).and_then(Contents::of), &["have 4 numbers, but 2"]);
}

use sketchmix_io::Values;

use super::*;

pub fn npy(dtype: &str, is_fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    b"\x93NUMPY\x01\x00".iter().chain(&length).chain(header.as_bytes()).copied().chain(data).collect()
}

#[test]
fn every_dtype_in_both_byte_orders_and_layouts() {
    macro_rules! check {
        ($($code:literal $is_narrow:literal $convert:expr;)*) => {$(
            for (is_fortran, stored) in [(false, [1_u8, 2, 3, 4, 5, 6]), (true, [1, 3, 5, 2, 4, 6])] {
                let little = stored.map($convert).map(|x| x.to_le_bytes()).concat();
                let big = stored.map($convert).map(|x| x.to_be_bytes()).concat();
                for (dtype, data) in [(concat!("<", $code), little), (concat!(">", $code), big)] {
                    let contents = read(npy(dtype, is_fortran, "(3, 2)", data));
                    assert_eq!(contents.values(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], "{dtype}");
                    assert_eq!(matches!(contents.batches[0].values, Values::F32(_)), $is_narrow);
                }
            }
        )*};
    }
    check! {
        "u1" true u8::from; "u2" true u16::from; "u4" false u32::from; "u8" false u64::from;
        "i1" true |x| x as i8; "i2" true i16::from; "i4" false i32::from; "i8" false i64::from;
        "f2" true half::f16::from; "f4" true f32::from; "f8" false f64::from;
    }
    assert_eq!(read(npy("|b1", false, "(3,)", [1, 0, 1])).values(), [1.0, 0.0, 1.0]);
    assert_eq!(read(npy("|i1", false, "(1,)", [255])).values(), [-1.0]);
    assert_eq!(read(npy("=f8", false, "(1L, 2L)", [1.5_f64, 2.0].map(f64::to_ne_bytes).concat())).values(), [1.5, 2.0]);
}

#[test]
fn columns_take_roles() {
    let data = [i64::MAX, 2, 3, 4, 5, -9999].map(i64::to_le_bytes).concat();
    let bytes = npy("<i8", false, "(2, 3)", data);
    let options = with(|options| {
        options.text = names(&["x0"]);
        options.weight = Some("x1".into());
        options.missing = names(&["-9999"]);
    });
    let contents = try_read(&bytes, &options).unwrap();
    assert_eq!(contents.values(), [3.0, GAP]);
    assert_eq!(contents.weights(), [2.0, 5.0]);
    assert_eq!(contents.text(0), ["9223372036854775807", "4"]);
    assert_refused(try_read(&bytes, &changed(options, |options| options.strict = true)), &["row 2", "x2"]);
}

#[test]
fn long_arrays_are_read_and_sampled() {
    let rows = 150_000;
    let by_row = npy("<f4", false, "(150000, 2)", (0..2 * rows).flat_map(|at| ((at / 2) as f32).to_le_bytes()));
    let by_column = npy("<f4", true, "(150000, 2)", (0..2 * rows).flat_map(|at| ((at % rows) as f32).to_le_bytes()));
    assert!(read(&by_row).batches == read(&by_column).batches);
    let folder = Folder::new();
    for bytes in [gzip(&by_row), by_row, by_column] {
        assert_even_sample(&[folder.write("data", bytes)], rows);
    }
}

#[test]
fn bad_arrays_are_refused() {
    for (bytes, part) in [
        (npy("<c8", false, "(1,)", [0; 8]), "dtype"),
        (npy("|u1", false, "(1, 1, 1)", [0]), "reshape"),
        (npy("|u1", false, "(4,)", [0; 3]), "cut short"),
        (gzip(npy("|u1", false, "(4,)", [0; 3])), "cut short"),
        (npy("|u1", false, "(4,)", [0; 5]), "one array"),
        (npy("|u1", false, "(1, 70000)", []), "65536"),
        (gzip(npy("|u1", true, "(2, 2)", [0; 4])), "Fortran"),
    ] {
        assert_refused(try_read(bytes, &ReadOptions::default()), &[part]);
    }
    assert_survives_damage(&npy("<i2", true, "(3, 2)", 0..12));
}

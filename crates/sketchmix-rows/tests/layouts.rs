//! Every layout gives the same rows, and is copied only if it must be.

use nalgebra::{DMatrix, dmatrix};
use sketchmix_rows::{Error, Rows, Table, Values, unnamed};

const ROW_MAJOR: [f64; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

#[test]
fn matrices() {
    let matrix = dmatrix![1.0, 2.0, 3.0; 4.0, 5.0, 6.0];
    assert_eq!(matrix.as_rows().unwrap().values(), ROW_MAJOR);
    let (transposed, column) = (matrix.transpose(), DMatrix::from_column_slice(6, 1, &ROW_MAJOR));
    for (rows, stored) in [(Rows::from_columns(&transposed), &transposed), (column.as_rows(), &column)] {
        let rows = rows.unwrap();
        assert!(rows.values() == ROW_MAJOR && rows.values().as_ptr() == stored.as_ptr());
    }
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays() {
    let array = ndarray::Array2::from_shape_fn((1500, 3), |(row, column)| (3 * row + column) as f32);
    assert_eq!(array.view().as_rows().unwrap().values().as_ptr(), array.as_ptr());
    let transposed = array.t().as_standard_layout().into_owned();
    assert_eq!(transposed.t().as_rows().unwrap().values(), array.as_slice().unwrap());
}

#[test]
fn a_table_must_have_the_width_and_a_slice_whole_rows() {
    let rows = Rows::new(&ROW_MAJOR, 3).unwrap();
    assert_eq!(rows.select(&unnamed(2)), Err(Error::Width { found: 3, expected: 2 }));
    assert_eq!(ROW_MAJOR.select(&unnamed(4)), Err(Error::Shape { values: 6, columns: 4 }));
    let named = rows.with_names(["a", "b", "c"].map(String::from).into()).unwrap();
    assert_eq!(named.select(&["d".into()]), Err(Error::NoColumn("d".into())));
}

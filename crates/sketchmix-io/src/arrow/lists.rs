//! Columns with several numbers in a row: Arrow's lists, and Spark ML's dense and sparse vectors.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int8Type, Int32Type};
use arrow_array::{Array, ArrayRef, Float64Array, StructArray};
use arrow_schema::DataType;

use crate::Problem;

/// The fields of Spark's `VectorUDT`. A dense vector has only its values.
const VECTOR_FIELDS: [&str; 4] = ["type", "size", "indices", "values"];
const SPARSE: i8 = 0;

type Items = (ArrayRef, Vec<Range<usize>>);

/// The type of the items, if this is a list or a vector.
pub(super) fn item_type(data_type: &DataType) -> Option<&DataType> {
    match data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => Some(item.data_type()),
        DataType::Struct(fields) if fields.iter().map(|field| field.name()).eq(VECTOR_FIELDS) => {
            let [kind, size, indices, values] = [0, 1, 2, 3].map(|at| fields[at].data_type());
            let is_vector =
                (kind, size, item_type(indices)) == (&DataType::Int8, &DataType::Int32, Some(&DataType::Int32));
            item_type(values).filter(|&item| is_vector && *item == DataType::Float64)
        }
        _ => None,
    }
}

/// The number of items in each row, which is 0 for a null.
pub(super) fn list_lengths(array: &dyn Array) -> Vec<usize> {
    let Some(vectors) = array.as_struct_opt() else {
        return stored_items(array).1.iter().map(Range::len).collect();
    };
    let sizes = vectors.column(1).as_primitive::<Int32Type>();
    let length = |(row, stored)| match vectors.is_valid(row) {
        true if is_sparse(vectors, row) => usize::try_from(sizes.value(row)).unwrap_or(0),
        true => stored,
        false => 0,
    };
    list_lengths(vectors.column(3)).into_iter().enumerate().map(length).collect()
}

/// The items, and the range of them in each row. A null row has an empty range.
pub(super) fn list_items(array: &dyn Array) -> Result<Items, Problem> {
    array.as_struct_opt().map_or_else(|| Ok(stored_items(array)), dense_items)
}

fn stored_items(array: &dyn Array) -> Items {
    let (items, offsets): (_, Vec<usize>) = if let Some(list) = array.as_list_opt::<i32>() {
        (list.values().clone(), list.offsets().iter().map(|&offset| offset as usize).collect())
    } else if let Some(list) = array.as_list_opt::<i64>() {
        (list.values().clone(), list.offsets().iter().map(|&offset| offset as usize).collect())
    } else if let Some(list) = array.as_fixed_size_list_opt() {
        (list.values().clone(), (0..=list.len()).map(|row| row * list.value_length() as usize).collect())
    } else {
        // A column of nothing but nulls may have been saved without a type.
        (array.slice(0, 0), vec![0; array.len() + 1])
    };
    let range = |row| offsets[row]..offsets[row + usize::from(array.is_valid(row))];
    (items, (0..array.len()).map(range).collect())
}

fn is_sparse(vectors: &StructArray, row: usize) -> bool {
    vectors.column(0).as_primitive::<Int8Type>().value(row) == SPARSE
}

fn dense_items(vectors: &StructArray) -> Result<Items, Problem> {
    let [(indices, index_ranges), (values, value_ranges)] = [2, 3].map(|at| stored_items(vectors.column(at)));
    let (indices, values) =
        (indices.as_primitive::<Int32Type>().values(), values.as_primitive::<Float64Type>().values());
    let (mut items, mut ranges) = (Vec::new(), Vec::new());
    for (row, length) in list_lengths(vectors).into_iter().enumerate() {
        let (start, stored) = (items.len(), &values[value_ranges[row].clone()]);
        if length > 0 && is_sparse(vectors, row) {
            items.resize(start + length, 0.0);
            for (&index, &value) in indices[index_ranges[row].clone()].iter().zip(stored) {
                let item = items[start..].get_mut(index as usize);
                *item.ok_or_else(|| Problem::damaged("a sparse vector has an index past its size"))? = value;
            }
        } else {
            items.extend_from_slice(&stored[..length]);
        }
        ranges.push(start..items.len());
    }
    Ok((Arc::new(Float64Array::from(items)), ranges))
}

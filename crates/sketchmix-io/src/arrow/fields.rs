//! From Arrow fields to columns.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};

use super::lists::{item_type, list_lengths};
use super::records::Slab;
use crate::Problem;
use crate::columns::{Column, Kind, Schema, check_width};

/// Where a column's cells come from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub field: usize,
    /// The position in a list field, and the length of its lists.
    pub element: Option<(usize, usize)>,
}

/// The type of the values behind any encoding.
pub(super) fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => values,
        DataType::RunEndEncoded(_, values) => values.data_type(),
        other => other,
    }
}

/// Whether the field holds numbers, or lists of them. An extension type, such as a pandas period, only
/// stores its values as numbers.
pub(super) fn holds_numbers(field: &Field) -> bool {
    match item_type(field.data_type()) {
        Some(item) => value_type(item).is_numeric(),
        None => value_type(field.data_type()).is_numeric() && field.extension_type_name().is_none(),
    }
}

/// The first row that is neither null nor NaN.
pub(super) fn first_filled_row(array: &dyn Array) -> Option<usize> {
    if let Some(doubles) = array.as_primitive_opt::<Float64Type>() {
        doubles.iter().position(|cell| cell.is_some_and(|value| !value.is_nan()))
    } else if let Some(singles) = array.as_primitive_opt::<Float32Type>() {
        singles.iter().position(|cell| cell.is_some_and(|value| !value.is_nan()))
    } else {
        array.logical_nulls().map_or((!array.is_empty()).then_some(0), |nulls| nulls.valid_indices().next())
    }
}

/// The length that most lists have. Lists without one, such as tags, are not embeddings.
fn usual_length(data_type: &DataType, preview: &[&ArrayRef]) -> Option<usize> {
    if let DataType::FixedSizeList(_, length) = data_type {
        return usize::try_from(*length).ok().filter(|&length| length > 0);
    }
    let mut counts = BTreeMap::<usize, usize>::new();
    for length in preview.iter().flat_map(|array| list_lengths(array)).filter(|&length| length > 0) {
        *counts.entry(length).or_default() += 1;
    }
    let total: usize = counts.values().sum();
    counts.into_iter().find(|(_, count)| 2 * count > total).map(|(length, _)| length)
}

/// The length that the `expected` columns give a field's lists, for a shard in which all are missing.
fn expected_length(schema: &arrow_schema::Schema, field: &Field, expected: &[String]) -> Option<usize> {
    let element = |name: &String| name.strip_prefix(field.name())?.strip_prefix('_')?.parse::<u16>().ok();
    let elements = expected.iter().filter(|name| schema.column_with_name(name).is_none()).filter_map(element);
    let are_unnamed = expected.iter().enumerate().all(|(at, name)| *name == format!("x{at}"));
    let others = schema.fields().iter().filter(|other| other.name() != field.name() && holds_numbers(other)).count();
    let by_position = expected.len().saturating_sub(others);
    let by_position = (are_unnamed && by_position > 0 && holds_numbers(field)).then_some(by_position);
    elements.max().map(|last| usize::from(last) + 1).or(by_position)
}

/// The fields that pandas recorded as the frame's index.
fn pandas_index(schema: &arrow_schema::Schema) -> Option<Vec<String>> {
    let metadata: serde_json::Value = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
    let index = metadata.get("index_columns")?.as_array()?;
    Some(index.iter().filter_map(|name| Some(name.as_str()?.to_owned())).collect())
}

/// Lists the columns, given the first rows of the fields in `previewed`.
pub(super) fn describe(
    schema: &arrow_schema::Schema,
    previewed: &[usize],
    preview: &[Slab],
    expected: &[String],
) -> Result<(Schema, Vec<Origin>), Problem> {
    let index = pandas_index(schema).unwrap_or_default();
    let has_rows = preview.iter().any(|slab| !slab[0].is_empty());
    let (mut columns, mut origins) = (Vec::new(), Vec::new());
    for (position, field) in schema.fields().iter().enumerate() {
        let (name, data_type) = (field.name(), field.data_type());
        let slot = previewed.binary_search(&position).ok();
        let arrays: Vec<_> = slot.iter().flat_map(|&slot| preview.iter().map(move |slab| &slab[slot])).collect();
        let is_list = item_type(data_type).is_some();
        let is_numeric_list = is_list && holds_numbers(field);
        let has_no_lists = || match item_type(data_type).unwrap_or(data_type) {
            DataType::Null => true,
            _ => is_numeric_list && arrays.iter().flat_map(|array| list_lengths(array)).all(|length| length == 0),
        };
        let usual = is_numeric_list.then(|| usual_length(data_type, &arrays)).flatten();
        if let Some(length) = usual.or_else(|| has_no_lists().then(|| expected_length(schema, field, expected))?) {
            check_width((columns.len() + length) as u64)?;
            for element in 0..length {
                columns.push(Column {
                    name: format!("{name}_{element}"),
                    kind: Kind::Number,
                    list: Some(name.clone()),
                });
                origins.push(Origin { field: position, element: Some((element, length)) });
            }
            continue;
        }
        let is_empty = || has_rows && arrays.iter().all(|array| first_filled_row(array).is_none());
        let kind = match data_type {
            _ if index.contains(name) => Kind::Index,
            DataType::Null => Kind::Empty,
            _ if is_list || !holds_numbers(field) => Kind::Text,
            _ if is_empty() => Kind::Empty,
            _ => Kind::Number,
        };
        columns.push(Column::named(name, kind));
        origins.push(Origin { field: position, element: None });
    }
    check_width(columns.len() as u64)?;
    // pandas names the columns of a bare array 0, 1, 2.
    let mut data_columns = columns.iter().filter(|column| column.kind != Kind::Index).enumerate();
    let is_unnamed = data_columns.all(|(position, column)| column.name == position.to_string());
    Ok((Schema::new(columns, is_unnamed, has_rows), origins))
}

//! Choosing columns, and finding them by name in each input.

use std::collections::{HashMap, HashSet};

use crate::{ColumnFault, MAX_COLUMNS, Problem, ReadOptions};

pub(crate) fn check_width(columns: u64) -> Result<usize, Problem> {
    if columns > MAX_COLUMNS as u64 {
        return Err(ColumnFault::TooMany(columns).into());
    }
    Ok(columns as usize)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    /// Anything else, dates and booleans included.
    Text,
    /// A row index saved by pandas or R.
    Index,
    /// Missing in every row seen so far.
    Empty,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub kind: Kind,
    /// The list that this column is an element of.
    pub list: Option<String>,
}

impl Column {
    pub fn named(name: &str, kind: Kind) -> Self {
        let is_index = ["Unnamed: 0", "...1"].contains(&name)
            || ["Unnamed: 0.", "__index_level_"].iter().any(|start| name.starts_with(start));
        Self { name: name.to_owned(), kind: if is_index { Kind::Index } else { kind }, list: None }
    }

    pub fn unnamed(position: usize, kind: Kind) -> Self {
        Self::named(&format!("x{position}"), kind)
    }
}

/// The columns of one input.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    pub columns: Vec<Column>,
    /// The names only number the columns, so they may be matched by position.
    pub is_unnamed: bool,
    pub has_rows: bool,
    /// The names are a line of a text file that was judged, not declared, to be a header.
    pub has_guessed_header: bool,
}

impl Schema {
    /// Renames repeats of `a` to `a.1`, `a.2`, as pandas does.
    pub fn new(mut columns: Vec<Column>, is_unnamed: bool, has_rows: bool) -> Self {
        // pandas leaves every level of an index without a name.
        let levels = columns.iter_mut().enumerate().take_while(|(at, column)| column.name == format!("Unnamed: {at}"));
        levels.for_each(|(_, column)| column.kind = Kind::Index);
        let mut taken: HashSet<String> = columns.iter().map(|column| column.name.clone()).collect();
        let mut repeats = HashMap::new();
        for column in &mut columns {
            let Some(repeat) = repeats.get_mut(&column.name) else {
                repeats.insert(column.name.clone(), 0);
                continue;
            };
            column.name = loop {
                *repeat += 1;
                let name = format!("{}.{repeat}", column.name);
                if taken.insert(name.clone()) {
                    break name;
                }
            };
        }
        Self { columns, is_unnamed, has_rows, has_guessed_header: false }
    }
}

/// For each of a table's column names, whether it is that of a row index saved by pandas or R.
pub fn are_row_indexes(names: &[String]) -> Vec<bool> {
    let columns = names.iter().map(|name| Column::named(name, Kind::Number)).collect();
    Schema::new(columns, false, true).columns.iter().map(|column| column.kind == Kind::Index).collect()
}

/// Positions in one input's schema of the columns to read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Projection {
    pub values: Vec<usize>,
    pub weight: Option<usize>,
    pub text: Vec<usize>,
    /// Columns that are only tallied, in case they turn out to be numeric.
    pub watched: Vec<usize>,
}

/// The columns chosen for all inputs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub columns: Vec<String>,
    pub left_out: Vec<String>,
}

impl Selection {
    pub fn new(schema: &Schema, options: &ReadOptions) -> Result<Self, Problem> {
        if schema.columns.is_empty() && !schema.has_rows {
            return Ok(Self { columns: options.columns.clone().ok_or(ColumnFault::Empty)?, left_out: vec![] });
        }
        let names = Names::new(schema);
        let mut projection = names.side_columns(options)?;
        let columns = match &options.columns {
            Some(wanted) => {
                let columns = names.expand_lists(wanted);
                if schema.has_rows {
                    projection.values = names.find_values(&columns, &projection)?;
                }
                columns
            }
            None => {
                let is_numeric = |kind| kind == Kind::Number || kind == Kind::Empty && !schema.has_rows;
                projection.values =
                    names.unused(&projection).filter(|&at| is_numeric(schema.columns[at].kind)).collect();
                projection.values.iter().map(|&at| schema.columns[at].name.clone()).collect()
            }
        };
        if columns.is_empty() {
            return Err(ColumnFault::NoneNumeric(names.all()).into());
        }
        let left_out = (names.unused(&projection).map(|at| &schema.columns[at]))
            .filter(|column| column.kind != Kind::Number && (schema.has_rows || column.kind != Kind::Empty))
            .map(|column| column.name.clone())
            .collect();
        Ok(Self { columns, left_out })
    }

    /// Finds the chosen columns in one input.
    pub fn project(&self, schema: &Schema, options: &ReadOptions) -> Result<Projection, Problem> {
        let names = Names::new(schema);
        let mut projection = names.side_columns(options)?;
        projection.values = names.find_values(&self.columns, &projection)?;
        if let Some(wanted) = &options.columns {
            names.check_list_lengths(&projection, |list| {
                options.whole_lists || wanted.iter().any(|name| fold(name) == fold(list))
            })?;
            return Ok(projection);
        }
        let left_out: HashSet<_> = self.left_out.iter().map(|name| fold(name)).collect();
        for at in names.unused(&projection) {
            let Column { name, kind, .. } = &schema.columns[at];
            if *kind == Kind::Number && !left_out.contains(&fold(name)) {
                return Err(ColumnFault::Unexpected(name.clone()).into());
            }
            if *kind != Kind::Index {
                projection.watched.push(at);
            }
        }
        Ok(projection)
    }
}

/// A leading apostrophe only marks a name as text for spreadsheets.
fn fold(name: &str) -> String {
    name.trim().trim_start_matches('\'').to_lowercase()
}

/// Looks up a schema's columns by name.
pub(crate) struct Names<'a> {
    schema: &'a Schema,
    exact: HashMap<&'a str, usize>,
    folded: HashMap<String, Vec<usize>>,
}

impl<'a> Names<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        let mut names = Self { schema, exact: HashMap::new(), folded: HashMap::new() };
        for (at, column) in schema.columns.iter().enumerate() {
            names.exact.insert(&column.name, at);
            names.folded.entry(fold(&column.name)).or_default().push(at);
        }
        names
    }

    pub fn get(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| match self.folded.get(&fold(name))?[..] {
            [only] => Some(only),
            _ => None,
        })
    }

    fn find(&self, name: &str) -> Result<usize, Problem> {
        self.get(name).ok_or_else(|| ColumnFault::Absent { name: name.into(), columns: self.all() }.into())
    }

    fn all(&self) -> Vec<String> {
        self.schema.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// A projection of the weight and text columns alone.
    fn side_columns(&self, options: &ReadOptions) -> Result<Projection, Problem> {
        Ok(Projection {
            weight: options.weight.as_deref().map(|name| self.find(name)).transpose()?,
            text: options.text.iter().map(|name| self.find(name)).collect::<Result<_, _>>()?,
            ..Projection::default()
        })
    }

    fn unused(&self, projection: &Projection) -> impl Iterator<Item = usize> + use<> {
        let Projection { values, weight, text, .. } = projection;
        let used: HashSet<usize> = values.iter().chain(weight).chain(text).copied().collect();
        (0..self.schema.columns.len()).filter(move |at| !used.contains(at))
    }

    fn expand_lists(&self, wanted: &[String]) -> Vec<String> {
        let mut lists: HashMap<String, Vec<String>> = HashMap::new();
        for column in &self.schema.columns {
            if let Some(list) = &column.list {
                lists.entry(fold(list)).or_default().push(column.name.clone());
            }
        }
        let expand = |name: &String| match lists.get(&fold(name)) {
            Some(elements) if !self.exact.contains_key(name.as_str()) => elements.clone(),
            _ => vec![name.clone()],
        };
        wanted.iter().flat_map(expand).collect()
    }

    fn find_values(&self, wanted: &[String], side: &Projection) -> Result<Vec<usize>, Problem> {
        let by_name: Result<Vec<_>, _> = wanted.iter().map(|name| self.find(name)).collect();
        let found = by_name.or_else(|missing| self.by_position(wanted, side).ok_or(missing))?;
        let mut seen = HashSet::new();
        match found.iter().position(|at| !seen.insert(at)) {
            Some(at) => Err(ColumnFault::Repeated(wanted[at].clone()).into()),
            None => Ok(found),
        }
    }

    /// Refuses a list of which only the first elements are read, if it is one that `is_whole`.
    fn check_list_lengths(&self, projection: &Projection, is_whole: impl Fn(&str) -> bool) -> Result<(), Problem> {
        let read: HashSet<usize> = projection.values.iter().copied().collect();
        let unused: HashSet<usize> = self.unused(projection).collect();
        let mut start = 0;
        for elements in self.schema.columns.chunk_by(|a, b| a.list == b.list) {
            let (positions, length) = (start..start + elements.len(), elements.len());
            let expected = positions.clone().take_while(|at| read.contains(at)).count();
            start = positions.end;
            if let Some(list) = elements[0].list.as_deref().filter(|list| is_whole(list))
                && (1..length).contains(&expected)
                && positions.skip(expected).all(|at| unused.contains(&at))
            {
                return Err(ColumnFault::LongLists { name: list.into(), length, expected }.into());
            }
        }
        Ok(())
    }

    /// Matches by position where either side has no names of its own.
    fn by_position(&self, wanted: &[String], side: &Projection) -> Option<Vec<usize>> {
        let count = wanted.len();
        let kind = |at: usize| self.schema.columns[at].kind;
        let mut positions: Vec<_> = self.unused(side).filter(|&at| kind(at) != Kind::Index).collect();
        // A trailing separator looks like one more, empty, column.
        if positions.len() == count + 1 && kind(positions[count]) == Kind::Empty {
            positions.pop();
        }
        let is_numbered = |(at, name): (usize, &String)| *name == format!("x{at}") && self.get(name).is_none();
        let wants_unnamed = wanted.iter().enumerate().all(is_numbered);
        if wants_unnamed && positions.len() > count {
            positions.retain(|&at| kind(at) == Kind::Number);
        }
        ((self.schema.is_unnamed || wants_unnamed) && positions.len() == count).then_some(positions)
    }
}

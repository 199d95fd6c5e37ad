//! Lays an output out in rows and columns. The cells stay where they are, since a column can be long.

use std::borrow::Cow;
use std::iter::once;

use hushmath_job::{Entry, Layout, Value};

use crate::figure::Figure;

/// The field of a model that has a record for each term.
const TERMS: &str = "terms";

/// A part of a result that is shown apart from the rest.
pub(crate) enum Block<'a> {
    /// Outputs that follow one another and are each a single figure, with their names.
    Singles(Vec<(&'a str, Figure<'a>)>),
    /// Any other output, with its name.
    Tables(&'a str, Vec<Table<'a>>),
}

/// An output, or one of the two parts of a model.
pub(crate) struct Table<'a> {
    pub kind: Kind,
    pub entry: &'a Entry,
    /// The headers over the labels that each row starts with.
    pub label_headers: Vec<&'a str>,
    pub columns: Columns<'a>,
    /// Each combination of the `by` labels, with its value.
    entries: Vec<(Vec<&'a str>, &'a Value)>,
}

/// What a table has a row for, within each combination of labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The whole entry.
    Entries,
    /// Each row of a column or a matrix.
    Rows,
    /// Each term of a model.
    Terms,
    /// The figures of a model that belong to no term.
    Fit,
}

/// The columns of figures.
pub(crate) enum Columns<'a> {
    One,
    Numbered(usize),
    Named(Vec<&'a str>),
}

pub(crate) struct Row<'a> {
    /// The labels of the `by` columns.
    pub by: &'a [&'a str],
    /// Its number or its term.
    pub own_label: Option<Cow<'a, str>>,
    pub cells: Cells<'a>,
    /// The entry that it is a row of.
    pub entry: &'a Value,
}

#[derive(Clone, Copy)]
pub(crate) enum Cells<'a> {
    /// One value that stands for every column, such as a record that is withheld as a whole.
    One(&'a Value),
    Numbered(&'a [Value]),
    Named(&'a [(String, Value)]),
}

/// The tables that show an output: one, or two for a model.
pub(crate) fn tables<'a>(value: &'a Value, layout: &'a Layout) -> Vec<Table<'a>> {
    let mut entries = Vec::new();
    flatten(value, layout.by.len(), &mut Vec::new(), &mut entries);
    let any = |test: fn(&Value) -> bool| entries.iter().any(|(_, entry)| test(entry));
    let has_terms = any(|entry| matches!(field(entry, TERMS), Value::Groups(_)));
    let has_rows = any(|entry| matches!(entry, Value::Matrix(_)))
        || layout.by.is_empty() && matches!(value, Value::Column(_));
    let kinds: &[Kind] = match layout.entry {
        Entry::Model if has_terms => &[Kind::Terms, Kind::Fit],
        _ if has_rows => &[Kind::Rows],
        _ => &[Kind::Entries],
    };
    kinds.iter().map(|&kind| Table::new(kind, layout, entries.clone())).collect()
}

/// A field of a record. It is `null` if there is none such, or withheld if the whole record is.
pub(crate) fn field<'a>(record: &'a Value, name: &str) -> &'a Value {
    Cells::of(record).named(name)
}

impl<'a> Table<'a> {
    fn new(kind: Kind, layout: &'a Layout, entries: Vec<(Vec<&'a str>, &'a Value)>) -> Self {
        let own_header = match kind {
            Kind::Rows => Some("row"),
            Kind::Terms => Some("term"),
            Kind::Entries | Kind::Fit => None,
        };
        let label_headers = layout.by.iter().map(String::as_str).chain(own_header).collect();
        let mut table =
            Table { kind, entry: &layout.entry, label_headers, columns: Columns::One, entries };
        let mut rows = table.entries.iter().flat_map(|(_, entry)| split(entry, kind).take(1));
        let columns = rows.find_map(|(_, cells)| match cells {
            Cells::One(_) => None,
            Cells::Numbered(cells) => Some(Columns::Numbered(cells.len())),
            Cells::Named(fields) => {
                let figures = fields.iter().filter(|(_, cell)| !matches!(cell, Value::Groups(_)));
                Some(Columns::Named(figures.map(|(name, _)| name.as_str()).collect()))
            }
        });
        drop(rows);
        table.columns = columns.unwrap_or(Columns::One);
        table
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.entries.iter().flat_map(|(by, entry)| {
            split(entry, self.kind).map(|(own_label, cells)| Row { by, own_label, cells, entry })
        })
    }

    /// The number of columns of figures.
    pub(crate) fn width(&self) -> usize {
        match &self.columns {
            Columns::One => 1,
            Columns::Numbered(count) => *count,
            Columns::Named(names) => names.len(),
        }
    }

    pub(crate) fn header(&self, column: usize) -> Cow<'a, str> {
        match &self.columns {
            Columns::One => "value".into(),
            Columns::Numbered(_) => (column + 1).to_string().into(),
            Columns::Named(names) => names[column].into(),
        }
    }

    /// A label for each of the table's label headers. A model without a fit has an empty term.
    pub(crate) fn labels<'r>(&self, row: &'r Row<'_>) -> impl Iterator<Item = &'r str> {
        row.labels().chain(std::iter::repeat("")).take(self.label_headers.len())
    }

    pub(crate) fn cell<'r>(&self, row: &Row<'r>, column: usize) -> &'r Value {
        match (row.cells, &self.columns) {
            (Cells::Numbered(cells), _) => cells.get(column).unwrap_or(&Value::Null),
            (cells, Columns::Named(names)) => cells.named(names[column]),
            (cells, _) => cells.named(""),
        }
    }

    pub(crate) fn figure<'r>(&self, row: &Row<'r>, column: usize) -> Figure<'r> {
        let field =
            if let Columns::Named(names) = &self.columns { Some(names[column]) } else { None };
        Figure::new(self.cell(row, column), self.entry, field)
    }
}

impl Row<'_> {
    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        self.by.iter().copied().chain(self.own_label.as_deref())
    }

    /// The number of terms of the model that this is a row of.
    pub(crate) fn terms(&self) -> usize {
        if let Value::Groups(terms) = field(self.entry, TERMS) { terms.len() } else { 0 }
    }
}

impl<'a> Cells<'a> {
    fn of(value: &'a Value) -> Self {
        match value {
            Value::Column(cells) => Cells::Numbered(cells),
            Value::Groups(fields) => Cells::Named(fields),
            _ => Cells::One(value),
        }
    }

    pub(crate) fn named(self, name: &str) -> &'a Value {
        match self {
            Cells::One(value) => value,
            Cells::Numbered(_) => &Value::Null,
            Cells::Named(fields) => {
                fields.iter().find(|field| field.0 == name).map_or(&Value::Null, |field| &field.1)
            }
        }
    }
}

/// Lists what lies under `levels` of groups, with the labels that lead to it.
fn flatten<'a>(
    value: &'a Value,
    levels: usize,
    labels: &mut Vec<&'a str>,
    entries: &mut Vec<(Vec<&'a str>, &'a Value)>,
) {
    match value {
        Value::Groups(groups) if labels.len() < levels => {
            for (label, member) in groups {
                labels.push(label);
                flatten(member, levels, labels, entries);
                labels.pop();
            }
        }
        _ => entries.push((labels.clone(), value)),
    }
}

type Split<'a> = Box<dyn Iterator<Item = (Option<Cow<'a, str>>, Cells<'a>)> + 'a>;

/// The rows that one entry has in a table of this kind.
fn split(entry: &Value, kind: Kind) -> Split<'_> {
    let numbers = (1u64..).map(|number| Some(number.to_string().into()));
    match (kind, entry, field(entry, TERMS)) {
        (Kind::Rows, Value::Column(cells), _) => {
            Box::new(numbers.zip(cells.iter().map(Cells::One)))
        }
        (Kind::Rows, Value::Matrix(rows), _) => {
            Box::new(numbers.zip(rows.iter().map(|row| Cells::Numbered(row))))
        }
        (Kind::Terms, _, Value::Groups(terms)) => {
            Box::new(terms.iter().map(|(term, record)| (Some(term.into()), Cells::of(record))))
        }
        (Kind::Terms, _, no_terms) => Box::new(once((None, Cells::One(no_terms)))),
        // A model that is missing as a whole has its row among the terms.
        (Kind::Fit, Value::Null | Value::Number(_), _) => Box::new(std::iter::empty()),
        _ => Box::new(once((None, Cells::of(entry)))),
    }
}

//! A table that is given as named columns in memory.

use std::fmt::{self, Display, Write};

use hushmath_text::quoted;

use crate::builder::Builder;
use crate::cells::{CellError, ColumnReader, MarkChoice};
use crate::error::{Heading, Origin};
use crate::key::KeyReader;
use crate::row::Cell;
use crate::stop::Stop;
use crate::{DecimalMark, Error, Schema, Table};

/// Columns under the names that the job gives them, those of its `key` among them.
///
/// A value is read as it prints, by the rules for a file's cell with a decimal point. So integers,
/// decimals, booleans and labels all serve. Columns that the job does not declare are ignored.
///
/// A float prints as the shortest decimal that rounds to it, which is refused if it has too many
/// decimals, unless those are noise in an `f64`'s last digits, or the column says `round = true`.
/// Past 2^24 for an `f32` and 2^53 for an `f64`, that decimal may not be the whole number that was
/// meant: give such values as integers. `NaN` is a missing cell.
#[derive(Clone, Default)]
pub struct Columns(Vec<Texts>);

#[derive(Clone)]
struct Texts {
    name: String,
    /// The texts of the cells, end to end. `bounds` has the offset at which each starts and the
    /// last ends.
    text: String,
    bounds: Vec<usize>,
}

impl Columns {
    /// An empty set of columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column.
    #[must_use]
    pub fn with(self, name: &str, values: impl IntoIterator<Item: Display>) -> Self {
        self.with_optional(name, values.into_iter().map(Some))
    }

    /// Adds a column in which `None` is a missing cell.
    #[must_use]
    pub fn with_optional<T: Display>(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = Option<T>>,
    ) -> Self {
        let (mut text, mut bounds) = (String::new(), vec![0]);
        for value in values {
            // A value whose formatting fails halfway must not be read as the digits that it did
            // write.
            if value.is_some_and(|value| write!(text, "{value}").is_err()) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
            bounds.push(text.len());
        }
        self.0.push(Texts { name: name.to_owned(), text, bounds });
        self
    }

    /// Makes all the checks that [`Table::read`] makes on a file.
    pub fn to_table(&self, schema: &Schema) -> Result<Table, Error> {
        schema.check()?;
        let names = schema.columns.iter().map(|column| &column.name).chain(&schema.key);
        let texts = names.map(|name| self.named(name)).collect::<Result<Vec<_>, _>>()?;
        let rows = texts[0].rows();
        if let Some(other) = texts.iter().find(|other| other.rows() != rows) {
            return Err(Error::Schema(format!(
                "column {} has {rows} values and column {} has {}; give all one length",
                quoted(&texts[0].name),
                quoted(&other.name),
                other.rows()
            )));
        }

        let origin = Origin {
            name: "the columns".into(),
            unit: "row",
            is_typed: false,
            schema_fixed_by: None,
        };
        let heading =
            |(index, texts): (usize, &&Texts)| Heading { index, text: texts.name.clone() };
        let headings: Vec<Heading> = texts.iter().enumerate().map(heading).collect();
        let (headings, key_headings) = headings.split_at(schema.columns.len());
        let point = MarkChoice::Given(DecimalMark::Point);
        let reader = |(column, heading)| ColumnReader::new(column, heading, point);
        let mut key_readers: Vec<_> =
            key_headings.iter().map(|heading| KeyReader::new(schema, heading, point)).collect();
        let mut readers =
            schema.columns.iter().zip(headings).map(reader).collect::<Result<Vec<_>, _>>()?;
        let mut builder = Builder::new(schema, &origin, headings, key_headings);
        for (row, line) in (0..rows).zip(1..) {
            if let Err(fault) = builder.begin_row(line) {
                builder.stop(fault);
                break;
            }
            for reader in &mut readers {
                let column = reader.heading.index;
                let cell = Cell::plain(column, texts[column].at(row));
                match reader.read(&cell, line) {
                    Ok(value) => builder.cell(value),
                    Err(problem) => builder.refuse_cell(reader.heading, || match problem {
                        CellError::OtherMark(_) => {
                            format!("{} needs a decimal point", quoted(&cell.text())).into()
                        }
                        problem => reader.explain(problem, &cell, &origin),
                    }),
                }
            }
            for reader in &mut key_readers {
                let column = reader.heading.index;
                builder.key_part(reader, &Cell::plain(column, texts[column].at(row)));
            }
            builder.end_row()?;
        }
        builder.finish(&key_readers, &Stop::default())
    }

    fn named(&self, name: &str) -> Result<&Texts, Error> {
        let mut found = self.0.iter().filter(|texts| texts.name == name);
        match (found.next(), found.next()) {
            (Some(texts), None) => Ok(texts),
            (None, _) => Err(Error::Schema(format!("column {} is missing; add it", quoted(name)))),
            _ => Err(Error::Schema(format!("column {} is given twice; keep one", quoted(name)))),
        }
    }
}

impl Table {
    /// Builds a table for tests, from scaled numbers or label indices for each of the schema's
    /// columns, and texts for each column of its key.
    #[doc(hidden)]
    pub fn from_columns(
        schema: &Schema,
        columns: &[Vec<Option<i128>>],
        keys: &[Vec<String>],
    ) -> Result<Self, Error> {
        let mut all = Columns::new();
        for (column, values) in schema.columns.iter().zip(columns) {
            let shown = values.iter().map(|value| value.map(|value| column.shown(value)));
            all = all.with_optional(&column.name, shown);
        }
        schema
            .key
            .iter()
            .zip(keys)
            .fold(all, |all, (name, key)| all.with(name, key))
            .to_table(schema)
    }
}

/// Shows nothing of the values.
impl fmt::Debug for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.0.iter().map(|texts| (&texts.name, texts.rows()))).finish()
    }
}

impl Texts {
    fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    fn at(&self, row: usize) -> &str {
        &self.text[self.bounds[row]..self.bounds[row + 1]]
    }
}

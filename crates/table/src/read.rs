//! Reads a file against a schema: once, or again if a late cell changes what an early one meant.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::builder::Builder;
use crate::cells::{ColumnReader, Ruling};
use crate::document::Document;
use crate::error::Heading;
use crate::layout::{Expectations, Layout, Record};
use crate::marks::{self, Marks};
use crate::number::{self, Hint};
use crate::row::{Form, Row};
use crate::text::{fold, is_missing};
use crate::{Column, DecimalMark, Error, Schema, Source, Table, header};

pub(crate) fn read(source: &Source, schema: &Schema) -> Result<Table, Error> {
    let mut document = Document::open(source)?;
    let (layout, headings) = header::locate(&mut document, schema)?;
    let (headings, key_headings) = headings.split_at(schema.columns.len());
    let reading = Reading { schema, layout: &layout, headings, key_headings };

    let ruling = source.decimal_mark.map_or(Ruling::Pending, Ruling::Told);
    let first = reading.pass(&mut document, &vec![ruling; headings.len()])?;
    let marks = reading.settle(&mut document, &first)?;
    let was_right = |(reader, mark): (&ColumnReader<'_>, &Option<DecimalMark>)| {
        reader.doubts.is_empty() || mark.is_some() && reader.doubts.only() == *mark
    };
    if first.readers.iter().zip(&marks).all(was_right) {
        return first.builder.finish();
    }
    drop(first);
    let rulings: Vec<_> = marks.into_iter().map(Ruling::Settled).collect();
    reading.pass(&mut document, &rulings)?.builder.finish()
}

struct Reading<'a> {
    schema: &'a Schema,
    layout: &'a Layout,
    headings: &'a [Heading],
    key_headings: &'a [Heading],
}

struct Pass<'a> {
    builder: Builder<'a>,
    readers: Vec<ColumnReader<'a>>,
    last_line: u64,
}

impl<'a> Reading<'a> {
    fn pass(&self, document: &mut Document<'_>, rulings: &[Ruling]) -> Result<Pass<'a>, Error> {
        let reader = |((column, heading), &ruling)| ColumnReader::new(column, heading, ruling);
        let mut pass = Pass {
            builder: Builder::new(self.schema, &self.layout.origin, self.key_headings),
            readers: self.columns().zip(rulings).map(reader).collect(),
            last_line: 0,
        };
        let scanned = self.layout.scan(document, self.expectations(), |record| {
            match record {
                Record::Sound(row) => self.read_row(row, &mut pass)?,
                Record::Unsound(line, flaw) => {
                    pass.builder.begin_row(line)?;
                    pass.builder.faults.add(|| self.layout.explain(line, flaw));
                }
            }
            Ok(ControlFlow::Continue(()))
        });
        match scanned {
            // In a declared column the word is a label, or has been refused already.
            Ok(Some((column, total))) if !self.is_declared(column) => {
                pass.builder.faults.insist(total)
            }
            Ok(_) => {}
            Err(Error::Refused { faults, .. }) => {
                faults.into_iter().for_each(|fault| pass.builder.stop(fault))
            }
            Err(error) => return Err(error),
        }
        Ok(pass)
    }

    #[inline]
    fn read_row(&self, row: &Row<'_>, pass: &mut Pass<'a>) -> Result<(), Error> {
        let Pass { builder, readers, last_line } = pass;
        builder.begin_row(row.line)?;
        *last_line = row.line;
        for reader in readers {
            let cell = row.cell(reader.heading.index);
            match reader.read(&cell, row.line) {
                Ok(value) => builder.cell(value),
                Err(problem) => builder.refuse_cell(reader.heading, || {
                    reader.explain(problem, &cell, self.layout.origin.unit)
                }),
            }
        }
        for heading in self.key_headings {
            match row.cell(heading.index) {
                cell if cell.form == Form::Broken => {
                    builder.refuse_cell(heading, || cell.text().into_owned())
                }
                cell => builder.key_part(heading, &cell.text()),
            }
        }
        builder.end_row()
    }

    /// Each column's decimal mark, where the file shows it.
    fn settle(
        &self,
        document: &mut Document<'_>,
        pass: &Pass<'_>,
    ) -> Result<Vec<Option<DecimalMark>>, Error> {
        let shown: Marks = pass.readers.iter().filter_map(ColumnReader::shown).collect();
        let settle = |reader: &ColumnReader<'_>| {
            marks::settle(reader.shown(), shown, reader.doubts, &self.layout.view)
        };
        let in_doubt =
            pass.readers.iter().any(|reader| !reader.doubts.is_empty() && settle(reader).is_none());
        let undeclared = if in_doubt && shown.is_empty() {
            self.undeclared_mark(document, pass.last_line)?
        } else {
            None
        };
        Ok(pass.readers.iter().map(|reader| settle(reader).or(undeclared)).collect())
    }

    /// The mark shown by the undeclared columns that hold nothing but numbers.
    fn undeclared_mark(
        &self,
        document: &mut Document<'_>,
        last_line: u64,
    ) -> Result<Option<DecimalMark>, Error> {
        let columns = self.layout.headings.iter().map(|heading| heading.index);
        let mut witnesses: BTreeMap<_, _> =
            columns.map(|column| (column, Marks::default())).collect();
        for heading in self.headings.iter().chain(self.key_headings) {
            witnesses.remove(&heading.index);
        }
        self.layout.scan(document, self.expectations(), |record| {
            let Record::Sound(row) = record else { return Ok(ControlFlow::Continue(())) };
            for cell in row.filled() {
                let Some(shown) = witnesses.get_mut(&cell.column) else { continue };
                match number::parse(&cell) {
                    Some((_, Hint::Shows(mark))) => shown.insert(mark),
                    None if !is_missing(&cell.text()) => drop(witnesses.remove(&cell.column)),
                    _ => {}
                }
            }
            let is_done = witnesses.is_empty() || row.line >= last_line;
            Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        let shown: Marks = witnesses.into_values().filter_map(Marks::only).collect();
        Ok(shown.only().filter(|&mark| marks::is_credible(mark, &self.layout.view)))
    }

    fn expectations(&self) -> Expectations {
        let may_be_empty = |column: &Column| {
            column.optional || column.labels().iter().any(|label| fold(label).is_empty())
        };
        let last = self.layout.headings.last();
        let last_is_required = self.key_headings.iter().any(|heading| Some(heading) == last)
            || self
                .columns()
                .any(|(column, heading)| Some(heading) == last && !may_be_empty(column));
        Expectations {
            empty_lines_count: self.layout.width == 1 && !last_is_required,
            last_is_required,
        }
    }

    fn is_declared(&self, column: usize) -> bool {
        self.headings.iter().any(|heading| heading.index == column)
    }

    fn columns(&self) -> impl Iterator<Item = (&'a Column, &'a Heading)> {
        self.schema.columns.iter().zip(self.headings)
    }
}

//! Reads a file against a schema: once, or again if a late cell changes what an early one meant.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::builder::Builder;
use crate::cells::{CellError, ColumnReader, MarkChoice};
use crate::digits::Following;
use crate::document::{Document, View};
use crate::error::{Heading, LISTED_FAULTS};
use crate::key::KeyReader;
use crate::layout::{BodyRow, Expectations, Layout};
use crate::marks::{self, Marks};
use crate::number::{self, MarkHint};
use crate::row::{CellKind, Row};
use crate::stop::Stop;
use crate::text::{fold, garbled, is_garbled, is_missing};
use crate::totals::{self, Totals};
use crate::{Column, DecimalMark, Error, Fault, Schema, Source, Table, header};

impl Table {
    /// Reads and checks a whole file.
    pub fn read(source: &Source, schema: &Schema) -> Result<Self, Error> {
        schema.check()?;
        Document::read(source, |document| {
            let (layout, headings) = header::locate(document, schema)?;
            read_columns(document, schema, &layout, &headings)?.finish(&source.stop)
        })
    }
}

/// Reads the rows below the header. `headings` are those of the schema's columns, followed by those
/// of its key.
pub(crate) fn read_columns<'a>(
    document: &mut Document<'_>,
    schema: &'a Schema,
    layout: &'a Layout,
    headings: &'a [Heading],
) -> Result<Pass<'a>, Error> {
    let columns = headings.len();
    let (headings, key_headings) = headings.split_at(schema.columns.len());
    let is_transcoded = document.source.encoding.is_some();
    let reading = Reading { schema, layout, headings, key_headings, is_transcoded };

    let choice = document.source.decimal_mark.map_or(MarkChoice::Pending, MarkChoice::Given);
    let first = reading.pass(document, &vec![choice; columns], &vec![None; columns])?;
    let settled = |reader: &ColumnReader<'_>| reader.days.as_ref()?.settled_format();
    let formats: Vec<_> = first.readers.iter().map(settled).collect();
    let marks = reading.infer_mark(document, &first)?;
    let was_right = |(ambiguous, mark): (Marks, &Option<DecimalMark>)| {
        ambiguous.is_empty() || mark.is_some() && ambiguous.only() == *mark
    };
    if first.ambiguous_marks().zip(&marks).all(was_right) && formats.iter().all(Option::is_none) {
        return Ok(first);
    }
    drop(first);
    let settle =
        |mark| if choice == MarkChoice::Pending { MarkChoice::Inferred(mark) } else { choice };
    let choices: Vec<_> = marks.into_iter().map(settle).collect();
    reading.pass(document, &choices, &formats)
}

struct Reading<'a> {
    schema: &'a Schema,
    layout: &'a Layout,
    headings: &'a [Heading],
    key_headings: &'a [Heading],
    is_transcoded: bool,
}

/// What one reading of the whole file found.
pub(crate) struct Pass<'a> {
    builder: Builder<'a>,
    readers: Vec<ColumnReader<'a>>,
    key_readers: Vec<KeyReader<'a>>,
    /// Whether there is no key, and every column takes digits as they are.
    takes_digits: bool,
    /// Room for the cells of a row of digits, and for the values of its declared columns.
    digit_row: (Vec<i64>, Vec<i128>),
    last_line: u64,
    /// The faults for the first few rows that are totals of other rows.
    pub(crate) totals: Vec<Fault>,
}

impl Pass<'_> {
    /// The separators of the numbers like `1,234` in each column, and then in each of the key's.
    fn ambiguous_marks(&self) -> impl Iterator<Item = Marks> {
        let of_keys = self.key_readers.iter().map(|reader| reader.ambiguous_marks);
        self.readers.iter().map(|reader| reader.ambiguous_marks).chain(of_keys)
    }

    /// Reads the rows of digits below one that had `width` cells of them, and so are as well formed
    /// as it was. It leaves a row with a fault to [`Reading::read_row`].
    #[inline(never)]
    fn read_digit_rows(
        &mut self,
        following: &Following<'_>,
        width: usize,
        totals: &mut Totals,
    ) -> Result<(), Error> {
        let Self { builder, readers, last_line, digit_row: (cells, values), .. } = self;
        cells.resize(width, 0);
        values.resize(readers.len(), 0);
        following.take_while(
            cells,
            #[inline(always)]
            |cells| {
                for (value, reader) in values.iter_mut().zip(&*readers) {
                    let digits = cells.get(reader.heading.index);
                    let Some(read) = digits.and_then(|&digits| reader.value_of(digits)) else {
                        return Ok(false);
                    };
                    *value = read;
                }
                builder.begin_row(*last_line + 1)?;
                *last_line += 1;
                values.iter().for_each(|&value| builder.cell(Some(value)));
                totals.ordinary_row(*last_line, values);
                builder.end_row().map(|()| true)
            },
        )
    }

    pub(crate) fn finish(mut self, stop: &Stop) -> Result<Table, Error> {
        self.totals.into_iter().for_each(|total| self.builder.faults.add_past_limit(total));
        self.builder.finish(&self.key_readers, stop)
    }
}

impl<'a> Reading<'a> {
    /// `formats` has, for each column, the format of dates that an earlier pass settled.
    fn pass(
        &self,
        document: &mut Document<'_>,
        choices: &[MarkChoice],
        formats: &[Option<&str>],
    ) -> Result<Pass<'a>, Error> {
        let reader = |((column, heading), &choice)| ColumnReader::new(column, heading, choice);
        let mut pass = Pass {
            builder: Builder::new(
                self.schema,
                &self.layout.origin,
                self.headings,
                self.key_headings,
            ),
            readers: self.columns().zip(choices).map(reader).collect::<Result<_, _>>()?,
            key_readers: (self.key_headings.iter().zip(&choices[self.headings.len()..]))
                .map(|(heading, &choice)| KeyReader::new(self.schema, heading, choice))
                .collect(),
            takes_digits: false,
            digit_row: Default::default(),
            last_line: 0,
            totals: Vec::new(),
        };
        pass.takes_digits =
            pass.key_readers.is_empty() && pass.readers.iter().all(ColumnReader::takes_digits);
        for (reader, format) in pass.readers.iter_mut().zip(formats) {
            if let (Some(days), Some(format)) = (&mut reader.days, format) {
                days.assume(format);
            }
        }
        if let Some(Err(fault)) = document.rows().map(|rows| pass.builder.expect_rows(rows)) {
            pass.builder.stop(fault);
            return Ok(pass);
        }
        let mut totals = Totals::new(&self.schema.columns, self.layout);
        let scanned = self.layout.scan(
            document,
            self.expectations(),
            #[inline(always)]
            |record| {
                match record {
                    BodyRow::WellFormed(row) => self.read_row(row, &mut pass, &mut totals)?,
                    BodyRow::Gap => totals.gap(),
                    BodyRow::Malformed(line, defect) => {
                        pass.builder.begin_row(line)?;
                        pass.builder.faults.add(|| self.layout.explain(line, defect));
                    }
                }
                Ok(ControlFlow::Continue(()))
            },
        );
        match scanned {
            Ok(()) if document.source.keeps_totals => {}
            Ok(()) => {
                let refusal = |line| self.layout.origin.fault(totals::refusal()).on(line);
                pass.totals =
                    totals.finish().into_iter().take(LISTED_FAULTS).map(refusal).collect();
            }
            Err(Error::Refused { faults, .. }) => {
                faults.into_iter().for_each(|fault| pass.builder.stop(fault))
            }
            Err(error) => return Err(error),
        }
        Ok(pass)
    }

    #[inline(always)]
    fn read_row(
        &self,
        row: &Row<'_>,
        pass: &mut Pass<'a>,
        totals: &mut Totals,
    ) -> Result<(), Error> {
        let Pass { builder, readers, key_readers, last_line, .. } = pass;
        builder.begin_row(row.line)?;
        *last_line = row.line;
        for reader in readers {
            let cell = row.cell(reader.heading.index);
            let read = reader.read(&cell, row.line);
            if reader.column.kind.is_amount() {
                // A total is often out of range, but should be reported as a total.
                totals.value(match read {
                    Ok(value) | Err(CellError::NotAdmitted(value)) => value,
                    Err(_) => None,
                });
            }
            match read {
                Ok(value) => builder.cell(value),
                Err(problem) => builder.refuse_cell(reader.heading, || {
                    reader.explain(problem, &cell, &self.layout.origin)
                }),
            }
        }
        totals.end_row(row);
        for reader in key_readers {
            let heading = reader.heading;
            let cell = row.cell(heading.index);
            if cell.kind == CellKind::Unusable {
                builder.refuse_cell(heading, || cell.text().into_owned());
            } else if cell.kind.is_raw_text()
                && is_garbled(&cell.text())
                && (self.is_transcoded || str::from_utf8(cell.bytes).is_err())
            {
                builder.refuse_cell(heading, || garbled(&cell.text()));
            } else {
                builder.key_part(reader, &cell);
            }
        }
        builder.end_row()?;
        match row.following {
            Some(following) if pass.takes_digits && totals.is_plain(row.line) => {
                pass.read_digit_rows(following, row.spans.len(), totals)
            }
            _ => Ok(()),
        }
    }

    /// The decimal mark of each column, and then of each of the key's, where the file shows it. Keys
    /// may be codes such as `1.2`, so they say nothing about other columns.
    fn infer_mark(
        &self,
        document: &mut Document<'_>,
        pass: &Pass<'_>,
    ) -> Result<Vec<Option<DecimalMark>>, Error> {
        let shown: Marks = pass.readers.iter().filter_map(ColumnReader::shown).collect();
        let infer_mark = |reader: &ColumnReader<'_>| {
            marks::infer_mark(
                reader.shown(),
                shown,
                reader.ambiguous_marks,
                reader.presumes_point(&self.layout.view),
            )
        };
        let of_key = |reader: &KeyReader<'_>| {
            let presumes_point = marks::presumes_point(&self.layout.view, 0, false);
            marks::infer_mark(reader.shown.only(), shown, reader.ambiguous_marks, presumes_point)
        };
        let marks: Vec<_> = pass
            .readers
            .iter()
            .map(infer_mark)
            .chain(pass.key_readers.iter().map(of_key))
            .collect();
        let is_undecided = (pass.ambiguous_marks().zip(&marks))
            .any(|(ambiguous, mark)| !ambiguous.is_empty() && mark.is_none());
        let undeclared = if is_undecided && shown.is_empty() && self.layout.view != View::Typed {
            self.undeclared_mark(document, pass.last_line)?
        } else {
            None
        };
        Ok(marks.into_iter().map(|mark| mark.or(undeclared)).collect())
    }

    /// The mark shown by the undeclared columns that hold nothing but numbers.
    fn undeclared_mark(
        &self,
        document: &mut Document<'_>,
        last_line: u64,
    ) -> Result<Option<DecimalMark>, Error> {
        let columns = self.layout.headings.iter().map(|heading| heading.index);
        let mut undeclared: BTreeMap<_, _> =
            columns.map(|column| (column, Marks::default())).collect();
        for heading in self.headings.iter().chain(self.key_headings) {
            undeclared.remove(&heading.index);
        }
        self.layout.scan(document, self.expectations(), |record| {
            let BodyRow::WellFormed(row) = record else { return Ok(ControlFlow::Continue(())) };
            for cell in row.filled() {
                let Some(shown) = undeclared.get_mut(&cell.column) else { continue };
                match number::parse(&cell) {
                    Some((_, MarkHint::Shows(mark))) => shown.insert(mark),
                    None if !is_missing(&cell.text()) => drop(undeclared.remove(&cell.column)),
                    _ => {}
                }
            }
            let is_done = undeclared.is_empty() || row.line >= last_line;
            Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        let shown: Marks = undeclared.into_values().filter_map(Marks::only).collect();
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
            empty_rows_count: self.key_headings.is_empty()
                && self.schema.columns.iter().all(may_be_empty),
            last_is_required,
        }
    }

    fn columns(&self) -> impl Iterator<Item = (&'a Column, &'a Heading)> {
        self.schema.columns.iter().zip(self.headings)
    }
}

//! Gives the sheets of an `.xlsx` workbook as rows of text, so that one set of rules reads both
//! kinds of file.

use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use crate::Error;
use crate::archive::{self, MAX_PACKED_BYTES, damaged, too_large};
use crate::error::Origin;
use crate::row::{Form, MAX_ROW_BYTES, Row, Span, Visitor};
use crate::source::Input;
use crate::text::{fold, listed, quoted, suggestion};

/// Below this, a float tells each whole number from its neighbours.
const EXACT_WHOLE_NUMBERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A sheet stores the empty cells that have a format, and each takes time to pass.
const MAX_EMPTY_CELLS: u64 = 1 << 23;

pub(crate) struct Workbook(Xlsx<Cursor<Vec<u8>>>);

impl Workbook {
    pub(crate) fn open(mut input: Input<'_>, origin: &Origin) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        while input.read_at(bytes.len() as u64, 1 << 20, &mut bytes)? > 0 {
            if bytes.len() > MAX_PACKED_BYTES {
                return Err(origin.fault(too_large("the file", MAX_PACKED_BYTES as u64)).into());
            }
        }
        archive::check(&bytes).map_err(|message| origin.fault(message))?;
        Ok(Self(Xlsx::new(Cursor::new(bytes)).map_err(|cause| origin.fault(damaged(cause)))?))
    }

    /// The sheet asked for, or else all that a user sees.
    pub(crate) fn sheets(&self, asked: Option<&str>) -> Result<Vec<String>, String> {
        let all = self.0.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let names: Vec<_> = all.clone().map(|sheet| &sheet.name).collect();
        let Some(asked) = asked else {
            let visible = all.filter(|sheet| sheet.visible == SheetVisible::Visible);
            return Ok(visible.map(|sheet| sheet.name.clone()).collect());
        };
        let exact = names.iter().find(|name| **name == asked);
        match exact.or_else(|| names.iter().find(|name| fold(name) == fold(asked))) {
            Some(name) => Ok(vec![name.to_string()]),
            None => Err(format!(
                "there is no sheet {}{}; give --sheet one of {}",
                quoted(asked),
                suggestion(asked, &names),
                listed(&names)
            )),
        }
    }

    /// Visits a sheet's rows from the first. One empty row stands for a run of them.
    pub(crate) fn scan(
        &mut self,
        sheet: &str,
        origin: &Origin,
        visit: &mut Visitor<'_>,
    ) -> Result<(), Error> {
        let unreadable = |cause| origin.fault(damaged(cause));
        let mut cells = self.0.worksheet_cells_reader(sheet).map_err(unreadable)?;
        let (mut bytes, mut spans, mut line) = (Vec::new(), Vec::<Span>::new(), 1);
        let mut empty_cells = 0;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)? {
            let Some((text, form)) = render(cell.value, cell.formula.is_some()) else {
                empty_cells += 1;
                if empty_cells > MAX_EMPTY_CELLS {
                    let message = format!(
                        "the run of empty cells is past the limit of {MAX_EMPTY_CELLS}; \
                         delete the unused rows and columns"
                    );
                    return Err(origin.fault(message).into());
                }
                continue;
            };
            empty_cells = 0;
            let (cell_line, column) = (u64::from(cell.pos.0) + 1, cell.pos.1 as usize);
            if (cell_line, Some(column)) <= (line, spans.last().map(|span| span.column)) {
                return Err(origin.fault(damaged("cells are out of order")).on(cell_line).into());
            }
            while line < cell_line {
                if visit(&Row { line, bytes: &bytes, spans: &spans })?.is_break() {
                    return Ok(());
                }
                line = if spans.is_empty() { cell_line } else { line + 1 };
                bytes.clear();
                spans.clear();
            }
            spans.push(Span { column, range: bytes.len()..bytes.len() + text.len(), form });
            bytes.extend_from_slice(text.as_bytes());
            if bytes.len() > MAX_ROW_BYTES {
                return Err(origin
                    .fault(too_large("the row", MAX_ROW_BYTES as u64))
                    .on(line)
                    .into());
            }
        }
        visit(&Row { line, bytes: &bytes, spans: &spans }).map(drop)
    }
}

fn render(value: DataRef<'_>, is_formula: bool) -> Option<(String, Form)> {
    Some(match value {
        DataRef::Empty if is_formula => (
            "the formula has no saved result; open the workbook and save it again".into(),
            Form::Broken,
        ),
        DataRef::Empty => return None,
        DataRef::Int(number) => (number.to_string(), Form::Number),
        DataRef::Float(number) => render_float(number),
        DataRef::String(text) => (text, Form::Plain),
        DataRef::SharedString(text) => (text.into(), Form::Plain),
        DataRef::Bool(truth) => (truth.to_string(), Form::Plain),
        DataRef::DateTime(date) => (render_date(date), Form::Date),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => (text, Form::Date),
        DataRef::Error(error) => {
            let error = quoted(&error.to_string());
            (format!("the cell holds the error {error}; correct it, or empty it"), Form::Broken)
        }
    })
}

/// A whole number in full, and any other at the 15 significant digits that a spreadsheet shows.
fn render_float(number: f64) -> (String, Form) {
    if number.fract() == 0.0 && number.abs() < EXACT_WHOLE_NUMBERS {
        return ((number as i64).to_string(), Form::Number);
    }
    // A decimal of 15 digits survives the way through a float, which prints as that decimal.
    match format!("{number:.14e}").parse::<f64>() {
        Ok(shown) if shown == number || number.abs() < EXACT_WHOLE_NUMBERS => {
            (shown.to_string(), Form::Number)
        }
        _ => (
            format!(
                "{number:e} has more digits than a spreadsheet's number holds exactly; \
                 store it as text, or use CSV"
            ),
            Form::Broken,
        ),
    }
}

fn render_date(date: ExcelDateTime) -> String {
    // Spreadsheets have no dates before 1900 or after 9999.
    if date.is_duration() || !(0.0..2_958_466.0).contains(&date.as_f64()) {
        return format!("{} days", date.as_f64());
    }
    let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
    match (hour, minute, second) {
        (0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"),
    }
}

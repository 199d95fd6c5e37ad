//! Reads the sheets of an `.xlsx` workbook as rows of text, so that the same rules apply to
//! workbooks and to text files.

use std::collections::HashMap;
use std::io::Cursor;
use std::ops::{ControlFlow, RangeInclusive};

use calamine::{CellErrorType, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use hushmath_text::{Setting, quoted};

use crate::archive::{MAX_PACKED_BYTES, damaged, too_large};
use crate::error::Origin;
use crate::merges::Merges;
use crate::row::{CellKind, MAX_ROW_BYTES, RowBuffer, Visitor};
use crate::source::Input;
use crate::text::{fold, listed, suggestion};
use crate::{Error, archive, date};

/// Every whole number below this is exact as a float.
const EXACT_WHOLE_NUMBERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// A sheet stores the empty cells that have a format, and each takes time to pass.
const MAX_EMPTY_CELLS: u64 = 1 << 23;

pub(crate) struct Workbook {
    xlsx: Xlsx<Cursor<Vec<u8>>>,
    /// Whether the program that saved it left the formulas for the next one to calculate.
    is_uncalculated: bool,
    /// The declared totals rows, by the name of their table.
    totals: HashMap<String, TotalsRow>,
}

struct TotalsRow {
    line: u64,
    columns: RangeInclusive<usize>,
}

impl Workbook {
    pub(crate) fn open(mut input: Input<'_>, origin: &Origin) -> Result<Self, Error> {
        let bytes = input.start(MAX_PACKED_BYTES as u64 + 1)?;
        Ok(Self::unpack(bytes).map_err(|message| origin.fault(message))?)
    }

    fn unpack(bytes: Vec<u8>) -> Result<Self, String> {
        if bytes.len() > MAX_PACKED_BYTES {
            return Err(too_large("the file", MAX_PACKED_BYTES as u64));
        }
        archive::check(&bytes)?;
        let settings =
            archive::attributes(&bytes, |part| part.ends_with("workbook.xml"), "calcPr")?;
        let is_uncalculated = settings.iter().flatten().any(|(name, value)| {
            matches!(
                (&**name, &**value),
                ("fullCalcOnLoad", "1" | "true") | ("calcOnSave", "0" | "false")
            )
        });
        let is_table = |part: &str| part.contains("tables/") && part.ends_with(".xml");
        let tables = archive::attributes(&bytes, is_table, "table")?;
        let totals: HashMap<_, _> = tables.iter().filter_map(TotalsRow::of).collect();
        let mut xlsx = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
        if !totals.is_empty() {
            xlsx.load_tables().map_err(damaged)?;
        }
        Ok(Self { xlsx, is_uncalculated, totals })
    }

    /// The sheet asked for, or else all that a user sees.
    pub(crate) fn sheets(&self, asked: Option<&str>) -> Result<Vec<String>, String> {
        let all =
            self.xlsx.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let names: Vec<_> = all.clone().map(|sheet| &sheet.name).collect();
        let Some(asked) = asked else {
            let visible = all.filter(|sheet| sheet.visible == SheetVisible::Visible);
            return Ok(visible.map(|sheet| sheet.name.clone()).collect());
        };
        let exact = names.iter().find(|name| **name == asked);
        match exact.or_else(|| names.iter().find(|name| fold(name) == fold(asked))) {
            Some(name) => Ok(vec![name.to_string()]),
            None => Err(format!(
                "there is no sheet {}{}; give {} one of {}",
                quoted(asked),
                suggestion(asked, &names),
                Setting::Sheet,
                listed(&names)
            )),
        }
    }

    /// Visits a sheet's rows from the first, but for its tables' totals rows. One empty row stands
    /// for a run of them. Cells merged below the `header`'s line have their value in every row.
    pub(crate) fn scan(
        &mut self,
        sheet: &str,
        header: Option<u64>,
        origin: &Origin,
        visit: &mut Visitor<'_>,
    ) -> Result<(), Error> {
        let unreadable = |cause| origin.fault(damaged(cause));
        let mut merges = match header {
            Some(line) => {
                Merges::below(line, self.xlsx.merge_cells_by_sheet_name(sheet).map_err(unreadable)?)
            }
            None => Merges::default(),
        };
        let tables =
            if self.totals.is_empty() { vec![] } else { self.xlsx.table_names_in_sheet(sheet) };
        let totals = tables.into_iter().filter_map(|name| self.totals.get(name));
        let totals: Vec<_> = totals.collect();
        let mut cells = self.xlsx.worksheet_cells_reader(sheet).map_err(unreadable)?;
        let mut end_row = |row: &mut RowBuffer, line| -> Result<ControlFlow<()>, Error> {
            merges.fill(row, line);
            let flow = visit(&row.row(line));
            row.clear();
            flow
        };
        let (mut row, mut line, mut empty_cells) = (RowBuffer::default(), 1, 0);
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)? {
            let (cell_line, column) = (u64::from(cell.pos.0) + 1, cell.pos.1 as usize);
            let is_formula = cell.formula.is_some();
            // A program that does not calculate formulas saves a zero or nothing as their result,
            // unless it is told the real one.
            let is_placeholder = is_formula && self.is_uncalculated && is_blank(&cell.value);
            let value = if is_placeholder { DataRef::Empty } else { cell.value };
            let is_total =
                |total: &&TotalsRow| total.line == cell_line && total.columns.contains(&column);
            let Some((text, kind)) =
                render(value, is_formula).filter(|_| !totals.iter().any(is_total))
            else {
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
            if (cell_line, Some(column)) <= (line, row.spans.last().map(|span| span.column)) {
                return Err(origin.fault(damaged("cells are out of order")).on(cell_line).into());
            }
            while line < cell_line {
                let next = if row.spans.is_empty() { cell_line } else { line + 1 };
                if end_row(&mut row, line)?.is_break() {
                    return Ok(());
                }
                line = next;
            }
            row.push(column, text.as_bytes(), kind);
            row.spans.last_mut().into_iter().for_each(|span| span.is_formula = is_formula);
            if row.bytes.len() > MAX_ROW_BYTES {
                return Err(origin
                    .fault(too_large("the row", MAX_ROW_BYTES as u64))
                    .on(line)
                    .into());
            }
        }
        end_row(&mut row, line).map(drop)
    }
}

impl TotalsRow {
    /// The name and the totals row of a table with these attributes, if it has such a row.
    fn of(table: &HashMap<String, String>) -> Option<(String, Self)> {
        table.get("totalsRowCount").filter(|count| *count != "0")?;
        let (first, last) = table.get("ref")?.split_once(':')?;
        let column = |cell: &str| {
            let letters = cell.bytes().take_while(u8::is_ascii_uppercase).take(3);
            letters.fold(0, |sum, letter| 26 * sum + usize::from(letter - b'A') + 1).checked_sub(1)
        };
        let line = last.trim_start_matches(char::is_alphabetic).parse().ok()?;
        let columns = column(first)?..=column(last)?;
        Some((table.get("displayName")?.clone(), Self { line, columns }))
    }
}

fn is_blank(value: &DataRef<'_>) -> bool {
    match value {
        DataRef::Int(number) => *number == 0,
        DataRef::Float(number) => *number == 0.0,
        DataRef::String(text) => text.is_empty(),
        _ => false,
    }
}

fn render(value: DataRef<'_>, is_formula: bool) -> Option<(String, CellKind)> {
    Some(match value {
        DataRef::Empty if is_formula => (
            "the formula has no saved result; \
             open the workbook in a spreadsheet program, let it calculate, and save it again"
                .into(),
            CellKind::Unusable,
        ),
        DataRef::Empty => return None,
        DataRef::Int(number) => (number.to_string(), CellKind::Number),
        DataRef::Float(number) => render_float(number),
        DataRef::String(text) => (text, CellKind::Plain),
        DataRef::SharedString(text) => (text.into(), CellKind::Plain),
        DataRef::Bool(truth) => (truth.to_string(), CellKind::Plain),
        DataRef::DateTime(date) => render_date(date),
        DataRef::DateTimeIso(text) => {
            let kind = CellKind::Date { milliseconds: date::milliseconds(&text) };
            (date::from_iso(&text).unwrap_or(text), kind)
        }
        DataRef::DurationIso(text) => (text, CellKind::Date { milliseconds: 0 }),
        // These two are how spreadsheets and SPSS write a missing value.
        DataRef::Error(error @ (CellErrorType::NA | CellErrorType::Null)) => {
            (error.to_string(), CellKind::Plain)
        }
        DataRef::Error(error) => {
            let error = quoted(&error.to_string());
            (
                format!("the cell holds the error {error}; correct it, or empty it"),
                CellKind::Unusable,
            )
        }
    })
}

/// A whole number in full, and any other at the 15 significant digits that a spreadsheet shows.
fn render_float(number: f64) -> (String, CellKind) {
    if number.fract() == 0.0 && number.abs() < EXACT_WHOLE_NUMBERS {
        return ((number as i64).to_string(), CellKind::Number);
    }
    // A decimal of 15 digits survives the way through a float, which prints as that decimal.
    match format!("{number:.14e}").parse::<f64>() {
        Ok(shown) if shown == number || number.abs() < EXACT_WHOLE_NUMBERS => {
            (shown.to_string(), CellKind::Number)
        }
        _ => (
            format!(
                "{number:e} has more digits than a spreadsheet's number holds exactly; \
                 store it as text, or use CSV"
            ),
            CellKind::Unusable,
        ),
    }
}

fn render_date(date: ExcelDateTime) -> (String, CellKind) {
    // Spreadsheets have no dates before 1900 or after 9999.
    if date.is_duration() || !(0.0..2_958_466.0).contains(&date.as_f64()) {
        return (format!("{} days", date.as_f64()), CellKind::Date { milliseconds: 0 });
    }
    let (year, month, day, hour, minute, second, milliseconds) = date.to_ymd_hms_milli();
    let text = match (hour, minute, second) {
        (0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"),
    };
    (text, CellKind::Date { milliseconds })
}

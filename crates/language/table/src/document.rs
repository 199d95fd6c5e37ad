//! An open text file, workbook or typed table, and the ways in which it might hold a table.

use std::io::{self, Read};
use std::ops::ControlFlow;

use hushmath_text::{Setting, quoted};

use crate::error::{Faults, Heading, Origin};
use crate::row::{Row, Visitor};
use crate::source::Input;
use crate::text::listed;
use crate::typed::{Typed, parquet};
use crate::workbook::Workbook;
use crate::{Error, Fault, Source, delimited, gzip};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// Stands in for the delimiter of a file that has none.
const UNIT_SEPARATOR: u8 = 0x1f;

/// How much of a file's start is looked at to tell its format.
const START_BYTES: u64 = 4096;
/// How much of a refused gzip file is unpacked in search of damage.
const SEARCHED_BYTES: u64 = 1 << 30;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

const SAVE: &str = "save it as CSV, .xlsx or Parquet";
const UNPACK: &str = "unpack it";

/// Files that users bring by mistake, by the bytes that they have at some offset, with a remedy.
const OTHER_FORMATS: [(usize, &[u8], &str, &str); 10] = [
    (0, b"\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password", SAVE),
    (0, b"%PDF-", "a PDF document", SAVE),
    (0, b"\xff\xfe\0\0", "UTF-32 text", SAVE),
    (0, b"ARROW1\0\0", "an Arrow or Feather file", SAVE),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK),
    (0, b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    (0, b"\x04\x22\x4d\x18", "compressed with lz4", UNPACK),
    (4, b"1AY&SY", "compressed with bzip2", UNPACK),
    (257, b"ustar\0", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
];

pub(crate) struct Document<'a> {
    pub(crate) source: &'a Source,
    pub(crate) origin: Origin,
    /// The views to try: one for each delimiter, or one for each sheet.
    pub(crate) views: Vec<View>,
    format: Format<'a>,
}

/// One way to get rows out of a document.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum View {
    /// Text whose cells are separated by this delimiter.
    Split(u8),
    /// Text of one column, in which a comma is part of the value.
    Lines,
    /// The sheet of a workbook that has this name.
    Sheet(String),
    /// The named columns of a Parquet file or a frame.
    Typed,
}

enum Format<'a> {
    Text(Input<'a>),
    Workbook(Box<Workbook>),
    Typed(Typed<'a>),
}

impl<'a> Document<'a> {
    /// Opens a source, and hands it to `read`.
    pub(crate) fn read<T>(
        source: &'a Source,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut document = Self::open(source)?;
        let outcome = read(&mut document);
        if let (Err(Error::Refused { .. }), Format::Text(input)) = (&outcome, &mut document.format)
        {
            refuse_damaged_gzip(input)?;
        }
        outcome
    }

    fn open(source: &'a Source) -> Result<Self, Error> {
        let origin = source.origin();
        let of_typed = |typed, origin| Self {
            source,
            origin,
            views: vec![View::Typed],
            format: Format::Typed(typed),
        };
        #[cfg(feature = "arrow")]
        if let Some(batches) = &source.batches {
            let origin = origin.typed();
            return Ok(of_typed(crate::typed::arrow::open(batches, &origin)?, origin));
        }
        let (mut input, mut start) = (source.open()?, Vec::new());
        let read = input.content()?.take(START_BYTES).read_to_end(&mut start);
        read.map_err(|cause| source.failure(cause))?;
        if let Some(message) = other_format(&start, input.is_gzipped()?) {
            return Err(origin.fault(message).into());
        }
        if parquet::is_parquet(&start) {
            let origin = origin.typed();
            return Ok(of_typed(parquet::open(input, &origin)?, origin));
        }
        if start.starts_with(ZIP_SIGNATURE) {
            let workbook = Workbook::open(input, &origin)?;
            let sheets = workbook
                .sheets(source.sheet.as_deref())
                .map_err(|message| origin.fault(message))?;
            let views = sheets.into_iter().map(View::Sheet).collect();
            return Ok(Self {
                source,
                origin,
                views,
                format: Format::Workbook(Box::new(workbook)),
            });
        }
        let mut views = DELIMITERS.map(View::Split).to_vec();
        views.extend(is_spaced(&start).then_some(View::Split(b' ')));
        Ok(Self { source, origin, views, format: Format::Text(input) })
    }

    pub(crate) fn typed(&mut self) -> Option<&mut Typed<'a>> {
        if let Format::Typed(typed) = &mut self.format { Some(typed) } else { None }
    }

    /// The number of rows, if the document states it.
    pub(crate) fn rows(&mut self) -> Option<u64> {
        self.typed()?.rows
    }

    /// Why a column cannot be read whatever it holds, with a remedy.
    pub(crate) fn objection(&mut self, heading: &Heading) -> Option<String> {
        self.typed()?.objection(heading)
    }

    /// Refuses the columns to which there is an objection.
    pub(crate) fn require_readable(&mut self, headings: &[Heading]) -> Result<(), Error> {
        let mut faults = Faults::default();
        for heading in headings {
            if let Some(why) = self.objection(heading) {
                faults.add(|| self.origin.fault(why).under(heading));
            }
        }
        faults.into_result()
    }

    pub(crate) fn origin_of(&self, view: &View) -> Origin {
        match view {
            View::Sheet(sheet) => Origin {
                name: format!("{}, sheet {}", self.origin.name, quoted(sheet)),
                unit: "row",
                ..self.origin
            },
            _ => self.origin.clone(),
        }
    }

    /// Visits the rows from the first. It may be called again. Cells that are merged below the
    /// `header`'s line have their value in every row.
    pub(crate) fn scan(
        &mut self,
        view: &View,
        header: Option<u64>,
        mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let origin = self.origin_of(view);
        match (&mut self.format, view) {
            (Format::Text(text), view) => {
                let delimiter =
                    if let View::Split(delimiter) = view { *delimiter } else { UNIT_SEPARATOR };
                delimited::scan(text, delimiter, &origin, visit)
            }
            (Format::Typed(typed), _) => {
                typed.scan(&self.source.stop, &mut visit as &mut Visitor<'_>)
            }
            (Format::Workbook(workbook), view) => {
                workbook.scan(view.name(), header, &origin, &mut visit)
            }
        }
    }

    /// The error for a document in which several views give a table that fits.
    pub(crate) fn ambiguous<'v>(&self, views: impl Iterator<Item = &'v View>) -> Fault {
        let names = listed(&views.map(View::name).collect::<Vec<_>>());
        self.origin.fault(match self.format {
            Format::Text(_) => format!("the delimiter could be any of {names}; put the headers in quotes, or remove the other marks from them"),
            _ => format!("several sheets fit: {names}; choose one with {}", Setting::Sheet),
        })
    }

    pub(crate) fn empty(&self) -> Fault {
        self.origin.fault("the file is empty; it needs a header row, and the data below it")
    }
}

impl View {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Sheet(name) => name,
            Self::Split(b',') => "comma",
            Self::Split(b';') => "semicolon",
            Self::Split(b'\t') => "tab",
            Self::Split(b'|') => "pipe",
            Self::Split(_) => "space",
            Self::Lines | Self::Typed => "control character",
        }
    }
}

/// What a file is and what to do about it, if the `start` of its content shows that it is not read.
fn other_format(start: &[u8], is_gzipped: bool) -> Option<String> {
    let has = |at: usize, bytes| start.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    let known = OTHER_FORMATS.iter().find(|&&(at, bytes, ..)| has(at, bytes));
    let (what, remedy) = match known {
        Some(&(.., what, remedy)) => (what, remedy),
        None if !is_gzipped => return None,
        None if has(0, ZIP_SIGNATURE) => ("a workbook or a zip archive", UNPACK),
        None if has(0, gzip::SIGNATURE) => ("another gzip file", UNPACK),
        None if parquet::is_parquet(start) => ("a Parquet file", UNPACK),
        None => return None,
    };
    let packing = if is_gzipped { ", inside gzip" } else { "" };
    Some(format!("this file is {what}{packing}; {remedy}"))
}

/// Damage garbles gzipped text long before its checksum shows that, so it may be the true cause of
/// any refusal. The search for it is bounded, since the input may have no end.
fn refuse_damaged_gzip(input: &mut Input<'_>) -> Result<(), Error> {
    let source = input.source;
    if input.is_gzipped()? {
        let read = io::copy(&mut input.content()?.take(SEARCHED_BYTES), &mut io::sink());
        read.map_err(|cause| source.failure(cause))?;
    }
    Ok(())
}

/// Whether the text starts as R's `write.table` writes it, with quoted names and spaces between
/// them. Only that shows that a space is a delimiter, and not part of a header.
fn is_spaced(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let mut lines = start.lines();
    lines.next().is_some_and(|header| header.starts_with('"') && header.contains("\" \""))
        || lines.next().is_some_and(|row| row.starts_with("\"1\" "))
}

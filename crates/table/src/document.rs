//! An open file of either kind, and the ways in which it might hold a table.

use crate::delimited::Delimited;
use crate::error::Origin;
use crate::row::Visitor;
use crate::text::{listed, quoted};
use crate::workbook::Workbook;
use crate::{Error, Fault, Source};

const DELIMITERS: [(u8, &str); 4] =
    [(b',', "comma"), (b';', "semicolon"), (b'\t', "tab"), (b'|', "pipe")];

/// Files that users bring by mistake, by their first bytes.
const OTHER_FORMATS: [(&[u8], &str); 5] = [
    (b"\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"%PDF-", "a PDF document"),
    (b"PAR1\x15", "a Parquet file"),
    (b"\xff\xfe\0\0", "UTF-32 text"),
];

pub(crate) struct Document<'a> {
    pub(crate) origin: Origin,
    /// Each delimiter, or each sheet.
    pub(crate) views: Vec<View>,
    format: Format<'a>,
}

/// One way to get rows out of a document.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum View {
    Split(u8),
    /// Text of one column, in which a comma is part of the value.
    Lines,
    Sheet(String),
}

enum Format<'a> {
    Text(Delimited<'a>),
    Workbook(Box<Workbook>),
}

impl<'a> Document<'a> {
    pub(crate) fn open(source: &'a Source) -> Result<Self, Error> {
        let origin = source.origin();
        let mut input = source.open()?;
        let mut start = Vec::new();
        input.read_at(0, 4096, &mut start)?;
        if let Some((_, what)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(origin
                .fault(format!("this file is {what}; save it as plain CSV or .xlsx"))
                .into());
        }
        if start.starts_with(b"PK\x03\x04") {
            let workbook = Workbook::open(input, &origin)?;
            let sheets = workbook
                .sheets(source.sheet.as_deref())
                .map_err(|message| origin.fault(message))?;
            let views = sheets.into_iter().map(View::Sheet).collect();
            return Ok(Self { origin, views, format: Format::Workbook(Box::new(workbook)) });
        }
        let views = DELIMITERS.iter().map(|&(delimiter, _)| View::Split(delimiter)).collect();
        Ok(Self { origin, views, format: Format::Text(Delimited::new(input, &start)) })
    }

    pub(crate) fn origin_of(&self, view: &View) -> Origin {
        match view {
            View::Sheet(sheet) => Origin {
                name: format!("{}, sheet {}", self.origin.name, quoted(sheet)),
                unit: "row",
            },
            _ => self.origin.clone(),
        }
    }

    /// Visits the rows from the first. It may be called again.
    pub(crate) fn scan(&mut self, view: &View, visit: &mut Visitor<'_>) -> Result<(), Error> {
        let origin = self.origin_of(view);
        match (&mut self.format, view) {
            (Format::Text(text), View::Split(delimiter)) => {
                text.scan(Some(*delimiter), &origin, visit)
            }
            (Format::Text(text), _) => text.scan(None, &origin, visit),
            (Format::Workbook(workbook), view) => workbook.scan(view.name(), &origin, visit),
        }
    }

    /// The refusal of a document that holds a fitting table under several views.
    pub(crate) fn ambiguous<'v>(&self, views: impl Iterator<Item = &'v View>) -> Fault {
        let names = listed(&views.map(View::name).collect::<Vec<_>>());
        self.origin.fault(match self.format {
            Format::Text(_) => format!("the delimiter could be any of {names}; put the headers in quotes, or remove the other marks from them"),
            Format::Workbook(_) => format!("several sheets fit: {names}; choose one with --sheet"),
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
            _ => DELIMITERS
                .iter()
                .find(|(delimiter, _)| *self == Self::Split(*delimiter))
                .map_or("none", |(_, name)| name),
        }
    }
}

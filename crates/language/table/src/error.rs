//! Why a table was not read, and where in its file.

use std::{fmt, io};

use hushmath_text::{counted, quoted};

/// How many faults an error spells out. The rest are only counted.
pub(crate) const LISTED_FAULTS: usize = 10;

/// Why a table was not read. Its text is safe to print on a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data is wrong, or can be read in two ways.
    #[error("{}", report(faults, *more))]
    #[non_exhaustive]
    Refused {
        /// The first few faults.
        faults: Vec<Fault>,
        /// How many others were found.
        more: u64,
    },
    /// The input could not be opened or read.
    #[error("cannot read {name}: {cause}; check the path and its permissions")]
    #[non_exhaustive]
    Unreadable {
        /// The input's name.
        name: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The temporary file that holds a large table failed.
    #[error(
        "cannot use a temporary file: {0}; free some disk space, or set TMPDIR to another directory"
    )]
    Temporary(io::Error),
    /// The schema is past the limits, or does not describe the columns given.
    #[error("{0}")]
    Schema(String),
    /// The flag that was given to `Source::stop_when` was set.
    #[doc(hidden)]
    #[error("the reading was stopped")]
    Stopped,
}

impl Error {
    /// Whether this machine failed, so that the same input may succeed on another try.
    pub fn is_io(&self) -> bool {
        matches!(self, Self::Temporary(_))
    }

    /// The faults of a refusal, and none for any other error. A program that reports them as data
    /// takes each one's [`Fault::input`], [`Fault::line`], [`Fault::column`],
    /// [`Fault::header`] and [`Fault::message`], and `more` from [`Error::Refused`].
    #[doc(hidden)]
    pub fn faults(&self) -> &[Fault] {
        if let Self::Refused { faults, .. } = self { faults } else { &[] }
    }

    /// Converts the failure of a sort, which may wrap another error.
    pub(crate) fn of_sort(cause: io::Error) -> Self {
        cause.downcast().unwrap_or_else(Self::Temporary)
    }
}

/// One thing wrong with an input. It displays as its place, its cause and a remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    origin: Box<Origin>,
    line: Option<u64>,
    column: Option<Heading>,
    message: String,
}

impl Fault {
    /// The line of a text file or the row of a sheet, counted from 1. In a Parquet file, row 1 is
    /// the first row of values.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// The column, counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.column.as_ref().map(|heading| heading.index + 1)
    }

    /// The name of the file or table, followed by the sheet's in a workbook.
    #[doc(hidden)]
    pub fn input(&self) -> &str {
        &self.origin.name
    }

    /// The column's header as the input has it, which may not be safe to print.
    #[doc(hidden)]
    pub fn header(&self) -> Option<&str> {
        self.column.as_ref().map(|heading| &*heading.text).filter(|text| !text.is_empty())
    }

    /// The cause and the remedy, without the place.
    #[doc(hidden)]
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Places it on a line. Line 0 is that of a header which is no row, and so is no place.
    pub(crate) fn on(self, line: u64) -> Self {
        Self { line: (line > 0).then_some(line), ..self }
    }

    pub(crate) fn under(self, heading: &Heading) -> Self {
        Self { column: Some(heading.clone()), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin.name)?;
        if let Some(line) = self.line {
            write!(f, ", {} {line}", self.origin.unit)?;
            if self.origin.is_typed {
                f.write_str(" (counting from 1)")?;
            }
        }
        if let Some(Heading { index, text }) = &self.column {
            write!(f, ", column {}", index + 1)?;
            if !text.is_empty() {
                write!(f, " ({})", quoted(text))?;
            }
        }
        write!(f, ": {}", self.message)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Refused { faults: vec![fault], more: 0 }
    }
}

/// The file or sheet that faults are found in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    /// Its name, which is already safe to print.
    pub(crate) name: String,
    /// What messages call its rows: "line" for a text file, and "row" otherwise.
    pub(crate) unit: &'static str,
    /// Whether it is a Parquet file or a frame, whose own programs count rows from 0.
    pub(crate) is_typed: bool,
    /// What lays the schema down, if that is not a job file, which its users could change.
    pub(crate) schema_fixed_by: Option<&'static str>,
}

impl Origin {
    pub(crate) fn typed(self) -> Self {
        Self { unit: "row", is_typed: true, ..self }
    }

    pub(crate) fn fault(&self, message: impl Into<Message>) -> Fault {
        let message = match message.into() {
            Message::Plain(text) => text,
            Message::Mismatch { cause, demand, remedy } => {
                let owner = self.schema_fixed_by.unwrap_or("the job");
                let demand = demand.map(|demand| format!(" {owner} {demand}")).unwrap_or_default();
                let remedy = match self.schema_fixed_by {
                    Some(_) if self.is_typed => "correct the table",
                    Some(_) => "correct the file",
                    None => &remedy,
                };
                format!("{cause}{demand}; {remedy}")
            }
        };
        Fault { origin: Box::new(self.clone()), line: None, column: None, message }
    }
}

/// What a fault says.
pub(crate) enum Message {
    /// The cause and the remedy are the same whoever declared the schema.
    Plain(String),
    /// The data does not fit the schema, and the remedy offers a change to the job file.
    Mismatch {
        cause: String,
        /// What the schema asks for, in words that follow its owner's name, such as "allows 0 to 9".
        demand: Option<String>,
        remedy: String,
    },
}

impl Message {
    pub(crate) fn mismatch(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Message::Mismatch { cause: cause.into(), demand: None, remedy: remedy.into() }
    }

    pub(crate) fn past_limit(cause: impl Into<String>, demand: String, remedy: &str) -> Self {
        Message::Mismatch { cause: cause.into(), demand: Some(demand), remedy: remedy.into() }
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Message::Plain(text.into())
    }
}

/// A column's position in the file, counted from 0, and its header there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Heading {
    pub(crate) index: usize,
    pub(crate) text: String,
}

/// Gathers faults in bounded memory.
#[derive(Default)]
pub(crate) struct Faults {
    listed: Vec<Fault>,
    more: u64,
}

impl Faults {
    /// Lists a fault, or only counts it once the list is full. Its message is built only if it is
    /// listed.
    #[cold]
    pub(crate) fn add(&mut self, fault: impl FnOnce() -> Fault) {
        if self.listed.len() < LISTED_FAULTS {
            self.listed.push(fault());
        } else {
            self.more += 1;
        }
    }

    /// Lists a fault that explains others, or that ended the reading, however many came before.
    pub(crate) fn add_past_limit(&mut self, fault: Fault) {
        self.listed.push(fault);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub(crate) fn into_result(mut self) -> Result<(), Error> {
        if self.is_empty() {
            return Ok(());
        }
        self.listed.sort_by_key(|fault| (fault.line.unwrap_or(u64::MAX), fault.column()));
        Err(Error::Refused { faults: self.listed, more: self.more })
    }
}

fn report(faults: &[Fault], more: u64) -> String {
    let mut lines: Vec<_> = faults.iter().map(Fault::to_string).collect();
    if more > 0 {
        lines.push(format!("and {}", counted(more, "more fault")));
    }
    lines.join("\n")
}

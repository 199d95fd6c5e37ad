//! Where a table comes from, and what its owner says about it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use hushmath_text::printable;

use crate::Error;
use crate::error::Origin;
use crate::spool::Spool;

/// A file, standard input or bytes in memory, with the options for reading it.
#[derive(Clone)]
pub struct Source {
    path: PathBuf,
    bytes: Option<Arc<[u8]>>,
    pub(crate) sheet: Option<String>,
    pub(crate) decimal_mark: Option<DecimalMark>,
    progress: Option<Arc<Progress>>,
}

type Progress = dyn Fn(u64, Option<u64>) + Send + Sync;

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Source {
    /// The file at `path`, or standard input if that is `-`. Its content tells its format.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), bytes: None, sheet: None, decimal_mark: None, progress: None }
    }

    /// The content of a file, which messages call `name`.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: Some(bytes.into().into()), ..Self::new(name.into()) }
    }

    /// Reads this sheet of a workbook. It has no effect on a text file.
    #[must_use]
    pub fn sheet(self, name: impl Into<String>) -> Self {
        Self { sheet: Some(name.into()), ..self }
    }

    /// Says which decimal mark the file uses, rather than leave that to the evidence in it.
    #[must_use]
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }

    /// Reports the bytes read so far, and their total if known. The count never goes back.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    pub(crate) fn origin(&self) -> Origin {
        let name = if self.is_standard_input() {
            "standard input".into()
        } else {
            self.path.to_string_lossy()
        };
        Origin { name: printable(&name).into_owned(), unit: "line" }
    }

    pub(crate) fn open(&self) -> Result<Input<'_>, Error> {
        let (content, total) = match &self.bytes {
            Some(bytes) => (Content::Bytes(bytes), Some(bytes.len() as u64)),
            None if self.is_standard_input() => (Content::stream(io::stdin()), None),
            None => {
                let file = File::open(&self.path).map_err(|cause| self.unreadable(cause))?;
                match file.metadata() {
                    Ok(metadata) if metadata.is_file() => {
                        (Content::File(file), Some(metadata.len()))
                    }
                    _ => (Content::stream(file), None),
                }
            }
        };
        Ok(Input { source: self, content, total, furthest: 0 })
    }

    fn is_standard_input(&self) -> bool {
        self.bytes.is_none() && self.path.as_os_str() == "-"
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        Error::Unreadable { name: self.origin().name, cause }
    }
}

/// Shows nothing of the content.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source")
            .field("path", &self.path)
            .field("sheet", &self.sheet)
            .field("decimal_mark", &self.decimal_mark)
            .finish_non_exhaustive()
    }
}

/// An open source. It can be read more than once, since a late cell may settle an early one.
pub(crate) struct Input<'a> {
    source: &'a Source,
    content: Content<'a>,
    total: Option<u64>,
    furthest: u64,
}

enum Content<'a> {
    Bytes(&'a [u8]),
    File(File),
    /// A pipe or a terminal, and all that it has given.
    Stream {
        stream: Box<dyn Read>,
        seen: Spool,
        ended: bool,
    },
}

impl Content<'_> {
    fn stream(stream: impl Read + 'static) -> Self {
        Self::Stream { stream: Box::new(stream), seen: Spool::default(), ended: false }
    }
}

impl Input<'_> {
    /// Appends the `length` bytes at `offset`, fewer only at the end of the input, and returns
    /// their count. `offset` may not lie beyond what has been read.
    pub(crate) fn read_at(
        &mut self,
        offset: u64,
        length: usize,
        bytes: &mut Vec<u8>,
    ) -> Result<usize, Error> {
        let start = bytes.len();
        let unreadable = |cause| self.source.unreadable(cause);
        match &mut self.content {
            Content::Bytes(all) => {
                let rest = all.get(offset as usize..).unwrap_or_default();
                bytes.extend_from_slice(&rest[..length.min(rest.len())]);
            }
            Content::File(file) => {
                file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
                file.take(length as u64).read_to_end(bytes).map_err(unreadable)?;
            }
            Content::Stream { stream, seen, ended } => {
                let end = offset + length as u64;
                seen.copy(offset..end.min(seen.len()), bytes).map_err(Error::Temporary)?;
                if end > seen.len() && !*ended {
                    let fresh = bytes.len();
                    stream.take(end - seen.len()).read_to_end(bytes).map_err(unreadable)?;
                    seen.append(&bytes[fresh..]).map_err(Error::Temporary)?;
                    *ended = seen.len() < end;
                }
            }
        }
        let read = bytes.len() - start;
        self.furthest = self.furthest.max(offset + read as u64);
        if let Some(report) = &self.source.progress {
            report(self.furthest, self.total);
        }
        Ok(read)
    }
}

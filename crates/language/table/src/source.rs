//! Where a table comes from, and the options for reading it.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hushmath_text::{printable, quoted};

use crate::error::Origin;
use crate::gzip::{self, Unpacked};
use crate::spool::Spool;
use crate::stop::Stop;
use crate::text::encoding_remedy;
use crate::{DecimalMark, Error};

/// What to do about a table that is spread over several files.
pub(crate) const ONE_FILE: &str = "read the partitions as one table, and save that as one file";

/// The most that is copied from a pipe before any of it is checked.
const MAX_STORED_BYTES: u64 = 4 << 30;

/// A file, standard input or bytes in memory, with the options for reading it.
#[derive(Clone)]
pub struct Source {
    path: PathBuf,
    bytes: Option<Arc<[u8]>>,
    #[cfg(feature = "arrow")]
    pub(crate) batches: Option<crate::typed::arrow::Batches>,
    pub(crate) sheet: Option<String>,
    pub(crate) decimal_mark: Option<DecimalMark>,
    pub(crate) encoding: Option<String>,
    pub(crate) keeps_totals: bool,
    schema_fixed_by: Option<&'static str>,
    progress: Option<Arc<Progress>>,
    pub(crate) stop: Stop,
}

type Progress = dyn Fn(u64, Option<u64>) + Send + Sync;

impl Source {
    /// The file at `path`, or standard input if that is `-`. Its content tells its format.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            bytes: None,
            #[cfg(feature = "arrow")]
            batches: None,
            sheet: None,
            decimal_mark: None,
            encoding: None,
            keeps_totals: false,
            schema_fixed_by: None,
            progress: None,
            stop: Stop::default(),
        }
    }

    /// The content of a file, which messages call `name`.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: Some(bytes.into().into()), ..Self::new(name.into()) }
    }

    /// A stream of Arrow's record batches, which messages call `name`. It is streamed, and the first
    /// reading uses it up, also for the clones of this source. It reports no progress.
    #[cfg(feature = "arrow")]
    #[doc(hidden)]
    pub fn from_arrow(
        name: impl Into<String>,
        batches: Box<dyn arrow_array::RecordBatchReader + Send>,
    ) -> Self {
        Self { batches: Some(Arc::new(Some(batches).into())), ..Self::from_bytes(name, []) }
    }

    /// Ends a reading with [`Error::Stopped`] soon after `flag` is set, and any work on the table's rows.
    #[doc(hidden)]
    #[must_use]
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(Some(flag)), ..self }
    }

    /// Reads this sheet of a workbook. It has no effect on other formats.
    #[must_use]
    pub fn sheet(self, name: impl Into<String>) -> Self {
        Self { sheet: Some(name.into()), ..self }
    }

    /// Says which decimal mark the file uses, rather than leave that to the evidence in it.
    #[must_use]
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }

    /// Names the encoding of a text file, by a label of the WHATWG Encoding Standard such as
    /// `windows-1252`. The default is UTF-8, and a byte-order mark wins over either.
    #[must_use]
    pub fn encoding(self, label: impl Into<String>) -> Self {
        Self { encoding: Some(label.into()), ..self }
    }

    /// Reads a row that adds up or averages others as data, rather than refuse it.
    #[must_use]
    pub fn keep_totals(self) -> Self {
        Self { keeps_totals: true, ..self }
    }

    /// The whole text, if it has no more than `limit` bytes. What does not decode becomes U+FFFD.
    #[doc(hidden)]
    pub fn text(&self, limit: u64) -> Result<String, Error> {
        let mut bytes = Vec::new();
        let read = self.open()?.text()?.take(limit + 1).read_to_end(&mut bytes);
        if read.map_err(|cause| self.failure(cause))? as u64 > limit {
            let message = format!(
                "the text passes the limit of {} MiB; check that it is the right file",
                limit >> 20
            );
            return Err(self.origin().fault(message).into());
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Reports the bytes read so far, and their total if known. The count never goes back.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// Has refusals say that `owner`, such as "the pool", lays the schema down. They then offer no
    /// change to a job file.
    #[doc(hidden)]
    #[must_use]
    pub fn schema_fixed_by(self, owner: &'static str) -> Self {
        Self { schema_fixed_by: Some(owner), ..self }
    }

    pub(crate) fn origin(&self) -> Origin {
        let name = if self.is_standard_input() {
            "standard input".into()
        } else {
            self.path.to_string_lossy()
        };
        Origin {
            name: printable(&name).into_owned(),
            unit: "line",
            is_typed: false,
            schema_fixed_by: self.schema_fixed_by,
        }
    }

    pub(crate) fn open(&self) -> Result<Input<'_>, Error> {
        let encoding = self.encoding.as_ref().map(|label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                let message =
                    format!("there is no encoding {}; {}", quoted(label), encoding_remedy());
                self.origin().fault(message)
            })
        });
        let encoding = encoding.transpose()?;
        let (backing, total) = match &self.bytes {
            Some(bytes) => (Backing::Bytes(Cursor::new(bytes)), Some(bytes.len() as u64)),
            None if self.is_standard_input() => (Backing::stream(io::stdin()), None),
            None => {
                let file = File::open(&self.path).map_err(|cause| self.failure(cause))?;
                match file.metadata() {
                    Ok(metadata) if metadata.is_file() => {
                        (Backing::File(file), Some(metadata.len()))
                    }
                    Ok(metadata) if metadata.is_dir() => {
                        let message = format!(
                            "cannot read a folder; give a file in it, or if it is partitioned \
                             Parquet, {ONE_FILE}"
                        );
                        return Err(self.origin().fault(message).into());
                    }
                    _ => (Backing::stream(file), None),
                }
            }
        };
        Ok(Input { source: self, encoding, backing, total, position: 0, furthest: 0 })
    }

    /// Converts a failure to read its [`Input`], which may wrap an error of the spool.
    pub(crate) fn failure(&self, cause: io::Error) -> Error {
        cause
            .downcast()
            .unwrap_or_else(|cause| Error::Unreadable { name: self.origin().name, cause })
    }

    fn is_standard_input(&self) -> bool {
        self.bytes.is_none() && self.path.as_os_str() == "-"
    }
}

/// Shows nothing of the content.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source")
            .field("path", &self.path)
            .field("sheet", &self.sheet)
            .field("decimal_mark", &self.decimal_mark)
            .field("encoding", &self.encoding)
            .field("keeps_totals", &self.keeps_totals)
            .finish_non_exhaustive()
    }
}

/// An open source. It can be read more than once, since a late cell may decide how an early one is
/// read.
pub(crate) struct Input<'a> {
    pub(crate) source: &'a Source,
    encoding: Option<&'static Encoding>,
    backing: Backing<'a>,
    total: Option<u64>,
    position: u64,
    furthest: u64,
}

enum Backing<'a> {
    Bytes(Cursor<&'a [u8]>),
    File(File),
    /// A pipe or a terminal, with a copy of all that has been read from it.
    Stream {
        stream: Box<dyn Read>,
        seen: Spool,
        ended: bool,
    },
}

/// All of a source, to be read in any order.
pub(crate) enum Stored {
    Bytes(Arc<[u8]>),
    File(File),
}

impl Backing<'_> {
    fn stream(stream: impl Read + 'static) -> Self {
        Self::Stream { stream: Box::new(stream), seen: Spool::default(), ended: false }
    }
}

impl Input<'_> {
    /// The first `length` bytes, or all if there are fewer.
    pub(crate) fn start(&mut self, length: u64) -> Result<Vec<u8>, Error> {
        let (source, mut bytes) = (self.source, Vec::new());
        self.rewind()?;
        self.take(length).read_to_end(&mut bytes).map_err(|cause| source.failure(cause))?;
        Ok(bytes)
    }

    pub(crate) fn is_gzipped(&mut self) -> Result<bool, Error> {
        Ok(self.start(gzip::SIGNATURE.len() as u64)? == gzip::SIGNATURE)
    }

    /// The bytes from the start, unpacked if they are gzipped.
    pub(crate) fn content(&mut self) -> Result<Box<dyn Read + '_>, Error> {
        let (is_gzipped, origin) = (self.is_gzipped()?, self.source.origin());
        self.rewind()?;
        Ok(if is_gzipped { Box::new(Unpacked::new(self, origin)) } else { Box::new(self) })
    }

    /// The whole of it. What comes from a pipe is copied to a file that has no name, and cannot be
    /// read from here again.
    pub(crate) fn stored(&mut self) -> Result<Stored, Error> {
        let source = self.source;
        let (stream, seen, ended) = match &mut self.backing {
            Backing::Bytes(_) => {
                return Ok(Stored::Bytes(source.bytes.clone().unwrap_or_default()));
            }
            Backing::File(file) => {
                return file.try_clone().map(Stored::File).map_err(|cause| source.failure(cause));
            }
            Backing::Stream { stream, seen, ended } => (stream, seen, *ended),
        };
        let (mut file, mut chunk) = (tempfile::tempfile().map_err(Error::Temporary)?, Vec::new());
        seen.copy(0..seen.len(), &mut chunk).map_err(Error::Temporary)?;
        let mut rest = stream.take(if ended { 0 } else { MAX_STORED_BYTES });
        while !chunk.is_empty() {
            source.stop.check()?;
            file.write_all(&chunk).map_err(Error::Temporary)?;
            chunk.clear();
            let read = rest.by_ref().take(1 << 20).read_to_end(&mut chunk);
            read.map_err(|cause| source.failure(cause))?;
        }
        if !ended && rest.limit() == 0 {
            let limit = MAX_STORED_BYTES >> 30;
            let message = format!("piped Parquet passes the limit of {limit} GiB; give its path");
            return Err(source.origin().fault(message).into());
        }
        Ok(Stored::File(file))
    }

    /// Reports that the reading has come this far.
    pub(crate) fn reach(&mut self, position: u64) {
        self.furthest = self.furthest.max(position);
        if let Some(report) = &self.source.progress {
            report(self.furthest, self.total);
        }
    }

    /// The text from its start, as UTF-8. Where that is the file's encoding, it is not yet checked.
    pub(crate) fn text(&mut self) -> Result<impl Read, Error> {
        Ok(DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .utf8_passthru(self.encoding.is_none())
            .bom_override(true)
            .strip_bom(true)
            .build(self.content()?))
    }

    fn rewind(&mut self) -> Result<(), Error> {
        self.position = 0;
        match &mut self.backing {
            Backing::Bytes(bytes) => bytes.set_position(0),
            Backing::File(file) => file.rewind().map_err(|cause| self.source.failure(cause))?,
            Backing::Stream { .. } => {}
        }
        Ok(())
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.stop.check_io()?;
        let temporary = |cause| io::Error::other(Error::Temporary(cause));
        let read = match &mut self.backing {
            Backing::Bytes(bytes) => bytes.read(buffer)?,
            Backing::File(file) => file.read(buffer)?,
            Backing::Stream { seen, ended, .. } if *ended || self.position < seen.len() => {
                let (end, mut again) = (self.position + buffer.len() as u64, Vec::new());
                seen.copy(self.position..end.min(seen.len()), &mut again).map_err(temporary)?;
                again.as_slice().read(buffer)?
            }
            Backing::Stream { stream, seen, ended } => {
                let read = stream.read(buffer)?;
                seen.append(&buffer[..read]).map_err(temporary)?;
                *ended = read == 0 && !buffer.is_empty();
                read
            }
        };
        self.position += read as u64;
        self.reach(self.position);
        Ok(read)
    }
}

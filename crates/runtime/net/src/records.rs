//! Records of any length, carried by a stream of chunks that each fit a gRPC message.
//!
//! A record is its length (u64, little-endian) and then its bytes. Where the chunks begin and end
//! means nothing.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use tokio_stream::{Stream, StreamExt};
use tonic::{Code, Status};

/// The most that [`frame`] puts in a chunk: enough for the usual ciphertext, which then needs no
/// joining, and far under gRPC's default limit of 4 MiB.
pub const CHUNK_BYTES: usize = 512 << 10;

/// The chunks of one record, without copying. Chain several for a [`RecordReader`].
pub fn frame(record: Bytes) -> impl Iterator<Item = Bytes> {
    let length = Bytes::copy_from_slice(&(record.len() as u64).to_le_bytes());
    std::iter::once(length).chain(chunks(record))
}

/// Cuts bytes into chunks, without copying. No chunk is empty.
fn chunks(mut bytes: Bytes) -> impl Iterator<Item = Bytes> {
    std::iter::from_fn(move || {
        (!bytes.is_empty()).then(|| bytes.split_to(bytes.len().min(CHUNK_BYTES)))
    })
}

/// Reads back the records that [`frame`] made.
///
/// Errors are statuses, so that a handler can return them and a client can give them to
/// [`Peer::explain`](crate::Peer::explain): the stream's own, `Aborted` for a stream that was cut,
/// and `InvalidArgument` for a record too long or too many. After an error, or a call dropped
/// before it finished, the reader has lost its place and must be dropped too.
#[derive(Debug)]
pub struct RecordReader<S> {
    stream: S,
    unread: Bytes,
}

impl<S: Stream<Item = Result<Bytes, Status>> + Unpin> RecordReader<S> {
    /// Reads from the start of `stream`.
    pub fn new(stream: S) -> Self {
        Self { stream, unread: Bytes::new() }
    }

    /// The next record, which must be there and have at most `max_len` bytes.
    pub async fn next(&mut self, max_len: usize) -> Result<Bytes, Status> {
        let len = self.take(size_of::<u64>()).await?.get_u64_le();
        match usize::try_from(len) {
            Ok(len) if len <= max_len => self.take(len).await,
            _ => Err(FramingError::TooLong { len, max_len }.into()),
        }
    }

    /// Waits for the stream to end, which it must do here.
    pub async fn finish(mut self) -> Result<(), Status> {
        if self.fill().await? { Err(FramingError::Trailing.into()) } else { Ok(()) }
    }

    /// Takes the next `len` bytes. They are copied once if they span chunks, and otherwise not at
    /// all.
    async fn take(&mut self, len: usize) -> Result<Bytes, Status> {
        let mut gathered = Vec::new();
        while gathered.len() < len {
            if !self.fill().await? {
                return Err(FramingError::Truncated.into());
            }
            let missing = len - gathered.len();
            let piece = self.unread.split_to(missing.min(self.unread.len()));
            if piece.len() == len {
                return Ok(piece);
            }
            gathered.try_reserve_exact(missing).map_err(|_| {
                Status::resource_exhausted(format!("no memory for a record of {len} bytes"))
            })?;
            gathered.extend_from_slice(&piece);
        }
        Ok(gathered.into())
    }

    /// Waits until there are unread bytes, or returns false at the end of the stream.
    async fn fill(&mut self) -> Result<bool, Status> {
        while self.unread.is_empty() {
            match self.stream.next().await {
                Some(chunk) => self.unread = chunk?,
                None => return Ok(false),
            }
        }
        Ok(true)
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FramingError {
    #[error("the stream ended before all its records had arrived")]
    Truncated,
    #[error("a record has {len} bytes where at most {max_len} are expected")]
    TooLong { len: u64, max_len: usize },
    #[error("the stream goes on after its last record")]
    Trailing,
}

impl From<FramingError> for Status {
    fn from(framing: FramingError) -> Self {
        let code = match framing {
            FramingError::Truncated => Code::Aborted,
            FramingError::TooLong { .. } | FramingError::Trailing => Code::InvalidArgument,
        };
        let mut status = Self::new(code, framing.to_string());
        status.set_source(Arc::new(framing));
        status
    }
}

//! Streams of records, as the blocking code that makes and uses them sees them.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::pin::Pin;

use bytes::Bytes;
use hushmath_net::{CHUNK_BYTES, Peer, RecordReader, frame};
use hushmath_proto::{Chunk, Upload, UploadHeader};
use tempfile::SpooledTempFile;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::{Response, Status, Streaming};

use crate::threads::{blocking, wait};
use crate::{Error, Result};

/// A consumer of records, which takes them one at a time.
pub type Sink<'a> = dyn FnMut(Vec<u8>) -> Result<()> + 'a;
/// The result of a gRPC method.
pub type RpcResult<T> = Result<Response<T>, Status>;
/// A gRPC response stream.
pub type Streamed<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// The size limit of a message that is not part of a stream. It fits a job with 2,000 participants.
pub const LONGEST_MESSAGE: usize = hushmath_job::MAX_CANONICAL_BYTES + (1 << 20);
/// How many chunks a producer may be ahead of its link.
const CHUNKS_AHEAD: usize = 8;
const REPLY_BYTES_IN_MEMORY: usize = 8 << 20;

/// A stream of records from a peer. Its methods block.
pub struct Incoming {
    reader: RecordReader<Streamed<Bytes>>,
    /// The daemon that was dialled, if this is its reply.
    peer: Option<Peer>,
    longest: usize,
}

impl Incoming {
    /// The records that a daemon replies with, each of at most `longest` bytes.
    pub fn reply(peer: &Peer, chunks: Streaming<Chunk>, longest: usize) -> Self {
        let bytes: Streamed<Bytes> = Box::pin(chunks.map(|chunk| chunk.map(|chunk| chunk.data)));
        Incoming { reader: RecordReader::new(bytes), peer: Some(peer.clone()), longest }
    }

    /// Like [`Incoming::reply`], but takes in all of the reply first, up to `most` bytes. How it is
    /// then read tells the daemon nothing. A long one goes to a file with no name in `folder`.
    pub fn whole_reply(
        peer: &Peer,
        mut chunks: Streaming<Chunk>,
        longest: usize,
        folder: &Path,
        most: u64,
    ) -> Result<Self> {
        let failed = |error| {
            Error::temporary(format!(
                "cannot keep the reply in a temporary file in the home: {error}"
            ))
            .with_remedy("free some room on its disk")
        };
        let (mut file, mut length) = (SpooledTempFile::new_in(REPLY_BYTES_IN_MEMORY, folder), 0);
        while let Some(chunk) =
            wait(chunks.message()).map_err(|status| explain(Some(peer), status))?
        {
            length += chunk.data.len() as u64;
            if length > most {
                return Err(Error::malformed(peer.name(), "a longer reply than the job can have"));
            }
            file.write_all(&chunk.data).map_err(failed)?;
        }
        file.rewind().map_err(failed)?;
        let next = move || {
            let mut chunk = Vec::new();
            match (&mut file).take(CHUNK_BYTES as u64).read_to_end(&mut chunk) {
                Ok(0) => None,
                read => Some(read.map(|_| chunk.into()).map_err(|error| failed(error).into())),
            }
        };
        let bytes: Streamed<Bytes> = Box::pin(tokio_stream::iter(std::iter::from_fn(next)));
        Ok(Incoming { reader: RecordReader::new(bytes), peer: Some(peer.clone()), longest })
    }

    /// Reads the header of an upload. Its records are refused until [`Incoming::limit`] is called.
    pub async fn upload(mut messages: Streaming<Upload>) -> Result<(UploadHeader, Self)> {
        let first = messages.message().await?.unwrap_or_default();
        let header = first
            .header
            .ok_or_else(|| Error::malformed("the caller", "an upload without a header"))?;
        let rest = messages.map(|message| message.map(|message| message.data));
        let bytes: Streamed<Bytes> = Box::pin(tokio_stream::once(Ok(first.data)).chain(rest));
        Ok((header, Incoming { reader: RecordReader::new(bytes), peer: None, longest: 0 }))
    }

    /// Allows records of up to `longest` bytes.
    pub fn limit(self, longest: usize) -> Self {
        Incoming { longest, ..self }
    }

    /// What messages call the peer.
    pub fn sender(&self) -> &str {
        self.peer.as_ref().map_or("the caller", Peer::name)
    }

    /// Reads the next record, which must be there.
    pub fn next_record(&mut self) -> Result<Bytes> {
        wait(self.receive())
    }

    /// Like [`Incoming::next_record`], but without blocking. If it is dropped early, the stream has
    /// lost its place.
    pub async fn receive(&mut self) -> Result<Bytes> {
        self.reader.next(self.longest).await.map_err(|status| explain(self.peer.as_ref(), status))
    }

    /// Reads the next record as a protobuf message.
    pub fn message<M: prost::Message + Default>(&mut self) -> Result<M> {
        M::decode(self.next_record()?).map_err(|error| self.malformed(error))
    }

    /// An error that blames the sender for `what`.
    pub fn malformed(&self, what: impl std::fmt::Display) -> Error {
        Error::malformed(self.sender(), what)
    }

    /// Checks that nothing follows.
    pub fn finish(self) -> Result<()> {
        wait(self.reader.finish()).map_err(|status| explain(self.peer.as_ref(), status))
    }

    /// Reads the rest of the stream, which must have `count` records.
    pub fn exactly(mut self, count: usize) -> Result<Vec<Bytes>> {
        let records = (0..count).map(|_| self.next_record()).collect::<Result<_>>()?;
        self.finish().map(|()| records)
    }

    /// Reads the rest of the stream, which must have one record.
    pub fn only(mut self) -> Result<Bytes> {
        let record = self.next_record()?;
        self.finish().map(|()| record)
    }
}

/// Streams the records that `produce` makes as a response. If it fails, its error ends the stream.
pub fn reply(
    produce: impl FnOnce(&mut Sink<'_>) -> Result<()> + Send + 'static,
) -> Streamed<Chunk> {
    let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
    tokio::task::spawn_blocking(move || {
        if let Err(error) = produce(&mut |record| send(&sender, record, |data| Ok(Chunk { data })))
        {
            // If nobody is listening, nobody needs to know.
            let _ = sender.blocking_send(Err(error.into()));
        }
    });
    Box::pin(ReceiverStream::new(receiver))
}

/// Sends the records that `produce` makes through `call`.
pub async fn upload<T, F: Future<Output = Result<T>>>(
    header: UploadHeader,
    produce: impl FnOnce(&mut Sink<'_>) -> Result<()> + Send + 'static,
    call: impl FnOnce(ReceiverStream<Upload>) -> F,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
    let producer = blocking(move || {
        let _ = sender.blocking_send(Upload { header: Some(header), data: Bytes::new() });
        let produced =
            produce(&mut |record| send(&sender, record, |data| Upload { header: None, data }));
        // A producer that stopped because the call did has nothing to add to the call's error.
        if sender.is_closed() { Ok(()) } else { produced }
    });
    let mut call = std::pin::pin!(call(ReceiverStream::new(receiver)));
    tokio::select! {
        biased;
        produced = producer => match produced {
            Ok(()) => call.await,
            Err(error) => Err(error),
        },
        answer = &mut call => answer,
    }
}

fn send<T>(sender: &mpsc::Sender<T>, record: Vec<u8>, wrap: impl Fn(Bytes) -> T) -> Result<()> {
    frame(record.into()).try_for_each(|chunk| {
        sender.blocking_send(wrap(chunk)).map_err(|_| Error::temporary("the link was closed"))
    })
}

fn explain(peer: Option<&Peer>, status: Status) -> Error {
    match peer {
        Some(peer) => Error::from_status(status, |status| peer.explain(status).into()),
        None => status.into(),
    }
}

/// Unwraps a daemon's response, or turns its failure into an error that names the daemon.
pub fn response_of<T>(peer: &Peer, response: RpcResult<T>) -> Result<T> {
    response.map(Response::into_inner).map_err(|status| explain(Some(peer), status))
}

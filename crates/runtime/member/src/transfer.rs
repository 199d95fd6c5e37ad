//! Streams of records, as the blocking code that makes and uses them sees them.

use std::pin::Pin;

use bytes::Bytes;
use hushmath_net::{Peer, RecordReader, frame};
use hushmath_proto::{Chunk, Upload, UploadHeader};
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
const CHUNKS_AHEAD: usize = 16;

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
        wait(self.reader.next(self.longest)).map_err(|status| explain(self.peer.as_ref(), status))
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
    reply_ahead(CHUNKS_AHEAD, produce)
}

/// Like [`reply`], for a producer that may be so many `chunks` ahead of its link.
pub fn reply_ahead(
    chunks: usize,
    produce: impl FnOnce(&mut Sink<'_>) -> Result<()> + Send + 'static,
) -> Streamed<Chunk> {
    let (sender, receiver) = mpsc::channel(chunks);
    tokio::task::spawn_blocking(move || {
        if let Err(error) = produce(&mut |record| send(&sender, record, |data| Ok(Chunk { data })))
        {
            // If nobody is listening, nobody needs to know.
            let _ = sender.blocking_send(Err(error.into()));
        }
    });
    Box::pin(ReceiverStream::new(receiver))
}

/// Begins an upload whose caller also reads the response as it goes. It gives a sink for the records,
/// which blocks once it is so many `chunks` ahead, and the stream to call with.
pub fn open_upload(
    header: UploadHeader,
    chunks: usize,
) -> (impl FnMut(Vec<u8>) -> Result<()>, ReceiverStream<Upload>) {
    let (sender, receiver) = mpsc::channel(1 + chunks);
    let _ = sender.try_send(Upload { header: Some(header), data: Bytes::new() });
    let sink = move |record| send(&sender, record, |data| Upload { header: None, data });
    (sink, ReceiverStream::new(receiver))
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

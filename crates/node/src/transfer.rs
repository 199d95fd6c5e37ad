//! Streams of records, as the blocking code that makes and uses them sees them.

use std::pin::Pin;

use bytes::Bytes;
use hushmath_net::{Peer, RecordReader, frame};
use hushmath_proto::{Chunk, Upload, UploadHeader};
use rayon::prelude::*;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::{Response, Status, Streaming};

use crate::{Error, Result};

/// Takes records one at a time.
pub(crate) type Sink<'a> = dyn FnMut(Vec<u8>) -> Result<()> + 'a;
/// What a service's method gives.
pub(crate) type Answer<T> = Result<Response<T>, Status>;
pub(crate) type Streamed<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// The longest message that is not a stream's: a job, with 2,000 participants.
pub(crate) const LONGEST_MESSAGE: usize = hushmath_job::MAX_CANONICAL_BYTES + (1 << 20);
/// How many chunks a producer may be ahead of its link.
const CHUNKS_AHEAD: usize = 16;

/// Runs `work` on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::temporary(format!("work was cut short: {error}")))?
}

/// Waits for `future` from inside [`blocking`].
pub(crate) fn wait<F: Future>(future: F) -> F::Output {
    Handle::current().block_on(future)
}

/// Does some work that waits for peers, a thread to an item, from inside [`blocking`].
pub(crate) fn side_by_side<T: Send, U: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Vec<Result<U>> {
    let runtime = Handle::current();
    let work = &|item| {
        let _inside = runtime.enter();
        work(item)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            items.into_iter().map(|item| scope.spawn(move || work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|_| Err(Error::bug("a thread failed"))))
            .collect()
    })
}

/// Runs of indices, each enough to keep every thread busy.
pub(crate) fn batches(count: u64) -> impl Iterator<Item = std::ops::Range<u64>> {
    let step = 4 * rayon::current_num_threads();
    (0..count).step_by(step).map(move |start| start..count.min(start + step as u64))
}

/// Makes `count` items on every thread, a batch at a time, and hands them to `take` in order.
pub(crate) fn in_batches<T: Send>(
    count: u64,
    make: impl Fn(u64) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    batches(count).try_for_each(|batch| {
        let made: Vec<T> = batch.into_par_iter().map(&make).collect::<Result<_>>()?;
        made.into_iter().try_for_each(&mut take)
    })
}

/// Records from a peer. Its methods block.
pub(crate) struct Incoming {
    reader: RecordReader<Streamed<Bytes>>,
    /// The daemon that was dialled, if this is its reply.
    peer: Option<Peer>,
    longest: usize,
}

impl Incoming {
    pub(crate) fn reply(peer: &Peer, chunks: Streaming<Chunk>, longest: usize) -> Self {
        let bytes: Streamed<Bytes> = Box::pin(chunks.map(|chunk| chunk.map(|chunk| chunk.data)));
        Incoming { reader: RecordReader::new(bytes), peer: Some(peer.clone()), longest }
    }

    /// The header of an upload, and its records once [`Incoming::limit`] allows any.
    pub(crate) async fn upload(mut messages: Streaming<Upload>) -> Result<(UploadHeader, Self)> {
        let first = messages.message().await?.unwrap_or_default();
        let header = first
            .header
            .ok_or_else(|| Error::malformed("the caller", "an upload without a header"))?;
        let rest = messages.map(|message| message.map(|message| message.data));
        let bytes: Streamed<Bytes> = Box::pin(tokio_stream::once(Ok(first.data)).chain(rest));
        Ok((header, Incoming { reader: RecordReader::new(bytes), peer: None, longest: 0 }))
    }

    pub(crate) fn limit(self, longest: usize) -> Self {
        Incoming { longest, ..self }
    }

    pub(crate) fn sender(&self) -> &str {
        self.peer.as_ref().map_or("the caller", Peer::name)
    }

    pub(crate) fn next(&mut self) -> Result<Bytes> {
        wait(self.reader.next(self.longest)).map_err(|status| explain(self.peer.as_ref(), status))
    }

    pub(crate) fn message<M: prost::Message + Default>(&mut self) -> Result<M> {
        M::decode(self.next()?).map_err(|error| self.malformed(error))
    }

    /// Blames the sender.
    pub(crate) fn malformed(&self, what: impl std::fmt::Display) -> Error {
        Error::malformed(self.sender(), what)
    }

    /// Checks that nothing follows.
    pub(crate) fn finish(self) -> Result<()> {
        wait(self.reader.finish()).map_err(|status| explain(self.peer.as_ref(), status))
    }

    /// The one record that the stream has.
    pub(crate) fn only(mut self) -> Result<Bytes> {
        let record = self.next()?;
        self.finish().map(|()| record)
    }
}

/// The records that `produce` makes, as a reply. Its failure ends the stream.
pub(crate) fn reply(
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
pub(crate) async fn upload<T, F: Future<Output = Result<T>>>(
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
        Some(peer) => peer.explain(status).into(),
        None => status.into(),
    }
}

/// A daemon's answer, or its failure in the user's words.
pub(crate) fn answer<T>(peer: &Peer, response: Answer<T>) -> Result<T> {
    response.map(Response::into_inner).map_err(|status| peer.explain(status).into())
}

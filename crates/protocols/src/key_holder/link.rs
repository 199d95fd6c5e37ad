//! The stream over which the server and the key holder take turns, when they compare values.

use bytes::Bytes;
use hushmath_daemon::Session;
use hushmath_member::threads::wait;
use hushmath_member::transfer::Incoming;
use hushmath_member::{Error, Result};
use hushmath_net::{CHUNK_BYTES, frame};
use hushmath_twoparty::{BYTES_AHEAD, Channel, LONGEST_MESSAGE, LinkError, MESSAGES_AHEAD};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::KeyHolderProtocol;

/// How many jobs a server takes through their detour at once. Each uses every core, and a second one
/// keeps a short job from waiting for a long one.
pub(crate) const DETOURS_AT_ONCE: usize = 2;

/// Both sides send before they receive, so each must be able to queue this many chunks. A message
/// takes one for its length, and its last one may be short.
const CHUNKS_AHEAD: usize = BYTES_AHEAD / CHUNK_BYTES + 2 * MESSAGES_AHEAD;

/// A bound on the bytes of a message, which is a ciphertext or a batch of oblivious transfers.
pub(super) fn longest_message(protocol: &dyn KeyHolderProtocol) -> usize {
    protocol.longest_record().max(LONGEST_MESSAGE)
}

/// The queue of what one side sends. An error ends the stream.
pub(super) type Outbox = mpsc::Sender<Result<Bytes, Status>>;

/// A queue, and the stream that its chunks come out of.
pub(super) fn outbox() -> (Outbox, ReceiverStream<Result<Bytes, Status>>) {
    let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
    (sender, ReceiverStream::new(receiver))
}

/// One side of the stream. Its methods block, but only until the job ends or the daemon stops.
pub(crate) struct Link<'a> {
    pub(super) session: &'a Session,
    /// What messages call the other side.
    pub peer: &'static str,
    pub(super) outbox: &'a Outbox,
    pub(super) incoming: Incoming,
    /// This is told the bytes of each message.
    pub(super) progress: &'a dyn Fn(u64) -> Result<()>,
    /// The error behind the last [`LinkError`], with its kind and its remedy.
    pub failure: Option<Error>,
}

impl Link<'_> {
    pub(super) fn send_record(&mut self, record: Vec<u8>) -> Result<()> {
        (self.progress)(record.len() as u64)?;
        wait(self.session.unless_abandoned(async {
            for chunk in frame(record.into()) {
                if self.outbox.send(Ok(chunk)).await.is_err() {
                    // A peer that has stopped listening says why at the end of what it sent.
                    for _ in 0..CHUNKS_AHEAD {
                        self.incoming.receive().await?;
                    }
                    return Err(Error::temporary("the link was closed"));
                }
            }
            Ok(())
        }))
    }

    fn receive_record(&mut self) -> Result<Bytes> {
        let record = wait(self.session.unless_abandoned(self.incoming.receive()))?;
        (self.progress)(record.len() as u64).map(|()| record)
    }

    fn failed(&mut self, error: Error) -> LinkError {
        LinkError(self.failure.insert(error).to_string())
    }
}

impl Channel for &mut Link<'_> {
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError> {
        self.send_record(message).map_err(|error| self.failed(error))
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        self.receive_record().map_err(|error| self.failed(error))
    }
}

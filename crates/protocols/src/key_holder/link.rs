//! The stream over which the server and the key holder take turns, when they compare values.

use bytes::Bytes;
use hushmath_member::transfer::{Incoming, Sink};
use hushmath_member::{Error, Result};
use hushmath_net::CHUNK_BYTES;
use hushmath_twoparty::{BYTES_AHEAD, Channel, LONGEST_MESSAGE, LinkError, MESSAGES_AHEAD};

use super::KeyHolderProtocol;

/// How many jobs a server takes through their detour at once. Each uses every core, and a second one
/// keeps a short job from waiting for a long one.
pub(crate) const DETOURS_AT_ONCE: usize = 2;

/// Both sides send before they receive, so each must be able to queue this many chunks. A message
/// takes one for its length, and its last one may be short.
pub(super) const CHUNKS_AHEAD: usize = BYTES_AHEAD / CHUNK_BYTES + 2 * MESSAGES_AHEAD;

/// A bound on the bytes of a message, which is a ciphertext or a batch of oblivious transfers.
pub(super) fn longest_message(protocol: &dyn KeyHolderProtocol) -> usize {
    protocol.longest_record().max(LONGEST_MESSAGE)
}

/// One side of the stream. Its methods block.
pub(crate) struct Link<'a> {
    /// What messages call the other side.
    peer: &'static str,
    outgoing: &'a mut Sink<'a>,
    incoming: &'a mut Incoming,
    /// This is told the bytes of each message, and fails if the job is to stop.
    progress: &'a dyn Fn(u64) -> Result<()>,
    failure: Option<Error>,
}

impl<'a> Link<'a> {
    pub(super) fn new(
        peer: &'static str,
        outgoing: &'a mut Sink<'a>,
        incoming: &'a mut Incoming,
        progress: &'a dyn Fn(u64) -> Result<()>,
    ) -> Self {
        Link { peer, outgoing, incoming, progress, failure: None }
    }

    /// What messages call the other side.
    pub(crate) fn peer(&self) -> &'static str {
        self.peer
    }

    /// The error behind the last [`LinkError`], with its kind and its remedy.
    pub(crate) fn failure(&mut self) -> Error {
        self.failure.take().unwrap_or_else(|| Error::temporary("the link was closed"))
    }

    fn failed(&mut self, error: Error) -> LinkError {
        LinkError(self.failure.insert(error).to_string())
    }

    /// A peer that has stopped listening says why at the end of what it sent.
    fn why_closed(&mut self, closed: Error) -> Error {
        (0..CHUNKS_AHEAD).find_map(|_| self.incoming.next_record().err()).unwrap_or(closed)
    }
}

impl Channel for &mut Link<'_> {
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError> {
        let sent = (self.progress)(message.len() as u64)
            .and_then(|()| (self.outgoing)(message).map_err(|closed| self.why_closed(closed)));
        sent.map_err(|error| self.failed(error))
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        let received = self.incoming.next_record();
        let received =
            received.and_then(|message| (self.progress)(message.len() as u64).map(|()| message));
        received.map_err(|error| self.failed(error))
    }
}

//! What carries messages between the two sides.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use crate::LinkError;

/// No message is longer, except that a ciphertext travels whole. That takes at most
/// [`ciphertext_bytes`](hushmath_bfv::Parameters::ciphertext_bytes) + 64 bytes.
pub const LONGEST_MESSAGE: usize = 1 << 20;

/// How many unread messages a [`Channel`] must hold in each direction before `send` may block.
pub const MESSAGES_AHEAD: usize = 64;

/// How many unread bytes a [`Channel`] must hold in each direction before `send` may block.
pub const BYTES_AHEAD: usize = 16 << 20;

/// An ordered and reliable link to the other side. The caller authenticates and encrypts it.
///
/// Both sides often send at once, so `send` may wait for the peer to receive only if the unread
/// messages, with the new one, would exceed [`MESSAGES_AHEAD`] or [`BYTES_AHEAD`]. A side sends more
/// than that only while its peer is receiving. A message of any length must get through in the end.
pub trait Channel {
    /// Sends one message, and does not hold it back for later ones.
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError>;

    /// Waits for the peer's next message.
    fn receive(&mut self) -> Result<Bytes, LinkError>;
}

impl<C: Channel + ?Sized> Channel for &mut C {
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError> {
        (**self).send(message)
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        (**self).receive()
    }
}

/// A [`Channel`] to another thread, which buffers no more than it must.
#[derive(Debug)]
pub struct LocalChannel {
    outgoing: Arc<Pipe>,
    incoming: Arc<Pipe>,
}

/// The two ends of a link in memory, for examples, tests and benchmarks.
pub fn local_channels() -> [LocalChannel; 2] {
    let (there, back) = (Arc::<Pipe>::default(), Arc::<Pipe>::default());
    [
        LocalChannel { outgoing: there.clone(), incoming: back.clone() },
        LocalChannel { outgoing: back, incoming: there },
    ]
}

#[derive(Debug, Default)]
struct Pipe {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Queue {
    messages: VecDeque<Vec<u8>>,
    closed: bool,
}

impl Pipe {
    /// Locks the queue once it is `ready` or closed. The other end wakes when the lock is released.
    fn when(&self, ready: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let queue = self.changed.wait_while(queue, |queue| !queue.closed && !ready(queue));
        self.changed.notify_all();
        queue.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Channel for LocalChannel {
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError> {
        let mut queue = self.outgoing.when(|Queue { messages, .. }| {
            let bytes = messages.iter().map(Vec::len).sum::<usize>() + message.len();
            messages.is_empty() || (messages.len() < MESSAGES_AHEAD && bytes <= BYTES_AHEAD)
        });
        // As on a socket, a peer that has left is noticed only once its last messages are read.
        if !queue.closed {
            queue.messages.push_back(message);
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        let message = self.incoming.when(|queue| !queue.messages.is_empty()).messages.pop_front();
        message.map(Bytes::from).ok_or_else(|| LinkError("the peer is gone".into()))
    }
}

impl Drop for LocalChannel {
    fn drop(&mut self) {
        self.outgoing.when(|_| true).closed = true;
        self.incoming.when(|_| true).closed = true;
    }
}

//! The two exchanges that start the extension in both directions.

use rand::{CryptoRng, Rng};
use subtle::Choice;
use zeroize::Zeroizing;

use super::extension::{Receiver, Sender, TREES, Trees};
use super::tree::{self, DEPTH};
use super::{Domain, base};
use crate::error::check_length;
use crate::kernel::Streams;
use crate::{Error, Result, Side};

/// The first message has a digest of the terms, the base sender's point and the base receiver's.
const GREETING_BYTES: usize = 32 * (2 + 2 * base::TRANSFERS);

const TREES_BYTES: usize = TREES * size_of::<tree::Message>();

/// What each side sends before its first batch of transfers.
pub(crate) const SETUP_BYTES: usize = GREETING_BYTES + TREES_BYTES;

/// A side that has made its first message.
pub(super) struct Greeted {
    side: Side,
    terms: Domain,
    greeting: Vec<u8>,
    delta: Zeroizing<u128>,
    base_sender: base::Sender,
    base_receiver: base::Receiver,
}

/// A side that awaits its peer's trees.
pub(super) struct Keyed {
    domain: Domain,
    delta: Zeroizing<u128>,
    keys: Zeroizing<Vec<u128>>,
}

impl Greeted {
    /// Returns the first message too. `terms` covers all that the sides must agree on.
    pub(super) fn new(side: Side, terms: Domain, rng: &mut impl CryptoRng) -> (Self, Vec<u8>) {
        let (start, delta) = (terms.of_side(side), Zeroizing::new(rng.random::<u128>()));
        let (base_sender, point) = base::Sender::new(rng);
        let (base_receiver, pairs) = base::Receiver::new(&start, !*delta, rng);
        let digest: [u8; 32] = start.hash("greeting", &[]);
        let greeting = [&digest, &point, pairs.as_flattened().as_flattened()].concat();
        (
            Self { side, terms, greeting: greeting.clone(), delta, base_sender, base_receiver },
            greeting,
        )
    }

    /// Reads the peer's first message, and returns the second one.
    pub(super) fn answer(
        self,
        theirs: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Result<(Keyed, Receiver, Vec<u8>)> {
        check_length(theirs, GREETING_BYTES)?;
        let (fields, start) = (theirs.as_chunks::<32>().0, self.terms.of_side(self.side.other()));
        if fields[0] != start.hash("greeting", &[]) {
            return Err(Error::Malformed("it is for another side, context, moduli or version"));
        }
        let session = self.terms.within("session", &self.side.order(&self.greeting[..], theirs));
        // Each direction is named after the side that grows its trees.
        let (mine, peers) = (session.of_side(self.side), session.of_side(self.side.other()));
        let pairs = self.base_sender.keys(&start, &mine, fields[2..].as_chunks().0)?;
        let keys = self.base_receiver.keys(&peers, &fields[1])?;
        let (mut streams, mut message) = (Vec::new(), Vec::new());
        for (index, pairs) in pairs.as_chunks().0.iter().enumerate() {
            let (seeds, tree) = tree::grow(&of_tree(&mine, index), pairs, rng);
            streams.push(Streams::new(&seeds));
            message.extend(tree.as_flattened().iter().flat_map(|block| block.to_le_bytes()));
        }
        let receiver = Receiver(Trees::new(mine.within("trees", &[&message]), streams));
        Ok((Keyed { domain: peers, delta: self.delta, keys }, receiver, message))
    }
}

impl Keyed {
    /// Reads and checks the peer's second message.
    pub(super) fn finish(self, message: &[u8]) -> Result<Sender> {
        check_length(message, TREES_BYTES)?;
        let trees = message.as_chunks().0.as_chunks().0.iter().zip(self.keys.as_chunks().0);
        // Every tree is checked before a failure is acted on, so that timing does not show which.
        let (mut streams, mut consistent) = (Vec::new(), Choice::from(1));
        for (index, (tree, keys)) in trees.enumerate() {
            let missing = (*self.delta >> (DEPTH * index)) as u8 & 0xf;
            let (seeds, passed) = tree::rebuild(
                &of_tree(&self.domain, index),
                keys,
                missing,
                &tree.map(tree::blocks),
            );
            streams.push(Streams::new(&seeds));
            consistent &= passed;
        }
        if !bool::from(consistent) {
            return Err(Error::CheckFailed);
        }
        let trees = Trees::new(self.domain.within("trees", &[message]), streams);
        Ok(Sender::new(trees, *self.delta))
    }
}

fn of_tree(domain: &Domain, index: usize) -> Domain {
    domain.within("tree", &[&[index as u8]])
}

//! Preprocessed material, each piece of which can be taken once.

use zeroize::{Zeroize, Zeroizing};

use crate::share::{Shares, collect_zeroizing};
use crate::{Field, Share};

/// Shares of random a and b, and of c = a·b.
#[derive(Default)]
pub(crate) struct Triple {
    pub(crate) a: Share,
    pub(crate) b: Share,
    pub(crate) c: Share,
}

/// A shared random value that its owner knows.
#[derive(Default)]
pub(crate) struct Mask {
    pub(crate) share: Share,
    /// The mask's value. It is zero for every player except the owner.
    pub(crate) value: Field,
}

/// How many runs meet a demand. A run is what the slots of a ciphertext yield.
pub struct Runs {
    /// Those of triples, which also give the bits.
    pub triples: u64,
    /// Those of each player's masks.
    pub masks: Vec<u64>,
}

/// Fresh material, whose triples may be wrong.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) kept: Zeroizing<Vec<Triple>>,
    /// A triple to sacrifice for each one that is kept.
    pub(crate) spent: Zeroizing<Vec<Triple>>,
    /// Owners with their masks. An owner's share is still the whole value.
    pub(crate) masks: Vec<(usize, Shares)>,
}

/// A supply of preprocessed items. Its batches never grow, so the allocator never moves a secret.
#[derive(Default)]
pub(crate) struct Stock<T: Zeroize> {
    batches: Vec<Zeroizing<Vec<T>>>,
    count: usize,
}

impl<T: Zeroize + Default> Stock<T> {
    pub(crate) fn add(&mut self, batch: Zeroizing<Vec<T>>) {
        self.count += batch.len();
        self.batches.push(batch);
    }

    /// How many more it would take to have `wanted`.
    pub(crate) fn shortfall(&self, wanted: u64) -> u64 {
        wanted.saturating_sub(self.count as u64)
    }

    /// Removes `count` pieces, which the caller has made sure are there.
    pub(crate) fn take(&mut self, count: usize) -> Zeroizing<Vec<T>> {
        let mut taken = collect_zeroizing(count, []);
        while taken.len() < count
            && let Some(batch) = self.batches.last_mut()
        {
            let kept = batch.len().saturating_sub(count - taken.len());
            taken.extend(batch[kept..].iter_mut().map(std::mem::take));
            batch.truncate(kept);
            self.batches.pop_if(|batch| batch.is_empty());
        }
        self.count -= taken.len();
        taken
    }
}

impl Zeroize for Triple {
    fn zeroize(&mut self) {
        [&mut self.a, &mut self.b, &mut self.c].into_iter().for_each(Zeroize::zeroize);
    }
}

impl Zeroize for Mask {
    fn zeroize(&mut self) {
        self.share.zeroize();
        self.value.zeroize();
    }
}

//! The keys that an upload opens with.
//!
//! Each plaintext prime is an instance of its own. For each that it has an input under, a party
//! uploads one list of [`Part`]s. Its ciphertexts come after them all.

use hushmath_bfv::Rotation;
use hushmath_job::Job;
use hushmath_keyholder::EvaluationKeys;
use hushmath_mkbfv::Parameters;
use hushmath_net::SEALING_BYTES;

use super::Mkbfv;
use crate::front::Uploads;
use crate::hash::hash;
use crate::roster::Roster;
use crate::{Error, Result};

/// Of the parcels for receivers and proxies.
pub(super) const PARCEL: &str = "mkbfv delegation 1";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Public,
    Relinearization,
    Rotation(Rotation),
    /// Sealed to the receiver.
    Mask {
        receiver: usize,
    },
    /// Sealed to the proxy.
    Share {
        receiver: usize,
        proxy: usize,
    },
}

impl Part {
    pub(super) fn list(job: &Job, keys: &EvaluationKeys) -> Vec<Part> {
        let mut parts = vec![Part::Public];
        parts.extend(keys.relinearization.then_some(Part::Relinearization));
        parts.extend(keys.rotations.iter().copied().map(Part::Rotation));
        for receiver in 0..job.receivers().len() {
            parts.push(Part::Mask { receiver });
            parts.extend((0..job.proxies()).map(|proxy| Part::Share { receiver, proxy }));
        }
        parts
    }

    pub(super) fn bytes(self, parameters: &Parameters) -> usize {
        match self {
            Part::Public => parameters.public_key_bytes(),
            Part::Relinearization => parameters.relinearization_key_bytes(),
            Part::Rotation(_) => parameters.rotation_key_bytes(),
            Part::Mask { .. } => parameters.masking_key_bytes() + SEALING_BYTES,
            Part::Share { .. } => parameters.proxy_key_bytes() + SEALING_BYTES,
        }
    }
}

impl Mkbfv {
    /// With their primes, in the order of the upload.
    pub(super) fn parts_of(&self, party: usize) -> impl Iterator<Item = (usize, Part)> {
        let lists = self.parts.iter().enumerate().take(self.sizing.layout.primes_of(party));
        lists.flat_map(|(prime, parts)| parts.iter().map(move |&part| (prime, part)))
    }

    pub(super) fn key_records(&self, party: usize) -> u64 {
        self.parts[..self.sizing.layout.primes_of(party)].iter().map(Vec::len).sum::<usize>() as u64
    }

    /// The parties with an input under a prime.
    pub(super) fn involved(&self, prime: usize) -> impl Iterator<Item = usize> {
        (0..self.parameters.parties())
            .filter(move |&party| prime < self.sizing.layout.primes_of(party))
    }

    /// One part from each party that is involved.
    pub(super) fn read(
        &self,
        uploads: &Uploads<'_>,
        prime: usize,
        part: Part,
    ) -> impl Iterator<Item = Result<Vec<u8>>> {
        let index = self
            .parts
            .iter()
            .enumerate()
            .flat_map(|(each, parts)| parts.iter().map(move |part| (each, *part)))
            .position(|found| found == (prime, part));
        self.involved(prime).map(move |party| {
            uploads.read(party, index.ok_or_else(|| Error::bug("the plan lacks a key"))? as u64)
        })
    }
}

/// What a parcel is good for.
pub(super) fn purpose(roster: &Roster, prime: usize, receiver: usize) -> [u8; 32] {
    hash(PARCEL, [&roster.id[..], &(prime as u64).to_le_bytes(), &(receiver as u64).to_le_bytes()])
}

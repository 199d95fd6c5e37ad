//! Encryptions of random plaintexts, with TopGear's proof that their makers know them and kept the
//! noise small (Baum, Cozzo and Smart, ePrint 2019/035).
//!
//! With ciphertexts C of witnesses w, the players publish A = Enc(y) for wide masks y, toss a matrix
//! W, and publish z = y + W·w. Everybody then checks that z is small and that Enc(z) - W·C = A. Only
//! a hash of A has to be kept, or even broadcast.
//!
//! Under a joint key the proof is about sums over all players. Under keys of their own, each player
//! proves its own ciphertexts to every peer.

use blake3::OUT_LEN;
use bytes::Bytes;
use hushmath_ring::Poly;
use rayon::prelude::*;

use crate::bgv::{Ciphertext, PublicKey, Scheme};
use crate::context::Context;
use crate::field::Secrets;
use crate::parameters::SOUNDNESS_BITS;
use crate::random::Prg;
#[cfg(test)]
use crate::tests::hooks::{Point, tamper};
use crate::witness::Witness;
use crate::{Channel, Check, Error, Result};

/// What the players encrypt under.
#[derive(Clone, Copy)]
pub(crate) enum Keys<'a> {
    Joint(&'a PublicKey),
    /// Each player's own key.
    Own(&'a [PublicKey]),
}

/// Who contributes to a plaintext.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Everyone,
    Only(usize),
}

/// What the plaintexts are, which decides the challenge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Any polynomial. The challenge's entries are zero or powers of X.
    Full,
    /// One value in every slot. The entries are zero or one, which keeps responses constant.
    Constant,
    /// None, since the ciphertexts stand for public keys. The challenge is that of `Full`.
    Key,
}

/// Ciphertexts whose noise is within [`Parameters::proven_noise`](crate::Parameters).
pub(crate) struct Proven {
    /// One under each key. That under a joint key is the sum of the players'.
    pub(crate) ciphertexts: Vec<Ciphertext>,
    /// The coefficients of this player's additive share of the plaintext.
    pub(crate) share: Secrets,
    /// What this player encrypted, if it contributed. It is never doubled.
    pub(crate) witness: Option<Witness>,
}

/// An entry is the exponent of X, or `None` for zero.
type ChallengeRow = [Option<usize>];

impl<C: Channel> Context<C> {
    /// Makes a random plaintext from each source, with its proven encryption.
    pub(crate) fn prove(
        &mut self,
        keys: Keys<'_>,
        shape: Shape,
        sources: &[Source],
    ) -> Result<Vec<Proven>> {
        let degree = self.scheme.basis.degree();
        let (length, rows, choices) = match shape {
            Shape::Full => (degree, self.scheme.parameters.proof_rows(), 2 * degree + 1),
            Shape::Key => (0, self.scheme.parameters.proof_rows(), 2 * degree + 1),
            Shape::Constant => (1, SOUNDNESS_BITS, 2),
        };
        let mut batch = self.contribute(keys, shape, sources, length)?;

        // Masks are large, so each is drawn twice from its seed.
        let seeds: Vec<_> = (0..rows).map(|_| self.random.seed()).collect();
        let mask = |row: usize| Witness::mask(degree, length, &mut Prg::new(&*seeds[row]));
        let digests = self.announce(keys, rows, mask)?;

        let Self { network, scheme, random } = self;
        let entry = |word: u128| ((word % choices as u128) as usize).checked_sub(1);
        let challenge = network.toss_coins(random)?.draw(rows * sources.len(), entry);
        let challenge: Vec<&ChallengeRow> = challenge.chunks(sources.len()).collect();

        let respond = |row: usize| {
            let mut response = mask(row);
            for (proven, &entry) in batch.iter().zip(challenge[row]) {
                if let (Some(witness), Some(exponent)) = (&proven.witness, entry) {
                    response.add_shifted(witness, exponent);
                }
            }
            response.pack()
        };
        // There is no one prover under a joint key.
        let verify = |row: usize, bytes: &[u8], prover: Option<usize>| {
            let require = |check, holds: bool| {
                let check = if shape == Shape::Key { Check::KeyProof } else { check };
                holds.then_some(()).ok_or(Error::Check { check, culprit: prover })
            };
            let (response, index) = (Witness::unpack(bytes), prover.unwrap_or(0));
            require(Check::ProofBounds, response.is_within(scheme.parameters.response_bits()))?;
            require(Check::ConstantKey, shape != Shape::Constant || response.is_constant())?;
            let ciphertexts = batch.iter().map(|proven| &proven.ciphertexts[index]);
            let mask =
                implied_mask(scheme, keys.of(index), &response, challenge[row], ciphertexts)?;
            require(
                Check::ProofEquation,
                digest(&mask) == digests[index][row * OUT_LEN..][..OUT_LEN],
            )
        };
        let bytes = Witness::packed_bytes(degree);
        if let Keys::Joint(_) = keys {
            let add = |_, parts: &[Bytes]| Ok(add_responses(parts));
            let verify = |row, sum: &[u8], _| verify(row, sum, None);
            network.aggregate(rows, |row| Ok(respond(row)), add, bytes, verify)?;
        } else {
            let me = network.me;
            for row in 0..rows {
                let responses = network.send_to_all(respond(row), |_| bytes)?;
                let peers = responses.par_iter().enumerate().filter(|&(peer, _)| peer != me);
                peers.try_for_each(|(peer, response)| verify(row, response, Some(peer)))?;
            }
        }

        // X^i - X^j divides 2 but not 1, so the proof vouches only for twice each ciphertext.
        if shape != Shape::Constant {
            for Proven { ciphertexts, share, .. } in &mut batch {
                ciphertexts.iter_mut().flat_map(|c| &mut c.0).for_each(|part| part.scale(|_| 2));
                share.iter_mut().for_each(|coefficient| *coefficient += *coefficient);
            }
        }
        Ok(batch)
    }

    /// Encrypts this player's plaintexts of `length` coefficients, and collects everybody's.
    #[cfg_attr(not(test), expect(unused_variables, reason = "tests cheat by the shape"))]
    fn contribute(
        &mut self,
        keys: Keys<'_>,
        shape: Shape,
        sources: &[Source],
        length: usize,
    ) -> Result<Vec<Proven>> {
        let Self { network, scheme, random } = self;
        let (basis, me) = (&scheme.basis, network.me);
        let draw = |source: &Source| {
            if source.includes(me) {
                let share = random.fields(length);
                (Some(Witness::fresh(basis, &share, random)), share)
            } else {
                (None, vec![Default::default(); length].into())
            }
        };
        let (witnesses, shares): (Vec<_>, Vec<_>) = sources.iter().map(draw).unzip();
        #[cfg(test)]
        let witnesses = tamper(Point::Encryption(shape), witnesses);
        let encrypt = |witness: &Option<Witness>| match witness {
            Some(witness) => Ok(keys.of(me).encrypt(witness)?.pack()),
            None => Ok(Vec::new()),
        };
        let packed = witnesses.par_iter().map(encrypt).collect::<Result<_>>()?;
        #[cfg(test)]
        let witnesses = tamper(Point::Response(shape), witnesses);

        // Without commitments, the last player to speak could cancel the others' ciphertexts in a
        // sum, or send each peer another.
        let committed = network.commit(packed, random)?;
        let bytes = scheme.parameters.ciphertext_bytes();
        let mut batch = Vec::with_capacity(sources.len());
        for ((committed, source), (share, witness)) in
            committed.into_iter().zip(sources).zip(shares.into_iter().zip(witnesses))
        {
            let parts = network.reveal(committed, |i| usize::from(source.includes(i)) * bytes)?;
            let unpack = |(peer, part): (_, &Bytes)| Ciphertext::unpack(basis, part, peer);
            let ciphertexts = match keys {
                Keys::Joint(_) => vec![Ciphertext::sum(basis, &parts)?],
                Keys::Own(_) => parts.iter().enumerate().map(unpack).collect::<Result<_>>()?,
            };
            batch.push(Proven { ciphertexts, share, witness });
        }
        Ok(batch)
    }

    /// Fixes the encryptions of the masks. Returns, for each key, their hashes one after another.
    fn announce(
        &mut self,
        keys: Keys<'_>,
        rows: usize,
        mask: impl Fn(usize) -> Witness + Sync,
    ) -> Result<Vec<Bytes>> {
        let (key, basis) = (keys.of(self.network.me), &self.scheme.basis);
        if let Keys::Own(_) = keys {
            let own = (0..rows).into_par_iter().map(|row| Ok(digest(&key.encrypt(&mask(row))?)));
            let own = own.collect::<Result<Vec<_>>>()?;
            return self.network.broadcast(own.concat(), |_| rows * OUT_LEN);
        }
        let digests = self.network.aggregate(
            rows,
            |row| Ok(key.encrypt(&mask(row))?.pack()),
            |_, parts| Ok(digest(&Ciphertext::sum(basis, parts)?)),
            OUT_LEN,
            |_, digest, _| Ok(digest.to_vec()),
        )?;
        Ok(vec![digests.concat().into()])
    }
}

impl<'a> Keys<'a> {
    fn of(self, player: usize) -> &'a PublicKey {
        match self {
            Self::Joint(key) => key,
            Self::Own(keys) => &keys[player],
        }
    }
}

impl Source {
    fn includes(self, player: usize) -> bool {
        self == Self::Everyone || self == Self::Only(player)
    }
}

fn add_responses(parts: &[Bytes]) -> Vec<u8> {
    let mut sum = Witness::unpack(&parts[0]);
    parts[1..].iter().for_each(|part| sum.add_shifted(&Witness::unpack(part), 0));
    sum.pack()
}

/// Computes one row of Enc(z) - W·C, which equals the mask's encryption A if the proof is valid.
fn implied_mask<'a>(
    scheme: &Scheme,
    key: &PublicKey,
    response: &Witness,
    row: &ChallengeRow,
    ciphertexts: impl Iterator<Item = &'a Ciphertext>,
) -> Result<Ciphertext> {
    let mut mask = key.encrypt(response)?;
    for (exponent, ciphertext) in row.iter().zip(ciphertexts).filter_map(|(&e, c)| Some((e?, c))) {
        let monomial = (exponent > 0).then(|| scheme.monomial(exponent)).transpose()?;
        for (part, term) in mask.0.iter_mut().zip(&ciphertext.0) {
            let shifted = monomial.as_ref().map(|x| Poly::product(x, term)).transpose()?;
            part.sub_assign(shifted.as_ref().unwrap_or(term))?;
        }
    }
    Ok(mask)
}

fn digest(ciphertext: &Ciphertext) -> Vec<u8> {
    blake3::hash(&ciphertext.pack()).as_bytes().to_vec()
}

//! Between BFV ciphertexts and shares, and products of long lists by way of ciphertexts.

use std::ops::Range;

use bytes::Bytes;
use hushmath_bfv::{
    Ciphertext, Context, Noise, NoiseModel, Parameters, Plaintext, PublicKey, SecretKey,
    SeededCiphertext, ShareRequest,
};
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::error::require;
use crate::group::Group;
use crate::ot::ranges;
use crate::secret::Secret;
use crate::{BYTES_AHEAD, Channel, Error, MESSAGES_AHEAD, Party, Result, Shares, Side};

/// What a side has of the common BFV key. The party's moduli must be the parameters' plaintext primes.
#[derive(Clone, Copy, Debug)]
pub enum Key<'a> {
    /// The server's part.
    Server {
        /// The parameters' tables.
        context: &'a Context,
        /// The common public key.
        public: &'a PublicKey,
        /// A bound on the noise of what [`Party::split`] is given, as for
        /// [`Ciphertext::into_share`].
        bound: Noise,
    },
    /// The key holder's part.
    KeyHolder {
        /// The parameters' tables.
        context: &'a Context,
        /// The common secret key.
        secret: &'a SecretKey,
    },
}

/// The noise that parameters must be able to release, for [`Party::multiply_encrypted`].
pub fn product_noise(model: &NoiseModel) -> Noise {
    model.sum_of(model.multiply_plain(model.fresh()), 2)
}

/// The noise of what [`Party::join`] gives.
pub fn joined_noise(model: &NoiseModel) -> Noise {
    model.add_plain(model.fresh())
}

/// At most the bytes of a message with one part of a ciphertext, which is all that ever travels.
pub(crate) fn part_bytes(parameters: &Parameters) -> usize {
    parameters.ciphertext_bytes() / 2 + 64
}

/// How many of the server's answers fit a channel's buffer.
pub(crate) fn answers_ahead(parameters: &Parameters) -> usize {
    (BYTES_AHEAD / part_bytes(parameters)).clamp(1, MESSAGES_AHEAD)
}

/// How many ciphertexts are worked on in parallel. Each takes some sixteen parts of memory. The
/// sides may differ in this. It is so far under [`answers_ahead`] that neither waits for a group that
/// the other holds back.
fn at_once(parameters: &Parameters) -> usize {
    rayon::current_num_threads().min(answers_ahead(parameters).div_ceil(8))
}

/// The slots of one ciphertext, within a list.
struct Piece {
    prime: usize,
    range: Range<usize>,
}

impl<C: Channel> Party<C> {
    /// Turns ciphertexts for prime number `prime` into exact shares of all their slots, `count` times
    /// N residues. The server passes the `count` ciphertexts, and the key holder none. Only the
    /// server sends.
    pub fn split(
        &mut self,
        key: Key<'_>,
        prime: usize,
        count: usize,
        ciphertexts: Vec<Ciphertext>,
    ) -> Result<Vec<u64>> {
        self.attempt(|party| {
            let parameters = party.check_key(key, prime)?;
            let expected = if party.side() == Side::Server { count } else { 0 };
            require(ciphertexts.len() == expected, "the server alone passes `count` ciphertexts")?;
            let suits = |ciphertext: &Ciphertext| ciphertext.modulus_index() == prime;
            require(ciphertexts.iter().all(suits), "a ciphertext is for another prime")?;
            let mut residues = Zeroizing::new(Vec::new());
            let room = residues.try_reserve_exact(count.saturating_mul(parameters.degree()));
            require(room.is_ok(), "the shares of that many ciphertexts do not fit in memory")?;
            let mut ciphertexts = ciphertexts.into_iter();
            for group in ranges(count, at_once(parameters)) {
                let shares = match key {
                    Key::Server { context, public, bound } => {
                        let group: Vec<_> = ciphertexts.by_ref().take(group.len()).collect();
                        let split = |ciphertext| server_share(context, public, bound, ciphertext);
                        party.send_requests(
                            group.into_par_iter().map(split).collect::<Result<_>>()?,
                        )?
                    }
                    Key::KeyHolder { context, secret } => {
                        party.answer_requests(context, secret, &vec![prime; group.len()])?
                    }
                };
                shares.iter().for_each(|slots| residues.extend_from_slice(slots));
            }
            Ok(std::mem::take(&mut *residues))
        })
    }

    /// Turns shares of up to N slots, modulo prime number `prime`, into a ciphertext under the common
    /// key, with zeros in any other slots. The server gets it, and only the key holder sends.
    pub fn join(
        &mut self,
        key: Key<'_>,
        prime: usize,
        slots: &[u64],
    ) -> Result<Option<Ciphertext>> {
        self.attempt(|party| {
            party.check_key(key, prime)?;
            let plaintext = party.encoder(key)(prime, slots)?;
            match key {
                Key::Server { context, .. } => {
                    let mut sum = read_ciphertext(context, prime, &party.link.channel.receive()?)?;
                    sum.add_plain(&plaintext)?;
                    Ok(Some(sum))
                }
                Key::KeyHolder { secret, .. } => {
                    party.link.channel.send(encrypt(secret, &plaintext)?)?;
                    Ok(None)
                }
            }
        })
    }

    /// Multiplies two long lists. The key holder encrypts its shares, and the server multiplies them
    /// by its own and splits the result. The parameters must allow for [`product_noise`].
    pub fn multiply_encrypted(&mut self, key: Key<'_>, x: &Shares, y: &Shares) -> Result<Shares> {
        self.attempt(|party| {
            let primes = party.moduli.first(party.common_primes(x, y)?)?;
            let parameters = party.check_key(key, primes.len() - 1)?;
            let slots = ranges(x.len(), parameters.degree());
            let pieces = (0..primes.len())
                .flat_map(|prime| slots.clone().map(move |range| Piece { prime, range }));
            let (pieces, encode) = (pieces.collect::<Vec<_>>(), party.encoder(key));
            let encode = |list: &Shares, Piece { prime, range }: &Piece| {
                encode(*prime, &list.residues[*prime][range.clone()])
            };
            let mut result = party.own_products(x, y, primes.len());
            // The key holder runs only so far ahead that the server's answers fit the channel.
            let size = at_once(parameters);
            let (mut unsent, ahead) = (pieces.chunks(size), answers_ahead(parameters) / size);
            for (index, group) in pieces.chunks(size).enumerate() {
                let shares = match key {
                    Key::Server { context, public, .. } => {
                        let messages = party.receive_many(2 * group.len())?;
                        let bound = product_noise(&context.noise_model());
                        let answers =
                            group.par_iter().zip(messages.par_chunks(2)).map(|(piece, pair)| {
                                let term = |message, factor| -> Result<_> {
                                    let mut term = read_ciphertext(context, piece.prime, message)?;
                                    term.multiply_plain(&encode(factor, piece)?)?;
                                    Ok(term)
                                };
                                let mut sum = term(&pair[0], y)?;
                                sum.add_assign(&term(&pair[1], x)?)?;
                                server_share(context, public, bound, sum)
                            });
                        party.send_requests(answers.collect::<Result<_>>()?)?
                    }
                    Key::KeyHolder { context, secret } => {
                        for next in unsent.by_ref().take(if index == 0 { ahead } else { 1 }) {
                            let messages = next.par_iter().flat_map(|piece| {
                                [x, y]
                                    .into_par_iter()
                                    .map(|list| encrypt(secret, &encode(list, piece)?))
                            });
                            for message in messages.collect::<Result<Vec<_>>>()? {
                                party.link.channel.send(message)?;
                            }
                        }
                        let primes: Vec<_> = group.iter().map(|piece| piece.prime).collect();
                        party.answer_requests(context, secret, &primes)?
                    }
                };
                for (Piece { prime, range }, shares) in group.iter().zip(shares) {
                    for (sum, &share) in
                        result.residues[*prime][range.clone()].iter_mut().zip(&*shares)
                    {
                        *sum = primes[*prime].add(*sum, share);
                    }
                }
            }
            Ok(result)
        })
    }

    /// Checks that the key is this side's, and has the party's moduli up to number `prime`.
    fn check_key<'a>(&self, key: Key<'a>, prime: usize) -> Result<&'a Parameters> {
        let is_servers = matches!(key, Key::Server { .. });
        require(is_servers == (self.side() == Side::Server), "the key is the other side's")?;
        let parameters = key.context().parameters();
        let moduli = self.moduli().get(..=prime).ok_or(Error::Misuse("there is no such prime"))?;
        let same = parameters.plaintext_moduli().starts_with(moduli);
        require(same, "the moduli are not the key's plaintext primes")?;
        Ok(parameters)
    }

    /// A function that reduces residues modulo the prime of some number, and encodes them.
    fn encoder<'a>(
        &self,
        key: Key<'a>,
    ) -> impl Fn(usize, &[u64]) -> Result<Plaintext> + use<'a, C> {
        let primes = self.moduli.primes.clone();
        move |prime, slots| {
            let reduced = slots.iter().map(|&slot| primes[prime].reduce(slot));
            Ok(key.context().encode(prime, &Secret::new(reduced.collect()))?)
        }
    }

    fn receive_many(&mut self, count: usize) -> Result<Vec<Bytes>> {
        (0..count).map(|_| Ok(self.link.channel.receive()?)).collect()
    }

    /// Sends each request, and returns the server's shares.
    fn send_requests(&mut self, splits: Vec<Split>) -> Result<Vec<Secret<u64>>> {
        let send =
            |Split { share, request }| Ok(self.link.channel.send(request).map(|()| share)?);
        splits.into_iter().map(send).collect()
    }

    /// Receives a request for each of the `primes`, and returns the key holder's shares.
    fn answer_requests(
        &mut self,
        context: &Context,
        secret: &SecretKey,
        primes: &[usize],
    ) -> Result<Vec<Secret<u64>>> {
        let messages = self.receive_many(primes.len())?;
        let shares = messages.par_iter().zip(primes).map(|(message, &prime)| {
            let request = ShareRequest::from_bytes(context, message).map_err(|_| BAD_CIPHERTEXT)?;
            let share = secret.share(&request)?;
            if share.modulus_index() == prime {
                decode(context, &share)
            } else {
                Err(BAD_CIPHERTEXT)
            }
        });
        shares.collect()
    }
}

impl<'a> Key<'a> {
    fn context(self) -> &'a Context {
        let (Self::Server { context, .. } | Self::KeyHolder { context, .. }) = self;
        context
    }
}

const BAD_CIPHERTEXT: Error = Error::Malformed("it is not the ciphertext that was expected");

/// The server's share of a ciphertext's slots, and the message for the key holder.
struct Split {
    share: Secret<u64>,
    request: Vec<u8>,
}

fn server_share(
    context: &Context,
    public: &PublicKey,
    bound: Noise,
    ciphertext: Ciphertext,
) -> Result<Split> {
    let slots = context.parameters().degree();
    let (share, request) = ciphertext.into_share(public, bound, slots, &mut rand::rng())?;
    Ok(Split { share: decode(context, &share)?, request: request.to_bytes() })
}

fn decode(context: &Context, share: &Plaintext) -> Result<Secret<u64>> {
    Ok(Secret::new(context.decode(share)?.into()))
}

fn encrypt(secret: &SecretKey, plaintext: &Plaintext) -> Result<Vec<u8>> {
    Ok(secret.encrypt_seeded(plaintext, &mut rand::rng())?.to_bytes())
}

fn read_ciphertext(context: &Context, prime: usize, message: &[u8]) -> Result<Ciphertext> {
    let ciphertext =
        SeededCiphertext::from_bytes(context, message).map(SeededCiphertext::into_ciphertext);
    ciphertext.ok().filter(|ciphertext| ciphertext.modulus_index() == prime).ok_or(BAD_CIPHERTEXT)
}

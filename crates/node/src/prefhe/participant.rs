//! A party encrypts under the common key; a receiver decrypts under its own.

use hushmath_bfv::{Ciphertext, PublicKey, SecretKey};
use hushmath_job::{Integers, Outputs};
use hushmath_keyholder::Purpose;
use hushmath_net::Role;
use hushmath_proto::Piece;
use hushmath_table::Table;
use prost::Message;
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::Prefhe;
use crate::scheme::{Own, Participant};
use crate::slots::{Collector, interleave};
use crate::transfer::{Incoming, Sink};
use crate::{Error, Result};

impl Participant for Prefhe {
    fn receiver_keys(&self, own: &Own<'_>) -> Result<(Zeroizing<Vec<u8>>, Vec<u8>)> {
        let secret = SecretKey::generate(self.context()?, &mut rand::rng())?;
        Ok((
            secret.to_bytes(),
            Purpose::Receiver.sign(
                own.identity,
                &own.roster.id,
                &secret.public_key(&mut rand::rng())?,
            ),
        ))
    }

    fn upload(
        &self,
        own: &Own<'_>,
        key: &[u8],
        party: usize,
        table: &Table,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let dealer = own.roster.with_role(Role::Dealer)?;
        let key = Purpose::Common.verify(&dealer.key, &own.roster.id, self.context()?, key).map_err(|_| {
            Error::invalid(format!("the server passed on a key that `{}` did not sign for this job; nothing was sent", dealer.name))
        })?;
        self.encrypt(&key, party, table, sink)
    }

    fn open_reply(
        &self,
        _: &Own<'_>,
        secret: &[u8],
        row_counts: &[u64],
        reply: &mut Incoming,
    ) -> Result<Outputs> {
        let (secret, sender) =
            (SecretKey::from_bytes(self.context()?, secret)?, reply.sender().to_owned());
        self.decrypt(&secret, row_counts, &sender, &mut || {
            Piece::decode(reply.next()?).map_err(|error| Error::malformed(&sender, error))
        })
    }
}

impl Prefhe {
    pub(super) fn encrypt(
        &self,
        key: &PublicKey,
        party: usize,
        table: &Table,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let (context, inputs) = (self.context()?, self.plan.circuit().inputs());
        let (degree, moduli) =
            (context.parameters().degree(), context.parameters().plaintext_moduli());
        let mut flush = |queue: &mut Vec<(usize, Vec<Integers>)>| {
            let each_prime = queue.iter().flat_map(|entry| {
                (0..self.sizing.layout.primes(entry.0)).map(move |prime| (entry, prime))
            });
            let encrypt = |((input, lanes), prime): (&(usize, Vec<Integers>), usize)| {
                let slots = Zeroizing::new(interleave(
                    lanes,
                    inputs[*input].shape.rows.is_some(),
                    moduli[prime],
                    degree,
                ));
                Ok(key.encrypt(&context.encode(prime, &slots)?, &mut rand::rng())?.to_bytes())
            };
            let records: Result<Vec<_>> =
                each_prime.collect::<Vec<_>>().into_par_iter().map(encrypt).collect();
            queue.clear();
            records?.into_iter().try_for_each(&mut *sink)
        };
        let (mut queue, batch) =
            (Vec::new(), (4 * rayon::current_num_threads()).div_ceil(moduli.len()));
        self.plan.run_local(party, table, degree, |input, lanes| {
            queue.push((input, lanes));
            if queue.len() < batch { Ok(()) } else { flush(&mut queue) }
        })?;
        flush(&mut queue)
    }

    pub(super) fn decrypt(
        &self,
        secret: &SecretKey,
        row_counts: &[u64],
        sender: &str,
        next: &mut dyn FnMut() -> Result<Piece>,
    ) -> Result<Outputs> {
        let context = self.context()?;
        let mut open = || {
            let piece = next()?;
            let ciphertext = Ciphertext::from_bytes(context, &piece.ciphertext)
                .map_err(|error| Error::malformed(sender, error))?;
            let slots = context.decode(&secret.decrypt(&ciphertext)?)?;
            Ok::<_, Error>((piece, ciphertext.modulus_index(), slots))
        };
        if self.verdict().is_some() && open()?.2.iter().any(|&slot| slot != 0) {
            return Err(Error::ended(self.plan.keys_differ()));
        }
        let mut collector = Collector::new(self.plan.circuit(), &self.sizing, row_counts);
        for _ in 0..collector.pieces() {
            let (piece, prime, slots) = open()?;
            let taken = collector.push(piece.output as usize, prime, piece.unsummed, &slots);
            taken.ok_or_else(|| {
                Error::malformed(sender, "a ciphertext that the plan has no place for")
            })?;
        }
        Ok(self.plan.finish(&collector.finish()?, row_counts))
    }
}

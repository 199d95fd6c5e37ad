//! A party encrypts under the common key; a receiver decrypts under its own.

use hushmath_bfv::{Ciphertext, PublicKey, SecretKey};
use hushmath_job::Outputs;
use hushmath_keyholder::Purpose;
use hushmath_proto::Piece;
use hushmath_table::Table;
use prost::Message;

use zeroize::Zeroizing;

use super::{Prefhe, dealt};
use crate::scheme::{Own, Participant};

use crate::transfer::{Incoming, Sink};
use crate::{Error, Result};

impl Participant for Prefhe {
    fn receiver_keys(&self, own: &Own<'_>) -> Result<(Zeroizing<Vec<u8>>, Vec<u8>)> {
        let secret = SecretKey::generate(self.context()?, &mut rand::rng())?;
        Ok((
            secret.to_bytes(),
            Purpose::Receiver.sign(
                &own.home.identity,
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
        if self.lite {
            return self.mask(own, party, table, sink);
        }
        let key = PublicKey::from_bytes(self.context()?, dealt::verified_common_key(own, key)?)
            .map_err(|error| Error::malformed("the dealer", error))?;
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
        let context = self.context()?;
        let encrypt = |prime, slots: &[u64]| {
            Ok(key.encrypt(&context.encode(prime, slots)?, &mut rand::rng())?.to_bytes())
        };
        self.sizing.encrypt(&self.plan, (party, table), encrypt, sink)
    }

    pub(super) fn decrypt(
        &self,
        secret: &SecretKey,
        row_counts: &[u64],
        sender: &str,
        next: &mut dyn FnMut() -> Result<Piece>,
    ) -> Result<Outputs> {
        let context = self.context()?;
        self.sizing.open(&self.plan, row_counts, sender, || {
            let piece = next()?;
            let ciphertext = Ciphertext::from_bytes(context, &piece.ciphertext)
                .map_err(|error| Error::malformed(sender, error))?;
            Ok((piece, ciphertext.modulus_index(), context.decode(&secret.decrypt(&ciphertext)?)?))
        })
    }
}

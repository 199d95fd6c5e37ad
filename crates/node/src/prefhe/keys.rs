//! The key holder's keys, on BFV.

use hushmath_bfv::{PublicKey, ReencryptionKey};
use hushmath_keyholder::{KeyHolder, Purpose, Terms};
use hushmath_net::{Identity, Role};
use hushmath_store::Writer;

use super::Prefhe;
use crate::dealt::{Dealt, Request};
use crate::{Error, Result};

impl Dealt for Prefhe {
    fn holder(&self) -> Role {
        self.holder
    }

    fn deal(&self, terms: Terms, signer: &Identity, keys: &mut Writer) -> Result<()> {
        let rng = &mut rand::rng();
        let (job, holder) = (terms.job, KeyHolder::generate(terms, self.context()?, rng)?);
        keys.append(&holder.secret())?;
        keys.append(&Purpose::Common.sign_bytes(signer, &job, holder.public_key(rng)?))?;
        holder.evaluation_keys(&self.sizing.keys, rng).try_for_each(|key| Ok(keys.append(&key?)?))
    }

    fn issue(&self, terms: Terms, secret: &[u8], request: Request<'_>) -> Result<Vec<u8>> {
        let Request { caller, receiver, signed } = request;
        let holder = KeyHolder::restore(terms, self.context()?, secret)?;
        Ok(holder.reencryption_key(caller, receiver, signed, &mut rand::rng())?)
    }

    fn evaluation_records(&self) -> usize {
        self.sizing.keys.count()
    }

    fn check_public_key(&self, key: &[u8]) -> Result<()> {
        PublicKey::from_bytes(self.context()?, key).map(drop).map_err(Error::invalid)
    }

    fn check_reencryption_key(&self, key: &[u8]) -> Result<()> {
        ReencryptionKey::from_bytes(self.context()?, key).map(drop).map_err(Error::invalid)
    }
}

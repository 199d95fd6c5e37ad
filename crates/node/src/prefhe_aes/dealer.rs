//! The dealer's keys, on TFHE.

use hushmath_keyholder::{Purpose, Terms};
use hushmath_net::Identity;
use hushmath_store::Writer;
use hushmath_tfhe::prefhe::{PublicKey, ReencryptionKey, SecretKey};

use super::PrefheAes;
use crate::dealt::{Dealt, Request};
use crate::{Error, Result};

impl Dealt for PrefheAes {
    fn deal(&self, terms: Terms, signer: &Identity, keys: &mut Writer) -> Result<()> {
        let rng = &mut rand::rng();
        let secret = SecretKey::generate(rng);
        keys.append(&secret.to_bytes())?;
        let public = secret.public_key(rng).to_bytes();
        keys.append(&Purpose::Common.sign_bytes(signer, &terms.job, public))?;
        Ok(keys.append(&secret.evaluation_key(rng))?)
    }

    fn issue(&self, terms: Terms, secret: &[u8], request: Request<'_>) -> Result<Vec<u8>> {
        let key = terms.receivers_key(request.caller, request.receiver, request.signed)?;
        let key = PublicKey::from_bytes(key).map_err(Error::invalid)?;
        Ok(SecretKey::from_bytes(secret)?.reencryption_key(&key, &mut rand::rng()).to_bytes())
    }

    fn evaluation_records(&self) -> usize {
        1
    }

    fn check_public_key(&self, key: &[u8]) -> Result<()> {
        PublicKey::from_bytes(key).map(drop).map_err(Error::invalid)
    }

    fn check_reencryption_key(&self, key: &[u8]) -> Result<()> {
        ReencryptionKey::from_bytes(key).map(drop).map_err(Error::invalid)
    }
}

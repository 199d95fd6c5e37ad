//! The dealer's keys, on TFHE.

use bytes::Bytes;
use hushmath_keyholder::{Purpose, Request, Terms};
use hushmath_net::Identity;
use hushmath_proto::Question;
use hushmath_store::Writer;
use hushmath_tfhe::prefhe::{Mask, PublicKey, SecretKey};

use super::{PrefheAes, program, questions};
use crate::dealt::{CommonSecret, Dealt};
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

    fn asked_records(&self, question: &Question) -> Result<usize> {
        let is_planned = self.plan.allows_row_counts(&question.rows)
            && questions(&program::record(self.plan.circuit(), &question.rows)?, &question.rows)
                .any(|planned| planned == *question);
        if is_planned {
            Ok(question.count as usize)
        } else {
            Err(Error::malformed("the server", "a question about more than the job's result"))
        }
    }

    fn reencrypt(
        &self,
        secret: &CommonSecret<'_>,
        request: Request<'_>,
        question: &Question,
        masks: &[Bytes],
    ) -> Result<Vec<Vec<u8>>> {
        let key =
            PublicKey::from_bytes(secret.terms.receivers_key(request)?).map_err(Error::invalid)?;
        let reencryptor = SecretKey::from_bytes(&secret.stored)?.reencryptor(&key);
        let answer = |(index, mask): (u64, &Bytes)| {
            let mask =
                Mask::from_bytes(mask).map_err(|error| Error::malformed("the server", error))?;
            Ok(reencryptor.answer(index, &mask).to_bytes())
        };
        (question.first..).zip(masks).map(answer).collect()
    }

    fn evaluation_records(&self) -> usize {
        1
    }

    fn check_public_key(&self, key: &[u8]) -> Result<()> {
        PublicKey::from_bytes(key).map(drop).map_err(Error::invalid)
    }
}

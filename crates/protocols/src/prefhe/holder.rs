//! The key holder's steps on BFV, which a dealer takes itself and a host passes on to its enclave.

use bytes::Bytes;
use hushmath_bfv::{PublicKey, SecretKey};
use hushmath_daemon::Session;
use hushmath_keyholder::{KeyHolder, Purpose, ReleasePolicy, Request};
use hushmath_member::{Error, Result};
use hushmath_net::{Identity, Role};
use hushmath_proto::Question;
use hushmath_store::Writer;
use hushmath_twoparty::Key;
use rayon::prelude::*;

use super::Prefhe;
use crate::classify::Classify;
use crate::key_holder::{CommonSecret, KeyHolderProtocol, Link};
use crate::prefhe_sgx::Host;

impl KeyHolderProtocol for Prefhe {
    fn holder(&self) -> Role {
        self.holder
    }

    fn deal(
        &self,
        policy: ReleasePolicy,
        signer: &Identity,
        enclave: Option<&Host>,
        keys: &mut Writer,
    ) -> Result<()> {
        if let Some(host) = enclave {
            return host.deal(&self.config(policy), keys);
        }
        let rng = &mut rand::rng();
        let job = policy.job;
        let holder = KeyHolder::generate(policy, self.context()?, rng).classify()?;
        keys.append(&holder.secret())?;
        keys.append(&Purpose::Common.sign_bytes(signer, &job, holder.public_key(rng).classify()?))?;
        holder
            .evaluation_keys(&self.sizing.keys, rng)
            .try_for_each(|key| Ok(keys.append(&key.classify()?)?))
    }

    fn asked_records(&self, question: &Question) -> Result<usize> {
        let batch = self.sizing.asked(&self.plan, question, self.batch_size())?;
        Ok(usize::from(self.is_guarded()) + batch.len())
    }

    fn longest_half(&self) -> usize {
        self.sizing.parameters.ciphertext_bytes()
    }

    fn reencrypt(
        &self,
        secret: &CommonSecret<'_>,
        request: Request<'_>,
        question: &Question,
        records: &[Bytes],
    ) -> Result<Vec<Vec<u8>>> {
        let mut records = records.iter().cloned();
        let guards = if self.is_guarded() { records.next() } else { None };
        let batch = self.sizing.asked(&self.plan, question, self.batch_size())?;
        let halves: Vec<_> = batch.iter().map(|planned| planned.shown).zip(records).collect();
        if let Some(host) = secret.enclave {
            let config = self.config(secret.policy.clone());
            return host.release(&config, &secret.stored, request, guards, question.first, halves);
        }
        let holder = self.restore(secret)?;
        let release = holder.release(request, guards.as_deref()).classify()?;
        let answers = halves.into_par_iter().enumerate().map(|(index, (shown, half))| {
            release.reencrypt(question.first + index as u64, shown, &half).classify()
        });
        answers.collect()
    }

    fn evaluation_records(&self) -> usize {
        self.sizing.keys.count()
    }

    fn check_public_key(&self, key: &[u8]) -> Result<()> {
        PublicKey::from_bytes(self.context()?, key).map(drop).map_err(Error::invalid)
    }

    fn compare(
        &self,
        session: &Session,
        secret: &CommonSecret<'_>,
        row_counts: &[u64],
        link: &mut Link<'_>,
    ) -> Result<()> {
        let detour = self.detour.as_ref().ok_or_else(Error::not_in_protocol)?;
        let context = self.context()?;
        let secret = &SecretKey::from_bytes(context, &secret.stored).classify()?;
        detour.run_at_dealer(session, Key::KeyHolder { context, secret }, row_counts, link)
    }

    fn blinding_factors(
        &self,
        secret: &CommonSecret<'_>,
        question: &Question,
        guards: Bytes,
    ) -> Result<Vec<Vec<u8>>> {
        if !self.is_guarded() {
            return Err(Error::not_in_protocol());
        }
        self.sizing.asked(&self.plan, question, self.batch_size())?;
        if let Some(host) = secret.enclave {
            let config = self.config(secret.policy.clone());
            return host.blind(&config, &secret.stored, question, guards);
        }
        let holder = self.restore(secret)?;
        let blinding = holder.blinding(&guards).classify()?;
        let indices = (question.first..question.first + u64::from(question.count)).into_par_iter();
        let factors: Result<Vec<_>, _> =
            indices.map(|index| blinding.encrypted_factors(index)).collect();
        Ok(factors.classify()?.into_iter().flatten().collect())
    }
}

impl Prefhe {
    fn restore(&self, secret: &CommonSecret<'_>) -> Result<KeyHolder> {
        KeyHolder::restore(secret.policy.clone(), self.context()?, &secret.stored).classify()
    }
}

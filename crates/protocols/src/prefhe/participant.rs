//! A party encrypts under the common key; a receiver decrypts under its own.

use bytes::Bytes;
use hushmath_bfv::{Ciphertext, PublicKey, SecretKey};
use hushmath_client::{Contribution, Participant, ParticipantContext};
use hushmath_job::Outputs;
use hushmath_keyholder::Purpose;
use hushmath_member::threads::wait;
use hushmath_member::transfer::{Incoming, Sink, response_of};
use hushmath_member::{Error, Result};
use hushmath_net::{Member, Peer, Role};
use hushmath_proto::OutputCiphertext;
use hushmath_proto::jobs_client::JobsClient;
use hushmath_ring::Generator;
use rand::SeedableRng;
use zeroize::Zeroizing;

use super::Prefhe;
use crate::classify::Classify;
use crate::slots::Decrypted;
use crate::{key_holder, prefhe_sgx};

impl Participant for Prefhe {
    fn receiver_keys(
        &self,
        participant: &ParticipantContext<'_>,
    ) -> Result<(Zeroizing<Vec<u8>>, Vec<u8>)> {
        let secret = SecretKey::generate(self.context()?, &mut rand::rng()).classify()?;
        let public = secret.public_key(&mut rand::rng()).classify()?;
        let signed =
            Purpose::Receiver.sign(&participant.home.identity(), &participant.roster.id, &public);
        Ok((secret.to_bytes(), signed))
    }

    fn verified_key(
        &self,
        participant: &ParticipantContext<'_>,
        server: &Peer,
        signed: Bytes,
    ) -> Result<Bytes> {
        match self.holder {
            Role::Enclave => self.attested_key(participant, server, signed),
            _ => self.uploads.verified_key(participant, signed),
        }
    }

    fn upload(
        &self,
        participant: &ParticipantContext<'_>,
        key: &[u8],
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        self.uploads.upload(self, participant, key, contribution, sink)
    }

    fn open_reply(
        &self,
        _: &ParticipantContext<'_>,
        secret: &[u8],
        row_counts: &[u64],
        reply: &mut Incoming,
    ) -> Result<Outputs> {
        let secret = SecretKey::from_bytes(self.context()?, secret).classify()?;
        let sender = reply.sender().to_owned();
        self.decrypt(&secret, row_counts, &sender, &mut || reply.message())
    }
}

impl Prefhe {
    /// Checks the enclave's attestation, and gives the key that it signed. This goes by the current
    /// `network.toml`, so that a party can tighten what it demands during a job.
    fn attested_key(
        &self,
        participant: &ParticipantContext<'_>,
        server: &Peer,
        signed: Bytes,
    ) -> Result<Bytes> {
        let Member { name, key, .. } = participant.roster.with_role(Role::Enclave)?;
        let network = participant.home.network();
        let entry = network.by_key(key).ok_or_else(|| {
            let file = participant.home.network_file();
            Error::invalid(format!("{file} no longer has the job's enclave `{name}`"))
                .with_remedy("put its entry back")
        })?;
        let job = participant.roster.reference();
        let evidence =
            response_of(server, wait(JobsClient::new(server.channel()).fetch_evidence(job)))?;
        let config = self.config(key_holder::policy(&self.plan, participant.roster)?);
        let now = participant.home.clock.now();
        let key = prefhe_sgx::attested_key(&entry.attestation, &config, &evidence, &signed, now);
        key.map(|key| signed.slice_ref(key)).map_err(|refusal| refusal.about(name))
    }

    pub(super) fn encrypt(
        &self,
        key: &PublicKey,
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let context = self.context()?;
        let encrypt = |prime, slots: &[u64]| {
            let plaintext = context.encode(prime, slots).classify()?;
            let rng = &mut Generator::from_rng(&mut rand::rng());
            Ok(key.encrypt(&plaintext, rng).classify()?.to_bytes())
        };
        self.inputs(contribution.party_rows().rows).encrypt(contribution, encrypt, sink)
    }

    pub(super) fn decrypt(
        &self,
        secret: &SecretKey,
        row_counts: &[u64],
        sender: &str,
        next: &mut dyn FnMut() -> Result<OutputCiphertext>,
    ) -> Result<Outputs> {
        let context = self.context()?;
        self.sizing.reply_layout(&self.plan, row_counts).open(sender, || {
            let received = next()?;
            let ciphertext = Ciphertext::from_bytes(context, &received.ciphertext)
                .map_err(|error| Error::malformed(sender, error))?;
            let plaintext = secret.decrypt(&ciphertext).classify()?;
            Ok(Decrypted {
                output: received.output as usize,
                prime: ciphertext.modulus_index(),
                unsummed: received.unsummed,
                slots: context.decode(&plaintext).classify()?,
            })
        })
    }
}

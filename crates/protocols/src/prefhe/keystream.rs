//! The steps of `prefhe-lite`: a party masks its values with a keystream, the dealer encrypts the
//! keystream's negative, and the server adds the two.

use aes::cipher::StreamCipher;
use hushmath_bfv::{Ciphertext, Plaintext, SecretKey, SeededCiphertext};
use hushmath_client::{Contribution, ParticipantContext};
use hushmath_daemon::Session;
use hushmath_member::instance::PartyRows;
use hushmath_member::threads::in_batches;
use hushmath_member::transfer::{Incoming, Sink};
use hushmath_member::{Error, Result};
use hushmath_net::{Identity, Member, Role, SEALING_BYTES};
use hushmath_ring::{
    Generator, Modulus, Reducer, pack_residues, packed_residue_bytes, unpack_residues,
};
use hushmath_store::JobId;
use rand::SeedableRng;
use zeroize::Zeroizing;

use super::Prefhe;
use super::cipher::cipher;
use crate::classify::Classify;
use crate::key_holder::KeystreamDealer;
use crate::refusals::other_values;
use crate::slots::{RecordContents, Sizing, residues};

/// The domain under which a party seals its keystream's key to the dealer.
const SEALING_CONTEXT: &str = "prefhe-lite keystream key 1";

const SEALED_KEY_BYTES: usize = size_of::<Key>() + SEALING_BYTES;

type Key = [u8; 32];

impl KeystreamDealer for Prefhe {
    fn keystream(
        &self,
        session: &Session,
        upload: PartyRows,
        secret: &[u8],
        sealed_key: Incoming,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let dealer = session.home.identity();
        let sealed_key = sealed_key.limit(SEALED_KEY_BYTES).only()?;
        let common = SecretKey::from_bytes(self.context()?, secret).classify()?;
        let owner = session.member(session.party_name(upload.party))?;
        let key = unseal_key(&dealer, &owner, &session.roster.id, &sealed_key)?;
        self.encrypt_keystream(&key, &common, upload, sink)
    }
}

/// Opens the first record of a party's upload, at the dealer.
fn unseal_key(
    dealer: &Identity,
    owner: &Member,
    job: &JobId,
    sealed: &[u8],
) -> Result<Zeroizing<Key>> {
    let key = dealer.unseal(&owner.key, SEALING_CONTEXT, &[job], sealed).ok();
    let key = key.and_then(|key| key[..].try_into().ok().map(Zeroizing::new));
    // The server has accepted the upload for good, so no retry would mend this.
    key.ok_or_else(|| {
        Error::ended(format!("`{}` sent a key that the dealer cannot open", owner.name))
    })
}

impl Prefhe {
    /// Masks a party's values, under a key that is new in each call.
    pub(super) fn mask(
        &self,
        participant: &ParticipantContext<'_>,
        contribution: &Contribution,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let key = Zeroizing::new(rand::random::<Key>());
        let dealer = participant.roster.with_role(Role::Dealer)?;
        let identity = participant.home.identity();
        sink(identity.seal(&dealer.key, SEALING_CONTEXT, &[&participant.roster.id], &*key)?)?;
        let Sizing { circuit, parameters, layout, .. } =
            self.inputs(contribution.party_rows().rows);
        let mut index = 0;
        contribution.each_input_of(circuit, parameters.degree(), |input, lanes| {
            for prime in 0..layout.primes(input) {
                let modulus = parameters.plaintext_prime(prime);
                let (values, reducer) = (residues(&lanes, modulus), Reducer::new(modulus));
                let stream = keystream(&key, index, modulus, values.len());
                let masked = values.iter().zip(stream.iter());
                let masked = masked.map(|(&value, &mask)| reducer.add(value, mask)).collect();
                sink(pack_residues(masked, modulus))?;
                index += 1;
            }
            Ok(())
        })
    }

    /// Encrypts the negative of a party's keystream, at the dealer.
    fn encrypt_keystream(
        &self,
        key: &Key,
        common: &SecretKey,
        upload: PartyRows,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let encrypt = |index| {
            let (record, modulus) = self.describe(upload, index)?;
            let mut stream = keystream(key, index, modulus, record.values);
            let reducer = Reducer::new(modulus);
            stream.iter_mut().for_each(|mask| *mask = reducer.subtract(0, *mask));
            let plaintext = self.encode(upload, &record, stream)?;
            let rng = &mut Generator::from_rng(&mut rand::rng());
            Ok(common.encrypt_seeded(&plaintext, rng).classify()?.to_bytes())
        };
        in_batches(self.layout(upload).records(upload), encrypt, sink)
    }

    /// Adds one record of masked values to its encrypted keystream, at the server. The sum is a
    /// ciphertext of the values.
    pub(super) fn unmask(
        &self,
        upload: PartyRows,
        index: u64,
        masked: &[u8],
        keystream: &[u8],
    ) -> Result<Ciphertext> {
        let (record, modulus) = self.describe(upload, index)?;
        let plaintext =
            self.encode(upload, &record, unpack(masked, modulus, record.values)?.into())?;
        let malformed = |error| Error::malformed("the dealer", error);
        let keystream = SeededCiphertext::from_bytes(self.context()?, keystream);
        let mut ciphertext = keystream.map_err(malformed)?.into_ciphertext();
        ciphertext.add_plain(&plaintext).map_err(malformed)?;
        Ok(ciphertext)
    }

    /// Checks the record at an index of an upload, in which the sealed key comes first.
    pub(super) fn check_masked(&self, upload: PartyRows, index: u64, bytes: &[u8]) -> Result<()> {
        let Some(index) = index.checked_sub(1) else {
            return if bytes.len() == SEALED_KEY_BYTES {
                Ok(())
            } else {
                Err(Error::invalid("a sealed key of the wrong length"))
            };
        };
        let (record, modulus) = self.describe(upload, index)?;
        unpack(bytes, modulus, record.values).map(drop)
    }

    /// How many bytes an upload has.
    pub(super) fn masked_bytes(&self, upload: PartyRows) -> u64 {
        let bytes = |(record, count): (RecordContents, u64)| {
            let modulus = self.sizing.parameters.plaintext_prime(record.prime);
            count * packed_residue_bytes(record.values, modulus) as u64
        };
        SEALED_KEY_BYTES as u64 + self.layout(upload).record_kinds(upload).map(bytes).sum::<u64>()
    }

    /// What the ciphertext at an index holds, and its plaintext modulus.
    fn describe(&self, upload: PartyRows, index: u64) -> Result<(RecordContents, Modulus)> {
        let record = self.layout(upload).describe(upload, index)?;
        Ok((record, self.sizing.parameters.plaintext_prime(record.prime)))
    }

    fn encode(
        &self,
        upload: PartyRows,
        record: &RecordContents,
        values: Zeroizing<Vec<u64>>,
    ) -> Result<Plaintext> {
        let slots = self.layout(upload).slots(record.input, values);
        self.context()?.encode(record.prime, &slots).classify()
    }
}

fn unpack(bytes: &[u8], modulus: Modulus, count: usize) -> Result<Vec<u64>> {
    unpack_residues(bytes, modulus, count).map_err(|_| other_values())
}

/// Draws uniform residues by rejection, with the record's index as the nonce.
fn keystream(key: &Key, record: u64, modulus: Modulus, count: usize) -> Zeroizing<Vec<u64>> {
    let (mut cipher, reducer) = (cipher(key, record), Reducer::new(modulus));
    let mut stream = Zeroizing::new(Vec::with_capacity(count));
    let mut block = Zeroizing::new([[0; 8]; 512]);
    // The limit is a multiple of the modulus, so that the residues are unbiased and next to nothing
    // is rejected.
    let limit = u64::MAX - u64::MAX % modulus.value();
    while stream.len() < count {
        let wanted = block.len().min(count - stream.len());
        cipher.write_keystream(block[..wanted].as_flattened_mut());
        let words = block[..wanted].iter().map(|&word| u64::from_le_bytes(word));
        // A filter is several times as slow as a run of known length.
        if words.clone().all(|word| word < limit) {
            stream.extend(words.map(|word| reducer.unsigned(word)));
        } else {
            stream.extend(words.filter(|&word| word < limit).map(|word| reducer.unsigned(word)));
        }
    }
    stream
}

#[cfg(test)]
mod tests {
    use hushmath_member::ErrorKind;
    use hushmath_table::Table;

    use super::*;
    use crate::prefhe::tests::{assert_uniform, contribution, gathered, planned};
    use crate::testing::{Trial, job};

    fn lite(max_rows: usize) -> hushmath_job::Job {
        let outputs = "outputs.rows = 'a.x^20 * b.x^20'\noutputs.total = 'sum(a.x) * sum(b.x)'";
        job("prefhe-lite", max_rows, "", &format!("align = 'position'\n{outputs}"))
    }

    #[test]
    fn every_upload_has_a_keystream_of_its_own() {
        let prefhe = planned(lite(2000));
        let trial = Trial::new(lite(2000));
        let zeros = Table::from_columns(&prefhe.plan.schema(0), &[vec![Some(0); 2000]], &[]);
        let zeros = contribution(&prefhe, 0, zeros.unwrap());
        let home = trial.home("a");
        let participant = ParticipantContext { roster: &trial.roster, home: &home };
        let [first, second]: [Vec<Vec<u8>>; 2] =
            [(); 2].map(|()| gathered(|sink| prefhe.mask(&participant, &zeros, sink)));
        let mut columns = 0;
        for (index, (first, second)) in (0..).zip(first.iter().zip(&second).skip(1)) {
            let (record, modulus) =
                prefhe.describe(PartyRows { party: 0, rows: 2000 }, index).unwrap();
            // A single value is too short to tell from chance.
            if record.values >= 2000 {
                assert_ne!(first, second);
                assert_uniform(&unpack(first, modulus, record.values).unwrap(), modulus.value());
                columns += 1;
            }
        }
        assert!(columns > 1);
    }

    #[test]
    fn a_key_that_does_not_open_ends_the_job_and_names_its_party() {
        let trial = Trial::new(lite(2));
        let dealer = trial.home("dealer").identity();
        let sealed_key = [0; SEALED_KEY_BYTES];
        let refused = unseal_key(&dealer, &trial.roster.members[1], &trial.roster.id, &sealed_key);
        let error = refused.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Ended);
        assert!(error.to_string().contains("`b` sent a key"), "{error}");
    }

    #[test]
    fn the_planned_size_is_that_of_all_records() {
        let prefhe = planned(lite(100_000));
        let degree = prefhe.sizing.parameters.degree() as u64;
        for rows in [0, 1, degree, 2 * degree + 1] {
            let bytes = |index| {
                let (record, modulus) =
                    prefhe.describe(PartyRows { party: 0, rows }, index).unwrap();
                pack_residues(vec![0; record.values], modulus).len()
            };
            let records: usize =
                (0..prefhe.sizing.layout.records(PartyRows { party: 0, rows })).map(bytes).sum();
            assert_eq!(
                prefhe.masked_bytes(PartyRows { party: 0, rows }),
                (SEALED_KEY_BYTES + records) as u64
            );
        }
    }

    #[test]
    fn the_keystream_is_the_ciphers_words_modulo_the_prime() {
        let mut bytes = vec![0; 8 * 7000];
        cipher(&[3; 32], 5).apply_keystream(&mut bytes);
        let words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        // The last prime leaves nearly the longest remainder of 2^64, so some words are rejected.
        for (modulus, rejected) in [(40961, 0), (65537, 0), (562_932_775_125_023, 2)] {
            let kept = words.clone().filter(|&word| word < u64::MAX / modulus * modulus);
            let kept: Vec<u64> = kept.map(|word| word % modulus).collect();
            assert!(kept == *keystream(&[3; 32], 5, Modulus::new(modulus).unwrap(), kept.len()));
            assert_eq!(words.len() - kept.len(), rejected);
        }
    }

    #[test]
    fn the_keystream_is_uniform_and_differs_by_key_and_record() {
        let modulus = Modulus::new(40961).unwrap();
        let stream = keystream(&[1; 32], 0, modulus, 40_000);
        for quarter in 0..4 {
            let count = stream.iter().filter(|&&mask| mask * 4 / 40961 == quarter).count();
            assert!(count.abs_diff(10_000) < 500, "{count}");
        }
        for other in
            [keystream(&[2; 32], 0, modulus, 40_000), keystream(&[1; 32], 1, modulus, 40_000)]
        {
            assert!(!stream.windows(4).any(|window| window == &other[..4]));
        }
    }
}

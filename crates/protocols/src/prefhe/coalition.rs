//! What is out of the reach of a server and a receiver together.

use hushmath_bfv::{Ciphertext, Context, Prepared, ReencryptionKey, SecretKey};
use hushmath_job::Value;
use hushmath_member::ErrorKind;
use hushmath_member::hash::fingerprint;
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, response_of};
use hushmath_net::Traffic;
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Question, UploadHeader};
use prost::Message;

use super::Prefhe;
use super::server::{PREPARED, RESULT};
use super::tests::assert_uniform;
use crate::coalition::{Coalition, minus, terms};

const DOT: &str = "dot(a.x, b.x)";

impl Coalition {
    fn context(&self) -> &Context {
        self.trial.job.role::<Prefhe>().unwrap().context().unwrap()
    }

    /// The first record of the one object in a member's home.
    fn secret_of(&self, name: &str) -> SecretKey {
        let (_, records) = self.held_by(name).pop_first().unwrap();
        SecretKey::from_bytes(self.context(), &records[0]).unwrap()
    }

    fn slots(&self, key: &SecretKey, ciphertext: &[u8]) -> Vec<u64> {
        let ciphertext = Ciphertext::from_bytes(self.context(), ciphertext).unwrap();
        self.context().decode(&key.decrypt(&ciphertext).unwrap()).unwrap()
    }

    /// The receiver's slots of the output, less all that the server added to them. A server could
    /// note its masks and blinding as it draws them; here the dealer's secret recovers them.
    fn reply_less_the_servers_part(&self) -> (Vec<u64>, u64) {
        let common = self.secret_of("dealer");
        let modulus = self.context().parameters().plaintext_moduli()[0];
        let computed = self.slots(&common, &self.last_ciphertext(RESULT, "0"));
        assert_eq!(computed[..4], terms());
        let prepared = self.slots(&common, self.servers(PREPARED, "0").last().unwrap());
        let reply = self.slots(&self.secret_of("r"), &self.last_ciphertext("reply", "r"));
        (minus(&reply, &minus(&prepared, &computed, modulus), modulus), modulus)
    }

    /// Every ternary secret that the receiver gets out of a record: as it is, or by re-encrypting
    /// (0, Δ), whose plaintext is the old secret.
    fn secrets_in<'a>(&self, records: impl Iterator<Item = &'a Vec<u8>>) -> Vec<Vec<u8>> {
        let context = self.context();
        let own = self.secret_of("r");
        let rng = &mut rand::rng();
        let mut probe = own.encrypt(&context.encode(0, &[]).unwrap(), rng).unwrap();
        probe.multiply_scalar(0).unwrap();
        probe.add_plain(&context.encode_coefficients(0, &[1]).unwrap()).unwrap();
        probe.parts_mut().swap(0, 1);
        let extract = |record: &Vec<u8>| {
            if let Ok(secret) = SecretKey::from_bytes(context, record) {
                return Some(secret.to_bytes()[10..].to_vec());
            }
            let mut probe = probe.clone();
            probe.reencrypt(&ReencryptionKey::from_bytes(context, record).ok()?).unwrap();
            let secret = own.decrypt(&probe).unwrap();
            Some(
                secret
                    .coefficients()
                    .iter()
                    .map(|&c| if c > 1 { u8::MAX } else { c as u8 })
                    .collect(),
            )
        };
        records.filter_map(extract).collect()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_that_the_server_ever_held_gives_a_receiver_the_common_secret() {
    for protocol in ["prefhe", "prefhe-lite", "prefhe-sgx"] {
        let coalition = Coalition::form(protocol, DOT, Some(4)).await;
        let total = Value::Number(terms().iter().sum::<u64>().to_string());
        assert_eq!(coalition.outcome.as_ref().unwrap()[0].1, total);
        assert!(
            coalition.secrets_in(coalition.ever_held.values().flatten()).is_empty(),
            "{protocol}"
        );

        let unmasked = |objects: &crate::coalition::Objects| {
            objects.keys().filter(|(kind, _)| ["input", RESULT].contains(&&**kind)).count()
        };
        assert!(unmasked(&coalition.ever_held) > 2 && unmasked(&coalition.held_by("server")) == 0);
        if protocol == "prefhe" {
            // The search finds the secret where there is a re-encryption key.
            let common = coalition.secret_of("dealer");
            let rng = &mut rand::rng();
            let key =
                common.reencryption_key(&coalition.secret_of("r").public_key(rng).unwrap(), rng);
            let found = coalition.secrets_in([key.unwrap().to_bytes()].iter());
            assert!(found == [&common.to_bytes()[10..]]);
        }
        assert_eq!(coalition.late_result().await.unwrap()[0].1, total);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_knows_its_masks_reads_no_rows_term_of_a_dot_from_a_reply() {
    for protocol in ["prefhe", "prefhe-lite"] {
        let (slots, modulus) =
            Coalition::form(protocol, DOT, None).await.reply_less_the_servers_part();
        assert_ne!(slots[..4], terms());
        assert_uniform(&slots, modulus);
        assert_eq!(slots.iter().sum::<u64>() % modulus, terms().iter().sum::<u64>());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_knows_its_blinding_reads_no_output_behind_a_failed_guard() {
    let coalition = Coalition::form("prefhe", "a.x * b.x", Some(5)).await;
    assert_eq!(coalition.outcome.as_ref().unwrap_err().kind(), ErrorKind::Ended);
    let (slots, _) = coalition.reply_less_the_servers_part();
    assert!(slots.iter().zip(terms()).filter(|(slot, term)| *slot == term).count() < 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dealer_answers_for_one_result_of_a_receiver_and_always_alike() {
    let mut coalition = Coalition::form("prefhe", DOT, None).await;
    let prepared =
        Prepared::from_bytes(coalition.context(), &coalition.servers(PREPARED, "0")[0]).unwrap();
    let (_, upload) = coalition.ever_held.iter().find(|((kind, _), _)| kind == "input").unwrap();
    let of_an_upload = Prepared::from_bytes(coalition.context(), &upload[0]).unwrap();
    coalition.daemons.pop().unwrap().stop().await.unwrap();
    let _dealer = coalition.restart("dealer").await;

    let ask = async |owner: &str, question: &Question, prepared: &Prepared| {
        let dealer = coalition.trial.roster.named("dealer")?;
        let peer = coalition.trial.home("server").dial(dealer, &Traffic::default())?;
        let header = UploadHeader {
            job_id: coalition.trial.roster.id.into(),
            key_fingerprint: fingerprint(&coalition.servers("keys", "common")[0]),
            owner: owner.to_owned(),
            ..UploadHeader::default()
        };
        let signed = coalition.servers("receiver-key", "r")[0].clone();
        let mut records =
            [question.encode_to_vec(), signed, prepared.half().to_bytes()].into_iter();
        let call = |records| async {
            response_of(&peer, KeyHolderClient::new(peer.channel()).release(records).await)
        };
        let chunks = transfer::upload(header, move |sink| records.try_for_each(sink), call).await?;
        let answer = Incoming::reply(&peer, chunks, usize::MAX);
        blocking(|| answer.only()).await
    };
    let asked = Question { prime: 0, first: 0, count: 1, rows: vec![4; 2] };
    let again =
        Ciphertext::from_bytes(coalition.context(), &ask("r", &asked, &prepared).await.unwrap());
    assert!(
        prepared.complete(again.unwrap()).unwrap().to_bytes()
            == coalition.last_ciphertext("reply", "r")
    );

    let beyond = "more than the job's result";
    for (refused, words) in [
        (ask("r", &asked, &of_an_upload).await, "another result"),
        (ask("r", &Question { rows: vec![5; 2], ..asked }, &prepared).await, "another result"),
        (ask("r", &Question { first: 1, ..asked.clone() }, &prepared).await, beyond),
        (ask("r", &Question { first: 16, ..asked.clone() }, &prepared).await, beyond),
        (ask("r", &Question { count: 2, ..asked.clone() }, &prepared).await, beyond),
        (ask("r", &Question { prime: 9, ..asked.clone() }, &prepared).await, beyond),
        (ask("r", &Question { rows: vec![4], ..asked }, &prepared).await, beyond),
        (ask("late", &asked, &prepared).await, "not signed by its owner"),
        (ask("a", &asked, &prepared).await, "not a receiver"),
    ] {
        let message = refused.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert!(coalition.late_result().await.is_ok());
}

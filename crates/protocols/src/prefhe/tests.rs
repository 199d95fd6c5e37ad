//! The protocol's steps in one place, where a test can hold every key.

use std::sync::Arc;

use bytes::Bytes;
use hushmath_bfv::{Ciphertext, PublicKey, SecretKey};
use hushmath_client::{Contribution, ParticipantContext};
use hushmath_daemon::ProtocolTable;
use hushmath_job::{Job, Outputs, Plan};
use hushmath_keyholder::{KeyHolder, Purpose, ReleasePolicy, Request};
use hushmath_member::instance::{PartyRows, ProtocolInstance};
use hushmath_member::{ErrorKind, Result};
use hushmath_net::Identity;
use hushmath_proto::{OutputCiphertext, Question};
use hushmath_table::Table;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::Prefhe;
use crate::classify::Classify;
use crate::key_holder::{CommonSecret, KeyHolderProtocol};
use crate::slots::mask_output;
use crate::testing::{Trial, job};
use crate::{Protocols, key_holder};

/// Rows, sums, a sum that feeds a product, and a sum of rows whose padding is not zero.
const OUTPUTS: &str = r#"
    outputs.rows = "a.x * b.x - 7"
    outputs.total = "dot(a.x, b.x) + sum(a.x)"
    outputs.local = "sum(a.x) - sum(b.x)"
    outputs.squared = "dot(a.x, b.x)^2"
    outputs.spread = "sum((a.x + b.x + dot(a.x, b.x))^2)"
"#;

pub(super) struct Run {
    pub prefhe: Prefhe,
    /// The answer in the clear, if the rows pair.
    pub expected: Option<Outputs>,
    pub row_counts: Vec<u64>,
    pub common: SecretKey,
    pub receiver: SecretKey,
    pub public: PublicKey,
    /// The common secret as the key holder stores it.
    secret: CommonSecret<'static>,
    /// The receiver's signed public key.
    signed: Vec<u8>,
    /// The output ciphertexts under each plaintext prime, with the guards first and then in the
    /// order of the reply. Under a detour they are those of the cut, until it has been walked.
    pub result: Vec<Vec<OutputCiphertext>>,
}

impl Prefhe {
    pub(super) fn put_in_order(&self, ciphertexts: &mut [OutputCiphertext]) {
        let guards = self.sizing.circuit.guards();
        ciphertexts
            .sort_by_key(|record| (!guards.contains(&(record.output as usize)), record.output));
    }
}

impl Run {
    pub(super) fn new(prefhe: Prefhe, tables: Vec<Table>) -> Run {
        let context = prefhe.context().unwrap();
        let rng = &mut rand::rng();
        let server = Identity::generate().public_key();
        let owner = Identity::generate();
        let policy = ReleasePolicy { job: [0; 32], server, receivers: vec![owner.public_key()] };
        let holder = KeyHolder::generate(policy.clone(), context, rng).unwrap();
        let secret = CommonSecret { policy, stored: holder.secret(), enclave: None };
        let common = SecretKey::from_bytes(context, &holder.secret()).unwrap();
        let keys = prefhe
            .evaluation_keys(
                holder.evaluation_keys(&prefhe.sizing.keys, &mut *rng).map(|key| key.classify()),
            )
            .unwrap();
        let public = common.public_key(rng).unwrap();
        let receiver = SecretKey::generate(context, rng).unwrap();
        let signed = Purpose::Receiver.sign(&owner, &[0; 32], &receiver.public_key(rng).unwrap());

        let public_rows =
            |party| u64::from(prefhe.plan.rows_are_public(party)) * tables[party].rows();
        let row_counts: Vec<u64> = (0..tables.len()).map(public_rows).collect();
        let expected = prefhe.plan.run_clear(&tables).ok();
        let upload = |(party, table): (usize, Table)| {
            let contribution = contribution(&prefhe, party, table);
            let records = gathered(|sink| prefhe.encrypt(&public, &contribution, sink));
            assert_eq!(
                records.len() as u64,
                prefhe.upload_records(PartyRows { party, rows: row_counts[party] })
            );
            (0..).zip(&records).for_each(|(index, record)| {
                prefhe
                    .check_fresh(PartyRows { party, rows: row_counts[party] }, index, record)
                    .unwrap()
            });
            records
        };
        let uploads: Vec<Vec<Vec<u8>>> = tables.into_iter().enumerate().map(upload).collect();
        let record = |party: usize, index: u64| {
            Ciphertext::from_bytes(context, &uploads[party][index as usize]).classify()
        };
        let compute = |prime| {
            let mut ciphertexts =
                gathered(|sink| prefhe.compute(&keys, prime, &row_counts, &record, sink));
            prefhe.put_in_order(&mut ciphertexts);
            ciphertexts
        };
        let result = (0..prefhe.sizing.outputs.len()).map(compute).collect();
        Run { prefhe, expected, row_counts, common, receiver, public, secret, signed, result }
    }

    pub(super) fn computed(&self, prime: usize, output: usize, chunk: u64) -> &OutputCiphertext {
        let mut ciphertexts =
            self.result[prime].iter().filter(|record| record.output as usize == output);
        ciphertexts.nth(chunk as usize).unwrap()
    }

    fn factors(&self, question: &Question, guards: &[u8]) -> Result<Vec<Bytes>> {
        Ok(shared(self.prefhe.blinding_factors(&self.secret, question, guards.to_vec().into())?))
    }

    fn prepare(&self, prime: usize) -> Vec<Vec<u8>> {
        let read = |output, chunk| Ok(self.computed(prime, output, chunk).ciphertext.clone());
        let ask = |question: &Question, guards: &[u8], _| self.factors(question, guards);
        gathered(|sink| {
            self.prefhe.prepare_result(&self.public, prime, &self.row_counts, &read, &ask, sink)
        })
    }

    fn release_prepared(&self, prime: usize, prepared: &[Vec<u8>]) -> Vec<OutputCiphertext> {
        let ReleasePolicy { server, receivers, .. } = &self.secret.policy;
        let request = Request { caller: server, receiver: &receivers[0], signed: &self.signed };
        let ask = |question: &Question, records: Vec<Vec<u8>>| {
            assert_eq!(self.prefhe.asked_records(question)?, records.len());
            Ok(shared(self.prefhe.reencrypt(&self.secret, request, question, &shared(records))?))
        };
        let read = |index: usize| Ok(prepared[index].clone());
        gathered(|sink| self.prefhe.release_result(prime, &self.row_counts, &read, &ask, sink))
    }

    pub(super) fn release(&self) -> Vec<OutputCiphertext> {
        (0..self.result.len())
            .flat_map(|prime| self.release_prepared(prime, &self.prepare(prime)))
            .collect()
    }

    pub(super) fn open(&self, reply: &[OutputCiphertext]) -> Result<Outputs> {
        let mut ciphertexts = reply.iter().cloned();
        let outputs =
            self.prefhe.decrypt(&self.receiver, &self.row_counts, "server", &mut || {
                Ok(ciphertexts.next().unwrap())
            })?;
        assert!(ciphertexts.next().is_none());
        Ok(outputs)
    }

    pub(super) fn ciphertext(&self, record: &OutputCiphertext) -> Ciphertext {
        Ciphertext::from_bytes(self.prefhe.context().unwrap(), &record.ciphertext).unwrap()
    }

    /// What a release added to each slot, and the plaintext prime.
    fn added(&self, computed: &OutputCiphertext, released: &OutputCiphertext) -> (Vec<u64>, u64) {
        let context = self.prefhe.context().unwrap();
        let slots = |key: &SecretKey, record| {
            context.decode(&key.decrypt(&self.ciphertext(record)).unwrap()).unwrap()
        };
        let modulus =
            context.parameters().plaintext_moduli()[self.ciphertext(computed).modulus_index()];
        let pairs = slots(&self.receiver, released).into_iter().zip(slots(&self.common, computed));
        (pairs.map(|(after, before)| (after + modulus - before) % modulus).collect(), modulus)
    }

    /// Blinds and masks each output ciphertext, and checks its noise just before it would be
    /// flooded.
    fn check_bound(&self, prime: usize) {
        let Prefhe { plan, sizing, .. } = &self.prefhe;
        let context = self.prefhe.context().unwrap();
        let load = |output, chunk| self.ciphertext(self.computed(prime, output, chunk));
        let guards: Vec<_> = sizing.circuit.guards().map(|guard| load(guard, 0)).collect();
        let (shares, request) = self.prefhe.share_guards(&self.public, &guards).unwrap();
        for (question, ciphertexts) in
            sizing.reply_layout(plan, &self.row_counts).batches(prime, self.prefhe.batch_size())
        {
            let factors = if guards.is_empty() {
                Vec::new()
            } else {
                self.factors(&question, &request).unwrap()
            };
            for planned in ciphertexts {
                let mut ciphertext = load(planned.output, planned.chunk);
                mask_output(context, &guards, planned.shown, &mut ciphertext).unwrap();
                self.prefhe.add_blinding(&shares, &factors, &mut ciphertext).unwrap();
                let noise = self.common.measure_noise(&ciphertext).unwrap();
                assert!(noise < sizing.noise, "{noise:?} is past {:?}", sizing.noise);
            }
        }
    }

    /// Checks that the job's bound holds, and that the server's flood spans 2^40·N times that
    /// bound.
    fn check_noise(&self) {
        (0..self.result.len()).for_each(|prime| self.check_bound(prime));
        let context = self.prefhe.context().unwrap();
        let sizing = &self.prefhe.sizing;
        let prepared = Ciphertext::from_bytes(context, self.prepare(0).last().unwrap()).unwrap();
        let span = self.common.measure_noise(&prepared).unwrap().bits() + 1.0;
        let least = sizing.noise.bits() + f64::from(40 + sizing.parameters.degree().ilog2());
        assert!(span > least - 0.01, "a flood of {span} bits, where {least} are due");
    }

    /// Checks the answer and the noise, and that every slot of a reply is an output or is uniform.
    pub(super) fn check(&self) {
        let reply = self.release();
        let again = self.release();
        assert_eq!(self.open(&reply).unwrap(), *self.expected.as_ref().unwrap());
        self.check_noise();
        let mut rows_seen = std::collections::HashMap::new();
        for ((computed, released), repeated) in self.result.iter().flatten().zip(&reply).zip(&again)
        {
            let (masks, modulus) = self.added(computed, released);
            let (other_masks, _) = self.added(computed, repeated);
            let shape = self.prefhe.sizing.circuit.outputs()[computed.output as usize].shape;
            let width = shape.lanes.next_power_of_two();
            let seen = rows_seen.entry((computed.output, modulus)).or_insert(0);
            let rows = shape
                .rows
                .map_or(1, |party| (self.row_counts[party] as usize - *seen).min(masks.len()));
            *seen += rows;
            let is_output = |slot: usize| {
                !computed.unsummed && slot / width < rows && slot % width < shape.lanes
            };
            let hidden = |masks: &[u64]| {
                (0..masks.len())
                    .filter(|&slot| !is_output(slot))
                    .map(|slot| masks[slot])
                    .collect::<Vec<_>>()
            };
            assert_uniform(&hidden(&masks), modulus);
            let fresh = hidden(&masks)
                .into_iter()
                .zip(hidden(&other_masks))
                .map(|(a, b)| (a + modulus - b) % modulus);
            assert_uniform(&fresh.collect::<Vec<_>>(), modulus);
        }
    }
}

pub(super) fn contribution(prefhe: &Prefhe, party: usize, table: Table) -> Contribution {
    let job = Protocols.prepare(Job::from_canonical(&prefhe.plan.job().canonical()).unwrap());
    Contribution::new(Arc::new(job.unwrap()), party, Arc::new(table)).unwrap()
}

fn shared(records: Vec<Vec<u8>>) -> Vec<Bytes> {
    records.into_iter().map(Bytes::from).collect()
}

pub(super) fn gathered<T>(
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()>,
) -> Vec<T> {
    let mut items = Vec::new();
    produce(&mut |item| {
        items.push(item);
        Ok(())
    })
    .unwrap();
    items
}

/// Uniform residues fail this with probability under 2^-30; a slot left unmasked adds a zero.
pub(super) fn assert_uniform(residues: &[u64], modulus: u64) {
    let mut eighths = [0.0; 8];
    residues.iter().for_each(|&residue| {
        eighths[(u128::from(residue) * 8 / u128::from(modulus)) as usize] += 1.0
    });
    let expected = residues.len() as f64 / 8.0;
    assert!(
        eighths.iter().all(|count: &f64| (count - expected).abs() <= 7.0 * expected.sqrt() + 7.0),
        "{eighths:?}"
    );
    let zeros = residues.iter().filter(|&&residue| residue == 0).count();
    assert!(zeros <= if modulus > 1 << 30 { 2 } else { 8 }, "{zeros} slots are not masked");
}

fn prefhe(max_rows: usize, party: &str, rest: &str) -> Prefhe {
    planned(job("prefhe", max_rows, party, rest))
}

pub(super) fn planned(job: Job) -> Prefhe {
    Prefhe::new(Arc::new(Plan::new(job).unwrap())).unwrap()
}

/// A key column of three rows.
fn keys(last: &str) -> [Vec<String>; 1] {
    [["1", "2", last].map(str::to_owned).to_vec()]
}

/// Half of the values are at an end of their range.
fn tables(prefhe: &Prefhe, rows: usize, keys: [&[Vec<String>]; 2]) -> Vec<Table> {
    let mut rng = StdRng::seed_from_u64(rows as u64);
    let mut column =
        || (0..rows).map(|_| Some(rng.random_range(-5..=5).clamp(-3, 3))).collect::<Vec<_>>();
    (0..2)
        .map(|party| {
            Table::from_columns(&prefhe.plan.schema(party), &[column()], keys[party]).unwrap()
        })
        .collect()
}

#[test]
fn replies_hold_only_the_outputs_and_noise_stays_under_its_bound_at_each_edge_of_a_ciphertext() {
    for outputs in [OUTPUTS.lines().take(4).collect::<Vec<_>>().join("\n"), OUTPUTS.to_owned()] {
        let job = || prefhe(60_000, "", &format!("align = 'position'\n{outputs}"));
        let degree = job().sizing.parameters.degree();
        for rows in [0, 1, degree / 2 + 1, degree, degree + 1, 3 * degree + 7] {
            let job = job();
            let tables = tables(&job, rows, [&[], &[]]);
            Run::new(job, tables).check();
        }
    }
}

#[test]
fn lanes_that_share_a_ciphertext_are_masked_one_by_one() {
    let lines = (1..=3).map(|power| {
        format!(
            "outputs.rows{power} = 'a.x^{power} * b.x'\n\
             outputs.sum{power} = 'dot(a.x^{power}, b.x)'\n\
             outputs.whole{power} = 'dot(a.x^{power}, b.x)^2'\n\
             outputs.own{power} = 'sum(a.x^{power})'\n"
        )
    });
    let job = prefhe(20, "", &format!("align = 'position'\n{}", lines.collect::<String>()));
    assert!(job.plan.circuit().outputs().iter().all(|output| output.shape.lanes == 3));
    let tables = tables(&job, 11, [&[], &[]]);
    Run::new(job, tables).check();
}

#[test]
fn rotation_keys_are_made_only_where_a_sum_feeds_a_product_of_sums() {
    let rotations = |output: &str| {
        prefhe(9, "", &format!("align = 'position'\noutputs.y = '{output}'"))
            .sizing
            .keys
            .rotations
            .len()
    };
    assert_eq!(rotations("corr(a.x, b.x)"), 0);
    assert_eq!(rotations("dot(a.x, b.x) * sum(a.x)"), 0);
    assert!(rotations("dot(a.x, b.x)^2") > 0);
}

#[test]
fn keys_that_differ_leave_every_slot_of_the_reply_uniform() {
    let outputs = "outputs.rows = 'a.x * b.x'\noutputs.total = 'dot(a.x^20, b.x^20)'";
    let job = prefhe(9, ", key = ['id']", outputs);
    assert!(job.sizing.outputs.len() > 1, "one plaintext prime holds every output");
    let tables = tables(&job, 3, [&keys("3"), &keys("4")]);
    let run = Run::new(job, tables);
    let reply = run.release();
    let again = run.release();
    assert_eq!(run.open(&reply).unwrap_err().kind(), ErrorKind::Ended);

    let outputs = run.prefhe.plan.circuit().outputs();
    let is_readable = |released: &OutputCiphertext| {
        let same = |record: &&OutputCiphertext| record.output == released.output;
        let computed =
            run.result[run.ciphertext(released).modulus_index()].iter().find(same).unwrap();
        let (added, modulus) = run.added(computed, released);
        assert_uniform(&added, modulus);
        let sum = added.iter().fold(0, |sum, slot| (sum + slot) % modulus);
        if released.unsummed { sum == 0 } else { added[..3] == [0; 3] }
    };
    for (index, (released, repeated)) in reply.iter().zip(&again).enumerate() {
        assert_eq!(outputs[released.output as usize].is_guard, index == 0);
        // One uniform sum is zero too often for a test.
        let readable = is_readable(released) && is_readable(repeated);
        assert!(!readable, "an output of rows that do not pair can be read");
    }
}

/// Blinding is nearly all of this job's noise.
#[test]
fn keys_that_match_give_the_answer_with_the_blinding_under_the_bound() {
    let job = prefhe(9, ", key = ['id']", "outputs.y = 'a.x + b.x'");
    let tables = tables(&job, 3, [&keys("3"), &keys("3")]);
    let run = Run::new(job, tables);
    let reply = run.release();
    assert_eq!(run.open(&reply).unwrap(), *run.expected.as_ref().unwrap());
    run.check_noise();
}

/// A server that knows its own masks and blinding is as well off as one that adds none.
#[test]
fn the_key_holders_blinding_alone_hides_the_outputs_exactly_if_the_keys_differ() {
    for last_key in ["3", "4"] {
        let job = prefhe(9, ", key = ['id']", "outputs.y = '(a.x + 4)^20 * (b.x + 4)^20'");
        let tables = tables(&job, 3, [&keys("3"), &keys(last_key)]);
        let run = Run::new(job, tables);
        let Prefhe { plan, sizing, .. } = &run.prefhe;
        let context = run.prefhe.context().unwrap();
        assert!(run.result.len() > 1);
        for prime in 0..run.result.len() {
            let load = |output| run.ciphertext(run.computed(prime, output, 0));
            let guards: Vec<_> = plan.circuit().guards().map(load).collect();
            let (shares, request) = run.prefhe.share_guards(&run.public, &guards).unwrap();
            let (question, ciphertexts) = &sizing
                .reply_layout(plan, &run.row_counts)
                .batches(prime, run.prefhe.batch_size())[0];
            let factors = run.factors(question, &request).unwrap();
            let mut prepared = vec![request];
            for (planned, factors) in ciphertexts.iter().zip(factors.chunks(shares.len())) {
                let mut result = load(planned.output);
                run.prefhe.add_blinding(&shares, factors, &mut result).unwrap();
                prepared.push(
                    result.prepare(&run.public, sizing.noise, &mut rand::rng()).unwrap().to_bytes(),
                );
            }
            let reply = run.release_prepared(prime, &prepared);
            let (added, _) = run.added(run.computed(prime, 0, 0), reply.last().unwrap());
            assert_eq!(added[..3] == [0; 3], last_key == "3", "under prime {prime} of {context:?}");
        }
    }
}

#[test]
fn a_guarded_result_of_several_batches_is_released_whole() {
    let job = prefhe(200_000, ", key = ['id']", "outputs.y = 'a.x + b.x'");
    let rows = job.batch_size() * job.sizing.parameters.degree() + 1;
    let keys = [(0..rows).map(|row| row.to_string()).collect()];
    let tables = tables(&job, rows, [&keys, &keys]);
    let run = Run::new(job, tables);
    assert_eq!(run.open(&run.release()).unwrap(), *run.expected.as_ref().unwrap());
}

#[test]
fn a_party_takes_only_a_common_key_that_the_dealer_signed_for_this_job() {
    let trial = Trial::new(job("prefhe", 2, "", "align = 'position'\noutputs.y = 'a.x + b.x'"));
    let home = trial.home("a");
    let id = trial.roster.id;
    let participant = ParticipantContext { roster: &trial.roster, home: &home };
    let verify = |purpose: Purpose, signer: &str, id: [u8; 32]| {
        let signed = purpose.sign_bytes(&trial.home(signer).identity(), &id, b"key".to_vec());
        key_holder::verified_common_key(&participant, signed.into())
    };
    assert_eq!(verify(Purpose::Common, "dealer", id).unwrap().to_vec(), b"key");
    for refused in [
        verify(Purpose::Common, "server", id),
        verify(Purpose::Common, "dealer", [0; 32]),
        verify(Purpose::Receiver, "dealer", id),
    ] {
        let message = refused.unwrap_err().to_string();
        assert!(message.contains("`dealer` did not sign"), "{message}");
    }
}

#[test]
fn a_job_too_deep_for_any_parameters_is_refused_at_its_expression() {
    let lets = (1..=60)
        .map(|level| format!("let.c{level} = '(c{0} or a.f) and (c{0} or b.f)'\n", level - 1));
    let text = format!(
        "name = 't'\nprotocol = 'prefhe-sgx'\nreceivers = ['a']\nlet.c0 = 'a.f and b.f'\n\
         {}outputs.deep = 'c60'\n{}",
        lets.collect::<String>(),
        ["a", "b"]
            .map(|name| format!(
                "parties.{name} = {{ max_rows = 1, columns.f = {{ min = 0, max = 1 }} }}\n"
            ))
            .concat()
    );
    let error = Protocols.prepare(Job::parse("job.toml", &text).unwrap()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    let message = error.to_string();
    assert!(
        ["levels of products", "job.toml:65:", "use protocol prefhe or spdz or she"]
            .iter()
            .all(|part| message.contains(part)),
        "{message}"
    );
}

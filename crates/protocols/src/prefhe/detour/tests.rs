//! The detour with both daemons in one place, where a test can hold every key and see every message.

use bytes::Bytes;
use hushmath_bfv::Ciphertext;
use hushmath_job::{Job, Value};
use hushmath_member::instance::{PartyRows, ProtocolInstance};
use hushmath_member::{Error, ErrorKind};
use hushmath_proto::OutputCiphertext;
use hushmath_table::{Columns, Table};
use hushmath_twoparty::{Channel, Key, LinkError, local_channels};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::backend::Attempt;
use crate::prefhe::Prefhe;
use crate::prefhe::tests::{Run, assert_uniform, planned};

/// Keeps a copy of each message that its side receives.
struct Tapped<'a, C>(C, &'a mut Vec<Bytes>);

impl<C: Channel> Channel for Tapped<'_, C> {
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError> {
        self.0.send(message)
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        self.0.receive().inspect(|message| self.1.push(message.clone()))
    }
}

/// Runs a job up to its result under the common key. It also gives what the server and the dealer
/// received.
fn walked(prefhe: Prefhe, tables: Vec<Table>, block_rows: Option<u64>) -> (Run, [Vec<Bytes>; 2]) {
    let mut run = Run::new(prefhe, tables);
    let (detour, context) = (run.prefhe.detour.as_ref().unwrap(), run.prefhe.context().unwrap());
    let mut result = vec![Vec::new(); run.result.len()];
    for (prime, result) in result.iter_mut().enumerate() {
        let guards = run.prefhe.sizing.circuit.guards().enumerate();
        result.extend(guards.map(|(in_cut, guard)| OutputCiphertext {
            output: guard as u32,
            ..run.computed(prime, in_cut, 0).clone()
        }));
    }
    let scratch = tempfile::tempdir().unwrap();
    let walk = |key, channel, result: &mut Vec<Vec<OutputCiphertext>>| {
        let attempt = Attempt {
            job: &[7; 32],
            row_counts: &run.row_counts,
            key,
            read: &|output, prime, chunk| Ok(run.computed(prime, output, chunk).ciphertext.clone()),
            scratch: scratch.path(),
            block_rows: block_rows.unwrap_or_else(|| detour.block_rows()),
        };
        let sink = &mut |output, ciphertext: &Ciphertext| {
            let (output, bytes) = (output as u32, ciphertext.to_bytes().into());
            let record = OutputCiphertext { output, unsummed: false, ciphertext: bytes };
            result[ciphertext.modulus_index()].push(record);
            Ok(())
        };
        let mut received = Vec::new();
        detour.walk_back(attempt, Tapped(channel, &mut received), sink).unwrap();
        received
    };
    let [near, far] = local_channels();
    let received = std::thread::scope(|scope| {
        let holder = Key::KeyHolder { context, secret: &run.common };
        let dealer = scope.spawn(move || walk(holder, far, &mut Vec::new()));
        let server = Key::Server { context, public: &run.public, bound: run.prefhe.sizing.noise };
        [walk(server, near, &mut result), dealer.join().unwrap()]
    });
    result.iter_mut().for_each(|ciphertexts| run.prefhe.put_in_order(ciphertexts));
    run.result = result;
    (run, received)
}

fn job(top: &str, party: &str, outputs: &str) -> Prefhe {
    let text = format!(
        "name = 't'\nprotocol = 'prefhe'\nreceivers = ['r']\n{top}\n[parties.a]\nmin_rows = 0\n{party}\n\
         [parties.b]\nmin_rows = 0\n{party}\n[outputs]\n{outputs}"
    );
    planned(Job::parse("job.toml", &text).unwrap())
}

fn tables(prefhe: &Prefhe, columns: [Columns; 2]) -> Vec<Table> {
    let table = |(party, columns): (usize, Columns)| columns.to_table(&prefhe.plan.schema(party));
    columns.into_iter().enumerate().map(table).collect::<Result<_, _>>().unwrap()
}

const WIDE: &str = "max_rows = 20000\ncolumns.x = { min = -1000000000, max = 1000000000 }";

/// Tests of rows and of totals, products after them, and results that need several primes.
const OUTPUTS: &str = r#"
    gaps = "abs(a.x - b.x)"
    ahead = "count(a.x, where = a.x > b.x)"
    level = "sum(a.x == b.x)"
    cubes = "sum(abs(a.x + b.x)^3)"
    above = "sum(a.x * count(b.x) > sum(b.x))"
    widest = "max(a.x - b.x)"
    first = "argmin(a.x + b.x)"
    middle = "median(a.x + b.x)"
    upper = "quantile(all.x, 0.9)"
    plain = "dot(a.x, b.x)"
"#;

/// Half of the values are at an end of their range, so that there are many ties.
fn extremes(rows: usize) -> [Columns; 2] {
    let mut rng = StdRng::seed_from_u64(rows as u64);
    let mut value =
        |_| rng.random_range(-2_000_000_000i64..2_000_000_000).clamp(-1_000_000_000, 1_000_000_000);
    [(); 2].map(|()| Columns::new().with("x", (0..rows).map(&mut value).collect::<Vec<_>>()))
}

#[test]
fn the_answer_is_that_in_the_clear_at_each_edge_of_a_block_and_of_a_ciphertext() {
    let job = || job("align = 'position'\nmin_count = 1", WIDE, OUTPUTS);
    let degree = job().sizing.parameters.degree();
    assert!(job().sizing.outputs.len() > 1, "one plaintext prime holds every output");
    let long = degree as u64;
    let cases = [
        (0, None),
        (1, None),
        (33, Some(16)),
        (degree + 1, Some(long / 4)),
        (degree, None),
        (degree + 9, Some(long)),
    ];
    for (rows, block_rows) in cases {
        let job = job();
        let tables = tables(&job, extremes(rows));
        walked(job, tables, block_rows).0.check();
    }
}

#[test]
fn a_job_that_is_too_deep_for_ciphertexts_takes_the_detour() {
    let level = |level| format!("let.c{level} = '(c{0} or a.f) and (c{0} or b.f)'\n", level - 1);
    let lets = format!("let.c0 = 'a.f and b.f'\n{}", (1..=60).map(level).collect::<String>());
    let job = job(&lets, "max_rows = 1\ncolumns.f = { min = 0, max = 1 }", "deep = 'c60'");
    assert!(!job.plan.compares());
    let tables = tables(&job, [(); 2].map(|()| Columns::new().with("f", [1])));
    walked(job, tables, None).0.check();
}

/// The widest test here is of a count, which is far wider than any input or output.
#[test]
fn the_primes_hold_a_test_of_what_earlier_tests_gave() {
    let party = "max_rows = 1000000\ncolumns.x = { min = 0, max = 10 }";
    for output in [
        "sum(a.x < b.x) > sum(a.x > b.x)",
        "median(a.x, where = a.x < b.x)",
        "quantile(a.x - b.x, 0.123456789, where = a.x < b.x)",
    ] {
        let job = job("align = 'position'", party, &format!("y = '{output}'"));
        let columns = [[0, 1, 2, 3, 4, 9, 7], [10, 5, 5, 4, 8, 10, 0]];
        let tables = tables(&job, columns.map(|values| Columns::new().with("x", values)));
        walked(job, tables, None).0.check();
    }
}

#[test]
fn sets_of_keys_that_differ_blind_the_outputs_of_a_detour() {
    for (last, is_paired) in [(3, true), (4, false)] {
        let job = job("", &format!("key = ['id']\n{WIDE}"), "y = 'max(a.x - b.x)'");
        let columns = |last| Columns::new().with("x", [5, 6, 7]).with("id", [1, 2, last]);
        let tables = tables(&job, [columns(3), columns(last)]);
        let (run, _) = walked(job, tables, None);
        let reply = run.release();
        match is_paired {
            true => assert_eq!(run.open(&reply).ok(), run.expected),
            false => {
                let mut records = reply.iter().cloned();
                let opened =
                    run.prefhe.decrypt(&run.receiver, &run.row_counts, "server", &mut || {
                        records.next().ok_or_else(|| Error::bug("the reply is short"))
                    });
                assert_eq!(opened.unwrap_err().kind(), ErrorKind::Ended);
                let (slots, modulus) = decrypted(&run, &reply[1]);
                assert_uniform(&slots, modulus);
                assert_ne!(slots[0], 0);
            }
        }
    }
}

/// All slots of a ciphertext of the reply, and their prime.
fn decrypted(run: &Run, record: &OutputCiphertext) -> (Vec<u64>, u64) {
    let (context, ciphertext) = (run.prefhe.context().unwrap(), run.ciphertext(record));
    let slots = context.decode(&run.receiver.decrypt(&ciphertext).unwrap()).unwrap();
    (slots, context.parameters().plaintext_moduli()[ciphertext.modulus_index()])
}

/// In each case the team `big` has the same rows, and the other two are withheld. They differ in
/// their pay, in their counts, and in the rule that withholds them.
#[test]
fn a_reply_decrypted_whole_holds_nothing_of_a_withheld_cell() {
    let party = "max_rows = 30\ncolumns.pay = { min = 0, max = 900000 }\n\
                 columns.team = { values = ['big', 'small', 'tiny'] }";
    let outputs = "n = 'count(all.pay)'\nspread = 'var(all.pay, by = all.team)'\n\
                   top = \"max(all.pay, where = all.team == 'tiny')\"";
    let shown_slots = |[small, tiny]: [usize; 2], pay: u64| {
        let job = job("", party, outputs);
        let teams = [vec!["small"; small], vec!["tiny"; tiny]].concat();
        let big = Columns::new().with("pay", 1..=9).with("team", ["big"; 9]);
        let others = Columns::new()
            .with("pay", (0..teams.len() as u64).map(|row| pay + row))
            .with("team", teams);
        let tables = tables(&job, [big, others]);
        let (run, _) = walked(job, tables, None);
        let Value::Groups(teams) = &run.expected.as_ref().unwrap()[1].1 else { panic!() };
        assert!(teams.iter().map(|(_, value)| value.is_withheld()).eq([false, true, true]));
        run.check();

        let mut shown = Vec::new();
        for record in run.release() {
            let (slots, modulus) = decrypted(&run, &record);
            let lanes = run.prefhe.sizing.circuit.outputs()[record.output as usize].shape.lanes;
            assert_uniform(&slots[lanes..], modulus);
            shown.extend_from_slice(&slots[..lanes]);
        }
        shown
    };
    let first = shown_slots([4, 3], 100);
    assert_eq!(shown_slots([3, 4], 800_000), first);
    // Six rows are enough by themselves, but the seventh could be had by subtracting.
    assert_eq!(shown_slots([6, 1], 5_000), first);
}

/// The number of ones at each of the eight places of a byte.
fn ones(messages: &[Bytes]) -> [f64; 8] {
    let bytes = || messages.iter().flatten();
    std::array::from_fn(|place| bytes().filter(|&byte| byte >> place & 1 == 1).count() as f64)
}

#[test]
fn what_each_daemon_receives_does_not_depend_on_the_inputs() {
    let outputs = "ahead = 'sum(a.x * b.x, where = a.x > b.x)'\nlevel = 'a.x == b.x'\n\
                   squares = 'sum(abs(a.x - b.x)^2)'\nmiddle = 'median(all.x)'";
    let received = |values: [i64; 2]| {
        let job = job("align = 'position'", WIDE, outputs);
        let tables = tables(&job, values.map(|value| Columns::new().with("x", vec![value; 1500])));
        walked(job, tables, None).1
    };
    let zeros = received([0, 0]);
    for values in [[1_000_000_000, -1_000_000_000], [-1, 1_000_000_000]] {
        for (ours, theirs) in zeros.iter().zip(received(values)) {
            assert!(ours.iter().map(Bytes::len).eq(theirs.iter().map(Bytes::len)));
            for (index, (ours, theirs)) in ours.chunks(1).zip(theirs.chunks(1)).enumerate() {
                // Two counts of n fair bits differ by 7 deviations with a chance of 2^-38.
                let most = 7.0 * (ours[0].len() as f64 / 2.0).sqrt();
                let gaps = ones(ours).into_iter().zip(ones(theirs)).map(|(a, b)| (a - b).abs());
                assert!(gaps.fold(0.0, f64::max) <= most, "message {index} depends on the inputs");
            }
        }
    }
}

#[test]
fn grouping_costs_what_the_real_rows_need() {
    let labels: Vec<String> = (0..1000).map(|label| format!("g{label}")).collect();
    let party = format!(
        "max_rows = 10000\ncolumns.x = {{ min = 0, max = 999 }}\ncolumns.g = {{ values = {labels:?} }}"
    );
    let job = job("align = 'position'\nmin_count = 2", &party, "y = 'mean(a.x, by = b.g)'");
    let records = |rows| job.upload_records(PartyRows { party: 1, rows });
    assert!(records(10) <= 16 && records(100) <= 80 && records(10_000) >= 1000);
    let groups = [0, 0, 0, 1, 700, 700, 999, 999, 998, 256].map(|label| &labels[label]);
    let tables = tables(&job, [(); 2].map(|()| Columns::new().with("x", 1..=10).with("g", groups)));
    walked(job, tables, None).0.check();
}

#[test]
fn the_planned_traffic_is_near_the_real_one() {
    let job = job("align = 'position'\nmin_count = 1", WIDE, OUTPUTS);
    let planned = job.detour.as_ref().unwrap().work(&[9000, 9000]).cost.bytes as f64;
    let tables = tables(&job, extremes(9000));
    let real = walked(job, tables, None).1.iter().flatten().map(Bytes::len).sum::<usize>() as f64;
    assert!((0.75..1.33).contains(&(planned / real)), "{planned} for {real}");
}

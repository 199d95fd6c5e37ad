//! What this crate's private decoders must do with any input, for a seeded test and for a fuzzer.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use hushmath_job::Job;
use hushmath_mutation::{Target, accepted};
use hushmath_proto::{Definition, JobStatus, Member};
use prost::Message;

use crate::roster::{Roster, members};
use crate::{Prepared, Result, Status};

pub(crate) const MIB: usize = 1 << 20;

/// Of the secret whose bytes are all 1.
pub(crate) const KEY: &str = "8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c";

/// Job definitions and statuses, the protocols' records, the pool's files and an enclave's evidence.
pub fn target() -> Target {
    let seeds = ["prefhe", "prefhe-lite", "prefhe-sgx", "mkbfv", "spdz"].map(definition);
    let (waiting, names) = (Prepared::new(job("prefhe")).unwrap(), vec!["a".to_owned()]);
    let (trouble, percent_computed, restarts) = ("the dealer is down".to_owned(), 50, 1);
    let status = JobStatus {
        joined: names.clone(),
        submitted: names,
        trouble,
        percent_computed,
        restarts,
        ..Default::default()
    };
    Target::new(256 * MIB)
        .with("definition", seeds, |bytes| {
            Definition::decode(bytes).is_ok_and(|definition| accepted(take_up(definition), drop))
        })
        .with("status", [status.encode_to_vec()], move |bytes| {
            JobStatus::decode(bytes).is_ok_and(|told| {
                let shown = Status::new(&waiting, &told).refusal().to_string();
                assert!(!shown.contains(char::is_control), "{shown:?}");
                true
            })
        })
        .join(crate::pool::fuzzing::target())
        .join(crate::prefhe::fuzzing::target())
        .join(crate::prefhe_sgx::fuzzing::target())
        .join(crate::spdz::fuzzing::target())
}

/// Has outputs over rows, sums, and quotients and roots for the receiver to finish.
pub(crate) fn job(protocol: &str) -> Job {
    let file = format!(
        r#"name = "study"
        protocol = "{protocol}"
        receivers = ["a"]
        align = "position"
        parties.a = {{ max_rows = 3, columns.x = {{ min = -900, max = 900 }} }}
        parties.b = {{ max_rows = 3, columns.x = {{ min = 0, max = 900 }} }}
        outputs.rows = "a.x * b.x - 7"
        outputs.correlation = "corr(a.x, b.x)"
        outputs.line = "linreg(a.x, b.x)""#
    );
    Job::parse("job.toml", &file).unwrap()
}

fn definition(protocol: &str) -> Vec<u8> {
    let (key, address) = (hex::decode(KEY).unwrap(), Some("localhost:7400".into()));
    let members = vec![Member { name: "server".into(), role: "server".into(), key, address }];
    Definition { job: job(protocol).canonical(), members, ..Default::default() }.encode_to_vec()
}

/// What a daemon derives from a definition before it knows whether it has room for the job.
fn take_up(mut definition: Definition) -> Result<()> {
    let proposed = members(&definition)?;
    let job = Prepared::new(Job::from_canonical(&definition.job)?)?;
    assert_eq!(job.cost()?.upload_bytes.len(), job.plan().job().parties().len());
    for seat in job.scheme()?.daemons() {
        job.scheme()?.needs(seat.role);
    }
    definition.plan_digest = job.digest()?;
    assert_eq!(members(&Roster::pinned(&job, &definition)?.definition()).unwrap(), proposed);
    Ok(())
}

#[test]
fn damaged_input_is_refused_or_sound() {
    target().test(300);
}

//! What this crate's private decoders must do with any input, for a seeded test and for a fuzzer.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use hushmath_client::Status;
use hushmath_daemon::ProtocolTable;
use hushmath_job::Job;
use hushmath_member::Result;
use hushmath_member::roster::{Roster, members};
use hushmath_mutation::{Target, accepted};
use hushmath_proto::{Definition, JobStatus, Member};
use prost::Message;

use crate::Protocols;
use crate::samples::{KEY, MIB, job};

/// Fuzzes job definitions and statuses, the protocols' records, the pool's files and an enclave's
/// evidence.
pub fn target() -> Target {
    let seeds = ["prefhe", "prefhe-lite", "prefhe-sgx", "mkbfv", "spdz"].map(definition);
    let waiting = Protocols.prepare(job("prefhe")).unwrap();
    let names = vec!["a".to_owned()];
    let status = JobStatus {
        joined: names.clone(),
        submitted: names,
        trouble: "the dealer is down".to_owned(),
        percent_computed: 50,
        restarts: 1,
        ..Default::default()
    };
    Target::new(256 * MIB)
        .with("definition", seeds, |bytes| {
            Definition::decode(bytes).is_ok_and(|definition| accepted(take_up(definition), drop))
        })
        .with("status", [status.encode_to_vec()], move |bytes| {
            JobStatus::decode(bytes).is_ok_and(|response| {
                let shown = Status::new(&waiting, &response).refusal().to_string();
                assert!(!shown.contains(char::is_control), "{shown:?}");
                true
            })
        })
        .join(crate::pool::fuzzing::target())
        .join(crate::prefhe::fuzzing::target())
        .join(crate::prefhe_sgx::fuzzing::target())
        .join(crate::spdz::fuzzing::target())
}

fn definition(protocol: &str) -> Vec<u8> {
    let key = hex::decode(KEY).unwrap();
    let address = Some("localhost:7400".into());
    let members = vec![Member { name: "server".into(), role: "server".into(), key, address }];
    Definition { job: job(protocol).canonical(), members, ..Default::default() }.encode_to_vec()
}

/// What a daemon derives from a definition before it knows whether it has room for the job.
fn take_up(mut definition: Definition) -> Result<()> {
    let proposed = members(&definition)?;
    let job = Protocols.prepare(Job::from_canonical(&definition.job)?)?;
    assert_eq!(job.instance()?.cost().upload_bytes.len(), job.plan().job().parties().len());
    job.instance()?.estimate();
    for daemon in job.instance()?.daemons() {
        job.instance()?.needs(daemon.role);
    }
    definition.plan_digest = job.digest()?;
    assert_eq!(members(&Roster::pinned(&job, &definition)?.definition()).unwrap(), proposed);
    Ok(())
}

#[test]
fn damaged_input_is_refused_or_sound() {
    target().test(300);
}

//! Jobs and homes for the tests of several protocols.

use std::sync::Arc;

use hushmath_daemon::{Daemon, Options, ProtocolTable};
use hushmath_job::Job;
use hushmath_member::roster::Roster;
use hushmath_member::trial::create_homes;
use hushmath_member::{Home, PreparedJob};
use tempfile::TempDir;

use crate::{EnclaveSetup, Protocols};

/// A home for each member of a job. An enclave is simulated.
pub(crate) struct Trial {
    dir: TempDir,
    pub job: PreparedJob,
    pub roster: Roster,
}

impl Trial {
    pub(crate) fn new(job: Job) -> Trial {
        let job = Protocols.prepare(job).unwrap();
        let dir = tempfile::tempdir().unwrap();
        let participants: Vec<&str> = job.plan().job().participants().collect();
        let attestation = || EnclaveSetup { image: None, simulated: true }.attestation();
        create_homes(
            &participants,
            job.instance().unwrap().daemons(),
            dir.path(),
            &[],
            attestation,
        )
        .unwrap();
        let server = Home::open(dir.path().join("server")).unwrap();
        let roster = Roster::from_network(&job, &server.network(), "").unwrap();
        Trial { dir, job, roster }
    }

    /// Starts all of the job's daemons in this process.
    pub(crate) async fn daemons(&self) -> Vec<Daemon> {
        let mut daemons = Vec::new();
        for daemon in self.roster.members.iter().filter(|member| member.address.is_some()) {
            let started =
                Daemon::start(self.home(&daemon.name), Options::default(), Arc::new(Protocols));
            daemons.push(started.await.unwrap());
        }
        daemons
    }

    pub(crate) fn home(&self, name: &str) -> Home {
        Home::open(self.dir.path().join(name)).unwrap()
    }
}

/// A job of the parties `a` and `b`, each with a column `x` and with `party` added to its table,
/// for the receiver `r`.
pub(crate) fn job(protocol: &str, max_rows: usize, party: &str, rest: &str) -> Job {
    let party = format!(
        "{{ min_rows = 0, max_rows = {max_rows}, columns.x = {{ min = -3, max = 3 }}{party} }}"
    );
    let text = format!(
        "name = 't'\nprotocol = '{protocol}'\nreceivers = ['r']\n\
         parties.a = {party}\nparties.b = {party}\n{rest}"
    );
    Job::parse("job.toml", &text).unwrap()
}

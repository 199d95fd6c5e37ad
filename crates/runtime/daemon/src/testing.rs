//! A job for tests, under a protocol that only notes which stages run.

use std::sync::Arc;

use hushmath_job::{Job, Plan};
use hushmath_member::daemons::DaemonSpec;
use hushmath_member::instance::{Cost, Estimate, Needs, PartyRows, ProtocolInstance, Trust};
use hushmath_member::trial::create_homes;
use hushmath_member::{Home, PreparedJob, Result, Roles};
use hushmath_net::Role;
use hushmath_store::Writer;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::Session;
use crate::driver::{ComputePermit, Coordinator, SingleServer, Uploads};

type Hook = Box<dyn Fn(&Session) -> Result<()> + Send + Sync>;

pub(crate) struct Recorder {
    pub(crate) log: Mutex<Vec<String>>,
    on_evaluate: Hook,
}

impl Recorder {
    fn note(&self, stage: impl ToString) -> Result<()> {
        self.log.lock().push(stage.to_string());
        Ok(())
    }
}

impl ProtocolInstance for Recorder {
    fn daemons(&self) -> Vec<DaemonSpec> {
        vec![DaemonSpec::sole(Role::Server)]
    }
    fn parameters(&self) -> Vec<u8> {
        Vec::new()
    }
    fn trust(&self) -> Trust {
        Trust::new("", "", Vec::new())
    }
    fn cost(&self) -> Cost {
        Cost::new(Vec::new(), Vec::new(), 0, 0)
    }
    fn estimate(&self) -> Estimate {
        Estimate::default()
    }
    fn needs(&self, _: Role) -> Needs {
        Needs { disk: 0, memory: 0 }
    }
    fn longest_record(&self) -> usize {
        0
    }
    fn upload_records(&self, _: PartyRows) -> u64 {
        0
    }
}

impl Coordinator for Recorder {
    fn check_record(&self, _: &Session, _: PartyRows, _: u64, _: &[u8]) -> Result<()> {
        Ok(())
    }
    fn close(&self, _: &Session) -> Result<()> {
        self.note("close")
    }
}

impl SingleServer for Recorder {
    fn evaluate(
        &self,
        session: &Session,
        _: &[u64],
        _: &Uploads<'_>,
        _: &ComputePermit,
    ) -> Result<()> {
        self.note("evaluate")?;
        (self.on_evaluate)(session)
    }
    fn prepare(&self, _: &Session, _: &[u64], _: &ComputePermit) -> Result<()> {
        self.note("prepare")
    }
    fn release(&self, _: &Session, receiver: &str, _: &[u64], _: &mut Writer) -> Result<()> {
        self.note(format!("release {receiver}"))
    }
}

/// A job of the parties `a` and `b`, and the receivers `r` and `s`.
pub(crate) fn recorded_job(
    on_evaluate: impl Fn(&Session) -> Result<()> + Send + Sync + 'static,
) -> (PreparedJob, Arc<Recorder>) {
    let party = "{ max_rows = 9, columns.x = { min = 0, max = 9 } }";
    let text = format!(
        "name = 't'\nprotocol = 'prefhe'\nreceivers = ['r', 's']\n\
         parties.a = {party}\nparties.b = {party}\noutputs.y = 'sum(a.x) + sum(b.x)'"
    );
    let plan = Arc::new(Plan::new(Job::parse("job.toml", &text).unwrap()).unwrap());
    let recorder = Arc::new(Recorder { log: Mutex::default(), on_evaluate: Box::new(on_evaluate) });
    let roles = Roles::new(recorder.clone())
        .with::<dyn Coordinator>(recorder.clone())
        .with::<dyn SingleServer>(recorder.clone());
    (PreparedJob::new(plan, Ok(roles)), recorder)
}

/// Makes the homes of that job's members, and opens the server's.
pub(crate) fn server_home(recorder: &Recorder) -> (TempDir, Home) {
    let dir = tempfile::tempdir().unwrap();
    let attestation = || Ok(Default::default());
    create_homes(&["a", "b", "r", "s"], recorder.daemons(), dir.path(), &[], attestation).unwrap();
    let home = Home::open(dir.path().join("server")).unwrap();
    (dir, home)
}

//! The driver over a real store.

use hushmath_member::life_cycle::{Fact, Milestone};
use hushmath_member::roster::Roster;
use hushmath_net::Traffic;
use hushmath_proto::AcceptedInput;
use hushmath_store::{NewJob, ObjectName, Opened};
use parking_lot::Mutex;
use prost::Message;
use tempfile::TempDir;

use super::*;
use crate::testing::{Recorder, recorded_job, server_home};

/// A server's job that has both its inputs, and the receivers `r` and `s`.
struct Fixture {
    session: Arc<Session>,
    recorder: Arc<Recorder>,
    _dir: TempDir,
}

impl Fixture {
    fn new(on_evaluate: impl Fn(&Session) -> Result<()> + Send + Sync + 'static) -> Fixture {
        let (job, recorder) = recorded_job(on_evaluate);
        let (dir, home) = server_home(&recorder);
        let roster = Roster::from_network(&job, &home.network(), "").unwrap();
        let definition = roster.definition().encode_to_vec();
        let expires_at = home.clock.now() + 1000;
        let new = NewJob { id: roster.id, name_key: roster.name_key, definition, expires_at };
        assert!(matches!(home.store.open_job(new).unwrap(), Opened::New(_)));

        let session = Arc::new(Session::new(home, job, roster, expires_at, Traffic::default()));
        let fixture = Fixture { session, recorder, _dir: dir };
        fixture.record(Fact::Input, "a");
        fixture.record(Fact::Input, "b");
        fixture
    }

    fn record(&self, fact: Fact, owner: &str) {
        let value = AcceptedInput::default().encode_to_vec();
        self.session.change(|transition| transition.record(fact, owner, &value)).unwrap();
    }

    /// Drives the job, and returns the stages that ran.
    async fn drive(&self) -> Vec<String> {
        drive(&self.session).await.unwrap();
        std::mem::take(&mut *self.recorder.log.lock())
    }
}

#[tokio::test]
async fn a_lost_reply_is_made_again_before_the_job_is_done() {
    let job = Fixture::new(|_| Ok(()));
    job.record(Fact::ReceiverKey, "s");
    assert_eq!(job.drive().await, ["evaluate", "prepare", "release s"]);
    assert!(job.drive().await.is_empty());

    let reply = ObjectName::new(&job.session.roster.id, objects::REPLY, "s");
    job.session.home.store.delete_object(&reply).unwrap();
    job.record(Fact::ReceiverKey, "r");
    assert_eq!(job.drive().await, ["release r", "release s", "close"]);
    assert!(!job.session.is_live().unwrap());
    assert!(job.session.stored().has_reply("s").unwrap());
}

#[tokio::test]
async fn a_job_that_is_cancelled_or_purged_during_a_stage_goes_no_further() {
    let cancelled =
        Fixture::new(|session| session.stored().cancel(hushmath_proto::Event::default()));
    assert_eq!(cancelled.drive().await, ["evaluate", "close"]);
    assert!(!cancelled.session.stored().has_reached(Milestone::Evaluated).unwrap());

    let purged = Fixture::new(|session| {
        session.stored().cancel(hushmath_proto::Event::default())?;
        Ok(session.home.store.purge(&session.roster.id)?)
    });
    assert_eq!(purged.drive().await, ["evaluate"]);
}

#[tokio::test]
async fn an_object_that_stays_damaged_stalls_the_job_after_a_few_repairs() {
    let job = Fixture::new(|session| session.object("result", "0").map(drop));
    assert!(drive(&job.session).await.is_err());
    assert_eq!(job.recorder.log.lock().len(), MAX_REPAIRS + 1);
}

#[tokio::test]
async fn an_evaluated_job_is_prepared_without_queueing_again() {
    // Once the evaluation has begun, others ask for more permits than there are, and hold what they
    // get until this job is prepared.
    let job = Fixture::new(|session| {
        for _ in 0..permit::AT_ONCE {
            let mut changes = session.changes();
            let (queued, is_queued) = std::sync::mpsc::channel();
            tokio::spawn(async move {
                queued.send(()).unwrap();
                let _permit = ComputePermit::take().await;
                while changes.changed().await.is_ok() {}
            });
            is_queued.recv().unwrap();
        }
        Ok(())
    });
    let stages = tokio::time::timeout(std::time::Duration::from_secs(60), job.drive()).await;
    assert_eq!(stages.unwrap(), ["evaluate", "prepare"]);
}

#[tokio::test]
async fn a_failure_that_a_change_has_overtaken_is_no_stall() {
    let (began, mut runs) = tokio::sync::mpsc::unbounded_channel();
    let (resume, resumed) = std::sync::mpsc::channel();
    let resumed = Mutex::new(resumed);
    let job = Fixture::new(move |session| {
        began.send(session.last_error()).unwrap();
        resumed.lock().recv().unwrap();
        Err(Error::temporary("a fault"))
    });
    advance(&job.session);
    assert_eq!(runs.recv().await, Some(None));
    advance_afresh(&job.session);
    resume.send(()).unwrap();
    assert_eq!(runs.recv().await, Some(None));

    // With no change in between, the failure stands.
    advance(&job.session);
    resume.send(()).unwrap();
    assert_eq!(runs.recv().await, Some(Some("a fault".into())));
    resume.send(()).unwrap();
}

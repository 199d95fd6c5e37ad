//! For tests of what a server and a receiver learn together, when both follow the protocol.

use std::collections::BTreeMap;
use std::sync::Arc;

use hushmath_job::{Job, Outputs};
use hushmath_net::Role;
use hushmath_proto::Piece;
use hushmath_store::{JobId, ObjectName};
use hushmath_table::Columns;
use parking_lot::Mutex;
use prost::Message;
use tempfile::TempDir;

use crate::daemon::Session;
use crate::roster::Roster;
use crate::{
    Client, Daemon, EnclaveSetup, Home, Options, Prepared, Result, Trial, create_trial_homes,
};

pub(crate) const A: [u64; 4] = [3, 14, 15, 92];
pub(crate) const B: [u64; 4] = [65, 35, 89, 79];

/// Each row's term of `dot(a.x, b.x)`.
pub(crate) fn terms() -> Vec<u64> {
    A.iter().zip(B).map(|(a, b)| a * b).collect()
}

/// The records of each object, by its kind and owner.
pub(crate) type Objects = BTreeMap<(String, String), Vec<Vec<u8>>>;

/// By job, what its server held before each deletion.
static DELETED: Mutex<BTreeMap<JobId, Objects>> = Mutex::new(BTreeMap::new());

/// A job between the parties `a` and `b` on real daemons, once the receiver `r` has its reply. The
/// receiver `late` has yet to join, so the job is still open.
pub(crate) struct Coalition {
    dir: TempDir,
    pub job: Arc<Prepared>,
    pub roster: Roster,
    pub daemons: Vec<Daemon>,
    /// What `r` was told.
    pub outcome: Result<Outputs>,
    /// Every object that the server has held.
    pub ever_held: Objects,
}

impl Coalition {
    /// Rows pair by position, or by key if `b` is given its last key. That of `a` is 4.
    pub(crate) async fn form(protocol: &str, output: &str, last_key: Option<u64>) -> Coalition {
        let (align, key) = last_key.map_or(("align = 'position'", ""), |_| ("", "key = ['id'],"));
        let party = format!("{{ max_rows = 9, {key} columns.x = {{ min = 0, max = 99 }} }}");
        let text = format!(
            "name = 't'\nprotocol = '{protocol}'\nreceivers = ['late', 'r']\n{align}\n\
             parties.a = {party}\nparties.b = {party}\noutputs.y = '{output}'"
        );
        let job = Arc::new(Prepared::new(Job::parse("job.toml", &text).unwrap()).unwrap());
        let (dir, mut trial) = (tempfile::tempdir().unwrap(), Trial::default());
        trial.enclave = EnclaveSetup { image: None, simulated: protocol == "prefhe-sgx" };
        create_trial_homes(&job, dir.path(), &trial).unwrap();
        let home = |name: &str| Home::open(dir.path().join(name)).unwrap();
        let roster = Roster::from_network(&job, &home("server").network(), "").unwrap();
        let mut daemons = Vec::new();
        for daemon in roster.members.iter().filter(|member| member.address.is_some()) {
            daemons.push(Daemon::start(home(&daemon.name), Options::default()).await.unwrap());
        }
        let client =
            async |name| Client::new(home(name), Arc::clone(&job)).await.unwrap().waiting();
        client("r").await.join().await.unwrap();

        DELETED.lock().insert(roster.id, Objects::new());
        for (name, values, last_key) in [("a", A, 4), ("b", B, last_key.unwrap_or(4))] {
            let columns = Columns::new().with("x", values).with("id", [1, 2, 3, last_key]);
            client(name).await.submit_columns(columns).await.unwrap();
        }
        let outcome = client("r").await.result().await;
        let mut ever_held = DELETED.lock().remove(&roster.id).unwrap();
        ever_held.extend(objects(&home("server"), &roster));
        Coalition { dir, job, roster, daemons, outcome, ever_held }
    }

    pub(crate) fn home(&self, name: &str) -> Home {
        Home::open(self.dir.path().join(name)).unwrap()
    }

    /// What a member's home holds now.
    pub(crate) fn held_by(&self, name: &str) -> Objects {
        objects(&self.home(name), &self.roster)
    }

    /// The records of one object that the server has held.
    pub(crate) fn servers(&self, kind: &str, owner: &str) -> &[Vec<u8>] {
        &self.ever_held[&(kind.to_owned(), owner.to_owned())]
    }

    /// The ciphertext of the last piece in an object of the server's.
    pub(crate) fn last_piece(&self, kind: &str, owner: &str) -> Vec<u8> {
        Piece::decode(&self.servers(kind, owner).last().unwrap()[..]).unwrap().ciphertext.into()
    }

    pub(crate) async fn late_result(&self) -> Result<Outputs> {
        Client::new(self.home("late"), Arc::clone(&self.job)).await?.waiting().result().await
    }
}

/// `a - b`, slot by slot.
pub(crate) fn minus(a: &[u64], b: &[u64], modulus: u64) -> Vec<u64> {
    a.iter().zip(b).map(|(a, b)| (a + modulus - b) % modulus).collect()
}

/// Notes all that a server has, if a coalition is being formed around its job.
pub(crate) fn before_deletion(session: &Session) {
    if let Some(deleted) = DELETED.lock().get_mut(&session.roster.id)
        && session.home.member().unwrap().role == Role::Server
    {
        deleted.extend(objects(&session.home, &session.roster));
    }
}

fn objects(home: &Home, roster: &Roster) -> Objects {
    let read = |name: ObjectName| {
        let object = home.store.existing_object(&name.job, &name.kind, &name.owner).unwrap();
        (
            (name.kind, name.owner),
            (0..object.len()).map(|index| object.read(index).unwrap()).collect(),
        )
    };
    home.store
        .objects()
        .unwrap()
        .into_iter()
        .filter(|name| name.job == roster.id)
        .map(read)
        .collect()
}

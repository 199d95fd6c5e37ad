//! Puts a stopped deployment into a state that only time or another version would.

use hushmath_proto::Definition;
use hushmath_store::{NewJob, Store};
use prost::Message;

use crate::harness::Site;

/// Changes the definition and the expiry of every job in every home, between a stop and a start of
/// the daemons. The jobs' facts and objects stay.
pub(crate) fn rewrite_jobs(site: &mut Site, change: impl Fn(&mut Definition, &mut u64)) {
    let daemons = site.daemons();
    daemons.iter().for_each(|daemon| site.kill(daemon));
    for home in site.members(&daemons[0]) {
        let store = Store::open(site.path(&home.name)).unwrap();
        let jobs = store.jobs().unwrap();
        let database = rusqlite::Connection::open(site.path(&home.name).join("state.db")).unwrap();
        database.execute("DELETE FROM jobs", []).unwrap();
        for mut job in jobs {
            let mut definition = Definition::decode(&job.definition.unwrap()[..]).unwrap();
            change(&mut definition, &mut job.expires_at);
            let (id, definition) = (job.id, definition.encode_to_vec());
            let new = NewJob { id, name_key: job.name_key, definition, expires_at: job.expires_at };
            drop(store.open_job(new).unwrap());
            job.ending.inspect(|ending| drop(store.end_job(&id, ending).unwrap()));
        }
    }
    daemons.iter().for_each(|daemon| site.start(daemon, ""));
}

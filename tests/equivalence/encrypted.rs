//! Runs a job through its daemons, in this process.

use std::sync::Arc;

use hushmath_job::{Job, Outputs};
use hushmath_net::Role;
use hushmath_node::{Client, Daemon, Home, Options, Prepared, Trial, create_trial_homes};
use hushmath_table::Table;

pub(crate) async fn run(job_text: &str, tables: Vec<Table>) -> Outputs {
    let job = Arc::new(Prepared::new(Job::parse("job.toml", job_text).unwrap()).unwrap());
    let dir = tempfile::tempdir().unwrap();
    let home = |name: &str| Home::open(dir.path().join(name)).unwrap();
    let mut daemons = Vec::new();
    let mut trial = Trial::default();
    trial.enclave.simulated = true;
    for member in create_trial_homes(&job, dir.path(), &trial).unwrap() {
        if member.role != Role::Party {
            daemons.push(Daemon::start(home(&member.name), Options::default()).await.unwrap());
        }
    }

    let client =
        async |name: &str| Client::new(home(name), Arc::clone(&job)).await.unwrap().waiting();
    for name in job.plan().job().participants() {
        client(name).await.join().await.unwrap();
    }
    for (party, table) in job.plan().job().parties().iter().zip(tables) {
        client(party.name()).await.submit(Arc::new(table)).await.unwrap();
    }
    let outputs = client(&job.plan().job().receivers()[0]).await.result().await.unwrap();
    for daemon in daemons {
        daemon.stop().await.unwrap();
    }
    outputs
}

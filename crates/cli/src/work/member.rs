//! What a party or a receiver does from its home.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hushmath_node::{Client, Contribution, Home, Prepared, Stage, Status, Submitted, short_id};
use hushmath_report::Origin;
use hushmath_table::Source;
use hushmath_text::{counted, shown};
use serde_json::{Value, json};

use super::answer::Answer;
use super::console::Console;
use super::job::read_job;
use super::progress::Bar;
use super::summary;
use super::tables::read_table;
use crate::terminal::{now, timestamp};
use crate::{Error, Result};

/// Why a simulated enclave is only for trials.
pub(crate) const SIMULATED: &str =
    "the enclave is simulated, so nothing protects the inputs from the machine that runs it";

/// A job, and the home of one of its parties or receivers.
pub struct Participant {
    console: Console,
    home: Home,
    job: Arc<Prepared>,
}

/// How far a job has come.
pub struct Standing {
    /// The job's name and the start of its id, as messages have them.
    pub(crate) title: String,
    pub(crate) status: Status,
    job: Value,
}

impl Participant {
    /// Reads the job, and refuses it if `fingerprint` names another.
    pub fn new(
        console: &Console,
        home: &Path,
        path: &Path,
        fingerprint: Option<[u8; 32]>,
    ) -> Result<Participant> {
        let job = read_job(console, path, None)?;
        let found = job.plan().job().fingerprint();
        if fingerprint.is_some_and(|wanted| wanted != found) {
            let (path, found) = (shown(path), hex::encode(found));
            return Err(Error::invalid(format!(
                "{path} has the fingerprint {found}, not the one given, so nothing was sent"
            ))
            .with_remedy(
                "use the file that was approved, or review this one with `hushmath plan`",
            ));
        }
        Ok(Participant { console: console.clone(), home: Home::open(home)?, job })
    }

    /// The member's name.
    pub fn name(&self) -> Result<String> {
        Ok(self.home.member()?.name)
    }

    /// The names of the job's parties.
    pub(crate) fn parties(&self) -> Vec<&str> {
        self.job.plan().job().parties().iter().map(|party| party.name()).collect()
    }

    /// Approves the job.
    pub async fn join(&self) -> Result<Standing> {
        self.tell_fingerprint();
        let client = self.client(false).await?;
        let bar = Bar::doing(&self.console, client.name(), "joining");
        let standing = self.standing(&client, client.join().await?);
        drop(bar);
        let (name, title, status) = (client.name(), &standing.title, standing.status.standing());
        self.console.tell(format_args!("{name} has joined {title}: {status}."));
        Ok(standing)
    }

    /// Joins, and uploads the party's table. It gives what was read and what became of it, as JSON.
    pub async fn submit(&self, source: Source, wait: bool, replace: bool) -> Result<Value> {
        self.tell_fingerprint();
        let (console, job, name) = (&self.console, &self.job, self.name()?);
        let party = match job.plan().job().party(&name) {
            Some(party) => party,
            // The client says what else this member is to the job.
            None => self.client(wait).await?.party()?,
        };
        // All this comes before any call, since the pause would show a row count that the plan hides.
        let table = read_table(console, job, party, source)?;
        let rows = counted(table.rows(), "row");
        let input = summary::show(console, job.plan(), party, &table)?;
        let bar = Bar::doing(console, &name, "computing on its own rows");
        let contribution = Contribution::new(Arc::clone(job), party, Arc::new(table))?;
        drop(bar);
        console.go_on()?;

        let client = self.client(wait).await?;
        let client = if replace { client.replacing() } else { client };
        let bar = Bar::doing(console, &name, "preparing the upload");
        let submitted = client.clone().on_progress(bar.client()).contribute(contribution).await;
        drop(bar);
        let title = self.title(&client);
        let (outcome, words) = match submitted? {
            Submitted::AlreadyAccepted => (
                "already_accepted",
                format!("had already submitted the same {rows} to {title}; they count once"),
            ),
            Submitted::Replaced => {
                ("replaced", format!("has replaced its input to {title} with {rows}"))
            }
            _ => ("accepted", format!("has submitted {rows} to {title}")),
        };
        console.tell(format_args!("{name} {words}."));
        Ok(json!({"job": self.about(&client), "outcome": outcome, "input": input}))
    }

    /// Asks how far the job has come, which approves nothing.
    pub async fn status(&self) -> Result<Standing> {
        let client = self.client(false).await?;
        let _bar = Bar::doing(&self.console, client.name(), "asking");
        Ok(self.standing(&client, client.status().await?))
    }

    /// Joins, and fetches the result. A `timeout` implies waiting.
    pub async fn result(&self, wait: bool, timeout: Option<Duration>) -> Result<Answer> {
        self.tell_fingerprint();
        let job = self.job.plan().job();
        let mut client = self.client(wait).await?;
        if let Some(timeout) = timeout {
            client = client.waiting_for(timeout);
        }
        let bar = Bar::doing(&self.console, client.name(), "joining");
        let outputs = client.clone().on_progress(bar.client()).result().await?;
        let parties = match job.min_parties() {
            Some(_) => client.status().await?.submitted,
            None => job.parties().iter().map(|party| party.name().to_owned()).collect(),
        };
        Ok(Answer {
            job: Arc::clone(&self.job),
            outputs,
            parties,
            origin: Origin::Deployment(client.job_id()),
            daemons: Some(self.job.daemons(&self.home)?),
            finished_at: now(),
        })
    }

    /// Ends the job, or withdraws a party from a survey.
    pub async fn cancel(&self) -> Result<Standing> {
        let client = self.client(false).await?;
        let standing = self.standing(&client, client.cancel().await?);
        if standing.status.min_parties.is_some() && client.party().is_ok() {
            let name = client.name();
            self.console
                .tell(format_args!("{name} has withdrawn, and the survey has no input from it."));
        }
        self.console.tell(format_args!("{}: {}.", standing.title, standing.status.standing()));
        Ok(standing)
    }

    /// Has a survey go on with the parties that have submitted.
    pub async fn close(&self) -> Result<Standing> {
        self.tell_fingerprint();
        let client = self.client(false).await?;
        let standing = self.standing(&client, client.close().await?);
        let (count, all) = (standing.status.submitted.len(), self.job.plan().job().parties().len());
        let (title, status) = (&standing.title, standing.status.standing());
        self.console
            .tell(format_args!("{title} is closed, with {count} of its {all} parties: {status}."));
        Ok(standing)
    }

    pub(crate) async fn client(&self, waits: bool) -> Result<Client> {
        let client = Client::new(self.home.clone(), Arc::clone(&self.job)).await?;
        if client.allows_simulation() {
            self.console.warn(SIMULATED);
        }
        Ok(if waits { client.waiting() } else { client })
    }

    /// Whatever approves the job says first which job that is.
    fn tell_fingerprint(&self) {
        let fingerprint = hex::encode(self.job.plan().job().fingerprint());
        self.console.tell(format_args!("Fingerprint {fingerprint}"));
    }

    fn title(&self, client: &Client) -> String {
        format!("job {} ({})", self.job.plan().job().name(), short_id(&client.job_id()))
    }

    fn about(&self, client: &Client) -> Value {
        let (job, id) = (self.job.plan().job(), hex::encode(client.job_id()));
        json!({"name": job.name(), "id": id, "protocol": job.protocol().name()})
    }

    fn standing(&self, client: &Client, status: Status) -> Standing {
        Standing { title: self.title(client), status, job: self.about(client) }
    }
}

impl Standing {
    /// It as a program reads it.
    pub fn json(&self) -> Value {
        let status = &self.status;
        let (state, percent, cause) = match &status.stage {
            Stage::Matching(percent) => ("matching", Some(percent), None),
            Stage::Computing(percent) => ("computing", Some(percent), None),
            Stage::Stalled(cause) => ("stalled", None, Some(cause)),
            Stage::Done => ("done", None, None),
            Stage::Ended(cause) => ("ended", None, Some(cause)),
            _ => ("waiting", None, None),
        };
        json!({
            "job": self.job,
            "state": state,
            "percent": percent,
            "cause": cause,
            "restarts": status.restarts,
            "joined": status.joined,
            "submitted": status.submitted,
            "min_parties": status.min_parties,
            "waiting_for_input": status.waiting_for_input,
            "waiting_for_join": status.waiting_for_join,
            "result_ready_for": status.answered,
            "expires_at": status.expires_at.map(timestamp),
        })
    }
}

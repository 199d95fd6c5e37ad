//! How a party submits its input, or replaces it.

use std::sync::Arc;

use hushmath_member::audit::Act;
use hushmath_member::hash::fingerprint;
use hushmath_member::life_cycle::{Attendance, Prerequisite};
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, response_of};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_proto::{JobStatus, UploadHeader};
use hushmath_table::{Columns, Table};

use super::{Client, Progress, Publish};
use crate::Contribution;

/// What became of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Submitted {
    /// The server now holds it durably.
    Accepted,
    /// The server had accepted the same values before.
    AlreadyAccepted,
    /// The server now holds it durably, and has deleted the values that it had accepted before.
    Replaced,
}

impl Client {
    /// Checks columns against the job, and then does as [`Client::submit`].
    pub async fn submit_columns(&self, columns: Columns) -> Result<Submitted> {
        let schema = self.job.plan().schema(self.party()?);
        self.submit(Arc::new(blocking(move || Ok(columns.to_table(&schema)?)).await?)).await
    }

    /// Joins, and uploads a table that was read with the plan's schema for [`Client::party`].
    /// Returns once the input is durable. Other values than those accepted before are refused,
    /// unless the client is [`Client::replacing`].
    /// The same values are sent again only if the server's copy of them is damaged. Under a join it
    /// first waits for the daemons to match its keys, but never for another party.
    pub async fn submit(&self, table: Arc<Table>) -> Result<Submitted> {
        let job = Arc::new(self.job.clone());
        let party = self.party()?;
        self.contribute(blocking(move || Contribution::new(job, party, table)).await?).await
    }

    /// As [`Client::submit`], for a table whose local step has been run. [`Client::new`] can call
    /// the server, so to hide a row count from it even then, make the contribution first.
    pub async fn contribute(&self, contribution: Contribution) -> Result<Submitted> {
        let party = self.party()?;
        let plan = self.job.plan();
        if contribution.party != party
            || contribution.job.plan().job().canonical() != plan.job().canonical()
        {
            return Err(Error::invalid(format!(
                "the contribution is not that of `{}` to this job",
                self.name
            ))
            .with_remedy("make it from the client's job and party"));
        }
        if self.replaces {
            self.participant()?.life_cycle().check_replaces(plan.job())?;
        }
        let dataset = plan.job().parties()[party].dataset();
        // The tag is a MAC, since the server could guess a small input from its plain hash.
        let input_tag = match dataset {
            Some(name) => {
                self.home.identity().mac("dataset tag 1", &[name.as_bytes(), &contribution.digest])
            }
            None => {
                self.home.identity().mac("input tag 1", &[&self.roster.id, &contribution.digest])
            }
        };
        let status = self.enrol(Publish::Once).await?;
        let mut replaces = Vec::new();
        if status.input_tag == input_tag {
            if self.is_input_intact(input_tag).await? {
                return Ok(Submitted::AlreadyAccepted);
            }
        } else {
            self.check_wanted(party, &status)?;
            replaces = status.input_tag.clone();
        }
        let outcome = if replaces.is_empty() { Submitted::Accepted } else { Submitted::Replaced };
        if self.participant()?.life_cycle().prerequisite == Prerequisite::ReceiverKey {
            self.follow(status, |response| !response.keyed.is_empty()).await?;
        }
        let (contribution, placement) = self.place(contribution).await?;
        let upload = contribution.party_rows();

        let key = self.receive(self.calls().fetch_key(self.roster.reference()).await)?;
        let client = self.clone();
        let (key_fingerprint, key) = blocking(move || {
            let key = key.only()?;
            Ok((
                fingerprint(&key),
                client.participant()?.verified_key(&client.context(), &client.coordinator, key)?,
            ))
        })
        .await?;
        let header = UploadHeader {
            job_id: self.roster.id.into(),
            key_fingerprint,
            input_tag: input_tag.into(),
            rows: upload.rows,
            owner: String::new(),
            placement,
            statement: Some(self.state(Act::Submit, &input_tag)),
            replaces,
        };
        let client = self.clone();
        let produce = move |sink: &mut transfer::Sink<'_>| {
            let participant = client.participant()?;
            let mut sent = 0;
            let total = participant.upload_records(upload);
            participant.upload(&client.context(), &key, &contribution, &mut |record| {
                sent += 1;
                (client.report)(Progress::Uploading(sent, total));
                sink(record)
            })
        };
        let status = transfer::upload(header, produce, |records| async {
            response_of(&self.coordinator, self.calls().submit(records).await)
        });
        self.unless_ended(status.await?).map(|_| outcome)
    }

    /// Refuses, before anything is encrypted, an input that the server would refuse afterwards.
    fn check_wanted(&self, party: usize, status: &JobStatus) -> Result<()> {
        let job = self.job.plan().job();
        let declared = &job.parties()[party];
        if !status.input_tag.is_empty() && (!self.replaces || declared.dataset().is_some()) {
            return Err(Error::changed_input(declared));
        }
        match Attendance::from(status).has_final_inputs(job) {
            true => Err(Error::late_input(job, &self.name)),
            false => Ok(()),
        }
    }

    /// Whether the input that was accepted under this tag is undamaged, or no longer needed.
    async fn is_input_intact(&self, input_tag: [u8; 32]) -> Result<bool> {
        let job_id = self.roster.id.into();
        let input_tag = input_tag.into();
        let header = UploadHeader { job_id, input_tag, ..UploadHeader::default() };
        let ask =
            |header| async { response_of(&self.coordinator, self.calls().submit(header).await) };
        match transfer::upload(header, |_| Ok(()), ask).await {
            Err(error) if error.kind() == ErrorKind::NotReady => Ok(false),
            response => response.map(|_| true),
        }
    }
}

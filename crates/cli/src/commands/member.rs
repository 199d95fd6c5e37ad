//! The commands that a party or receiver runs from its home.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hushmath_node::{Client, Contribution, Home, Prepared, Stage, Submitted, short_id};
use hushmath_report::{Origin, paragraph};
use hushmath_text::{counted, shown};
use serde_json::json;

use super::answer;
use crate::arguments::{Format, JobAtHome, Reading, Report};
use crate::enclave::warn_of_simulation;
use crate::progress::Bar;
use crate::terminal::{emit, emit_json, tell, timestamp};
use crate::{Error, Result, files, summary};

pub(super) async fn join(at: &JobAtHome) -> Result<()> {
    let job = at.approved()?;
    let client = at.client(&job, false).await?;
    let bar = Bar::doing(client.name(), "joining");
    let status = client.join().await?;
    drop(bar);
    tell(format_args!(
        "{} has joined {}: {}.",
        client.name(),
        title(&job, &client),
        status.standing()
    ));
    Ok(())
}

pub(super) async fn submit(
    at: &JobAtHome,
    input: &Path,
    reading: &Reading,
    wait: bool,
    replace: bool,
) -> Result<()> {
    let job = at.approved()?;
    let name = Home::open(&at.home)?.member()?.name;
    if let Some(file) = input.to_str().and_then(|path| path.strip_prefix(&name)?.strip_prefix('='))
        && !input.exists()
    {
        let file = shown(Path::new(file));
        return Err(Error::invalid(format!(
            "the home says which party this is; give only the file: --input {file}"
        )));
    }
    let Some(party) = job.plan().job().party(&name) else {
        // The client says what else this member is to the job.
        return at.client(&job, wait).await?.party().map(drop);
    };
    // All this comes before any call, since the pause would show a row count that the plan hides.
    let table = reading.table(&job, party, input)?;
    let rows = counted(table.rows(), "row");
    summary::show(job.plan(), party, &table)?;
    let bar = Bar::doing(&name, "computing on its own rows");
    let contribution = Contribution::new(Arc::clone(&job), party, Arc::new(table))?;
    drop(bar);

    let (client, bar) = (at.client(&job, wait).await?, Bar::doing(&name, "preparing the upload"));
    let client = if replace { client.replacing() } else { client };
    let submitted = client.clone().on_progress(bar.client()).contribute(contribution).await;
    drop(bar);
    let title = title(&job, &client);
    tell(match submitted? {
        Submitted::AlreadyAccepted => {
            format!("{name} had already submitted the same {rows} to {title}; they count once.")
        }
        Submitted::Replaced => format!("{name} has replaced its input to {title} with {rows}."),
        _ => format!("{name} has submitted {rows} to {title}."),
    });
    Ok(())
}

pub(super) async fn status(at: &JobAtHome, format: Report) -> Result<()> {
    let job = at.job()?;
    let client = at.client(&job, false).await?;
    let status = client.status().await?;
    let (state, cause) = match &status.stage {
        Stage::Matching(_) => ("matching", None),
        Stage::Computing(_) => ("computing", None),
        Stage::Stalled(cause) => ("stalled", Some(cause)),
        Stage::Done => ("done", None),
        Stage::Ended(cause) => ("ended", Some(cause)),
        _ => ("waiting", None),
    };
    let percent = match status.stage {
        Stage::Matching(percent) | Stage::Computing(percent) => Some(percent),
        _ => None,
    };
    match format {
        Report::Json => emit_json(&json!({
            "job": {"name": job.plan().job().name(), "id": hex::encode(client.job_id()), "protocol": job.plan().job().protocol().name()},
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
        })),
        Report::Text => emit(|out| {
            writeln!(
                out,
                "{}",
                paragraph("", &format!("{}: {}.", title(&job, &client), status.standing()))
            )?;
            for (lead, names) in [
                ("joined", &status.joined),
                ("submitted", &status.submitted),
                ("result for", &status.answered),
            ] {
                let names =
                    if names.is_empty() { "nobody yet".to_owned() } else { names.join(", ") };
                writeln!(out, "{}", paragraph(&format!("  {lead:<12}"), &names))?;
            }
            status
                .expires_at
                .map_or(Ok(()), |expiry| writeln!(out, "  {:<12}{}", "expires", timestamp(expiry)))
        }),
    }?;
    if matches!(status.stage, Stage::Ended(_)) { Err(status.refusal()) } else { Ok(()) }
}

pub(super) async fn result(
    at: &JobAtHome,
    wait: bool,
    timeout: Option<Duration>,
    format: Format,
) -> Result<()> {
    let job = at.approved()?;
    let mut client = at.client(&job, wait).await?;
    if let Some(timeout) = timeout {
        client = client.waiting_for(timeout);
    }
    let bar = Bar::doing(client.name(), "joining");
    let outputs = client.clone().on_progress(bar.client()).result().await;
    drop(bar);
    let (outputs, origin) = (outputs?, Origin::Deployment(client.job_id()));
    let parties = match job.plan().job().min_parties() {
        Some(_) => client.status().await?.submitted,
        None => job.plan().job().parties().iter().map(|party| party.name().to_owned()).collect(),
    };
    let daemons = matches!(format, Format::Html).then(|| job.daemons(&Home::open(&at.home)?));
    answer::print(&job, (&outputs, &parties), origin, daemons.transpose()?.as_deref(), format)
}

pub(super) async fn cancel(at: &JobAtHome) -> Result<()> {
    let job = at.job()?;
    let client = at.client(&job, false).await?;
    let status = client.cancel().await?;
    if status.min_parties.is_some() && client.party().is_ok() {
        tell(format_args!("{} has withdrawn, and the survey has no input from it.", client.name()));
    }
    tell(format_args!("{}: {}.", title(&job, &client), status.standing()));
    Ok(())
}

pub(super) async fn close(at: &JobAtHome) -> Result<()> {
    let job = at.approved()?;
    let client = at.client(&job, false).await?;
    let status = client.close().await?;
    let (count, all) = (status.submitted.len(), job.plan().job().parties().len());
    tell(format_args!(
        "{} is closed, with {count} of its {all} parties: {}.",
        title(&job, &client),
        status.standing()
    ));
    Ok(())
}

impl JobAtHome {
    /// Reads the job and prints its fingerprint, as a command that approves it must do first.
    fn approved(&self) -> Result<Arc<Prepared>> {
        let job = self.job()?;
        tell(format_args!("Fingerprint {}", hex::encode(job.plan().job().fingerprint())));
        Ok(job)
    }

    /// Reads the job, and refuses it if `--fingerprint` names another.
    pub(super) fn job(&self) -> Result<Arc<Prepared>> {
        let job = files::prepare(&self.job, &files::job_text(&self.job)?, None)?;
        let found = job.plan().job().fingerprint();
        match self.fingerprint {
            Some(wanted) if wanted != found => Err(Error::invalid(format!(
                "{} has the fingerprint {}, not the one given, so nothing was sent; use the file that was approved, or review this one with `hushmath plan`",
                shown(&self.job),
                hex::encode(found)
            ))),
            _ => Ok(job),
        }
    }

    pub(super) async fn client(&self, job: &Arc<Prepared>, waits: bool) -> Result<Client> {
        let client = Client::new(Home::open(&self.home)?, Arc::clone(job)).await?;
        if client.allows_simulation() {
            warn_of_simulation();
        }
        Ok(if waits { client.waiting() } else { client })
    }
}

fn title(job: &Prepared, client: &Client) -> String {
    format!("job {} ({})", job.plan().job().name(), short_id(&client.job_id()))
}

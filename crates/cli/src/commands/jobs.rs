//! `hushmath jobs`: what a home holds.

use hushmath_net::Role;
use hushmath_node::{HeldJob, Home, JobState, short_id};
use hushmath_text::size;
use serde_json::json;

use crate::Result;
use crate::arguments::{Jobs, Report};
use crate::terminal::{emit_json, emit_table, tell, timestamp};

pub(super) async fn jobs(command: Jobs) -> Result<()> {
    match command {
        Jobs::List { at, format } => list(&at.open()?, format),
        Jobs::Cancel { job, at } => {
            let home = at.open()?;
            let job = home.job(&job)?;
            home.cancel_job(&job).await?;
            let answered = home.job(&hex::encode(job.id))?.answered;
            tell(match home.member()?.role {
                Role::Server | Role::Player if !answered.is_empty() => format!(
                    "Job {} has ended. Until it is purged, its result stays for: {}.",
                    title(&job),
                    answered.join(", ")
                ),
                Role::Party if job.is_invited => {
                    format!("Job {} is a survey, and has no input from this party.", title(&job))
                }
                Role::Party | Role::Server | Role::Player => {
                    format!("Job {} has ended.", title(&job))
                }
                role => format!(
                    "The {role} has withdrawn from job {}. A result may still be released, unless a participant cancels it.",
                    title(&job)
                ),
            });
            Ok(())
        }
        Jobs::Purge { job, at, force } => {
            let home = at.open()?;
            let job = home.job(&job)?;
            home.purge_job(&job, force).await?;
            tell(format_args!("Job {} is deleted from this home.", title(&job)));
            Ok(())
        }
    }
}

fn list(home: &Home, format: Report) -> Result<()> {
    let (jobs, is_party) = (home.jobs()?, home.member()?.role == Role::Party);
    let state = |job: &HeldJob| match &job.state {
        JobState::Done => ("done", None),
        JobState::Ended(cause) => ("ended", Some(cause.clone())),
        _ if is_party => ("joined", None),
        _ => ("open", None),
    };
    if let Report::Json = format {
        let entry = |job: &HeldJob| {
            let (state, cause) = state(job);
            json!({
                "id": hex::encode(job.id), "name": job.name, "protocol": job.protocol.name(), "state": state,
                "cause": cause, "opened_by": job.opener, "bytes": job.bytes, "expires_at": timestamp(job.expires_at),
            })
        };
        return emit_json(&jobs.iter().map(entry).collect());
    }
    if jobs.is_empty() {
        tell("This home holds no job.");
        return Ok(());
    }
    let row = |job: &HeldJob| {
        [
            short_id(&job.id),
            job.name.clone(),
            job.protocol.to_string(),
            state(job).0.to_owned(),
            job.opener.clone().unwrap_or_else(|| "-".to_owned()),
            size(job.bytes),
            timestamp(job.expires_at),
        ]
    };
    let header = ["id", "name", "protocol", "state", "opened by", "stored", "expires"];
    emit_table(header, jobs.iter().map(row))
}

fn title(job: &HeldJob) -> String {
    format!("{} ({})", job.name, short_id(&job.id))
}

//! The commands that a party or receiver runs from its home.

use std::path::Path;

use hushmath_node::Stage;
use hushmath_report::paragraph;
use hushmath_text::shown;
use serde_json::Value;

use crate::arguments::{JobAtHome, Reading, Report};
use crate::terminal::{emit, emit_json, timestamp};
use crate::work::{Console, Participant, Standing};
use crate::{Error, Result};

pub(super) async fn submit(
    at: &JobAtHome,
    input: &Path,
    reading: &Reading,
    (wait, replace): (bool, bool),
    format: Report,
) -> Result<()> {
    let participant = at.open()?;
    let name = participant.name()?;
    if let Some(file) = input.to_str().and_then(|path| path.strip_prefix(&name)?.strip_prefix('='))
        && !input.exists()
    {
        let file = shown(Path::new(file));
        return Err(Error::invalid(format!(
            "the home says which party this is; give only the file: --input {file}"
        )));
    }
    let source = reading.source(&name, &participant.parties(), input)?;
    changed(&participant.submit(source, wait, replace).await?, format)
}

/// Prints what has come of a change to a job. In words, that has been told already.
pub(super) fn changed(outcome: &Value, format: Report) -> Result<()> {
    match format {
        Report::Json => emit_json(outcome),
        Report::Text => Ok(()),
    }
}

pub(super) async fn status(at: &JobAtHome, format: Report) -> Result<()> {
    let standing = at.open()?.status().await?;
    let Standing { title, status, .. } = &standing;
    match format {
        Report::Json => emit_json(&standing.json()),
        Report::Text => emit(|out| {
            writeln!(out, "{}", paragraph("", &format!("{title}: {}.", status.standing())))?;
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

impl JobAtHome {
    pub(super) fn open(&self) -> Result<Participant> {
        Participant::new(&Console::terminal(), &self.home, &self.job, self.fingerprint)
    }
}

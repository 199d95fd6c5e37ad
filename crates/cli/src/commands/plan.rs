//! `hushmath plan`: what a data owner approves.

use std::io::{self, Write};

use hushmath_job::{Disclosure, Plan};
use hushmath_node::{Cost, Prepared};
use hushmath_text::{counted, printable, size};
use serde_json::{Map, Value, json};

use crate::Result;
use crate::arguments::Report;
use crate::terminal::{emit, emit_json, paragraph};

pub(super) fn plan(job: &Prepared, format: Report) -> Result<()> {
    match format {
        Report::Text => emit(|out| text(out, job)),
        Report::Json => emit_json(&as_json(job)),
    }
}

fn text(out: &mut dyn Write, prepared: &Prepared) -> io::Result<()> {
    let (plan, job) = (prepared.plan(), prepared.plan().job());
    writeln!(out, "Job {}, under protocol {}", job.name(), job.protocol())?;
    section(
        out,
        "What each party brings",
        (0..job.parties().len()).map(|party| contribution(plan, party)).chain(row_notes(plan)),
    )?;

    writeln!(
        out,
        "\n{}",
        paragraph("", &format!("What the receivers learn ({})", job.receivers().join(", ")))
    )?;
    for output in plan.disclosures() {
        writeln!(
            out,
            "{}",
            paragraph(
                "  - ",
                &format!("{} = {}: {}", output.name, output.expression, output.shape)
            )
        )?;
        output
            .operands
            .iter()
            .try_for_each(|operand| writeln!(out, "{}", paragraph("      also ", operand)))?;
    }
    writeln!(out, "  Nobody else learns any output.")?;

    match prepared.trust() {
        Ok(trust) => {
            section(
                out,
                "What the daemons see",
                trust.daemons.iter().map(|(name, sees)| format!("{name}: {sees}")),
            )?;
            let trust = [
                format!("Inputs stay private unless {}.", trust.private_unless),
                trust.assumes.to_owned(),
            ];
            section(out, "Who must not collude", trust)?;
        }
        Err(missing) => section(out, "Running it", [missing.to_string()])?,
    }
    section(out, "Mind", warnings(plan))?;
    if let Ok(cost) = prepared.cost() {
        section(out, "Parameters and cost", costs(plan, &cost).into_iter().chain(time(prepared)))?;
    }
    let names = |wanted: bool| alternatives(prepared, wanted).join(", ");
    let others = [("", names(true)), ("not in this build: ", names(false))];
    let others: Vec<String> = others
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(lead, names)| format!("{lead}{names}"))
        .collect();
    section(
        out,
        "Other protocols that could run it",
        if others.is_empty() { vec!["none".to_owned()] } else { others },
    )
}

fn section(
    out: &mut dyn Write,
    title: &str,
    items: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    writeln!(out, "\n{title}")?;
    items.into_iter().try_for_each(|item| writeln!(out, "{}", paragraph("  - ", &item)))
}

fn contribution(plan: &Plan, party: usize) -> String {
    let schema = plan.schema(party);
    let columns: Vec<&str> = schema.columns.iter().map(|column| column.name.as_str()).collect();
    let least = if schema.min_rows < schema.max_rows {
        format!("{} to ", schema.min_rows)
    } else {
        String::new()
    };
    let seen = if plan.rows_are_public(party) {
        "is visible to the daemons and the job's participants"
    } else {
        "is hidden, but for what the outputs show"
    };
    let kept = plan.job().parties()[party].dataset().map(|name| {
        format!(
            " The server keeps them encrypted as the dataset {name}, until the party deletes it."
        )
    });
    format!(
        "{}: {least}{} of {}.{} Its row count {seen}.",
        name(plan, party),
        counted(schema.max_rows, "row"),
        columns.join(", "),
        kept.unwrap_or_default()
    )
}

fn row_notes(plan: &Plan) -> Vec<String> {
    let pairing = |class: Vec<usize>| {
        let how = match plan.schema(class[0]).key.as_slice() {
            [] => "by position".to_owned(),
            key => format!(
                "on the key {}, which stays private; the job fails if their sets of keys differ",
                printable(&key.join(", "))
            ),
        };
        format!("The rows of {} are paired {how}.", names(plan, &class).join(", "))
    };
    let concatenation = |(column, parties)| {
        format!("all.{column} is the column of {}, end to end.", names(plan, parties).join(", "))
    };
    plan.pairings()
        .into_iter()
        .map(pairing)
        .chain(plan.concatenations().map(concatenation))
        .collect()
}

fn warnings(plan: &Plan) -> Vec<String> {
    let (outputs, job) = (plan.disclosures(), plan.job());
    let warn = |applies: fn(&Disclosure) -> bool, warning: &str| {
        let names: Vec<&str> = outputs
            .iter()
            .filter(|output| applies(output))
            .map(|output| output.name.as_str())
            .collect();
        (!names.is_empty()).then(|| format!("{}: {warning}", names.join(", ")))
    };
    let mut warnings = Vec::new();
    warnings.extend(warn(|output| output.selects_rows, "`where` or `by` can leave a small group of rows, and an output over a small group exposes that group."));
    warnings.extend(warn(
        |output| output.row_by_row,
        "there is a value for each row, which can give the inputs of that row away.",
    ));
    if job.receivers().iter().any(|receiver| job.party(receiver).is_some()) {
        warnings.push("A receiver that is also a party can take its own share out of an output. If it lies about its data, it can learn more of the others'.".to_owned());
    }
    warnings.push("The job file is public to all members, with its ranges and labels. Nothing guards against comparing the answers of two jobs.".to_owned());
    warnings
}

fn costs(plan: &Plan, cost: &Cost) -> Vec<String> {
    let parameters: Vec<String> = cost
        .parameters
        .iter()
        .map(|(name, value)| format!("{} {value}", name.replace('_', " ")))
        .collect();
    let uploads: Vec<String> = cost
        .upload_bytes
        .iter()
        .enumerate()
        .map(|(party, &bytes)| format!("{} {}", name(plan, party), size(bytes)))
        .collect();
    vec![
        format!("{}-bit security: {}", cost.security_bits, parameters.join(", ")),
        format!("Upload, at most: {}", uploads.join(", ")),
        format!("Download of each receiver, at most: {}", size(cost.reply_bytes)),
        format!("Sent by the busiest daemon to the others, about: {}", size(cost.daemon_bytes)),
    ]
}

fn time(prepared: &Prepared) -> Option<String> {
    let seconds = prepared.cpu_time()?.as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, "second"));
    let time = counted(seconds.div_ceil(length), unit);
    Some(format!(
        "Expected time, at the most rows: about {time} of CPU time, which the server's cores share"
    ))
}

fn as_json(prepared: &Prepared) -> Value {
    let (plan, job, trust, cost) =
        (prepared.plan(), prepared.plan().job(), prepared.trust().ok(), prepared.cost().ok());
    let party = |party: usize| {
        let schema = plan.schema(party);
        json!({
            "name": name(plan, party),
            "min_rows": schema.min_rows,
            "max_rows": schema.max_rows,
            "row_count_visible": plan.rows_are_public(party),
            "upload_bytes": cost.as_ref().map(|cost| cost.upload_bytes[party]),
        })
    };
    let output = |output: Disclosure| json!({"name": output.name, "expression": output.expression, "shape": output.shape, "also_reveals": output.operands});
    json!({
        "job": {"name": job.name(), "protocol": job.protocol().name(), "plan_digest": hex::encode(plan.digest())},
        "parties": (0..job.parties().len()).map(party).collect::<Vec<_>>(),
        "receivers": job.receivers(),
        "paired": plan.pairings().iter().map(|class| names(plan, class)).collect::<Vec<_>>(),
        "all": object(plan.concatenations().map(|(column, parties)| (column, names(plan, parties)))),
        "outputs": plan.disclosures().into_iter().map(output).collect::<Vec<_>>(),
        "daemons_see": trust.as_ref().map(|trust| object(trust.daemons.iter().copied())),
        "private_unless": trust.as_ref().map(|trust| trust.private_unless),
        "warnings": warnings(plan),
        "security_bits": cost.as_ref().map(|cost| cost.security_bits),
        "parameters": cost.as_ref().map(|cost| object(cost.parameters.iter().copied())),
        "reply_bytes": cost.as_ref().map(|cost| cost.reply_bytes),
        "daemon_bytes": cost.as_ref().map(|cost| cost.daemon_bytes),
        "cpu_seconds": prepared.cpu_time().map(|time| time.as_secs()),
        "other_protocols": alternatives(prepared, true),
        "other_protocols_not_in_this_build": alternatives(prepared, false),
    })
}

fn object<'a, T: Into<Value>>(entries: impl Iterator<Item = (&'a str, T)>) -> Map<String, Value> {
    entries.map(|(key, value)| (key.to_owned(), value.into())).collect()
}

fn alternatives(job: &Prepared, built: bool) -> Vec<&'static str> {
    job.alternatives()
        .into_iter()
        .filter(|other| other.1 == built)
        .map(|(protocol, _)| protocol.name())
        .collect()
}

fn name(plan: &Plan, party: usize) -> &str {
    plan.job().parties()[party].name()
}

fn names<'a>(plan: &'a Plan, parties: &[usize]) -> Vec<&'a str> {
    parties.iter().map(|&party| name(plan, party)).collect()
}

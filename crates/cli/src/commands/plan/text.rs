//! A plan as text.
//!
//! No text from the job file may pass for a line of the plan. So a line with a header, a label or a
//! freely chosen name is never wrapped, and every line of the description is behind a bar.

use std::io::{self, Write};

use hushmath_job::{
    Coverage, Disclosure, Job, Plan, decimal_text, legible, legible_name, legible_quoted,
};
use hushmath_node::{Cost, Member, Prepared};
use hushmath_table::{Column, Kind};
use hushmath_text::{counted, printable, size};

use super::warnings::{Warning, warnings};
use super::{align, alternatives, estimate, header, is_joined, name, names};
use crate::summary::spellings;
use crate::terminal::{paragraph, quotation};

pub(super) fn write(
    out: &mut dyn Write,
    prepared: &Prepared,
    daemons: Option<&[Member]>,
) -> io::Result<()> {
    let (plan, job) = (prepared.plan(), prepared.plan().job());
    writeln!(out, "Fingerprint {}", hex::encode(job.fingerprint()))?;
    writeln!(out, "Job {}, under protocol {}", legible_name(job.name()), job.protocol())?;
    for line in job.description().unwrap_or_default().lines() {
        writeln!(out, "{}", quotation(line))?;
    }

    writeln!(out, "\nWhat each party brings")?;
    (0..job.parties().len()).try_for_each(|party| contribution(out, plan, party))?;
    items(out, row_notes(plan))?;
    let settings = settings(job);
    if !settings.is_empty() {
        section(out, "Settings", settings)?;
    }
    definitions(out, plan)?;
    let disclosures = plan.disclosures();
    outputs(out, job, &disclosures)?;

    if let Some(daemons) = daemons {
        writeln!(out, "\nThe daemons, as this home knows them")?;
        daemons.iter().try_for_each(|member| daemon(out, member))?;
    }
    match prepared.trust() {
        Ok(trust) => {
            section(
                out,
                "What the daemons see",
                trust.daemons.iter().map(|(name, sees)| format!("{name}: {sees}")),
            )?;
            let lines = [
                Some(format!("Inputs stay private unless {}.", trust.private_unless)),
                trust.join.map(str::to_owned),
                Some(trust.assumes.to_owned()),
            ];
            section(out, "Who must not collude", lines.into_iter().flatten())?;
        }
        Err(missing) => section(out, "Running it", [missing.to_string()])?,
    }
    writeln!(out, "\nMind")?;
    for Warning { outputs, text } in warnings(job, &disclosures) {
        match outputs {
            Some(outputs) => writeln!(out, "  - {outputs}:\n{}", paragraph("      ", text))?,
            None => items(out, [text.to_owned()])?,
        }
    }
    if let (Ok(cost), Ok(estimate)) = (prepared.cost(), prepared.estimate()) {
        section(out, "Parameters and cost", costs(plan, &cost))?;
        section(out, "Time and memory, at the most rows", estimate::lines(&estimate, &cost))?;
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
    entries: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    writeln!(out, "\n{title}")?;
    items(out, entries)
}

fn items(out: &mut dyn Write, items: impl IntoIterator<Item = String>) -> io::Result<()> {
    items.into_iter().try_for_each(|item| writeln!(out, "{}", paragraph("  - ", &item)))
}

fn contribution(out: &mut dyn Write, plan: &Plan, party: usize) -> io::Result<()> {
    let schema = plan.schema(party);
    let least = if schema.min_rows < schema.max_rows {
        format!("{} to ", schema.min_rows)
    } else {
        String::new()
    };
    let seen = match (is_joined(plan, party), plan.counts_keys(party), plan.rows_are_public(party))
    {
        (true, ..) => {
            "The daemons see how many keys it has. The job's participants see only the join's number of positions, and what the outputs show"
        }
        (_, true, _) => "Its number of keys is visible to the daemons and the job's participants",
        (.., true) => "Its row count is visible to the daemons and the job's participants",
        _ => "Its row count is hidden, but for what the outputs show",
    };
    let (name, most) = (name(plan, party), counted(schema.max_rows, "row"));
    let mut limits = format!("{least}{most}");
    let most_keys = plan.job().parties()[party].most_keys();
    if most_keys < schema.max_rows {
        limits += &format!(", up to {}", counted(most_keys, "key"));
    }
    if schema.rows_per_key > 1 {
        limits += &format!(", up to {} rows a key", schema.rows_per_key);
    }
    items(out, [format!("{name}: {limits}. {seen}.")])?;
    if !schema.key.is_empty() {
        writeln!(out, "      Its key is read from {}.", quoted_list(&schema.key))?;
    }
    for column in &schema.columns {
        let (own, header) = (legible(&column.name), legible_quoted(header(column)));
        writeln!(out, "      {name}.{own} is read from {header}: {}", cells(column))?;
        spellings(column).iter().try_for_each(|line| writeln!(out, "          {line}"))?;
    }
    plan.job().parties()[party].dataset().map_or(Ok(()), |dataset| {
        writeln!(
            out,
            "      The server keeps them encrypted as the dataset {}, until the party deletes it.",
            legible_name(dataset)
        )
    })
}

/// What a column's cells may hold.
fn cells(column: &Column) -> String {
    let values = match &column.kind {
        Kind::Category { labels } => format!("one of {}", quoted_list(labels)),
        &Kind::Number { min, max, decimals, round, .. } => {
            let [min, max] = [min, max].map(|bound| decimal_text(bound, decimals));
            let digits = if round { "rounded to" } else { "with" };
            format!("{min} to {max}, {digits} {}", counted(decimals.into(), "decimal"))
        }
    };
    if column.optional { values + ", or missing" } else { values }
}

fn quoted_list(texts: &[String]) -> String {
    texts.iter().map(|text| legible_quoted(text)).collect::<Vec<_>>().join(", ")
}

fn row_notes(plan: &Plan) -> Vec<String> {
    let pairing = |class: Vec<usize>| {
        if let Some(join) = plan.join() {
            return format!(
                "The rows of {} are joined on their keys, which stay private, over {} positions. Their sets of keys may differ.",
                names(plan, &class).join(", "),
                join.positions()
            );
        }
        let keyed = class.iter().filter(|&&party| !plan.schema(party).key.is_empty());
        let how = match keyed.count() {
            0 | 1 => "by position",
            _ => "on their keys, which stay private; the job fails if their sets of keys differ",
        };
        format!("The rows of {} are paired {how}.", names(plan, &class).join(", "))
    };
    let concatenation = |(column, parties)| {
        let (column, parties) = (legible(column), names(plan, parties).join(", "));
        format!("all.{column} is the column of {parties}, end to end.")
    };
    plan.pairings()
        .into_iter()
        .map(pairing)
        .chain(not_joined(plan))
        .chain(plan.concatenations().map(concatenation))
        .collect()
}

/// Names the parties that a job with `align = "join"` leaves out of it, if there are any.
fn not_joined(plan: &Plan) -> Option<String> {
    let parties = 0..plan.job().parties().len();
    let others: Vec<usize> = parties.filter(|&party| !is_joined(plan, party)).collect();
    (plan.job().aligns_by_join() && !others.is_empty()).then(|| match plan.join() {
        Some(_) => format!(
            "No output pairs the rows of {}, so they are not joined.",
            names(plan, &others).join(", ")
        ),
        None => "No output pairs the rows of two parties, so no join takes place.".to_owned(),
    })
}

fn settings(job: &Job) -> Vec<String> {
    let align = align(job).map(|align| format!(r#"align = "{align}""#));
    let exact_keys = job.aligns_by_join().then(|| match job.exact_keys() {
        true => "exact_keys = true: keys match only if they are spelt alike".to_owned(),
        false => "exact_keys = false: keys match whatever their letter case, and however a number or a date is written".to_owned(),
    });
    let min_count = job.selects_rows().then(|| format!("min_count = {}", job.min_count()));
    let options = job.options().into_iter().map(|(option, value)| format!("{option} = {value}"));
    align.into_iter().chain(exact_keys).chain(min_count).chain(options).collect()
}

fn definitions(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let lets = plan.lets();
    if !lets.is_empty() {
        writeln!(out, "\nDefinitions")?;
    }
    lets.iter().try_for_each(|definition| {
        let unused = if definition.is_used { "" } else { ": no output uses this" };
        writeln!(out, "  - {} = {}{unused}", legible(&definition.name), definition.expression)
    })
}

fn outputs(out: &mut dyn Write, job: &Job, outputs: &[Disclosure]) -> io::Result<()> {
    writeln!(out, "\nWhat the receivers learn ({})", job.receivers().join(", "))?;
    for Disclosure { name, expression, shape, covers, operands, can_be_withheld, .. } in outputs {
        writeln!(out, "  - {} = {expression}: {shape}", legible_name(name))?;
        for Coverage { aggregate, rows, .. } in covers {
            match covers.len() == 1 && aggregate == expression {
                true => writeln!(out, "      over {rows}")?,
                false => writeln!(out, "      `{aggregate}` is over {rows}")?,
            }
        }
        operands.iter().try_for_each(|operand| writeln!(out, "      also {operand}"))?;
        if *can_be_withheld {
            let least = job.min_count();
            writeln!(out, "      withheld where it would show a group of fewer than {least} rows")?;
        }
    }
    if job.aligns_by_join() {
        writeln!(
            out,
            "  Of those rows, an aggregate leaves out any that a missing cell or its `where` excludes."
        )?;
    }
    writeln!(out, "  Nobody else learns any output.")
}

fn daemon(out: &mut dyn Write, daemon: &Member) -> io::Result<()> {
    let Member { name, role, key, former_keys, address, owner, attestation, .. } = daemon;
    let owner = owner.as_ref().map(|owner| format!(" of {owner}")).unwrap_or_default();
    let address = address.as_ref().map(|address| format!(", at {address}")).unwrap_or_default();
    let mut lines = vec![format!("  - {name}: {role}{owner}{address}"), format!("      key {key}")];
    lines.extend(former_keys.iter().map(|key| format!("      former key {key}")));
    lines.extend(attestation.measurement.map(|image| format!("      measurement {image}")));
    if attestation.simulated {
        lines.push("      It may be simulated, and then protects nothing.".to_owned());
    }
    lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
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

//! A plan as JSON.

use std::ops::Range;

use hushmath_job::{Coverage, Disclosure, Let, Plan};
use hushmath_node::{Member, Prepared};
use hushmath_report::plan::{Warning, align, bounds, names, warnings, wording};
use hushmath_table::{Column, Kind};
use serde_json::{Map, Value, json};

use super::{alternatives, estimate};

pub(super) fn report(prepared: &Prepared, daemons: Option<&[Member]>) -> Value {
    let (plan, job, trust, cost) =
        (prepared.plan(), prepared.plan().job(), prepared.trust().ok(), prepared.cost().ok());
    let party = |party: usize| {
        let (is_joined, counts_keys) = (plan.is_joined(party), plan.counts_keys(party));
        let declared = match job.group_of(party) {
            Some(group) => merged(json!({"group": group.name()}), rows(plan, party..party + 1)),
            None => declaration(plan, party..party + 1),
        };
        let mut entry = merged(json!({"name": job.parties()[party].name()}), declared);
        entry["row_count_visible"] =
            (plan.rows_are_public(party) && !is_joined && !counts_keys).into();
        entry["key_count_visible"] = (counts_keys && !is_joined).into();
        entry["upload_bytes"] = cost.as_ref().map(|cost| cost.upload_bytes[party]).into();
        entry
    };
    let groups = job.groups().iter().map(|group| {
        let members = names(plan, &group.members().collect::<Vec<_>>());
        merged(
            json!({"name": group.name(), "members": members}),
            declaration(plan, group.members()),
        )
    });
    let option = |(name, value): (_, String)| (name, value.parse::<Value>().unwrap_or_default());
    let [built, not_built] = alternatives(prepared);
    let (outputs, expected) = (plan.disclosures(), prepared.estimate().ok());
    json!({
        "fingerprint": hex::encode(job.fingerprint()),
        "job": {
            "name": job.name(),
            "description": job.description(),
            "protocol": job.protocol().name(),
            "plan_digest": hex::encode(plan.digest()),
        },
        "groups": groups.collect::<Vec<_>>(),
        "parties": (0..job.parties().len()).map(party).collect::<Vec<_>>(),
        "receivers": job.receivers(),
        "align": align(job),
        "exact_keys": job.exact_keys(),
        "join": plan.join().map(|join| {
            json!({"parties": names(plan, join.parties()), "positions": join.positions()})
        }),
        "min_count": job.min_count(),
        "min_parties": job.min_parties(),
        "options": object(job.options().into_iter().map(option)),
        "paired": plan.pairings().iter().map(|class| names(plan, class)).collect::<Vec<_>>(),
        "all": object(plan.concatenations().map(|(column, parties)| (column, names(plan, parties)))),
        "let": plan.lets().iter().map(definition).collect::<Vec<_>>(),
        "outputs": outputs.iter().map(output).collect::<Vec<_>>(),
        "daemons": daemons.map(|daemons| daemons.iter().map(daemon).collect::<Vec<_>>()),
        "daemons_see": trust.as_ref().map(|trust| object(trust.daemons.iter().copied())),
        "private_unless": trust.as_ref().map(|trust| trust.private_unless),
        "join_privacy": trust.as_ref().and_then(|trust| trust.join),
        "assumes": trust.as_ref().map(|trust| trust.assumes),
        "warnings": warnings(job, &outputs).iter().map(warning).collect::<Vec<_>>(),
        "security_bits": cost.as_ref().map(|cost| cost.security_bits),
        "parameters": cost.as_ref().map(|cost| object(cost.parameters.iter().copied())),
        "reply_bytes": cost.as_ref().map(|cost| cost.reply_bytes),
        "daemon_bytes": cost.as_ref().map(|cost| cost.daemon_bytes),
        "cpu_seconds": expected.map(|expected| expected.daemons.cpu_time.as_secs().max(1)),
        "round_trips": cost.as_ref().map(|cost| cost.round_trips),
        "estimate": expected.as_ref().map(estimate::json),
        "other_protocols": built,
        "other_protocols_not_in_this_build": not_built,
    })
}

/// What the job declares for a party, or for the members of a group.
fn declaration(plan: &Plan, members: Range<usize>) -> Value {
    let (schema, first) = (plan.schema(members.start), &plan.job().parties()[members.start]);
    let is_keyed = !schema.key.is_empty();
    let rest = json!({
        "key": schema.key,
        "max_keys": is_keyed.then(|| first.most_keys()),
        "rows_per_key": is_keyed.then_some(schema.rows_per_key),
        "dataset": first.dataset(),
        "columns": schema.columns.iter().map(column).collect::<Vec<_>>(),
    });
    merged(rows(plan, members), rest)
}

/// The fewest and the most rows that any of these parties may bring. A matrix can narrow them for one.
fn rows(plan: &Plan, parties: Range<usize>) -> Value {
    let schemas = parties.map(|party| plan.schema(party));
    let (least, most) = schemas.fold((u64::MAX, 0), |(least, most), schema| {
        (least.min(schema.min_rows), most.max(schema.max_rows))
    });
    json!({"min_rows": least, "max_rows": most})
}

/// The fields of one object, and then those of another.
fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// Bounds are strings, since they can have more digits than most readers of JSON keep.
fn column(column: &Column) -> Value {
    let mut entry = json!({"name": column.name, "header": column.heading()});
    if let Some([min, max]) = bounds(column) {
        entry["min"] = min.into();
        entry["max"] = max.into();
    }
    match &column.kind {
        Kind::Category { labels } => entry["values"] = json!(labels),
        Kind::Number { date: true, .. } => entry["date"] = true.into(),
        &Kind::Number { decimals, round, .. } => {
            entry["decimals"] = decimals.into();
            entry["round"] = round.into();
        }
    }
    entry["optional"] = column.optional.into();
    if !column.missing.is_empty() {
        entry["missing"] = json!(column.missing);
    }
    if !column.aliases.is_empty() {
        entry["aliases"] = json!(column.aliases);
    }
    if let Some(format) = &column.format {
        entry["format"] = json!(format);
    }
    entry
}

fn definition(definition: &Let) -> Value {
    json!({"name": definition.name, "expression": definition.expression, "used": definition.is_used})
}

fn output(output: &Disclosure) -> Value {
    json!({
        "name": output.name,
        "expression": output.expression,
        "shape": output.shape,
        "covers": output.covers.iter().map(coverage).collect::<Vec<_>>(),
        "also_reveals": output.operands,
        "can_be_withheld": output.can_be_withheld,
        "exposes": output.exposures.iter().map(|&kind| wording(kind).key).collect::<Vec<_>>(),
    })
}

fn coverage(coverage: &Coverage) -> Value {
    json!({"aggregate": coverage.aggregate, "rows": coverage.rows})
}

fn daemon(daemon: &Member) -> Value {
    json!({
        "name": daemon.name,
        "role": daemon.role.to_string(),
        "address": daemon.address.as_ref().map(ToString::to_string),
        "key": daemon.key.to_string(),
        "former_keys": daemon.former_keys.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "owner": daemon.owner,
        "measurement": daemon.attestation.measurement.map(|image| image.to_string()),
        "simulated": daemon.attestation.simulated,
    })
}

fn warning(Warning { outputs, text }: &Warning) -> String {
    outputs.as_ref().map_or_else(|| (*text).to_owned(), |outputs| format!("{outputs}: {text}"))
}

fn object<'a, T: Into<Value>>(
    entries: impl IntoIterator<Item = (&'a str, T)>,
) -> Map<String, Value> {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect()
}

//! The parts of a plan that depend on the protocol and on the deployment.

use std::ops::Range;

use hushmath_job::Plan;
use hushmath_node::{Cost, Member, Prepared};
use hushmath_report::{Item, Section, plan};
use hushmath_text::size;

use super::{alternatives, estimate};

/// All that a plan says of who learns what.
pub(crate) fn privacy(prepared: &Prepared, daemons: Option<&[Member]>) -> Vec<Section> {
    let known = daemons.unwrap_or_default().iter().map(daemon);
    let mut sections = vec![Section::new("The daemons, as this home knows them", known)];
    match prepared.trust() {
        Ok(trust) => {
            let sees = |(name, sees): &(&str, &str)| Item::prose(format!(": {sees}")).about(*name);
            sections.push(Section::new("What the daemons see", trust.daemons.iter().map(sees)));
            let lines = [
                Some(format!("Inputs stay private unless {}.", trust.private_unless)),
                trust.join.map(str::to_owned),
                Some(trust.assumes.to_owned()),
            ];
            sections.push(prose("Who must not collude", lines.into_iter().flatten()));
        }
        Err(missing) => sections.push(prose("Running it", [missing.to_string()])),
    }
    plan::sections(prepared.plan(), sections)
}

/// What the job costs, and the other protocols that could run it.
pub(super) fn running(prepared: &Prepared) -> Vec<Section> {
    let mut sections = Vec::new();
    if let (Ok(cost), Ok(estimate)) = (prepared.cost(), prepared.estimate()) {
        sections.push(prose("Parameters and cost", costs(prepared.plan(), &cost)));
        sections
            .push(prose("Time and memory, at the most rows", estimate::lines(&estimate, &cost)));
    }
    let [built, not_built] = alternatives(prepared).map(|names| names.join(", "));
    let others = [("", built), ("not in this build: ", not_built)];
    let others: Vec<String> = others
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(lead, names)| format!("{lead}{names}"))
        .collect();
    let others = if others.is_empty() { vec!["none".to_owned()] } else { others };
    sections.push(prose("Other protocols that could run it", others));
    sections
}

fn prose(title: &str, lines: impl IntoIterator<Item = String>) -> Section {
    Section::new(title, lines.into_iter().map(Item::prose))
}

fn daemon(daemon: &Member) -> Item {
    let Member { name, role, key, former_keys, address, owner, attestation, .. } = daemon;
    let owner = owner.as_ref().map(|owner| format!(" of {owner}")).unwrap_or_default();
    let address = address.as_ref().map(|address| format!(", at {address}")).unwrap_or_default();
    let simulated = "It may be simulated, and then protects nothing.";
    Item::line(format!(": {role}{owner}{address}"))
        .about(name)
        .with([Item::line(format!("key {key}"))])
        .with(former_keys.iter().map(|key| Item::line(format!("former key {key}"))))
        .with(attestation.measurement.map(|image| Item::line(format!("measurement {image}"))))
        .with(attestation.simulated.then(|| Item::line(simulated)))
}

fn costs(plan: &Plan, cost: &Cost) -> Vec<String> {
    let parameters: Vec<String> = cost
        .parameters
        .iter()
        .map(|(name, value)| format!("{} {value}", name.replace('_', " ")))
        .collect();
    let upload = |(name, members): (&str, Range<usize>)| {
        let each = if members.len() > 1 { " each" } else { "" };
        let most = cost.upload_bytes[members].iter().copied().max().unwrap_or(0);
        format!("{name} {}{each}", size(most))
    };
    let uploads: Vec<String> = plan.job().sections().map(upload).collect();
    vec![
        format!("{}-bit security: {}", cost.security_bits, parameters.join(", ")),
        format!("Upload, at most: {}", uploads.join(", ")),
        format!("Download of each receiver, at most: {}", size(cost.reply_bytes)),
        format!("Sent by the busiest daemon to the others, about: {}", size(cost.daemon_bytes)),
    ]
}

//! A job's canonical form: TOML like a job file, one fact to a line, so that two can be compared.
//!
//! Job ids are hashes of this text. Changing how any job is written here gives it a new id.

use hushmath_table::{Column, Kind, Schema};
use sha2::{Digest, Sha256};

use super::{Definition, Job};

/// The line of a canonical form that says that a job under `spdz` has no dealer.
pub const NO_DEALER: &str = "options.dealer = false";

pub(super) fn write(job: &Job, min_count: u64, dealer: bool) -> String {
    let mut lines = vec![
        "version = 1".to_owned(),
        format!("name = {}", toml_string(&job.name)),
        format!("protocol = {}", toml_string(job.protocol.name())),
        format!("receivers = {}", list(&job.receivers)),
    ];
    lines.extend(job.description().map(|text| format!("description = {}", toml_string(text))));
    lines.extend(job.aligns_by_position().then(|| r#"align = "position""#.to_owned()));
    if job.aligns_by_join() {
        lines.push(r#"align = "join""#.to_owned());
        lines.extend(job.exact_keys().then(|| "exact_keys = true".to_owned()));
    }
    // A count of 1 has no line, which is how stored jobs that withhold nothing are written.
    lines.extend((min_count > 1).then(|| format!("min_count = {min_count}")));
    lines.extend(job.min_parties().map(|count| format!("min_parties = {count}")));
    lines.extend(job.proxies.map(|(count, _)| format!("options.proxies = {count}")));
    lines.extend(job.threshold.map(|(count, _)| format!("options.threshold = {count}")));
    // A job with a dealer has no line, which is how stored jobs that have one are written.
    let has_no_dealer = job.spdz_dealer().is_some() && !dealer;
    lines.extend(has_no_dealer.then(|| NO_DEALER.to_owned()));
    for (name, members) in job.sections() {
        let party = &job.parties[members.start];
        let section = match job.group_of(members.start) {
            Some(_) => {
                let members: Vec<_> =
                    job.parties[members].iter().map(|member| member.name.clone()).collect();
                lines.push(format!("groups.{name}.members = {}", list(&members)));
                format!("groups.{name}")
            }
            None => format!("parties.{name}"),
        };
        let schema = &party.schema;
        lines.push(format!("{section}.min_rows = {}", schema.min_rows));
        lines.push(format!("{section}.max_rows = {}", schema.max_rows));
        let has_fewer_keys = party.most_keys() < schema.max_rows;
        lines.extend(has_fewer_keys.then(|| format!("{section}.max_keys = {}", schema.max_keys)));
        lines.extend(
            party.dataset().map(|dataset| format!("{section}.dataset = {}", toml_string(dataset))),
        );
        lines.extend(declarations(schema).iter().map(|line| format!("{section}.{line}")));
    }
    let line = |section: &str, definition: &Definition| {
        format!("{section}.{} = {}", key(&definition.name), toml_string(&definition.canonical))
    };
    lines.extend(job.lets.iter().map(|definition| line("let", definition)));
    lines.extend(job.outputs.iter().map(|definition| line("outputs", definition)));
    lines.join("\n") + "\n"
}

/// The hash of the canonical form and of what that leaves out: how each party's file is read.
pub(super) fn fingerprint(job: &Job) -> [u8; 32] {
    let mut hasher = Sha256::new_with_prefix("hushmath job fingerprint 1\n");
    hasher.update(job.canonical());
    for (_, members) in job.sections() {
        let party = &job.parties[members.start];
        for column in &party.schema.columns {
            let (name, header) = (key(&column.name), column.heading());
            hasher.update(format!("headers.{}.{name} = {}\n", party.name, toml_string(header)));
            for text in &column.missing {
                hasher.update(format!("missing = {}\n", toml_string(text)));
            }
            for (alias, meaning) in &column.aliases {
                hasher.update(format!(
                    "aliases.{} = {}\n",
                    toml_string(alias),
                    toml_string(meaning)
                ));
            }
            if let Some(format) = &column.format {
                hasher.update(format!("format = {}\n", toml_string(format)));
            }
        }
    }
    hasher.finalize().into()
}

pub(super) fn declarations(schema: &Schema) -> Vec<String> {
    let columns = schema
        .columns
        .iter()
        .map(|column| format!("columns.{} = {{ {} }}", key(&column.name), declaration(column)));
    (!schema.key.is_empty())
        .then(|| format!("key = {}", list(&schema.key)))
        .into_iter()
        .chain((schema.rows_per_key > 1).then(|| format!("rows_per_key = {}", schema.rows_per_key)))
        .chain(columns)
        .collect()
}

pub(crate) fn declaration(column: &Column) -> String {
    let mut fields = match &column.kind {
        Kind::Category { labels } => vec![format!("values = {}", list(labels))],
        &Kind::Number { min, max, decimals, round, .. } => {
            let [min, max] = [min, max].map(|bound| column.shown(bound));
            let mut fields = vec![format!("min = {min}"), format!("max = {max}")];
            fields.extend((decimals > 0).then(|| format!("decimals = {decimals}")));
            fields.extend(round.then(|| "round = true".to_owned()));
            fields
        }
    };
    fields.extend(column.optional.then(|| "optional = true".to_owned()));
    fields.join(", ")
}

pub(crate) fn list(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| toml_string(text)).collect::<Vec<_>>().join(", "))
}

pub(crate) fn key(name: &str) -> String {
    let bare = !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if bare { name.to_owned() } else { toml_string(name) }
}

/// A TOML string. This does not use the TOML library, which may choose another style of quotes in
/// any release, and so change every job's id.
pub(crate) fn toml_string(text: &str) -> String {
    let mut written = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => written.extend(['\\', character]),
            _ if character.is_control()
                || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') =>
            {
                written.push_str(&format!("\\u{:04X}", u32::from(character)));
            }
            _ => written.push(character),
        }
    }
    written + "\""
}

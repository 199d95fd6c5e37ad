//! Reads a [`Job`] from its TOML.

use std::collections::BTreeSet;
use std::sync::Arc;

use hushmath_text::printable;
use hushmath_text::toml_file::{Document, Field};
use unicode_normalization::UnicodeNormalization;

use super::fields::{FieldExt, SectionExt};
use super::roster::Roster;
use super::{
    Align, DEFAULT_MIN_COUNT, Definition, Form, Group, Job, MAX_MIN_COUNT, MKBFV_PROXIES, Party,
    reserves_key,
};
use crate::Protocol;
use crate::error::{Checked, SourceFile, Span, shorten};
use crate::limits::{MAX_MEMBER_NAME_BYTES, MAX_PARTIES, MAX_PROXIES};
use crate::syntax::{self, KEYWORDS, Parsed};

pub(super) fn read(text: &Arc<SourceFile>, form: Form) -> Checked<Job> {
    let document = Document::parse(&text.contents)?;
    let top = document.section(&[
        "version",
        "name",
        "description",
        "protocol",
        "receivers",
        "align",
        "exact_keys",
        "min_count",
        "min_parties",
        "parties",
        "groups",
        "let",
        "outputs",
        "options",
    ])?;

    let name = top.require("name", r#"name = "payroll""#)?;
    check_display_name(name.text()?, name.span())?;
    let protocol = top.require("protocol", r#"protocol = "prefhe""#)?;
    let protocol = Protocol::named(protocol.text()?)
        .map_err(|(cause, remedy)| protocol.span().fault(cause, remedy))?;
    let exact_keys = top.flag("exact_keys")?;
    let is_join = top.get("align").is_some_and(|field| matches!(field.text(), Ok("join")));
    let Roster { parties, groups, .. } = Roster::read(&top, exact_keys || !is_join)?;
    let names: BTreeSet<&str> =
        parties.iter().map(Party::name).chain(groups.iter().map(Group::name)).collect();
    let lets = top.get("let").map_or(Ok(Vec::new()), |field| definitions(field, text, &names))?;
    let declared = top.require("outputs", r#"[outputs], and under it: total = "sum(all.x)""#)?;
    let outputs = definitions(declared, text, &names)?;
    if outputs.is_empty() {
        return Err(declared
            .key_span()
            .fault("the job has no output", r#"add one, as in: total = "sum(all.x)""#));
    }

    let options = top
        .get("options")
        .map(|field| field.section(&["proxies", "threshold", "dealer"]))
        .transpose()?;
    let option = |key: &str, most: u64| -> Checked<_> {
        let field = options.as_ref().and_then(|options| options.get(key));
        field.map(|field| Ok((field.whole(1, most)?, field.key_span()))).transpose()
    };
    let proxies = option("proxies", MAX_PROXIES)?;
    let stated_dealer = options.as_ref().and_then(|options| options.get("dealer"));
    let dealer = match &options {
        Some(options) if stated_dealer.is_some() => options.flag("dealer")?,
        _ => form == Form::Canonical && protocol == Protocol::Spdz,
    };
    let listed = top.require("receivers", r#"receivers = ["acme"]"#)?;
    let stated_min_count = top.get("min_count");
    let stated_min_count = stated_min_count
        .map(|field| field.whole(1, MAX_MIN_COUNT).map(|count| (count, field.key_span())))
        .transpose()?;
    let align = top.get("align").map(|field| alignment(field, &parties)).transpose()?;
    let min_parties = top.get("min_parties").map(|field| -> Checked<_> {
        Ok((field.whole(1, parties.len() as u64)? as usize, field.key_span()))
    });
    let selects_rows = is_join
        || lets
            .iter()
            .chain(&outputs)
            .any(|line| line.expression.selects_rows(reserves_key(&lets)));
    let default_min_count = if form == Form::File { DEFAULT_MIN_COUNT } else { 1 };
    let min_count = stated_min_count.map_or(default_min_count, |(count, _)| count);
    Ok(Job {
        text: Arc::clone(text),
        name: name.text()?.to_owned(),
        description: top.get("description").map_or(Ok(None), description)?,
        protocol,
        receivers: receivers(listed, &groups)?,
        receivers_span: listed.span(),
        align,
        exact_keys: top.get("exact_keys").map(|field| (exact_keys, field.key_span())),
        min_count: selects_rows.then_some(min_count),
        stated_min_count,
        min_parties: min_parties.transpose()?,
        threshold: option("threshold", proxies.map_or(MKBFV_PROXIES, |(count, _)| count))?,
        proxies,
        dealer,
        stated_dealer: stated_dealer.map(|field| field.key_span()),
        parties,
        groups,
        lets,
        outputs,
        written: Default::default(),
    })
}

/// Reads the description with single plain spaces and composed accents, since editors and mail
/// change those unnoticed, which would change the job's id.
fn description(field: Field<'_>) -> Checked<Option<String>> {
    let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let lines: Vec<String> = field.text()?.trim().lines().map(tidy).collect();
    Ok((!lines.is_empty()).then(|| lines.join("\n").nfc().collect()))
}

fn receivers(field: Field<'_>, groups: &[Group]) -> Checked<Vec<String>> {
    let mut names = BTreeSet::new();
    for item in field.non_empty_items()? {
        let (name, span) = (item.text()?, item.span());
        check_member_name(name, span)?;
        if groups.iter().any(|group| group.name == name) {
            return Err(span.fault(
                format!("`{name}` is a group, which cannot be a receiver"),
                "list each of its members that is to learn the outputs, or rename the group",
            ));
        }
        if !names.insert(name.to_owned()) {
            return Err(span.fault(format!("`{name}` is listed twice"), "list each receiver once"));
        }
        if names.len() > MAX_PARTIES {
            return Err(span.fault("the job passes the limit of 1,000 receivers", "list fewer"));
        }
    }
    Ok(names.into_iter().collect())
}

fn alignment(field: Field<'_>, parties: &[Party]) -> Checked<(Align, Span)> {
    let keyed = parties.iter().find(|party| !party.schema.key.is_empty());
    match (field.text()?, keyed) {
        ("position", None) => Ok((Align::Position, field.span())),
        ("join", Some(_)) => Ok((Align::Join, field.span())),
        ("position", Some(party)) => Err(field.key_span().fault(
            format!("rows are matched both by position and by the `key` of `{}`", party.name),
            "keep either `align` or the keys",
        )),
        ("join", None) => Err(field.span().fault(
            "a join matches rows by key, and no party has one",
            r#"give the parties a key, as in `key = ["id"]`"#,
        )),
        _ => Err(field.span().fault(
            "there is no such alignment",
            r#"write `align = "position"` or `align = "join"`, or drop it and give each party a `key`"#,
        )),
    }
}

fn definitions(
    section: Field<'_>,
    text: &SourceFile,
    parties: &BTreeSet<&str>,
) -> Checked<Vec<Definition>> {
    let mut definitions = Vec::new();
    for field in section.entries()? {
        if section.key == "let" {
            check_identifier(field.key, field.key_span(), "")?;
            if KEYWORDS.contains(&field.key) {
                return Err(field
                    .key_span()
                    .fault(format!("`{}` is a reserved word", field.key), "choose another name"));
            }
        } else {
            check_display_name(field.key, field.key_span())?;
        }
        let span = field.span();
        let Parsed { expression, canonical, shown } =
            syntax::parse(field.text()?, &text.contents[span.start..span.end], span, parties)?;
        definitions.push(Definition { name: field.key.to_owned(), expression, canonical, shown });
    }
    definitions.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(definitions)
}

/// Checks the name of a job, an output or a dataset. No expression uses it, so it may be any
/// printable text.
pub(crate) fn check_display_name(title: &str, span: Span) -> Checked<()> {
    if title.trim().is_empty() || title.len() > 200 || printable(title) != title {
        return Err(span.fault(
            "this cannot be a name",
            "use 1 to 200 bytes of text, with no control character",
        ));
    }
    Ok(())
}

/// Checks a name that expressions use. `more` is appended to the remedy.
pub(super) fn check_identifier(name: &str, span: Span, more: &str) -> Checked<()> {
    let fits = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_alphanumeric() || character == '_');
    if !fits || name.len() > 200 {
        let remedy = format!("use up to 200 letters, digits and `_`, starting with a letter{more}");
        return Err(
            span.fault(format!("`{}` cannot be used in an expression", shorten(name)), remedy)
        );
    }
    Ok(())
}

/// Checks a member's name. The daemons' usual names are reserved, since each member's home folder
/// is named after it.
pub(crate) fn check_member_name(name: &str, span: Span) -> Checked<()> {
    let fits = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if !fits || name.len() > MAX_MEMBER_NAME_BYTES {
        let remedy = format!(
            "use up to {MAX_MEMBER_NAME_BYTES} ASCII letters, digits, `_` and `-`, starting with a letter"
        );
        return Err(span.fault(format!("`{}` cannot be a member's name", shorten(name)), remedy));
    }
    let daemon = matches!(name, "server" | "dealer" | "enclave")
        || name.starts_with("player-")
        || name.strip_prefix("proxy").is_some_and(|number| number.parse::<u8>().is_ok());
    if daemon || KEYWORDS.contains(&name) {
        return Err(span.fault(format!("the name `{name}` is reserved"), "choose another name"));
    }
    Ok(())
}

//! Reads `[parties]` and `[groups]` into one list of parties.

use std::collections::HashMap;

use hushmath_text::toml_file::{Field, Section};

use super::fields::{FieldExt, SectionExt};
use super::party::{self, GROUP_KEYS, PARTY_KEYS};
use super::read::check_member_name;
use super::{Group, Party};
use crate::error::{Checked, Span};
use crate::limits::MAX_PARTIES;

/// A group multiplies its declarations by its members, so the size of the file does not bound them.
const MAX_DECLARATIONS: usize = 1_000_000;

/// The parties in the order of the file, with each group's members where the group stands.
#[derive(Default)]
pub(super) struct Roster {
    pub parties: Vec<Party>,
    pub groups: Vec<Group>,
    /// What each name stands for, in words.
    names: HashMap<String, String>,
    /// How many columns and labels the members of all groups have.
    declarations: usize,
}

impl Roster {
    pub(super) fn read(top: &Section<'_>, exact_keys: bool) -> Checked<Roster> {
        let first = match top.get("groups") {
            Some(groups) => groups,
            None => top.require("parties", "[parties.acme]")?,
        };
        let entries = |key: &str| top.get(key).map_or(Ok(Vec::new()), Field::entries);
        let mut groups = entries("groups")?.into_iter().peekable();
        let mut roster = Roster::default();
        for party in entries("parties")? {
            let is_earlier = |group: &Field<'_>| group.key_span().start < party.key_span().start;
            while let Some(group) = groups.next_if(is_earlier) {
                roster.add_group(group, exact_keys)?;
            }
            roster.claim(party.key, party.key_span(), "a party".into())?;
            roster.push(party::read(party, &party.section(PARTY_KEYS)?, exact_keys)?)?;
        }
        groups.try_for_each(|group| roster.add_group(group, exact_keys))?;
        if roster.parties.is_empty() {
            return Err(first
                .key_span()
                .fault("the job has no party", "add one, as in: [parties.acme]"));
        }
        Ok(roster)
    }

    fn add_group(&mut self, field: Field<'_>, exact_keys: bool) -> Checked<()> {
        self.claim(field.key, field.key_span(), "a group".into())?;
        let section = field.section(GROUP_KEYS)?;
        let members = section.require("members", r#"members = ["north", "south"]"#)?;
        let model = party::read(field, &section, exact_keys)?;
        let start = self.parties.len();
        for member in members.non_empty_items()? {
            let (name, span) = (member.text()?, member.span());
            self.claim(name, span, format!("a member of `{}`", field.key))?;
            self.push(Party { name: name.to_owned(), span, ..model.clone() })?;
        }
        let each: usize = model.schema.columns.iter().map(|column| 1 + column.labels().len()).sum();
        self.declarations += each * (self.parties.len() - start);
        if self.declarations > MAX_DECLARATIONS {
            return Err(members.key_span().fault(
                "the members of groups pass the limit of 1 million columns and labels in all",
                "declare only what the outputs use, or split the job",
            ));
        }
        self.groups.push(Group { name: field.key.to_owned(), members: start..self.parties.len() });
        Ok(())
    }

    /// Takes a name for a party or a group, which expressions could not tell apart.
    fn claim(&mut self, name: &str, span: Span, role: String) -> Checked<()> {
        check_member_name(name, span)?;
        match self.names.insert(name.to_owned(), role.clone()) {
            None => Ok(()),
            Some(earlier) if earlier == role => {
                Err(span.fault(format!("`{name}` is listed twice"), "list each member once"))
            }
            Some(earlier) => Err(span.fault(
                format!("`{name}` is both {earlier} and {role}"),
                "declare each party once, and give each group a name of its own",
            )),
        }
    }

    fn push(&mut self, party: Party) -> Checked<()> {
        if self.parties.len() == MAX_PARTIES {
            return Err(party
                .span
                .fault("the job passes the limit of 1,000 parties", "split the job"));
        }
        self.parties.push(party);
        Ok(())
    }
}

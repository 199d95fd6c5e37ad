//! Reads `network.toml`, with a line and column for every mistake.

use std::str::FromStr;

use hushmath_identity::PRIVATE_KEY_TAG;
use hushmath_text::toml_file::{Document, Field, Mistake, MistakeKind, Section, Type};
use hushmath_text::{did_you_mean, quoted, typed_text};

use crate::member::EntryError;
use crate::{Attestation, Invalid, Member, Network, check_name};

/// This leaves room for tens of thousands of members.
const MAX_FILE_BYTES: usize = 8 << 20;

pub(crate) const TOP_KEYS: &[&str] = &["version", "members"];
const MEMBER_KEYS: &[&str] = &[
    "role",
    "key",
    "former_keys",
    "address",
    "owner",
    "measurement",
    "simulated",
    "accept_tcb",
    "min_tcb_evaluation",
];

impl Network {
    /// Reads the text of a `network.toml`. Errors begin `file_name:line:column:`.
    pub fn parse(file_name: &str, text: &str) -> Result<Self, Invalid> {
        let text = &typed_text(text);
        let network = entries(text).and_then(|(members, places)| {
            Network::checked(members).map_err(|(index, error)| places[index].fault(error))
        });
        network.map_err(|fault| fault.placed(file_name, text))
    }
}

impl Member {
    /// Reads entries as `network.toml` has them. Each is checked alone, so a player may come without
    /// its owner. Errors begin `file_name:line:column:`.
    pub fn parse_entries(file_name: &str, text: &str) -> Result<Vec<Self>, Invalid> {
        let text = &typed_text(text);
        let members = entries(text).and_then(|(members, places)| {
            for (member, place) in members.iter().zip(places) {
                member.check_fields().map_err(|error| place.fault(error))?;
            }
            Ok(members)
        });
        members.map_err(|fault| fault.placed(file_name, text))
    }
}

/// An error message with the offset in the file that it is about.
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn placed(self, file_name: &str, text: &str) -> Invalid {
        let before = &text[..text.floor_char_boundary(self.offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Invalid::new(format!("{file_name}:{line}:{column}: {}", without_secrets(&self.message)))
    }
}

/// Leaves out long runs of hex digits, which may be a private key that was pasted by mistake.
fn without_secrets(message: &str) -> String {
    const LONGEST_RUN: usize = 20;
    let is_other = |character: char| !character.is_ascii_hexdigit();
    let runs = message.split_inclusive(is_other).map(|run| {
        let (digits, end) = run.split_at(run.find(is_other).unwrap_or(run.len()));
        [if digits.len() > LONGEST_RUN { "(hex digits)" } else { digits }, end]
    });
    runs.flatten().collect()
}

/// The offsets in the file of an entry's name and of its values.
struct Place {
    name: usize,
    values: Vec<(&'static str, usize)>,
}

impl Place {
    fn of(section: &Section) -> Place {
        let value = |&key| Some((key, section.get(key)?.range().start));
        Place { name: section.range.start, values: MEMBER_KEYS.iter().filter_map(value).collect() }
    }

    fn fault(&self, error: EntryError) -> Fault {
        let value = self.values.iter().find(|(key, _)| Some(*key) == error.field);
        fault(value.map_or(self.name, |(_, offset)| *offset), error.cause)
    }
}

fn entries(text: &str) -> Result<(Vec<Member>, Vec<Place>), Fault> {
    if let Some((offset, _)) =
        text.match_indices(PRIVATE_KEY_TAG).find(|(at, _)| starts_line(text, *at))
    {
        return Err(fault(
            offset,
            "this is a private key, which must never leave its home; use the entry that `hushmath \
             keygen` printed, and if the key was sent to anybody, have its owner make a new one",
        ));
    }
    if text.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(fault(
            0,
            format!("the file is over {limit} MiB; check that it is the right one"),
        ));
    }
    let document = Document::parse(text)?;
    let top = document.section(TOP_KEYS)?;
    let mut entries = top.get("members").map_or(Ok(Vec::new()), Field::entries)?;
    entries.sort_by_key(|entry| entry.key_range().start);

    let (mut members, mut places) = (Vec::new(), Vec::new());
    for entry in entries {
        check_name(entry.key).map_err(|why| fault(entry.key_range().start, why))?;
        let section = entry.section(MEMBER_KEYS)?;
        members.push(member(entry.key, &section)?);
        places.push(Place::of(&section));
    }
    Ok((members, places))
}

fn member(name: &str, section: &Section) -> Result<Member, Fault> {
    let required = |key| {
        section.get(key).ok_or_else(|| {
            let why = format!("{name} has no `{key}`; add it as `hushmath keygen` printed it");
            fault(section.range.start, why)
        })
    };
    let list = |key| section.get(key).map_or(Ok(Vec::new()), Field::items);
    Ok(Member {
        name: name.to_owned(),
        role: parsed(required("role")?)?,
        key: parsed(required("key")?)?,
        former_keys: list("former_keys")?.into_iter().map(parsed).collect::<Result<_, _>>()?,
        address: section.get("address").map(parsed).transpose()?,
        owner: section.get("owner").map(parsed).transpose()?,
        attestation: Attestation {
            measurement: section.get("measurement").map(parsed).transpose()?,
            simulated: section.flag("simulated")?,
            accept_tcb: list("accept_tcb")?.into_iter().map(parsed).collect::<Result<_, _>>()?,
            min_tcb_evaluation: section.get("min_tcb_evaluation").map(number).transpose()?,
        },
    })
}

fn parsed<T: FromStr<Err: ToString>>(field: Field) -> Result<T, Fault> {
    field.text()?.parse().map_err(|why| fault(field.range().start, why))
}

fn number(field: Field) -> Result<u32, Fault> {
    let integer = field.value().as_integer();
    integer.and_then(|number| u32::from_str_radix(number.as_str(), number.radix()).ok()).ok_or_else(
        || {
            let why = format!("`{}` must be a whole number from 0 up, without quotes", field.key);
            fault(field.range().start, why)
        },
    )
}

fn starts_line(text: &str, offset: usize) -> bool {
    text[..offset].chars().rev().take_while(|&c| c != '\n').all(char::is_whitespace)
}

fn fault(offset: usize, message: impl ToString) -> Fault {
    Fault { offset, message: message.to_string() }
}

impl From<Mistake> for Fault {
    fn from(mistake: Mistake) -> Self {
        let message = match mistake.kind {
            MistakeKind::Syntax { message, remedy } => {
                format!("{message}; {}", remedy.unwrap_or("correct the TOML here"))
            }
            MistakeKind::Version => {
                "this Hushmath reads only `version = 1`; correct it, or upgrade Hushmath".into()
            }
            MistakeKind::UnknownKey { key, known } => {
                let remedy = did_you_mean(&key, known)
                    .unwrap_or_else(|| format!("the keys here are {}", known.join(", ")));
                format!("unknown key {}; {remedy}", quoted(&key))
            }
            MistakeKind::WrongType { key, expected } => match expected {
                Type::String => format!("`{key}` must be a string; put it in quotes"),
                Type::Boolean => format!("`{key}` must be true or false, without quotes"),
                Type::Array => format!("`{key}` must be a list; put it in brackets"),
                Type::Table => {
                    "a table belongs here; start each member with a line `[members.NAME]`".into()
                }
            },
        };
        Fault { offset: mistake.range.start, message }
    }
}

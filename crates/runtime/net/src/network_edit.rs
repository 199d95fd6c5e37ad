//! Changes the entries in the text of a `network.toml`, and leaves the rest as its author wrote it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use hushmath_text::toml_file::{Document, Field};
use hushmath_text::typed_text;

use crate::network_file::TOP_KEYS;
use crate::{Member, Network};

/// Some bytes of the file, and what takes their place.
type Splice = (Range<usize>, String);

impl Network {
    /// The text of a file with these members, which keeps the comments, the order and the line ends
    /// of `original`. New entries go last. The result has been read back, and is `None` if the
    /// layout of `original` defeats this.
    #[doc(hidden)]
    pub fn written_over(&self, original: &str) -> Option<String> {
        let mut text = typed_text(original);
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let before = Member::parse_entries("", &text).ok()?;
        let before: HashMap<&str, &Member> = before.iter().map(|old| (&*old.name, old)).collect();
        let document = Document::parse(&text).ok()?;
        let members = document.section(TOP_KEYS).ok()?.get("members");

        let (mut splices, mut kept) = (Vec::new(), HashSet::new());
        for field in members.map_or(Ok(Vec::new()), Field::entries).ok()? {
            let entry = Entry { text: &text, name: field, fields: field.entries().ok()? };
            let old = *before.get(field.key)?;
            match self.get(field.key) {
                Some(new) if new == old => {}
                Some(new) if entry.has_header() => splices.extend(entry.changes(old, new)),
                _ => {
                    splices.extend(entry.removal().into_iter().map(|lines| (lines, String::new())));
                    continue;
                }
            }
            kept.insert(field.key);
        }
        let mut edited = spliced(&text, splices);
        for new in self.members().iter().filter(|member| !kept.contains(&*member.name)) {
            let gap = if edited.is_empty() || edited.ends_with("\n\n") { "" } else { "\n" };
            edited = edited + gap + &new.to_toml();
        }

        let read = Member::parse_entries("", &edited).ok()?;
        let is_faithful = read.len() == self.members().len()
            && read.iter().all(|member| self.get(&member.name) == Some(member));
        let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
        is_faithful.then(|| edited.replace('\n', line_end))
    }
}

/// Where a member's entry is in a text whose every line ends with LF.
struct Entry<'a> {
    text: &'a str,
    name: Field<'a>,
    fields: Vec<Field<'a>>,
}

impl Entry<'_> {
    /// Whether it is written `[members.NAME]`, with a line for each field.
    fn has_header(&self) -> bool {
        self.text[self.lines(self.name.key_range())].trim_start().starts_with('[')
    }

    /// What turns `old` into `new`, and touches only the values that differ.
    fn changes(&self, old: &Member, new: &Member) -> Vec<Splice> {
        let (old, end) = (old.fields().collect::<HashMap<_, _>>(), self.extent().end);
        let mut splices = Vec::new();
        for (key, value) in new.fields().filter(|(key, value)| old.get(key) != Some(value)) {
            splices.push(match self.fields.iter().find(|field| field.key == key) {
                Some(field) => (field.range(), value.to_string()),
                None => (end..end, format!("{key} = {value}\n")),
            });
        }
        let dropped =
            self.fields.iter().filter(|field| new.fields().all(|(key, _)| key != field.key));
        splices.extend(dropped.map(|field| (self.lines_of(field), String::new())));
        splices
    }

    /// The lines that go with it. Comments directly above its header are about it, unless they open
    /// the file or follow the entry before.
    fn removal(&self) -> Vec<Range<usize>> {
        if !self.has_header() {
            let fields = self.fields.iter().chain([&self.name]);
            return fields.map(|field| self.lines_of(field)).collect();
        }
        let Range { start, end } = self.extent();
        let mut above = start;
        for line in self.text[..start].split_inclusive('\n').rev() {
            above -= line.len();
            if line.trim().is_empty() {
                return std::iter::once(above..end).collect();
            }
            if !line.trim_start().starts_with('#') {
                break;
            }
        }
        std::iter::once(start..end).collect()
    }

    /// The lines from its header to its last field.
    fn extent(&self) -> Range<usize> {
        let name = self.name.key_range();
        let end = self.fields.iter().map(|field| field.range().end).fold(name.end, usize::max);
        self.lines(name.start..end)
    }

    fn lines_of(&self, field: &Field) -> Range<usize> {
        self.lines(field.key_range().start..field.range().end.max(field.key_range().end))
    }

    /// Widens some bytes to whole lines.
    fn lines(&self, Range { start, end }: Range<usize>) -> Range<usize> {
        let start = self.text[..start].rfind('\n').map_or(0, |at| at + 1);
        start..self.text[end..].find('\n').map_or(self.text.len(), |at| end + at + 1)
    }
}

/// Applies splices, of which only deletions may overlap.
fn spliced(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut edited, mut done) = (String::new(), 0);
    for (range, replacement) in splices {
        edited = edited + &text[done..range.start.max(done)] + &replacement;
        done = done.max(range.end);
    }
    edited + &text[done..]
}

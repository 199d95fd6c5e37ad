//! Takes sorted rows key by key, and makes the checks on keys that span rows.

use std::io;

use hushmath_text::counted;
use sha2::{Digest, Sha256};

use crate::error::{Faults, Heading, Message, Origin};
use crate::sort::{Entry, Sorter};
use crate::spool::{Spool, put_bytes, put_number};
use crate::stop::Stop;
use crate::table::Keys;
use crate::{Fault, Schema, key};

pub(crate) struct KeyedRows<'a> {
    schema: &'a Schema,
    origin: &'a Origin,
    headings: &'a [Heading],
    faults: &'a mut Faults,
    group: Group,
    keys: Keys,
    digest: Sha256,
    /// The line on which each key first appears, if there is a limit on keys.
    first_lines: Spool,
    record: Vec<u8>,
}

/// The rows of one key that have been seen so far, which come in no order of lines.
#[derive(Default)]
struct Group {
    key: Vec<u8>,
    /// The latest spelling, whose rows are consecutive too, and the first line seen with it.
    spelling: Vec<u8>,
    spelling_line: u64,
    rows: u64,
    first_line: u64,
    last_line: u64,
}

impl<'a> KeyedRows<'a> {
    /// `headings` are those of the key's columns, of which there is at least one.
    pub(crate) fn new(
        schema: &'a Schema,
        origin: &'a Origin,
        headings: &'a [Heading],
        faults: &'a mut Faults,
    ) -> Self {
        let mut digest = Sha256::new_with_prefix("hushmath keys 1");
        digest.update((headings.len() as u64).to_le_bytes());
        Self {
            schema,
            origin,
            headings,
            faults,
            group: Group::default(),
            keys: Keys::default(),
            digest,
            first_lines: Spool::default(),
            record: Vec::new(),
        }
    }

    /// Moves the rows from the sorter to `cells`, and returns their keys.
    pub(crate) fn gather(
        mut self,
        sorter: Sorter,
        cells: &mut Spool,
        stop: &Stop,
    ) -> io::Result<Keys> {
        sorter.drain(|entry| {
            stop.check_io()?;
            if entry.key == self.group.key {
                self.repeat_key(entry);
            } else {
                self.end_key()?;
                self.group.key.clone_from(&entry.key);
                (self.group.first_line, self.group.last_line) = (entry.line, entry.line);
                self.group.spelling.clone_from(&entry.spelling);
                (self.group.spelling_line, self.group.rows) = (entry.line, 1);
            }
            cells.append(&entry.cells)
        })?;
        self.end_key()?;
        if self.keys.count > self.schema.max_keys {
            self.refuse_extra_keys(stop)?;
        }
        Ok(Keys { digest: Some(self.digest.finalize().into()), ..self.keys })
    }

    fn repeat_key(&mut self, entry: &Entry) {
        let (group, unit) = (&mut self.group, self.origin.unit);
        let mut rows = [(group.spelling_line, &group.spelling), (entry.line, &entry.spelling)];
        rows.sort_unstable();
        let [(earlier, first), (later, second)] = rows;
        let is_respelt = first != second;
        if is_respelt || self.schema.rows_per_key == 1 {
            self.faults.add(|| {
                let [first, second] =
                    [first, second].map(|spelling| describe(&entry.key, spelling));
                let message = if is_respelt {
                    Message::mismatch(
                        format!(
                            "{second} and {first} on {unit} {earlier} are one key, spelt two ways"
                        ),
                        "spell them alike, or if they are two keys, set `exact_keys = true` at the \
                         top of the job",
                    )
                } else {
                    Message::mismatch(
                        format!("duplicate key {second}, also on {unit} {earlier}"),
                        "keep one row for each key, or allow several with `rows_per_key`",
                    )
                };
                fault(self.origin, self.headings, later, message)
            });
        }
        group.spelling.clone_from(&entry.spelling);
        group.spelling_line = if is_respelt { entry.line } else { earlier };
        group.first_line = group.first_line.min(entry.line);
        group.last_line = group.last_line.max(entry.line);
        group.rows += 1;
    }

    fn end_key(&mut self) -> io::Result<()> {
        let Group { ref key, ref spelling, rows, first_line, last_line, .. } = self.group;
        let Schema { rows_per_key, max_keys, max_rows, .. } = *self.schema;
        if rows == 0 {
            return Ok(());
        }
        if rows > rows_per_key && rows_per_key != 1 {
            self.faults.add(|| {
                let (key, unit) = (describe(key, spelling), self.origin.unit);
                let message = Message::past_limit(
                    format!(
                        "too many rows for key {key}: found {rows}, the first on {unit} \
                         {first_line}, and"
                    ),
                    format!("allows {rows_per_key}"),
                    "remove some, or raise `rows_per_key`",
                );
                fault(self.origin, self.headings, last_line, message)
            });
        }
        if max_keys < max_rows {
            self.record.clear();
            put_number(&mut self.record, first_line.into());
            self.first_lines.append(&self.record)?;
        }
        self.keys.count += 1;
        self.digest.update(key);
        self.record.clear();
        put_bytes(&mut self.record, key);
        put_number(&mut self.record, rows.into());
        self.keys.list.append(&self.record)
    }

    /// Points to the line on which the file has its first key too many.
    fn refuse_extra_keys(&mut self, stop: &Stop) -> io::Result<()> {
        let max_keys = self.schema.max_keys;
        let mut lines = self.first_lines.reader(0..self.first_lines.len());
        let mut sorter = Sorter::default();
        while !lines.is_finished() {
            stop.check_io()?;
            sorter.push(&[], lines.number()? as u64, &[])?;
        }
        let (mut seen, mut line) = (0, 0);
        sorter.drain(|entry| {
            if seen == max_keys {
                line = entry.line;
            }
            seen += 1;
            stop.check_io()
        })?;
        let message = Message::past_limit(
            format!("too many keys: found {}, and", counted(self.keys.count, "key")),
            format!("allows {max_keys}"),
            "remove some, or raise `max_keys`",
        );
        self.faults.add_past_limit(fault(self.origin, self.headings, line, message));
        Ok(())
    }
}

/// A key as its file spells it.
fn describe(key: &[u8], spelling: &[u8]) -> String {
    key::describe(if spelling.is_empty() { key } else { spelling })
}

fn fault(origin: &Origin, headings: &[Heading], line: u64, message: Message) -> Fault {
    origin.fault(message).on(line).under(&headings[0])
}

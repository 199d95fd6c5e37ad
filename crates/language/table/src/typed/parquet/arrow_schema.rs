//! What Parquet's own types leave out, such as a timestamp's zone. Programs built on Arrow keep it
//! in the footer, as Arrow's schema in a FlatBuffer.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::file::metadata::FileMetaData;

use crate::typed::{DURATIONS, TIMES_OF_DAY, foreign_extension};

/// A longer name is no zone's and no type's. Any number of fields may point to one text.
const MAX_TEXT_BYTES: usize = 1024;
const MAX_PROPERTIES: usize = 64;

pub(super) enum Hint {
    Date,
    /// Timestamps, with the name of their zone.
    Timestamp(Option<String>),
    /// What the column holds, if that is no number though it is stored as one.
    Unreadable(String),
}

/// The hints by the name of their column.
pub(super) fn hints(footer: &FileMetaData) -> HashMap<String, Hint> {
    let mut properties = footer.key_value_metadata().into_iter().flatten();
    let schema = properties.find(|property| property.key == "ARROW:schema");
    let bytes = schema.and_then(|schema| STANDARD.decode(schema.value.as_ref()?).ok());
    let bytes = bytes.unwrap_or_default();
    // The message comes after its length, and in later versions after a marker too.
    let start = if bytes.starts_with(&[0xff; 4]) { 8 } else { 4 };
    let message = Place { bytes: &bytes, at: start }.follow();
    let fields = message.and_then(|message| message.child(2)?.child(1)).into_iter();
    let fields = fields.flat_map(Place::items).take(footer.schema().get_fields().len());
    fields.filter_map(|field| Some((field.child(0)?.text()?.into(), hint(field)?))).collect()
}

/// The numbers are those of the fields and of the union `Type` in Arrow's `Schema.fbs`.
fn hint(field: Place<'_>) -> Option<Hint> {
    let mut properties = field.child(6).into_iter().flat_map(Place::items).take(MAX_PROPERTIES);
    let extension = properties
        .find(|property| property.child(0).and_then(Place::text) == Some("ARROW:extension:name"));
    if let Some(what) = extension.and_then(|found| foreign_extension(found.child(1)?.text()?)) {
        return Some(Hint::Unreadable(what));
    }
    Some(match field.field(2)?.read()? {
        [8] => Hint::Date,
        [9] => Hint::Unreadable(TIMES_OF_DAY.into()),
        [10] => Hint::Timestamp(match field.child(3)?.child(1) {
            Some(zone) => Some(zone.text()?.into()),
            None => None,
        }),
        [11 | 18] => Hint::Unreadable(DURATIONS.into()),
        _ => return None,
    })
}

/// A position in a FlatBuffer.
#[derive(Clone, Copy)]
struct Place<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Place<'a> {
    /// The table, list or text that a table's field points to.
    fn child(self, field: usize) -> Option<Self> {
        self.field(field)?.follow()
    }

    /// A table points back to a list of two sizes and the offsets of its fields.
    fn field(self, field: usize) -> Option<Self> {
        let back = i32::from_le_bytes(self.read()?) as isize;
        let offsets = Self { at: self.at.checked_sub_signed(back)?, ..self };
        let entry = |at| Some(usize::from(u16::from_le_bytes(offsets.after(at).read()?)));
        let at = 4 + 2 * field;
        entry(at).filter(|&offset| offset > 0 && Some(at) < entry(0)).map(|at| self.after(at))
    }

    fn items(self) -> impl Iterator<Item = Self> {
        (1..=self.number().unwrap_or(0)).map_while(move |nth| self.after(4 * nth).follow())
    }

    fn text(self) -> Option<&'a str> {
        let length = self.number().filter(|&length| length <= MAX_TEXT_BYTES)?;
        str::from_utf8(self.bytes.get(self.at + 4..)?.get(..length)?).ok()
    }

    fn follow(self) -> Option<Self> {
        Some(self.after(self.number()?))
    }

    fn number(self) -> Option<usize> {
        Some(u32::from_le_bytes(self.read()?) as usize)
    }

    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.at..)?.first_chunk().copied()
    }

    fn after(self, offset: usize) -> Self {
        Self { at: self.at.saturating_add(offset), ..self }
    }
}

//! Reads what a `[parties.NAME]` or `[groups.NAME]` section says of a party's table.

use std::sync::Arc;

use hushmath_table::{MAX_CELLS, Schema};
use hushmath_text::toml_file::{Field, Section};

use super::Party;
use super::column::{self, distinct_texts};
use super::fields::{FieldExt, SectionExt};
use super::read::check_display_name;
use crate::error::Checked;

pub(super) const GROUP_KEYS: &[&str] =
    &["members", "min_rows", "max_rows", "max_keys", "rows_per_key", "key", "columns", "dataset"];
pub(super) const PARTY_KEYS: &[&str] = GROUP_KEYS.split_at(1).1;

/// The party that `section` declares, named after `field`.
pub(super) fn read(field: Field<'_>, section: &Section<'_>, exact_keys: bool) -> Checked<Party> {
    let key = section.get("key").map_or(Ok(Vec::new()), distinct_texts)?;
    // A party with a key may bring nothing else.
    let declared = match key.is_empty() {
        true => Some(section.require("columns", "columns.age = { min = 0, max = 120 }")?),
        false => section.get("columns"),
    };
    let entries = declared.map_or(Ok(Vec::new()), Field::entries)?;
    let mut columns = entries.into_iter().map(column::read).collect::<Checked<Vec<_>>>()?;
    if let Some(declared) = declared.filter(|_| columns.is_empty() && key.is_empty()) {
        return Err(declared.key_span().fault(
            "a party needs a column or a key",
            "declare one, or list it under `receivers` only",
        ));
    }
    columns.sort_by(|a, b| a.name.cmp(&b.name));

    let most = section.require("max_rows", "max_rows = 10000")?;
    let max_rows = most.whole(1, u64::MAX)?;
    let width = columns.len().max(1) as u64;
    if max_rows.saturating_mul(width) > MAX_CELLS {
        let cause = format!(
            "{max_rows} rows of {width} columns pass the limit of 100 million cells a party"
        );
        return Err(most
            .span()
            .fault(cause, "lower `max_rows`, or declare only the columns that the outputs use"));
    }
    let min_rows = section.get("min_rows").map_or(Ok(1), |least| least.whole(0, max_rows))?;
    let mut schema = Schema::new(columns, min_rows, max_rows);
    (schema.key, schema.exact_keys) = (key, exact_keys);
    key_limits(section, &mut schema)?;
    let dataset = section.get("dataset").map(|field| -> Checked<_> {
        check_display_name(field.text()?, field.span())?;
        Ok((field.text()?.to_owned(), field.key_span()))
    });
    Ok(Party {
        name: field.key.to_owned(),
        dataset: dataset.transpose()?,
        schema: Arc::new(schema),
        span: field.key_span(),
    })
}

/// Reads how many keys the party may have, and how many rows each.
fn key_limits(section: &Section<'_>, schema: &mut Schema) -> Checked<()> {
    let stated = ["max_keys", "rows_per_key"].map(|key| section.get(key));
    let Some(first) = stated.into_iter().flatten().next() else { return Ok(()) };
    if schema.key.is_empty() {
        return Err(first.key_span().fault(
            format!("`{}` needs a key, and this party has none", first.key),
            r#"add one, as in: key = ["id"]"#,
        ));
    }
    let [max_keys, rows_per_key] = stated;
    if let Some(field) = max_keys {
        schema.max_keys = field.whole(1, schema.max_rows)?;
    }
    if let Some(field) = rows_per_key {
        schema.rows_per_key = field.whole(1, schema.max_rows)?;
    }
    if schema.max_keys.saturating_mul(schema.rows_per_key) < schema.min_rows {
        return Err(first.span().fault(
            "so few keys can never have `min_rows` rows",
            "raise `max_keys` or `rows_per_key`, or lower `min_rows`",
        ));
    }
    Ok(())
}

//! Reads a `[parties.NAME]` section.

use std::collections::HashSet;

use hushmath_table::{Column, Kind, MAX_CELLS, Schema, fold};
use hushmath_text::toml_file::{Field, Section};
use num_traits::ToPrimitive;

use super::fields::{FieldExt, SectionExt};
use super::read::{check_display_name, check_identifier, check_member_name};
use super::{MAX_BOUND_DIGITS, Party};
use crate::decimal::power_of_ten;
use crate::error::{Checked, shorten};

const MAX_DECIMALS: u64 = 18;

pub(super) fn read(field: Field<'_>) -> Checked<Party> {
    check_member_name(field.key, field.key_span())?;
    let section = field.section(&[
        "min_rows",
        "max_rows",
        "max_keys",
        "rows_per_key",
        "key",
        "columns",
        "dataset",
    ])?;
    let key = section.get("key").map_or(Ok(Vec::new()), distinct_texts)?;
    // A party with a key may bring nothing else.
    let declared = match key.is_empty() {
        true => Some(section.require("columns", "columns.age = { min = 0, max = 120 }")?),
        false => section.get("columns"),
    };
    let entries = declared.map_or(Ok(Vec::new()), Field::entries)?;
    let mut columns = entries.into_iter().map(column).collect::<Checked<Vec<_>>>()?;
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
    schema.key = key;
    key_limits(&section, &mut schema)?;
    let dataset = section.get("dataset").map(|field| -> Checked<_> {
        check_display_name(field.text()?, field.span())?;
        Ok((field.text()?.to_owned(), field.key_span()))
    });
    Ok(Party {
        name: field.key.to_owned(),
        dataset: dataset.transpose()?,
        schema,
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

fn column(field: Field<'_>) -> Checked<Column> {
    check_identifier(
        field.key,
        field.key_span(),
        "; `header` can give the column's name in the file",
    )?;
    let section = field.section(&[
        "min", "max", "decimals", "round", "values", "optional", "header", "missing", "aliases",
        "format",
    ])?;
    let kind = match section.get("values") {
        Some(values) => {
            if let Some(extra) =
                ["min", "max", "decimals", "round"].into_iter().find_map(|key| section.get(key))
            {
                let cause =
                    format!("a column with `values` holds labels, and takes no `{}`", extra.key);
                return Err(extra
                    .key_span()
                    .fault(cause, "give either `values`, or `min` and `max`"));
            }
            Kind::Category { labels: distinct_texts(values)? }
        }
        None => number(&section)?,
    };
    let header = section.get("header").map(Field::text).transpose()?.map(str::to_owned);
    let mut column = Column::new(field.key, kind);
    (column.header, column.optional) = (header, section.flag("optional")?);
    spellings(&section, &mut column)?;
    column.check_spellings().map_err(|message| {
        let (cause, remedy) = message.rsplit_once("; ").unwrap_or((&message, "correct it"));
        field.key_span().fault(cause, remedy)
    })?;
    Ok(column)
}

/// Reads how the party's own file spells the column's values.
fn spellings(section: &Section<'_>, column: &mut Column) -> Checked<()> {
    if let Some(missing) = section.get("missing") {
        let texts = missing.non_empty_items()?.into_iter().map(Field::text_or_number);
        column.missing = texts.collect::<Checked<_>>()?;
        column.missing.sort();
    }
    for alias in section.get("aliases").map_or(Ok(Vec::new()), Field::entries)? {
        column.aliases.insert(alias.key.to_owned(), alias.text_or_number()?);
    }
    column.format = section.get("format").map(Field::text).transpose()?.map(str::to_owned);
    Ok(())
}

fn number(section: &Section<'_>) -> Checked<Kind> {
    let decimals =
        section.get("decimals").map_or(Ok(0), |field| field.whole(0, MAX_DECIMALS))? as u32;
    let bound = |key: &str| {
        let field = section
            .require(key, r#"{ min = 0, max = 100 }, or { values = ["yes", "no"] } for labels"#)?;
        let number = field.number()?;
        let Some(shift) = decimals.checked_sub(number.scale) else {
            let cause = format!("`{key}` has more decimals than the column's {decimals}");
            return Err(field.span().fault(
                cause,
                format!("declare `decimals = {}`, or round it outward", number.scale),
            ));
        };
        let scaled = (number.digits * power_of_ten(shift)).to_i128();
        match scaled.filter(|scaled| scaled.unsigned_abs() < 10u128.pow(MAX_BOUND_DIGITS)) {
            Some(scaled) => Ok((scaled, field.span())),
            None => {
                let cause = format!(
                    "`{key}` passes the limit of {MAX_BOUND_DIGITS} digits, decimals included"
                );
                Err(field.span().fault(cause, "narrow the range or declare fewer decimals"))
            }
        }
    };
    let ((min, _), (max, max_span)) = (bound("min")?, bound("max")?);
    if min > max {
        return Err(max_span.fault("`max` is below `min`", "swap them"));
    }
    Ok(Kind::number(min, max, decimals, section.flag("round")?))
}

/// Reads a list of texts that must differ in more than case and spacing, since input files are
/// matched without regard to those.
fn distinct_texts(field: Field<'_>) -> Checked<Vec<String>> {
    let mut seen = HashSet::new();
    let check = |item: Field<'_>| match item.text()? {
        text if seen.insert(fold(text)) => Ok(text.to_owned()),
        text => Err(item.span().fault(
            format!("`{}` is listed twice under `{}`", shorten(text), field.key),
            "list it once; letter case and spaces do not tell two apart",
        )),
    };
    field.non_empty_items()?.into_iter().map(check).collect()
}

//! Reads the declaration of a column.

use std::collections::HashSet;

use hushmath_table::{Column, Kind, MAX_DECIMALS, MAX_DIGITS, fold, parse_day};
use hushmath_text::toml_file::{Field, Section};
use num_traits::ToPrimitive;
use toml::de::DeValue;

use super::fields::{FieldExt, SectionExt};
use super::read::check_identifier;
use crate::decimal::power_of_ten;
use crate::error::{Checked, shorten};

pub(super) fn read(field: Field<'_>) -> Checked<Column> {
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
        None if ["min", "max"].into_iter().filter_map(|key| section.get(key)).any(is_date) => {
            dates(&section)?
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
        section.get("decimals").map_or(Ok(0), |field| field.whole(0, MAX_DECIMALS.into()))? as u32;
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
        match scaled.filter(|scaled| scaled.unsigned_abs() < 10u128.pow(MAX_DIGITS)) {
            Some(scaled) => Ok((scaled, field.span())),
            None => {
                let cause =
                    format!("`{key}` passes the limit of {MAX_DIGITS} digits, decimals included");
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

/// Whether a bound is meant as a date, though it may be in quotes or have a time.
fn is_date(bound: Field<'_>) -> bool {
    let has_three_parts = |text: &str| {
        ['-', '/', '.'].into_iter().any(|separator| text.split(separator).count() == 3)
    };
    matches!(bound.value(), DeValue::Datetime(_)) || bound.text().is_ok_and(has_three_parts)
}

fn dates(section: &Section<'_>) -> Checked<Kind> {
    if let Some(extra) = ["decimals", "round"].into_iter().find_map(|key| section.get(key)) {
        let cause = format!("a column of dates holds whole days, and takes no `{}`", extra.key);
        return Err(extra.key_span().fault(cause, "remove it"));
    }
    let bound = |key: &str| {
        let field = section.require(key, "{ min = 2024-01-01, max = 2025-12-31 }")?;
        let (problem, remedy) = match field.value() {
            DeValue::Datetime(moment) if moment.time.is_some() => {
                ("has a time of day", "a column holds whole days, so write one like 2024-01-31")
            }
            DeValue::Datetime(day) => match parse_day(&day.to_string()) {
                Some(days) => return Ok((days, field.span())),
                None => ("is no day of the calendar", "write one in the years 1 to 9999"),
            },
            DeValue::String(_) => ("is in quotes", "write a date without them, like 2024-01-31"),
            _ => (
                "is not a date, though the other bound is",
                "write both like 2024-01-31, or both as numbers",
            ),
        };
        Err(field.span().fault(format!("`{key}` {problem}"), remedy))
    };
    let ((min, _), (max, max_span)) = (bound("min")?, bound("max")?);
    if min > max {
        return Err(max_span.fault("`max` is before `min`", "swap them"));
    }
    Ok(Kind::date(min, max))
}

/// Reads a list of texts that must differ in more than case and spacing, since input files are
/// matched without regard to those.
pub(super) fn distinct_texts(field: Field<'_>) -> Checked<Vec<String>> {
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

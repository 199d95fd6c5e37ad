//! Gives each date one spelling: `2024-01-31`, or `2024-01-31 09:30:00` if it has a time of day.

use std::ops::{Range, RangeInclusive};

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

/// The years that have four digits.
pub(crate) const YEARS: RangeInclusive<i32> = 1..=9999;

/// Writes a number of days since 1970-01-01 like `2024-01-31`, if it falls in the years 1 to 9999.
pub fn day_text(days: i128) -> Option<String> {
    let day = NaiveDate::from_epoch_days(days.try_into().ok()?)?;
    YEARS.contains(&day.year()).then(|| day.to_string())
}

/// The days since 1970-01-01 of a date that is written exactly as [`day_text`] writes it.
pub fn parse_day(text: &str) -> Option<i128> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    let part = |place: Range<usize>| {
        let digits = text.get(place).filter(|digits| !digits.starts_with('+'))?;
        digits.parse::<u16>().ok().filter(|&number| number > 0)
    };
    let day = NaiveDate::from_ymd_opt(part(0..4)?.into(), part(5..7)?.into(), part(8..10)?.into())?;
    Some(day.to_epoch_days().into())
}

fn spelling(moment: NaiveDateTime) -> String {
    match moment.time().with_nanosecond(0) {
        Some(time) if time != NaiveTime::MIN => format!("{} {time}", moment.date()),
        _ => moment.date().to_string(),
    }
}

/// The spelling of an ISO date with a time, in either letter case.
pub(crate) fn from_iso(text: &str) -> Option<String> {
    parse_iso(text).map(spelling)
}

/// The milliseconds that [`from_iso`] leaves out.
pub(crate) fn milliseconds(text: &str) -> u16 {
    parse_iso(text).map_or(0, |moment| (moment.nanosecond() / 1_000_000) as u16)
}

fn parse_iso(text: &str) -> Option<NaiveDateTime> {
    text.trim_end_matches(['Z', 'z']).replacen([' ', 't'], "T", 1).parse().ok()
}

/// The spelling of a day that is written in a `strftime` format.
pub(crate) fn from_format(text: &str, format: &str) -> Option<String> {
    NaiveDate::parse_from_str(text, format).ok().map(|day| day.to_string())
}

/// Whether `text` is a day as some country or program writes it, with or without a time after it.
pub(crate) fn is_local(text: &str) -> bool {
    let is_day = |format: &str, years: RangeInclusive<i32>| {
        NaiveDate::parse_and_remainder(text, format).is_ok_and(|(day, rest)| {
            years.contains(&day.year()) && (rest.is_empty() || rest.contains(':'))
        })
    };
    let with_any_year = ["%d/%m/", "%m/%d/", "%d %B ", "%d-%B-", "%d%B", "%B %d, "];
    let mut with_full_year = with_any_year.iter().chain(&["%d.%m.", "%d-%m-", "%m-%d-"]);
    with_full_year.any(|start| is_day(&format!("{start}%Y"), 1800..=2200))
        || with_any_year.iter().any(|start| is_day(&format!("{start}%Y"), 10..=99))
        // Without its zeros, this would be a version such as `1.2.30`.
        || text.get(5..6) == Some(".") && is_day("%d.%m.%Y", 10..=99)
}

/// Whether `label` is an ISO date that comes back unchanged when it is written and parsed with
/// `format`.
pub(crate) fn round_trips(label: &str, format: &str) -> bool {
    let mut written = String::new();
    label.parse::<NaiveDate>().is_ok_and(|day| {
        day.and_time(NaiveTime::MIN).format(format).write_to(&mut written).is_ok()
            && from_format(&written, format).is_some_and(|read| read == label)
    })
}

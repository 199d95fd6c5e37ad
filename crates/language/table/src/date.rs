//! Gives each date one spelling: `2024-01-31`, or `2024-01-31 09:30:00` if it has a time of day.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};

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

/// Whether `label` is an ISO date that comes back unchanged when it is written and parsed with
/// `format`.
pub(crate) fn round_trips(label: &str, format: &str) -> bool {
    let mut written = String::new();
    label.parse::<NaiveDate>().is_ok_and(|day| {
        day.and_time(NaiveTime::MIN).format(format).write_to(&mut written).is_ok()
            && from_format(&written, format).is_some_and(|read| read == label)
    })
}

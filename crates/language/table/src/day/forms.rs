//! The ways in which a day is written. A time of day may follow any of them, and is ignored with
//! its zone, so the day is the one that the cell shows.

use std::ops::RangeInclusive;

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, NaiveDate, NaiveTime};

use crate::date::YEARS;

/// The `format` of a spreadsheet's serial numbers.
pub(super) const EXCEL: &str = "excel";

/// Each kind of serial number, with that of 1970-01-01 and the first that is read. Spreadsheets
/// disagree on the days before March 1900.
const SERIALS: [(&str, i128, i128); 2] = [(EXCEL, 25_569, 61), ("excel-1904", 24_107, 61)];

const YEAR_FIRST: [&str; 5] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日"];

/// A space here matches any number of spaces, and a name matches its abbreviation too.
const WITH_MONTH_NAME: [&str; 8] = [
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%d. %B %Y",
    "%B %d %Y",
    "%Y-%B-%d",
    "%A %d %B %Y",
    "%A %B %d %Y",
];

const WITH_SHORT_YEAR: [&str; 12] = [
    "%d/%m/%y",
    "%m/%d/%y",
    "%y/%m/%d",
    "%d-%m-%y",
    "%m-%d-%y",
    "%y-%m-%d",
    "%d.%m.%y",
    "%y.%m.%d",
    "%d-%b-%y",
    "%d/%b/%y",
    "%d %b %y",
    "%b %d, %y",
];

/// The days of the years 2000 to 2099, among which a year of two digits has one reading.
const ONE_CENTURY: RangeInclusive<i128> = 10_957..=47_481;

/// No date with its time and zone is longer.
const MAX_BYTES: usize = 100;

/// The day of a text that has only one reading, since its year is first or its month has a name.
pub(crate) fn plain(text: &str) -> Option<i128> {
    YEAR_FIRST.iter().find_map(|format| with_full_year(text, format)).or_else(|| {
        let text = tidy(text)?;
        WITH_MONTH_NAME.iter().find_map(|format| with_full_year(&text, format))
    })
}

pub(super) fn with_full_year(text: &str, format: &str) -> Option<i128> {
    day(&fields(text, format)?, text)
}

/// The days that `text` could be in a column's `format`. A year of two digits takes each century
/// that puts it within `range`, or else the nearest.
pub(super) fn formatted(text: &str, format: &str, range: &RangeInclusive<i128>) -> Vec<i128> {
    if let Some(&(_, epoch, first)) = SERIALS.iter().find(|(name, ..)| *name == format) {
        return Vec::from_iter(serial(text).filter(|&days| days >= first).map(|days| days - epoch));
    }
    let Some(fields) = fields(text, format) else { return Vec::new() };
    if fields.year_mod_100().is_none() || fields.year_div_100().or(fields.year()).is_some() {
        return Vec::from_iter(day(&fields, text));
    }
    let in_century = |century: i32| {
        let mut fields = fields.clone();
        fields.set_year_div_100(century.into()).ok()?;
        day(&fields, text)
    };
    let century = |days: i128| {
        let day = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days);
        day.map_or(0, |day| day.year() / 100)
    };
    let centuries = century(*range.start()) - 1..=century(*range.end()) + 1;
    let (within, outside): (Vec<_>, Vec<_>) =
        centuries.filter_map(in_century).partition(|day| range.contains(day));
    let distance = |day: &i128| (range.start() - day).max(day - range.end());
    if within.is_empty() {
        Vec::from_iter(outside.into_iter().min_by_key(distance))
    } else {
        within
    }
}

/// The formats with a year of two digits that read `text`.
pub(super) fn with_short_year(text: &str) -> Vec<&'static str> {
    let reads = |format: &&str| !formatted(text, format, &ONE_CENTURY).is_empty();
    WITH_SHORT_YEAR.into_iter().filter(reads).collect()
}

/// Whether a format reads back the days that it writes.
pub(crate) fn is_format(format: &str) -> bool {
    let round_trips = |days: i32| {
        let mut text = String::new();
        NaiveDate::from_epoch_days(days).is_some_and(|day| {
            day.and_time(NaiveTime::MIN).and_utc().format(format).write_to(&mut text).is_ok()
                && formatted(text.trim(), format, &ONE_CENTURY) == [days.into()]
        })
    };
    SERIALS.iter().any(|(name, ..)| *name == format)
        || [11_356, 20_088].into_iter().all(round_trips)
}

/// Whether a format is like `%Y-%d-%m`, so that a cell which it refuses is no ISO date either.
pub(super) fn resembles_iso(format: &str) -> bool {
    format.starts_with("%Y") && format.ends_with("%m")
}

fn fields(text: &str, format: &str) -> Option<Parsed> {
    let mut fields = Parsed::new();
    let rest = parse_and_remainder(&mut fields, text, StrftimeItems::new(format)).ok()?;
    // Where day and month have no separator, a dropped zero would shift the digits.
    let has_lost_zero = || {
        (format.contains("%m%d") || format.contains("%d%m"))
            && text.bytes().take_while(u8::is_ascii_digit).count() % 2 == 1
    };
    ((rest.is_empty() || is_time(rest)) && !has_lost_zero()).then_some(fields)
}

fn day(fields: &Parsed, text: &str) -> Option<i128> {
    let day = match fields.timestamp() {
        Some(_) => fields.to_naive_datetime_with_offset(0).ok()?.date(),
        None => fields.to_naive_date().ok()?,
    };
    // `%Y` would take the last digits of `31/01/24` for the year 24.
    let is_short =
        fields.year().is_some_and(|year| year < 1000 && !text.contains(&format!("{year:04}")));
    (YEARS.contains(&day.year()) && !is_short).then(|| day.to_epoch_days().into())
}

/// Whether what follows a day is a time, with no more digits after it than a zone's offset has.
fn is_time(rest: &str) -> bool {
    let time = rest.trim_start_matches(|character: char| {
        character.is_whitespace() || "Tt,:".contains(character)
    });
    let clocks = ["%H:%M:%S%.f", "%H:%M", "%H%M%S"];
    let zone = clocks.iter().find_map(|clock| NaiveTime::parse_and_remainder(time, clock).ok());
    time.len() < rest.len()
        && zone.is_some_and(|(_, zone)| zone.bytes().filter(u8::is_ascii_digit).count() <= 4)
}

/// The whole days of a serial number, whose fraction is the time of day.
fn serial(text: &str) -> Option<i128> {
    let (days, time) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let is_number = days.len() <= 7 && days.bytes().chain(time.bytes()).all(|b| b.is_ascii_digit());
    is_number.then(|| days.parse().ok())?
}

/// Turns a text like `Sept. 1st, 2024` into `sep 1 2024`.
fn tidy(text: &str) -> Option<String> {
    let text = (text.len() <= MAX_BYTES).then(|| text.to_ascii_lowercase())?;
    let text = text.replace("september", "sep").replace("sept", "sep").replace(',', " ");
    let words = text.split_whitespace().map(|word| {
        let number = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
        let name = word.strip_suffix('.').filter(|name| name.ends_with(char::is_alphabetic));
        number.filter(|number| number.parse::<u8>().is_ok()).or(name).unwrap_or(word)
    });
    Some(words.collect::<Vec<_>>().join(" "))
}

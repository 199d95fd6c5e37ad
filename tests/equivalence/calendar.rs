//! The Gregorian calendar, for days that are counted from 1970-01-01.

/// The first day of a year.
pub(crate) fn new_year(year: i128) -> i128 {
    365 * (year - 1970) + leap_years_until(year - 1) - leap_years_until(1969)
}

/// The day as in `2024-06-01`.
pub(crate) fn iso(day: i128) -> String {
    let latest = 1971 + day.max(0) / 365;
    let year = (1..=latest).rev().find(|&year| new_year(year) <= day).unwrap();
    let february = 28 + leap_years_until(year) - leap_years_until(year - 1);
    let mut rest = day - new_year(year);
    for (month, length) in (1..).zip([31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
        if rest < length {
            return format!("{year:04}-{month:02}-{:02}", rest + 1);
        }
        rest -= length;
    }
    unreachable!("the months make up the year")
}

/// The label of the day's `year` or `month`.
pub(crate) fn period(unit: &str, day: i128) -> String {
    iso(day)[..if unit == "year" { 4 } else { 7 }].to_owned()
}

fn leap_years_until(year: i128) -> i128 {
    year / 4 - year / 100 + year / 400
}

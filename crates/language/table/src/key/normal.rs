//! The normal form of a key, which all its spellings share.
//!
//! Parties on different releases hash it, and a key whose form differed would silently drop out of
//! their join. So **it must never change**, and it shares no code with the reading of labels and
//! numbers, which may learn new spellings. Unicode promises the same of its case folding and
//! normalisation, for every character that it has assigned.
//!
//! A spelling has the same form in every file, but for those like `1,234`.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_compatible;

/// The text without what guards it from spreadsheets, and with letter case, Unicode form, width,
/// invisible characters and runs of spaces evened out.
pub(super) fn plain(text: &str) -> String {
    let mut visible = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            // Soft hyphens, joiners, marks of direction, variation selectors and byte-order marks.
            '\u{ad}'
            | '\u{34f}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}' => {}
            _ if character.is_control() && !character.is_whitespace() => {}
            '\u{2010}'..='\u{2013}' | '\u{2212}' => visible.push('-'),
            '\u{2019}' => visible.push('\''),
            // Full and half widths. Other compatibility forms stay, since 10² is not 102.
            '\u{ff01}'..='\u{ffee}' => decompose_compatible(character, |part| visible.push(part)),
            _ => visible.push(character),
        }
    }
    let mut plain = String::with_capacity(visible.len());
    for word in unguarded(visible.trim()).split_whitespace() {
        plain.extend((!plain.is_empty()).then_some(' '));
        plain.push_str(word);
    }
    if plain.is_ascii() {
        plain.make_ascii_lowercase();
        return plain;
    }
    plain.nfd().default_case_fold().nfc().collect()
}

/// Removes what keeps a spreadsheet from taking a text for a number: `="007"` and `'007`.
fn unguarded(text: &str) -> &str {
    let formula = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    formula.or(text.strip_prefix('\'').filter(|rest| is_digits(rest))).unwrap_or(text)
}

/// The form of a [`plain`] text that is a date with its year first, or like `31.01.2026`. That is
/// `2026-01-31` at midnight, and otherwise `2026-01-31 09:30:00` with any fraction of a second. UTC
/// counts as no time zone.
pub(super) fn date(text: &str) -> Option<String> {
    let (day, time) = text.split_at(text.find([' ', 't']).unwrap_or(text.len()));
    let day = self::day(day)?;
    if time.is_empty() {
        return Some(day);
    }
    let time = time.strip_prefix([' ', 't'])?;
    let zones = ["z", " utc", "+00:00", "+0000", "+00"];
    let time = zones.iter().find_map(|zone| time.strip_suffix(zone)).unwrap_or(time).trim_end();
    let (clock, fraction) = time.split_once(['.', ',']).unwrap_or((time, "0"));
    let clock = match clock {
        _ if !is_digits(fraction) => return None,
        _ if has_shape(clock, "00:00:00") || has_shape(clock, "0:00:00") => format!("{clock:0>8}"),
        _ if has_shape(time, "00:00") || has_shape(time, "0:00") => format!("{clock:0>5}:00"),
        _ => return None,
    };
    Some(match fraction.trim_end_matches('0') {
        "" if clock == "00:00:00" => day,
        "" => format!("{day} {clock}"),
        fraction => format!("{day} {clock}.{fraction}"),
    })
}

/// The form of a day without a time. Its month and its day may have one digit, or two.
fn day(text: &str) -> Option<String> {
    let separator = text.chars().find(|character| "-/.".contains(*character))?;
    let [year, month, day] = match *text.splitn(4, separator).collect::<Vec<_>>() {
        [year, month, day] if year.len() == 4 => [year, month, day],
        [day, month, year] if year.len() == 4 && separator == '.' => [year, month, day],
        _ => return None,
    };
    let is_within = |part: &str, most: u8| {
        is_digits(part) && part.len() <= 2 && part.parse().is_ok_and(|n| (1..=most).contains(&n))
    };
    // With an unlikely year, only ISO's own form is a date. Any other is a code.
    let is_iso = has_shape(text, "0000-00-00");
    let is_year = is_iso || is_digits(year) && ("1800"..="2200").contains(&year);
    let is_day = is_year && is_within(month, 12) && is_within(day, 31);
    is_day.then(|| format!("{year}-{month:0>2}-{day:0>2}"))
}

/// Whether `text` is `shape` with any digit in the place of each zero.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(shape.bytes())
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

//! The encoding of keys. Encodings sort as their keys do, and none is the start of another, so a
//! key of several columns is its parts end to end. Digests cover it: it must never change.

mod normal;
mod numeral;
mod reader;
mod rows;

use hushmath_text::quoted;

pub(crate) use self::reader::{KeyReader, RowKey};
pub(crate) use self::rows::KeyedRows;

const MAX_KEY_BYTES: usize = 1024;

/// This tag is followed by the count of significant digits, those digits, and the count of leading
/// zeros.
const DIGITS: u8 = 1;
/// This tag is followed by each byte plus one (UTF-8 has no 0xff), and a closing zero.
const TEXT: u8 = 2;

/// Appends one column's trimmed part of a key, or says what is wrong with it.
pub(crate) fn encode(text: &str, key: &mut Vec<u8>) -> Result<(), String> {
    if text.len() > MAX_KEY_BYTES {
        return Err(format!(
            "the key is longer than the limit of {MAX_KEY_BYTES} bytes; shorten it"
        ));
    }
    put(text, key);
    Ok(())
}

/// Appends a part of less than 64 KiB. A normal form may be a few times as long as its spelling.
fn put(text: &str, key: &mut Vec<u8>) {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        let digits = text.trim_start_matches('0');
        key.push(DIGITS);
        key.extend((digits.len() as u16).to_be_bytes());
        key.extend_from_slice(digits.as_bytes());
        key.extend(((text.len() - digits.len()) as u16).to_be_bytes());
    } else {
        key.push(TEXT);
        key.extend(text.bytes().map(|byte| byte + 1));
        key.push(0);
    }
}

/// An encoded key as a message shows it.
pub(crate) fn describe(mut key: &[u8]) -> String {
    let mut parts = Vec::new();
    while let Some((part, rest)) = decode(key) {
        parts.push(quoted(&String::from_utf8_lossy(&part)));
        key = rest;
    }
    parts.join(", ")
}

/// The normal form of an encoded key of one column, with no regard to its file.
pub(crate) fn rough_form(key: &[u8]) -> String {
    let (text, _) = decode(key).unwrap_or_default();
    let plain = normal::plain(&String::from_utf8_lossy(&text));
    let number = numeral::Numeral::parse(&plain).map(|numeral| numeral.normal());
    number.or_else(|| normal::date(&plain)).unwrap_or(plain)
}

fn decode(key: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (&tag, rest) = key.split_first()?;
    if tag == DIGITS {
        let (length, rest) = rest.split_first_chunk()?;
        let (digits, rest) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
        let (zeros, rest) = rest.split_first_chunk()?;
        Some(([&vec![b'0'; u16::from_be_bytes(*zeros).into()], digits].concat(), rest))
    } else {
        let end = rest.iter().position(|&byte| byte == 0)?;
        Some((rest[..end].iter().map(|byte| byte - 1).collect(), &rest[end + 1..]))
    }
}

//! A short stand-in for a member's entry, which two people can compare by telephone.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::{Invalid, Member};

/// These hold 106 bits. Digits sound more unlike than letters do, in any language.
const DIGITS: usize = 32;
const GROUP: usize = 4;

/// A hash of a member's entry, written as eight groups of four digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(u128);

impl Member {
    /// The fingerprint of its whole entry, former keys included, but for the address. That may
    /// differ from home to home, and a wrong one lets nobody in.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut hasher = Sha256::new();
        let mut add = |part: &str| {
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        };
        add("hushmath member fingerprint v1");
        add(&self.name);
        for (key, value) in self.fields().filter(|(key, _)| *key != "address") {
            for item in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
                add(key);
                add(&item.as_str().map_or_else(|| item.to_string(), str::to_owned));
            }
        }
        let hash = hasher.finalize();
        let number = u128::from_be_bytes(std::array::from_fn(|index| hash[index]));
        Fingerprint(number % 10_u128.pow(DIGITS as u32))
    }
}

impl FromStr for Fingerprint {
    type Err = Invalid;

    /// Reads all the digits, with or without spaces and dashes between them.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let digits = text.replace(|c: char| c.is_whitespace() || matches!(c, '-' | '–'), "");
        let is_whole = digits.len() == DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse().ok().filter(|_| is_whole).map(Fingerprint).ok_or_else(|| {
            Invalid::new(format!(
                "a member's fingerprint has {DIGITS} digits; give all of them, as `hushmath \
                 keygen` or `hushmath members list` showed them to that member"
            ))
        })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = format!("{:0DIGITS$}", self.0);
        let groups: Vec<&str> =
            (0..DIGITS).step_by(GROUP).map(|at| &digits[at..at + GROUP]).collect();
        f.pad(&groups.join("-"))
    }
}

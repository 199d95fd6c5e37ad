//! What the pool's readers must do with any file, for a seeded test and for a fuzzer.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use std::path::Path;

use hushmath_mutation::{Target, accepted};
use hushmath_node::pool::MAX_COLUMNS;
use tempfile::NamedTempFile;

use super::input::{rows, templates};
use crate::Result;
use crate::arguments::Reading;

const BITS: u32 = 4;
const MAX: u32 = 100;

/// Whatever is read is one record or more, of one width, that suit the pool.
pub fn target() -> Target {
    let table = |headers: Vec<String>| {
        records(MAX, move |path| rows(path, MAX, &headers, &Reading::default()))
    };
    let (bits, headed) = (&b"1011\r\n\n 0000 \r1111"[..], "age;stay\n30;2\n100;0\n");
    let utf16 = b"\xff\xfe1\x000\x001\x001\x00";
    Target::new(32 << 20)
        .with(
            "templates",
            [bits, utf16],
            records(1, |path| templates(path, BITS, &Reading::default())),
        )
        .with("rows by position", [headed, "1,\"2\"\n3, 4\n", "5\t6\r7\t8"], table(Vec::new()))
        .with("rows by name", [headed], table(vec!["stay".into(), "age".into()]))
}

fn records(max: u32, read: impl Fn(&Path) -> Result<Vec<Vec<u32>>>) -> impl Fn(&[u8]) -> bool {
    let file = NamedTempFile::new().unwrap();
    move |bytes| {
        std::fs::write(&file, bytes).unwrap();
        accepted(read(file.path()), |records| {
            let width = records[0].len();
            assert!((1..=MAX_COLUMNS).contains(&width));
            assert!(records.iter().all(|record| record.len() == width));
            assert!(records.iter().flatten().all(|&value| value <= max));
        })
    }
}

#[test]
fn damaged_input_is_refused_or_sound() {
    target().test(200);
}

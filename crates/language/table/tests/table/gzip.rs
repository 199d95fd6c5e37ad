//! Gzipped text, and the packed files that are not read.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use hushmath_table::{Schema, survey};

use crate::support::*;

const TEXT: &str = "x;site\r\n1.234;é\r\n0,5;a\r\n";

fn gzip_at(level: u32, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    gzip_at(6, bytes)
}

fn declared() -> Schema {
    schema([number("x", 1), category("site", &["a", "é"])])
}

#[test]
fn it_reads_as_the_text_does() {
    let utf16: Vec<_> =
        format!("\u{feff}{TEXT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let members: Vec<_> = TEXT.as_bytes().chunks(3).flat_map(gzip).collect();
    let western = file(gzip(encoding_rs::WINDOWS_1252.encode(TEXT).0)).encoding("windows-1252");
    for source in [file(gzip(TEXT)), file(gzip(utf16)), file(members), western] {
        assert_same(&source, TEXT, &declared());
        assert_eq!(survey(&source).unwrap(), survey(&file(TEXT)).unwrap());
    }
    let spaced = "\"x\" \"site\"\n\"1\" 7 \"a\"\n";
    assert_same(&file(gzip(spaced)), spaced, &declared());
}

#[test]
fn a_file_that_is_cut_short_is_refused_as_that() {
    let whole = gzip(TEXT);
    for length in 2..whole.len() {
        assert_refused(&file(&whole[..length]), &declared(), &["the gzip file is cut short"]);
    }
}

#[test]
fn damage_is_blamed_for_the_faults_that_it_causes() {
    // At level 0 the text stands in the file as it is. Its end is far past the search for a header.
    let sound = gzip_at(0, format!("x,site\n{}", "7,a\n".repeat(50_000)));
    for (from, to) in [(b'x', b'y'), (b'7', b'8'), (b'7', b'"')] {
        let mut bytes = sound.clone();
        *bytes[15..].iter_mut().find(|byte| **byte == from).unwrap() = to;
        let error = hushmath_table::Table::read(&file(bytes), &declared()).unwrap_err();
        assert_says(&error, &["the gzip file is damaged", "checksum"]);
        assert_eq!(error.faults().len(), 1);
    }
}

#[test]
fn a_small_file_may_not_unpack_without_end() {
    let bomb = gzip(vec![b'a'; 1 << 20]).repeat(1 << 12);
    assert_refused(&file(bomb), &declared(), &["unpacks to more than the limit"]);
}

#[test]
fn other_packed_files_are_named() {
    let tar = [&b"in.csv"[..], &[0; 251], b"ustar\x0000"].concat();
    for (bytes, what) in [
        (zstd::encode_all(TEXT.as_bytes(), 1).unwrap(), "compressed with zstd; unpack it"),
        (b"BZh91AY&SY".to_vec(), "compressed with bzip2"),
        (b"\xfd7zXZ\0\0".to_vec(), "compressed with xz"),
        (gzip(tar), "a tar archive, inside gzip"),
        (gzip(workbook(&[("Data", "")])), "a workbook or a zip archive, inside gzip"),
        (gzip(b"PAR1\x15"), "a Parquet file, inside gzip"),
        (gzip(gzip(TEXT)), "another gzip file"),
    ] {
        assert_refused(&file(bytes), &declared(), &[what]);
    }
}

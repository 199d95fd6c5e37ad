//! How a Parquet file may be stored, and what is wrong with one that is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hushmath_table::{Error, Schema, Source, Table};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};

use crate::support::*;

const CODECS: [fn() -> Compression; 6] = [
    || Compression::UNCOMPRESSED,
    || Compression::SNAPPY,
    || Compression::GZIP(Default::default()),
    || Compression::ZSTD(Default::default()),
    || Compression::LZ4,
    || Compression::LZ4_RAW,
];

/// A table of keys and of numbers with gaps, as Parquet and as text.
fn sample(rows: usize, options: WriterPropertiesBuilder) -> (Vec<u8>, String) {
    let ids: Vec<_> = (0..rows).map(|row| format!("key {}", row * 7919 % 10_007)).collect();
    let value = |row: usize| if row % 5 == 1 { String::new() } else { (row % 97).to_string() };
    let values: Vec<_> = (0..rows).map(value).collect();
    let lines = ids.iter().zip(&values).map(|(id, value)| format!("{id},{value}\n"));
    let columns = [("binary id (STRING)", &*ids.join("|")), ("int64 x", &*values.join("|"))];
    (parquet(&columns, options), format!("id,x\n{}", lines.collect::<String>()))
}

fn declared() -> Schema {
    keyed(&["id"], [optional(number("x", 0))])
}

/// A file of one row, whose page of text is replaced. The encoding is given by its number.
fn with_page(codec: Compression, encoding: u64, checksum: Option<u32>, body: &[u8]) -> Source {
    let noise: Vec<_> = (1..2000u64).map(|seed| format!("{:x}", seed.wrapping_pow(41))).collect();
    let options = WriterProperties::builder().set_compression(codec).set_dictionary_enabled(false);
    let mut bytes = parquet(&[("required binary id (STRING)", &noise.concat())], options);
    let integers = |numbers: &[u64]| {
        let field = |number: &u64| {
            let digits = (0..5).map(|at| (number >> (7 * at)) as u8 & 0x7f | u8::from(at < 4) << 7);
            [vec![0x15], digits.collect()].concat()
        };
        numbers.iter().flat_map(field).collect::<Vec<u8>>()
    };
    let (length, checksum) = (2 * body.len() as u64, checksum.map(u32::cast_signed));
    let checksum = checksum.map(|sum| u64::from((sum << 1 ^ sum >> 31).cast_unsigned()));
    let page = [
        &integers(&[&[0, length, length], checksum.as_slice()].concat()),
        &[if checksum.is_some() { 0x1c } else { 0x2c }][..],
        &integers(&[2, 2 * encoding, 6, 6]),
        &[0, 0],
        body,
    ];
    bytes[4..][..page.concat().len()].copy_from_slice(&page.concat());
    file(bytes)
}

#[test]
fn every_codec_and_encoding_gives_the_table_of_the_text() {
    for (codec, version) in
        CODECS.into_iter().zip([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0].repeat(3))
    {
        for encoding in
            [None, Some(Encoding::DELTA_BYTE_ARRAY), Some(Encoding::DELTA_LENGTH_BYTE_ARRAY)]
        {
            let options = WriterProperties::builder()
                .set_compression(codec())
                .set_writer_version(version)
                .set_max_row_group_row_count(Some(1100))
                .set_write_batch_size(300)
                .set_data_page_row_count_limit(300)
                .set_dictionary_enabled(encoding.is_none())
                .set_column_encoding("id".into(), encoding.unwrap_or(Encoding::PLAIN));
            let (bytes, text) = sample(1500, options);
            assert_same(&file(bytes), &text, &declared());
        }
    }
}

#[test]
fn a_file_is_read_by_its_path_and_a_folder_is_not() {
    let (folder, (bytes, text)) = (tempfile::tempdir().unwrap(), sample(9, Default::default()));
    std::fs::write(folder.path().join("part-0"), bytes).unwrap();
    assert_same(&Source::new(folder.path().join("part-0")), &text, &declared());
    assert_refused(&Source::new(folder.path()), &declared(), &["a folder", "partitions"]);
}

#[test]
fn text_may_start_as_parquet_does() {
    for header in ["PARENT", "PAR1"] {
        assert_eq!(first(&file(format!("{header}\n7\n")), &schema([number(header, 0)])), [7]);
    }
}

#[test]
fn too_many_rows_are_refused_before_any_page_is_read() {
    let (mut bytes, mut schema) = (sample(9, Default::default()).0, declared());
    bytes[5..40].fill(0xff);
    assert_refused(&file(bytes.clone()), &schema, &["damaged"]);
    schema.max_rows = 8;
    assert_refused(&file(bytes), &schema, &["row 9", "too many rows: the job allows 8"]);
}

#[test]
fn what_is_not_read_is_refused_for_its_cause() {
    let (sound, _) = sample(9, Default::default());
    let of_footer =
        |footer: &[u8]| [b"PAR1", footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    // A list of 16,384 columns, each with one child.
    let nest =
        [&b"\x15\x02\x19\xfc\x80\x80\x01"[..], &b"\x48\x01a\x15\x02\0".repeat(1 << 14)].concat();
    let mut brotli = parquet(&[("binary id", "a"), ("int64 x", "1")], Default::default());
    let codec = brotli.windows(5).position(|bytes| bytes == b"\x02id\x15\0").unwrap() + 4;
    brotli[codec] = 8;
    for (bytes, cause) in [
        (sound[..sound.len() - 1].to_vec(), "cut short"),
        (b"PAR1\x15".to_vec(), "cut short"),
        (b"PARE\x30\0\0\0 and so on \x04\0\0\0PARE".to_vec(), "encrypted"),
        ([b"PAR1\x30\0\0\0", &sound[8..]].concat(), "encrypted"),
        (brotli, "compressed with brotli"),
        (of_footer(&nest), "nested deeper than the limit"),
        (of_footer(&vec![0x15; 33 << 20]), "footer passes the limit"),
    ] {
        assert_refused(&file(bytes), &declared(), &[cause]);
    }
}

#[test]
fn a_page_is_held_to_its_checksum_and_its_limits() {
    let (keys, plain, mut sum) =
        (keyed(&["id"], []), Compression::UNCOMPRESSED, flate2::Crc::new());
    sum.update(b"\x01\0\0\0a");
    assert_same(&with_page(plain, 0, Some(sum.sum()), b"\x01\0\0\0a"), "id\na", &keys);
    assert_refused(&with_page(plain, 0, Some(sum.sum()), b"\x01\0\0\0b"), &keys, &["checksum"]);

    let many_lengths = b"\x80\x01\x04\x80\x80\x80\x80\x80\x80\x01\0";
    let many_suffixes = [b"\x80\x01\x04\x01\0", &many_lengths[..]].concat();
    let zeros = zstd::encode_all(&vec![0; 17 << 20][..], 1).unwrap();
    for (source, cause) in [
        (with_page(plain, 6, None, many_lengths), "overstates its number of values"),
        (with_page(plain, 7, None, &many_suffixes), "overstates its number of values"),
        (with_page(Compression::SNAPPY, 0, None, b"\xff\xff\xff\x7f\0"), "overstates its size"),
        (with_page(CODECS[3](), 7, None, &zeros), "more than the limit of 16 MiB"),
    ] {
        assert_refused(&source, &keys, &[cause]);
    }
}

#[test]
fn a_panic_of_the_decoder_is_a_refusal() {
    // The `parquet` crate panics if a page ends within the length of a text.
    let short = with_page(Compression::UNCOMPRESSED, 0, None, b"\x01");
    assert_refused(&short, &keyed(&["id"], []), &["the Parquet file is damaged"]);
}

#[test]
fn damage_to_any_byte_is_survived() {
    let (sound, _) = sample(20, Default::default());
    let mut refused = 0;
    for at in 0..sound.len() {
        let mut bytes = sound.clone();
        bytes[at] ^= 1 << (at % 8);
        match Table::read(&file(bytes), &declared()) {
            Ok(table) => assert_eq!(table.rows(), 20),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 100);
}

#[test]
fn a_reading_stops_when_it_is_told_to() {
    let (bytes, text) = sample(9, Default::default());
    for bytes in [bytes, text.into(), workbook(&[("Data", &rows("id|x\n1|2"))])] {
        let (flag, length) = (Arc::new(AtomicBool::new(false)), bytes.len() as u64);
        let source = file(bytes).stop_when(flag.clone());
        let table = Table::read(&source, &declared()).unwrap();
        let source =
            source.on_progress(move |done, _| flag.store(done == length, Ordering::Relaxed));
        assert!(matches!(Table::read(&source, &declared()), Err(Error::Stopped)));
        assert!(matches!(table.blocks(1).next(), Some(Err(Error::Stopped))));
    }
}

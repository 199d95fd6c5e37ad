//! Parquet files and gzipped text.

use std::io::Write;

use flate2::write::GzEncoder;
use hushmath_mutation::Target;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::MIB;
use crate::table::read;

const COLUMNS: &str = "message m {
    required int64 id (TIMESTAMP(MILLIS, true));
    optional int64 x (DECIMAL(9, 2));
    optional binary c (STRING);
}";

/// Checks what [`table`](crate::table()) does, on files whose content is packed.
pub fn packed() -> Target {
    let files = [
        (Compression::UNCOMPRESSED, WriterVersion::PARQUET_1_0, None),
        (
            Compression::UNCOMPRESSED,
            WriterVersion::PARQUET_1_0,
            Some(Encoding::DELTA_LENGTH_BYTE_ARRAY),
        ),
        (Compression::UNCOMPRESSED, WriterVersion::PARQUET_2_0, Some(Encoding::DELTA_BYTE_ARRAY)),
        (Compression::SNAPPY, WriterVersion::PARQUET_1_0, Some(Encoding::PLAIN)),
        (Compression::GZIP(Default::default()), WriterVersion::PARQUET_1_0, None),
        (Compression::ZSTD(Default::default()), WriterVersion::PARQUET_2_0, None),
        (Compression::LZ4, WriterVersion::PARQUET_1_0, None),
    ];
    let members = [gzip("id,x,c\n1,2.5,a\n"), gzip("2,-1e3,é\n3,NA,\n")];
    let check = |bytes: &[u8]| read(bytes.to_vec());
    Target::new(32 * MIB).with("Parquet", files.map(parquet), check).with(
        "gzip",
        [&members[0], &members.concat()],
        check,
    )
}

/// A file of three rows. Without an encoding for its text, it has dictionaries.
fn parquet((codec, version, text): (Compression, WriterVersion, Option<Encoding>)) -> Vec<u8> {
    let options = WriterProperties::builder()
        .set_compression(codec)
        .set_writer_version(version)
        .set_dictionary_enabled(text.is_none())
        .set_column_encoding("c".into(), text.unwrap_or(Encoding::PLAIN));
    let columns = parse_message_type(COLUMNS).unwrap().into();
    let mut file = SerializedFileWriter::new(Vec::new(), columns, options.build().into()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for (values, levels) in [(&[1, 2, 3][..], None), (&[250, -7], Some(&[1, 0, 1][..]))] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(values, levels, None).unwrap();
        column.close().unwrap();
    }
    let (mut column, labels) = (group.next_column().unwrap().unwrap(), ["a".into(), "é".into()]);
    column.typed::<ByteArrayType>().write_batch(&labels, Some(&[1, 1, 0]), None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

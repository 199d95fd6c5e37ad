//! What the values of a Parquet file are read as. Arrow's values take the same way.

use hushmath_table::{Column, Content, Kind, Source, Table, survey};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use proptest::prelude::{ProptestConfig, proptest};

use crate::support::*;

/// Arrow's schema for `x`, of microseconds in Europe/Berlin, and `y`, of durations.
const BERLIN: &str = "/////8AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAIAAABEAA\
    AABAAAANT///8AAAESEAAAABgAAAAEAAAAAAAAAAEAAAB5AAYACAAGAAYAAAAAAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAEK\
    EAAAABwAAAAEAAAAAAAAAAEAAAB4AAAACAAMAAYACAAIAAAAAAACAAQAAAANAAAARXVyb3BlL0JlcmxpbgAAAAAAAAA=";

#[track_caller]
fn assert_reads(field: &str, stored: &str, column: Column, text: &str) {
    let rows: String = text.split('|').map(|cell| format!("r,{cell}\n")).collect();
    assert_same(&typed(&[(field, stored)]), &format!("n,x\n{rows}"), &schema([optional(column)]));
}

#[track_caller]
fn assert_keys(field: &str, stored: &str, text: &str) {
    for exact_keys in [false, true] {
        let mut schema = keyed(&["x"], []);
        schema.exact_keys = exact_keys;
        assert_same(
            &typed(&[(field, stored)]),
            &format!("n,x\nr,{}", text.replace('|', "\nr,")),
            &schema,
        );
    }
}

fn wide(decimals: u32) -> Column {
    column("x", Kind::number(-10i128.pow(35), 10i128.pow(35), decimals, false))
}

#[test]
fn integers_and_decimals_are_exact() {
    assert_reads("int32 x (INT_8)", "-128||7", wide(0), "-128||7");
    assert_reads("int32 x (UINT_32)", "-1", wide(0), "4294967295");
    assert_reads("int64 x (UINT_64)", "-1", wide(0), "18446744073709551615");
    assert_reads("required int64 x", "-9223372036854775808", wide(0), "-9223372036854775808");
    assert_reads("int32 x (DECIMAL(9,3))", "1234|-5|0", wide(3), "1.234|-0.005|0");
    assert_reads("fixed_len_byte_array(2) x (DECIMAL(4,2))", "0xff38", wide(2), "-2");
    let long = "fixed_len_byte_array(20) x (DECIMAL(40,4))";
    assert_reads(long, &format!("0x{}38", "ff".repeat(19)), wide(2), "-0.02");
    let fine = typed(&[("int64 x (DECIMAL(18,17))", "30000000000000004")]);
    assert_refused(&fine, &schema([wide(2)]), &["0.30000000000000004", "more than the 2 decimals"]);
}

#[test]
fn a_float_is_its_shortest_decimal() {
    assert_reads("double x", "0.1|NaN||-0|1e22|0.30000000000000004", wide(1), "0.1|||0|1e22|0.3");
    assert_reads("float x", "0.1|1234.56|1e-7", wide(9), "0.1|1234.56|0.0000001");
    assert_reads("fixed_len_byte_array(2) x (FLOAT16)", "0x662e|0x007e", wide(9), "0.1|");
    let faulty = typed(&[("double x", "0.3333333333333333|-inf")]);
    assert_refused(&faulty, &schema([wide(2)]), &["round = true", "the value is infinite"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..crate::properties::config() })]

    #[test]
    fn floats_and_decimals_are_spelt_as_they_print(digits: i64, shift in 0..64u32, scale in 1..=17u32) {
        let (digits, unit): (i64, _) = (digits >> shift, 10u64.pow(scale));
        let (sign, size) = (if digits < 0 { "-" } else { "" }, digits.unsigned_abs());
        let text = format!("{sign}{}.{:02$}", size / unit, size % unit, scale as usize);
        let (field, stored) = (format!("int64 x (DECIMAL(18,{scale}))"), digits.to_string());
        assert_reads(&field, &stored, wide(17), &text);
        assert_keys(&field, &stored, &text);
        let float = ((digits >> 11) as f64 / 100.0).to_string();
        assert_keys("double x", &float, &float);
    }
}

#[test]
fn only_text_has_its_decimal_mark_and_order_of_dates_guessed() {
    let source = typed(&[
        ("double x", "1.234|2.5"),
        ("binary y (STRING)", "1.234|0,5"),
        ("binary z (STRING)", "01/02/2024|31/01/2024"),
    ]);
    let schema = schema([number("x", 3), number("y", 3), day("z")]);
    assert_same(&source, "x,y,z\n1.234,1234,2024-02-01\n2.5,0.5,2024-01-31", &schema);
}

#[test]
fn labels_and_flags_read_as_their_text_would() {
    assert_reads("double x", "2|1|", category("x", &["1", "2"]), "2.0|1.0|");
    assert_reads("boolean x", "true|false", category("x", &["false", "true"]), "True|False");
    assert_reads("boolean x", "true||false", column("x", Kind::number(0, 1, 0, false)), "1||0");
    assert_reads("binary x", " É|NA", category("x", &["a", "é"]), "é|");
}

#[test]
fn a_number_may_stand_for_a_missing_value() {
    let mut column = wide(2);
    column.missing = vec!["-99".into()];
    assert_reads("int32 x (DECIMAL(9,2))", "-9900|-99", column.clone(), "|-0.99");
    assert_reads("double x", "-99|-0.99", column, "|-0.99");
}

#[test]
fn a_key_matches_whatever_its_type() {
    assert_keys("double x", "1001|-0|-7|9007199254740991", "1001|0|-7|9007199254740991");
    assert_keys("double x", "0.5|-0.07|1.125", "0.5|-0.07|1.125");
    assert_keys("int64 x", "1000000000000000000", "1000000000000000000");
    assert_keys("int32 x (DATE)", "19753", "2024-01-31");
    assert_keys(
        "int64 x (TIMESTAMP(NANOS,false))",
        "0|1|1000",
        "1970-01-01|1970-01-01 00:00:00.000000001|1970-01-01 00:00:00.000001",
    );
    let (uuid, text) =
        ("0x00112233445566778899aabbccddeeff", "00112233-4455-6677-8899-aabbccddeeff");
    assert_keys("fixed_len_byte_array(16) x (UUID)", uuid, text);
    for (field, stored, cause) in [
        ("double x", "9007199254740992", "a float too large to be exact"),
        ("float x", "16777216", "a float too large to be exact"),
        ("double x", "1|NaN", "the key is missing"),
        ("double x", "7|7", "duplicate key \"7\", also on row 1"),
        ("binary x", "0x00000001", "the bytes are not text"),
        ("binary x (STRING)", "0xe9", "not UTF-8"),
    ] {
        assert_refused(&typed(&[(field, stored)]), &keyed(&["x"], []), &[cause]);
    }
}

#[test]
fn a_timestamp_has_the_day_that_it_shows() {
    assert_reads("int32 x (DATE)", "-719162|2932896", day("x"), "0001-01-01|9999-12-31");
    assert_reads(
        "int64 x (TIMESTAMP(MILLIS,false))",
        "-1|86399999",
        day("x"),
        "1969-12-31|1970-01-01",
    );
    assert_reads("int96 x", "0 0 2440589", day("x"), "1970-01-02");
    let days = schema([day("x")]);
    assert_refused(&typed(&[("int32 x (DATE)", "2932897")]), &days, &["the years 1 to 9999"]);

    // These are midnights in Berlin, in winter and in summer.
    let utc = ("int64 x (TIMESTAMP(MICROS,true))", "1706655600000000|1719784800000000");
    assert_refused(&typed(&[utc]), &days, &["depends on a time zone"]);
    let hint = KeyValue::new("ARROW:schema".into(), BERLIN.to_owned());
    let options = WriterProperties::builder().set_key_value_metadata(Some(vec![hint]));
    let zoned = file(parquet(&[utc, ("int64 y", "1|2")], options));
    assert_same(&zoned, "x\n2024-01-31\n2024-07-01", &days);
    let keys = "x\n2024-01-31 00:00:00+01:00\n2024-07-01 00:00:00+02:00";
    assert_same(&zoned, keys, &keyed(&["x"], []));
    assert_refused(&zoned, &schema([number("y", 0)]), &["holds durations"]);
}

#[test]
fn a_fault_names_its_row_and_column() {
    let source = typed(&[
        ("repeated int32 list", "1|2"),
        ("int32 Pay", "1|"),
        ("int32 at (TIME_MILLIS)", "1|2"),
    ]);
    let error = Table::read(&source, &schema([number("pay", 0)])).unwrap_err();
    assert_says(&error, &["in.parquet, row 2 (counting from 1), column 2 (\"Pay\"): the value is"]);
    let fault = &error.faults()[0];
    assert_eq!((fault.input(), fault.header()), ("in.parquet", Some("Pay")));
    assert_eq!((fault.line(), fault.column()), (Some(2), Some(2)));
    assert!(fault.message().starts_with("the value is missing"));

    assert_refused(&source, &schema([number("pays", 0)]), &["in.parquet: there is no column"]);
    let unreadable = schema([number("list", 0), number("at", 0)]);
    assert_refused(
        &source,
        &unreadable,
        &["column 1 (\"list\"): the column holds lists", "times of day"],
    );
}

#[test]
fn a_total_is_known_by_its_name_in_an_unused_column() {
    let with =
        |names| typed(&[("int32 x", "30|40|70"), ("binary __index_level_0__ (STRING)", names)]);
    let amounts = schema([number("x", 0)]);
    assert_refused(&with("a|b|Total"), &amounts, &["row 3", "is a total"]);
    assert_eq!(first(&with("a|b|Total").keep_totals(), &amounts), [30, 40, 70]);
    assert_eq!(first(&with("a|b|c"), &amounts), [30, 40, 70]);
}

#[test]
fn a_survey_finds_what_it_finds_in_text() {
    let source = typed(&[
        ("double id", "1001|1002|1003"),
        ("double pay", "1.234||7"),
        ("int32 hired (DATE)", "0|1|1"),
        ("boolean paid", "true|false|true"),
        ("binary site (STRING)", "a|b|a"),
        ("repeated int32 list", "1|2|3"),
        ("int64 __index_level_0__", "5|9|2"),
    ]);
    let text = "id,pay,hired,paid,site\n1001,1.234,1970-01-01,true,a\n\
                1002,,1970-01-02,false,b\n1003,7,1970-01-02,true,a";
    let mut columns = survey(&source).unwrap().columns;
    assert!(matches!(columns.pop().unwrap().content, Content::Other(why) if why.contains("lists")));
    assert_eq!(columns, survey(&Source::from_bytes("in.csv", text)).unwrap().columns);
}

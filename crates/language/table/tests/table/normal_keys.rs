//! Keys that match however they are spelt.

use hushmath_table::{Columns, DecimalMark, Schema, Source, Table};
use proptest::prelude::*;

use crate::properties::config;
use crate::support::*;

fn loose(key: &[&str]) -> Schema {
    let mut schema = keyed(key, []);
    schema.exact_keys = false;
    schema
}

fn keys(table: &Table) -> Vec<Vec<u8>> {
    table.keys().map(|key| key.unwrap().0).collect()
}

fn key_of(text: &str, schema: &Schema) -> Result<Vec<u8>, hushmath_table::Error> {
    Ok(keys(&Columns::new().with("id", [text]).to_table(schema)?).remove(0))
}

/// Checks that a file's keys have these normal forms.
#[track_caller]
fn assert_forms(source: &Source, schema: &Schema, forms: &[&str]) {
    let exact = Columns::new().with("id", forms).to_table(&keyed(&["id"], [])).unwrap();
    assert_eq!(keys(&Table::read(source, schema).unwrap()), keys(&exact));
}

/// Parties on different releases hash these forms. A line may be added here, but none may ever
/// change: keys would silently drop out of their joins.
#[test]
fn the_normal_form_never_changes() {
    let forms: &[(&str, &[&str])] = &[
        ("7", &["007", "7.0", "7,00", "+7", "7.", "=\"007\"", "'007", "７", "0.7e1", "7e+00"]),
        ("0", &["000", "-0", "-0.0", "0e+99"]),
        ("-7.5", &["-07.50", "\u{2212}7,5", "-75e-1"]),
        ("0.05", &[".05", "5e-02"]),
        ("1.1", &["1.10"]),
        ("100000", &["1e+05", "1.00E+05", "1.0E5", "100,000", "100 000", "100’000", "1,00,000"]),
        ("12345670", &["1.234567E7", "12.345.670", "12,345,670.00", "012\u{a0}345\u{a0}670"]),
        ("123000000000", &["1.23e+11"]),
        ("123456789012345", &["1.23456789012345E+14"]),
        (
            "12345678901234567890123456789012345678901",
            &["012345678901234567890123456789012345678901.0"],
        ),
        ("12e3", &["12E3"]),
        ("1e999999999", &["1E999999999"]),
        ("1e+999999999", &["1E+999999999"]),
        ("1.2.30", &[]),
        ("12 34", &["12  34"]),
        ("007a", &["007A"]),
        ("10²", &[]),
        (
            "ab-12",
            &["AB-12", "=\"Ab-12\"", "ＡＢ－１２", "a\u{200b}b\u{2011}1\u{ad}2", "\u{202a}ab-12"],
        ),
        ("strasse", &["Straße", "STRAẞE"]),
        ("josé o'neil", &["JOSE\u{301}\u{a0}O’Neil"]),
        ("jose", &["Jose\0"]),
        ("οδοσ", &["ΟΔΟΣ", "οδος"]),
        ("ı", &[]),
        ("ガ", &["ｶﾞ"]),
        ("2026-01-31", &["2026-01-31 00:00:00", "2026-01-31T00:00:00.000Z", "2026/01/31 0:00"]),
        ("2026-01-31 09:30:00", &["2026-01-31T09:30", "2026-01-31 9:30:00+00:00"]),
        ("2026-01-31 00:00:00.25", &["2026-01-31T00:00:00.250000 UTC"]),
        ("2026-01-31t00:00:00+01:00", &["2026-01-31T00:00:00+01:00"]),
        ("2026-02-01", &["01.02.2026", "01.02.2026 00:00", "1.2.2026"]),
        ("2026-01-05", &["2026/1/5", "2026-1-05 0:00", "2026.01.05"]),
        ("2026-1-32", &[]),
        ("4711-1-2", &[]),
        ("4711/01/02", &[]),
        ("9999-12-31", &["9999-12-31 00:00:00"]),
    ];
    for (form, spellings) in forms {
        let expected = key_of(form, &keyed(&["id"], [])).unwrap();
        for spelling in spellings.iter().chain([form]) {
            assert_eq!(key_of(spelling, &loose(&["id"])).unwrap(), expected, "{spelling}");
        }
    }
    let two = Table::read(&file("a,b\n0120,Ab\n"), &loose(&["a", "b"])).unwrap();
    assert_eq!(keys(&two), [b"\x01\0\x03120\0\0\x02bc\0"]);
}

#[test]
fn a_workbooks_cells_read_like_text() {
    let cells =
        sheet("id\n7\n1.234\n'008\n@46053\n@46053.0416666667\n@46053.500005787\n1234567890123456");
    let dates = ["2026-01-31", "2026-01-31 01:00:00", "2026-01-31 12:00:00.5"];
    let forms = [&["7", "1.234", "8", "1234567890123456"][..], &dates].concat();
    assert_forms(&cells.decimal_mark(DecimalMark::Comma), &loose(&["id"]), &forms);
}

#[test]
fn three_digits_after_a_mark_are_settled_like_any_number() {
    let mut schema = loose(&["id"]);
    schema.columns.push(number("x", 1));
    assert_forms(&file("id;x\n1.234;0,5\n7,0;1\n"), &schema, &["1234", "7"]);
    assert_forms(&file("id;x\n1.234;0,5\n1.5;1\n"), &schema, &["1.234", "1.5"]);
    assert_forms(&file("id,x\n\"1,234\",0.5\n"), &schema, &["1234"]);
    assert_forms(&file("id,x\n1.234,1\n"), &schema, &["1.234"]);
    let codes = || file("id;x\n999;0,5\n1.101;1\n");
    assert_refused(&codes(), &schema, &["line 3", "1.101", "could be a code", "exact_keys"]);
    assert_forms(&codes().decimal_mark(DecimalMark::Comma), &schema, &["999", "1101"]);
    let unsettled = || file("id;x\n1.234;1\n");
    assert_refused(&unsettled(), &schema, &["line 2, column 1", "two ways"]);
    assert_forms(&unsettled().decimal_mark(DecimalMark::Comma), &schema, &["1234"]);
    assert_refused(&file("id;x\n1.5;1,234\n"), &schema, &["line 2, column 2", "two ways"]);
}

#[test]
fn keys_that_lost_digits_are_refused() {
    let rounded = [
        "1.23457E+15",
        "1,23457E+11",
        "1.2E+11",
        "1.23457e+06",
        "1.2345678901234568e+16",
        "1e+999",
    ];
    for key in rounded {
        assert_says(&key_of(key, &loose(&["id"])).unwrap_err(), &[key, "rounded", "as text"]);
    }
    for keys in ["1.23457e+11\n2.34568e+11\n7", "1.23E+09\n4.57E+10"] {
        assert_refused(&file(format!("id\n{keys}\n")), &loose(&["id"]), &["line 2", "rounded"]);
    }
    let exact = ["122999999", "123000000", "123000001"];
    assert_forms(&file("id\n122999999\n1.23e+08\n123000001\n"), &loose(&["id"]), &exact);
    assert_refused(&sheet("id\n1234567890123450"), &loose(&["id"]), &["row 2", "rounded"]);
    assert_forms(&sheet("id\n'1234567890123450"), &loose(&["id"]), &["1234567890123450"]);
}

#[test]
fn a_column_of_dates_in_a_local_form_is_refused() {
    for day in ["01/02/2026", "1/31/26 0:00", "31.01.26", "31-Jan-26", "31JAN2026", "May 3, 2026"] {
        let source = file(format!("id;x\n2026-03-01;1\n{day};1\n"));
        assert_refused(&source, &loose(&["id"]), &["line 3", day, "like 2026-01-31"]);
    }
    assert_forms(
        &file("id\n01/02/2026\n77/40/2026\n"),
        &loose(&["id"]),
        &["01/02/2026", "77/40/2026"],
    );
    assert_forms(&file("id\n10-11-12\n"), &loose(&["id"]), &["10-11-12"]);
}

#[test]
fn a_key_that_only_hides_a_missing_one_is_refused() {
    for key in ["=\"\"", "\u{ad}", "=\"NA\""] {
        assert_says(&key_of(key, &loose(&["id"])).unwrap_err(), &["the key is missing"]);
    }
}

#[test]
fn two_spellings_in_one_file_are_refused() {
    let (mut schema, text) = (loose(&["id", "site"]), "id,site\n7,a\n8,a\n7,b\n007,A\n");
    let parts = ["line 5", r#""007", "A" and "7", "a" on line 2"#, "`exact_keys = true`"];
    assert_refused(&file(text), &schema, &parts);
    assert_refused(&file("id,site\n07,A\n07,A\n"), &schema, &[r#"duplicate key "07", "A""#]);
    schema.rows_per_key = 3;
    assert_refused(&file(text), &schema, &parts);
    assert_eq!(Table::read(&file("id,site\n07,A\n07,A\n"), &schema).unwrap().key_count(), 1);
    schema.exact_keys = true;
    assert_eq!(Table::read(&file(text), &schema).unwrap().key_count(), 4);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_whole_number_is_one_key_as_any_program_prints_it(number in 0..1_000_000_000_000_000u64) {
        let float = number as f64;
        let full = format!("{float:.18e}").replace('e', "e+");
        let expected = key_of(&number.to_string(), &keyed(&["id"], [])).unwrap();
        for spelling in [format!("{number:020}"), format!("{float:.1}"), full] {
            prop_assert_eq!(&key_of(&spelling, &loose(&["id"])).unwrap(), &expected);
        }
    }

    #[test]
    fn no_key_panics_or_grows_long(text in "[-+0-9eE.,' :/T=\"é７]{1,14}") {
        let key = key_of(&text, &loose(&["id"]));
        prop_assert!(key.map_or(true, |key| key.len() < 1100));
    }
}

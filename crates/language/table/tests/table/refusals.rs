//! Each refusal names its place, its cause and a remedy.

use hushmath_table::{Error, Kind, Schema, Source, Table};

use crate::support::*;

fn staff() -> Schema {
    let pay = column("pay", Kind::number(-50, 100_000, 2, false));
    schema([pay, category("team", &["sales", "ops"])])
}

#[test]
fn faults_in_cells_are_listed_together() {
    let text = "Team,Pay\nops,1000.01\nops,1.125\nsale,1\nops,\nops,ten\n";
    let expected = r#"in.csv, line 2, column 2 ("Pay"): 1000.01 is out of range: the job allows -0.5 to 1000; correct the value, or widen `min` and `max`
in.csv, line 3, column 2 ("Pay"): "1.125" has more than the 2 decimals declared; raise `decimals`, or set `round = true`
in.csv, line 4, column 1 ("Team"): "sale" is not a declared label (did you mean "sales"?); use one of "sales", "ops", or add it to `values`, `aliases` or `missing`
in.csv, line 5, column 2 ("Pay"): the value is missing; fill it in, or declare the column `optional = true`
in.csv, line 6, column 2 ("Pay"): "ten" is not a number; write it like 1234.5, or say what it stands for in the column's `missing` or `aliases`"#;
    assert_eq!(Table::read(&file(text), &staff()).unwrap_err().to_string(), expected);
}

#[test]
fn faults_past_the_tenth_are_counted() {
    let error =
        Table::read(&file(format!("pay,team\n{}", "1,x\n".repeat(25))), &staff()).unwrap_err();
    assert_says(&error, &["\nand 15 more faults"]);
    assert!(matches!(error, Error::Refused { faults, more: 15, .. }
        if (faults.len(), faults[9].line(), faults[9].column()) == (10, Some(11), Some(2))));
}

#[test]
fn too_many_or_too_few_rows() {
    let rows = |min_rows, max_rows| Schema::new(staff().columns, min_rows, max_rows);
    let text = file("pay,team\n1,ops\n\n2,ops\n");
    assert_eq!(first(&text, &rows(2, 2)), [100, 200]);
    assert_refused(&text, &rows(1, 1), &["line 4: too many rows", "allows 1", "`max_rows`"]);
    assert_refused(&text, &rows(3, 9), &["too few rows: found 2 rows", "at least 3", "`min_rows`"]);
    assert_eq!(Table::read(&file("pay,team"), &rows(0, 9)).unwrap().rows(), 0);
}

#[test]
fn no_content() {
    for text in ["", "\u{feff}", "\n \n"] {
        assert_refused(&file(text), &staff(), &["in.csv: the file is empty"]);
    }
}

#[test]
fn an_absent_file() {
    let directory = tempfile::tempdir().unwrap();
    assert_refused(
        &Source::new(directory.path().join("gone.csv")),
        &staff(),
        &["cannot read", "gone.csv"],
    );
    assert_refused(&Source::new(directory.path()), &staff(), &["cannot read"]);
}

#[test]
fn an_absent_header() {
    let parts = [
        "line 2: there is no column \"team\" (did you mean \"Taem\"?)",
        "\"pay\", \"Taem\"",
        "`header`",
    ];
    assert_refused(&file("Staff\npay;Taem\n1;ops\n"), &staff(), &parts);
    assert_refused(&file("1,ops\n2,ops\n"), &staff(), &["no column \"pay\"", "no column \"team\""]);
}

#[test]
fn a_duplicate_header() {
    let parts = ["line 1, column 3 (\"PAY\"): duplicate header, also in column 1"];
    assert_refused(&file("pay,team,PAY\n1,ops,2\n"), &staff(), &parts);
}

#[test]
fn a_second_header() {
    assert_refused(
        &file("pay,team\n1,ops\npay,team\n2,ops\n"),
        &staff(),
        &["line 3", "header appears again"],
    );
    assert_refused(&file("x\n1\n\nx,y\n2,3\n"), &schema([number("x", 1)]), &["line 4"]);
}

#[test]
fn two_delimiters_that_fit() {
    let parts = ["delimiter could be any of \"comma\", \"semicolon\""];
    assert_refused(&file("x;y,x\n1;2,3\n"), &schema([number("x", 0)]), &parts);
}

#[test]
fn ragged_rows() {
    let xy = schema([number("x", 0), optional(number("y", 0))]);
    let long = [
        "line 2: the row has 3 cells but the header has 2",
        "quotes around any value with a comma",
    ];
    assert_refused(&file("x,y\n1,234,5\n"), &xy, &long);
    assert_refused(
        &file("x,y\n1,2\n3\n"),
        &xy,
        &["line 3: the row has 1 cell but the header has 2"],
    );
    assert_refused(
        &file("x,y\n1,2\n1,234,\n"),
        &xy,
        &["line 3: the row has 3 cells but line 2 has 2"],
    );
}

#[test]
fn an_empty_line_in_one_optional_column() {
    let x = schema([optional(number("x", 0))]);
    assert_refused(&file("x\n1\n\n2\n"), &x, &["line 3", "missing value or a gap", "write NA"]);
    assert_refused(&sheet("x\n1\n\n\n2"), &x, &["row 3", "missing value or a gap"]);
}

#[test]
fn a_quote_that_is_not_closed() {
    let x = schema([number("x", 0)]);
    for text in ["x,note\n1,\"a\n2,b\n", "x,note\n1,\"a\n2,\"b\"\n"] {
        assert_refused(&file(text), &x, &["line 2: a quote opens in column 2 and is not closed"]);
    }
}

#[test]
fn other_formats() {
    let cases: [(&[u8], _); 3] = [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "binary file"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ".xls workbook"),
        (b"PK\x03\x04 and no more", "not a readable .xlsx"),
    ];
    for (bytes, what) in cases {
        assert_refused(&file(bytes), &staff(), &[what, "CSV"]);
    }
}

#[test]
fn messages_are_short_and_safe_to_print() {
    let text = format!("pay,team\n1,\x1b[2J\u{202e}\u{9b}{}\n", "z".repeat(5000));
    let error = Table::read(&Source::from_bytes("a\x07.csv", text), &staff()).unwrap_err();
    assert_says(&error, &[r"a\u{7}.csv", r#""\u{1b}[2J\u{202e}\u{9b}zzz"#, "z...\""]);
    assert!(error.to_string().len() < 250);
}

#[test]
fn a_schema_past_the_limits() {
    let huge = column("x", Kind::number(i128::MIN, 0, 0, false));
    assert_refused(&file("x\n0\n"), &schema([huge]), &["at most 36 digits"]);
    assert_refused(&file("x\n0\n"), &schema([number("x", 19)]), &["18 of them decimals"]);
    assert_refused(&file("x\n0\n"), &schema([]), &["at least one column"]);
}

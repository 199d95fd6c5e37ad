//! Columns of dates.

use hushmath_table::{Column, Columns, Content, Kind, Source, day_text, parse_day, survey};
use proptest::prelude::*;

use crate::support::*;

fn day(text: &str) -> i128 {
    parse_day(text).unwrap()
}

/// A column from 1950 to 2029, with a `format` unless that is empty.
fn dates(format: &str) -> Column {
    let mut column = column("x", Kind::date(day("1950-01-01"), day("2029-12-31")));
    column.format = (!format.is_empty()).then(|| format.to_owned());
    column
}

/// The days that are read, between spaces.
#[track_caller]
fn days_in(source: &Source, column: &Column) -> String {
    let days = read(source, &schema([column.clone()])).remove(0).into_iter();
    let texts: Vec<_> = days.map(|day| day.and_then(day_text).unwrap_or("-".into())).collect();
    texts.join(" ")
}

#[test]
fn days_count_from_1970() {
    assert_eq!(["1969-12-31", "1970-01-01", "2024-01-31"].map(day), [-1, 0, 19_753]);
    assert_eq!([day("0001-01-01") - 1, day("9999-12-31") + 1].map(day_text), [None, None]);
    assert_eq!(day_text(i128::MAX), None);
    for text in ["2024-1-31", "2024-02-30", " 2024-01-31", "0000-01-01", "2024-01-31T00:00:00"] {
        assert_eq!(parse_day(text), None, "{text}");
    }
}

#[test]
fn forms_with_one_reading_need_no_format_and_hold_beside_one() {
    let forms = "2024-09-01|2024-9-1|2024/09/01|2024.09.01|20240901|2024年9月1日|2024-09-01T00:00:00\
        |2024-09-01 23:59|2024-09-01T23:30:00-05:00|2024-09-01T00:30:00.123456+0200|20240901T093000Z\
        |2024-09-01 09:30:00 UTC|2024/9/1 9:30 PM|1 September 2024|01-Sep-2024|01-Sept-2024\
        |01SEP2024:09:30:00|September 1, 2024|Sept. 1st, 2024|Sunday, 1 September 2024\
        |Sun, 01 Sep 2024 09:30:00 +0000|1\u{a0}Sep\u{a0}2024";
    for (text, format) in forms.split('|').flat_map(|text| [(text, ""), (text, "%m/%d/%Y")]) {
        assert_eq!(days_in(&cells(&[text]), &dates(format)), "2024-09-01", "{text}");
    }
}

#[test]
fn the_whole_column_settles_the_order_of_day_and_month() {
    for (texts, expected) in [
        (["01/02/2024", "31/01/2024 09:30"], "2024-02-01 2024-01-31"),
        (["1/2/2024", "1/31/2024"], "2024-01-02 2024-01-31"),
        (["01-02-2024", "13-02-2024"], "2024-02-01 2024-02-13"),
        (["01.02.2024", "2024-03-04"], "2024-02-01 2024-03-04"),
        (["01.02.2024", "01.31.2024"], "2024-01-02 2024-01-31"),
        (["01/01/2024", "2/2/2024"], "2024-01-01 2024-02-02"),
    ] {
        assert_eq!(days_in(&cells(&texts), &dates("")), expected);
    }
    let both = [dates(""), number("y", 3)];
    let source = file("x;y\n31/01/2024;1.234\n").decimal_mark(hushmath_table::DecimalMark::Point);
    assert_eq!(read(&source, &schema(both)), [[Some(19_753)], [Some(1234)]]);
}

#[test]
fn a_format_reads_the_rest() {
    for (format, text, expected) in [
        ("%d/%m/%Y", "1/2/2024 09:30", "2024-02-01"),
        ("%m/%d/%Y %I:%M %p", "1/2/2024 9:30 PM", "2024-01-02"),
        ("%d/%m/%y", "01/02/55", "1955-02-01"),
        ("%d-%b-%y", "01-Feb-24", "2024-02-01"),
        ("%d%m%Y", "01022024", "2024-02-01"),
        ("excel", "45322.75", "2024-01-31"),
        ("excel-1904", "43860", "2024-01-31"),
        ("%s", "1706745599", "2024-01-31"),
    ] {
        assert_eq!(days_in(&cells(&[text]), &dates(format)), expected, "{format}");
    }
    for format in ["%d/%m", "DD/MM/YYYY", "%Q", "%Y"] {
        assert_cell_refused(&["2024-01-31"], &dates(format), "`format` does not describe a date");
    }
}

#[test]
fn what_has_two_readings_or_none_is_refused_for_its_cause() {
    let either =
        r#"day or the month first; give the column `format = "%d/%m/%Y"` or `format = "%m/%d/%Y"`"#;
    let cases: [(&str, &[&str], &str); 18] = [
        ("", &["01/02/2024"], either),
        ("", &["31/01/2024", "01/31/2024"], "write the whole column one way"),
        ("", &["1/31/24"], r#"year of two digits; give the column `format = "%m/%d/%y"`"#),
        ("", &["24-01-31"], "year of two digits"),
        ("", &["31-Jan-24"], r#"`format = "%d-%b-%y"`"#),
        ("", &["45322"], r#"`format = "excel"`"#),
        ("", &["2024111"], "is a number"),
        ("", &["2023-02-29"], "no day of the calendar"),
        ("", &["0000-00-00"], "list it in the column's `missing`"),
        ("", &["Jan 2024"], "is not a date"),
        ("", &["2024-01-31 09:00 to 2024-02-02"], "is not a date"),
        ("", &["2024-01-311"], "is not a date"),
        (
            "",
            &["1 Jan 2030"],
            "2030-01-01 is out of range: the job allows 1950-01-01 to 2029-12-31",
        ),
        ("%d/%m/%Y", &["01/31/2024"], r#"or give the column `format = "%m/%d/%Y"`"#),
        ("%d/%m/%Y", &["31/01/24"], r#"`format = "%d/%m/%y"`"#),
        ("%d/%m/%y", &["31/01/31"], "2031-01-31 is out of range"),
        ("%Y-%d-%m", &["2024-01-31"], "not a date in the format"),
        ("%d%m%y", &["10124"], "not a date in the format"),
    ];
    for (format, texts, cause) in cases {
        assert_cell_refused(texts, &dates(format), cause);
    }
    let mut wide = dates("%d/%m/%y");
    wide.kind = Kind::date(day("1900-01-01"), day("2029-12-31"));
    assert_cell_refused(&["31/01/24"], &wide, "more than one century");
    assert_cell_refused(&["2024-01-31"], &number("x", 0), "bounds like `min = 2024-01-01`");
}

#[test]
fn missing_and_aliases_match_a_day_however_it_is_written() {
    let mut column = optional(dates("%d/%m/%Y"));
    column.missing = ["9999-12-31", "01/01/1960", "-99", "unknown"].map(Into::into).into();
    column.aliases.insert("ongoing".into(), "2029-12-31".into());
    let texts = ["31/12/9999", "1960-01-01 00:00", "-99.0", "Unknown", "NaT", "", "Ongoing"];
    assert_eq!(days_in(&cells(&texts), &column), "- - - - - - 2029-12-31");
    column.aliases.insert("later".into(), "2030-01-01".into());
    assert_cell_refused(&["later"], &column, "which the column cannot hold");
}

#[test]
fn a_workbooks_date_cells_in_both_epochs() {
    let text = "x\n@45322\n@45322.99\n2024-02-01";
    assert_eq!(days_in(&sheet(text), &dates("%Y-%d-%m")), "2024-01-31 2024-01-31 2024-01-02");
    let from_1904 = sheet_with("x\n@43860", "<sheets>", r#"<workbookPr date1904="1"/>"#, &[]);
    assert_eq!(days_in(&from_1904, &dates("")), "2024-01-31");
    for (text, cause) in [
        ("x\n45322", "is a number"),
        ("x\n@45323\n31/01/2024", "may have swapped day and month"),
        ("x\n31/01/2024\n@45323", "does not settle"),
    ] {
        assert_refused(&sheet(text), &schema([dates("")]), &[cause]);
    }
}

#[test]
fn dates_neither_make_a_total_nor_hide_one() {
    let columns = schema([optional(dates("")), number("y", 0)]);
    let total = file("n,x,y\na,2024-01-01,10\nb,2024-01-02,25\nTotal,2024-01-02,35\n");
    assert_refused(&total, &columns, &["line 4", "is a total"]);
    let chance = file("n,x\na,1980-01-01\nb,1980-01-01\nTotal,1989-12-31\n");
    assert_eq!(first(&chance, &schema([dates("")])), [3652, 3652, 7304]);
}

#[test]
fn columns_in_memory_take_dates_as_they_print() {
    let table = |text: &str| Columns::new().with("x", [text]).to_table(&schema([dates("")]));
    assert_eq!(values(&table("2024-01-31 09:30:00 UTC").unwrap()), [[Some(19_753)]]);
    assert_says(&table("19753").unwrap_err(), &["row 1", "is a number"]);
}

#[test]
fn a_survey_finds_the_range_and_the_format() {
    let found = |texts: &[&str]| survey(&cells(texts)).unwrap().columns.remove(1);
    let (earliest, latest) = (day("2024-01-31"), day("2024-02-01"));
    let column = found(&["01/02/2024", "None", "31/01/2024"]);
    assert_eq!(column.content, Content::Dates { earliest, latest, format: Some("%d/%m/%Y") });
    assert!(column.has_missing);
    let content = found(&["2024-01-31", "1 Feb 2024"]).content;
    assert_eq!(content, Content::Dates { earliest, latest, format: None });
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_day_of_the_calendar_is_read_back(days in -719_162i128..=2_932_896) {
        let iso = day_text(days).unwrap();
        let mut column = column("x", Kind::date(days, days));
        column.format = Some("%d/%m/%Y".into());
        let local = format!("{}/{}/{}", &iso[8..], &iso[5..7], &iso[..4]);
        prop_assert_eq!(read_cells(&[&iso, &local], &column), [Some(days); 2]);
    }
}

//! The ways in which programs write missing cells, flags, labels, floats and money.

use hushmath_table::{Content, DecimalMark, Kind, survey};

use crate::support::*;

#[test]
fn marks_for_missing_numbers() {
    let marks = [".", r"\N", "#N/A", "#NULL!", "<NA>", "None", "n.a."];
    assert_eq!(read_cells(&marks, &optional(number("x", 0))), [None; 7]);
    assert_cell_refused(&["."], &number("x", 0), "the value is missing");
    assert_cell_refused(&[".a"], &optional(number("x", 0)), "`missing`");
    let drafted = survey(&cells(&["4", "None", "."])).unwrap().columns.remove(1);
    assert!(drafted.has_missing && matches!(drafted.content, Content::Numbers { least: 4, .. }));
}

#[test]
fn none_may_be_an_answer() {
    let pain = optional(category("x", &["mild", "none"]));
    assert_eq!(read_cells(&["None", r"\N", "."], &pain), [Some(1), None, None]);
    assert_cell_refused(&["None"], &optional(category("x", &["mild"])), "not a declared label");
    assert_eq!(first(&file("id,x\nNone,1\n.,2\n"), &keyed(&["id"], [number("x", 0)])), [2, 1]);
}

#[test]
fn a_column_may_add_marks_for_missing() {
    let mut age = optional(column("x", Kind::number(0, 99_000, 0, false)));
    age.missing = vec!["-99".into(), "9".into(), ".A".into()];
    let texts = ["-99", "-99.0", ".a", "9", "9,000", "99"];
    assert_eq!(read_cells(&texts, &age), [None, None, None, None, Some(9000), Some(99)]);
}

#[test]
fn yes_and_no() {
    let flag = column("x", Kind::number(0, 1, 0, false));
    assert_eq!(read_cells(&["t", "F", "Yes", "no", "Y", "n"], &flag), [1, 0, 1, 0, 1, 0].map(Some));
    assert_cell_refused(&["Checked"], &flag, "`aliases`");
    assert_cell_refused(&["y"], &number("x", 0), "`max = 1`");
    let named_y = schema([column("y", flag.kind)]);
    assert_eq!(first(&file("y\ny\nn\n"), &named_y), [1, 0]);
}

#[test]
fn aliases_of_labels_and_numbers() {
    let mut sex = category("x", &["F", "M"]);
    sex.aliases = [("Female".into(), "f".into()), ("1".into(), "M".into())].into();
    assert_eq!(read_cells(&["FEMALE", "F", "1.0"], &sex), [0, 0, 1].map(Some));
    let mut smokes = column("x", Kind::number(0, 10, 1, false));
    smokes.aliases = [("Checked".into(), "1".into()), ("2".into(), "0".into())].into();
    assert_eq!(read_cells(&["checked", "2.00", "0.5"], &smokes), [10, 0, 5].map(Some));
    smokes.aliases.insert("often".into(), "3".into());
    assert_cell_refused(&["1"], &smokes, "cannot hold");
}

#[test]
fn labels_match_in_any_spelling_of_a_number_or_an_apostrophe() {
    let labels = category("x", &["1", "-2.5", "1000", "Don't", "l’eau"]);
    let texts = ["1.0", "01", "-2.50", "1e3", "1,000", "1.000", "DON’T", "l'eau"];
    assert_eq!(read_cells(&texts, &labels), [0, 0, 1, 2, 2, 0, 3, 4].map(Some));
    assert_refused(&file("n;x\na;1.000\n"), &schema([labels]), &["Source::decimal_mark"]);
}

#[test]
fn labels_that_differ_only_in_spelling_stay_apart() {
    let versions = category("x", &["1.1", "1.10"]);
    assert_eq!(read_cells(&["1.10", "1.1"], &versions), [Some(1), Some(0)]);
    assert_cell_refused(&["1.1000"], &versions, "not a declared label");
}

#[test]
fn labels_that_are_dates() {
    let mut days = category("x", &["2024-01-02", "2024-02-01"]);
    assert_eq!(read_cells(&["2024-02-01T00:00:00"], &days), [Some(1)]);
    assert_cell_refused(&["01/02/2024"], &days, "not a declared label");
    days.format = Some("%d/%m/%Y".into());
    assert_eq!(read_cells(&["01/02/2024", "2/1/2024"], &days), [Some(1), Some(0)]);
    days.format = Some("%d/%m".into());
    assert_cell_refused(&["01/02"], &days, "`format` does not fit");
}

#[test]
fn the_noise_of_floats() {
    let x = number("x", 2);
    let noisy = ["0.30000000000000004", "-1.0999999999999999", "1.234000000000000050e+02"];
    assert_eq!(read_cells(&noisy, &x), [30, -110, 12_340].map(Some));
    for real in ["0.3000000000001", "0.300000000001234", "0.3333333333333333", "123456789.123001"] {
        assert_cell_refused(&[real], &x, "more than the 2 decimals");
    }
    let wide = column("x", Kind::number(0, 10i128.pow(20), 0, false));
    assert_cell_refused(&["12345678901234.5"], &wide, "more than the 0 decimals");
    let drafted = survey(&cells(&noisy)).unwrap().columns.remove(1).content;
    assert!(matches!(drafted, Content::Numbers { least: -11, decimals: 1, .. }));
}

#[test]
fn money() {
    let x = number("x", 2);
    let dollars =
        ["$1,200.00", "-$5.50", "$-5.50", "($5.50)", "$ (5.50)", "5.50-", " $ -  ", "$.50"];
    assert_eq!(read_cells(&dollars, &x), [120_000, -550, -550, -550, -550, -550, 0, 50].map(Some));
    let euros = ["5,50\u{a0}€", "-1.200,00 €", "€3", "1.200€"];
    assert_eq!(read_cells(&euros, &x), [550, -120_000, 300, 120_000].map(Some));
    assert_eq!(read_cells(&["CHF 1'200.50", "7 CHF"], &x), [120_050, 700].map(Some));
    let drafted = survey(&cells(&euros)).unwrap().columns.remove(1).content;
    assert!(matches!(drafted, Content::Numbers { least: -12_000, decimals: 1, .. }));
}

#[test]
fn what_is_not_money() {
    let x = number("x", 2);
    assert_cell_refused(&["$5", "6", "7 €"], &x, "another currency than the \"$\" of line 2");
    assert_cell_refused(&["12%"], &x, "percent sign");
    assert_cell_refused(&["1.200 €"], &x, "Source::decimal_mark");
    for text in ["$", "$5€", "(-5)", "-5-", "(5", "5 kg", "R373", "5 M€", "$5k", "5-6", "()", "-"]
    {
        assert_cell_refused(&[text], &x, "is not a number");
    }
}

#[test]
fn three_digits_after_a_point_in_a_file_of_one_column() {
    let text = file("x\n45.000\n950\n");
    assert_refused(&text, &schema([number("x", 2)]), &["line 2", "Source::decimal_mark"]);
    assert_eq!(first(&text, &schema([number("x", 3)])), [45_000, 950_000]);
    assert_eq!(
        first(&text.decimal_mark(DecimalMark::Comma), &schema([number("x", 0)])),
        [45_000, 950]
    );
    assert_eq!(first(&file("x\n45.000\n0.500\n"), &schema([number("x", 1)])), [450, 5]);
    assert_eq!(first(&file("x,y\n45.000,a\n"), &schema([number("x", 0)])), [45]);
}

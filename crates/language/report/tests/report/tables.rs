//! The terminal's tables, CSV and JSON.

use std::collections::HashSet;

use serde_json::json;

use crate::Study;

#[test]
fn several_by_columns_have_a_row_for_each_combination() {
    let study = Study::of_wards(1, "m = 'mean(p.x, by = [p.ward, p.sex])'");
    let expected = "\
m
  p.ward  p.sex    value
  a       F      3.66667
  a       M      3.5
  b       F      5
  b       M         null
";
    assert_eq!(study.table(), expected);
    let expected = "m,a / F,,3.6666666666666667\nm,a / M,,3.5\nm,b / F,,5\nm,b / M,,\n";
    assert_eq!(study.csv(), format!("output,row,column,value\n{expected}"));
}

#[test]
fn single_figures_share_a_block_and_dates_stay_dates() {
    let outputs = "n = 'count(p.x)'\nthird = 'sum(p.x) / -3'\nfirst = 'min(p.day)'\nlast = 'max(p.day, by = [p.ward, p.sex])'";
    let study = Study::of_wards(1, outputs);
    let expected = "n         6\nthird    -7.66667\nfirst  2024-01-01\n\nlast\n";
    assert!(study.table().starts_with(expected), "{}", study.table());
    let written = study.written(|report, out| report.write_json(out));
    let outputs = serde_json::from_str::<serde_json::Value>(&written).unwrap()["outputs"].take();
    assert_eq!(outputs["first"], "2024-01-01");
    let last =
        json!({"a": {"F": "2024-03-01", "M": "2024-07-14"}, "b": {"F": "2024-12-31", "M": null}});
    assert_eq!(outputs["last"], last);
}

#[test]
fn wide_labels_line_up() {
    let columns = "columns.g = { values = ['東京都', 'Köln'] }";
    let study = Study::with(1, columns, "n = 'count(p.g, by = p.g)'", "g\n東京都\nKöln\nKöln\n");
    assert_eq!(study.table(), "n\n  p.g     value\n  東京都      1\n  Köln        2\n");
}

#[test]
fn a_model_has_named_terms_and_a_test_named_columns() {
    let study = Study::of_wards(1, "fit = 'lm(p.y, p.x)'\ntest = 'ttest(p.x, by = p.sex)'");
    let table = study.table();
    let words: Vec<Vec<&str>> =
        table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(words[1], ["term", "estimate", "se", "t", "p"]);
    assert_eq!([words[2][0], words[3][0]], ["intercept", "p.x"]);
    assert_eq!((&words[5][..], words[6][1]), (&["r2", "n"][..], "6"));
    assert_eq!(words[9], ["difference", "low", "high", "t", "df", "p"]);
    assert_eq!(words[10][0], "0.5");

    let csv = study.csv();
    for start in ["fit,intercept,estimate,", "fit,p.x,p,0.", "fit,,n,6\n", "test,,difference,0.5\n"]
    {
        assert!(csv.contains(&format!("\n{start}")), "{csv}");
    }
}

#[test]
fn a_fit_that_is_withheld_for_one_label_fills_its_row_and_has_one_line_of_csv() {
    let study = Study::of_wards(3, "fit = 'linreg(p.x * 2 + 1, p.x, by = p.ward)'");
    let expected = "\
fit
  p.ward         1         2
  a              1         2
  b       withheld  withheld

(withheld: it would show a group of fewer than 3 rows, which is the job's `min_count`)
";
    assert_eq!(study.table(), expected);
    assert!(study.csv().ends_with("\nfit,a,1,1\nfit,a,2,2\nfit,b,,withheld\n"), "{}", study.csv());
}

#[test]
fn labels_with_slashes_stay_apart_in_csv_and_formulas_stay_text() {
    let labels = r"['a', 'a /', '/ a', 'a / a', '/', '\/', 'a \/ a', 'km/h', '=1;=2']";
    let columns =
        format!("columns.g = {{ values = {labels} }}\ncolumns.h = {{ values = {labels} }}");
    let csv = Study::with(1, &columns, "n = 'count(p.g, by = [p.g, p.h])'", "g,h\na,a\n").csv();
    let rows: HashSet<&str> =
        csv.lines().skip(1).map(|line| line.split(',').nth(1).unwrap()).collect();
    assert_eq!(rows.len(), 81);
    for row in ["km/h / a", r"a \/ a / a", "'=1;'=2 / =1;'=2"] {
        assert!(rows.contains(row), "{csv}");
    }
}

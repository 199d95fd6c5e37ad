//! Several `by` columns, and conditions and intervals as groups.

use hushmath_job::{Entry, Job};

use super::{ROWS, answer_and_reply, check, check_refusals, job};
use crate::{plan, refusal};

#[test]
fn several_columns_nest_with_the_first_outermost() {
    check(
        "
        sum(all.x, by = [all.g, all.s]) => [a: [f: 32, m: 18], b: [f: 15, m: 77], c: [f: 30, m: 47]]
        sum(all.x, by = [all.s]) => [f: 77, m: 142]
        count(all.x, by = [all.s, all.x > 14, all.g == 'a',]) => [f: [false: [false: 1, true: 3], true: [false: 2, true: 0]], m: [false: [false: 0, true: 0], true: [false: 5, true: 1]]]
        argmax(all.x, by = [all.s, all.g]) => [f: [a: 1, b: 2, c: 12], m: [a: 9, b: 7, c: 10]]
        max(sum(all.x, by = [all.g, all.s])) => 77
        ",
    );
}

#[test]
fn a_combination_that_no_party_declares_is_an_empty_cell() {
    let text = job(&["median(all.x, by = [all.g, all.s])"], 1)
        .replace(r#"["a", "b", "c"]"#, r#"["a"]"#)
        .replace(r#"["f", "m"]"#, r#"["f"]"#)
        .replace(r#"["c", "b", "a"]"#, r#"["b"]"#)
        .replace(r#"["m", "f"]"#, r#"["m"]"#);
    let (answer, _) = answer_and_reply(&text, ["1,,a,f,\n", "2,,b,m,\n"]);
    assert_eq!(answer, "[a: [f: 1, m: null], b: [f: null, m: 2]]");
}

#[test]
fn results_by_different_columns_meet_by_category() {
    check(
        "
        count(all.x, by = [all.g, all.s]) / count(all.x, by = all.g) => [a: [f: 0.75, m: 0.25], b: [f: 0.25, m: 0.75], c: [f: 0.5, m: 0.5]]
        count(all.x, by = all.s) - count(all.x, by = [all.g, all.s]) => [a: [f: 3, m: 5], b: [f: 5, m: 3], c: [f: 4, m: 4]]
        count(a.x, by = [a.g, a.s]) + count(b.x, by = [b.s, b.g]) => [a: [f: 3, m: 1], b: [f: 1, m: 3], c: [f: 2, m: 2]]
        count(a.x, by = [a.x > 11, a.x > 14]) + 10 * count(a.x, by = a.x > 14) => [false: [false: 42, true: 20], true: [false: 42, true: 22]]
        ",
    );
    check_refusals(
        "
        count(a.x, by = [a.x > 11, a.x > 14]) + count(b.x, by = b.x > 14) | several columns | same categories
        count(a.x, by = [a.g, a.s]) + count(a.x, by = a.x > 1) | different labels
        ",
    );
}

#[test]
fn an_interval_holds_its_lower_end() {
    check(
        "
        count(all.x, by = cut(all.x, [12, 20])) => [<12: 2, [12,20): 5, >=20: 5]
        count(all.x, by = cut(all.x, [-1, 11.5, 11.75, 1e3])) => [<-1: 0, [-1,11.5): 2, [11.5,11.75): 0, [11.75,1000): 10, >=1000: 0]
        count(all.x, by = cut(all.y, [3.50, 13 / 2])) => [<3.5: 2, [3.5,6.5): 5, >=6.5: 5]
        count(a.x, by = cut(a.x + min(b.x), [28, 36])) => [<28: 2, [28,36): 3, >=36: 1]
        sum(all.x, where = band == '>=20')¶[let]¶band = 'cut(all.x, [20])' => 124
        count(all.x, by = coalesce(cut(all.d, [date('2024-01-01')]), 'none')) => [<2024-01-01: 4, >=2024-01-01: 5, none: 3]
        ",
    );
}

#[test]
fn what_cannot_be_a_group_is_refused() {
    check_refusals(
        "
        sum(a.x, by = [a.g, a.x]) | category or a condition | cut(x, [40, 65])
        sum(a.x, by = a.d) | category or a condition | `year(a.d)` or `month(a.d)`
        sum(a.x, by = []) | expected a value
        sum(a.x, by = [a.g a.s]) | `,` or `]`
        sum(a.x, by = [[a.g]]) | a list stands only in
        sum([a.x, a.y]) | a list stands only in | concat
        sum(a.x, by = cut(a.x, 5)) | square brackets | cut(x, [40, 65])
        sum(a.x, by = cut(a.x, [5, 5.0])) | not above the one before | ascending
        sum(a.x, by = cut(a.x, [max(b.x)])) | constant number
        sum(a.x, by = cut(a.x, [date('2024-01-01')])) | constant number
        sum(a.x, by = cut(a.d, [5])) | fixed day | date('2024-04-01')
        sum(a.x, by = cut(a.g, [5])) | a category is not a number
        ",
    );
    let many = format!("sum(a.x, by = [{}])", ["a.g"; 50].join(", "));
    assert!(refusal(&job(&[&many], 1)).contains("half a million operations"));
}

#[test]
fn the_canonical_form_reads_back_and_ignores_spacing() {
    let canonical = |expression| Job::parse("job", &job(&[expression], 2)).unwrap().canonical();
    let tight = canonical("mean(all.x,by=[all.g,cut(all.x,[1,2])])");
    assert_eq!(tight, canonical("mean( all.x , by = [ all.g , cut( all.x , [ 1 , 2 ] ) ] )"));
    assert_eq!(Job::from_canonical(&tight).unwrap().canonical(), tight);
}

#[test]
fn a_layout_names_the_columns_and_the_kind_of_entry() {
    let outputs = [
        "sum(a.x, by = [a.g, a.x>1])",
        "mean(a.x)",
        "max(a.d, by = a.s)",
        "chisq(a.g, a.s)",
        "lm(a.x, a.y)",
    ];
    let layouts = plan(&job(&outputs, 1)).layouts();
    let entries: Vec<Entry> = layouts.iter().map(|layout| layout.entry).collect();
    assert_eq!(entries, [Entry::Exact, Entry::Finished, Entry::Date, Entry::Record, Entry::Model]);
    assert_eq!(layouts[0].by, ["a.g", "a.x>1"]);
    assert_eq!(answer_and_reply(&job(&outputs[2..], 1), ROWS).0, "[f: 2024-03-01, m: null]");
}

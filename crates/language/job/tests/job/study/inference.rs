//! `ttest`, `chisq` and `lm`. The expected figures are SciPy's and NumPy's.

use super::{ROWS, answer, check, check_refusals, job};
use crate::{plan, refusal};

/// Compares two printed values. Numbers need agree only to ten digits.
fn assert_near(found: &str, expected: &str) {
    let words = |text: &str| -> Vec<String> {
        text.split([' ', '[', ']', ',']).map(str::to_owned).collect()
    };
    let is_near = |(found, expected): (&String, &String)| match (
        found.parse::<f64>(),
        expected.parse::<f64>(),
    ) {
        (Ok(found), Ok(expected)) => (found - expected).abs() <= 1e-10 * expected.abs(),
        _ => found == expected,
    };
    let (ours, theirs) = (words(found), words(expected));
    assert!(
        ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_near),
        "{found}\n{expected}"
    );
}

#[test]
fn welch_s_test_takes_the_second_label_from_the_first() {
    assert_near(
        &answer("ttest(all.x, by = all.s)", ROWS),
        "[difference: -10.833333333333, low: -15.738347347613, high: -5.9283193190536, t: -5.0849575362686, df: 8.0742358078603, p: 0.00092078599662829]",
    );
    assert!(answer("ttest(all.x, by = all.s == 'f')", ROWS).starts_with("[difference: 10.83"));
}

#[test]
fn pearson_s_test_has_no_correction_and_leaves_out_unused_labels() {
    assert_near(&answer("chisq(all.g, all.s)", ROWS), "[statistic: 2, df: 2, p: 0.36787944117144]");
    let two_by_two = "[statistic: 2, df: 1, p: 0.15729920705029]";
    assert_near(&answer("chisq(all.s == 'f', all.g, where = all.g != 'c')", ROWS), two_by_two);
}

#[test]
fn a_model_has_a_term_for_each_label_but_the_first() {
    assert_near(
        &answer("lm(all.y, all.x, all.g)", ROWS),
        "[terms: [intercept: [estimate: -0.2260028653295, se: 0.666905512252, t: -0.338882886972, p: 0.7434214351193], \
         all.x: [estimate: 0.3280802292264, se: 0.0447913037933, t: 7.3246412013436, p: 8.1915266544375e-5], \
         all.g=b: [estimate: -0.3198424068768, se: 0.6955283304284, t: -0.459855325634, p: 0.65785956258571], \
         all.g=c: [estimate: -0.2145415472779, se: 0.5949618952089, t: -0.3605971222789, p: 0.72773642890299]], \
         r2: 0.91985163150678, n: 12]",
    );
    assert!(
        answer("lm(all.y, age,  all.x^2)\n[let]\nage = 'all.x'", ROWS)
            .contains("], age: [estimate")
    );
}

#[test]
fn what_the_rows_do_not_decide_is_null() {
    check(
        "
        ttest(all.x, by = all.x > 99) => null
        ttest(all.x, by = all.x == 30) => [difference: -12.818181818181818, low: null, high: null, t: null, df: null, p: null]
        ttest(3 + (all.s == 'm'), by = all.s) => [difference: -1, low: null, high: null, t: null, df: null, p: null]
        chisq(all.g, all.x > 99) => null
        chisq(all.g, all.s, where = all.g == 'a') => null
        lm(all.y, all.x, 2 * all.x) => null
        lm(all.y, all.x, 7) => null
        lm(all.y, all.g, where = all.g != 'a') => null
        lm(1 + 2 * all.x, all.x) => [terms: [intercept: [estimate: 1, se: 0, t: null, p: null], all.x: [estimate: 2, se: 0, t: null, p: null]], r2: 1, n: 12]
        lm(5 + 0 * all.x, all.x) => [terms: [intercept: [estimate: 5, se: 0, t: null, p: null], all.x: [estimate: 0, se: 0, t: null, p: null]], r2: null, n: 12]
        lm(a.y, a.x, where = a.x < 12) => [terms: [intercept: [estimate: 0.25, se: null, t: null, p: null], a.x: [estimate: 0.25, se: null, t: null, p: null]], r2: 1, n: 2]
        ",
    );
    for test in ["ttest(all.x, by = all.s)", "chisq(all.g, all.s)", "lm(all.x, all.y, all.s)"] {
        assert_eq!(answer(test, ["", ""]), "null");
    }
}

#[test]
fn the_plan_lists_the_sums_behind_each() {
    let plan = plan(&job(&["ttest(a.x, by = a.s)", "chisq(a.g, a.s)", "lm(a.x, a.y)"], 1));
    let sums = [
        "sum of squares behind `ttest",
        "each pair of labels behind `chisq",
        "the terms behind `lm",
    ];
    for (disclosure, sums) in plan.disclosures().iter().zip(sums) {
        assert!(disclosure.operands.concat().contains(sums), "{disclosure:?}");
    }
}

#[test]
fn a_misused_test_is_refused() {
    check_refusals(
        "
        ttest(a.x) | exactly two labels
        ttest(a.x, by = a.g) | exactly two labels | by = g == 'b'
        ttest(a.x, by = [a.s, a.x > 1]) | one column
        chisq(a.g, a.x) | category or a condition
        chisq(a.g, a.s, by = a.x > 1) | takes no `by` | where
        lm(a.x, a.y, by = a.s) | takes no `by`
        lm(a.g, a.x) | a category is not a number
        lm(a.x, intercept)¶[let]¶intercept = 'a.y' | named `intercept` | rename
        lm(a.x, month(a.d + 30 * a.x)) | past the limit of 64
        2 * ttest(a.x, by = a.s) | figures of a test or model | by itself
        sum(lm(a.x, a.y)) | figures of a test or model
        ",
    );
}

#[test]
fn a_missing_function_is_never_corrected_to_another_statistic() {
    let remedy = |name: &str| refusal(&job(&[&format!("{name}(a.x)")], 1));
    for name in [
        "glm",
        "lmer",
        "rlm",
        "nlm",
        "ztest",
        "ftest",
        "ttest_rel",
        "mode",
        "mad",
        "sem",
        "gmean",
        "wmean",
        "cumsum",
        "varp",
        "stddev_pop",
        "log10",
        "log1p",
        "logit",
        "expm1",
        "anova",
        "countif",
        "sumsq",
        "sort",
        "rank",
        "pcorr",
        "day",
        "qcut",
    ] {
        assert!(!remedy(name).contains("did you mean"), "{}", remedy(name));
    }
    for (slip, meant) in [
        ("meen", "mean"),
        ("medain", "median"),
        ("stdev", "stddev"),
        ("smu", "sum"),
        ("TTEST", "ttest"),
    ] {
        assert!(remedy(slip).contains(&format!("did you mean `{meant}`")), "{}", remedy(slip));
    }
}

//! Small groups in tables of several columns, in tests and in models.

use hushmath_job::{Exposure, Job};

use super::{ROWS, answer_and_reply, job};

/// The first of some outputs under a `min_count` of 3.
fn first(outputs: &[&str], rows: [&str; 2]) -> String {
    answer_and_reply(&job(outputs, 3), rows).0
}

/// So many copies of each row, of which `b` has the last.
fn repeated(rows: &[(usize, &str)]) -> [String; 2] {
    let mut files: Vec<String> =
        rows.iter().map(|(count, row)| format!("{row}\n").repeat(*count)).collect();
    let last = files.pop().unwrap();
    [files.concat(), last]
}

#[test]
fn a_margin_hides_a_second_cell_in_its_own_row_or_column() {
    let [a, b] = repeated(&[
        (5, "1,,a,f,"),
        (1, "1,,a,m,"),
        (4, "1,,b,f,"),
        (6, "1,,b,m,"),
        (3, "1,,c,f,"),
        (7, "1,,c,m,"),
    ]);
    let table = |margins: &[&str]| {
        let table = first(&[&["sum(all.x, by = [all.g, all.s])"], margins].concat(), [&a, &b]);
        table
            .replace("withheld", "_")
            .replace(['[', ']', ':', ',', 'f', 'm'], "")
            .replace("  ", " ")
    };
    assert_eq!(table(&[]), "a 5 _ b 4 6 c 3 7");
    assert_eq!(table(&["mean(all.x, by = all.g)"]), "a _ _ b 4 6 c 3 7");
    assert_eq!(table(&["mean(all.x, by = all.s)"]), "a 5 _ b 4 _ c 3 7");
    assert_eq!(table(&["ttest(all.x, by = all.s)"]), "a 5 _ b 4 _ c 3 7");
    assert_eq!(table(&["sum(all.x)"]), "a 5 _ b 4 6 c _ 7");
    assert_eq!(table(&["sum(all.x, by = [all.s, all.g])"]), "a 5 _ b 4 6 c 3 7");
}

#[test]
fn finer_intervals_subdivide_coarser_ones() {
    let [a, b] =
        repeated(&[(1, "10,,a,,2023-11-05"), (4, "20,,a,,2023-12-31"), (3, "30,,a,,2024-01-01")]);
    let months =
        first(&["sum(all.x, by = month(all.d))", "sum(all.x, by = year(all.d))"], [&a, &b]);
    assert!(months.contains("2023-12: withheld, 2024-01: 90"), "{months}");
    let bands = |outer| first(&["sum(all.x, by = cut(all.x, [15, 25]))", outer], [&a, &b]);
    assert_eq!(
        bands("sum(all.x, by = cut(all.x, [25]))"),
        "[<15: withheld, [15,25): withheld, >=25: 90]"
    );
    assert_eq!(
        bands("sum(all.x, by = cut(all.x, [26]))"),
        "[<15: withheld, [15,25): 80, >=25: 90]"
    );
}

#[test]
fn a_test_with_one_small_cell_sends_nothing_of_any() {
    for test in [
        "ttest(all.x, by = all.x > 25)",
        "chisq(all.g, all.s)",
        "lm(all.y, all.x, cut(all.x, [12]))",
        "lm(all.y, all.x, cut(all.x, [26]))",
        "lm(all.y, all.x, where = all.x > 25)",
        "lm(all.y, all.x > 25)",
    ] {
        assert_eq!(answer_and_reply(&job(&[test], 3), ROWS), ("withheld".into(), vec![]), "{test}");
    }
    assert!(first(&["lm(all.y, all.x, all.g, all.s)"], ROWS).ends_with("n: 12]"));
}

#[test]
fn a_t_test_is_withheld_if_a_total_would_show_the_rows_that_it_leaves_out() {
    let [a, b] = repeated(&[(3, "1,,a,f,"), (1, "9,,a,,"), (3, "2,,a,m,")]);
    assert!(first(&["ttest(all.x, by = all.s)"], [&a, &b]).starts_with("[difference: -1"));
    assert_eq!(first(&["ttest(all.x, by = all.s)", "sum(all.x)"], [&a, &b]), "withheld");
}

#[test]
fn groups_that_depend_on_a_withheld_value_are_withheld() {
    let few = "\n[let]\nfew = 'min(all.x, where = all.x > 25) - 10'";
    for by in ["all.x > few", "cut(all.x - few, [0])", "coalesce(cut(all.x - few, [0]), all.s)"] {
        for output in [format!("sum(count(all.x, by = {by}))"), format!("sum(present({by}))")] {
            assert_eq!(first(&[&(output.clone() + few)], ROWS), "withheld", "{output}");
        }
    }
    assert_eq!(first(&[&format!("sum(cut(all.x - few, [0]) == '<0'){few}")], ROWS), "withheld");
}

#[test]
fn whatever_can_make_a_small_group_brings_the_default_count() {
    let min_count = |output| {
        let text = job(&[output], 1).replace("min_count = 1", "");
        Job::parse("job", &text).unwrap().min_count()
    };
    assert_eq!(min_count("chisq(a.g, a.s)"), 5);
    assert_eq!(min_count("lm(a.x, a.g)"), 5);
    assert_eq!(min_count("sum(sum(a.x, by = key, where = a.x > 9))"), 5);
    assert_eq!(min_count("sum(sum(a.x, by = key))"), 1);
}

#[test]
fn the_plan_warns_of_just_the_groups_that_are_not_withheld() {
    let warns = |output| {
        crate::plan(&job(&[output], 3)).disclosures()[0].exposures.contains(&Exposure::SmallGroups)
    };
    assert!(warns("lm(all.x, all.g, all.s)") && warns("lm(all.x, all.g, all.x > 5)"));
    assert!(!warns("lm(all.x, all.g)") && !warns("lm(all.x, all.x > 5)"));
    assert!(!warns("mean(round(all.y / (all.x + 1), 2), by = all.g)"));
    assert!(warns("mean(round(coalesce(all.y / 3, 0) * 7, 2) * all.x, by = all.g)"));
}

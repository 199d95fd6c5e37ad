//! Rounded formulas at the positions of a join, and by key.

use super::{FILES, answer, job, withholding};
use crate::refusal;

#[test]
fn a_formula_counts_only_where_its_party_has_the_key() {
    for (expression, expected) in [
        ("dot(round(100 / a.x, 1), b.y)", "9.95"),
        ("dot(round(ratio, 1), b.y)\n[let]\nratio = '100 / a.x'", "9.95"),
        ("sum(round(exp(a.x / 10))) + 0 * dot(a.x, b.y)", "85"),
        ("count(round(log(a.gap), 2), where = not present(b.key))", "1"),
        ("sum(round(10 / coalesce(a.gap, 3)) * b.y)", "-15.5"),
        ("sum(round((coalesce(a.gap, 5) + 9) / sum(a.x), 2)) + 0 * dot(a.x, b.y)", "0.43"),
        ("dot(round(a.x / mean(a.x), 1), b.y)", "5"),
        ("sum(round(all.x / 4) * b.y)", "26"),
    ] {
        assert_eq!(answer(&job(expression), &FILES), expected, "{expression}");
    }
}

#[test]
fn a_formula_takes_values_by_key_and_goes_into_them() {
    let each = "round(sum(m.cost, by = key) / count(m.cost, by = key), 1)";
    for (expression, expected) in [
        (&*format!("dot({each}, a.x)"), "168"),
        (&format!("count({each}, where = present(a.key))"), "2"),
        ("dot(sum(round(sqrt(m.cost), 1), by = key), a.x)", "208"),
    ] {
        assert_eq!(answer(&job(expression), &FILES), expected, "{expression}");
    }
}

#[test]
fn rounding_does_not_hide_a_where_by_key_from_min_count() {
    let text = job("sum(round(sum(m.cost, by = key, where = m.cost > 20) / 10))");
    assert_eq!(answer(&text, &FILES), "5");
    assert_eq!(answer(&withholding(&text, 2), &FILES), "withheld");
}

#[test]
fn rounding_takes_no_row_out_of_a_join() {
    assert!(refusal(&job("sum(round(a.x / b.y))")).contains("mixes the values of several parties"));
    let rows = job("round(1 / a.x, 2)\nz = 'dot(a.x, b.y)'");
    assert!(refusal(&rows).contains("only aggregates leave a join"));
}

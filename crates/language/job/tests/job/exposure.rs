//! How outputs can expose rows, however they are spelt.

use hushmath_job::Exposure::{self, EveryRow, Extreme, SingleRows, SmallGroups, WeightedRows};

use crate::{comparing, job, plan};

/// Checks a job that withholds nothing.
#[track_caller]
fn check(expected: &[Exposure], expressions: &[&str]) {
    check_with(1, expected, expressions);
}

/// The usual job, in which `a` also has a flag and a score of three values, and `c` one row.
#[track_caller]
fn check_with(min_count: u64, expected: &[Exposure], expressions: &[&str]) {
    let more = "columns.flag = { min = 0, max = 1 }\ncolumns.score = { min = 1, max = 3 }";
    for expression in expressions {
        let text = format!("min_count = {min_count}\n{}", comparing(&job(expression)))
            .replace("columns.gap", &format!("{more}\ncolumns.gap"))
            .replace("max_rows = 1000", "max_rows = 1");
        assert_eq!(plan(&text).disclosures()[0].exposures, expected, "{expression}");
    }
}

#[test]
fn totals_of_whole_columns_expose_nothing() {
    check(
        &[],
        &[
            "sum(all.x) * count(a.team)",
            "mean(a.gap) / stddev(b.x)",
            "sum(a.x + 2 * b.x) > sum(a.score)",
            "sum(a.x * sum(b.x))",
            "sum(a.x, where = a.x >= -100)",
            "poly(concat(1, 2), sum(a.x))",
            "sum(a.x)\n[let]\nunused = 'max(a.x) / a.x'",
        ],
    );
}

#[test]
fn a_condition_inside_an_aggregate_can_leave_a_small_group() {
    check(
        &[SmallGroups],
        &[
            "sum(b.x, where = a.x == 67)",
            "sum(b.x * (a.x == 67))",
            "sum(b.x * w)\n[let]\nw = 'a.x == 67'",
            "2 * m\n[let]\nm = 'n'\nn = 'mean(b.x * (a.x == 67))'",
            "sum(if(a.x == 67, b.x, 0))",
            "dot(b.x, a.x == 67)",
            "matmul(transpose(a.x == 67), b.x)",
            "sum(abs(a.x - 66) - abs(a.x - 67))",
            "count(a.x, by = a.team)",
            "sum(b.x * (a.team != 'ops'))",
            "sum(b.x * a.flag)",
            "count(a.x, where = a.flag)",
            "sum(a.flag)",
            "sum(b.x * (a.score != 2))",
            "sum(b.x * (a.score - 1) * (a.score - 3))",
            "sum(b.x + 0 * a.gap)",
            "sum(a.x > b.x) / 2",
            "sqrt(sum(concat(a.x > 0, b.x)))",
            "max(sum(a.x, by = a.team))",
        ],
    );
}

#[test]
fn min_count_covers_where_and_by_but_no_other_condition() {
    check_with(
        5,
        &[],
        &[
            "sum(b.x, where = a.x == 67)",
            "var(a.gap, by = b.team) - var(a.gap)",
            "count(a.x > 5, where = a.flag)",
            "sum(a.x * s)\n[let]\ns = 'sum(b.x, where = b.x > 1)'",
        ],
    );
    check_with(
        5,
        &[SmallGroups],
        &[
            "sum(b.x * (a.x == 67), by = a.team)",
            "sum(b.x * a.flag, where = a.x > 0)",
            "sum(b.x, where = a.x == 67) + sum(b.x * (a.x == 67))",
            "s + sum(a.x, by = a.team)\n[let]\ns = 'sum(if(a.x == 67, b.x, 0))'",
            "sum(b.x + 0 * a.gap) + count(a.x, where = a.flag)",
            "matmul(transpose(a.x == 67), b.x) + count(a.x, where = a.flag)",
        ],
    );
    check_with(5, &[WeightedRows], &["dot(a.gap, b.x, by = a.team)"]);
    check_with(5, &[Extreme], &["min(a.x, by = a.team)", "median(all.x, by = all.team)"]);
}

#[test]
fn a_product_or_a_high_power_inside_an_aggregate_weighs_rows() {
    check(
        &[WeightedRows],
        &[
            "dot(a.x, b.x)",
            "corr(a.x, b.x)",
            "sum(a.x^30)",
            "sum(b.x * poly(concat(6, -5, 1), a.x))",
        ],
    );
}

#[test]
fn an_extreme_is_a_single_row_s_value() {
    check(
        &[Extreme],
        &["max(a.x)", "-min(all.x) / 2", "max(a.gap) > 5", "concat(1, max(a.x + b.x))"],
    );
    check(&[SingleRows, Extreme], &["argmax(a.x)", "argmin(all.x)", "max(c.salary)"]);
    check(
        &[Extreme],
        &["median(a.x)", "median(a.x + b.x)", "m / 2\n[let]\nm = 'quantile(all.x, 0.1)'"],
    );
    check(&[Extreme, SmallGroups], &["min(a.x, by = a.team)", "median(all.x, by = all.team)"]);
}

#[test]
fn rows_that_are_taken_one_by_one_can_leave_in_any_shape() {
    check(
        &[SingleRows],
        &[
            "poly(a.x, 1000)",
            "poly(a.x, 0)",
            "poly(a.x, 1 / 3)",
            "matmul(transpose(a.x), concat(0, 0, 1, 0, 0, 0, 0, 0))",
            "sum(first)\n[let]\nfirst = 'matmul(matrix(concat(1), 0, 0, 0, 0, 0, 0, 0), b.x)'",
            "sum(c.salary)",
        ],
    );
    check(&[EveryRow, SingleRows], &["matmul(concat(1), transpose(a.x))"]);
}

#[test]
fn a_column_leaves_as_an_output_or_as_an_operand() {
    check(
        &[EveryRow],
        &["a.x * b.x", "a.x > 0", "concat(1, a.x)", "transpose(matrix(a.x, 1))", "sqrt(a.x) > 3"],
    );
}

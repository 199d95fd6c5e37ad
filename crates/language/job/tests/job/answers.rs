//! Rules of the language, each with an answer that can be worked out on paper.

use hushmath_job::{Protocol, RunError};

use crate::{FILES, comparing, job, plan, run, show, showing_all, tables};

fn check(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let outputs = run(&showing_all(&comparing(&job(expression))), &FILES);
        assert_eq!(show(&outputs[0].1), *expected, "{expression}");
    }
}

#[test]
fn operators_bind_as_in_mathematics() {
    check(&[
        ("-2^2 + 2^3^2 - 10 - 1", "497"),
        ("1 + 6 / 4 * 2", "4"),
        ("not 1 > 2 and 0 or 1 == 1.0", "1"),
        ("1_000 * .5e-1 + +1", "51"),
    ]);
}

#[test]
fn aggregates_of_too_few_rows() {
    check(&[
        ("sum(a.x, where = a.x > 50)", "0"),
        ("mean(a.x, where = a.x > 50)", "null"),
        ("min(a.x, where = a.x > 50)", "null"),
        ("argmax(all.x, where = all.x > 50)", "null"),
        ("var(a.x, where = a.x == 3)", "null"),
        ("linreg(b.x, a.x, 2 * a.x)", "null"),
        ("sqrt(sum(a.x) - 15)", "null"),
    ]);
}

#[test]
fn quantiles_interpolate_between_rows() {
    check(&[
        ("median(a.x)", "3"),
        ("median(all.x)", "2"),
        ("quantile(all.x, 1 / 4)", "0.75"),
        ("concat(quantile(b.x, 0), quantile(b.x, 1), quantile(b.x, 0.9))", "[-4, 9, 6.2]"),
        ("quantile(c.salary, p)\n[let]\np = '0.000000001'", "600.0000003"),
        ("median(a.gap, by = a.team)", "[eng: 20, ops: null, sales: 5]"),
        ("median(a.x - b.x, where = a.x > 0)", "4"),
        ("sum(a.x > median(all.x))", "3"),
    ]);
}

#[test]
fn missing_cells_spread_by_row_and_are_left_out_of_aggregates() {
    check(&[
        ("a.gap * b.x", "[15, null, -120, 45, null]"),
        ("if(a.x < 0, 1, a.gap)", "[10, 1, 30, 5, null]"),
        ("count(a.x, where = a.gap >= 0)", "3"),
        ("argmin(a.gap)", "4"),
        ("mean(a.gap, by = a.team)", "[eng: 20, ops: null, sales: 5]"),
    ]);
}

#[test]
fn by_results_meet_label_by_label_whatever_order_the_parties_declare() {
    let lets = "[let]\nours = 'sum(a.x, by = a.team)'\ntheirs = 'sum(b.x, by = b.team)'";
    check(&[
        (&format!("ours * theirs\n{lets}"), "[eng: -20, ops: 18, sales: 4]"),
        (&format!("dot(ours, theirs)\n{lets}"), "2"),
        (&format!("sum(ours, where = theirs < 0)\n{lets}"), "10"),
        (&format!("matrix(theirs, ours)\n{lets}"), "[[2, 2], [-2, 10], [9, 2]]"),
    ]);
}

#[test]
fn a_matrix_is_as_wide_as_the_data_makes_it() {
    let outer = "matmul(concat(1, 2), transpose(c.salary))";
    check(&[
        (&format!("{outer} + sum(a.x)"), "[[614, 914], [1214, 1814]]"),
        (&format!("matmul(transpose(concat(1, 1)), {outer} + 1)"), "[[1802, 2702]]"),
    ]);
}

#[test]
fn powers_of_rounded_roots_keep_their_digits() {
    check(&[
        ("(sqrt(2) + sqrt(3))^2", "9.8989794855663562"),
        ("(sqrt(2) + sqrt(3))^4001 * (sqrt(3) - sqrt(2))^4000", "3.1462643699419723"),
    ]);
}

#[test]
fn rows_that_do_not_pair_have_no_answer() {
    let plan = plan(&job("dot(a.x, c.salary)"));
    let error = plan.run_clear(&tables(&plan, &FILES)).unwrap_err();
    assert!(matches!(error, RunError::Unpaired(_)));
    assert!(error.to_string().contains("`a` has 5 and `c` has 2"), "{error}");
    assert!(plan.check_row_counts(&[Some(5), Some(1), None]).is_ok());
}

#[test]
fn the_manual_s_sample_job_plans() {
    let page = include_str!("../../../../../docs/jobs.md");
    let sample = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let plan = plan(sample);
    assert!(plan.protocols().contains(&Protocol::Spdz));
    assert_eq!(plan.job().warnings(), Vec::<String>::new());
}

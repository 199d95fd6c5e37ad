//! What a join refuses, and what it then says.

use super::{job, withholding, without_join};
use crate::refusal;

fn assert_refused(text: &str, wanted: &[&str]) {
    let message = refusal(text);
    for wanted in wanted {
        assert!(message.contains(wanted), "`{wanted}` is not in: {message}");
    }
}

#[test]
fn only_aggregates_leave_a_join() {
    for expression in [
        "a.x * b.y",
        "a.x",
        "present(a.key) * 0",
        "concat(1, b.y)",
        "matrix(a.x, a.gap)",
        "argmax(a.x)",
        "argmin(all.x, where = all.x > 0)",
        "sum(a.x / b.y)",
        "sqrt(a.x)",
        "poly(a.x, 2)",
        "sum(matmul(matrix(c.x, c.x), a.x))",
        "matmul(a.x, transpose(b.y))",
        "sum(a.x, by = key)",
    ] {
        let text = job(&format!("{expression}\nz = \"dot(a.x, b.y)\""));
        assert_refused(&text, &["only aggregates leave a join"]);
    }
    assert_eq!(super::answer(&job("c.x\nz = \"dot(a.x, b.y)\""), &super::FILES), "[7, 8, 9]");
}

#[test]
fn a_where_by_key_is_refused_where_min_count_would_not_see_it() {
    let visits = "count(m.cost, where = m.kind == 'visit', by = key)";
    for (expression, wanted) in [
        ("sum(sum(a.x, where = a.gap > 0, by = key))", "give the `where` to the aggregate around"),
        (&format!("matmul(transpose({visits}), {visits})"), "use `dot`"),
    ] {
        assert_refused(&super::withholding(&job(expression), 2), &[wanted]);
    }
}

#[test]
fn matmul_does_not_cross_a_join() {
    assert_refused(&job("matmul(transpose(a.x), b.y)"), &["across a join", "use `dot`"]);
}

#[test]
fn a_paired_concatenation_cannot_be_asked_for_its_keys() {
    for expression in [
        "count(b.key, where = present(all.x))",
        "count(b.key, where = not present(concat(a.key, c.key)))",
        "sum(coalesce(all.x, b.y))",
        "sum(coalesce(all.x, 0) * b.y)",
        "sum(present(all.x + coalesce(b.y, 0)))",
        "sum(b.y * has)\n[let]\nhas = \"present(all.x)\"",
    ] {
        assert_refused(&job(expression), &["whether a concatenation has a key", "ask each member"]);
    }
}

#[test]
fn several_rows_a_key_do_not_pair_and_the_refusal_shows_the_rewrite() {
    for (expression, rewrite) in [
        ("dot(a.x, m.cost * 2)", "`sum(m.cost * 2, by = key)`"),
        ("sum(m.cost + a.x)", "`sum(m.cost, by = key)`"),
        ("sum(a.x, where = m.cost > 5)", "`max(m.cost > 5, by = key)`"),
        ("sum(a.x, by = m.kind)", "`where = max(m.kind == 'drug', by = key)`"),
        ("sum(paid, where = m.key)\n[let]\npaid = \"m.cost\"", "`sum(paid, by = key)`"),
    ] {
        assert_refused(&job(expression), &["`m` has up to 4 rows a key", rewrite]);
        assert_refused(&without_join(&job(expression)), &[rewrite]);
    }
}

#[test]
fn by_key_takes_four_aggregates_of_one_party_s_rows() {
    for (expression, wanted) in [
        ("mean(m.cost, by = key)", "round(sum(m.cost, by = key) / count(m.cost, by = key), 2)"),
        ("median(m.cost, by = key)", "only `sum`, `count`, `min` and `max`"),
        ("quantile(m.cost, 0.5, by = key)", "only `sum`, `count`, `min` and `max`"),
        ("sum(sum(a.x * b.y, by = key))", "needs the rows of one party"),
        ("sum(sum(m.cost, where = a.x > 1, by = key))", "in the aggregate around it"),
        ("sum(m.cost * sum(a.x), by = key)", "cannot use another party's values"),
        ("sum(m.cost^19, by = key)", "past the limit of 126"),
        ("poly(sum(m.cost, by = key), 2)", "cannot be taken one by one"),
        ("sum(a.x, where = key)", "only in `by = key`"),
        ("sum(a.x, by = a.key)", "write `by = key`"),
        ("m.cost\nz = \"dot(a.x, m.key)\"", "a party uploads only one of those"),
        ("median(concat(m.cost * 9, b.y))\nz = \"dot(a.x, m.key)\"", "uploads only one of those"),
        ("coalesce(mean(a.x), sum(a.x))", "a secret step cannot follow"),
        ("count(coalesce(a.ward, 1))", "mixes labels and numbers"),
    ] {
        assert_refused(&job(expression), &[wanted]);
    }
    let step = |n: usize| format!("s{} = \"max(sum(m.cost > s{n}, by = key))\"\n", n + 1);
    let lets: String = (0..17).map(step).collect();
    assert_refused(&job(&format!("s17\n[let]\ns0 = \"0\"\n{lets}")), &["the limit of 16"]);
}

#[test]
fn a_dataset_has_no_rows_by_key() {
    for expression in ["sum(sum(m.cost, by = key))", "count(m.key)"] {
        let text = without_join(&job(expression)).replace("\"prefhe\"", "\"she\"");
        let text = text.replace("max_keys", "dataset = \"claims\"\nmax_keys");
        assert_refused(&text, &["a dataset has no local step"]);
    }
}

#[test]
fn a_party_without_a_key_pairs_with_nobody() {
    let keyless = |expression| job(expression).replace("5\nkey = [\"id\"]", "1");
    assert_refused(&keyless("dot(a.x, c.x)"), &["`c` has no key, so a join pairs it with nobody"]);
    assert_refused(&keyless("sum(c.key)"), &["give the party a key"]);
    assert_refused(&keyless("sum(c.x, by = key)"), &["`c` has none"]);
    assert_refused(
        &keyless("1").replace("max_rows = 1\n", "max_rows = 1\nmax_keys = 1\n"),
        &["needs a key"],
    );
}

#[test]
fn settings_that_contradict_each_other() {
    let changed = |from: &str, to: &str| job("1").replace(from, to);
    assert_refused(&changed("max_keys = 7", "max_keys = 21"), &["from 1 to 20"]);
    assert_refused(&changed("rows_per_key = 4", "rows_per_key = 0"), &["from 1 to 20"]);
    let few = changed("0\nmax_rows = 20\nmax_keys = 7", "9\nmax_rows = 20\nmax_keys = 2");
    assert_refused(&few, &["can never have `min_rows` rows"]);
    assert_refused(&crate::job("1").replace("position", "join"), &["no party has one"]);
}

#[test]
fn a_join_has_a_limit_on_its_positions_and_cells() {
    let large = |rows: &str| job("dot(a.x, b.y)").replace("max_rows = 6", rows);
    assert_eq!(crate::plan(&large("max_rows = 19999992")).join().unwrap().positions(), 20_000_000);
    assert_refused(&large("max_rows = 19999993"), &["limit of 20 million positions"]);
    let more: String = (0..3).map(|n| format!("columns.c{n} = {{ min = 0, max = 1 }}\n")).collect();
    let wide = large("max_rows = 19000000").replace("columns.gap", &(more + "columns.gap"));
    assert_refused(&wide, &["the 6 columns of `a` pass the limit of 100 million cells"]);
}

#[test]
fn only_three_protocols_join() {
    let under = |protocol: &str| job("dot(a.x, b.y)").replace("prefhe", protocol);
    for protocol in ["prefhe-aes", "prefhe-sgx", "spdz", "she"] {
        let cause =
            format!("protocol {protocol} cannot join; these can: prefhe, prefhe-lite, mkbfv");
        assert_refused(&under(protocol), &[&cause]);
    }
    let names: Vec<_> = crate::plan(&under("mkbfv")).protocols().iter().map(|p| p.name()).collect();
    assert_eq!(names, ["prefhe", "prefhe-lite", "mkbfv"]);
    assert_refused(&withholding(&under("mkbfv"), 5), &["min_count = 1", "prefhe or prefhe-lite"]);
}

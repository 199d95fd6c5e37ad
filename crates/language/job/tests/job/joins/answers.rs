//! What aggregates over a join come to.

use super::{FILES, answer, job, without_join};

/// A further output, so that every party is joined whatever the first one names.
const PAIRS_ALL: &str = "\nz = \"sum(a.x * b.y * c.x * m.key)\"";

/// Checks each case by itself, and beside an output that joins all parties.
fn assert_answers(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        assert_eq!(answer(&job(expression), &FILES), *expected, "{expression}");
        let joined = job(&format!("{expression}{PAIRS_ALL}"));
        assert_eq!(answer(&joined, &FILES), *expected, "{expression}, joined");
    }
}

#[test]
fn an_aggregate_ranges_over_the_keys_of_the_parties_that_it_names() {
    assert_answers(&[
        ("dot(a.x, b.y)", "125"),
        ("sum(a.x - b.y)", "66.5"),
        ("mean(a.x)", "25"),
        ("sum(a.x + 1)", "104"),
        ("sum(coalesce(a.gap, 0) + 1)", "6"),
        ("sum(coalesce(a.x, 0) + coalesce(b.y, 0) + 1)", "103.5"),
        ("count(coalesce(a.key, b.key))", "5"),
        ("count(coalesce(a.key, b.key, c.key, m.key, 0))", "7"),
        ("count(a.key, where = present(b.key))", "2"),
        ("sum(a.x, where = not present(b.key))", "30"),
        ("count(present(a.key), where = not present(b.key))", "2"),
        ("count(1, where = not present(a.gap))", "1"),
        ("count(1, where = not present(a.gap) or b.y > 99)", "2"),
        ("sum(a.x, where = a.x < 15 or b.y > 1.7)", "50"),
        ("sum(if(present(b.key), b.y, a.x))", "28.5"),
        ("sum(coalesce(a.x, max(a.x)) + coalesce(b.y, 0))", "138.5"),
        ("sum(all.x)", "124"),
        ("count(all.key)", "14"),
    ]);
}

#[test]
fn empty_positions_count_in_no_aggregate() {
    assert_answers(&[
        ("min(coalesce(a.x, 0))", "10"),
        ("min(coalesce(a.x, 3) + coalesce(c.x, 3))", "11"),
        ("max(coalesce(b.y, 50))", "2"),
        ("median(coalesce(a.x, 0))", "25"),
        ("median(coalesce(a.x, c.x, 0))", "15"),
        ("median(all.x)", "10"),
        ("var(coalesce(c.x, 0))", "1"),
        ("linreg(coalesce(c.x, 0), coalesce(b.key, 0))", "[9, -4]"),
        ("mean(b.y, by = a.ward)", "[east: 1.5, west: 2]"),
        ("count(coalesce(b.y, 0), by = a.ward)", "[east: 2, west: 2]"),
        ("matmul(transpose(matrix(a.x, 1)), a.x)", "[3000, 100]"),
    ]);
}

#[test]
fn each_member_of_a_concatenation_pairs_over_its_own_keys() {
    assert_answers(&[
        ("dot(all.x, b.y)", "99"),
        ("count(all.x, where = present(b.key))", "4"),
        ("count(all.x, where = not present(b.key))", "3"),
        ("count(coalesce(b.y, 0), where = all.x > 0)", "7"),
        ("count(coalesce(b.y, 0), where = present(concat(a.gap, c.x)) or 1)", "7"),
        ("sum(coalesce(b.y, 1) * all.x * all.x)", "4909"),
        ("sum(sum(m.cost, by = key), by = all.ward)", "[east: 12, west: 16, north: 0]"),
    ]);
}

#[test]
fn coalesce_merges_categories_and_present_takes_them() {
    assert_answers(&[
        ("sum(present(b.ward))", "2"),
        ("count(1, by = coalesce(b.ward, a.ward))", "[west: 2, north: 1, east: 2]"),
        ("sum(a.x, by = coalesce(b.ward, 'none'))", "[west: 40, north: 0, none: 60]"),
        ("count(b.y, where = coalesce(b.ward, 'none') == 'none')", "1"),
    ]);
}

#[test]
fn present_and_coalesce_need_no_join_and_take_finished_values() {
    for (expression, expected) in [
        ("present(a.gap)", "[1, 0, 1, 1]"),
        ("coalesce(a.gap, 0.5)", "[1, 0.5, -3, 4]"),
        ("present(a.gap > 0 or a.x > 15)", "[1, 1, 1, 1]"),
        ("coalesce(a.gap > 0 and a.x > 15, 7)", "[0, 7, 0, 1]"),
        ("a.key", "[1, 1, 1, 1]"),
        ("coalesce(max(a.x, where = a.x > 99), -1)", "-1"),
        ("coalesce(mean(a.x, where = a.x > 99), mean(a.x), 0)", "25"),
        ("present(mean(a.x, where = a.x > 99))", "0"),
        ("if(present(mean(a.x)), 1, 2)", "1"),
    ] {
        assert_eq!(answer(&without_join(&job(expression)), &FILES), expected, "{expression}");
    }
}

#[test]
fn by_key_gives_a_row_for_every_key() {
    for (expression, expected) in [
        ("sum(m.cost, by = key)", "[12, 0, 8, 50]"),
        ("count(m.cost, by = key)", "[2, 0, 3, 1]"),
        ("count(m.kind, by = key)", "[2, 1, 3, 1]"),
        ("min(m.cost, by = key)", "[5, null, -2, 50]"),
        ("max(m.cost, where = m.kind == 'visit', by = key)", "[7, null, 1, null]"),
        ("max(m.kind == 'drug', by = key)", "[1, 0, 1, 1]"),
        ("m.key", "[1, 1, 1, 1]"),
        ("argmax(sum(m.cost, by = key))", "4"),
        ("sum(a.gap, by = key)", "[1, 0, -3, 4]"),
        ("max(a.gap, where = a.x > 10, by = key)", "[null, null, -3, 4]"),
        ("sum(concat(m.cost, c.x), by = key)", "[12, 0, 8, 50, 7, 8, 9]"),
        ("count(m.cost, where = m.cost > median(sum(m.cost, by = key)), by = key)", "[0, 0, 0, 1]"),
        ("m.cost * count(m.key)", "[20, 28, null, 4, -8, 36, 200]"),
    ] {
        let found = answer(&without_join(&job(expression)), &FILES);
        let sorted = |text: &str| {
            let mut cells: Vec<&str> = text.trim_matches(['[', ']']).split(", ").collect();
            // The rows of one key have no order.
            cells.sort_by_key(|cell| expression.starts_with("m.cost").then_some(*cell));
            cells.join(", ")
        };
        assert_eq!(sorted(&found), sorted(expected), "{expression}");
    }
}

#[test]
fn rows_by_key_pair_like_any_column() {
    assert_answers(&[
        ("dot(a.x, sum(m.cost, by = key))", "440"),
        ("mean(max(m.cost, by = key), where = a.x > 0)", "8"),
        ("count(m.key, where = not present(a.key))", "1"),
        ("dot(sum(a.x, by = key), count(m.kind, by = key))", "170"),
        ("mean(m.cost, by = m.kind)", "[drug: 15.5, visit: 4]"),
        ("median(m.cost)", "6"),
        ("dot(a.x, sum(m.cost, by = key) * 6 > sum(m.cost))", "10"),
        ("dot(a.x, coalesce(max(m.cost, by = key), -sum(m.cost)))", "-3070"),
    ]);
}

#[test]
fn a_total_of_any_size_can_enter_rows_by_key() {
    let expression = "dot(a.x, count(m.cost, by = key) * (0 - sum(m.cost))^31) / 70^31";
    assert_eq!(answer(&job(expression), &FILES), "-140");
}

#[test]
fn a_party_may_bring_no_rows() {
    let files = [FILES[0], "id,y,ward\n", FILES[2], "id,cost,kind\n"];
    let expression = "concat(sum(coalesce(b.y, a.x)), max(b.y), dot(a.x, m.key * max(m.cost)))";
    assert_eq!(answer(&job(expression), &files), "[100, null, 0]");
    let expression = "dot(a.x, coalesce(m.key, max(sum(m.cost, by = key)), 3))";
    assert_eq!(answer(&job(expression), &files), "300");
}

#[test]
fn without_a_join_rows_by_key_need_the_same_keys() {
    let text = without_join(&job("a.x * sum(m.cost, by = key)"));
    let with_last = |key: &str| FILES[3].replace("k7", key);
    assert_eq!(
        answer(&text, &[FILES[0], FILES[1], FILES[2], &with_last("k2")]),
        "[120, 1000, 0, 320]"
    );
    let plan = crate::plan(&text);
    for key in ["k7", "k1"] {
        let tables = crate::tables(&plan, &[FILES[0], FILES[1], FILES[2], &with_last(key)]);
        let error = plan.run_clear(&tables).unwrap_err().to_string();
        assert!(error.contains(r#"align = "join""#), "{error}");
    }
}

#[test]
fn exact_keys_keeps_spellings_apart() {
    assert_eq!(answer(&format!("exact_keys = true\n{}", job("dot(a.x, b.y)")), &FILES), "80");
}

#[test]
fn a_declared_name_wins_over_key() {
    assert_eq!(
        answer(&job("sum(a.x, by = key)\n[let]\nkey = \"a.ward\""), &FILES),
        "[east: 40, west: 60]"
    );
    let text = job("sum(a.key) + sum(all.key)")
        .replace("columns.gap = {", "columns.key = { header = \"gap\",");
    assert_eq!(answer(&text, &FILES), "4");
}

#[test]
fn a_party_may_bring_only_its_keys() {
    let only_keys = |expression| {
        let text = job(expression);
        let lines = text.lines().filter(|line| !line.starts_with("columns."));
        lines.collect::<Vec<_>>().join("\n")
    };
    let text = only_keys("concat(dot(a.key, b.key), count(m.key, where = present(a.key)))");
    assert_eq!(answer(&text, &FILES), "[2, 3]");
    let canonical = crate::plan(&text).job().canonical();
    assert_eq!(hushmath_job::Job::from_canonical(&canonical).unwrap().canonical(), canonical);
    let tall = only_keys("1").replace("max_rows = 8", "max_rows = 100000001");
    assert!(crate::refusal(&tall).contains("100 million cells"));
}

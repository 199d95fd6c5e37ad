//! Small groups in joins, and where keys count in place of rows.

use super::{FILES, answer, job, withholding};

fn assert_answers(min_count: u64, files: &[&str], cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let text = withholding(&job(expression), min_count);
        assert_eq!(answer(&text, files), *expected, "{expression}");
    }
}

#[test]
fn min_count_covers_the_aggregates_that_cross_a_join() {
    let cases = [
        ("dot(a.x, b.y)", "withheld"),
        ("max(a.x + b.y)", "withheld"),
        ("present(dot(a.x, b.y))", "withheld"),
        ("coalesce(1, mean(a.x + b.y))", "withheld"),
        ("dot(all.x, b.y)", "withheld"),
        ("count(coalesce(a.key, b.key))", "5"),
        ("mean(c.x)\nz = \"dot(a.x, c.x)\"", "8"),
        ("sum(concat(b.y, 0))\nz = \"dot(a.x, b.y)\"", "-1.5"),
        ("sum(sum(m.cost, by = key))", "70"),
    ];
    assert_answers(5, &FILES, &cases);
}

#[test]
fn a_small_rest_of_a_party_s_keys_withholds_the_inner_cell() {
    // Of the keys of `a`, `m` has three and `b` two.
    let cases = [
        ("sum(a.x, where = present(m.key))", "80"),
        ("sum(a.x, where = present(m.key))\nz = \"mean(a.x)\"", "withheld"),
        ("sum(a.x, where = present(b.key))\nz = \"mean(a.x)\"", "70"),
        // These inner cells also hold a key that the outer ones lack.
        ("sum(coalesce(a.x, 0), where = m.key)\nz = \"sum(coalesce(a.x, 0))\"", "withheld"),
        ("sum(coalesce(a.x, 0), where = b.key)\nz = \"sum(coalesce(a.x, 0))\"", "70"),
        // `a` and `c` both have one of the keys of `b`, and between them all three.
        ("sum(b.y, where = all.x > 0)\nz = \"sum(b.y)\"", "0.5"),
        ("sum(b.y, where = all.x != 8)\nz = \"sum(b.y)\"", "withheld"),
    ];
    assert_answers(2, &FILES, &cases);
}

#[test]
fn keys_count_where_a_key_has_several_rows() {
    // Drugs have four rows of three keys, and visits with a cost two rows of two.
    assert_answers(3, &FILES, &[("sum(m.cost, by = m.kind)", "[drug: 62, visit: withheld]")]);
    assert_answers(4, &FILES, &[("sum(m.cost, where = m.kind == 'drug')", "withheld")]);

    let rows = "id,cost,kind\n1,1,drug\n2,2,drug\n3,3,drug\n3,4,visit\n3,5,visit\n3,6,visit\n";
    let (one, two) = (rows.to_owned(), format!("{rows}1,7,visit\n"));
    let inner = "sum(m.cost, where = m.kind == 'drug')\nz = \"sum(m.cost)\"";
    let grouped = "sum(m.cost, by = m.kind)\nz = \"sum(m.cost)\"";
    let cases = [(inner, "withheld"), (grouped, "[drug: withheld, visit: withheld]")];
    assert_answers(2, &[FILES[0], FILES[1], FILES[2], &one], &cases);
    let cases = [(inner, "6"), (grouped, "[drug: 6, visit: 22]")];
    assert_answers(2, &[FILES[0], FILES[1], FILES[2], &two], &cases);
}

#[test]
fn keys_count_across_the_members_of_a_concatenation() {
    let grouped = "sum(concat(m.cost, a.x), by = concat(m.kind, a.ward))";
    let beside_total = format!("{grouped}\nz = \"sum(concat(m.cost, a.x))\"");
    let cases = [
        (grouped, "[drug: 62, visit: 8, east: 40, west: 60]"),
        (&beside_total, "[drug: 62, visit: 8, east: 40, west: 60]"),
    ];
    assert_answers(2, &FILES, &cases);
    let one_visitor = FILES[3].replace("k1,7,visit", "k4,7,visit");
    let cases = [
        (grouped, "[drug: 62, visit: withheld, east: 40, west: 60]"),
        (&beside_total, "[drug: 62, visit: withheld, east: withheld, west: 60]"),
    ];
    assert_answers(2, &[FILES[0], FILES[1], FILES[2], &one_visitor], &cases);
}

#[test]
fn rows_that_no_party_can_tell_alone_count_for_their_share_of_a_key() {
    // A key has up to four rows, so only five are sure to be of two keys.
    let cases = [
        ("count(m.cost, where = m.cost > min(b.y))", "6"),
        ("count(m.cost, where = m.cost > max(b.y))", "withheld"),
    ];
    assert_answers(2, &FILES, &cases);
}

#[test]
fn another_party_s_column_subdivides_the_keys_that_it_has() {
    // `a` and `b` share k3, which has no ward at `b`, and k1, k2 and k4, which are all in the west.
    let b = "id,y,ward\nk1,1,west\nk2,1,west\nk3,-1,\nk4,1,west\n";
    let shared = "z = \"sum(a.x, where = present(b.key))\"";
    let either = "z = \"sum(a.x, where = present(b.key) or present(c.key))\"";
    for (inner, alone, beside) in [
        (
            "sum(a.x, by = b.ward)",
            "[west: 70, north: withheld]",
            "[west: withheld, north: withheld]",
        ),
        ("sum(a.x, where = b.y > 0)", "70", "withheld"),
        ("sum(a.x, where = present(b.ward))", "70", "withheld"),
    ] {
        let [shared, either] = [shared, either].map(|outer| format!("{inner}\n{outer}"));
        let cases = [(inner, alone), (&shared, beside), (&either, beside)];
        assert_answers(2, &[FILES[0], b, FILES[2], FILES[3]], &cases);
    }
}

#[test]
fn a_total_over_rows_is_subdivided_by_the_same_by_key() {
    // Of the keys of `m`, only k7 is not one of `a`.
    for (inner, alone, outer) in [
        ("sum(sum(m.cost, by = key), where = a.key)", "20", "sum(m.cost)"),
        ("sum(count(m.cost, by = key), where = a.key)", "5", "mean(m.cost)"),
        (
            "sum(sum(m.cost, where = m.kind == 'drug', by = key), where = a.key)",
            "12",
            "sum(m.cost, where = m.kind == 'drug')",
        ),
    ] {
        let beside = format!("{inner}\nz = \"{outer}\"");
        assert_answers(2, &FILES, &[(inner, alone), (&beside, "withheld")]);
    }
}

#[test]
fn a_where_by_key_counts_the_keys_with_a_row_that_passes() {
    // Two keys have a visit with a cost, and `a` has both.
    for (expression, shown) in [
        ("sum(sum(m.cost, where = m.kind == 'visit', by = key))", "8"),
        ("mean(max(m.cost, where = m.kind == 'visit', by = key))", "4"),
        ("dot(count(m.cost, where = m.kind == 'visit', by = key), a.x)", "50"),
    ] {
        assert_answers(2, &FILES, &[(expression, shown)]);
        assert_answers(3, &FILES, &[(expression, "withheld")]);
    }
}

#[test]
fn a_key_counts_once_in_a_concatenation_that_is_paired_with_another_party() {
    // Of the keys of `b`, `a` has k3 and k4, and `c` has k4 and k5.
    assert_answers(3, &FILES, &[("count(b.y, where = all.x > 0)", "4")]);
    assert_answers(4, &FILES, &[("count(b.y, where = all.x > 0)", "withheld")]);
}

#[test]
fn a_rest_of_few_keys_is_small_even_if_none_has_a_row_that_passes() {
    // Only k7 is left over, and it has no visit.
    let visits = "sum(m.cost, where = m.kind == 'visit', by = key)";
    let inner = format!("sum({visits}, where = a.key)");
    let beside = format!("{inner}\nz = \"sum({visits})\"");
    assert_answers(2, &FILES, &[(&inner, "8"), (&beside, "withheld")]);
}

#[test]
fn a_where_by_key_is_covered_without_a_join_or_a_stated_count() {
    let output = "sum(sum(m.cost, by = key, where = m.cost > 40))";
    let text = super::without_join(&job(output)).replace("min_count = 1", "");
    assert_eq!(answer(&text, &FILES), "withheld");
}

#[test]
fn a_formula_in_a_value_by_key_counts_the_keys_that_pass_its_where() {
    let shown = |least| {
        let output = format!(
            "sum(round(log(v + 50), 2))\n[let]\nv = 'sum(m.cost, by = key, where = m.cost > {least})'"
        );
        answer(&withholding(&job(&output), 3), &FILES)
    };
    assert_eq!([shown(40), shown(0)], ["withheld", "16.74"]);
}

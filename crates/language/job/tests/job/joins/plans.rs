//! The plan of a join: its identity, its public facts, its cost and what it tells.

use std::sync::Arc;

use hushmath_job::{Exposure, Job, Plan};

use super::{FILES, job, withholding, without_join};
use crate::{plan, tables};

#[test]
fn only_the_parties_that_outputs_pair_are_joined() {
    let one_set = plan(&job("dot(b.y, m.key)\nz = \"sum(a.x)\"\n[let]\nidle = \"a.x * b.y\""));
    let join = one_set.join().unwrap();
    assert_eq!((join.parties(), join.positions()), (&[1, 3][..], 13));
    assert_eq!([0, 1, 3].map(|party| join.key_counts(party)), [None, Some(0..=6), Some(0..=7)]);
    assert_eq!([0, 3].map(|party| one_set.public_row_counts(party)), [0..=0, 13..=13]);
    assert_eq!((one_set.schema(1).max_rows, one_set.schema(3).max_rows), (6, 20));
    assert!(one_set.circuit().guards().is_empty());

    let two_sets = plan(&job("dot(a.x, c.x) + dot(b.y, m.key)"));
    assert_eq!([0, 1, 2, 3].map(|party| two_sets.join().unwrap().set_of(party)), [0, 1, 0, 1]);
    assert!(plan(&job("sum(all.x)").replace("prefhe", "spdz")).join().is_none());
}

#[test]
fn a_joined_party_and_no_other_needs_a_position_for_each_key() {
    let plan = plan(&job("dot(a.x, b.y)"));
    let tables: Vec<_> = tables(&plan, &FILES).into_iter().map(Arc::new).collect();
    let [joined, other] =
        [1, 2].map(|party| plan.arrange(party, Arc::clone(&tables[party])).unwrap());
    assert_eq!(plan.place(1, &joined, &[13, 0, 5]).unwrap().rows(), 14);
    for positions in [&[0, 1][..], &[0, 1, 1], &[0, 1, 14]] {
        assert!(plan.place(1, &joined, positions).is_err(), "{positions:?}");
    }
    assert!(plan.place(2, &other, &[0, 1, 2]).is_err());
    assert!(Arc::ptr_eq(&other, &tables[2]));
}

#[test]
fn presence_costs_no_needless_input_or_depth() {
    for (expression, inputs, depth) in [
        ("dot(a.x, b.y)", 2, 1),
        ("dot(a.gap, sum(m.cost, by = key))", 2, 1),
        ("sum(a.x + b.y)", 4, 1),
        ("corr(a.x, b.y)", 6, 1),
        ("count(a.key, where = present(b.key))", 2, 1),
        ("sum(coalesce(a.x, 0) + coalesce(b.y, 0))", 2, 0),
    ] {
        let plan = plan(&job(expression).replace("max_rows = 8", "max_rows = 5000"));
        let circuit = plan.circuit();
        assert_eq!((circuit.inputs().len(), circuit.depth()), (inputs, depth), "{expression}");
    }
}

#[test]
fn a_sum_is_as_narrow_as_the_fewest_keys_allow() {
    let text =
        job("count(a.key, where = present(b.key))").replace("max_rows = 8", "max_rows = 5000");
    assert_eq!(plan(&text).circuit().outputs()[0].bits, 3);
    assert!(plan(&withholding(&text, 7)).disclosures()[0].is_always_withheld);
}

#[test]
fn the_canonical_form_has_the_new_settings_only_where_they_differ_from_the_default() {
    let canonical = |text: &str| Job::parse("job.toml", text).unwrap().canonical();
    let text = job("dot(a.x, sum(m.cost, by = key))").replace("min_count = 1\n", "");
    for line in ["align = \"join\"", "min_count = 5", "m.max_keys = 7", "m.rows_per_key = 4"] {
        assert!(canonical(&text).contains(line), "{line}");
    }
    let stated = text.replace("max_rows = 8", "max_rows = 8\nmax_keys = 8\nrows_per_key = 1");
    assert_eq!(canonical(&format!("exact_keys = false\n{stated}")), canonical(&text));

    let exact = format!("exact_keys = true\n{text}");
    assert_ne!(canonical(&exact), canonical(&text));
    assert_eq!(canonical(&without_join(&exact)), canonical(&without_join(&text)));
    assert!(!canonical(&without_join(&text)).contains("min_count"));
    assert!(plan(&without_join(&exact)).job().warnings()[0].contains("`exact_keys` has no effect"));
    for (text, is_exact) in [(&text, false), (&exact, true), (&without_join(&text), true)] {
        let again = Plan::new(Job::from_canonical(&canonical(text)).unwrap()).unwrap();
        assert_eq!(again.job().canonical(), canonical(text));
        assert_eq!(again.digest(), plan(text).digest());
        assert_eq!(again.schema(0).exact_keys, is_exact);
    }
}

#[test]
fn each_aggregate_tells_which_keys_it_covers() {
    for (expression, rows) in [
        ("dot(a.x, b.y)", "the keys that both a and b have"),
        ("sum(a.x * b.y * c.x)", "the keys that a, b and c all have"),
        ("mean(a.x)\nz = \"dot(a.x, b.y)\"", "all of a's keys"),
        ("sum(a.x * coalesce(b.y, 1))", "all of a's keys"),
        ("count(coalesce(a.key, b.key))", "the keys that a or b has"),
        ("sum(coalesce(b.y, 0), by = a.ward)", "all of a's keys"),
        ("sum(a.x, where = not present(b.key))", "the keys that a has and b lacks"),
        ("mean(m.cost)", "all of m's rows"),
        ("n\n[let]\nn = \"count(m.key)\"", "all of m's keys"),
        (
            "dot(all.x, b.y)",
            "the keys that both a and b have, and then the keys that both b and c have",
        ),
    ] {
        assert_eq!(plan(&job(expression)).disclosures()[0].covers[0].rows, rows, "{expression}");
    }
}

#[test]
fn shared_keys_are_a_small_group_unless_min_count_covers_them() {
    use Exposure::{SmallGroups, WeightedRows};
    for (expression, min_count, exposures) in [
        ("sum(a.x + b.y)", 1, &[SmallGroups][..]),
        ("sum(a.x + b.y)", 2, &[]),
        ("dot(a.x, b.y)", 1, &[SmallGroups, WeightedRows]),
        ("dot(a.x, b.y)", 2, &[WeightedRows]),
        ("sum(a.x * present(b.key))", 2, &[SmallGroups]),
        ("var(a.x + 1)\nz = \"dot(a.x, b.y)\"", 1, &[]),
        ("mean(max(m.cost, by = key), where = a.x > 5)", 2, &[]),
        ("sum(sum(m.cost, where = m.kind == 'drug', by = key))", 2, &[SmallGroups]),
    ] {
        let plan = plan(&withholding(&job(expression), min_count));
        assert_eq!(plan.disclosures()[0].exposures, exposures, "{expression}, {min_count}");
    }
}

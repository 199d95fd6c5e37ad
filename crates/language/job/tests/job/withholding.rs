//! Small groups are withheld, and so is whatever would give them away.

use hushmath_job::circuit::Order;
use hushmath_job::{Protocol, Value};
use num_traits::Zero;

use crate::{joint, plan, refusal, show, tables};

const JOB: &str = r#"name = "teams"
protocol = "spdz"
receivers = ["a"]
min_count = 3

[parties.a]
max_rows = 20
columns.x = { min = 0, max = 100 }
columns.gap = { min = 0, max = 100, optional = true }
columns.team = { values = ["eng", "ops", "law", "top"], optional = true }

[parties.b]
max_rows = 20
columns.x = { min = 0, max = 100 }
columns.team = { values = ["top", "law", "ops", "eng"] }

[outputs]
"#;

/// Together, `eng` has five rows, `ops` and `law` three each, and `top` one.
const FILES: [&str; 2] = [
    "x,gap,team\n1,1,eng\n2,2,eng\n3,3,eng\n4,,eng\n5,5,ops\n6,,ops\n7,7,law\n",
    "x,team\n8,eng\n9,ops\n10,law\n11,law\n12,top\n",
];

/// [`JOB`] with these outputs. A `[let]` may follow the last.
fn job(outputs: &[&str]) -> String {
    let line = |(index, output): (usize, &&str)| {
        let (expression, more) = output.split_once('\n').unwrap_or((output, ""));
        format!("o{index} = \"{expression}\"\n{more}")
    };
    JOB.to_owned() + &outputs.iter().enumerate().map(line).collect::<String>()
}

/// The outputs, once the joint step has been seen to agree with the clear evaluator.
fn answers(text: &str, files: &[&str]) -> Vec<String> {
    let plan = plan(text);
    let tables = tables(&plan, files);
    let clear = plan.run_clear(&tables).unwrap();
    assert_eq!(joint::run(&plan, &tables, Order::ByLevel, 4).outputs(), clear);
    clear.iter().map(|(_, value)| show(value)).collect()
}

/// Each case has a job's outputs, and what the first of them gives.
#[track_caller]
fn check(cases: &[(&[&str], &str)]) {
    for (outputs, expected) in cases {
        assert_eq!(answers(&job(outputs), &FILES)[0], *expected, "{outputs:?}");
    }
}

#[test]
fn a_cell_over_too_few_rows_is_withheld_even_an_empty_one() {
    check(&[
        (&["sum(all.x, by = all.team)"], "[eng: 18, ops: 20, law: 28, top: withheld]"),
        (&["max(all.x, by = all.team)"], "[eng: 8, ops: 9, law: 11, top: withheld]"),
        (&["median(all.x, by = all.team)"], "[eng: 3, ops: 6, law: 10, top: withheld]"),
        (&["count(all.x, where = all.x > 9)"], "3"),
        (&["count(all.x, where = all.x > 10)"], "withheld"),
        (&["mean(all.x, where = all.x > 50)"], "withheld"),
        (&["argmin(all.x, where = all.x > 50)"], "withheld"),
        (&["linreg(a.x, a.gap, where = a.x > 4)"], "withheld"),
        (&["linreg(a.x, a.gap, where = a.x > 2)"], "[0, 1]"),
        (&["linreg(a.x, 0 * a.x, where = a.x > 2)"], "null"),
        // Rows with a missing argument are not in the cell, but those that add zero are.
        (&["sum(a.gap, where = a.x > 3)"], "withheld"),
        (&["sum(0 * a.x, where = a.x > 5)"], "withheld"),
        (&["sum(a.gap > 50 and a.x < 4, where = a.x > 3)"], "0"),
        // Whole tables are not covered.
        (&["sum(all.x * (all.team == 'top'))"], "12"),
    ]);
}

#[test]
fn the_count_is_five_unless_the_job_says_otherwise() {
    let text = job(&["count(all.x, by = all.team)"]);
    for (line, expected) in [
        ("", "[eng: 5, ops: withheld, law: withheld, top: withheld]"),
        ("min_count = 1", "[eng: 5, ops: 3, law: 3, top: 1]"),
        ("min_count = 1000", "[eng: withheld, ops: withheld, law: withheld, top: withheld]"),
    ] {
        assert_eq!(answers(&text.replace("min_count = 3", line), &FILES), [expected]);
    }
}

#[test]
fn no_small_group_is_left_by_subtracting() {
    let by_team = "sum(all.x, by = all.team)";
    let (all_shown, tie) = (
        "[eng: 18, ops: 20, law: 28, top: withheld]",
        "[eng: 18, ops: withheld, law: 28, top: withheld]",
    );
    check(&[
        (&[by_team, "mean(all.x)"], tie),
        (&[by_team, "var(x, where = x > 0)\n[let]\nx = 'all.x'"], all_shown),
        (&[by_team, "stddev(x)\n[let]\nx = 'concat(a.x, b.x)'"], tie),
        (&[by_team, "max(all.x)", "sum(2 * all.x)", "sum(a.x)"], all_shown),
        (&[by_team, "1\n[let]\nunused = 'sum(all.x)'"], all_shown),
        (&["max(all.x, by = all.team)", "sum(all.x)"], "[eng: 8, ops: 9, law: 11, top: withheld]"),
        (
            &["count(all.team, by = all.team)", "count(all.team)"],
            "[eng: 5, ops: withheld, law: 3, top: withheld]",
        ),
        // The rest is 2, 3 and no rows.
        (&["sum(all.x, where = all.x > 2)", "count(all.x)"], "withheld"),
        (&["sum(all.x, where = all.x > 3)", "count(all.x)"], "72"),
        (&["sum(all.x, where = all.x > 0)", "count(all.x)"], "78"),
        // A `where` with more conditions subdivides, in any order, and another one does not.
        (
            &["sum(all.x, where = all.x < 12 and all.x > 3)", "sum(all.x, where = all.x > 3)"],
            "withheld",
        ),
        (&["sum(all.x, where = all.x > 3)", "sum(all.x, where = all.x < 12 and all.x > 3)"], "72"),
        (&["sum(all.x, where = all.x > 4)", "sum(all.x, where = all.x > 3)"], "68"),
        (&["sum(a.x, where = a.gap > 1 and a.x < 7)", "sum(a.x, where = a.gap > 1)"], "withheld"),
        (
            &["sum(all.x, where = all.x > 1, by = all.team)", by_team],
            "[eng: withheld, ops: 20, law: 28, top: withheld]",
        ),
        // The rest is `top` and the first row. That `eng` is withheld as well does not count.
        (
            &["sum(all.x, where = all.x > 1, by = all.team)", by_team, "sum(all.x)"],
            "[eng: withheld, ops: withheld, law: 28, top: withheld]",
        ),
    ]);
}

#[test]
fn rows_whose_label_is_missing_belong_to_the_rest() {
    let text = job(&["sum(a.x, by = a.team)", "sum(a.x)"]);
    let labelled = "x,gap,team\n1,,eng\n1,,eng\n1,,eng\n1,,eng\n2,,law\n2,,law\n2,,law\n";
    for (more, law) in [("", "6"), ("9,,\n", "withheld"), ("9,,\n9,,\n9,,top\n", "6")] {
        let answers = answers(&text, &[&format!("{labelled}{more}"), FILES[1]]);
        assert_eq!(answers[0], format!("[eng: 4, ops: withheld, law: {law}, top: withheld]"));
    }
}

#[test]
fn whatever_is_computed_from_a_withheld_value_is_withheld() {
    let lets = "[let]\nfew = 'sum(all.x, where = all.x > 11)'\nteams = 'sum(all.x, by = all.team)'";
    let five = format!("[{}]", ["withheld"; 5].join(", "));
    for (expression, expected) in [
        ("0 * few", "withheld"),
        ("few^0", "withheld"),
        ("1 or few > 0", "withheld"),
        ("1 / 3 > 0 or few / 3 > 0", "withheld"),
        ("if(1, 7, few)", "withheld"),
        ("if(1 / 3 > 0, 7, few / 3)", "withheld"),
        ("few / 0 + sqrt(-1)", "withheld"),
        ("abs(b.x - few)", &five),
        ("b.x / few", &five),
        ("poly(b.x * few, 1)", "withheld"),
        ("poly(concat(1, few), 2)", "withheld"),
        ("concat(1, few)", "[1, withheld]"),
        ("matmul(transpose(matrix(b.x, b.x + few)), b.x)", "[510, withheld]"),
        ("count(a.x + few)", "withheld"),
        ("max(a.x, where = a.x > 0 or few > 0)", "withheld"),
        ("median(a.x + few)", "withheld"),
        ("linreg(a.x, a.gap + few)", "withheld"),
        ("min(teams)", "withheld"),
        ("teams / 2", "[eng: 9, ops: 10, law: 14, top: withheld]"),
        ("sum(b.x, where = b.x > min(all.x, where = all.x > 7))", "42"),
    ] {
        check(&[(&[&format!("{expression}\n{lets}")], expected)]);
    }
}

/// Whatever its rows hold, however many they are, and whichever rule withholds it.
#[test]
fn a_receiver_is_given_only_zeros_of_a_withheld_cell() {
    let rows = |top: &[u32]| {
        let row = |row: usize| top.get(row).map_or("50,eng\n".into(), |x| format!("{x},top\n"));
        format!("x,team\n{}", (0..6).map(row).collect::<String>())
    };
    let rule_1: &[&[u32]] = &[&[], &[7], &[99], &[3, 100]];
    let rule_2: &[&[u32]] = &[&[1, 2, 3, 4, 5], &[9; 6]];
    let (top, total) = ("where = all.team == 'top'", "count(all.x)");
    let (mut cases, a) = (Vec::new(), "x,gap,team\n1,,eng\n");
    for function in ["sum", "count", "mean", "var"] {
        cases.push((format!("{function}(all.x, {top})"), [rule_1, rule_2].concat()));
    }
    cases.push((format!("b.x * sum(all.x, {top}) + max(a.gap)"), [rule_1, rule_2].concat()));
    for call in ["min(all.x", "argmax(all.x", "median(all.x", "linreg(all.x, all.x^2"] {
        cases.push((format!("{call}, {top})"), rule_1.to_vec()));
    }
    for (expression, tops) in cases {
        let plan = plan(&job(&[&expression, total]));
        let mut seen = Vec::new();
        for top in tops {
            let joint = joint::run(&plan, &tables(&plan, &[a, &rows(top)]), Order::ByLevel, 4);
            let values = joint.opened.iter().flatten().flatten();
            let others: Vec<_> = values.filter(|value| !value.is_zero()).collect();
            assert_eq!(others, [&7.into()], "{expression} opens more than {total} for {top:?}");
            assert!(show(&joint.outputs()[0].1).contains(Value::WITHHELD));
            seen.push(joint.opened);
        }
        assert!(seen.iter().all(|opened| *opened == seen[0]), "{expression}");
    }
}

#[test]
fn a_protocol_that_cannot_compare_withholds_within_one_party() {
    for protocol in ["mkbfv", "prefhe-sgx", "she"] {
        let under = |outputs: &[&str]| job(outputs).replace("spdz", protocol);
        let local = under(&[
            "mean(a.x, by = a.team)",
            "sum(a.x, where = a.x < 4) * sum(b.x, where = b.x > 9)",
            "sum(a.x, where = a.x < 7) + max(b.x)",
            "sum(a.x)",
        ]);
        let by_team = "[eng: 2.5, ops: withheld, law: withheld, top: withheld]";
        assert_eq!(answers(&local, &FILES), [by_team, "198", "withheld", "28"]);

        for joint in ["sum(all.x, by = all.team)", "sum(a.x * sum(b.x), where = a.x > 1)"] {
            let text = under(&["sum(a.x, by = a.team)", &format!("1 + {joint}")]);
            let message = refusal(&text);
            for part in ["job.toml:19:11", "`min_count = 1`", "use protocol prefhe or", "spdz"] {
                assert!(message.contains(part), "{message}");
            }
            assert!(plan(&text.replace("= 3", "= 1")).protocols().contains(&Protocol::Mkbfv));
        }
    }
}

#[test]
fn the_plan_tells_which_outputs_can_be_withheld() {
    let plan = plan(&job(&[
        "sum(all.x)",
        "2 / few",
        "max(a.x, by = a.team)\n[let]\nfew = 'sum(a.x, where = a.x > 1)'",
    ]));
    let told: Vec<bool> = plan.disclosures().iter().map(|told| told.can_be_withheld).collect();
    assert_eq!(told, [false, true, true]);
}

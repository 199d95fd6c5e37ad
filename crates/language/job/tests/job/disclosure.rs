//! What `plan` says that receivers learn, and that they are given no more.

use hushmath_job::Exposure;
use hushmath_job::circuit::Order;

use crate::{FILES, comparing, job, joint, plan, showing_all, tables};

#[test]
fn operands_that_are_finished_in_the_clear_are_listed() {
    let cases: &[(&str, &[&str])] = &[
        ("sum(all.x) * max(a.x)", &[]),
        ("sum(a.x * (1 / 4))", &[]),
        ("mean(all.x)", &["the sum and the count behind `mean(all.x)`"]),
        (
            "stddev(a.x, by = a.team)",
            &[
                "the count, the sum and the sum of squares behind `stddev(a.x, by = a.team)`, for each label",
            ],
        ),
        ("sum(a.x) / sum(b.x)", &["the value of `sum(a.x)`", "the value of `sum(b.x)`"]),
        ("a.x * b.x / 3", &["every row of `a.x * b.x`"]),
        ("sqrt(c.salary)", &["every row of `c.salary`"]),
        (
            "mean(a.x) - sum(b.x)",
            &["the sum and the count behind `mean(a.x)`", "the value of `sum(b.x)`"],
        ),
        ("poly(a.x, 1 / 3)", &["every row of `a.x`"]),
        (
            "1 - share\n[let]\nshare = 'sum(a.x) / 7'\nunused = 'mean(b.x)'",
            &["the value of `sum(a.x)`"],
        ),
    ];
    for (expression, operands) in cases {
        assert_eq!(plan(&job(expression)).disclosures()[0].operands, *operands, "{expression}");
    }
}

#[test]
fn nothing_is_cut_short() {
    let long = format!("{}a.gap", "a.x + ".repeat(500));
    let plan = plan(&job(&format!("mean({long}) + sum({long})\n[let]\nv = '{long}'")));
    let told = &plan.disclosures()[0];
    assert_eq!(told.expression, format!("mean({long}) + sum({long})"));
    let operands = [
        format!("the sum and the count behind `mean({long})`"),
        format!("the value of `sum({long})`"),
    ];
    assert_eq!(told.operands, operands);
    assert_eq!(plan.lets()[0].expression, long);
}

#[test]
fn an_expression_is_shown_as_it_is_read_whatever_escapes_spell_it() {
    let told = &plan(&job(r"sum(\u0061.gap)\n\t/ 2 + 0 * sum(a.x)")).disclosures()[0];
    assert_eq!(told.expression, "sum(a.gap) / 2 + 0 * sum(a.x)");
    assert_eq!(told.operands, ["the value of `sum(a.gap)`"]);
}

#[test]
fn every_definition_is_told_with_whether_an_output_uses_it() {
    let plan = plan(&job("sum(w)\n[let]\nw = 'v * 2'\nspare = 'w'\nv = 'a.x == 67'"));
    let lets = plan.lets();
    let told: Vec<_> = lets.iter().map(|it| (&*it.name, &*it.expression, it.is_used)).collect();
    assert_eq!(told, [("w", "v * 2", true), ("spare", "w", false), ("v", "a.x == 67", true)]);
}

#[test]
fn shapes_small_groups_and_pairings_are_told_in_the_order_of_the_file() {
    let plan = plan(&showing_all(&job(
        "sum(all.x)\nrows = 'a.x  *  b.x'\nfew = 'low'\nby = 'count(a.x, by = a.team)'\n[let]\nlow = 'sum(a.x, where = a.x < 0)'",
    )));
    let disclosures = plan.disclosures();
    let told: Vec<_> = (disclosures.iter())
        .map(|told| {
            let has = |exposure| told.exposures.contains(&exposure);
            (
                &*told.name,
                &*told.expression,
                told.shape,
                has(Exposure::EveryRow),
                has(Exposure::SmallGroups),
            )
        })
        .collect();
    let expected = [
        ("y", "sum(all.x)", "a single number", false, false),
        ("rows", "a.x * b.x", "a column", true, false),
        ("few", "low", "a single number", false, true),
        ("by", "count(a.x, by = a.team)", "a value for each label", false, true),
    ];
    assert_eq!(told, expected);
    assert_eq!(plan.pairings(), [[0, 1]]);
    assert_eq!(plan.concatenations().collect::<Vec<_>>(), [("x", &[0, 1][..])]);
}

/// Each case changes a file in a way that neither the output nor its listed operands show.
#[test]
fn a_change_that_the_answer_hides_changes_nothing_that_is_opened() {
    let no_gaps = "x,gap,team\n3,,eng\n";
    let outer = "matmul(concat(1), transpose(a.x))";
    let cases = [
        // The other operand in a row with a missing cell.
        ("a.gap + b.x", FILES, (1, "2,eng", "77,eng")),
        ("if(b.x > 1, a.gap, b.x)", FILES, (1, "2,eng", "77,eng")),
        ("if(a.gap > 5, a.x, b.x)", FILES, (1, "2,eng", "77,eng")),
        // Whether a cell is missing, where the other operand decides or its branch is not taken.
        ("a.gap > 5 or b.x > 1", FILES, (0, "-5,,ops", "-5,1,ops")),
        ("a.gap > 5 and b.x > 5", FILES, (0, "-5,,ops", "-5,9,ops")),
        ("if(b.x > 5, a.gap, b.x)", FILES, (0, "-5,,ops", "-5,9,ops")),
        ("(a.gap + b.x) / 3", FILES, (1, "2,eng", "77,eng")),
        ("var(a.gap + b.x)", FILES, (1, "2,eng", "77,eng")),
        ("max(a.gap) + sum(c.salary)", [no_gaps, FILES[1], FILES[2]], (2, "600", "601")),
        ("matmul(transpose(a.gap), b.x)", FILES, (1, "1.5", "1.6")),
        // Rows that a filter leaves out.
        ("corr(a.x, b.x, where = a.x > 0)", FILES, (1, "2,eng", "77,eng")),
        ("mean(all.x, where = all.x > 0, by = all.team)", FILES, (0, "-5,,ops", "-9,1,eng")),
        ("argmax(all.x, where = all.x > 50)", FILES, (1, "9,ops\n", "9,ops\n8,ops\n")),
        // What only leads up to the output.
        ("sum(all.x)", FILES, (0, "3,10,eng\n-5,,ops", "-2,10,eng")),
        ("argmax(all.x)", FILES, (1, "9,ops", "99,ops")),
        ("max(all.x)", FILES, (0, "7,30", "8,30")),
        ("sum(a.x) > sum(c.salary)", FILES, (2, "600", "601")),
        ("sum(a.x)\n[let]\nunused = 'mean(c.salary)'", FILES, (2, "600", "601")),
        // Columns that a matrix might have had, and rows of an empty table.
        (
            &format!("{outer} + sum(c.salary) * sum(b.x)"),
            ["x,gap,team\n", FILES[1], FILES[2]],
            (2, "600", "601"),
        ),
        (
            &format!("matmul(transpose(concat(sum(c.salary))), {outer} + 1)"),
            ["x,gap,team\n-1,,eng\n", FILES[1], FILES[2]],
            (2, "600", "601"),
        ),
        ("matrix(a.x, sum(c.salary))", ["x,gap,team\n", FILES[1], FILES[2]], (2, "600", "601")),
        ("0 * a.x + sum(c.salary)", ["x,gap,team\n", FILES[1], FILES[2]], (2, "600", "601")),
    ];
    for (expression, files, (party, old, new)) in cases {
        let plan = plan(&showing_all(&comparing(&job(expression))));
        let opened =
            |files: &[&str]| joint::run(&plan, &tables(&plan, files), Order::DepthFirst, 4).opened;
        let (mut changed, file) = (files, files[party].replace(old, new));
        changed[party] = &file;
        assert_ne!(files, changed);
        assert_eq!(opened(&files), opened(&changed), "{expression}");
    }
}

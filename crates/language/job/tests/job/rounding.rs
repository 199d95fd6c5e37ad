//! `round`, `log` and `exp`. The digits of logarithms and roots are those of Python's `decimal`.

use hushmath_job::Exposure::{self, EveryRow, Extreme, SmallGroups, WeightedRows};
use hushmath_job::circuit::Order;
use num_bigint::BigInt;

use crate::{FILES, job, joint, not_comparing, plan, refusal, run, show, showing_all, tables};

/// Checks each answer, in the clear and in a protocol's three steps.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let plan = plan(&showing_all(&job(expression)));
        let tables = tables(&plan, &FILES);
        let clear = plan.run_clear(&tables).unwrap();
        assert_eq!(show(&clear[0].1), *expected, "{expression}");
        assert_eq!(joint::run(&plan, &tables, Order::ByLevel, 2).outputs(), clear, "{expression}");
    }
}

#[test]
fn logarithms_and_exponentials_have_17_true_digits() {
    check(&[
        ("log(2)", "0.69314718055994531"),
        ("log(0.75)", "-0.28768207245178093"),
        ("log(sqrt(2))", "0.34657359027997265"),
        ("log(1e1000)", "2302.5850929940457"),
        ("log(1 + 1e-50)", "1.0000000000000000e-50"),
        ("log(sum(a.x))", "2.6390573296152586"),
        ("exp(1)", "2.7182818284590452"),
        ("exp(sqrt(2))", "4.1132503787829275"),
        ("exp(mean(a.x))", "16.444646771097050"),
        ("exp(1000)", "1.9700711140170470e434"),
        ("exp(-1000)", "5.0759588975494568e-435"),
        ("exp(1e-100) - 1", "1.0000000000000000e-100"),
    ]);
}

#[test]
fn logarithms_and_exponentials_at_the_edges() {
    check(&[
        ("concat(log(1), exp(0), log(0), log(-2), exp(1 / 0))", "[0, 1, null, null, null]"),
        ("concat(exp(log(2)) == 2, log(exp(log(2)) / 2), log(8) / log(2) >= 3)", "[1, 0, 1]"),
        ("exp(45000)", "1.7851949364520113e19543"),
        ("concat(exp(46000), exp(1e30), exp(exp(exp(9))))", "[null, null, null]"),
        ("concat(exp(-1e30), exp(45000)^200, exp(-45000)^200)", "[0, null, 0]"),
    ]);
}

#[test]
fn ties_go_to_the_even_neighbour() {
    check(&[
        ("round(concat(0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 2.51))", "[0, 2, 2, 0, -2, -2, 3]"),
        ("round(b.x)", "[2, 2, -4, 9, 0]"),
        ("round(-b.x, 0)", "[-2, -2, 4, -9, 0]"),
        ("round(a.x / 8, 2)", "[0.38, -0.62, 0.88, 0.25, 0.88]"),
        ("round(a.x / 3 * 1.5)", "[2, -2, 4, 1, 4]"),
        ("round(sqrt(a.x^2 / 4))", "[2, 2, 4, 1, 4]"),
        ("round(exp(log(abs(a.x) / 2)))", "[2, 2, 4, 1, 4]"),
        ("round(a.x * 5, -1)", "[20, -20, 40, 10, 40]"),
        ("round(a.x / 2 + exp(-1000))", "[2, -2, 4, 1, 4]"),
        ("round(a.x / 2 - exp(-1000))", "[1, -3, 3, 1, 3]"),
        ("round(sum(all.x) / 2)", "12"),
        ("round(mean(c.salary), -2)", "800"),
        ("round(exp(log(mean(a.x) - 0.3)))", "2"),
        ("round(exp(log(mean(a.x) + 0.7)))", "4"),
    ]);
}

#[test]
fn a_finished_value_becomes_an_exact_decimal() {
    check(&[
        ("round(mean(all.x, by = all.team), 2)", "[eng: 2, ops: 3.67, sales: 1.33]"),
        ("round(mean(a.gap, where = a.x > 50), 2)", "null"),
        ("round(stddev(a.x), 1) > mean(b.x)", "1"),
        ("round(sum(all.x, where = all.x < 1) * 0.1, 1)", "-0.8"),
        ("round(a.x / b.x, 1)", "[2, -2.5, -1.8, 0.2, 14]"),
        ("round(exp(mean(a.x) + 97.2), 2)", "26881171418161354484126255515800135873611118.77"),
        ("round(sqrt(mean(a.x) - 0.8), 30)", "1.41421356237309504880168872421"),
        ("round(exp(mean(a.x) + 997.2), 2)", "1.9700711140170470e434"),
    ]);
}

#[test]
fn a_formula_in_one_party_s_columns_is_a_column() {
    check(&[
        ("round(log(a.x), 6)", "[1.098612, null, 1.94591, 0.693147, 1.94591]"),
        ("round(sqrt(a.x), 3)", "[1.732, null, 2.646, 1.414, 2.646]"),
        ("round(exp(a.x), 2)", "[20.09, 0.01, 1096.63, 7.39, 1096.63]"),
        ("round(1 / (1 + exp(-a.x)), 4)", "[0.9526, 0.0067, 0.9991, 0.8808, 0.9991]"),
        ("max(round(log(a.x), 25))", "1.9459101490553133051053527"),
        ("round(a.gap / (a.x - 2) + a.x, 1)", "[13, null, 13, null, null]"),
        ("round(if(a.x > 0, sqrt(a.x), a.x), 1)", "[1.7, -5, 2.6, 1.4, 2.6]"),
        ("round(coalesce(a.x / a.gap, a.x), 2)", "[0.3, -5, 0.23, 0.4, 7]"),
        ("round(if(a.x / a.gap > 0.25 or a.x < 0, 1 / 3, 0), 1)", "[0.3, 0.3, 0, 0.3, null]"),
        ("round((a.x - mean(a.x)) / stddev(a.x), 3)", "[0.041, -1.586, 0.854, -0.163, 0.854]"),
        ("round(a.x / round(mean(a.x)), 2)", "[1, -1.67, 2.33, 0.67, 2.33]"),
        ("round(a.x^30 / (a.x^29 * 4), 1)", "[0.8, -1.2, 1.8, 0.5, 1.8]"),
        ("round(0 * a.gap / 2)", "[0, null, 0, 0, null]"),
        ("sum(round(1 / all.x, 2))", "3.94"),
        ("count(round(log(all.x), 1), by = all.team)", "[eng: 3, ops: 2, sales: 3]"),
        ("dot(round(1 / a.x, 1), round(b.x))", "4.3"),
        ("sum(b.x, where = round(a.gap / a.x) == 3)", "1.5"),
        ("median(round(a.gap / a.x, 2))", "3.33"),
        ("exp(mean(round(log(a.gap), 6)))", "11.447140948507477"),
        ("sum(a.x * round(log(2), 2))", "9.66"),
    ]);
}

#[test]
fn a_party_s_own_total_stays_secret_when_it_is_rounded() {
    let expression = "round(sum(b.x, where = b.x < 2 and b.x > 1)) < sum(a.x)";
    check(&[(expression, "1")]);
    assert!(operands(expression).is_empty());
}

/// What the receivers learn besides the first output.
fn operands(expression: &str) -> Vec<String> {
    plan(&showing_all(&job(expression))).disclosures().remove(0).operands
}

/// Every number that the receiver is given, in ascending order.
fn opened(text: &str) -> Vec<i64> {
    let plan = plan(text);
    let opened = joint::run(&plan, &tables(&plan, &FILES), Order::ByLevel, 8).opened;
    let mut numbers: Vec<i64> =
        opened.iter().flatten().flatten().map(|number| number.try_into().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn the_receiver_gets_nothing_of_a_formula_s_operands() {
    for expression in [
        "sum(round(a.gap / a.x + a.x, 1))",
        "sum(round(ratio + a.x, 1))\n[let]\nratio = 'a.gap / a.x'",
        "sum(r)\n[let]\nr = 'round(s, 1)'\ns = 'ratio + a.x'\nratio = 'a.gap / a.x'",
        "sum(round(ratio + a.x, 1))\n[let]\nratio = 'a.gap / a.x'\nunused = 'ratio * 2'",
        "sum(round(a.gap / a.x + a.x + m - 2.8, 1))\n[let]\nm = 'mean(a.x)'",
    ] {
        assert_eq!(opened(&job(expression)), [63 + 113 + 45], "{expression}");
        assert!(operands(expression).is_empty(), "{expression}");
        let plan = plan(&not_comparing(&job(expression)));
        assert!(
            !plan.rows_are_public(0) && !plan.disclosures()[0].exposures.contains(&EveryRow),
            "{expression}"
        );
    }
}

#[test]
fn what_the_receiver_rounds_is_disclosed() {
    for (expression, expected) in [
        ("round(sum(all.x))", &["the value of `sum(all.x)`"][..]),
        ("round(sum(all.x), 1)", &[]),
        ("log(sum(a.x))", &["the value of `sum(a.x)`"]),
        ("exp(a.x)", &["every row of `a.x`"]),
        ("round(a.x / b.x, 1)", &["every row of `a.x`", "every row of `b.x`"]),
        ("round(m, 1)\n[let]\nm = 'mean(a.x)'", &["the sum and the count behind `mean(a.x)`"]),
        ("round(sum(round(1 / a.x, 1)) / 3)", &["the value of `sum(round(1 / a.x, 1))`"]),
    ] {
        assert_eq!(operands(expression), expected, "{expression}");
    }
    assert_eq!(opened(&job("round(m, 1)\n[let]\nm = 'mean(a.x)'")), [5, 14]);
}

#[test]
fn a_definition_can_serve_both_a_party_and_the_receiver() {
    let text = job("sum(round(ratio, 1))\nz = 'ratio'\n[let]\nratio = 'a.x / a.gap'");
    assert_eq!(show(&run(&text, &FILES)[0].1), "0.9");
    let disclosures = plan(&text).disclosures();
    assert!(disclosures[0].operands.is_empty() && !disclosures[0].exposures.contains(&EveryRow));
    assert!(disclosures[1].operands.len() == 2 && disclosures[1].exposures.contains(&EveryRow));
}

#[test]
fn withholding_passes_through() {
    let shared = "\nz = 'm'\n[let]\nm = 'mean(a.x, where = a.x > 5)'";
    for expression in [
        "round(mean(a.x, where = a.x > 5), 1)",
        "round(sum(b.x, where = b.x > 5))",
        "sum(round(a.x / mean(a.x, where = a.x > 5), 1))",
        &format!("sum(round(a.x / m, 1)){shared}"),
        "mean(round(log(a.x), 2), where = a.x != 50)",
    ] {
        assert_eq!(show(&run(&job(expression), &FILES)[0].1), "withheld", "{expression}");
        assert!(opened(&job(expression)).iter().all(|&number| number == 0), "{expression}");
    }
    assert_eq!(show(&run(&job("round(mean(all.x, where = all.x > 1), 2)"), &FILES)[0].1), "4.5");
}

#[test]
fn one_formula_is_one_argument_however_it_is_written() {
    let inner = "sum(round(a.x / 2 + third, 1), where = a.x > 0)";
    let text =
        job(&format!("{inner}\nz = 'sum(round(a.x / 2 + a.x / 3, 1))'\n[let]\nthird = 'a.x / 3'"));
    assert_eq!(show(&run(&format!("min_count = 2\n{text}"), &FILES)[0].1), "withheld");
}

#[test]
fn bounds_follow_from_the_values_that_are_present() {
    let more = "columns.weight = { min = 30, max = 250, decimals = 1, optional = true }\n\
                columns.height = { min = 1, max = 2.5, decimals = 2, optional = true }\n\
                columns.age = { min = 1, max = 100 }\ncolumns.gap";
    for (formula, least, most) in [
        ("round(a.weight / a.height^2, 1)", 0, 2500),
        ("round(log(a.weight), 3)", 0, 5521),
        ("round(1 / round(a.height / 2, 2), 1)", 0, 20),
        ("round(1 / (a.height + 1), 2)", 0, 50),
        ("round(1 / coalesce(a.height, 0), 2)", 0, 100),
        ("round(10 / a.x)", -10, 10),
        ("round(100 / a.age)", 1, 100),
        ("round(sqrt(a.age), 2)", 100, 1000),
        ("round(1 / (1 + exp(a.x)), 3)", 0, 1000),
    ] {
        let plan = plan(&job(&format!("dot({formula}, b.x)")).replace("columns.gap", more));
        let input = plan.circuit().inputs().iter().find(|input| input.party == 0).unwrap();
        assert_eq!(input.range, BigInt::from(least)..=BigInt::from(most), "{formula}");
    }
}

#[test]
fn a_rounded_formula_can_single_out_rows() {
    let cases: [(&str, &[Exposure]); 7] = [
        ("sum(round(a.x / 3))", &[WeightedRows]),
        ("sum(a.x * round(1 / (1 + (a.x - 67)^2 * 9)))", &[SmallGroups]),
        ("sum(round(a.x + sqrt(-(a.x - 67)^2)))", &[SmallGroups]),
        ("mean(round(a.x / 3), by = a.team)", &[WeightedRows]),
        ("round(sum(b.x))", &[]),
        ("sum(round(a.x / (max(a.x) + 200), 3))", &[Extreme, WeightedRows]),
        ("round(a.x / 3)", &[EveryRow]),
    ];
    for (expression, expected) in cases {
        assert_eq!(plan(&job(expression)).disclosures()[0].exposures, expected, "{expression}");
    }
}

#[test]
fn the_digest_tells_formulas_apart() {
    let formulas = ["log(a.x), 2", "log(a.x), 3", "sqrt(a.x), 2", "a.x / 3, 2", "3 / a.x, 2"];
    let digests = formulas.map(|formula| plan(&job(&format!("sum(round({formula}))"))).digest());
    assert_eq!(std::collections::BTreeSet::from(digests).len(), formulas.len());
}

#[test]
fn refusals_say_what_to_write() {
    let mixes = "mixes the values of several parties";
    for (expression, words) in [
        ("sum(round(a.x * b.x))", mixes),
        ("sum(round(a.x / 2 + b.x))", mixes),
        ("round(a.x - sum(b.x))", mixes),
        ("sum(a.x / a.gap)", "as in `round(a.x / a.y, 6)`"),
        ("sum(round(a.x / b.x, 2))", "one party's own columns"),
        ("round(sum(log(a.x)), 2)", "as in `round(a.x / a.y, 6)`"),
        ("round(if(sum(a.x) > sum(b.x), mean(a.x), 0))", "a secret step cannot follow"),
        ("round(mean(a.x) > sum(b.x))", "a secret step cannot follow"),
        ("round(r)\nz = 'r'\n[let]\nr = 'a.x / 2 + a.x'", "a secret step cannot follow"),
        ("round(1 / (log(a.x) - 1))", "x / round(y, 6)"),
        ("round(log(sqrt(a.x) - 1))", "log(round(x, 6))"),
        ("round(exp(a.x^2))", "limit of 4096 bits"),
        ("round(a.team)", "a category is not a number"),
        ("round(a.x, 0.5)", "constant whole number"),
        ("round(a.x, a.x)", "constant whole number"),
        ("round(a.x, -1201)", "from -1200 to 1200"),
        ("round(a.x, digits = 2)", "takes no named argument"),
        ("log(a.x, 10)", "log(x) / log(10)"),
    ] {
        let message = refusal(&job(expression));
        assert!(message.contains(words), "{expression}: {message}");
    }
    check(&[("sum(round(a.x * b.x, 1))", "-12")]);
}

#[test]
fn the_planner_pays_for_the_constants_that_it_rounds() {
    let terms: Vec<String> = (2..400).map(|x| format!("round(log({x} + 1e-1100), 1100)")).collect();
    assert!(refusal(&job(&terms.join(" + "))).contains("limit of about half a million operations"));
}

#[test]
fn a_dataset_has_no_step_that_could_round() {
    let stored = |expression| {
        let text = job(expression).replace("prefhe", "she");
        text.replace("[parties.a]\n", "[parties.a]\ndataset = \"ledger\"\n")
    };
    for expression in ["sum(round(a.x / 2))", "round(log(a.x), 2)", "sum(round(a.x, -1))"] {
        assert!(refusal(&stored(expression)).contains("drop `dataset`"), "{expression}");
    }
    assert_eq!(show(&run(&stored("round(mean(a.x))"), &FILES)[0].1), "3");
}

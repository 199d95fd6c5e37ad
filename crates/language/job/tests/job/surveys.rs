//! Jobs that finish with a quorum of their parties.

use hushmath_job::circuit::Order;
use hushmath_job::{Job, Protocol};

use crate::{FILES, job, joint, plan, refusal, show, tables};

fn survey(expression: &str) -> String {
    format!("min_parties = 2\nmin_count = 1\n{}", job(expression))
}

#[test]
fn an_absent_party_counts_as_an_empty_table_whatever_its_min_rows() {
    for (expression, expected) in [
        ("count(c.salary)", "0"),
        ("count(c.salary) > 0", "0"),
        ("max(c.salary)", "null"),
        ("min(concat(a.x, c.salary))", "-5"),
        ("median(concat(b.x, c.salary))", "1.5"),
        ("c.salary", "[]"),
    ] {
        let plan = plan(&survey(expression));
        assert_eq!(plan.schema(2).min_rows, 1);
        let mut tables = tables(&plan, &FILES[..2]);
        tables.push(plan.empty_table(2).unwrap());
        let clear = plan.run_clear(&tables).unwrap();
        assert_eq!(show(&clear[0].1), expected, "{expression}");
        assert_eq!(joint::run(&plan, &tables, Order::ByLevel, 4).outputs(), clear, "{expression}");
    }
}

#[test]
fn an_empty_table_suits_any_declarations() {
    let keyed =
        "key = ['id', 'Salary']\nrows_per_key = 3\ncolumns.salary = { header = 'Pay', min = 0";
    let text = survey("sum(max(c.salary, by = key))").replace("align = \"position\"", "");
    let plan = plan(&text.replace("columns.salary = { min = 0", keyed));
    assert_eq!(plan.empty_table(2).unwrap().rows(), 0);
}

#[test]
fn the_quorum_is_part_of_the_job() {
    let canonical = Job::parse("job.toml", &survey("sum(all.x)")).unwrap().canonical();
    assert_eq!(Job::from_canonical(&canonical).unwrap().min_parties(), Some(2));
    assert_eq!(Job::parse("job.toml", &job("sum(all.x)")).unwrap().min_parties(), None);
}

#[test]
fn what_needs_every_party_is_refused() {
    let says =
        |text: String, part: &str| assert!(refusal(&text).contains(part), "{}", refusal(&text));
    says(survey("dot(a.x, b.x)"), "must be able to finish without either");
    says(
        survey("matmul(matrix(a.x, a.x), c.salary)"),
        "needs 2 rows from `c`, and a job with `min_parties`",
    );
    says(survey("sum(all.x)").replace("min_parties = 2", "min_parties = 4"), "min_parties");
    says(survey("sum(all.x)").replace("min_parties = 2", "min_parties = 0"), "min_parties");
    says(survey("sum(all.x)").replace("prefhe", "spdz"), "protocol spdz needs every party");
    assert_eq!(plan(&survey("sum(all.x)")).protocols(), [Protocol::Prefhe, Protocol::PrefheLite]);
}

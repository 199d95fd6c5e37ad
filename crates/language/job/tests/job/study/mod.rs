//! What a study asks for: groups by several columns, intervals, dates, tests and models.

mod dates;
mod groups;
mod inference;
mod withholding;

use hushmath_job::circuit::Order;

use crate::{joint, plan, refusal, show, tables};

/// Two parties with the same columns, which list their labels in different orders.
const STUDY: &str = r#"name = "study"
protocol = "prefhe"
receivers = ["a"]
min_count = 1

[parties.a]
min_rows = 0
max_rows = 40
columns.x = { min = 0, max = 100 }
columns.y = { min = -10, max = 10, decimals = 1, optional = true }
columns.g = { values = ["a", "b", "c"] }
columns.s = { values = ["f", "m"], optional = true }
columns.d = { min = 2023-11-01, max = 2024-03-31, optional = true }

[parties.b]
min_rows = 0
max_rows = 40
columns.x = { min = 0, max = 100 }
columns.y = { min = -10, max = 10, decimals = 2, optional = true }
columns.g = { values = ["c", "b", "a"] }
columns.s = { values = ["m", "f"], optional = true }
columns.d = { min = 2023-10-15, max = 2024-02-29, optional = true }

[outputs]
"#;

const HEADER: &str = "x,y,g,s,d\n";

/// The rows of each party of [`STUDY`].
const ROWS: [&str; 2] = [
    "12,3.5,a,f,2023-11-01\n15,4,b,f,2023-12-31\n9,2.5,a,f,2024-01-01\n20,7,b,m,\n11,3,a,f,2024-02-29\n14,5,c,f,2024-03-01\n",
    "30,9.5,b,m,2023-10-15\n22,6,c,m,2023-12-01\n18,6.5,a,m,\n25,8,c,m,2024-01-04\n27,7.5,b,m,2024-01-31\n16,4.5,c,f,\n",
];

/// [`STUDY`] with these outputs. A `[let]` may follow the last.
fn job(outputs: &[&str], min_count: u64) -> String {
    let line = |(index, output): (usize, &&str)| {
        let (expression, more) = output.split_once('\n').unwrap_or((output, ""));
        format!("o{index} = \"{expression}\"\n{more}")
    };
    let outputs: String = outputs.iter().enumerate().map(line).collect();
    STUDY.replace("min_count = 1", &format!("min_count = {min_count}")) + &outputs
}

/// The first output, once the joint step has been seen to agree with the clear evaluator. Also
/// gives the numbers other than zero that the receiver is sent.
fn answer_and_reply(job: &str, rows: [&str; 2]) -> (String, Vec<String>) {
    let (plan, files) = (plan(job), rows.map(|rows| HEADER.to_owned() + rows));
    let tables = tables(&plan, &[&files[0], &files[1]]);
    let (clear, joint) =
        (plan.run_clear(&tables).unwrap(), joint::run(&plan, &tables, Order::ByLevel, 4));
    assert_eq!(joint.outputs(), clear, "{job}");
    let sent = joint.opened.iter().flatten().flatten().map(ToString::to_string);
    (show(&clear[0].1), sent.filter(|number| number != "0").collect())
}

fn answer(expression: &str, rows: [&str; 2]) -> String {
    answer_and_reply(&job(&[expression], 1), rows).0
}

/// Each line has an expression and its answer over [`ROWS`].
fn check(cases: &str) {
    for (expression, expected) in cases.trim().lines().map(|line| line.split_once(" => ").unwrap())
    {
        assert_eq!(answer(&expression.trim().replace('¶', "\n"), ROWS), expected, "{expression}");
    }
}

/// Each line has an expression, and then parts of its refusal.
fn check_refusals(cases: &str) {
    for case in cases.trim().lines() {
        let mut fields = case.trim().split(" | ");
        let message = refusal(&job(&[&fields.next().unwrap().replace('¶', "\n")], 1));
        fields.for_each(|part| assert!(message.contains(part), "no {part:?} in {message}"));
    }
}

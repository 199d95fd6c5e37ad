//! The job crate through its public interface. `tests/equivalence` at the root of the workspace
//! checks the answers of random jobs.

#![allow(clippy::panic, clippy::unwrap_used)]

mod answers;
mod circuits;
mod datasets;
mod date_columns;
mod disclosure;
mod draft;
mod exposure;
mod groups;
mod identity;
mod joins;
mod joint;
mod legible;
mod limits;
mod logic;
mod mutation;
mod refusals;
mod rounding;
mod study;
mod surveys;
mod withholding;

use hushmath_job::{Error, Job, Outputs, Plan, Value};
use hushmath_table::{Source, Table};

/// Three parties whose rows may be paired, with a `#` where the outputs go.
const JOB: &str = r#"name = "trial"
protocol = "prefhe"
receivers = ["a"]
align = "position"

[parties.a]
min_rows = 0
max_rows = 8
columns.x = { min = -100, max = 100 }
columns.gap = { min = 0, max = 100, optional = true }
columns.team = { values = ["eng", "ops", "sales"] }

[parties.b]
min_rows = 0
max_rows = 8
columns.x = { min = -100, max = 100, decimals = 1 }
columns.team = { values = ["sales", "eng", "ops"] }

[parties.c]
max_rows = 1000
columns.salary = { min = 0, max = 1000 }

[outputs]
#
"#;

/// Files for the parties of [`JOB`].
const FILES: [&str; 3] = [
    "x,gap,team\n3,10,eng\n-5,,ops\n7,30,eng\n2,5,sales\n7,,ops\n",
    "x,team\n1.5,sales\n2,eng\n-4,eng\n9,ops\n0.5,sales\n",
    "salary\n600\n900\n",
];

/// [`JOB`] with one output, `y`. Further lines may follow its expression.
fn job(expression: &str) -> String {
    let (expression, more) = expression.split_once('\n').unwrap_or((expression, ""));
    JOB.replace('#', &format!("y = \"{expression}\"\n{more}"))
}

fn comparing(job: &str) -> String {
    job.replace("\"prefhe\"", "\"prefhe-aes\"")
}

/// The same job with nothing withheld.
fn showing_all(job: &str) -> String {
    format!("min_count = 1\n{job}")
}

/// The same job under a protocol that cannot compare values of different parties.
fn not_comparing(job: &str) -> String {
    job.replace("\"prefhe\"", "\"mkbfv\"")
}

fn try_plan(text: &str) -> Result<Plan, Error> {
    Plan::new(Job::parse("job.toml", text)?)
}

fn plan(text: &str) -> Plan {
    try_plan(text).unwrap_or_else(|error| panic!("{error}"))
}

fn refusal(text: &str) -> String {
    try_plan(text).err().unwrap_or_else(|| panic!("not refused: {text:.2000}")).to_string()
}

fn tables(plan: &Plan, files: &[&str]) -> Vec<Table> {
    let read = |(party, file): (usize, &&str)| {
        let source = Source::from_bytes("data.csv", file.as_bytes().to_vec());
        Table::read(&source, &plan.schema(party)).unwrap_or_else(|error| panic!("{error}"))
    };
    files.iter().enumerate().map(read).collect()
}

fn run(text: &str, files: &[&str]) -> Outputs {
    let plan = plan(text);
    plan.run_clear(&tables(&plan, files)).unwrap()
}

fn show(value: &Value) -> String {
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    let row = |values: &Vec<Value>| list(values.iter().map(show).collect());
    match value {
        Value::Null => "null".to_owned(),
        Value::Number(text) => text.clone(),
        Value::Column(values) => row(values),
        Value::Matrix(rows) => list(rows.iter().map(row).collect()),
        Value::Groups(groups) => {
            list(groups.iter().map(|(label, value)| format!("{label}: {}", show(value))).collect())
        }
    }
}

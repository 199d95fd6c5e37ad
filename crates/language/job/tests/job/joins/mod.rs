//! Joins, and parties with several rows a key. Every answer is worked out by hand, and is checked
//! both in the clear and in a protocol's three steps at random positions.

mod answers;
mod plans;
mod refusals;
mod rounding;
mod withholding;

use std::sync::Arc;

use hushmath_job::circuit::Order;
use hushmath_table::Table;
use rand::prelude::*;

use crate::{joint, plan, show, tables};

/// Four parties, with a `#` where the outputs go. `m` has several rows a key.
const JOIN: &str = r#"name = "trial"
protocol = "prefhe"
receivers = ["a"]
align = "join"
min_count = 1

[parties.a]
min_rows = 0
max_rows = 8
key = ["id"]
columns.x = { min = 1, max = 100 }
columns.gap = { min = -9, max = 9, optional = true }
columns.ward = { values = ["east", "west"] }

[parties.b]
min_rows = 0
max_rows = 6
key = ["id"]
columns.y = { min = -50, max = 50, decimals = 1 }
columns.ward = { values = ["west", "north"], optional = true }

[parties.c]
min_rows = 0
max_rows = 5
key = ["id"]
columns.x = { min = 1, max = 100 }

[parties.m]
min_rows = 0
max_rows = 20
max_keys = 7
rows_per_key = 4
key = ["id"]
columns.cost = { min = -10, max = 100, optional = true }
columns.kind = { values = ["drug", "visit"] }

[outputs]
#
"#;

/// Files for the parties of [`JOIN`].
const FILES: [&str; 4] = [
    "id,x,gap,ward\nk1,10,1,east\nk2,20,,west\nk3,30,-3,east\nk4,40,4,west\n",
    "id,y,ward\nk5,-5,north\nK3,1.5,\nk4,2,west\n",
    "id,x\nk4,7\nk5,8\nk6,9\n",
    "id,cost,kind\nk1,5,drug\nk3,,visit\nk1,7,visit\nk7,50,drug\nk4,-2,drug\nk4,9,drug\nk4,1,visit\n",
];

/// [`JOIN`] with one output, `y`. Further lines may follow its expression.
fn job(expression: &str) -> String {
    let (expression, more) = expression.split_once('\n').unwrap_or((expression, ""));
    JOIN.replace('#', &format!("y = \"{expression}\"\n{more}"))
}

fn withholding(job: &str, min_count: u64) -> String {
    job.replace("min_count = 1", &format!("min_count = {min_count}"))
}

fn without_join(job: &str) -> String {
    job.replace("align = \"join\"\n", "")
}

/// The job's first output, on which the clear and the three steps must agree.
fn answer(text: &str, files: &[&str]) -> String {
    let plan = plan(text);
    let clear = plan.run_clear(&tables(&plan, files)).unwrap();
    let read: Vec<Arc<Table>> = tables(&plan, files).into_iter().map(Arc::new).collect();
    for seed in 0..4 {
        let arranged = joint::arrange(&plan, &read, &mut StdRng::seed_from_u64(seed));
        let both: Vec<_> = read.iter().zip(&arranged).map(|(a, b)| [&**a, &**b]).collect();
        let joint = joint::run_arranged(&plan, &both, Order::ByLevel, 1 + 3 * seed);
        assert_eq!(joint.outputs(), clear, "{text}");
    }
    show(&clear[0].1)
}

//! A party whose columns are stored has no local step.

use hushmath_job::circuit::Order;

use crate::{FILES, job, joint, plan, refusal, run, showing_all, tables};

fn stored(expression: &str) -> String {
    job(expression)
        .replace("prefhe", "she")
        .replace("[parties.a]\n", "[parties.a]\ndataset = \"ledger\"\n")
}

#[test]
fn a_dataset_is_the_same_upload_whatever_the_job_computes() {
    let uploads = [
        "sum(a.x)",
        "mean(a.gap * b.x^2) + var(a.x)",
        "count(c.salary, where = c.salary > 700) * count(a.x)",
        "(a.x + 1) * sum(a.x * a.gap)",
    ]
    .map(|expression| {
        let fixed_rows = if expression == "sum(a.x)" {
            "min_rows = 5\nmax_rows = 5"
        } else {
            "min_rows = 0\nmax_rows = 8"
        };
        let plan = plan(&stored(expression).replacen("min_rows = 0\nmax_rows = 8", fixed_rows, 1));
        let tables = tables(&plan, &FILES);
        assert_eq!(
            joint::run(&plan, &tables, Order::ByLevel, 2).outputs(),
            run(&job(expression), &FILES),
            "{expression}"
        );
        let mut upload = Vec::new();
        let mut note = |input: usize, lanes: Vec<hushmath_job::Integers>| {
            upload.push((
                plan.circuit().inputs()[input].range.clone(),
                lanes[0].iter().collect::<Vec<_>>(),
            ));
            Ok::<_, hushmath_table::Error>(())
        };
        for (input, lanes) in plan.local_singles(0, &tables[0]).unwrap() {
            note(input, lanes).unwrap();
        }
        plan.local_rows(plan.circuit(), 0, &tables[0], 8, note).unwrap();
        upload
    });
    // The row count, three columns, and which cells of one are there.
    assert_eq!(uploads[0].len(), 5);
    assert!(uploads.iter().all(|upload| *upload == uploads[0]));
}

#[test]
fn what_needs_a_local_step_or_another_protocol_is_refused() {
    for expression in ["sum(a.x, where = a.x > 0)", "sum(a.x, by = a.team)", "max(a.x)"] {
        let message = refusal(&showing_all(&stored(expression)));
        assert!(
            message.contains("only arithmetic and sums") && message.contains("drop `dataset`"),
            "{message}"
        );
    }
    let flagged = stored("sum(a.x, where = a.gap)").replace("max = 100, opt", "max = 1, opt");
    assert!(refusal(&flagged).contains("`min_count = 1`"));
    plan(&showing_all(&flagged));
    assert!(
        refusal(&stored("sum(a.x)").replace("\"she\"", "\"spdz\"")).contains("keeps no datasets")
    );
    assert!(
        refusal(&stored("sum(a.x)").replace("[\"a\"]", "[\"a\", \"b\"]")).contains("one receiver")
    );
}

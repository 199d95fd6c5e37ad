//! What is left for the joint step, and that walking it gives the clear answer.

use hushmath_job::Plan;
use hushmath_job::circuit::Order;

use crate::{FILES, comparing, job, joint, plan, show, showing_all, tables};

const ORDERS: [Order; 2] = [Order::DepthFirst, Order::ByLevel];

/// Each party's lanes of single values and of rows; the depth; and whose row counts are public.
fn summary(plan: &Plan) -> String {
    let upload = |party: usize| {
        let lanes = |rows: bool| -> usize {
            let inputs = plan.circuit().inputs().iter();
            let inputs =
                inputs.filter(|input| input.party == party && input.shape.rows.is_some() == rows);
            inputs.map(|input| input.shape.lanes).sum()
        };
        format!("{}+{}", lanes(false), lanes(true))
    };
    let public: String = (0..3)
        .filter(|&party| plan.rows_are_public(party))
        .map(|party| ["a", "b", "c"][party])
        .collect();
    format!(
        "{} depth {} public [{public}]",
        [0, 1, 2].map(upload).join(" "),
        plan.circuit().depth()
    )
}

#[test]
fn each_party_does_what_it_can_alone() {
    for (expression, expected) in [
        ("sum(all.x)", "1+0 1+0 0+0 depth 0 public []"),
        ("var(all.x, where = abs(all.x) > 3)", "3+0 3+0 0+0 depth 0 public []"),
        ("count(all.x, by = all.team)", "3+0 3+0 0+0 depth 0 public []"),
        ("argmax(a.x^3 - a.gap)", "2+0 0+0 0+0 depth 0 public []"),
        ("sum(a.x) * sum(c.salary)", "1+0 0+0 1+0 depth 1 public []"),
        ("sum(a.x * sum(c.salary))", "1+0 0+0 1+0 depth 1 public []"),
        ("sum(a.x + 2 * b.x)", "1+0 1+0 0+0 depth 0 public [ab]"),
        ("sum(a.x * b.x * a.x^5 * b.x, where = a.gap > 3)", "0+1 0+1 0+0 depth 1 public [ab]"),
        ("(a.x + b.x)^8", "0+1 0+1 0+0 depth 3 public [ab]"),
        ("c.salary - sum(a.x)", "1+0 0+0 0+1 depth 0 public [c]"),
        ("matmul(a.x, transpose(b.x))", "0+8 8+0 0+0 depth 1 public [ab]"),
        ("sum(a.x)\n[let]\nunused = 'a.x * b.x / c.salary'", "1+0 0+0 0+0 depth 0 public []"),
    ] {
        assert_eq!(summary(&plan(&showing_all(&job(expression)))), expected, "{expression}");
    }
}

#[test]
fn the_joint_step_gives_the_clear_answer_in_blocks_of_any_size() {
    for text in [
        job("mean(a.x * b.x, by = a.team, where = a.gap > 5)"),
        job("sum((a.x * count(b.x) - dot(a.x, b.x))^2)\nz = 'b.x * dot(a.x, b.x) + a.gap'"),
        job("matmul(transpose(matrix(a.x, a.x^2, 1)), matrix(b.x, b.x + 1))"),
        job("linreg(b.x, a.x, a.gap)\nz = 'poly(a.x, b.x)'"),
        comparing(&job("max(a.x * b.x)\nz = 'argmin(a.gap + b.x, by = b.team)'")),
        comparing(&job("if(a.x == b.x + 1.5, abs(a.x - b.x), max(a.x - b.x, where = a.x < b.x))")),
    ] {
        let plan = plan(&showing_all(&text));
        for files in [FILES, ["x,gap,team\n", "x,team\n", FILES[2]]] {
            let tables = tables(&plan, &files);
            let clear = plan.run_clear(&tables).unwrap();
            for (order, block_rows) in
                ORDERS.into_iter().flat_map(|order| (1..7).map(move |rows| (order, rows)))
            {
                assert_eq!(
                    joint::run(&plan, &tables, order, block_rows).outputs(),
                    clear,
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn a_maximum_carries_over_from_block_to_block() {
    let plan = plan(&comparing(&job("concat(max(a.x * b.x), min(a.x * b.x), argmin(a.x * b.x))")));
    let joint = joint::run(&plan, &tables(&plan, &FILES), Order::ByLevel, 2);
    assert_eq!(show(&joint.outputs()[0].1), "[18, -28, 3]");
}

#[test]
fn like_computations_share_a_wire_where_ciphertexts_have_slots() {
    let lanes = |text: &str| -> Vec<usize> {
        plan(text).circuit().outputs().iter().map(|output| output.shape.lanes).collect()
    };
    let text = showing_all(&job("dot(a.x, b.x, by = a.team)"));
    assert_eq!(lanes(&text), [3]);
    assert_eq!(lanes(&comparing(&text)), [1, 1, 1]);
}

#[test]
fn by_level_asks_for_a_whole_level_at_once() {
    let plan = plan(&comparing(&job(
        "concat(sum(a.x < b.x), sum(a.x > 2 * b.x), sum((a.x * b.x + 1)^2), sum((a.x * b.x^2 + 1)^2))",
    )));
    let tables = tables(&plan, &FILES);
    assert_eq!(joint::run(&plan, &tables, Order::DepthFirst, 8).batches, [1; 6]);
    // The inner products, the two tests, and the squares.
    assert_eq!(joint::run(&plan, &tables, Order::ByLevel, 8).batches, [2, 2, 2]);
}

#[test]
fn guards_are_zero_only_if_the_keys_match() {
    let text = job("a.x * b.x")
        .replace("align = \"position\"", "")
        .replace("min_rows = 0", "key = ['id']");
    let plan = plan(&text);
    let files = |theirs| ["id,x,gap,team\n10,1,,eng\n9,2,,ops\n", theirs, FILES[2]];

    let same = tables(&plan, &files("id,x,team\n9,30,eng\n10,50,eng\n"));
    assert_eq!(show(&joint::run(&plan, &same, Order::DepthFirst, 4).outputs()[0].1), "[60, 50]");

    let different = tables(&plan, &files("id,x,team\n9,30,eng\n11,50,eng\n"));
    assert!(!joint::run(&plan, &different, Order::DepthFirst, 4).keys_match());
    assert!(plan.run_clear(&different).unwrap_err().to_string().contains("sets of keys differ"));
}

#[test]
fn an_unused_let_does_not_narrow_a_result() {
    // Were their rows paired, `c` could have no more of them than `a`.
    let used = "sum(a.x) + sum(c.salary)";
    let plan = plan(&job(&format!("{used}\n[let]\nunused = 'sum(a.x + c.salary)'")));
    let salaries = format!("salary\n{}", "1000\n".repeat(1000));
    let tables = tables(&plan, &[FILES[0], FILES[1], &salaries]);
    assert_eq!(show(&joint::run(&plan, &tables, Order::DepthFirst, 64).outputs()[0].1), "1000014");
}

#[test]
fn a_matrix_product_fixes_the_row_count_that_it_needs() {
    let schema = plan(&job("matmul(matrix(a.x, a.x, 1), c.salary)")).schema(2);
    assert_eq!((schema.min_rows, schema.max_rows), (3, 3));
}

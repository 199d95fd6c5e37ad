//! `and`, `or` and `if` on missing cells follow SQL.

use hushmath_job::Protocol;
use hushmath_job::circuit::Order;

use crate::{joint, plan, show, tables};

const JOB: &str = r#"name = "logic"
protocol = "prefhe"
receivers = ["a"]
align = "position"
min_count = 1

[parties.a]
max_rows = 9
columns.p = { min = 0, max = 1, optional = true }
columns.cost = { min = 0, max = 1000 }

[parties.b]
max_rows = 9
columns.p = { min = 0, max = 1, optional = true }
columns.age = { min = 0, max = 120, optional = true }
columns.ward = { values = ["x", "y", "z"], optional = true }

[outputs]
y = "#;

/// `a.p` and `b.p` take every pair of false, true and missing.
const FILES: [&str; 2] = [
    "p,cost\n0,1\n0,2\n0,4\n1,8\n1,16\n1,32\n,64\n,128\n,256\n",
    "p,age,ward\n0,5,x\n1,,x\n,70,y\n0,,y\n1,80,\n,9,z\n0,90,z\n1,,x\n,30,\n",
];

#[test]
fn answers_follow_sql_in_the_clear_and_in_every_protocol_s_circuit() {
    let null = "mean(a.cost, where = 0)";
    for (expression, expected) in [
        ("a.p or b.p", "[0, 1, null, 1, 1, 1, null, 1, null]"),
        ("a.p and b.p", "[0, 0, 0, 0, 1, null, 0, null, null]"),
        ("not (a.p and b.p) or a.cost > 200", "[1, 1, 1, 1, 0, null, 1, null, 1]"),
        ("if(a.p, a.cost, b.p)", "[0, 1, null, 8, 16, 32, null, null, null]"),
        ("(a.p or b.p) + a.cost", "[1, 3, null, 9, 17, 33, null, 129, null]"),
        ("sum(a.cost, where = a.p or b.p)", "186"),
        ("sum(a.cost, where = a.p and b.p)", "16"),
        ("sum(a.cost, where = not (a.p and b.p))", "79"),
        ("sum(a.cost, where = a.p or b.p, by = b.ward)", "[x: 130, y: 8, z: 32]"),
        ("sum(a.cost * (a.p or b.p))", "186"),
        ("count(a.p and b.p)", "6"),
        ("mean(if(a.p, b.age, 0))", "17.8"),
        ("max(a.cost, where = a.p or a.cost > 100)", "256"),
        ("matmul(transpose(a.p or a.cost > 50), a.cost)", "[504]"),
        ("poly(a.p or a.cost > 50, 1)", "6"),
        // The receiver finishes these.
        (&format!("{null} > 0 or mean(a.cost) > 0"), "1"),
        (&format!("{null} > 0 or mean(a.cost) < 0"), "null"),
        (&format!("mean(a.cost) < 0 and {null} > 0"), "0"),
        (&format!("mean(a.cost) > 0 and {null} > 0"), "null"),
        (&format!("if(mean(a.cost) > 0, 7, {null})"), "7"),
        (&format!("if({null} > 0, 7, 7)"), "null"),
    ] {
        for protocol in Protocol::ALL {
            let plan = plan(&format!("{JOB}\"{expression}\"").replace("prefhe", protocol.name()));
            let tables = tables(&plan, &FILES);
            let clear = plan.run_clear(&tables).unwrap();
            assert_eq!(show(&clear[0].1), expected, "{expression}");
            assert_eq!(joint::run(&plan, &tables, Order::DepthFirst, 4).outputs(), clear);
        }
    }
}

#[test]
fn a_long_condition_between_two_parties_takes_one_product() {
    let condition = "a.p or b.p or a.cost > 5 or b.age > 65 or b.ward == 'z'";
    let plan = plan(&format!("{JOB}\"count(a.cost, where = {condition})\""));
    assert_eq!(plan.circuit().depth(), 1);
}

/// The digests are the starts of those that release 0.1.0 gives, whose `and`, `or` and `if` were
/// missing if any operand was. A job that it opened can finish only under the same digest.
#[test]
fn a_job_keeps_its_digest_unless_sql_s_rules_can_change_its_answer() {
    let same = [
        ("63e81759d91c29e0", "if(a.cost > 5 or a.cost < 2 and a.cost > 0, a.cost, 3)"),
        ("ca6c0f8fa190495d", "sum(a.cost, where = a.p and b.p)"),
        (
            "e6230bbd1bbf280c",
            "mean(a.cost, where = a.p and b.age >= 65 and b.ward != 'y', by = b.ward)",
        ),
        ("5dadbd7031b3622f", "count(a.cost, where = not (a.p or b.p))"),
        ("10dbec0228f29926", "count(a.cost, where = (a.p and b.p) == 1)"),
        ("f02d91afcaf2551e", "var(a.cost, where = if(a.p, b.p, 0))"),
        ("8e3de1cf7bc98105", "max(a.cost, where = a.p and a.cost > 5)"),
        ("4231cfacec12d7d2", "sum(a.p and b.p)"),
        ("bf4bb246edb207dc", "dot(a.cost, a.p and b.p)"),
        ("b8856e08df049987", "sum(if(a.p, b.age, 0))"),
        ("7921fcdff54cb3be", "sum(if(a.p, 0, b.age + a.cost))"),
        ("0763dddd020132fe", "mean(b.age, where = b.age > 65 or a.cost > 5)"),
        ("d568266bea55532d", "count(a.cost, where = b.ward == 'x' or a.cost > 5, by = b.ward)"),
        ("6e27eafeb7c66cbe", "b.age < 18 or b.age > 65"),
        ("cfc0ef637788723b", "if(b.age > 65, b.age, 0)"),
        ("9facbefb790eac8b", "(a.p or b.p) + a.p + b.p"),
        ("e4c259807d7a9916", "mean(b.age) > 1 or mean(a.cost) > 1"),
    ];
    let changed = [
        ("72ae533b0d7e81e6", "a.p and b.p"),
        ("ba5b8fb466ce045b", "sum(a.cost, where = a.p or b.p)"),
        ("2a43ae75a70869a3", "mean(if(a.p, b.age, 0))"),
    ];
    let digest = |expression: &str| {
        let digest = plan(&format!("{JOB}\"{expression}\"")).digest();
        digest[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    for (released, expression) in same {
        assert_eq!(digest(expression), released, "{expression}");
    }
    for (released, expression) in changed {
        assert_ne!(digest(expression), released, "{expression}");
    }
}

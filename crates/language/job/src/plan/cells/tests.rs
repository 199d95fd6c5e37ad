use std::fmt::Write;

use hushmath_table::{Source, Table};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::Job;
use crate::integers::WORK;

/// How many columns of two labels a party has.
const FLAGS: usize = 6;
const WIDE: i128 = 10i128.pow(35);

/// Three joined parties with the same columns, of which `g` has so many labels. `c` has several
/// rows a key.
fn plan(output: &str, labels: usize) -> Plan {
    let values = |count: usize| format!("values = {:?}", Vec::from_iter((0..count).map(label)));
    let mut text = format!(
        "name = 't'\nprotocol = 'prefhe'\nreceivers = ['r']\nalign = 'join'\n\
         outputs.y = \"{output}\"\n"
    );
    for (party, rows_per_key) in [("a", 1), ("b", 1), ("c", 3)] {
        write!(
            text,
            "[parties.{party}]\nmin_rows = 0\nmax_rows = 5000\nrows_per_key = {rows_per_key}\n\
             key = ['id']\n\
             columns.x = {{ min = -50, max = 50 }}\n\
             columns.small = {{ min = 0, max = 7 }}\n\
             columns.gap = {{ min = 1, max = 900, optional = true }}\n\
             columns.wide = {{ min = -1e35, max = 1e35 }}\n\
             columns.g = {{ {} }}\n\
             columns.h = {{ {}, optional = true }}\n\
             columns.three = {{ {} }}\n",
            values(labels),
            values(labels),
            values(3),
        )
        .unwrap();
        (0..FLAGS)
            .for_each(|flag| writeln!(text, "columns.f{flag} = {{ {} }}", values(2)).unwrap());
    }
    let job = Job::parse("job.toml", &text).unwrap_or_else(|error| panic!("{error}"));
    Plan::new(job).unwrap_or_else(|error| panic!("{error}"))
}

fn label(code: usize) -> String {
    format!("l{code}")
}

fn files(plan: &Plan, labels: usize, rows: usize, rng: &mut StdRng) -> Vec<Table> {
    let file = |party: usize| {
        let flags: String = (0..FLAGS).map(|flag| format!(",f{flag}")).collect();
        let mut text = format!("id,x,small,gap,wide,g,h,three{flags}\n");
        for row in 0..rows {
            let id = if party == 2 { row / 3 * 2 } else { 2 * row + rng.random_range(0..2) };
            let mut cells = vec![
                format!("k{id}"),
                rng.random_range(-50..=50).to_string(),
                rng.random_range(0..=7).to_string(),
                rng.random_range(1..=900).to_string(),
                rng.random_range(-WIDE..=WIDE).to_string(),
            ];
            let counts = [labels, labels, 3].into_iter().chain([2; FLAGS]);
            cells.extend(counts.map(|count| label(rng.random_range(0..count))));
            [3, 6].into_iter().filter(|_| rng.random_bool(0.2)).for_each(|at| cells[at].clear());
            writeln!(text, "{}", cells.join(",")).unwrap();
        }
        Table::read(&Source::from_bytes("data.csv", text.into_bytes()), &plan.schema(party))
            .unwrap()
    };
    (0..3).map(file).collect()
}

fn values(plan: &Plan, roots: &[NodeId], tables: &Tables<'_>) -> Vec<Vec<BigInt>> {
    plan.collect(roots, tables).unwrap().iter().map(|values| values.iter().collect()).collect()
}

/// The value of each reduction that `tables` know, and that which a walk of its circuit gives.
fn check_against_walk(plan: &Plan, mut tables: Tables<'_>, output: &str) {
    let nodes = &plan.program.nodes;
    let mut known = Vec::from_iter(std::mem::take(&mut tables.singles));
    known.sort();
    for (id, value) in known {
        // The walk needs a table of values by key where the pass needs none.
        if let Op::Sum(fold) = nodes[id.index()].op
            && let (Op::PerKey(..), Some(space)) =
                (&nodes[fold.index()].op, nodes[fold.index()].rows)
            && !tables.columns.contains_key(&fold)
        {
            let party = plan.program.pairing.party_of(space);
            let by_key = plan.gather(&tables, party, &[fold], &[]).unwrap();
            let blocks = by_key.blocks(CLEAR_BLOCK_ROWS).map(Result::unwrap);
            let sum: i128 = blocks.map(|block| block.columns[0].values.iter().sum::<i128>()).sum();
            assert_eq!(value, sum.into(), "{output}");
        } else {
            assert_eq!(values(plan, &[id], &tables), [[value.clone()]], "{output}");
        }
        tables.singles.insert(id, value);
    }
}

/// Outputs whose work must not grow with rows times cells.
const GROUPED: [&str; 21] = [
    "mean(a.x, by = [a.g, a.f0, a.three, a.gap > 400])",
    "mean(a.x, by = [a.g, cut(a.gap, [100, 300, 500, 700])])",
    "ttest(a.x, by = a.f0, where = a.g != 'l1')",
    "chisq(a.g, a.three)",
    "mean(all.x, by = all.g)",
    "var(a.gap, by = a.h, where = a.x > 0 or a.small == 3)",
    "cov(a.x, a.gap, by = a.g)",
    "corr(a.wide, a.x^3, by = a.g)",
    "sum(a.wide^3, by = a.g)",
    "sum(if(a.f0 == 'l1', a.x, 5), by = a.g)",
    "sum(a.x * count(a.x) - sum(a.x), by = a.g)",
    "sum(a.x * max(count(a.x, by = a.h)), by = a.g)",
    "min(a.gap, by = a.g) + max(all.wide, by = all.g)",
    "median(a.gap, by = a.h)",
    "quantile(all.gap, 0.9, by = all.g)",
    "median(concat(a.small, b.small), by = concat(a.g, b.g))",
    "mean(a.x, by = coalesce(a.h, a.g))",
    "max(a.x, by = coalesce(a.h, a.g))",
    "mean(a.gap, by = b.h)",
    "mean(c.x, by = c.g) - mean(c.x)",
    "mean(sum(c.x, by = key), by = a.g)",
];

#[test]
fn one_pass_gives_what_a_walk_of_the_circuit_gives() {
    let others = [
        "mean(a.x, by = a.f0, where = a.three != 'l1')",
        "stddev(all.gap, by = all.three)",
        "linreg(a.wide, a.x, a.gap, a.three == 'l1', a.f0 == 'l0')",
        "max(a.wide^2 * (a.f0 == 'l1') - a.x + 7 * (a.three == 'l2'))",
        "count(a.x, where = a.x + 30 * (a.f0 == 'l1') < a.gap)",
        "sum(a.x, where = a.g == a.h)",
        "sum(a.wide^2 == a.x) + sum(2 * a.x + a.small == 4) + sum(2 * a.x + a.small == 9)",
        "median(concat(a.x, 3, sum(a.small)))",
        "median(if(a.f0 == 'l1', a.x, 20))",
        "lm(a.x, a.gap, a.g)",
        "sum((a.f0 == 'l0') * (a.x < 0) * a.x) + sum(((a.x < 0) - 1)^3 * a.gap * ((a.gap < 9) - 1))",
        "mean(a.x, by = [a.f0 == 'l1', a.three == 'l1', a.f1 != 'l1'])",
        "argmax(c.x, by = c.three)",
        "max(sum(c.x, by = key, where = c.x > max(count(c.gap, by = key))))",
        "sum(max(c.gap, by = key)) + count(c.key)",
        "sum(a.x * coalesce(b.gap, 1), by = a.three)",
    ];
    let rng = &mut StdRng::seed_from_u64(22);
    for output in GROUPED.into_iter().chain(others) {
        for (labels, rows) in [(2, 0), (3, 1), (2, 40), (3, 40), (9, 90), (4, CLEAR_BLOCK_ROWS + 9)]
        {
            let plan = plan(output, labels);
            let (files, roots) = (files(&plan, labels, rows, rng), plan.roots());
            let tables = plan.all_tables(&files, &roots).unwrap();
            assert!(!tables.singles.is_empty(), "{output}");
            check_against_walk(&plan, tables, output);
            for (party, file) in files.iter().enumerate() {
                let (_, roots) = crate::plan::run::local_inputs(&plan.circuit, party, false);
                check_against_walk(&plan, plan.own_tables(party, file, &roots).unwrap(), output);
            }
        }
    }
}

/// How many integers a trial run and each party's single values take.
fn work(output: &str, labels: usize, rows: usize) -> usize {
    let plan = plan(output, labels);
    let files = files(&plan, labels, rows, &mut StdRng::seed_from_u64(7));
    WORK.set(0);
    plan.run_clear(&files).unwrap();
    for (party, file) in files.iter().enumerate() {
        plan.local_singles(party, file).unwrap();
    }
    WORK.get()
}

/// The work that further rows add.
fn work_of_rows(output: &str, labels: usize) -> usize {
    work(output, labels, 600) - work(output, labels, 300)
}

#[test]
fn a_row_costs_no_more_among_many_cells_than_among_few() {
    for output in GROUPED {
        let [few, many] = [5, 50].map(|labels| work_of_rows(output, labels));
        assert!(few > 0 && 2 * many < 3 * few, "{output}: {few} against {many}");
    }
}

#[test]
fn each_further_column_of_two_labels_doubles_the_cells_and_adds_one_step_to_a_row() {
    for column in ["a.f#", "a.f# == 'l1'", "a.x == #"] {
        let [one, three, all] = [1, 3, FLAGS].map(|columns| {
            let by = (0..columns).map(|flag| column.replace('#', &flag.to_string()));
            work_of_rows(&format!("mean(a.gap, by = [{}])", Vec::from_iter(by).join(", ")), 2)
        });
        assert!(all - three <= 2 * (three - one), "{column}: {one}, {three} and {all}");
    }
}

#[test]
fn the_estimate_counts_the_cells_of_a_by_once() {
    let values = |output, labels| plan(output, labels).values_per_row(0);
    let grouped = "var(a.x, by = a.g)";
    assert_eq!(values(grouped, 5), values(grouped, 50));
    assert!(values("mean(a.x, by = a.g)", 50) < values(grouped, 50));
    assert!(values("sum(a.x * b.x, by = a.g)", 50) >= 50);
}

#[test]
fn two_thousand_cells_of_ten_parties_are_within_the_budget_beside_their_total() {
    let labels = |count: usize| Vec::from_iter((0..count).map(label));
    for by in ["all.k", "[all.g, all.h]"] {
        let text = format!(
            "name = 't'\nprotocol = 'prefhe'\nreceivers = ['r']\n\
             outputs.total = 'mean(all.x)'\n\
             outputs.means = 'mean(all.x, by = {by})'\n\
             outputs.variances = 'var(all.x, by = {by})'\n\
             [groups.sites]\nmembers = {:?}\nmax_rows = 100000\n\
             columns.x = {{ min = 0, max = 1000, decimals = 2, optional = true }}\n\
             columns.k.values = {:?}\ncolumns.g.values = {:?}\ncolumns.h.values = {:?}\n",
            labels(10),
            labels(2000),
            labels(40),
            labels(50),
        );
        let plan = Plan::new(Job::parse("job.toml", &text).unwrap()).unwrap();
        assert!(plan.values_per_row(0) < 20, "{by}");
    }
}

#[test]
fn counting_keys_by_cell_needs_no_value_for_each_key_and_cell() {
    let job = |output: &str| {
        let text = format!(
            "name = 't'\nprotocol = 'prefhe'\nreceivers = ['r']\noutputs.y = '{output}'\n\
             [parties.a]\nkey = ['id']\nmax_rows = 30000000\nrows_per_key = 2\n\
             columns.x = {{ min = 0, max = 9 }}\ncolumns.g.values = ['a', 'b', 'c', 'd', 'e']\n"
        );
        Plan::new(Job::parse("job.toml", &text).unwrap())
    };
    assert!(job("mean(a.x, by = a.g)").is_ok());
    let stored = (1..=4).map(|power| format!("max(sum(a.x^{power}, by = key))"));
    let refusal = job(&Vec::from_iter(stored).join(" + ")).err().unwrap().to_string();
    assert!(refusal.contains("values by key pass the limit of 100 million"), "{refusal}");
}

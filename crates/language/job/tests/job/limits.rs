//! Jobs at and past each limit, and short ones that expand enormously.

use hushmath_job::{Job, MAX_FILE_BYTES};

use crate::{comparing, job, showing_all, try_plan};

const OPERATIONS: &str = "limit of about half a million operations";
const BITS: &str = "limit of 4096 bits";
const FRACTION: &str = "limit of 65536 bits";
const NESTING: &str = "nested deeper than the limit of 200";

/// A test for each job, which either plans (`None`) or is refused in the words given.
macro_rules! cases {
    ($($name:ident: $text:expr => $refusal:expr;)*) => {
        $(#[test]
        fn $name() {
            check($text, $refusal);
        })*
    };
}

cases! {
    file_at_the_limit: padded(MAX_FILE_BYTES) => None;
    file_past_the_limit: padded(MAX_FILE_BYTES + 1) => Some("limit of 1 MiB");
    cells_at_the_limit: tall("sum(c.salary)") => None;
    parties_past_the_limit: crowd(1001, 2, "sum(all.x)") => Some("limit of 1,000 parties");
    join_of_the_most_parties: joined(&crowd(1000, 2, "mean(all.x * p0.x, by = all.g)")) => None;
    join_of_the_most_parties_in_one_sum: joined(&crowd(1000, 2, &format!("sum({})", each(1000, " + ", |i| format!("p{i}.x"))))) => None;
    join_of_the_most_parties_by_coalesce: joined(&crowd(1000, 2, &format!("count(1, by = coalesce({}))", each(1000, ", ", |i| format!("p{i}.g"))))) => None;
    parties_at_the_limit_of_mkbfv: crowd(16, 2, "sum(all.x)").replace("prefhe", "mkbfv") => None;
    parties_past_the_limit_of_mkbfv: crowd(17, 2, "sum(all.x)").replace("prefhe", "mkbfv") => Some("17 parties, past the limit of 16");
    players_past_the_limit: crowd(16, 2, "sum(all.x)").replace("prefhe", "spdz") => Some("17 parties and receivers, past the limit of 16");
    receivers_past_the_limit: job("1").replace(r#"["a"]"#, &format!("[{}]", each(1001, ",", |i| format!("'r{i}'")))) => Some("limit of 1,000 receivers");
    canonical_form_past_the_limit: columns(&"p".repeat(64), 38_000) => Some("limit of 6 MiB");

    thousand_parties_with_grouped_means_and_variances: crowd(1000, 20, "mean(all.x, by = all.g)\"\nz = \"var(all.x, by = all.g)") => None;
    thousand_parties_with_groups_and_their_total: crowd(1000, 20, "var(all.x, by = all.g)\"\nz = \"mean(all.x)") => None;
    thousand_labels_and_their_total: crowd(3, 1000, "mean(all.x, by = all.g) - mean(all.x)") => None;
    thousand_overlapping_filters: crowd(2, 2, &each(1000, "+", |i| format!("sum(all.x, where = all.x > {i})"))) => None;
    thousand_parties_with_a_regression: crowd(1000, 2, "linreg(all.x, all.x^2, all.g == 'l1')") => None;
    thousand_parties_added_one_by_one: crowd(1000, 2, &each(1000, "+", |i| format!("p{i}.x"))) => None;
    thousand_parties_in_an_auction: comparing(&crowd(1000, 2, "argmax(all.x)")) => None;
    thousand_labels: crowd(3, 1000, "count(all.x, by = all.g)") => None;
    hundred_by_hundred_product: square_product(100) => None;
    regression_on_64_predictors: job(&format!("linreg(b.x, {})", each(64, ",", |i| format!("a.x > {i}")))) => None;

    thousand_parties_with_grouped_positions: comparing(&crowd(1000, 100, "argmax(all.x, by = all.g)")) => Some(OPERATIONS);
    thousand_by_thousand_product: square_product(1000) => Some(OPERATIONS);
    huge_exponent: job("a.x^4000000000") => Some(BITS);
    huge_exponent_of_a_condition: job("(a.x > 0)^4000000000 + (-1)^4000000001") => None;
    tower_of_exponents: job("9^9^9^9") => Some(BITS);
    huge_exponent_of_a_fraction: job("(1 / 3)^4000000000") => Some(FRACTION);
    doubling_by_sums: chain("a.x + b.x", "@ + @", 10_000) => Some(BITS);
    doubling_by_products: chain("a.x + b.x", "@ * @", 10_000) => Some(BITS);
    doubling_decimals: chain("0.1", "@ * @", 10_000) => Some("limit of 1200 decimals");
    doubling_by_concat: chain("a.x", "concat(@, @)", 100) => Some(OPERATIONS);
    doubling_by_matmul: chain("matrix(concat(1, sum(a.x)), concat(sum(b.x), 1))", "matmul(@, @)", 100) => Some(BITS);
    doubling_by_outer_products: chain("concat(1, 0)", "concat(@, matmul(matmul(@, transpose(@)), @ * 0))", 100) => Some(OPERATIONS);
    doubling_by_if: comparing(&chain("a.x + b.x", "if(@ > b.x, @, -@)", 20_000)) => Some(OPERATIONS);
    doubling_by_conditions: chain("(a.x > 0) * (b.x > 0)", "(@ or b.x > 1) and not (@ and a.x > 1)", 15_000) => None;
    doubling_by_conditions_on_missing_cells: chain("a.gap > 0", "(@ or a.gap > #) and not (@ and b.x > #)", 1000) => None;
    doubling_by_division: chain("mean(a.x)", "@ / (@ + 1)", 10_000) => Some(FRACTION);
    doubling_long_constants: chain("concat(1e-1200 * 1e1199)", "concat(@, @ / 1)", 100) => Some(OPERATIONS);
    doubling_long_zeros: chain("concat(0 * 1e-1200)", "concat(@, @)", 19) => Some(OPERATIONS);
    doubling_long_quotients: chain("concat(5^1200)", "concat(@, @)", 19).replace("\"v19\"", "\"1 / v19\"") => Some(OPERATIONS);
    doubling_long_labels: chain("concat(a.team, b.team)", "concat(@, @)", 12).replace("\"v12\"", "\"count(v12, by = v12)\"").replace("eng", &"é".repeat(200_000)) => Some(OPERATIONS);
    gathering_notes: chain("concat(sum(a.x), 1 / 3)", "@ + 0 * mean(a.x + #)", 20_000) => Some(OPERATIONS);
    gathering_notes_on_conditions: chain("1", "@ and mean(a.x + #) > 0", 20_000) => Some(OPERATIONS);
    spreading_notes: job(&format!("1\n{}\n[let]\nv = '{}'", each(20_000, "\n", |i| format!("o{i}='v'")), each(2000, " and ", |i| format!("mean(a.x + {i}) > 0")))) => Some(OPERATIONS);
    spreading_a_long_note: job(&format!("1\n{}\n[let]\nv = 'mean(a.x{})'", each(20_000, "\n", |i| format!("o{i}='v'")), "*1".repeat(100_000))) => Some(OPERATIONS);
    poly_over_many_rows: tall("poly(c.salary, 1)") => Some(OPERATIONS);
    poly_over_a_million_rows: tall("poly(c.salary, a.x > 0)").replace("100_000_000", "1_000_000") => Some(OPERATIONS);
    transpose_of_many_rows: tall("transpose(c.salary) * 2") => None;
    outer_product_of_many_rows: tall("matmul(c.salary, transpose(c.salary))") => Some(OPERATIONS);
    outer_product_of_five_million_rows: tall("matmul(c.salary, transpose(c.salary))").replace("100_000_000", "5_000_000") => Some(OPERATIONS);

    file_of_lets: chain("a.x * b.x", "@+1", 50_000) => None;
    file_of_outputs: job(&format!("1\n{}", each(35_000, "\n", |i| format!("o{i}='dot(a.x+{i},b.x)'")))) => None;
    file_of_columns: columns("p", 38_000) => None;
    file_of_labels: showing_all(&crowd(1, 110_000, "count(all.x, by = all.g)")) => None;
    file_of_labels_compared: crowd(2, 55_000, "p0.g == p1.g") => None;
    file_of_labels_compared_often: crowd(1, 50_000, &format!("concat({}) == 'l1'", each(90_000, ",", |_| "p0.g".into()))) => Some(OPERATIONS);
    file_of_one_sum: job(&each(125_000, "+", |_| "a.x+b.x".into())) => Some(OPERATIONS);
    sum_of_twenty_thousand_terms: job(&each(10_000, "+", |_| "a.x+b.x".into())) => None;
    file_of_one_sum_of_unlike_terms: job(&each(60_000, "+", |i| format!("(a.x+{i})*b.x"))) => Some(OPERATIONS);
    file_of_one_finished_sum: job(&format!("concat(sum(a.x), 1/3){}", "*1".repeat(500_000))) => Some(OPERATIONS);
    file_of_one_concat: job(&format!("concat({})", each(250_000, ",", |_| "a.x".into()))) => None;
    file_of_long_numbers: job(&format!("concat({})", each(140_000, ",", |_| "1e1190".into()))) => Some(OPERATIONS);
    file_of_one_name: job(&"x".repeat(1_000_000)) => Some("is not defined");
    file_of_brackets: job(&"(".repeat(1_000_000)) => Some(NESTING);
    file_of_toml_brackets: job(&format!("1\nz = {}", "[".repeat(1_000_000))) => Some("a job file is TOML");
    file_of_toml_keys: job(&format!("1\n{}z = 1", "z.".repeat(500_000))) => Some("a job file is TOML");
}

#[test]
fn nesting_of_each_kind_ends_at_200() {
    for (before, after) in [
        ("(", ")"),
        ("-", ""),
        ("not ", ""),
        ("1^", ""),
        ("abs(", ")"),
        ("if(a.x > 0, 0, ", ")"),
        ("sum(a.x * 0, where = ", ")"),
        ("0 or 1 and 1 == 0 + 1 * abs(", ")"),
        ("0 or 1 and 1 == 0 + 1 * sum(a.x * 0, where = ", ")"),
        ("1 + sqrt(", ")"),
        ("round(a.x / 3 + ", ", 1)"),
        ("coalesce(a.gap, ", ")"),
    ] {
        let nested = |depth| job(&format!("{}1{}", before.repeat(depth), after.repeat(depth)));
        check(nested(200), None);
        check(nested(201), Some(NESTING));
    }
}

/// Plans on the stack that a spawned thread gets by default, and as a daemon would.
fn check(text: String, refusal: Option<&'static str>) {
    let work = move || match (try_plan(&text), refusal) {
        (Ok(plan), None) => {
            let canonical = plan.job().canonical();
            assert!(Job::from_canonical(&canonical).unwrap().canonical() == canonical);
            assert!(plan.digest() != [0; 32] && !plan.disclosures().is_empty());
        }
        (Err(error), Some(words)) => {
            let message = error.to_string();
            assert!(message.contains(words) && message.len() < 2000, "{message:.2000}");
        }
        (Ok(_), Some(_)) => panic!("not refused"),
        (Err(error), None) => panic!("{error:.2000}"),
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

fn each(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn padded(length: usize) -> String {
    let text = job("1");
    "#".repeat(length - text.len() - 1) + "\n" + &text
}

fn tall(expression: &str) -> String {
    job(expression).replace("max_rows = 1000", "max_rows = 100_000_000")
}

/// In `step`, `@` is the definition before, and `#` its number.
fn chain(first: &str, step: &str, length: usize) -> String {
    let step = |i: usize| step.replace('@', &format!("v{i}")).replace('#', &i.to_string());
    let lets = each(length, "\n", |i| format!("v{}='{}'", i + 1, step(i)));
    job(&format!("v{length}\n[let]\nv0 = '{first}'\n{lets}"))
}

fn with_parties(parties: &str, expression: &str) -> String {
    let top = "name = 'big'\nprotocol = \"prefhe\"\nreceivers = ['auditor']\nalign = 'position'";
    format!("{top}\n{parties}\n[outputs]\ny = \"{expression}\"")
}

fn crowd(parties: usize, labels: usize, expression: &str) -> String {
    let labels = each(labels, ",", |i| format!("'l{i}'"));
    let columns = format!(
        "columns.x = {{ min = 0, max = 500000, decimals = 2 }}\ncolumns.g.values = [{labels}]"
    );
    with_parties(
        &each(parties, "\n", |i| format!("[parties.p{i}]\nmax_rows = 10000\n{columns}")),
        expression,
    )
}

fn joined(job: &str) -> String {
    job.replace("'position'", "'join'").replace("max_rows", "key = ['id']\nmax_rows")
}

fn columns(party: &str, count: usize) -> String {
    let columns = each(count, "\n", |i| format!("c{i:x}={{min=-9e35,max=9e35}}"));
    with_parties(
        &format!("[parties.{party}]\nmax_rows = 1\n[parties.{party}.columns]\n{columns}"),
        "all.c1",
    )
}

fn square_product(size: usize) -> String {
    let columns = each(size, "\n", |i| format!("columns.c{i} = {{ min = 0, max = 4294967295 }}"));
    let parties = each(2, "\n", |i| format!("[parties.p{i}]\nmax_rows = {size}\n{columns}"));
    let [left, right] = [0, 1].map(|party| each(size, ", ", |i| format!("p{party}.c{i}")));
    with_parties(&parties, &format!("matmul(matrix({left}), matrix({right}))"))
}

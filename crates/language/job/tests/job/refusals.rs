//! Each refusal names its cause, points at its place and gives a remedy.

use hushmath_job::{Job, Protocol};

use crate::{comparing, job, not_comparing, plan, refusal};

/// `marked` has `«` where the message must point.
fn check(marked: &str, cause: &str, remedy: &str) {
    let before = marked.split('«').next().unwrap();
    let (line, column) =
        (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let message = refusal(&marked.replace('«', ""));
    let (first, last) = (message.lines().next().unwrap(), message.lines().last().unwrap());
    assert!(first.contains(cause), "no {cause:?} in {message}");
    assert!(
        message.contains(&format!("job.toml:{line}:{column}\n")),
        "not at {line}:{column}: {message}"
    );
    assert!(last.contains("help: ") && last.contains(remedy), "no {remedy:?} in {message}");
}

/// Each line is an expression, a cause and a remedy.
fn check_expressions(cases: &str) {
    for case in cases.trim().lines() {
        let [expression, cause, remedy] = fields(case);
        check(&job(&expression), &cause, &remedy);
    }
}

fn fields<const N: usize>(line: &str) -> [String; N] {
    let fields = line.split(" | ").map(|field| field.trim().replace('¶', "\n"));
    fields.collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn a_refusal_reads_like_a_compiler_s() {
    let expected = "\
`c` has no column `salery`
  --> job.toml:24:12
   |
24 | y = \"sum(c.salery)\"
   |            ^^^^^^
   |
   = help: did you mean `salary`?";
    assert_eq!(refusal(&job("sum(c.salery)")), expected);
}

#[test]
fn faults_in_the_file() {
    let cases = r#"
        "trial" | «payroll | string values must be quoted | text goes in double quotes
        "trial" | «“trial” | must be quoted | curly quotes
        "trial" | «"" | cannot be a name | 1 to 200 bytes
        "trial" | «7 | `name` cannot be this | text in quotes
        name = "trial" | «version = 1 | `name` is missing | name = "payroll"
        name = | min_count = «0¶name = | `min_count` cannot be this | from 1 to
        name = | version = «2¶name = | of version 1 | upgrade Hushmath
        protocol | «protocl | unknown key `protocl` | did you mean `protocol`?
        "prefhe" | «"prefhe_lite" | no protocol `prefhe_lite` | did you mean `prefhe-lite`?
        "prefhe" | «"magic" | no protocol `magic` | use one of: prefhe, prefhe-lite
        ["a"] | «[] | `receivers` cannot be this | a list of at least one
        ["a"] | ["a", «"a"] | `a` is listed twice | once
        ["a"] | [«"../up"] | cannot be a member's name | ASCII letters
        ["a"] | [«"proxy2"] | `proxy2` is reserved | another name
        "position" | «"key" | no such alignment | give each party a `key`
        align = "position"¶¶[parties.a] | «align = "position"¶[parties.a]¶key = ["id"] | both by position and by the `key` of `a` | keep either
        [parties.c] | [parties.«all] | `all` is reserved | another name
        [parties.c]¶max_rows = 1000 | [parties.«c] | `max_rows` is missing | max_rows = 10000
        max_rows = 1000 | max_rows = «0 | `max_rows` cannot be this | a whole number from 1
        min_rows = 0 | min_rows = «9 | `min_rows` cannot be this | from 0 to 8
        max_rows = 1000 | max_rows = «100_000_001 | limit of 100 million cells | lower `max_rows`
        columns.salary = { min = 0, max = 1000 } | «columns = {} | a party needs a column | `receivers` only
        columns.salary | columns.«"net pay" | cannot be used in an expression | `header`
        { min = 0, max = 1000 } | «5 | `salary` cannot be this | a table
        salary = { min = 0, | «salary = { | `min` is missing | { min = 0, max = 100 }
        max = 1000 } | max = «-1 } | `max` is below `min` | swap
        max = 1000 } | max = «"9" } | `max` cannot be this | without quotes
        max = 1000 } | max = «inf } | `max` cannot be this | a finite number
        max = 1000 } | max = «9.25 } | more decimals than the column's 0 | `decimals = 2`
        max = 1000 } | max = «1e36 } | limit of 36 digits | narrow the range
        decimals = 1 | decimals = «19 | `decimals` cannot be this | from 0 to 18
        decimals = 1 | «decimal = 1 | unknown key `decimal` | did you mean `decimals`?
        optional = true | optional = «"yes" | `optional` cannot be this | true or false
        "sales"] | "sales"], «max = 3 | holds labels, and takes no `max` | either `values`
        "sales"] | «" ENG"] | is listed twice under `values` | letter case and spaces
        [outputs]¶y = "1" | [«outputs] | has no output | total = "sum(all.x)"
        y = "1" | y = «1 | `y` cannot be this | text in quotes
        y = "1" | y = "1"¶«y = "2" | duplicate key | each key stands once
        y = "1" | y = "1"¶[let]¶«not = "2" | `not` is a reserved word | another name
        y = "1" | y = "1"¶[options]¶proxies = «9 | `proxies` cannot be this | from 1 to 8
        y = "1" | y = "1"¶[options]¶threshold = «3 | `threshold` cannot be this | from 1 to 2
    "#;
    for case in cases.trim().lines() {
        let [old, new, cause, remedy] = fields(case);
        check(&job("1").replacen(&old, &new, 1), &cause, &remedy);
    }
    assert!(refusal(&job("1").replace("name =", "name\u{a0}=")).contains("no-break space"));
}

#[test]
fn faults_of_grammar() {
    check_expressions(
        "
        a.x +« | ends where it needs a value | add a value
        sum(a.x« | ends where it needs `,` or `)` | add
        a.x «b.x | expected an operator, found `b` | put an operator here
        a.x * «* 2 | expected a value, found `*` | remove it
        a.«(x) | expected a column's name | put a column's name here
        a.x «= 1 | `=` does not compare | `==`
        a.x «** 2 | `**` is not an operator | `x^2`
        a.x > 0 «&& b.x > 0 | `&` has no meaning | write `and`
        a.team == «“eng” | has no meaning | plain single quotes
        a.team == «'eng | no closing quote | 'label'
        0 < a.x «< 9 | comparisons do not chain | a < b and b < c
        «2x | `2x` is not a number | products with `*`
        «1e1201 | at most 1200 digits | write numbers like
        ",
    );
    let hyphen = job("«a-b.x").replace("[parties.c]", "[parties.a-b]");
    check(&hyphen, "could be one party or a subtraction", "put spaces around a minus sign");
}

#[test]
fn unknown_names_and_their_near_misses() {
    check_expressions(
        "
        «alll.x | no party `alll` | did you mean `all`?
        «acme.x | no party `acme` | use one of: a, b, c, all
        all.«Team | no party has a column `Team` | did you mean `team`?
        sum(«salary) | `salary` is not defined | `c.salary` or `all.salary`
        «totl¶[let]¶total = '1' | `totl` is not defined | did you mean `total`?
        «z¶z = '1' | `z` is not defined | define it under [let]
        a.team == «eng | `eng` is not defined | a label as 'label'
        a.team == «'slaes' | 'slaes' is not a declared label | did you mean `sales`?
        «maen(a.x) | no function `maen` | did you mean `mean`?
        «AVG(a.x) | no function `AVG` | did you mean `mean`?
        «percentile(a.x, 75) | no function `percentile` | quantile(x, 0.75)
        «MEDIAN(a.x) | no function `MEDIAN` | did you mean `median`?
        sum(a.x, «were = 1) | no argument `were` | did you mean `where`?
        u¶[let]¶u = 'v'¶v = '1 + «u' | `u` is defined in terms of itself | break the circle
        1¶[let]¶unused = 'a.«z' | `a` has no column `z` | use one of: gap, team, x
        ",
    );
}

#[test]
fn faults_of_type_and_shape() {
    check_expressions(
        "
        «max(a.x, b.x) | `max` cannot take 2 arguments | if(x > y, x, y)
        abs(a.x, «by = a.team) | takes no named argument | only aggregates
        sum(a.x, by = a.team, «by = a.team) | `by` is given twice | give it once
        sum(a.x, by = «a.x) | groups need a category | `values = [...]`
        sum(a.x, where = «a.x) | needs a condition | `x > 0`
        «sum(a.team) | a category is not a number | compare it with a label
        «'eng' + 1 | a label is not a number | compare it with a category
        «a.team == 1 | does not compare with a number | in quotes
        «concat(a.team, b.x) | mixes labels and numbers | declare it alike
        a.x^«0.5 | a constant whole number | sqrt(x)
        «quantile(a.x) | cannot take 1 argument | quantile(x, 0.75)
        quantile(a.x, «75) | must be from 0 to 1 | 75th percentile as quantile(x, 0.75)
        quantile(a.x, «-0.5) | must be from 0 to 1 | quantile(x, 0.75)
        quantile(a.x, «1 / 3) | at most 9 decimals | write it out
        quantile(a.x, «1e-10) | at most 9 decimals | write it out
        quantile(a.x, «sum(b.x)) | one constant | write it out
        2^«a.x | a constant whole number | `1 / x^2`
        1 + «sum(sum(a.x)) | needs a column | party.column
        «sum(matrix(a.x)) | a matrix does not fit here | give a column
        «concat(matrix(a.x)) | `concat` cannot take a matrix | columns and numbers
        «poly(3, a.x) | are a single number, not a column | concat(1, 0, 2)
        «all.x + a.x | these columns do not pair | over the same parties
        «all.x + concat(b.x, a.x) | these columns do not pair | over the same parties
        «a.x - sum(a.x, by = a.team) | does not combine with a column | the same `by`
        «matmul(matrix(a.x, a.x), concat(1, 2, 3)) | one side is 2 long and the other 3 | `transpose`
        «matmul(transpose(a.x), concat(1, 2, 3, 4, 5, 6, 7, 8, 9)) | needs 9 rows from `a`, which has 0 to 8 | `max_rows`
        «poly(all.x, 2) | how many rows each party has | `min_rows` equal to `max_rows`
        «matmul(b.x, transpose(a.x)) / 3 | how many rows each party has | `min_rows` equal to `max_rows`
        «matmul(b.x, transpose(c.salary)) + matmul(b.x, transpose(a.x)) + matrix(b.x, 2, 3, 4, 5, 6, 7, 8, 9) | one side is 8 long and the other 9 | `transpose`
        ",
    );
    let fewer = job("«dot(sum(a.x, by = a.team), sum(b.x, by = b.team))");
    check(&fewer.replace(r#"["sales", "#, "["), "have different labels", "the same category");
}

#[test]
fn no_secret_step_follows_a_finished_one() {
    check_expressions(
        "
        «sum(a.x / 2) | a secret step cannot follow | divide last
        «a.x - mean(a.x) | a secret step cannot follow | multiply out
        «sum(b.x) > mean(a.x) | a secret step cannot follow | multiply out
        «if(sum(b.x) > 0, mean(a.x), 0) | a secret step cannot follow | multiply out
        ",
    );
}

#[test]
fn pairing_needs_a_rule() {
    let unstated = job("1 + «dot(a.x, b.x)").replace("align = \"position\"", "");
    check(
        &unstated,
        "pairs the rows of `a` and `b`, but the job does not say how",
        "key = [\"id\"]",
    );
    let keyed = unstated
        .replacen("min_rows = 0", "key = ['p']", 1)
        .replace("min_rows = 0", "key = ['p', 'q']");
    check(&keyed, "keys have 1 and 2 columns", "the same columns");
    let apart = job("«a.x * c.salary").replace("max_rows = 1000", "max_rows = 1000\nmin_rows = 9");
    check(&apart, "can never be equally many", "overlap");
}

#[test]
fn a_protocol_that_cannot_hold_a_job_names_those_that_can() {
    let able = "use protocol prefhe or prefhe-lite or prefhe-aes or spdz;";
    for (expression, cause, remedy) in [
        ("sum(«a.x > b.x)", "compares values of different parties", able),
        ("1 + «max(all.x)", "which protocol mkbfv cannot do", "to one party's columns"),
        ("1 + «median(all.x)", "which protocol mkbfv cannot do", able),
    ] {
        check(&not_comparing(&job(expression)), cause, remedy);
    }
    check_expressions(
        "
        «c.salary^52 | 519 bits, past the limit of 512 under protocol prefhe | use protocol she;
        «c.salary^300 | past the limit of 512 | no protocol can run this job
        1 + «c.salary^999 | limit of 4096 bits | lower the exponent
        «0.1^1201 | limit of 1200 decimals | lower the exponent
        1^«1e10 | exponent passes the limit | lower it
        «mean(a.x)^9999 | limit of 65536 bits for a fraction | lower the exponent
        ",
    );
    check(
        &comparing(&job("not «c.salary^26 > a.x")),
        "past the limit of 250",
        "use protocol prefhe or prefhe-lite;",
    );
    check(&job("not «c.salary^51 * 4 > a.x"), "past the limit of 512", "no protocol can run");
    assert_eq!(plan(&job("sum(c.salary^30)")).protocols().len(), Protocol::ALL.len() - 2);

    let deep = plan(&job("sum(a.x)\nz = '(a.x + b.x)^8'")).too_deep("use spdz").to_string();
    assert!(deep.contains("needs 3 levels") && deep.contains("job.toml:25:6"), "{deep}");
}

#[test]
fn an_option_that_the_protocol_does_not_use_draws_a_warning() {
    let job = Job::parse("job.toml", &job("1\n[options]\nproxies = 3\nthreshold = 2")).unwrap();
    assert_eq!(job.warnings().len(), 2);
    let job = job.with_protocol(Protocol::She);
    assert_eq!(job.warnings(), ["job.toml:27: protocol she does not use the option `threshold`"]);
    assert!(job.with_protocol(Protocol::Mkbfv).warnings().is_empty());
}

//! Job files, their canonical form and their expressions.

use hushmath_job::{Error, Job, Plan};
use hushmath_mutation::{Target, accepted, text};

use crate::MIB;

const FILES: [&str; 6] = [
    include_str!("../jobs/auction.toml"),
    include_str!("../jobs/clinic-and-insurer.toml"),
    include_str!("../jobs/pay-gap.toml"),
    include_str!("../jobs/regression.toml"),
    include_str!("../jobs/study.toml"),
    include_str!("../jobs/vote.toml"),
];

const AROUND_AN_EXPRESSION: &str = r#"
name = "study"
protocol = "spdz"
receivers = ["a"]
align = "position"
parties.a = { max_rows = 9, columns.x = { min = -9, max = 9 }, columns.team = { values = ["p", "q"] } }
parties.b = { max_rows = 9, columns.x = { min = 0, max = 5, decimals = 1 }, columns.day = { min = 2023-12-30, max = 2024-03-01 } }
outputs.answer = "#;

const EXPRESSIONS: [&str; 11] = [
    "mean(a.x, by = a.team, where = a.team != 'p' and not a.x > 1.5)",
    "matmul(transpose(matrix(a.x, b.x)), matrix(a.x, b.x))",
    "poly(concat(1, -2), sum(a.x))^2",
    "linreg(a.x, b.x)",
    "sqrt(argmax(abs(a.x)) / if(1, 2, 3))",
    "corr(a.x, b.x) + max(all.x) * dot(a.x, b.x)",
    "count(a.x, by = [cut(b.x, [0.5, 2]), year(b.day), a.x > 0])",
    "median(b.day + 7, where = b.day - date('2024-02-29') < 1)",
    "log(sum(round(exp(a.x) / sqrt(a.x), 2)))",
    "ttest(b.x, by = a.team, where = month(b.day) == '2024-01')",
    "lm(b.x, a.x, a.team)",
];

/// Whatever is planned gives the same plan from its canonical form.
pub fn job() -> Target {
    let canonical = FILES.map(|file| Job::parse("job.toml", file).unwrap().canonical());
    let expression = |expression: &str| {
        planned(Job::parse("job.toml", &format!("{AROUND_AN_EXPRESSION}\"{expression}\"")))
    };
    Target::new(256 * MIB)
        .with("job file", FILES, text(|file| planned(Job::parse("job.toml", file))))
        .with("canonical form", canonical, text(|form| planned(Job::from_canonical(form))))
        .with("expression", EXPRESSIONS, text(expression))
}

fn planned(job: Result<Job, Error>) -> bool {
    accepted(job.and_then(Plan::new), |plan| {
        let again = Plan::new(Job::from_canonical(&plan.job().canonical()).unwrap()).unwrap();
        assert_eq!(again.job().canonical(), plan.job().canonical());
        assert_eq!(again.digest(), plan.digest());
    })
}

//! Which edits make another job.

use hushmath_job::{Job, Plan, Protocol};

use crate::plan;

const PAYROLL: &str = r#"name = "payroll"
protocol = "prefhe"
receivers = ["acme", "auditor"]

[parties.acme]
max_rows = 100
key = ["id"]
columns.salary = { min = 0, max = 500000, decimals = 2 }
columns.team = { values = ["eng", "ops"] }

[parties.globex-uk]
max_rows = 40
key = ["id"]
columns.salary = { min = 0, max = 400000 }
columns.team = { values = ["eng", "ops", "r&d"], optional = true }

[let]
senior = "all.salary >= 100000"
both = "acme.salary * globex-uk.salary"

[outputs]
means = "mean(all.salary, by = all.team)"
seniors = "count(all.salary, where = senior) + sum(both)"
"#;

fn identity(text: &str) -> (String, [u8; 32]) {
    let plan = plan(text);
    (plan.job().canonical(), plan.digest())
}

fn edited(old: &str, new: &str) -> String {
    assert!(PAYROLL.contains(old), "{old}");
    PAYROLL.replacen(old, new, 1)
}

/// Swaps the first line that starts with `start` and the line after it.
fn swapped(start: &str) -> String {
    let mut lines: Vec<&str> = PAYROLL.lines().collect();
    let first = lines.iter().position(|line| line.starts_with(start)).unwrap();
    lines.swap(first, first + 1);
    lines.join("\n")
}

#[test]
fn the_way_a_job_is_written_does_not_change_it() {
    for text in [
        format!("\u{feff}# A comment.\nversion = 1\n{}", PAYROLL.replace('\n', "  # more\n\n")),
        PAYROLL.replace('\n', "\r\n"),
        PAYROLL.replace('\n', "\r"),
        PAYROLL.replace(" = ", "=").replace(", ", "  ,\t").replace('(', " ( "),
        edited("\"all.salary >= 100000\"", "'''\nall.salary\n  >=100000'''"),
        edited("decimals = 2", "decimals = 2, header = 'Annual pay', optional = false"),
        edited("max = 500000", "max = 5e5"),
        edited("max_rows = 100", "max_rows = 1_00\nmin_rows = 1"),
        edited(r#"["acme", "auditor"]"#, r#"["auditor", "acme"]"#),
        swapped("columns.salary"),
        swapped("senior ="),
        swapped("means ="),
    ] {
        assert_eq!(identity(&text), identity(PAYROLL), "{text}");
    }
}

#[test]
fn what_a_job_means_changes_it() {
    let (canonical, digest) = identity(PAYROLL);
    let sections: Vec<&str> = PAYROLL.split("\n\n").collect();
    for text in [
        [0, 2, 1, 3, 4].map(|index| sections[index]).join("\n\n"),
        edited(r#"["eng", "ops", "r&d"]"#, r#"["ops", "eng", "r&d"]"#),
        edited(">= 100000", "> 100000"),
        edited("max = 500000", "max = 50000000"),
        edited("decimals = 2", "decimals = 3"),
    ] {
        let (other_canonical, other_digest) = identity(&text);
        assert!(other_canonical != canonical && other_digest != digest, "{text}");
    }
    for text in [
        edited("payroll", "payroll 2"),
        edited("prefhe", "mkbfv"),
        edited("auditor", "regulator"),
        edited("max_rows = 40", "max_rows = 40\nmin_rows = 2"),
        edited("decimals = 2", "decimals = 2, round = true"),
        edited("means", "averages"),
        edited("[let]", "[options]\nproxies = 3\n[let]"),
    ] {
        assert_ne!(identity(&text).0, canonical, "{text}");
    }
}

#[test]
fn the_canonical_form_is_the_same_job() {
    let awkward = edited("\"r&d\"", r#""it's \"q\" \\ \t\u001b\u202e\u2028 é""#)
        .replace("means =", "\"Ø means.2\" =")
        .replace("senior =", "'größe' =")
        .replace(
            "= senior",
            r#"= größe and(not(all.team == 'it''s \"q\" \\ \t\u001b\u202e\u2028 é'))"#,
        )
        .replace("min = 0, max = 400000", "min = -0.000000000000000001, max = 9e17, decimals = 18")
        .replace("min = 0, max = 500000, decimals = 2", "min = -9e35, max = 9e35")
        .replace("[let]", "[options]\nproxies = 3\nthreshold = 2\n[let]");
    for text in [PAYROLL, &awkward] {
        let (canonical, digest) = identity(text);
        let again = Plan::new(Job::from_canonical(&canonical).unwrap()).unwrap();
        assert_eq!((again.job().canonical(), again.digest()), (canonical, digest));
    }
}

#[test]
fn another_protocol_is_as_if_the_file_named_it() {
    let job = Job::parse("job.toml", PAYROLL).unwrap().with_protocol(Protocol::Spdz);
    let plan = Plan::new(job).unwrap();
    assert_eq!((plan.job().canonical(), plan.digest()), identity(&edited("prefhe", "spdz")));
}

/// A new text gives every job a new id. A new digest stops members of the release before from
/// working with this one.
#[test]
fn the_canonical_text_and_the_digest_are_pinned() {
    let (canonical, digest) = identity(PAYROLL);
    let expected = r#"version = 1
name = "payroll"
protocol = "prefhe"
receivers = ["acme", "auditor"]
parties.acme.min_rows = 1
parties.acme.max_rows = 100
parties.acme.key = ["id"]
parties.acme.columns.salary = { min = 0, max = 500000, decimals = 2 }
parties.acme.columns.team = { values = ["eng", "ops"] }
parties.globex-uk.min_rows = 1
parties.globex-uk.max_rows = 40
parties.globex-uk.key = ["id"]
parties.globex-uk.columns.salary = { min = 0, max = 400000 }
parties.globex-uk.columns.team = { values = ["eng", "ops", "r&d"], optional = true }
let.both = "acme.salary * globex-uk.salary"
let.senior = "all.salary >= 100000"
outputs.means = "mean(all.salary, by = all.team)"
outputs.seniors = "count(all.salary, where = senior) + sum(both)"
"#;
    assert_eq!(canonical, expected);
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(digest, "ee5c33e89415cc1d1bbed6f416eb1297c1c3e2dee7f2d93b6ede6a4d9aefd730");
}

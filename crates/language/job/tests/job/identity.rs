//! Which edits make another job.

use std::collections::HashSet;

use hushmath_job::{Job, Plan, Protocol};

use crate::{plan, refusal, showing_all};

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
        edited("prefhe", "prefhe-lite"),
        edited("auditor", "regulator"),
        edited("max_rows = 40", "max_rows = 40\nmin_rows = 2"),
        edited("decimals = 2", "decimals = 2, round = true"),
        edited("means", "averages"),
        edited("protocol", "description = 'For the budget'\nprotocol"),
        edited("protocol", "min_count = 1\nprotocol"),
        edited("protocol", "min_count = 6\nprotocol"),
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
            "protocol",
            "description = \"\\\"One\\\" \\n\\n\\u001b two\"\nmin_count = 1\nprotocol",
        )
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
fn the_fingerprint_covers_the_headers_too_but_not_the_way_a_job_is_written() {
    let fingerprint = |text: &str| Job::parse("job.toml", text).unwrap().fingerprint();
    for text in [
        format!("# A comment.\n{}", PAYROLL.replace('\n', " \r\n")),
        swapped("columns.salary"),
        edited("decimals = 2", "decimals = 2, header = 'salary'"),
        edited("protocol", "description = ' '\nprotocol"),
    ] {
        assert_eq!(fingerprint(&text), fingerprint(PAYROLL), "{text}");
    }
    let all = [
        PAYROLL.to_owned(),
        edited("decimals = 2", "decimals = 2, header = 'bonus'"),
        edited("max = 400000", "max = 400000, header = 'bonus'"),
        edited("optional = true", "optional = true, header = 'bonus'"),
        edited("protocol", "description = 'For the budget'\nprotocol"),
        edited(">= 100000", "> 100000"),
    ];
    let distinct: HashSet<_> = all.iter().map(|text| fingerprint(text)).collect();
    assert_eq!(distinct.len(), all.len());
    // Those who approved a job keep its fingerprint across releases.
    let pinned = fingerprint(&showing_all(PAYROLL));
    let pinned: String = pinned.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(pinned, "94f36c568f470c9574f1cb75c117866569caad7175c9b5e5c6583d1552eb9118");
}

#[test]
fn a_description_is_the_same_whatever_an_editor_does_to_its_spaces_and_accents() {
    let described =
        |text: &str| edited("protocol", &format!("description = '''{text}'''\nprotocol"));
    let job =
        Job::parse("job.toml", &described("\r\n  One\u{a0} cafe\u{301} \r\n\ttwo\r\n")).unwrap();
    assert_eq!(job.description(), Some("One café\ntwo"));
    assert_eq!(job.canonical(), identity(&described("One café\ntwo")).0);
}

fn with_team(more: &str) -> String {
    edited(r#"["eng", "ops"]"#, &format!(r#"["eng", "ops"], {more}"#))
}

#[test]
fn a_files_own_spellings_change_the_fingerprint_and_not_the_job() {
    let spelt = [
        "missing = [-99]",
        "missing = ['-99', '?']",
        "aliases = { R = 'eng' }",
        "aliases = { R = 'ops' }",
        "aliases = { S = 'ops' }",
    ];
    let fingerprint = |text: &str| Job::parse("job.toml", text).unwrap().fingerprint();
    let mut seen = vec![fingerprint(PAYROLL)];
    for text in spelt.map(with_team) {
        assert_eq!(identity(&text), identity(PAYROLL));
        assert!(!seen.contains(&fingerprint(&text)), "{text}");
        seen.push(fingerprint(&text));
    }
    assert_eq!(fingerprint(&with_team("missing = ['?', -99]")), seen[2]);

    let dated = |more: &str| edited(r#"["eng", "ops"]"#, &format!("['2024-01-31']{more}"));
    let [plain, first, second] = ["", ", format = '%d/%m/%Y'", ", format = '%m/%d/%Y'"].map(dated);
    assert_eq!(identity(&plain), identity(&first));
    assert_ne!(fingerprint(&first), fingerprint(&second));
}

#[test]
fn spellings_that_contradict_their_column_are_refused() {
    for (more, cause) in [
        ("aliases = { eng = 'R' }", "cannot hold"),
        ("aliases = { ENG = 'ops' }", "two meanings"),
        ("missing = ['ops']", "two meanings"),
        ("missing = '-99'", "a list"),
        ("aliases = { R = true }", "text in quotes, or a number"),
        ("format = '%d/%m/%Y'", "`format` does not fit"),
    ] {
        let message = refusal(&with_team(more));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn min_count_is_part_of_a_job_only_where_it_can_withhold() {
    let with = |count: u64, text: &str| identity(&format!("min_count = {count}\n{text}"));
    assert_eq!(with(5, PAYROLL), identity(PAYROLL));
    assert!(identity(PAYROLL).0.contains("\nmin_count = 5\n"));
    assert_eq!(Job::from_canonical(&with(1, PAYROLL).0).unwrap().min_count(), 1);

    let whole = edited(", by = all.team", "").replace(", where = senior", "");
    assert!([1, 5, 9].iter().all(|&count| with(count, &whole) == identity(&whole)));
    assert!(!identity(&whole).0.contains("min_count"));
    let idle = Job::parse("job.toml", &format!("min_count = 9\n{whole}")).unwrap();
    assert_eq!(idle.min_count(), 1);
    assert!(idle.warnings()[0].starts_with("job.toml:1: `min_count` withholds nothing"));
}

#[test]
fn another_protocol_is_as_if_the_file_named_it() {
    let job = Job::parse("job.toml", PAYROLL).unwrap().with_protocol(Protocol::Spdz);
    let plan = Plan::new(job).unwrap();
    assert_eq!((plan.job().canonical(), plan.digest()), identity(&edited("prefhe", "spdz")));
}

/// Release 0.1.0 had a dealer in every `spdz` job, and wrote no line for it.
#[test]
fn only_a_job_without_a_dealer_says_so_in_its_canonical_form() {
    let spdz = edited("prefhe", "spdz");
    let stating = |dealer: &str, text: &str| format!("options.dealer = {dealer}\n{text}");
    let (without, with) = (identity(&spdz).0, identity(&stating("true", &spdz)).0);
    assert_eq!(identity(&stating("false", &spdz)).0, without);
    assert_eq!(with, identity(PAYROLL).0.replace("prefhe", "spdz"));
    assert_eq!(without.replace("options.dealer = false\n", ""), with);
    for (canonical, dealer) in [(without, false), (with, true)] {
        let stored = Job::from_canonical(&canonical).unwrap();
        assert_eq!((stored.spdz_dealer(), stored.canonical()), (Some(dealer), canonical));
    }

    // A stated `min_count` rules out the stored job that had none.
    for (line, forms) in [("", 2), ("min_count = 10\n", 1)] {
        let job = Job::parse("job.toml", &format!("{line}{spdz}")).unwrap();
        assert_eq!(job.canonicals_with_dealer().len(), forms);
    }

    let unused = Job::parse("job.toml", &stating("true", PAYROLL)).unwrap();
    assert_eq!(unused.canonical(), identity(PAYROLL).0);
    assert_eq!(unused.warnings(), ["job.toml:1: protocol prefhe does not use the option `dealer`"]);
    assert!(Job::parse("job.toml", &stating("1", &spdz)).is_err());
}

/// A new text gives every job a new id. A new digest stops members of the release before from
/// working with this one.
#[test]
fn the_canonical_text_and_the_digest_are_pinned() {
    let (canonical, digest) = identity(&showing_all(PAYROLL));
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

//! Job files drafted from samples.

use hushmath_job::{Error, Job};
use hushmath_table::{Source, survey};
use hushmath_text::printable;

use crate::{run, show};

const ACME: &str = "\
Staff ID,Annual pay (£),Team,Bonus,Remote,Note,Grade
101,48213.55,Eng,-730,true,first,1
102,71942.10,Ops,,false,second,2
103,39377.00,Eng,1218,true,third,see Ms Secret
104,39377.00,Ops,1218,true,fourth,2
";
const GLOBEX: &str = "team;annual_pay;name\nsales;612345;Kim\nENG;58111;Lee\nsales;58111;Max\n";

fn try_draft(samples: &[(&str, &str)]) -> Result<String, Error> {
    let describe = |&(party, file): &(&str, &str)| {
        let source = Source::from_bytes("sample.csv", file.as_bytes().to_vec());
        (party.to_owned(), survey(&source).unwrap())
    };
    hushmath_job::draft("pay \"2026\"", &samples.iter().map(describe).collect::<Vec<_>>())
}

/// Checks that the draft accepts its own samples and has these lines.
fn check(samples: &[(&str, &str)], lines: &[&str]) -> String {
    let text = try_draft(samples).unwrap_or_else(|error| panic!("{error}"));
    let job = Job::parse("job.toml", &text).unwrap();
    let mut samples = samples.to_vec();
    samples.sort_by_key(|(party, _)| job.party(party));
    let files: Vec<&str> = samples.iter().map(|&(_, file)| file).collect();
    assert!(!run(&text, &files).is_empty());
    assert!(text.lines().all(|line| printable(line) == line), "{text:?}");
    for line in lines {
        assert!(text.lines().any(|written| written.starts_with(line)), "no {line} in {text}");
    }
    text
}

#[test]
fn a_draft_declares_shared_columns_alike_and_says_what_it_left_out() {
    let text = check(
        &[("acme", ACME), ("globex-uk", GLOBEX)],
        &[
            "# Everything in a job file is PUBLIC",
            "max_rows = 100",
            r#"# key = ["Staff ID"]"#,
            r#"# key = ["name"]"#,
            r#"columns.annual_pay = { min = 0, max = 10000000, decimals = 2, header = "Annual pay (£)" }"#,
            "columns.annual_pay = { min = 0, max = 10000000, decimals = 2 }",
            "columns.bonus = { min = -10000, max = 10000, optional = true }",
            "columns.remote = { min = 0, max = 1 }",
            r#"# Left out "Staff ID": it tells rows apart"#,
            r#"# Left out "Grade": it holds numbers, but also text such as the cell in row 4"#,
        ],
    );
    assert_eq!(text.matches(r#"columns.team = { values = ["Eng", "Ops", "sales"] }"#).count(), 2);
    for private in ["71942", "612345", "39377", "730", "1218", "Secret", "Kim"] {
        assert!(!text.contains(private), "{private} in {text}");
    }
    let outputs = run(&text, &[ACME, GLOBEX]);
    let shown: Vec<_> =
        outputs.iter().map(|(name, value)| format!("{name} {}", show(value))).collect();
    assert_eq!(shown[0], "count_annual_pay 7");
    assert_eq!(shown[4], "by_team [Eng: withheld, Ops: withheld, sales: withheld]");
    let all_shown = run(&text.replace("# min_count = 5", "min_count = 1"), &[ACME, GLOBEX]);
    assert_eq!(show(&all_shown[4].1), "[Eng: 48567.183333333333, Ops: 55659.55, sales: 335228]");

    let keyed = text.replace("# key", "key");
    assert_eq!(run(&keyed, &[ACME, GLOBEX]), outputs);
}

/// A file with a row for each number.
fn sample(header: &str, numbers: impl Iterator<Item = u32>, row: impl Fn(u32) -> String) -> String {
    numbers.fold(format!("{header}\n"), |file, number| file + &row(number) + "\n")
}

#[test]
fn samples_that_share_a_key_are_joined() {
    let clinic = sample("Member,age,key", 0..20, |n| format!("{},{},1", 700 + n, 30 + n % 2));
    let claims = sample("member,cost", 20..60, |n| format!("0{},5", 700 + n / 2));
    let samples = [("the-clinic", &*clinic), ("insurer", &claims), ("other", GLOBEX)];
    let lines = [r#"align = "join""#, r#"key = ["Member"]"#, "max_keys = 100", "rows_per_key = 10"];
    let text = check(&samples, &lines);
    assert!(!text.contains("columns.member") && text.matches("rows_per_key").count() == 1);
    let outputs = run(&text, &[&clinic, &claims, GLOBEX]);
    let joined = outputs.iter().filter(|(name, _)| name.starts_with("shared_"));
    assert_eq!(joined.map(|(_, value)| show(value)).collect::<Vec<_>>(), ["10", "30.5", "1", "10"]);
}

#[test]
fn dates_get_whole_years_to_spare_and_the_format_that_the_sample_settles() {
    let file = "in,out,born,seen\n\
        2021-03-17,31/01/2025,01/02/1980,1/2/24\n2023-08-09,,03/04/1990,1/2/24\n";
    let text = check(
        &[("a", file)],
        &[
            "columns.in = { min = 2020-01-01, max = 2024-12-31 }",
            r#"columns.out = { min = 2020-01-01, max = 2029-12-31, optional = true, format = "%d/%m/%Y" }"#,
            r#"# Left out "born": its dates could have the day or the month first"#,
            r#"# Left out "seen": its dates have years of two digits"#,
            r#"years_in = "count(all.in, by = year(all.in))""#,
        ],
    );
    assert!(!text.contains("mean("), "{text}");
    let widest = "columns.x = { min = 0001-01-01, max = 9999-12-31 }";
    check(&[("a", "x,y\n0001-01-01,1\n9999-12-31,1\n")], &[widest]);
}

#[test]
fn samples_with_the_same_columns_make_a_group() {
    let (iso, british) = ("x,day\n1,2024-01-31\n", "Day,X\n31/01/2024,700\n");
    let text = check(
        &[("a", iso), ("group", GLOBEX), ("b", british)],
        &["[groups.group_2]", r#"members = ["a", "b"]"#, "columns.x = { min = 0, max = 10000 }"],
    );
    assert!(text.contains(r#"format = "%d/%m/%Y""#) && text.contains("[parties.group]"));
    let american = "x,day\n1,1/31/2024\n";
    assert!(!check(&[("a", american), ("b", british)], &["[groups.group]"]).contains("format"));
}

#[test]
fn a_group_is_joined_with_whoever_has_its_keys_under_any_header() {
    let ward = |first: u32| {
        sample("patient,age,ward", first..first + 20, |n| format!("P{n},40,w{}x", n % 2))
    };
    let claims = sample("member,cost", 20..60, |n| format!("P{},5", n / 2));
    let (north, south) = (ward(0), ward(20));
    let lines = [
        r#"key = ["member"]"#,
        r#"shared_keys = "count(group.key, where = present(insurer.key))""#,
        r#"shared_cost_mean = "mean(sum(insurer.cost, by = key), by = group.ward)""#,
    ];
    check(&[("insurer", &claims), ("north", &north), ("south", &south)], &lines);
    check(&[("north", &north), ("south", &south), ("one", &claims), ("two", &claims)], &["align"]);
    let visits = sample("patient,fee", 20..60, |n| format!("P{},5", n / 2));
    check(&[("one", &visits), ("two", &visits), ("north", &north)], &["shared_fee_mean"]);
}

#[test]
fn a_key_is_told_from_a_column_that_happens_to_have_no_repeats() {
    let is_joined = |a: &str, b: &str| check(&[("a", a), ("b", b)], &[]).contains("align");
    let pay = |first: u32| sample("pay,x", 0..600, |n| format!("{},1", first + 2 * n));
    assert!(!is_joined(&pay(1000), &pay(1001)));
    assert!(is_joined(&pay(1000), &pay(1600)));
    assert!(is_joined("tax id,x\n1,5\n1,5\n", "Tax_ID,x\n2,5\n2,5\n"));
    assert!(is_joined("tax_id,x\n1,5\n1,5\n", "Tax number,x\n2,5\n3,5\n"));
    assert!(!is_joined("visit_id,x\n1,5\n2,5\n", "claim_id,x\n1,5\n2,5\n"));
    assert!(is_joined("who,x\nA,5\nB,5\n", "who,y\nC,1\nD,1\n"));
    assert!(!is_joined("team,x\neng,5\nops,5\n", "team,x\neng,5\neng,5\n"));
}

#[test]
fn a_repeated_key_is_not_copied_into_the_draft_as_labels() {
    let (visits, people) = ("who,x\nKim,1\nKim,2\nLee,2\n", "who,sex\nKim,F\nLee,F\n");
    let by_sex = r#"shared_x_mean = "mean(sum(a.x, by = key), by = b.sex)""#;
    assert!(!check(&[("a", visits), ("b", people)], &[by_sex]).contains("Kim"));
}

#[test]
fn any_header_becomes_a_name_of_its_own() {
    check(
        &[("a", "2024,a b,a-b,%,Größe,not,\"say \"\"\x1b\"\"\"\n1,2,3,4,5,6,7\n1,2,3,4,5,6,7\n")],
        &[
            "columns.column_2024 ",
            "columns.a_b ",
            "columns.a_b_2 ",
            "columns.column ",
            "columns.not ",
            "columns.say ",
        ],
    );
}

#[test]
fn columns_that_no_one_declaration_suits_get_different_names() {
    check(
        &[
            ("a", "size,ok,paid\nbig,true,true\nbig,false,true\n"),
            ("b", "size,ok,paid\n4,7,0\n4,7,1\n"),
        ],
        &[
            r#"columns.size = { values = ["big"] }"#,
            r#"columns.size_2 = { min = 0, max = 10, header = "size" }"#,
            r#"columns.ok_2 = { min = 0, max = 100, header = "ok" }"#,
            r#"mean_paid = "mean(all.paid)""#,
        ],
    );
}

#[test]
fn ranges_and_rows_stay_within_the_limits() {
    let (huge, tiny) = (format!("x\n-{}\n", "9".repeat(36)), "x\n0.1234567890123456789012\n");
    check(
        &[("a", &huge), ("b", tiny)],
        &[&format!("columns.x = {{ min = -{0}, max = {0}, round = true }}", "9".repeat(36))],
    );
    check(&[("a", tiny)], &["columns.x = { min = 0, max = 10, decimals = 18, round = true }"]);
    check(
        &[("a", &format!("x\n{}", "1000\n".repeat(501)))],
        &["max_rows = 10000", "columns.x = { min = 0, max = 10000 }"],
    );
}

#[test]
fn what_cannot_be_drafted_is_refused_with_a_remedy() {
    let cases: [(&[(&str, &str)], &str); 4] = [
        (&[], "give a sample file for each party"),
        (&[("a", GLOBEX), ("a", GLOBEX)], "`a` has two samples; give one"),
        (&[("a b", GLOBEX)], "`a b` cannot be a member's name; use up to 64"),
        (
            &[("a", "name\nKim\nLee\n")],
            "the sample of `a` has no column of numbers, dates or repeated labels",
        ),
    ];
    for (samples, expected) in cases {
        let message = try_draft(samples).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

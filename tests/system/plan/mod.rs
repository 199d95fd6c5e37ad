//! What `plan` shows to whoever approves a job, and how the fingerprint ties a file to it.

mod changes;
mod estimates;
mod joins;

use serde_json::json;

use crate::harness::{JOB, Site};

const PAY: &str = r#"name = "pay"
description = """
What is paid at each age,
for the budget"""
protocol = "mkbfv"
receivers = ["auditor"]
options = { proxies = 3, threshold = 2 }

[parties.shop]
min_rows = 2
max_rows = 10
key = ["Staff no"]
columns.age = { min = 16, max = 70, header = "Annual pay" }
columns.pay = { min = -0.5, max = 1e5, decimals = 2, round = true, optional = true }
columns.team = { values = ["front desk", "stores"] }

[let]
weight = "all.age == 67"
spare = "1"

[outputs]
total = "sum(all.pay * weight)"
top = "max(shop.age)"
"#;

#[test]
fn the_plan_starts_with_the_fingerprint_and_shows_all_that_is_read_and_revealed() {
    let site = Site::new(PAY);
    let plan = site.run("plan job.toml --format json").exits(0).json();
    let text = site.run("plan job.toml").exits(0).says(&[
        "total: a condition picks the rows that count",
        "top: a least or greatest value is that of a single row",
        plan["assumes"].as_str().unwrap(),
    ]);
    let expected = format!(
        r#"Fingerprint {}
Job pay, under protocol mkbfv
  | What is paid at each age,
  | for the budget

What each party brings
  - shop: 2 to 10 rows. Its row count is hidden, but for what the outputs show.
      Its key is read from "Staff no".
      shop.age is read from "Annual pay": 16 to 70, with 0 decimals
      shop.pay is read from "pay": -0.5 to 100000, rounded to 2 decimals, or missing
      shop.team is read from "team": one of "front desk", "stores"
  - all.age is the column of shop, end to end.
  - all.pay is the column of shop, end to end.

Settings
  - proxies = 3
  - threshold = 2

Definitions
  - weight = all.age == 67
  - spare = 1: no output uses this

What the receivers learn (auditor)
  - total = sum(all.pay * weight): a single number
  - top = max(shop.age): a single number
"#,
        plan["fingerprint"].as_str().unwrap()
    );
    assert!(text.out.starts_with(&expected), "{}", text.out);

    assert_eq!(plan["job"]["description"], "What is paid at each age,\nfor the budget");
    assert_eq!(plan["options"], json!({"proxies": 3, "threshold": 2}));
    assert_eq!(plan["parties"][0]["key"], json!(["Staff no"]));
    let columns = json!([
        {"name": "age", "header": "Annual pay", "min": "16", "max": "70", "decimals": 0, "round": false, "optional": false},
        {"name": "pay", "header": "pay", "min": "-0.5", "max": "100000", "decimals": 2, "round": true, "optional": true},
        {"name": "team", "header": "team", "values": ["front desk", "stores"], "optional": false},
    ]);
    assert_eq!(plan["parties"][0]["columns"], columns);
    assert_eq!(
        plan["let"][0],
        json!({"name": "weight", "expression": "all.age == 67", "used": true})
    );
    assert_eq!(plan["outputs"][0]["exposes"], json!(["small_groups"]));
    assert_eq!(plan["outputs"][1]["exposes"], json!(["extreme"]));
}

#[test]
fn a_group_is_shown_once_and_a_column_of_dates_has_dates_as_its_range() {
    let site = Site::new(
        r#"name = "stays"
protocol = "prefhe"
receivers = ["auditor"]

[groups.wards]
members = ["north", "south", "west"]
max_rows = 10
columns.day = { min = 2024-01-01, max = 2024-12-31 }
columns.beds = { min = 0, max = 9 }

[outputs]
total = "sum(wards.beds)"
rows = "south.beds"
"#,
    );
    let text = site.run("plan job.toml").exits(0).says(&[
        "wards: a group, whose members are north, south, west.",
        "north, west: 1 to 10 rows. Its row count is hidden",
        "south: 1 to 10 rows. Its row count is visible",
        r#"wards.day is read from "day": a date from 2024-01-01 to 2024-12-31"#,
    ]);
    assert_eq!(text.out.matches("is read from").count(), 2);

    let plan = site.run("plan job.toml --format json").exits(0).json();
    let (group, south) = (&plan["groups"][0], &plan["parties"][1]);
    assert_eq!(group["members"], json!(["north", "south", "west"]));
    let day = json!({"name": "day", "header": "day", "min": "2024-01-01", "max": "2024-12-31", "date": true, "optional": false});
    assert!(group["columns"].as_array().unwrap().contains(&day), "{group}");
    assert!(south["group"] == "wards" && south["row_count_visible"] == true);
    assert!(south.get("columns").is_none());
}

#[test]
fn text_from_the_job_can_neither_forge_a_line_nor_hide_one() {
    let forged = "- FORGED = 1: a single number";
    let padding = "word ".repeat(30);
    let name = format!("{padding}   {forged}");
    let evil = format!(r"{padding}\n  {forged}\r\u001b[8m\u009b\u202e\u2028  {forged}");
    let job = PAY
        .replace("for the budget", &evil)
        .replace("Annual pay", &evil)
        .replace("Staff no", &format!("key {evil}"))
        .replace("stores", &evil)
        .replace("all.age == 67", &format!("all.team == '{evil}'"))
        .replace("max(shop.age)", &format!("mean(shop.team == '{evil}')"))
        .replace("total =", &format!("\"{name}\" ="))
        .replace(r#"name = "pay""#, &format!("name = \"{name}\""));
    let site = Site::new(&job);
    let [text, json] = ["text", "json"]
        .map(|format| site.run(&format!("plan job.toml --format {format}")).exits(0).out);
    for out in [&text, &json] {
        assert!(!out.contains(['\r', '\u{1b}', '\u{9b}', '\u{202e}', '\u{2028}']), "{out}");
    }
    let own_lines = [
        "Job \"",
        "  | ",
        "      Its key",
        "      shop.",
        "  - weight",
        "  - \"",
        "  - top",
        "      also",
    ];
    let marked: Vec<&str> = text.lines().filter(|line| line.contains("FORGED")).collect();
    assert!(marked.len() >= own_lines.len(), "{text}");
    for line in marked {
        assert!(own_lines.iter().any(|start| line.starts_with(start)), "{line}");
    }
    assert!(text.lines().all(|line| !line.starts_with("  | ") || line.len() < 80), "{text}");
}

#[test]
fn join_submit_and_result_print_the_fingerprint_and_do_nothing_under_another() {
    let site = Site::serving(JOB);
    let plan = site.run("plan job.toml --format json").exits(0).json();
    let fingerprint = plan["fingerprint"].as_str().unwrap();
    // This is the same job to the daemons, but it reads another column.
    site.write("other.toml", JOB.replace("decimals = 2", "decimals = 2, header = 'margin'"));
    site.write("margins.csv", "margin\n1\n2\n3\n");
    for command in ["join", "submit --input margins.csv", "result"] {
        site.run(&format!("{command} other.toml --home shop --fingerprint {fingerprint}"))
            .exits(2)
            .says(&["other.toml has the fingerprint", "nothing was sent"]);
    }
    site.run(&format!("join job.toml --home shop --fingerprint {}", &fingerprint[..8]))
        .exits(2)
        .says(&["all 64 hex digits"]);
    assert_eq!(site.status("shop")["joined"], json!([]));

    let checked = |line: &str| {
        let ran = site.run(&format!("{line} --fingerprint {fingerprint}")).exits(0);
        assert!(ran.err.starts_with(&format!("Fingerprint {fingerprint}\n")), "{}", ran.err);
        ran
    };
    checked("join job.toml --home auditor");
    checked("submit job.toml --home shop --input shop.csv");
    site.submit("depot").exits(0).says(&[fingerprint]);
    let result = checked("result job.toml --home auditor --wait --format json");
    assert_eq!(result.json()["outputs"]["value"], crate::harness::VALUE);
}

#[test]
fn with_a_home_the_plan_names_the_daemons_that_it_would_use() {
    let site = Site::serving(JOB);
    let (server, dealer) = (site.member("server"), site.member("dealer"));
    let daemons = |home: &str| {
        let plan = site.run(&format!("plan job.toml --home {home} --format json")).exits(0).json();
        let entry =
            |daemon: &serde_json::Value| json!([daemon["name"], daemon["address"], daemon["key"]]);
        plan["daemons"].as_array().unwrap().iter().map(entry).collect::<Vec<_>>()
    };
    let entries = [&server, &dealer].map(|member| {
        json!([member.name, member.address.as_ref().unwrap().to_string(), member.key.to_string()])
    });
    assert_eq!(daemons("shop"), entries);
    site.run("plan job.toml --home shop").exits(0).says(&[&format!(
        "dealer: dealer, at {} key {}",
        dealer.address.unwrap(),
        dealer.key
    )]);

    // A home that has joined keeps to the key that it approved.
    site.run("join job.toml --home shop").exits(0);
    let other = hushmath_net::Identity::generate().public_key();
    for home in ["shop", "depot"] {
        site.edit(home, "dealer", |member| member.key = other);
    }
    assert_eq!(daemons("shop"), entries);
    assert_eq!(daemons("depot")[1][2], other.to_string());
}

#[test]
fn it_warns_of_an_output_that_can_never_be_shown() {
    for (max_rows, warns) in [(4, true), (5, false)] {
        let job = JOB.replace("max_rows = 10", &format!("max_rows = {max_rows}"));
        let site = Site::new(&format!("{job}dear = 'sum(depot.units, where = shop.price > 5)'\n"));
        let plan = site.run("plan job.toml").exits(0).out;
        assert_eq!(plan.contains("withheld whatever the data"), warns, "{plan}");
    }
}

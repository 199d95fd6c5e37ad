//! What the plan of a join says of it.

use serde_json::json;

use crate::harness::Site;

const JOIN: &str = r#"name = "care"
protocol = "prefhe"
receivers = ["auditor"]
align = "join"

[parties.clinic]
max_rows = 30
key = ["id"]
columns.age = { min = 0, max = 120 }

[parties.insurer]
max_rows = 200
max_keys = 40
rows_per_key = 9
key = ["id"]
columns.cost = { min = 0, max = 900 }

[parties.town]
max_rows = 10
key = ["id"]
columns.size = { min = 0, max = 9 }

[outputs]
weighted = "dot(clinic.age, sum(insurer.cost, by = key))"
share = "count(clinic.key, where = not present(insurer.key)) / sum(town.size)"
"#;

#[test]
fn the_plan_of_a_join_says_who_is_joined_and_which_keys_each_output_covers() {
    let site = Site::new(JOIN);
    let text = site.run("plan job.toml").exits(0).out;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in [
        "insurer: 1 to 200 rows, up to 40 keys, up to 9 rows a key. The daemons see how many keys",
        "town: 1 to 10 rows. Its row count is hidden",
        "The rows of clinic, insurer are joined on their keys, which stay private, over 70 positions.",
        "No output pairs the rows of town",
        "a single number over the keys that both clinic and insurer have",
        "not present(insurer.key))` is over the keys that clinic has and insurer lacks",
        "`sum(town.size)` is over all of town's keys",
    ] {
        assert!(text.contains(line), "`{line}` is not in: {text}");
    }
    assert!(!text.contains("row count is visible"), "{text}");

    let plan = site.run("plan job.toml --format json").exits(0).json();
    assert_eq!(plan["join"], json!({"parties": ["clinic", "insurer"], "positions": 70}));
    assert!(text.contains(plan["join_privacy"].as_str().unwrap()), "{text}");
    assert_eq!(plan["parties"][0]["row_count_visible"], false);
    assert_eq!(
        plan["outputs"][0]["covers"][0]["rows"],
        "the keys that both clinic and insurer have"
    );
}

#[test]
fn without_a_join_a_party_with_several_rows_a_key_shows_its_number_of_keys() {
    let site = Site::new(&JOIN.replace("align = \"join\"", ""));
    site.run("plan job.toml").exits(0).says(&["Its number of keys is visible"]);
    let plan = site.run("plan job.toml --format json").exits(0).json();
    let insurer = &plan["parties"][1];
    assert_eq!([&insurer["row_count_visible"], &insurer["key_count_visible"]], [false, true]);
    assert_eq!(plan["join"], json!(null));
}

//! Whatever changes what a job reads or reveals changes its plan, where a reader can see it.

use rand::prelude::*;

use crate::harness::Site;

/// A job in which each `«a|b»` is a choice. Every choice changes what is read, what is revealed, or
/// who could learn it. `LONG` pushes what follows past the end of a line.
const JOBS: &str = r#"name = "study"
protocol = "mkbfv"
receivers = [«"auditor"|"north"|"auditor", "north"»]
options = { proxies = «2|3», threshold = «1|2» }

[parties.north]
min_rows = «1|2»
max_rows = «8|9»
key = [«"id"|"Id no"|"LONG a"|"LONG b"», "site"]
columns.age = { min = «0|1», max = «120|121», header = «"age"|"pay"|"p\u0430y"|"pay\u200b"|"LONG a"|"LONG b"» }
columns.pay = { min = 0, max = 9000, decimals = «1|2», round = «true|false», optional = «true|false»«|, missing = [-9]|, missing = [-9, "?"]|, missing = ["-9, ?"]|, missing = ["LONG a"]|, missing = ["LONG b"]» }
columns.flag = { min = 0, max = 1«|, aliases = { on = 1 }|, aliases = { on = 0 }|, aliases = { "\u043en" = 1 }|, aliases = { on = 1, off = 0 }» }
columns.day = { values = ["2024-01-02"]«|, format = "%d/%m/%Y"|, format = "%m/%d/%Y"» }
columns.team = { values = ["a", «"b", "c"|"c", "b"|"b, c"|"b\", \"c"|"b\u0007"|"b\\u{7}"», "LONG x", "LONG y"] }

[parties.south]
max_rows = «8|9»
key = [«"id", "site"|"site", "id"|"member", "site"»]
columns.age = { min = 0, max = 120«|, optional = true|, header = "Age last year"» }
columns.pay = { min = 0, max = 9000 }
«columns.spare = { values = ["yes", "no"] }|columns.spare = { values = ["yes", "no"], optional = true }|»

[let]
weight = "all.age «==|>=|<» «67|68»"
inner = "north.age PADDING + «north.pay|south.pay|south.age»"
outer = "inner * «2|3»"

[outputs]
total = "«sum|mean»(all.pay * weight)"
deep = "sum(outer)"
long = "sum(north.age PADDING + «1|2») / sum(south.age PADDING «+|*» south.pay)"
chosen = "count(north.age PADDING, where = north.team «==|!=» 'LONG «x|y»')"
«top = "max(north.pay)"|top = "min(north.pay)"|»
"#;

/// Like [`JOBS`], for the settings of a join.
const JOINS: &str = r#"name = "study"
protocol = "prefhe"
receivers = ["auditor"]
«|align = "join"|align = "join"\nexact_keys = true»
min_count = «1|5|6»

[parties.north]
max_rows = 40
key = ["id"]
«|max_keys = 20|max_keys = 21»
«|rows_per_key = 2|rows_per_key = 3»
columns.cost = { min = 0, max = 9 }

[parties.south]
max_rows = 30
key = ["id"]
columns.age = { min = 0, max = 120 }

[outputs]
total = "sum(sum(north.cost, by = key), where = south.age > 40)"
"#;

#[test]
fn any_change_to_what_is_read_or_revealed_shows_in_the_plan() {
    let template = JOBS.replace("LONG", &"word ".repeat(40)).replace("PADDING", &"+ 0 ".repeat(60));
    assert_choices_show(&template.replace("  ", " "));
}

#[test]
fn any_change_to_a_join_shows_in_the_plan() {
    assert_choices_show(&JOINS.replace("\\n", "\n"));
}

fn assert_choices_show(template: &str) {
    // Fixed text and choices take turns.
    let parts: Vec<Vec<&str>> =
        template.split(['«', '»']).map(|part| part.split('|').collect()).collect();
    let (site, mut random) = (Site::new(""), StdRng::seed_from_u64(1));
    let mut chosen: Vec<usize> =
        parts.iter().map(|part| random.random_range(..part.len())).collect();
    let shown = |chosen: &[usize]| {
        site.write(
            "job.toml",
            parts.iter().zip(chosen).map(|(part, &at)| part[at]).collect::<String>(),
        );
        [visible_text(&site), visible_json(&site)]
    };

    // Each place is varied in all its ways, in a job whose other choices are random.
    let mut places: Vec<usize> = (1..parts.len()).step_by(2).collect();
    places.shuffle(&mut random);
    let mut hidden = Vec::new();
    for place in places {
        let mut plans: Vec<[String; 2]> = Vec::new();
        for (choice, written) in parts[place].iter().enumerate() {
            chosen[place] = choice;
            let plan = shown(&chosen);
            for (earlier, other) in plans.iter().zip(&parts[place]) {
                let same = (0..2).filter(|&format| earlier[format] == plan[format]);
                hidden.extend(same.map(|format| {
                    format!("{}: `{other:.40}` and `{written:.40}`", ["text", "JSON"][format])
                }));
            }
            plans.push(plan);
        }
        chosen[place] = random.random_range(..parts[place].len());
    }
    assert!(hidden.is_empty(), "these plans look alike:\n{}", hidden.join("\n"));
}

/// Without the fingerprint and the costs, and as the eye takes it in.
fn visible_text(site: &Site) -> String {
    let text = site.run("plan job.toml").exits(0).out;
    let (text, _costs) = text.split_once("Parameters and cost").unwrap();
    let lines = text.lines().filter(|line| !line.starts_with("Fingerprint "));
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    words.join(" ").replace('\u{200b}', "").replace('\u{430}', "a").replace('\u{43e}', "o")
}

/// Without the hashes and the costs.
fn visible_json(site: &Site) -> String {
    let mut plan = site.run("plan job.toml --format json").exits(0).json();
    for key in [
        "fingerprint",
        "parameters",
        "reply_bytes",
        "daemon_bytes",
        "cpu_seconds",
        "round_trips",
        "estimate",
    ] {
        plan[key].take();
    }
    plan["job"]["plan_digest"].take();
    for party in plan["parties"].as_array_mut().unwrap() {
        party["upload_bytes"].take();
    }
    plan.to_string()
}

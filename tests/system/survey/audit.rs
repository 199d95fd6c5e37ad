//! `hushmath audit`: what a record says, and that no change to it passes.

use std::collections::BTreeSet;

use hushmath_net::Identity;
use hushmath_proto::Log;
use prost::Message;
use serde_json::{Value, json};

use super::{CLOSE, assert_result, replacement, submit_first, survey, withdrawal};
use crate::harness::{JOB, Ran, Site, VALUE, entries, eventually, job_under};
use crate::operations::rewrite::rewrite_jobs;
use crate::operations::rotation::{distribute, rotate};
use crate::operations::side_by_side;

/// Saves the record in a home, lets the job expire, and does away with all daemons and homes. Then it
/// checks that the record has these events of each member in this order, and that it is tamper-proof.
fn audit(mut site: Site, home: &str, expected: &[(&str, &str)]) -> Value {
    site.run(&format!("audit job.toml --home {home} --out record.json")).exits(0);
    site.run(&format!("audit --verify record.json --home {home}")).exits(0).says(&["intact"]);
    rewrite_jobs(&mut site, |_, expires_at| *expires_at = 1);
    for daemon in site.daemons() {
        let list = format!("jobs list --home {daemon} --format json");
        eventually("the job expires", || site.run(&list).json() == json!([]));
        site.kill(&daemon);
    }
    for dir in entries(&site.path(".")).iter().filter(|path| path.is_dir()) {
        std::fs::remove_dir_all(dir).unwrap();
    }
    std::fs::remove_file(site.path("job.toml")).unwrap();

    let shown = site.run("audit --verify record.json").exits(0).says(&["intact"]).out;
    let lines = shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let events: Vec<_> = lines
        .filter(|words| words.first().is_some_and(|time| humantime::parse_rfc3339(time).is_ok()))
        .collect();
    let members: BTreeSet<&str> = events.iter().map(|words| words[2]).collect();
    assert_eq!(members, expected.iter().map(|(member, _)| *member).collect(), "{shown}");
    for (member, kinds) in expected {
        let own = events.iter().filter(|words| words[2] == *member);
        // Only a release has no signature of the member's, and a note says so.
        assert!(own.clone().all(|words| (words.len() > 3) == (words[1] == "released")), "{shown}");
        assert_eq!(own.map(|words| words[1]).collect::<Vec<_>>().join(" "), *kinds, "{shown}");
    }

    let record: Value = serde_json::from_str(&site.read("record.json")).unwrap();
    assert_no_change_passes(&site, &record);
    record
}

fn assert_no_change_passes(site: &Site, record: &Value) {
    // The changed records are laid out like this one.
    site.write("compact.json", record.to_string()).run("audit --verify compact.json").exits(0);
    let all = places(record, String::new());
    let mut changes = Vec::new();
    for (place, value) in &all {
        // Another value of the same field is a change that looks right.
        let field = |place: &str| place.rsplit('/').next().map(str::to_owned);
        let peer =
            all.iter().find(|(other, theirs)| field(other) == field(place) && theirs != value);
        let others = variants(value).into_iter().chain(peer.map(|(_, theirs)| (*theirs).clone()));
        changes.extend(others.filter(|other| other != *value).map(|other| (place, other)));
    }
    assert!(changes.len() > 100);
    side_by_side(0..2, |lane| {
        for (place, other) in changes.iter().skip(lane).step_by(2) {
            let mut changed = record.clone();
            *changed.pointer_mut(place).unwrap() = other.clone();
            site.write(&format!("changed-{lane}.json"), changed.to_string());
            let ran = site.run(&format!("audit --verify changed-{lane}.json"));
            assert!(
                ran.code == Some(2) && ran.out.is_empty(),
                "{place} = {other}: {}{}",
                ran.out,
                ran.err
            );
        }
    });
}

/// Every value within `value`, with its JSON pointer.
fn places(value: &Value, place: String) -> Vec<(String, &Value)> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().zip(0..).map(|(item, at)| (format!("{at}"), item)).collect()
        }
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        _ => Vec::new(),
    };
    let mut found: Vec<_> = inner
        .into_iter()
        .flat_map(|(step, inner)| places(inner, format!("{place}/{step}")))
        .collect();
    found.push((place, value));
    found
}

/// The smallest changes to a value itself.
fn variants(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => vec![json!(""), json!("2027-01-01T00:00:00Z")],
        Value::Bool(flag) => vec![json!(!flag)],
        Value::Number(number) => [-1, 1].map(|step| json!(number.as_i64().unwrap() + step)).into(),
        Value::String(text) => {
            let mut stepped = text.clone();
            if let Some(at) = text.rfind(|character: char| character.is_ascii_digit()) {
                stepped.replace_range(at..=at, if text[at..].starts_with('0') { "1" } else { "0" });
            }
            vec![json!(stepped), json!(text.to_uppercase()), json!(format!("{text} "))]
        }
        Value::Array(items) => {
            let edits: [fn(&mut Vec<Value>, usize); 3] = [
                |items, at| drop(items.remove(at)),
                |items, at| items.insert(at, items[at].clone()),
                |items, at| items.swap(at, at.saturating_sub(1)),
            ];
            let edited = |(at, edit): (usize, fn(&mut Vec<Value>, usize))| {
                let mut items = items.clone();
                edit(&mut items, at);
                Value::Array(items)
            };
            (0..items.len()).flat_map(|at| edits.map(|edit| (at, edit))).map(edited).collect()
        }
        Value::Object(fields) => {
            let without = |key: &String| {
                fields.clone().into_iter().filter(|(other, _)| other != key).collect()
            };
            let with_more = fields.clone().into_iter().chain([("note".to_owned(), json!("x"))]);
            fields.keys().map(without).chain([with_more.collect(), Value::Null]).collect()
        }
    }
}

#[test]
fn a_surveys_record_has_who_came_changed_left_and_closed() {
    let site = Site::serving(&survey("prefhe", 4, 2));
    let mut inputs = submit_first(&site, 3);
    site.run(&replacement(&site, "e00", 7)).exits(0);
    site.run(&withdrawal("e01")).exits(0);
    site.run(CLOSE).exits(0);
    inputs.insert("e00".into(), 7);
    inputs.remove("e01");
    assert_result(&site, "council", &inputs);
    let key = site.member("e01").key.to_string();
    let expected = [
        ("e00", "approved submitted replaced"),
        ("e01", "approved submitted withdrawn"),
        ("e02", "approved submitted"),
        ("council", "approved closed released"),
    ];
    let members = audit(site, "e02", &expected)["members"].clone();
    assert!(
        members.as_array().unwrap().contains(&json!({"name": "e01", "role": "party", "key": key}))
    );
}

#[test]
fn an_ordinary_jobs_record_has_each_approval_and_release() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!([site.value("shop"), site.value("auditor")], [VALUE; 2]);
    let id = site.status("shop")["job"]["id"].clone();
    let expected = [
        ("shop", "approved submitted released"),
        ("depot", "approved submitted"),
        ("auditor", "approved released"),
    ];
    assert_eq!(audit(site, "auditor", &expected)["job"]["id"], id);
}

#[test]
fn a_cancelled_jobs_record_says_who_cancelled() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    site.run("cancel job.toml --home depot").exits(0);
    audit(site, "shop", &[("shop", "approved submitted"), ("depot", "cancelled")]);
}

#[test]
fn an_spdz_jobs_record_has_every_players_log() {
    let site = Site::serving(&job_under("spdz"));
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    let expected = [("shop", "approved submitted released"), ("depot", "approved submitted")];
    assert_eq!(audit(site, "depot", &expected)["logs"].as_array().unwrap().len(), 2);
}

#[test]
fn a_player_that_does_not_have_the_job_yet_signs_an_empty_log_with_the_jobs_key() {
    let site = Site::serving(&job_under("spdz"));
    site.submit("depot").exits(0);
    distribute(&site, &rotate(&site, "player-shop"));
    let record = audit(site, "depot", &[("depot", "approved submitted")]);
    assert_eq!(record["logs"][0]["events"], json!([]));
}

#[test]
fn a_record_that_was_made_with_other_keys_fails_against_a_home() {
    let (ours, theirs) = (Site::serving(JOB), Site::serving(JOB));
    theirs.submit("shop").exits(0);
    ours.write("record.json", theirs.run("audit job.toml --home shop").exits(0).out);
    ours.run("audit --verify record.json").exits(0).says(&["Anybody can make a record"]);
    ours.run("audit --verify record.json --home shop")
        .exits(2)
        .says(&["with the key in the record"]);
}

/// Checks a record in which the members have these roles, and the only log is an empty one that
/// `signer` made.
fn verify_remade(site: &Site, roles: &[(&str, &str)], signer: &str) -> Ran {
    let mut record = site.run("audit job.toml --home shop").exits(0).json();
    let mut daemons = String::new();
    for member in record["members"].as_array_mut().unwrap() {
        if let Some((_, role)) = roles.iter().find(|(name, _)| member["name"] == *name) {
            member["role"] = json!(role);
        }
        let [name, role] = ["name", "role"].map(|field| member[field].as_str().unwrap());
        if role != "party" {
            daemons += &format!("{name} {role}\n");
        }
    }
    let id = hex::decode(record["job"]["id"].as_str().unwrap()).unwrap();
    let log = Log { daemon: signer.to_owned(), ..Log::default() }.encode_to_vec();
    let identity = Identity::from_text(&site.read(&format!("{signer}/private.key"))).unwrap();
    let signature = hex::encode(identity.sign("log 1", &[&id, daemons.as_bytes(), &log]));
    record["logs"] = json!([{"daemon": signer, "events": [], "ending": null, "signed_at": null, "signature": signature}]);
    site.write("remade.json", record.to_string()).run("audit --verify remade.json")
}

#[test]
fn no_member_becomes_the_keeper_of_the_log_by_claiming_its_role() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    // So the others fail for who signed them, and not for how they were made.
    verify_remade(&site, &[], "server").exits(0);
    for signer in ["auditor", "dealer"] {
        verify_remade(&site, &[(signer, "server"), ("server", "dealer")], signer)
            .exits(2)
            .says(&["roles"]);
    }

    let site = Site::serving(&job_under("spdz"));
    site.submit("shop").exits(0);
    for role in ["player", "server"] {
        let roles = [("player-shop", role), ("player-depot", "proxy")];
        verify_remade(&site, &roles, "player-shop").exits(2).says(&["roles"]);
    }
}

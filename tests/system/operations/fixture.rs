//! Homes that earlier versions wrote, in `tests/homes`. Every later version must open them whole.
//!
//! Never edit or replace a set. When a stored format changes, add one with
//! `cargo test --release --test system -- --ignored write_homes`, and list it in [`SETS`].

use std::net::TcpListener;
use std::path::{Path, PathBuf};

use super::rotation::{distribute, rotate};
use super::{announce, copy_files, files_under, serving_every_protocol};
use crate::harness::{PRICES, Site, UNITS, VALUE, entries, eventually, job_under, with_dealer};

/// Each set's folder, and the jobs that are open in it.
const SETS: &[(&str, &[&str])] = &[
    // Version 0.1.0
    ("1", &["prefhe-lite", "spdz"]),
    // Version 0.2.0
    ("2", &["prefhe", "prefhe-lite", "spdz", "detour", "survey", "join"]),
];

const DAEMONS: [&str; 5] = ["server", "dealer", "proxy1", "player-shop", "player-depot"];

#[test]
fn homes_of_every_version_open_whole() {
    assert_eq!(entries(&sets()).len(), SETS.len(), "a set is not listed");
    for &(set, open_jobs) in SETS {
        let site = serving_set(set);
        if set == "1" {
            check_what_only_the_first_has(&site);
        } else {
            assert_eq!(value(&site, "done"), VALUE);
            assert_audit_says(&site, "done", &["released shop"]);
            site.run("pool receipts --home depot --pool p").exits(0).says(&["stored", "rows.csv"]);
        }

        // Each has the depot's input, and was opened under a key that the server no longer uses.
        for &job in open_jobs {
            submit(&site, job, "depot", &["count once"]);
            submit(&site, job, "shop", &["has submitted"]);
            if job == "survey" {
                site.run("close survey.toml --home shop").exits(0);
                assert_audit_says(&site, job, &["approved depot", "replaced depot", "closed shop"]);
            }
            assert_eq!(value(&site, job), VALUE, "{job} of set {set}");
            assert_audit_says(&site, job, &["submitted depot"]);
        }
        site.run("join purged.toml --home shop").exits(4).says(&["purged"]);
        site.write("more.csv", "cases\n4\n");
        site.run("pool add --home depot --pool p --key p.key --input more.csv").exits(0);
        site.run("pool sum --home shop --pool p").exits(0).says(&["7"]);
    }
}

#[test]
#[ignore = "it writes into the source tree"]
fn write_homes() {
    let mut site = serving_every_protocol(&[]);
    write_tables(&site);
    for daemon in DAEMONS {
        let port = site.member(daemon).address.unwrap();
        site.restart(daemon, &format!("--expire-after 1000y --listen {port}"));
    }
    for (name, job) in jobs() {
        site.write(&format!("{name}.toml"), job.replace("orders", name));
        if name == "survey" {
            site.write("wrong.csv", "units\n1\n");
            site.run("submit survey.toml --home depot --input wrong.csv").exits(0);
            site.run("submit survey.toml --home depot --input depot.csv --replace").exits(0);
        } else {
            submit(&site, name, "depot", &["has submitted"]);
        }
    }
    // A receiver's keys are large, so it has joined only these.
    for job in ["prefhe", "purged"] {
        site.run(&format!("join {job}.toml --home shop")).exits(0);
    }
    site.run("cancel purged.toml --home shop").exits(0);
    for home in ["server", "shop"] {
        site.run(&format!("jobs purge purged --home {home}")).exits(0);
    }
    submit(&site, "done", "shop", &["has submitted"]);
    assert_eq!(value(&site, "done"), VALUE);
    for job in ["purged", "done"] {
        let line = format!("keys are deleted job=\"{job}\"");
        eventually("its keys are deleted", || site.logged("dealer", &line) > 0);
    }
    distribute(&site, &rotate(&site, "server"));

    site.write("rows.csv", "cases\n3\n");
    site.run("pool key --home shop --pool p --mode detect --max 9 --out p.key").exits(0);
    site.run("pool add --home depot --pool p --key p.key --input rows.csv").exits(0);
    site.run("pool sum --home shop --pool p").exits(0);
    site.run("backup --home shop --out shop.backup").exits(0);
    site.daemons().iter().for_each(|daemon| assert_eq!(site.stop(daemon), Some(0)));

    std::fs::remove_dir_all(site.path("shop")).unwrap();
    for file in files_under(&site.path("")) {
        let unneeded = file.extension().is_some_and(|kind| kind == "lock" || kind == "csv");
        if unneeded || file.ends_with("job.toml") {
            std::fs::remove_file(file).unwrap();
        }
    }
    copy_files(&site.path(""), &sets().join((entries(&sets()).len() + 1).to_string()));
}

/// The jobs of a new set by name. Each has the answer [`VALUE`], and all but two stay open.
fn jobs() -> [(&'static str, String); 8] {
    let asking = |protocol: &str, output: &str| {
        job_under(protocol).replace("dot(shop.price, depot.units)", output)
    };
    // Without a product, a job's keys are small.
    let sums = |protocol: &str| asking(protocol, "sum(shop.price) + sum(depot.units) + 19.01");
    let absent = "[parties.absent]\nmax_rows = 1\ncolumns.x = { min = 0, max = 1 }\n\n[outputs]";
    let survey = sums("prefhe-lite").replace("align = \"position\"", "min_parties = 2");
    let join = sums("prefhe-lite").replace("\"position\"", "\"join\"\nmin_count = 1");
    [
        ("prefhe", sums("prefhe")),
        ("prefhe-lite", sums("prefhe-lite")),
        ("spdz", sums("spdz")),
        ("detour", asking("prefhe", "max(concat(sum(shop.price), sum(depot.units))) + 32.5")),
        ("survey", survey.replace("[outputs]", absent)),
        ("join", join.replace("max_rows = 10", "max_rows = 10\nkey = [\"id\"]")),
        ("done", sums("prefhe-lite")),
        ("purged", sums("prefhe")),
    ]
}

/// That is a re-encryption key, a dealer under `spdz`, and a dataset with a job over it that is done.
fn check_what_only_the_first_has(site: &Site) {
    eventually("the server keeps no re-encryption key", || {
        !site.stored("server").contains(&"reencryption".to_owned())
    });
    site.run("status spdz.toml --home depot").exits(2).says(&["write `dealer = true`"]);
    site.write("spdz.toml", with_dealer(&site.read("spdz.toml")));

    site.run("dataset list --home depot").exits(0).says(&["stock: 3 rows"]);
    if cfg!(feature = "she") {
        assert_eq!(value(site, "she"), VALUE);
        site.write("job.toml", site.read("she.toml").replace("name = \"she\"", "name = \"again\""));
        site.run("join job.toml --home depot").exits(0);
        site.submit("shop").exits(0);
        assert_eq!(value(site, "job"), VALUE);
    }
}

/// A copy of a set, whose daemons run.
fn serving_set(set: &str) -> Site {
    let mut site = Site::new("");
    write_tables(&site);
    copy_files(&sets().join(set), &site.path(""));
    site.run("restore shop.backup --home shop").exits(0);
    // A daemon with open jobs calls the others at once, so all have new ports before the first starts.
    let ports = DAEMONS.map(|daemon| (daemon, TcpListener::bind("127.0.0.1:0").unwrap()));
    for (daemon, port) in &ports {
        announce(&site, daemon, &port.local_addr().unwrap().into());
    }
    for (daemon, port) in ports {
        drop(port);
        site.start(daemon, "");
    }
    site
}

fn sets() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes")
}

/// Gives the usual tables a column `id`, which only a join reads.
fn write_tables(site: &Site) {
    for (file, table) in [("shop.csv", PRICES), ("depot.csv", UNITS)] {
        let rows = ["id", "a", "b", "c"].into_iter().zip(table.lines());
        site.write(file, rows.map(|(id, cell)| format!("{id},{cell}\n")).collect::<String>());
    }
}

#[track_caller]
fn submit(site: &Site, job: &str, party: &str, words: &[&str]) {
    site.run(&format!("submit {job}.toml --home {party} --input {party}.csv")).exits(0).says(words);
}

fn value(site: &Site, job: &str) -> serde_json::Value {
    let result = site.run(&format!("result {job}.toml --home shop --wait --format json"));
    result.exits(0).json()["outputs"]["value"].clone()
}

#[track_caller]
fn assert_audit_says(site: &Site, job: &str, events: &[&str]) {
    site.write("audit.json", site.run(&format!("audit {job}.toml --home shop")).exits(0).out);
    site.run("audit --verify audit.json").exits(0).says(events);
}

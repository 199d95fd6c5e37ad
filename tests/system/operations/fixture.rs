//! Homes that earlier versions wrote, in `tests/homes`. Every later version must open them whole.
//!
//! Never edit or replace a set. When a stored format changes, add one:
//! `cargo test --release --all-features --test system -- --ignored write_homes`.

use std::path::{Path, PathBuf};

use super::rotation::{distribute, rotate};
use super::{copy_files, files_under, serving_every_protocol, start_anywhere};
use crate::harness::{Site, VALUE, entries, eventually, job_under, with_dealer};

const DAEMONS: [&str; 5] = ["server", "dealer", "proxy1", "player-shop", "player-depot"];

fn sets() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes")
}

fn value(site: &Site, job: &str) -> serde_json::Value {
    site.run(&format!("result {job}.toml --home shop --wait --format json")).exits(0).json()["outputs"]["value"].clone()
}

#[test]
fn homes_of_every_version_open_whole() {
    assert!(!entries(&sets()).is_empty());
    for set in entries(&sets()) {
        let mut site = Site::new("");
        copy_files(&set, &site.path(""));
        site.run("restore shop.backup --home shop").exits(0);
        DAEMONS.iter().for_each(|daemon| start_anywhere(&mut site, daemon));
        eventually("the server keeps no re-encryption key", || {
            !site.stored("server").contains(&"reencryption".to_owned())
        });

        // A file from a release whose `spdz` always had a dealer has to say so.
        if !site.read("spdz.toml").contains("dealer") {
            site.run("status spdz.toml --home depot").exits(2).says(&["write `dealer = true`"]);
            site.write("spdz.toml", with_dealer(&site.read("spdz.toml")));
        }

        // Each has the depot's input, and was opened under a key that the server no longer uses.
        for job in ["prefhe-lite", "spdz"] {
            site.run(&format!("submit {job}.toml --home depot --input depot.csv"))
                .exits(0)
                .says(&["count once"]);
            site.run(&format!("submit {job}.toml --home shop --input shop.csv")).exits(0);
            assert_eq!(value(&site, job), VALUE, "{job}");
            site.run(&format!("audit {job}.toml --home shop --out {job}.json")).exits(0);
            site.run(&format!("audit --verify {job}.json")).exits(0).says(&["submitted depot"]);
        }
        site.run("join purged.toml --home shop").exits(4).says(&["purged"]);
        site.write("more.csv", "cases\n4\n");
        site.run("pool add --home depot --pool p --key p.key --input more.csv").exits(0);
        site.run("pool sum --home shop --pool p").exits(0).says(&["7"]);
        site.run("dataset list --home depot").exits(0).says(&["stock: 3 rows"]);
        if cfg!(feature = "she") {
            assert_eq!(value(&site, "she"), VALUE);
            site.write(
                "job.toml",
                site.read("she.toml").replace("name = \"she\"", "name = \"again\""),
            );
            site.run("join job.toml --home depot").exits(0);
            site.submit("shop").exits(0);
            assert_eq!(value(&site, "job"), VALUE);
        }
    }
}

#[test]
#[ignore = "it writes into the source tree"]
fn write_homes() {
    let mut site = serving_every_protocol(&[]);
    for daemon in DAEMONS {
        let port = site.member(daemon).address.unwrap();
        site.restart(daemon, &format!("--expire-after 1000y --listen {port}"));
    }
    let join = |name: &str, job: String| {
        site.write(&format!("{name}.toml"), job.replace("orders", name));
        site.run(&format!("join {name}.toml --home shop")).exits(0);
        site.run(&format!("submit {name}.toml --home depot --input depot.csv")).exits(0);
    };
    // Without a product, its keys are small.
    let sums = "sum(shop.price) + sum(depot.units) + 19.01";
    join("prefhe-lite", job_under("prefhe-lite").replace("dot(shop.price, depot.units)", sums));
    site.write("spdz.toml", with_dealer(&job_under("spdz").replace("orders", "spdz")));
    site.run("submit spdz.toml --home depot --input depot.csv").exits(0);
    join("purged", job_under("prefhe"));
    site.run("cancel purged.toml --home shop").exits(0);
    for home in ["server", "shop"] {
        site.run(&format!("jobs purge purged --home {home}")).exits(0);
    }
    distribute(&site, &rotate(&site, "server"));
    join(
        "she",
        job_under("she").replace("[parties.depot]\n", "[parties.depot]\ndataset = \"stock\"\n"),
    );
    site.run("submit she.toml --home shop --input shop.csv").exits(0);
    assert_eq!(value(&site, "she"), VALUE);
    eventually("its inputs are deleted", || site.logged("server", "is over") == 2);
    site.write("rows.csv", "cases\n3\n");
    site.run("pool key --home shop --pool p --mode detect --max 9 --out p.key").exits(0);
    site.run("pool add --home depot --pool p --key p.key --input rows.csv").exits(0);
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

//! `prefhe-aes` with its daemons as processes.

use serde_json::json;

use crate::harness::{Site, eventually};

/// Each party's values and the digest of its keys fit one AES block.
const JOB: &str = r#"name = "orders"
protocol = "prefhe-aes"
receivers = ["auditor", "shop"]

[parties.shop]
max_rows = 3
key = ["item"]
columns.price = { min = -2, max = 10, decimals = 1 }

[parties.depot]
max_rows = 3
key = ["item"]
columns.units = { min = 0, max = 15 }

[outputs]
value = "dot(shop.price, depot.units)"
dearer = "shop.price > depot.units"
most = "max(shop.price + depot.units)"
"#;

#[test]
fn a_server_deciphers_computes_and_compares_though_it_is_killed_on_the_way() {
    let mut site = Site::serving(JOB);
    site.write("shop.csv", "item,price\na,2.5\nb,10\nc,-1.5\n");
    site.write("depot.csv", "item,units\nc,15\na,4\nb,3\n");
    site.write("wrong.csv", "item,price\na,0\nb,0\nc,0\n");
    site.run("submit job.toml --home shop --input wrong.csv").exits(0);
    site.run("submit job.toml --home shop --input shop.csv --replace").exits(0);
    site.submit("depot").exits(0);
    eventually("progress shows", || {
        let said = site.run("status job.toml --home shop").exits(0).out;
        said.contains("computing (") && !said.contains("(0%)")
    });
    site.kill("server");
    site.start("server", "");

    let fetch = |receiver: &str| {
        let line = format!("result job.toml --home {receiver} --wait --format json");
        let outputs = site.run(&line).exits(0).json()["outputs"].clone();
        assert_eq!(outputs, json!({"value": 17.5, "dearer": [0, 1, 0], "most": 13.5}));
    };
    fetch("shop");
    // The auditor joins only now. Meanwhile the server has no upload and no re-encryption key.
    assert_eq!(site.stored("server"), ["keys", "prepared", "receiver-key", "reply"]);
    fetch("auditor");
    eventually("the inputs and keys are deleted", || {
        site.stored("server") == ["reply"] && site.stored("dealer").is_empty()
    });
}

#[test]
fn sets_of_keys_that_differ_withhold_the_outputs() {
    let site = Site::new(&format!(
        "{}value = \"shop.price + depot.units\"",
        &JOB[..JOB.find("value =").unwrap()]
    ));
    site.write("shop.csv", "item,price\na,2.5\n").write("depot.csv", "item,units\nb,4\n");
    let run = site.run("run job.toml --input shop=shop.csv --input depot=depot.csv");
    assert_eq!(run.exits(4).says(&["sets of keys differ"]).out, "");
}

#[test]
fn plan_gives_the_blocks_the_time_and_the_warning_about_noise() {
    let site = Site::new(JOB);
    site.run("plan job.toml").exits(0).says(&[
        "of CPU time",
        "the server and the dealer collude",
        "a little from the result's noise",
    ]);
    let small = site.run("plan job.toml --format json").exits(0).json();
    assert_eq!(small["parameters"]["aes_blocks"], 2);

    // Prices take 7 bits a row and units 4, though two outputs need them in tenths. The digest of
    // a party's keys takes half a block.
    site.write("job.toml", JOB.replace("max_rows = 3", "max_rows = 12800000"));
    let large = site.run("plan job.toml --format json").exits(0).json();
    assert_eq!(large["parameters"]["aes_blocks"], 1_100_002);
    let seconds = |plan: &serde_json::Value| plan["cpu_seconds"].as_u64().unwrap();
    assert!(seconds(&small) > 0 && seconds(&large) > 500_000 * seconds(&small));
}

#[test]
fn a_job_too_large_for_the_server_is_refused_at_the_join() {
    let site = Site::serving(&JOB.replace("max_rows = 3", "max_rows = 12800000"));
    site.run("join job.toml --home auditor").exits(2).says(&["lower `max_rows`"]);
    assert!(site.stored("dealer").is_empty());
}

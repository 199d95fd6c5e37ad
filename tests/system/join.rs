//! The private join, as its parties and receivers meet it.

use std::ops::Range;

use hushmath_proto::UploadHeader;
use hushmath_proto::jobs_client::JobsClient;
use serde_json::{Value, json};

use crate::calls::{assert_refused, bytes, dial, job, upload};
use crate::harness::Site;
use crate::operations::mending::{damage, objects};

pub(crate) const JOINING: [&str; 3] = ["prefhe", "prefhe-lite", "mkbfv"];

/// A job in which `shop` and `depot` have up to so many keys each.
pub(crate) fn joined(protocol: &str, keys: u64) -> String {
    let party = format!("min_rows = 0\nmax_rows = {keys}\nkey = ['id']");
    format!(
        "name = 'orders'\nprotocol = '{protocol}'\nreceivers = ['shop']\nalign = 'join'\nmin_count = 1\n\
         [parties.shop]\n{party}\ncolumns.price = {{ min = 0, max = 996 }}\n\
         [parties.depot]\n{party}\ncolumns.units = {{ min = 0, max = 46 }}\n\
         [outputs]\nvalue = 'dot(shop.price, depot.units)'\n"
    )
}

/// Writes the tables for two ranges of keys, and gives the answer. Rows that paired falsely would
/// give another.
pub(crate) fn write_tables(site: &Site, shop: Range<u64>, depot: Range<u64>) -> Value {
    let table = |column: &str, keys: Range<u64>, modulus: u64| {
        keys.fold(format!("id,{column}\n"), |text, key| format!("{text}k{key},{}\n", key % modulus))
    };
    site.write("shop.csv", table("price", shop.clone(), 997));
    site.write("depot.csv", table("units", depot.clone(), 47));
    shop.filter(|key| depot.contains(key)).map(|key| (key % 997) * (key % 47)).sum::<u64>().into()
}

#[test]
fn parties_submit_once_in_either_order_and_the_helpers_then_delete_all() {
    for protocol in JOINING {
        let site = Site::serving(&joined(protocol, 50));
        let answer = write_tables(&site, 0..40, 25..75);
        for [first, second] in [["shop", "depot"], ["depot", "shop"]] {
            site.write("job.toml", joined(protocol, 50).replace("orders", first));
            site.submit(first).exits(0);
            for helper in site.daemons() {
                assert!(site.stored(&helper).contains(&"join-seed".into()), "{helper}");
            }
            site.submit(first).exits(0).says(&["count once"]);
            site.submit(second).exits(0);
            assert_eq!(site.value("shop"), answer, "{protocol}");
            site.assert_only_replies_are_left();
        }
    }
}

#[test]
fn a_job_that_is_cancelled_leaves_no_helper_a_secret() {
    for cancel in ["cancel job.toml --home depot", "jobs purge orders --home server"] {
        let site = Site::serving(&joined("mkbfv", 9));
        write_tables(&site, 0..9, 5..9);
        site.submit("shop").exits(0);
        assert_eq!(site.stored("proxy2"), ["join-seed", "join-tags", "join-tokens"]);
        if cancel.contains("purge") {
            site.run("jobs cancel orders --home server").exits(0);
        }
        site.run(cancel).exits(0);
        site.assert_only_replies_are_left();
    }
}

#[test]
fn what_a_party_sends_and_gets_has_one_size_whatever_the_others_hold() {
    for protocol in JOINING {
        // The third party keeps the job from computing, and so from deleting what is measured.
        let idle = "[parties.idle]\nmax_rows = 1\ncolumns.x = { min = 0, max = 1 }\n[outputs]";
        let text = joined(protocol, 300).replace("[outputs]", idle) + "x = 'sum(idle.x)'";
        let site = Site::serving(&text);
        let sizes = [0..0, 0..200, 150..450, 1000..1300].map(|shop| {
            site.write("job.toml", text.replace("orders", &format!("{shop:?}")));
            write_tables(&site, shop, 0..200);
            site.submit("shop").exits(0);
            site.submit("depot").exits(0);
            let sizes = ["key-list", "positions", "input"].map(|kind| {
                let mut files = objects(&site, "server", kind);
                files.retain(|file| {
                    file.file_name().unwrap().to_str().unwrap().starts_with("depot")
                });
                let [file] = &files[..] else { panic!("{kind}: {files:?}") };
                file.metadata().unwrap().len()
            });
            site.run("cancel job.toml --home shop").exits(0);
            site.assert_only_replies_are_left();
            sizes
        });
        assert!(sizes.iter().all(|each| *each == sizes[0]), "{protocol}: {sizes:?}");
    }
}

#[test]
fn a_second_list_is_refused_and_the_first_one_goes_on() {
    let mut site = Site::serving(&joined("mkbfv", 50));
    write_tables(&site, 0..40, 25..75);
    site.kill("proxy1");
    site.submit("depot").exits(1).says(&["cannot reach proxy1"]);
    site.start("proxy1", "");
    write_tables(&site, 0..40, 25..74);
    site.submit("depot").exits(2).says(&["has sent other row keys", "same keys"]);

    // Only the keys are fixed so far, however they are spelt and ordered.
    let rows: String = (25..75).rev().map(|key| format!("K{key},2\n")).collect();
    site.write("depot.csv", format!("id,units\n{rows}")).submit("depot").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), json!(2 * (25..40).sum::<u64>()));
}

#[tokio::test(flavor = "multi_thread")]
async fn positions_that_are_made_again_have_the_same_bytes_and_bind_the_upload() {
    let site = Site::serving(&joined("mkbfv", 50));
    let answer = write_tables(&site, 0..40, 25..75);
    site.submit("depot").exits(0);
    let (job, mut depot) = (job(&site), JobsClient::new(dial(&site, "depot", "server")));
    let first = bytes(depot.fetch_positions(job.clone()).await).await;
    assert!(first.len() > 50 * 64);

    // Submitting again needs the positions, which need the list.
    for kind in ["input", "key-list"] {
        damage(&objects(&site, "server", kind)[0]);
    }
    std::fs::remove_file(&objects(&site, "server", "positions")[0]).unwrap();
    site.submit("depot").exits(0).says(&["has submitted"]);
    assert_eq!(site.logged("server", "placed the keys of depot"), 2);
    assert_eq!(bytes(depot.fetch_positions(job.clone()).await).await, first);

    let header = UploadHeader {
        job_id: job.job_id,
        input_tag: vec![1; 32],
        rows: 100,
        ..Default::default()
    };
    let unplaced =
        JobsClient::new(dial(&site, "shop", "server")).submit(upload(&header, &[])).await;
    assert_refused(unplaced, "not laid out by the positions");
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), answer);
}

#[test]
fn no_party_waits_for_the_lost_positions_of_one_that_has_submitted() {
    let site = Site::serving(&joined("prefhe", 50));
    let answer = write_tables(&site, 0..40, 25..75);
    site.submit("depot").exits(0);
    for kind in ["key-list", "positions"] {
        std::fs::remove_file(&objects(&site, "server", kind)[0]).unwrap();
    }
    assert_eq!(site.status("depot")["state"], "waiting");
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), answer);
}

#[test]
fn a_party_whose_positions_are_lost_can_replace_its_input() {
    let site = Site::serving(&joined("prefhe", 50));
    let answer = write_tables(&site, 0..40, 25..75);
    site.write(
        "first.csv",
        (25..75).fold("id,units\n".to_owned(), |text, key| format!("{text}k{key},1\n")),
    );
    site.run("submit job.toml --home depot --input first.csv").exits(0);
    for kind in ["key-list", "positions"] {
        std::fs::remove_file(&objects(&site, "server", kind)[0]).unwrap();
    }
    site.run("submit job.toml --home depot --input depot.csv --replace").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), answer);
}

#[test]
fn plan_says_what_each_helper_learns() {
    Site::new(&joined("prefhe", 9)).run("plan job.toml").exits(0).says(&[
        "server, in the join: how many keys each joined party has",
        "dealer, in the join: how many keys each joined party has, and the size of the overlap",
        "nobody learns which keys the parties share unless all daemons collude",
    ]);
    let plan = Site::new(&joined("mkbfv", 9)).run("plan job.toml --format json").exits(0).json();
    let sees_overlap = |(_, sees): &(_, &Value)| sees.as_str().unwrap().contains("overlap");
    let daemons = plan["daemons_see"].as_object().unwrap().iter().filter(sees_overlap);
    assert!(daemons.map(|(name, _)| name).eq(["the last proxy, in the join"]), "{plan}");
}

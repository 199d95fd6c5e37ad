//! Who and what is turned away, with which exit code and words.

use crate::harness::{JOB, Site, VALUE, eventually, job_under};

/// The key in an entry of `network.toml`.
fn key_of(network: &str, name: &str) -> String {
    let entry = network.split_once(&format!("[members.{name}]")).unwrap().1;
    entry.split('"').find(|part| part.starts_with("ed25519:")).unwrap().to_owned()
}

#[test]
fn a_stranger_with_a_members_name_is_refused() {
    let site = Site::serving(JOB);
    let (network, entry) = (
        site.read("depot/network.toml"),
        site.run("keygen --home stranger --name depot").exits(0).out,
    );
    site.write("stranger/network.toml", &network);
    site.run("submit job.toml --home stranger --input depot.csv")
        .exits(2)
        .says(&["no member with this home's key"]);
    site.write(
        "stranger/network.toml",
        network.replace(&key_of(&network, "depot"), &key_of(&entry, "depot")),
    );
    site.run("submit job.toml --home stranger --input depot.csv")
        .exits(2)
        .says(&["server at 127.0.0.1:", "does not admit our key"]);
    assert_eq!(site.status("shop")["submitted"], serde_json::json!([]));
}

#[test]
fn a_wrong_key_for_another_member_is_named_and_can_be_corrected() {
    let site = Site::serving(JOB);
    let (network, entry) = (
        site.read("depot/network.toml"),
        site.run("keygen --home other --name other").exits(0).out,
    );
    for (member, words) in [
        ("server", "not the key that network.toml pins"),
        ("auditor", "another key or role for `auditor`"),
    ] {
        site.write(
            "depot/network.toml",
            network.replace(&key_of(&network, member), &key_of(&entry, "other")),
        );
        site.submit("depot").exits(2).says(&[words]);
    }
    site.write("depot/network.toml", network);
    site.submit("depot").exits(0);
}

#[test]
fn members_can_do_only_what_the_job_gives_them() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    site.run("result job.toml --home depot")
        .exits(2)
        .says(&["`depot` is not a receiver", "auditor, shop"]);
    site.run("submit job.toml --home auditor --input shop.csv")
        .exits(2)
        .says(&["`auditor` brings no data"]);
    site.run("result job.toml --home dealer").exits(2).says(&["`dealer` is no party or receiver"]);
}

/// Release 0.1.0 stored its jobs as those with a count of 1 are stored.
#[test]
fn a_file_that_lacks_only_its_min_count_is_told_so() {
    for protocol in ["prefhe", "spdz"] {
        let job = job_under(protocol) + "many = 'count(depot.units, where = depot.units > 9)'\n";
        let site = Site::serving(&format!("min_count = 1\n{job}"));
        site.write("other.toml", job);
        let is_refused = || {
            for command in ["join", "status", "result", "cancel", "submit --input shop.csv"] {
                let ran = site.run(&format!("{command} other.toml --home shop"));
                ran.exits(2).says(&["write `min_count = 1` at the top"]);
            }
        };
        site.submit("depot").exits(0);
        if protocol == "spdz" {
            eventually("the other player has heard of the job", || {
                site.run("status other.toml --home shop").err.contains("a different job")
            });
        }
        is_refused();
        site.submit("shop").exits(0);
        assert_eq!(site.value("shop"), VALUE);
        is_refused();
    }
}

#[test]
fn another_job_under_a_live_name_is_refused_with_what_differs() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.write("other.toml", JOB.replace("max = 50", "max = 60"));
    site.run("join other.toml --home shop").exits(2).says(&[
        "a different job named `orders`",
        "max = 50",
        "max = 60",
    ]);
    site.run("status other.toml --home shop").exits(2).says(&["a different job"]);

    // Comments, spacing, line ends and headers make no other job.
    let restyled = JOB
        .replace("decimals = 2", "decimals=2, header = 'Unit price'")
        .replace("price, depot", "price ,depot");
    site.write("job.toml", format!("# Ours\n{restyled}").replace('\n', "\r\n"))
        .write("shop.csv", "Unit price\n2.5\n10\n.99\n");
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
}

#[test]
fn a_file_with_other_members_is_refused_to_one_that_is_in_the_job_of_that_name() {
    let site = Site::serving(JOB);
    site.write("job.toml", job_under("prefhe"))
        .write("more.toml", JOB)
        .write("swapped.toml", job_under("prefhe").replace("depot", "auditor"));
    site.submit("depot").exits(0);
    site.run("join more.toml --home depot").exits(2).says(&["yours has `auditor`"]);
    for command in ["status", "cancel", "join"] {
        site.run(&format!("{command} swapped.toml --home shop")).exits(2).says(&["different job"]);
    }

    // One with no part in the first job learns nothing of it, and cannot get in its way.
    site.run("status swapped.toml --home auditor").exits(0);
    site.run("join swapped.toml --home auditor").exits(0);
    site.run("join swapped.toml --home shop")
        .exits(2)
        .says(&["it has `depot` where yours has `auditor`"]);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    site.run("join swapped.toml --home shop").exits(0);
}

#[test]
fn a_file_that_drops_members_is_refused_at_a_player_that_does_not_have_the_job_yet() {
    let site = Site::serving(&JOB.replace("prefhe", "spdz"));
    site.write("fewer.toml", job_under("spdz"));
    site.run("join job.toml --home auditor").exits(0);
    eventually("the player has heard of the job", || {
        site.run("status fewer.toml --home shop").code == Some(2)
    });
    site.run("join fewer.toml --home shop").exits(2).says(&["is open at player-auditor"]);
    site.run("cancel job.toml --home auditor").exits(0);
    site.run("join fewer.toml --home shop").exits(0);
    site.run("join job.toml --home shop").exits(2).says(&["yours has `auditor`"]);
}

#[test]
fn a_lost_key_is_an_error_and_not_a_wrong_answer() {
    let mut site = Site::serving(JOB);
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    std::fs::remove_dir_all(site.path("shop/objects")).unwrap();
    site.run("result job.toml --home shop --wait")
        .exits(2)
        .says(&["a key that this home does not hold"]);

    eventually("the dealer is idle", || site.status("depot")["result_ready_for"][0] == "shop");
    site.kill("dealer");
    std::fs::remove_dir_all(site.path("dealer/objects")).unwrap();
    std::fs::remove_file(site.path("dealer/state.db")).unwrap();
    site.start("dealer", "");
    site.run("result job.toml --home auditor").exits(1).says(&["dealer: it no longer has the key"]);
}

#[test]
fn a_job_that_the_server_has_no_room_for_is_refused_with_the_figures() {
    let outputs: String = (0..3000)
        .map(|index| format!("v{index} = \"(shop.price + {index}) * depot.units\"\n"))
        .collect();
    let site = Site::serving(&(JOB.replace("max_rows = 10", "max_rows = 100000000") + &outputs));
    site.run("join job.toml --home shop").exits(2).says(&[
        "server: the job can need",
        "TB of disk here, and there is",
        "`max_rows`",
    ]);
}

#[test]
fn a_bad_job_or_bad_data_exits_2_with_place_and_remedy() {
    let site = Site::new(JOB);
    site.write("typo.toml", JOB.replace("depot.units)", "depot.unit)"));
    site.run("plan typo.toml").exits(2).says(&["typo.toml:15:32", "did you mean `units`?"]);
    site.write("latin.toml", b"name = \"caf\xe9\"\n").write(
        "compare.toml",
        JOB.replace("prefhe", "mkbfv")
            .replace("dot(shop.price, depot.units)", "shop.price < depot.units"),
    );
    site.run("plan latin.toml").exits(2).says(&["latin.toml:1", "UTF-8"]);
    site.run("plan compare.toml").exits(2).says(&["compare.toml:15:10", "prefhe-aes or spdz"]);
    site.run("plan missing.toml").exits(2).says(&["missing.toml"]);
    site.run("plan job.toml --protocol prefe").exits(2).says(&["did you mean `prefhe`?"]);

    site.write("shop.csv", "price\n0.505\n1001\n\u{1b}[2J\n")
        .write("depot.csv", "units\n4\n-1\n5\n");
    let refused = site.run("run job.toml --input shop=shop.csv --input depot=depot.csv").exits(2);
    assert!(!refused.err.contains('\u{1b}'));
    refused.says(&["shop.csv", "0.505", "round = true", "1001", "depot.csv", "-1"]);
    site.run("run job.toml --input shop=shop.csv").exits(2).says(&["--input depot=FILE"]);
    site.run("run job.toml --input shops=shop.csv").exits(2).says(&["`shops`", "shop, depot"]);
    site.run("check job.toml --input shop=- --input depot=-").exits(2).says(&["standard input"]);
}

#[test]
fn homes_are_checked_and_never_replaced() {
    let site = Site::serving(JOB);
    site.run("init job.toml --dir .").exits(2).says(&["exists already"]);
    site.run("init job.toml --dir new --address proxy1=127.0.0.1:7400")
        .exits(2)
        .says(&["server, dealer"]);
    site.run("keygen --home new --name server --role server").exits(2).says(&["address"]);
    site.run("join job.toml --home new").exits(2).says(&["hushmath keygen"]);
    assert!(!site.path("new").exists());
    site.run_daemon("server", "--home dealer").exits(2).says(&["a home with the role server"]);
    site.run_daemon("server", "--home server").exits(2).says(&["another daemon is using"]);
}

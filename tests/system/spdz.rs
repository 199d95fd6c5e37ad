//! SPDZ's players as processes, and what becomes of a job when one is killed.

use std::process::Command;

use hushmath_proto::DealRequest;
use hushmath_proto::jobs_client::JobsClient;
use hushmath_proto::key_dealer_client::KeyDealerClient;
use hushmath_proto::players_client::PlayersClient;
use serde_json::json;

use crate::calls::{assert_refused, dial, job};
use crate::harness::{JOB, Ran, Site, VALUE, eventually, job_under, with_dealer};
use crate::operations::mending::{damage, objects};

/// Two players, which is the cheapest.
fn two_players() -> Site {
    Site::serving(&job_under("spdz"))
}

fn two_players_and_a_dealer() -> Site {
    Site::serving(&with_dealer(&job_under("spdz")))
}

#[test]
fn a_job_has_a_dealer_only_if_it_asks_for_one_and_plan_says_whom_that_trusts() {
    let job = job_under("spdz");
    for (job, has_dealer, said) in [
        (
            job.clone(),
            false,
            ["dealer = false", "With many players `dealer = true`", "an outsider"],
        ),
        (with_dealer(&job), true, ["dealer = true", "faster for many players", "an outsider"]),
    ] {
        let site = Site::new(&job);
        let plan = site.run("plan job.toml --format json").exits(0).json();
        assert_eq!(plan["daemons_see"].get("dealer").is_some(), has_dealer);
        assert_eq!(plan["options"], json!({"dealer": has_dealer}));
        let text = site.run("plan job.toml").exits(0).out;
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(said.iter().all(|words| text.contains(words)), "{text}");
    }
}

#[test]
fn a_file_that_lacks_only_its_dealer_opens_no_second_job() {
    let site = two_players_and_a_dealer();
    site.write("other.toml", job_under("spdz"));
    site.submit("depot").exits(0);
    site.run("status other.toml --home depot").exits(2).says(&["write `dealer = true`"]);
    eventually("the other player has heard of the job", || {
        site.run("status other.toml --home shop").err.contains("a different job")
    });
    site.run("join other.toml --home shop").exits(2).says(&["a different job"]);
}

#[test]
fn a_player_killed_before_the_inputs_are_shared_starts_afresh_with_new_keys() {
    let mut site = two_players_and_a_dealer();
    site.submit("shop").exits(0);
    site.run("result job.toml --home shop").exits(3).says(&["waiting for depot to submit"]);
    assert_eq!(
        site.logged("dealer", "dealt a key"),
        0,
        "a player worked on a job that its owner had not approved"
    );
    site.run("join job.toml --home depot").exits(0);
    eventually("both have preprocessed", || {
        site.logged("player-shop", "preprocessed") + site.logged("player-depot", "preprocessed")
            == 2
    });
    assert_eq!(site.stored("player-shop"), ["input"]);
    assert!(site.stored("player-depot").is_empty() && site.stored("dealer").is_empty());

    site.kill("player-depot");
    eventually("the loss is noticed", || site.status("shop")["state"] == "stalled");
    site.run("result job.toml --home shop").exits(1).says(&["cannot reach player-depot"]);
    site.start("player-depot", "");
    site.submit("depot").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    assert_eq!(
        (site.logged("dealer", "dealt a key"), site.logged("player-shop", "preprocessed")),
        (2, 2)
    );
    site.run("status job.toml --home shop").exits(0).says(&["started afresh: attempt 2"]);
    eventually("the inputs are deleted", || {
        site.stored("player-shop") == ["reply"] && site.stored("player-depot").is_empty()
    });
}

#[test]
fn a_player_killed_in_the_online_phase_aborts_the_job_everywhere() {
    let mut site = two_players();
    // A damaged input holds one player back until the other has checked its own.
    site.submit("depot").exits(0);
    damage(&objects(&site, "player-depot", "input")[0]);
    site.submit("shop").exits(0);
    eventually("one is ready", || site.logged("player-shop", "ready to go online") == 1);
    // A pipe in place of its stored input then holds that one at the start of the online phase.
    let stored = objects(&site, "player-shop", "input").remove(0);
    std::fs::remove_file(&stored).unwrap();
    assert!(Command::new("mkfifo").arg(&stored).status().unwrap().success());
    site.submit("depot").exits(0);
    eventually("both are online", || {
        ["player-shop", "player-depot"]
            .iter()
            .all(|player| site.logged(player, "online phase") == 1)
    });

    site.kill("player-shop");
    eventually("the other player aborts", || site.status("depot")["state"] == "ended");
    site.run("status job.toml --home depot").exits(4).says(&["aborted", "player-shop"]);
    site.start("player-shop", "");
    site.run("result job.toml --home shop --wait").exits(4).says(&["aborted", "was restarted"]);
    assert_eq!(site.logged("player-depot", "preprocessed"), 1);
}

#[test]
fn a_player_withholds_the_result_from_a_receiver_that_is_out_of_its_network_toml() {
    let site = two_players();
    site.submit("depot").exits(0);
    site.run("join job.toml --home shop").exits(0);
    site.shut_out("player-depot", "shop");
    site.submit("shop").exits(0);
    eventually("the job stalls", || site.status("shop")["state"] == "stalled");
    site.run("result job.toml --home shop")
        .exits(1)
        .says(&["player-depot: its network.toml no longer has `shop`"]);

    for command in ["cancel", "purge"] {
        site.run(&format!("jobs {command} orders --home player-depot")).exits(0);
    }
    assert!(site.stored("player-depot").is_empty());
    assert_eq!(site.logged("player-depot", "online phase"), 0);
}

#[test]
fn three_players_meet_after_one_is_restarted_while_another_could_not_reach_it() {
    let mut site = Site::serving(&with_dealer(&JOB.replace("prefhe", "spdz")));
    // The dealer stays down, so that the players show by asking for it that they have met.
    site.kill("dealer");
    let network = site.read("player-depot/network.toml");
    let entry =
        network.split("\n[").find(|entry| entry.starts_with("members.player-auditor]")).unwrap();
    let address = entry.lines().find(|line| line.starts_with("address")).unwrap();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    site.kill("player-depot");
    site.write(
        "player-depot/network.toml",
        network.replace(address, &format!("address = \"{}\"", silent.local_addr().unwrap())),
    );
    site.start("player-depot", "");
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    site.run("join job.toml --home auditor").exits(0);
    eventually("all have joined", || site.status("shop")["joined"].as_array().unwrap().len() == 3);

    site.kill("player-depot");
    site.write("player-depot/network.toml", &network);
    site.start("player-depot", "");
    eventually("they meet", || {
        ["player-shop", "player-depot", "player-auditor"]
            .iter()
            .all(|player| site.logged(player, "cannot begin") > 0)
    });
}

#[test]
fn a_dealer_that_is_down_is_named_and_a_cancellation_reaches_every_player() {
    let mut site = two_players_and_a_dealer();
    site.kill("dealer");
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    Ran::of(site.spawn("result job.toml --home shop --wait"))
        .exits(1)
        .says(&["cannot reach dealer"]);
    site.run("cancel job.toml --home depot").exits(0);
    eventually("the other player hears of it", || site.status("shop")["state"] == "ended");
    site.run("result job.toml --home shop").exits(4).says(&["`depot` cancelled the job"]);
}

#[test]
fn rows_or_keys_that_do_not_pair_end_the_job_at_every_player() {
    let site = two_players();
    site.write("depot.csv", "units\n4\n3\n");
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    site.run("result job.toml --home shop --wait")
        .exits(4)
        .says(&["`shop` has 3 and `depot` has 2"]);
    eventually("the other player ends too", || site.status("depot")["state"] == "ended");

    let keyed = site
        .read("job.toml")
        .replace("align = \"position\"\n", "")
        .replace("max_rows = 10", "max_rows = 10\nkey = [\"item\"]");
    site.write("keyed.toml", keyed)
        .write("shop.csv", "item,price\nsaw,10\n")
        .write("depot.csv", "item,units\naxe,3\n");
    site.run("run keyed.toml --input shop=shop.csv --input depot=depot.csv")
        .exits(4)
        .says(&["sets of keys differ"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_player_serves_its_owner_and_other_players_alone() {
    let site = two_players_and_a_dealer();
    site.submit("shop").exits(0);
    assert_eq!(site.status("shop")["submitted"], json!(["shop"]));
    let (job, link) = (job(&site), |caller| dial(&site, caller, "player-shop"));
    assert_refused(
        JobsClient::new(link("depot")).fetch_reply(job.clone()).await,
        "through `player-depot` alone",
    );
    assert_refused(
        JobsClient::new(link("player-depot")).fetch_reply(job.clone()).await,
        "no party or receiver",
    );
    assert_refused(
        PlayersClient::new(link("shop")).listen(job.clone()).await,
        "only the job's player",
    );
    assert_refused(PlayersClient::new(link("dealer")).listen(job).await, "only the job's player");

    let mut dealer = KeyDealerClient::new(dial(&site, "player-shop", "dealer"));
    let too_long = DealRequest { definition: None, attempt: vec![0; 33] };
    assert_refused(dealer.deal(too_long).await, "not 32 bytes long");
}

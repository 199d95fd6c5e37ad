//! `hushmath jobs`.

use serde_json::Value;

use super::side_by_side;
use crate::harness::{JOB, Ran, Site, VALUE, eventually};

pub(super) fn listed(site: &Site, home: &str) -> Vec<Value> {
    site.run(&format!("jobs list --home {home} --format json"))
        .exits(0)
        .json()
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn an_operator_cancels_a_job_under_its_running_daemon_and_purges_it() {
    let site = Site::serving(JOB);
    site.run("jobs list --home server").exits(0).says(&["no job"]);
    site.submit("depot").exits(0);
    let waiting = site.spawn("result job.toml --home auditor --wait");
    eventually("the auditor has its key there", || {
        site.status("depot")["waiting_for_join"][0] == "shop"
    });
    let job = &listed(&site, "server")[0];
    assert_eq!(job["id"], site.status("depot")["job"]["id"]);
    assert!(
        job["state"] == "open"
            && job["opened_by"] == "depot"
            && job["bytes"].as_u64() > Some(10_000)
    );
    let id = &job["id"].as_str().unwrap()[..12];
    site.run("jobs list --home server").exits(0).says(&[&format!("{id} orders prefhe open depot")]);

    site.run("jobs purge orders --home server").exits(2).says(&["cancel it first"]);
    site.run("jobs cancel other --home server").exits(2).says(&["no job `other`"]);
    site.run(&format!("jobs cancel {id} --home server")).exits(0);
    Ran::of(waiting).exits(4).says(&["the operator of `server` cancelled"]);
    eventually("the dealer's keys are deleted", || site.stored("dealer").is_empty());
    assert_eq!(listed(&site, "server")[0]["state"], "ended");

    site.run("jobs purge orders --home server").exits(0);
    assert!(listed(&site, "server").is_empty() && site.stored("server").is_empty());
    eventually("the daemon has noticed", || site.submit("shop").exits(4).err.contains("purged"));
}

#[test]
fn a_job_can_be_cancelled_while_its_daemon_is_down() {
    let mut site = Site::serving(JOB);
    site.submit("depot").exits(0);
    assert_eq!(site.stop("server"), Some(0));
    site.run("jobs cancel orders --home server").exits(0);
    assert!(site.stored("server").is_empty());
    eventually("the dealer's keys are deleted", || site.stored("dealer").is_empty());
    site.start("server", "");
    site.submit("shop").exits(4).says(&["cancelled"]);
}

#[test]
fn a_dealer_that_was_down_during_a_purge_deletes_its_keys_once_it_is_back() {
    let mut site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.kill("dealer");
    for command in ["cancel", "purge"] {
        site.run(&format!("jobs {command} orders --home server")).exits(0);
    }
    site.restart("server", "");
    assert_eq!(site.stored("dealer"), ["keys"]);
    site.start("dealer", "");
    eventually("the dealer's keys are deleted", || site.stored("dealer").is_empty());
}

#[test]
fn a_job_that_the_dealer_cancels_ends_once_the_dealer_is_needed_and_loses_no_reply() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.run("jobs cancel orders --home dealer").exits(0).says(&["has withdrawn"]);
    assert!(site.stored("dealer").is_empty());
    // The job may end before this returns.
    site.submit("shop");
    site.run("result job.toml --home shop --wait").exits(4);
    site.run("status job.toml --home depot").exits(4).says(&["the operator of `dealer` cancelled"]);
    eventually("the input is deleted", || site.stored("server").is_empty());

    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    site.run("jobs cancel orders --home dealer").exits(0);
    site.run("result job.toml --home auditor")
        .exits(4)
        .says(&["the operator of `dealer` cancelled"]);
    assert_eq!(listed(&site, "server")[0]["state"], "ended");
    assert_eq!(site.value("shop"), VALUE);
}

#[test]
fn an_operator_ends_a_job_whose_receiver_never_joins_and_the_reply_stays_until_the_purge() {
    side_by_side(["prefhe", "prefhe-sgx", "mkbfv"], |protocol| {
        let site = Site::serving(&JOB.replace("prefhe", protocol));
        site.submit("depot").exits(0);
        site.submit("shop").exits(0);
        assert_eq!(site.value("shop"), VALUE);
        site.run("jobs cancel orders --home server").exits(0).says(&["stays for: shop"]);
        eventually("inputs and keys are deleted", || {
            site.daemons().iter().flat_map(|daemon| site.stored(daemon)).eq(["reply"])
        });
        site.run("result job.toml --home auditor").exits(4).says(&["operator of `server`"]);
        assert_eq!(site.value("shop"), VALUE);

        for daemon in site.daemons() {
            site.run(&format!("jobs cancel orders --home {daemon}")).exits(0);
            site.run(&format!("jobs purge orders --home {daemon}")).exits(0);
            assert!(site.stored(&daemon).is_empty() && listed(&site, &daemon).is_empty());
        }
        eventually("the result is gone", || {
            site.run("result job.toml --home shop").code == Some(4)
        });
        site.run("jobs purge orders --home shop").exits(0);
    });
}

#[test]
fn a_participant_cannot_cancel_a_released_job_and_purges_only_one_that_has_ended() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    site.run("jobs cancel orders --home shop").exits(2).says(&["too late", "operator can end it"]);
    site.run("jobs purge orders --home shop").exits(2).says(&["has not ended", "--force"]);
    assert_eq!(site.value("auditor"), VALUE);
    assert_eq!(listed(&site, "shop")[0]["state"], "joined");
    site.run("jobs purge orders --home shop").exits(0);
    assert!(site.stored("shop").is_empty());
    assert_eq!(site.value("auditor"), VALUE);
}

//! Multi-key BFV with its proxies as processes.

use crate::harness::{JOB, Site, VALUE, eventually};

fn with_proxies(proxies: usize, threshold: usize) -> Site {
    let options = format!("[options]\nproxies = {proxies}\nthreshold = {threshold}\n");
    let site = Site::serving(&(JOB.replace("prefhe", "mkbfv") + &options));
    site.submit("depot").exits(0);
    site
}

#[test]
fn the_result_arrives_with_any_one_of_three_proxies_dead_or_withdrawn() {
    for dead in ["proxy1", "proxy2", "proxy3"] {
        let mut site = with_proxies(3, 2);
        if dead == "proxy2" {
            site.run("jobs cancel orders --home proxy2").exits(0);
        } else {
            site.kill(dead);
        }
        site.submit("shop").exits(0);
        assert_eq!(site.value("auditor"), VALUE, "without {dead}");
    }
}

#[test]
fn a_needed_proxy_that_withdraws_ends_the_job_and_loses_no_reply() {
    let cause = ["the operator of `proxy1` cancelled"];
    let site = with_proxies(2, 2);
    site.run("jobs cancel orders --home proxy1").exits(0);
    // The job may end before this returns.
    site.submit("shop");
    site.run("result job.toml --home shop --wait").exits(4).says(&cause);
    eventually("the inputs are deleted", || site.stored("server").is_empty());

    let site = with_proxies(2, 2);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    site.run("jobs cancel orders --home proxy1").exits(0);
    site.run("result job.toml --home auditor").exits(4).says(&cause);
    assert_eq!(site.value("shop"), VALUE);
}

#[test]
fn a_proxy_that_must_refuse_a_job_does_so_at_the_first_join() {
    let mut site = Site::serving(&JOB.replace("prefhe", "mkbfv"));
    site.kill("proxy2");
    site.start("proxy2", "--expire-after 1h");
    site.submit("depot").exits(2).says(&["proxy2", "--expire-after"]);
}

#[test]
fn too_few_proxies_are_named_and_the_result_arrives_once_one_is_back() {
    let mut site = with_proxies(3, 2);
    site.kill("proxy1");
    site.kill("proxy3");
    site.submit("shop").exits(0);
    // The parties are gone for good.
    std::fs::remove_dir_all(site.path("depot")).unwrap();
    site.run("result job.toml --home auditor").exits(1).says(&[
        "2 of the proxies",
        "cannot reach proxy1",
        "cannot reach proxy3",
    ]);
    site.start("proxy3", "");
    // Nobody has to ask for the server to try again.
    eventually("the server goes on", || {
        site.status("shop")["result_ready_for"].as_array().unwrap().len() == 2
    });
    assert_eq!(
        site.run("result job.toml --home auditor --format json").exits(0).json()["outputs"]["value"],
        VALUE
    );
    assert_eq!(site.value("shop"), VALUE);
    eventually("inputs and keys are deleted", || site.stored("server") == ["reply"]);
}

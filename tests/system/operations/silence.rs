//! A daemon that has fallen silent holds up only the jobs that need it.

use std::time::Duration;

use rustix::process::Signal;

use super::relay::relay;
use super::serving_every_protocol;
use crate::harness::{Site, VALUE, eventually, job_under};

/// The server computes for two jobs at once, so two that wait for `silent` could hold up all others.
fn two_jobs_wait_and_a_third_ends(waiting: &str, silent: &str, other: &str) {
    let site = serving_every_protocol(&[]);
    let run = |site: &Site, command: &str, job: &str, home: &str| {
        let input = if command == "submit" { format!("--input {home}.csv") } else { String::new() };
        site.run(&format!("{command} {job}.toml --home {home} {input}")).exits(0)
    };
    for (job, protocol) in [("first", waiting), ("second", waiting), ("third", other)] {
        site.write(&format!("{job}.toml"), job_under(protocol).replace("orders", job));
        run(&site, "submit", job, "shop");
    }
    site.signal(silent, Signal::STOP);
    for job in ["first", "second", "third"] {
        run(&site, "submit", job, "depot");
    }
    let value = |job| {
        run(&site, "result --wait --format json", job, "shop").json()["outputs"]["value"].clone()
    };
    assert_eq!(value("third"), VALUE);
    assert_eq!(
        site.logged("server", silent),
        0,
        "the third job waited until {silent} was given up on"
    );

    site.signal(silent, Signal::CONT);
    eventually("the others go on", || site.logged("server", "is over") == 3);
    assert_eq!(value("first"), VALUE);
}

#[test]
fn a_silent_proxy_of_mkbfv_stalls_no_other_job() {
    two_jobs_wait_and_a_third_ends("mkbfv", "proxy1", "prefhe");
}

#[test]
fn a_silent_dealer_stalls_no_other_job() {
    two_jobs_wait_and_a_third_ends("prefhe-lite", "dealer", "mkbfv");
}

#[test]
fn cancelling_does_not_wait_for_a_dealer_that_is_silent_in_a_detour() {
    let site = Site::serving(
        &job_under("prefhe")
            .replace("dot(shop.price, depot.units)", "median(shop.price - depot.units)"),
    );
    let stalling = relay(site.member("dealer").address.as_ref().unwrap(), Duration::ZERO, 100_000);
    site.edit("server", "dealer", |entry| entry.address = Some(stalling));
    site.reload("server");
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    eventually("the detour has begun", || site.logged("dealer", "comparing with the server") > 0);
    site.run("cancel job.toml --home shop").exits(0);
    eventually("all is deleted", || {
        site.stored("server").is_empty() && site.stored("dealer").is_empty()
    });
    assert_eq!(
        site.logged("server", "cannot reach"),
        0,
        "it waited until the dealer was given up on"
    );
}

#[cfg(feature = "she")]
#[test]
fn a_silent_proxy_of_she_stalls_no_other_job() {
    two_jobs_wait_and_a_third_ends("she", "proxy1", "prefhe");
}

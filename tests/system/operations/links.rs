//! Slow links, frozen peers, and addresses of every kind.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::relay::relay;
use super::{announce, large, side_by_side, start_anywhere, write_large_inputs};
use crate::harness::{JOB, PROTOCOLS, Ran, Site, VALUE, eventually, job_under};

#[test]
fn a_job_succeeds_with_70_ms_each_way_on_every_link() {
    side_by_side(PROTOCOLS, |protocol| {
        let site = Site::serving(&large(&job_under(protocol)));
        let answer = write_large_inputs(&site);
        for daemon in site.daemons() {
            let near = site.member(&daemon).address.unwrap();
            announce(&site, &daemon, &relay(&near, Duration::from_millis(70), u64::MAX));
        }
        site.daemons().iter().for_each(|daemon| site.reload(daemon));
        site.submit("shop").exits(0);
        site.submit("depot").exits(0);
        assert_eq!(site.value("shop"), answer, "{protocol}");
    });
}

/// `net` holds the limits that bound the wait, on a simulated clock. The times here are only shown.
#[test]
fn a_frozen_peer_is_named_and_the_job_goes_on_when_it_thaws() {
    const SUBMIT: &str = "submit job.toml --home depot --input depot.csv --wait";
    const RESULT: &str = "result job.toml --home shop --wait";
    let join = "join job.toml --home depot";
    let cases = [
        ("prefhe", "server", SUBMIT, None),
        ("prefhe", "dealer", SUBMIT, None),
        ("prefhe-sgx", "enclave", SUBMIT, None),
        ("prefhe", "server", RESULT, Some(None)),
        ("mkbfv", "proxy2", RESULT, Some(Some(SUBMIT))),
        ("spdz", "player-depot", RESULT, Some(None)),
    ];
    side_by_side(cases, |(protocol, frozen, call, midway)| {
        let site = Site::serving(&job_under(protocol));
        let mut waiting = None;
        if midway.is_some() {
            site.run(join).exits(0);
            waiting = Some(site.spawn(call));
            site.submit("shop").exits(0);
            eventually("both have joined", || {
                site.status("shop")["joined"].as_array().unwrap().len() == 2
            });
        }
        site.signal(frozen, Signal::STOP);
        midway.flatten().map(|next| site.run(next).exits(0));
        let start = Instant::now();
        Ran::of(waiting.unwrap_or_else(|| site.spawn(call)))
            .exits(1)
            .says(&[&format!("cannot reach {frozen}")]);
        println!("{protocol}: {frozen} was named after {:.1?}", start.elapsed());

        site.signal(frozen, Signal::CONT);
        site.run(SUBMIT).exits(0);
        site.submit("shop").exits(0);
        eventually("the job is done", || site.status("shop")["state"] == "done");
        assert_eq!(site.value("shop"), VALUE, "{protocol}");
    });
}

#[test]
fn a_daemon_can_move_during_a_job() {
    for (protocol, daemon) in [("prefhe", "dealer"), ("spdz", "player-shop")] {
        let mut site = Site::serving(&job_under(protocol));
        site.submit("depot").exits(0);
        assert_eq!(site.stop(daemon), Some(0));
        start_anywhere(&mut site, daemon);
        site.submit("shop").exits(0);
        assert_eq!(site.value("shop"), VALUE);
    }
}

#[test]
fn daemons_are_found_by_host_name_and_over_ipv6() {
    let mut site = Site::serving(JOB);
    let has_ipv6 = std::net::TcpListener::bind("[::1]:0").is_ok();
    for (daemon, host) in
        [("server", "localhost"), ("dealer", if has_ipv6 { "[::1]" } else { "localhost" })]
    {
        let port = site.member(daemon).address.unwrap().port();
        announce(&site, daemon, &format!("{host}:{port}").parse().unwrap());
    }
    site.daemons().iter().for_each(|daemon| site.restart(daemon, ""));
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!(site.value("auditor"), VALUE);
}

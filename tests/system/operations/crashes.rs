//! `kill -9` at seeded points of a job. `CRASH_SEED` and `CRASH_ROUNDS` make a longer run.

use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::json;

use super::relay::relay;
use super::{coordinator_of, has_draft, large, write_large_inputs};
use crate::harness::{Ran, Site, VALUE, eventually, job_under};

/// The depot's first try has a wrong file, and its later ones the corrected file.
const STEPS: [&str; 4] = [
    "join job.toml --home shop",
    "submit job.toml --home depot --input wrong.csv",
    "submit job.toml --home shop --input shop.csv",
    "result job.toml --home shop --wait --format json",
];
const WRONG_UNITS: &str = "units\n4\n3\n0\n";
const WRONG_VALUE: f64 = 40.0;

pub(super) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// For each daemon and round, a job in each of whose steps that daemon is killed.
fn crash_at_many_points(protocol: &str, rounds: u64) {
    let (job, mut rng) = (job_under(protocol), StdRng::seed_from_u64(setting("CRASH_SEED", 1)));
    let mut site = Site::serving(&job);
    site.write("wrong.csv", WRONG_UNITS);
    let undisturbed = STEPS.map(|step| {
        let start = Instant::now();
        site.run(step).exits(0);
        start.elapsed()
    });
    let mut aborted = 0;
    for round in 0..rounds * setting("CRASH_ROUNDS", 1) {
        for daemon in site.daemons() {
            site.write("job.toml", job.replace("orders", &format!("{daemon}-{round}")));
            let delays = undisturbed.map(|time| time.mul_f64(rng.random_range(0.0..1.1)));
            println!("{protocol}: killing {daemon} after {delays:?}");
            aborted += u64::from(survive(&mut site, &daemon, delays, protocol == "spdz").is_none());
        }
    }
    println!("{protocol}: {aborted} aborted");
    site.assert_only_replies_are_left();
}

/// Gives `None` if the job aborted, saying so.
fn survive(site: &mut Site, daemon: &str, delays: [Duration; 4], may_abort: bool) -> Option<()> {
    let mut expected = VALUE;
    for (step, delay) in STEPS.into_iter().zip(delays) {
        let call = site.spawn(step);
        std::thread::sleep(delay);
        site.restart(daemon, "");
        let first = Ran::of(call);
        let member = step.split(' ').nth(3).unwrap();
        let list = if step.starts_with("submit") { "submitted" } else { "joined" };
        let is_recorded = site.status(member)[list].as_array().unwrap().contains(&json!(member));
        assert!(first.code != Some(0) || is_recorded, "`{step}` was acknowledged, and is lost");

        let mut again = None;
        eventually("the step goes through", || {
            again.insert(site.run(&step.replace("wrong", "depot"))).code != Some(1)
        });
        let again = again.unwrap();
        if again.code == Some(4) && may_abort {
            again.says(&["aborted"]);
            return None;
        }
        assert!(matches!(first.code, Some(0 | 1)), "{}", first.err);
        if step.contains("wrong") && (is_recorded || again.code == Some(2)) {
            again.exits(2).says(&["already submitted different values"]);
            expected = WRONG_VALUE;
        } else if step.starts_with("result") {
            for ran in [again.exits(0), first].iter().filter(|ran| ran.code == Some(0)) {
                assert_eq!(ran.json()["outputs"]["value"], expected);
            }
        } else {
            again.exits(0);
        }
    }
    Some(())
}

/// The corrected file counts, and nothing of the upload that the crash broke.
fn crash_in_mid_upload(protocol: &str) {
    let mut site = Site::serving(&large(&job_under(protocol)));
    let (answer, coordinator) = (write_large_inputs(&site), coordinator_of(&site, "depot"));
    site.submit("shop").exits(0);
    let address = site.member(&coordinator).address;
    // The header can share an HTTP/2 frame of 256 KiB with the first record, and only a whole frame is
    // read. Under `spdz` that frame is 82% of the upload.
    let planned =
        site.run("plan job.toml --format json").json()["parties"][1]["upload_bytes"].as_u64();
    let broken = relay(address.as_ref().unwrap(), Duration::ZERO, planned.unwrap() * 9 / 10);
    site.edit("depot", &coordinator, |entry| entry.address = Some(broken));
    let upload = site.spawn("submit job.toml --home depot --input wrong.csv");
    eventually("the upload has begun", || has_draft(&site, &coordinator));
    site.restart(&coordinator, "");
    Ran::of(upload).exits(1).says(&[&format!("cannot reach {coordinator}")]);
    assert!(!has_draft(&site, &coordinator));

    site.edit("depot", &coordinator, |entry| entry.address = address);
    site.submit("depot").exits(0);
    assert_eq!(site.value("shop"), answer);
}

/// Kills the dealer, the server, and both, while they compare. Their link passes only a seeded part
/// of what the server has to send, so the detour cannot be over by then.
fn crash_in_the_detour(protocol: &str) {
    let outputs =
        "ahead = 'sum(shop.price > 20 * depot.units)'\nmiddle = 'median(shop.price - depot.units)'";
    let job = format!("{}\n{outputs}\n", large(&job_under(protocol)));
    let mut rng = StdRng::seed_from_u64(setting("CRASH_SEED", 1));
    let mut site = Site::serving(&job);
    write_large_inputs(&site);
    let inputs = "--input shop=shop.csv --input depot=depot.csv";
    let expected = site.run(&format!("check job.toml {inputs} --format json")).exits(0).json();
    let address = site.member("dealer").address;
    let victims: [&[&str]; 3] = [&["dealer"], &["server"], &["dealer", "server"]];
    for (round, victims) in
        victims.iter().cycle().take(3 * setting("CRASH_ROUNDS", 1) as usize).enumerate()
    {
        site.write("job.toml", job.replace("orders", &format!("detour-{round}")));
        let budget = rng.random_range(100_000..8_000_000);
        println!("{protocol}: killing {victims:?} within {budget} bytes");
        let stalling = relay(address.as_ref().unwrap(), Duration::ZERO, budget);
        site.edit("server", "dealer", |entry| entry.address = Some(stalling));
        site.reload("server");
        let begun = site.logged("dealer", "comparing with the server");
        site.submit("shop").exits(0);
        site.submit("depot").exits(0);
        eventually("the detour has begun", || {
            site.logged("dealer", "comparing with the server") > begun
        });
        std::thread::sleep(Duration::from_millis(rng.random_range(0..300)));
        let stored = site.stored("server");
        assert!(stored.contains(&"cut".into()) && !stored.contains(&"result".into()), "{stored:?}");

        site.edit("server", "dealer", |entry| entry.address.clone_from(&address));
        site.reload("server");
        victims.iter().for_each(|daemon| site.kill(daemon));
        victims.iter().for_each(|daemon| site.start(daemon, ""));
        let result = site.run("result job.toml --home shop --wait --format json").exits(0);
        assert_eq!(result.json()["outputs"], expected["outputs"]);
    }
    site.assert_only_replies_are_left();
}

#[test]
fn prefhe_detour() {
    crash_in_the_detour("prefhe");
}

#[test]
fn prefhe_lite_detour() {
    crash_in_the_detour("prefhe-lite");
}

#[test]
fn prefhe() {
    crash_at_many_points("prefhe", 6);
    crash_in_mid_upload("prefhe");
}

#[test]
fn prefhe_lite() {
    crash_at_many_points("prefhe-lite", 3);
    crash_in_mid_upload("prefhe-lite");
}

#[test]
fn prefhe_sgx() {
    crash_at_many_points("prefhe-sgx", 3);
}

#[test]
fn mkbfv() {
    crash_at_many_points("mkbfv", 3);
    crash_in_mid_upload("mkbfv");
}

#[test]
fn spdz() {
    crash_at_many_points("spdz", 1);
    crash_in_mid_upload("spdz");
}

#[cfg(feature = "she")]
#[test]
fn she() {
    crash_at_many_points("she", 1);
}

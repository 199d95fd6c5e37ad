//! Crashes and restored homes inside the private join. `CRASH_SEED` and `CRASH_ROUNDS` make a longer
//! run.

use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::crashes::setting;
use super::mending::{damage, objects};
use super::relay::relay;
use super::{copy_files, side_by_side};
use crate::harness::{Ran, Site, eventually};
use crate::join::{joined, write_tables};

const KEYS: u64 = 800;
const PARTIES: [&str; 2] = ["depot", "shop"];
/// The victim that stands for whichever party is submitting.
const PARTY: &str = "party";
const EARLY: &str = "id,x\nk30,1\nother,2\n";

fn submission(party: &str) -> String {
    format!("submit job.toml --home {party} --input {party}.csv")
}

/// Starts a party's `submit`, kills the victim once `pause` returns, and submits until that works.
fn interrupt(site: &mut Site, party: &str, victim: &str, pause: impl FnOnce(&Site)) {
    let mut submit = site.spawn(&submission(party));
    pause(site);
    match victim {
        PARTY => submit.kill().unwrap(),
        daemon => site.restart(daemon, ""),
    }
    let first = Ran::of(submit);
    assert!(matches!(first.code, None | Some(0 | 1)), "{}", first.err);
    let mut again = None;
    eventually("it goes through", || again.insert(site.submit(party)).code != Some(1));
    again.unwrap().exits(0);
}

/// Kills each member at seeded times of each party's `submit`, nearly all of which is the join.
fn crash_at_many_points(protocol: &str) {
    let (job, mut rng) = (joined(protocol, KEYS), StdRng::seed_from_u64(setting("CRASH_SEED", 1)));
    let mut site = Site::serving(&job);
    let answer = write_tables(&site, 0..KEYS, KEYS / 2..KEYS / 2 + KEYS);
    let undisturbed = PARTIES.map(|party| {
        let start = Instant::now();
        site.submit(party).exits(0);
        start.elapsed()
    });
    assert_eq!(site.value("shop"), answer);
    for round in 0..2 * setting("CRASH_ROUNDS", 1) {
        for victim in site.daemons().into_iter().chain([PARTY.to_owned()]) {
            site.write("job.toml", job.replace("orders", &format!("{victim}-{round}")));
            for (party, time) in PARTIES.into_iter().zip(undisturbed) {
                let delay = time.mul_f64(rng.random_range(0.1..1.0));
                println!("{protocol}: killing {victim} after {delay:?} of {party}");
                interrupt(&mut site, party, &victim, |_| std::thread::sleep(delay));
            }
            assert_eq!(site.value("shop"), answer);
        }
    }
    site.assert_only_replies_are_left();
}

/// Kills each member while the join cannot be over, since the link to the `last` helper passes only
/// a seeded part of the tokens, or of the second party's list.
fn crash_in_the_chain(protocol: &str, last: &str) {
    let (job, mut rng) = (joined(protocol, KEYS), StdRng::seed_from_u64(setting("CRASH_SEED", 1)));
    let mut site = Site::serving(&job);
    let answer = write_tables(&site, 0..KEYS, KEYS / 2..KEYS / 2 + KEYS);
    let address = site.member(last).address;
    for victim in site.daemons().into_iter().chain([PARTY.to_owned()]) {
        site.write("job.toml", job.replace("orders", &victim));
        for party in PARTIES {
            let stalling = relay(
                address.as_ref().unwrap(),
                Duration::ZERO,
                rng.random_range(10_000..32 * KEYS),
            );
            site.edit("server", last, |entry| entry.address = Some(stalling));
            site.reload("server");
            let listed = site.logged("server", "accepted the keys");
            let placed = site.logged("server", "placed the keys");
            let mut submit = site.spawn(&submission(party));
            eventually("it has begun", || site.logged("server", "accepted the keys") > listed);
            eventually("it shows progress", || {
                let status = site.status(party);
                status["state"] == "matching" && status["percent"].as_u64() > Some(0)
            });
            assert_eq!(site.logged("server", "placed the keys"), placed);

            site.edit("server", last, |entry| entry.address.clone_from(&address));
            site.reload("server");
            match victim.as_str() {
                PARTY => submit.kill().unwrap(),
                daemon => site.restart(daemon, ""),
            }
            // Only the death of one of its ends frees the call that hangs in the relay.
            if victim != "server" && victim != last {
                site.restart(last, "");
            }
            assert!(matches!(Ran::of(submit).code, None | Some(0 | 1)));
            eventually("it goes through", || site.submit(party).code != Some(1));
        }
        assert_eq!(site.value("shop"), answer, "{victim}");
    }
    site.assert_only_replies_are_left();
}

#[test]
fn crashes_under_prefhe() {
    crash_at_many_points("prefhe");
    crash_in_the_chain("prefhe-lite", "dealer");
}

#[test]
fn crashes_under_mkbfv() {
    crash_at_many_points("mkbfv");
    crash_in_the_chain("mkbfv", "proxy2");
}

fn replace_home(site: &mut Site, daemon: &str, put_back: impl FnOnce(&Site)) {
    site.kill(daemon);
    std::fs::remove_dir_all(site.path(daemon)).unwrap();
    put_back(site);
    site.start(daemon, "");
}

/// Copies a home as a snapshot of its disk would, which `restore` never sees.
fn snapshot(site: &mut Site, daemon: &str) {
    site.kill(daemon);
    copy_files(&site.path(daemon), &site.path(&format!("{daemon}.snapshot")));
    site.start(daemon, "");
}

fn go_back(site: &mut Site, daemon: &str) {
    replace_home(site, daemon, |site| {
        std::fs::rename(site.path(&format!("{daemon}.snapshot")), site.path(daemon)).unwrap();
    });
}

/// A job that also joins the party `early`, whose table is [`EARLY`].
fn with_third_party(protocol: &str) -> String {
    let early = "[parties.early]\nmax_rows = 9\nkey = ['id']\ncolumns.x = { min = 0, max = 9 }";
    joined(protocol, 50).replace("[outputs]", &format!("{early}\n[outputs]"))
        + "x = 'dot(early.x, shop.price)'"
}

#[test]
fn a_helper_that_is_restored_from_a_backup_ends_the_join_even_if_told_to_resume() {
    let helpers =
        [("prefhe", "server"), ("prefhe", "dealer"), ("mkbfv", "proxy1"), ("mkbfv", "proxy2")];
    side_by_side(helpers, |(protocol, helper)| {
        let mut site = Site::serving(&joined(protocol, 50));
        write_tables(&site, 0..40, 25..75);
        site.submit("depot").exits(0);
        site.run(&format!("backup --home {helper} --out backup")).exits(0);
        replace_home(&mut site, helper, |site| {
            site.run(&format!("restore backup --home {helper} --open-jobs resume")).exits(0);
        });
        site.submit("shop").exits(4).says(&["restored from a backup"]);
    });
}

/// The snapshot is from when one of three parties had its positions, and is put back once a second has.
#[test]
fn a_helper_whose_home_goes_back_in_time_never_pairs_rows_falsely() {
    let cases = [
        ("prefhe", "server", true),
        ("prefhe", "dealer", false),
        ("mkbfv", "proxy1", true),
        ("mkbfv", "proxy2", false),
    ];
    side_by_side(cases, |(protocol, helper, goes_on)| {
        let mut site = Site::serving(&with_third_party(protocol));
        let answer = write_tables(&site, 0..40, 25..75);
        site.write("early.csv", EARLY).submit("early").exits(0);
        snapshot(&mut site, helper);
        site.submit("depot").exits(0);
        go_back(&mut site, helper);
        if goes_on {
            site.submit("shop").exits(0);
            site.submit("depot").exits(0);
            assert_eq!(site.value("shop"), answer, "{helper}");
        } else {
            site.submit("shop").exits(4).says(&["has lost its record"]);
        }
    });
}

/// The server has died between storing the positions of `shop` and recording that, and the dealer has
/// gone back to before it gave them. It gives their tokens to `depot` next.
#[test]
fn positions_that_a_crash_left_unrecorded_are_not_used() {
    let mut site = Site::serving(&with_third_party("prefhe"));
    let answer = write_tables(&site, 0..40, 25..75);
    site.write("early.csv", EARLY).submit("early").exits(0);
    ["server", "dealer"].into_iter().for_each(|daemon| snapshot(&mut site, daemon));
    site.submit("shop").exits(0);
    let positions = objects(&site, "server", "positions").into_iter();
    let positions: Vec<_> = positions.map(|file| (std::fs::read(&file).unwrap(), file)).collect();
    ["server", "dealer"].into_iter().for_each(|daemon| go_back(&mut site, daemon));
    positions.into_iter().for_each(|(bytes, file)| std::fs::write(file, bytes).unwrap());

    site.submit("depot").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), answer);
}

#[test]
fn a_helper_whose_record_is_damaged_ends_the_job() {
    let cases = [("server", "join-seed"), ("dealer", "join-tokens"), ("dealer", "join-tags")];
    side_by_side(cases, |(helper, kind)| {
        let site = Site::serving(&joined("prefhe", 50));
        write_tables(&site, 0..40, 25..75);
        site.submit("depot").exits(0);
        damage(&objects(&site, helper, kind)[0]);
        site.run(&format!("doctor --home {helper}")).exits(1).says(&[kind, "cancel the job"]);
        site.submit("shop").exits(4).says(&["has lost its record"]);
    });
}

#[test]
fn a_helper_that_has_lost_its_seed_or_the_whole_job_draws_no_new_one() {
    let cases = [("server", true), ("proxy1", true), ("proxy1", false), ("proxy2", false)];
    side_by_side(cases, |(helper, only_the_seed)| {
        let mut site = Site::serving(&joined("mkbfv", 50));
        write_tables(&site, 0..40, 25..75);
        site.run(&format!("backup --home {helper} --out backup")).exits(0);
        site.submit("depot").exits(0);
        if only_the_seed {
            std::fs::remove_file(&objects(&site, helper, "join-seed")[0]).unwrap();
        } else {
            replace_home(&mut site, helper, |site| {
                site.run(&format!("restore backup --home {helper}")).exits(0);
            });
        }
        site.submit("shop").exits(4).says(&["has lost its record"]);
    });
}

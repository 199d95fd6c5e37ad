//! Changes that race with `close`, and servers that forget that they have closed.

use std::io::{Read, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{scope, sleep, spawn};
use std::time::Instant;

use hushmath_net::Address;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{
    CLOSE, assert_result, replacement, result, submission, submit_first, survey, withdrawal,
};
use crate::harness::{Ran, Site, eventually};
use crate::operations::copy_files;

/// Repeats a command for as long as it fails for now.
fn settled(site: &Site, command: &str) -> Ran {
    let mut last = None;
    eventually("the command goes through", || last.insert(site.run(command)).code != Some(1));
    last.unwrap()
}

/// Passes one connection on, but holds back what its caller sends after the first `bytes`. The
/// receiver hears when it does, and dropping the sender lets the rest through.
fn gate(to: &Address, bytes: u64) -> (Address, Receiver<()>, Sender<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, to) = (listener.local_addr().unwrap().into(), to.to_string());
    let ((reached, has_reached), (open, opened)) = (channel(), channel());
    spawn(move || {
        let (near, far) = (listener.accept().unwrap().0, TcpStream::connect(to).unwrap());
        scope(|scope| {
            scope.spawn(|| (copy(&mut &far, &mut &near), near.shutdown(Shutdown::Both)));
            if copy(&mut (&near).take(bytes), &mut &far).is_ok_and(|passed| passed == bytes) {
                let _ = (reached.send(()), opened.recv(), copy(&mut &near, &mut &far));
            }
            let _ = far.shutdown(Shutdown::Both);
        });
    });
    (address, has_reached, open)
}

#[test]
fn an_upload_that_close_overtakes_is_wholly_out() {
    let site = Site::serving(&survey("prefhe", 4, 2));
    let inputs = submit_first(&site, 2);
    let address = site.member("server").address;
    let planned =
        site.run("plan job.toml --format json").json()["parties"][0]["upload_bytes"].as_u64();
    let commands = [("e00", replacement(&site, "e00", 7)), ("e02", submission(&site, "e02", 8))];
    let held = commands.each_ref().map(|(party, command)| {
        let (gated, has_reached, open) = gate(address.as_ref().unwrap(), planned.unwrap() * 9 / 10);
        site.edit(party, "server", |entry| entry.address = Some(gated));
        let upload = site.spawn(command);
        has_reached.recv().unwrap();
        site.edit(party, "server", |entry| entry.address = address.clone());
        (upload, open)
    });

    site.run(CLOSE).exits(0);
    for ((upload, open), (_, command)) in held.into_iter().zip(&commands) {
        drop(open);
        // A link that was held for too long is given up.
        let ran = Some(Ran::of(upload)).filter(|ran| !ran.err.contains("cannot reach"));
        ran.unwrap_or_else(|| site.run(command)).exits(4).says(&["too late"]);
    }
    assert_result(&site, "council", &inputs);
    assert_result(&site, "union", &inputs);
    site.assert_only_replies_are_left();
}

/// The delays only vary who wins. Whoever does, the commands' exit codes must tell the result.
fn race(protocol: &str, victims: &[&[&str]]) {
    let (job, mut rng) = (survey(protocol, 6, 2), StdRng::seed_from_u64(1));
    let mut site = Site::serving(&job);
    for (round, victims) in victims.iter().enumerate() {
        site.write("job.toml", job.replace("'pay'", &format!("'round-{round}'")));
        let started = Instant::now();
        let mut inputs = submit_first(&site, 4);
        let span = started.elapsed();
        let changes = [
            (replacement(&site, "e00", 20_000), 4, "e00", Some(20_000)),
            (withdrawal("e01"), 2, "e01", None),
            (submission(&site, "e04", 400_000), 4, "e04", Some(400_000)),
        ];

        // The last two steps are the closing and the kill.
        let mut steps: Vec<_> = (0..5).map(|step| (span.mul_f64(rng.random()), step)).collect();
        steps.sort();
        let (started, mut calls) = (Instant::now(), [const { None }; 4]);
        for (delay, step) in steps {
            sleep(delay.saturating_sub(started.elapsed()));
            match step {
                0..3 => calls[step] = Some(site.spawn(&changes[step].0)),
                3 => calls[step] = Some(site.spawn(CLOSE)),
                _ => victims.iter().for_each(|daemon| site.restart(daemon, "")),
            }
        }
        let [first @ .., closing] = calls.map(|call| Ran::of(call.unwrap()));
        if closing.code != Some(0) {
            closing.exits(1);
            settled(&site, CLOSE).exits(0);
        }
        // What was acknowledged must outlast a crash, too.
        victims.iter().for_each(|daemon| site.restart(daemon, ""));

        for (first, (command, too_late, party, pay)) in first.into_iter().zip(changes) {
            let again = settled(&site, &command);
            println!("round {round}: `{command}` exits {:?}, then {:?}", first.code, again.code);
            assert!([again.code, Some(1)].contains(&first.code), "{}{}", first.err, again.err);
            match (again.code, pay) {
                (Some(0), Some(pay)) => drop(inputs.insert(party.to_owned(), pay)),
                (Some(0), None) => drop(inputs.remove(party)),
                _ => drop(again.exits(too_late).says(&["too late"])),
            }
        }
        assert_result(&site, "council", &inputs);
        victims.iter().for_each(|daemon| site.restart(daemon, ""));
        assert_result(&site, "union", &inputs);
        assert_result(&site, "council", &inputs);
    }
    site.assert_only_replies_are_left();
}

#[test]
fn a_change_that_races_with_close_is_wholly_in_or_wholly_out() {
    race("prefhe", &[&[][..]; 4]);
}

#[test]
fn so_it_is_across_kills() {
    let victims: [&[&str]; 3] = [&["server"], &["dealer"], &["server", "dealer"]];
    race("prefhe", &victims.repeat(2));
    race("prefhe-lite", &victims);
}

#[test]
fn a_server_that_was_rolled_back_to_before_the_close_gets_no_second_answer() {
    for protocol in ["prefhe", "prefhe-lite"] {
        let mut site = Site::serving(&survey(protocol, 5, 2));
        let changes = [
            replacement(&site, "e00", 7),
            withdrawal("e01"),
            submission(&site, "e03", 8),
            CLOSE.into(),
        ];
        for (round, change) in changes.iter().enumerate() {
            site.write(
                "job.toml",
                survey(protocol, 5, 2).replace("'pay'", &format!("'round-{round}'")),
            );
            let inputs = submit_first(&site, 3);
            site.run("join job.toml --home council").exits(0);
            // This stands for a snapshot of the disk, since `restore` would end the survey.
            let snapshot = site.path(&format!("snapshot-{round}"));
            site.kill("server");
            copy_files(&site.path("server"), &snapshot);
            site.start("server", "");
            site.run(CLOSE).exits(0);
            // The dealer keeps the job's key, since `union` has yet to come.
            assert_result(&site, "council", &inputs);

            site.kill("server");
            std::fs::remove_dir_all(site.path("server")).unwrap();
            std::fs::rename(snapshot, site.path("server")).unwrap();
            site.restart("dealer", "");
            site.start("server", "");
            site.run(change).exits(0);
            assert!(matches!(site.run(CLOSE).code, Some(0 | 4)));
            if change != CLOSE {
                for receiver in ["council", "union"] {
                    result(&site, receiver).exits(4).says(&["closed with other inputs"]);
                }
                continue;
            }
            // The same inputs give the same answer, or none, since nothing is released twice.
            for receiver in ["union", "council"] {
                if result(&site, receiver).code != Some(4) {
                    assert_result(&site, receiver, &inputs);
                }
            }
        }
    }
}

#[test]
fn a_restore_ends_an_open_survey_and_so_undoes_no_withdrawal() {
    let mut site = Site::serving(&survey("prefhe", 4, 2));
    submit_first(&site, 3);
    site.run("backup --home server --out backup").exits(0);
    site.run(&withdrawal("e01")).exits(0);
    site.kill("server");
    std::fs::remove_dir_all(site.path("server")).unwrap();
    site.run("restore backup --home server --open-jobs resume").exits(0);
    site.start("server", "");
    site.run(CLOSE).exits(4).says(&["restored from a backup"]);
    site.assert_only_replies_are_left();
}

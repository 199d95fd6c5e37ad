//! What operators meet: separate hosts, crashes, bad networks, bad peers and their own chores.

mod backups;
mod crashes;
mod damage;
mod doctor;
mod expiry;
mod fixture;
mod hosts;
mod jobs;
mod join;
mod limits;
mod links;
mod load;
mod members;
pub(crate) mod mending;
mod monitoring;
mod namespace;
mod refusal_log;
mod relay;
pub(crate) mod rewrite;
mod roles;
pub(crate) mod rotation;
mod silence;

use std::path::Path;

use hushmath_net::Address;
use serde_json::Value;

use crate::harness::{Site, entries};

/// Enough for an upload of several records under every protocol.
const MANY_ROWS: usize = 20_000;

/// A job for [`MANY_ROWS`].
fn large(job: &str) -> String {
    job.replace("max_rows = 10", &format!("max_rows = {MANY_ROWS}"))
}

/// Writes `shop.csv`, `depot.csv` and a `wrong.csv` for the depot. Gives the answer for the first two.
fn write_large_inputs(site: &Site) -> Value {
    let column = |header: &str, modulus: usize| {
        (0..MANY_ROWS).fold(format!("{header}\n"), |text, row| format!("{text}{}\n", row % modulus))
    };
    site.write("shop.csv", column("price", 997))
        .write("depot.csv", column("units", 47))
        .write("wrong.csv", column("units", 43));
    (0..MANY_ROWS).map(|row| (row % 997) * (row % 47)).sum::<usize>().into()
}

/// The daemon that a participant talks to.
fn coordinator_of(site: &Site, participant: &str) -> String {
    let player = format!("player-{participant}");
    if site.path(&player).exists() { player } else { "server".to_owned() }
}

/// Whether a daemon has begun to store something that is not yet whole.
fn has_draft(site: &Site, daemon: &str) -> bool {
    !entries(&site.path(daemon).join("tmp")).is_empty()
}

/// Starts a daemon on whatever port is free, and has every home's `network.toml` say so. The daemons
/// that run already reload it.
fn start_anywhere(site: &mut Site, name: &str) {
    let running = site.daemons();
    site.start(name, "--listen 127.0.0.1:0");
    let log = site.log_of(name);
    let (_, address) =
        log.iter().rev().find_map(|line| line.split_once("is listening on ")).unwrap();
    announce(site, name, &address.parse().unwrap());
    running.iter().for_each(|daemon| site.reload(daemon));
}

fn announce(site: &Site, daemon: &str, address: &Address) {
    for home in site.members(daemon) {
        site.edit(&home.name, daemon, |entry| entry.address = Some(address.clone()));
    }
}

/// The daemons of every protocol in the default build, for `shop` and `depot` and these other parties.
fn serving_every_protocol(others: &[&str]) -> Site {
    let mut site = Site::new("");
    let daemons = [
        ("server", "server"),
        ("dealer", "dealer"),
        ("enclave", "enclave --simulate-enclave"),
        ("proxy1", "proxy"),
        ("proxy2", "proxy"),
        ("player-shop", "player --owner shop"),
        ("player-depot", "player --owner depot"),
    ];
    let parties = ["shop", "depot"].iter().chain(others).map(|name| (*name, String::new()));
    let flags = daemons
        .iter()
        .zip(1..)
        .map(|((name, role), port)| (*name, format!("--role {role} --address 127.0.0.1:{port}")));
    let members: Vec<_> = parties.chain(flags).collect();
    let keygen = |(name, flags): &(&str, String)| {
        site.run(&format!("keygen --home {name} --name {name} {flags}")).exits(0).out
    };
    let network: String = members.iter().map(keygen).collect();
    for (name, _) in members {
        site.write(&format!("{name}/network.toml"), &network);
    }
    daemons.iter().for_each(|(name, _)| start_anywhere(&mut site, name));
    site
}

/// Runs `work` for each item, all at once. It suits cases that mostly wait.
pub(crate) fn side_by_side<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for item in items {
            scope.spawn(|| work(item));
        }
    });
}

fn files_under(dir: &Path) -> Vec<std::path::PathBuf> {
    let mut paths = entries(dir);
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect()
}

pub(crate) fn copy_files(from: &Path, to: &Path) {
    for file in files_under(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::copy(file, copy).unwrap();
    }
}

//! Keys that change while jobs are open.

use hushmath_net::{Member, Network};

use crate::harness::{JOB, Site, VALUE, eventually, job_under, with_dealer};

/// Gives the new entry, which no `network.toml` has yet.
pub(crate) fn rotate(site: &Site, name: &str) -> Member {
    let printed = site.run(&format!("key rotate --home {name}")).exits(0).out;
    let others = site.members(name).into_iter().filter(|member| member.name != name);
    let text = others.map(|member| member.to_toml()).collect::<String>() + &printed;
    Network::parse("printed", &text).unwrap().get(name).unwrap().clone()
}

pub(crate) fn distribute(site: &Site, entry: &Member) {
    for home in site.members(&entry.name) {
        site.edit(&home.name, &entry.name, |old| *old = entry.clone());
    }
    site.daemons().iter().for_each(|daemon| site.reload(daemon));
}

#[test]
fn every_key_can_change_before_a_participant_has_joined() {
    for protocol in ["prefhe-lite", "prefhe-sgx", "mkbfv", "spdz"] {
        let mut site = Site::serving(&job_under(protocol));
        site.submit("depot").exits(0);
        let id = site.status("depot")["job"]["id"].clone();
        for member in site.members("shop") {
            distribute(&site, &rotate(&site, &member.name));
        }
        let daemon = &site.daemons()[0];
        site.restart(daemon, "");

        site.submit("shop").exits(0);
        assert_eq!(site.value("shop"), VALUE, "{protocol}");
        assert_eq!(site.status("shop")["job"]["id"], id);
        site.submit("depot").exits(0).says(&["count once"]);
    }
}

#[test]
fn a_new_key_takes_over_and_the_old_one_is_deleted_when_nothing_needs_it() {
    let site = Site::serving(JOB);
    let old = site.member("server").key.to_string();
    site.submit("depot").exits(0);
    let mut entry = rotate(&site, "server");
    assert_eq!(rotate(&site, "server"), entry, "a second call made a third key");
    site.run("key list --home server")
        .exits(0)
        .says(&["new, not yet", &format!("{old} in use; 1 job")]);
    site.run("doctor --home server").exits(0).says(&["newest key is not in use"]);

    // A member that has yet to hear of the new key opens a job under the old one.
    for home in ["server", "dealer", "shop"] {
        site.edit(home, "server", |old| *old = entry.clone());
    }
    site.daemons().iter().for_each(|daemon| site.reload(daemon));
    let run_as = |name: &str| {
        site.write("job.toml", JOB.replace("orders", name));
        site.submit("depot").exits(0);
        site.submit("shop").exits(0);
        assert_eq!(site.value("shop"), VALUE);
        assert_eq!(site.value("auditor"), VALUE);
    };
    run_as("meanwhile");

    entry.former_keys.clear();
    distribute(&site, &entry);
    run_as("later");
    site.run("key prune --home server").exits(0).says(&[
        "Deleted 0",
        &format!("{old} former; 2 jobs"),
        "in use; 1 job",
    ]);
    site.run("jobs cancel orders --home server").exits(0);
    for job in ["orders", "meanwhile"] {
        site.run(&format!("jobs purge {job} --home server")).exits(0);
    }
    assert!(!site.run("key prune --home server").exits(0).says(&["Deleted 1"]).out.contains(&old));
    site.reload("server");
    site.edit("shop", "server", |entry| entry.key = old.parse().unwrap());
    site.run("doctor --home shop").exits(2).says(&[&format!("presented {}", entry.key)]);
}

#[test]
fn a_job_under_a_key_that_is_no_longer_listed_gets_no_new_input() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    let mut entry = rotate(&site, "dealer");
    distribute(&site, &entry);
    // The shop still lists some former key, so it does ask which keys the job has.
    entry.former_keys = vec![hushmath_net::Identity::generate().public_key()];
    site.edit("shop", "dealer", |old| *old = entry);
    site.submit("shop").exits(2).says(&["differs from your network.toml for: dealer"]);
}

#[test]
fn a_purged_job_stays_refused_under_new_keys() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    let mut entry = rotate(&site, "depot");
    entry.former_keys.clear();
    distribute(&site, &entry);
    for command in ["cancel", "purge"] {
        site.run(&format!("jobs {command} orders --home server")).exits(0);
    }
    eventually("the old key is shut out", || {
        site.run("status job.toml --home depot").err.contains("does not admit")
    });
    site.run("jobs purge orders --home depot").exits(2).says(&["--force"]);
    site.run("jobs purge orders --home depot --force").exits(0);
    site.run("key prune --home depot").exits(0).says(&["Deleted 1"]);
    site.submit("depot").exits(4).says(&["purged"]);
}

#[test]
fn a_player_opens_no_job_under_a_former_key_that_the_others_do_not_have() {
    let site = Site::serving(&with_dealer(&job_under("spdz")));
    let (old, new) = (site.member("dealer"), rotate(&site, "dealer"));
    distribute(&site, &new);
    site.edit("depot", "dealer", |entry| *entry = old);
    site.submit("shop").exits(0);
    site.submit("depot").exits(2).says(&["a newer key for `dealer`"]);
    site.edit("depot", "dealer", |entry| *entry = new);
    site.submit("depot").exits(0);
    assert_eq!(site.value("shop"), VALUE);
}

#[test]
fn sighup_admits_a_new_member_and_a_broken_file_changes_nothing() {
    let site = Site::serving(JOB);
    let network = site.read("server/network.toml");
    let newcomer =
        network.clone() + &site.run("keygen --home newcomer --name newcomer").exits(0).out;
    site.write("newcomer/network.toml", &newcomer);
    let list = || site.run("dataset list --home newcomer");
    site.write("server/network.toml", &newcomer);
    list().exits(2).says(&["does not admit our key"]);
    site.reload("server");
    list().exits(0);

    for broken in ["[members".to_owned(), network.replace("members.server", "members.other")] {
        site.write("server/network.toml", broken).reload("server");
        list().exits(0);
    }
    assert_eq!(
        (site.logged("server", "nothing was reloaded"), site.logged("server", "network.toml:1:")),
        (2, 1)
    );
    site.write("server/network.toml", network).reload("server");
    list().exits(2).says(&["does not admit our key"]);
}

/// With a former key listed, even opening a client calls the server, which could time what follows.
#[test]
fn a_party_reads_its_file_before_its_first_call() {
    let mut site = Site::serving(JOB);
    distribute(&site, &rotate(&site, "dealer"));
    site.kill("server");
    site.submit("depot").exits(1).says(&["cannot reach server"]);
    site.write("depot.csv", "units\n51\n");
    site.submit("depot").exits(2).says(&["depot.csv", "51"]);
}

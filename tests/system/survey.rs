//! Jobs that finish without some of their parties, inputs that change, and the record of it all.

mod audit;
mod races;
mod replace;

use std::collections::BTreeMap;

use hushmath_net::{Network, Role};
use serde_json::{Value, json};

use crate::harness::{Ran, Site, eventually};
use crate::operations::side_by_side;

const CLOSE: &str = "close job.toml --home council";

/// The pay of each party's one employee, for the parties whose inputs count.
type Inputs = BTreeMap<String, u64>;

fn employer(index: usize) -> String {
    format!("e{index:02}")
}

/// A survey for the receivers `council` and `union`.
fn survey(protocol: &str, invited: usize, quorum: usize) -> String {
    let members: Vec<String> = (0..invited).map(employer).collect();
    format!(
        "name = 'pay'\nprotocol = '{protocol}'\nreceivers = ['council', 'union']\nmin_parties = {quorum}\n\
         [groups.employers]\nmembers = {members:?}\nmax_rows = 10\ncolumns.pay = {{ min = 0, max = 1000000 }}\n\
         [outputs]\nstaff = 'count(employers.pay)'\ntotal = 'sum(employers.pay)'\n"
    )
}

/// Writes a table of one employee, and gives the command that submits it.
fn submission(site: &Site, party: &str, pay: u64) -> String {
    site.write(&format!("{party}-{pay}.csv"), format!("pay\n{pay}\n"));
    format!("submit job.toml --home {party} --input {party}-{pay}.csv")
}

fn replacement(site: &Site, party: &str, pay: u64) -> String {
    submission(site, party, pay) + " --replace"
}

fn withdrawal(party: &str) -> String {
    format!("cancel job.toml --home {party}")
}

/// Has the first `count` parties submit, a few at a time.
fn submit_first(site: &Site, count: usize) -> Inputs {
    let inputs: Inputs =
        (0..count).map(|index| (employer(index), 1001 + (index as u64).pow(3))).collect();
    side_by_side(0..4, |lane| {
        for (party, pay) in inputs.iter().skip(lane).step_by(4) {
            site.run(&submission(site, party, *pay)).exits(0);
        }
    });
    inputs
}

fn result(site: &Site, receiver: &str) -> Ran {
    site.run(&format!("result job.toml --home {receiver} --timeout 300 --format json"))
}

/// Checks that a receiver's result is that of these inputs, and gives its outputs.
#[track_caller]
fn assert_result(site: &Site, receiver: &str, inputs: &Inputs) -> Value {
    let result = result(site, receiver).exits(0).json();
    assert_eq!(result["job"]["parties"], json!(inputs.keys().collect::<Vec<_>>()));
    assert_eq!(result["outputs"]["staff"], inputs.len());
    assert_eq!(result["outputs"]["total"], inputs.values().sum::<u64>());
    result["outputs"].clone()
}

/// Leaves each participant only the entries of itself, the receivers and the daemons.
fn forget_other_parties(site: &Site) {
    let all = site.members("server");
    for home in all.iter().filter(|member| member.role == Role::Party) {
        let mut known = all.clone();
        known.retain(|member| !member.name.starts_with('e') || member == home);
        site.write(&format!("{}/network.toml", home.name), Network::new(known).unwrap().to_toml());
    }
}

/// Of the parties, the first replaces its file, the second withdraws, the last five never answer, and
/// the one before those has no key until the survey is under way. Gives the outputs and the inputs.
fn hold(job: &str, invited: usize, quorum: usize) -> (Value, Inputs) {
    let site = Site::serving(job);
    forget_other_parties(&site);
    let [late, tardy, keyless] = [6, 5, 1].map(|back| employer(invited - back));
    for party in [&late, &keyless] {
        std::fs::remove_dir_all(site.path(party)).unwrap();
        for daemon in site.daemons() {
            site.run(&format!("members remove {party} --home {daemon}")).exits(0);
        }
    }

    // An input that was withdrawn does not count for the quorum.
    submit_first(&site, quorum);
    site.run(&withdrawal("e01")).exits(0);
    site.run(CLOSE).exits(3).says(&[&format!("{} of the {quorum}", quorum - 1)]);
    site.run("result job.toml --home council").exits(3);
    let mut inputs = submit_first(&site, invited - 6);
    site.run(&withdrawal("e01")).exits(0);
    inputs.remove("e01");
    // One that has never joined ends nothing.
    site.run(&withdrawal(&tardy)).exits(0);

    site.run(&submission(&site, "e00", 70_000)).exits(2).says(&["--replace"]);
    site.run(&replacement(&site, "e00", 70_000)).exits(0).says(&["replaced"]);
    inputs.insert("e00".into(), 70_000);

    let entry = site.run(&format!("keygen --home {late} --name {late}")).exits(0).out;
    site.write("late.entry", entry);
    site.run(&format!("members add late.entry council/network.toml --home {late}")).exits(0);
    let submit = submission(&site, &late, 900_000);
    for (daemon, refusal) in [("server", "does not admit our key"), ("dealer", "members add")] {
        site.run(&submit).exits(2).says(&[daemon, refusal]);
        site.run(&format!("members add late.entry --home {daemon}"))
            .exits(0)
            .says(&["has reloaded"]);
    }
    site.run(&submit).exits(0);
    inputs.insert(late.clone(), 900_000);

    site.run("close job.toml --home e02").exits(2).says(&["only a receiver"]);
    assert_eq!(site.status("council")["state"], "waiting");
    site.run(CLOSE).exits(0);
    let assert_too_late = || {
        for party in [&tardy, "e01"] {
            site.run(&submission(&site, party, 5)).exits(4).says(&["too late"]);
        }
        site.run(&replacement(&site, "e02", 5)).exits(4).says(&["too late"]);
        site.run(&format!("join job.toml --home {tardy}")).exits(4);
        site.run(&withdrawal("e02")).exits(2).says(&["too late"]);
        site.run(CLOSE).exits(0);
    };
    assert_too_late();
    let outputs = assert_result(&site, "council", &inputs);
    assert_eq!(assert_result(&site, "union", &inputs), outputs);
    site.assert_only_replies_are_left();
    assert_too_late();

    let count = inputs.len();
    for (daemon, words, times) in [
        ("server", "union fetches its result", 1),
        ("server", &format!("{late} joined"), 1),
        ("dealer", &format!("{late} joined"), 1),
        ("server", &format!("{tardy} joined"), 0),
        ("server", "e00 replaced its input", 1),
        ("server", "e01 withdrew its input", 2),
        ("server", r#"caller="council" call="Jobs/Close" cause="not ready"#, 1),
        ("server", &format!("council closed the survey with {count} of {invited} parties"), 1),
        ("server", r#"caller="e02" call="Jobs/Cancel" cause="the survey is closed"#, 2),
        ("server", "council fetches its result", 1),
    ] {
        eventually(words, || site.logged(daemon, words) >= times);
        assert_eq!(site.logged(daemon, words), times, "{words}");
    }
    // A client may dial twice before it gives up.
    let unknown = format!("refused a connection caller=\"{}\"", site.member(&late).key);
    assert_ne!(site.logged("server", &unknown), 0);
    (outputs, inputs)
}

#[test]
fn sixty_are_invited_and_the_result_is_that_of_those_who_stay() {
    let cells = "bands = 'sum(employers.pay, by = cut(employers.pay, [50000, 500000]))'\n";
    let (outputs, inputs) = hold(&(survey("prefhe", 60, 40) + cells), 60, 40);
    assert_eq!(inputs.len(), 54);
    // The late party is alone in its band, and so the smaller of the others is withheld with it.
    let low: u64 = inputs.values().filter(|pay| **pay < 50_000).sum();
    assert_eq!(
        outputs["bands"],
        json!({"<50000": low, "[50000,500000)": "withheld", ">=500000": "withheld"})
    );
}

#[test]
fn so_it_is_under_prefhe_lite() {
    assert_eq!(hold(&survey("prefhe-lite", 10, 3), 10, 3).1.len(), 4);
}

#[test]
fn a_survey_that_all_have_answered_needs_no_closing() {
    let site = Site::serving(&survey("prefhe", 3, 2));
    let inputs = submit_first(&site, 3);
    assert_result(&site, "council", &inputs);
    site.run(&withdrawal("e00")).exits(2).says(&["too late"]);
    site.run(CLOSE).exits(0);
    assert_result(&site, "union", &inputs);
}

#[test]
fn a_receiver_cancels_a_survey_for_all() {
    let site = Site::serving(&survey("prefhe", 3, 2));
    submit_first(&site, 2);
    site.run("cancel job.toml --home union").exits(0);
    site.run(CLOSE).exits(4).says(&["union"]);
    site.run(&submission(&site, "e02", 5)).exits(4);
    site.assert_only_replies_are_left();
    eventually("the log says who", || site.logged("server", "union cancelled the job") == 1);
}

//! `submit --replace` in jobs that need every party.

use crate::harness::{PROTOCOLS, Site, VALUE, job_under};
use crate::join::{JOINING, joined, write_tables};
use crate::operations::mending::objects;

const WRONG: &str = "submit job.toml --home depot --input wrong.csv";
const RIGHT: &str = "submit job.toml --home depot --input depot.csv";

fn replacing(command: &str) -> String {
    format!("{command} --replace")
}

fn replace_until_all_are_in(protocol: &str) {
    let mut site = Site::serving(&job_under(protocol));
    site.write("wrong.csv", "units\n4\n3\n0\n").run("join job.toml --home shop").exits(0);
    // With nothing to replace, it submits.
    site.run(&replacing(WRONG)).exits(0);
    site.run(RIGHT).exits(2).says(&["already submitted different values", "--replace"]);
    site.run(&replacing(RIGHT)).exits(0).says(&["replaced"]);
    site.restart("server", "");
    site.run(&replacing(RIGHT)).exits(0).says(&["count once"]);
    assert_eq!(objects(&site, "server", "input").len(), 1, "{protocol}");

    site.submit("shop").exits(0);
    for _ in ["before the result is fetched", "and after"] {
        site.run(&replacing(WRONG)).exits(2).says(&["too late"]);
        assert_eq!(site.value("shop"), VALUE, "{protocol}");
    }
}

#[test]
fn an_input_is_replaced_until_all_are_in_under_every_protocol_with_a_server() {
    PROTOCOLS.into_iter().filter(|protocol| *protocol != "spdz").for_each(replace_until_all_are_in);
}

#[cfg(feature = "she")]
#[test]
fn so_it_is_under_she() {
    replace_until_all_are_in("she");
}

#[test]
fn spdz_refuses_by_name_and_keeps_the_input() {
    let site = Site::serving(&job_under("spdz"));
    site.write("wrong.csv", "units\n4\n3\n0\n").submit("depot").exits(0);
    site.run(&replacing(WRONG)).exits(2).says(&["spdz", "cannot replace"]);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
}

#[test]
fn a_replacement_that_cannot_pair_leaves_the_job_as_it_was() {
    let idle = "[parties.idle]\nmax_rows = 1\ncolumns.x = { min = 0, max = 1 }\n[outputs]";
    let site =
        Site::serving(&(job_under("prefhe").replace("[outputs]", idle) + "x = 'sum(idle.x)'"));
    site.write("wrong.csv", "units\n4\n3\n").write("idle.csv", "x\n1\n");
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    site.run(&replacing(WRONG)).exits(2).says(&["accepted before stands"]);
    site.submit("idle").exits(0);
    assert_eq!(site.value("shop"), VALUE);
}

#[test]
fn under_a_join_the_values_can_change_and_the_keys_cannot() {
    for protocol in JOINING {
        let site = Site::serving(&joined(protocol, 50));
        let answer = write_tables(&site, 0..40, 25..75);
        let write_ones = |keys: &mut dyn Iterator<Item = u64>| {
            let rows: String = keys.map(|key| format!("k{key},1\n")).collect();
            site.write("wrong.csv", format!("id,units\n{rows}"));
        };
        write_ones(&mut (25..75).rev());
        site.run(WRONG).exits(0);
        site.run(&replacing(RIGHT)).exits(0).says(&["replaced"]);
        for mut keys in [24..74, 25..74] {
            write_ones(&mut keys);
            site.run(&replacing(WRONG)).exits(2).says(&["same keys"]);
        }
        site.submit("shop").exits(0);
        assert_eq!(site.value("shop"), answer, "{protocol}");
    }
}

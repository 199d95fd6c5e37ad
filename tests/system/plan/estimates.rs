//! The time, traffic and memory that `plan` expects, and the progress that `status` shows.

use bytesize::ByteSize;
use serde_json::Value;

use crate::harness::{PROTOCOLS, Site, VALUE, eventually, job_under};

/// A job with an output over rows, so that every figure depends on their number.
fn products(protocol: &str, rows: u64) -> String {
    job_under(protocol)
        .replace("max_rows = 10", &format!("max_rows = {rows}"))
        .replace("dot(shop.price, depot.units)", "shop.price * depot.units")
}

fn plan(site: &Site) -> Value {
    site.run("plan job.toml --format json").exits(0).json()
}

fn figure(plan: &Value, pointer: &str) -> f64 {
    plan.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("{pointer}: {plan}"))
}

fn every_protocol() -> impl Iterator<Item = &'static str> {
    let optional = [(cfg!(feature = "she"), "she"), (cfg!(feature = "tfhe"), "prefhe-aes")];
    PROTOCOLS.into_iter().chain(optional.into_iter().filter(|entry| entry.0).map(|entry| entry.1))
}

#[test]
fn under_every_protocol_the_figures_grow_with_the_rows_up_to_the_most_that_a_job_can_have() {
    for protocol in every_protocol() {
        let sites = [1_000_000, 100_000_000].map(|rows| Site::new(&products(protocol, rows)));
        let [small, large] = sites.each_ref().map(plan);
        for pointer in [
            "/estimate/party/cpu_seconds",
            "/estimate/receiver/cpu_seconds",
            "/estimate/receiver/memory_bytes",
            "/estimate/daemons/cpu_seconds",
            "/cpu_seconds",
            "/daemon_bytes",
            "/round_trips",
        ] {
            let growth = figure(&large, pointer) / figure(&small, pointer);
            assert!((20.0..500.0).contains(&growth), "{protocol} {pointer}: {growth}");
        }
        // Rows stream through the daemons, unless those hold every input or every value.
        let memory = [&small, &large].map(|plan| figure(plan, "/estimate/daemons/memory_bytes"));
        let holds_all = matches!(protocol, "spdz" | "prefhe-aes");
        assert_eq!(memory[1] > 3.0 * memory[0], holds_all, "{protocol}: {memory:?}");
        sites[1].run("plan job.toml").exits(0).says(&[
            "The busiest party: about",
            "Each receiver: about",
            "The daemons together: about",
            "round trips, which add about",
            large["estimate"]["machine"].as_str().unwrap(),
        ]);
    }
}

#[test]
fn a_small_job_is_said_to_be_quick_and_its_few_round_trips_go_unmentioned() {
    let site = Site::new(&job_under("prefhe"));
    let text = site.run("plan job.toml").exits(0).says(&["together: under a second of CPU time"]);
    assert!(!text.out.contains("round trips"), "{}", text.out);
    assert_eq!(plan(&site)["cpu_seconds"], 1);
}

#[test]
fn the_planned_traffic_is_within_a_factor_of_two_of_the_real() {
    const ROWS: usize = 40_000;
    for protocol in ["prefhe", "prefhe-lite", "mkbfv"] {
        let job = products(protocol, ROWS as u64).replace(r#"["shop"]"#, r#"["auditor"]"#);
        let site = Site::new(&job);
        site.write("shop.csv", format!("price\n{}", "2.5\n".repeat(ROWS)));
        site.write("depot.csv", format!("units\n{}", "4\n".repeat(ROWS)));
        let inputs = "--input shop=shop.csv --input depot=depot.csv";
        let ran = site.run(&format!("run job.toml {inputs}")).exits(0);
        assert!(!ran.err.contains(['\r', '\u{1b}', '%']), "a pipe got progress: {}", ran.err);

        let sent = |member: &str| traffic(&ran.err, member, "sent");
        let reply = traffic(&ran.err, "auditor", "received");
        // The server's other bytes go to the other daemons, but for a small key to each party.
        let helper = if protocol == "mkbfv" { "proxy1" } else { "dealer" };
        let between = sent(helper).max(sent("server") - reply);
        let plan = plan(&site);
        for (pointer, real) in [
            ("/parties/0/upload_bytes", sent("shop")),
            ("/reply_bytes", reply),
            ("/daemon_bytes", between),
        ] {
            let ratio = figure(&plan, pointer) / real;
            assert!((0.5..2.0).contains(&ratio), "{protocol} {pointer}: {ratio}");
        }
    }
}

/// The bytes that the summary of `run` gives for a member, after the word `sent` or `received`.
fn traffic(summary: &str, member: &str, word: &str) -> f64 {
    let line = summary.lines().find(|line| line.starts_with(&format!("  {member} "))).unwrap();
    let size = line.split_whitespace().skip_while(|each| *each != word).skip(1).take(2);
    size.collect::<String>().parse::<ByteSize>().unwrap().as_u64() as f64
}

/// Nearly all of this job is the key's proof and the preprocessing, which take seconds.
#[test]
fn progress_under_spdz_rises_through_the_preprocessing() {
    let site = Site::serving(&job_under("spdz"));
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    let mut seen = Vec::new();
    eventually("the job is done", || {
        let status = site.status("shop");
        seen.extend(status["percent"].as_u64());
        status["state"] == "done"
    });
    assert!(seen.is_sorted() && seen.iter().any(|percent| (5..95).contains(percent)), "{seen:?}");
    assert_eq!(site.value("shop"), VALUE);
}

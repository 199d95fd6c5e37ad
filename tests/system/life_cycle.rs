//! A job's life, with each member in a home of its own.

use hushmath_node::{Daemon, Home, Options};
use serde_json::json;

use crate::harness::{JOB, Ran, Site, VALUE, eventually};

#[test]
fn parties_submit_and_leave_and_each_receiver_fetches_the_result() {
    let site = Site::serving(JOB);
    assert_eq!(site.status("auditor")["joined"], json!([]));
    site.submit("depot").exits(0);
    site.run("result job.toml --home auditor").exits(3).says(&["waiting for shop to submit"]);
    site.run("result job.toml --home auditor --timeout 0.1")
        .exits(3)
        .says(&["waiting for shop to submit; the time is up"]);
    let status = site.status("depot");
    assert_eq!(
        (&status["submitted"], &status["waiting_for_input"]),
        (&json!(["depot"]), &json!(["shop"]))
    );

    let waiting = site.spawn("result job.toml --home auditor --wait --format csv");
    site.submit("shop").exits(0);
    assert_eq!(Ran::of(waiting).exits(0).out, "output,row,column,value\nvalue,,,89.5\n");
    assert_eq!(site.value("shop"), VALUE);

    eventually("inputs and keys are deleted", || {
        site.stored("server") == ["reply"] && site.stored("dealer").is_empty()
    });
    assert_eq!(site.value("auditor"), VALUE);
    site.run("status job.toml --home depot").exits(0).says(&["the result is ready"]);
    site.run("cancel job.toml --home depot").exits(2).says(&["too late"]);
}

#[test]
fn the_same_input_counts_once_and_a_changed_one_is_refused() {
    let site = Site::serving(JOB);
    site.write("respelled.csv", "note;Units\r\nx;4\r\ny;3\r\nz;5e1\r\n")
        .write("changed.csv", "units\n4\n3\n49\n");
    site.run("submit job.toml --home depot --input depot=depot.csv")
        .exits(2)
        .says(&["only the file: --input depot.csv"]);
    site.submit("depot").exits(0);
    for finished in [false, true] {
        site.submit("depot").exits(0).says(&["count once"]);
        site.run("submit job.toml --home depot --input respelled.csv")
            .exits(0)
            .says(&["count once"]);
        site.run("submit job.toml --home depot --input changed.csv")
            .exits(2)
            .says(&["already submitted different values", "`name`"]);
        if !finished {
            site.submit("shop").exits(0);
        }
        assert_eq!(site.value("auditor"), VALUE);
    }
}

#[test]
fn a_receiver_that_joins_late_holds_up_nobody() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    site.run("status job.toml --home shop").exits(0).says(&["waiting for auditor to join"]);
    assert_eq!(site.value("auditor"), VALUE);
}

#[test]
fn a_job_outlives_a_kill_of_its_daemons_at_each_step() {
    let mut site = Site::serving(JOB);
    for step in [
        "join job.toml --home shop",
        "submit job.toml --home depot --input depot.csv",
        "submit job.toml --home shop --input shop.csv",
        "result job.toml --home auditor --wait",
    ] {
        site.run(step).exits(0);
        for daemon in ["server", "dealer"] {
            site.kill(daemon);
            site.start(daemon, "");
        }
    }
    assert_eq!((site.value("shop"), site.value("auditor")), (json!(VALUE), json!(VALUE)));
    eventually("the keys are deleted", || site.stored("dealer").is_empty());
}

#[test]
fn a_daemon_that_is_down_is_named_and_the_call_succeeds_once_it_is_back() {
    let mut site = Site::serving(JOB);
    for daemon in ["dealer", "server"] {
        site.kill(daemon);
        site.submit("depot")
            .exits(1)
            .says(&[&format!("cannot reach {daemon} at 127.0.0.1:"), "try again"]);
        site.start(daemon, "");
    }
    site.submit("depot").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);

    // Each receiver's release needs the dealer.
    site.kill("dealer");
    site.run("result job.toml --home auditor").exits(1).says(&["cannot reach dealer"]);
    site.start("dealer", "");
    assert_eq!(site.value("auditor"), VALUE);
    eventually("the keys are deleted", || site.stored("dealer").is_empty());
}

#[test]
fn a_member_taken_out_of_network_toml_is_not_served_and_strands_nobody() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.run("join job.toml --home auditor").exits(0);
    site.shut_out("server", "depot");
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    assert_eq!(site.value("auditor"), VALUE);

    let network = site.shut_out("server", "auditor");
    let refused = site.run("result job.toml --home auditor").exits(2);
    assert!(refused.says(&["network.toml no longer has `auditor`"]).out.is_empty());
    site.write("server/network.toml", network).reload("server");
    assert_eq!(site.value("auditor"), VALUE);
}

#[test]
fn cancelling_wakes_those_who_wait_and_bars_the_job_for_good() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    let waiting = site.spawn("result job.toml --home auditor --wait");
    eventually("the auditor has joined", || {
        site.status("depot")["waiting_for_join"] == json!(["shop"])
    });
    site.run("cancel job.toml --home depot").exits(0);
    Ran::of(waiting).exits(4).says(&["`depot` cancelled the job"]);
    site.submit("shop").exits(4).says(&["cancelled", "`name`"]);
    site.run("status job.toml --home shop").exits(4);
    eventually("all is deleted", || {
        site.stored("server").is_empty() && site.stored("dealer").is_empty()
    });
}

#[test]
fn a_job_file_that_differs_cancels_nothing_and_says_so() {
    let site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.write("other.toml", JOB.replace("max = 50", "max = 51"));
    site.run("cancel other.toml --home shop").exits(2).says(&["a different job of this name"]);
    assert_eq!(site.status("shop")["state"], "waiting");
}

#[test]
fn a_dealer_that_would_forget_its_keys_too_soon_refuses_the_job() {
    let mut site = Site::serving(JOB);
    site.kill("dealer");
    site.start("dealer", "--expire-after 1h");
    site.submit("depot").exits(2).says(&["dealer", "--expire-after"]);
}

#[test]
fn expiry_wakes_those_who_wait_and_deletes_the_job() {
    let mut site = Site::serving(JOB);
    site.kill("server");
    let (home, options) = (Home::open(site.path("server")).unwrap(), Options::default());
    let (clock, lifetime) = (home.clock.clone(), options.job_lifetime);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _server = runtime.block_on(Daemon::start(home, options)).unwrap();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| site.run("result job.toml --home auditor --wait"));
        eventually("the auditor waits", || {
            site.status("shop")["waiting_for_join"] == json!(["shop"])
        });
        clock.advance(lifetime);
        waiting.join().unwrap().exits(4).says(&["expired"]);
    });
    eventually("all is deleted", || {
        site.stored("server").is_empty() && site.stored("dealer").is_empty()
    });
    site.submit("depot").exits(4).says(&["expired"]);
}

#[test]
fn rows_that_do_not_pair_end_the_job() {
    let site = Site::serving(JOB);
    site.write("depot.csv", "units\n4\n3\n");
    site.submit("shop").exits(0);
    site.submit("depot").exits(4).says(&["`shop` has 3 and `depot` has 2"]);
    site.run("result job.toml --home auditor").exits(4).says(&["do not pair"]);
}

#[test]
fn keys_pair_rows_in_any_order_and_sets_that_differ_end_the_job() {
    let site = Site::new(
        &JOB.replace("align = \"position\"\n", "")
            .replace("max_rows = 10", "max_rows = 10\nkey = [\"item\"]"),
    );
    site.write("shop.csv", "item,price\nbolt,2.5\nsaw,10\nnut,0.99\n")
        .write("depot.csv", "units,item\n50,nut\n4,bolt\n3,saw\n");
    let run = "run job.toml --input shop=shop.csv --input depot=depot.csv --format json";
    assert_eq!(site.run(run).exits(0).json()["outputs"]["value"], VALUE);
    site.write("depot.csv", "units,item\n50,nut\n4,bolt\n3,axe\n");
    let refused = site.run(run).exits(4).says(&["sets of keys differ"]).without_answer();
    assert!(!(refused.out + &refused.err).contains("axe"));
}

#[test]
fn members_that_each_ran_keygen_can_compute() {
    let mut site = Site::new(JOB);
    let ports = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let daemons = ["server", "dealer"].iter().zip(&ports).map(|(name, port)| {
        format!("{name} --name {name} --role {name} --address {}", port.local_addr().unwrap())
    });
    let members: Vec<String> = daemons
        .chain(["shop", "depot", "auditor"].map(|name| format!("{name} --name {name}")))
        .collect();
    let keygen = |member: &String| site.run(&format!("keygen --home {member}")).exits(0).out;
    let network: String = members.iter().map(keygen).collect();
    assert_eq!(
        members.iter().map(keygen).collect::<String>(),
        network,
        "a second keygen replaced a key"
    );
    for home in ["server", "dealer", "shop", "depot", "auditor"] {
        site.write(&format!("{home}/network.toml"), &network);
    }
    drop(ports);
    site.start("server", "");
    site.start("dealer", "");
    site.submit("shop").exits(0);
    site.run_with_input("submit job.toml --home depot --input -", &site.read("depot.csv")).exits(0);
    assert_eq!(site.value("auditor"), VALUE);
}

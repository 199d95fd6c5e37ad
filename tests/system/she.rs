//! Switchable encryption with its proxies as processes, and datasets.

use crate::harness::{JOB, Ran, Site, VALUE, eventually};

fn job() -> String {
    JOB.replace("prefhe", "she").replace(r#""auditor", "shop""#, r#""auditor""#)
}

#[test]
fn inputs_wait_for_the_receiver_and_three_proxies_compute() {
    let mut site = Site::serving(&(job() + "[options]\nproxies = 3\n"));
    site.submit("shop").exits(3).says(&["auditor to join", "--wait"]);
    let waiting = site.spawn("submit job.toml --home shop --input shop.csv --wait");
    site.run("join job.toml --home auditor").exits(0);
    Ran::of(waiting).exits(0);

    site.kill("proxy2");
    site.submit("depot").exits(0);
    site.run("result job.toml --home auditor").exits(1).says(&["cannot reach proxy2"]);
    site.start("proxy2", "");
    assert_eq!(site.value("auditor"), VALUE);
    eventually("inputs and keys are deleted", || site.stored("server") == ["reply"]);
    assert!(["proxy1", "proxy2", "proxy3"].iter().all(|proxy| site.stored(proxy).is_empty()));
}

#[test]
fn a_dataset_serves_later_jobs_after_restarts_until_it_is_deleted() {
    let first = job().replace("[parties.shop]\n", "[parties.shop]\ndataset = \"prices\"\n");
    let mut site = Site::serving(&first);
    site.run("join job.toml --home auditor").exits(0);
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!(site.value("auditor"), VALUE);
    site.run("dataset list --home shop")
        .exits(0)
        .says(&["prices: 3 rows", "columns.price = { min = 0, max = 1000, decimals = 2 }"]);
    assert_eq!(site.run("dataset list --home depot").exits(0).out, "");

    std::fs::remove_file(site.path("shop.csv")).unwrap();
    for daemon in ["server", "proxy1"] {
        site.kill(daemon);
        site.start(daemon, "");
    }
    // Other outputs and row limits, and a second dataset that another job uploads.
    let later = |name: &str| {
        first
            .replace("orders", name)
            .replace("max_rows = 10", "max_rows = 7")
            .replace("[parties.depot]\n", "[parties.depot]\ndataset = \"stock\"\n")
            .replace(
                "dot(shop.price, depot.units)",
                "sum(shop.price^2 * depot.units) + mean(shop.price * 3)",
            )
    };
    for name in ["second", "third"] {
        site.write("job.toml", later(name));
        site.run("join job.toml --home shop").exits(0);
        site.run("join job.toml --home auditor").exits(0);
        if name == "second" {
            site.submit("depot")
        } else {
            site.run("join job.toml --home depot")
        }
        .exits(0);
        assert_eq!(site.value("auditor"), 387.495);
    }

    site.write("job.toml", later("fourth")).write("shop.csv", "price\n2.50\n10\n1\n");
    site.submit("shop").exits(2).says(&["a dataset never changes"]);
    site.write("other.toml", later("fifth").replace("max = 1000", "max = 999"));
    site.run("join other.toml --home shop").exits(2).says(&["does not fit", "max = 1000"]);
    site.run("dataset delete prices --home depot").exits(2).says(&["no dataset `prices`"]);
    site.run("dataset delete prices --home shop").exits(0);
    site.run("join job.toml --home depot").exits(0);
    site.run("result job.toml --home auditor --wait").exits(4).says(&["`prices` was deleted"]);
    assert_eq!(site.run("dataset list --home shop").exits(0).out, "");
}

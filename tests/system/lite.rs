//! `prefhe-lite`, where it differs from `prefhe`.

use crate::harness::{JOB, Site, VALUE, eventually};

#[test]
fn uploads_are_small_and_the_job_waits_for_a_dealer_that_is_down() {
    let mut site = Site::serving(&JOB.replace("prefhe", "prefhe-lite"));
    site.run("join job.toml --home auditor").exits(0);
    site.submit("shop").exits(0);
    site.kill("dealer");
    site.submit("depot").exits(0);
    site.run("result job.toml --home auditor").exits(1).says(&["cannot reach dealer"]);
    site.start("dealer", "");
    assert_eq!(site.value("auditor"), VALUE);
    eventually("all but the replies is deleted", || {
        site.stored("server") == ["reply"] && site.stored("dealer").is_empty()
    });

    site.write("large.toml", site.read("job.toml").replace("max_rows = 10", "max_rows = 1000000"));
    let plan = site.run("plan large.toml --format json").json();
    assert!(plan["parties"][0]["upload_bytes"].as_u64().unwrap() <= 10_000_000, "{plan}");
}

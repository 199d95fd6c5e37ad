//! What daemons log of the calls that they refuse.

use hushmath_proto::jobs_client::JobsClient;
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{DatasetsRequest, Definition, JobRef};
use serde_json::Value;

use crate::calls::{dial, job};
use crate::harness::{JOB, Site, eventually};

/// Stops a daemon, and gives the events that it logged as JSON.
fn whole_log(site: &mut Site, daemon: &str) -> Vec<Value> {
    assert_eq!(site.stop(daemon), Some(0));
    eventually("the log is whole", || site.logged(daemon, "stopping") == 1);
    // The first line is from before the restart.
    site.log_of(daemon)[1..].iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_is_logged_with_caller_call_and_cause_and_a_poll_is_none() {
    let mut site = Site::serving(JOB);
    site.restart("server", "--log-format json --max-jobs 1");
    site.run("status job.toml --home auditor");
    site.submit("depot").exits(0);
    site.run("result job.toml --home auditor").exits(3);

    site.write("other.toml", JOB.replace("orders", "other"));
    site.run("join other.toml --home depot").says(&["--max-jobs"]);
    let mut jobs = JobsClient::new(dial(&site, "depot", "server"));
    jobs.fetch_reply(job(&site)).await.unwrap_err();
    site.run("members remove depot --home server").exits(0);
    site.run("join job.toml --home depot").exits(2);
    let stranger = site.run("keygen --home stranger --name stranger").exits(0).out;
    site.run_with_input("members add --home stranger - shop/network.toml", &stranger).exits(0);
    site.run("dataset list --home stranger").exits(2);

    let [depot, stranger] = ["depot", "stranger"].map(|name| site.member(name).key.to_string());
    let mut events = whole_log(&mut site, "server");
    // A client may dial twice before it gives up.
    events.dedup_by_key(|event| {
        (event["call"].is_null().then(|| event["caller"].clone()), event["cause"].clone())
    });
    let mut refusals = events.iter().filter(|event| event["cause"].is_string());
    for (caller, call, cause) in [
        ("depot", Some("Jobs/Join"), "--max-jobs"),
        ("depot", Some("Jobs/FetchReply"), "not a receiver"),
        (&depot, Some("Jobs/"), ""),
        (&stranger, None, "not admitted"),
    ] {
        let event = refusals.next().unwrap();
        assert!(event["level"] == "INFO" && event["caller"] == caller, "{event}");
        assert!(event["cause"].as_str().unwrap().contains(cause), "{event}");
        assert_eq!(
            event["call"].as_str().zip(call).map(|(got, call)| got.starts_with(call)),
            call.map(|_| true),
            "{event}"
        );
    }
    assert_eq!(refusals.next(), None);

    // This is another service, and its refusal of a call with streamed replies.
    let mut holder = KeyHolderClient::new(dial(&site, "shop", "dealer"));
    let refusal = match holder.open(Definition::default()).await {
        Ok(replies) => replies.into_inner().message().await.unwrap_err(),
        Err(refusal) => refusal,
    };
    let start =
        format!(r#"caller="shop" call="KeyHolder/Open" cause="{}"#, &refusal.message()[..10]);
    eventually("the dealer logs it", || site.logged("dealer", &start) == 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_refusals_is_counted_and_hides_no_other_members() {
    let mut site = Site::serving(JOB);
    site.restart("server", "--log-format json");
    for (caller, calls) in [("depot", 300), ("shop", 1)] {
        let mut jobs = JobsClient::new(dial(&site, caller, "server"));
        for _ in 0..calls {
            jobs.cancel(JobRef { job_id: vec![7; 32], ..JobRef::default() }).await.unwrap_err();
        }
    }
    site.stop("server");
    eventually("the rest are counted", || {
        site.logged("server", r#""caller":"depot","count":200"#) == 1
    });
    let lines = |caller| site.logged("server", &format!(r#""caller":"{caller}","call""#));
    assert_eq!(
        (lines("depot"), lines("shop"), site.logged("server", "too many refusals")),
        (100, 1, 1)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_callers_text_stays_short_and_on_one_line() {
    let site = Site::serving(JOB);
    let name = "a\nforged\u{1b}[2J".to_owned() + &"z".repeat(5000);
    let request = DatasetsRequest { delete: name.into() };
    JobsClient::new(dial(&site, "shop", "server")).datasets(request).await.unwrap_err();
    eventually("it is logged", || site.logged("server", "refused a call") == 1);
    let log = site.log_of("server");
    assert!(log.len() == 2 && log[1].contains("forged"), "{log:?}");
    assert!(log[1].len() < 1000 && !log[1].contains(char::is_control), "{log:?}");
}

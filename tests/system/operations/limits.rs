//! What one member may take of a daemon.

use hushmath_proto::jobs_client::JobsClient;
use hushmath_proto::pools_client::PoolsClient;
use hushmath_proto::{DatasetsRequest, Upload, UploadHeader};
use sha2::{Digest, Sha256};
use tokio_stream::StreamExt;
use tonic::Code;

use crate::calls::{bytes, dial, job, upload};
use crate::harness::{JOB, Site, VALUE, eventually};

fn join_another(site: &Site, name: &str, member: &str) -> crate::harness::Ran {
    site.write("other.toml", JOB.replace("orders", name))
        .run(&format!("join other.toml --home {member}"))
}

#[test]
fn open_jobs_count_against_their_opener_until_they_end() {
    let mut site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.restart("server", "--max-jobs 1");
    join_another(&site, "second", "depot")
        .exits(1)
        .says(&["`depot` is at the limit of 1 open jobs", "--max-jobs"]);
    join_another(&site, "second", "shop").exits(0);
    join_another(&site, "second", "depot").exits(0);
    site.run("cancel job.toml --home depot").exits(0);
    join_another(&site, "third", "depot").exits(0);

    // An ended job still takes a little, though it has no file left.
    site.restart("server", "--max-stored 1kB");
    site.run("cancel other.toml --home depot").exits(0);
    eventually("the files are deleted", || site.stored("server") == ["keys", "receiver-key"]);
    assert!(
        !join_another(&site, "fourth", "depot")
            .exits(2)
            .says(&["kB of the"])
            .err
            .contains("where 0 B")
    );
}

#[test]
fn stored_bytes_are_limited_for_a_member_and_for_the_pools() {
    let mut site = Site::serving(JOB);
    site.restart("server", "--max-stored 10kB");
    site.submit("depot").exits(2).says(&["0 B of the 10.0 kB for `depot`", "--max-stored"]);
    site.write("rows.csv", format!("cases\n{}", "3\n".repeat(20)));
    site.run("pool key --home shop --pool p --mode detect --max 9 --out p.key").exits(0);
    let add = "pool add --home depot --pool p --key p.key --input rows.csv";
    site.run(add).exits(2).says(&["all pools", "--max-stored"]);

    site.restart("server", "--max-stored 10MB");
    site.submit("depot").exits(0);
    let refused = |ran: &crate::harness::Ran| ran.code != Some(0);
    let job =
        (0..50).map(|number| join_another(&site, &format!("job{number}"), "depot")).find(refused);
    job.unwrap().exits(1).says(&["of the 10.0 MB for `depot`"]);
    (0..50)
        .map(|_| site.run(add))
        .find(refused)
        .unwrap()
        .exits(1)
        .says(&["of the 10.0 MB for all pools"]);
    join_another(&site, "own", "shop").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("auditor"), VALUE);
}

#[tokio::test(flavor = "multi_thread")]
async fn connections_and_calls_in_progress_are_limited_for_that_member_alone() {
    let mut site = Site::serving(JOB);
    site.restart("server", "--max-connections 2");
    let mut links = [(); 2].map(|()| JobsClient::new(dial(&site, "depot", "server")));
    for link in &mut links {
        link.datasets(DatasetsRequest::default()).await.unwrap();
    }
    site.submit("depot").exits(1).says(&["limit of 2 connections", "--max-connections"]);

    let stall = |mut link: JobsClient<_>| async move {
        link.submit(tokio_stream::pending::<Upload>()).await
    };
    let mut stalled: tokio::task::JoinSet<_> =
        vec![links[0].clone(); 3].into_iter().map(stall).collect();
    let refusal = stalled.join_next().await.unwrap().unwrap().unwrap_err();
    assert!(
        refusal.code() == Code::ResourceExhausted
            && refusal.message().contains("2 calls in progress")
    );
    site.submit("shop").exits(0);

    stalled.shutdown().await;
    drop(links);
    eventually("the links are given back", || site.submit("depot").code == Some(0));
    assert_eq!(site.value("auditor"), VALUE);
}

#[tokio::test(flavor = "multi_thread")]
async fn stalled_uploads_and_queries_take_only_their_members_share() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    let (link, job) = (dial(&site, "depot", "server"), job(&site));
    let key = bytes(JobsClient::new(link.clone()).fetch_key(job.clone()).await).await.split_off(8);
    let (job_id, key_fingerprint) = (job.job_id, Sha256::digest(&key).to_vec());
    let header = UploadHeader {
        job_id,
        key_fingerprint,
        input_tag: vec![1; 32],
        rows: 3,
        ..UploadHeader::default()
    };
    let mut stalled = tokio::task::JoinSet::new();
    for _ in 0..5 {
        let start = || upload(&header, &[]).chain(tokio_stream::pending());
        let (mut jobs, mut pools, input, query) =
            (JobsClient::new(link.clone()), PoolsClient::new(link.clone()), start(), start());
        stalled.spawn(async move { jobs.submit(input).await.map(drop) });
        stalled
            .spawn(async move { pools.ask(query).await?.into_inner().message().await.map(drop) });
    }
    let refusal = stalled.join_next().await.unwrap().unwrap().unwrap_err();
    assert!(refusal.message().contains("several uploads"), "{refusal}");
    site.run("pool key --home shop --pool p --mode detect --max 9 --out p.key").exits(0);
    site.run("pool sum --home shop --pool p").exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_calls_is_refused_to_that_member_alone() {
    let mut site = Site::serving(JOB);
    site.restart("server", "--max-rate 10");
    let link = JobsClient::new(dial(&site, "depot", "server"));
    let ask =
        |mut link: JobsClient<_>| async move { link.datasets(DatasetsRequest::default()).await };
    let answers =
        vec![link; 400].into_iter().map(ask).collect::<tokio::task::JoinSet<_>>().join_all().await;
    assert!(answers.iter().filter(|answer| answer.is_ok()).count() >= 10);
    let refusal = answers.into_iter().find_map(Result::err).unwrap();
    assert!(refusal.code() == Code::ResourceExhausted && refusal.message().contains("--max-rate"));
    site.submit("shop").exits(0);
}

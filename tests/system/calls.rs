//! The daemons' own checks, met by calls that the command line would never make.

use hushmath_net::{Identity, Network, Peer, Traffic, frame};
use hushmath_proto::jobs_client::JobsClient;
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Chunk, JobRef, StatusRequest, Upload, UploadHeader};
use sha2::{Digest, Sha256};
use tonic::transport::Channel;
use tonic::{Code, Response, Status, Streaming};

use crate::harness::{JOB, Site, VALUE};

pub(crate) fn dial(site: &Site, caller: &str, daemon: &str) -> Channel {
    let identity = Identity::from_text(&site.read(&format!("{caller}/private.key"))).unwrap();
    let network =
        Network::parse("network.toml", &site.read(&format!("{caller}/network.toml"))).unwrap();
    Peer::new(&identity, network.get(daemon).unwrap(), &Traffic::default()).unwrap().channel()
}

pub(crate) fn job(site: &Site) -> JobRef {
    JobRef {
        job_id: hex::decode(site.status("shop")["job"]["id"].as_str().unwrap()).unwrap(),
        statement: None,
    }
}

pub(crate) fn upload(
    header: &UploadHeader,
    records: &[&[u8]],
) -> impl tokio_stream::Stream<Item = Upload> + use<> {
    let chunks = records
        .iter()
        .flat_map(|record| frame(record.to_vec().into()))
        .map(|data| Upload { header: None, data });
    tokio_stream::iter(
        [Upload { header: Some(header.clone()), ..Upload::default() }]
            .into_iter()
            .chain(chunks)
            .collect::<Vec<_>>(),
    )
}

pub(crate) async fn bytes(reply: Result<Response<Streaming<Chunk>>, Status>) -> Vec<u8> {
    let (mut chunks, mut bytes) = (reply.unwrap().into_inner(), Vec::new());
    while let Some(chunk) = chunks.message().await.unwrap() {
        bytes.extend(chunk.data);
    }
    bytes
}

#[track_caller]
pub(crate) fn assert_refused<T>(answer: Result<T, Status>, words: &str) {
    let status = answer.err().unwrap();
    assert!(status.code() == Code::InvalidArgument && status.message().contains(words), "{status}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_server_gives_a_reply_to_its_receiver_alone_and_always_the_same_bytes() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    let (job, jobs) = (job(&site), |caller| JobsClient::new(dial(&site, caller, "server")));

    assert_refused(jobs("depot").fetch_reply(job.clone()).await, "not a receiver");
    assert_refused(jobs("dealer").fetch_reply(job.clone()).await, "no party or receiver");
    assert_refused(jobs("dealer").cancel(job.clone()).await, "no party or receiver");
    assert_refused(
        jobs("dealer")
            .get_status(StatusRequest { job_id: job.job_id.clone(), ..StatusRequest::default() })
            .await,
        "no party",
    );
    assert_eq!(jobs("auditor").fetch_reply(job.clone()).await.unwrap_err().code(), Code::NotFound);

    let reply = bytes(jobs("shop").fetch_reply(job.clone()).await).await;
    assert!(reply.len() > 10_000 && reply == bytes(jobs("shop").fetch_reply(job).await).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_server_refuses_uploads_that_do_not_fit_and_they_spoil_nothing() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    let (job, jobs) = (job(&site), |caller| JobsClient::new(dial(&site, caller, "server")));
    let key = bytes(jobs("depot").fetch_key(job.clone()).await).await.split_off(8);
    let (job_id, key_fingerprint, input_tag) =
        (job.job_id, Sha256::digest(&key).to_vec(), vec![1; 32]);
    let header =
        UploadHeader { job_id, key_fingerprint, input_tag, rows: 3, ..UploadHeader::default() };

    assert_refused(
        jobs("shop").submit(upload(&header, &[])).await,
        "already submitted different values",
    );
    assert_refused(jobs("auditor").submit(upload(&header, &[])).await, "brings no data");
    assert_refused(
        jobs("depot").submit(upload(&UploadHeader { rows: 11, ..header.clone() }, &[])).await,
        "row count",
    );
    assert_refused(
        jobs("depot")
            .submit(upload(
                &UploadHeader { key_fingerprint: Default::default(), ..header.clone() },
                &[],
            ))
            .await,
        "another key",
    );
    assert_refused(jobs("depot").submit(upload(&header, &[&key])).await, "malformed");
    assert_eq!(
        jobs("depot").submit(upload(&header, &[])).await.unwrap_err().code(),
        Code::Unavailable
    );
    assert_refused(jobs("depot").publish_key(upload(&header, &[&key])).await, "not a receiver");
    assert_refused(
        jobs("auditor").publish_key(upload(&header, &[&key])).await,
        "not signed by its owner",
    );

    site.submit("depot").exits(0);
    assert_eq!(site.value("auditor"), VALUE);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_dealer_serves_only_the_server_and_only_for_a_key_that_a_receiver_signed() {
    let site = Site::serving(JOB);
    site.submit("shop").exits(0);
    let (job, dealer) = (job(&site), |caller| KeyHolderClient::new(dial(&site, caller, "dealer")));
    let key = bytes(JobsClient::new(dial(&site, "shop", "server")).fetch_key(job.clone()).await)
        .await
        .split_off(8);
    let (job_id, key_fingerprint) = (job.job_id.clone(), Sha256::digest(&key).to_vec());
    let header = UploadHeader {
        job_id,
        key_fingerprint,
        owner: "auditor".into(),
        ..UploadHeader::default()
    };

    assert_refused(
        dealer("auditor").release(upload(&header, &[&key])).await,
        "only the job's server",
    );
    assert_refused(dealer("auditor").close(job).await, "only the job's server");
    assert_refused(
        dealer("server").release(upload(&header, &[&[], &key])).await,
        "not signed by its owner",
    );
    assert_refused(
        dealer("server")
            .release(upload(&UploadHeader { owner: "depot".into(), ..header }, &[&[], &key]))
            .await,
        "not a receiver",
    );
}

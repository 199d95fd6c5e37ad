//! Every call, at every daemon, by everybody who may not make it.

use std::collections::BTreeSet;

use hushmath_net::frame;
use hushmath_proto::{
    DatasetsRequest, DealRequest, Definition, DescribeRequest, FindRequest, JobRef, PoolRemoval,
    StatusRequest, Upload, UploadHeader,
};
use hushmath_store::Store;
use prost::Message;
use prost::bytes::{Buf, BufMut};
use prost_types::FileDescriptorSet;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::{Code, Status};

use super::serving_every_protocol;
use crate::calls::dial;
use crate::harness::{Site, job_under, with_dealer};

/// `shop` is the receiver, `auditor` is one too but brings no data, and `outsider` has no part in the job.
const PARTIES: &str = "shop depot auditor outsider";
const PARTICIPANTS: &str = "shop depot auditor";
const PLAYERS: &str = "player-shop player-depot";
const DAEMONS: &str = "server dealer enclave proxy1 proxy2 player-shop player-depot";
const MEMBERS: &str =
    "shop depot auditor outsider server dealer enclave proxy1 proxy2 player-shop player-depot";

/// A daemon, the protocol of the job that is named, calls, and who may make them. What ends a job comes last.
const ALLOWED: &[(&str, &str, &str, &str)] = &[
    (DAEMONS, "prefhe-lite", "About/Describe", MEMBERS),
    (
        "server",
        "prefhe-sgx",
        "Jobs/Find Jobs/Join Jobs/GetStatus Jobs/FetchEvidence Jobs/Close Jobs/Audit",
        PARTICIPANTS,
    ),
    ("server", "prefhe-sgx", OF_A_PARTY, "shop depot"),
    ("server", "prefhe-sgx", "Jobs/PublishKey Jobs/FetchReply", "shop auditor"),
    ("server", "prefhe-sgx", "Jobs/Datasets Pools/Add Pools/Remove Pools/Ask", PARTIES),
    ("dealer", "prefhe-lite", JOIN_HELPER, "server"),
    ("proxy1 proxy2", "mkbfv", JOIN_HELPER, "server"),
    ("dealer", "prefhe-lite", KEY_HOLDER, "server"),
    ("enclave", "prefhe-sgx", KEY_HOLDER, "server"),
    ("proxy1 proxy2", "mkbfv", "Proxy/Open Proxy/Ask Proxy/Close", "server"),
    ("dealer", "spdz", "KeyDealer/Deal", PLAYERS),
    (PLAYERS, "spdz", "Players/Find Players/GetStatus Players/Audit Players/Listen", PLAYERS),
    ("player-shop", "spdz", "Jobs/PublishKey Jobs/FetchReply", "shop"),
    ("player-depot", "spdz", "Jobs/PublishKey Jobs/FetchReply", ""),
    ("player-shop", "spdz", OF_AN_OWNER, "shop"),
    ("player-depot", "spdz", OF_AN_OWNER, "depot"),
    ("server", "prefhe-sgx", "Jobs/Cancel", PARTICIPANTS),
];
const KEY_HOLDER: &str = "KeyHolder/Open KeyHolder/Compare KeyHolder/Blind KeyHolder/Release KeyHolder/Keystream KeyHolder/Attest KeyHolder/Enrol KeyHolder/ShowQuorum KeyHolder/Close";
const JOIN_HELPER: &str = "JoinHelper/Open JoinHelper/Ask";
const OF_A_PARTY: &str = "Jobs/FetchKey Jobs/SendKeyList Jobs/FetchPositions Jobs/Submit";
const OF_AN_OWNER: &str = "Jobs/Find Jobs/Join Jobs/GetStatus Jobs/FetchEvidence Jobs/FetchKey Jobs/SendKeyList Jobs/FetchPositions Jobs/Submit Jobs/Datasets Jobs/Close Jobs/Audit Jobs/Cancel";

/// What a refusal for the caller's role says. `Find` does not admit that the job exists.
const REFUSALS: [&str; 9] = [
    "no party or receiver",
    "only the job's",
    "takes part through",
    "is not a receiver of this job",
    "brings no data",
    "a role that may make this call",
    "its owner alone",
    "nobody has joined",
    "may use its pools",
];

#[tokio::test(flavor = "multi_thread")]
async fn every_call_is_refused_to_every_wrong_role() {
    let site = serving_every_protocol(&["auditor", "outsider"]);
    for protocol in ["prefhe-lite", "prefhe-sgx", "mkbfv", "spdz"] {
        let receivers = if protocol == "spdz" { r#"["shop"]"# } else { r#"["shop", "auditor"]"# };
        let job = job_under(protocol).replace("orders", protocol).replace(r#"["shop"]"#, receivers);
        site.write("job.toml", if protocol == "spdz" { with_dealer(&job) } else { job });
        site.run("join job.toml --home shop").exits(0);
        site.run("join job.toml --home depot").exits(0);
    }
    site.run("keygen --home stranger --name stranger").exits(0);
    site.write("stranger/network.toml", site.read("shop/network.toml"));

    let (mut untried, mut refusals) = (BTreeSet::new(), 0);
    for daemon in DAEMONS.split(' ') {
        untried.extend(every_call().into_iter().map(|name| (daemon, name)));
    }
    for &(daemons, protocol, calls, allowed) in ALLOWED {
        let allowed: Vec<&str> = allowed.split_whitespace().collect();
        for (daemon, name) in
            daemons.split(' ').flat_map(|daemon| calls.split(' ').map(move |name| (daemon, name)))
        {
            assert!(untried.remove(&(daemon, name.to_owned())), "{name} at {daemon}");
            let request = request(&site, protocol, name);
            let try_as = async |caller| call(&site, (caller, daemon), name, &request).await;
            for caller in MEMBERS.split(' ').filter(|caller| !allowed.contains(caller)) {
                let answer = try_as(caller).await;
                assert!(is_refusal(name, &answer), "{name} at {daemon} by {caller}: {answer:?}");
                refusals += 1;
            }
            let stranger = format!("{:?}", try_as("stranger").await.unwrap_err());
            assert!(stranger.contains("NotAdmitted"), "{name} at {daemon}: {stranger}");
            // So the refusals were for the caller, and not for the request.
            for caller in &allowed {
                let answer = try_as(caller).await;
                assert!(!is_refusal(name, &answer), "{name} at {daemon} by {caller}: {answer:?}");
            }
        }
    }
    // A call that is not in the table must not be served.
    for (daemon, name) in untried {
        let answer = call(&site, ("server", daemon), &name, &[]).await;
        assert_eq!(answer.unwrap_err().code(), Code::Unimplemented, "{name} at {daemon}");
    }
    println!("{refusals} refusals");
}

fn is_refusal(name: &str, answer: &Result<(), Status>) -> bool {
    answer.as_ref().is_err_and(|status| {
        (status.code() == Code::InvalidArgument
            || (status.code() == Code::NotFound && name.ends_with("/Find")))
            && REFUSALS.iter().any(|words| status.message().contains(words))
    })
}

fn every_call() -> Vec<String> {
    let files = FileDescriptorSet::decode(hushmath_proto::DESCRIPTORS).unwrap().file;
    let services = files.iter().flat_map(|file| &file.service);
    services
        .flat_map(|service| {
            service.method.iter().map(|call| format!("{}/{}", service.name(), call.name()))
        })
        .collect()
}

/// A well-formed request about the job of this protocol.
fn request(site: &Site, protocol: &str, name: &str) -> Vec<u8> {
    let store =
        Store::open(site.path(if protocol == "spdz" { "player-shop" } else { "server" })).unwrap();
    let decoded = store.jobs().unwrap().into_iter().map(|job| {
        (
            Definition::decode(job.definition.as_deref().unwrap()).unwrap(),
            job.id.to_vec(),
            job.name_key.to_vec(),
        )
    });
    let (mut definition, job_id, slot) =
        { decoded }.find(|(definition, ..)| definition.job.contains(protocol)).unwrap();
    definition.lifetime = 3600;
    match name.split_once('/').unwrap().1 {
        "Describe" => DescribeRequest::default().encode_to_vec(),
        "Find" => FindRequest { slot, players: Vec::new() }.encode_to_vec(),
        "Join" | "Open" => definition.encode_to_vec(),
        "Audit" if name.starts_with("Players") => definition.encode_to_vec(),
        "Deal" => {
            DealRequest { definition: Some(definition), attempt: vec![0; 32] }.encode_to_vec()
        }
        "GetStatus" => StatusRequest { job_id, slot, seen: None }.encode_to_vec(),
        "Datasets" => DatasetsRequest::default().encode_to_vec(),
        "Remove" => PoolRemoval::default().encode_to_vec(),
        "PublishKey" | "SendKeyList" | "Submit" | "Compare" | "Blind" | "Release" | "Keystream"
        | "Add" | "Ask" => {
            let header =
                UploadHeader { job_id, owner: "shop".to_owned(), ..UploadHeader::default() };
            Upload { header: Some(header), data: frame(Default::default()).flatten().collect() }
                .encode_to_vec()
        }
        _ => JobRef { job_id, statement: None }.encode_to_vec(),
    }
}

/// Sends one message, and reads up to the first of the reply.
async fn call(
    site: &Site,
    (caller, daemon): (&str, &str),
    name: &str,
    request: &[u8],
) -> Result<(), Status> {
    let mut grpc = tonic::client::Grpc::new(dial(site, caller, daemon));
    grpc.ready().await.unwrap();
    let path = format!("/hushmath.v1.{name}").parse().unwrap();
    let mut reply =
        grpc.server_streaming(tonic::Request::new(request.to_vec()), path, Raw).await?.into_inner();
    // It sends nothing until the players begin.
    if name == "Players/Listen" { Ok(()) } else { reply.message().await.map(drop) }
}

struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = ();
    type Encoder = Raw;
    type Decoder = Raw;

    fn encoder(&mut self) -> Raw {
        Raw
    }

    fn decoder(&mut self) -> Raw {
        Raw
    }
}

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = ();
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<()>, Status> {
        message.advance(message.remaining());
        Ok(Some(()))
    }
}

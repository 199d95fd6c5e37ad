//! What a proxy refuses, asked over its real link with what the server really holds.

use std::any::Any;
use std::sync::Arc;

use hushmath_job::{Job, Value};
use hushmath_net::Traffic;
use hushmath_proto::proxy_client::ProxyClient;
use hushmath_proto::{AcceptedInput, Piece, Question, UploadHeader};
use hushmath_table::Table;
use prost::Message;

use super::{Mkbfv, Part};
use crate::roster::Roster;
use crate::threads::blocking;
use crate::transfer::{self, Incoming, answer};
use crate::{Client, Daemon, Home, Options, Prepared, create_trial_homes};

const JOB: &str = r#"
    name = "area"
    protocol = "mkbfv"
    receivers = ["late", "wide"]
    align = "position"
    options.proxies = 1
    parties.wide = { max_rows = 2, columns.side = { min = 0, max = 100 } }
    parties.high = { max_rows = 2, columns.side = { min = 0, max = 100 } }
    outputs.area = "sum(wide.side * high.side)"
"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_proxy_answers_the_server_for_one_result_of_a_receiver_and_always_alike() {
    let job = Arc::new(Prepared::new(Job::parse("job.toml", JOB).unwrap()).unwrap());
    let dir = tempfile::tempdir().unwrap();
    create_trial_homes(&job, dir.path(), &Default::default()).unwrap();
    let home = |name: &str| Home::open(dir.path().join(name)).unwrap();
    let start = async |name| Daemon::start(home(name), Options::default()).await.unwrap();
    let client = async |name| Client::new(home(name), Arc::clone(&job)).await.unwrap().waiting();
    let (_server, proxy) = (start("server").await, start("proxy1").await);
    for (party, (name, side)) in [("wide", 6), ("high", 7)].into_iter().enumerate() {
        let table = Table::from_columns(&job.plan().schema(party), &[vec![Some(side)]], &[]);
        client(name).await.submit(Arc::new(table.unwrap())).await.unwrap();
    }
    assert_eq!(client("wide").await.result().await.unwrap()[0].1, Value::Number("42".into()));

    // One receiver has yet to join, so the server still holds what it asked with.
    let server = home("server");
    let roster = Roster::from_network(&job, &server.network(), "").unwrap();
    let mkbfv: &Mkbfv = (job.scheme().unwrap() as &dyn Any).downcast_ref().unwrap();
    let record = |kind, owner: &str, index| {
        server.store.object(&roster.id, kind, owner).unwrap().unwrap().read(index).unwrap()
    };
    let shares = |receiver| {
        let index = mkbfv.parts[0]
            .iter()
            .position(|part| *part == Part::Share { receiver, proxy: 0 })
            .unwrap();
        ["wide", "high"].map(|party| {
            let accepted = server.store.fact(&roster.id, "input", party).unwrap().unwrap();
            record("input", &AcceptedInput::decode(&accepted[..]).unwrap().attempt, index)
        })
    };
    let piece = Piece::decode(&record("result", "0", 0)[..]).unwrap();
    let result =
        hushmath_mkbfv::Prepared::from_bytes(&mkbfv.context(&roster).unwrap(), &piece.ciphertext);
    let request = result.unwrap().request().to_bytes();
    let mut other = request.clone();
    other[request.len() / 2..][..32].fill(0);

    let ask = async |caller, owner: &str, first, keys_for, rows: u64, request: &[u8]| {
        let peer = home(caller).dial(roster.named("proxy1")?, &Traffic::default())?;
        let header = UploadHeader {
            job_id: roster.id.into(),
            owner: owner.to_owned(),
            ..UploadHeader::default()
        };
        let question = Question { prime: 0, first, count: 1, rows: vec![rows; 2] }.encode_to_vec();
        let mut records = [question].into_iter().chain(shares(keys_for)).chain([request.to_vec()]);
        let call =
            |records| async { answer(&peer, ProxyClient::new(peer.channel()).ask(records).await) };
        let chunks = transfer::upload(header, move |sink| records.try_for_each(sink), call).await?;
        let answer = Incoming::reply(&peer, chunks, usize::MAX);
        blocking(|| answer.only()).await
    };
    let first = ask("server", "wide", 0, 1, 1, &request).await.unwrap();
    proxy.stop().await.unwrap();
    let _proxy = start("proxy1").await;
    assert!(
        first.len() == mkbfv.parameters.answer_bytes()
            && first == ask("server", "wide", 0, 1, 1, &request).await.unwrap()
    );

    for (refused, words) in [
        (ask("server", "wide", 0, 1, 1, &other).await, "another result"),
        (ask("server", "wide", 0, 1, 2, &request).await, "another result"),
        (ask("server", "wide", 1, 1, 1, &other).await, "more than the job's result"),
        (ask("server", "late", 0, 1, 1, &other).await, "did not seal"),
        (ask("server", "high", 0, 1, 1, &request).await, "not a receiver"),
        (ask("late", "late", 0, 0, 1, &request).await, "only the job's server"),
    ] {
        let message = refused.err().unwrap().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(client("late").await.result().await.unwrap()[0].1, Value::Number("42".into()));
}

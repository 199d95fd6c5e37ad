//! A real dealer, and a server that shows it what is no quorum.

use std::sync::Arc;

use hushmath_client::Client;
use hushmath_job::{Job, Value};
use hushmath_member::audit::{Act, event};
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, response_of};
use hushmath_member::{ErrorKind, Result};
use hushmath_net::{Peer, Traffic};
use hushmath_proto::event::Kind;
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Event, Events, UploadHeader};
use hushmath_table::Columns;

use crate::testing::Trial;

fn survey(protocol: &str, receivers: &str) -> Trial {
    let text = format!(
        "name = 't'\nprotocol = '{protocol}'\nreceivers = {receivers}\nmin_parties = 2\n\
         groups.g = {{ members = ['a', 'b', 'c'], max_rows = 9, columns.x = {{ min = 1, max = 9 }} }}\n\
         outputs.y = 'min(g.x) + median(g.x)'"
    );
    Trial::new(Job::parse("job.toml", &text).unwrap())
}

async fn client(trial: &Trial, name: &str) -> Client {
    Client::new(trial.home(name), Arc::new(trial.job.clone())).await.unwrap().waiting()
}

fn dealer(trial: &Trial) -> Peer {
    trial.home("server").dial(trial.roster.named("dealer").unwrap(), &Traffic::default()).unwrap()
}

/// The submission of `name`, as the key of `signer` states it for `act`.
fn submission(trial: &Trial, name: &str, signer: &str, act: Act, tag: u8) -> Event {
    let home = trial.home(signer);
    let statement = act.state(&home, &trial.roster.id, name, &[tag; 32]);
    Event {
        member: name.into(),
        ..event(Kind::Submitted, &home.member().unwrap(), 0, Some(statement))
    }
}

async fn show(trial: &Trial, events: &[Event]) -> Result<()> {
    let (peer, events) =
        (dealer(trial), Events { job_id: trial.roster.id.into(), events: events.into() });
    response_of(&peer, KeyHolderClient::new(peer.channel()).show_quorum(events).await).map(drop)
}

/// Why the dealer refuses to compare, to blind, to release and to give a keystream, when asked with
/// no records.
async fn refusals(trial: &Trial) -> Vec<String> {
    let (peer, mut refusals) = (dealer(trial), Vec::new());
    for method in 0..4 {
        let header = UploadHeader {
            job_id: trial.roster.id.into(),
            owner: "a".into(),
            ..UploadHeader::default()
        };
        let call = async |stream| {
            let mut client = KeyHolderClient::new(peer.channel());
            let response = match method {
                0 => client.compare(stream).await,
                1 => client.blind(stream).await,
                2 => client.release(stream).await,
                _ => client.keystream(stream).await,
            };
            response_of(&peer, response)
        };
        let answer = match transfer::upload(header, |_| Ok(()), call).await {
            Ok(chunks) => {
                let answer = Incoming::reply(&peer, chunks, usize::MAX);
                blocking(|| answer.only()).await
            }
            Err(error) => Err(error),
        };
        refusals.push(answer.unwrap_err().to_string());
    }
    refusals
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dealer_uses_its_secret_only_for_one_quorum_of_signed_inputs() {
    let trial = survey("prefhe-lite", "['r']");
    let _daemons = trial.daemons().await;
    client(&trial, "r").await.join().await.unwrap();
    let signed = |name| submission(&trial, name, name, Act::Submit, 1);
    for (second, words) in [
        (signed("a"), "1 signed inputs, for a quorum of 2"),
        (Event { statement: None, ..signed("b") }, "no party signed"),
        (submission(&trial, "b", "b", Act::Approve, 1), "was not signed by it"),
        (submission(&trial, "b", "server", Act::Submit, 1), "does not have the party `b`"),
        (submission(&trial, "b", "c", Act::Submit, 1), "does not have the party `b`"),
        (signed("r"), "does not have the party `r`"),
    ] {
        let message = show(&trial, &[signed("a"), second]).await.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let lacks_quorum = |refusal: &String| refusal.contains("not been shown a quorum");
    assert!(refusals(&trial).await.iter().all(lacks_quorum));

    show(&trial, &[signed("a"), signed("b")]).await.unwrap();
    show(&trial, &[signed("b"), signed("a")]).await.unwrap();
    assert!(!refusals(&trial).await.iter().any(lacks_quorum));
    let replaced = submission(&trial, "b", "b", Act::Submit, 2);
    for other in [vec![signed("a"), replaced], vec![signed("a"), signed("b"), signed("c")]] {
        assert_eq!(show(&trial, &other).await.unwrap_err().kind(), ErrorKind::Ended);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_survey_s_parties_can_be_its_receivers_and_one_can_come_after_the_close() {
    for protocol in ["prefhe", "prefhe-lite"] {
        let trial = survey(protocol, "['a', 'c']");
        let _daemons = trial.daemons().await;
        let submit = async |name, x: &[u8]| {
            client(&trial, name).await.submit_columns(Columns::new().with("x", x)).await
        };
        submit("b", &[4, 5]).await.unwrap();
        submit("a", &[1]).await.unwrap();
        // A receiver that is a party withdraws like any other, and ends nothing.
        assert_eq!(client(&trial, "a").await.cancel().await.unwrap().submitted, ["b"]);
        submit("a", &[9]).await.unwrap();
        assert_eq!(client(&trial, "b").await.close().await.unwrap_err().kind(), ErrorKind::Invalid);
        client(&trial, "a").await.close().await.unwrap();
        assert_eq!(submit("c", &[1]).await.unwrap_err().kind(), ErrorKind::Ended);
        for receiver in ["a", "c"] {
            let outputs = client(&trial, receiver).await.result().await.unwrap();
            assert_eq!(outputs[0].1, Value::Number("9".into()));
        }
        assert!(client(&trial, "b").await.result().await.is_err());
    }
}

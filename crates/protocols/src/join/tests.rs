//! Real helpers, and a server or a party that sends them what it should not.

use std::sync::Arc;

use hushmath_daemon::{Daemon, Options};
use hushmath_join::{Helper, Party, Point};
use hushmath_member::threads::{blocking, wait};
use hushmath_member::transfer::{self, Incoming, response_of};
use hushmath_member::{ErrorKind, Result};
use hushmath_net::Traffic;
use hushmath_proto::jobs_client::JobsClient;
use hushmath_proto::join_helper_client::JoinHelperClient;
use hushmath_proto::join_step::Kind;
use hushmath_proto::{Definition, JoinStep, StatusRequest, UploadHeader};
use prost::Message;

use super::*;
use crate::Protocols;
use crate::testing::{Trial, job};

const KEYS: [&str; 3] = ["x", "y", "z"];

fn trial(protocol: &str) -> Arc<Trial> {
    let rest = "align = 'join'\nmin_count = 1\noutputs.y = 'dot(a.x, b.x)'";
    Arc::new(Trial::new(job(protocol, 4, ", key = ['id']", rest)))
}

fn go_on(_: usize) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// The party `a`'s sealed grant for each helper, and its list.
fn list_of(trial: &Trial, seed: u8, keys: &[&str]) -> (Vec<Vec<u8>>, Vec<Point>) {
    let (roster, helpers) = (&trial.roster, helpers(&trial.roster));
    let scheme = trial.job.role::<Joined>().unwrap().scheme(roster);
    let party = Party::new(&scheme, &[seed; 32], helpers.len(), keys.len() as u32).unwrap();
    let identity = trial.home("a").identity();
    let seal = |(index, helper): (usize, &Member)| {
        let grant = party.grant(index).to_bytes();
        identity.seal(&helper.key, GRANT_CONTEXT, &[&roster.id], &grant).unwrap()
    };
    let grants = helpers.into_iter().enumerate().map(seal).collect();
    (grants, party.blind(keys.iter(), &mut go_on).unwrap())
}

/// Asks a helper for a step of the party `owner`, as the server. Gives the one record of its list.
async fn ask(
    trial: &Arc<Trial>,
    (helper, owner): (&'static str, &'static str),
    kind: Kind,
    records: Vec<Vec<u8>>,
) -> Result<Vec<u8>> {
    let trial = Arc::clone(trial);
    blocking(move || {
        let peer = trial.home("server").dial(trial.roster.named(helper)?, &Traffic::default())?;
        let mut client = JoinHelperClient::new(peer.channel());
        let definition = Definition { lifetime: 600, ..trial.roster.public_definition() };
        response_of(&peer, wait(client.open(definition)))?;
        let job_id = trial.roster.id.into();
        let header = UploadHeader { job_id, owner: owner.into(), ..UploadHeader::default() };
        let scheme = trial.job.role::<Joined>()?.scheme(&trial.roster);
        let base = Helper::new(&scheme, &[1; 32]).base().to_bytes();
        let step = JoinStep { kind: kind.into(), placed: Vec::new(), base }.encode_to_vec();
        let records = [step].into_iter().chain(records);
        let call = async |stream| response_of(&peer, client.ask(stream).await);
        let chunks = wait(transfer::upload(header, |sink| { records }.try_for_each(sink), call))?;
        let mut answer = Incoming::reply(&peer, chunks, usize::MAX);
        while !answer.next_record()?.is_empty() {}
        Ok(answer.next_record().unwrap_or_default().into())
    })
    .await
}

async fn deal(trial: &Arc<Trial>, helper: &'static str, seed: u8) -> Result<Vec<u8>> {
    let scheme = trial.job.role::<Joined>()?.scheme(&trial.roster);
    let tokens = Helper::new(&scheme, &[seed; 32]).first_tokens(&mut go_on).unwrap();
    ask(trial, (helper, ""), Kind::Tokens, vec![tokens.concat()]).await
}

#[tokio::test(flavor = "multi_thread")]
async fn every_helper_repeats_its_answer_after_a_restart_and_takes_no_second_list() {
    for (protocol, helper, index) in
        [("prefhe", "dealer", 1), ("mkbfv", "proxy1", 1), ("mkbfv", "proxy2", 2)]
    {
        let trial = trial(protocol);
        let start = || Daemon::start(trial.home(helper), Options::default(), Arc::new(Protocols));
        let forward = async |seed, keys: &[&str]| {
            let (mut grants, list) = list_of(&trial, seed, keys);
            let records = vec![grants.swap_remove(index), list.concat()];
            ask(&trial, (helper, "a"), Kind::Forward, records).await
        };
        let daemon = start().await.unwrap();
        let tokens = deal(&trial, helper, 1).await.unwrap();
        let first = forward(1, &KEYS).await.unwrap();
        assert!(first.len() >= 3 * size_of::<Point>());
        daemon.stop().await.unwrap();

        let _daemon = start().await.unwrap();
        for (seed, keys) in [(1, &["x", "y", "w"][..]), (2, &KEYS), (1, &KEYS[..2])] {
            let refusal = forward(seed, keys).await.unwrap_err();
            assert!(refusal.to_string().contains("another list from `a`"), "{helper}: {refusal}");
        }
        assert_eq!(deal(&trial, helper, 2).await.unwrap_err().kind(), ErrorKind::Ended);
        assert_eq!(deal(&trial, helper, 1).await.unwrap(), tokens);
        assert_eq!(forward(1, &KEYS).await.unwrap(), first);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_helper_takes_only_the_grant_that_this_party_sealed_to_it() {
    for (owner, helper, keys, words) in [
        ("b", 2, &KEYS[..], "did not seal"),
        ("a", 1, &KEYS, "did not seal"),
        ("a", 2, &["1", "2", "3", "4", "5"], "a number of keys that the job does not allow"),
    ] {
        let trial = trial("mkbfv");
        let _daemons = trial.daemons().await;
        deal(&trial, "proxy2", 1).await.unwrap();
        let (grants, list) = list_of(&trial, 1, keys);
        let records = vec![grants[helper].clone(), list.concat()];
        let refusal = ask(&trial, ("proxy2", owner), Kind::Forward, records).await.unwrap_err();
        assert!(refusal.cause_of_ending().unwrap().contains(words), "{refusal}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_with_a_bad_point_ends_the_job_and_names_its_party() {
    let spoil: [fn(&mut [Point]); 3] =
        [|list| list[1] = list[0], |list| list[1] = [0; 32], |list| list[1] = [0xff; 32]];
    for spoil in spoil {
        let trial = trial("prefhe");
        let _daemons = trial.daemons().await;
        let server = trial.roster.named("server").unwrap();
        let peer = trial.home("a").dial(server, &Traffic::default()).unwrap();
        let mut client = JobsClient::new(peer.channel());
        client.join(trial.roster.public_definition()).await.unwrap();

        let (grants, mut list) = list_of(&trial, 1, &KEYS);
        spoil(&mut list);
        let job_id = Vec::from(trial.roster.id);
        let header = UploadHeader { job_id: job_id.clone(), rows: 3, ..UploadHeader::default() };
        let records = grants.into_iter().chain([list.concat()]);
        let call = async |stream| response_of(&peer, client.send_key_list(stream).await);
        let mut status =
            transfer::upload(header, |sink| { records }.try_for_each(sink), call).await.unwrap();
        while status.ending.is_none() {
            assert!(status.placement.is_empty() && status.trouble.is_empty(), "{status:?}");
            let request =
                StatusRequest { job_id: job_id.clone(), slot: Vec::new(), seen: Some(status) };
            status = client.get_status(request).await.unwrap().into_inner();
        }
        let cause = status.ending.unwrap().cause;
        assert!(cause.contains("because `a` sent"), "{cause}");
    }
}

//! A real dealer, and a server that sends it a wrong message.

use std::sync::Arc;

use bytes::Bytes;
use hushmath_bfv::PublicKey;
use hushmath_daemon::{Daemon, Options};
use hushmath_member::hash::fingerprint;
use hushmath_member::threads::{blocking, wait};
use hushmath_member::transfer::{Incoming, response_of};
use hushmath_member::{Error, ErrorKind, Result};
use hushmath_net::{Role, Traffic, frame};
use hushmath_proto::key_holder_client::KeyHolderClient;
use hushmath_proto::{Definition, Question, Upload, UploadHeader};
use hushmath_twoparty::{Channel, Key, LinkError};
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::backend::Attempt;
use crate::Protocols;
use crate::key_holder::without_signature;
use crate::prefhe::Prefhe;
use crate::testing::{Trial, job};

/// The server's end of the stream. It flips a bit in the message with the index `wrong`.
struct Cheat<'a> {
    send: &'a dyn Fn(Vec<u8>),
    incoming: Incoming,
    wrong: Option<usize>,
    lengths: &'a mut Vec<usize>,
    refusal: &'a mut Option<Error>,
}

impl Channel for Cheat<'_> {
    fn send(&mut self, mut message: Vec<u8>) -> Result<(), LinkError> {
        let length = message.len();
        message[length / 2] ^= u8::from(self.wrong == Some(self.lengths.len()));
        self.lengths.push(length);
        (self.send)(message);
        Ok(())
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        self.incoming
            .next_record()
            .map_err(|error| LinkError(self.refusal.insert(error).to_string()))
    }
}

/// Takes the server's part in one attempt, on encryptions of zero. It gives the lengths of the
/// messages that it sent, or the dealer's refusal.
fn attempt(trial: &Trial, wrong: Option<usize>) -> Result<Vec<usize>> {
    let (prefhe, home) = (trial.job.role::<Prefhe>()?, trial.home("server"));
    let (detour, context) = (prefhe.detour.as_ref().unwrap(), prefhe.context()?);
    let peer = home.dial(trial.roster.with_role(Role::Dealer)?, &Traffic::default())?;
    let mut client = KeyHolderClient::new(peer.channel());
    let definition = Definition { lifetime: 600, ..trial.roster.public_definition() };
    let keys = response_of(&peer, wait(client.open(definition)))?;
    let signed = Incoming::reply(&peer, keys, usize::MAX).next_record()?;
    let public = &PublicKey::from_bytes(context, without_signature(&signed)).unwrap();

    let (job_id, key_fingerprint) = (trial.roster.id.into(), fingerprint(&signed));
    let header = UploadHeader { job_id, key_fingerprint, ..UploadHeader::default() };
    let (sender, receiver) = mpsc::unbounded_channel();
    sender.send(Upload { header: Some(header), data: Bytes::new() }).unwrap();
    let chunks = response_of(&peer, wait(client.compare(UnboundedReceiverStream::new(receiver))))?;
    // If the dealer has stopped listening, its reason is the next thing to read.
    let send = |record: Vec<u8>| {
        frame(record.into()).for_each(|data| drop(sender.send(Upload { header: None, data })))
    };
    send(Question { rows: vec![9, 9], ..Question::default() }.encode_to_vec());
    let zero = |_, prime, _| {
        let zero = public.encrypt(&context.encode(prime, &[]).unwrap(), &mut rand::rng());
        Ok(zero.unwrap().to_bytes().into())
    };
    let attempt = Attempt {
        job: &trial.roster.id,
        row_counts: &[9, 9],
        key: Key::Server { context, public, bound: prefhe.sizing.noise },
        read: &zero,
        scratch: &home.store.temp_dir(),
        block_rows: detour.block_rows(),
    };
    let (mut lengths, mut refusal) = (Vec::new(), None);
    let incoming = Incoming::reply(&peer, chunks, usize::MAX);
    let cheat =
        Cheat { send: &send, incoming, wrong, lengths: &mut lengths, refusal: &mut refusal };
    detour
        .walk_back(attempt, cheat, &mut |_, _| Ok(()))
        .map_err(|_| refusal.unwrap())
        .map(|()| lengths)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_oblivious_transfer_ends_the_job_at_the_dealer_for_good() {
    let trial =
        Trial::new(job("prefhe", 9, "", "align = 'position'\noutputs.y = 'sum(a.x < b.x)'"));
    let start = async |trial: &Trial| {
        Daemon::start(trial.home("dealer"), Options::default(), Arc::new(Protocols)).await.unwrap()
    };
    let dealer = start(&trial).await;
    let trial = Arc::new(trial);
    let attempt = async |wrong| {
        let trial = Arc::clone(&trial);
        blocking(move || attempt(&trial, wrong)).await
    };
    // An honest server may start afresh. Its longest message is the half of the cut's one
    // ciphertext, and the one before extends the oblivious transfers.
    attempt(None).await.unwrap();
    let lengths = attempt(None).await.unwrap();
    let half = (0..lengths.len()).max_by_key(|&index| lengths[index]).unwrap();

    let caught = attempt(Some(half - 1)).await.unwrap_err();
    assert!(caught.to_string().contains("the server did not follow the protocol"), "{caught}");
    dealer.stop().await.unwrap();
    let _dealer = start(&trial).await;
    assert_eq!(attempt(None).await.unwrap_err().kind(), ErrorKind::Ended);
}

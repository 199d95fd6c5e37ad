//! The dealer's package, and every message between two players of SPDZ, with a dealer and without.

use hushmath_mutation::{EDIT_BYTES, Target, accepted, damage};
use hushmath_spdz::{
    Bytes, Channel, Error, Field, LinkError, LocalChannel, Parameters, Player, deal,
};

use crate::{MIB, leaked, seeded};

/// Whatever its peer's messages become, a player stops or has the right answer.
///
/// Players draw from the system's generator, so only the damage is the same on every run.
pub fn spdz() -> Target {
    let parameters = leaked(Parameters::insecure_for_tests(2).unwrap());
    let packages = leaked(deal(parameters, &mut seeded()).unwrap());
    let without_dealer = leaked(Parameters::insecure_without_dealer(2).unwrap());
    let play = move |has_dealer: bool, me: usize, channel: Damaging<'_>| {
        let mut player = match has_dealer {
            true => Player::start(parameters, me, [7; 32], &packages[me], channel)?,
            false => Player::start_without_dealer(without_dealer, me, [7; 32], &[8; 32], channel)?,
        };
        let inputs = player.input(&[1, 1], &[Field::from_i128([6, -7][me])])?;
        let product = player.multiply(&inputs[0], &inputs[1])?;
        player.open(&product)
    };
    // What the honest player opens, and how many messages it sent.
    let run = move |has_dealer: bool, damaged: u16, edits: &[u8]| {
        let (mut mesh, mut sent, mut theirs) = (LocalChannel::mesh(2), 0, 0);
        let honest = Damaging { channel: mesh.remove(0), sent: &mut sent, damaged, edits: &[] };
        let cheat = Damaging { channel: mesh.remove(0), sent: &mut theirs, damaged, edits };
        let opened = std::thread::scope(|scope| {
            scope.spawn(move || play(has_dealer, 1, cheat));
            play(has_dealer, 0, honest)
        });
        (opened, sent)
    };
    // An index counts the messages with a dealer, and then those without.
    let with_dealer = run(true, 0, &[]).1;
    let messages = with_dealer + run(false, 0, &[]).1;
    let seeds =
        (0..8).map(|part| [&(part * messages / 8).to_le_bytes()[..], &[0; EDIT_BYTES]].concat());
    Target::new(64 * MIB)
        .with("package", [&packages[0]], |bytes| {
            // With no peer, a player that has read its package fails on the link.
            let refusal = Player::start(parameters, 0, [7; 32], bytes, LocalChannel::default());
            let refusal = refusal.unwrap_err();
            assert!(matches!(refusal, Error::Package | Error::Link { .. }), "{refusal}");
            refusal != Error::Package
        })
        .with("message", seeds, move |input| {
            let Some((&index, edits)) = input.split_first_chunk() else { return false };
            let index = u16::from_le_bytes(index) % messages;
            let (opened, _) = match index.checked_sub(with_dealer) {
                Some(index) => run(false, index, edits),
                None => run(true, index, edits),
            };
            accepted(opened, |opened| assert_eq!(opened, [Field::from_i128(-42)]))
        })
}

struct Damaging<'a> {
    channel: LocalChannel,
    sent: &'a mut u16,
    /// The index of the one message that gets the edits.
    damaged: u16,
    edits: &'a [u8],
}

impl Channel for Damaging<'_> {
    fn send(&mut self, to: usize, mut message: Bytes) -> Result<(), LinkError> {
        if *self.sent == self.damaged {
            message = damage(&message, self.edits).into();
        }
        *self.sent += 1;
        self.channel.send(to, message)
    }

    fn receive(&mut self, from: usize) -> Result<Bytes, LinkError> {
        self.channel.receive(from)
    }
}

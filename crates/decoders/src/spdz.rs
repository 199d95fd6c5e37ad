//! The dealer's package, and every message between two players of SPDZ.

use hushmath_mutation::{EDIT_BYTES, Target, accepted, damage};
use hushmath_spdz::{
    Bytes, Channel, Error, Field, LinkError, LocalChannel, Parameters, Player, deal,
};

use crate::{MIB, kept, seeded};

/// The first byte of an input picks a message, counted around this many.
const MESSAGES: u8 = 64;

/// Whatever its peer's messages become, a player stops or has the right answer.
///
/// Players draw from the system's generator, so only the damage is the same on every run.
pub fn spdz() -> Target {
    let parameters = kept(Parameters::insecure_for_tests(2).unwrap());
    let packages = kept(deal(parameters, &mut seeded()).unwrap());
    let play = move |me: usize, channel: Damaging<'_>| {
        let mut player = Player::start(parameters, me, [7; 32], &packages[me], channel)?;
        let inputs = player.input(&[1, 1], &[Field::from_i128([6, -7][me])])?;
        let product = player.multiply(&inputs[0], &inputs[1])?;
        player.open(&product)
    };
    let seeds = (0..MESSAGES).step_by(9).map(|index| [&[index][..], &[0; EDIT_BYTES]].concat());
    Target::new(64 * MIB)
        .with("package", [&packages[0]], |bytes| {
            // With no peer, a player that has read its package fails on the link.
            let refusal = Player::start(parameters, 0, [7; 32], bytes, LocalChannel::default());
            let refusal = refusal.unwrap_err();
            assert!(matches!(refusal, Error::Package | Error::Link { .. }), "{refusal}");
            refusal != Error::Package
        })
        .with("message", seeds, move |input| {
            let Some((index, edits)) = input.split_first() else { return false };
            let mut mesh = LocalChannel::mesh(2);
            let mut end =
                |edits| Damaging { channel: mesh.remove(0), before: Some(index % MESSAGES), edits };
            let (honest, cheat) = (end(&[]), end(edits));
            let opened = std::thread::scope(|scope| {
                scope.spawn(move || play(1, cheat));
                play(0, honest)
            });
            accepted(opened, |opened| assert_eq!(opened, [Field::from_i128(-42)]))
        })
}

struct Damaging<'a> {
    channel: LocalChannel,
    /// How many messages are still to go ahead of the damaged one.
    before: Option<u8>,
    edits: &'a [u8],
}

impl Channel for Damaging<'_> {
    fn send(&mut self, to: usize, mut message: Bytes) -> Result<(), LinkError> {
        if self.before == Some(0) {
            message = damage(&message, self.edits).into();
        }
        self.before = self.before.and_then(|count| count.checked_sub(1));
        self.channel.send(to, message)
    }

    fn receive(&mut self, from: usize) -> Result<Bytes, LinkError> {
        self.channel.receive(from)
    }
}

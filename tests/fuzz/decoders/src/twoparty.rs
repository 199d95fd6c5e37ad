//! Every message between the server and the key holder when they compute on shares.

use hushmath_bfv::{Context, Parameters, SecretKey};
use hushmath_mutation::{EDIT_BYTES, Target, accepted, damage};
use hushmath_twoparty::{
    Bytes, Channel, Error, Key, LinkError, LocalChannel, Party, Shares, Side, local_channels,
    product_noise,
};

use crate::{MIB, leaked, seeded};

/// Whatever its peer's messages become, a side finishes or blames the peer. Its result may be wrong.
///
/// The sides draw from the system's generator, so only the damage is the same on every run.
pub fn twoparty() -> Target {
    let parameters = leaked(Parameters::choose(16, product_noise).unwrap());
    let context = leaked(Context::new(parameters).unwrap());
    let secret = leaked(SecretKey::generate(context, &mut seeded()).unwrap());
    let public = leaked(secret.public_key(&mut seeded()).unwrap());
    let play = move |side: Side, channel: Damaging<'_>| {
        let key = match side {
            Side::Server => {
                Key::Server { context, public, bound: product_noise(&context.noise_model()) }
            }
            Side::KeyHolder => Key::KeyHolder { context, secret },
        };
        let mut party = Party::connect(side, channel, parameters.plaintext_moduli(), b"fuzz")?;
        let joined = party.join(key, 0, &[1, 2, 3])?;
        let slots = Shares::from_residues(vec![party.split(key, 0, 1, Vec::from_iter(joined))?])?;
        // These take more transfers than are in stock.
        let negative = party.is_negative(&slots.slice(0..1500), 6)?;
        let count = party.count(&negative, &[1500], 1500, 1)?;
        let zero = party.is_zero(&count, 11)?;
        let selected = party.select(&zero, &count)?;
        let product = party.multiply(&selected, &count)?;
        let product = party.multiply_encrypted(key, &product, &count)?;
        party.decompose(&product, 2)?;
        Ok::<_, Error>(party.into_channel().received)
    };
    // How many messages the honest side received.
    let run = move |honest: Side, damaged: u8, edits: &[u8]| {
        let [near, far] = local_channels();
        std::thread::scope(|scope| {
            let cheat = Damaging { channel: far, received: 0, damaged, edits: &[] };
            scope.spawn(move || play(honest.other(), cheat));
            play(honest, Damaging { channel: near, received: 0, damaged, edits })
        })
    };
    let sides =
        [("message to the server", Side::Server), ("message to the key holder", Side::KeyHolder)];
    sides.into_iter().fold(Target::new(64 * MIB), |target, (name, side)| {
        let messages = run(side, 0, &[]).unwrap();
        let seeds = (0..messages).step_by(3).map(|index| [&[index][..], &[0; EDIT_BYTES]].concat());
        target.with(name, seeds, move |input| {
            let Some((index, edits)) = input.split_first() else { return false };
            let outcome = run(side, index % messages, edits);
            assert!(!matches!(outcome, Err(Error::Misuse(_) | Error::Bfv(_))), "{outcome:?}");
            accepted(outcome, |received| assert_eq!(received, messages))
        })
    })
}

struct Damaging<'a> {
    channel: LocalChannel,
    received: u8,
    /// The index of the one message that gets the edits.
    damaged: u8,
    edits: &'a [u8],
}

impl Channel for Damaging<'_> {
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError> {
        self.channel.send(message)
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        let edits = if self.received == self.damaged { self.edits } else { &[] };
        self.received += 1;
        Ok(damage(&self.channel.receive()?, edits).into())
    }
}

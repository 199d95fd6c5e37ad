//! The steps with BFV, at secure parameters.

use std::sync::LazyLock;

use hushmath_bfv::{Ciphertext, Context, Parameters, PublicKey, SecretKey};
use hushmath_ring::{Coefficients, Poly};

use super::*;
use crate::encrypted::answers_ahead;
use crate::{Cost, Error, Key, joined_noise, product_noise};

struct Keys {
    context: Context,
    secret: SecretKey,
    public: PublicKey,
}

/// The least parameters that allow products, with two primes.
static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let context = Context::new(&Parameters::choose(52, product_noise).unwrap()).unwrap();
    let rng = &mut StdRng::seed_from_u64(1);
    let secret = SecretKey::generate(&context, rng).unwrap();
    assert_eq!(context.parameters().plaintext_moduli().len(), 2);
    Keys { public: secret.public_key(rng).unwrap(), context, secret }
});

fn parameters() -> &'static Parameters {
    KEYS.context.parameters()
}

fn key_with(side: Side, public: &PublicKey) -> Key<'_> {
    let Keys { context, secret, .. } = &*KEYS;
    match side {
        Side::Server => {
            Key::Server { context, public, bound: joined_noise(&context.noise_model()) }
        }
        Side::KeyHolder => Key::KeyHolder { context, secret },
    }
}

fn key(side: Side) -> Key<'static> {
    key_with(side, &KEYS.public)
}

/// Checks the bytes that both sides have received since the last check.
#[track_caller]
fn assert_traffic(party: &mut Party<Tap<'_>>, cost: Cost) {
    let received = std::mem::take(&mut party.channel().received);
    assert!(received.iter().all(|message| message.len() <= parameters().ciphertext_bytes() + 64));
    let mine = received.iter().map(|message| message.len() as u64).sum::<u64>();
    let bytes = mine + u64::from_le_bytes(swap(party, &mine.to_le_bytes())[..].try_into().unwrap());
    assert!(bytes.abs_diff(cost.bytes) <= bytes / 100, "{bytes} bytes for {cost:?}");
    party.channel().received.clear();
}

#[test]
fn shares_become_ciphertexts_and_shares_again() {
    let (degree, moduli) = (parameters().degree(), parameters().plaintext_moduli());
    both(moduli, |party| {
        let (key, lengths) = (key(party.side()), [degree, 0, 1, 77, degree]);
        let padded = |len| integers(len, 60).into_iter().chain(vec![BigInt::ZERO; degree - len]);
        let expected: Vec<_> = lengths.into_iter().flat_map(padded).collect();
        party.channel().received.clear();
        let residues = [0, 1].map(|prime| {
            let join = |len| {
                let x = share(party, &integers(len, 60), 2);
                party.join(key, prime, &x.residues()[prime]).unwrap()
            };
            let joined: Vec<_> = lengths.into_iter().filter_map(join).collect();
            assert_eq!(joined.len(), party.side().order(5, 0)[0]);
            for ciphertext in &joined {
                let noise = KEYS.secret.measure_noise(ciphertext).unwrap();
                assert!(noise <= joined_noise(&parameters().noise_model()));
            }
            assert_traffic(party, Cost::join(5, parameters()));
            assert_eq!(party.split(key, prime, 0, Vec::new()), Ok(Vec::new()));
            let residues = party.split(key, prime, 5, joined).unwrap();
            assert_traffic(party, Cost::split(5, parameters()));
            residues
        });
        assert_opens_to(party, &Shares::from_residues(residues.into()).unwrap(), &expected, 2);
    });
}

#[test]
fn long_lists_are_multiplied_with_more_ciphertexts_than_the_buffer_holds() {
    both(parameters().plaintext_moduli(), |party| {
        let (a, b) = (integers(1001, 60), integers(1001, 61));
        let products = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| a * b));
        let (key, x, y) = (key(party.side()), share(party, &a, 2), share(party, &b, 2));
        for len in [0, 1, 1001] {
            let (x, y) = (x.slice(0..len), y.slice(0..len).with_primes(1));
            let product = party.multiply_encrypted(key, &x, &y).unwrap();
            assert_opens_to(party, &product, &products[..len], 1);
        }
        let times = (answers_ahead(parameters()) + 4) * parameters().degree() / 1001;
        party.channel().received.clear();
        // The sides have different numbers of threads, and so work on groups of different sizes.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(party.side().order(7, 3)[0]).build();
        let (x, y) = (x.repeat(times), y.repeat(times));
        let product = pool.unwrap().install(|| party.multiply_encrypted(key, &x, &y)).unwrap();
        assert_traffic(party, Cost::multiply_encrypted(1001 * times as u64, parameters(), 2));
        for start in (0..times).step_by(7).chain([times - 1]).map(|time| 1001 * time) {
            assert_opens_to(party, &product.slice(start..start + 1001), &products, 2);
        }
    });
}

/// A public key whose first part is zero. Re-randomising under it hardly moves c0.
fn bad_key() -> PublicKey {
    let mut bytes = KEYS.public.to_bytes();
    bytes[hushmath_bfv::shared::HEADER + 32..].fill(0);
    PublicKey::from_bytes(&KEYS.context, &bytes).unwrap()
}

/// A ciphertext whose c1 is zero, and whose c0 lies on a rounding edge in every coefficient.
fn on_the_edge() -> Ciphertext {
    let basis = &KEYS.context.top_level().unwrap().basis;
    let edge = BigInt::from(basis.product() / parameters().plaintext_moduli()[0] / 2u8);
    let poly = |value: BigInt| {
        Poly::<Coefficients>::from_integers(basis, &vec![value; parameters().degree()]).unwrap()
    };
    let round = |value| KEYS.context.round(0, &poly(value)).unwrap().coefficients()[0];
    assert_eq!([round(&edge - (&edge >> 37u8)), round(&edge + (&edge >> 37u8))], [0, 1]);
    Ciphertext::new(&KEYS.context, 0, vec![poly(edge), Poly::zero(basis)])
}

#[test]
fn a_bad_key_neither_stalls_the_server_nor_shows_in_its_requests() {
    let (public, edge) = (bad_key(), on_the_edge());
    let mut body = Vec::new();
    edge.parts()[0].pack(&mut body);
    // The key holder's two ciphertexts get that c0. It guesses rightly that the server's shares are
    // 1 and 0, so the product's c0 is on the edge too.
    let craft = |sent, message: &mut Vec<u8>| {
        if sent >= 3 {
            message.splice(message.len() - body.len().., body.iter().copied());
        }
    };
    let [_, requests] = linked(Side::KeyHolder, &craft, |side, tap| {
        let mut party = connect(side, tap, parameters().plaintext_moduli()).unwrap();
        let (key, degree) = (key_with(side, &public), parameters().degree());
        let ciphertexts = vec![edge.clone(); side.order(2, 0)[0]];
        assert_eq!(party.split(key, 0, 2, ciphertexts).unwrap().len(), 2 * degree);
        let [x, y] = [1, 0].map(|value| party.constant(&value.into(), degree, 1));
        assert_eq!(party.multiply_encrypted(key, &x, &y).unwrap().len(), degree);
        party.into_channel().received.split_off(3)
    });
    // Each c1 was zero or the key holder's own, and the first two were the same.
    assert_eq!(requests.len(), 3);
    for (request, next) in requests.iter().zip(requests.iter().cycle().skip(1)) {
        assert!(request.len() < parameters().ciphertext_bytes() / 2 + 64);
        let difference = Vec::from_iter(request.iter().zip(next).map(|(a, b)| a ^ b));
        assert!(
            traffic::deviations(&request[64..]) < 8.0
                && traffic::deviations(&difference[64..]) < 8.0
        );
    }
}

#[test]
fn a_bad_ciphertext_is_the_peers_fault() {
    let damages: [fn(&mut Vec<u8>); 2] = [
        |message| message.truncate(message.len() - 1),
        // This makes it a valid one for the other prime.
        |message| message[hushmath_bfv::shared::HEADER] ^= 1,
    ];
    // The key holder's messages are a join and a product's two, and the server's a split and a product.
    for (cheat, index) in
        [(Side::KeyHolder, 3), (Side::KeyHolder, 5), (Side::Server, 3), (Side::Server, 4)]
    {
        for damage in damages {
            let damage = |sent, message: &mut Vec<u8>| {
                if sent == index {
                    damage(message);
                }
            };
            let [server, holder] = linked(cheat, &damage, |side, tap| {
                let (mut party, key) =
                    (connect(side, tap, parameters().plaintext_moduli())?, key(side));
                let joined = party.join(key, 0, &[1])?;
                let x =
                    Shares::from_residues(vec![party.split(key, 0, 1, Vec::from_iter(joined))?])?;
                party.multiply_encrypted(key, &x, &x)
            });
            assert!(matches!(cheat.order(server, holder)[1], Err(Error::Malformed(_))));
        }
    }
}

#[test]
fn a_wrong_key_or_ciphertext_is_the_callers_fault() {
    type Call = fn(&mut Party<Tap<'_>>) -> Option<Error>;
    let calls: [Call; 5] = [
        |party| party.join(key(party.side().other()), 0, &[]).err(),
        |party| party.join(key(party.side()), 2, &[]).err(),
        |party| party.join(key(party.side()), 0, &vec![0; parameters().degree() + 1]).err(),
        |party| party.split(key(party.side()), 0, 2, vec![on_the_edge()]).err(),
        |party| party.split(key(party.side()), 1, 1, vec![on_the_edge()]).err(),
    ];
    let other_moduli: Call = |party| party.join(key(party.side()), 0, &[]).err();
    let cases = calls.map(|call| (parameters().plaintext_moduli(), call));
    for (moduli, call) in cases.into_iter().chain([(&MODULI[..], other_moduli)]) {
        for refusal in both(moduli, call) {
            assert!(matches!(refusal, Some(Error::Misuse(_) | Error::Bfv(_))), "{refusal:?}");
        }
    }
}

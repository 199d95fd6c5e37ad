//! BFV beside the crate `fhe` with its `tfhe-ntt` feature, at the same degree, t and width of Q.
//!
//! The peer splits Q into the fewest primes that it can, which is its fastest setting. Every
//! operation's result is decrypted and checked before it is timed.

// A benchmark that cannot run should stop.
#![allow(clippy::unwrap_used)]

mod race;

use std::sync::Arc;

use criterion::Criterion;
use fhe::bfv as peer;
use fhe_traits::{FheDecoder, FheDecrypter, FheEncoder, FheEncrypter};
use hushmath_bfv::{Ciphertext, Context, Parameters, Rotation, SecretKey};
use rand::{Rng, rng};

const T: u64 = 65537;

fn main() {
    let mut criterion = race::criterion();
    // At each degree: a Q that jobs often get, then nearly the widest, which suits us least.
    let settings: [(usize, &[u32], &[u32]); 4] = [
        (8192, &[49; 3], &[49]),
        (8192, &[42; 4], &[39]),
        (16384, &[49; 6], &[49; 2]),
        (16384, &[46; 8], &[46]),
    ];
    for (degree, ciphertext, special) in settings {
        let parameters = Parameters::new(degree, &[T], ciphertext, special).unwrap();
        compare(&mut criterion, &parameters);
    }
    criterion.final_summary();
}

fn compare(criterion: &mut Criterion, parameters: &Parameters) {
    let (degree, bits) = (parameters.degree(), parameters.ciphertext_modulus_bits());
    let name = |operation: &str| format!("{operation}, N = {degree}, Q = {bits} bits");
    let slots = || (0..degree).map(|_| rng().random_range(0..T)).collect::<Vec<u64>>();
    let (x, y) = (slots(), slots());
    let products: Vec<u64> = x.iter().zip(&y).map(|(x, y)| x * y % T).collect();
    let mut rotated = x.clone();
    rotated.chunks_mut(degree / 2).for_each(|row| row.rotate_left(1));

    let context = Context::new(parameters).unwrap();
    let secret = SecretKey::generate(&context, &mut rng()).unwrap();
    let public = secret.public_key(&mut rng()).unwrap();
    let open = |key: &SecretKey, ciphertext: &Ciphertext| {
        context.decode(&key.decrypt(ciphertext).unwrap()).unwrap()
    };
    let plaintext = context.encode(0, &x).unwrap();
    let encrypt = || public.encrypt(&plaintext, &mut rng()).unwrap();
    let (a, b) = (encrypt(), public.encrypt(&context.encode(0, &y).unwrap(), &mut rng()).unwrap());

    let peer = Peer::new(degree, bits as usize);
    let peer_plaintext = peer.encode(&x);
    let peer_encrypt = || peer.encrypt(&peer_plaintext);
    let (peer_a, peer_b) = (peer_encrypt(), peer.encrypt(&peer.encode(&y)));

    assert!(open(&secret, &a) == x && peer.open(&peer_a) == x);
    race::race(criterion, &name("encrypt"), encrypt, "fhe", peer_encrypt);
    let (decrypt, peer_decrypt) = (|| secret.decrypt(&a), || peer.secret.try_decrypt(&peer_a));
    race::race(criterion, &name("decrypt"), decrypt, "fhe", peer_decrypt);

    let key = secret.relinearization_key(&mut rng()).unwrap();
    let multiply = || {
        let mut product = a.multiply(&b).unwrap();
        product.relinearize(&key).unwrap();
        product
    };
    let key = peer::RelinearizationKey::new(&peer.secret, &mut rng()).unwrap();
    let multiplicator = peer::Multiplicator::default(&key).unwrap();
    let peer_multiply = || multiplicator.multiply(&peer_a, &peer_b).unwrap();
    assert!(open(&secret, &multiply()) == products && peer.open(&peer_multiply()) == products);
    race::race(criterion, &name("multiply and relinearize"), multiply, "fhe", peer_multiply);

    let key = secret.rotation_key(Rotation::Columns(1), &mut rng()).unwrap();
    let rotate = || {
        let mut copy = a.clone();
        copy.rotate(&key).unwrap();
        copy
    };
    let mut builder = peer::EvaluationKeyBuilder::new(&peer.secret).unwrap();
    let key = builder.enable_column_rotation(1).unwrap().build(&mut rng()).unwrap();
    let peer_rotate = || key.rotates_columns_by(&peer_a, 1).unwrap();
    assert!(open(&secret, &rotate()) == rotated && peer.open(&peer_rotate()) == rotated);
    race::race(criterion, &name("rotate"), rotate, "fhe", peer_rotate);

    let receiver = SecretKey::generate(&context, &mut rng()).unwrap();
    let receiver_public = receiver.public_key(&mut rng()).unwrap();
    let key = secret.reencryption_key(&receiver_public, &mut rng()).unwrap();
    let reencrypt = || {
        let mut copy = a.clone();
        copy.reencrypt(&key).unwrap();
        copy
    };
    let bound = context.noise_model().fresh();
    let release = || a.release(&key, &receiver_public, bound, &mut rng()).unwrap();
    assert!(open(&receiver, &reencrypt()) == x && open(&receiver, &release()) == x);
    criterion.bench_function(&name("re-encrypt"), |bencher| bencher.iter(reencrypt));
    criterion.bench_function(&name("release"), |bencher| bencher.iter(release));

    let bytes = a.to_bytes();
    let read = || Ciphertext::from_bytes(&context, &bytes).unwrap();
    assert!(open(&secret, &read()) == x);
    criterion.bench_function(&name("encode"), |bencher| bencher.iter(|| context.encode(0, &x)));
    criterion.bench_function(&name("to bytes"), |bencher| bencher.iter(|| a.to_bytes()));
    criterion.bench_function(&name("from bytes"), |bencher| bencher.iter(read));
}

struct Peer {
    parameters: Arc<peer::BfvParameters>,
    secret: peer::SecretKey,
    public: peer::PublicKey,
}

impl Peer {
    fn new(degree: usize, bits: usize) -> Self {
        let count = bits.div_ceil(62);
        let widths: Vec<usize> = (0..count).map(|index| (bits + index) / count).collect();
        let parameters = peer::BfvParametersBuilder::new()
            .set_degree(degree)
            .set_plaintext_modulus(T)
            .set_moduli_sizes(&widths)
            .build_arc()
            .unwrap();
        let secret = peer::SecretKey::random(&parameters, &mut rng());
        let public = peer::PublicKey::new(&secret, &mut rng());
        Self { parameters, secret, public }
    }

    fn encode(&self, slots: &[u64]) -> peer::Plaintext {
        peer::Plaintext::try_encode(slots, peer::Encoding::simd(), &self.parameters).unwrap()
    }

    fn encrypt(&self, plaintext: &peer::Plaintext) -> peer::Ciphertext {
        self.public.try_encrypt(plaintext, &mut rng()).unwrap()
    }

    fn open(&self, ciphertext: &peer::Ciphertext) -> Vec<u64> {
        let plaintext = self.secret.try_decrypt(ciphertext).unwrap();
        Vec::try_decode(&plaintext, peer::Encoding::simd()).unwrap()
    }
}

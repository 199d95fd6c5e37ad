//! Two-party computation, with both sides in this process.
//!
//! Times are the process's CPU time, so they cover both sides, and other load hardly changes them.
//! Each case also prints its bytes in both directions, and what `Cost` expects.

// A benchmark that cannot run should stop.
#![allow(clippy::unwrap_used)]

mod clock;

use std::sync::atomic::{AtomicU64, Ordering};

use criterion::{Criterion, SamplingMode, Throughput};
use hushmath_bfv::{Context, Parameters, SecretKey};
use hushmath_twoparty::{
    Bytes, Channel, Cost, Key, LinkError, LocalChannel, Party, Side, local_channels, product_noise,
};

use self::clock::cpu_time;

const VALUES: usize = 1_000_000;
const FEW: usize = 10_000;
const CIPHERTEXTS: usize = 50;

static SENT: AtomicU64 = AtomicU64::new(0);

struct Counted(LocalChannel);

impl Channel for Counted {
    fn send(&mut self, message: Vec<u8>) -> Result<(), LinkError> {
        SENT.fetch_add(message.len() as u64, Ordering::Relaxed);
        self.0.send(message)
    }

    fn receive(&mut self) -> Result<Bytes, LinkError> {
        self.0.receive()
    }
}

fn main() {
    let parameters = &Parameters::choose(34, product_noise).unwrap();
    let (context, rng) = (&Context::new(parameters).unwrap(), &mut rand::rng());
    let secret = &SecretKey::generate(context, rng).unwrap();
    let public = &secret.public_key(rng).unwrap();
    let zero = public.encrypt(&context.encode(0, &[]).unwrap(), rng).unwrap();
    let key = |party: &Party<Counted>| match party.side() {
        Side::Server => Key::Server { context, public, bound: context.noise_model().fresh() },
        Side::KeyHolder => Key::KeyHolder { context, secret },
    };
    let moduli = parameters.plaintext_moduli();
    let (primes, n) = (moduli.len(), VALUES as u64);
    println!("{parameters:?}");

    let connect = || {
        let [near, far] = local_channels().map(Counted);
        both([(Side::Server, near), (Side::KeyHolder, far)], |(side, channel)| {
            Party::connect(side, channel, moduli, b"benchmark").unwrap()
        })
    };
    let mut parties = connect();
    // No step's time depends on the shares, so both sides use the same ones.
    let (x, bits) =
        (parties[0].constant(&5.into(), VALUES, primes), parties[0].constant_bits(true, VALUES));
    let few = x.slice(0..FEW);

    let criterion = &mut Criterion::default().sample_size(10).configure_from_args();
    measure(criterion, "connect", 1, Cost::connect(), || drop(connect()));
    let mut case = |name, count, cost, run: &(dyn Fn(&mut Party<Counted>) + Sync)| {
        measure(criterion, name, count, cost, || {
            both(parties.each_mut(), run);
        });
    };
    let signs = Cost::is_negative(n, 32) + Cost::to_shares(n, moduli);
    case("is_negative and to_shares, 32 bits", VALUES, signs, &|party| {
        let negative = party.is_negative(&x, 32).unwrap();
        party.to_shares(&negative, primes).unwrap();
    });
    case("is_zero, 32 bits", VALUES, Cost::is_zero(n, 32), &|party| {
        drop(party.is_zero(&x, 32).unwrap())
    });
    case("decompose, 32 bits", VALUES, Cost::decompose(n, 32), &|party| {
        drop(party.decompose(&x, 32).unwrap())
    });
    case("and", VALUES, Cost::and(n), &|party| drop(party.and(&bits, &bits).unwrap()));
    case("count", VALUES, Cost::count(n, n), &|party| {
        drop(party.count(&bits, &[VALUES], n, primes).unwrap())
    });
    case("select", VALUES, Cost::select(n, moduli), &|party| {
        drop(party.select(&bits, &x).unwrap())
    });
    case("multiply", FEW, Cost::multiply(FEW as u64, moduli), &|party| {
        drop(party.multiply(&few, &few).unwrap())
    });
    case("multiply_encrypted", VALUES, Cost::multiply_encrypted(n, parameters, primes), &|party| {
        party.multiply_encrypted(key(party), &x, &x).unwrap();
    });
    case("split", CIPHERTEXTS, Cost::split(CIPHERTEXTS as u64, parameters), &|party| {
        let own = if party.side() == Side::Server { CIPHERTEXTS } else { 0 };
        party.split(key(party), 0, CIPHERTEXTS, vec![zero.clone(); own]).unwrap();
    });
    case("join", CIPHERTEXTS, Cost::join(CIPHERTEXTS as u64, parameters), &|party| {
        for slots in x.residues()[0].chunks(parameters.degree()).take(CIPHERTEXTS) {
            party.join(key(party), 0, slots).unwrap();
        }
    });
    criterion.final_summary();
}

fn both<T: Send, U: Send>([first, second]: [T; 2], run: impl Fn(T) -> U + Sync) -> [U; 2] {
    std::thread::scope(|scope| {
        let second = scope.spawn(|| run(second));
        [run(first), second.join().unwrap()]
    })
}

fn measure(criterion: &mut Criterion, name: &str, count: usize, cost: Cost, mut run: impl FnMut()) {
    let (mut group, mut runs) = (criterion.benchmark_group("twoparty"), 0);
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(count as u64));
    SENT.store(0, Ordering::Relaxed);
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|iterations| {
            let start = cpu_time();
            (0..iterations).for_each(|_| run());
            runs += iterations;
            cpu_time() - start
        });
    });
    group.finish();
    if let Some(bytes) = SENT.load(Ordering::Relaxed).checked_div(runs) {
        println!("{count} took {bytes} bytes; expected {cost:?}\n");
    }
}

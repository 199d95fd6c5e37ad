//! SPDZ at secure parameters, with all players in this process.
//!
//! Times are the process's CPU time, so other load on the machine hardly changes them. Sending takes
//! no time here, so the bytes sent are reported instead.

// A benchmark that cannot run should stop.
#![allow(clippy::unwrap_used)]

mod clock;

use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};

use hushmath_spdz::{
    Bytes, Channel, Demand, Field, InputRange, LinkError, LocalChannel, Parameters, Player, Share,
    deal,
};

use self::clock::cpu_time;

/// This many runs fill two batches without a dealer, and six proofs with one.
const RUNS: usize = 12;
const BIDS: usize = 12;
const BID_BITS: u32 = 32;

type Case = fn(&Parameters);

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let cases: [(&str, &[usize], Case); 3] = [
        ("inner product", &[2, 3, 4, 8], inner_product),
        ("x1*x2 + x3", &[4], small_formula),
        ("12 comparisons", &[4], comparisons),
    ];
    for (name, counts, case) in cases {
        for &players in counts {
            let ways =
                [("no", Parameters::without_dealer(players)), ("a", Parameters::new(players))];
            for (dealer, parameters) in ways {
                let name = format!("spdz {name}, {players} players, {dealer} dealer");
                if filter.as_ref().is_none_or(|filter| name.contains(filter)) {
                    println!("{name}");
                    case(&parameters.unwrap());
                }
            }
        }
    }
}

fn inner_product(parameters: &Parameters) {
    let (players, count) = (parameters.players(), RUNS * parameters.triples_per_run());
    let laps = measure(parameters, |me, player, lap| {
        player.preprocess(&Demand::products(count as u64)).unwrap();
        lap();
        let mut counts = vec![0; players];
        counts[..2].fill(count);
        let column: Vec<Field> = (0..counts[me] as u128).map(Field::new).collect();
        let columns = player.input(&counts, &column).unwrap();
        lap();
        let products = player.multiply(&columns[0], &columns[1]).unwrap();
        let sum = products.into_iter().fold(Share::default(), |sum, product| sum + product);
        // Opening the sum also checks the MACs of everything that the products opened.
        let sum = player.open(&[sum]).unwrap();
        lap();
        assert_eq!(sum, [Field::new((0..count as u128).map(|x| x * x).sum())]);
    });
    let (triples, online) = (laps[1], laps[3]);
    let work = (count * players) as f64;
    println!("  {:.2} CPU-seconds per player for the keys", laps[0].seconds / players as f64);
    println!("  {:.0} checked triples per CPU-second and player", work / triples.seconds);
    println!("  {:.0} bytes sent per triple and player", triples.bytes / work);
    println!("  {:.0} checked online products per CPU-second and player", work / online.seconds);
}

fn small_formula(parameters: &Parameters) {
    report(&measure(parameters, |me, player, _| {
        let inputs: Demand = (0..3).map(|owner| Demand::inputs_within(owner, 32)).sum();
        player.preprocess(&(inputs + Demand::outputs(3, 1) + Demand::products(1))).unwrap();
        let ranges =
            [1, 1, 1, 0].map(|count| vec![InputRange::new(Field::ZERO, u32::MAX.into()); count]);
        let mine = vec![Field::new(me as u128 + 2); ranges[me].len()];
        let x = player.input_within(&ranges, &mine).unwrap();
        let result = player.multiply(&x[0], &x[1]).unwrap()[0] + x[2][0];
        assert_eq!(player.output(3, &[result]).unwrap(), (me == 3).then(|| vec![Field::new(10)]));
    }));
}

fn comparisons(parameters: &Parameters) {
    let test = Demand::negative_tests_within(1, BID_BITS);
    println!("  {} triples for each, of {BID_BITS} bits", test.triples + test.bits);
    report(&measure(parameters, |me, player, _| {
        let masks: Demand = (0..4).map(|owner| Demand::inputs(owner, BIDS as u64)).sum();
        player.preprocess(&(masks + Demand::negative_tests_within(BIDS as u64, BID_BITS))).unwrap();
        let counts = [BIDS / 3, BIDS / 3, BIDS / 3, 0];
        let bids = vec![Field::from_i128(me as i128 - 1); counts[me]];
        let bids = player.input(&counts, &bids).unwrap().concat();
        let signs = player.is_negative_within(&bids, &[BID_BITS; BIDS]).unwrap();
        let expected = (0..BIDS).map(|index| Field::new((index < BIDS / 3).into())).collect();
        assert_eq!(player.output(3, &signs).unwrap(), (me == 3).then_some(expected));
    }));
}

fn report(laps: &[Cost]) {
    for (name, Cost { seconds, bytes }) in ["keys", "the rest"].iter().zip(laps) {
        println!("  {name}: {seconds:.2} CPU-seconds and {:.0} MB, over all players", bytes / 1e6);
    }
}

/// The CPU time and the traffic of all players together.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

/// Returns the cost of making the keys, and then that of each part of `play`. A part ends when
/// all players have called the function that `play` is given, or have returned.
fn measure(
    parameters: &Parameters,
    play: impl Fn(usize, &mut Player<Counted<'_>>, &mut dyn FnMut()) + Sync,
) -> Vec<Cost> {
    let players = parameters.players();
    let (sent, barrier) = (AtomicU64::new(0), Barrier::new(players));
    let now = || {
        let seconds = cpu_time().as_secs_f64();
        Cost { seconds, bytes: sent.load(Ordering::Relaxed) as f64 }
    };
    let start = now();
    let packages = parameters.has_dealer().then(|| deal(parameters, &mut rand::rng()).unwrap());
    let run = |me: usize, channel| {
        let mut marks = vec![start];
        let mut lap = || {
            barrier.wait();
            marks.push(now());
            barrier.wait();
        };
        let channel = Counted { channel, sent: &sent };
        let player = match &packages {
            Some(packages) => Player::start(parameters, me, [0; 32], &packages[me], channel),
            None => Player::start_without_dealer(parameters, me, [0; 32], &[0; 32], channel),
        };
        let mut player = player.unwrap();
        lap();
        play(me, &mut player, &mut lap);
        lap();
        marks
    };
    let marks = std::thread::scope(|scope| {
        let channels = LocalChannel::mesh(players).into_iter().enumerate();
        let mut threads: Vec<_> = channels.map(|(me, c)| scope.spawn(move || run(me, c))).collect();
        threads.remove(0).join().unwrap()
    });
    let between =
        |[a, b]: &[Cost; 2]| Cost { seconds: b.seconds - a.seconds, bytes: b.bytes - a.bytes };
    marks.array_windows().map(between).collect()
}

struct Counted<'a> {
    channel: LocalChannel,
    sent: &'a AtomicU64,
}

impl Channel for Counted<'_> {
    fn send(&mut self, to: usize, message: Bytes) -> Result<(), LinkError> {
        self.sent.fetch_add(message.len() as u64, Ordering::Relaxed);
        self.channel.send(to, message)
    }

    fn receive(&mut self, from: usize) -> Result<Bytes, LinkError> {
        self.channel.receive(from)
    }
}

//! Whole exchanges between threads, with and without cheaters, and the arithmetic beneath them.

mod arithmetic;
mod cheating;
mod honest;
pub(crate) mod hooks;
mod lowgear;
mod noise;
mod ranges;
mod refusals;
mod secrecy;
mod wire;

use self::wire::Wire;
use crate::{Demand, Error, Field, LocalChannel, Parameters, Result, Share, deal};

type Player = crate::Player<Wire>;

const SESSION: [u8; 32] = [1; 32];

/// Runs `play` on a thread for each player.
fn on_threads<T: Send>(parameters: &Parameters, play: impl Fn(usize, Wire) -> T + Sync) -> Vec<T> {
    let play = &|me, channel| play(me, Wire::new(channel, parameters.longest_message()));
    std::thread::scope(|scope| {
        let channels = LocalChannel::mesh(parameters.players()).into_iter().enumerate();
        let threads: Vec<_> = channels.map(|(me, c)| scope.spawn(move || play(me, c))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Deals if need be, and has each player `prepare`, start and `play`. Whoever fails must have lost its key.
fn run_with<T: Send>(
    parameters: &Parameters,
    prepare: impl Fn(usize) + Sync,
    play: impl Fn(usize, &mut Player) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let packages = parameters.has_dealer().then(|| deal(parameters, &mut rand::rng()).unwrap());
    on_threads(parameters, |me, wire| {
        prepare(me);
        let mut player = match &packages {
            Some(packages) => Player::start(parameters, me, SESSION, &packages[me], wire)?,
            None => Player::start_without_dealer(parameters, me, SESSION, &[2; 32], wire)?,
        };
        let result = play(me, &mut player);
        assert_eq!(player.has_key(), result.is_ok());
        if result.is_err() {
            assert_eq!(player.open(&[]), Err(Error::KeyDestroyed));
        }
        result
    })
}

fn run<T: Send>(
    players: usize,
    play: impl Fn(usize, &mut Player) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    run_with(&no_dealer(players), |_| (), play)
}

fn run_dealt<T: Send>(
    players: usize,
    play: impl Fn(usize, &mut Player) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    run_with(&insecure(players), |_| (), play)
}

fn no_dealer(players: usize) -> Parameters {
    Parameters::insecure_without_dealer(players).unwrap()
}

fn insecure(players: usize) -> Parameters {
    Parameters::insecure_for_tests(players).unwrap()
}

fn fields(values: &[i128]) -> Vec<Field> {
    values.iter().copied().map(Field::from_i128).collect()
}

/// Shares of values that the first of `players` gives.
fn share(player: &mut Player, me: usize, players: usize, values: &[i128]) -> Result<Vec<Share>> {
    let mut counts = vec![0; players];
    counts[0] = values.len();
    Ok(player.input(&counts, &fields(&values[..counts[me]]))?.remove(0))
}

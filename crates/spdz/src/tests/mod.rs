//! Whole exchanges between threads, with and without cheaters, and the arithmetic beneath them.

mod honest;
pub(crate) mod hooks;

use crate::{Channel, Field, LocalChannel, Parameters, Player, Result, Share, deal};

const SESSION: [u8; 32] = [1; 32];

/// Runs `play` on a thread for each player.
fn on_threads<T: Send>(players: usize, play: impl Fn(usize, LocalChannel) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let (play, channels) = (&play, LocalChannel::mesh(players).into_iter().enumerate());
        let threads: Vec<_> = channels.map(|(me, c)| scope.spawn(move || play(me, c))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Deals, starts every player on the channel that `wrap` makes, and runs `play`. Whoever fails must
/// have lost its key for good.
fn run_over<C: Channel, T: Send>(
    parameters: &Parameters,
    wrap: impl Fn(usize, LocalChannel) -> C + Sync,
    play: impl Fn(usize, &mut Player<C>) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let packages = deal(parameters, &mut rand::rng()).unwrap();
    on_threads(parameters.players(), |me, channel| {
        let mut player = Player::start(parameters, me, SESSION, &packages[me], wrap(me, channel))?;
        let result = play(me, &mut player);
        assert_eq!(player.has_key(), result.is_ok());
        if result.is_err() {
            assert_eq!(player.open(&[]), Err(crate::Error::KeyDestroyed));
        }
        result
    })
}

fn run<T: Send>(
    players: usize,
    play: impl Fn(usize, &mut Player<LocalChannel>) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    run_over(&insecure(players), |_, channel| channel, play)
}

fn insecure(players: usize) -> Parameters {
    Parameters::insecure_for_tests(players).unwrap()
}

fn fields(values: &[i128]) -> Vec<Field> {
    values.iter().copied().map(Field::from_i128).collect()
}

/// Shares of values that the first of `players` gives.
fn share<C: Channel>(
    player: &mut Player<C>,
    me: usize,
    players: usize,
    values: &[Field],
) -> Result<Vec<Share>> {
    let mut counts = vec![0; players];
    counts[0] = values.len();
    Ok(player.input(&counts, &values[..counts[me]])?.remove(0))
}

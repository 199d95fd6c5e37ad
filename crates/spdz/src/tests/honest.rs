//! Players who follow the protocol get the right answers.

use super::*;
use crate::Demand;

const LARGEST: i128 = (Field::MODULUS / 2) as i128;

fn extremes() -> Vec<i128> {
    let sizes = [1, 2, 3, 1 << 63, 1 << 64, (1 << 121) - 1, 1 << 126, LARGEST - 1, LARGEST];
    sizes.into_iter().flat_map(|size| [size, -size]).chain([0]).collect()
}

#[test]
fn four_players_compute_and_compare_at_real_parameters() {
    let parameters = Parameters::new(4).unwrap();
    let inputs = (0..3).map(|owner| Demand::inputs(owner, 1)).sum::<Demand>();
    let demand = inputs + Demand::products(1) + Demand::negative_tests(3) + Demand::outputs(3, 4);
    let play = |me: usize, player: &mut Player<LocalChannel>| {
        player.preprocess(&demand)?;
        let x = player.input(&[1, 1, 1, 0], &fields([&[6][..], &[-7], &[2], &[]][me]))?;
        let mut results = player.is_negative(&x.concat())?;
        results.push(player.multiply(&x[0], &x[1])?[0] + x[2][0]);
        player.output(3, &results)
    };
    let answer = Some(fields(&[0, 1, 0, -40]));
    assert_eq!(run_over(&parameters, |_, c| c, play), [None, None, None, answer].map(Ok));
}

#[test]
fn signs_and_zeros_are_right_across_the_whole_field() {
    let random = (0..120).map(|shift| rand::random::<i128>() >> (shift + 1));
    let values: Vec<i128> = extremes().into_iter().chain(random).collect();
    assert!(values.len() > insecure(3).message_capacity() / 128, "more than one chunk");
    let answers = run(3, |me, player| {
        let shares = share(player, me, 3, &fields(&values))?;
        let (negative, zero) = (player.is_negative(&shares)?, player.is_zero(&shares)?);
        Ok((player.open(&negative)?, player.open(&zero)?))
    });
    let expect =
        |test: fn(i128) -> bool| values.iter().map(|&v| Field::new(test(v).into())).collect();
    assert_eq!(answers, vec![Ok((expect(|v| v < 0), expect(|v| v == 0))); 3]);
}

//! Players who follow the protocol get the right answers, at the cost that was announced.

use super::wire::take_sent;
use super::*;

const LARGEST: i128 = (Field::MODULUS / 2) as i128;

fn extremes() -> Vec<i128> {
    let sizes = [1, 2, 3, 1 << 63, 1 << 64, (1 << 121) - 1, 1 << 126, LARGEST - 1, LARGEST];
    sizes.into_iter().flat_map(|size| [size, -size]).chain([0]).collect()
}

#[test]
fn four_players_compute_and_compare_at_real_parameters() {
    compute_and_compare(&Parameters::without_dealer(4).unwrap());
}

#[test]
fn four_players_do_the_same_with_a_dealer() {
    compute_and_compare(&Parameters::new(4).unwrap());
}

fn compute_and_compare(parameters: &Parameters) {
    let inputs = (0..3).map(|owner| Demand::inputs(owner, 1)).sum::<Demand>();
    let demand = inputs + Demand::products(1) + Demand::negative_tests(3) + Demand::outputs(3, 4);
    let play = |me: usize, player: &mut Player| {
        player.preprocess(&demand)?;
        let x = player.input(&[1, 1, 1, 0], &fields([&[6][..], &[-7], &[2], &[]][me]))?;
        let mut results = player.is_negative(&x.concat())?;
        results.push(player.multiply(&x[0], &x[1])?[0] + x[2][0]);
        let (sent, estimate) = (take_sent().iter().sum::<usize>(), parameters.bytes_sent(&demand));
        assert!((0.9..1.1).contains(&(sent as f64 / estimate as f64)), "{sent} for {estimate}");
        player.output(3, &results)
    };
    let answer = Some(fields(&[0, 1, 0, -40]));
    assert_eq!(run_with(parameters, |_| (), play), [None, None, None, answer].map(Ok));
}

#[test]
fn sixteen_players_multiply_their_numbers_and_find_the_sign() {
    let play = |me: usize, player: &mut Player| {
        let mut factors = player.input(&[1; 16], &fields(&[me as i128 - 20]))?.concat();
        while factors.len() > 1 {
            let (left, right) = factors.split_at(factors.len() / 2);
            factors = player.multiply(left, right)?;
        }
        let sign = player.is_negative(&[-factors[0]])?;
        player.open(&[factors[0], sign[0]])
    };
    for parameters in [no_dealer(16), insecure(16)] {
        let answers = run_with(&parameters, |_| (), play);
        assert_eq!(answers, vec![Ok(fields(&[(-20..-4).product(), 1])); 16]);
    }
}

#[test]
fn arithmetic_is_right_at_the_extremes() {
    let pairs = extremes().into_iter().flat_map(|x| extremes().into_iter().map(move |y| (x, y)));
    let (x, y): (Vec<_>, Vec<_>) = pairs.unzip();
    let (x, y, constant) = (fields(&x), fields(&y), Field::from_i128(-LARGEST));
    let answers = run(2, |me, player| {
        let shares = player.input(&[x.len(); 2], [&x, &y][me])?;
        let products = player.multiply(&shares[0], &shares[1])?;
        let finish = |(&xy, &x): (&Share, &Share)| player.add_constant(xy - x * constant, constant);
        let results: Vec<Share> = products.iter().zip(&shares[0]).map(finish).collect();
        player.output(1, &results)
    });
    let expected = x.iter().zip(&y).map(|(&x, &y)| x * y - x * constant + constant).collect();
    assert_eq!(answers, [Ok(None), Ok(Some(expected))]);
}

#[test]
fn signs_and_zeros_are_right_across_the_whole_field() {
    let random = (1..64).map(|shift| rand::random::<i128>() >> (2 * shift));
    let values: Vec<i128> = extremes().into_iter().chain(random).collect();
    assert!(values.len() > no_dealer(2).message_capacity() / 128, "more than one chunk");
    let answers = run(2, |me, player| {
        let shares = share(player, me, 2, &values)?;
        let (negative, zero) = (player.is_negative(&shares)?, player.is_zero(&shares)?);
        Ok((player.open(&negative)?, player.open(&zero)?))
    });
    let expect =
        |test: fn(i128) -> bool| values.iter().map(|&v| Field::new(test(v).into())).collect();
    assert_eq!(answers, vec![Ok((expect(|v| v < 0), expect(|v| v == 0))); 2]);
}

#[test]
fn lists_longer_than_a_message_are_split_and_empty_ones_are_fine() {
    let values: Vec<i128> = (0..=no_dealer(2).message_capacity() as i128).collect();
    let answers = run(2, |me, player| {
        let none = share(player, me, 2, &[])?;
        assert!(player.multiply(&none, &none)?.is_empty() && player.is_negative(&none)?.is_empty());
        assert_eq!(player.output(0, &none)?, (me == 0).then(Vec::new));
        let shares = share(player, me, 2, &values)?;
        let squares = player.multiply(&shares, &shares)?;
        player.open(&squares)
    });
    let squares: Vec<i128> = values.iter().map(|value| value * value).collect();
    assert_eq!(answers, vec![Ok(fields(&squares)); 2]);
}

#[test]
fn all_zero_is_not_fooled_by_values_that_cancel() {
    let answers = run(3, |me, player| {
        let x = share(player, me, 3, &[0, 0, 5, -5])?;
        [&x[..0], &x[..2], &x[..3], &x[2..]]
            .map(|values| player.all_zero(values))
            .into_iter()
            .collect()
    });
    assert_eq!(answers, vec![Ok(vec![true, true, false, false]); 3]);
}

#[test]
fn a_demand_covers_its_calls_which_then_take_the_stated_rounds() {
    // Exactly two runs of triples, so that a count that is one too low would show.
    let tests = Demand::negative_tests(1) + Demand::zero_tests(1) + Demand::zero_checks(1);
    let products = 1024 - (tests.triples + tests.bits) as usize;
    let demand = tests + Demand::products(products as u64) + Demand::inputs(0, 1024);
    let rounds = run_dealt(2, |me, player| {
        player.preprocess(&demand)?;
        take_sent();
        let rounds = || take_sent().len();
        let x = share(player, me, 2, &[3; 1024])?;
        Ok([
            rounds(),
            player.multiply(&x[..products], &x[..products]).map(|_| rounds())?,
            player.is_negative(&x[..1]).map(|_| rounds())?,
            player.is_zero(&x[..1]).map(|_| rounds())?,
            player.all_zero(&x).map(|_| rounds())?,
        ])
    });
    assert_eq!(rounds, vec![Ok([1, 1, 9, 8, 12]); 2]);
}

#[test]
fn shares_and_mac_keys_are_fresh_even_under_one_dealt_key() {
    let parameters = insecure(3);
    let packages = deal(&parameters, &mut rand::rng()).unwrap();
    let play = |me: usize, wire| {
        let mut player = Player::start(&parameters, me, SESSION, &packages[me], wire).unwrap();
        let zeros = share(&mut player, me, 3, &[0, 0]).unwrap();
        let key = player.add_constant(Share::default(), Field::ONE).mac;
        [key, zeros[0].value, zeros[0].mac, zeros[1].value, zeros[1].mac].map(Field::to_u128)
    };
    let all = [on_threads(&parameters, play), on_threads(&parameters, play)].concat().concat();
    assert_eq!(all.iter().collect::<std::collections::HashSet<_>>().len(), all.len());
}

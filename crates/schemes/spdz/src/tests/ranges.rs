//! Inputs within ranges, and comparisons at the width of their operands.

use super::cheating::{CHEATER, assert_named};
use super::hooks::{Point, cheat_at};
use super::wire::take_sent;
use super::*;
use crate::field::Secrets;
use crate::range::{CHECKED_AT_ONCE, SHORT_LIST};
use crate::zeroize::Zeroizing;
use crate::{Check, InputRange};

fn range(least: i128, most: i128) -> InputRange {
    InputRange::new(Field::from_i128(least), most.abs_diff(least))
}

/// The cheater gives `count` values from 0 to 100, and runs `cheat` first.
fn percentages(parameters: &Parameters, count: usize, cheat: impl Fn() + Sync) -> Vec<Result<()>> {
    let ranges = [3, 0, count].map(|count| vec![range(0, 100); count]);
    let prepare = |me| (me == CHEATER).then(&cheat).unwrap_or_default();
    run_with(parameters, prepare, |me, player| {
        player.input_within(&ranges, &vec![Field::new(100); ranges[me].len()]).map(drop)
    })
}

#[test]
fn every_value_of_a_range_can_be_given() {
    let spans = (0..=17).chain([100]);
    let small = spans.flat_map(|span| (-3..=span - 3).map(move |x| (range(-3, span - 3), x)));
    let largest = (Field::MODULUS / 2) as i128;
    let whole = [-largest, -1, 0, largest].map(|x| (range(-largest, largest), x));
    let (ranges, values): (Vec<_>, Vec<_>) = small.chain(whole).unzip();
    let (ranges, values) = ([ranges, vec![range(5, 9)]], [fields(&values), fields(&[9])]);
    for parameters in [no_dealer(2), insecure(2)] {
        let play = |me: usize, player: &mut Player| {
            let shares = player.input_within(&ranges, &values[me])?;
            player.open(&shares.concat())
        };
        assert_eq!(run_with(&parameters, |_| (), play), vec![Ok(values.concat()); 2]);
    }
}

#[test]
fn no_bits_make_a_value_outside_the_range() {
    for span in [1, 2, 3, 4, 100, 127, 128, Field::MODULUS - 1] {
        let results = run(2, |me, player| {
            cheat_at(Point::Bits, |bits: &mut Secrets| bits.fill(Field::ONE));
            let ranges = [vec![InputRange::new(Field::ZERO, span)], Vec::new()];
            let shares = player.input_within(&ranges, &[Field::ZERO][me..])?;
            player.open(&shares[0])
        });
        assert_eq!(results, vec![Ok(vec![Field::new(span)]); 2]);
    }
}

#[test]
fn an_input_outside_its_range_is_caught() {
    for parameters in [no_dealer(3), insecure(3)] {
        // The longer list is halved twice, and has an odd length both times.
        for count in [1, 75] {
            for index in [0, 7 * count - 1] {
                let one_more = move |bits: &mut Secrets| bits[index] += Field::ONE;
                let results = percentages(&parameters, count, || cheat_at(Point::Bits, one_more));
                assert_named(results, Check::Range);
            }
        }
    }
}

#[test]
fn errors_in_two_bits_do_not_cancel() {
    // 2/5 and -1/5 give b·(b - 1) = -6/25 and 6/25.
    let fifth = Field::new(25).inverse_square_root().unwrap();
    let fifth = if fifth * Field::new(5) == Field::ONE { fifth } else { -fifth };
    let spoil = move |bits: &mut Secrets| bits[..2].copy_from_slice(&[fifth + fifth, -fifth]);
    assert_named(percentages(&no_dealer(3), 1, || cheat_at(Point::Bits, spoil)), Check::Range);
}

#[test]
fn a_wrong_sum_in_a_halving_is_caught() {
    for index in 0..2 {
        let spoil = move |sums: &mut Zeroizing<[Field; 2]>| sums[index] += Field::ONE;
        let results = percentages(&no_dealer(3), SHORT_LIST, || cheat_at(Point::Crossed, spoil));
        assert_named(results, Check::Range);
    }
}

#[test]
fn a_long_input_takes_several_checks_and_few_triples() {
    let count = CHECKED_AT_ONCE / 100 + 1;
    let demand = Demand::inputs_within(0, 100 * count as u64);
    assert!(demand.triples <= 2 * SHORT_LIST as u64);
    let values: Vec<_> = (0..count as u128).map(|value| Field::new(value << 89)).collect();
    let ranges = [vec![range(0, (1 << 100) - 1); count], Vec::new()];
    let results = run(2, |me, player| {
        player.preprocess(&demand)?;
        let shares = player.input_within(&ranges, &values[..ranges[me].len()])?;
        player.open(&shares[0])
    });
    assert_eq!(results, vec![Ok(values); 2]);
}

#[test]
fn a_player_refuses_its_own_value_outside_its_range() {
    let results = run(2, |me, player| {
        take_sent();
        let result =
            player.input_within(&[0, 1].map(|_| vec![range(1, 6)]), &fields(&[[0, 7][me]]));
        assert!(take_sent().is_empty());
        result
    });
    assert!(results.iter().all(|result| matches!(result, Err(Error::Misuse(_)))));
}

#[test]
fn narrow_and_wide_tests_are_right_side_by_side() {
    let edges = |bits: u32| {
        let most = (1 << bits) - 1;
        [0, most, -most, most / 2 + most % 2, -(most / 2), most.min(1), -most.min(1)]
            .map(|x| (x, bits))
    };
    let widths = [0, 1, 2, 3, 6, 17, 32, 33, 63, 64, 65, 120];
    let (values, bits): (Vec<i128>, Vec<_>) = widths.into_iter().flat_map(edges).unzip();
    let answers = run(2, |me, player| {
        let shares = share(player, me, 2, &values)?;
        let negative = player.is_negative_within(&shares, &bits)?;
        let zero = player.is_zero_within(&shares, &bits)?;
        Ok((player.open(&negative)?, player.open(&zero)?))
    });
    let expect =
        |test: fn(i128) -> bool| values.iter().map(|&v| Field::new(test(v).into())).collect();
    assert_eq!(answers, vec![Ok((expect(|v| v < 0), expect(|v| v == 0))); 2]);
}

#[test]
fn a_value_wider_than_was_said_still_gives_a_bit() {
    let results = run(2, |me, player| {
        let shares = share(player, me, 2, &[1 << 9, -3 << 40, 12_345 << 100])?;
        let negative = player.is_negative_within(&shares, &[8; 3])?;
        let zero = player.is_zero_within(&shares, &[8; 3])?;
        player.open(&[negative, zero].concat())
    });
    assert!(results.into_iter().flat_map(Result::unwrap).all(|answer| answer.to_u128() <= 1));
}

#[test]
fn a_comparison_of_32_bits_takes_the_triples_that_its_demand_says() {
    // A difference of two such values, with a bit to spare as a maximum has.
    let test = Demand::negative_tests_within(1, 33);
    let triples = test.triples + test.bits;
    assert!(triples <= 180);
    let run_length = no_dealer(2).triples_per_run() as u64;
    for (spare, makes_more) in [(triples, false), (triples - 1, true)] {
        let results = run(2, |_, player| {
            let zeros = vec![Share::default(); (run_length - spare) as usize];
            player.multiply(&zeros, &zeros)?;
            take_sent();
            player.is_negative_within(&zeros[..1], &[33])?;
            Ok(take_sent().contains(&no_dealer(2).longest_message()))
        });
        assert_eq!(results, vec![Ok(makes_more); 2]);
    }
}

//! Random formulas on random rows: the fast way against the slow one, and both against the bounds.

use num_bigint::BigInt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::{Formula, OperandRange, Term, Unary, estimate, precise};
use crate::decimal::Decimal;
use crate::syntax::{Comparison, Operator};

/// The operands are three numbers, and a flag that says whether the last is present.
const FLAG: usize = 3;

fn slowly(formula: &Formula, row: &[BigInt], decimals: i32) -> Option<BigInt> {
    precise::units(formula, row, decimals, &u64::MAX.into()).unwrap()
}

fn random_range(random: &mut StdRng) -> [i64; 2] {
    let size = *[3, 20, 1000, 1 << 50].choose(random).unwrap();
    let least = *[-size, 0, 1, size / 2].choose(random).unwrap();
    [least, size]
}

fn random_formula(random: &mut StdRng) -> Formula {
    let operand = |index| {
        let present = (index == FLAG - 1).then_some(FLAG);
        Term::Operand { index, scale: random.random_range(0..3), present }
    };
    let mut terms: Vec<Term> = (0..FLAG).map(operand).collect();
    let digits = random.random_range(-30..30).into();
    terms.push(Term::Constant(Decimal::new(digits, random.random_range(0..2))));
    for _ in 0..random.random_range(1..6) {
        let last = terms.len() - 1;
        let [a, b, c] = [(); 3].map(|()| random.random_range(0..=last));
        let (a, b) = if random.random() { (a, last) } else { (last, b) };
        let (power, round) =
            (Unary::Power(random.random_range(0..4)), Unary::Round(random.random_range(-1..3)));
        let unary = [power, round, Unary::Absolute, Unary::Root, Unary::Log, Unary::Exp];
        let arithmetic = [Operator::Add, Operator::Subtract, Operator::Multiply, Operator::Divide];
        let logic = [Operator::And, Operator::Or, Operator::Compare(Comparison::AtMost)];
        terms.push(match random.random_range(0..16) {
            0..6 => Term::Unary(*unary.choose(random).unwrap(), a),
            6..12 => Term::Binary(*arithmetic.choose(random).unwrap(), a, b),
            12 => Term::Binary(*logic.choose(random).unwrap(), a, b),
            13 => Term::Select(c, a, b),
            14 => Term::FirstPresent(vec![a, b]),
            _ => Term::Present(a),
        });
    }
    Formula { terms }
}

/// A value in the range. The ends and the values around zero are the likeliest.
fn random_value(random: &mut StdRng, [least, most]: [i64; 2]) -> BigInt {
    let (small, any) = (random.random_range(-1..=1), random.random_range(least..=most));
    [least, most, small, any, any].choose(random).unwrap().to_owned().clamp(least, most).into()
}

#[test]
fn the_fast_way_agrees_with_the_slow_one_and_both_keep_to_the_analysis() {
    let random = &mut StdRng::seed_from_u64(7);
    let (mut decided, mut undecided, mut missing) = (0, 0, 0);
    for _ in 0..1500 {
        let (formula, decimals) = (random_formula(random), random.random_range(-1..7));
        let ranges = [(); FLAG].map(|()| random_range(random));
        let range = |index: usize, _| {
            let [least, most] = ranges[index].map(BigInt::from);
            OperandRange { least, most, gap: 1.into() }
        };
        let Ok(analysis) = formula.analyse(decimals, range) else { continue };
        for _ in 0..12 {
            let mut row = ranges.map(|range| random_value(random, range)).to_vec();
            row.push(random.random_bool(0.8).into());
            let case = format!("{formula} of {row:?} to {decimals} decimals");
            let slow = slowly(&formula, &row, decimals);
            match estimate::units(&formula, &row, decimals) {
                Ok(fast) => {
                    assert_eq!(fast.map(BigInt::from), slow, "{case}");
                    decided += 1;
                }
                Err(_) => undecided += 1,
            }
            let has_flags = analysis.domain.flags.iter().all(|&flag| row[flag] != BigInt::ZERO);
            let [least, most] = &analysis.units;
            match slow {
                Some(units) => assert!(has_flags && (least..=most).contains(&&units), "{case}"),
                None => {
                    assert!(!has_flags || !analysis.domain.is_complete, "{case}");
                    missing += 1;
                }
            }
        }
    }
    assert!(missing > 500 && undecided > 100, "{missing} missing, {undecided} undecided");
    assert!(decided > 10 * undecided, "{decided} decided, {undecided} undecided");
}

#[test]
fn the_fast_way_declines_what_a_float_would_round_wrongly() {
    let of = |unary| Formula {
        terms: vec![Term::Operand { index: 0, scale: 20, present: None }, Term::Unary(unary, 0)],
    };
    // These are e^0.5, log(2.5) and 2.5^2, cut off after 20 decimals.
    for (unary, digits, below) in [
        (Unary::Log, 164872127070012814684i128, 0),
        (Unary::Exp, 91629073187415506518, 2),
        (Unary::Root, 624999999999999999999, 2),
    ] {
        for (digits, expected) in [(digits, below), (digits + 2, below + 1)] {
            let row = [digits.into()];
            assert!(estimate::units(&of(unary), &row, 0).is_err());
            assert_eq!(slowly(&of(unary), &row, 0), Some(expected.into()));
        }
    }
}

//! Random expressions that are well formed by construction.

mod aggregate;
mod by_key;
mod categories;
mod conditions;
mod dates;
mod finished;
mod matrix;
mod rounding;
mod rows;
mod study;

use std::rc::Rc;

use rand::prelude::*;

use self::aggregate::{By, Family};
use crate::expression::Expression::{self, Call, Column, Number, Power, Prefix};
use crate::parties::{Parties, pick};

pub(crate) struct Generator<'a> {
    pub random: &'a mut StdRng,
    pub parties: &'a Parties,
    /// Whether values of different parties may be compared.
    pub compares: bool,
    pub lets: Vec<(Setting, Rc<Expression>)>,
    pub family: Option<Family>,
}

/// Where an expression is to stand.
#[derive(Clone, PartialEq)]
pub(crate) struct Setting {
    frame: Frame,
    /// The parties whose totals it may use.
    sources: Vec<usize>,
}

/// What an expression has a value for.
#[derive(Clone, PartialEq)]
enum Frame {
    Scalar,
    /// Each row of some paired parties.
    Rows(Vec<usize>),
    /// Each row of several parties end to end, with single numbers where there is no party.
    Stack(Vec<Option<usize>>),
    /// Each row of some parties end to end, with the row of its key at some other parties.
    Beside(Vec<usize>, Vec<usize>),
    /// Each row of a party that pairs with others only through `by = key`.
    Unpaired(usize),
    /// Each label of `grade`.
    Grades,
    /// `false` and `true`.
    Truths,
    /// Each combination of those two, with either outermost.
    Nested,
}

const ARITHMETIC: &[&str] = &["+", "-", "*"];
const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];

impl Setting {
    fn with(&self, frame: Frame) -> Setting {
        Setting { frame, sources: self.sources.clone() }
    }

    /// The same rows, with no totals.
    fn bare(&self) -> Setting {
        Setting { frame: self.frame.clone(), sources: Vec::new() }
    }

    /// The `by` of the aggregates that stand here, unless it is a setting of rows.
    fn by(&self) -> Option<By> {
        match self.frame {
            Frame::Scalar => Some(By::Nothing),
            Frame::Grades => Some(By::Grade),
            Frame::Truths => Some(By::Condition),
            Frame::Nested => Some(By::GradeAndCondition),
            _ => None,
        }
    }
}

impl Generator<'_> {
    pub(crate) fn output(&mut self) -> Expression {
        let everyone = self.totals();
        if self.parties.min_count > 1 && self.roll(2) == 0 {
            return self.family_member();
        }
        if self.roll(5) == 0 {
            return self.study_output();
        }
        if self.parties.by_key {
            return self.aggregated_output(&everyone);
        }
        let setting = match self.roll(4) {
            0 => self.rows(&everyone),
            1 => everyone.with(Frame::Grades),
            _ => everyone.clone(),
        };
        let size = self.random.random_range(1..=3);
        match self.roll(20) {
            0..6 => self.secret(&setting, size),
            6 => self.condition(&setting, size),
            7..10 => {
                // `round` comes last, since on one party's columns it gives no finished value.
                let value = self.finished(&setting, size - 1);
                if self.roll(4) == 0 { self.round(value) } else { value }
            }
            10 => self.irrational(&everyone),
            11 => {
                let by = self.pick(&[By::Nothing, By::Nothing, By::Nothing, By::Anything]);
                let fit = self.aggregate("linreg", &everyone, by, 0);
                if self.roll(3) == 0 { fit.infix("*", self.secret(&everyone, 0)) } else { fit }
            }
            12 | 13 => {
                let functions = ["sum", "count", "mean", "var", "dot", "min", "max", "argmax"];
                let function = self.pick(&functions);
                self.aggregate(function, &everyone, By::Anything, size - 1)
            }
            14 | 15 => self.matrix(&everyone),
            16 | 17 => {
                let function = self.pick(&["median", "quantile"]);
                let by = self.pick(&[By::Nothing, By::Nothing, By::Anything]);
                self.aggregate(function, &everyone, by, size - 1)
            }
            _ => self.about_missing_cells(&everyone, size),
        }
    }

    fn secret(&mut self, setting: &Setting, size: u32) -> Expression {
        let known: Vec<_> = (0..self.lets.len()).filter(|&i| self.lets[i].0 == *setting).collect();
        if !known.is_empty() && self.roll(6) == 0 {
            let index = self.pick(&known);
            return Expression::Let(index, Rc::clone(&self.lets[index].1));
        }
        let Some(less) = size.checked_sub(1) else { return self.leaf(setting, 0) };
        let expression = match self.roll(if self.parties.by_key { 24 } else { 18 }) {
            18.. => self.about_presence(setting, less),
            17 if setting.by().is_none() => self.rounded(setting),
            16 => self.days_between(setting, less),
            0..7 => {
                let [left, right] = self.pair(setting, less);
                left.infix(self.pick(ARITHMETIC), right)
            }
            7 => Prefix("-", self.secret(setting, less).into()),
            8 => Power(self.secret(setting, less).into(), self.pick(&[0, 1, 2, 2, 3])),
            9 => {
                let setting = self.comparable(setting);
                self.secret(&setting, less).inside("abs")
            }
            10 => {
                let ([then, otherwise], condition) =
                    (self.pair(setting, less), self.condition(setting, less));
                Call("if", vec![condition, then, otherwise])
            }
            11 => self.condition(setting, less),
            12 => Call("poly", vec![self.coefficients(setting), self.secret(setting, 0)]),
            _ => self.leaf(setting, less),
        };
        if self.roll(8) != 0 {
            return expression;
        }
        let shared = Rc::new(expression);
        self.lets.push((setting.clone(), Rc::clone(&shared)));
        Expression::Let(self.lets.len() - 1, shared)
    }

    /// Two operands, of which one may be a single number.
    fn pair(&mut self, setting: &Setting, size: u32) -> [Expression; 2] {
        let other = match self.roll(6) {
            0 => self.literal(),
            1 => self.secret(&setting.with(Frame::Scalar), size.saturating_sub(1)),
            2 | 3 if setting.frame == Frame::Nested => {
                let one_level = setting.with(self.pick(&[Frame::Grades, Frame::Truths]));
                self.secret(&one_level, size)
            }
            _ => self.secret(setting, size),
        };
        let mut pair = [self.secret(setting, size), other];
        pair.shuffle(self.random);
        pair
    }

    fn leaf(&mut self, setting: &Setting, size: u32) -> Expression {
        let functions =
            ["sum", "sum", "sum", "count", "dot", "min", "max", "argmin", "argmax", "median"];
        let (function, name) = (self.pick(&functions), self.pick(&["x", "x", "y", "y", "flag"]));
        // A row's number would tell which keys matched.
        let function =
            if self.parties.by_key { function.trim_start_matches("arg") } else { function };
        match &setting.frame {
            Frame::Scalar if setting.sources.is_empty() => self.literal(),
            Frame::Scalar | Frame::Grades | Frame::Truths | Frame::Nested => {
                self.aggregate(function, setting, setting.by().unwrap(), size)
            }
            Frame::Rows(_) | Frame::Beside(..) | Frame::Unpaired(_) => self.column(setting, name),
            Frame::Stack(_) if self.parties.by_key => self.column(setting, name),
            Frame::Stack(parts) if !parts.contains(&None) && self.roll(2) == 0 => {
                self.column(setting, name)
            }
            Frame::Stack(parts) => {
                let part = |part: &Option<usize>| {
                    let Some(party) = *part else {
                        return self.secret(&setting.with(Frame::Scalar), 0);
                    };
                    let (own, paired) = (Column(Some(party), name), self.paired(setting));
                    if !paired.contains(&party) || self.roll(3) != 0 {
                        return own;
                    }
                    own.infix(self.pick(ARITHMETIC), Column(Some(self.pick(&paired)), "y"))
                };
                Call("concat", parts.iter().map(part).collect())
            }
        }
    }

    fn literal(&mut self) -> Expression {
        let (digits, scale) =
            self.pick(&[(0, 0), (1, 0), (1, 0), (2, 0), (3, 0), (100, 0), (5, 1), (250, 2)]);
        if self.roll(4) == 0 {
            Prefix("-", Number(digits, scale).into())
        } else {
            Number(digits, scale)
        }
    }

    /// A single number, from any of the parties.
    fn totals(&self) -> Setting {
        Setting { frame: Frame::Scalar, sources: self.everyone() }
    }

    fn everyone(&self) -> Vec<usize> {
        (0..self.parties.list.len()).collect()
    }

    fn roll(&mut self, sides: u32) -> u32 {
        self.random.random_range(0..sides)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(self.random, choices)
    }
}

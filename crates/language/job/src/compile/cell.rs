//! Operators on one cell at a time.

use std::rc::Rc;

use num_traits::{Signed, ToPrimitive};

use super::category::Labels;
use super::date::Date;
use super::lineage::Lineage;
use super::presence::Presence;
use super::{Compiler, Value};
use crate::decimal::{Decimal, power_of_ten};
use crate::error::{Checked, Fault, Span};
use crate::finish::{Step, StepId};
use crate::graph::NodeId;
use crate::shape::Shaped;
use crate::syntax::{Comparison, Operator};

/// One element of a value at compile time. In a column, one cell stands for all of a party's rows.
#[derive(Clone, Debug)]
pub(super) enum Cell {
    /// A number that the parties or the joint step compute. Constants are of this kind too.
    Secret(Secret),
    Category(Category),
    Date(Date),
    /// A label in quotes, with which a category is compared.
    Label(Rc<str>),
    /// A number that the receiver computes in the clear.
    Finished(StepId),
}

/// The number `value / 10^scale` where it is present. Elsewhere `value` means nothing, and must
/// not be revealed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Secret {
    pub value: NodeId,
    pub scale: u32,
    pub present: Presence,
}

/// An index into some labels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Category {
    pub code: NodeId,
    pub present: NodeId,
    pub labels: Labels,
    pub lineage: Lineage,
}

impl Category {
    pub(super) fn presence(self) -> Presence {
        Presence::of(self.present).with(self.lineage)
    }
}

impl Cell {
    pub(super) fn whole(value: NodeId) -> Cell {
        Cell::Secret(Secret { value, scale: 0, present: Presence::ALWAYS })
    }

    /// The number in a secret cell, which for a date counts days.
    pub(super) fn number(&self) -> Option<Secret> {
        match *self {
            Cell::Secret(secret) | Cell::Date(Date { days: secret, .. }) => Some(secret),
            _ => None,
        }
    }

    /// The rows that have a value, unless the cell is a label or finished.
    pub(super) fn presence(&self) -> Option<Presence> {
        match self {
            Cell::Category(category) => Some(category.presence()),
            _ => self.number().map(|secret| secret.present),
        }
    }
}

impl Compiler<'_> {
    pub(super) fn constant(&mut self, number: Decimal) -> Cell {
        Cell::Secret(Secret {
            value: self.graph.constant(number.digits),
            scale: number.scale,
            present: Presence::ALWAYS,
        })
    }

    pub(super) fn subtract(&mut self, a: &Cell, b: &Cell) -> Checked<Cell> {
        self.binary(Operator::Subtract, a, b)
    }

    pub(super) fn binary(&mut self, operator: Operator, a: &Cell, b: &Cell) -> Checked<Cell> {
        if matches!(operator, Operator::And | Operator::Or) {
            self.check_condition(a)?;
            self.check_condition(b)?;
        }
        match (operator, a, b) {
            (_, Cell::Date(_), _) | (_, _, Cell::Date(_)) => self.date_binary(operator, a, b),
            (
                Operator::Compare(test @ (Comparison::Equal | Comparison::Unequal)),
                Cell::Category(category),
                other,
            )
            | (
                Operator::Compare(test @ (Comparison::Equal | Comparison::Unequal)),
                other,
                Cell::Category(category),
            ) => self.compare_category(test, *category, other),
            (Operator::Divide, ..) => self.divide(a, b),
            (_, Cell::Finished(_), _) | (_, _, Cell::Finished(_)) => {
                // From a sum or product and its finished operand, the receiver could work out a
                // secret total anyway. A condition would show far less than its operands.
                let arithmetic =
                    matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply);
                let (a, b) =
                    (self.clear_operand(a, arithmetic)?, self.clear_operand(b, arithmetic)?);
                self.step(Step::Binary(operator, a, b)).map(Cell::Finished)
            }
            _ => self.secret_binary(operator, self.secret(a)?, self.secret(b)?).map(Cell::Secret),
        }
    }

    pub(super) fn secret_binary(
        &mut self,
        operator: Operator,
        a: Secret,
        b: Secret,
    ) -> Checked<Secret> {
        if matches!(operator, Operator::And | Operator::Or) {
            return Ok(self.and_or(operator, a, b));
        }
        let present = self.all_present(&[a.present, b.present]);
        if operator == Operator::Multiply {
            let scale = self.check_scale(u64::from(a.scale + b.scale))?;
            return Ok(Secret { value: self.graph.multiply(a.value, b.value), scale, present });
        }
        let scale = a.scale.max(b.scale);
        let (a, b) = (self.rescale(a, scale), self.rescale(b, scale));
        let (value, scale) = match operator {
            Operator::Compare(comparison) => (self.compare(comparison, a, b), 0),
            Operator::Subtract => (self.graph.subtract(a, b), scale),
            _ => (self.graph.add(a, b), scale),
        };
        Ok(Secret { value, scale, present })
    }

    fn compare(&mut self, comparison: Comparison, a: NodeId, b: NodeId) -> NodeId {
        let holds = match comparison {
            Comparison::Less | Comparison::AtLeast => self.graph.less(a, b),
            Comparison::Greater | Comparison::AtMost => self.graph.less(b, a),
            Comparison::Equal | Comparison::Unequal => self.graph.equal(a, b),
        };
        let negated =
            matches!(comparison, Comparison::AtLeast | Comparison::AtMost | Comparison::Unequal);
        if negated { self.graph.not(holds) } else { holds }
    }

    /// Adds many cells at once, which for secrets costs less planning than one by one.
    pub(super) fn add_cells(&mut self, cells: &[Cell]) -> Checked<Cell> {
        if cells.iter().any(|cell| matches!(cell, Cell::Finished(_))) {
            return cells.iter().try_fold(Cell::whole(NodeId::ZERO), |sum, cell| {
                self.binary(Operator::Add, &sum, cell)
            });
        }
        let secrets = cells.iter().map(|cell| self.secret(cell)).collect::<Checked<Vec<_>>>()?;
        let scale = secrets.iter().map(|secret| secret.scale).max().unwrap_or(0);
        let values: Vec<NodeId> =
            secrets.iter().map(|&secret| self.rescale(secret, scale)).collect();
        let present =
            self.all_present(&secrets.iter().map(|secret| secret.present).collect::<Vec<_>>());
        Ok(Cell::Secret(Secret { value: self.graph.add_all(values), scale, present }))
    }

    fn divide(&mut self, a: &Cell, b: &Cell) -> Checked<Cell> {
        if let (Some(a), Some(b)) = (self.as_constant(a), self.as_constant(b)) {
            self.spend((a.digits.bits() + b.digits.bits()) / 2 + u64::from(a.scale + b.scale))?;
            let quotient = Decimal::from_fraction(
                &(a.digits * power_of_ten(b.scale)),
                &(b.digits * power_of_ten(a.scale)),
            );
            if let Some(quotient) = quotient {
                self.check_scale(quotient.scale.into())?;
                return Ok(self.constant(quotient));
            }
        }
        let (a, b) = (self.reveal(a)?, self.reveal(b)?);
        self.step(Step::Binary(Operator::Divide, a, b)).map(Cell::Finished)
    }

    pub(super) fn exponent(&self, value: &Value, span: Span) -> Checked<u32> {
        match self.scalar_constant(value) {
            Some(number) if number.scale == 0 && !number.digits.is_negative() => {
                number.digits.to_u32().ok_or_else(|| {
                    span.fault(
                        format!("this exponent passes the limit of {}", u32::MAX),
                        "lower it",
                    )
                })
            }
            _ => Err(span.fault(
                "an exponent must be a constant whole number, 0 or more",
                "write a negative power as `1 / x^2`, a root as `sqrt(x)`, and any other as `exp(y * log(x))`",
            )),
        }
    }

    pub(super) fn power(&mut self, base: &Cell, exponent: u32) -> Checked<Cell> {
        if let Cell::Finished(step) = base {
            return self.step(Step::Power(*step, exponent)).map(Cell::Finished);
        }
        let Secret { value, scale, present } = self.secret(base)?;
        let value = self.graph.product(vec![(value, exponent.into())]);
        self.within_limits()?;
        let scale = self.check_scale(u64::from(scale) * u64::from(exponent))?;
        Ok(Cell::Secret(Secret { value, scale, present }))
    }

    pub(super) fn absolute(&mut self, cell: &Cell) -> Checked<Cell> {
        if let Cell::Finished(step) = cell {
            return self.step(Step::Absolute(*step)).map(Cell::Finished);
        }
        let secret = self.secret(cell)?;
        Ok(Cell::Secret(Secret { value: self.graph.absolute(secret.value), ..secret }))
    }

    /// Compiles `if(condition, then, otherwise)`.
    pub(super) fn choose(
        &mut self,
        condition: &Cell,
        then: &Cell,
        otherwise: &Cell,
    ) -> Checked<Cell> {
        self.check_condition(condition)?;
        if let Some((range, days)) = self.as_days([then, otherwise])? {
            let chosen = self.choose(condition, &days[0], &days[1])?;
            return self.dated(&chosen, range);
        }
        let cells = [condition, then, otherwise];
        if cells.iter().any(|cell| matches!(cell, Cell::Finished(_))) {
            let [condition, then, otherwise] = cells.map(|cell| self.clear_operand(cell, false));
            return self.step(Step::Select(condition?, then?, otherwise?)).map(Cell::Finished);
        }
        let (condition, then, otherwise) =
            (self.secret(condition)?, self.secret(then)?, self.secret(otherwise)?);
        let scale = then.scale.max(otherwise.scale);
        let present = self.branch_present(condition, then.present, otherwise.present);
        let (then, otherwise) = (self.rescale(then, scale), self.rescale(otherwise, scale));
        Ok(Cell::Secret(Secret {
            value: self.graph.select(condition.value, then, otherwise),
            scale,
            present,
        }))
    }

    pub(super) fn check_condition(&self, cell: &Cell) -> Checked<()> {
        let fits = match cell {
            Cell::Finished(step) => self.finish.is_condition(*step),
            _ => self
                .secret(cell)
                .map(|secret| secret.scale == 0 && self.graph.bounds(secret.value).within(0, 1))?,
        };
        if fits {
            Ok(())
        } else {
            Err(self.fault("this needs a condition, which is 0 or 1", "compare it, as in `x > 0`"))
        }
    }

    pub(super) fn secret(&self, cell: &Cell) -> Checked<Secret> {
        match cell {
            Cell::Secret(secret) => Ok(*secret),
            Cell::Finished(_) => Err(self.secret_after_clear()),
            Cell::Category(category) => Err(self.fault(
                "a category is not a number",
                match self.derived.get(category.labels).is_some_and(|made| made.intervals.is_some()) {
                    true => "`cut`, `year` and `month` give labels, for `by =` and `==`; compare or subtract the values themselves, as in `d >= date('2024-01-01')`",
                    false => "compare it with a label, as in party.team == 'sales', or group with `by =`",
                },
            )),
            Cell::Date(_) => Err(self.fault(
                "a date is not a number",
                "subtract another to get days, as in `d - date('2024-01-01')`, or group with `year(d)` or `month(d)`",
            )),
            Cell::Label(_) => {
                Err(self
                    .fault("a label is not a number", "compare it with a category, using == or !=; to make groups, write `by = condition` or `by = cut(x, [40, 65])`"))
            }
        }
    }

    pub(super) fn secret_after_clear(&self) -> Fault {
        self.fault(
            "a secret step cannot follow `/`, `sqrt`, `mean` or another value that the receiver finishes in the clear",
            "divide last, as in `sum(x) / 2`, multiply out, as in `x * count(y) - sum(y)`, or round a formula in one party's own columns, as in `round(a.x / a.y, 6)`",
        )
    }

    /// The node of the same number with `scale` decimals, which must not be fewer than it has.
    pub(super) fn rescale(&mut self, secret: Secret, scale: u32) -> NodeId {
        self.graph.scale(secret.value, power_of_ten(scale - secret.scale))
    }

    /// The number that a value is, if it is a single constant.
    pub(super) fn scalar_constant(&self, value: &Value) -> Option<Decimal> {
        if let Shaped::Scalar(cell) = value { self.as_constant(cell) } else { None }
    }

    pub(super) fn as_constant(&self, cell: &Cell) -> Option<Decimal> {
        match *cell {
            Cell::Secret(Secret { value, scale, present: Presence::ALWAYS }) => {
                Some(Decimal::new(self.graph.as_constant(value)?.clone(), scale))
            }
            _ => None,
        }
    }
}

//! The rows and cells of an aggregate, and which of the cells are shown.

use std::collections::BTreeSet;

use num_rational::BigRational;
use num_traits::Zero;

use super::Direct;
use super::answer::{Answer, Cell, row_wise, truth};
use crate::expression::Expression;
use crate::features::Corner;
use crate::labels::Grouping;
use crate::rows::{Named, Row, key_count};
use crate::withhold::{Group, Selection, Verdict, conjuncts};

/// The operands of an aggregate, side by side: its arguments, its `where`, and its `by` columns.
struct Operands<'a> {
    function: &'static str,
    arguments: &'a [Expression],
    filter: Option<&'a Expression>,
    by: &'a [Expression],
    rows: Vec<(Row, Vec<Cell>)>,
}

/// An operand that splits the rows into cells.
struct Split {
    operand: usize,
    grouping: Grouping,
}

impl Direct<'_> {
    pub(super) fn over_rows(
        &mut self,
        function: &'static str,
        arguments: &[Expression],
        filter: Option<&Expression>,
        by: Option<&Expression>,
    ) -> Answer {
        let (before, by) = (self.met.verdicts.len(), by.map_or(&[][..], Expression::items));
        let mut operands = Operands { function, arguments, filter, by, rows: Vec::new() };
        let named = Named::by(operands.all().filter(|_| self.parties.by_key), &self.parties.list);
        operands.rows = self.side_by_side(&operands, &named);
        let has_withheld_operand = self.withheld_since(before);
        let splits = self.splits(&operands);
        let selection = self.selection(&operands, &named, &splits);

        let mut verdicts = selection.verdicts(self.job.iter(), self.min_count);
        if has_withheld_operand {
            verdicts.fill(Verdict::Small);
        } else if selection.is_covered() {
            self.note(&selection, &verdicts);
        }
        if function == "lm"
            && verdicts.iter().all(|verdict| *verdict == Verdict::Shown)
            && operands.may_have_a_small_side(&selection.cells[0], self.min_count)
        {
            self.met.verdicts.push(Verdict::Undecided);
        }
        let is_whole = ["ttest", "chisq", "lm"].contains(&function);
        let is_shown = |verdict: &Verdict| *verdict == Verdict::Shown;
        let shows =
            if is_whole { verdicts.iter().all(is_shown) } else { verdicts.iter().any(is_shown) };
        if shows {
            self.met.pairings.extend(named.pairings());
            self.met.paired_concatenation |= named.pairs_a_concatenation();
        }
        let cells = &selection.cells;
        let answer = match function {
            _ if is_whole && !shows => Answer::Scalar(Cell::Withheld),
            "ttest" => self.welch([0, 1].map(|index| operands.numbers(&cells[index], 0))),
            "chisq" => {
                let counts: Vec<usize> = cells.iter().map(|cell| cell.rows.len()).collect();
                self.pearson(counts.chunks(splits[1].grouping.labels.len()).collect())
            }
            "lm" => self.model(&operands.numbers(&cells[0], 0), operands.terms(&cells[0], &splits)),
            _ => {
                let mut answers =
                    cells.iter().zip(&verdicts).map(|(cell, verdict)| match verdict {
                        Verdict::Shown => self.of_cell(&operands, cell),
                        _ => Answer::Scalar(Cell::Withheld),
                    });
                nested(&splits, &mut answers)
            }
        };
        self.met.selections.push(selection);
        answer
    }

    fn side_by_side(&mut self, operands: &Operands, named: &Named) -> Vec<(Row, Vec<Cell>)> {
        let columns: Vec<_> =
            operands.all().map(|operand| self.over(named.rows(), operand)).collect();
        self.meet(Corner::NestedArgument, columns[0].levels() > 1);
        let mut rows = Vec::new();
        row_wise(&columns, &mut |cells| {
            rows.push(cells.to_vec());
            Cell::Missing
        });
        let numbered = || (0..rows.len() as u32).map(|key| Row { part: 0, key, nth: 0 }).collect();
        let names: Vec<Row> = named.rows().unwrap_or_else(numbered);
        assert_eq!(names.len(), rows.len());
        names.into_iter().zip(rows).collect()
    }

    fn splits(&self, operands: &Operands) -> Vec<Split> {
        let first_by = operands.all().count() - operands.by.len();
        let splits = |(index, operand): &(usize, &Expression)| match operands.function {
            "chisq" => *index < 2,
            "lm" => {
                (1..operands.arguments.len()).contains(index)
                    && (operand.is_category() || matches!(operand, Expression::Column(_, "flag")))
            }
            _ => *index >= first_by,
        };
        let split = |(operand, column): (usize, &Expression)| Split {
            operand,
            grouping: Grouping::new(column, self.parties),
        };
        operands.all().enumerate().filter(splits).map(split).collect()
    }

    fn selection(&mut self, operands: &Operands, named: &Named, splits: &[Split]) -> Selection {
        let Operands { function, arguments, filter, ref rows, .. } = *operands;
        let supports = self.supports(named, if function == "count" { &[] } else { arguments });
        let group = |labels: Vec<(&Split, &String)>| {
            let counts = |row: &[Cell]| {
                !row.contains(&Cell::Missing)
                    && (filter.is_none() || row[arguments.len()].holds() == Some(true))
                    && labels.iter().all(|(split, label)| row[split.operand].label() == Some(label))
            };
            let kept = rows.iter().filter(|(_, row)| counts(row));
            let rows: BTreeSet<Row> = kept.map(|(name, _)| *name).collect();
            let passes = |row: &&Row| supports.iter().all(|support| support.contains(row));
            let labels = labels.iter().map(|&(_, label)| label.clone());
            let passing = rows.iter().filter(passes).copied().collect();
            Group { labels: labels.collect(), passing, rows }
        };
        let mut cells = vec![Vec::new()];
        for split in splits {
            let labels = split.grouping.labels.iter().map(|label| vec![(split, label)]);
            if function == "lm" {
                // A model has all its rows, and then those of each label on its own.
                cells.extend(labels);
            } else {
                let inner =
                    |outer: Vec<_>| labels.clone().map(move |label| [&outer[..], &label].concat());
                cells = cells.into_iter().flat_map(inner).collect();
            }
        }
        let argument = arguments[0].resolved();
        let has_flag_by_key = matches!(argument, Expression::PerKey { filter: Some(filter), .. } if matches!(**filter, Expression::Column(..)));
        Selection {
            function,
            argument: arguments[0].to_string(),
            values: rows.iter().map(|(name, row)| (*name, row[0].clone())).collect(),
            has_parts: named.has_parts(),
            shares_keys: self.parties.are_joined() && named.pairs_a_concatenation(),
            filters_by_key: operands.all().any(|operand| !operand.filtered_by_key().is_empty()),
            is_by_key: matches!(argument, Expression::PerKey { function: "sum" | "count", .. }),
            adds_filtered_keys: ["sum", "mean"].contains(&function)
                && has_flag_by_key
                && rows.iter().any(|(_, row)| row[0].number().is_some_and(|x| !x.is_zero())),
            repeats_keys: rows.iter().any(|(row, _)| row.nth > 0),
            is_joined: self.parties.are_joined() && !named.pairings().is_empty(),
            conditions: filter.map(conjuncts).unwrap_or_default(),
            by: splits.iter().map(|split| split.grouping.clone()).collect(),
            cells: cells.into_iter().map(group).collect(),
        }
    }

    /// For each value by key in `arguments` that has a `where`, the keys with a row that passes it.
    fn supports(&mut self, named: &Named, arguments: &[Expression]) -> Vec<BTreeSet<Row>> {
        let mut supports = Vec::new();
        for filtered in arguments.iter().flat_map(Expression::filtered_by_key) {
            let Expression::PerKey { party, argument, filter, .. } = filtered.clone() else {
                continue;
            };
            let count = Expression::PerKey { party, function: "count", argument, filter };
            let counts = self.over(named.rows(), &count).cells();
            let rows = named.rows().into_iter().flatten().zip(counts);
            let passing = rows.filter(|(_, count)| count.number().is_some_and(|n| !n.is_zero()));
            supports.push(passing.map(|(row, _)| row).collect());
        }
        supports
    }

    /// Records the verdicts on an aggregate that `min_count` covers.
    fn note(&mut self, selection: &Selection, verdicts: &[Verdict]) {
        self.met.verdicts.extend(verdicts);
        let [has_small, has_subtracted] =
            [Verdict::Small, Verdict::Subtracted].map(|verdict| verdicts.contains(&verdict));
        let is_plain = selection.conditions.is_empty() && selection.by.is_empty();
        self.met.small_join |= has_small && is_plain && selection.is_joined;
        self.met.few_keys |= selection
            .cells
            .iter()
            .any(|cell| (key_count(&cell.rows) + 1..=cell.rows.len()).contains(&self.min_count));
        let function = selection.function;
        // Whether some verdict is owed to the outer aggregates that have such a `by` column.
        let is_owed_to = |is_such: &dyn Fn(&Grouping) -> bool| {
            let others = self.job.iter().filter(|outer| !outer.by.iter().any(is_such));
            has_subtracted && selection.verdicts(others, self.min_count) != verdicts
        };
        let from_nested = selection.by.len() > 1 && is_owed_to(&|_| true);
        let from_bands = is_owed_to(&|outer| !selection.by.iter().any(|own| own.is(outer)));
        self.meet(Corner::SubtractedFromNested, from_nested);
        self.meet(Corner::SubtractedFromBands, from_bands);
        self.meet(Corner::SubtractedTest, has_subtracted && !has_small && function == "ttest");
        self.meet(
            Corner::RareLabel,
            has_small && function == "lm" && verdicts[0] == Verdict::Shown,
        );
    }

    fn of_cell(&mut self, operands: &Operands, cell: &Group) -> Answer {
        let columns: Vec<_> =
            (0..operands.arguments.len()).map(|index| operands.numbers(cell, index)).collect();
        let positions: Vec<_> = operands.within(cell).map(|(position, _)| position).collect();
        let answer = self.aggregate(operands.function, &columns, &positions);
        let is_fraction = answer.leaves()[0].number().is_some_and(|day| !day.is_integer());
        self.meet(Corner::BetweenDays, operands.arguments[0].is_date() && is_fraction);
        answer
    }
}

impl<'a> Operands<'a> {
    fn all(&self) -> impl Iterator<Item = &'a Expression> {
        self.arguments.iter().chain(self.filter).chain(self.by)
    }

    /// The rows of a cell, each with its number among all rows.
    fn within(&self, cell: &Group) -> impl Iterator<Item = (u32, &[Cell])> {
        let kept = (1..).zip(&self.rows).filter(|(_, (name, _))| cell.rows.contains(name));
        kept.map(|(position, (_, row))| (position, &row[..]))
    }

    fn numbers(&self, cell: &Group, operand: usize) -> Vec<BigRational> {
        // `count` takes a category too, and needs no more than some number for each row.
        let number = |row: &[Cell]| row[operand].number().cloned().unwrap_or_default();
        self.within(cell).map(|(_, row)| number(row)).collect()
    }

    /// Whether a predictor has only 0 and 1, and too few of either. Then the model is withheld
    /// if the planner's bounds make that predictor a condition, and not a constant.
    fn may_have_a_small_side(&self, cell: &Group, min_count: usize) -> bool {
        let numeric =
            (1..self.arguments.len()).filter(|&index| !self.arguments[index].is_category());
        numeric.map(|index| self.numbers(cell, index)).any(|x| {
            let sides = [false, true].map(|side| x.iter().filter(|x| **x == truth(side)).count());
            min_count > 1 && sides[0] + sides[1] == x.len() && sides[0].min(sides[1]) < min_count
        })
    }

    /// The name and column of each term of a model, other than its intercept.
    fn terms(&self, cell: &Group, categories: &[Split]) -> Vec<(String, Vec<BigRational>)> {
        let mut terms = Vec::new();
        for (index, predictor) in self.arguments.iter().enumerate().skip(1) {
            let category = categories.iter().find(|split| split.operand == index);
            let Some(category) = category.filter(|_| predictor.is_category()) else {
                terms.push((predictor.to_string(), self.numbers(cell, index)));
                continue;
            };
            for label in &category.grouping.labels[1..] {
                let has =
                    self.within(cell).map(|(_, row)| truth(row[index].label() == Some(label)));
                terms.push((format!("{predictor}={label}"), has.collect()));
            }
        }
        terms
    }
}

/// The answers of the cells, with the first split outermost.
fn nested(splits: &[Split], answers: &mut dyn Iterator<Item = Answer>) -> Answer {
    let Some((outer, inner)) = splits.split_first() else { return answers.next().unwrap() };
    Answer::Groups(
        outer.grouping.labels.iter().map(|label| (label.clone(), nested(inner, answers))).collect(),
    )
}

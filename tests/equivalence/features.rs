//! What the random jobs must come across, so that a run which checks too little fails.

use hushmath_job::Protocol;

use crate::case::{Drawn, Room};
use crate::direct::{Answer, Cell, Met};
use crate::expression::Expression::{self, Aggregate, Call};
use crate::keys::Overlap;
use crate::parties::{DEFAULT_MIN_COUNT, Parties};
use crate::withhold::{Selection, Verdict};

/// What the outputs of some jobs must have among them. Under a protocol that compares, only an
/// output that does so between parties counts for the first five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    /// It shows a quantile of two rows or more.
    Quantile,
    /// It has a cell with too few rows.
    Small,
    /// It has a cell that would leave too few rows if it were subtracted.
    Subtracted,
    /// It is computed from a withheld value.
    Derived,
    /// It has a cell that `min_count` covers, and that is shown.
    Shown,
    /// It shows a cell that joins two parties whose keys lie so.
    Overlap(Overlap),
    /// It shows a cell that joins so many parties.
    Joins(usize),
    /// It shows a cell that pairs a concatenation with a party.
    PairedConcatenation,
    /// It shows a cell that pairs a party through `by = key`, in a join or not.
    PerKey {
        is_joined: bool,
    },
    /// It has a cell with too few rows, which only a join puts under `min_count`.
    SmallJoin,
    /// It has a cell with enough rows and too few keys.
    FewKeys,
    /// It is withheld by the default `min_count`, in a job whose only `where` is in a value by key.
    DefaultByKey,
    /// Its outermost function has to do with the topic, and it has a figure with the outcome.
    Study(Topic, Outcome),
    Corner(Corner),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    /// An aggregate of a group's column.
    Group,
    /// Several `by` columns.
    Nested,
    ByCondition,
    ByCut,
    /// By `year` or `month`.
    ByPeriod,
    /// An output that is a date.
    Date,
    /// An aggregate of rows that are rounded.
    Round,
    /// `log` or `exp` of a finished value.
    Logarithm,
    Ttest,
    Chisq,
    Lm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    /// A figure from several parties. A test or a model must have its p-value.
    Shown,
    Null,
    /// Under a protocol that compares, the output must do so between parties.
    Withheld,
}

/// A rare case that the language defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Corner {
    /// A value that equals a break of its `cut`.
    OnABreak,
    /// A quantile of dates that falls between two days.
    BetweenDays,
    /// A value half way between its two roundings.
    Tie,
    /// The logarithm of a number that is not positive.
    NoLogarithm,
    /// Arithmetic between results by one column and by two.
    UnevenLevels,
    /// An aggregate of a result by two columns.
    NestedArgument,
    /// Rule 2 withholds a cell by several columns, for the sake of one by some of them.
    SubtractedFromNested,
    /// Rule 2 withholds a cell of a `cut` or a `month`, for the sake of a wider one.
    SubtractedFromBands,
    /// Rule 2 alone withholds a `ttest`.
    SubtractedTest,
    /// A `ttest` that has only its difference.
    OnlyADifference,
    /// A `chisq` that is shown without some of its labels.
    EmptyLabel,
    /// A model with enough rows, but too few of some label.
    RareLabel,
    /// A model with as many terms as rows.
    Saturated,
    PerfectFit,
    ConstantResponse,
}

/// An output with its direct evaluation.
pub(crate) struct Evaluated<'a> {
    pub drawn: &'a Drawn,
    pub answer: &'a Answer,
    pub met: &'a Met,
    pub parties: &'a Parties,
    /// Every aggregate of the job.
    pub job: &'a [Selection],
}

const TOPICS: [Topic; 11] = {
    use Topic::*;
    [Group, Nested, ByCondition, ByCut, ByPeriod, Date, Round, Logarithm, Ttest, Chisq, Lm]
};

const CORNERS: [Corner; 15] = {
    use Corner::*;
    [
        OnABreak,
        BetweenDays,
        Tie,
        NoLogarithm,
        UnevenLevels,
        NestedArgument,
        SubtractedFromNested,
        SubtractedFromBands,
        SubtractedTest,
        OnlyADifference,
        EmptyLabel,
        RareLabel,
        Saturated,
        PerfectFit,
        ConstantResponse,
    ]
};

impl Room {
    pub(crate) fn features(self) -> Vec<Feature> {
        use Feature::*;
        let mut features = Vec::new();
        // An encrypted join is slow, and ends in the same steps as any other job.
        let outcomes = if self.by_key && !self.is_clear {
            &[Outcome::Shown][..]
        } else {
            &[Outcome::Shown, Outcome::Null, Outcome::Withheld]
        };
        for &outcome in outcomes {
            features.extend(TOPICS.map(|topic| Study(topic, outcome)));
        }
        // A search for these takes long, so it is made once.
        if self.is_clear && self.protocol == Protocol::Prefhe && !self.by_key {
            features.extend(CORNERS.map(Corner));
        }
        if !self.by_key {
            features.extend([Quantile, Small, Subtracted, Derived, Shown]);
            return features;
        }
        features.extend([Joins(2), Joins(3), Joins(4), PairedConcatenation, FewKeys]);
        features.extend(crate::keys::Overlap::ALL.map(Overlap));
        features.extend([false, true].map(|is_joined| PerKey { is_joined }));
        if self.compares {
            features.extend([Subtracted, SmallJoin, DefaultByKey]);
        }
        features
    }
}

impl Evaluated<'_> {
    pub(crate) fn features(&self, room: Room) -> Vec<Feature> {
        let Evaluated { drawn, met, parties, job, .. } = *self;
        let has = |verdict| parties.min_count > 1 && met.verdicts.contains(&verdict);
        let is_aggregate = matches!(drawn.expression, Expression::Aggregate { .. });
        let has_feature = |feature: &Feature| match feature {
            Feature::Overlap(overlap) => {
                parties.are_joined() && overlaps(met, parties).any(|met| met == *overlap)
            }
            Feature::Joins(count) => {
                parties.are_joined() && met.pairings.iter().any(|set| set.len() == *count)
            }
            Feature::PairedConcatenation => met.paired_concatenation,
            Feature::PerKey { is_joined } => {
                let has_repeats =
                    |&party: &usize| parties.list[party].places().any(|(_, nth)| nth > 0);
                *is_joined == parties.are_joined()
                    && drawn.expression.to_string().contains("by = key")
                    && met.pairings.iter().flatten().any(has_repeats)
            }
            Feature::SmallJoin => met.small_join,
            Feature::FewKeys => met.few_keys,
            Feature::DefaultByKey => {
                let is_plain =
                    |other: &Selection| other.conditions.is_empty() && other.by.is_empty();
                parties.min_count == DEFAULT_MIN_COUNT
                    && !parties.are_joined()
                    && job.iter().all(is_plain)
                    && has(Verdict::Small)
            }
            Feature::Study(topic, outcome) => self.is_about(*topic) && self.has(*outcome, room),
            Feature::Corner(corner) => met.corners.contains(corner),
            _ if drawn.compares != room.compares => false,
            Feature::Quantile => met.quantile,
            Feature::Small => has(Verdict::Small),
            Feature::Subtracted => has(Verdict::Subtracted),
            Feature::Derived => !is_aggregate && (has(Verdict::Small) || has(Verdict::Subtracted)),
            Feature::Shown => has(Verdict::Shown),
        };
        room.features().into_iter().filter(has_feature).collect()
    }

    fn is_about(&self, topic: Topic) -> bool {
        let expression = self.drawn.expression.resolved();
        let (function, arguments, by) = match expression {
            Aggregate { function, arguments, by, .. } => {
                (*function, &arguments[..], by.as_deref().map_or(&[][..], Expression::items))
            }
            Call(function, _) => (*function, &[][..], &[][..]),
            _ => return false,
        };
        let mut parts = arguments.iter().flat_map(Expression::parts);
        match topic {
            Topic::Group => parts.any(|part| matches!(part, Expression::Group(..))),
            Topic::Nested => by.len() > 1,
            Topic::ByCondition => by.iter().any(|column| !column.is_category()),
            Topic::ByCut => by.iter().any(|column| matches!(column, Call("cut", _))),
            Topic::ByPeriod => by.iter().any(|column| matches!(column, Call("year" | "month", _))),
            Topic::Date => expression.is_date(),
            Topic::Round => parts.any(|part| matches!(part, Call("round", _))),
            Topic::Logarithm => ["log", "exp"].contains(&function),
            Topic::Ttest => function == "ttest",
            Topic::Chisq => function == "chisq",
            Topic::Lm => function == "lm",
        }
    }

    fn has(&self, outcome: Outcome, room: Room) -> bool {
        let cells = self.answer.leaves();
        let is_test =
            [Topic::Ttest, Topic::Chisq, Topic::Lm].iter().any(|topic| self.is_about(*topic));
        let is_figure = |cell: &&Cell| match cell {
            Cell::Missing | Cell::Withheld => false,
            Cell::About { .. } => true,
            Cell::Number(_) | Cell::Label(_) => !is_test,
        };
        match outcome {
            Outcome::Shown => self.drawn.is_shared && cells.iter().any(is_figure),
            Outcome::Null => cells.contains(&&Cell::Missing),
            Outcome::Withheld => {
                self.drawn.compares == room.compares && cells.contains(&&Cell::Withheld)
            }
        }
    }
}

/// How the keys lie of each two parties whose rows have met.
fn overlaps(met: &Met, parties: &Parties) -> impl Iterator<Item = Overlap> {
    let keys = |party: usize| parties.list[party].key_set();
    let pairs = met.pairings.iter().flat_map(|set| {
        set.iter().flat_map(|&first| set.range(first + 1..).map(move |&second| (first, second)))
    });
    pairs.map(move |(first, second)| Overlap::of(&keys(first), &keys(second)))
}

//! Whether a protocol can hold a job.

use crate::compile::Program;
use crate::error::{Checked, Span};
use crate::graph::{NodeId, Op, Owner, Source};
use crate::{Job, Party, Protocol};

pub(super) fn check(job: &Job, program: &Program) -> Checked<()> {
    let requirements = Requirements::of(job, program);
    let Some(Shortfall { span, cause, remedy }) = requirements.shortfall(job.protocol()) else {
        return Ok(());
    };
    let names: Vec<&str> = requirements.protocols().into_iter().map(Protocol::name).collect();
    Err(span.fault(
        cause,
        match names.is_empty() {
            true => format!("no protocol can run this job: {remedy}"),
            false => format!("use protocol {}; or {remedy}", names.join(" or ")),
        },
    ))
}

/// What a job asks of a protocol, and where.
pub(super) struct Requirements<'a> {
    job: &'a Job,
    join: Option<Span>,
    comparison: Option<Span>,
    joint_withholding: Option<Span>,
    /// An expression that needs a local step from a party with a dataset, which has none.
    beyond_dataset: Option<Span>,
    /// The bits of the widest result, and its expression.
    widest_result: (u64, Span),
    /// The bits of the widest value that is compared, and its expression.
    widest_compared: (u64, Span),
}

/// A requirement that a protocol does not meet.
struct Shortfall {
    span: Span,
    cause: String,
    /// What would help, other than choosing another protocol.
    remedy: &'static str,
}

impl<'a> Requirements<'a> {
    pub(super) fn of(job: &'a Job, program: &Program) -> Self {
        let wider = |a: (u64, Span), b: (u64, Span)| if b.0 > a.0 { b } else { a };
        let mut needed = vec![false; program.nodes.len()];
        let mut widest_result = (0, Span::default());
        for opening in &program.finish.openings {
            needed[opening.node.index()] = true;
            widest_result = wider(
                widest_result,
                (program.nodes[opening.node.index()].bounds.bits(), opening.origin),
            );
        }
        let mut requirements = Requirements {
            job,
            join: program.pairing.join().and(job.join_span()),
            comparison: None,
            joint_withholding: program.joint_withholding,
            beyond_dataset: None,
            widest_result,
            widest_compared: (0, Span::default()),
        };
        for (index, node) in program.nodes.iter().enumerate().rev() {
            if let Op::Source(space, Source::RowNumber) = node.op
                && needed[index]
                && job.parties[program.pairing.party_of(space)].dataset().is_some()
            {
                requirements.beyond_dataset = Some(node.origin);
            }
            if !needed[index] {
                continue;
            }
            node.op.operands().iter().for_each(|operand| needed[operand.index()] = true);
            if node.owner != Owner::Joint {
                continue;
            }
            let bits = |operand: &NodeId| program.nodes[operand.index()].bounds.bits();
            let compared = match &node.op {
                Op::Test(_, operand) => bits(operand),
                Op::Max(operand, _) => bits(operand) + 1,
                Op::Ranked(ranking) => ranking.scale.value_bits.max(ranking.scale.position_bits),
                _ => continue,
            };
            requirements.comparison = Some(node.origin);
            requirements.widest_compared =
                wider(requirements.widest_compared, (compared, node.origin));
        }
        requirements
    }

    pub(super) fn protocols(&self) -> Vec<Protocol> {
        Protocol::ALL
            .iter()
            .copied()
            .filter(|&protocol| self.shortfall(protocol).is_none())
            .collect()
    }

    /// Why the protocol cannot run the job, if it cannot.
    fn shortfall(&self, protocol: Protocol) -> Option<Shortfall> {
        let capacity = protocol.capacity();
        if let Some(span) = self.join.filter(|_| !capacity.joins) {
            let able = Protocol::ALL.iter().filter(|protocol| protocol.capacity().joins);
            let able: Vec<&str> = able.map(|protocol| protocol.name()).collect();
            return Some(Shortfall {
                span,
                cause: format!("protocol {protocol} cannot join; these can: {}", able.join(", ")),
                remedy: "drop `align`, and agree on one set of keys beforehand",
            });
        }
        if let Some((_, span)) = self.job.min_parties.filter(|_| !capacity.takes_quorum) {
            return Some(Shortfall {
                span,
                cause: format!("protocol {protocol} needs every party, and takes no `min_parties`"),
                remedy: "drop `min_parties`",
            });
        }
        if let Some(span) = self.job.parties.iter().find_map(Party::dataset_span) {
            if !capacity.keeps_datasets {
                return Some(Shortfall {
                    span,
                    cause: format!("protocol {protocol} keeps no datasets"),
                    remedy: "drop `dataset`",
                });
            }
            if let Some(span) = self.joint_withholding {
                let cause = "this could show a group of fewer than `min_count` rows, and a job on a dataset can withhold those only among the columns of one party that has none";
                return Some(Shortfall {
                    span,
                    cause: cause.to_owned(),
                    remedy: "drop `dataset`, or write `min_count = 1` at the top of the job to show groups of any size",
                });
            }
            if let Some(span) = self.comparison.or(self.beyond_dataset) {
                let cause = "this compares values or picks rows, and a job can do only arithmetic and sums on a dataset or between parties";
                return Some(Shortfall {
                    span,
                    cause: cause.to_owned(),
                    remedy: "drop `dataset`, or store the condition as a column of 0 and 1",
                });
            }
        }
        if self.job.receivers().len() > capacity.receivers {
            let cause = format!("protocol {protocol} has one receiver, who makes the keys");
            return Some(Shortfall {
                span: self.job.receivers_span,
                cause,
                remedy: "list one receiver",
            });
        }
        if let Some(span) = self.joint_withholding.filter(|_| !capacity.compares) {
            let cause = format!(
                "this could show a group of fewer than `min_count` rows, and protocol {protocol} can withhold those only among one party's columns"
            );
            return Some(Shortfall {
                span,
                cause,
                remedy: "write `min_count = 1` at the top of the job to show groups of any size",
            });
        }
        if let Some(span) = self.comparison.filter(|_| !capacity.compares) {
            let cause = format!(
                "this compares values of different parties, which protocol {protocol} cannot do"
            );
            return Some(Shortfall {
                span,
                cause,
                remedy: "keep each comparison, `abs`, `min`, `max` and quantile to one party's columns",
            });
        }
        let (compared, span) = self.widest_compared;
        let compared = (compared + 2 * u64::from(capacity.has_detour), span);
        let (bits, span) =
            if compared.0 > self.widest_result.0 { compared } else { self.widest_result };
        if bits > capacity.bits {
            let cause = format!(
                "this can need {bits} bits, past the limit of {} under protocol {protocol}",
                capacity.bits
            );
            return Some(Shortfall {
                span,
                cause,
                remedy: "narrow the ranges, or use fewer decimals, rows or factors",
            });
        }
        let (count, who) = match protocol.has_players() {
            true => (self.job.participants().count(), "parties and receivers"),
            false => (self.job.parties.len(), "parties"),
        };
        let last = self.job.parties.last().filter(|_| count > capacity.parties)?;
        let cause = format!(
            "the job has {count} {who}, past the limit of {} under protocol {protocol}",
            capacity.parties
        );
        Some(Shortfall { span: last.span, cause, remedy: "split the job" })
    }
}

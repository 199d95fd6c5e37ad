//! A result, with all that is needed to show it.

use hushmath_job::{Layout, Outputs, Party, Plan, Value};

use crate::figure::Figure;
use crate::table::{Block, tables};

/// A job's result, ready to be written in any format.
pub struct Report<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) origin: Origin,
    pub(crate) finished_at: &'a str,
    /// The parties that took part, in the job's order.
    pub(crate) parties: Vec<&'a str>,
    outputs: &'a Outputs,
    layouts: Vec<Layout>,
}

/// How a result was computed.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// In the clear. Such a job has no id, since that is a hash of its members' keys too.
    Clear,
    /// Under its protocol, but with every member on one machine. This is the job's id.
    Trial([u8; 32]),
    /// Under its protocol, by members with homes of their own. This is the job's id.
    Deployment([u8; 32]),
}

impl Origin {
    pub(crate) fn id(self) -> Option<String> {
        match self {
            Origin::Clear => None,
            Origin::Trial(id) | Origin::Deployment(id) => Some(hex::encode(id)),
        }
    }
}

impl<'a> Report<'a> {
    /// Takes the outputs of `plan`, and the time in RFC 3339.
    pub fn new(plan: &'a Plan, outputs: &'a Outputs, origin: Origin, finished_at: &'a str) -> Self {
        let parties = plan.job().parties().iter().map(Party::name).collect();
        Report { plan, origin, finished_at, parties, outputs, layouts: plan.layouts() }
    }

    /// Names the parties that took part, where a survey went on without the others.
    pub fn with_parties(self, parties: &'a [String]) -> Self {
        Report { parties: parties.iter().map(String::as_str).collect(), ..self }
    }

    /// Who took part, if the job is a survey.
    pub(crate) fn attendance(&self) -> Option<String> {
        let (count, job) = (self.parties.len(), self.plan.job());
        job.min_parties().map(|_| {
            format!("{count} of {} parties: {}", job.parties().len(), self.parties.join(", "))
        })
    }

    /// The reason for the withheld cells, if there are any.
    pub(crate) fn why_withheld(&self) -> Option<String> {
        self.has(Value::is_withheld).then(|| {
            let least = self.plan.job().min_count();
            format!(
                "it would show a group of fewer than {least} rows, which is the job's `min_count`"
            )
        })
    }

    /// The name, the value and the layout of each output.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = (&str, &Value, &Layout)> {
        let outputs = self.outputs.iter().zip(&self.layouts);
        outputs.map(|((name, value), layout)| (name.as_str(), value, layout))
    }

    /// The outputs as a reader is shown them, in their order.
    pub(crate) fn blocks(&self) -> Vec<Block<'_>> {
        let mut blocks = Vec::new();
        for (name, value, layout) in self.outputs() {
            let single = || (name, Figure::new(value, &layout.entry, None));
            match (matches!(value, Value::Null | Value::Number(_)), blocks.last_mut()) {
                (true, Some(Block::Singles(singles))) => singles.push(single()),
                (true, _) => blocks.push(Block::Singles(vec![single()])),
                (false, _) => blocks.push(Block::Tables(name, tables(value, layout))),
            }
        }
        blocks
    }

    /// Whether any cell of any output passes the test.
    pub(crate) fn has(&self, test: fn(&Value) -> bool) -> bool {
        self.outputs.iter().any(|(_, value)| any_cell(value, test))
    }
}

fn any_cell(value: &Value, test: fn(&Value) -> bool) -> bool {
    match value {
        Value::Null | Value::Number(_) => test(value),
        Value::Column(cells) => cells.iter().any(test),
        Value::Matrix(rows) => rows.iter().flatten().any(test),
        Value::Groups(groups) => groups.iter().any(|(_, member)| any_cell(member, test)),
    }
}

//! The stages of a job, and the one function that says what to do next. It does no I/O.

use std::collections::BTreeSet;

use hushmath_job::{Job, Plan, Unpaired};
use hushmath_net::Role;

use super::attendance::{Attendance, Prerequisite};
use super::facts::Milestone;
use crate::{Error, Result};

/// How a protocol's jobs run at their coordinator.
#[derive(Clone, Copy, Debug)]
pub struct LifeCycle {
    /// The stages, in the order in which they run.
    pub stages: &'static [Stage],
    /// What the joint step waits for.
    pub prerequisite: Prerequisite,
}

/// A part of a job's work that leaves a durable output. After a crash, the first stage whose output
/// is lacking begins again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The server takes each list of row keys through the helpers of the private join, and stores
    /// that party's encrypted positions. It runs whenever a list arrives.
    Join,
    /// The server runs the joint step on the uploads. It reaches [`Milestone::Evaluated`].
    Evaluate,
    /// The server deletes the uploads, and does the work on the result that all receivers share. It
    /// reaches [`Milestone::Prepared`].
    Prepare,
    /// The server makes a reply for each receiver that has published its key.
    Release,
    /// A player takes the job from the first join to its end, together with the other players. They
    /// keep their secrets in memory alone, so the only durable output is the ending.
    Interact,
}

/// What a job's facts say, as far as its next step depends on them.
#[derive(Clone, Debug, Default)]
pub struct JobFacts {
    /// Whether the job has ended, with a result or without.
    pub has_ended: bool,
    /// Whether all but its tombstone is deleted.
    pub(crate) is_purged: bool,
    /// The milestones that it has reached.
    pub(crate) milestones: Vec<Milestone>,
    /// Who has done what.
    pub attendance: Attendance,
    /// The joined parties that have sent their row keys.
    pub(crate) listed: BTreeSet<String>,
    /// Those of them that can fetch their positions.
    pub placed: BTreeSet<String>,
    /// For each party, its public row count if its input is accepted here, and a step can need that.
    pub(crate) accepted_rows: Vec<Option<u64>>,
}

/// What a coordinator is to do about a job.
#[derive(Clone, Debug)]
pub enum Step {
    /// Do nothing until a participant acts.
    Wait,
    /// End the job, since its inputs cannot pair.
    EndUnpaired(Unpaired),
    /// Run this stage.
    Run(Stage),
    /// End the job as done, since every receiver has its reply.
    Finish,
    /// Delete the inputs and keys of a job that has ended.
    Close,
    /// Do nothing ever again, since the job is closed or purged.
    Rest,
}

impl LifeCycle {
    /// One server holds every input, and needs no receiver until it releases the result.
    pub const SINGLE_SERVER: LifeCycle = LifeCycle {
        stages: &[Stage::Evaluate, Stage::Prepare, Stage::Release],
        prerequisite: Prerequisite::Inputs,
    };

    /// Like [`LifeCycle::SINGLE_SERVER`], for parties that need their positions to submit.
    pub const JOINED: LifeCycle = LifeCycle {
        stages: &[Stage::Join, Stage::Evaluate, Stage::Prepare, Stage::Release],
        ..LifeCycle::SINGLE_SERVER
    };

    /// Every participant has a player, and the players compute together.
    pub const PLAYERS: LifeCycle =
        LifeCycle { stages: &[Stage::Interact], prerequisite: Prerequisite::Everyone };

    /// Refuses to replace an input where no one daemon can tell that the joint step has not begun.
    pub fn check_replaces(&self, job: &Job) -> Result<()> {
        if self.stages.contains(&Stage::Interact) {
            let cause =
                format!("protocol {} has no server, and cannot replace an input", job.protocol());
            return Err(Error::invalid(cause).with_remedy("cancel the job, and change its `name`"));
        }
        Ok(())
    }

    /// What a job with these facts calls for.
    pub fn next_step(&self, plan: &Plan, facts: &JobFacts) -> Step {
        let has_reached = |milestone| facts.milestones.contains(&milestone);
        if facts.has_ended {
            let is_closed = facts.is_purged || has_reached(Milestone::Closed);
            return if is_closed { Step::Rest } else { Step::Close };
        }
        if let Err(unpaired) = plan.check_row_counts(&facts.accepted_rows) {
            return Step::EndUnpaired(unpaired);
        }
        let job = plan.job();
        let attendance = &facts.attendance;
        let is_done = |stage: &&Stage| match stage {
            Stage::Join => has_reached(Milestone::Evaluated) || facts.unplaced().next().is_none(),
            Stage::Evaluate => has_reached(Milestone::Evaluated),
            Stage::Prepare => has_reached(Milestone::Prepared),
            Stage::Release => job.receivers().iter().all(|name| attendance.answered.contains(name)),
            Stage::Interact => false,
        };
        let Some(&stage) = self.stages.iter().find(|stage| !is_done(stage)) else {
            return Step::Finish;
        };
        let is_ready = match stage {
            Stage::Evaluate => attendance.can_compute(job, self.prerequisite),
            Stage::Release => facts.unanswered().next().is_some(),
            // A player hears who has joined and submitted only by asking the others.
            Stage::Interact => true,
            Stage::Join | Stage::Prepare => true,
        };
        if is_ready { Step::Run(stage) } else { Step::Wait }
    }
}

impl JobFacts {
    /// The row count of each party. One without an input keeps its place, and has no rows.
    pub fn row_counts(&self) -> Vec<u64> {
        self.accepted_rows.iter().map(|rows| rows.unwrap_or(0)).collect()
    }

    /// The parties that have sent their row keys, and have no positions yet.
    pub fn unplaced(&self) -> impl Iterator<Item = &String> {
        self.listed.difference(&self.placed)
    }

    /// The receivers that have published a key, and have no reply yet.
    pub fn unanswered(&self) -> impl Iterator<Item = &String> {
        self.attendance.keyed.difference(&self.attendance.answered)
    }
}

/// Whether participants talk to daemons of this role.
pub fn is_coordinator(role: Role) -> bool {
    matches!(role, Role::Server | Role::Player)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The parties `a` and `b` pair their rows, for the receivers `r` and `s`.
    fn plan() -> Plan {
        let party = "{ max_rows = 9, columns.x = { min = 0, max = 9 } }";
        let text = format!(
            "name = 't'\nprotocol = 'prefhe'\nreceivers = ['r', 's']\nalign = 'position'\n\
             parties.a = {party}\nparties.b = {party}\noutputs.y = 'dot(a.x, b.x)'"
        );
        Plan::new(Job::parse("job.toml", &text).unwrap()).unwrap()
    }

    fn submitted(rows: [Option<u64>; 2]) -> JobFacts {
        let mut facts = JobFacts { accepted_rows: rows.into(), ..JobFacts::default() };
        let parties = ["a", "b"].into_iter().zip(rows).filter(|(_, rows)| rows.is_some());
        facts.attendance.submitted = parties.map(|(name, _)| name.to_owned()).collect();
        facts
    }

    fn step(life_cycle: LifeCycle, facts: &JobFacts) -> String {
        format!("{:?}", life_cycle.next_step(&plan(), facts))
    }

    #[test]
    fn a_single_server_goes_through_its_stages_as_the_facts_come_in() {
        let mut facts = submitted([Some(3), None]);
        let mut after = |change: fn(&mut JobFacts)| {
            change(&mut facts);
            step(LifeCycle::SINGLE_SERVER, &facts)
        };
        assert_eq!(after(|_| {}), "Wait");
        assert_eq!(after(|facts| *facts = submitted([Some(3); 2])), "Run(Evaluate)");
        assert_eq!(after(|facts| facts.milestones.push(Milestone::Evaluated)), "Run(Prepare)");
        assert_eq!(after(|facts| facts.milestones.push(Milestone::Prepared)), "Wait");
        assert_eq!(after(|facts| facts.attendance.keyed.extend(["s".into()])), "Run(Release)");
        assert_eq!(after(|facts| facts.attendance.answered.extend(["s".into()])), "Wait");
        assert_eq!(after(|facts| facts.attendance.keyed.extend(["r".into()])), "Run(Release)");
        assert_eq!(after(|facts| facts.attendance.answered.extend(["r".into()])), "Finish");
        assert_eq!(after(|facts| facts.has_ended = true), "Close");
        assert_eq!(after(|facts| facts.milestones.push(Milestone::Closed)), "Rest");
    }

    #[test]
    fn each_list_of_keys_is_placed_as_it_arrives() {
        let mut facts = submitted([None; 2]);
        let mut after = |change: fn(&mut JobFacts)| {
            change(&mut facts);
            step(LifeCycle::JOINED, &facts)
        };
        assert_eq!(after(|_| {}), "Wait");
        assert_eq!(after(|facts| facts.listed.extend(["b".into()])), "Run(Join)");
        assert_eq!(after(|facts| facts.placed.extend(["b".into()])), "Wait");
        assert_eq!(after(|facts| facts.listed.extend(["a".into()])), "Run(Join)");
        assert_eq!(after(|facts| facts.placed.extend(["a".into()])), "Wait");
        let submit = |facts: &mut JobFacts| facts.attendance.submitted = facts.listed.clone();
        assert_eq!(after(submit), "Run(Evaluate)");
    }

    #[test]
    fn an_ending_or_rows_that_cannot_pair_come_before_any_stage() {
        for life_cycle in [LifeCycle::SINGLE_SERVER, LifeCycle::PLAYERS] {
            let mut facts = submitted([Some(3), Some(4)]);
            assert!(step(life_cycle, &facts).starts_with("EndUnpaired"));
            facts.has_ended = true;
            assert_eq!(step(life_cycle, &facts), "Close");
            facts.is_purged = true;
            assert_eq!(step(life_cycle, &facts), "Rest");
        }
    }

    #[test]
    fn each_protocol_waits_for_its_own_prerequisite() {
        let keyed =
            LifeCycle { prerequisite: Prerequisite::ReceiverKey, ..LifeCycle::SINGLE_SERVER };
        let mut facts = submitted([Some(3); 2]);
        assert_eq!(step(keyed, &facts), "Wait");
        facts.attendance.keyed.extend(["r".into(), "s".into()]);
        assert_eq!(step(keyed, &facts), "Run(Evaluate)");
        assert_eq!(step(LifeCycle::PLAYERS, &submitted([None; 2])), "Run(Interact)");
    }

    #[test]
    fn an_absent_party_shifts_no_other_row_count() {
        assert_eq!(submitted([None, Some(7)]).row_counts(), [0, 7]);
    }
}

//! Why an attempt at a job fails, which decides whether another may follow.

use hushmath_job::Unpaired;
use hushmath_member::Error;
use hushmath_spdz::Check;

/// Why an attempt gave no result.
pub(super) enum Failure {
    /// The attempt was cut off, and nobody need have cheated.
    Interrupted(Error),
    /// The SPDZ crate has failed. [`Failure::explained`] tells what that means.
    Protocol(hushmath_spdz::Error),
    /// A player has broken the protocol, in the way that this says.
    Cheated(String),
    /// This player has planned the job otherwise, which need not be cheating.
    OtherPlan(String),
    /// Another attempt would give a cheater too good a chance.
    InterruptedTooOften,
    /// The parties' rows do not pair.
    Unpaired(Unpaired),
}

impl Failure {
    /// Tells accidents from cheating, and names players.
    pub(super) fn explained(self, players: &[&str]) -> Failure {
        use hushmath_spdz::Error::{Check as Failed, Link, Malformed};
        let name = |player: usize| players.get(player).copied().unwrap_or("a player");
        match self {
            Failure::Protocol(Link { cause, .. }) => Error::temporary(cause).into(),
            // This happens when the dealer is restarted between two players' calls.
            Failure::Protocol(error @ Failed { check: Check::PublicKey, .. }) => {
                Error::temporary(error).into()
            }
            Failure::Protocol(Failed { check: Check::Plan, culprit }) => {
                Failure::OtherPlan(name(culprit.unwrap_or(usize::MAX)).to_owned())
            }
            Failure::Protocol(Malformed { peer }) => {
                Failure::Cheated(format!("{} sent a malformed message", name(peer)))
            }
            Failure::Protocol(Failed { check, culprit: Some(peer) }) => {
                Failure::Cheated(format!("{check} ({})", name(peer)))
            }
            Failure::Protocol(Failed { check, culprit: None }) => {
                Failure::Cheated(check.to_string())
            }
            other => other,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Interrupted(error)
    }
}

impl From<hushmath_spdz::Error> for Failure {
    fn from(error: hushmath_spdz::Error) -> Self {
        Failure::Protocol(error)
    }
}

#[cfg(test)]
mod tests {
    use hushmath_spdz::Error::{Check as Failed, Link, Malformed, Package};
    use hushmath_spdz::LinkError;

    use super::*;

    #[test]
    fn only_an_accident_leads_to_a_fresh_attempt_and_only_a_cheat_is_called_one() {
        let explained = |error| Failure::Protocol(error).explained(&["first", "second"]);
        let failed = |check| explained(Failed { check, culprit: None });
        let cut = Link { peer: 0, cause: LinkError("cut".to_owned()) };
        assert!(matches!(explained(cut), Failure::Interrupted(_)));
        assert!(matches!(failed(Check::PublicKey), Failure::Interrupted(_)));
        assert!(matches!(explained(Package), Failure::Protocol(_)));
        assert!(matches!(failed(Check::Plan), Failure::OtherPlan(_)));
        for check in [
            Check::KeyProof,
            Check::Authentication,
            Check::Range,
            Check::Broadcast,
            Check::Commitment,
            Check::ProofBounds,
            Check::ProofEquation,
            Check::ConstantKey,
            Check::Sacrifice,
            Check::Mac,
            Check::Output,
        ] {
            assert!(matches!(failed(check), Failure::Cheated(_)), "{check}");
        }
        for error in [Malformed { peer: 1 }, Failed { check: Check::Commitment, culprit: Some(1) }]
        {
            assert!(matches!(explained(error), Failure::Cheated(how) if how.contains("second")));
        }
    }
}

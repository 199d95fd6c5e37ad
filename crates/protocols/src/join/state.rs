//! What every helper keeps and checks: its seed, a party's grant, and the lists that it has taken.

use hushmath_daemon::Session;
use hushmath_join::Grant;
use hushmath_member::hash::hash;
use hushmath_member::life_cycle::Fact;
use hushmath_member::life_cycle::objects::JOIN_SEED;
use hushmath_member::{Error, Result};
use zeroize::Zeroizing;

use super::{GRANT_CONTEXT, Joined};

/// The facts that record a hash of the list that a helper took, for each step and party.
const TAKEN: Fact = Fact::OfProtocol("join-taken");

/// Draws this helper's seed, unless it has one. Only the dealing of the tokens may do so.
pub(super) fn draw_seed(session: &Session) -> Result<()> {
    let draw = |seed: &mut hushmath_store::Writer| {
        Ok(seed.append(&*Zeroizing::new(rand::random::<[u8; 32]>()))?)
    };
    let drawn = session.object_made_once(JOIN_SEED, "", draw);
    drawn.map(drop).map_err(|error| end_if_damaged(session, error))
}

/// The seed that the tokens were dealt under. With another, rows would pair falsely.
pub(super) fn seed(session: &Session) -> Result<Zeroizing<[u8; 32]>> {
    let stored = session.object(JOIN_SEED, "").and_then(|object| Ok(object.read(0)?));
    let stored = Zeroizing::new(stored.map_err(|error| end_if_damaged(session, error))?);
    stored[..].try_into().map(Zeroizing::new).map_err(|_| session.abort(forgotten()))
}

/// Ends the job if `error` is about a damaged or missing object, which no helper can make again.
pub(super) fn end_if_damaged(session: &Session, error: Error) -> Error {
    let Some(file) = error.damaged_file() else { return error };
    session.warn(file);
    session.abort(forgotten())
}

/// Why a job ends whose helper no longer has all that it stored.
pub(super) fn forgotten() -> String {
    "a helper of the join has lost its record of it, as when a file is damaged or its home is put \
     back to an earlier time, and rows could pair falsely"
        .to_owned()
}

/// Records durably that this helper takes `list` for one `step` of a party, or of the whole job, and
/// refuses it if it has taken another. Two lists that differ in one key would show the last helper
/// whether that key is shared.
pub(super) fn take_once(
    session: &Session,
    step: &str,
    party: Option<(usize, &Grant)>,
    list: &[u8],
) -> Result<()> {
    let name = party.map_or("", |(party, _)| session.party_name(party));
    let grant = party.map(|(_, grant)| grant.to_bytes()).unwrap_or_default();
    // The fact outlasts the seed, and then says nothing about the list.
    let digest = hash("join list 1", [&seed(session)?[..], &grant, list]);
    let taken = [(format!("{step} {name}"), digest)];
    if session.change(|transition| transition.record_answered(TAKEN, &taken))? {
        return Ok(());
    }
    Err(Error::ended(match party {
        Some(_) => format!(
            "a helper of the join has taken another list from `{name}`, and a second one could \
             show which keys are shared"
        ),
        None => forgotten(),
    }))
}

/// Ends the job, since the one list that a helper takes from `sender` cannot be used.
pub(super) fn refuse(session: &Session, sender: &str, error: hushmath_join::Error) -> Error {
    session.abort(format!("the join cannot go on, because {sender} sent {error}"))
}

impl Joined {
    /// Opens what a party has sealed to this helper, and checks the length that it gives its list.
    pub(super) fn grant(&self, session: &Session, party: usize, sealed: &[u8]) -> Result<Grant> {
        let sender = &session.roster.members[party];
        let malformed = |what: &dyn std::fmt::Display| Error::malformed(&sender.name, what);
        let allowed = self.key_counts(party)?;
        let identity = session.home.identity();
        let opened = identity.unseal(&sender.key, GRANT_CONTEXT, &[&session.roster.id], sealed);
        let grant = Grant::from_bytes(&opened.map_err(|error| malformed(&error))?)
            .map_err(|error| malformed(&error))?;
        if !allowed.contains(&u64::from(grant.keys())) {
            return Err(malformed(&"a number of keys that the job does not allow"));
        }
        Ok(grant)
    }
}

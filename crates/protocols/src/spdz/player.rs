//! A player's attempts at a job.
//!
//! Keys and preprocessing belong to one attempt and live in memory only, so that nothing is ever
//! used twice. An attempt that is cut off before any input has entered it is followed by a fresh
//! one. After that the job aborts, since a second attempt would let a peer bring a second input.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hushmath_daemon::driver::{self, Coordinator, DRIVER, Interaction, Uploads, deliver};
use hushmath_daemon::{HOUSEKEEPING_INTERVAL, Session};
use hushmath_member::error::peer_message;
use hushmath_member::hash::{fingerprint, hash};
use hushmath_member::instance::PartyRows;
use hushmath_member::life_cycle::{Fact, Milestone};
use hushmath_member::threads::blocking;
use hushmath_member::{Error, Result};
use hushmath_net::{Member, Role};
use hushmath_proto::ending::Kind;
use hushmath_proto::{Log, ReplyHeader};
use hushmath_spdz::Player;
use tokio::task::JoinSet;
use zeroize::Zeroizing;

use super::estimate::{ExpectedBytes, Metered};
use super::failure::Failure;
use super::greeting::has_same_rounds;
use super::joint::OnlinePhase;
use super::links::Links;
use super::values::{RECORD_VALUES, encode};
use super::{Spdz, dealer, peers};

/// A fact for each attempt whose MAC key has passed its proof.
const KEY_PROVEN: Fact = Fact::OfProtocol("key-proven");
/// A cheater can cut its link when it sees a challenge that it cannot answer. A bad MAC key
/// survives one in 2^42, and a bad public key or any other bad ciphertext one in 2^48. The two add up, to 2^-40 for a
/// job.
const MOST_UNPROVEN_KEYS: usize = 3;
const MOST_ATTEMPTS: usize = 64;
/// The pause is long enough for every peer to drop the links of a failed attempt, or to tell why it
/// has ended.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// The name under which the session keeps the last error of beginning an attempt.
const BEGINNING: &str = "beginning";

impl Coordinator for Spdz {
    fn check_record(
        &self,
        _: &Session,
        PartyRows { party, rows }: PartyRows,
        index: u64,
        record: &[u8],
    ) -> Result<()> {
        self.check_values(party, rows, index, record)
    }
}

impl driver::Player for Spdz {
    fn log_of(&self, session: &Session, player: &Member) -> Result<Log> {
        peers::log_of(session, player)
    }

    fn interact(&self, session: Arc<Session>) -> Interaction {
        Box::pin(async move { session.unless_abandoned(play(&session)).await })
    }
}

/// Makes attempts until the job has a result or has ended.
async fn play(session: &Arc<Session>) -> Result<()> {
    let me = session.roster.index(Role::Player, &session.home.identity().public_key())?;
    let names: Vec<&str> =
        session.roster.all(Role::Player).map(|player| player.name.as_str()).collect();
    if session.off_thread(is_online).await? {
        return end(session, Kind::Aborted, aborted_online("this player was restarted")).await;
    }
    let _watchers = peers::watch(session);
    let has_everyone = |session: &Session| {
        let attendance = session.stored().attendance()?;
        Ok(attendance.has_everyone(session.job.plan().job()).then_some(()))
    };
    session.until(has_everyone).await?;
    loop {
        let Err(failure) = attempt(session, me).await else { return Ok(()) };
        let (kind, cause) = match failure.explained(&names) {
            Failure::Interrupted(error) if !session.off_thread(is_online).await? => {
                session.info(format_args!("{error}; starting afresh, with new keys"));
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
            Failure::Interrupted(error) => {
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                (Kind::Aborted, aborted_online(error))
            }
            Failure::InterruptedTooOften => (
                Kind::Aborted,
                "the job was aborted, because it was interrupted too often to start afresh safely"
                    .to_owned(),
            ),
            Failure::Unpaired(unpaired) => (Kind::Unpaired, unpaired.to_string()),
            Failure::OtherPlan(player) => (
                Kind::Aborted,
                format!(
                    "the job was aborted, because {player} has another plan for it, as another \
                     version of hushmath may have"
                ),
            ),
            Failure::Cheated(how) => (Kind::Aborted, aborted_for_cheating(how)),
            Failure::Protocol(error) => (Kind::Aborted, format!("the job was aborted: {error}")),
        };
        return end(session, kind, cause).await;
    }
}

/// Runs the protocol once, from the links to the outputs. `me` is this player's index.
async fn attempt(session: &Arc<Session>, me: usize) -> Result<(), Failure> {
    let mut readers = JoinSet::new();
    let links = Links::gather(session, me, &mut readers).await?;
    // A player that waited here for one peer would not redial another, which that peer may wait
    // for.
    let (id, package) = links.unless_broken(begin(session, &links)).await??;

    let expected = compute(session, |_, spdz| Ok(ExpectedBytes::new(spdz))).await?;
    let channel = Metered::new(links.clone(), Arc::clone(session), expected.clone());
    let mut player = compute(session, move |session, spdz| {
        let mut player = match package {
            Some(package) => Player::start(&spdz.parameters, me, id, &package, channel)?,
            None => {
                let plan = hash("hushmath spdz plan 1", [&session.roster.plan_digest[..]]);
                Player::start_without_dealer(&spdz.parameters, me, id, &plan, channel)?
            }
        };
        session.change(|transition| transition.record(KEY_PROVEN, &hex::encode(id), &[]))?;
        // The preprocessing for the fewest rows is needed whatever the parties bring, so it need
        // not wait for them.
        let fewest: Vec<u64> = (0..spdz.plan.job().parties().len())
            .map(|party| spdz.plan.schema(party).min_rows)
            .collect();
        player.preprocess(&spdz.stock(&fewest))?;
        Ok(player)
    })
    .await?;
    session.info("preprocessed");

    let rows = row_counts(session, me, &links).await?;
    compute(session, move |session, spdz| {
        expected.set(spdz, &rows);
        player.preprocess(&spdz.stock(&rows))?;
        session.change(|transition| transition.reach(Milestone::Online))?;
        session.info("the online phase begins");
        online(session, spdz, &mut player, me, &rows)
    })
    .await
}

/// Names the attempt, and gets its package if the job has a dealer.
async fn begin(
    session: &Arc<Session>,
    links: &Links,
) -> Result<([u8; 32], Option<dealer::Package>), Failure> {
    let (roster, spdz) = (&session.roster, session.role::<Spdz>()?);
    let greeting = spdz.greeting(&roster.id, &roster.plan_digest);
    let (greetings, id) = links
        .agree(greeting.clone())
        .await?
        .ok_or_else(|| Error::temporary("the players are out of step"))?;
    let mut greeted = roster.all(Role::Player).zip(&greetings);
    let unlike = greeted.find(|(_, theirs)| !has_same_rounds(&greeting, theirs));

    // A dealer refuses a player whose plan differs. All hear of it, so that each can tell its owner.
    let package = match unlike {
        Some((player, _)) => Err(Error::temporary(format!(
            "{} runs another version of hushmath, and all players need the same",
            player.name
        ))),
        None if spdz.parameters.has_dealer() => dealer::fetch(session, id).await.map(Some),
        None => Ok(None),
    };
    let complaints =
        links.exchange(package.as_ref().err().map(Error::to_string).unwrap_or_default()).await?;
    let first_complaint = session
        .roster
        .all(Role::Player)
        .zip(complaints)
        .find(|(_, complaint)| !complaint.is_empty())
        .map(|(player, complaint)| {
            Error::temporary(format!(
                "{} cannot begin: {}",
                player.name,
                peer_message(&String::from_utf8_lossy(&complaint))
            ))
        });
    session.set_last_error(BEGINNING, first_complaint.as_ref());
    let package = first_complaint.map_or(package, Err)?;

    let is_allowed = session.off_thread(move |session| {
        session.change(|transition| transition.record(Fact::Attempt, &hex::encode(id), &[]))?;
        Ok(may_attempt(
            session.stored().owners(Fact::Attempt)?.len(),
            session.stored().owners(KEY_PROVEN)?.len(),
        ))
    });
    if is_allowed.await? { Ok((id, package)) } else { Err(Failure::InterruptedTooOften) }
}

/// `attempts` counts the one that is about to begin, and `proven` those whose MAC keys passed.
fn may_attempt(attempts: usize, proven: usize) -> bool {
    attempts <= MOST_ATTEMPTS && attempts <= proven + MOST_UNPROVEN_KEYS
}

/// Waits for every party's input and for all else that the online phase needs, since that cannot be
/// repeated. Gives the row count of this player's owner.
async fn until_ready(session: &Arc<Session>, me: usize) -> Result<u64> {
    let has_every_input = |session: &Session| {
        let attendance = session.stored().attendance()?;
        Ok(attendance.has_final_inputs(session.job.plan().job()).then_some(()))
    };
    session.until(has_every_input).await?;
    loop {
        let mut changes = session.changes();
        let ready = session.off_thread(move |session| {
            check_receivers(session)?;
            let Some(party) = session.job.plan().job().parties().get(me) else { return Ok(0) };
            let input = session.stored().input(party.name())?.unwrap_or_default();
            driver::check_input(session, me, &input)
                .map_err(|error| driver::with_repair_advice(session, error))?;
            Ok(input.rows)
        });
        let ready = ready.await;
        session.set_last_error(DRIVER, ready.as_ref().err());
        if ready.is_ok() {
            session.info("ready to go online");
            return ready;
        }
        // A reload of `network.toml` is not announced as a change of the job, hence the time-out.
        let _ = tokio::time::timeout(HOUSEKEEPING_INTERVAL, changes.changed()).await;
    }
}

/// Every player takes part in each receiver's output, so each can withhold it from one that its
/// operator has taken out of `network.toml`.
fn check_receivers(session: &Session) -> Result<()> {
    let receivers = session.job.plan().job().receivers();
    receivers.iter().try_for_each(|name| {
        let receiver = session.roster.named(name)?;
        session.check_listed(receiver)?;
        session.check_listed(session.roster.coordinator_of(receiver)?)
    })
}

/// Waits for every party's input, and gives the row counts that are public.
async fn row_counts(session: &Arc<Session>, me: usize, links: &Links) -> Result<Vec<u64>, Failure> {
    let plan = session.job.plan();
    let own_rows = links.unless_broken(until_ready(session, me)).await??;
    let Some((announced, _)) = links.agree(own_rows.to_le_bytes().to_vec()).await? else {
        return Err(Failure::Cheated("the players were told different row counts".to_owned()));
    };
    let count = |(party, bytes): (usize, &Bytes)| {
        let rows = bytes[..].try_into().ok().map(u64::from_le_bytes);
        let allowed = rows.filter(|rows| plan.public_row_counts(party).contains(rows));
        allowed.ok_or(hushmath_spdz::Error::Malformed { peer: party })
    };
    let of_parties = announced.iter().take(plan.job().parties().len());
    let rows: Vec<u64> = of_parties.enumerate().map(count).collect::<Result<_, _>>()?;
    plan.check_row_counts(&rows.iter().copied().map(Some).collect::<Vec<_>>())
        .map_err(Failure::Unpaired)?;
    Ok(rows)
}

/// Computes on the inputs, opens the outputs to each receiver's player, and stores the reply for
/// this player's owner.
fn online(
    session: &Session,
    spdz: &Spdz,
    player: &mut Player<Metered<Links>>,
    me: usize,
    rows: &[u64],
) -> Result<(), Failure> {
    let uploads = Uploads::of(session)?;
    let read = |index| uploads.read(me, index);
    let outputs = OnlinePhase::new(spdz, player, me, rows, read)?.compute()?;

    check_receivers(session)?;
    session.change(|transition| transition.record(Fact::Releasing, "", &[]))?;
    let mut owners_outputs = None;
    for receiver in spdz.receivers() {
        owners_outputs = player.output(receiver, &outputs)?.map(Zeroizing::new).or(owners_outputs);
    }
    let Some((values, owner)) = owners_outputs.zip(spdz.plan.job().participants().nth(me)) else {
        return Ok(session.change(|transition| transition.end(Kind::Done, "").map(drop))?);
    };
    let header = ReplyHeader { key_fingerprint: fingerprint(&[]), rows: rows.to_vec() };
    Ok(deliver(session, owner, &header, true, |reply| {
        values.chunks(RECORD_VALUES).try_for_each(|values| Ok(reply.append(&encode(values))?))
    })?)
}

/// Runs rounds of the protocol on a thread that may block.
async fn compute<T: Send + 'static>(
    session: &Arc<Session>,
    rounds: impl FnOnce(&Session, &Spdz) -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let session = Arc::clone(session);
    blocking(move || Ok(rounds(&session, session.role()?))).await?
}

fn is_online(session: &Session) -> Result<bool> {
    session.stored().has_reached(Milestone::Online)
}

async fn end(session: &Arc<Session>, kind: Kind, cause: String) -> Result<()> {
    session
        .off_thread(move |session| {
            let cause = session.stored().with_caveat(&cause)?;
            session.warn(&cause);
            session.change(|transition| transition.end(kind, cause).map(drop))
        })
        .await
}

fn aborted_online(cause: impl std::fmt::Display) -> String {
    format!("the job was aborted, because {cause} after the inputs had entered the computation")
}

fn aborted_for_cheating(how: impl std::fmt::Display) -> String {
    format!(
        "the job was aborted and its keys destroyed, because a player did not follow the protocol: \
         {how}"
    )
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn all_the_attempts_that_a_cheater_gets_stay_under_the_stated_bound() {
        assert!(may_attempt(3, 0) && !may_attempt(4, 0));
        assert!(may_attempt(64, 63) && !may_attempt(65, 64));
        for proven in 0..200 {
            // Chances are in units of 2^-48. An attempt whose key is not proven may have tried a
            // bad one.
            let unproven = (1..200).take_while(|&more| may_attempt(proven + more, proven)).count();
            assert!(unproven == 0 || proven + unproven * 64 <= 256, "{proven} and {unproven}");
        }
    }
}

//! The steps of a helper that the server calls.

use bytes::Bytes;
use hushmath_daemon::Session;
use hushmath_join::{Base, Grant, Helper, LastHelper, Point, Progress};
use hushmath_member::error::peer_message;
use hushmath_member::life_cycle::objects::JOIN_TOKENS;
use hushmath_member::threads::wait;
use hushmath_member::transfer::{Incoming, Sink};
use hushmath_member::{Error, Result};
use hushmath_proto::JoinStep;
use hushmath_proto::join_step::Kind;
use prost::Message;

use super::state::{draw_seed, end_if_damaged, refuse, seed, take_once};
use super::{Joined, helpers, lists, reporting};

const SENDER: &str = "the server";

/// One call from the server.
struct Call<'a, 'sink> {
    joined: &'a Joined,
    session: &'a Session,
    is_last: bool,
    records: Incoming,
    sink: &'a mut Sink<'sink>,
}

impl Joined {
    /// Takes the step that `records` begin with, for the party `owner`. `sink` gets its progress,
    /// and then its list.
    pub(super) fn answer(
        &self,
        session: &Session,
        owner: &str,
        records: Incoming,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let _turn = self.turn.lock();
        if !session.is_live()? {
            return Err(Error::just_finished());
        }
        let own = session.home.identity().public_key();
        let is_last = helpers(&session.roster).last().is_some_and(|last| last.key == own);
        let records = records.limit(lists::LONGEST_RECORD);
        let mut call = Call { joined: self, session, is_last, records, sink };
        let step = JoinStep::decode(call.next_record()?)
            .map_err(|error| Error::malformed(SENDER, error))?;
        let party =
            || self.plan.job().party(owner).ok_or_else(|| Error::not_a_party(&peer_message(owner)));
        let list = match step.kind() {
            Kind::Tokens => call.tokens(),
            Kind::Forward => call.forward(party()?, &step),
            Kind::Back if !is_last => call.back(party()?, &step),
            _ => Err(Error::malformed(SENDER, "a step that this helper does not take")),
        };
        let list = list.map_err(|error| end_if_damaged(session, error))?;
        sink(Vec::new())?;
        lists::records(&list).try_for_each(|record| sink(record.into()))
    }
}

impl Call<'_, '_> {
    fn tokens(&mut self) -> Result<Vec<Point>> {
        let tokens = lists::read_points(self.joined.positions(), SENDER, || self.next_record())?;
        draw_seed(self.session)?;
        take_once(self.session, "tokens", None, tokens.as_flattened())?;
        if !self.is_last {
            let helper = self.helper()?;
            return self.run(|progress| helper.mix_tokens(tokens, progress));
        }
        let (helper, session) = (self.last_helper()?, self.session);
        session.object_made_once(JOIN_TOKENS, "", |object| {
            let tokens = self.run(|progress| helper.keep_tokens(tokens, progress))?;
            Ok(lists::records(&tokens).try_for_each(|record| object.append(record))?)
        })?;
        Ok(Vec::new())
    }

    fn forward(&mut self, party: usize, step: &JoinStep) -> Result<Vec<Point>> {
        let grant = self.grant(party)?;
        let list = lists::read_points(grant.keys() as usize, SENDER, || self.next_record())?;
        take_once(self.session, "forward", Some((party, &grant)), list.as_flattened())?;
        if !self.is_last {
            let helper = self.helper()?;
            return self.run(|progress| helper.forward(&grant, list, progress));
        }
        let (helper, base) = (self.last_helper()?, self.base(step)?);
        let tags = self.run(|progress| helper.tags(&grant, list, progress))?;
        let assigned = self.joined.assign_tokens(self.session, party, &tags, &step.placed)?;
        drop(tags);
        let mut tokens = Vec::new();
        lists::append_stored(&self.session.object(JOIN_TOKENS, "")?, 0, &mut tokens)?;
        self.run(|progress| helper.encrypt(&grant, &base, &tokens, &assigned, progress))
            .map(Vec::into_flattened)
    }

    fn back(&mut self, party: usize, step: &JoinStep) -> Result<Vec<Point>> {
        let grant = self.grant(party)?;
        let list = lists::read(grant.keys() as usize, SENDER, || self.next_record())?;
        take_once(self.session, "back", Some((party, &grant)), list.as_flattened().as_flattened())?;
        let (helper, base) = (self.helper()?, self.base(step)?);
        self.run(|progress| helper.back(&grant, &base, list, progress)).map(Vec::into_flattened)
    }

    /// The server keeps a party's first grants, so one that cannot be used ends the job.
    fn grant(&mut self, party: usize) -> Result<Grant> {
        let sealed = self.next_record()?;
        self.joined.grant(self.session, party, &sealed).map_err(|error| {
            self.session.abort(format!("the join cannot go on, because {}", error.cause()))
        })
    }

    /// The server's base is the same for the whole job, like the tokens.
    fn base(&self, step: &JoinStep) -> Result<Base> {
        let base = Base::from_bytes(&self.joined.scheme(&self.session.roster), &step.base);
        let base = base.map_err(|error| refuse(self.session, SENDER, error))?;
        take_once(self.session, "base", None, &step.base)?;
        Ok(base)
    }

    fn helper(&self) -> Result<Helper> {
        Ok(Helper::new(&self.joined.scheme(&self.session.roster), &*seed(self.session)?))
    }

    fn last_helper(&self) -> Result<LastHelper> {
        Ok(LastHelper::new(&self.joined.scheme(&self.session.roster), &*seed(self.session)?))
    }

    fn next_record(&mut self) -> Result<Bytes> {
        wait(self.session.unless_abandoned(self.records.receive()))
    }

    /// Runs an operation for as long as the job lives and the server listens to its progress.
    fn run<T>(
        &mut self,
        operation: impl FnOnce(&mut Progress<'_>) -> Result<T, hushmath_join::Error>,
    ) -> Result<T> {
        let Call { session, sink, .. } = self;
        let report = |items: usize| {
            session.check_wanted().and_then(|()| sink((items as u32).to_le_bytes().into()))
        };
        reporting(report, operation, |error| refuse(session, SENDER, error))
    }
}

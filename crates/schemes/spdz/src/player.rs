//! One player's side of a computation.

use std::fmt;

use crate::context::Context;
use crate::dealer::Dealt;
use crate::dealer::package::Package;
use crate::engine::{Engine, Supply};
use crate::lowgear::LowGear;
use crate::share::Shares;
use crate::{Channel, Check, Demand, Error, Field, InputRange, Parameters, Result, Share};

/// One player. All players must make the same calls, in the same order, with lists of equal lengths.
///
/// Calls block on the channel, and hand their heavy loops to rayon. So give a player a thread of its
/// own, outside rayon's pool.
///
/// Any failure, even a link's or a panic, destroys the MAC key and all that was preprocessed, and
/// drops the channel. Every later call then fails with [`Error::KeyDestroyed`].
pub struct Player<C> {
    engine: Option<Box<Engine<C>>>,
}

impl<C: Channel> Player<C> {
    /// Checks that all players have one plan, and makes and proves fresh keys. Nobody has to be
    /// trusted.
    ///
    /// `parameters` come from [`Parameters::without_dealer`]. `session` names this computation, and
    /// `plan` is a hash of what this player means to compute.
    pub fn start_without_dealer(
        parameters: &Parameters,
        me: usize,
        session: [u8; 32],
        plan: &[u8; 32],
        channel: C,
    ) -> Result<Self> {
        if parameters.has_dealer() {
            return Err(Error::Misuse("these parameters are for players with a dealer"));
        }
        let mut context = Context::new(parameters, me, session, channel)?;
        let plans = context.network.broadcast(plan.to_vec(), |_| plan.len())?;
        for (peer, theirs) in plans.iter().enumerate() {
            Check::Plan.require_of(peer, theirs == &plan[..])?;
        }
        let (supply, mac_key) = LowGear::start(&mut context)?;
        Ok(Self { engine: Some(Engine::new(context, Supply::LowGear(supply.into()), mac_key)) })
    }

    /// Checks that all players hold one public key, and makes and proves a fresh MAC key.
    ///
    /// `parameters` come from [`Parameters::new`]. `session` names this computation, and `package` is
    /// this player's from [`deal`](crate::deal).
    pub fn start(
        parameters: &Parameters,
        me: usize,
        session: [u8; 32],
        package: &[u8],
        channel: C,
    ) -> Result<Self> {
        let mut context = Context::new(parameters, me, session, channel)?;
        let package = Package::read(&context.scheme, me, package)?;
        let (supply, mac_key) = Dealt::start(&mut context, package)?;
        Ok(Self { engine: Some(Engine::new(context, Supply::Dealt(supply.into()), mac_key)) })
    }

    /// Makes triples, bits and masks until `demand` is met. Other calls do so themselves when they
    /// run short, but one call ahead of them needs fewer proofs, and no input.
    pub fn preprocess(&mut self, demand: &Demand) -> Result<()> {
        self.run(|engine| engine.restock(demand))
    }

    /// Shares `counts[i]` values of each player i, in one round. `mine` are this player's. A
    /// cheater's can be any field elements.
    pub fn input(&mut self, counts: &[usize], mine: &[Field]) -> Result<Vec<Vec<Share>>> {
        Ok(self.run(|engine| engine.input(counts, mine))?.into_iter().map(into_plain_vec).collect())
    }

    /// Shares a value of player i for each of `ranges[i]`, and fails with [`Check::Range`] unless
    /// every one lies in its range. `mine` are this player's.
    pub fn input_within(
        &mut self,
        ranges: &[Vec<InputRange>],
        mine: &[Field],
    ) -> Result<Vec<Vec<Share>>> {
        let inputs = self.run(|engine| engine.input_within(ranges, mine))?;
        Ok(inputs.into_iter().map(into_plain_vec).collect())
    }

    /// Adds a public constant to a shared value. The result is meaningless once the key is
    /// destroyed.
    pub fn add_constant(&self, share: Share, constant: Field) -> Share {
        self.engine.as_ref().map_or(share, |engine| share + engine.constant(constant))
    }

    /// The product of each pair, in one round for as many as fit in a message.
    pub fn multiply(&mut self, a: &[Share], b: &[Share]) -> Result<Vec<Share>> {
        self.run(|engine| engine.multiply(a, b)).map(into_plain_vec)
    }

    /// Returns shares of one for each value whose [`Field::to_i128`] is negative, and of zero for
    /// the others. It takes 9 rounds.
    pub fn is_negative(&mut self, values: &[Share]) -> Result<Vec<Share>> {
        self.is_negative_within(values, &vec![u128::BITS; values.len()])
    }

    /// Does the same more cheaply, for values whose magnitudes have at most so many `bits` each. A
    /// value that has more stays as secret, but its answer may be the wrong bit.
    pub fn is_negative_within(&mut self, values: &[Share], bits: &[u32]) -> Result<Vec<Share>> {
        self.run(|engine| engine.is_negative(values, bits)).map(into_plain_vec)
    }

    /// Returns shares of one for each value that is zero, and of zero for the others. It takes 8
    /// rounds.
    pub fn is_zero(&mut self, values: &[Share]) -> Result<Vec<Share>> {
        self.is_zero_within(values, &vec![u128::BITS; values.len()])
    }

    /// Is to [`Self::is_zero`] what [`Self::is_negative_within`] is to [`Self::is_negative`].
    pub fn is_zero_within(&mut self, values: &[Share], bits: &[u32]) -> Result<Vec<Share>> {
        self.run(|engine| engine.is_zero(values, bits)).map(into_plain_vec)
    }

    /// Tells everybody whether all the values are zero, and nothing else about them.
    pub fn all_zero(&mut self, values: &[Share]) -> Result<bool> {
        self.run(|engine| engine.all_zero(values))
    }

    /// Tells everybody the values. MACs are checked before and after.
    pub fn open(&mut self, values: &[Share]) -> Result<Vec<Field>> {
        self.run(|engine| engine.open(values))
    }

    /// Tells player `to` the values; the others get `None`. MACs are checked before and after.
    pub fn output(&mut self, to: usize, values: &[Share]) -> Result<Option<Vec<Field>>> {
        self.run(|engine| engine.output(to, values))
    }

    /// Whether no call has failed yet.
    #[cfg(test)]
    pub(crate) fn has_key(&self) -> bool {
        self.engine.is_some()
    }

    /// Runs a call on the engine, and keeps the engine only if the call succeeds.
    fn run<T>(&mut self, call: impl FnOnce(&mut Engine<C>) -> Result<T>) -> Result<T> {
        let mut engine = self.engine.take().ok_or(Error::KeyDestroyed)?;
        let result = call(&mut engine)?;
        self.engine = Some(engine);
        Ok(result)
    }
}

impl<C> fmt::Debug for Player<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Player").field("has_key", &self.engine.is_some()).finish_non_exhaustive()
    }
}

/// Hands shares over to the caller, who is then responsible for wiping them.
fn into_plain_vec(mut shares: Shares) -> Vec<Share> {
    std::mem::take(&mut shares)
}

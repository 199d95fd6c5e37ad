//! MACs on values that one player holds, from each peer's encrypted share of the MAC key.

use rayon::prelude::*;
use zeroize::Zeroizing;

use super::keys::{OwnKeys, Pair};
use crate::context::Context;
use crate::field::{Field, Secrets};
use crate::proof::{Proven, Shape};
use crate::share::collect_zeroizing;
use crate::{Channel, Check, Result};

/// Each player's share of the MAC key, under keys that encrypt nothing else.
pub(crate) struct MacKeys {
    keys: OwnKeys,
    shares: Proven,
}

impl MacKeys {
    pub(crate) fn generate(context: &mut Context<impl Channel>) -> Result<Self> {
        let keys = OwnKeys::generate(context)?;
        let shares = keys.prove(context, Shape::Constant, 1)?.remove(0);
        Ok(Self { keys, shares })
    }

    pub(crate) fn own_share(&self) -> Zeroizing<Field> {
        self.shares.share[0].into()
    }

    /// Returns, for each player i, this player's shares of the MACs of that one's `counts[i]` values.
    /// `mine` are this player's values.
    ///
    /// The MAC key is a constant polynomial, so values travel as coefficients, and need no slots.
    pub(crate) fn authenticate(
        &self,
        context: &mut Context<impl Channel>,
        mine: &[Field],
        counts: &[usize],
    ) -> Result<Vec<Secrets>> {
        let (me, degree) = (context.network.me, context.scheme.basis.degree());
        // Random values fill the last polynomial. There is at least one, to mask the check.
        let length = |owner: usize| match counts[owner] {
            0 => 0,
            count => (count + 1).next_multiple_of(degree),
        };
        let filling = context.random.fields(length(me) - mine.len());
        let values = collect_zeroizing(length(me), mine.iter().chain(filling.iter()).copied());

        let room = |peer: usize| {
            let room = |owner| collect_zeroizing(if peer == me { 0 } else { length(owner) }, []);
            Pair { withheld: room(me), received: room(peer) }
        };
        let mut pairs: Vec<Pair> = (0..counts.len()).map(room).collect();
        for start in (0..(0..counts.len()).map(length).max().unwrap_or(0)).step_by(degree) {
            let factor = values.get(start..start + degree).unwrap_or_default();
            let has_factor = |owner| start < length(owner);
            let more = self.keys.multiply(context, &self.shares.ciphertexts, factor, has_factor)?;
            for (pair, more) in pairs.iter_mut().zip(more) {
                pair.withheld.extend_from_slice(&more.withheld);
                pair.received.extend_from_slice(&more.received);
            }
        }
        self.check(context, &values, &pairs)?;

        let key = self.own_share();
        let mut own = collect_zeroizing(mine.len(), mine.iter().map(|&value| *key * value));
        for pair in &pairs {
            own.iter_mut().zip(pair.withheld.iter()).for_each(|(mac, &part)| *mac += part);
        }
        let mut macs: Vec<Secrets> = pairs.into_iter().map(|pair| pair.received).collect();
        macs.iter_mut().zip(counts).for_each(|(macs, &count)| macs.truncate(count));
        macs[me] = own;
        Ok(macs)
    }

    /// Checks that each owner has used the same values with all its peers, and has added nothing
    /// else. It broadcasts a random combination of them, and tells each peer the same combination of
    /// the shares that it withheld. With the peer's own shares, that must be a MAC under the peer's
    /// share of the key.
    ///
    /// The usual MAC check would not do, since it shows a cheater the error that it has caused, and
    /// so decrypts a value of its choice.
    fn check(
        &self,
        context: &mut Context<impl Channel>,
        values: &[Field],
        pairs: &[Pair],
    ) -> Result<()> {
        let Context { network, random, .. } = context;
        let point = network.toss_coins(random)?.field();
        let combine =
            |list: &[Field]| list.iter().fold(Field::ZERO, |sum, &term| sum * point + term);
        let encoded = |list: &[Field]| Field::encode([combine(list)].into_iter());
        let claims = network.broadcast(encoded(values), |_| Field::BYTES)?;
        let withheld = pairs.par_iter().map(|pair| encoded(&pair.withheld)).collect();
        let withheld = network.scatter(withheld, |_| Field::BYTES)?;

        let received: Vec<_> = pairs.par_iter().map(|pair| combine(&pair.received)).collect();
        let (received, key) = (Zeroizing::new(received), self.own_share());
        for peer in (0..pairs.len()).filter(|&peer| peer != network.me) {
            let claim = Field::decode(&claims[peer], peer)?[0];
            let mac = Field::decode(&withheld[peer], peer)?[0] + received[peer];
            Check::Authentication.require_of(peer, mac == *key * claim)?;
        }
        Ok(())
    }
}

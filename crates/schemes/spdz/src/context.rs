//! A player's links, tables and randomness.

use crate::bgv::Scheme;
use crate::network::Network;
use crate::random::Prg;
use crate::{Channel, Error, Parameters, Result};

/// What every step of the protocol works with.
pub(crate) struct Context<C> {
    pub(crate) network: Network<C>,
    pub(crate) scheme: Scheme,
    pub(crate) random: Prg,
}

impl<C: Channel> Context<C> {
    pub(crate) fn new(
        parameters: &Parameters,
        me: usize,
        session: [u8; 32],
        channel: C,
    ) -> Result<Self> {
        if me >= parameters.players() {
            return Err(Error::Misuse("the index is not that of a player"));
        }
        let network = Network::new(parameters, me, session, channel);
        Ok(Self { network, scheme: Scheme::new(parameters)?, random: Prg::from_system()? })
    }
}

//! The dealer makes a fresh key for each attempt, hands it out in shares, and never stores it.

use std::sync::Arc;
use std::time::Duration;

use hushmath_daemon::{Registry, Session};
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{
    self, Incoming, LONGEST_MESSAGE, RpcResult, Streamed, response_of,
};
use hushmath_member::{Error, Result};
use hushmath_net::{PublicKey, Role, caller};
use hushmath_proto::key_dealer_client::KeyDealerClient;
use hushmath_proto::key_dealer_server::{KeyDealer, KeyDealerServer};
use hushmath_proto::{Chunk, DealRequest};
use tonic::service::Routes;
use tonic::{Request, Response};
use zeroize::Zeroizing;

use super::Spdz;

/// Players ask all at once, so a package that has waited this long will not be fetched.
const PACKAGE_LIFETIME: Duration = Duration::from_secs(60);

/// What one player is dealt: the public key, and its shares of the secret key.
pub(super) type Package = Zeroizing<Vec<u8>>;

/// The packages of the latest attempt that have not been fetched.
pub(super) struct Packages {
    attempt: [u8; 32],
    packages: Vec<Option<Package>>,
}

pub(crate) fn add_service(routes: Routes, registry: Arc<Registry>) -> Routes {
    routes.add_service(
        KeyDealerServer::new(Service(registry)).max_decoding_message_size(LONGEST_MESSAGE),
    )
}

/// Fetches this player's package for an attempt from the dealer.
pub(super) async fn fetch(session: &Session, attempt: [u8; 32]) -> Result<Package> {
    let dealer = session.dial(session.roster.with_role(Role::Dealer)?)?;
    let request = DealRequest { definition: Some(session.definition()), attempt: attempt.into() };
    let chunks = response_of(&dealer, KeyDealerClient::new(dealer.channel()).deal(request).await)?;
    let records =
        Incoming::reply(&dealer, chunks, session.role::<Spdz>()?.parameters.dealt_bytes());
    blocking(|| Ok(Zeroizing::new(records.only()?.into()))).await
}

struct Service(Arc<Registry>);

#[tonic::async_trait]
impl KeyDealer for Service {
    type DealStream = Streamed<Chunk>;

    async fn deal(&self, request: Request<DealRequest>) -> RpcResult<Streamed<Chunk>> {
        let caller = caller(&request)?;
        let registry = Arc::clone(&self.0);
        let DealRequest { definition, attempt } = request.into_inner();
        let attempt = <[u8; 32]>::try_from(attempt).map_err(|_| {
            Error::malformed("the caller", "an attempt's name that is not 32 bytes long")
        })?;
        let package = blocking(move || {
            take(
                &registry.open(&definition.unwrap_or_default(), &caller, Role::Player)?,
                &caller,
                attempt,
            )
        });
        let mut package = package.await?;
        Ok(Response::new(transfer::reply(move |sink| sink(std::mem::take(&mut package)))))
    }
}

/// Hands out the caller's package, once. The first call for an attempt deals all of them.
fn take(session: &Arc<Session>, caller: &PublicKey, attempt: [u8; 32]) -> Result<Package> {
    let spdz = session.role::<Spdz>()?;
    let player = session.roster.index(Role::Player, caller)?;
    session.is_live()?;
    let mut latest = spdz.dealt.lock();
    let dealt = match latest.take().filter(|dealt| dealt.attempt == attempt) {
        Some(dealt) => dealt,
        None => {
            let packages = hushmath_spdz::deal(&spdz.parameters, &mut rand::rng())
                .map_err(Error::temporary)?;
            tokio::spawn(forget(Arc::clone(session), attempt));
            session.info("dealt a key");
            Packages { attempt, packages: packages.into_iter().map(Some).collect() }
        }
    };
    latest.insert(dealt).packages[player]
        .take()
        .ok_or_else(|| Error::temporary("this attempt's package was handed out already"))
}

/// Keeps the session in memory for a while, and then drops the packages that nobody has fetched.
async fn forget(session: Arc<Session>, attempt: [u8; 32]) -> Result<()> {
    tokio::time::sleep(PACKAGE_LIFETIME).await;
    session
        .off_thread(move |session| {
            session.role::<Spdz>()?.dealt.lock().take_if(|dealt| dealt.attempt == attempt);
            Ok(())
        })
        .await
}

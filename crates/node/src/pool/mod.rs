//! The pool: records that one server holds for many requesters, without knowing whose each is.
//!
//! A requester makes an [`EnrolmentKey`] and hands it to contributors, who add records under it.
//! The requester then asks for matches or for totals, and only its own records count. The server is
//! an ordinary [`Daemon`](crate::Daemon).
//!
//! ```
//! use hushmath_node::pool::{Content, Mode, Pool, Shape, create_trial_homes};
//! use hushmath_node::{Daemon, Home, Options};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let dir = std::path::Path::new("homes");
//! # let scratch = tempfile::tempdir()?;
//! # let dir = scratch.path();
//! create_trial_homes(&["door", "hr"], dir, None)?;
//! let home = |name| Home::open(dir.join(name));
//! let _server = Daemon::start(home("server")?, Options::default()).await?;
//!
//! let (door, hr) = (Pool::new(home("door")?, "doors")?, Pool::new(home("hr")?, "doors")?);
//! let key = door.enrolment_key(Shape::new(Mode::SentKey, Content::Bits(4))?, &[])?;
//! hr.add(key, vec![vec![1, 0, 1, 1]], |_receipts| Ok(())).await?;
//! let found = door.find_match(vec![1, 1, 1, 1], 1).await?;
//! assert_eq!((found.matched, found.distances), (true, Some(vec![1])));
//! # Ok(()) }
//! ```

mod additions;
mod bfv;
mod client;
mod engine;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod keys;
mod operator;
mod receipt;
mod service;
mod shape;

#[cfg(feature = "tfhe")]
mod compact;
#[cfg(not(feature = "tfhe"))]
mod compact {
    pub(super) fn engine(_: super::Content) -> crate::Result<Box<dyn super::engine::Engine>> {
        Err(crate::Error::invalid(format!(
            "this build lacks the pool's mode `compact`, which members and the server all need; add it with {}",
            crate::error::install("tfhe")
        )))
    }
}

use std::path::Path;

use hushmath_net::{Address, Role};

pub use self::additions::{AddedRecord, Addition, RecordState};
pub use self::client::{Matches, Pool};
pub use self::keys::EnrolmentKey;
pub use self::operator::HeldPool;
pub use self::receipt::Receipt;
pub(crate) use self::service::add_service;
pub use self::shape::{Content, MAX_BITS, MAX_COLUMNS, MAX_RECORDS, Mode, Shape};
use crate::seat::Seat;
use crate::{Error, Result, trial};

/// Makes a ready home `dir/<name>` for each of `members`, and `dir/server`, which gets a free port
/// on loopback unless it is given an `address`.
///
/// This is for trials: whoever runs it holds every member's private key.
pub fn create_trial_homes(members: &[&str], dir: &Path, address: Option<Address>) -> Result<()> {
    let server = Seat::sole(Role::Server);
    let addresses: Vec<_> = address.into_iter().map(|at| (server.name.clone(), at)).collect();
    trial::create_homes(
        members,
        vec![server],
        dir,
        &trial::Trial { addresses, ..Default::default() },
    )
    .map(drop)
}

fn check_pool_name(name: &str) -> Result<()> {
    hushmath_net::check_name(name).map_err(|_| {
        Error::invalid(format!(
            "`{}` cannot name a pool; use up to 64 ASCII letters, digits, `_` and `-`, starting with a letter",
            crate::error::quoted(name)
        ))
    })
}

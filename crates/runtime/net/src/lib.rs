//! **Internal to Hushmath: any release may change it. Use `hushmath-node`.**
//!
//! gRPC between the members of a network, over TLS 1.3 with both ends pinned to known keys.
//!
//! There is no certificate authority and no plaintext mode: a member *is* its Ed25519 key, and
//! [`Network`] says whose each key is. Daemons [`serve`], anyone dials through a [`Peer`], and
//! large values travel as records cut into chunks ([`frame`], [`RecordReader`]). A *link* is one
//! authenticated connection, which carries many calls.
//!
//! ```
//! use hushmath_net::{Admission, Identity, Limits, Listener, Member, Peer, Role, Traffic, serve};
//! use tonic::service::Routes;
//! use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (server, acme) = (Identity::generate(), Identity::generate());
//! let listener = Listener::bind(&"127.0.0.1:0".parse()?).await?;
//! let mut member = Member::new("server", Role::Server, server.public_key());
//! member.address = Some(listener.local_addr().into());
//! let admitted = acme.public_key();
//! let admission = Admission::new(&[server], move |key| *key == admitted, Limits::default())?;
//! let routes = Routes::new(tonic_health::server::health_reporter().1);
//! let never = std::future::pending::<()>();
//! tokio::spawn(serve(listener, admission, routes, never));
//!
//! let peer = Peer::new(&acme, &member, &Traffic::default())?;
//! let reply = HealthClient::new(peer.channel()).check(HealthCheckRequest::default()).await;
//! reply.map_err(|status| peer.explain(status))?;
//! # Ok(()) }
//! ```

mod address;
mod admission;
mod attestation;
mod error;
mod fingerprint;
mod heartbeat;
mod listener;
mod member;
mod monitor;
mod network;
mod network_edit;
mod network_file;
mod peer;
mod records;
mod server;
mod socket;
mod tls;

pub use address::Address;
pub use admission::{Admission, Counts, Limits, Refusal};
pub use attestation::{Attestation, Measurement, TcbStatus};
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use hushmath_identity::{Identity, Invalid, PublicKey, SEALING_BYTES};
pub use listener::Listener;
pub use member::{Member, Role, check_name};
pub use monitor::serve_monitor;
pub use network::Network;
pub use peer::Peer;
pub use records::{CHUNK_BYTES, RecordReader, frame};
pub use server::{caller, serve};
pub use socket::Traffic;

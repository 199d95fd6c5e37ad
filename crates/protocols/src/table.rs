//! The protocols that this build has, and the services that they need.

use std::sync::Arc;

use hushmath_daemon::{ProtocolTable, Registry};
use hushmath_job::{Job, Plan, Protocol};
use hushmath_member::{Error, PreparedJob, Result, RolesBuilder};
use hushmath_net::Role;
use tonic::service::Routes;

use crate::features::install;
use crate::prefhe_sgx::Host;
use crate::{join, key_holder, mkbfv, pool, prefhe, proxy, spdz};

/// The table of the protocols that this build has.
pub struct Protocols;

impl ProtocolTable for Protocols {
    fn prepare(&self, job: Job) -> Result<PreparedJob> {
        let protocol = job.protocol();
        let plan = Arc::new(Plan::new(job)?);
        let build = match builder(protocol) {
            Ok(build) => build,
            Err(feature) => {
                let lacking =
                    Error::invalid(format!("this build does not have protocol {protocol}"))
                        .with_remedy(format!("add it with {}", install(feature)));
                return Ok(PreparedJob::new(plan, Err(lacking)));
            }
        };
        PreparedJob::built(plan, build)
    }

    fn is_built(&self, protocol: Protocol) -> bool {
        builder(protocol).is_ok()
    }

    fn max_players(&self) -> usize {
        hushmath_spdz::MAX_PLAYERS
    }

    fn add_services(&self, routes: Routes, registry: &Arc<Registry>) -> Result<Routes> {
        let shared = || Arc::clone(registry);
        Ok(match registry.role() {
            Role::Server => pool::add_service(routes, shared()),
            Role::Dealer => {
                let routes = key_holder::add_service(routes, shared(), None);
                spdz::dealer::add_service(join::add_service(routes, shared()), shared())
            }
            Role::Enclave => {
                let host = Host::start(registry.home(), registry.options())?;
                key_holder::add_service(routes, shared(), Some(host))
            }
            Role::Proxy => proxy::add_service(join::add_service(routes, shared()), shared()),
            Role::Player => spdz::peers::add_service(routes, shared()),
            _ => routes,
        })
    }
}

/// Gives what makes a protocol's roles, or else the cargo feature that this build lacks for it.
fn builder(protocol: Protocol) -> Result<RolesBuilder, &'static str> {
    match protocol {
        Protocol::Prefhe | Protocol::PrefheLite | Protocol::PrefheSgx => Ok(prefhe::roles),
        #[cfg(feature = "tfhe")]
        Protocol::PrefheAes => Ok(crate::prefhe_aes::roles),
        Protocol::Mkbfv => Ok(mkbfv::roles),
        #[cfg(feature = "she")]
        Protocol::She => Ok(crate::she::roles),
        Protocol::Spdz => Ok(spdz::roles),
        _ => Err(if protocol == Protocol::She { "she" } else { "tfhe" }),
    }
}

/// The planner depends on no scheme and not on the network, so it repeats some of their limits.
#[cfg(test)]
mod tests {
    use super::*;

    fn job(protocol: &str, receiver: &str, parties: usize, proxies: usize) -> Option<Job> {
        let mut text = format!(
            "name = 't'\nprotocol = '{protocol}'\nreceivers = ['{receiver}']\n\
             options.proxies = {proxies}\noutputs.y = 'sum(all.x)'\n"
        );
        for party in 0..parties {
            text +=
                &format!("[parties.p{party}]\nmax_rows = 1\ncolumns.x = {{ min = 0, max = 9 }}\n");
        }
        Job::parse("job.toml", &text).ok()
    }

    #[test]
    fn the_planner_allows_as_many_proxies_and_players_as_the_schemes() {
        let most = (1..).take_while(|&proxies| job("mkbfv", "p0", 2, proxies).is_some()).count();
        Protocols.prepare(job("mkbfv", "p0", 2, most).unwrap()).unwrap();
        #[cfg(feature = "she")]
        assert_eq!(most, hushmath_she::MAX_PROXIES);

        let plans = |players| Plan::new(job("spdz", "p0", players, 1).unwrap()).is_ok();
        assert!(plans(hushmath_spdz::MAX_PLAYERS) && !plans(hushmath_spdz::MAX_PLAYERS + 1));
    }

    #[test]
    fn a_job_and_a_network_allow_the_same_names() {
        let longest = "a".repeat(64);
        let too_long = "a".repeat(65);
        for name in ["a", "A-1_b", &longest, &too_long, "", "1a", "_a", "a b", "a.b", "a/b", "aé"]
        {
            let in_network = hushmath_net::check_name(name).is_ok();
            assert_eq!(job("prefhe", name, 2, 1).is_some(), in_network, "{name}");
        }
    }
}

//! The protocols that this build has, and the services that they need.

use std::sync::Arc;

use hushmath_job::{Plan, Protocol};
use hushmath_net::Role;
use tonic::service::Routes;

use crate::daemon::Registry;
use crate::scheme::Scheme;
use crate::{Result, dealt, front, mkbfv, prefhe, proxy, spdz};

type Builder = fn(Arc<Plan>) -> Result<Arc<dyn Scheme>>;

/// For a protocol that this build lacks, gives the cargo feature that brings it.
pub(crate) fn builder(protocol: Protocol) -> Result<Builder, &'static str> {
    match protocol {
        Protocol::Prefhe | Protocol::PrefheLite | Protocol::PrefheSgx => {
            Ok(|plan| Ok(Arc::new(prefhe::Prefhe::new(plan)?)))
        }
        #[cfg(feature = "tfhe")]
        Protocol::PrefheAes => Ok(|plan| Ok(Arc::new(crate::prefhe_aes::PrefheAes::new(plan)?))),
        Protocol::Mkbfv => Ok(|plan| Ok(Arc::new(mkbfv::Mkbfv::new(plan)?))),
        #[cfg(feature = "she")]
        Protocol::She => Ok(|plan| Ok(Arc::new(crate::she::She::new(plan)?))),
        Protocol::Spdz => Ok(|plan| Ok(Arc::new(spdz::Spdz::new(plan)?))),
        _ => Err(if protocol == Protocol::She { "she" } else { "tfhe" }),
    }
}

pub(crate) fn is_built(protocol: Protocol) -> bool {
    builder(protocol).is_ok()
}

type AddService = fn(Routes, Arc<Registry>) -> Routes;

/// The gRPC services of a daemon.
pub(crate) fn services(role: Role) -> &'static [AddService] {
    match role {
        Role::Server => &[front::add_service, crate::pool::add_service],
        Role::Dealer => &[dealt::add_service, spdz::dealer::add_service],
        Role::Proxy => &[proxy::add_service],
        Role::Player => &[front::add_service, spdz::peers::add_service],
        Role::Enclave => &[dealt::add_service],
        _ => &[],
    }
}

/// The planner depends on no scheme and not on the network, so it repeats some of their limits.
#[cfg(test)]
mod tests {
    use hushmath_job::Job;

    use super::*;
    use crate::Prepared;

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
        Prepared::new(job("mkbfv", "p0", 2, most).unwrap()).unwrap();
        #[cfg(feature = "she")]
        assert_eq!(most, hushmath_she::MAX_PROXIES);

        let plans = |players| Plan::new(job("spdz", "p0", players, 1).unwrap()).is_ok();
        assert!(plans(hushmath_spdz::MAX_PLAYERS) && !plans(hushmath_spdz::MAX_PLAYERS + 1));
    }

    #[test]
    fn a_job_and_a_network_allow_the_same_names() {
        let (longest, too_long) = ("a".repeat(64), "a".repeat(65));
        for name in ["a", "A-1_b", &longest, &too_long, "", "1a", "_a", "a b", "a.b", "a/b", "aé"]
        {
            let in_network = hushmath_net::check_name(name).is_ok();
            assert_eq!(job("prefhe", name, 2, 1).is_some(), in_network, "{name}");
        }
    }
}

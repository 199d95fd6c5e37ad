use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hushmath_job::Protocol;
use hushmath_member::PreparedJob;
use hushmath_member::threads::parallel_map;
use tonic::service::Routes;

use super::*;
use crate::testing::{recorded_job, server_home};

/// Counts its plans, and takes long enough over each for other callers to arrive.
struct SlowPlanner {
    job: PreparedJob,
    plans: AtomicUsize,
}

impl ProtocolTable for SlowPlanner {
    fn prepare(&self, _: Job) -> Result<PreparedJob> {
        self.plans.fetch_add(1, Ordering::Relaxed);
        std::thread::sleep(Duration::from_millis(100));
        Ok(self.job.clone())
    }
    fn is_built(&self, _: Protocol) -> bool {
        true
    }
    fn max_players(&self) -> usize {
        0
    }
    fn add_services(&self, routes: Routes, _: &Arc<Registry>) -> Result<Routes> {
        Ok(routes)
    }
}

#[tokio::test]
async fn callers_who_come_together_share_one_plan() {
    let (job, recorder) = recorded_job(|_| Ok(()));
    let (_dir, home) = server_home(&recorder);
    let network = home.network();
    let definition = Roster::from_network(&job, &network, "").unwrap().definition();
    let planner = Arc::new(SlowPlanner { job, plans: AtomicUsize::new(0) });

    // The job is new to the first registry, and the second finds it in the store.
    for _ in 0..2 {
        let registry =
            Registry::load(home.clone(), Options::default(), planner.clone(), Traffic::default());
        let registry = registry.unwrap();
        let sessions = parallel_map(vec!["a", "b", "r", "s"], |name| {
            registry.open(&definition, &network.get(name).unwrap().key, Role::Party)
        });
        let sessions: Vec<_> = sessions.into_iter().map(Result::unwrap).collect();
        assert!(sessions.iter().all(|session| Arc::ptr_eq(session, &sessions[0])));
        assert_eq!(planner.plans.swap(0, Ordering::Relaxed), 1);
    }
}

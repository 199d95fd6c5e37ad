//! Lets a job with many groups pack its ciphertexts by the rows that its tables really have.

use std::sync::{Arc, OnceLock};

use hushmath_bfv::Parameters;
use hushmath_job::Plan;
use hushmath_job::circuit::RowBound;
use hushmath_member::Result;

use super::{NoiseBounds, Sizing};

/// The sizing for each bound on the rows, once a table has had so many.
pub(super) struct Fitted {
    plan: Arc<Plan>,
    /// A party whose row count decides.
    party: usize,
    model: Box<dyn NoiseBounds + Send + Sync>,
    /// An entry is `None` if the plan's own circuit serves best.
    sizings: [OnceLock<Option<Sizing>>; RowBound::COUNT],
}

impl Sizing {
    /// The sizing of a plan that runs on ciphertexts alone. The parameters must have been chosen for
    /// its circuit.
    pub(crate) fn of_plan(
        plan: &Arc<Plan>,
        parameters: Parameters,
        model: impl NoiseBounds + Send + Sync + 'static,
    ) -> Result<Sizing> {
        let sizing = Sizing::new(plan, plan.circuit(), parameters, &model)?;
        let fitted = plan.fits_rows_of().map(|party| {
            let (plan, model) = (Arc::clone(plan), Box::new(model));
            Box::new(Fitted { plan, party, model, sizings: Default::default() })
        });
        Ok(Sizing { fitted, ..sizing })
    }

    /// The sizing by which a party with so many rows uploads.
    pub(crate) fn for_upload(&self, rows: u64) -> &Sizing {
        let Some(Fitted { plan, model, sizings, .. }) = self.fitted.as_deref() else { return self };
        let bound = RowBound::of(rows);
        let fit = || {
            let circuit = Arc::new(plan.fitted_circuit(bound)?);
            let sizing =
                Sizing::new(plan, &circuit, self.parameters.clone(), model.as_ref()).ok()?;
            // The keys were made, and the flood was sized, before any rows were counted.
            let has_keys =
                sizing.keys.rotations.iter().all(|key| self.keys.rotations.contains(key));
            (has_keys && sizing.noise <= self.noise)
                .then_some(Sizing { noise: self.noise, ..sizing })
        };
        sizings[bound.index()].get_or_init(fit).as_ref().unwrap_or(self)
    }

    /// The sizing of the joint step and the reply, when the parties have these row counts.
    pub(crate) fn for_rows(&self, row_counts: &[u64]) -> &Sizing {
        self.fitted.as_ref().map_or(self, |fitted| self.for_upload(row_counts[fitted.party]))
    }
}

#[cfg(test)]
mod tests {
    use hushmath_client::Client;
    use hushmath_daemon::ProtocolTable;
    use hushmath_job::Job;
    use hushmath_member::PreparedJob;
    use hushmath_member::instance::PartyRows;
    use hushmath_table::{Columns, Table};

    use super::*;
    use crate::Protocols;
    use crate::testing::Trial;

    const LABELS: usize = 40;

    fn job(protocol: &str) -> Job {
        let labels: Vec<String> = (0..LABELS).map(|label| format!("g{label}")).collect();
        let text = format!(
            "name = 't'\nprotocol = '{protocol}'\nreceivers = ['a']\nmin_count = 1\n\
             parties.a = {{ max_rows = 10000, key = ['id'], columns.x = {{ min = 0, max = 99 }} }}\n\
             parties.b = {{ max_rows = 10000, key = ['id'], columns.g = {{ values = {labels:?} }} }}\n\
             parties.c = {{ max_rows = 10000, columns.x = {{ min = 0, max = 99 }} }}\n\
             outputs.y = 'mean(a.x, by = b.g)'\noutputs.z = 'sum(c.x) - dot(a.x, a.x)'\n\
             outputs.rows = 'c.x * sum(a.x)'"
        );
        Job::parse("job.toml", &text).unwrap()
    }

    /// Has `a` submit under the plan `opened`, and the others under the current one. It gives the bytes that
    /// `b` sent.
    async fn run(protocol: &str, opened: impl Fn(&PreparedJob) -> PreparedJob) -> u64 {
        let trial = Trial::new(job(protocol));
        let _daemons = trial.daemons().await;
        let table = |party| -> Table {
            let groups = ["g0", "g39", "g7", "g39", "g0"];
            let columns =
                Columns::new().with("id", 1..=5).with("x", [3, 14, 15, 92, 65]).with("g", groups);
            // The unpaired party has rows of its own, and so goes by another bound.
            let columns =
                if party == 2 { Columns::new().with("x", vec![7; 3000]) } else { columns };
            columns.to_table(&trial.job.plan().schema(party)).unwrap()
        };
        let client =
            async |name, job| Client::new(trial.home(name), Arc::new(job)).await.unwrap().waiting();
        client("a", opened(&trial.job)).await.submit(Arc::new(table(0))).await.unwrap();
        client("c", trial.job.clone()).await.submit(Arc::new(table(2))).await.unwrap();
        let b = client("b", trial.job.clone()).await;
        b.submit(Arc::new(table(1))).await.unwrap();
        let outputs = client("a", trial.job.clone()).await.result().await.unwrap();
        assert_eq!(outputs, trial.job.plan().run_clear(&[0, 1, 2].map(table)).unwrap());
        b.traffic().sent()
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn few_rows_share_ciphertexts_unless_the_job_was_opened_under_its_former_plan() {
        for protocol in ["prefhe", "prefhe-lite", "prefhe-sgx", "mkbfv"] {
            let former = |job: &PreparedJob| {
                let plan = Arc::new(job.plan().former().unwrap());
                let build =
                    if protocol == "mkbfv" { crate::mkbfv::roles } else { crate::prefhe::roles };
                PreparedJob::built(plan, build).unwrap()
            };
            let (fitted, unfitted) =
                (run(protocol, PreparedJob::clone).await, run(protocol, former).await);
            assert!(
                protocol == "prefhe-lite" || 2 * fitted < unfitted,
                "{fitted} and {unfitted} bytes"
            );
        }
    }

    #[test]
    fn an_upload_grows_with_the_real_rows() {
        for protocol in ["prefhe", "prefhe-lite", "mkbfv"] {
            let job = Protocols.prepare(job(protocol)).unwrap();
            let records = [0, 10, 500, 2000, 10_000]
                .map(|rows| job.instance().unwrap().upload_records(PartyRows { party: 1, rows }));
            assert!(
                records.is_sorted() && records[1] + 2 * LABELS as u64 - 2 <= records[4],
                "{records:?}"
            );
        }
    }
}

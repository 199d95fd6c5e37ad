//! A party's visit to the private join: it sends its blinded row keys, waits for the helpers, and
//! lays its rows out at the positions that they give.

use std::sync::Arc;

use hushmath_member::Result;
use hushmath_member::threads::blocking;
use hushmath_member::transfer::{self, Incoming, LONGEST_MESSAGE, response_of};
use hushmath_proto::{JobStatus, UploadHeader};
use hushmath_table::Table;

use super::{Client, Progress};
use crate::{Contribution, JoinedParty, KeysOfParty};

impl Client {
    /// Gives the contribution with its rows in place, and the hash of the positions that they are
    /// at. That of a party which is not joined stays as it is.
    pub(super) async fn place(
        &self,
        contribution: Contribution,
    ) -> Result<(Contribution, Vec<u8>)> {
        let Some(table) = contribution.unplaced.clone() else {
            return Ok((contribution, Vec::new()));
        };
        let party = contribution.party;
        let listed = self.send_key_list(party, Arc::clone(&table)).await?;
        let placed = self.follow(listed, |response| !response.placement.is_empty()).await?;

        let chunks = self.calls().fetch_positions(self.roster.reference()).await;
        let chunks = response_of(&self.coordinator, chunks)?;
        let client = self.clone();
        blocking(move || {
            let reply = Incoming::reply(&client.coordinator, chunks, LONGEST_MESSAGE);
            let progress = &|done, total| (client.report)(Progress::Placing(done, total));
            let keys = KeysOfParty { party, table: &table, progress };
            let positions = client.joined_party()?.positions(&client.context(), keys, reply)?;
            Ok((contribution.placed_at(&positions)?, placed.placement))
        })
        .await
    }

    /// The list is sent at every attempt, since the server tells by it that the keys are the same.
    async fn send_key_list(&self, party: usize, table: Arc<Table>) -> Result<JobStatus> {
        let job_id = self.roster.id.into();
        let header = UploadHeader { job_id, rows: table.key_count(), ..UploadHeader::default() };
        let client = self.clone();
        let records = blocking(move || {
            let progress = &|done, total| (client.report)(Progress::Blinding(done, total));
            let keys = KeysOfParty { party, table: &table, progress };
            client.joined_party()?.key_list(&client.context(), keys)
        });
        let records = records.await?;
        let send = |records| async {
            response_of(&self.coordinator, self.calls().send_key_list(records).await)
        };
        transfer::upload(header, |sink| records.into_iter().try_for_each(sink), send).await
    }

    fn joined_party(&self) -> Result<&(dyn JoinedParty + 'static)> {
        self.job.role()
    }
}

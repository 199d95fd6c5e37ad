//! Finding out why a deployment does not work, without a job.

use std::os::unix::fs::PermissionsExt;

use hushmath_net::{Member, Traffic};
use hushmath_proto::about_client::AboutClient;
use hushmath_proto::{DescribeRequest, Description};
use hushmath_text::{shown, size};
use tokio::task::JoinSet;
use tonic::Code;

use super::{Home, keys};
use crate::error::{listed, peer_message};
use crate::threads::blocking;
use crate::transfer::response_of;
use crate::{Error, Result, VERSION, roster};

/// This can be generous, since clocks decide only when jobs expire and whether a quote is fresh.
const MAX_SKEW_SECONDS: u64 = 300;

/// One thing that [`Home::diagnose`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// What was checked: `home`, or a daemon's name.
    pub subject: String,
    /// What was found.
    pub verdict: Verdict,
}

/// The outcome of one check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// It works, as described.
    Sound(String),
    /// It works, but may cause trouble.
    Doubtful(String),
    /// Jobs will fail on it.
    Faulty(Error),
}

impl Home {
    /// Checks the home and every object in it, and calls every daemon in its `network.toml`.
    pub async fn diagnose(&self) -> Vec<Finding> {
        let mut calls = JoinSet::new();
        let daemons =
            self.network().members().to_vec().into_iter().filter(|member| member.address.is_some());
        for (index, daemon) in daemons.enumerate() {
            let home = self.clone();
            calls
                .spawn(async move { (index, findings(&daemon.name, home.examine(&daemon).await)) });
        }
        let home = self.clone();
        let own = findings("home", blocking(move || home.examine_files()).await);
        let mut peers = calls.join_all().await;
        peers.sort_by_key(|(index, _)| *index);
        own.into_iter().chain(peers.into_iter().flat_map(|(_, found)| found)).collect()
    }

    fn examine_files(&self) -> Result<Vec<Verdict>> {
        let Member { name, role, .. } = self.member()?;
        self.store.verify()?;
        let free = size(self.store.available_bytes()?);
        let mut verdicts = vec![Verdict::Sound(format!(
            "{role} `{name}`, Hushmath {VERSION}, {free} of disk free"
        ))];
        verdicts.extend(self.damage()?.into_iter().map(|damage| Verdict::Faulty(damage.error)));
        for (path, _) in keys::read_all(&self.dir)? {
            if std::fs::metadata(&path).is_ok_and(|file| file.permissions().mode() & 0o077 != 0) {
                let path = shown(&path);
                verdicts.push(Verdict::Doubtful(format!(
                    "{path} is open to other users; run `chmod 600` on it"
                )));
            }
        }
        if self.keys()?.iter().any(|held| held.is_newest && !held.is_listed) {
            verdicts.push(Verdict::Doubtful(
                "its newest key is not in use; give `hushmath members replace` the entry that \
                 `hushmath key rotate` prints"
                    .to_owned(),
            ));
        }
        Ok(verdicts)
    }

    async fn examine(&self, daemon: &Member) -> Result<Vec<Verdict>> {
        let peer = self.dial(daemon, &Traffic::default())?;
        let members = self.network().members().iter().map(roster::public_member).collect();
        let response = AboutClient::new(peer.channel()).describe(DescribeRequest { members }).await;
        if response.as_ref().is_err_and(|status| status.code() == Code::Unimplemented) {
            return Err(Error::invalid(format!(
                "{} runs a version of Hushmath that does not know the calls of {VERSION}",
                daemon.name
            ))
            .with_remedy("run the same version everywhere"));
        }
        Ok(judge(daemon, &response_of(&peer, response)?, self.clock.now()))
    }
}

/// Compares what a daemon says of itself with this member's version, clock and `network.toml`.
fn judge(daemon: &Member, response: &Description, now: u64) -> Vec<Verdict> {
    let names = |names: &[String]| peer_message(&listed(names));
    let address = daemon.address.as_ref().map(ToString::to_string).unwrap_or_default();
    let version = peer_message(&response.version);
    let skew = response.now.abs_diff(now);
    let lacks = match response.lacks.is_empty() {
        true => String::new(),
        false => format!(", built without {}", names(&response.lacks)),
    };
    let mut verdicts = vec![Verdict::Sound(format!(
        "answers at {address} with its key; Hushmath {version}{lacks}"
    ))];
    if response.version != VERSION {
        verdicts.push(Verdict::Doubtful(format!(
            "it runs another version, {version}, and this is {VERSION}; it will refuse a job that \
             it plans differently"
        )));
    }
    if !response.unknown.is_empty() {
        let unknown = names(&response.unknown);
        verdicts.push(Verdict::Doubtful(format!(
            "its network.toml has no entry for {unknown}; it will refuse their jobs"
        )));
    }
    if skew > MAX_SKEW_SECONDS {
        verdicts.push(Verdict::Doubtful(format!(
            "its clock is {skew} s from this host's; set both right"
        )));
    }
    if !response.differing.is_empty() {
        let differing = names(&response.differing);
        let error =
            Error::invalid(format!("its network.toml has another key or role for {differing}"));
        verdicts
            .push(Verdict::Faulty(error.with_remedy("compare those entries with its operator")));
    }
    verdicts
}

fn findings(subject: &str, verdicts: Result<Vec<Verdict>>) -> Vec<Finding> {
    let verdicts = verdicts.unwrap_or_else(|error| vec![Verdict::Faulty(error)]);
    verdicts.into_iter().map(|verdict| Finding { subject: subject.to_owned(), verdict }).collect()
}

//! The commands of `hushmath`.

mod answer;
mod audit;
mod dataset;
mod demo;
mod deployment;
mod jobs;
mod local;
mod member;
mod members;
mod operate;
mod pairing;
mod plan;
pub(crate) mod pool;
mod processes;
mod setup;

use crate::Result;
use crate::arguments::Command;

pub(crate) async fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Demo => demo::demo().await,
        Command::New(arguments) => setup::new(arguments),
        Command::Plan { job, home, format } => {
            plan::plan(&*job.prepare()?, home.as_deref(), format)
        }
        Command::Check(arguments) => local::check(&arguments),
        Command::Run { local, enclave } => local::run(&local, &enclave).await,
        Command::Keygen(arguments) => setup::keygen(arguments),
        Command::Members(command) => members::dispatch(command),
        Command::Init { job, dir, address, enclave } => setup::init(&job, &dir, address, &enclave),
        Command::Join(at) => member::join(&at).await,
        Command::Submit { at, input, reading, wait, replace } => {
            member::submit(&at, &input, &reading, wait, replace).await
        }
        Command::Status { at, format } => member::status(&at, format).await,
        Command::Result { at, wait, timeout, format } => {
            member::result(&at, wait, timeout, format).await
        }
        Command::Close(at) => member::close(&at).await,
        Command::Audit(arguments) => audit::audit(arguments).await,
        Command::Cancel(at) => member::cancel(&at).await,
        Command::Dataset(command) => dataset::dataset(command).await,
        Command::Pool(command) => pool::dispatch(command).await,
        Command::Jobs(command) => jobs::jobs(command).await,
        Command::Doctor(at) => operate::doctor(&at.open()?).await,
        Command::Key(command) => operate::key(command),
        Command::Backup { at, out } => operate::backup(&at.open()?, &out),
        Command::Restore { backup, home, open_jobs } => operate::restore(&backup, &home, open_jobs),
        Command::Completions { shell } => crate::arguments::completions(shell),
        Command::ChildDaemon { deployment, name, enclave_image } => {
            processes::child(&deployment, &name, enclave_image).await
        }
    }
}

//! The commands of `hushmath`.

mod audit;
mod dataset;
mod demo;
mod jobs;
mod local;
mod member;
mod members;
mod operate;
pub(crate) mod pool;
mod print;
mod setup;

use crate::Result;
use crate::arguments::{Change, Command};
use crate::work::plan::Description;
use crate::work::{self, Console, processes};

pub(crate) async fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Demo => demo::demo().await,
        Command::New(arguments) => setup::new(arguments),
        Command::Plan { job, home, format } => {
            let job = work::read_job(&Console::terminal(), &job.path, job.protocol)?;
            print::plan(&Description::new(job, home.as_deref())?, format)
        }
        Command::Check(arguments) => local::check(&arguments),
        Command::Run { local, enclave } => local::run(&local, &enclave).await,
        Command::Keygen(arguments) => setup::keygen(arguments),
        Command::Members(command) => members::dispatch(command),
        Command::Init { job, dir, address, enclave } => setup::init(&job, &dir, address, &enclave),
        Command::Join(Change { at, format }) => {
            member::changed(&at.open()?.join().await?.json(), format)
        }
        Command::Submit { at, input, reading, wait, replace, format } => {
            member::submit(&at, &input, &reading, (wait, replace), format).await
        }
        Command::Status { at, format } => member::status(&at, format).await,
        Command::Result { at, wait, timeout, format } => {
            print::answer(&at.open()?.result(wait, timeout).await?, format)
        }
        Command::Close(Change { at, format }) => {
            member::changed(&at.open()?.close().await?.json(), format)
        }
        Command::Audit(arguments) => audit::audit(arguments).await,
        Command::Cancel(Change { at, format }) => {
            member::changed(&at.open()?.cancel().await?.json(), format)
        }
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

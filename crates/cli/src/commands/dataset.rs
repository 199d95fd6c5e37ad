//! `hushmath dataset`: what a party keeps at the server.

use hushmath_text::counted;

use crate::Result;
use crate::arguments::Dataset;
use crate::terminal::{emit, tell};

pub(super) async fn dataset(command: Dataset) -> Result<()> {
    match command {
        Dataset::List(at) => {
            let datasets = at.open()?.datasets().await?;
            if datasets.is_empty() {
                tell("The server holds no dataset of this member.");
            }
            emit(|out| {
                datasets.iter().try_for_each(|dataset| {
                    writeln!(out, "{}: {}", dataset.name, counted(dataset.rows, "row"))?;
                    dataset.terms.iter().try_for_each(|line| writeln!(out, "  {line}"))
                })
            })
        }
        Dataset::Delete { name, at } => {
            at.open()?.delete_dataset(&name).await?;
            tell("The server has deleted the dataset.");
            Ok(())
        }
    }
}

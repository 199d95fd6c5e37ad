//! A service that values orders: a shop knows the prices, a depot the units, and only the shop
//! learns the total. A request is a line of standard input, and its answer a line of output:
//!
//! ```sh
//! echo '2.50 10 0.99 | 4 3 50' | cargo run --release -p hushmath-example-service
//! ```
//!
//! So that it runs by itself, it plays every member. In a real deployment each organisation's
//! program opens only its own home, and keeps the part below that names it.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use hushmath_node::job::{Job, Value};
use hushmath_node::table::Columns;
use hushmath_node::{Client, Daemon, Home, Options, Prepared, Trial, create_trial_homes};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[tokio::main]
async fn main() -> Result<()> {
    let homes = tempfile::tempdir()?;
    create_trial_homes(&*order(0)?, homes.path(), &Trial::default())?;
    let start =
        async |name| Daemon::start(Home::open(homes.path().join(name))?, Options::default()).await;
    let (server, dealer) = (start("server").await?, start("dealer").await?);

    let (mut requests, mut number) = (BufReader::new(stdin()).lines(), 0);
    while let Some(request) = requests.next_line().await? {
        number += 1;
        match value(homes.path(), order(number)?, &request).await {
            Ok(total) => println!("{total}"),
            Err(error) => println!("refused: {error}"),
        }
    }

    server.stop().await?;
    Ok(dealer.stop().await?)
}

/// A job takes each input once, so every order is a job with a name of its own.
fn order(number: u64) -> Result<Arc<Prepared>> {
    let text = format!(
        r#"
        name = "order-{number}"
        protocol = "prefhe"
        receivers = ["shop"]
        align = "position"
        parties.shop = {{ max_rows = 1000, columns.price = {{ min = 0, max = 1000, decimals = 2 }} }}
        parties.depot = {{ max_rows = 1000, columns.units = {{ min = 0, max = 50 }} }}
        outputs.total = "dot(shop.price, depot.units)"
        "#
    );
    Ok(Arc::new(Prepared::new(Job::parse("order.toml", &text)?)?))
}

async fn value(homes: &Path, job: Arc<Prepared>, request: &str) -> Result<String> {
    let (prices, units) =
        request.split_once('|').ok_or("write the prices, a bar, and the units")?;
    let client = async |name| Client::new(Home::open(homes.join(name))?, Arc::clone(&job)).await;

    let shop = client("shop").await?;
    shop.submit_columns(Columns::new().with("price", prices.split_whitespace())).await?;

    let depot = client("depot").await?;
    let submitted = depot.submit_columns(Columns::new().with("units", units.split_whitespace()));
    if let Err(error) = submitted.await {
        // Or the job would wait for the depot until it expires.
        shop.cancel().await?;
        return Err(error.into());
    }

    match shop.result().await?.pop() {
        Some((_, Value::Number(total))) => Ok(total),
        other => Err(format!("the job gave {other:?}").into()),
    }
}

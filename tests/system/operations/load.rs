//! Many jobs, and many parties, on one set of daemons.

use std::sync::Arc;

use hushmath_job::{Job, Value};
use hushmath_node::{Client, Home, Prepared};
use hushmath_table::Columns;
use tokio::task::JoinSet;

use super::serving_every_protocol;
use crate::harness::{PROTOCOLS, Site, job_under};

fn prepare(text: &str) -> Arc<Prepared> {
    Arc::new(Prepared::new(Job::parse("job.toml", text).unwrap()).unwrap())
}

async fn submit(home: Home, job: Arc<Prepared>, values: Vec<i128>) -> Client {
    let client = Client::new(home, Arc::clone(&job)).await.unwrap().waiting();
    let schema = job.plan().schema(client.party().unwrap());
    client.submit_columns(Columns::new().with(&schema.columns[0].name, values)).await.unwrap();
    client
}

fn assert_memory_under(site: &Site, megabytes: u64) {
    for daemon in site.daemons() {
        let peak = site.peak_memory(&daemon);
        println!("{daemon} held {peak:?} MB");
        assert!(peak.is_none_or(|peak| peak < megabytes), "{daemon}: {peak:?} MB");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_jobs_at_once() {
    let site = serving_every_protocol(&[]);
    let home = |name| Home::open(site.path(name)).unwrap();
    // One of them under spdz, which takes seconds where the others take a fraction of one.
    let protocols = PROTOCOLS[..4].iter().cycle().take(49).chain(&PROTOCOLS[4..]);
    let text = |(protocol, number): (&&str, i128)| {
        job_under(protocol).replace("orders", &format!("job{number}"))
    };
    let jobs: Vec<_> = protocols.zip(1..).map(text).map(|text| prepare(&text)).zip(1..).collect();

    let first = jobs.iter().map(|(job, n)| submit(home("shop"), Arc::clone(job), vec![*n, 7]));
    let shops = first.collect::<JoinSet<_>>().join_all().await;
    assert_eq!(
        home("server").jobs().unwrap().len() + home("player-shop").jobs().unwrap().len(),
        50
    );
    drop(shops);

    let finish = |(job, n): (Arc<Prepared>, i128)| {
        let (shop, depot) = (home("shop"), home("depot"));
        async move {
            submit(depot, Arc::clone(&job), vec![n, 3]).await;
            let outputs = Client::new(shop, job).await.unwrap().waiting().result().await.unwrap();
            assert_eq!(outputs[0].1, Value::Number((n * n + 21).to_string()));
        }
    };
    jobs.into_iter().map(finish).collect::<JoinSet<_>>().join_all().await;
    assert_memory_under(&site, 1000);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_parties_at_once() {
    let party =
        |n| format!("parties.p{n} = {{ max_rows = 2, columns.x = {{ min = 0, max = 1000 }} }}\n");
    let text = (1..=200).map(party).collect::<String>()
        + r#"name = "census"
             protocol = "prefhe"
             receivers = ["p200"]
             outputs.value = "sum(p1.x) * sum(all.x)""#;
    let (site, job) = (Site::serving(&text), prepare(&text));
    let each = |n| {
        submit(Home::open(site.path(&format!("p{n}"))).unwrap(), Arc::clone(&job), vec![n, 2 * n])
    };
    (1..=200).map(each).collect::<JoinSet<_>>().join_all().await;
    assert_eq!(site.value("p200"), 3 * (3 * 200 * 201 / 2));
    assert_memory_under(&site, 1000);
}

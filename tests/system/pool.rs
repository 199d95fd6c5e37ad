//! The pool, in every mode.

use std::path::Path;
use std::process::{Command, Stdio};

use hushmath_proto::pools_client::PoolsClient;
use hushmath_proto::{PoolRemoval, PoolRequest, PoolShape, UploadHeader, pool_shape};
use prost::Message;
use serde_json::{Value, json};

use crate::calls::{assert_refused, bytes, dial, upload};
use crate::harness::{JOB, Ran, Site, entries};

const REQUESTERS: [&str; 3] = ["ash", "birch", "cedar"];
const CONTRIBUTOR: &str = "personnel";

/// A running server, and a key `<requester>.key` to the pool `p` for each requester.
fn serving(key_flags: &str) -> Site {
    // Another test can take a free port before the server does.
    for _ in 0..5 {
        let mut site = Site::new("");
        let members = REQUESTERS.join(" --member ");
        site.run(&format!("pool init --dir . --member {members} --member {CONTRIBUTOR}")).exits(0);
        if site.try_start("server", "") {
            for name in REQUESTERS {
                site.run(&format!("pool key --home {name} --pool p {key_flags} --out {name}.key"))
                    .exits(0);
            }
            return site;
        }
    }
    panic!("the server did not start");
}

fn add(site: &Site, requester: &str, records: &str) -> Ran {
    site.write("records.txt", records);
    site.run(&format!(
        "pool add --home {CONTRIBUTOR} --pool p --key {requester}.key --input records.txt"
    ))
}

fn remove(site: &Site, receipts: &str) -> Ran {
    site.run(&format!("pool remove --home {CONTRIBUTOR} --pool p {receipts}"))
}

/// The additions that the contributor's home lists.
fn additions(site: &Site) -> Vec<Value> {
    let line = format!("pool receipts --home {CONTRIBUTOR} --pool p --format json");
    site.run(&line).exits(0).json().as_array().unwrap().clone()
}

/// One field of each record of an addition.
fn each<'a>(addition: &'a Value, field: &str) -> Vec<&'a str> {
    let records = addition["records"].as_array().unwrap();
    records.iter().map(|record| record[field].as_str().unwrap()).collect()
}

fn remove_addition(site: &Site, addition: &Value) -> Ran {
    remove(site, &format!("--addition {}", addition["id"].as_str().unwrap()))
}

fn find(site: &Site, requester: &str, probe: &str, within: u32) -> Value {
    let line =
        format!("pool match --home {requester} --pool p --input - --within {within} --format json");
    site.run_with_input(&line, probe).exits(0).json()
}

fn sum(site: &Site, requester: &str) -> Ran {
    site.run(&format!("pool sum --home {requester} --pool p --format json"))
}

/// A line for each distance, with a template of 1,024 bits that is so far from the one for 0.
fn templates(distances: &[usize]) -> String {
    let line = |distance: &usize| {
        let bit = |index: usize| (index * index % 13 < 6) ^ (index * 7 % 1024 < *distance);
        (0..1024).map(|index| if bit(index) { '1' } else { '0' }).chain(['\n']).collect::<String>()
    };
    distances.iter().map(line).collect()
}

fn each_door_sees_only_its_own_templates(mode: &str) {
    let mut site = serving(&format!("--mode {mode} --bits 1024"));
    let check = |site: &Site, door: &str, within: u32, matched: bool, distances: &[u32]| {
        let expected = match mode {
            "compact" => json!({"match": matched}),
            _ => json!({"match": matched, "distances": distances}),
        };
        assert_eq!(find(site, door, &templates(&[0]), within), expected, "{door} within {within}");
    };
    check(&site, "ash", 1024, false, &[]);

    let receipts = add(&site, "ash", &templates(&[1024, 0])).exits(0).out;
    add(&site, "birch", &templates(&[100])).exits(0);
    add(&site, "cedar", &templates(&[1024, 101])).exits(0);
    site.kill("server");
    site.start("server", "");
    check(&site, "ash", 0, true, &[0, 1024]);
    check(&site, "birch", 100, true, &[100]);
    // The probe itself is in the pool, but for another door.
    check(&site, "cedar", 100, false, &[101, 1024]);

    remove(&site, receipts.lines().nth(1).unwrap()).exits(0);
    check(&site, "ash", 1023, false, &[1024]);
    check(&site, "ash", 1024, true, &[1024]);
}

#[test]
fn stored_key_matches() {
    each_door_sees_only_its_own_templates("stored-key");
}

#[test]
fn sent_key_matches() {
    each_door_sees_only_its_own_templates("sent-key");
}

#[test]
fn detect_adds_up_until_a_single_foreign_row_comes() {
    let site = serving("--mode detect --max 5000");
    assert_eq!(sum(&site, "ash").exits(0).json(), json!({"totals": []}));
    add(&site, "ash", &format!("cases;deaths\r\n{}", "5000;2\r\n".repeat(30))).exits(0);
    add(&site, "ash", "7,0\n\n1,1\n").exits(0).says(&["2 rows"]);
    assert_eq!(sum(&site, "ash").exits(0).json(), json!({"totals": [150_008, 61]}));

    let foreign = add(&site, "birch", "0,0").exits(0).out;
    sum(&site, "ash").exits(4).says(&["a record under another key spoiled"]).without_answer();
    remove(&site, &foreign).exits(0);
    assert_eq!(sum(&site, "ash").exits(0).json(), json!({"totals": [150_008, 61]}));
}

#[test]
fn a_bad_template_is_refused_by_its_line_and_nothing_is_stored() {
    let site = serving("--mode sent-key --bits 4");
    for (records, words) in [
        ("0101\n\n010\n", "line 3: this template has 3 bits"),
        ("0101\r\n01011\r\n", "line 2: this template has 5 bits"),
        ("0101\n0121\n", "line 2, column 3"),
        ("0101\n01 1\n", "line 2, column 3"),
        ("\n", "holds no template"),
    ] {
        assert_eq!(add(&site, "ash", records).exits(2).says(&["records.txt", words]).out, "");
    }
    assert_eq!(find(&site, "ash", "0101", 4), json!({"match": false, "distances": []}));
    let probe =
        |text| site.run_with_input("pool match --home ash --pool p --input - --within 1", text);
    probe("01x1").exits(2).says(&["standard input, line 1, column 3"]);
    probe("0101\n0101").exits(2).says(&["give one probe"]);

    add(&site, "ash", "\u{feff}0101\r 0111 \r\n").exits(0);
    assert_eq!(probe("0101").exits(0).out, "match\ndistances: 0, 1\n");
}

#[test]
fn a_bad_row_is_refused_by_its_line_and_nothing_is_stored() {
    let site = serving("--mode detect --max 50");
    add(&site, "ash", "1,2").exits(0);
    for (records, words) in [
        ("a,b\n1,2\n3,51\n", "line 3"),
        ("a\n51\n", "the pool allows 0 to 50; correct the file"),
        ("a,b\n1,2\n-3,5\n", "line 3"),
        ("a,b\n1,2\n3,\n", "line 3"),
        ("1,2\n3,51\n", "line 2, column 2"),
        ("1,2\n3.5,1\n", "line 2, column 1"),
        ("1,2\n3\n", "line 2: the row has 1 cell but the first row has 2"),
        ("\"1,23\"\n", "line 1, column 1"),
        ("1,20;3\n", "line 1, column 1"),
        ("1O,5\n1,2\n", "line 1, column 1"),
        ("1,2,3\n", "have 2 columns, and these have 3"),
        (&["1"; 65].join(","), "64 columns at most"),
    ] {
        add(&site, "ash", records).exits(2).says(&[words]);
    }
    assert_eq!(sum(&site, "ash").exits(0).json(), json!({"totals": [1, 2]}));
}

#[test]
fn keys_are_kept_and_must_suit_the_pool() {
    let site = serving("--mode sent-key --bits 4");
    let key = |flags: &str| site.run(&format!("pool key --home ash {flags}"));
    key("--pool p --mode sent-key --bits 4 --out again.key").exits(0);
    let mut bytes = std::fs::read(site.path("again.key")).unwrap();
    assert!(bytes == std::fs::read(site.path("ash.key")).unwrap());
    key("--pool p --mode sent-key --bits 4 --out again.key").exits(0);
    for (flags, words) in [
        ("--pool p --mode sent-key --bits 4 --out birch.key", "already exists"),
        ("--pool p --mode stored-key --bits 4 --out new.key", "never replaced"),
        ("--pool q --mode detect --bits 4 --out new.key", "give --max"),
        ("--pool q --mode sent-key --max 4 --out new.key", "give --bits"),
        ("--pool q --mode sent-key --bits 1025 --out new.key", "1 to 1024 bits"),
        ("--pool q --mode detect --max 4 --columns a,A --out new.key", "each once"),
        ("--pool q --mode quick --bits 4 --out new.key", "stored-key"),
        ("--pool ../q --mode sent-key --bits 4 --out new.key", "cannot name a pool"),
    ] {
        key(flags).exits(2).says(&[words]);
    }

    bytes[1000] ^= 1;
    site.write("damaged.key", bytes).write("text.key", "hello");
    add(&site, "damaged", "0101").exits(2).says(&["damaged.key", "it is damaged"]);
    add(&site, "text", "0101").exits(2).says(&["no pool key"]);
    key("--pool q --mode sent-key --bits 4 --out q.key").exits(0);
    add(&site, "q", "0101").exits(2).says(&["is for the pool `q`"]);
    sum(&site, "ash").exits(2).says(&["hushmath pool match"]);
    sum(&site, CONTRIBUTOR).exits(2).says(&["hushmath pool key"]);

    let receipt = add(&site, "ash", "0101").exits(0).out;
    site.run(&format!(
        "pool key --home {CONTRIBUTOR} --pool p --mode sent-key --bits 2 --out two.key"
    ))
    .exits(0);
    add(&site, "two", "01").exits(2).says(&["holds templates of 4 bits"]);
    let probe = format!("pool match --home {CONTRIBUTOR} --pool p --input records.txt --within 0");
    site.run(&probe).exits(2).says(&["holds templates of 4 bits"]);
    remove(&site, &receipt).exits(0);
    add(&site, "two", "01").exits(0);
}

#[test]
fn a_removal_is_whole_and_the_server_keeps_no_link() {
    let site = serving("--mode sent-key --bits 4");
    let receipts = add(&site, "ash", "0000\n0001\n").exits(0).out;
    let files = entries(&site.path("server"))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|end| end == "db"));
    let stored: Vec<u8> = files.flat_map(|path| std::fs::read(path).unwrap()).collect();
    let holds = |part: &[u8]| stored.windows(part.len()).any(|run| run == part);
    assert!(holds(b"sent-key") && !holds(CONTRIBUTOR.as_bytes()));
    let network =
        hushmath_net::Network::parse("network.toml", &site.read("ash/network.toml")).unwrap();
    assert!(!holds(network.get(CONTRIBUTOR).unwrap().key.as_bytes()));
    assert!(!receipts.lines().any(|receipt| holds(&hex::decode(receipt).unwrap())));
    assert_eq!(site.logged("server", CONTRIBUTOR), 0);

    let unknown = "0".repeat(32);
    remove(&site, &format!("{receipts} {unknown}"))
        .exits(2)
        .says(&[&unknown, "nothing was removed"]);
    remove(&site, "abc").exits(2).says(&["no receipt"]);
    assert_eq!(find(&site, "ash", "0000", 0)["distances"], json!([0, 1]));
    remove(&site, &receipts).exits(0);
    assert_eq!(find(&site, "ash", "0000", 0)["distances"], json!([]));
}

#[test]
fn an_addition_whose_receipts_were_lost_is_not_counted_twice() {
    let mut site = serving("--mode detect --max 9");
    site.kill("server");
    add(&site, "ash", "5").exits(1);
    // The receipt was kept before the server could have stored the record.
    let unsent = additions(&site).remove(0);
    assert_eq!(each(&unsent, "state"), ["unconfirmed"]);
    // Room for one row, and not for two.
    site.start("server", "--max-stored 500kB");
    let line = format!("pool add --home {CONTRIBUTOR} --pool p --key ash.key --input records.txt");
    let mut command = Command::new(env!("CARGO_BIN_EXE_hushmath"));
    command.args(line.split(' ')).current_dir(site.path("")).stderr(Stdio::piped());
    let full_disk = std::fs::File::options().write(true).open("/dev/full").unwrap();
    Ran::of(command.stdout(full_disk).spawn().unwrap()).exits(1).says(&["cannot write the output"]);
    let (_, closed_pipe) = std::io::pipe().unwrap();
    Ran::of(command.stdout(closed_pipe).spawn().unwrap())
        .exits(1)
        .says(&["cannot write the output"]);
    assert_eq!(sum(&site, "ash").json(), json!({"totals": [5]}));

    // A retry brings back what was removed before it, and the home knows that.
    remove_addition(&site, &unsent).exits(0).says(&["Removed 1 record"]);
    let receipt = add(&site, "ash", "5").exits(0).out;
    let [retried] = &additions(&site)[..] else { panic!("a retry is listed as an addition") };
    assert_eq!(each(&unsent, "receipt"), [receipt.trim()]);
    assert_eq!(each(retried, "state"), ["stored"]);
    assert_eq!(sum(&site, "ash").json(), json!({"totals": [5]}));
    // Once the receipts are out, the same file is a new addition.
    add(&site, "ash", "5").exits(1).says(&["store less"]);
    site.restart("server", "");
    assert_ne!(add(&site, "ash", "5").exits(0).out, receipt);
    assert_eq!(sum(&site, "ash").json(), json!({"totals": [10]}));
    for together in [(); 4].map(|()| site.spawn(&line)) {
        Ran::of(together).exits(0);
    }
    assert_eq!(sum(&site, "ash").json(), json!({"totals": [30]}));
}

#[test]
fn receipts_that_nobody_read_are_in_the_home_and_in_its_backup() {
    let site = serving("--mode detect --max 9");
    let list = format!("pool receipts --home {CONTRIBUTOR} --pool p");
    assert_eq!(site.run(&list).exits(0).says(&["no receipt"]).out, "");
    site.write("rows.csv", "1\n2\n4\n");
    let line = format!("pool add --home {CONTRIBUTOR} --pool p --key ash.key --input rows.csv");
    let first = site.shell(&format!("hushmath {line} | head -1")).exits(0).out;
    site.run(&format!("backup --home {CONTRIBUTOR} --out backup")).exits(0);
    std::fs::remove_dir_all(site.path(CONTRIBUTOR)).unwrap();
    site.run(&format!("restore backup --home {CONTRIBUTOR}")).exits(0);

    let addition = additions(&site).remove(0);
    let receipts = each(&addition, "receipt");
    assert_eq!((receipts[0], &addition["note"]), (first.trim(), &json!("rows.csv for ash.key")));
    remove(&site, receipts[1]).exits(0);
    assert_eq!(sum(&site, "ash").json(), json!({"totals": [5]}));
    let table = site.run(&list).exits(0).out;
    let cells: Vec<_> = table.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(cells[..4], [receipts[1], "removed", addition["id"].as_str().unwrap(), "2"]);
    assert_eq!(each(&additions(&site)[0], "state"), ["stored", "removed", "stored"]);

    // What another home has removed does not stand in the way, and other additions stay.
    site.run(&format!("pool remove --home ash --pool p {first}")).exits(0);
    let later = add(&site, "ash", "8").exits(0).out;
    assert_eq!(each(&additions(&site)[1], "receipt"), [later.trim()]);
    remove(&site, "--addition 12").exits(2).says(&["no addition `12`", "pool receipts"]);
    remove_addition(&site, &addition).exits(0).says(&["Removed 1 record "]);
    remove_addition(&site, &addition).exits(0).says(&["Removed 0 records"]);
    assert_eq!(sum(&site, "ash").json(), json!({"totals": [8]}));
}

#[test]
fn the_operator_lists_and_deletes_pools_whether_or_not_the_server_runs() {
    let mut site = serving("--mode detect --max 9");
    let list = |site: &Site| site.run("pool list --home server --format json").exits(0).json();
    let delete = |site: &Site, pool| site.run(&format!("pool delete --home server --pool {pool}"));
    assert_eq!(list(&site), json!([]));
    delete(&site, "p").exits(2).says(&["no pool `p`", "pool list"]);
    add(&site, "ash", "1\n2\n").exits(0);
    site.run("pool key --home ash --pool q --mode sent-key --bits 4 --out q.key").exits(0);
    site.run_with_input("pool add --home ash --pool q --key q.key --input -", "0101").exits(0);
    let table = site.run("pool list --home server").exits(0).out;
    assert!(
        table.contains("\np     2        553.0 kB  rows of numbers up to 9 in mode"),
        "{table}"
    );
    for command in ["list", "delete --pool p"] {
        site.run(&format!("pool {command} --home ash")).exits(2).says(&["the server's home"]);
    }

    delete(&site, "p").exits(0).says(&["2 records"]);
    assert_eq!(sum(&site, "ash").exits(0).json(), json!({"totals": []}));
    site.kill("server");
    let left = json!({
        "name": "q", "mode": "sent-key", "bits": 4, "max": null, "records": 1, "bytes": 245_784,
    });
    assert_eq!(list(&site), json!([left]));
    delete(&site, "q").exits(0);
    assert_eq!(list(&site), json!([]));
}

#[test]
fn a_members_queries_are_limited_across_pools_and_restarts() {
    let today = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / (24 * 60 * 60);
    let (mut site, day) = (serving("--mode detect --max 9"), today());
    site.run("pool key --home ash --pool q --mode sent-key --bits 1 --out q.key").exits(0);
    let probe = |site: &Site| {
        site.run_with_input("pool match --home ash --pool q --input - --within 0", "1")
    };
    sum(&site, "ash").exits(0);
    site.restart("server", "--max-queries 2");
    probe(&site).exits(0);
    let refusals = [probe(&site), sum(&site, "ash")];
    // The count starts again at midnight.
    if today() == day {
        for refusal in refusals {
            let words = ["`ash` is at the limit of 2 pool queries a day", "--max-queries"];
            refusal.exits(1).says(&words).without_answer();
        }
    }
    sum(&site, "birch").exits(0);
    site.write("row.csv", "3");
    site.run("pool add --home ash --pool p --key ash.key --input row.csv").exits(0);
    site.restart("server", "--max-queries 3");
    assert_eq!(sum(&site, "ash").exits(0).json(), json!({"totals": [3]}));
}

#[tokio::test(flavor = "multi_thread")]
async fn replies_come_in_a_new_order_each_time() {
    let (site, rng, header) =
        (serving("--mode sent-key --bits 16"), &mut rand::rng(), UploadHeader::default());
    let secret = hushmath_pool::SecretKey::generate(hushmath_pool::Mode::SentKey, rng).unwrap();
    let shape = PoolShape {
        mode: "sent-key".into(),
        content: Some(pool_shape::Content::Bits(16)),
        columns: 0,
    };
    let request = |records| {
        PoolRequest { pool: "p".into(), shape: Some(shape.clone()), records }.encode_to_vec()
    };
    let (key, mut records) = (secret.enrolment_key(rng).unwrap(), vec![request(16)]);
    for ones in 0..16 {
        let template: Vec<bool> = (0..16).map(|bit| bit < ones).collect();
        records.extend([vec![ones; 32], key.encrypt_template(&template, rng).unwrap().to_bytes()]);
    }
    let mut server = PoolsClient::new(dial(&site, CONTRIBUTOR, "server"));
    server
        .add(upload(&header, &records.iter().map(Vec::as_slice).collect::<Vec<_>>()))
        .await
        .unwrap();

    let (query, mut orders) =
        (secret.match_query(&[false; 16], rng).unwrap().to_bytes(), Vec::new());
    for _ in 0..2 {
        let answer = bytes(server.ask(upload(&header, &[&request(0), &query])).await).await;
        let mut replies = hushmath_net::RecordReader::new(tokio_stream::once(Ok(answer.into())));
        replies.next(usize::MAX).await.unwrap();
        let mut distances = Vec::new();
        while let Ok(reply) = replies.next(usize::MAX).await {
            distances.extend(
                secret.distance(&hushmath_pool::Reply::from_bytes(&reply).unwrap()).unwrap(),
            );
        }
        orders.push(distances);
    }
    assert!(orders[0].len() == 16 && orders[0] != orders[1], "{orders:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_server_stores_only_whole_sound_additions() {
    let site = serving("--mode detect --max 9");
    let rng = &mut rand::rng();
    let record = |mode| {
        hushmath_pool::SecretKey::generate(mode, &mut rand::rng())?.enrolment_key(&mut rand::rng())
    };
    let row =
        record(hushmath_pool::Mode::Detect).unwrap().encrypt_row(&[1], rng).unwrap().to_bytes();
    let template = record(hushmath_pool::Mode::SentKey)
        .unwrap()
        .encrypt_template(&[], rng)
        .unwrap()
        .to_bytes();
    let shape =
        PoolShape { mode: "detect".into(), content: Some(pool_shape::Content::Max(9)), columns: 1 };
    let request = PoolRequest { pool: "p".into(), shape: Some(shape), records: 2 }.encode_to_vec();

    let mut server = PoolsClient::new(dial(&site, CONTRIBUTOR, "server"));
    let seconds: [(&[&[u8]], &str); 4] = [
        (&[], "ended before"),
        (&[&[2; 32], &row[..1000]], "malformed"),
        (&[&[2; 32], &template], "another mode"),
        (&[&[2; 32], &row, b"more"], "goes on"),
    ];
    for (second, words) in seconds {
        let records = [&[&request[..], &[1; 32], &row], second].concat();
        let refusal = server.add(upload(&UploadHeader::default(), &records)).await.unwrap_err();
        assert!(refusal.message().contains(words), "{refusal}");
    }
    assert_eq!(sum(&site, "ash").exits(0).json(), json!({"totals": []}));
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_servers_parties_are_served() {
    let mut site = Site::serving(JOB);
    let removal =
        PoolRemoval { pool: "p".into(), receipts: vec![vec![0; 16]], skip_missing: false };
    let mut dealer = PoolsClient::new(dial(&site, "dealer", "server"));
    assert_refused(dealer.remove(removal).await, "only the parties");
    assert_refused(dealer.add(upload(&UploadHeader::default(), &[])).await, "only the parties");
    assert_refused(dealer.ask(upload(&UploadHeader::default(), &[])).await, "only the parties");

    // Struck from the network, a party stays admitted for its open job, but not for pools.
    site.submit("depot").exits(0);
    let network = site.read("server/network.toml");
    let others = network.split("[members.").filter(|entry| !entry.starts_with("depot"));
    site.write("server/network.toml", others.collect::<Vec<_>>().join("[members."));
    site.kill("server");
    site.start("server", "");
    let stranger = site.run("keygen --home stranger --name stranger").exits(0).out;
    site.write("stranger/network.toml", network + "\n" + &stranger);
    for (member, code) in [("shop", 0), ("depot", 2), ("stranger", 2)] {
        site.run(&format!(
            "pool key --home {member} --pool p --mode detect --max 9 --out {member}.key"
        ))
        .exits(0);
        sum(&site, member).exits(code);
    }
    sum(&site, "depot").says(&["only the parties"]);
}

/// Runs an example's script with the programs that were built, and compares what it prints.
fn run_example(name: &str, arguments: &[&str], answer: &str) {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name);
    let line = format!("sh '{}' {}", example.join("run.sh").display(), arguments.join(" "));
    let printed = Site::new("").shell(&line).exits(0).out;
    assert_eq!(printed, std::fs::read_to_string(example.join(answer)).unwrap());
}

#[test]
fn the_doors_example() {
    run_example("doors", &[], "answer.txt");
}

#[test]
fn the_hospitals_example() {
    run_example("hospitals", &[], "answer.txt");
}

#[cfg(not(feature = "tfhe"))]
#[test]
fn compact_names_the_command_that_adds_it() {
    let site = Site::new("");
    site.run("pool init --dir . --member ash").exits(0);
    site.run("pool key --home ash --pool p --mode compact --bits 4 --out ash.key")
        .exits(2)
        .says(&["cargo install --locked --path . --features tfhe"]);
}

#[cfg(feature = "tfhe")]
mod compact {
    use super::*;

    #[test]
    fn matches() {
        each_door_sees_only_its_own_templates("compact");
    }

    #[test]
    fn each_requester_gets_the_totals_of_its_own_rows() {
        let site = serving("--mode compact --max 60 --columns cases");
        let totals = |name| sum(&site, name).exits(0).json();
        assert_eq!(totals("ash"), json!({"totals": [0], "columns": ["cases"]}));
        add(&site, "ash", "cases\n60\n59\n").exits(0);
        add(&site, "birch", "cases\n7\n").exits(0);
        add(&site, "cedar", "cases\n0\n33\n").exits(0);
        assert_eq!(
            REQUESTERS.map(|name| totals(name)["totals"].clone()),
            [119, 7, 33].map(|total| json!([total]))
        );
    }

    #[test]
    fn the_hospitals_example() {
        run_example("hospitals", &["compact"], "answer-compact.txt");
    }
}

//! `backup` and `restore`.

use std::os::unix::fs::PermissionsExt;

use super::rotation::{distribute, rotate};
use crate::harness::{JOB, Site, VALUE, entries};

fn lose(site: &mut Site, home: &str) {
    if site.daemons().iter().any(|daemon| daemon == home) {
        site.kill(home);
    }
    std::fs::remove_dir_all(site.path(home)).unwrap();
}

#[test]
fn homes_that_were_backed_up_while_serving_finish_their_job_and_keep_their_pool() {
    let mut site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.run("join job.toml --home auditor").exits(0);
    distribute(&site, &rotate(&site, "dealer"));
    site.write("rows.csv", "cases\n3\n4\n");
    site.run("pool key --home auditor --pool p --mode detect --max 9 --out p.key").exits(0);
    site.run("pool add --home depot --pool p --key p.key --input rows.csv").exits(0);

    for home in ["server", "dealer", "auditor"] {
        site.run(&format!("backup --home {home} --out {home}.backup")).exits(0);
        let file = std::fs::metadata(site.path(&format!("{home}.backup"))).unwrap();
        assert_eq!(file.permissions().mode() & 0o777, 0o600);
        lose(&mut site, home);
    }
    site.run("restore auditor.backup --home auditor").exits(0).says(&["1 job"]);
    for daemon in ["server", "dealer"] {
        let restore = format!("restore {daemon}.backup --home {daemon}");
        site.run(&restore).exits(2).says(&["could release a second", "--open-jobs"]);
        site.run(&format!("{restore} --open-jobs resume")).exits(0);
        site.start(daemon, "");
    }
    site.submit("shop").exits(0);
    assert_eq!(site.value("auditor"), VALUE);
    site.run("pool sum --home auditor --pool p").exits(0).says(&["7"]);
}

#[test]
fn a_restored_server_can_be_kept_from_answering_twice() {
    let mut site = Site::serving(JOB);
    site.submit("depot").exits(0);
    site.run("backup --home server --out backup").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    lose(&mut site, "server");
    site.run("restore backup --home server --open-jobs abort").exits(0);
    site.start("server", "");
    site.write("shop.csv", "price\n2.50\n10\n1\n");
    site.submit("shop").exits(4).says(&["restored from a backup"]);
    assert!(site.stored("server").is_empty());
}

#[test]
fn a_job_that_a_restored_server_has_forgotten_is_not_computed_again() {
    let mut site = Site::serving(JOB);
    site.run("backup --home server --out backup").exits(0);
    site.submit("depot").exits(0);
    site.submit("shop").exits(0);
    assert_eq!(site.value("shop"), VALUE);
    lose(&mut site, "server");
    site.run("restore backup --home server").exits(0);
    site.start("server", "--expire-after 7d");
    site.submit("depot").exits(4).says(&["server has lost the job"]);
    // One that had not joined opens it anew.
    site.run("join job.toml --home auditor").exits(0);
    site.submit("depot").exits(4).says(&["server has lost the job"]);
}

#[test]
fn nothing_is_replaced_and_a_damaged_backup_leaves_nothing() {
    let site = Site::serving(JOB);
    site.run("join job.toml --home shop").exits(0);
    site.run("backup --home shop --out backup").exits(0);
    site.run("backup --home depot --out backup").exits(2).says(&["already exists"]);
    site.run("restore backup --home depot").exits(2).says(&["not empty"]);
    site.run("restore nowhere --home new").exits(2).says(&["no file"]);

    let sound = std::fs::read(site.path("backup")).unwrap();
    let mut altered = sound.clone();
    altered[sound.len() / 2] ^= 1;
    for damaged in [&altered[..], &sound[..sound.len() - 1], b"", JOB.as_bytes()] {
        site.write("damaged", damaged);
        site.run("restore damaged --home new").exits(2).says(&["damaged or is no backup"]);
        assert!(entries(&site.path("new")).is_empty());
    }
}

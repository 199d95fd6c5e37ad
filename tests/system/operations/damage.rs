//! Disks that are full, and files that are not what was written.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::namespace::Namespace;
use super::{copy_files, files_under};
use crate::harness::{JOB, Ran, Site, VALUE, job_under};

#[test]
fn a_full_disk_is_named_and_the_job_goes_on_once_there_is_room() {
    let mut site = Site::serving(JOB);
    site.kill("server");
    let (home, small) =
        (site.path("server").display().to_string(), site.path("small").display().to_string());
    let mount = format!(
        "mkdir {small}; mount -t tmpfs -o size=32m small {small}; cp -a {home}/. {small}; mount --bind {small} {home}; \
         nsenter --version >/dev/null"
    );
    let Some(disk) = Namespace::new("a full disk", "--mount", &mount) else { return };
    site.wrap("server", disk.wrapper(&site.path("")));
    site.start("server", "");

    // With nothing free, and with room for the database's journal but for no object.
    for (step, free) in [
        ("join job.toml --home shop", "32K"),
        ("join job.toml --home depot", "0"),
        ("submit job.toml --home depot --input depot.csv", "32K"),
        ("submit job.toml --home shop --input shop.csv", "0"),
        ("result job.toml --home auditor", "32K"),
    ] {
        disk.run(&format!("cat /dev/zero >{home}/filler || truncate -s -{free} {home}/filler"));
        site.run(step).exits(1).says(&["server", "the disk is full"]);
        disk.run(&format!("rm {home}/filler"));
        site.run(step).exits(0);
        if step.contains("shop.csv") {
            assert_eq!(site.value("shop"), VALUE);
        }
    }
    assert_eq!(site.value("auditor"), VALUE);

    // An operator can make room by purging a job that is done, or by cancelling one that is open.
    site.write("job.toml", JOB.replace("orders", "open")).submit("depot").exits(0);
    site.kill("server");
    for command in ["purge orders", "cancel open"] {
        disk.run(&format!("cat /dev/zero >>{home}/filler || true"));
        site.run(&format!("jobs {command} --home server")).exits(0);
    }
}

#[test]
fn a_state_file_that_is_cut_altered_or_gone_gives_an_error_or_the_right_answer() {
    const HOMES: [&str; 4] = ["server", "dealer", "shop", "depot"];
    let mut site = Site::serving(&job_under("prefhe"));
    site.submit("depot").exits(0);
    site.run("join job.toml --home shop").exits(0);
    site.daemons().iter().for_each(|daemon| site.kill(daemon));
    HOMES.iter().for_each(|home| copy_files(&site.path(home), &site.path("sound").join(home)));

    let files = HOMES[..3].iter().flat_map(|home| files_under(&site.path(home)));
    let files: Vec<_> =
        files.filter(|file| file.extension().is_none_or(|kind| kind == "db")).collect();
    assert_eq!(files.len(), 8, "{files:?}");
    let (mut rng, mut refused) = (StdRng::seed_from_u64(1), 0);
    for (file, harm) in files.iter().flat_map(|file| (0..4).map(move |harm| (file, harm))) {
        for home in HOMES {
            std::fs::remove_dir_all(site.path(home)).unwrap();
            copy_files(&site.path("sound").join(home), &site.path(home));
        }
        let mut bytes = std::fs::read(file).unwrap();
        let at = rng.random_range(0..bytes.len());
        bytes[at] ^= 1 << rng.random_range(0..8);
        match harm {
            0 => std::fs::remove_file(file),
            1 => std::fs::write(file, &bytes[..at]),
            _ => std::fs::write(file, &bytes),
        }
        .unwrap();
        println!("harm {harm} at {at} of {file:?}");
        match finish(&mut site) {
            Ok(ran) => assert_eq!(ran.json()["outputs"]["value"], VALUE),
            Err(ran) => {
                assert!(matches!(ran.code, Some(1 | 2)), "{}", ran.err);
                ran.says(&["backup"]).without_answer();
                refused += 1;
            }
        }
        site.daemons().iter().for_each(|daemon| site.kill(daemon));
    }
    // The rest hit padding, what the job no longer needs, or what the server makes again.
    assert!(refused >= 12, "{refused}");
}

fn finish(site: &mut Site) -> Result<Ran, Ran> {
    for daemon in ["server", "dealer"] {
        // Another test may hold the port for a moment.
        while let Err(ran) = site.launch(daemon, "") {
            if !ran.err.contains("cannot listen") {
                return Err(ran);
            }
        }
    }
    let succeeded = |ran: Ran| if ran.code == Some(0) { Ok(ran) } else { Err(ran) };
    succeeded(site.submit("shop"))?;
    succeeded(site.run("result job.toml --home shop --format json"))
}

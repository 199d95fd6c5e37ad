//! `hushmath members`, in homes with and without a running daemon.

use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::process::Signal;

use super::side_by_side;
use crate::harness::{JOB, Ran, Site, VALUE, entries, eventually};

const RELOADED: &str = "has reloaded";
const NO_DAEMON: &str = "No daemon runs";

/// Runs `keygen` or `key rotate`, saves the entry as `NAME.entry`, and gives its fingerprint.
fn save_entry(site: &Site, name: &str, command: &str) -> String {
    let Ran { out, err, .. } = site.run(&format!("{command} --home {name}")).exits(0);
    site.write(&format!("{name}.entry"), out);
    let lead = format!("Fingerprint of `{name}`: ");
    err.lines().find_map(|line| line.strip_prefix(&lead)).unwrap().to_owned()
}

fn keygen(site: &Site, name: &str) -> String {
    save_entry(site, name, &format!("keygen --name {name}"))
}

fn names(site: &Site, home: &str) -> Vec<String> {
    site.members(home).into_iter().map(|member| member.name).collect()
}

#[test]
fn entries_come_from_files_as_people_save_them_and_show_their_fingerprints() {
    let site = Site::new("");
    let all = ["a", "b", "c", "d", "e"];
    let fingerprints = all.map(|name| keygen(&site, name));
    let entry = |name: &str| site.read(&format!("{name}.entry"));
    let windows = |name| format!("\u{feff}{}", entry(name).replace('\n', "\r\n"));
    let wide = (windows("b") + &windows("c"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    site.write("wide.entries", wide).write("marked.entry", windows("d"));

    let add = "members add --home a wide.entries marked.entry d.entry -";
    let first = site.run_with_input(add, &entry("e")).exits(0);
    first.says(&[&format!("b party {} added", fingerprints[1]), "own entry is missing", NO_DAEMON]);
    assert!(!site.run("members add --home a a.entry").exits(0).err.contains("missing"));
    assert_eq!(names(&site, "a"), ["b", "c", "d", "e", "a"]);

    let file = site.read("a/network.toml");
    assert!(
        !site.run_with_input(add, &entry("e")).exits(0).says(&["unchanged"]).out.contains("added")
    );
    assert_eq!(site.read("a/network.toml"), file);
    site.run("members add --home b a/network.toml").exits(0);
    let listed = site.run("members list --home b --format json").exits(0).json();
    for (index, (name, fingerprint)) in all.iter().zip(fingerprints).enumerate() {
        let listed = &listed[(index + 4) % 5];
        assert!(listed["name"] == *name && listed["fingerprint"] == *fingerprint, "{listed}");
        site.run("members list --home a").exits(0).says(&[&format!("{name} party {fingerprint}")]);
    }
}

#[test]
fn a_refused_edit_changes_nothing() {
    let site = Site::new("");
    let [own, theirs, new] = ["own", "acme", "new"].map(|name| keygen(&site, name));
    let player = "keygen --name player --role player --owner acme --address 127.0.0.1:1";
    save_entry(&site, "player", player);
    site.run("members add --home own own.entry player.entry")
        .exits(2)
        .says(&["not changed", "owner acme"]);
    assert!(!site.path("own/network.toml").exists());
    site.run("members add --home own player.entry own.entry acme.entry").exits(0);
    let file = format!("# Agreed in May.\n{}", site.read("own/network.toml"));
    let renamed = |from: &str, to: &str| {
        let entry =
            site.read(&format!("{from}.entry")).replace(&format!(".{from}]"), &format!(".{to}]"));
        site.write(&format!("{from}-as-{to}"), entry);
    };
    [("new", "acme"), ("new", "own"), ("acme", "twin"), ("own", "me")]
        .into_iter()
        .for_each(|(from, to)| renamed(from, to));
    site.write("own/network.toml", &file).write("empty", "").write("latin", b"# \xe9\n");

    let secret = site.read("new/private.key").lines().nth(1).unwrap().to_owned();
    for (edit, words) in [
        ("add new.entry new-as-acme", "`hushmath members replace`"),
        ("add acme.entry new-as-acme", "two different entries"),
        ("add acme-as-twin", "same key as acme"),
        ("add own-as-me", "both `own` and `me`"),
        ("add new/private.key", "new/private.key:1:1: this is a private key"),
        ("add empty", "has no entry"),
        ("add latin", "latin:1: this is not UTF-8"),
        ("add absent", "cannot read absent"),
        ("add new", "cannot read new"),
        ("add shop.csv", "shop.csv:1:"),
        (&format!("add new.entry --fingerprint {theirs}"), &format!("has the fingerprint {new}")),
        (&format!("add own.entry new.entry --fingerprint {own}"), "`new` has the fingerprint"),
        (&format!("add new.entry --fingerprint {}", &new[..9]), "32 digits"),
        ("replace new.entry", "`hushmath members add`"),
        ("replace new-as-own", "does not hold"),
        ("remove player own", "own entry"),
        ("remove acme", "owner of `player`"),
        (&format!("remove player --fingerprint {theirs}"), "`player` has the fingerprint"),
    ] {
        let refused = site.run(&format!("members {edit} --home own")).exits(2).says(&[words]);
        assert!(!refused.err.contains(&secret[..12]));
        assert_eq!(site.read("own/network.toml"), file, "{edit}");
    }
    site.run("members add new.entry --home nowhere").exits(2).says(&["hushmath keygen"]);
    assert!(!site.path("nowhere").exists());

    site.run("members remove acne --home own").exits(0).says(&["no entry", "did you mean `acme`?"]);
    site.run("members replace new-as-acme --home own").exits(0).says(&["replaced"]);
    site.run("members remove acme player --home own").exits(0).says(&["removed"]);
    site.run("members replace own-as-me --home own").exits(0);
    site.run(&format!("members add new.entry --home own --fingerprint {new}")).exits(0);
    assert_eq!(names(&site, "own"), ["me", "new"]);
    assert!(site.read("own/network.toml").starts_with("# Agreed in May.\n"));
}

#[test]
fn edits_at_once_all_count_and_a_linked_file_keeps_its_link_and_mode() {
    let site = Site::new("");
    let all: Vec<String> = (0..12).map(|index| format!("p{index:02}")).collect();
    all.iter().for_each(|name| drop(keygen(&site, name)));
    site.write("shared.toml", "");
    std::fs::set_permissions(site.path("shared.toml"), PermissionsExt::from_mode(0o640)).unwrap();
    for home in &all[..2] {
        symlink(site.path("shared.toml"), site.path(home).join("network.toml")).unwrap();
    }
    side_by_side(all.iter().enumerate(), |(index, name)| {
        site.run(&format!("members add {name}.entry --home {}", all[index % 2])).exits(0);
    });
    let mut listed = names(&site, "p00");
    listed.sort();
    assert_eq!(listed, all);
    assert!(site.path("p00/network.toml").is_symlink());
    assert_eq!(site.path("shared.toml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_running_daemon_has_the_change_when_the_command_returns() {
    let mut site = Site::serving(JOB);
    keygen(&site, "late");
    site.run("members add --home late late.entry shop/network.toml").exits(0).says(&[NO_DAEMON]);
    let list = "dataset list --home late";
    site.run(list).exits(2).says(&["does not admit our key"]);
    for _ in 0..3 {
        site.run("members add --home server late.entry").exits(0).says(&[RELOADED]);
        site.run(list).exits(0);
        site.run("members remove --home server late").exits(0).says(&[RELOADED]);
        site.run(list).exits(2);
    }

    // The command waits for a daemon that is frozen, and notices when it dies.
    site.signal("server", Signal::STOP);
    let mut waiting = site.spawn("members add --home server late.entry");
    eventually("the daemon is asked", || !entries(&site.path("server/reloads")).is_empty());
    assert!(waiting.try_wait().unwrap().is_none());
    site.kill("server");
    Ran::of(waiting).exits(0).says(&[NO_DAEMON]);
    site.start("server", "");
    site.run(list).exits(0);

    site.write("renamed", site.member("server").to_toml().replace(".server]", ".other]"));
    site.run("members replace --home server renamed")
        .exits(2)
        .says(&["refused to reload", "restart"]);
    eventually("the log says why", || site.logged("server", "another name or role") == 1);
    site.run(list).exits(0);
    assert!(entries(&site.path("server/reloads")).is_empty());
}

#[test]
fn a_key_changes_without_an_editor_or_a_signal() {
    let site = Site::serving(JOB);
    let homes = ["server", "dealer", "shop", "depot", "auditor"];
    let fingerprint = save_entry(&site, "server", "key rotate");
    for home in homes {
        let given = format!("--home {home} server.entry --fingerprint {fingerprint}");
        site.run(&format!("members add {given}")).exits(2).says(&["members replace"]);
        site.run(&format!("members replace {given}")).exits(0).says(&["replaced"]);
    }
    for home in homes {
        site.run(&format!("members remove --former-keys server --home {home}")).exits(0);
    }
    site.run("key prune --home server").exits(0).says(&["Deleted 1"]);
    site.submit("shop").exits(0);
    site.submit("depot").exits(0);
    assert_eq!(site.value("auditor"), VALUE);
}

use std::fs;

use hushmath_store::{Error, ObjectName, Result, Store};

use crate::{JOB, files_under, fresh, put_object, race};

fn read_all(store: &Store, owner: &str) -> Result<Vec<Vec<u8>>> {
    let reader = store.object(&JOB, "input", owner)?.unwrap();
    (0..reader.len()).map(|index| reader.read(index)).collect()
}

#[test]
fn records_are_read_in_any_order_from_many_threads() {
    let (_home, store) = fresh();
    let big = vec![7; 3 << 20];
    let records: [&[u8]; 4] = [b"first", b"", &big, b"last"];
    assert!(put_object(&store, &JOB, "input", "acme", &records));
    let reader = store.object(&JOB, "input", "acme").unwrap().unwrap();
    assert_eq!(reader.len(), 4);
    race(|n| assert_eq!(reader.read(usize::from(n % 4)).unwrap(), records[usize::from(n % 4)]));
    assert!(matches!(reader.read(4), Err(Error::NoSuchRecord { .. })));

    assert!(put_object(&store, &JOB, "reply", "acme", &[]));
    store.delete_objects(&JOB, "input").unwrap();
    store.delete_objects(&JOB, "input").unwrap();
    assert!(store.object(&JOB, "input", "acme").unwrap().is_none());
    assert!(store.object(&JOB, "reply", "acme").unwrap().unwrap().is_empty());
    assert_eq!(reader.read(3).unwrap(), b"last");
}

#[test]
fn a_long_object_keeps_none_of_the_room_that_was_reserved_for_it() {
    let (_home, store) = fresh();
    let records: Vec<_> = (0..7).map(|byte| vec![byte; 3 << 20]).collect();
    let slices: Vec<_> = records.iter().map(Vec::as_slice).collect();
    assert!(put_object(&store, &JOB, "input", "acme", &slices));
    assert!(read_all(&store, "acme").unwrap() == records);
    assert_eq!(store.object_bytes(&JOB).unwrap() >> 10, 21 << 10);
}

#[test]
fn a_dropped_writer_leaves_nothing() {
    let (home, store) = fresh();
    let mut writer = store.create(&JOB, "input", "acme").unwrap();
    writer.append(b"half").unwrap();
    assert!(store.object(&JOB, "input", "acme").unwrap().is_none());
    drop(writer);
    assert_eq!(files_under(&home), [home.path().join("state.db")]);
}

#[test]
fn one_of_several_writers_wins_whole() {
    let (home, store) = fresh();
    let won = race(|n| put_object(&store, &JOB, "input", "acme", &[&[n; 9000][..]; 20]));
    let winners: Vec<u8> = (0..8).filter(|&n| won[usize::from(n)]).collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(read_all(&store, "acme").unwrap(), vec![vec![winners[0]; 9000]; 20]);
    assert_eq!(files_under(&home).len(), 2);
}

#[test]
fn any_text_names_an_object_of_its_own() {
    let (home, store) = fresh();
    let owners = ["", ".", "..", "../a", "a", "A", "a\0", "é", &"long".repeat(200)];
    for owner in owners {
        assert!(put_object(&store, &JOB, "input", owner, &[owner.as_bytes()]));
        assert_eq!(read_all(&store, owner).unwrap(), [owner.as_bytes()]);
    }
    assert_eq!(files_under(home.path().join("objects")).len(), owners.len());
}

#[test]
fn every_cut_and_every_changed_byte_is_detected() {
    let (home, store) = fresh();
    put_object(&store, &JOB, "input", "acme", &[b"one", b"two"]);
    let path = files_under(home.path().join("objects")).remove(0);
    let whole = fs::read(&path).unwrap();
    let error_for = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        read_all(&store, "acme").unwrap_err().to_string()
    };
    let corrupt = format!("{path:?} is corrupt");
    for at in 0..whole.len() {
        assert!(error_for(&whole[..at]).contains(&corrupt));
        let mut changed = whole.clone();
        changed[at] ^= 0x80;
        let expected = if (8..12).contains(&at) { "newer Hushmath" } else { &corrupt };
        assert!(error_for(&changed).contains(expected), "byte {at}");
    }
    assert!(error_for(&[&whole[..], &[0]].concat()).contains(&corrupt));

    let mut reordered = whole.clone();
    reordered[12..12 + 2 * 35].rotate_left(35);
    assert!(error_for(&reordered).contains("record 0 fails its checksum"));
}

#[test]
fn a_file_from_another_job_kind_or_owner_is_detected() {
    let (home, store) = fresh();
    put_object(&store, &JOB, "input", "acme", &[b"same"]);
    let path = files_under(home.path().join("objects")).remove(0);
    put_object(&store, &[2; 32], "input", "acme", &[b"same"]);
    put_object(&store, &JOB, "reply", "acme", &[b"same"]);
    put_object(&store, &JOB, "input", "globex", &[b"same"]);
    for other in files_under(home.path().join("objects")).iter().filter(|other| **other != path) {
        fs::copy(other, &path).unwrap();
        assert!(matches!(store.object(&JOB, "input", "acme"), Err(Error::Corrupt { .. })));
    }
}

#[test]
fn an_object_of_any_name_is_listed_until_it_is_deleted_and_can_be_checked_and_replaced() {
    let (home, store) = fresh();
    for owner in ["acme", "", "3: é", &"long".repeat(200)] {
        let name = ObjectName::new(&JOB, "a kind", owner);
        put_object(&store, &JOB, &name.kind, owner, &[b"one", b"two"]);
        let path = files_under(home.path().join("objects")).remove(0);
        store.check_object(&name).unwrap();

        let mut bytes = fs::read(&path).unwrap();
        bytes[12 + 35] ^= 1;
        fs::write(&path, bytes).unwrap();
        assert!(matches!(store.check_object(&name), Err(Error::Corrupt { .. })));
        store.create(&JOB, &name.kind, owner).unwrap().replace().unwrap();
        store.check_object(&name).unwrap();

        fs::remove_file(&path).unwrap();
        assert!(matches!(store.check_object(&name), Err(Error::Missing { .. })));
        assert_eq!(store.object_at(&path).unwrap().as_ref(), Some(&name));
        assert_eq!(store.objects().unwrap(), [name.clone()].into());
        store.delete_objects(&JOB, &name.kind).unwrap();
        assert!(store.objects().unwrap().is_empty());
    }
}

#[test]
fn a_backup_keeps_the_rest_when_an_object_cannot_be_read() {
    let ((home, store), elsewhere) = (fresh(), tempfile::tempdir().unwrap());
    put_object(&store, &JOB, "input", "acme", &[b"lost"]);
    let path = files_under(home.path().join("objects")).remove(0);
    put_object(&store, &JOB, "input", "globex", &[b"kept"]);
    // A link to a folder can be opened, and then fails as a bad disk does.
    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &path).unwrap();

    let (backup, new) = (elsewhere.path().join("backup"), elsewhere.path().join("new"));
    let unread = store.back_up(&backup, &[]).unwrap();
    assert!(matches!(&unread[..], [Error::Io { path: named, .. }] if *named == path));
    Store::restore(&backup, &new, "", |_| Result::Ok(())).unwrap();
    assert_eq!(read_all(&Store::open(new).unwrap(), "globex").unwrap(), [b"kept"]);
}

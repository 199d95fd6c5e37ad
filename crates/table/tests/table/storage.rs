//! Tables from memory, their blocks and their digests.

use std::sync::{Arc, Mutex};

use hushmath_table::{Kind, Table};
use sha2::{Digest, Sha256};

use crate::support::*;

#[test]
fn columns_in_memory_are_checked_like_a_file() {
    let schema = keyed(&["id"], [number("x", 0), optional(category("c", &["a", "b"]))]);
    let keys = |keys: [&str; 2]| [keys.map(String::from).to_vec()];
    let good = [vec![Some(5), Some(-1)], vec![None, Some(1)]];
    let table = Table::from_columns(&schema, &good, &keys(["2", " 1"])).unwrap();
    assert_eq!(values(&table), [[Some(-1), Some(5)], [Some(1), None]]);
    assert_eq!(
        table.digest(),
        Table::read(&file("id,x,c\n1,-1,b\n2,5,\n"), &schema).unwrap().digest()
    );

    let bad = [vec![Some(i128::MAX), None], vec![Some(2), None]];
    let error = Table::from_columns(&schema, &bad, &keys(["1", "1"])).unwrap_err();
    assert_says(
        &error,
        &["out of range", "no label has the index 2", "row 2, column 1", "duplicate key"],
    );
    assert_says(
        &Table::from_columns(&schema, &good, &[]).unwrap_err(),
        &["2 lists of values and 1 of keys"],
    );
}

/// Parties keep these digests to tell a retry from a changed input, across upgrades.
#[test]
fn digests_keep_their_encoding() {
    let schema = keyed(&["id"], [optional(number("x", 0))]);
    let table = Table::read(&file("id,x\nb,100\n07,-1\na,\n"), &schema).unwrap();
    let keys = Sha256::digest(b"hushmath keys 1\x01\0\0\0\0\0\0\0\x01\0\x017\0\x01\x02b\0\x02c\0");
    let cells = b"hushmath table 1\x03\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02\0\xc9\x01";
    assert_eq!(table.key_digest(), Some(keys.into()));
    assert_eq!(
        table.digest()[..],
        Sha256::new_with_prefix(cells).chain_update(keys).finalize()[..]
    );
}

#[test]
fn a_table_on_disk_serves_several_threads() {
    let max = 10i128.pow(36) - 1;
    let schema = schema([optional(column("x", Kind::number(-max, max, 0, false)))]);
    let cell = |row: i128| (row % 7 != 0).then_some((max - row) * (row % 3 - 1));
    let columns = [(0..400_000).map(cell).collect()];
    let table = Table::from_columns(&schema, &columns, &[]).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert!(values(&table) == columns));
        }
    });
    let sizes: Vec<_> = table.blocks(150_000).map(|block| block.unwrap().rows).collect();
    assert_eq!(sizes, [150_000, 150_000, 100_000]);
    assert_eq!(table.key_digest(), None);
}

#[test]
fn progress_rises_to_the_total() {
    let text = format!("x\n{}", "1\n".repeat(100_000));
    let total = text.len() as u64;
    let reports = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&reports);
    let source =
        file(text).on_progress(move |read, total| sink.lock().unwrap().push((read, total)));
    Table::read(&source, &schema([number("x", 0)])).unwrap();
    let reports = reports.lock().unwrap();
    assert!(reports.is_sorted() && reports[0].0 < total);
    assert_eq!(reports.last(), Some(&(total, Some(total))));
}

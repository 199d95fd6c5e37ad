//! Several rows a key, and rows laid out at given positions.

use hushmath_table::{Arrangement, Columns, Schema, Table};

use crate::support::*;

fn claims(max_keys: u64, rows_per_key: u64) -> Schema {
    let mut schema = keyed(&["id"], [number("x", 0)]);
    (schema.max_keys, schema.rows_per_key) = (max_keys, rows_per_key);
    schema.max_rows = max_keys * rows_per_key;
    schema
}

fn table(text: &str) -> Table {
    Table::read(&file(text), &claims(3, 3)).unwrap()
}

#[test]
fn the_rows_of_a_key_are_consecutive_and_counted() {
    let read = table("id,x\nb,5\na,2\nc,9\nb,4\na,1\nb,4\n");
    assert_eq!((read.rows(), read.key_count()), (6, 3));
    assert_eq!(values(&read), [[1, 2, 4, 4, 5, 9].map(Some)]);
    assert_eq!(read.keys().map(|key| key.unwrap().1).collect::<Vec<_>>(), [2, 3, 1]);
    assert_eq!(read.key_digest(), table("id,x\na,0\nb,0\nc,0\n").key_digest());
    assert_eq!(read.keys_not_in(&table("id,x\na,0\na,0\n"), 0).unwrap().count, 2);
}

#[test]
fn the_digest_tells_whose_rows_are_whose_but_not_their_order() {
    let digest = table("id,x\na,1\na,2\nb,3\n").digest();
    assert_eq!(digest, table("id,x\nb,3\na,2\na,1\n").digest());
    assert_ne!(digest, table("id,x\na,1\nb,2\nb,3\n").digest());
    let columns = Columns::new().with("id", ["a", "b", "a"]).with("x", [2, 3, 1]);
    assert_eq!(digest, columns.to_table(&claims(3, 3)).unwrap().digest());
}

#[test]
fn too_many_rows_or_keys_are_refused_with_their_place() {
    let parts = ["line 5, column 1", "key \"a\": found 3, the first on line 2", "`rows_per_key`"];
    assert_refused(&file("id,x\na,9\nb,1\na,5\na,1\n"), &claims(3, 2), &parts);
    let parts = ["line 5, column 1", "found 4 keys, and the job allows 2", "`max_keys`"];
    assert_refused(&file("id,x\nd,1\nb,1\nd,1\nc,1\na,1\n"), &claims(2, 3), &parts);
    let parts = ["line 4: too many rows", "`max_keys` or `rows_per_key`"];
    assert_refused(&file("id,x\na,1\na,1\nb,1\n"), &claims(1, 2), &parts);
    let parts =
        ["line 3, column 1 (\"id\"): duplicate key \"a\", also on line 2", "`rows_per_key`"];
    assert_refused(&file("id,x\na,2\na,1\n"), &claims(3, 1), &parts);

    let columns = Columns::new().with("id", ["a", "a", "a"]).with("x", [1, 2, 3]);
    assert_says(&columns.to_table(&claims(3, 2)).unwrap_err(), &["row 3", "`rows_per_key`"]);
}

fn arranged(positions: &[u64], rows: u64) -> Result<Table, hushmath_table::Error> {
    let mut arrangement = Arrangement::new(2);
    for &position in positions {
        arrangement.push(position, &[Some(-i128::from(position)), None])?;
    }
    arrangement.finish(rows)
}

#[test]
fn rows_are_laid_out_at_their_positions() {
    let table = arranged(&[300, 0, 2], 302).unwrap();
    let filled = |row| [0, 2, 300].contains(&row).then_some(-row);
    assert_eq!(values(&table), [(0..302).map(filled).collect(), vec![None; 302]]);
    assert_eq!((table.key_count(), table.key_digest()), (0, None));
}

#[test]
fn rows_that_do_not_fit_are_refused() {
    assert_says(&arranged(&[1, 1], 3).unwrap_err(), &["not distinct"]);
    assert_says(&arranged(&[3], 3).unwrap_err(), &["below 3"]);
    assert!(Arrangement::new(1).push(0, &[]).is_err());
    assert!(Arrangement::new(1).push(0, &[Some(1 << 126)]).is_err());
}

//! Records in a stream, and in an object's file.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use hushmath_mutation::{Target, accepted};
use hushmath_net::{RecordReader, frame};
use hushmath_store::{NewJob, Opened, Store};

use crate::MIB;

const RECORDS: [&[u8]; 3] = [b"first", b"", &[7; 40]];
const LONGEST_RECORD: usize = 1000;
const JOB: [u8; 32] = [1; 32];

/// A stream gives the same records however it is cut, and an object gives its own or none.
pub fn records() -> Target {
    let stream = framed(RECORDS.map(Bytes::from_static));
    let (home, store) = stored();
    let path = sole_file(&home.path().join("objects"));
    let original = std::fs::read(&path).unwrap();
    Target::new(MIB)
        .with_exact("stream", [stream], |bytes| {
            let whole = unframed(bytes, usize::MAX);
            assert_eq!(unframed(bytes, 3), whole);
            whole.map(framed)
        })
        .with("object", [original.clone()], move |bytes| {
            // The folder has to last as long as the check.
            let _home = &home;
            std::fs::write(&path, bytes).unwrap();
            let read = store.object(&JOB, "input", "acme").and_then(|reader| {
                let reader = reader.unwrap();
                (0..reader.len()).map(|index| reader.read(index)).collect::<Result<Vec<_>, _>>()
            });
            accepted(read, |records| assert!(records == RECORDS && bytes == original))
        })
}

fn framed(records: impl IntoIterator<Item = Bytes>) -> Vec<u8> {
    records.into_iter().flat_map(frame).flatten().collect()
}

fn unframed(bytes: &[u8], chunk_bytes: usize) -> Result<Vec<Bytes>, String> {
    let chunks = bytes.chunks(chunk_bytes).map(|chunk| Ok(Bytes::copy_from_slice(chunk)));
    let mut reader = RecordReader::new(tokio_stream::iter(chunks));
    let read = async {
        let mut records = Vec::new();
        for _ in RECORDS {
            records.push(reader.next(LONGEST_RECORD).await?);
        }
        reader.finish().await.map(|()| records)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(read).map_err(|status| status.message().to_owned())
}

fn stored() -> (tempfile::TempDir, Store) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::open(home.path()).unwrap();
    let job = NewJob { id: JOB, slot: JOB, definition: Vec::new(), expires_at: 99 };
    assert!(matches!(store.open_job(job), Ok(Opened::New(_))));
    let mut writer = store.create(&JOB, "input", "acme").unwrap();
    RECORDS.iter().for_each(|record| writer.append(record).unwrap());
    assert!(writer.commit().unwrap());
    (home, store)
}

fn sole_file(path: &Path) -> PathBuf {
    match path.read_dir() {
        Ok(mut entries) => sole_file(&entries.next().unwrap().unwrap().path()),
        Err(_) => path.to_owned(),
    }
}

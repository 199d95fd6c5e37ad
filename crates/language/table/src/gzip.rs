//! Unpacks gzipped text as it is read.

use std::io::{self, BufReader, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use crate::Error;
use crate::error::Origin;

pub(crate) const SIGNATURE: &[u8] = b"\x1f\x8b";

/// Any file may unpack to this much. Past it, a small file cannot keep its reader busy for long.
const FREE_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 200;

const CHUNK_BYTES: usize = 32 << 10;

/// The content of all the members of a gzip file. Its errors wrap an [`Error`].
pub(crate) struct Unpacked<R> {
    decoder: MultiGzDecoder<BufReader<Counted<R>>>,
    origin: Origin,
    unpacked: u64,
}

struct Counted<R> {
    packed: R,
    bytes: u64,
    has_failed: bool,
}

/// Fails, with cause and remedy, if so few bytes may not unpack to so many.
pub(crate) fn check_ratio(packed: u64, unpacked: u64) -> Result<(), String> {
    if unpacked <= FREE_BYTES.saturating_add(packed.saturating_mul(MAX_RATIO)) {
        return Ok(());
    }
    Err(format!(
        "the file unpacks to more than the limit of {} MiB plus {MAX_RATIO} times its size; \
         if it is the right file, save it without compression",
        FREE_BYTES >> 20
    ))
}

impl<R: Read> Unpacked<R> {
    pub(crate) fn new(packed: R, origin: Origin) -> Self {
        let packed = Counted { packed, bytes: 0, has_failed: false };
        let decoder = MultiGzDecoder::new(BufReader::with_capacity(CHUNK_BYTES, packed));
        Self { decoder, origin, unpacked: 0 }
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.decoder.read(buffer);
        let packed = self.decoder.get_ref().get_ref();
        let refusal = |message: String| io::Error::other(Error::from(self.origin.fault(message)));
        let read = read.map_err(|cause| match cause.kind() {
            _ if packed.has_failed => cause,
            ErrorKind::UnexpectedEof => {
                refusal("the gzip file is cut short; copy or save it again".into())
            }
            _ => refusal(format!("the gzip file is damaged ({cause}); copy or save it again")),
        })?;
        self.unpacked += read as u64;
        check_ratio(packed.bytes, self.unpacked).map_err(refusal)?;
        Ok(read)
    }
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.packed.read(buffer);
        self.has_failed = read.is_err();
        read.inspect(|&read| self.bytes += read as u64)
    }
}

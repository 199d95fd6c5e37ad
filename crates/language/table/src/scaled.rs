//! A typed table's number, as a cell holds it. To spell it and parse it again would take longer than
//! to read it from text.

/// The number `digits / 10^scale`.
#[derive(Clone, Copy)]
pub(crate) struct Scaled {
    pub(crate) digits: i64,
    pub(crate) scale: i8,
}

/// This comes first, and is in no UTF-8. So the bytes of a number are never those of a text.
const MARKER: u8 = 0xff;

impl Scaled {
    #[inline]
    pub(crate) fn write(self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&[MARKER, self.scale.cast_unsigned()]);
        bytes.extend_from_slice(&self.digits.to_le_bytes());
    }

    #[inline]
    pub(crate) fn read(bytes: &[u8]) -> Option<Self> {
        let [MARKER, scale, digits @ ..] = bytes else { return None };
        Some(Self {
            digits: i64::from_le_bytes(digits.try_into().ok()?),
            scale: scale.cast_signed(),
        })
    }

    pub(crate) fn text(self) -> String {
        spell(itoa::Buffer::new().format(self.digits), self.scale)
    }
}

/// Writes `integer / 10^scale` with all the decimals of that scale.
pub(crate) fn spell(integer: &str, scale: i8) -> String {
    let digits = integer.trim_start_matches('-');
    let (sign, places) =
        (&integer[..integer.len() - digits.len()], usize::from(scale.unsigned_abs()));
    if scale <= 0 {
        return [integer, &"0".repeat(if digits == "0" { 0 } else { places })].concat();
    }
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    let (whole, zeros) =
        (if whole.is_empty() { "0" } else { whole }, "0".repeat(places - fraction.len()));
    [sign, whole, ".", &zeros, fraction].concat()
}

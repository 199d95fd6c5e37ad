//! Writes the values of Parquet's columns as cells.

use half::f16;
use hushmath_text::quoted;
use parquet::basic::{ConvertedType as Older, LogicalType, TimeUnit, Type as Physical};
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96, Int96Type,
};
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

use super::arrow_schema::Hint;
use super::guard::damage;
use crate::typed::block::{Block, NANOSECONDS, SECONDS_A_DAY};
use crate::typed::zone::Zone;
use crate::typed::{Class, DURATIONS, TIMES_OF_DAY};

/// How many values are decoded at a time. Each may be as long as its page.
const STEP: usize = 64;
/// The Julian day of 1970-01-01.
const JULIAN_EPOCH: i64 = 2_440_588;

/// Writes the next so many values of a column in one row group.
pub(super) type Chunk = Box<dyn FnMut(usize, &mut Block) -> Result<()>>;

/// Makes the [`Chunk`] that reads some pages of a column.
pub(super) type Column = Box<dyn Fn(Box<dyn PageReader>) -> Chunk>;

/// What the stored values stand for.
#[derive(Clone)]
enum Meaning {
    Themselves,
    Unsigned,
    Decimal(i8),
    Days,
    /// Times since 1970, with so many ticks in a second.
    Ticks(i64, Zone),
    Text,
    Uuid,
    Half,
}

/// How to read a column that is not nested, or else what it holds.
pub(super) fn of(column: ColumnDescPtr, hint: Option<&Hint>) -> Result<(Column, Class), String> {
    let meaning = meaning(&column, hint)?;
    let (physical, mut class) = (column.physical_type(), Class::Value);
    if matches!(physical, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY)
        && matches!(meaning, Meaning::Themselves | Meaning::Text | Meaning::Uuid)
    {
        class = Class::Text;
    }
    let column = match physical {
        Physical::BOOLEAN => values::<BoolType>(column, |block, &truth| block.boolean(truth)),
        Physical::FLOAT => values::<FloatType>(column, |block, &value| block.single(value)),
        Physical::DOUBLE => values::<DoubleType>(column, |block, &value| block.double(value)),
        Physical::INT32 => values::<Int32Type>(column, move |block, &value| match meaning {
            Meaning::Unsigned => block.integer(value.cast_unsigned()),
            _ => meaning.integer(block, value.into()),
        }),
        Physical::INT64 => {
            values::<Int64Type>(column, move |block, &value| meaning.integer(block, value))
        }
        Physical::INT96 => {
            let zone = zone(hint)?;
            values::<Int96Type>(column, move |block, value| julian(block, value, &zone))
        }
        Physical::BYTE_ARRAY => {
            values::<ByteArrayType>(column, move |block, value| meaning.bytes(block, value.data()))
        }
        Physical::FIXED_LEN_BYTE_ARRAY => {
            values::<FixedLenByteArrayType>(column, move |block, value| {
                meaning.bytes(block, value.data());
            })
        }
    };
    Ok((column, class))
}

/// The crate has checked that the annotation suits the physical type, and has derived the older
/// annotation from the newer wherever there is one.
fn meaning(column: &ColumnDescPtr, hint: Option<&Hint>) -> Result<Meaning, String> {
    let is_wide = column.physical_type() == Physical::INT64;
    Ok(match (column.logical_type_ref(), column.converted_type(), hint) {
        (_, _, Some(Hint::Unreadable(what))) => return Err(what.clone()),
        (Some(LogicalType::Timestamp(timestamp)), ..) => Meaning::Ticks(
            match timestamp.unit {
                TimeUnit::MILLIS => 1000,
                TimeUnit::MICROS => 1_000_000,
                TimeUnit::NANOS => NANOSECONDS,
            },
            if timestamp.is_adjusted_to_u_t_c { zone(hint)? } else { Zone::Local },
        ),
        (_, Older::TIMESTAMP_MILLIS, _) => Meaning::Ticks(1000, zone(hint)?),
        (_, Older::TIMESTAMP_MICROS, _) => Meaning::Ticks(1_000_000, zone(hint)?),
        (_, Older::DATE, _) => Meaning::Days,
        (_, Older::DECIMAL, _) => Meaning::Decimal(
            column.type_scale().try_into().map_err(|_| "decimals of too many digits")?,
        ),
        (_, Older::UINT_8 | Older::UINT_16 | Older::UINT_32 | Older::UINT_64, _) => {
            Meaning::Unsigned
        }
        (_, Older::UTF8 | Older::ENUM | Older::JSON, _) => Meaning::Text,
        (Some(LogicalType::Uuid), ..) => Meaning::Uuid,
        (Some(LogicalType::Float16), ..) => Meaning::Half,
        (Some(LogicalType::Time(_)), ..) | (_, Older::TIME_MILLIS | Older::TIME_MICROS, _) => {
            return Err(TIMES_OF_DAY.into());
        }
        (_, Older::INTERVAL, _) => return Err(DURATIONS.into()),
        // Parquet has no annotation for Arrow's dates in milliseconds, or its timestamps in seconds.
        (None, Older::NONE, Some(Hint::Date)) if is_wide => Meaning::Ticks(1000, Zone::Local),
        (None, Older::NONE, Some(Hint::Timestamp(_))) if is_wide => Meaning::Ticks(1, zone(hint)?),
        (None | Some(LogicalType::Unknown), Older::NONE, _)
        | (_, Older::INT_8 | Older::INT_16 | Older::INT_32 | Older::INT_64, _) => {
            Meaning::Themselves
        }
        (Some(other), ..) => {
            return Err(format!("values of the type {}", quoted(&format!("{other:?}"))));
        }
        (None, other, _) => {
            return Err(format!("values of the type {}", quoted(&other.to_string())));
        }
    })
}

/// The zone of timestamps that are counted in UTC.
fn zone(hint: Option<&Hint>) -> Result<Zone, String> {
    match hint {
        Some(Hint::Timestamp(name)) => Zone::named(name.as_deref()),
        _ => Ok(Zone::Unrecorded),
    }
}

impl Meaning {
    #[inline]
    fn integer(&self, block: &mut Block, value: i64) {
        match *self {
            Self::Unsigned => block.integer(value.cast_unsigned()),
            Self::Decimal(scale) => block.decimal(value.into(), scale),
            Self::Days => block.day(value),
            Self::Ticks(ticks_a_second, ref zone) => block.timestamp(value, ticks_a_second, zone),
            _ => block.integer(value),
        }
    }

    #[inline]
    fn bytes(&self, block: &mut Block, bytes: &[u8]) {
        match (self, bytes) {
            (Self::Text, _) => block.text(bytes),
            (&Self::Decimal(scale), _) => block.wide_decimal(bytes, scale),
            (Self::Uuid, _) => block.uuid(bytes),
            (Self::Half, &[low, high]) => block.half(f16::from_le_bytes([low, high])),
            _ => block.binary(bytes),
        }
    }
}

/// Writes one of Spark's timestamps, which has the nanoseconds of its day and then a Julian day.
fn julian(block: &mut Block, value: &Int96, zone: &Zone) {
    let parts = value.data();
    let time = i64::from(parts[1].cast_signed()) << 32 | i64::from(parts[0]);
    let midnight = (i64::from(parts[2].cast_signed()) - JULIAN_EPOCH) * SECONDS_A_DAY;
    block.moment(midnight + time.div_euclid(NANOSECONDS), time.rem_euclid(NANOSECONDS), zone);
}

fn values<T: DataType>(
    column: ColumnDescPtr,
    write: impl Fn(&mut Block, &T::T) + Clone + 'static,
) -> Column {
    Box::new(move |pages| {
        let (mut reader, write) =
            (ColumnReaderImpl::<T>::new(column.clone(), pages), write.clone());
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        Box::new(move |rows, block| {
            for step in (0..rows).step_by(STEP).map(|done| STEP.min(rows - done)) {
                levels.clear();
                values.clear();
                let (read, ..) = reader.read_records(step, Some(&mut levels), None, &mut values)?;
                if read < step || levels.iter().any(|&level| !matches!(level, 0 | 1)) {
                    return Err(damage("a column lacks some of its values"));
                }
                // A row's level is 1 if it has a value. A column that always has one has no levels.
                levels.resize(step, 1);
                let mut values = values.iter();
                for &level in &levels {
                    match if level == 1 { values.next() } else { None } {
                        Some(value) => write(block, value),
                        None => block.missing(),
                    }
                }
            }
            Ok(())
        })
    })
}

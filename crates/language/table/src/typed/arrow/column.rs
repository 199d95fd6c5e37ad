//! Writes the values of Arrow's arrays as cells.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type,
    Decimal256Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, RunEndIndexType, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayAccessor, ArrayRef};
use arrow_schema::{DataType, Field, TimeUnit};
use hushmath_text::quoted;

use crate::typed::block::{Block, NANOSECONDS};
use crate::typed::zone::Zone;
use crate::typed::{Class, DURATIONS, NESTED, TIMES_OF_DAY, foreign_extension};

/// Writes the values in some rows of one array.
pub(super) type Writer = Box<dyn Fn(Range<usize>, &mut Block)>;

/// Makes the [`Writer`] of an array, which must be of the column's type.
pub(super) type Column = Box<dyn Fn(&ArrayRef) -> Writer>;

/// How to read a column, or else what it holds.
pub(super) fn of(field: &Field) -> Result<(Column, Class), String> {
    let extension = field.extension_type_name();
    if let Some(what) = extension.and_then(foreign_extension) {
        return Err(what);
    }
    let mut values = field.data_type();
    let column = of_type(values, extension == Some("arrow.uuid"))?;
    loop {
        values = match values {
            DataType::Dictionary(_, inner) => inner,
            DataType::RunEndEncoded(_, inner) => inner.data_type(),
            DataType::Null | DataType::Boolean => return Ok((column, Class::Value)),
            _ if values.is_primitive() => return Ok((column, Class::Value)),
            _ => return Ok((column, Class::Text)),
        };
    }
}

fn of_type(data_type: &DataType, is_uuid: bool) -> Result<Column, String> {
    /// A column of arrays that the method `$cast` gives their type.
    macro_rules! cast {
        ($cast:ident $(<$offset:ty>)?, $write:expr) => {
            Box::new(move |array| {
                let array = array.$cast$(::<$offset>)?().clone();
                Box::new(move |rows, block| each(&array, rows, block, $write))
            })
        };
    }
    Ok(match *data_type {
        DataType::Null => Box::new(|_| Box::new(|rows, block| rows.for_each(|_| block.missing()))),
        DataType::Boolean => cast!(as_boolean, Block::boolean),
        DataType::Int8 => primitive::<Int8Type>(Block::integer),
        DataType::Int16 => primitive::<Int16Type>(Block::integer),
        DataType::Int32 => primitive::<Int32Type>(Block::integer),
        DataType::Int64 => primitive::<Int64Type>(Block::integer),
        DataType::UInt8 => primitive::<UInt8Type>(Block::integer),
        DataType::UInt16 => primitive::<UInt16Type>(Block::integer),
        DataType::UInt32 => primitive::<UInt32Type>(Block::integer),
        DataType::UInt64 => primitive::<UInt64Type>(Block::integer),
        DataType::Float16 => primitive::<Float16Type>(Block::half),
        DataType::Float32 => primitive::<Float32Type>(Block::single),
        DataType::Float64 => primitive::<Float64Type>(Block::double),
        DataType::Decimal32(_, scale) => decimal::<Decimal32Type>(scale),
        DataType::Decimal64(_, scale) => decimal::<Decimal64Type>(scale),
        DataType::Decimal128(_, scale) => decimal::<Decimal128Type>(scale),
        DataType::Decimal256(_, scale) => {
            primitive::<Decimal256Type>(move |block, value| match value.to_i128() {
                Some(value) => block.decimal(value, scale),
                None => block.wide_decimal(&value.to_be_bytes(), scale),
            })
        }
        DataType::Date32 => primitive::<Date32Type>(|block, days| block.day(days.into())),
        DataType::Date64 => timestamp::<Date64Type, 1000>(Zone::Local),
        DataType::Timestamp(unit, ref zone) => {
            let zone = Zone::named(zone.as_deref())?;
            match unit {
                TimeUnit::Second => timestamp::<TimestampSecondType, 1>(zone),
                TimeUnit::Millisecond => timestamp::<TimestampMillisecondType, 1000>(zone),
                TimeUnit::Microsecond => timestamp::<TimestampMicrosecondType, 1_000_000>(zone),
                TimeUnit::Nanosecond => timestamp::<TimestampNanosecondType, NANOSECONDS>(zone),
            }
        }
        DataType::Utf8 => cast!(as_string<i32>, text),
        DataType::LargeUtf8 => cast!(as_string<i64>, text),
        DataType::Utf8View => cast!(as_string_view, text),
        DataType::FixedSizeBinary(16) if is_uuid => cast!(as_fixed_size_binary, Block::uuid),
        DataType::FixedSizeBinary(_) => cast!(as_fixed_size_binary, Block::binary),
        DataType::Binary => cast!(as_binary<i32>, Block::binary),
        DataType::LargeBinary => cast!(as_binary<i64>, Block::binary),
        DataType::BinaryView => cast!(as_binary_view, Block::binary),
        DataType::Dictionary(_, ref values) => dictionary(of_type(values, is_uuid)?),
        DataType::RunEndEncoded(ref ends, ref values) => match (ends.data_type(), of(values)?.0) {
            (DataType::Int16, values) => runs::<Int16Type>(values),
            (DataType::Int32, values) => runs::<Int32Type>(values),
            (_, values) => runs::<Int64Type>(values),
        },
        DataType::Time32(_) | DataType::Time64(_) => return Err(TIMES_OF_DAY.into()),
        DataType::Duration(_) | DataType::Interval(_) => return Err(DURATIONS.into()),
        _ if data_type.is_nested() => return Err(NESTED.into()),
        _ => return Err(format!("values of the type {}", quoted(&data_type.to_string()))),
    })
}

#[inline]
fn each<A: ArrayAccessor>(
    array: A,
    rows: Range<usize>,
    block: &mut Block,
    write: impl Fn(&mut Block, A::Item),
) {
    for row in rows {
        if array.is_null(row) { block.missing() } else { write(block, array.value(row)) }
    }
}

#[inline]
fn text(block: &mut Block, text: &str) {
    block.text(text.as_bytes());
}

fn primitive<T: ArrowPrimitiveType>(
    write: impl Fn(&mut Block, T::Native) + Clone + 'static,
) -> Column {
    Box::new(move |array| {
        let (array, write) = (array.as_primitive::<T>().clone(), write.clone());
        Box::new(move |rows, block| each(&array, rows, block, &write))
    })
}

fn decimal<T: ArrowPrimitiveType<Native: Into<i128>>>(scale: i8) -> Column {
    primitive::<T>(move |block, value| block.decimal(value.into(), scale))
}

fn timestamp<T: ArrowPrimitiveType<Native = i64>, const TICKS_A_SECOND: i64>(zone: Zone) -> Column {
    primitive::<T>(move |block, ticks| block.timestamp(ticks, TICKS_A_SECOND, &zone))
}

fn dictionary(values: Column) -> Column {
    Box::new(move |array| {
        let array = array.as_any_dictionary();
        let (write, nulls) = (values(array.values()), array.keys().nulls().cloned());
        // A dictionary without values has only null keys.
        let keys = if array.values().is_empty() { Vec::new() } else { array.normalized_keys() };
        Box::new(move |rows, block| {
            for row in rows {
                match keys.get(row).filter(|_| nulls.as_ref().is_none_or(|all| all.is_valid(row))) {
                    Some(&key) => write(key..key + 1, block),
                    None => block.missing(),
                }
            }
        })
    })
}

fn runs<T: RunEndIndexType>(values: Column) -> Column {
    Box::new(move |array| {
        let array = array.as_run::<T>().clone();
        let write = values(array.values());
        Box::new(move |rows, block| {
            rows.map(|row| array.get_physical_index(row)).for_each(|at| write(at..at + 1, block));
        })
    })
}

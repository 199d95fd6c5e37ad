//! Tables from Arrow. The rules that they share with Parquet are tested there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::types::{Decimal256Type, Int8Type, Int32Type};
use arrow_array::*;
use arrow_schema::{ArrowError, Field};
use hushmath_table::{Column, Error, Source, Table, survey};

use crate::support::*;

fn array(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

/// The rows come in an empty batch, a batch of one, and a batch of the rest.
fn stream(batch: &RecordBatch) -> Source {
    let batches =
        [(0, 0), (0, 1), (1, batch.num_rows() - 1)].map(|(at, rows)| Ok(batch.slice(at, rows)));
    Source::from_arrow("frame", Box::new(RecordBatchIterator::new(batches, batch.schema())))
}

fn frame(x: ArrayRef) -> Source {
    let lists = (0..x.len()).map(|_| Some([Some(1)]));
    let lists = array(ListArray::from_iter_primitive::<Int32Type, _, _>(lists));
    stream(&RecordBatch::try_from_iter([("lists", lists), ("x", x)]).unwrap())
}

#[track_caller]
fn assert_reads(values: impl Array + 'static, column: Column, text: &str) {
    let rows: String = text.split('|').map(|cell| format!("r,{cell}\n")).collect();
    assert_same(&frame(array(values)), &format!("n,x\n{rows}"), &schema([optional(column)]));
}

#[test]
fn numbers_of_every_type() {
    let x = || number("x", 3);
    assert_reads(Int8Array::from(vec![Some(-128), None]), x(), "-128|");
    assert_reads(UInt16Array::from(vec![65535, 0]), x(), "65535|0");
    assert_reads(Float16Array::from(vec![half::f16::from_f32(0.1)]), x(), "0.1");
    assert_reads(Float32Array::from(vec![1.234, f32::NAN]), x(), "1.234|");
    assert_reads(Float64Array::from(vec![1.234, 7.0]), x(), "1.234|7");
    assert_reads(
        Decimal32Array::from(vec![-5]).with_precision_and_scale(9, 3).unwrap(),
        x(),
        "-0.005",
    );
    assert_reads(
        Decimal64Array::from(vec![5, 0]).with_precision_and_scale(9, -2).unwrap(),
        x(),
        "500|0",
    );
    assert_reads(
        Decimal128Array::from(vec![1234]).with_precision_and_scale(38, 3).unwrap(),
        x(),
        "1.234",
    );
    let huge: <Decimal256Type as ArrowPrimitiveType>::Native =
        format!("-15{}", "0".repeat(49)).parse().unwrap();
    assert_reads(
        Decimal256Array::from(vec![huge]).with_precision_and_scale(76, 50).unwrap(),
        x(),
        "-1.5",
    );
    assert_reads(NullArray::new(2), x(), "|");
}

#[test]
fn labels_of_every_type() {
    let x = || category("x", &["a", "true", "1"]);
    assert_reads(StringArray::from(vec![Some("A"), None]), x(), "a|");
    assert_reads(LargeStringArray::from(vec!["1", "a"]), x(), "1|a");
    assert_reads(StringViewArray::from(vec!["1", "a"]), x(), "1|a");
    assert_reads(BinaryViewArray::from(vec![&b"a"[..]]), x(), "a");
    assert_reads(BooleanArray::from(vec![None, Some(true)]), x(), "|True");
    let keys = Int8Array::from(vec![Some(1), None, Some(0), Some(1)]);
    let values = array(Float64Array::from(vec![None, Some(1.0)]));
    assert_reads(DictionaryArray::new(keys, values), x(), "1.0|||1.0");
    assert_reads(DictionaryArray::<Int8Type>::from_iter([None::<&str>, None]), x(), "|");
    let runs = RunArray::<Int32Type>::from_iter([Some("a"), Some("a"), None, Some("1")]);
    assert_reads(runs, x(), "a|a||1");
}

#[test]
fn a_timestamp_has_the_day_of_its_zone() {
    // This is 2024-01-31 23:30 in UTC.
    let seconds = || TimestampSecondArray::from(vec![1_706_743_800]);
    assert_reads(seconds(), day("x"), "2024-01-31");
    for (zone, text) in
        [("UTC", "2024-01-31"), ("+00:30", "2024-02-01"), ("Asia/Tokyo", "2024-02-01")]
    {
        assert_reads(seconds().with_timezone(zone), day("x"), text);
    }
    assert_reads(TimestampNanosecondArray::from(vec![-1]), day("x"), "1969-12-31");
    assert_reads(Date32Array::from(vec![1]), day("x"), "1970-01-02");
    assert_reads(Date64Array::from(vec![86_400_000]), day("x"), "1970-01-02");
    let days = schema([day("x")]);
    assert_refused(
        &frame(array(seconds().with_timezone("Mars"))),
        &days,
        &["unknown zone \"Mars\""],
    );
    let never = TimestampSecondArray::from(vec![i64::MAX]).with_timezone("Asia/Tokyo");
    assert_refused(&frame(array(never)), &days, &["frame, row 1 (counting from 1), column 2"]);
}

#[test]
fn an_extension_type_is_read_only_if_its_meaning_is_known() {
    let extended = |name: &str| {
        let values = array(FixedSizeBinaryArray::try_from_iter([[0xab; 16]].iter()).unwrap());
        let property = ("ARROW:extension:name".to_owned(), name.to_owned());
        let field = Field::new("x", values.data_type().clone(), false)
            .with_metadata(std::collections::HashMap::from([property]));
        stream(
            &RecordBatch::try_new(arrow_schema::Schema::new(vec![field]).into(), vec![values])
                .unwrap(),
        )
    };
    let keys = keyed(&["x"], []);
    assert_same(&extended("arrow.uuid"), "x\nabababab-abab-abab-abab-abababababab", &keys);
    assert_refused(
        &extended("pandas.period"),
        &keys,
        &["holds values of the type \"pandas.period\""],
    );
    assert_refused(&extended("arrow.uuid"), &keyed(&["y"], []), &["the table has \"x\""]);
}

#[test]
fn a_late_text_settles_the_early_ones_though_the_stream_is_read_once() {
    let late = |early, last| [vec![early; 5000], vec![last]].concat();
    let (dates, amounts) = (late("01/02/2024", "31/01/2024"), late("1.234", "0,5"));
    assert_reads(
        StringArray::from(dates.clone()),
        day("x"),
        &late("2024-02-01", "2024-01-31").join("|"),
    );
    assert_reads(StringArray::from(amounts), number("x", 1), &late("1234", "0.5").join("|"));

    let source = frame(array(StringArray::from(dates.clone())));
    let text = file(format!("x\n{}", dates.join("\n")));
    assert_eq!(survey(&source).unwrap().columns[1], survey(&text).unwrap().columns[0]);
    assert_refused(&source, &schema([day("x")]), &["has been read already"]);
}

#[test]
fn a_stream_may_fail_or_have_no_end() {
    let batch = RecordBatch::try_from_iter([("x", array(Int8Array::from(vec![1])))]).unwrap();
    let source = |batches: Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>| {
        Source::from_arrow("frame", Box::new(RecordBatchIterator::new(batches, batch.schema())))
    };
    let mut few = schema([number("x", 0)]);
    few.max_rows = 10;
    let endless = || std::iter::repeat(batch.clone()).map(Ok);
    assert_refused(&source(Box::new(endless())), &few, &["row 11", "too many rows"]);
    let failing = endless().take(1).chain([Err(ArrowError::ComputeError("no disk".into()))]);
    assert_refused(&source(Box::new(failing)), &few, &["stream failed", "no disk"]);

    // The flag is set as the stream ends, so it is the sort that stops.
    let flag = Arc::new(AtomicBool::new(false));
    let setter = flag.clone();
    let end = std::iter::from_fn(move || {
        setter.store(true, Ordering::Relaxed);
        None
    });
    let source = source(Box::new(endless().take(1).chain(end))).stop_when(flag);
    assert!(matches!(Table::read(&source, &keyed(&["x"], [])), Err(Error::Stopped)));
}

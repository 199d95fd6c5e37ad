//! Schemas, readers, workbooks and Parquet files that the tests share.

use std::io::{Cursor, Write};

use hushmath_table::{Column, Error, Kind, Schema, Source, Table};
use parquet::column::writer::ColumnWriter::*;
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::DataType;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub(crate) type Values = Vec<Vec<Option<i128>>>;

/// From minus to plus a thousand million.
pub(crate) fn number(name: &str, decimals: u32) -> Column {
    let max = 10i128.pow(9 + decimals);
    column(name, Kind::number(-max, max, decimals, false))
}

pub(crate) fn category(name: &str, labels: &[&str]) -> Column {
    column(name, Kind::Category { labels: labels.iter().map(|&label| label.into()).collect() })
}

pub(crate) fn column(name: &str, kind: Kind) -> Column {
    Column::new(name, kind)
}

pub(crate) fn optional(mut column: Column) -> Column {
    column.optional = true;
    column
}

pub(crate) fn schema(columns: impl Into<Vec<Column>>) -> Schema {
    Schema::new(columns.into(), 1, 10_000_000)
}

pub(crate) fn keyed(key: &[&str], columns: impl Into<Vec<Column>>) -> Schema {
    let mut schema = schema(columns);
    schema.key = key.iter().map(|&name| name.into()).collect();
    schema
}

pub(crate) fn file(bytes: impl Into<Vec<u8>>) -> Source {
    Source::from_bytes("in.csv", bytes)
}

pub(crate) fn values(table: &Table) -> Values {
    let mut columns = Values::new();
    for block in table.blocks(1000) {
        let block = block.unwrap();
        columns.resize(block.columns.len(), vec![]);
        for (column, cells) in columns.iter_mut().zip(block.columns) {
            assert_eq!((cells.values.len(), cells.present.len()), (block.rows, block.rows));
            for (value, present) in cells.values.into_iter().zip(cells.present) {
                assert!(present || value == 0);
                column.push(present.then_some(value));
            }
        }
    }
    columns
}

#[track_caller]
pub(crate) fn read(source: &Source, schema: &Schema) -> Values {
    values(&Table::read(source, schema).map_err(|error| error.to_string()).unwrap())
}

/// The first column, which has no missing cell.
#[track_caller]
pub(crate) fn first(source: &Source, schema: &Schema) -> Vec<i128> {
    read(source, schema).remove(0).into_iter().map(Option::unwrap).collect()
}

#[track_caller]
pub(crate) fn assert_refused(source: &Source, schema: &Schema, parts: &[&str]) {
    assert_says(&Table::read(source, schema).unwrap_err(), parts);
}

#[track_caller]
pub(crate) fn assert_says(error: &Error, parts: &[&str]) {
    assert!(!error.is_io());
    let message = error.to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// A file with these cells under `x`, beside another column.
pub(crate) fn cells(texts: &[&str]) -> Source {
    let rows: String = texts.iter().map(|text| format!("r,\"{text}\"\n")).collect();
    file(format!("n,x\n{rows}")).keep_totals()
}

#[track_caller]
pub(crate) fn read_cells(texts: &[&str], column: &Column) -> Vec<Option<i128>> {
    read(&cells(texts), &schema([column.clone()])).remove(0)
}

#[track_caller]
pub(crate) fn assert_cell_refused(texts: &[&str], column: &Column, cause: &str) {
    assert_refused(&cells(texts), &schema([column.clone()]), &[cause]);
}

/// The XML of a sheet's rows, from lines of cells between bars. A cell is a number, `@` and a
/// date's serial number, `#` and an error, `=` and a formula with any result after `→`, a truth value, or else text, which
/// a leading `'` forces.
pub(crate) fn rows(text: &str) -> String {
    let mut xml = String::new();
    for (row, line) in (1..).zip(text.lines()) {
        xml += &format!("<row r=\"{row}\">");
        for (letter, cell) in ('A'..).zip(line.split('|')).filter(|(_, cell)| !cell.is_empty()) {
            let content = match (cell.split_at_checked(1).unwrap_or_default(), cell.parse::<bool>())
            {
                _ if cell.parse::<f64>().is_ok() => format!("><v>{cell}</v>"),
                (_, Ok(truth)) => format!(" t=\"b\"><v>{}</v>", u8::from(truth)),
                (("@", serial), _) => format!(" s=\"1\"><v>{serial}</v>"),
                (("#", _), _) => format!(" t=\"e\"><v>{cell}</v>"),
                (("=", formula), _) => match formula.split_once('→') {
                    Some((formula, result)) => format!("><f>{formula}</f><v>{result}</v>"),
                    None => format!("><f>{formula}</f>"),
                },
                _ => format!(" t=\"inlineStr\"><is><t>{}</t></is>", cell.trim_start_matches('\'')),
            };
            xml += &format!("<c r=\"{letter}{row}\"{content}</c>");
        }
        xml += "</row>";
    }
    xml
}

/// A workbook of named sheets, each the XML of its rows. A name that starts with `_` is hidden.
pub(crate) fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    pack(&parts(sheets), CompressionMethod::Deflated)
}

pub(crate) fn parts(sheets: &[(&str, &str)]) -> Vec<(String, String)> {
    let link = |id: usize, kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!("<Relationship Id=\"r{id}\" Type=\"{kind}\" Target=\"{target}\"/>")
    };
    let (mut parts, mut list, mut links) = (Vec::new(), String::new(), String::new());
    for (id, (name, rows)) in (1..).zip(sheets) {
        let state = if name.starts_with('_') { "hidden" } else { "visible" };
        let path = format!("worksheets/sheet{id}.xml");
        list +=
            &format!("<sheet name=\"{name}\" sheetId=\"{id}\" state=\"{state}\" r:id=\"r{id}\"/>");
        links += &link(id, "worksheet", &path);
        parts.push((
            format!("xl/{path}"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    let root = link(1, "officeDocument", "xl/workbook.xml");
    let styles = "<xf numFmtId=\"0\"/><xf numFmtId=\"14\"/>";
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        ("xl/workbook.xml".into(), format!("<workbook><sheets>{list}</sheets></workbook>")),
        ("xl/styles.xml".into(), format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>")),
        ("xl/sharedStrings.xml".into(), "<sst><si><t>shared</t></si></sst>".into()),
    ]);
    parts
}

pub(crate) fn pack(parts: &[(String, String)], method: CompressionMethod) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub(crate) fn sheet(text: &str) -> Source {
    Source::from_bytes("in.xlsx", workbook(&[("Data", &rows(text))]))
}

/// As [`sheet`], with more parts, and with a text put in before the first `place` in any part.
pub(crate) fn sheet_with(text: &str, place: &str, addition: &str, more: &[(&str, &str)]) -> Source {
    let mut parts = parts(&[("Data", &rows(text))]);
    for (_, xml) in &mut parts {
        *xml = xml.replacen(place, &format!("{addition}{place}"), 1);
    }
    parts.extend(more.iter().map(|&(name, xml)| (name.into(), xml.into())));
    Source::from_bytes("in.xlsx", pack(&parts, CompressionMethod::Stored))
}

/// Checks that two sources give one table, down to its digests.
#[track_caller]
pub(crate) fn assert_same(source: &Source, text: &str, schema: &Schema) {
    let [table, expected] = [source, &file(text)]
        .map(|source| Table::read(source, schema).map_err(|error| error.to_string()).unwrap());
    assert_eq!(values(&table), values(&expected));
    assert_eq!((table.digest(), table.key_digest()), (expected.digest(), expected.key_digest()));
}

/// Any day of the years 1 to 9999.
pub(crate) fn day(name: &str) -> Column {
    column(name, Kind::date(-719_162, 2_932_896))
}

/// A Parquet file of columns that are declared like `int32 x (DATE)`, each with its stored values
/// between bars. An empty value is null, and bytes may be written like `0x00ff`.
pub(crate) fn parquet(columns: &[(&str, &str)], options: WriterPropertiesBuilder) -> Vec<u8> {
    fn write<T: DataType>(
        column: &mut ColumnWriterImpl<'_, T>,
        cells: &[&str],
        parse: fn(&str) -> T::T,
    ) {
        let levels: Vec<_> = cells.iter().map(|cell| i16::from(!cell.is_empty())).collect();
        let values = cells.iter().filter(|cell| !cell.is_empty()).map(|cell| parse(cell));
        column
            .write_batch(&values.collect::<Vec<_>>(), Some(&levels), Some(&vec![0; cells.len()]))
            .unwrap();
    }
    fn bytes(cell: &str) -> Vec<u8> {
        let Some(digits) = cell.strip_prefix("0x") else { return cell.into() };
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        (0..digits.len()).step_by(2).map(byte).collect()
    }
    let declare = |(field, _): &(&str, &str)| match field.starts_with("re") {
        true => format!("{field};"),
        false => format!("optional {field};"),
    };
    let fields: String = columns.iter().map(declare).collect();
    let schema = parse_message_type(&format!("message m {{ {fields} }}")).unwrap();
    let options = options.build();
    let cells: Vec<Vec<_>> = columns.iter().map(|(_, cells)| cells.split('|').collect()).collect();
    let (rows, group_rows) = (cells[0].len(), options.max_row_group_row_count().unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), options.into()).unwrap();
    for start in (0..rows).step_by(group_rows) {
        let mut group = writer.next_row_group().unwrap();
        for cells in cells.iter().map(|cells| &cells[start..rows.min(start + group_rows)]) {
            let mut column = group.next_column().unwrap().unwrap();
            match column.untyped() {
                BoolColumnWriter(column) => write(column, cells, |cell| cell.parse().unwrap()),
                Int32ColumnWriter(column) => write(column, cells, |cell| cell.parse().unwrap()),
                Int64ColumnWriter(column) => write(column, cells, |cell| cell.parse().unwrap()),
                Int96ColumnWriter(column) => write(column, cells, |cell| {
                    cell.split(' ').map(|part| part.parse().unwrap()).collect::<Vec<u32>>().into()
                }),
                FloatColumnWriter(column) => write(column, cells, |cell| cell.parse().unwrap()),
                DoubleColumnWriter(column) => write(column, cells, |cell| cell.parse().unwrap()),
                ByteArrayColumnWriter(column) => write(column, cells, |cell| bytes(cell).into()),
                FixedLenByteArrayColumnWriter(column) => {
                    write(column, cells, |cell| bytes(cell).into())
                }
            }
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

pub(crate) fn typed(columns: &[(&str, &str)]) -> Source {
    Source::from_bytes("in.parquet", parquet(columns, WriterProperties::builder()))
}

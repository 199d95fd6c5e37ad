//! Reads a stream of Arrow's record batches, as data frames and databases give them.

mod column;
mod replay;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatchReader;
use hushmath_text::printable;

use self::column::{Column, Writer};
use self::replay::Replay;
use super::block::Block;
use super::{Class, Decoder, Field, Typed};
use crate::Error;
use crate::error::Origin;

/// A stream, until the first reading takes it.
pub(crate) type Batches = Arc<Mutex<Option<Box<dyn RecordBatchReader + Send>>>>;

const READ_BEFORE: &str = "the table's stream has been read already; give the table again";

struct Stream {
    origin: Origin,
    /// This is gone once it has ended, since a stream need not answer after that.
    batches: Option<Box<dyn RecordBatchReader + Send>>,
    schema: arrow_schema::SchemaRef,
    columns: Vec<Option<Column>>,
    /// The columns that are read, once the first scan has started.
    selected: Option<Vec<usize>>,
    /// The selected columns of the current batch, and its rows that are still to come.
    writers: Vec<Writer>,
    unread: Range<usize>,
    replay: Option<Replay>,
}

pub(crate) fn open(batches: &Batches, origin: &Origin) -> Result<Typed<'static>, Error> {
    let batches = batches.lock().ok().and_then(|mut batches| batches.take());
    let batches = batches.ok_or_else(|| origin.fault(READ_BEFORE))?;
    let schema = batches.schema();
    let describe = |field: &arrow_schema::FieldRef| {
        let (column, class) = match column::of(field) {
            Ok((column, class)) => (Some(column), class),
            Err(what) => (None, Class::Unreadable(what)),
        };
        (Field { name: field.name().clone(), class }, column)
    };
    let (fields, columns) = schema.fields().iter().map(describe).unzip();
    let stream = Stream {
        origin: origin.clone(),
        batches: Some(batches),
        schema,
        columns,
        selected: None,
        writers: Vec::new(),
        unread: 0..0,
        replay: None,
    };
    Ok(Typed::new(fields, None, stream))
}

impl Stream {
    fn next_batch(&mut self) -> Result<bool, Error> {
        let failed = |cause: &str| {
            let cause = printable(cause);
            self.origin.fault(format!("the table's stream failed: {cause}; correct its source"))
        };
        let Some(batch) = self.batches.as_mut().and_then(Iterator::next) else {
            self.batches = None;
            return Ok(false);
        };
        let batch = batch.map_err(|cause| failed(&cause.to_string()))?;
        let writer = |&index: &usize| {
            let array = batch.columns().get(index)?;
            let column = self.columns[index].as_ref()?;
            (array.data_type() == self.schema.field(index).data_type()).then(|| column(array))
        };
        let writers = self.selected.iter().flatten().map(writer).collect::<Option<_>>();
        self.writers = writers.ok_or_else(|| failed("its columns changed"))?;
        self.unread = 0..batch.num_rows();
        Ok(true)
    }
}

impl Decoder for Stream {
    fn start(&mut self, columns: &[usize], may_repeat: bool) -> Result<(), Error> {
        match (&self.selected, &mut self.replay) {
            (None, replay) => *replay = may_repeat.then(Replay::default),
            (Some(before), Some(replay)) if before == columns => replay.played = 0,
            _ => return Err(self.origin.fault(READ_BEFORE).into()),
        }
        self.selected = Some(columns.to_vec());
        Ok(())
    }

    fn fill(&mut self, block: &mut Block) -> Result<bool, Error> {
        if let Some(replay) = &mut self.replay
            && replay.play(block).map_err(Error::Temporary)?
        {
            return Ok(true);
        }
        if self.unread.is_empty() && !self.next_batch()? {
            return Ok(false);
        }
        let rows = self.unread.start..self.unread.start + block.begin(self.unread.len());
        self.writers.iter().for_each(|write| write(rows.clone(), block));
        self.unread.start = rows.end;
        if let Some(replay) = self.replay.as_mut().filter(|_| !rows.is_empty()) {
            replay.record(block).map_err(Error::Temporary)?;
        }
        Ok(true)
    }
}

//! The time and memory that a job takes whatever its protocol: processes and calls, reading the
//! parties' files, their local steps, and printing the outputs.
//!
//! Times here and in the protocols are in seconds, and were fitted to whole jobs under `hushmath
//! run`, on the machine that [`Estimate`] names.

use hushmath_job::Plan;
use hushmath_member::instance::{Estimate, Resources};

/// The cores of each member's machine.
pub(crate) const CORES: usize = 2;

/// The memory of a process that has no job.
const PROCESS_BYTES: f64 = 22e6;
/// Starting the daemons' work on a job.
const OPENING: f64 = 0.05;
/// A participant's calls, at either end.
const CALLS: f64 = 0.009;
/// Each call carries the job and its state, so it takes this much more for every participant.
const CALLS_PER_PARTICIPANT: f64 = 50e-6;
const READ_ROW: f64 = 70e-9;
const READ_CELL: f64 = 30e-9;
/// A file with a key is sorted, in runs of up to this many bytes.
const SORT_ROW: f64 = 300e-9;
const SORT_BYTES: f64 = 16e6;
/// The local step, for each row and each value that the party computes.
const LOCAL_VALUE: f64 = 5e-9;
/// A receiver holds all values of the outputs, as numbers and as text.
const OUTPUT_VALUE: f64 = 0.8e-6;
const OUTPUT_VALUE_BYTES: f64 = 140.0;

/// Adds the common work to a protocol's own, which `party` gives by the party's index.
pub(crate) fn with_common_work(
    plan: &Plan,
    party: impl Fn(usize) -> Resources,
    receiver: Resources,
    daemons: Resources,
) -> Estimate {
    let participants = plan.job().participants().count() as f64;
    let calls = CALLS + participants * CALLS_PER_PARTICIPANT;
    let process = Resources::new(calls, PROCESS_BYTES);

    let parties = 0..plan.job().parties().len();
    let parties = parties.map(|index| party(index) + local_work(plan, index));

    let rows = plan.most_rows();
    let outputs = plan.circuit().values().iter().map(|output| output.shape);
    let values: f64 = outputs.map(|shape| shape.lanes as f64 * shape.count(&rows) as f64).sum();
    Estimate::new(
        process + parties.fold(Resources::default(), Resources::max),
        process + receiver + Resources::new(values * OUTPUT_VALUE, values * OUTPUT_VALUE_BYTES),
        daemons + Resources::new(OPENING + participants * calls, PROCESS_BYTES),
    )
}

/// Reading a party's file, and computing its values from each row.
fn local_work(plan: &Plan, party: usize) -> Resources {
    let (schema, values) = (plan.schema(party), plan.values_per_row(party));
    let rows = schema.max_rows as f64;
    let row = READ_ROW + schema.columns.len() as f64 * READ_CELL + values as f64 * LOCAL_VALUE;
    if schema.key.is_empty() {
        Resources::new(rows * row, 0.0)
    } else {
        Resources::new(rows * (row + SORT_ROW), SORT_BYTES.min(100.0 * rows))
    }
}

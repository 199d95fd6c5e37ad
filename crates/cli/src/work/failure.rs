//! An error as a program reads it.

use hushmath_node::ErrorKind;
use hushmath_table::Fault;
use serde_json::{Value, json};

use crate::Error;

/// The code that a command exits with after this error.
pub fn exit_code(error: &Error) -> i32 {
    class(error).0
}

/// The error with its kind, and the place of each fault in a table.
pub fn error_json(error: &Error) -> Value {
    let (exit_code, kind) = class(error);
    let faults: Vec<Value> = error.faults().iter().map(fault_json).collect();
    json!({"kind": kind, "exit_code": exit_code, "message": error.to_string(), "faults": faults})
}

fn class(error: &Error) -> (i32, &'static str) {
    match error.kind() {
        ErrorKind::Invalid => (2, "invalid"),
        ErrorKind::NotReady => (3, "not_ready"),
        ErrorKind::Ended => (4, "ended"),
        _ => (1, "temporary"),
    }
}

fn fault_json(fault: &Fault) -> Value {
    json!({
        "table": fault.input(), "row": fault.line(), "column": fault.column(), "header": fault.header(),
        "message": fault.message(),
    })
}

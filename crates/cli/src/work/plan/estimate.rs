//! The time, memory and round trips to expect, rounded so that they read as estimates.

use std::time::Duration;

use hushmath_node::{Cost, Estimate, Resources};
use hushmath_text::{counted, size};
use serde_json::{Value, json};

const MACHINE: &str = "two cores of an AMD EPYC with AVX2";
/// The round-trip time of a link between continents.
const SLOW_LINK: Duration = Duration::from_millis(70);
/// Round trips are shown once they would take this long on such a link.
const NOTICEABLE_SECONDS: f64 = 2.0;

pub(super) fn lines(estimate: &Estimate, cost: &Cost) -> Vec<String> {
    let Estimate { party, receiver, daemons, .. } = estimate;
    let line = |who: &str, Resources { cpu_time, memory, .. }: &Resources, whose: &str| {
        let (time, memory) =
            (time(cpu_time.as_secs_f64()), size(rounded(*memory)).replace(".0 ", " "));
        format!("{who}: {time} of CPU time, and about {memory} of memory{whose}")
    };
    let mut lines = vec![
        line("The busiest party", party, ""),
        line("Each receiver", receiver, ""),
        line("The daemons together", daemons, " at the busiest"),
    ];
    let waiting = cost.round_trips as f64 * SLOW_LINK.as_secs_f64();
    if waiting >= NOTICEABLE_SECONDS {
        lines.push(format!(
            "Between daemons: about {} round trips, which add {} if each takes {} ms",
            rounded(cost.round_trips),
            time(waiting),
            SLOW_LINK.as_millis()
        ));
    }
    lines.push(format!(
        "These are estimates, for machines with {MACHINE}. Cores share the CPU time, and time on the network comes on top."
    ));
    lines
}

pub(super) fn json(estimate: &Estimate) -> Value {
    let entry = |Resources { cpu_time, memory, .. }: &Resources| {
        let milliseconds = rounded(cpu_time.as_millis().try_into().unwrap_or(u64::MAX));
        json!({"cpu_seconds": milliseconds as f64 / 1000.0, "memory_bytes": rounded(*memory)})
    };
    json!({
        "machine": MACHINE,
        "party": entry(&estimate.party),
        "receiver": entry(&estimate.receiver),
        "daemons": entry(&estimate.daemons),
    })
}

fn time(seconds: f64) -> String {
    if seconds < 1.0 {
        return "under a second".to_owned();
    }
    let units = [(365.0 * 86_400.0, "year"), (86_400.0, "day"), (3600.0, "hour"), (60.0, "minute")];
    let (length, unit) =
        units.into_iter().find(|(length, _)| seconds >= 2.0 * length).unwrap_or((1.0, "second"));
    format!("about {}", counted(rounded((seconds / length).round() as u64), unit))
}

/// Rounds to two significant digits.
fn rounded(number: u64) -> u64 {
    let unit = 10u64.pow(number.checked_ilog10().unwrap_or(0).saturating_sub(1));
    number.saturating_add(unit / 2) / unit * unit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_two_digits_and_times_a_unit_that_suits_them() {
        assert_eq!(
            [0, 7, 99, 104, 105, 996, 123_456].map(rounded),
            [0, 7, 99, 100, 110, 1000, 120_000]
        );
        assert_eq!(rounded(u64::MAX), 18_000_000_000_000_000_000);
        for (milliseconds, text) in [
            (999, "under a second"),
            (1_400, "about 1 second"),
            (117_000, "about 120 seconds"),
            (150_000, "about 3 minutes"),
            (36_000_000, "about 10 hours"),
            (u64::MAX, "about 580000000 years"),
        ] {
            assert_eq!(time(milliseconds as f64 / 1000.0), text);
        }
    }
}

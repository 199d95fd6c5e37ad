//! Results and plans of small jobs, in every format.

#![allow(clippy::unwrap_used)]

mod page;
mod tables;

use std::io::{self, Write};

use hushmath_job::{Job, Outputs, Plan};
use hushmath_report::{Origin, Report, plan};
use hushmath_table::{Source, Table};

/// Ward `b` has too few rows for the tests that set `min_count = 3`.
const WARDS: &str = "ward,sex,x,y,day
a,F,1,2.5,2024-01-05
a,F,2,4,2024-03-01
a,M,4,-20,2024-02-29
a,M,3,1,2024-07-14
a,F,8,7,2024-01-01
b,F,5,100.25,2024-12-31
";
const COLUMNS: &str = "columns.ward = { values = ['a', 'b'] }
columns.sex = { values = ['F', 'M'] }
columns.x = { min = 0, max = 100 }
columns.y = { min = -200, max = 200, decimals = 2 }
columns.day = { min = 2024-01-01, max = 2024-12-31 }";

/// A job of one party, answered in the clear.
struct Study {
    plan: Plan,
    outputs: Outputs,
}

impl Study {
    fn new(job: &str, file: &str) -> Study {
        let plan = Plan::new(Job::parse("job.toml", job).unwrap()).unwrap();
        let table = Table::read(&Source::from_bytes("p.csv", file), &plan.schema(0)).unwrap();
        Study { outputs: plan.run_clear(&[table]).unwrap(), plan }
    }

    /// The party is `p`.
    fn with(min_count: u64, columns: &str, outputs: &str, file: &str) -> Study {
        let job = format!(
            "name = 'study'\nprotocol = 'prefhe'\nreceivers = ['p']\nmin_count = {min_count}\n\
             [parties.p]\nmax_rows = 100000\n{columns}\n[outputs]\n{outputs}"
        );
        Study::new(&job, file)
    }

    fn of_wards(min_count: u64, outputs: &str) -> Study {
        Study::with(min_count, COLUMNS, outputs, WARDS)
    }

    fn written(&self, write: impl Fn(&Report<'_>, &mut dyn Write) -> io::Result<()>) -> String {
        let report = Report::new(&self.plan, &self.outputs, Origin::Clear, "2027-01-04T09:00:00Z");
        let mut bytes = Vec::new();
        write(&report, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    fn table(&self) -> String {
        self.written(|report, out| report.write_table(out))
    }

    fn csv(&self) -> String {
        self.written(|report, out| report.write_csv(out))
    }

    fn page(&self) -> String {
        self.written(|report, out| report.write_page(out, &plan::sections(&self.plan, Vec::new())))
    }
}

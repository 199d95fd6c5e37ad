//! How a job file declares a column of dates.

use hushmath_job::Job;
use hushmath_table::Kind;

use crate::{plan, refusal, run, show};

const YEAR: &str = "min = 2024-01-01, max = 2024-12-31";

fn job(declaration: &str) -> String {
    format!(
        "name = 'days'\nprotocol = 'she'\nreceivers = ['a']\noutputs.n = 'count(a.day)'\n\
         [parties.a]\nmax_rows = 9\ncolumns.day = {{ {declaration} }}\n"
    )
}

#[test]
fn dates_are_not_the_job_of_their_numbers() {
    let dated = plan(&job(YEAR));
    assert_eq!(dated.schema(0).columns[0].kind, Kind::date(19_723, 20_088));
    let canonical = dated.job().canonical();
    assert!(canonical.contains(&format!("parties.a.columns.day = {{ {YEAR} }}\n")));
    assert_eq!(Job::from_canonical(&canonical).unwrap().canonical(), canonical);
    assert_ne!(plan(&job("min = 19723, max = 20088")).job().canonical(), canonical);

    let formatted = plan(&job(&format!("{YEAR}, format = '%d/%m/%Y'")));
    assert_eq!(formatted.job().canonical(), canonical);
    assert_ne!(formatted.job().fingerprint(), dated.job().fingerprint());
}

#[test]
fn spellings_may_be_dates_and_a_dataset_may_hold_them() {
    let spellings = "optional = true, missing = [9999-12-31], aliases = { open = 2024-12-31 }";
    let text = job(&format!("{YEAR}, {spellings}")) + "dataset = 'stays'\n";
    assert_eq!(show(&run(&text, &["day\n2024-05-05\nopen\n31 Dec 9999\n"])[0].1), "2");
}

#[test]
fn bounds_are_two_plain_dates() {
    for (declaration, expected) in [
        ("min = 2024-01-01, max = 2025", "`max` is not a date, though the other bound is"),
        ("min = 0, max = 2024-01-01", "`min` is not a date, though"),
        ("min = '2024-01-01', max = '2024-12-31'", "`min` is in quotes"),
        ("min = '01/01/2024', max = '31/12/2024'", "without them, like 2024-01-31"),
        ("min = 2024-1-1, max = 2024-12-31", "a day of the calendar like 2024-01-31"),
        ("min = 2024-01-01T00:00:00Z, max = 2024-12-31", "`min` has a time of day"),
        ("min = 09:00:00, max = 17:00:00", "`min` has a time of day"),
        ("min = 0000-01-01, max = 2024-12-31", "years 1 to 9999"),
        ("min = 2024-12-31, max = 2024-01-01", "`max` is before `min`"),
        ("min = 2024-01-01", "`max` is missing"),
        (&format!("{YEAR}, decimals = 0"), "takes no `decimals`"),
        (&format!("{YEAR}, round = true"), "takes no `round`"),
        (&format!("{YEAR}, format = 'DD/MM/YYYY'"), "`format` does not describe a date"),
    ] {
        let message = refusal(&job(declaration));
        assert!(message.contains(expected) && message.contains("job.toml:7"), "{message}");
    }
}

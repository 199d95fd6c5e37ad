//! Dates: their arithmetic, their aggregates, and the calendar's periods.

use super::{ROWS, answer_and_reply, check, check_refusals, job};

#[test]
fn dates_subtract_to_days_move_by_days_and_print_as_dates() {
    check(
        "
        min(all.d) => 2023-10-15
        max(all.d) - min(all.d) => 138
        date('2024-03-01') - date('2023-03-01') => 366
        1 + date('1969-12-30') => 1969-12-31
        a.d - a.x => [2023-10-20, 2023-12-16, 2023-12-23, null, 2024-02-18, 2024-02-16]
        count(all.d, where = all.d >= date('2024-01-01')) => 5
        mean(b.d - date('2024-01-01')) => -19
        argmax(all.d) => 6
        sum(present(all.d)) => 9
        max(coalesce(b.d, date('2030-01-01'))) => 2030-01-01
        min(if(a.x > 12, a.d, date('2024-01-02'))) => 2023-12-31
        ",
    );
}

#[test]
fn a_median_between_two_days_prints_as_the_earlier() {
    check(
        "
        median(all.d) => 2024-01-01
        median(all.d, where = all.x == 9 or all.x == 25) => 2024-01-02
        median(all.d, where = all.x == 9 or all.x == 25) - date('2024-01-01') => 1.5
        median(concat(date('1969-12-30'), date('1969-12-31'))) => 1969-12-30
        median(all.d, where = all.x > 99) => null
        ",
    );
}

#[test]
fn years_and_months_cover_the_declared_ranges_in_order() {
    check(
        "
        count(all.x, by = year(all.d)) => [2023: 4, 2024: 5]
        count(all.x, by = month(all.d)) => [2023-10: 1, 2023-11: 1, 2023-12: 2, 2024-01: 3, 2024-02: 1, 2024-03: 1]
        count(a.x, by = month(a.d + 1)) => [2023-11: 1, 2023-12: 0, 2024-01: 2, 2024-02: 0, 2024-03: 2, 2024-04: 0]
        count(a.x, by = year(a.d - (max(b.x) > 0))) => [2023: 3, 2024: 2]
        sum(all.x, where = year(all.d) == '2023') => 79
        ",
    );
    let apart = job(&["count(all.x, by = year(all.d))"], 1)
        .replace("2023-10-15, max = 2024-02-29", "2020-06-01, max = 2020-06-30");
    let (answer, _) = answer_and_reply(&apart, [ROWS[0], "1,,a,,2020-06-30\n"]);
    assert_eq!(answer, "[2020: 1, 2023: 2, 2024: 3]");
}

#[test]
fn a_date_is_never_taken_for_a_number() {
    check_refusals(
        "
        sum(a.d) | a date is not a number | d - date('2024-01-01')
        mean(a.d) | a date is not a number
        sqrt(max(a.d)) | a date is not a number
        lm(a.x, a.d) | a date is not a number
        a.d + a.d | a date only compares
        5 - a.d | a date only compares
        a.d / 2 | a date only compares
        a.d + a.y | whole days
        a.d > 2024-01-01 | mixes a date | date('2024-06-01')
        a.d == '2024-01-01' | mixes a date | date('2024-06-01')
        coalesce(a.d, 0) | mixes a date
        if(a.x > 1, a.d, a.x) | mixes a date
        concat(a.d, a.x) | mixes dates and numbers
        date('2023-02-29') | a day of the calendar
        date(20240101) | in quotes
        count(a.x, by = year(a.x)) | needs a date
        a.d + a.x^4 | years 1 to 9999
        count(a.x, by = month(a.d + a.x^20)) | years 1 to 9999
        ",
    );
}

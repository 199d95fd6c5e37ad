//! What to tell someone who calls a function that the language does not have.
//!
//! Many statistics have names that are a letter apart, such as `sem` and `sum`, or `glm` and `lm`.
//! So only a slip of the fingers is taken for a misspelling, and never a name that is merely near.

use hushmath_text::did_you_mean;

/// What other languages call our functions.
const SYNONYMS: &[(&str, &str)] = &[
    ("avg", "mean"),
    ("average", "mean"),
    ("std", "stddev"),
    ("sd", "stddev"),
    ("variance", "var"),
    ("covariance", "cov"),
    ("correlation", "corr"),
    ("total", "sum"),
    ("ln", "log"),
    ("cor", "corr"),
    ("ols", "lm"),
    ("t_test", "ttest"),
    ("chisq_test", "chisq"),
    ("len", "count"),
    ("ifnull", "coalesce"),
    ("fillna", "coalesce"),
    ("notna", "present"),
    ("notnull", "present"),
    ("med", "median"),
    ("middle", "median"),
    ("nanmedian", "median"),
    ("quantile_cont", "quantile"),
    ("quantiles", "quantile"),
];

pub(super) const PERCENTILE: &str = "write the 75th percentile as quantile(x, 0.75)";

/// Functions of other languages that can be written with ours.
const REWRITES: &[(&str, &str)] = &[
    ("percentile", PERCENTILE),
    ("percentile_cont", PERCENTILE),
    ("quartile", "write the third quartile as quantile(x, 0.75)"),
    ("iqr", "write it as quantile(x, 0.75) - quantile(x, 0.25)"),
    ("range", "write it as max(x) - min(x)"),
    ("sem", "write it as stddev(x) / sqrt(count(x))"),
    ("geomean", "write it as exp(mean(round(log(x), 6)))"),
    (
        "floor",
        "for whole units use `round(x)`, which goes to the nearest; for bands use `cut(x, [40, 65])`, which needs no floor",
    ),
    ("log10", "write it as log(x) / log(10)"),
    ("log2", "write it as log(x) / log(2)"),
    ("table", "count the rows by several columns, as in count(g, by = [g, h])"),
];

/// Shorter names that differ in a vowel are different words.
const SHORTEST_MISSPELT: usize = 4;

/// The remedy for a call of `name`, which is none of the `known` functions.
pub(super) fn remedy<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let (name, known) = (name.to_lowercase(), known.collect::<Vec<_>>());
    let find = |pairs: &[(&str, &'static str)]| {
        pairs.iter().find(|(other, _)| *other == name).map(|&(_, ours)| ours)
    };
    let meant = find(SYNONYMS).unwrap_or(&name);
    let slips: Vec<&str> = known.iter().copied().filter(|known| is_slip(meant, known)).collect();
    let rewrite = find(REWRITES).map(str::to_owned);
    rewrite
        .or_else(|| did_you_mean(meant, &slips))
        .unwrap_or_else(|| format!("the functions are {}", known.join(", ")))
}

/// Whether `typed` is `known` with its letters out of order, or with other vowels or doubled letters.
fn is_slip(typed: &str, known: &str) -> bool {
    let sorted = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.sort_unstable();
        letters
    };
    let skeleton = |word: &str| {
        let letters =
            word.char_indices().filter(|&(at, letter)| at == 0 || !"aeiou".contains(letter));
        let mut letters: Vec<char> = letters.map(|(_, letter)| letter).collect();
        letters.dedup();
        letters
    };
    sorted(typed) == sorted(known)
        || typed.len().min(known.len()) >= SHORTEST_MISSPELT && skeleton(typed) == skeleton(known)
}

//! Parties that are declared together under `[groups]`.

use hushmath_job::{Job, Party};

use crate::{plan, refusal, run, show};

const JOB: &str = r#"name = "sites"
protocol = "prefhe"
receivers = ["north"]
min_count = 1

[parties.first]
max_rows = 9
columns.x = { min = 0, max = 99 }

[groups.eu-sites]
members = ["south", "north"]
max_rows = 9
key = ["id"]
columns.x = { min = 0, max = 99 }

[parties.last]
max_rows = 9
key = ["id"]
columns.x = { min = 0, max = 99 }

[outputs]
ours = "eu-sites.x"
everyone = "all.x"
keys = "count(eu-sites.key)"
member = "sum(north.x)"
"#;

const MEMBERS: &str = r#"["south", "north"]"#;
const FILES: [&str; 4] = ["x\n1\n", "id,x\na,2\nb,3\n", "id,x\nb,4\n", "id,x\nb,5\n"];

fn answers(text: &str) -> Vec<String> {
    run(text, &FILES).iter().map(|(_, value)| show(value)).collect()
}

fn with_members(count: usize) -> String {
    let members: Vec<_> = (0..count).map(|number| format!("m{number}")).collect();
    JOB.replace(MEMBERS, &format!("{members:?}")).replace("north", "m0")
}

#[test]
fn members_are_parties_in_the_order_of_the_file() {
    let job = Job::parse("job.toml", JOB).unwrap();
    let parties: Vec<_> = job.parties().iter().map(Party::name).collect();
    assert_eq!(parties, ["first", "south", "north", "last"]);
    let groups = (0..4).map(|party| job.group_of(party).map(|group| group.members()));
    assert_eq!(groups.collect::<Vec<_>>(), [None, Some(1..3), Some(1..3), None]);
    assert_eq!(answers(JOB), ["[2, 3, 4]", "[1, 2, 3, 4, 5]", "3", "4"]);
}

#[test]
fn a_group_is_joined_member_by_member() {
    let (parties, _) = JOB.split_once("[outputs]").unwrap();
    let text = format!("align = 'join'\n{parties}[outputs]\ny = 'dot(eu-sites.x, last.x)'\n");
    assert_eq!(answers(&text), ["35"]);
    assert!(!plan(&text).schema(2).exact_keys);
}

#[test]
fn the_canonical_form_declares_a_group_once_and_reads_back() {
    for text in [JOB.to_owned(), with_members(998)] {
        let job = Job::parse("job.toml", &text).unwrap();
        let canonical = job.canonical();
        assert!(canonical.len() < text.len() + 500, "{canonical}");
        let again = Job::from_canonical(&canonical).unwrap();
        assert_eq!(again.canonical(), canonical);
        assert!(again.participants().eq(job.participants()));
    }
    let job = |text: &str| Job::parse("job.toml", text).unwrap();
    let swapped = JOB.replace(MEMBERS, r#"["north", "south"]"#);
    assert_ne!(job(&swapped).canonical(), job(JOB).canonical());
    let renamed = JOB.replace("99 }\n\n[parties.last]", "99, header = 'y' }\n[parties.last]");
    assert_eq!(job(&renamed).canonical(), job(JOB).canonical());
    assert_ne!(job(&renamed).fingerprint(), job(JOB).fingerprint());
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let second = "[groups.more]\nmembers = ['north']\nmax_rows = 1\nkey = ['id']\n[outputs]";
    for (from, to, expected) in [
        (MEMBERS, "['north', 'north']", "`north` is listed twice"),
        (MEMBERS, "['north', 'first']", "`first` is both a party and a member of `eu-sites`"),
        (MEMBERS, "['north', 'last']", "`last` is both a member of `eu-sites` and a party"),
        (MEMBERS, "['eu-sites']", "both a group and a member"),
        (MEMBERS, "['St Mary']", "cannot be a member's name"),
        (MEMBERS, "[]", "a list of at least one text"),
        ("members = ", "# ", "`members` is missing"),
        ("groups.eu-sites", "parties.eu-sites", "unknown key `members`"),
        ("[outputs]", second, "both a member of `eu-sites` and a member of `more`"),
        ("groups.eu-sites", "groups.last", "`last` is both a group and a party"),
        ("groups.eu-sites", "groups.all", "the name `all` is reserved"),
        (r#"receivers = ["north"]"#, "receivers = ['eu-sites']", "list each of its members"),
        ("parties.last", "parties.sites", "could be one party or a subtraction"),
        ("eu-sites.x", "eu-sites.y", "`eu-sites` has no column `y`"),
        ("eu-sites.x", "eu_sites.x", "did you mean `eu-sites`"),
    ] {
        let message = refusal(&JOB.replace(from, to));
        assert!(message.contains(expected), "{message}");
    }
    assert!(refusal(&with_members(999)).contains("limit of 1,000 parties"));
    let labels: Vec<_> = (0..2000).map(|label| label.to_string()).collect();
    let wide = with_members(500).replace("min = 0, max = 99", &format!("values = {labels:?}"));
    assert!(refusal(&wide).contains("limit of 1 million columns and labels"));
}

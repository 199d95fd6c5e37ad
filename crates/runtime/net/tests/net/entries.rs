use std::collections::HashSet;

use hushmath_net::{Fingerprint, Identity, Measurement, Member, Network, Role};

fn party(name: &str) -> Member {
    Member::new(name, Role::Party, Identity::generate().public_key())
}

fn written_over(text: &str, members: &[&Member]) -> Option<String> {
    Network::new(members.iter().copied().cloned().collect()).unwrap().written_over(text)
}

#[test]
fn a_fingerprint_never_changes_and_is_read_however_it_is_grouped() {
    // This is the first test key of RFC 8032.
    let key = "ed25519:d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
    let fingerprint = Member::new("zeta", Role::Party, key.parse().unwrap()).fingerprint();
    let text = "0787-1414-3998-7693-1823-4519-4574-8537";
    assert_eq!(fingerprint.to_string(), text);
    for separator in ["-", " ", "", "–"] {
        assert_eq!(text.replace('-', separator).parse(), Ok(fingerprint));
    }
    for wrong in [&text[1..], &format!("{text}0"), &format!("+{}", &text[1..]), ""] {
        assert!(wrong.parse::<Fingerprint>().is_err(), "{wrong}");
    }
}

#[test]
fn a_fingerprint_covers_all_but_the_address() {
    let member = party("acme");
    let changes: [fn(&mut Member); 10] = [
        |_| {},
        |member| member.name.push('x'),
        |member| member.role = Role::Server,
        |member| member.key = Identity::generate().public_key(),
        |member| member.former_keys.push(Identity::generate().public_key()),
        |member| member.owner = Some("zeta".into()),
        |member| member.attestation.simulated = true,
        |member| member.attestation.measurement = Some(Measurement([1; 32])),
        |member| member.attestation.accept_tcb.push("OutOfDate".parse().unwrap()),
        |member| member.attestation.min_tcb_evaluation = Some(3),
    ];
    let after = |change: fn(&mut Member)| {
        let mut member = member.clone();
        change(&mut member);
        member.fingerprint().to_string()
    };
    assert_eq!(HashSet::from(changes.map(after)).len(), changes.len());
    assert_eq!(after(|member| member.address = "a:1".parse().ok()), after(|_| {}));
}

#[test]
fn an_edit_touches_only_its_own_lines() {
    let [a, b, c] = ["a", "b", "c"].map(party);
    let (key_a, key_b) = (a.key, b.key);
    let first = format!(
        "# Ours.\n[members.a]  # Us.\nkey   = '{key_a}'  # Seen.\n# Why.\nrole = 'party'\n"
    );
    let second = format!("\n# Call 12.\n[members.b]\nrole = 'party'\nkey = '{key_b}'\n");
    let text = format!("{first}{second}\n# The end.");
    let whole = format!("{text}\n");
    assert_eq!(written_over(&text, &[&a, &b, &c]).unwrap(), format!("{whole}\n{}", c.to_toml()));
    assert_eq!(written_over(&text, &[&a]).unwrap(), format!("{first}\n# The end.\n"));
    assert_eq!(written_over(&text, &[&b]).unwrap(), format!("# Ours.\n{second}\n# The end.\n"));

    let mut rotated = party("a");
    rotated.former_keys.push(key_a);
    let new_key = whole.replace(&format!("'{key_a}'"), &format!("\"{}\"", rotated.key));
    let expected =
        new_key.replacen("'party'\n", &format!("'party'\nformer_keys = [\"{key_a}\"]\n"), 1);
    assert_eq!(written_over(&text, &[&rotated, &b]).unwrap(), expected);
    let windows = |text: &str| text.replace('\n', "\r\n");
    assert_eq!(written_over(&windows(&text), &[&rotated, &b]).unwrap(), windows(&expected));
    rotated.former_keys.clear();
    assert_eq!(written_over(&expected, &[&rotated, &b]).unwrap(), new_key);
}

#[test]
fn other_layouts_are_edited_rightly_or_not_at_all() {
    let [a, b, new_a] = ["a", "b", "a"].map(party);
    let inline =
        |member: &Member| format!("{} = {{ role = 'party', key = '{}' }}", member.name, member.key);
    let (key_a, key_b) = (a.key, b.key);
    for text in [
        format!("[members]\n{}\n{}\n", inline(&a), inline(&b)),
        format!("members.{}\nmembers.{}\n", inline(&a), inline(&b)),
        format!(
            "[members]\na.role = 'party'\nb.role = 'party'\na.key = '{key_a}'\nb.key = '{key_b}'\n"
        ),
    ] {
        let edited = written_over(&text, &[&new_a, &b]).unwrap();
        assert_eq!(Member::parse_entries("", &edited).unwrap(), [b.clone(), new_a.clone()]);
    }
    let one_line = format!("members = {{ {}, {} }}\n", inline(&a), inline(&b));
    assert_eq!(written_over(&one_line, &[&b]), None);
}

#[test]
fn a_private_key_is_not_echoed_wherever_it_is_pasted() {
    let (file, entry) = (Identity::generate().to_text(), party("acme").to_toml());
    let secret = file.lines().nth(1).unwrap();
    for text in [
        file.to_string(),
        format!("{entry}{}", *file),
        format!("{entry}{secret}\n"),
        format!("{entry}{secret} = 1\n"),
        format!("{entry}address = '{secret}'\n"),
        format!("{entry}former_keys = ['{secret}']\n"),
        format!("[members.a{}]\n", &secret[1..]),
        entry.replace("party", secret),
    ] {
        let message = Member::parse_entries("e", &text).unwrap_err().to_string();
        assert!(!message.contains(&secret[1..12]), "{message}");
        assert_eq!(message.contains("is a private key"), text.contains(&*file), "{message}");
    }
}

use proptest::prelude::*;

use super::*;
use crate::{
    envelope::Effect,
    fixtures,
    proposal::{Case, Kind},
};

const DOMAINS: [&str; 3] = ["a.example", "b.example", "mail.a.example"];

fn to(domains: &[&str]) -> Case {
    let mut case = fixtures::case();
    case.envelope.recipients = domains.iter().map(|domain| format!("jo@{domain}")).collect();
    case
}

fn rule_on(policy: &Policy, case: &Case) -> Ruling {
    policy.ruling_for(case, &fixtures::authority(), fixtures::now())
}

/// Whether a denial and an allowance with this condition each apply to `case`.
fn applies(condition: &str, case: &Case) -> [bool; 2] {
    ["deny", "allow"].map(|decision| {
        let policy = Policy::parse(&(rule(decision, "a.example") + condition)).unwrap();
        assert_eq!(Policy::parse(&policy.to_toml()).unwrap(), policy);
        rule_on(&policy, case).decision != Decision::Review
    })
}

#[test]
fn each_condition_tests_its_fact() {
    let mut case = to(&["a.example", "a.example"]);
    case.envelope.has_attachments = true;
    case.arguments = Some(serde_json::json!({"subject": "Refund", "amount": 5}));
    for (met, unmet) in [
        ("agent = 'Writer'", "agent = ['other']"),
        ("sender = 'support@acme.example'", "connection = 'crm'"),
        ("min_recipients = 2", "min_recipients = 3"),
        ("max_recipients = 2", "max_recipients = 1"),
        ("attachments = true", "attachments = false"),
        ("warnings = false", "warnings = true"),
        ("new_recipient = false", "new_recipient = true"),
        ("when = 'arguments.amount < 6'", "when = 'arguments.subject.contains(\"x\")'"),
        ("", "min_amount = 0"),
        ("", "max_rows = 10"),
    ] {
        assert_eq!((applies(met, &case), applies(unmet, &case)), ([true; 2], [false; 2]), "{met} / {unmet}");
    }
}

#[test]
fn what_cannot_be_evaluated_restricts_and_never_allows() {
    let mut case = to(&["a.example"]);
    case.arguments = Some(serde_json::json!({"list": vec![0; 200]}));
    let endless = "when = 'arguments.list.all(a, arguments.list.all(b, arguments.list.all(c, a == c)))'";
    for condition in ["when = 'arguments.missing == 1'", "when = 'arguments.list'", endless] {
        assert_eq!(applies(condition, &case), [true, false], "{condition}");
    }
    case.envelope.effects = [Effect::Spend].into();
    assert_eq!(applies("max_amount = 50", &case), [true, false]);
}

#[test]
fn an_allowance_ends_on_its_day_and_at_its_amount() {
    let mut case = to(&["a.example"]);
    let decision = |terms: &str, case: &Case| {
        rule_on(&Policy::parse(&(rule("allow", "a.example") + terms)).unwrap(), case).decision
    };
    assert_eq!(decision("until = 2027-01-15", &case), Decision::Allow);
    assert_eq!(decision("until = '2027-01-14'", &case), Decision::Review);
    (case.envelope.effects, case.envelope.amount) = ([Effect::Spend].into(), "49.90".parse().ok());
    assert_eq!(
        ["", "max_amount = 49.89", "max_amount = 49.9"].map(|terms| decision(terms, &case)),
        [Decision::Review, Decision::Review, Decision::Allow]
    );
    case.envelope.effects = [Effect::Access].into();
    assert_eq!(decision("", &case), Decision::Review);
}

fn rule(decision: &str, domain: &str) -> String {
    format!(
        "[[rules]]\nname='{decision} {domain}'\nkind='email.send'\nrecipient_domain=['{domain}']\ndecision='{decision}'\n"
    )
}

#[test]
fn a_restriction_needs_one_recipient_and_an_allowance_needs_all() {
    let policy = Policy::parse(&(rule("allow", "A.example") + &rule("deny", "@b.example"))).unwrap();
    let decision = |domains: &[&str]| rule_on(&policy, &to(domains)).decision;
    assert_eq!(decision(&["a.example"]), Decision::Allow);
    assert_eq!(decision(&["a.example", "c.example"]), Decision::Review);
    assert_eq!(decision(&["mail.a.example"]), Decision::Review);
    assert_eq!(decision(&["a.example", "mail.b.example"]), Decision::Deny);
    assert_eq!(decision(&["notb.example"]), Decision::Review);
}

#[test]
fn an_allowance_never_covers_a_duplicate() {
    let mut case = to(&["a.example"]);
    case.envelope.is_duplicate = true;
    assert_eq!(rule_on(&Policy::parse(&rule("allow", "a.example")).unwrap(), &case).decision, Decision::Review);
}

#[test]
fn a_required_target_must_have_been_reported() {
    let policy = Policy::parse(&(rule("review", "a.example") + "require_target = true")).unwrap();
    let mut case = to(&["a.example"]);
    assert_eq!(rule_on(&policy, &case).decision, Decision::Review);
    case.reported_revision = None;
    assert_eq!(rule_on(&policy, &case).decision, Decision::Deny);
}

#[test]
fn mistakes_are_refused_by_name() {
    for (source, named) in [
        ("aprovals = 2", "aprovals"),
        ("approvals = 0", "approvals"),
        ("expires_after = '3'", "\"3d\""),
        ("expires_after = '5s'", "undo_window"),
        ("[[rules]]\nname='all'\ndecision='allow'", "recipient_domain"),
        (&rule("deny", "*.example"), "*.example"),
    ] {
        let message = Policy::parse(source).unwrap_err().to_string();
        assert!(message.contains(named), "{source}: {message}");
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let source = format!("approvals = 2\n{}", rule("deny", "a.example"));
    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    assert_eq!(Policy::parse(&windows).unwrap(), Policy::parse(&source).unwrap());
}

#[test]
fn a_demand_that_nobody_can_meet_is_pointed_out() {
    let policy = Policy::parse(&(rule("review", "a.example") + "group = 'Legal'\napprovals = 2")).unwrap();
    let shortfalls = policy.shortfalls(&fixtures::authority());
    assert_eq!(shortfalls, ["The rule \"review a.example\" needs 2 approvals, but the group legal has 1 reviewer."]);
}

#[test]
fn a_name_that_nothing_has_is_pointed_out() {
    let shortfalls =
        |more| Policy::parse(&(rule("deny", "a.example") + more)).unwrap().shortfalls(&fixtures::authority());
    assert_eq!(shortfalls("when = 'arguments.subject.contains(\"x\") && arguments.size() > 0'"), [""; 0]);
    assert!(shortfalls("when = 'arguments.body.contains(\"x\")'")[0].contains("arguments.body"));
    assert!(shortfalls("resource = 'orders refunds'")[0].contains("orders refunds, which no connection allows"));
}

#[test]
fn a_restriction_on_a_path_holds_for_a_format_suffix_and_a_space() {
    let mut case = fixtures::case();
    case.proposal.kind = Kind::HttpRequest;
    case.envelope.resources = vec!["/release notes.json".to_owned()];
    let decision = |wanted| {
        let source = format!(
            "[[rules]]\nname = 'r'\nkind = 'http.request'\nconnection = 'support@acme.example'\nresource = '/a, /release notes'\ndecision = '{wanted}'"
        );
        rule_on(&Policy::parse(&source).unwrap(), &case).decision
    };
    assert_eq!([decision("deny"), decision("allow")], [Decision::Deny, Decision::Review]);
}

prop_compose! {
    fn any_rule(decisions: &'static [Decision])(
        name in "[a-z]{8}",
        decision in prop::sample::select(decisions),
        domain in prop::sample::select(&DOMAINS[..]),
        approvals in 0..3_u32,
        group in prop::option::of("legal|sales"),
        seconds in prop::option::of(1..500_000_u64),
    ) -> Rule {
        let is_review = decision == Decision::Review;
        let span = seconds.map(|seconds| Span(Duration::from_secs(seconds)));
        Rule {
            name,
            kind: Some(Kind::EmailSend),
            recipient_domain: Some(List(vec![Domain(domain.into())])),
            decision,
            approvals: NonZeroU32::new(approvals).filter(|_| is_review),
            group: group.filter(|_| is_review).map(Name),
            expires_after: span,
            undo_window: span,
            ..Rule::default()
        }
    }
}

fn any_rules() -> impl Strategy<Value = Vec<Rule>> {
    prop::collection::vec(any_rule(&[Decision::Allow, Decision::Review, Decision::Deny]), 0..6)
}

fn ruling(rules: Vec<Rule>, domains: &[&str]) -> Ruling {
    rule_on(&Policy { rules, ..Policy::default() }, &to(domains))
}

proptest! {
    #![proptest_config(fixtures::seeded())]

    #[test]
    fn order_never_matters(
        (rules, shuffled) in any_rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())),
        domains in prop::sample::subsequence(&DOMAINS[..], 1..3),
    ) {
        prop_assert_eq!(ruling(rules, &domains), ruling(shuffled, &domains));
    }

    #[test]
    fn a_further_restriction_never_lets_more_through(
        rules in any_rules(),
        added in any_rule(&[Decision::Review, Decision::Deny]),
        domains in prop::sample::subsequence(&DOMAINS[..], 1..3),
    ) {
        let (before, after) = (ruling(rules.clone(), &domains), ruling([rules, vec![added]].concat(), &domains));
        prop_assert!(after.decision >= before.decision && after.approvals >= before.approvals);
        prop_assert!(after.expires_after <= before.expires_after && after.undo_window >= before.undo_window);
        prop_assert!(before.groups.iter().all(|(group, wanted)| after.groups[group] >= *wanted));
    }
}

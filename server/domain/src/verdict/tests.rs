use proptest::prelude::*;

use super::*;
use crate::{
    fixtures::{self, AGENT, ANA, BEN, COUNSEL, SENDER, approved_by, authority, now},
    policy::Policy,
};

type Change = fn(&mut Case, &mut Authority);

fn policy(text: &str) -> Policy {
    Policy::parse(text).unwrap()
}

fn verdict(case: &Case, authority: &Authority) -> Result<(), (Status, ReasonCode)> {
    may_execute(case, case.proposal.payload_sha256, authority, now()).map_err(|no| (no.status, no.reason.code))
}

const HARMS: [(Change, ReasonCode); 13] = [
    (|case, _| case.proposal.payload_sha256 = Digest::of("altered"), ReasonCode::PayloadMismatch),
    (|case, _| case.votes.iter_mut().for_each(|vote| vote.is_authentic = false), ReasonCode::PayloadMismatch),
    (|case, _| case.votes.iter_mut().for_each(|vote| vote.digest = Digest::of("other")), ReasonCode::PayloadMismatch),
    (|case, _| case.votes.clear(), ReasonCode::PayloadMismatch),
    (|case, _| case.reported_revision = Some("82".into()), ReasonCode::TargetChanged),
    (|_, all| all.agents.get_mut(&AGENT).unwrap().rights.senders = Some([].into()), ReasonCode::AgentRevoked),
    (|_, all| all.agents.get_mut(&AGENT).unwrap().rights.kinds = Some([].into()), ReasonCode::AgentRevoked),
    (|_, all| all.agents.get_mut(&AGENT).unwrap().revoked = true, ReasonCode::AgentRevoked),
    (|_, all| all.connections.get_mut(&SENDER).unwrap().version += 1, ReasonCode::ConnectionChanged),
    (|_, all| all.connections.get_mut(&SENDER).unwrap().removed = true, ReasonCode::ConnectionChanged),
    (|_, all| all.grants.get_mut(&ANA).unwrap().removed = true, ReasonCode::ApproverRevoked),
    (|_, all| all.grants.get_mut(&ANA).unwrap().roles = vec![Role::Admin], ReasonCode::ApproverRevoked),
    (|_, all| all.policy = policy("[[rules]]\nname='no'\ndecision='deny'"), ReasonCode::PolicyChanged),
];

#[test]
fn each_harm_invalidates_with_its_own_code() {
    assert_eq!(verdict(&approved_by(&[ANA]), &authority()), Ok(()));
    for (harm, code) in HARMS {
        let (mut case, mut authority) = (approved_by(&[ANA]), authority());
        harm(&mut case, &mut authority);
        assert_eq!(verdict(&case, &authority), Err((Status::Invalidated, code)));
    }
}

proptest! {
    #![proptest_config(fixtures::seeded())]

    #[test]
    fn harms_never_cancel_out(chosen in prop::collection::vec(0..HARMS.len(), 1..5)) {
        let (mut case, mut authority) = (approved_by(&[ANA]), authority());
        chosen.into_iter().for_each(|index| HARMS[index].0(&mut case, &mut authority));
        prop_assert!(verdict(&case, &authority).is_err());
    }

    #[test]
    fn a_status_is_live_or_ran_or_never_ran(status in prop::sample::select(<Status as strum::VariantArray>::VARIANTS)) {
        let ran = matches!(status, Status::Succeeded | Status::Partial);
        prop_assert_eq!([status.is_live(), ran, status.ended_without_running()].iter().filter(|&&is| is).count(), 1);
    }
}

#[test]
fn an_approval_ends_at_the_instant_of_expiry() {
    let case = approved_by(&[ANA]);
    let refusal = may_execute(&case, case.proposal.payload_sha256, &authority(), case.proposal.expires_at);
    assert_eq!(refusal.unwrap_err().status, Status::Expired);
}

#[test]
fn a_stricter_policy_sends_it_back_for_more_people() {
    let authority = Authority { policy: policy("approvals = 2"), ..authority() };
    assert_eq!(verdict(&approved_by(&[ANA, ANA]), &authority), Err((Status::Pending, ReasonCode::PolicyChanged)));
    assert_eq!(verdict(&approved_by(&[ANA, BEN]), &authority), Ok(()));
}

#[test]
fn an_old_approval_or_one_without_a_required_passkey_does_not_count() {
    let mut case = approved_by(&[ANA]);
    let passkey =
        Authority { policy: policy("[[rules]]\nname='key'\ndecision='review'\nrequire_passkey=true"), ..authority() };
    assert_eq!(verdict(&case, &passkey), Err((Status::Pending, ReasonCode::PolicyChanged)));
    case.votes[0].has_passkey = true;
    assert_eq!(verdict(&case, &passkey), Ok(()));
    case.votes[0].at -= Duration::from_secs(60);
    let brief = Authority { policy: policy("approval_lasts = '1m'"), ..authority() };
    assert_eq!(verdict(&case, &brief), Err((Status::Pending, ReasonCode::ApprovalLapsed)));
}

#[test]
fn requesters_editors_and_outsiders_are_barred() {
    let bar = |text: &str, change: Change, member| {
        let (mut case, mut authority) = (fixtures::case(), Authority { policy: policy(text), ..authority() });
        change(&mut case, &mut authority);
        may_approve(&case, &authority, &authority.ruling_for(&case, now()), &authority.grants[&member]).err()
    };
    let legal = "[[rules]]\nname='legal'\ndecision='review'\ngroup='legal'";
    assert_eq!(bar("", |case, _| case.requester = Some("ana@acme.example".into()), ANA), Some(Bar::Requester));
    assert_eq!(bar("", |case, _| case.proposal.editors = vec![ANA], ANA), None);
    assert_eq!(bar("approvals = 2", |case, _| case.proposal.editors = vec![ANA], ANA), Some(Bar::Editor));
    assert_eq!(bar(legal, |_, _| (), ANA), Some(Bar::OtherGroup));
    assert_eq!(bar(legal, |_, _| (), COUNSEL), None);
}

#[test]
fn waits_double_from_five_seconds_up_to_a_ceiling() {
    let waits = [1, 2, 3, 1000].map(|tries| back_off(tries, Duration::from_secs(600)).as_secs());
    assert_eq!(waits, [5, 10, 20, 600]);
}

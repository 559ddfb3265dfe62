//! What Countersign itself has checked.

use countersign_domain::{
    counted,
    policy::Decision,
    status::{ReasonCode, Status},
    verdict,
};
use countersign_server::{auth::Member, gateway::Review};
use leptos::prelude::*;
use uuid::Uuid;

use super::{card, text};

#[derive(Clone, Copy)]
enum Mark {
    Holds,
    Open,
    Fails,
}

pub fn checks(review: &Review, member: &Member, viewers: &[Uuid]) -> AnyView {
    let (case, tenant, ruling) = (&review.stored.case, &member.tenant, &review.ruling);
    let mut lines = vec![match (&case.proposal.target, &case.reported_revision) {
        (Some(target), Some(now)) if *now == target.revision => {
            (Mark::Holds, format!("{} is still at revision {now}", target.id))
        }
        (Some(target), Some(now)) => {
            (Mark::Fails, format!("{} has moved from revision {} to {now}", target.id, target.revision))
        }
        (Some(target), None) => {
            (Mark::Open, format!("Nothing reports on {}, so later changes to it will not be noticed", target.id))
        }
        (None, _) if case.envelope.is_bound_to_target => {
            (Mark::Holds, "Read from the target by the server. It runs only if that is unchanged".to_owned())
        }
        (None, _) => (Mark::Open, "No target was named, so later changes will not be noticed".to_owned()),
    }];
    if let Some(stale) = review.staleness.as_ref().filter(|reason| reason.code != ReasonCode::TargetChanged) {
        lines.push((Mark::Fails, stale.message.clone()));
    }
    let approvers = verdict::approvers(case, tenant, ruling);
    lines.extend(approvers.iter().map(|grant| (Mark::Holds, format!("Approved by {}", grant.email))));
    if !case.has_vote_of(member.id) && review.staleness.is_none() {
        lines.push(match verdict::may_approve(case, tenant, ruling, member.grant()) {
            Ok(()) => (Mark::Holds, "You may approve this, as a reviewer".to_owned()),
            Err(bar) => (Mark::Open, bar.to_string()),
        });
    }
    let source = match ruling.rules.as_slice() {
        [] if tenant.policy_version == 0 => "the default policy".to_owned(),
        [] => format!("policy version {}", tenant.policy_version),
        rules => format!("the rule “{}” in policy version {}", rules.join("” and “"), tenant.policy_version),
    };
    let is_met =
        ruling.is_met_by(&approvers) || (case.state.status == Status::Approved && ruling.decision == Decision::Allow);
    let demand = if ruling.decision == Decision::Allow && case.state.status == Status::Pending {
        format!("Needs review, although {source} allows it: a daily cap was used up, or the rule is newer than this")
    } else {
        format!("{}, by {source}", ruling.summary())
    };
    lines.push((if is_met { Mark::Holds } else { Mark::Open }, demand));
    if !is_met && !approvers.is_empty() {
        let from_groups = ruling
            .missing_from_groups(&approvers)
            .map(|(group, missing)| format!("{missing} from {group}"))
            .collect::<Vec<_>>();
        let anyone = counted(ruling.approvals.saturating_sub(approvers.len()), "more approval");
        lines.push((
            Mark::Open,
            format!("Still needs {}", if from_groups.is_empty() { anyone } else { from_groups.join(" and ") }),
        ));
    }
    if tenant.agents.get(&case.proposal.agent).is_some_and(|agent| agent.paused) {
        lines.push((Mark::Open, "This agent is paused, so nothing of its starts".to_owned()));
    }
    lines.extend(viewers.iter().map(|&id| (Mark::Open, format!("{} has this open too", tenant.member_name(id)))));
    let line = |(mark, words): (Mark, String)| {
        let (class, sign, meaning) = match mark {
            Mark::Holds => ("holds", "✓", "Holds"),
            Mark::Open => ("open", "○", "Note"),
            Mark::Fails => ("fails", "✕", "Fails"),
        };
        view! { <li><span class=class role="img" aria-label=meaning>{sign}</span>{text::plain(&words)}</li> }
    };
    card(
        "Checked by Countersign",
        (),
        view! { <ul class="part checks">{lines.into_iter().map(line).collect_view()}</ul> },
    )
}

//! What a connector's report means for a proposal.

use std::time::Duration;

use serde_json::Value;
use uuid::Uuid;

use crate::{
    connection::Recovery,
    proposal::State,
    status::{Reason, ReasonCode, Status},
    verdict::back_off,
};

const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The provider accepted it. Holds the result that the agent gets.
    Done(Value),
    /// It provably did not happen, and may work later.
    NotNow { words: String, wait_at_least: Duration },
    /// It provably did not happen, and never will.
    Refused(String),
    /// It did not happen, because the target is no longer as it was reviewed.
    Stale(Reason),
    /// The target has shown that an uncertain attempt did not happen.
    ProvenUndone(String),
    /// The claim was given up before the provider was asked.
    GivenBack,
    /// It may have happened.
    Uncertain(Reason),
}

impl Outcome {
    pub fn not_now(words: impl Into<String>) -> Self {
        Self::NotNow { words: words.into(), wait_at_least: Duration::ZERO }
    }

    /// The words for what went wrong, if anything did.
    pub fn problem(self) -> Option<String> {
        match self {
            Self::Done(_) | Self::GivenBack => None,
            Self::NotNow { words, .. } | Self::Refused(words) | Self::ProvenUndone(words) => Some(words),
            Self::Uncertain(reason) | Self::Stale(reason) => Some(reason.message),
        }
    }

    pub fn target_changed(words: impl Into<String>) -> Self {
        Self::Stale(Reason::new(ReasonCode::TargetChanged, words))
    }

    pub fn no_answer(words: impl Into<String>) -> Self {
        Self::Uncertain(Reason::new(ReasonCode::NoAnswer, words))
    }
}

/// Which claim a report is about.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    pub claim: Uuid,
    /// An earlier try under the same attempt may already have happened.
    pub follows_uncertainty: bool,
    pub recovery: Recovery,
}

#[derive(Debug, PartialEq)]
pub struct Settlement {
    pub status: Status,
    pub reason: Option<Reason>,
    pub result: Option<Value>,
    pub try_again_in: Option<Duration>,
}

/// `None` when the report changes nothing: it was recorded already, or has been overtaken.
pub fn settle(state: &State, ticket: Ticket, outcome: Outcome) -> Option<Settlement> {
    let wait = back_off(state.claims, LONGEST_WAIT);
    let stop =
        |status, reason, try_again_in| Some(Settlement { status, reason: Some(reason), result: None, try_again_in });
    let unknown = |reason, at_least| {
        stop(Status::Unknown, reason, (ticket.recovery != Recovery::None).then(|| wait.max(at_least)))
    };
    let was_given_up = state.status == Status::Unknown
        && state.reason.as_ref().is_some_and(|reason| reason.code == ReasonCode::WorkerLost);
    match outcome {
        // That it happened is true however late it is heard.
        Outcome::Done(result) => (state.status != Status::Succeeded).then_some(Settlement {
            status: Status::Succeeded,
            reason: None,
            result: Some(result),
            try_again_in: None,
        }),
        _ if state.claim != ticket.claim || !(state.status == Status::Executing || was_given_up) => None,
        Outcome::Uncertain(reason) => unknown(reason, Duration::ZERO),
        Outcome::GivenBack if ticket.follows_uncertainty => {
            unknown(still_unknown("It is asked again soon."), Duration::ZERO)
        }
        Outcome::GivenBack => Some(Settlement {
            status: Status::Approved,
            reason: None,
            result: None,
            try_again_in: Some(Duration::ZERO),
        }),
        Outcome::NotNow { words, wait_at_least } if ticket.follows_uncertainty => {
            unknown(still_unknown(&words), wait_at_least)
        }
        Outcome::Refused(words) if ticket.follows_uncertainty => stop(Status::Unknown, still_unknown(&words), None),
        Outcome::Stale(reason) if ticket.follows_uncertainty => {
            stop(Status::Unknown, still_unknown(&reason.message), None)
        }
        Outcome::Stale(reason) => stop(Status::Invalidated, reason, None),
        Outcome::ProvenUndone(words) => {
            stop(Status::Approved, Reason::new(ReasonCode::ProviderUnavailable, words), Some(Duration::ZERO))
        }
        Outcome::NotNow { words, wait_at_least } => {
            stop(Status::Approved, Reason::new(ReasonCode::ProviderUnavailable, words), Some(wait.max(wait_at_least)))
        }
        Outcome::Refused(words) => stop(Status::Failed, Reason::new(ReasonCode::ProviderRefused, words), None),
    }
}

pub fn still_unknown(why: &str) -> Reason {
    Reason::new(
        ReasonCode::NoAnswer,
        format!("The first try may have gone through, and asking again did not settle it. {why}"),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use strum::VariantArray;

    use super::*;
    use crate::fixtures;

    fn any_outcome() -> impl Strategy<Value = Outcome> {
        let outcomes = [
            Outcome::Done(Value::Null),
            Outcome::not_now("451"),
            Outcome::GivenBack,
            Outcome::Refused("550".into()),
            Outcome::no_answer("EOF"),
        ];
        prop::sample::select(outcomes.to_vec())
    }

    proptest! {
        #![proptest_config(fixtures::seeded())]

        #[test]
        fn only_proof_from_the_current_first_try_says_that_nothing_happened(
            status in prop::sample::select([Status::VARIANTS, &[Status::Executing; 10]].concat()),
            claim in 1..3_u128,
            follows_uncertainty: bool,
            outcome in any_outcome(),
        ) {
            let mut state = State { status, claim: Uuid::from_u128(claim), ..fixtures::case().state };
            let ticket = Ticket { claim: Uuid::from_u128(1), follows_uncertainty, recovery: Recovery::None };
            let is_proof = matches!(outcome, Outcome::GivenBack | Outcome::NotNow { .. } | Outcome::Refused(_));
            let settled = settle(&state, ticket, outcome.clone());
            let says_not_run = settled.as_ref().is_some_and(|settled| matches!(settled.status, Status::Approved | Status::Failed));
            prop_assert_eq!(says_not_run, is_proof && status == Status::Executing && claim == 1 && !follows_uncertainty);
            if let Some(settled) = settled {
                (state.status, state.reason) = (settled.status, settled.reason);
                prop_assert_eq!(settle(&state, ticket, outcome), None, "a repeated report must change nothing");
            }
        }
    }
}

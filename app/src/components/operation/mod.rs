//! One preview for each kind of operation. The "before" in each was read from the target by the server.

mod access;
mod calls;
mod commit;
mod records;

use countersign_domain::{
    operation::{Change, Operation},
    proposal::Case,
};
use leptos::prelude::*;

use super::{Tone, action, chip, fact, text};

pub fn preview(operation: &Operation, case: &Case) -> AnyView {
    let effects = case.envelope.effects.iter().map(|effect| chip(Tone::Plain, effect.to_string())).collect_view();
    let (facts, rest) = match &operation.change {
        Change::Update(asked, before) => records::update(asked, before),
        Change::Delete(asked, groups) => records::deletion(asked, groups),
        Change::Restore(asked, restoration) => records::restoration(asked, restoration),
        Change::Access(asked, grants) => access::change(asked, grants),
        Change::Commit(asked, base) => commit::commit(asked, base, case.id()),
        Change::Http(call, found) => calls::request(call, found, &case.envelope),
        Change::Tool(call, definition) => calls::tool(call, definition, &case.envelope),
    };
    let lasting =
        lasting(operation, case).into_iter().map(|words| view! { <p>{text::plain(&words)}</p> }).collect_view();
    let body = view! {
        <dl class="part facts">{fact("Connection", view! { <b>{operation.connection.clone()}</b> })}{fact("Effect", effects)}{facts}</dl>
        {rest}
        {part("What a reversal would not undo", lasting)}
    };
    action::frame(case, body)
}

/// What is known from the kind, then the admin's words.
pub fn lasting(operation: &Operation, case: &Case) -> Vec<String> {
    let known = match &operation.change {
        _ if case.envelope.is_read() => Some("It only reads."),
        Change::Update(..) | Change::Restore(..) => {
            Some("The rows can be changed again, but whatever has read them meanwhile will have acted on them.")
        }
        Change::Delete(..) => Some(
            "The deleted rows are kept here, and can be proposed back. References that are cleared, and whatever reacts to the deletion, cannot be recovered.",
        ),
        Change::Access(..) => Some("Access can be changed again, but whatever was read or changed with it stays so."),
        Change::Commit(asked, _) if asked.version.is_some() => {
            Some("Readers may copy it at once. Withdrawing it does not take their copies back.")
        }
        Change::Commit(..) => {
            Some("The commit can be reverted, but anyone who can read the remote may have fetched it.")
        }
        Change::Http(..) | Change::Tool(..) => {
            operation.lasting.is_empty().then_some("It is not known whether this can be undone.")
        }
    };
    known.map(str::to_owned).into_iter().chain(operation.lasting.iter().cloned()).collect()
}

/// The facts that head a preview, and what follows them.
type Preview = (Vec<AnyView>, AnyView);

fn part(title: impl Into<String>, body: impl IntoView + 'static) -> AnyView {
    view! { <div class="part"><h3>{title.into()}</h3>{body}</div> }.into_any()
}

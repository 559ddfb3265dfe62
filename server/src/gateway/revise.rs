//! A reviewer's new version of a proposal: an edit, or the same action proposed again.

use countersign_domain::{
    connection::Connection,
    draft::{Action, Draft},
    email::{Email, Source, leaves_text_behind},
    operation::{Intent, records::Restore},
    proposal::{Case, Kind, Target},
    request::{Asked, Proposer, Reading, Terms},
    status::ReasonCode,
    verdict,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::{
    Gateway,
    intake::{Admitted, Author, Submission},
};
use crate::{Error, Result, auth::Member, compute, tenant::Tenant};

/// The edit form, as it was typed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MailEdit {
    pub to: String,
    pub cc: String,
    pub bcc: String,
    pub reply_to: String,
    pub subject: String,
    pub text: String,
    pub html: String,
    pub markdown: String,
    /// The positions of the attachments to leave out.
    pub dropped: Vec<usize>,
}

pub struct Revision {
    pub of: Uuid,
    /// The target's revision as the reviewer's page showed it.
    pub target_revision: Option<String>,
    pub edit: Option<MailEdit>,
}

impl Gateway {
    /// Returns the id of the version that is now to be reviewed.
    pub async fn revise(&self, member: &Member, revision: Revision) -> Result<Uuid> {
        let stored = self.stored(member, revision.of).await?;
        let (old, tenant) = (stored.case, member.tenant.clone());
        may_decide(member, &old)?;
        let action = stored.action.ok_or_else(|| {
            Error::conflict("Its content has been erased or altered, so nothing can be made from it.")
        })?;
        let target = old
            .proposal
            .target
            .clone()
            .map(|target| Target { revision: revision.target_revision.unwrap_or(target.revision), id: target.id });
        let is_same_ground = target == old.proposal.target && old.state.status.is_waiting();
        let terms = Terms { brief: stored.notes.brief, target, supersedes: Some(old.id()), ..Terms::default() };
        let agent = old.proposal.agent;
        let (draft, is_edit) = match action {
            Action::Email(email) => {
                compute(usize::MAX, move || redraft(email, stored.notes.source, revision.edit, terms, &tenant, agent))
                    .await??
            }
            Action::Operation(operation) => {
                let service = tenant.connections.get(&old.proposal.connection).and_then(Connection::service);
                let intent = operation.change.intent().again(service)?;
                (self.draft_operation(&tenant, old.proposal.connection, intent, terms).await?, false)
            }
        };
        let is_same_connection =
            (draft.connection, draft.connection_version) == (old.proposal.connection, old.proposal.connection_version);
        if !is_edit && is_same_ground && is_same_connection {
            return Ok(old.id());
        }
        self.submit_for(member, draft, agent, is_edit).await
    }

    /// Proposes, in the name of the agent that asked for a deletion, that its rows be put back.
    pub async fn propose_restore(&self, member: &Member, deletion: Uuid) -> Result<Uuid> {
        let old = self.stored(member, deletion).await?.case;
        may_decide(member, &old)?;
        if !member.tenant.may_propose(old.proposal.agent, Kind::RecordsRestore) {
            return Err(Error::conflict("Its agent may not propose records.restore. An admin can grant that."));
        }
        let draft = self
            .draft_operation(
                &member.tenant,
                old.proposal.connection,
                Intent::Restore(Restore { deletion }),
                Terms::default(),
            )
            .await?;
        self.submit_for(member, draft, old.proposal.agent, false).await
    }

    async fn submit_for(&self, member: &Member, draft: Draft, agent: Uuid, is_edit: bool) -> Result<Uuid> {
        let submission =
            Submission { draft, agent, author: Author::Reviewer { member: member.id, is_edit }, answer: None };
        Ok(match self.submit(member.tenant.tenant, submission).await? {
            Admitted::New(view) => view.id,
            Admitted::Repeat(id) => id,
        })
    }
}

/// Checked before any target is read. Storing checks again, under the gate.
fn may_decide(member: &Member, case: &Case) -> Result<()> {
    let ruling = member.tenant.ruling_for(case, std::time::SystemTime::now().into());
    Ok(verdict::may_decide(&ruling, member.grant())?)
}

/// Says too whether the mail has changed.
fn redraft(
    mut email: Email,
    source: Source,
    edit: Option<MailEdit>,
    terms: Terms,
    tenant: &Tenant,
    agent: Uuid,
) -> Result<(Draft, bool)> {
    email.archive =
        tenant.sender_with(&email.from.address).and_then(|sender| sender.archive_beside(email.recipients()));
    let (edited, source) =
        edit.map_or_else(|| Ok((email.clone(), source)), |edit| apply_edit(&email, edit, tenant, agent))?;
    let draft = Draft::of_email(Uuid::now_v7(), &edited, source, terms, tenant);
    Ok((draft.ok_or_else(|| Error::conflict("Its sender has been removed."))?, edited != email))
}

/// Reads the form by the same rules as an agent's request.
fn apply_edit(old: &Email, edit: MailEdit, tenant: &Tenant, agent: Uuid) -> Result<(Email, Source)> {
    let agent = tenant.live_agent(agent).ok_or_else(|| Error::conflict(ReasonCode::AgentRevoked.meaning()))?;
    let request = json!({"kind": "email.send", "arguments": {
        "from": old.from, "to": edit.to, "cc": edit.cc, "bcc": edit.bcc, "reply_to": edit.reply_to, "subject": edit.subject,
        "text": edit.text, "html": edit.html, "markdown": edit.markdown,
        "in_reply_to": old.in_reply_to, "references": old.references,
    }});
    let kept = old.attachments.iter().enumerate().filter(|(position, _)| !edit.dropped.contains(position));
    let reading = Reading::of(request, Proposer { authority: tenant, rights: &agent.rights, is_reviewer: true });
    let request = reading.keeping(kept.map(|(_, file)| file.clone()).collect()).finish(Default::default())?;
    let Asked::Email { email, source } = request.asked else { return Err(Error::Internal) };
    if !source.is_text_derived && leaves_text_behind(old, &email) {
        return Err(Error::invalid(
            "text",
            "This still has the old wording. Change it as you did the HTML, or empty it.",
        ));
    }
    Ok((*email, source))
}

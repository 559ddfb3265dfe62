//! A reviewer's new version of a proposal: an edit, or the same action proposed again.

use countersign_domain::{
    draft::{Action, Draft},
    email::{Email, Source},
    proposal::Target,
    request::{Proposer, Reading, Terms},
    status::ReasonCode,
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
        let (agent, Action::Email(email)) = (old.proposal.agent, action);
        let (draft, is_edit) = compute(usize::MAX, move || {
            let (edited, source) = match revision.edit {
                Some(edit) => apply_edit(&email, edit, &tenant, agent)?,
                None => (email.clone(), stored.notes.source),
            };
            let draft = Draft::of_email(Uuid::now_v7(), &edited, source, terms, &tenant);
            Ok::<_, Error>((draft.ok_or_else(|| Error::conflict("Its sender has been removed."))?, edited != email))
        })
        .await??;
        let is_same_sender =
            (draft.connection, draft.connection_version) == (old.proposal.connection, old.proposal.connection_version);
        if !is_edit && is_same_ground && is_same_sender {
            return Ok(old.id());
        }
        let submission = Submission { draft, agent, author: Author::Reviewer { member: member.id, is_edit } };
        Ok(match self.submit(member.tenant.tenant, submission).await? {
            Admitted::New(view) => view.id,
            Admitted::Repeat(id) => id,
        })
    }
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
    Ok((request.email, request.source))
}

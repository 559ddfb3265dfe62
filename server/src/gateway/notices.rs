//! Digests that tell reviewers that work waits. They hold counts and a link, and nothing of any draft.

use std::time::{Duration, SystemTime};

use countersign_domain::{
    Timestamp, counted,
    email::{Email, Mailbox},
    network::Purpose,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use uuid::Uuid;

use super::Gateway;
use crate::{
    Error, Result,
    auth::Admin,
    connectors::describe,
    store::{self, notices::Backlog},
    tenant::{Notices, Tenant},
};

/// How long before its expiry a proposal is worth a reminder, beyond the wait for the next digest.
const REMINDER: Duration = Duration::from_secs(3600);
const QUIET_LOOK: Duration = Duration::from_secs(5);
const SLACK: &[u8] = b"slack";

impl Gateway {
    /// `slack` is the incoming webhook's URL: `None` keeps the stored one, and an empty one removes it.
    pub async fn set_notices(
        &self,
        admin: &Admin,
        sender: Option<&str>,
        slack: Option<SecretString>,
        every_minutes: u32,
    ) -> Result<()> {
        if !(1..=1440).contains(&every_minutes) {
            return Err(Error::invalid("every_minutes", "Give a number of minutes from 1 to 1440."));
        }
        let slack = slack.as_ref().map(|url| url.expose_secret().trim());
        if let Some(url) = slack.filter(|url| !url.is_empty()) {
            self.connectors.guard.check_url(Purpose::Webhook, url).await.map_err(|fix| Error::invalid("slack", fix))?;
        }
        let mut work = self.change(admin).await?;
        let tenant = work.tenant.clone();
        let known =
            |address| tenant.connection_named(address).filter(|found| found.sender().is_some()).map(|found| found.id);
        let sender = sender
            .map(|address| known(address).ok_or_else(|| Error::invalid("sender", "Name one of the tenant's senders.")))
            .transpose()?;
        let mut notices = Notices { sender, every_minutes, ..tenant.preferences.notices };
        if let Some(url) = slack {
            let (owner, url) = (notices.slack.unwrap_or_else(Uuid::now_v7), Some(url).filter(|url| !url.is_empty()));
            work.set_secret(owner, SLACK, url).await?;
            notices.slack = url.map(|_| owner);
        }
        store::notices::switch(&mut work.db, tenant.tenant, notices.sender.or(notices.slack).is_some()).await?;
        work.record(admin.actor, "notices.changed").with("notices", &notices);
        work.set_preferences(|preferences| preferences.notices = notices).await?;
        work.commit().await.map(drop)
    }

    /// Why the latest digest did not arrive.
    pub async fn notice_problem(&self, admin: &Admin) -> Result<Option<String>> {
        store::notices::problem(&mut *self.store.db().await?, admin.tenant.tenant).await
    }

    pub(crate) async fn send_notices(&self) -> Result<()> {
        let due = store::notices::lease_due(&mut *self.store.db().await?).await?;
        futures_util::future::join_all(due.into_iter().map(|tenant| self.send_digest(tenant)))
            .await
            .into_iter()
            .collect()
    }

    async fn send_digest(&self, id: Uuid) -> Result<()> {
        let (tenant, now) = (self.tenant(id).await?, Timestamp::from(SystemTime::now()));
        let every = Duration::from_secs(u64::from(tenant.preferences.notices.every_minutes) * 60);
        let horizon = now + REMINDER + every;
        let backlog = store::notices::backlog(&mut *self.store.db().await?, id, now, horizon).await?;
        let for_everyone = digest(backlog.iter());
        // Marked first: a digest that is lost is followed by the next, and one that is repeated only annoys.
        let next_at = now + if for_everyone.is_some() { every } else { QUIET_LOOK };
        store::notices::mark_told(&mut *self.store.db().await?, id, now, horizon, next_at).await?;
        let Some(for_everyone) = for_everyone else { return Ok(()) };
        let to_slack = self.tell_slack(&tenant, &for_everyone).await.map_err(|error| format!("Slack: {error}"));
        let by_mail = self.tell_reviewers(&tenant, &backlog).await.map_err(|error| format!("Mail: {error}"));
        let problem = to_slack.and(by_mail).err().map(|problem| problem.replace('\0', ""));
        if problem.is_some() {
            tracing::warn!(tenant = tenant.slug, problem, "a notice was not delivered");
        }
        store::notices::set_problem(&mut *self.store.db().await?, id, problem.as_deref()).await
    }

    async fn tell_slack(&self, tenant: &Tenant, digest: &str) -> Result<()> {
        let Some(url) =
            tenant.preferences.notices.slack.map(|owner| tenant.secret(owner, SLACK)).transpose()?.flatten()
        else {
            return Ok(());
        };
        let request = self
            .connectors
            .guard
            .request(Purpose::Webhook, reqwest::Method::POST, url.expose_secret())
            .map_err(Error::Upstream)?;
        let text = format!("{}: {digest} <{}|Open the queue>", tenant.slug, self.settings.link("/"));
        let answer = request
            .json(&json!({"text": text}))
            .timeout(Duration::from_secs(20))
            .send()
            .await
            .and_then(|answer| answer.error_for_status());
        answer.map(drop).map_err(|error| Error::Upstream(describe(error)))
    }

    async fn tell_reviewers(&self, tenant: &Tenant, backlog: &[Backlog]) -> Result<()> {
        let connection =
            tenant.preferences.notices.sender.and_then(|id| tenant.connections.get(&id)).filter(|found| !found.removed);
        let Some((connection, sender)) = connection.and_then(|connection| Some((connection, connection.sender()?)))
        else {
            return Ok(());
        };
        let (secret, mut all_sent) = (tenant.secret_of(connection)?, Ok(()));
        for reviewer in tenant.reviewers() {
            let is_theirs = |part: &&Backlog| {
                part.groups.is_empty() || part.groups.iter().any(|group| reviewer.groups.contains(group))
            };
            let Some(digest) = digest(backlog.iter().filter(is_theirs)) else { continue };
            let email = Email {
                from: sender.mailbox.clone(),
                to: vec![Mailbox::bare(&reviewer.email)],
                subject: format!("Countersign: work is waiting in {}", tenant.slug),
                text: format!("{digest}\n\nSign in to review: {}", self.settings.link("/")),
                ..Email::default()
            };
            let sent = self.connectors.send_notice(tenant.tenant, connection, secret.as_ref(), &email).await;
            all_sent = all_sent.and(sent.map_err(Error::Upstream));
        }
        all_sent
    }
}

/// `None` when there is no news.
fn digest<'a>(parts: impl Iterator<Item = &'a Backlog>) -> Option<String> {
    let (waiting, fresh, expiring) =
        parts.fold((0, 0, 0), |sums, part| (sums.0 + part.waiting, sums.1 + part.fresh, sums.2 + part.expiring));
    let reminder = if expiring > 0 { format!(" {expiring} will expire soon.") } else { String::new() };
    (fresh + expiring > 0)
        .then(|| format!("{} waiting for review, {fresh} new.{reminder}", counted(waiting as usize, "proposal")))
}

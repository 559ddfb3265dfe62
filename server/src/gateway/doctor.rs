//! Looks over an installation, and changes none of its settings.

use std::{os::unix::fs::MetadataExt, time::SystemTime};

use countersign_domain::{Timestamp, audit::Verifier, authority::Role};
use futures_util::TryStreamExt;

use super::Gateway;
use crate::{Result, auth::Admin, store};

const MOST_CLOCK_DRIFT: i64 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grade {
    Fine,
    Note,
    Fault,
}

impl Gateway {
    pub async fn doctor(&self, mut report: impl FnMut(Grade, String)) -> Result<()> {
        let health = store::health::read(&mut *self.store.db().await?).await?;
        report(Grade::Fine, format!("PostgreSQL {} answers, with fsync on, and the keys are its own", health.version));
        let (drift, keys) = (
            (Timestamp::from(SystemTime::now()) - health.now).num_seconds().abs(),
            self.settings.data_dir.join("keys"),
        );
        let is_public =
            self.settings.public_url.scheme() == "http" && self.settings.public_url.host_str() != Some("localhost");
        let findings = [
            (
                drift > MOST_CLOCK_DRIFT,
                Grade::Fault,
                format!("This machine's clock is {drift} s from the database's. Keep both in time with NTP"),
            ),
            (
                keys.metadata().is_ok_and(|found| found.mode() & 0o077 != 0),
                Grade::Fault,
                format!("Others can enter {}. Run chmod 700 on it", keys.display()),
            ),
            (
                is_public,
                Grade::Note,
                "The public URL is not https, so passwords and keys travel in the clear. Put a TLS proxy in front"
                    .to_owned(),
            ),
            (
                health.unknown + health.held > 0,
                Grade::Note,
                format!(
                    "{} unknown and {} held proposals wait on the Needs checking page",
                    health.unknown, health.held
                ),
            ),
        ];
        findings.into_iter().filter(|finding| finding.0).for_each(|(_, grade, words)| report(grade, words));
        let tenants = store::tenants::all(&mut *self.store.db().await?).await?;
        for id in tenants {
            let admin = Admin::system(self.tenant(id).await?);
            self.examine_tenant(&admin, |grade, words| report(grade, format!("{}: {words}", admin.tenant.slug)))
                .await?;
        }
        Ok(())
    }

    async fn examine_tenant(&self, admin: &Admin, mut report: impl FnMut(Grade, String)) -> Result<()> {
        let tenant = &admin.tenant;
        let notes = [
            tenant.paused.then(|| "It is paused. End that with `countersign resume`".to_owned()),
            tenant
                .members()
                .all(|grant| !grant.has(Role::Admin))
                .then(|| "It has no admin, so only commands can change it".to_owned()),
        ];
        notes
            .into_iter()
            .flatten()
            .chain(tenant.policy.shortfalls(tenant))
            .for_each(|words| report(Grade::Note, words));
        for agent in tenant.agents.values().filter(|agent| agent.paused && !agent.revoked) {
            report(
                Grade::Note,
                format!("The agent {0} is paused. End that with `countersign resume --agent {0}`", agent.name),
            );
        }
        if let Some(problem) = self.notice_problem(admin).await? {
            report(Grade::Fault, format!("The latest notice did not arrive. {problem}"));
        }
        let failing = self.failing_webhooks(admin).await?;
        for (number, webhook) in (1..).zip(&tenant.webhooks) {
            match failing.get(&webhook.id) {
                _ if webhook.is_disabled => report(Grade::Note, format!("Webhook {number} is switched off")),
                Some(answer) => report(Grade::Fault, format!("Webhook {number} is failing: {answer}")),
                None => {}
            }
        }
        for connection in tenant.live_connections() {
            match self.test_connection(admin, &connection.name).await {
                Ok(words) => report(Grade::Fine, format!("{}: {words}", connection.name)),
                Err(error) => report(Grade::Fault, format!("{}: {error}", connection.name)),
            }
        }
        let (mut verifier, mut checked) = (Verifier::new(tenant.keys.signing.verifying_key(), None), Ok(()));
        let mut pieces = std::pin::pin!(self.sealed_lines(tenant.tenant).await?.1);
        while let Some(piece) = pieces.try_next().await? {
            checked = checked.and_then(|()| piece.lines().try_for_each(|line| verifier.feed(line)));
        }
        match (
            checked.and_then(|()| verifier.finish()),
            store::seals::strays(&mut *self.store.db().await?, tenant.tenant).await?,
        ) {
            (Err(fault), _) => {
                report(Grade::Fault, format!("The audit trail has been tampered with: in its export, {fault}"))
            }
            (Ok(_), strays @ 1..) => report(
                Grade::Fault,
                format!("The events table has been tampered with: {strays} of its rows are not in the audit trail"),
            ),
            (Ok(_), ..=-1) => report(
                Grade::Fault,
                "The audit trail has been tampered with: an event was queued or sealed twice".to_owned(),
            ),
            (Ok(verdict), _) => report(Grade::Fine, verdict),
        }
        Ok(())
    }
}

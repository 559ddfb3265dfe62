//! SMTP, one command at a time, because only the phase of a failure says whether the mail may have left.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use countersign_domain::{connection::Tls, email::domain_of, excerpt, network::Purpose, outcome::Outcome};
use lettre::transport::smtp::{
    self,
    authentication::{Credentials, Mechanism},
    client::{AsyncSmtpConnection, TlsParameters},
    extension::ClientId,
    response::{Response, Severity},
};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::timeout;
use uuid::Uuid;

use super::{Account, Connectors, Mail, guard::CONNECT_TIMEOUT};

const KEEP_ALIVE: Duration = Duration::from_secs(30);
const WRITE_SIZE: usize = 64 << 10;

/// An open connection, and the time of its last use.
type Kept = (AsyncSmtpConnection, Instant);

/// By sender and version.
#[derive(Default)]
pub struct Idle(Mutex<HashMap<(Uuid, i32), Vec<Kept>>>);

fn words_of(response: &Response) -> String {
    excerpt(&format!("{} {}", response.code(), response.message().collect::<Vec<_>>().join(" ")), 1000)
}

/// A failure before the message's final dot: whatever it was, the mail has not been accepted.
fn not_sent(step: &str, error: &smtp::Error) -> Outcome {
    let words = excerpt(&format!("{step}: {}", error.to_string().trim_start_matches("internal client error: ")), 1000);
    if error.is_permanent() { Outcome::Refused(words) } else { Outcome::not_now(words) }
}

impl Connectors {
    pub(super) async fn send_by_smtp(&self, account: Account<'_>, mail: &Mail<'_>) -> Result<Value, Outcome> {
        let mut relay = self.begin_mail(account, &mail.envelope.from).await?;
        for recipient in mail.envelope.all_recipients() {
            let step = format!("The relay did not take {recipient}, so nothing was sent to anyone");
            self.command(&mut relay, &step, format!("RCPT TO:<{recipient}>\r\n"), Severity::PositiveCompletion).await?;
        }
        self.command(&mut relay, "Starting the message failed", "DATA\r\n".to_owned(), Severity::PositiveIntermediate)
            .await?;
        mail.check_lease()?;

        let (start, rest) = mail.payload.split_at(mail.payload.len().min(WRITE_SIZE));
        let start = [format!("Date: {}\r\n", mail.date.to_rfc2822()).as_bytes(), start].concat();
        let pieces = std::iter::once(start.as_slice()).chain(rest.chunks(WRITE_SIZE));
        let lost = |why: &dyn std::fmt::Display| {
            Outcome::no_answer(format!(
                "It may have been sent: the relay was handed the message, and did not confirm it ({why})"
            ))
        };
        match timeout(self.timeout, relay.message_iter(pieces)).await.map_err(|_| lost(&"no reply in time"))? {
            Ok(response) if response.code().severity == Severity::PositiveCompletion => {
                self.idle_relays
                    .0
                    .lock()
                    .entry((account.route.id, account.version))
                    .or_default()
                    .push((relay, Instant::now()));
                Ok(json!({"message_id": mail.envelope.message_id, "reply": words_of(&response), "date": mail.date}))
            }
            Ok(response) => Err(lost(&words_of(&response))),
            Err(error) if error.is_transient() || error.is_permanent() => {
                Err(not_sent("The relay refused the message", &error))
            }
            Err(error) => Err(lost(&error)),
        }
    }

    pub(super) async fn test_smtp(&self, account: Account<'_>) -> Result<String, Outcome> {
        let mut relay = self.connect(account).await?;
        self.mail_from(&mut relay, &account.sender.mailbox.address).await?;
        relay.abort().await;
        let tls = if account.sender.relay.tls == Tls::None { "without TLS" } else { "over TLS" };
        let login = if account.secret.is_some() { ", signed in," } else { "" };
        Ok(format!("Connected {tls}{login} and the relay accepted the sender's address. No mail was sent."))
    }

    /// A kept connection may have died, or reached the relay's limit of mails. That shows here, before anything is sent.
    async fn begin_mail(&self, account: Account<'_>, from: &str) -> Result<AsyncSmtpConnection, Outcome> {
        let kept = self.idle_relays.0.lock().get_mut(&(account.route.id, account.version)).and_then(Vec::pop);
        if let Some((mut relay, _)) = kept
            && let Ok(Ok(())) = timeout(CONNECT_TIMEOUT, self.mail_from(&mut relay, from)).await
        {
            return Ok(relay);
        }
        let mut relay = self.connect(account).await?;
        self.mail_from(&mut relay, from).await.map(|()| relay)
    }

    async fn mail_from(&self, relay: &mut AsyncSmtpConnection, from: &str) -> Result<(), Outcome> {
        self.command(
            relay,
            "The relay did not take the sender's address",
            format!("MAIL FROM:<{from}>\r\n"),
            Severity::PositiveCompletion,
        )
        .await
    }

    async fn command(
        &self,
        relay: &mut AsyncSmtpConnection,
        step: &str,
        line: String,
        wanted: Severity,
    ) -> Result<(), Outcome> {
        let response = self.step(step, relay.command(line)).await?;
        if response.code().severity == wanted {
            Ok(())
        } else {
            Err(Outcome::not_now(format!("{step}: {}", words_of(&response))))
        }
    }

    async fn step<T>(&self, step: &str, exchange: impl Future<Output = Result<T, smtp::Error>>) -> Result<T, Outcome> {
        let answer =
            timeout(self.timeout, exchange).await.map_err(|_| Outcome::not_now(format!("{step}: no reply in time")))?;
        answer.map_err(|error| not_sent(step, &error))
    }

    async fn connect(&self, account: Account<'_>) -> Result<AsyncSmtpConnection, Outcome> {
        let (settings, address) = (&account.sender.relay, &account.sender.mailbox.address);
        let addresses =
            self.guard.addresses(Purpose::Sender, &settings.host, settings.port, settings.tls != Tls::None).await?;
        let tls = || {
            TlsParameters::new(settings.host.trim_matches(['[', ']']).to_owned())
                .map_err(|error| not_sent("Setting up TLS failed", &error))
        };
        let (hello, implicit) =
            (ClientId::Domain(domain_of(address).to_owned()), (settings.tls == Tls::Implicit).then(tls).transpose()?);
        let connecting =
            AsyncSmtpConnection::connect_tokio1(addresses.as_slice(), Some(CONNECT_TIMEOUT), &hello, implicit, None);
        let mut relay = self.step("Connecting failed", connecting).await?;
        if settings.tls == Tls::Starttls {
            self.step(
                "STARTTLS failed (a relay that speaks TLS at once needs smtps://)",
                relay.starttls(tls()?, &hello),
            )
            .await?;
        }
        let Some(secret) = account.secret else { return Ok(relay) };
        let (mechanisms, (proof, is_old_token)) = match &settings.oauth {
            Some(oauth) => (&[Mechanism::Xoauth2][..], self.access_token(account, oauth, secret).await?),
            None => (&[Mechanism::Plain, Mechanism::Login][..], (secret.clone(), false)),
        };
        let credentials =
            Credentials::new(settings.username.as_ref().unwrap_or(address).clone(), proof.expose_secret().to_owned());
        let Err(outcome) = self.step("Signing in failed", relay.auth(mechanisms, &credentials)).await else {
            return Ok(relay);
        };
        self.forget_token(account);
        // The provider may have ended an old token early. The next try gets a new one.
        Err(if is_old_token { Outcome::not_now(outcome.problem().unwrap_or_default()) } else { outcome })
    }
}

impl Idle {
    pub fn close_old(&self) {
        let mut idle = self.0.lock();
        for (mut relay, _) in
            idle.values_mut().flat_map(|kept| kept.extract_if(.., |(_, since)| since.elapsed() > KEEP_ALIVE))
        {
            tokio::spawn(async move { timeout(Duration::from_secs(5), relay.abort()).await });
        }
        idle.retain(|_, kept| !kept.is_empty());
    }
}

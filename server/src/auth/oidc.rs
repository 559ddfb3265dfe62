//! OpenID Connect. A tenant's provider vouches for an address in that tenant alone, and adds no member.

use std::time::Duration;

use countersign_domain::network::Purpose;
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata, CoreUserInfoClaims},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tower_sessions::Session;
use uuid::Uuid;

use super::{Admin, SignIn, sessions::unavailable};
use crate::{
    Error, Gateway, Result,
    connectors::{body_of, describe},
    store,
    tenant::{SingleSignOn, Tenant},
};

const KEY: &str = "sso";
pub const CALLBACK: &str = "/sso/callback";

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// Kept in the session, which ties the provider's answer to the browser that asked.
#[derive(Serialize, Deserialize)]
struct Pending {
    tenant: Uuid,
    state: String,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    next: String,
}

fn failed(step: &'static str) -> impl Fn(&dyn std::error::Error) -> Error {
    move |error| {
        let cause = crate::error::root_cause(error);
        Error::Upstream(format!("Single sign-on failed while {step}: {}", countersign_domain::excerpt(&cause, 300)))
    }
}

impl Gateway {
    /// `None` switches it off. Without a secret, the stored one is kept for as long as the issuer stays the same.
    pub async fn set_single_sign_on(
        &self,
        admin: &Admin,
        provider: Option<SingleSignOn>,
        secret: Option<SecretString>,
    ) -> Result<()> {
        if let Some(provider) = &provider {
            if provider.client_id.is_empty() {
                return Err(Error::invalid("client_id", "Give the client id that the provider issued."));
            }
            self.discover(&provider.issuer).await.map_err(|error| Error::invalid("issuer", error.to_string()))?;
        }
        let mut work = self.change(admin).await?;
        let (tenant, issuer) =
            (work.tenant.clone(), provider.as_ref().map_or("", |provider| &provider.issuer).as_bytes());
        let secret = secret.or(tenant.secret(tenant.tenant, issuer).ok().flatten()).filter(|_| provider.is_some());
        work.set_secret(tenant.tenant, issuer, secret.as_ref().map(ExposeSecret::expose_secret)).await?;
        work.record(admin.actor, "sign_on.changed").with("provider", &provider);
        work.set_preferences(|preferences| preferences.single_sign_on = provider).await?;
        work.commit().await.map(drop)
    }

    /// Returns the provider's address to send the browser to.
    pub async fn begin_single_sign_on(&self, session: &Session, slug: &str, next: String) -> Result<String> {
        let unknown = || Error::invalid("tenant", "No team of that name has single sign-on.");
        let slug = crate::gateway::plain_name("tenant", slug).map_err(|_| unknown())?;
        let id = store::tenants::id_of(&mut *self.store.db().await?, &slug).await?;
        let tenant = self.tenant(id.ok_or_else(unknown)?).await?;
        let client = self.client_for(&tenant, tenant.preferences.single_sign_on.as_ref().ok_or_else(unknown)?).await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let (url, state, nonce) = request.add_scope(Scope::new("email".to_owned())).set_pkce_challenge(challenge).url();
        if !matches!(url.scheme(), "http" | "https") {
            return Err(unknown());
        }
        session
            .insert(KEY, Pending { tenant: tenant.tenant, state: state.into_secret(), nonce, verifier, next })
            .await
            .map_err(unavailable)?;
        Ok(url.into())
    }

    /// Returns the sign-in, and the page that was wanted.
    pub async fn finish_single_sign_on(
        &self,
        session: &Session,
        state: &str,
        code: String,
    ) -> Result<(SignIn, String)> {
        let stray = || {
            Error::Forbidden("This sign-in did not begin in this browser, or has run out. Sign in again.".to_owned())
        };
        let pending: Option<Pending> = session.remove(KEY).await.map_err(unavailable)?;
        let pending = pending.filter(|pending| pending.state == state).ok_or_else(stray)?;
        let tenant = self.tenant(pending.tenant).await?;
        let provider = tenant.preferences.single_sign_on.as_ref().ok_or_else(stray)?;
        let (client, http) = (self.client_for(&tenant, provider).await?, |request| self.clone().fetch(request));
        let exchange =
            client.exchange_code(AuthorizationCode::new(code)).map_err(|error| failed("asking for a token")(&error))?;
        let tokens = exchange
            .set_pkce_verifier(pending.verifier)
            .request_async(&http)
            .await
            .map_err(|error| failed("asking for a token")(&error))?;
        let id_token = tokens.id_token().ok_or_else(|| Error::Upstream("The provider gave no ID token.".to_owned()))?;
        let claims = id_token
            .claims(&client.id_token_verifier(), &pending.nonce)
            .map_err(|error| failed("checking the ID token")(&error))?;
        let (email, is_verified) = match claims.email() {
            Some(email) => (Some(email.to_string()), claims.email_verified()),
            None => {
                let request = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()));
                let request = request.map_err(|error| failed("asking for the address")(&error))?;
                let about: CoreUserInfoClaims =
                    request.request_async(&http).await.map_err(|error| failed("asking for the address")(&error))?;
                (about.email().map(|email| email.to_string()), about.email_verified())
            }
        };
        let email = email.filter(|_| is_verified.unwrap_or(provider.trusts_addresses));
        let email =
            email.ok_or_else(|| Error::Forbidden("The provider did not give a verified email address.".to_owned()))?;
        let grant = tenant.member_with(&email).ok_or_else(|| {
            Error::Forbidden(format!("{email} is not a member of {}. Ask an admin to add you.", tenant.slug))
        })?;
        Ok((SignIn::to_one(tenant.tenant, grant, "single sign-on"), pending.next))
    }

    async fn client_for(&self, tenant: &Tenant, provider: &SingleSignOn) -> Result<Client> {
        let secret = tenant
            .secret(tenant.tenant, provider.issuer.as_bytes())?
            .map(|secret| ClientSecret::new(secret.expose_secret().to_owned()));
        let client = CoreClient::from_provider_metadata(
            self.discover(&provider.issuer).await?,
            ClientId::new(provider.client_id.clone()),
            secret,
        );
        Ok(client.set_redirect_uri(RedirectUrl::new(self.settings.link(CALLBACK)).map_err(Error::internal)?))
    }

    async fn discover(&self, issuer: &str) -> Result<CoreProviderMetadata> {
        let step = failed("reading the provider's configuration");
        let (issuer, http) =
            (IssuerUrl::new(issuer.to_owned()).map_err(|error| step(&error))?, |request| self.clone().fetch(request));
        CoreProviderMetadata::discover_async(issuer, &http).await.map_err(|error| step(&error))
    }

    /// Every address that the provider names passes the guard too.
    async fn fetch(self, request: HttpRequest) -> Result<HttpResponse> {
        let (parts, body) = request.into_parts();
        let request = self
            .connectors
            .guard
            .request(Purpose::Connection, parts.method, &parts.uri.to_string())
            .map_err(Error::Upstream)?;
        let sent = request.headers(parts.headers).body(body).timeout(Duration::from_secs(20)).send().await;
        let answer = sent.map_err(|error| Error::Upstream(describe(error)))?;
        let mut response = HttpResponse::default();
        (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
        *response.body_mut() = body_of(answer, 1 << 20).await.map_err(Error::Upstream)?;
        Ok(response)
    }
}

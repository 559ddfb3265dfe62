//! Server functions for admins.

pub mod agents;
pub mod connections;
pub mod members;
pub mod policy;
pub mod tenant;
pub mod webhooks;

use secrecy::SecretString;

use crate::{failure::Failure, pages::settings::Manager};

async fn manager() -> Result<Manager, Failure> {
    super::viewer().await?.try_into()
}

/// A secret's field is left blank to keep the stored one.
fn if_given(typed: String) -> Option<SecretString> {
    (!typed.is_empty()).then(|| typed.into())
}

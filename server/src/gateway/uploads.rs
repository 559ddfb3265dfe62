//! Files that an agent's own code sends ahead, so that they never pass through a model.

use std::collections::HashMap;

use axum::body::Bytes;
use countersign_domain::{Timestamp, authority::Scope, email::LARGEST_MAIL, quota::MINUTE};
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Gateway;
use crate::{
    Error, Result,
    auth::Agent,
    store::{self, chunks::CHUNK},
};

const MOST_HELD: i64 = 5 << 30;

#[derive(Serialize, ToSchema)]
pub struct Upload {
    /// Give this as `upload_id`.
    pub id: Uuid,
    pub size: usize,
    pub sha256: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

impl Gateway {
    /// Stores the file piece by piece, and holds no connection while it waits for the next.
    pub async fn upload(
        &self,
        agent: &Agent,
        stated_size: Option<usize>,
        mut body: impl Stream<Item = Result<Bytes>> + Unpin,
    ) -> Result<Upload> {
        agent.require(Scope::Propose)?;
        let (tenant, id, reserved) = (agent.tenant.tenant, Uuid::now_v7(), stated_size.unwrap_or(LARGEST_MAIL));
        let too_large = || Error::TooLarge(format!("Keep a file to 25 MB ({LARGEST_MAIL} bytes)."));
        if reserved > LARGEST_MAIL {
            return Err(too_large());
        }
        let expires_at =
            store::uploads::begin(&mut *self.store.db().await?, tenant, agent.id, id, reserved as i64, MOST_HELD)
                .await?;
        let message = "This agent holds 5 GB of uploads, which is the limit. Each expires after 24 hours.".to_owned();
        let expires_at = expires_at.ok_or(Error::TooMany { message, retry_after: MINUTE * 60 })?;
        let (mut hasher, mut size, mut position, mut waiting) = (Sha256::new(), 0, 0, Vec::new());
        loop {
            let piece = body.next().await.transpose()?;
            waiting.extend(piece.iter().flatten());
            if size + waiting.len() > reserved {
                return Err(too_large());
            }
            if waiting.len() >= CHUNK || (piece.is_none() && !waiting.is_empty()) {
                if !store::uploads::append(&mut *self.store.db().await?, tenant, id, position, &waiting).await? {
                    return self.give_up_upload(tenant, id).await;
                }
                hasher.update(&waiting);
                (size, position) = (size + waiting.len(), position + 1);
                waiting.clear();
            }
            if piece.is_none() {
                break;
            }
        }
        if size == 0 {
            return Err(Error::invalid("body", "Send the file's bytes as the request body."));
        }
        if !store::uploads::complete(&mut *self.store.db().await?, tenant, id, size as i64).await? {
            return self.give_up_upload(tenant, id).await;
        }
        Ok(Upload { id, size, sha256: hex::encode(hasher.finalize()), expires_at })
    }

    /// Whoever deleted the upload may have missed its latest piece.
    async fn give_up_upload(&self, tenant: Uuid, id: Uuid) -> Result<Upload> {
        store::erasure::delete_upload(&mut *self.store.db().await?, tenant, id).await?;
        Err(Error::conflict("The upload was erased while it arrived, or took over an hour. Send it again."))
    }

    pub(super) async fn load_uploads(&self, agent: &Agent, ids: &[Uuid]) -> Result<HashMap<Uuid, Vec<u8>>> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let mut db = self.store.db().await?;
        let (ids, sizes): (Vec<_>, Vec<_>) =
            store::uploads::usable(&mut db, agent.tenant.tenant, agent.id, ids).await?.into_iter().unzip();
        if sizes.iter().sum::<i64>() > LARGEST_MAIL as i64 {
            return Err(Error::invalid("arguments", "The uploads come to more than 25 MB together."));
        }
        store::chunks::load(&mut db, agent.tenant.tenant, &ids).await
    }
}

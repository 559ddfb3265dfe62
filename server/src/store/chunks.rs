use std::collections::HashMap;

use futures_util::TryStreamExt;
use sqlx::query;
use uuid::Uuid;

use super::{Db, column};
use crate::Result;

pub const CHUNK: usize = 256 << 10;

pub struct Chunk<'a> {
    pub owner: Uuid,
    pub position: i32,
    pub bytes: &'a [u8],
}

pub fn split(owner: Uuid, bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    (0..).zip(bytes.chunks(CHUNK)).map(move |(position, bytes)| Chunk { owner, position, bytes })
}

/// Writes small chunks together, and about one full chunk to a statement.
pub async fn insert(db: &mut Db, tenant: Uuid, mut chunks: &[Chunk<'_>]) -> Result<()> {
    while !chunks.is_empty() {
        let mut size = 0;
        let count = chunks
            .iter()
            .take_while(|chunk| {
                let before = size;
                size += chunk.bytes.len();
                before < CHUNK
            })
            .count();
        let (batch, rest) = chunks.split_at(count);
        query!(
            "insert into chunks select $1, * from unnest($2::uuid[], $3::int[], $4::bytea[])",
            tenant,
            &column(batch, |chunk| chunk.owner),
            &column(batch, |chunk| chunk.position),
            column(batch, |chunk| chunk.bytes) as _
        )
        .execute(&mut *db)
        .await?;
        chunks = rest;
    }
    Ok(())
}

pub async fn load(db: &mut Db, tenant: Uuid, owners: &[Uuid]) -> Result<HashMap<Uuid, Vec<u8>>> {
    if owners.is_empty() {
        return Ok(HashMap::new());
    }
    let mut rows = query!(
        r#"select c.owner_id, c.bytes, c.size as "size!" from (select distinct * from unnest($2::uuid[])) wanted (id),
           lateral (select *, sum(length(bytes)) over () as size from chunks
                    where tenant_id = $1 and owner_id = wanted.id order by position) c"#,
        tenant,
        owners
    )
    .fetch(db);
    let mut whole = HashMap::<_, Vec<u8>>::new();
    while let Some(row) = rows.try_next().await? {
        whole.entry(row.owner_id).or_insert_with(|| Vec::with_capacity(row.size as usize)).extend(row.bytes);
    }
    Ok(whole)
}

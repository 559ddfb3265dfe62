//! Remembers the latest claim outside the database. A database that lacks that claim has been put back in time.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::Path,
};

use countersign_domain::Timestamp;
use uuid::Uuid;

use crate::OpenError;

#[derive(Clone, Copy)]
pub struct Mark {
    pub tenant: Uuid,
    pub proposal: Uuid,
    pub at: Timestamp,
}

/// Nodes may share the file: any committed claim will do, and a record this small is written whole.
pub struct SendMark(File);

impl SendMark {
    pub fn open(data_dir: &Path, installation: Uuid) -> Result<Self, OpenError> {
        let path = data_dir.join(format!("last-claim-{installation}"));
        let file = fs::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
        file.map(Self).map_err(|error| OpenError::File(path, error))
    }

    pub fn write(&self, mark: Mark) -> std::io::Result<()> {
        let micros = mark.at.timestamp_micros().to_be_bytes();
        self.0.write_all_at(&[mark.tenant.as_bytes().as_slice(), mark.proposal.as_bytes(), &micros].concat(), 0)
    }

    pub fn read(&self) -> Option<Mark> {
        let mut record = [0; 40];
        self.0.read_exact_at(&mut record, 0).ok()?;
        Some(Mark {
            tenant: Uuid::from_slice(&record[..16]).ok()?,
            proposal: Uuid::from_slice(&record[16..32]).ok()?,
            at: Timestamp::from_timestamp_micros(i64::from_be_bytes(*record.last_chunk()?))?,
        })
    }
}

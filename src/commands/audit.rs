use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use countersign_domain::audit::{self, Checkpoint, Signed, Verifier};
use countersign_server::Gateway;
use futures_util::TryStreamExt;
use uuid::Uuid;

use super::{InTenant, print, progress};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Print the public key that verifies exports and bundles
    Key,
    /// Print a tenant's trail as JSON Lines, sealed up to now
    Export(InTenant),
    /// Print the signed evidence on one proposal
    Bundle {
        #[command(flatten)]
        place: InTenant,
        proposal: Uuid,
    },
    /// Check an export or a bundle. This needs no database
    Verify(Verify),
}

#[derive(Args)]
pub struct Verify {
    file: PathBuf,
    #[arg(long, value_name = "KEY")]
    public_key: String,
    /// An earlier export, or just its last line, that this one must continue
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl Command {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Key => print(gateway.audit_key().await?),
            Self::Bundle { place, proposal } => {
                print(gateway.bundle(&place.admin(gateway).await?.into(), proposal).await?.trim_end())
            }
            Self::Verify(verify) => verify.run(),
            Self::Export(place) => {
                let (total, pieces) = gateway.export(&place.admin(gateway).await?.into()).await?;
                let (mut pieces, bar) = (std::pin::pin!(pieces), progress(Some(total.cast_unsigned())));
                while let Some(piece) = pieces.try_next().await? {
                    io::stdout().write_all(piece.as_bytes())?;
                    bar.inc(piece.lines().count() as u64);
                }
                Ok(())
            }
        }
    }
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
}

impl Verify {
    pub fn run(&self) -> Result<()> {
        let key = audit::public_key(&self.public_key).map_err(|fix| anyhow!("that is not a public key: {fix}"))?;
        let earlier = self.checkpoint.as_deref().map(|path| {
            let last =
                BufReader::new(open(path)?).lines().map_while(Result::ok).filter(|line| !line.trim().is_empty()).last();
            // It may be signed by a key that has been rotated out. It is the caller's own, so it is taken as it is.
            let checkpoint = last
                .and_then(|line| Checkpoint::read(line.trim_matches(['\u{feff}', ' ', '\r']), &key))
                .map(|(checkpoint, _)| checkpoint);
            checkpoint
                .ok_or_else(|| anyhow!("{} does not end with a checkpoint. Name an earlier export", path.display()))
        });
        let (file, mut verifier) = (open(&self.file)?, Verifier::new(key, earlier.transpose()?));
        let failed = |fault| anyhow!("{} does not verify: {fault}", self.file.display());
        for line in
            BufReader::with_capacity(1 << 20, progress(Some(file.metadata()?.len())).wrap_read(file)).split(b'\n')
        {
            verifier.feed(&String::from_utf8_lossy(&line?)).map_err(failed)?;
        }
        print(verifier.finish().map_err(failed)?)
    }
}

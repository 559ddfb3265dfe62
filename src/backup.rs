//! Backs up the private database together with its keys, and brings both back.

use std::{
    fs::{self, File},
    os::unix::fs::DirBuilderExt,
    path::Path,
    process::Command,
};

use anyhow::{Result, anyhow, bail, ensure};

use crate::{installation::Installation, postgres::PrivatePostgres};

const DUMP: &str = "database.dump";
const NOT_PRIVATE: &str =
    "DATABASE_URL is set. Use that PostgreSQL's own tools, and copy the keys folder beside its backups";

pub async fn backup(installation: &Installation, into: &Path) -> Result<()> {
    let folder = installation.folder()?;
    ensure!(installation.uses_private_database(), NOT_PRIVATE);
    installation.check_exists()?;
    installation
        .with(async |opened| {
            private_folder(into).map_err(|error| {
                anyhow!("cannot make {}: {error}. Name a folder that does not exist yet", into.display())
            })?;
            let (unfinished, postgres) =
                (into.join("unfinished.dump"), opened.postgres.as_ref().ok_or_else(|| anyhow!(NOT_PRIVATE))?);
            run(postgres.command("pg_dump").arg("--format=custom").stdout(File::create(&unfinished)?))?;
            // After the dump, so that they include any key that the dump needs.
            copy_keys(&folder, into)?;
            File::open(&unfinished)?.sync_all()?;
            fs::rename(unfinished, into.join(DUMP))?;
            Ok(File::open(into)?.sync_all()?)
        })
        .await
}

pub async fn restore(installation: &Installation, from: &Path) -> Result<()> {
    ensure!(installation.uses_private_database(), NOT_PRIVATE);
    let dump =
        File::open(from.join(DUMP)).map_err(|error| anyhow!("{} is not a finished backup: {error}", from.display()))?;
    let folder = installation.make_folder()?;
    ensure!(
        !PrivatePostgres::exists_in(&folder) && !folder.join("keys").exists(),
        "{} is in use. Move it aside, or name a new --data-dir",
        folder.display()
    );
    copy_keys(from, &folder)?;
    let postgres = PrivatePostgres::start(&folder, None).await?;
    let options = ["--single-transaction", "--no-owner", "--dbname=postgres"];
    if let Err(error) = run(postgres.command("pg_restore").args(options).stdin(dump)) {
        // What is left would pass for a new, healthy installation.
        drop(postgres);
        ["postgres", "keys"].iter().try_for_each(|made| fs::remove_dir_all(folder.join(made)))?;
        bail!("the backup cannot be read, so nothing was restored. {error}");
    }
    // Opening it notices the restore, and holds what was unfinished.
    installation.with(async |_| Ok(())).await
}

fn private_folder(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::DirBuilder::new().mode(0o700).create(path)
}

fn copy_keys(from: &Path, to: &Path) -> Result<()> {
    let (keys, copies) = (
        fs::read_dir(from.join("keys"))
            .map_err(|error| anyhow!("cannot read the keys in {}: {error}", from.display()))?,
        to.join("keys"),
    );
    private_folder(&copies)?;
    for key in keys {
        let key = key?;
        fs::copy(key.path(), copies.join(key.file_name()))?;
        File::open(copies.join(key.file_name()))?.sync_all()?;
    }
    Ok(File::open(copies)?.sync_all()?)
}

pub fn run(command: &mut Command) -> Result<()> {
    let output =
        command.output().map_err(|error| anyhow!("cannot run {}: {error}", command.get_program().display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

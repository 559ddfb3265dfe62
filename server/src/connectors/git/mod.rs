//! Commits to a git remote. The branch and the tag move together, and only from the commit that was reviewed.

mod scratch;

use std::{collections::HashMap, time::SystemTime};

use countersign_domain::{
    Timestamp,
    email::LARGEST_MAIL,
    operation::commit::{Base, Commit, Content, OldFile, folders_of},
    outcome::Outcome,
};
use scratch::{Refs, Scratch};
use serde_json::{Value, json};

use super::{Connectors, Reach, Trouble};
use crate::claimed::Claimed;

impl Connectors {
    pub(super) async fn test_remote(&self, reach: Reach<'_>) -> Result<String, Trouble> {
        let default = Scratch::open(self, reach).await?.refs().await?.default_branch()?.to_owned();
        Ok(format!(
            "Connected and read the remote, whose default branch is {default}. Whether it may push shows only at a push."
        ))
    }

    pub(super) async fn read_remote(&self, reach: Reach<'_>, asked: &Commit) -> Result<Base, Trouble> {
        let scratch = Scratch::open(self, reach).await?;
        let refs = scratch.refs().await?;
        let default = refs.default_branch()?;
        let branch = asked.branch.clone().unwrap_or_else(|| default.to_owned());
        if asked.version.is_none() && branch.eq_ignore_ascii_case(default) {
            return Err(Trouble::Refused(
                "arguments.branch",
                format!("An edit never reaches the default branch, {default}. Name a task branch."),
            ));
        }
        if asked.version.as_ref().is_some_and(|version| refs.tag(version).is_some()) {
            return Err(Trouble::Refused("arguments.version", "This version has been published already.".to_owned()));
        }
        let starts_from = refs.branch(&branch).is_none().then(|| default.to_owned());
        let parent = scratch.fetch(starts_from.as_ref().unwrap_or(&branch), true).await?;
        let old_files = old_files(&scratch, &parent, asked).await?;
        let is_same = |(file, old): (&countersign_domain::operation::commit::File, &Option<OldFile>)| {
            old.as_ref()
                .and_then(|old| old.text.as_ref())
                .is_some_and(|old| matches!(&file.content, Content::Text(new) if new == old))
        };
        if asked.version.is_none() && asked.files.iter().zip(&old_files).all(is_same) {
            return Err(Trouble::Refused("arguments.files", "The files read like this already.".to_owned()));
        }
        Ok(Base { branch, parent, starts_from, old_files, date: Timestamp::from(SystemTime::now()).timestamp() })
    }

    /// Every try builds the same commit, so a push that lands late is recognised, and can never land twice.
    pub(super) async fn push(
        &self,
        reach: Reach<'_>,
        asked: &Commit,
        base: &Base,
        claimed: &Claimed,
    ) -> Result<Value, Outcome> {
        let scratch = Scratch::open(self, reach).await?;
        let refs = scratch.refs().await?;
        if !is_as_reviewed(&refs, asked, base)
            || scratch.fetch(base.starts_from.as_ref().unwrap_or(&base.branch), true).await? != base.parent
        {
            // Only an earlier try can have put our commit there.
            return if claimed.ticket.follows_uncertainty {
                self.ask_remote(reach, asked, base, claimed).await
            } else {
                Err(moved(base))
            };
        }
        let commit = scratch.commit(asked, base, claimed.proposal).await?;
        claimed.lease().check()?;
        let expected = if base.starts_from.is_some() { "" } else { &base.parent };
        let moves = [(format!("refs/heads/{}", base.branch), expected)]
            .into_iter()
            .chain(asked.version.iter().map(|version| (format!("refs/tags/{version}"), "")));
        match scratch.push(&commit, moves.collect()).await {
            Ok(()) => Ok(published(asked, base, &commit)),
            Err(Outcome::Refused(words))
                if scratch.refs().await.is_ok_and(|refs| is_as_reviewed(&refs, asked, base)) =>
            {
                Err(Outcome::Refused(words))
            }
            Err(Outcome::Refused(_)) => self.ask_remote(reach, asked, base, claimed).await,
            Err(other) => Err(other),
        }
    }

    pub(super) async fn ask_remote(
        &self,
        reach: Reach<'_>,
        asked: &Commit,
        base: &Base,
        claimed: &Claimed,
    ) -> Result<Value, Outcome> {
        let scratch = Scratch::open(self, reach).await?;
        let refs = scratch.refs().await?;
        // This proves nothing: the push may still be in one of the remote's hooks.
        if is_as_reviewed(&refs, asked, base) {
            return Err(Outcome::not_now(format!("{} is still where it was reviewed.", base.branch)));
        }
        refs.branch(&base.branch).ok_or_else(|| moved(base))?;
        let tip = scratch.fetch(&base.branch, false).await?;
        match scratch.commit(asked, base, claimed.proposal).await {
            Ok(commit) if scratch.is_ancestor(&commit, &tip).await => Ok(published(asked, base, &commit)),
            _ => Err(moved(base)),
        }
    }
}

fn is_as_reviewed(refs: &Refs, asked: &Commit, base: &Base) -> bool {
    let is_at_parent = refs.branch(base.starts_from.as_ref().unwrap_or(&base.branch)) == Some(&base.parent);
    let is_free = match &asked.version {
        Some(version) => refs.tag(version).is_none(),
        None => refs.default_branch().is_ok_and(|default| default != base.branch),
    };
    is_at_parent && is_free && (base.starts_from.is_none() || refs.branch(&base.branch).is_none())
}

fn moved(base: &Base) -> Outcome {
    Outcome::target_changed(format!("The remote has moved since {} was reviewed at {}.", base.branch, base.parent))
}

fn published(asked: &Commit, base: &Base, commit: &str) -> Value {
    json!({"branch": base.branch, "tag": asked.version, "revision_before": base.parent, "revision_after": commit})
}

async fn old_files(scratch: &Scratch, parent: &str, asked: &Commit) -> Result<Vec<Option<OldFile>>, Trouble> {
    let listing = String::from_utf8_lossy(
        &scratch
            .run(
                &["ls-tree", "-r", "-t", "-z", "--format=%(objectmode) %(objectname) %(objectsize) %(path)", parent],
                &[],
            )
            .await?,
    )
    .into_owned();
    let entries: HashMap<_, _> = listing
        .split('\0')
        .filter_map(|line| <[&str; 4]>::try_from(line.splitn(4, ' ').collect::<Vec<_>>()).ok())
        .map(|[mode, id, size, path]| (path, (mode, id, size)))
        .collect();
    let (mut found, mut room) = (Vec::new(), LARGEST_MAIL);
    for file in &asked.files {
        let is_blocked =
            folders_of(&file.path).any(|folder| entries.get(folder).is_some_and(|(mode, ..)| *mode != "040000"));
        let entry = entries.get(file.path.as_str());
        if is_blocked || entry.is_some_and(|(mode, ..)| !mode.starts_with("100")) {
            return Err(Trouble::Refused(
                "arguments.files",
                format!("{} is a folder or a link, or lies under a file or a link.", file.path),
            ));
        }
        found.push(match entry {
            Some(&(mode, id, size)) => {
                room = room.checked_sub(size.parse().unwrap_or(usize::MAX)).ok_or_else(|| {
                    Trouble::Refused("arguments.files", "The files to be replaced hold more than 25 MB.".to_owned())
                })?;
                let text = if let Content::Text(text) = Content::of(scratch.run(&["cat-file", "blob", id], &[]).await?)
                {
                    Some(text)
                } else {
                    None
                };
                Some(OldFile { mode: mode.to_owned(), text })
            }
            None => None,
        });
    }
    Ok(found)
}

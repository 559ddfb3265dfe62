//! A commit to a git remote: a release, or an edit on a task branch.

use std::collections::{BTreeSet, HashMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    email::LARGEST_MAIL,
    input::{Faults, Field, Object},
    proposal::Kind,
    service::Service,
    warnings::invisible,
};

const MOST_FILES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// Only a release has one. It becomes a tag.
    pub version: Option<String>,
    pub branch: Option<String>,
    pub files: Vec<File>,
    /// As the agent states them.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    Base64(String),
    /// Only until the request has been read.
    Upload(Uuid),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub status: String,
    pub url: Option<String>,
}

/// The remote as it was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    pub branch: String,
    /// The commit that the new one follows.
    pub parent: String,
    /// Where the branch does not exist yet, the one that it starts from.
    pub starts_from: Option<String>,
    /// For each file, what stands at its path.
    pub old_files: Vec<Option<OldFile>>,
    /// The commit's date, in seconds. With it fixed, every attempt builds the same commit.
    pub date: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OldFile {
    pub mode: String,
    /// `None` if it is not text.
    pub text: Option<String>,
}

impl Content {
    pub fn of(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Self::Text(text),
            Ok(text) => Self::Base64(BASE64_STANDARD.encode(text)),
            Err(error) => Self::Base64(BASE64_STANDARD.encode(error.as_bytes())),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Base64(encoded) => BASE64_STANDARD.decode(encoded).unwrap_or_default(),
            Self::Upload(_) => Vec::new(),
        }
    }
}

impl Check {
    /// Anything that is not plainly a pass is shown as a failure.
    pub fn has_passed(&self) -> bool {
        ["pass", "passed", "passing", "success", "succeeded", "ok", "green"]
            .contains(&self.status.to_lowercase().as_str())
    }
}

impl Commit {
    pub(super) fn read(kind: Kind, object: &mut Object, service: &Service, faults: &mut Faults) -> Option<Self> {
        let is_release = kind == Kind::ReleasePublish;
        let version = is_release.then(|| object.require("version", "Give a version such as 2.4.1.", faults)).flatten();
        let branch =
            if is_release { object.take("branch") } else { object.require("branch", "Name a task branch.", faults) };
        let [version, branch] = [version, branch].map(|field| read_ref(field?, faults));
        let files = object
            .require("files", "Give each file's path and text.", faults)
            .map_or(Vec::new(), |list| list.items(MOST_FILES, faults));
        let files: Vec<_> = files.into_iter().filter_map(|field| read_file(field, service, faults)).collect();
        let paths: BTreeSet<_> = files.iter().map(|file| file.path.as_str()).collect();
        if paths.len() < files.len() || paths.iter().any(|path| folders_of(path).any(|folder| paths.contains(folder))) {
            faults.add("arguments.files", "Name each path once, and none as both a file and a folder.");
        }
        let checks = object.take("checks").map_or(Vec::new(), |list| list.items(100, faults));
        let checks = checks.into_iter().filter_map(|field| read_check(field, faults)).collect();
        (version.is_some() == is_release).then_some(Self { version, branch, files, checks })
    }

    pub(super) fn uploads(&self) -> impl Iterator<Item = Uuid> {
        self.files.iter().filter_map(|file| if let Content::Upload(id) = file.content { Some(id) } else { None })
    }

    pub(super) fn finish(&mut self, mut uploads: HashMap<Uuid, Vec<u8>>, faults: &mut Faults) {
        for file in &mut self.files {
            if let Content::Upload(id) = file.content {
                let bytes = uploads
                    .remove(&id)
                    .ok_or_else(|| format!("The upload for {} does not exist, or has expired.", file.path));
                file.content = Content::of(faults.keep("arguments.files", bytes).unwrap_or_default());
            }
        }
        if (self.files.is_empty() && faults.within("arguments.files").next().is_none())
            || self.files.iter().map(|file| file.content.bytes().len()).sum::<usize>() > LARGEST_MAIL
        {
            faults.add("arguments.files", "Give at least one file, and at most 25 MB in all.");
        }
    }
}

/// `a/b/c` is in `a` and `a/b`.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// A narrow part of what git allows in a branch or tag name.
fn read_ref(field: Field, faults: &mut Faults) -> Option<String> {
    let path = field.path.clone();
    let name = field.line(200, faults)?.trim_start_matches("refs/heads/").to_owned();
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric()) && !part.ends_with('.') && !part.ends_with(".lock")
    };
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+/".contains(c)) && !name.contains("..");
    let is_valid = is_plain && name.split('/').all(is_part) && name != "HEAD" && !name.starts_with("refs/");
    faults.keep(
        &path,
        is_valid
            .then_some(name)
            .ok_or_else(|| "Use letters, digits and . _ - + /, starting with a letter or digit.".to_owned()),
    )
}

fn read_file(field: Field, service: &Service, faults: &mut Faults) -> Option<File> {
    let (place, mut object) = (field.path.clone(), field.object("path and text", faults)?);
    let path = object
        .require("path", "Give the file's path in the repository.", faults)
        .and_then(|field| field.line(1000, faults));
    let (upload, text) = (object.take("upload_id"), object.take_exact("text"));
    let content = match (text.filter(|text| upload.is_none() || text.value != ""), upload) {
        (Some(text), None) => text.verbatim(faults).map(|text| Content::of(text.into_bytes())),
        (None, Some(id)) => id.line(100, faults).map(|id| Content::Upload(id.parse().unwrap_or_default())),
        _ => faults.keep(&place, Err("Give exactly one of text and upload_id.".to_owned())),
    };
    object.finish(faults);
    let path = path?.trim_start_matches("./").to_owned();
    let is_part = |part: &str| {
        !part.trim_matches(['.', ' ']).is_empty()
            && ![".git", "git~1"].contains(&part.trim_end_matches(['.', ' ']).to_lowercase().as_str())
    };
    let is_plain =
        path.split('/').all(is_part) && !path.contains(['\\', '"', ':']) && !path.contains(invisible::takes_no_space);
    let checked = if is_plain {
        service.check_allows(&path)
    } else {
        Err("Give a plain relative path, without .. or .git.".to_owned())
    };
    faults.keep(&format!("{place}.path"), checked)?;
    Some(File { path, content: content? })
}

fn read_check(field: Field, faults: &mut Faults) -> Option<Check> {
    let mut object = field.object("name and status", faults)?;
    let [name, status] = ["name", "status"]
        .map(|key| object.require(key, "Give each check a name and a status.", faults)?.line(200, faults));
    let url = object.take("url").and_then(|field| field.web_address(faults));
    object.finish(faults);
    Some(Check { name: name?, status: status?, url })
}

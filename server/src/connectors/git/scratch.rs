//! Runs git in a throw-away bare repository, with none of the operator's configuration.

use std::{
    collections::HashMap,
    process::{Output, Stdio},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_domain::{
    excerpt,
    network::Purpose,
    operation::commit::{Base, Commit},
    outcome::Outcome,
};
use secrecy::ExposeSecret;
use tokio::{io::AsyncWriteExt, process::Command};
use url::Url;
use uuid::Uuid;

use crate::connectors::{Connectors, Reach, Trouble};

pub struct Scratch {
    folder: tempfile::TempDir,
    remote: String,
    config: Vec<(String, String)>,
    timeout: Duration,
}

pub struct Refs {
    default: Option<String>,
    commits: HashMap<String, String>,
}

impl Refs {
    pub fn default_branch(&self) -> Result<&str, Trouble> {
        let default = self.default.as_deref().filter(|name| self.branch(name).is_some());
        default.ok_or_else(|| {
            Trouble::Forbidden("The remote has no default branch. Push a first commit to it.".to_owned())
        })
    }

    pub fn branch(&self, name: &str) -> Option<&String> {
        self.commits.get(&format!("refs/heads/{name}"))
    }

    pub fn tag(&self, name: &str) -> Option<&String> {
        self.commits.get(&format!("refs/tags/{name}"))
    }
}

fn words_of(output: &[u8]) -> String {
    excerpt(String::from_utf8_lossy(output).trim(), 1000)
}

impl Scratch {
    pub async fn open(connectors: &Connectors, reach: Reach<'_>) -> Result<Self, Trouble> {
        let mut url = Url::parse(&reach.service.url).map_err(|error| Trouble::Forbidden(error.to_string()))?;
        let fixed = [
            ("protocol.allow", "never"),
            ("http.followRedirects", "false"),
            ("gc.auto", "0"),
            ("maintenance.auto", "false"),
        ];
        let mut config: Vec<_> = fixed.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        config.push((format!("protocol.{}.allow", url.scheme()), "always".to_owned()));
        if let Some((host, port)) = url.host_str().zip(url.port_or_known_default()) {
            let addresses =
                connectors.guard.addresses(Purpose::Connection, host, port, url.scheme() == "https").await?;
            let listed: Vec<_> = addresses
                .iter()
                .map(|address| if address.is_ipv6() { format!("[{}]", address.ip()) } else { address.ip().to_string() })
                .collect();
            config.extend(
                url.domain().map(|_| ("http.curloptResolve".to_owned(), format!("{host}:{port}:{}", listed.join(",")))),
            );
        }
        if let Some(secret) = reach.secret {
            let user = percent_encoding::percent_decode_str(url.username()).decode_utf8_lossy();
            let login = format!("{}:{}", if user.is_empty() { "git" } else { &user }, secret.expose_secret());
            config.push((
                "http.extraHeader".to_owned(),
                format!("Authorization: Basic {}", BASE64_STANDARD.encode(login)),
            ));
        }
        let _ = url.set_username("");
        let folder = tempfile::tempdir()
            .map_err(|error| Trouble::Unreachable(format!("No scratch folder could be made: {error}")))?;
        let scratch = Self { folder, remote: url.into(), config, timeout: connectors.timeout };
        // Older versions would look the host up again, past the address guard.
        let version = words_of(&scratch.run(&["version"], &[]).await?);
        if version.split([' ', '.']).flat_map(str::parse::<u32>).take(2).lt([2, 37]) {
            return Err(Trouble::Forbidden(format!(
                "Git connections need git 2.37 or later, and this server has {version}."
            )));
        }
        scratch.run(&["init", "--bare", "--quiet", "--template="], &[]).await?;
        Ok(scratch)
    }

    async fn output(&self, arguments: &[&str], input: &[u8]) -> std::io::Result<Output> {
        let mut git = Command::new("git");
        let kept = ["PATH", "GIT_SSL_CAINFO"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        git.args(arguments).current_dir(&self.folder).env_clear().envs(kept).env("GIT_DIR", self.folder.path());
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_CONFIG_COUNT", self.config.len().to_string());
        for (at, (key, value)) in self.config.iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{at}"), key).env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        let mut child = git
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let stdin = child.stdin.take();
        // If git stops reading, its exit status says why.
        let feed = async {
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(input).await;
            }
        };
        tokio::time::timeout(self.timeout, async { tokio::join!(feed, child.wait_with_output()).1 }).await?
    }

    pub async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Trouble> {
        let failed = |why: String| Trouble::Unreachable(format!("git {} failed: {why}", arguments[0]));
        let output = self.output(arguments, input).await.map_err(|error| failed(error.to_string()))?;
        if output.status.success() { Ok(output.stdout) } else { Err(failed(words_of(&output.stderr))) }
    }

    pub async fn refs(&self) -> Result<Refs, Trouble> {
        let listing =
            self.run(&["ls-remote", "--symref", &self.remote, "HEAD", "refs/heads/*", "refs/tags/*"], &[]).await?;
        let mut refs = Refs { default: None, commits: HashMap::new() };
        for (value, name) in String::from_utf8_lossy(&listing).lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: refs/heads/") {
                Some(branch) if name == "HEAD" => refs.default = Some(branch.to_owned()),
                Some(_) => {}
                None => drop(refs.commits.insert(name.to_owned(), value.to_owned())),
            }
        }
        Ok(refs)
    }

    /// Returns the branch's latest commit.
    pub async fn fetch(&self, branch: &str, only_latest: bool) -> Result<String, Trouble> {
        let depth = if only_latest { "--depth=1" } else { "--quiet" };
        self.run(
            &["fetch", "--quiet", "--no-tags", depth, &self.remote, &format!("+refs/heads/{branch}:refs/fetched")],
            &[],
        )
        .await?;
        Ok(words_of(&self.run(&["rev-parse", "refs/fetched"], &[]).await?))
    }

    pub async fn commit(&self, asked: &Commit, base: &Base, proposal: Uuid) -> Result<String, Trouble> {
        let subject = asked.version.as_ref().map_or_else(
            || format!("Edit {}", countersign_domain::counted(asked.files.len(), "file")),
            |version| format!("Release {version}"),
        );
        let data = |bytes: &[u8]| [format!("data {}\n", bytes.len()).as_bytes(), bytes, b"\n"].concat();
        let mut stream =
            format!("commit refs/built\ncommitter Countersign <countersign@localhost> {} +0000\n", base.date)
                .into_bytes();
        stream.extend(data(format!("{subject}\n\nCountersign-Proposal: {proposal}\n").as_bytes()));
        stream.extend(format!("from {}\n", base.parent).bytes());
        for (file, old) in asked.files.iter().zip(&base.old_files) {
            stream.extend(
                format!("M {} inline \"{}\"\n", old.as_ref().map_or("100644", |old| &old.mode), file.path).bytes(),
            );
            stream.extend(data(&file.content.bytes()));
        }
        self.run(&["fast-import", "--quiet"], &stream).await?;
        Ok(words_of(&self.run(&["rev-parse", "refs/built"], &[]).await?))
    }

    pub async fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", commit, of], &[]).await.is_ok()
    }

    /// Moves every ref to `commit` or none. Each comes with the commit that it must be at, or nothing if it must be new.
    pub async fn push(&self, commit: &str, moves: Vec<(String, &str)>) -> Result<(), Outcome> {
        let leases = moves.iter().map(|(name, expected)| format!("--force-with-lease={name}:{expected}"));
        let rest: Vec<_> = leases
            .chain([self.remote.clone()])
            .chain(moves.iter().map(|(name, _)| format!("{commit}:{name}")))
            .collect();
        let arguments: Vec<_> =
            ["push", "--atomic", "--porcelain"].into_iter().chain(rest.iter().map(String::as_str)).collect();
        let output = self
            .output(&arguments, &[])
            .await
            .map_err(|error| Outcome::no_answer(format!("The push was not confirmed: {error}")))?;
        let (report, errors) = (words_of(&output.stdout), words_of(&output.stderr));
        let never_began =
            ["returned error: 401", "returned error: 403", "could not read Username", "does not support --atomic"]
                .iter()
                .any(|sign| errors.contains(sign));
        match output.status.success() {
            true => Ok(()),
            false if report.contains("rejected]") || never_began => {
                Err(Outcome::Refused(format!("The remote refused the push. {errors}")))
            }
            false => Err(Outcome::no_answer(format!("The push was not confirmed: {errors}"))),
        }
    }
}

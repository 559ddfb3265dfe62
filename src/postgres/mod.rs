//! The private PostgreSQL. The first process that needs it starts it, and the last to leave stops it.

mod binaries;

use std::{
    fs::{self, File},
    os::unix::{
        fs::{DirBuilderExt, MetadataExt},
        net::UnixStream,
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, anyhow, bail};
use nix::unistd::{User, geteuid};

const USUAL_PORT: u16 = 5432;
/// `sun_path` holds 104 bytes on macOS and 108 on Linux.
const LONGEST_SOCKET_PATH: usize = 103;
const SETTINGS: &str = "listen_addresses = ''\nfsync = on\nsynchronous_commit = on\nshared_buffers = 256MB\n\
    max_wal_size = 4GB\nlog_min_error_statement = panic\nlog_error_verbosity = terse\nlog_checkpoints = off\n";

pub struct PrivatePostgres {
    data_dir: PathBuf,
    /// Only its owner can enter it, which is what guards the socket inside.
    home: PathBuf,
    binaries: PathBuf,
    /// Only the demo's own target listens on the network too.
    loopback_port: Option<u16>,
    /// Whom it runs as, when Countersign runs as root.
    user: Option<User>,
    /// Every process that uses it holds a shared lock on this, which a kill releases too.
    users: File,
}

impl PrivatePostgres {
    pub fn exists_in(data_dir: &Path) -> bool {
        data_dir.join("postgres/data").exists()
    }

    pub fn listens_in(data_dir: &Path, port: u16) -> bool {
        UnixStream::connect(socket(data_dir, port)).is_ok()
    }

    pub async fn start(data_dir: &Path, loopback_port: Option<u16>) -> Result<Self> {
        let postgres = Self::locate(data_dir, loopback_port).await?;
        let _turn = postgres.take_turn()?;
        postgres.users.lock_shared()?;
        if !postgres.cluster().exists() {
            postgres.initialise()?;
        }
        postgres.start_if_stopped()?;
        Ok(postgres)
    }

    async fn locate(data_dir: &Path, loopback_port: Option<u16>) -> Result<Self> {
        let home = data_dir.join("postgres");
        if socket(data_dir, u16::MAX).as_os_str().len() > LONGEST_SOCKET_PATH {
            bail!("{} is too long a path for PostgreSQL's socket. Choose a shorter --data-dir", data_dir.display());
        }
        let version =
            fs::read_to_string(home.join("data/PG_VERSION")).ok().and_then(|version| version.trim().parse().ok());
        let binaries = binaries::find_or_fetch(data_dir, version).await?;
        let users = File::create(data_dir.join("postgres.users"))
            .map_err(|error| countersign_server::OpenError::File(data_dir.to_owned(), error))?;
        let user = geteuid().is_root().then(|| unprivileged_user(&home)).transpose()?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&home)?;
        std::os::unix::fs::chown(
            &home,
            user.as_ref().map(|user| user.uid.as_raw()),
            user.as_ref().map(|user| user.gid.as_raw()),
        )?;
        Ok(Self { data_dir: data_dir.to_owned(), home, binaries, loopback_port, user, users })
    }

    pub fn url(&self) -> String {
        let host: String = url::form_urlencoded::byte_serialize(self.home.as_os_str().as_encoded_bytes()).collect();
        format!(
            "postgres://countersign@localhost:{USUAL_PORT}/postgres?sslmode=disable&host={}",
            host.replace('+', "%20")
        )
    }

    /// Starts it again if it has died.
    pub fn revive(&self) -> Result<()> {
        if self.is_running() { Ok(()) } else { self.take_turn().and_then(|_turn| self.start_if_stopped()) }
    }

    /// True when its files are copies of the ones last seen here.
    pub fn was_put_back(&self) -> Result<bool> {
        let now = self.file_identity()?;
        Ok(fs::read_to_string(self.data_dir.join("postgres.files")).is_ok_and(|seen| seen != now))
    }

    pub fn remember_files(&self) -> Result<()> {
        let (path, draft) = (
            self.data_dir.join("postgres.files"),
            self.data_dir.join(format!("postgres.files.{}", std::process::id())),
        );
        fs::write(&draft, self.file_identity()?)?;
        File::open(&draft)?.sync_all()?;
        Ok(fs::rename(draft, path)?)
    }

    /// A copy that replaces files gives `pg_control` a new inode. One that overwrites them moves `PG_VERSION`'s ctime.
    fn file_identity(&self) -> Result<String> {
        let (control, version) =
            (self.cluster().join("global/pg_control").metadata()?, self.cluster().join("PG_VERSION").metadata()?);
        let born =
            control.created().ok().and_then(|born| born.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
        Ok(format!("{} {} {}.{}\n", control.ino(), born.as_nanos(), version.ctime(), version.ctime_nsec()))
    }

    fn cluster(&self) -> PathBuf {
        self.home.join("data")
    }

    /// Starting and stopping happen one at a time.
    fn take_turn(&self) -> Result<File> {
        let turn = File::create(self.data_dir.join("postgres.lock"))?;
        turn.lock()?;
        Ok(turn)
    }

    fn is_running(&self) -> bool {
        Self::listens_in(&self.data_dir, self.port())
    }

    fn port(&self) -> u16 {
        self.loopback_port.unwrap_or(USUAL_PORT)
    }

    /// Built aside and then renamed, so that a kill cannot leave half a cluster.
    fn initialise(&self) -> Result<()> {
        let draft = self.home.join("new");
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        self.run(
            "initdb",
            &[
                "--auth-local=trust",
                "--auth-host=scram-sha-256",
                "--username=countersign",
                "--encoding=UTF8",
                "--locale=C",
                "new",
            ],
        )?;
        fs::write(draft.join("postgresql.auto.conf"), SETTINGS)?;
        fs::rename(draft, self.cluster())?;
        Ok(File::open(&self.home)?.sync_all()?)
    }

    fn start_if_stopped(&self) -> Result<()> {
        if self.is_running() {
            return Ok(());
        }
        // The socket's folder is given from inside the cluster, so that no path passes through a shell.
        let options = format!(
            "--options=-k .. -p {} {}",
            self.port(),
            if self.loopback_port.is_some() { "-h 127.0.0.1" } else { "" }
        );
        let started = self.run("pg_ctl", &["start", "--wait", "--timeout=600", "--pgdata=data", "--log=log", &options]);
        started.map_err(|error| anyhow!("{error}. Its log is {}", self.home.join("log").display()))
    }

    /// One of PostgreSQL's programs, set up to reach this instance.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.binaries.join(program));
        command.current_dir(&self.home).env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
        command
            .env("PGHOST", &self.home)
            .env("PGPORT", self.port().to_string())
            .env("PGUSER", "countersign")
            .env("PGDATABASE", "postgres");
        // Its own group keeps Ctrl-C from reaching it before the server has drained.
        command.process_group(0);
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let hint = self.user.as_ref().map(|user| {
            format!(". It runs as {}, who must be able to reach it and {}: choose a --data-dir such as /var/lib/countersign", user.name, self.home.display())
        });
        let failed = |cause: &dyn std::fmt::Display| anyhow!("PostgreSQL's {program} failed: {cause}");
        let output = self
            .command(program)
            .args(arguments)
            .output()
            .map_err(|error| failed(&format!("{error}{}", hint.unwrap_or_default())))?;
        if output.status.success() {
            Ok(())
        } else {
            Err(failed(&String::from_utf8_lossy(&output.stderr).trim().trim_end_matches('.')))
        }
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        let stop_if_last = || {
            let _turn = self.take_turn()?;
            self.users.unlock()?;
            let is_last = self.users.try_lock().is_ok();
            self.users.unlock()?;
            if is_last && self.is_running() {
                self.run("pg_ctl", &["stop", "--wait", "--mode=fast", "--pgdata=data"])
            } else {
                Ok(())
            }
        };
        if let Err(error) = stop_if_last() {
            eprintln!("countersign: {error}");
        }
    }
}

fn socket(data_dir: &Path, port: u16) -> PathBuf {
    data_dir.join(format!("postgres/.s.PGSQL.{port}"))
}

/// The owner of an existing instance, or else the system's account for PostgreSQL, or `nobody`.
fn unprivileged_user(home: &Path) -> Result<User> {
    let owner = home
        .metadata()
        .ok()
        .map(|found| found.uid())
        .filter(|&uid| uid != 0)
        .and_then(|uid| User::from_uid(uid.into()).ok()?);
    let named = || ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    owner.or_else(named).ok_or_else(|| {
        anyhow!("PostgreSQL cannot run as root, and there is no user named postgres or nobody. Run as an ordinary user")
    })
}

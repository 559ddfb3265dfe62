use std::{
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use nix::unistd::{User, geteuid};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

/// A PostgreSQL on loopback with the memory and log sizes of a private one, and otherwise its default settings.
pub struct Cluster {
    port: u16,
    /// Stops the server and removes its files once this process has ended, however it ends.
    _janitor: Child,
}

impl Cluster {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(Cluster::start);
        &SHARED
    }

    fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap().keep(), crate::free_port());
        let user = geteuid().is_root().then(|| User::from_name("nobody").unwrap().unwrap());
        std::os::unix::fs::chown(&folder, user.as_ref().map(|user| user.uid.as_raw()), None).unwrap();
        let shell = |script: &str| {
            let mut command = Command::new("sh");
            command
                .args(["-c", script])
                .current_dir(&folder)
                .env("BIN", binaries())
                .stdout(Stdio::null())
                .process_group(0);
            user.iter().for_each(|user| _ = command.uid(user.uid.as_raw()).gid(user.gid.as_raw()));
            command
        };
        let start = format!(
            r#""$BIN/initdb" -A trust -U postgres -E UTF8 --locale=C --no-sync data && "$BIN/pg_ctl" start -w -D data -l log -o "-p {port} -h 127.0.0.1 -k '' -N 300 -c shared_buffers=256MB -c max_wal_size=4GB""#
        );
        assert!(shell(&start).status().unwrap().success(), "PostgreSQL did not start");
        let stop = r#"cat; "$BIN/pg_ctl" stop -D data -m immediate; rm -rf "$PWD""#;
        Self { port, _janitor: shell(stop).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap() }
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{database}", self.port)
    }

    /// Returns its URL.
    pub async fn create_database(&self) -> String {
        let (name, mut db) = (crate::unique("d"), PgConnection::connect(&self.url("postgres")).await.unwrap());
        sqlx::raw_sql(AssertSqlSafe(format!("create database {name}"))).execute(&mut db).await.unwrap();
        self.url(&name)
    }
}

fn binaries() -> PathBuf {
    let on_path = which::which("initdb").ok().map(|found| found.canonicalize().unwrap().parent().unwrap().to_owned());
    let debian =
        || std::fs::read_dir("/usr/lib/postgresql").ok()?.flatten().map(|version| version.path().join("bin")).max();
    on_path.or_else(debian).expect("PostgreSQL is not installed. ./check installs it")
}

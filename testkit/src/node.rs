use std::{fs::File, path::PathBuf, process::Stdio, sync::Arc};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use crate::{Cluster, eventually};

/// One database and one data directory.
#[derive(Clone)]
pub struct Installation {
    pub database_url: String,
    binary: &'static str,
    folder: Arc<TempDir>,
    variables: Vec<(&'static str, String)>,
}

impl Installation {
    pub async fn new(binary: &'static str) -> Self {
        countersign_server::use_ring_for_tls();
        let (database_url, folder) =
            (Cluster::shared().create_database().await, Arc::new(tempfile::tempdir().unwrap()));
        Self { database_url, binary, folder, variables: Vec::new() }.with("COUNTERSIGN_ALLOW_NETWORKS", "127.0.0.0/8")
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.to_owned()));
        self
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Writes a scratch file, and returns its path.
    pub fn file(&self, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(crate::unique("f"));
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(self.binary);
        command.args(words).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).kill_on_drop(true);
        command
            .env("DATABASE_URL", &self.database_url)
            .env("COUNTERSIGN_DATA_DIR", self.data_dir())
            .envs(self.variables.clone());
        command
    }

    /// Gives standard output, or on failure standard error.
    pub async fn run(&self, words: &[&str], input: &str) -> Result<String, String> {
        let mut child =
            self.command(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command that reads nothing may have ended already.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes()).await;
        let (output, text) =
            (child.wait_with_output().await.unwrap(), |bytes| String::from_utf8(bytes).unwrap().trim().to_owned());
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// As the database's owner, with the triggers off.
    pub async fn connect(&self) -> PgConnection {
        let mut db = PgConnection::connect(&self.database_url).await.unwrap();
        sqlx::raw_sql("set session_replication_role = replica").execute(&mut db).await.unwrap();
        db
    }

    pub async fn sql(&self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut self.connect().await).await.unwrap();
    }

    pub async fn value(&self, query: &str) -> String {
        sqlx::query_scalar(AssertSqlSafe(format!("select ({query})::text")))
            .fetch_one(&mut self.connect().await)
            .await
            .unwrap()
    }

    pub async fn serve(&self) -> Node {
        let (address, log) = (format!("127.0.0.1:{}", crate::free_port()), PathBuf::from(self.file("")));
        let url = format!("http://{address}");
        let mut command = self.command(&["serve", "--listen", &address, "--public-url", &url]);
        let mut process = command.stdout(Stdio::null()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        eventually("the server answers", async || {
            assert!(
                process.try_wait().unwrap().is_none(),
                "the server exited: {}",
                std::fs::read_to_string(&log).unwrap()
            );
            reqwest::get(format!("{url}/healthz")).await.ok()
        })
        .await;
        Node { installation: self.clone(), url, process, log }
    }
}

/// One `countersign serve`. It is killed when this is dropped.
pub struct Node {
    pub installation: Installation,
    pub url: String,
    pub process: Child,
    log: PathBuf,
}

impl Node {
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, name: &str) {
        kill(Pid::from_raw(self.process.id().unwrap().cast_signed()), name.parse::<Signal>().unwrap()).unwrap();
    }
}

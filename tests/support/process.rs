//! The real binary on a home of its own: its commands, and its server.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

/// A `postgres://` URL with no database name. Each home then gets a database of its own there.
const POSTGRES_VARIABLE: &str = "LOREGATE_TEST_POSTGRES";
const PASSED_ON: [&str; 2] = ["PATH", "LOREGATE_THREADS"];

pub struct Home {
    folder: TempDir,
    pub database_url: Option<String>,
    pub variables: Vec<(&'static str, String)>,
}

impl Home {
    pub fn new() -> Self {
        let database_url = env::var(POSTGRES_VARIABLE).ok().map(|server| {
            let name = format!("test_{}", uuid::Uuid::new_v4().simple());
            let admin = postgres::Client::connect(&format!("{server}/postgres"), postgres::NoTls);
            admin.unwrap().batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
            format!("{server}/{name}")
        });
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { folder, database_url, variables: Vec::new() }
    }

    pub fn with_config(config: &str) -> Self {
        let home = Self::new();
        home.write("loregate.toml", config);
        home
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::create(&path).unwrap().write_all(content.as_ref()).unwrap();
        path
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_loregate"));
        command.env_clear().envs(env::vars().filter(|(name, _)| PASSED_ON.contains(&&**name)));
        command.env("LOREGATE_HOME", self.path()).envs(self.variables.clone());
        command.envs(self.database_url.iter().map(|url| ("LOREGATE_DATABASE_URL", url)));
        command.args(line.split_whitespace()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    /// One text field of a command's answer.
    #[track_caller]
    pub fn get(&self, line: &str, field: &str) -> String {
        self.run(line)[field].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, with: &str) {
        let Output { status, stderr, .. } = self.command(line).output().unwrap();
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(!status.success() && stderr.contains(with), "{line}: {status}: {stderr}");
    }

    /// Changes the database behind the gateway's back.
    pub fn sql(&self, statements: &str) {
        self.sql_before(statements, || ());
    }

    /// The same, holding the write lock until `write` has had time to queue up behind it.
    pub fn sql_before<T: Send>(&self, statements: &str, write: impl FnOnce() -> T + Send) -> T {
        let mut run: Box<dyn FnMut(&str)> = match &self.database_url {
            Some(url) => {
                let mut client = postgres::Client::connect(url, postgres::NoTls).unwrap();
                let lock =
                    "pg_advisory_xact_lock(hashtext('loregate'), hashtext(current_schema()))";
                client.batch_execute(&format!("BEGIN; SELECT {lock}")).unwrap();
                Box::new(move |sql| client.batch_execute(sql).unwrap())
            }
            None => {
                let file =
                    rusqlite::Connection::open(self.path().join("data/loregate.db")).unwrap();
                file.execute_batch("BEGIN IMMEDIATE").unwrap();
                Box::new(move |sql| file.execute_batch(sql).unwrap())
            }
        };
        thread::scope(|scope| {
            let write = scope.spawn(write);
            thread::sleep(Duration::from_millis(200));
            run(&format!("{statements}; COMMIT"));
            write.join().unwrap()
        })
    }

    pub fn serve(&self) -> Server {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = self.command("serve --listen 127.0.0.1:0");
        let process = Process(command.stderr(log.reopen().unwrap()).spawn().unwrap());
        let mut server = Server { process, log, base: String::new() };
        server.base = eventually("the gateway starts", || {
            let log = server.log();
            assert!(server.process.0.try_wait().unwrap().is_none(), "it stopped: {log}");
            Some(log.split_once("serving at ")?.1.split_once(' ')?.0.to_owned())
        });
        server
    }
}

/// A child that is killed when this is dropped.
pub struct Process(pub Child);

impl Process {
    /// Asks it to stop, and returns whether it ended well.
    pub fn terminate(&mut self) -> bool {
        let asked = Command::new("kill").arg(self.0.id().to_string()).status();
        asked.unwrap().success() && self.0.wait().unwrap().success()
    }
}

/// Starts a server, and returns it with the first line that it prints.
pub fn started(command: &mut Command) -> (Process, String) {
    let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
    let first = BufReader::new(process.0.stdout.take().unwrap()).lines().next();
    (process, first.unwrap().unwrap())
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub struct Server {
    pub process: Process,
    pub base: String,
    log: tempfile::NamedTempFile,
}

impl Server {
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn address(&self) -> &str {
        self.base.trim_start_matches("http://")
    }
}

/// Waits for something that happens in the background.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

//! A throwaway PostgreSQL that syncs to disk, and can be stopped and started again.

use std::{
    env,
    fs::{self, File, Permissions},
    net::TcpListener,
    os::unix::{self, fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::support::eventually;

/// PostgreSQL does not run as root.
const NOBODY: u32 = 65534;

/// As `pg_ctl stop -m` has them.
#[derive(Clone, Copy)]
pub enum Shutdown {
    Fast,
    /// With no checkpoint, so the next start recovers from the log.
    Immediate,
}

/// It listens only on a socket in its own folder, whose name nobody can take while it is down.
pub struct Postgres {
    server: Option<Child>,
    folder: TempDir,
    pub port: u16,
}

impl Postgres {
    pub fn new() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut postgres = Self { server: None, folder: TempDir::new().unwrap(), port };
        hand_over(postgres.folder.path());
        let options = "-D data -U loregate -A trust -E UTF8 --no-locale --no-sync".split(' ');
        let made = postgres.command("initdb").args(options).output();
        let made = made.expect("PostgreSQL's `initdb` is installed");
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        postgres.start(&[]);
        postgres
    }

    /// Returns once it takes connections. Each of `settings` is `name=value`.
    pub fn start(&mut self, settings: &[&str]) {
        let log = self.folder.path().join("log");
        let mut command = self.command("postgres");
        command.args(["-D", "data", "-p", &self.port.to_string(), "-k"]).arg(self.folder.path());
        for setting in ["fsync=on", "listen_addresses="].iter().chain(settings) {
            command.args(["-c", setting]);
        }
        self.server = Some(command.stderr(File::create(&log).unwrap()).spawn().unwrap());
        eventually("PostgreSQL starts", || {
            let has_ended = self.server.as_mut()?.try_wait().unwrap().is_some();
            if has_ended {
                self.server = None;
                panic!("PostgreSQL stopped: {}", fs::read_to_string(&log).unwrap());
            }
            self.connect().ok()
        });
    }

    pub fn stop(&mut self, how: Shutdown) {
        let Some(mut server) = self.server.take() else { return };
        match how {
            Shutdown::Fast => signal(&server, Signal::INT),
            Shutdown::Immediate => signal(&server, Signal::QUIT),
        }
        server.wait().unwrap();
    }

    /// A file in the data folder that only the server can read.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join("data").join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        hand_over(&path);
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join(format!(".s.PGSQL.{}", self.port))
    }

    pub fn connect(&self) -> Result<postgres::Client, postgres::Error> {
        let mut config = postgres::Config::new();
        config.host_path(self.folder.path()).port(self.port).user("loregate").dbname("postgres");
        config.connect(postgres::NoTls)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(installed(program));
        command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.current_dir(self.folder.path());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop(Shutdown::Immediate);
    }
}

pub fn url(port: u16) -> String {
    format!("postgres://loregate@127.0.0.1:{port}/postgres")
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Debian keeps the server's programs off the `PATH`, in a folder for each version.
fn installed(program: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let copies = versions.map(|version| version.path().join("bin").join(program));
    copies.filter(|copy| copy.exists()).max().unwrap_or_else(|| program.into())
}

fn hand_over(path: &Path) {
    if geteuid().is_root() {
        unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

//! Replicas that share a database and a key ring, and nothing else.

use std::fs;

use parking_lot::Mutex;

use crate::support::*;

const NO_RATE_LIMITS: &str = "[limits]\nrequests_per_minute = 1_000_000";

pub struct Cluster {
    pub replicas: Vec<Replica>,
    pub host: Host,
}

pub struct Replica {
    server: Mutex<Option<Server>>,
    pub home: Home,
}

impl Cluster {
    /// With no URL, the database is SQLite.
    pub fn new(replicas: usize, database_url: Option<String>) -> Self {
        let first = Gateway::on(home_on(database_url.clone()));
        let (host, Gateway { server, home }) = (first.host(), first);
        let mut cluster =
            Self { replicas: vec![Replica { server: Some(server).into(), home }], host };
        for _ in 1..replicas {
            let home = home_on(database_url.clone());
            copy_keys(&cluster.replicas[0].home, &home);
            cluster.replicas.push(Replica { server: Some(home.serve()).into(), home });
        }
        cluster
    }

    /// Where the replicas that are up listen.
    pub fn origins(&self) -> Vec<String> {
        let origin = |replica: &Replica| Some(replica.server.lock().as_ref()?.base.clone());
        self.replicas.iter().filter_map(origin).collect()
    }
}

impl Replica {
    /// With SIGKILL. It is taken off the list first, since anyone may get its port afterwards.
    pub fn kill(&self) {
        let mut server = self.server.lock().take().unwrap();
        assert!(server.process.0.try_wait().unwrap().is_none(), "it stopped: {}", server.log());
        server.process.0.kill().unwrap();
        server.process.0.wait().unwrap();
        assert!(!server.log().contains("panicked at"), "it panicked: {}", server.log());
    }

    pub fn start(&self) {
        let server = self.home.serve();
        *self.server.lock() = Some(server);
    }
}

pub fn home_on(database_url: Option<String>) -> Home {
    let mut home = Home::with_config(NO_RATE_LIMITS);
    home.database_url = database_url;
    home
}

pub fn copy_keys(from: &Home, to: &Home) {
    fs::create_dir_all(to.path().join("keys")).unwrap();
    for key in fs::read_dir(from.path().join("keys")).unwrap().map(Result::unwrap) {
        fs::copy(key.path(), to.path().join("keys").join(key.file_name())).unwrap();
    }
}

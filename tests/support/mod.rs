//! What the tests and the benchmark share. Calls go through the binary and its sockets.

mod browser;
mod client;
mod host;
mod issuer;
mod mock;
mod process;
mod table;
mod trail;
mod world;

pub use browser::*;
pub use client::*;
pub use host::*;
pub use issuer::*;
pub use mock::*;
pub use process::*;
pub use serde_json::{Value, json};
pub use table::*;
pub use trail::*;
pub use world::*;

/// A home with its server running. The server is the first to be dropped.
pub struct Gateway {
    pub server: Server,
    pub home: Home,
}

impl Gateway {
    pub fn new() -> Self {
        Self::on(Home::new())
    }

    /// With a Host, so that the first start has nothing to set up.
    pub fn on(mut home: Home) -> Self {
        home.variables.push(("HOST_SECRET", unique()));
        home.run("host add web --secret-env HOST_SECRET");
        Self { server: home.serve(), home }
    }

    pub fn host(&self) -> Host {
        let (_, secret) =
            self.home.variables.iter().find(|(name, _)| *name == "HOST_SECRET").unwrap();
        Host { secret: secret.clone() }
    }

    pub fn client(&self, path: &str) -> Client {
        Client::new(format!("{}{path}", self.server.base))
    }

    pub fn service_key(&self, service: &str, principal: &str) -> String {
        self.home.get(&format!("key create --service {service} --principal {principal}"), "key")
    }

    /// With `config`, and these policies of the default tenant, by service.
    pub fn with(config: &str, policies: &[(&str, &str)]) -> Self {
        let home = Home::with_config(config);
        for (service, policy) in policies {
            home.write(&format!("policies/default/{service}.toml"), policy);
        }
        Self::on(home)
    }

    /// A client of `service`, with a new key for `user:<role>` that has that role.
    pub fn acting(&self, service: &str, role: &str) -> Client {
        let key = self.service_key(service, &format!("user:{role} --role {role}"));
        self.client(&format!("/{service}/mcp")).key(&key)
    }

    /// Waits until the gateway has said `what` so many times.
    #[track_caller]
    pub fn logged(&self, what: &str, times: usize) {
        eventually(what, || (self.server.log().matches(what).count() >= times).then_some(()));
    }

    /// The default tenant's audit records, as far as they are stored.
    pub fn records(&self) -> Vec<Value> {
        let lines = self.home.text("audit tail -n 100000");
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The newest record that fits, once there is one.
    #[track_caller]
    pub fn record(&self, fits: impl Fn(&Value) -> bool) -> Value {
        eventually("the record is stored", || self.records().into_iter().rfind(&fits))
    }
}

/// For a test that makes as many calls as a whole evening does.
pub fn unlimited_gateway() -> Gateway {
    Gateway::with("[limits]\nrequests_per_minute = 1000000", &[])
}

/// Runs `work` on so many threads at once.
pub fn at_once<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(threads);
    let run = |number| {
        start.wait();
        work(number)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|number| scope.spawn(move || run(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

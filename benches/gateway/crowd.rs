//! A proxied call in a crowded gateway, beside one with one tenant, one key and one rule.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use loregate::{
    audit,
    identity::{
        Tenant,
        keys::{self, Grant},
        tenants,
    },
    refusal::Refusal,
    store::Db,
};

use crate::{
    load::{self, CONNECTIONS, Exchange, Pace, Path, Sample, callers},
    nginx::{self, Nginx},
    paths::{self, LIMITS, RULE, search},
    support::*,
    usage,
};

const TENANTS: usize = 10_000;
const KEYS_EACH: usize = 10;
const RULES: usize = 1000;

pub fn run() {
    let upstream = nginx::upstream_at(None);
    let crowd = Rc::new(Crowd::new(&upstream));
    let all = [
        ("One of each", paths::proxied_with_a_key(&upstream, "/mcp")),
        ("Crowded, one tenant calls", crowd.path(1)),
        ("Crowded, 100 tenants call", crowd.path(100)),
        ("Crowded, all call", crowd.path(TENANTS)),
    ];
    let [.., (_, everyone)] = &all;
    let mut first_calls = Sample::default();
    while first_calls.calls() < TENANTS * KEYS_EACH {
        first_calls.take(everyone, Pace::Flat, Duration::from_secs(5));
    }
    println!("The first call with each key takes {:.1} µs.", first_calls.cpu_microseconds());
    // Long turns, since the work in the background goes on between them, and is counted.
    let samples = load::interleave(all.iter().map(|(_, path)| path), Pace::Flat, 3);
    println!("\n| Gateway | CPU µs | Ratio | Calls/s | MiB (heap) |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for ((name, path), sample) in all.iter().zip(&samples) {
        let (cpu, rate) = (sample.cpu_microseconds(), sample.rate());
        let (ratio, memory) = (cpu / samples[0].cpu_microseconds(), usage::memory(path.pid));
        println!("| {name} | {cpu:.1} | {ratio:.2} | {rate:.0} | {memory} |");
    }
}

/// Each tenant has an upstream, a policy and keys.
struct Crowd {
    gateway: Gateway,
    /// The secrets of each tenant's keys.
    keys: Vec<Vec<String>>,
}

impl Crowd {
    fn new(upstream: &Nginx) -> Self {
        let url = format!("http://{}/mcp", upstream.address);
        let notes = |n| format!("[[upstream]]\nname = 'notes'\ntenant = 't{n}'\nurl = '{url}'\n");
        let home =
            Home::with_config(&(LIMITS.to_owned() + &String::from_iter((0..TENANTS).map(notes))));
        for number in 0..TENANTS {
            let others = String::from_iter((1..RULES).filter(|_| number == 0).map(other_rule));
            home.write(&format!("policies/t{number}/notes.toml"), others + RULE);
        }
        let (keys, start) = (populate(&home), Instant::now());
        let gateway = Gateway::on(home);
        println!("The crowded gateway starts in {:.1} s.", start.elapsed().as_secs_f64());
        Self { gateway, keys }
    }

    /// The first so many tenants call in turn, with each of their keys in turn.
    fn path(self: &Rc<Self>, tenants: usize) -> Path {
        let call = |number: usize| {
            let (tenant, key) = (number % tenants, number / tenants);
            search(
                &format!("/t/t{tenant}/notes/mcp"),
                &[("api-key", &self.keys[tenant][key])],
                None,
            )
        };
        let calls: Rc<[Exchange]> = (0..tenants * KEYS_EACH).map(call).collect();
        let callers = callers(|connection| {
            let calls = calls.clone();
            move |done| calls[(done as usize * CONNECTIONS + connection) % calls.len()].clone()
        });
        let server = &self.gateway.server;
        let (address, pid) = (server.address().into(), server.process.0.id());
        Path { address, pid, callers, _keep: Box::new(self.clone()) }
    }
}

/// Most name another tool. A tenth have a wildcard, and a tenth give this tool to another role.
fn other_rule(number: usize) -> String {
    let (role, tool) = match number % 10 {
        0 => ("reader".into(), format!("kind{number}_*")),
        1 => (format!("role{number}"), "search".into()),
        _ => ("reader".into(), format!("tool{number}")),
    };
    format!("[[allow]]\nroles = ['{role}']\ntools = ['{tool}']\n")
}

/// In one transaction, since so many commands would take hours.
fn populate(home: &Home) -> Vec<Vec<String>> {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let opened = loregate::server::Home::open(home.path(), home.database_url.as_deref());
        let loregate::server::Home { store, ring, .. } = opened.await.unwrap();
        let make = move |db: &mut Db, tenant: Tenant| {
            tenants::create(db, &tenant)?;
            audit::begin(db, &ring, &tenant)?;
            let key = |n| {
                let grant =
                    Grant::of_a_service("notes", &format!("user:{n}"), vec!["reader".into()])?;
                Ok(keys::mint(db, &ring, &tenant, &grant, "")?.secret)
            };
            (0..KEYS_EACH).map(key).collect::<Result<Vec<_>, Refusal>>()
        };
        let fill = move |db: &mut Db| {
            (0..TENANTS)
                .map(|n| make(db, format!("t{n}").parse().unwrap()))
                .collect::<Result<_, _>>()
        };
        store.write(fill).await.unwrap()
    })
}

//! A proxied call in a crowded gateway, beside one with one tenant, one key and one rule.

use std::{rc::Rc, time::Instant};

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
    load::{self, CONNECTIONS, Exchange, Pace, Path, callers},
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
    let all = [
        ("One of each", paths::proxied_with_a_key(&upstream, "/mcp")),
        ("Crowded, one tenant calls", crowded(&upstream, 1)),
        ("Crowded, 100 tenants call", crowded(&upstream, 100)),
        ("Crowded, all call", crowded(&upstream, TENANTS)),
    ];
    let samples = load::interleave(all.iter().map(|(_, path)| path), Pace::Flat);
    println!("\n| Gateway | CPU µs | Ratio | Calls/s | Resident MiB |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for ((name, path), sample) in all.iter().zip(&samples) {
        let (cpu, rate) = (sample.cpu_microseconds(), sample.rate());
        let (ratio, memory) =
            (cpu / samples[0].cpu_microseconds(), usage::resident_mebibytes(path.pid));
        println!("| {name} | {cpu:.1} | {ratio:.2} | {rate:.0} | {memory:.0} |");
    }
}

/// Each tenant has an upstream, a policy and keys. The first `calling` use each key in turn.
fn crowded(upstream: &Nginx, calling: usize) -> Path {
    let names = Vec::from_iter((0..TENANTS).map(|number| format!("t{number}")));
    let notes = |tenant: &String| {
        let url = format!("http://{}/mcp", upstream.address);
        format!("[[upstream]]\nname = 'notes'\ntenant = '{tenant}'\nurl = '{url}'\n")
    };
    let home =
        Home::with_config(&(LIMITS.to_owned() + &String::from_iter(names.iter().map(notes))));
    for (number, tenant) in names.iter().enumerate() {
        let others = (1..RULES).filter(|_| number == 0).map(other_rule);
        home.write(&format!("policies/{tenant}/notes.toml"), String::from_iter(others) + RULE);
    }
    let keys = populate(&home, names.clone());
    let call = |(tenant, key): (&String, &String)| {
        search(&format!("/t/{tenant}/notes/mcp"), &[("api-key", key)], None)
    };
    let nth_keys = |nth| names.iter().zip(keys.iter().skip(nth).step_by(KEYS_EACH)).take(calling);
    let calls: Rc<[Exchange]> = (0..KEYS_EACH).flat_map(nth_keys).map(call).collect();
    let callers = callers(|connection| {
        let calls = calls.clone();
        move |done| calls[(done as usize * CONNECTIONS + connection) % calls.len()].clone()
    });
    let start = Instant::now();
    let gateway = Gateway::on(home);
    println!("A crowded gateway starts in {:.1} s.", start.elapsed().as_secs_f64());
    paths::through(gateway, callers)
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

/// In one transaction, since so many commands would take hours. Returns each tenant's keys in turn.
fn populate(home: &Home, names: Vec<String>) -> Vec<String> {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let opened = loregate::server::Home::open(home.path(), home.database_url.as_deref());
        let loregate::server::Home { store, ring, .. } = opened.await.unwrap();
        let fill = move |db: &mut Db| {
            let mut secrets = Vec::new();
            for tenant in names.iter().map(|name| name.parse::<Tenant>().unwrap()) {
                tenants::create(db, &tenant)?;
                audit::begin(db, &ring, &tenant)?;
                for user in (0..KEYS_EACH).map(|number| format!("user:{number}")) {
                    let grant = Grant::of_a_service("notes", &user, vec!["reader".into()])?;
                    secrets.push(keys::mint(db, &ring, &tenant, &grant, "")?.secret);
                }
            }
            Ok::<_, Refusal>(secrets)
        };
        store.write(fill).await.unwrap()
    })
}

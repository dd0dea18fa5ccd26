//! What each page of the console takes, in a small tenant and in a large one.

use std::time::{Duration, Instant};

use loregate::{
    audit::{Entry, Outcome},
    policy::Standing,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    support::*,
    worlds::{COMMON_WORD, RARE_WORD, SIZES, Served, id},
};

const RECORDS_FOR_EACH_ELEMENT: usize = 10;
const REQUESTERS: f64 = 5000.0;
const TIMES: usize = 11;

/// `W` is the world's path, and `G` a guest.
fn pages() -> Vec<(&'static str, String)> {
    let audit = |filter: &str| format!("/operator/audit?period=quarter{filter}");
    vec![
        ("Worlds", String::new()),
        ("Elements", "W".into()),
        ("Elements, from the middle", format!("W?type=event&cursor=0:{}", id(504))),
        ("Elements, as a guest", "W?type=narrative&as=G".into()),
        ("Search, rare word", format!("W?q={RARE_WORD}")),
        ("Search, common word", format!("W?q={COMMON_WORD}")),
        ("One element", format!("W/elements/event/{}", id(4))),
        ("Proposals", "W/proposals".into()),
        ("Agents", "W/agents".into()),
        ("Members", "W/members".into()),
        ("Keys", "W/keys".into()),
        ("Policy", "/operator/policy".into()),
        ("Audit", audit("")),
        ("Audit, refusals", audit("&outcome=refused")),
        ("Audit, a rare requester", audit("&requester=user:4321")),
        ("Audit, two filters that never meet", audit("&requester=user:1&outcome=failed")),
        ("Audit, one record", "/operator/audit/500".into()),
    ]
}

pub fn run() {
    let tenants = SIZES.map(|size| {
        let Served { mut gateway, world, guest, .. } = Served::new(size);
        give_a_past(&mut gateway, size);
        gateway.home.run(&format!("account operator {}", world.account_id));
        (Browser::of(&gateway, &world.account_id), world.path(""), guest.id, gateway)
    });
    println!("| Page | Small: ms | Large: ms |\n| --- | ---: | ---: |");
    for (name, path) in pages() {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..TIMES {
            for ((browser, world, guest, _), times) in tenants.iter().zip(&mut times) {
                let (path, start) = (path.replace('W', world).replace('G', guest), Instant::now());
                let page = browser.page(&path);
                times.push(start.elapsed());
                assert!(!page.contains("role=\"alert\""), "{name}");
            }
        }
        let [small, large] = times.map(|mut times| {
            times.sort();
            times[TIMES / 2].as_secs_f64() * 1e3
        });
        println!("| {name} | {small:.1} | {large:.1} |");
    }
    let (browser, world, ..) = &tenants[1];
    let (file, exporting) =
        timed(|| browser.send(&format!("{world}/settings"), "export", &[]).text);
    let (_, importing) = timed(|| browser.import(file.as_bytes()).taken().status);
    println!(
        "\nThe large world, of {} MiB, is exported in {exporting:.1?}, and imported in {importing:.1?}.",
        file.len() >> 20
    );
}

/// Restarts a gateway, with the audit trail that goes with a world of that `size`.
pub fn give_a_past(gateway: &mut Gateway, size: usize) {
    gateway.server.process.terminate();
    fill(&gateway.home, size * RECORDS_FOR_EACH_ELEMENT);
    let ((), indexing) = timed(|| {
        gateway.server = gateway.home.serve();
        await_the_index(&gateway.home);
    });
    println!("Indexed its trail in {:.1} s.\n", indexing.as_secs_f64());
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

/// Requesters are as unevenly busy as words are common, and one call in fifty is refused.
fn fill(home: &Home, records: usize) {
    let mut random = StdRng::seed_from_u64(records as u64);
    add_records(home, records, 80, |_, at| {
        let number = REQUESTERS.powf(random.random()) as usize;
        let standing = Standing {
            requester: Some(format!("user:{number}").into()),
            resource: Some(id(number / 5).into()),
            host: Some("web".into()),
            roles: vec!["player".into()],
            ..Standing::default()
        };
        let outcome = match random.random_range(0..100) {
            0 | 1 => Outcome::Refused,
            2 if number > 1 => Outcome::Failed,
            _ => Outcome::Allowed,
        };
        let (operation, digest) = (format!("tool_{}", random.random_range(0..40)), unique());
        let entry = Entry {
            service: "dnd",
            operation: &operation,
            rule: Some("built-in dnd.toml:21"),
            standing: Some(&standing),
            arguments_digest: Some(&digest),
            trace_id: Some(&digest),
            ..Entry::default()
        };
        Entry { at, outcome, ..entry }.seal().unwrap()
    });
}

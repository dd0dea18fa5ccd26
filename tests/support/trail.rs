//! A trail with a past, which no call can give it. This alone goes through the library.

use loregate::{
    audit::{self, Record, Tallies},
    clock::{SignedDuration, Time},
    identity::Tenant,
    server,
};

use super::Home;

fn opened(home: &Home, work: impl AsyncFnOnce(server::Home)) {
    let open = server::Home::open(home.path(), home.database_url.as_deref());
    tokio::runtime::Runtime::new().unwrap().block_on(async { work(open.await.unwrap()).await });
}

/// Adds so many records, evenly over the last `days`. `make` is given each one's number and time.
pub fn add_records(
    home: &Home,
    count: usize,
    days: i32,
    mut make: impl FnMut(usize, Time) -> Record,
) {
    let (now, gap) = (Time::now(), SignedDuration::from_hours(24) * days / count as i32);
    let mut all = (0..count).map(|number| make(number, now.plus(-gap * (count - number) as i32)));
    opened(home, async |home| {
        while all.len() > 0 {
            let (some, ring) = (Vec::from_iter(all.by_ref().take(10_000)), home.ring.clone());
            let append =
                move |db: &mut _| audit::append(db, &ring, &Tenant::default_tenant(), &some);
            home.store.write(append).await.unwrap();
        }
    });
}

/// A server indexes the trail when it starts, and then once a minute.
pub fn await_the_index(home: &Home) {
    opened(home, async |home| {
        let due = |db: &mut _| Tallies::due(db, &Tenant::default_tenant());
        for _ in 0..600 {
            if home.store.scan(due).await.unwrap().is_none() {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
        panic!("the trail is not indexed");
    });
}

//! Replicas that start together.

use std::fs;

use super::{
    cluster::{copy_keys, home_on},
    database::Postgres,
    relay::Relay,
    rig::{create, created},
};
use crate::support::*;

const REPLICAS: usize = 4;

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn replicas_that_start_at_once_on_an_empty_database_set_it_up_once() {
    let postgres = Postgres::new();
    let relay = Relay::to(&postgres);
    let with_keys = home_on(None);
    with_keys.run("tenant list");
    let homes = [(); REPLICAS].map(|()| home_on(Some(relay.url())));
    homes.iter().for_each(|home| copy_keys(&with_keys, home));

    // Held back until all are at the door, since processes do not start in step.
    relay.set_silent(true);
    let servers = std::thread::scope(|scope| {
        let servers = scope.spawn(|| at_once(REPLICAS, |number| homes[number].serve()));
        eventually("all have connected", || (relay.connections() >= REPLICAS).then_some(()));
        relay.set_silent(false);
        servers.join().unwrap()
    });

    let welcome = |home: &Home| fs::read_to_string(home.path().join("first-start.env")).ok();
    let welcomes = Vec::from_iter(homes.iter().filter_map(welcome));
    assert_eq!(welcomes.len(), 1);
    let trail = homes[0].text("audit tail");
    assert_eq!(trail.matches(r#""operation":"first start""#).count(), 1, "{trail}");
    assert_eq!(each(&homes[0].run("account list"), "name"), ["owner"]);

    let secret = |name: &str| {
        let export = format!("export {name}=");
        welcomes[0].lines().find_map(|line| line.strip_prefix(&export)).unwrap()
    };
    for (number, server) in servers.iter().enumerate() {
        let client = Client::new(format!("{}/mcp", server.base));
        let owner = client.key(secret("OW_API_KEY")).pin(secret("OW_API_PIN"));
        create(&owner, &unique()).ok();
        assert_eq!(created(&owner).len(), number + 1);
    }
    homes[0].run("audit verify");
}

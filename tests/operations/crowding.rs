//! One tenant that brings more than the gateway can take.

use std::{net::TcpStream, thread};

use crate::support::*;

#[test]
fn a_tenant_that_holds_its_share_of_the_calls_is_refused_and_another_is_served() {
    let mock = Mock::new(Era::Modern);
    let config = format!("[limits]\nconnections = 16\n{}", mock.config("notes"));
    let gateway = Gateway::with(&config, &[("notes", NOTES_POLICY)]);
    gateway.home.run("tenant create acme");
    let quiet = World::in_tenant(&gateway, "acme").owner;
    let noisy = gateway.acting("notes", "reader").with("connection", "close");
    thread::scope(|scope| {
        let held =
            Vec::from_iter((0..12).map(|_| scope.spawn(|| noisy.call("get_cued", json!({})))));
        eventually("all are held", || (mock.open_streams() == 12).then_some(()));
        let (refused, served) = (noisy.call("search", json!({})), quiet.poke());
        mock.say(json!({ "jsonrpc": "2.0", "result": { "content": [] } }));
        assert_eq!(refused.refused("its share").header("retry-after"), "1");
        served.ok();
        assert!(held.into_iter().all(|call| call.join().unwrap().is_ok()));
    });
    noisy.call("search", json!({})).ok();
}

#[test]
fn the_last_connections_are_not_kept_alive() {
    let gateway = Gateway::with("[limits]\nconnections = 16", &[]);
    let client = gateway.client("/readyz");
    assert_eq!(client.get("").header("connection"), "");
    let _idle = [(); 14].map(|()| TcpStream::connect(gateway.server.address()).unwrap());
    eventually("it closes", || (client.get("").header("connection") == "close").then_some(()));
}

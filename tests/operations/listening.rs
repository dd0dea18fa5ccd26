//! TLS, proxies in front, and stopping.

use std::{process::Command, thread};

use crate::{relaying::notes, support::*};

/// Writes a new certificate and its key, and returns the file to trust it by.
fn certify(home: &Home) -> String {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    home.write("tls.key", made.signing_key.serialize_pem());
    home.write("tls.crt", made.cert.pem());
    home.write(&unique(), made.cert.pem()).display().to_string()
}

#[test]
fn it_serves_tls_and_takes_up_a_renewed_certificate() {
    let home = Home::with_config("[server.tls]\ncertificate = 'tls.crt'\nkey = 'tls.key'");
    home.fails("serve --listen 127.0.0.1:0", "tls.key");
    let first = certify(&home);
    let gateway = Gateway::on(home);
    let (home, base) = (&gateway.home, &gateway.server.base);
    let canary = format!("canary --url {base}/dnd/mcp --key {}", gateway.service_key("dnd", DM));
    let trusts = |file: &str| {
        home.command(&format!("{canary} --ca-file {file}")).output().unwrap().status.success()
    };
    assert!(base.starts_with("https://") && trusts(&first));
    home.fails(&canary.replace("https", "http"), "`discovery` failed");

    let second = certify(home);
    eventually("the new one is served", || trusts(&second).then_some(()));
    assert!(!trusts(&first));
    home.write("tls.key", "half a file");
    eventually("it complains", || {
        assert!(trusts(&second));
        gateway.server.log().contains("last certificate stays").then_some(())
    });
}

#[test]
fn only_a_trusted_proxy_is_believed_about_the_clients_address() {
    let trusted = "[server]\ntrusted_proxies = ['127.0.0.1', '10.0.0.0/8']";
    let [bare, behind] = ["", trusted].map(|config| Gateway::with(config, &[]));
    for (gateway, sent, recorded) in [
        (&bare, "192.0.2.1", "127.0.0.1"),
        (&behind, "", "127.0.0.1"),
        (&behind, "192.0.2.1", "192.0.2.1"),
        (&behind, "198.51.100.7, 192.0.2.1:4711, 10.1.2.3", "192.0.2.1"),
        (&behind, "[2001:db8::1]:80", "2001:db8::1"),
        (&behind, "192.0.2.1, unknown, 10.1.2.3", "10.1.2.3"),
    ] {
        let trace = unique();
        let client = gateway.client("/mcp").with("x-forwarded-for", sent);
        client.with("traceparent", &format!("00-{trace}-b7ad6b7169203331-01")).peek();
        assert_eq!(gateway.record(|it| it["trace_id"] == trace)["address"], recorded, "{sent}");
    }
    let by_name = bare.client("").with("host", "loregate-1:8767");
    assert_eq!([by_name.get("/readyz").status, by_name.get("/api").status], [200, 403]);
    let typo = Home::with_config("[server]\ntrusted_proxies = ['10.0.0/8']");
    typo.fails("serve", "loregate.toml:2: expected an address");
}

fn ask_to_stop(gateway: &Gateway) {
    assert!(
        Command::new("kill")
            .arg(gateway.server.process.0.id().to_string())
            .status()
            .unwrap()
            .success()
    );
    gateway.logged("stopping", 1);
}

#[test]
fn told_to_stop_it_finishes_the_calls_under_way_and_takes_no_more() {
    let (mock, mut gateway, reader) = notes(Era::Modern);
    thread::scope(|scope| {
        let call = scope.spawn(|| reader.call("get_cued", json!({})));
        eventually("the call is under way", || (mock.open_streams() == 1).then_some(()));
        ask_to_stop(&gateway);
        eventually("it stops listening", || {
            std::net::TcpStream::connect(gateway.server.address()).err()
        });
        mock.say(json!({ "jsonrpc": "2.0", "result": { "content": [] } }));
        call.join().unwrap().ok();
    });
    assert!(gateway.server.process.0.wait().unwrap().success());
    assert!(gateway.records().iter().any(|record| record["operation"] == "get_cued"));
    // It fails where the database is not synced to disk, as a test's need not be.
    let report = gateway.home.command("doctor").output().unwrap().stdout;
    assert!(String::from_utf8(report).unwrap().contains("none is serving"));
}

#[test]
fn it_can_say_that_it_is_not_ready_before_it_stops_and_waits_only_so_long() {
    let mock = Mock::new(Era::Modern);
    let config =
        format!("[server]\nunready_seconds = 5\ndrain_seconds = 1\n{}", mock.config("notes"));
    let mut gateway = Gateway::with(&config, &[("notes", NOTES_POLICY)]);
    let reader = gateway.acting("notes", "reader");
    ask_to_stop(&gateway);
    assert_eq!(gateway.client("/readyz").get("").refused("stopping").status, 503);
    reader.call("search", json!({})).ok();
    let endless = thread::spawn(move || reader.call("get_cued", json!({})));
    assert!(gateway.server.process.0.wait().unwrap().success());
    assert!(gateway.server.log().contains("1 call(s) were cut short") && endless.join().is_err());
}

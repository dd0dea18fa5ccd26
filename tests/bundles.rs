//! One endpoint over several upstreams.

use crate::support::*;

const ANYONE: &str = "[[allow]]";

#[test]
fn names_are_unique_portable_and_stable_and_lead_to_the_original() {
    let (first, second, long) = (Mock::new(Era::Modern), Mock::new(Era::Legacy), "n".repeat(60));
    let originals = ["notes.search:all", "notes_search_all", "notes:search.all", &long, "索引"];
    first.offer(originals.map(tool));
    second.offer(["search", "chronicle_taken"].map(tool));
    let bundle =
        "[[bundle]]\nname = 'all'\nupstreams = ['a', 'b']\nprefixes = { a = 'chronicle', b = '' }";
    let config = [&first.config("a"), &second.config("b"), bundle].concat();
    let mut gateway = Gateway::with(&config, &[("a", ANYONE), ("b", ANYONE)]);
    let names = gateway.acting("all", "any").listed("tools");
    assert_eq!((names.len(), &*names[1], &*names[5]), (6, "chronicle_notes_search_all", "search"));
    gateway.logged("\"chronicle_taken\" is left out of `all`", 1);

    // A client may call by a name that it remembers, before it lists again.
    gateway.server = gateway.home.serve();
    let client = gateway.acting("all", "any");
    for (name, original) in names.iter().zip(originals) {
        let is_portable = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        assert!(
            name.len() <= 64 && name.starts_with("chronicle_") && name.chars().all(is_portable)
        );
        assert_eq!(
            client.call(name, json!({})).ok()["result"]["content"][0]["text"],
            format!("ran {original}")
        );
    }
    assert_eq!(client.listed("tools"), names);
    client.call("search", json!({})).ok();
    client.call("chronicle_taken", json!({})).refused("Unknown tool");
    assert_eq!(second.seen("tools/call").len(), 1);
}

#[test]
fn each_upstream_keeps_its_own_policy() {
    let (first, second) = (Mock::new(Era::Modern), Mock::new(Era::Legacy));
    let config = [
        &first.config("a"),
        &second.config("b"),
        "[[bundle]]\nname = 'all'\nupstreams = ['a', 'b']",
    ];
    let of_b = "[[allow]]\nroles = ['editor']\ntools = ['purge']\nprompts = ['plot']";
    let gateway = Gateway::with(&config.concat(), &[("a", NOTES_POLICY), ("b", of_b)]);
    let (reader, editor) =
        (gateway.acting("all", "reader"), gateway.acting("all", "editor").session(json!({})));
    assert_eq!(reader.listed("tools"), ["a_search", "a_get_note"]);
    assert_eq!(editor.listed("tools"), ["a_search", "a_get_note", "a_archive", "b_purge"]);
    assert_eq!(editor.listed("prompts"), ["a_greet", "b_plot"]);
    editor.call("a_purge", json!({})).refused("Ask an administrator");
    reader.call("b_purge", json!({})).refused("needs the role editor");
    reader.request("prompts/get", json!({ "name": "b_plot" })).refused("needs the role editor");
    assert!(first.seen("tools/call").is_empty() && second.seen("tools/call").is_empty());
    editor.call("b_purge", json!({})).ok();
    editor.request("prompts/get", json!({ "name": "b_plot" })).ok();
    assert_eq!(second.last("prompts/get").json["params"]["name"], "plot");
    reader.request("resources/read", json!({ "uri": "note://public/from-the-template" })).ok();
    reader.request("resources/read", json!({ "uri": "other://x" })).refused("No upstream has");
    assert_eq!(reader.at("/a/mcp").call("search", json!({})).status, 401);

    gateway.home.write("policies/default/all.toml", ANYONE);
    gateway.home.fails("policy check", "`all` is a bundle");
}

#[test]
fn a_failing_upstream_leaves_the_rest_working() {
    let healthy = Mock::new(Era::Modern);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "{}[[upstream]]\nname = 'closed'\nurl = 'http://{closed}'
         [[upstream]]\nname = 'absent'\ncommand = ['no-such-program']
         {}credential = {{ type = 'secret', secret_env = 'UNSET' }}
         [[bundle]]\nname = 'all'\nupstreams = ['closed', 'good', 'absent', 'unset']\n",
        healthy.config("good"),
        healthy.config("unset"),
    );
    let gateway =
        Gateway::with(&config, &["good", "closed", "absent", "unset"].map(|name| (name, ANYONE)));
    let client = gateway.acting("all", "any");
    for client in [client.clone(), client.session(json!({}))] {
        assert_eq!(
            client.listed("tools"),
            ["good_search", "good_get_note", "good_archive", "good_purge"]
        );
        client.call("good_search", json!({})).ok();
        for name in ["closed", "absent", "unset"] {
            let reply = client.call(&format!("{name}_search"), json!({}));
            assert!(
                !reply.refused(&format!("`{name}` is not available")).text.contains("127.0.0.1")
            );
        }
    }
    let listed = gateway.home.run("upstream list");
    assert_eq!(each(&listed, "state"), ["up", "failed", "failed", "failed"]);
    for (place, why) in
        [(1, "cannot connect to"), (2, "cannot run `no-such-program`"), (3, "UNSET is not set")]
    {
        assert!(text(&listed[place]["why"]).contains(why), "{listed}");
        gateway.logged(why, 1);
    }

    let muted = config.replace(&closed.to_string(), &mute.local_addr().unwrap().to_string());
    gateway.home.write("loregate.toml", muted + "# It accepts connections, and says nothing.");
    gateway.logged("loregate.toml is in force", 1);
    assert_eq!(client.listed("tools").len(), 4);
}

#[test]
fn each_upstream_keeps_its_own_timeout() {
    let mock = Mock::new(Era::Modern);
    mock.offer([tool("get_cued")]);
    let config = format!(
        "{}timeout_seconds = 1\n{}[[bundle]]\nname = 'all'\nupstreams = ['quick', 'slow']",
        mock.config("quick"),
        mock.config("slow")
    );
    let gateway = Gateway::with(&config, &[("quick", ANYONE), ("slow", ANYONE)]);
    gateway.acting("all", "any").call("quick_get_cued", json!({})).refused("No answer within 1s");
}

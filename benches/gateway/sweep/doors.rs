//! The ways in. Each makes a call, checks that it succeeded, and gives its answer and its time.

use std::{fs, time::Duration};

use super::{estate::Estate, script::first_word};
use crate::{console::timed, support::*};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray)]
pub enum Door {
    #[strum(to_string = "Tools of `worlds`")]
    Worlds,
    #[strum(to_string = "Tools of `dnd`")]
    Dnd,
    #[strum(to_string = "Routes")]
    Rest,
    #[strum(to_string = "Pages")]
    Console,
    #[strum(to_string = "Commands")]
    Command,
}

pub type Answered = (Value, Duration);

/// Makes the call of one line of a script.
pub fn send(estate: &Estate, caller: &str, request: &str) -> (Door, Answered) {
    let Estate { gateway, client, browser, .. } = estate;
    let client = match caller.split_once(':') {
        Some((key, pin)) => client.key(key).pin(pin),
        None if caller == "-" => client.clone(),
        None => client.bearer(caller),
    };
    match caller {
        "loregate" => (Door::Command, command(&gateway.home, request)),
        "afresh" => (Door::Command, command(&Home::new(), request)),
        "console" => (Door::Console, page(browser, request)),
        _ if request.starts_with(char::is_uppercase) => (Door::Rest, route(client.api(), request)),
        _ => {
            let (name, arguments) = first_word(request);
            let arguments: Value = serde_json::from_str(arguments).unwrap();
            (Door::Worlds, tool(&client, json!({ "name": name, "arguments": arguments })))
        }
    }
}

pub fn tool(client: &Client, params: Value) -> Answered {
    let (client, message) = client.prepare("tools/call", params);
    let (mut answer, time) = exchange(&client, "POST", "", &message.to_string());
    (answer["result"]["structuredContent"].take(), time)
}

fn route(mut client: Client, request: &str) -> Answered {
    let (method, rest) = first_word(request);
    let (path, body) = first_word(rest);
    if path.starts_with("http") {
        client.url.clear();
    }
    exchange(&client, method, path, body)
}

/// The time ends with the answer's last byte, before that is parsed.
fn exchange(client: &Client, method: &str, path: &str, body: &str) -> Answered {
    let ((head, text), time) = timed(|| {
        let (head, mut answer) = client.open(method, path, body).into_parts();
        (head, answer.with_config().limit(u64::MAX).read_to_string().unwrap())
    });
    let json = serde_json::from_str(&text).unwrap_or_default();
    let reply = Reply { status: head.status.as_u16(), headers: head.headers, text, json };
    // A bulk write is answered with 200 though its items failed.
    let is_whole = !reply.text.contains(r#""errors":true"#);
    assert!(reply.is_ok() && is_whole, "{method} {path} {body:.300}: {:.500}", reply.text);
    (reply.json, time)
}

fn page(browser: &Browser, request: &str) -> Answered {
    let (reply, time) = timed(|| match first_word(request) {
        (path, "") => browser.get(path),
        ("/import", file) => browser.import(&fs::read(file).unwrap()),
        (path, action) => browser.send(path, action, &[]),
    });
    let is_shown = reply.status == 200 || request.contains(' ');
    assert!(is_shown && reply.taken().alert().is_empty(), "{request}: {}", reply.status);
    (Value::Null, time)
}

/// `serve` is timed until it listens, and any other until it ends.
fn command(home: &Home, line: &str) -> Answered {
    if line == "serve" {
        let (mut server, time) = timed(|| home.serve());
        assert!(server.process.terminate());
        return (Value::Null, time);
    }
    let (output, time) = timed(|| home.text(line));
    (serde_json::from_str(&output).unwrap_or_default(), time)
}

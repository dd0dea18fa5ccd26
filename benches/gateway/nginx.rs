//! nginx, as the trivial upstream and as the proxy to compare with.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::Command,
};

use tempfile::TempDir;

use crate::support::{Process, eventually};

pub const UPSTREAM_TEXT: &str = "the tide is out";

pub struct Nginx {
    pub address: String,
    pub process: Process,
    _folder: TempDir,
}

/// Answers every request with the same tool result.
pub fn upstream() -> Nginx {
    let content = format!(r#""content":[{{"type":"text","text":"{UPSTREAM_TEXT}"}}]"#);
    let result = format!(r#"{{"resultType":"complete",{content},"isError":false}}"#);
    let reply = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{result}}}"#);
    start("", &format!("default_type application/json; return 200 '{reply}';"))
}

/// With kept-alive connections on both sides, no log and no checks.
pub fn proxy(to: &Nginx) -> Nginx {
    start(
        &format!(
            "upstream mcp {{ server {}; keepalive 64; keepalive_requests 10000000; }}",
            to.address
        ),
        r#"proxy_pass http://mcp; proxy_http_version 1.1; proxy_set_header Connection "";"#,
    )
}

fn start(upstreams: &str, location: &str) -> Nginx {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let folder = TempDir::new().unwrap();
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = temporary.map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; keepalive_requests 10000000; {temporary} {upstreams}
             server {{ listen {address}; location / {{ {location} }} }} }}"
    );
    fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    let mut command = Command::new("nginx");
    command.env("PATH", path).args(["-c", "nginx.conf", "-e", "stderr", "-p"]).arg(folder.path());
    let process =
        Process(command.spawn().expect("the benchmark needs nginx: apt install nginx-light"));
    eventually("nginx listens", || TcpStream::connect(&address).ok());
    Nginx { address, process, _folder: folder }
}

//! nginx, as the trivial upstream and as the proxy to compare with.

use std::{
    fs,
    net::{SocketAddr, TcpListener, TcpStream},
    process::Command,
};

use tempfile::TempDir;

use crate::support::{Process, eventually};

pub const UPSTREAM_TEXT: &str = "the tide is out";

pub struct Nginx {
    pub address: String,
    pub process: Process,
    folder: TempDir,
}

/// A modern MCP server that answers every call with the same result: at `/large`, one of 1 MiB.
pub fn upstream_at(address: Option<SocketAddr>) -> Nginx {
    let reply = |result: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"resultType":"complete",{result}}}}}"#)
    };
    let said = |text: &str| {
        reply(&format!(r#""content":[{{"type":"text","text":"{text}"}}],"isError":false"#))
    };
    let schema = r#"{"type":"object","properties":{"count":{"type":"integer"}}}"#;
    let hello = reply(r#""supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}"#);
    let tools = reply(&format!(r#""tools":[{{"name":"search","inputSchema":{schema}}}]"#));
    let line = r#"A line of a \"log\", with nothing to say but that it is some 64 bytes.\n"#;
    let large = said(&(line.repeat((1 << 20) / line.len()) + UPSTREAM_TEXT));
    let location = format!(
        "default_type application/json; root .; error_page 405 =200 $uri;
         if ($http_mcp_method = server/discover) {{ return 200 '{hello}'; }}
         if ($http_mcp_method = tools/list) {{ return 200 '{tools}'; }}
         if ($uri != /large) {{ return 200 '{}'; }}",
        said(UPSTREAM_TEXT)
    );
    let nginx = start(address, "", &location);
    fs::write(nginx.folder.path().join("large"), large).unwrap();
    nginx
}

/// With kept-alive connections on both sides, no log and no checks.
pub fn proxy(to: &Nginx) -> Nginx {
    start(
        None,
        &format!(
            "upstream mcp {{ server {}; keepalive 64; keepalive_requests 10000000; }}",
            to.address
        ),
        r#"proxy_pass http://mcp; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_max_temp_file_size 0;"#,
    )
}

fn start(address: Option<SocketAddr>, upstreams: &str, location: &str) -> Nginx {
    let free = || TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let address = address.unwrap_or_else(free).to_string();
    let folder = TempDir::new().unwrap();
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = temporary.map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr;
         events {{ worker_connections 16384; }}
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
    Nginx { address, process, folder }
}

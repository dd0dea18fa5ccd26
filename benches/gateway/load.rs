//! Closed-loop load over loopback, and the server's own CPU time while it lasts.

use std::{
    any::Any,
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use procfs::process::Process;
use tokio::{net::TcpStream, task::LocalSet};

pub const CONNECTIONS: usize = 32;

/// A request, and text that its reply must hold.
pub type Exchange = (http::Request<Full<Bytes>>, String);

/// One way through one server.
pub struct Path {
    pub address: String,
    pub pid: u32,
    /// One for each connection.
    pub callers: Vec<Rc<Caller>>,
    /// The server, which stops when this is dropped.
    pub _keep: Box<dyn Any>,
}

pub struct Caller {
    /// Makes a connection's next exchange from the number of those before it.
    pub next: Box<dyn Fn(u64) -> Exchange>,
    pub done: Cell<u64>,
}

#[derive(Default)]
pub struct Sample {
    cpu: Duration,
    elapsed: Duration,
    latencies: Vec<Duration>,
}

pub async fn run(path: &Path, length: Duration, sample: &mut Sample) {
    let (start, cpu_before, tasks) = (Instant::now(), cpu_time(path.pid), LocalSet::new());
    let drive = |caller: &Rc<Caller>| {
        tasks.spawn_local(drive(path.address.clone(), caller.clone(), start + length))
    };
    for connection in Vec::from_iter(path.callers.iter().map(drive)) {
        sample.latencies.extend(tasks.run_until(connection).await.unwrap());
    }
    sample.elapsed += start.elapsed();
    // Audit records that are still waiting are part of the cost.
    tokio::time::sleep(Duration::from_millis(400)).await;
    sample.cpu += cpu_time(path.pid) - cpu_before;
}

async fn drive(address: String, caller: Rc<Caller>, until: Instant) -> Vec<Duration> {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.unwrap();
    tokio::task::spawn_local(connection);
    let mut latencies = Vec::new();
    while Instant::now() < until {
        let (request, expected) = (caller.next)(caller.done.replace(caller.done.get() + 1));
        sender.ready().await.unwrap();
        let sent = Instant::now();
        let response = sender.send_request(request).await.unwrap();
        let (status, body) = (response.status(), response.collect().await.unwrap().to_bytes());
        latencies.push(sent.elapsed());
        let body = str::from_utf8(&body).unwrap();
        let is_right =
            status == 200 && body.contains(r#""isError":false"#) && body.contains(&expected);
        assert!(is_right, "expected {expected}, got {status}: {body}");
    }
    latencies
}

/// User and system time, of all threads.
fn cpu_time(pid: u32) -> Duration {
    let stat = Process::new(pid as i32).unwrap().stat().unwrap();
    Duration::from_secs(stat.utime + stat.stime) / procfs::ticks_per_second() as u32
}

pub fn resident_mebibytes(pid: u32) -> f64 {
    Process::new(pid as i32).unwrap().status().unwrap().vmrss.unwrap() as f64 / 1024.0
}

impl Sample {
    pub fn cpu_microseconds(&self) -> f64 {
        self.cpu.as_secs_f64() * 1e6 / self.latencies.len() as f64
    }

    pub fn rate(&self) -> f64 {
        self.latencies.len() as f64 / self.elapsed.as_secs_f64()
    }

    pub fn milliseconds_at(&mut self, quantile: f64) -> f64 {
        let place = (self.latencies.len() as f64 * quantile) as usize;
        self.latencies.select_nth_unstable(place).1.as_secs_f64() * 1e3
    }
}

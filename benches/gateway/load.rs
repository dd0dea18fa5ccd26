//! Load over loopback, with every reply checked, and the server's own CPU time while it lasts.

use std::{
    any::Any,
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, runtime, task::LocalSet, time::timeout};

use crate::usage;

pub const CONNECTIONS: usize = 32;
const FOR_EACH_PATH: Duration = Duration::from_secs(10);
const WARM_UP: Duration = Duration::from_secs(1);
/// Audit records that are still waiting are part of the cost.
const SETTLING: Duration = Duration::from_millis(600);
const PATIENCE: Duration = Duration::from_secs(20);

pub type Request = http::Request<Full<Bytes>>;
pub type Exchange = (Request, Expected);

/// What a reply must be, with text that it must hold.
#[derive(Clone)]
pub enum Expected {
    Result(String),
    Refusal(&'static str),
}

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
    next: Box<dyn Fn(u64) -> Exchange>,
    done: Cell<u64>,
}

pub fn callers<N: Fn(u64) -> Exchange + 'static>(make: impl Fn(usize) -> N) -> Vec<Rc<Caller>> {
    let caller = |number| Rc::new(Caller { next: Box::new(make(number)), done: 0.into() });
    (0..CONNECTIONS).map(caller).collect()
}

#[derive(Clone, Copy)]
pub enum Pace {
    /// Each connection calls again as soon as it has its reply.
    Flat,
    /// Calls start this far apart, on each connection in turn.
    Every(Duration),
}

#[derive(Default)]
pub struct Sample {
    cpu: Duration,
    elapsed: Duration,
    latencies: Vec<Duration>,
}

/// A sample of each path. They take turns, so that a slow spell of the machine falls on all of them.
pub fn interleave<'a>(
    paths: impl Iterator<Item = &'a Path>,
    pace: Pace,
    rounds: u32,
) -> Vec<Sample> {
    let mut turns = Vec::from_iter(paths.map(|path| (path, Sample::default())));
    turns.iter().for_each(|(path, _)| Sample::default().take(path, pace, WARM_UP));
    for _ in 0..rounds {
        turns.iter_mut().for_each(|(path, sample)| sample.take(path, pace, FOR_EACH_PATH / rounds));
    }
    turns.into_iter().map(|(_, sample)| sample).collect()
}

impl Sample {
    pub fn take(&mut self, path: &Path, pace: Pace, length: Duration) {
        let runtime = runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (start, cpu_before, tasks) = (Instant::now(), usage::cpu(path.pid), LocalSet::new());
        let gap = if let Pace::Every(gap) = pace { gap } else { Duration::ZERO };
        let connection = |(number, caller): (u32, &Rc<Caller>)| {
            let starts = (number..).step_by(CONNECTIONS).map(move |call| start + gap * call);
            let starts = starts.take_while(move |at| *at.max(&Instant::now()) < start + length);
            tasks.spawn_local(drive(path.address.clone(), caller.clone(), starts))
        };
        for connection in Vec::from_iter((0..).zip(&path.callers).map(connection)) {
            self.latencies.extend(tasks.block_on(&runtime, connection).unwrap());
        }
        self.elapsed += start.elapsed();
        std::thread::sleep(SETTLING);
        self.cpu += usage::cpu(path.pid) - cpu_before;
    }

    pub fn calls(&self) -> usize {
        self.latencies.len()
    }

    pub fn cpu_microseconds(&self) -> f64 {
        self.cpu.as_secs_f64() * 1e6 / self.calls() as f64
    }

    pub fn rate(&self) -> f64 {
        self.calls() as f64 / self.elapsed.as_secs_f64()
    }

    pub fn milliseconds_at(&mut self, quantile: f64) -> f64 {
        let place = (self.calls() as f64 * quantile) as usize;
        self.latencies.select_nth_unstable(place).1.as_secs_f64() * 1e3
    }
}

/// One connection, whose calls begin no earlier than `starts`.
async fn drive(
    address: String,
    caller: Rc<Caller>,
    starts: impl Iterator<Item = Instant>,
) -> Vec<Duration> {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.unwrap();
    tokio::task::spawn_local(connection);
    let mut latencies = Vec::new();
    for start in starts {
        let (request, expected) = (caller.next)(caller.done.replace(caller.done.get() + 1));
        if start > Instant::now() {
            tokio::time::sleep_until(start.into()).await;
        }
        sender.ready().await.unwrap();
        let sent = Instant::now();
        let response = timeout(PATIENCE, sender.send_request(request)).await.unwrap().unwrap();
        let (status, body) = (response.status(), response.collect().await.unwrap().to_bytes());
        latencies.push(sent.elapsed());
        expected.check(status, str::from_utf8(&body).unwrap());
    }
    latencies
}

impl Expected {
    fn check(&self, status: http::StatusCode, body: &str) {
        let is_result = status == 200 && body.contains(r#""isError":false"#);
        let (text, is_of_its_kind) = match self {
            Self::Result(text) => (text.as_str(), is_result),
            Self::Refusal(text) => (*text, !is_result),
        };
        assert!(is_of_its_kind && body.contains(text), "expected {text}, got {status}: {body}");
    }
}

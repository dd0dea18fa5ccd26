//! A server as a child process, with a message a line on its standard input and output.

use std::{
    collections::BTreeMap,
    env,
    process::Stdio,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::StreamExt;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncWriteExt},
    process::{self, Command},
    sync::{OwnedSemaphorePermit, mpsc},
    time::timeout,
};
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead},
    sync::CancellationToken,
};

use super::{Access, Ears, Failure, Source};
use crate::{
    json::{Fields, to_raw_value},
    mcp::{self, Code, Frame, RpcError, meta},
};

/// How long a child has to answer a probe, and to heed each way of telling it to stop.
pub const PATIENCE: Duration = Duration::from_secs(1);
/// Lines that wait for the child, and messages that wait for one caller.
const QUEUE: usize = 256;

/// Dropping it ends the process.
pub struct Child(Arc<Shared>);

struct Shared {
    input: mpsc::Sender<Vec<u8>>,
    ears: Ears,
    waiting: Mutex<BTreeMap<u64, mpsc::Sender<Box<Frame>>>>,
    is_suspect: AtomicBool,
    stopping: CancellationToken,
    reaped: CancellationToken,
    /// How it ended.
    fate: OnceLock<String>,
}

impl Child {
    pub fn spawn(
        Access { settings, commons, .. }: &Access,
        ears: Ears,
        turn: Option<OwnedSemaphorePermit>,
    ) -> Result<Self, Failure> {
        let mut words = settings.command.iter().flatten();
        let program = words.next().map_or("", String::as_str);
        let passed = settings.pass_env.iter().map(String::as_str).chain(["PATH"]);
        let passed = passed.filter_map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(program);
        command.args(words).env_clear().envs(passed).envs(&settings.env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // A group of its own, so that what a wrapper such as `npx` starts can be ended with it.
        command.process_group(0).kill_on_drop(true);
        if let Some(directory) = &settings.directory {
            command.current_dir(directory);
        }
        let process = command.spawn();
        let process = process
            .map_err(|why| Failure::Unreachable(format!("cannot run `{program}`: {why}")))?;

        let (input, lines) = mpsc::channel(QUEUE);
        let shared = Arc::new(Shared {
            input,
            ears,
            waiting: Mutex::default(),
            is_suspect: false.into(),
            stopping: commons.stopping.child_token(),
            reaped: CancellationToken::new(),
            fate: OnceLock::new(),
        });
        let name = format!("{}/{}", settings.tenant, settings.name);
        let supervised = shared.clone().supervise(process, lines, name, settings.result_bytes());
        commons.children.spawn(async move {
            supervised.await;
            drop(turn);
        });
        Ok(Self(shared))
    }

    pub async fn send(&self, id: u64, request: Vec<u8>) -> Result<Source, Failure> {
        let (sender, frames) = mpsc::channel(QUEUE);
        self.0.waiting.lock().insert(id, sender);
        self.tell(request).await.map(|()| Source::Routed(frames))
    }

    pub async fn tell(&self, message: Vec<u8>) -> Result<(), Failure> {
        self.0.input.send(mcp::line(message)).await.map_err(|_| Failure::Unreachable(self.fate()))
    }

    pub fn forget(&self, id: u64) {
        self.0.waiting.lock().remove(&id);
    }

    pub fn is_busy(&self) -> bool {
        !self.0.waiting.lock().is_empty()
    }

    pub fn is_running(&self) -> bool {
        !self.0.stopping.is_cancelled()
    }

    pub fn is_suspect(&self) -> bool {
        self.0.is_suspect.load(Relaxed)
    }

    pub fn set_suspect(&self, is_suspect: bool) {
        self.0.is_suspect.store(is_suspect, Relaxed);
    }

    pub fn fate(&self) -> String {
        self.0.fate.get().cloned().unwrap_or_else(|| "its process has ended".into())
    }

    pub async fn stop(&self) {
        self.0.stopping.cancel();
        self.0.reaped.cancelled().await;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.0.stopping.cancel();
    }
}

impl Shared {
    async fn supervise(
        self: Arc<Self>,
        mut process: process::Child,
        mut lines: mpsc::Receiver<Vec<u8>>,
        name: String,
        line_bytes: usize,
    ) {
        let group = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (stdin, stdout) = (process.stdin.take(), process.stdout.take());
        tokio::spawn(log(process.stderr.take(), name));
        let write = async move {
            let Some(mut stdin) = stdin else { return };
            while let Some(line) = lines.recv().await
                && stdin.write_all(&line).await.is_ok()
            {}
        };
        // What it started may hold its output open. Its last words get a moment to arrive.
        let gone = async {
            tokio::select! { () = write => {}, _ = process.wait() => {} }
            tokio::time::sleep(PATIENCE / 10).await;
        };
        let fault = tokio::select! {
            fault = self.read(stdout, line_bytes) => fault,
            () = gone => None,
            () = self.stopping.cancelled() => None,
        };
        self.stopping.cancel();
        let status = end(&mut process, group).await;
        self.fate
            .get_or_init(|| fault.unwrap_or_else(|| format!("its process has ended ({status})")));
        self.waiting.lock().clear();
        self.reaped.cancel();
    }

    /// Returns at the end of its output, with what was wrong if anything was.
    async fn read(
        &self,
        stdout: Option<process::ChildStdout>,
        line_bytes: usize,
    ) -> Option<String> {
        let mut lines = lines(stdout?, line_bytes);
        loop {
            let Ok(line) = lines.next().await? else {
                return Some(format!("its answer is over the limit of {line_bytes} bytes"));
            };
            // Many servers print a banner there, so a line that is no answer is passed over.
            if let Some(frame) = serde_json::from_slice(&line).ok().or_else(|| spoilt(&line)) {
                self.route(frame);
            }
        }
    }

    fn route(&self, frame: Frame) {
        if let Some(answer) = self.ears.answer(&frame) {
            return drop(self.input.try_send(mcp::line(answer.to_bytes())));
        }
        let subscription = frame.param("_meta").and_then(Fields::of);
        let about = match frame.is_response() {
            true => frame.id.as_deref(),
            false => frame
                .param(meta::PROGRESS)
                .or(subscription.as_ref().and_then(|it| it.get(meta::SUBSCRIPTION))),
        };
        let waiting = self.waiting.lock();
        let caller = match about {
            Some(id) => id.get().parse().ok().and_then(|id| waiting.get(&id)),
            // A request or a log line names no call. With one client, any of its calls will do.
            None => match waiting.values().next_back().filter(|_| self.ears.has_a_client) {
                Some(newest) if frame.is_request() || frame.method() == "notifications/message" => {
                    Some(newest)
                }
                _ => return drop(self.ears.news.send(Arc::new(frame))),
            },
        };
        // A slow caller loses notifications, and holds up nobody. The last place is its response's.
        if let Some(caller) = caller.filter(|caller| frame.is_response() || caller.capacity() > 1) {
            caller.try_send(Box::new(frame)).ok();
        }
    }
}

/// An error in place of a response that is not JSON, such as one with `NaN` in it.
fn spoilt(line: &[u8]) -> Option<Frame> {
    let text = String::from_utf8_lossy(line);
    let (_, id) = text.split_once("\"result\"")?.0.split_once("\"id\":")?;
    let id: u64 = id.split(',').next()?.trim().parse().ok()?;
    let error =
        RpcError::new(Code::INTERNAL, "The upstream's answer is not JSON. The call has run.");
    Some(Frame::response(to_raw_value(&id).ok(), Err(error.into())))
}

/// Its input is closed already. Then it is asked, and then made, to stop.
async fn end(process: &mut process::Child, group: Option<Pid>) -> String {
    let signal = |signal| group.map(|group| kill_process_group(group, signal));
    if timeout(PATIENCE, process.wait()).await.is_err() {
        signal(Signal::TERM);
        timeout(PATIENCE, process.wait()).await.ok();
    }
    signal(Signal::KILL);
    process.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
}

async fn log(stderr: Option<process::ChildStderr>, upstream: String) {
    let Some(mut lines) = stderr.map(|stderr| lines(stderr, 1 << 20)) else { return };
    while let Some(Ok(line)) = lines.next().await {
        tracing::info!(upstream, says = ?String::from_utf8_lossy(&line).trim_end(), "standard error");
    }
    // After a line that is too long, a full pipe must still not block it.
    tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await.ok();
}

fn lines<R: AsyncRead>(output: R, most: usize) -> FramedRead<R, AnyDelimiterCodec> {
    FramedRead::new(output, AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), most))
}

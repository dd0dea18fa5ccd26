//! The network between the gateway and PostgreSQL, which a test can break.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::unix::net::UnixStream,
    path::Path,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;

use super::database::{self, Postgres};

/// What is lost of a commit. The gateway cannot tell the two apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Request,
    Answer,
}

pub struct Relay {
    port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    links: Mutex<Vec<Weak<Link>>>,
    trap: Mutex<Option<(String, Loss)>>,
    is_silent: AtomicBool,
    is_closed: AtomicBool,
}

struct Link {
    gateway: TcpStream,
    database: UnixStream,
}

impl Relay {
    pub fn to(postgres: &Postgres) -> Self {
        let (listener, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), postgres.socket());
        let relay = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for gateway in listener.incoming().take_while(|_| !state.is_closed.load(SeqCst)) {
                // While PostgreSQL is down, a connection ends at once.
                gateway.and_then(|gateway| state.join(gateway, &socket)).ok();
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        database::url(self.port)
    }

    pub fn connections(&self) -> usize {
        self.state.links.lock().iter().filter(|link| link.strong_count() > 0).count()
    }

    pub fn cut_all(&self) {
        self.state.links.lock().drain(..).filter_map(|link| link.upgrade()).for_each(|it| it.cut());
    }

    /// While it is silent nothing passes, not even the end of a connection. Afterwards all that
    /// was held back arrives late.
    pub fn set_silent(&self, is_silent: bool) {
        self.state.is_silent.store(is_silent, SeqCst);
    }

    /// Cuts the next transaction that sends `marker`, at its `COMMIT`.
    pub fn cut_at_commit(&self, marker: &str, loss: Loss) {
        *self.state.trap.lock() = Some((marker.into(), loss));
    }

    pub fn has_cut_at_commit(&self) -> bool {
        self.state.trap.lock().is_none()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.state.is_closed.store(true, SeqCst);
        // Wakes the thread that accepts.
        TcpStream::connect(("127.0.0.1", self.port)).ok();
        self.cut_all();
        self.set_silent(false);
    }
}

impl State {
    fn join(self: &Arc<Self>, gateway: TcpStream, socket: &Path) -> io::Result<()> {
        gateway.set_nodelay(true)?;
        let link = Arc::new(Link { gateway, database: UnixStream::connect(socket)? });
        self.links.lock().push(Arc::downgrade(&link));
        for carry in [Self::carry_requests, Self::carry_answers] {
            let (state, link) = (self.clone(), link.clone());
            thread::spawn(move || {
                carry(&state, &link).ok();
                link.cut();
            });
        }
        Ok(())
    }

    fn carry_requests(&self, link: &Link) -> io::Result<()> {
        let (mut buffer, mut is_marked) = (vec![0; 1 << 16], false);
        loop {
            let bytes = self.receive(&link.gateway, &mut buffer)?;
            let loss = self.springs_trap(&String::from_utf8_lossy(bytes), &mut is_marked);
            if loss.is_some() {
                link.gateway.shutdown(Shutdown::Both)?;
            }
            if loss != Some(Loss::Request) {
                (&link.database).write_all(bytes)?;
            }
            if loss.is_some() {
                return Ok(());
            }
        }
    }

    fn carry_answers(&self, link: &Link) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        loop {
            (&link.gateway).write_all(self.receive(&link.database, &mut buffer)?)?;
        }
    }

    fn receive<'a>(&self, mut from: impl Read, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let length = from.read(buffer);
        while self.is_silent.load(SeqCst) {
            thread::sleep(Duration::from_millis(5));
        }
        match length? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            length => Ok(&buffer[..length]),
        }
    }

    fn springs_trap(&self, sent: &str, is_marked: &mut bool) -> Option<Loss> {
        let mut trap = self.trap.lock();
        *is_marked = trap.as_ref().is_some_and(|(marker, _)| *is_marked || sent.contains(marker));
        let commits = sent.contains("COMMIT\0") || sent.contains("COMMIT;");
        trap.take_if(|_| *is_marked && commits).map(|(_, loss)| loss)
    }
}

impl Link {
    fn cut(&self) {
        self.gateway.shutdown(Shutdown::Both).ok();
        self.database.shutdown(Shutdown::Both).ok();
    }
}

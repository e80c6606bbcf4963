//! A TCP connection that counts against the limit on files and, if it carries only watches and is
//! busy, is read in batches: waking up for a write costs several times what examining it does.

use std::{
    io::{self, Read},
    mem, net,
    pin::Pin,
    sync::LazyLock,
    task::{Context, Poll, ready},
};

use http::Uri;
use hyper_util::{
    client::legacy::connect::{Connected, Connection, HttpConnector},
    rt::TokioIo,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader, ReadBuf},
    net::TcpStream,
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, Sleep, sleep},
};
use tower::{BoxError, ServiceExt};

use crate::{
    model::{time::BATCH_INTERVAL, watch::Failure},
    source::files::Share,
};

/// A batch of this size is worth a wake-up, and a pause after it would only slow the server.
const FULL_BATCH_BYTES: usize = 256 << 10;
/// TLS reads 4 kB at a time.
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Requests,
    Watches,
}

pub(super) struct Socket {
    stream: BufReader<Batched>,
    _file: SemaphorePermit<'static>,
}

impl Socket {
    pub(super) async fn connect(host: Uri, purpose: Purpose) -> Result<TokioIo<Self>, BoxError> {
        static FILES: LazyLock<[Semaphore; 2]> = LazyLock::new(|| {
            [Share::Requests, Share::Watches].map(|share| Semaphore::new(share.connections()))
        });
        let files = &FILES[purpose as usize];
        let _file = match purpose {
            Purpose::Requests => files.acquire().await?,
            // No other watch is going to end.
            Purpose::Watches => files.try_acquire().map_err(|_| Failure::OutOfFiles)?,
        };
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        connector.set_nodelay(true);
        let stream = Batched::new(connector.oneshot(host).await?.into_inner(), purpose);
        Ok(TokioIo::new(Self { stream: BufReader::with_capacity(BUFFER_BYTES, stream), _file }))
    }
}

struct Batched {
    state: State,
    purpose: Purpose,
    next_batch: Pin<Box<Sleep>>,
    /// What has been read since there last was nothing to read.
    batch_bytes: usize,
    /// When the batch before was read, unless something has been sent since, which awaits an answer.
    last_batch_at: Option<Instant>,
}

enum State {
    /// Whatever arrives wakes the thread.
    Listening(TcpStream),
    /// The runtime does not know the socket, so what arrives waits in the kernel.
    Gathering(net::TcpStream),
    Lost,
}

impl Batched {
    fn new(stream: TcpStream, purpose: Purpose) -> Self {
        let (state, next_batch) = (State::Listening(stream), Box::pin(sleep(BATCH_INTERVAL)));
        Self { state, purpose, next_batch, batch_bytes: 0, last_batch_at: None }
    }

    fn listen(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        self.state = match mem::replace(&mut self.state, State::Lost) {
            State::Gathering(stream) => State::Listening(TcpStream::from_std(stream)?),
            other => other,
        };
        match &mut self.state {
            State::Listening(stream) => Ok(Pin::new(stream)),
            _ => Err(io::ErrorKind::NotConnected.into()),
        }
    }

    fn gather(&mut self) -> io::Result<()> {
        self.next_batch.as_mut().reset(Instant::now() + BATCH_INTERVAL);
        self.state = match mem::replace(&mut self.state, State::Lost) {
            State::Listening(stream) => State::Gathering(stream.into_std()?),
            other => other,
        };
        Ok(())
    }

    /// Ends a batch, and returns whether to let the next one gather.
    fn is_busy(&mut self) -> bool {
        let bytes = mem::take(&mut self.batch_bytes);
        if bytes == 0 || self.purpose != Purpose::Watches {
            return false;
        }
        let before = self.last_batch_at.replace(Instant::now());
        let is_gathering = matches!(self.state, State::Gathering(_));
        bytes < FULL_BATCH_BYTES
            && (is_gathering || before.is_some_and(|at| at.elapsed() < BATCH_INTERVAL))
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        loop {
            let (filled, was_gathering) =
                (buf.filled().len(), matches!(self.state, State::Gathering(_)));
            let read = match &mut self.state {
                State::Gathering(stream) => {
                    ready!(self.next_batch.as_mut().poll(cx));
                    match stream.read(buf.initialize_unfilled()) {
                        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
                        read => Poll::Ready(read.map(|bytes| buf.advance(bytes))),
                    }
                }
                _ => self.listen()?.poll_read(cx, buf),
            };
            if read.is_ready() {
                self.batch_bytes += buf.filled().len() - filled;
                return read;
            } else if self.is_busy() {
                self.gather()?;
            } else if was_gathering {
                self.listen()?;
            } else {
                return Poll::Pending;
            }
        }
    }
}

impl AsyncRead for Batched {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.get_mut().poll_read(cx, buf)
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buf)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let stream = self.stream.get_mut();
        stream.last_batch_at = None;
        if matches!(stream.state, State::Gathering(_)) {
            // One task reads and writes, and its read is waiting for the timer.
            cx.waker().wake_by_ref();
        }
        stream.listen()?.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.get_mut().listen()?.poll_shutdown(cx)
    }
}

impl Connection for Socket {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use futures::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// After each of these steps, whether the socket is left to gather.
    async fn gathers(purpose: Purpose) -> Vec<bool> {
        let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let mut socket = Socket::connect(url, purpose).await.unwrap().into_inner();
        let (mut server, _) = listener.accept().unwrap();
        server.set_nodelay(true).unwrap();
        tokio::time::pause();
        let mut states = Vec::new();
        for step in ["event", "event", "event", "request", "event", "event", "quiet"] {
            match step {
                "request" => socket.write_all(b"?").await.unwrap(),
                "quiet" => sleep(2 * BATCH_INTERVAL).await,
                _ => {
                    server.write_all(&[7]).unwrap();
                    tokio::time::advance(
                        BATCH_INTERVAL * u32::from(states.last() == Some(&true)) * 2,
                    )
                    .await;
                    // A read that waited would let the paused clock run on.
                    while socket.read_u8().now_or_never().is_none() {
                        tokio::task::yield_now().await;
                    }
                }
            }
            assert!(socket.read_u8().now_or_never().is_none());
            states.push(matches!(socket.stream.get_ref().state, State::Gathering(_)));
        }
        tokio::time::resume();
        states
    }

    #[tokio::test]
    async fn only_a_busy_watch_that_awaits_no_answer_is_read_in_batches() {
        assert_eq!(gathers(Purpose::Watches).await, [false, true, true, false, false, true, false]);
        assert_eq!(gathers(Purpose::Requests).await, [false; 7]);
    }
}

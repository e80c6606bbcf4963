//! A TCP socket that batches reads. With busy watches it is read every 50 ms, and not for each
//! packet, because waking up for a write costs several times as much as examining it.

use std::{
    io, mem, net,
    pin::Pin,
    task::{Context, Poll, ready},
};

use hyper_util::client::legacy::connect::{Connected, Connection};
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader, ReadBuf},
    net::TcpStream,
    sync::SemaphorePermit,
    time::{Sleep, sleep},
};

use crate::model::time::BATCH_INTERVAL;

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
    state: State,
    purpose: Purpose,
    batch_bytes: usize,
    /// Nothing has been sent since the last batch, so no answer is awaited.
    may_pause: bool,
    _file: SemaphorePermit<'static>,
}

enum State {
    /// Whatever arrives wakes the thread.
    Listening(BufReader<TcpStream>),
    /// The runtime does not know the socket, so what arrives waits in the kernel.
    Paused(net::TcpStream, Pin<Box<Sleep>>),
    Lost,
}

impl Socket {
    pub(super) fn new(
        stream: TcpStream,
        purpose: Purpose,
        _file: SemaphorePermit<'static>,
    ) -> Self {
        Self { state: listening(stream), purpose, batch_bytes: 0, may_pause: false, _file }
    }

    /// Ends any pause.
    fn stream(&mut self) -> io::Result<Pin<&mut BufReader<TcpStream>>> {
        self.state = match mem::replace(&mut self.state, State::Lost) {
            State::Paused(stream, _) => listening(TcpStream::from_std(stream)?),
            other => other,
        };
        match &mut self.state {
            State::Listening(stream) => Ok(Pin::new(stream)),
            _ => Err(io::ErrorKind::NotConnected.into()),
        }
    }
}

fn listening(stream: TcpStream) -> State {
    State::Listening(BufReader::with_capacity(BUFFER_BYTES, stream))
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if let State::Paused(_, timer) = &mut self.state {
            ready!(timer.as_mut().poll(cx));
        }
        let filled = buf.filled().len();
        let read = self.stream()?.poll_read(cx, buf);
        self.batch_bytes += buf.filled().len() - filled;
        if read.is_pending()
            && (1..FULL_BATCH_BYTES).contains(&mem::take(&mut self.batch_bytes))
            && self.purpose == Purpose::Watches
            && mem::replace(&mut self.may_pause, true)
            && let State::Listening(stream) = mem::replace(&mut self.state, State::Lost)
        {
            let timer = Box::pin(sleep(BATCH_INTERVAL));
            self.state = State::Paused(stream.into_inner().into_std()?, timer);
            return self.poll_read(cx, buf);
        }
        read
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.may_pause = false;
        if let State::Paused(..) = self.state {
            // One task reads and writes, and its read is waiting for the timer.
            cx.waker().wake_by_ref();
        }
        self.stream()?.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_shutdown(cx)
    }
}

impl Connection for Socket {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, net::TcpListener};

    use futures::FutureExt;
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        sync::Semaphore,
    };

    use super::*;

    static FILES: Semaphore = Semaphore::const_new(1);

    /// Returns, for each step, whether the socket then waits for its timer.
    async fn pauses(purpose: Purpose) -> Vec<bool> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let mut socket = Socket::new(stream, purpose, FILES.try_acquire().unwrap());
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
            states.push(matches!(socket.state, State::Paused(..)));
        }
        tokio::time::resume();
        states
    }

    #[tokio::test]
    async fn only_a_busy_watch_that_awaits_no_answer_is_read_in_batches() {
        assert_eq!(pauses(Purpose::Watches).await, [false, true, true, false, false, true, false]);
        assert_eq!(pauses(Purpose::Requests).await, [false; 7]);
    }
}

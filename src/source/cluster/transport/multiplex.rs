//! Lets watches share HTTP/2 connections. A server limits the streams on each, often to 100, and
//! hyper's pool would let further watches wait for ever.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, Bytes};
use futures::{FutureExt, stream};
use h2::{
    Ping, PingPong, Reason,
    client::{Builder, SendRequest},
};
use http::{Request, Response, Uri};
use hyper_util::{client::legacy::connect::Connection as _, rt::TokioIo};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::Mutex,
    time::{sleep, timeout},
};
use tower::{BoxError, ServiceExt};

use super::dialer::Dialer;

/// How far the server may send ahead while the engine is behind.
const STREAM_WINDOW: u32 = 2 << 20;
const CONNECTION_WINDOW: u32 = 8 << 20;
/// Pings detect a hung connection, which would otherwise keep getting new watches.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
const ATTEMPTS: usize = 10;

pub(super) struct Multiplexer {
    dialer: Dialer,
    /// The connections, or `None` once the server has declined HTTP/2. The lock is held while
    /// dialing, so that a thousand watches that start at once do not each dial.
    connections: Mutex<Option<Vec<SharedConnection>>>,
}

/// An HTTP/2 connection. Each clone reserves one stream on it.
#[derive(Clone)]
struct SharedConnection {
    sender: SendRequest<Bytes>,
    holders: Arc<()>,
}

impl Multiplexer {
    pub(super) fn new(dialer: Dialer) -> Self {
        Self { dialer, connections: Mutex::new(Some(Vec::new())) }
    }

    /// Sends a request, or returns `None` if the server does not speak HTTP/2.
    pub(super) async fn send(
        &self,
        request: Request<()>,
    ) -> Result<Option<Response<Body>>, BoxError> {
        for _ in 0..ATTEMPTS {
            let Some(connection) = self.connection_for(request.uri()).await? else {
                return Ok(None);
            };
            match connection.send(request.clone()).await {
                // The request crossed the server's GOAWAY, so it is retried.
                Err(error) if error.is_go_away() && error.reason() == Some(Reason::NO_ERROR) => {}
                answer => return Ok(Some(answer?)),
            }
        }
        Err("the server keeps turning away new watches".into())
    }

    async fn connection_for(&self, server: &Uri) -> Result<Option<SharedConnection>, BoxError> {
        let mut guard = self.connections.lock().await;
        let Some(connections) = &mut *guard else { return Ok(None) };
        connections.retain(SharedConnection::is_open);
        if let Some(connection) = connections.iter().find(|connection| connection.has_room()) {
            return Ok(Some(connection.clone()));
        }
        let stream = self.dialer.clone().oneshot(server.clone()).await?;
        if !stream.connected().is_negotiated_h2() {
            *guard = None;
            return Ok(None);
        }
        Ok(Some(connections.push_mut(SharedConnection::on(TokioIo::new(stream)).await?).clone()))
    }
}

impl SharedConnection {
    async fn on(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result<Self, BoxError> {
        let (sender, mut connection) = Builder::new()
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .enable_push(false)
            .handshake(stream)
            .await?;
        let mut pings = connection.ping_pong().ok_or("the connection cannot be checked")?;
        // The server's settings, with its limit on streams, arrive before the pong.
        tokio::select! {
            ended = &mut connection => {
                ended?;
                return Err("the connection was closed".into());
            }
            pong = pings.ping(Ping::opaque()) => pong?,
        };
        // Dropping the connection ends its streams, whose watches then reopen on another.
        tokio::spawn(async {
            tokio::select! {
                _ = connection => {}
                () = until_silent(pings) => {}
            }
        });
        Ok(Self { sender, holders: Arc::default() })
    }

    /// A server that is going away finishes its streams, and takes no new ones.
    fn is_open(&self) -> bool {
        !matches!(self.sender.clone().ready().now_or_never(), Some(Err(_)))
    }

    fn has_room(&self) -> bool {
        Arc::strong_count(&self.holders) <= self.sender.current_max_send_streams()
    }

    async fn send(self, request: Request<()>) -> Result<Response<Body>, h2::Error> {
        let Self { sender, holders } = self;
        let (response, _) = sender.ready().await?.send_request(request, true)?;
        Ok(response.await?.map(|mut answer| {
            Body::from_stream(stream::poll_fn(move |cx| {
                let _held = &holders;
                answer.poll_data(cx).map_ok(|data| {
                    // This call fails only on a stream that has ended.
                    answer.flow_control().release_capacity(data.len()).ok();
                    data
                })
            }))
        }))
    }
}

async fn until_silent(mut pings: PingPong) {
    loop {
        sleep(PING_INTERVAL).await;
        if !matches!(timeout(PING_TIMEOUT, pings.ping(Ping::opaque())).await, Ok(Ok(_))) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::duplex;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_connection_has_the_room_that_its_server_gives_and_closes_when_that_falls_silent() {
        let (near, far) = duplex(1 << 16);
        let server = tokio::spawn(async {
            let accepting =
                h2::server::Builder::new().max_concurrent_streams(3).handshake::<_, Bytes>(far);
            let mut connection = accepting.await.unwrap();
            timeout(10 * PING_INTERVAL, connection.accept()).await.ok();
            connection
        });
        let connection = SharedConnection::on(near).await.unwrap();
        let places = std::iter::from_fn(|| connection.has_room().then(|| connection.clone()));
        assert_eq!(Vec::from_iter(places.take(10)).len(), 3);
        assert!(connection.has_room());

        let _hung = server.await.unwrap();
        assert!(connection.is_open());
        sleep(2 * PING_INTERVAL + PING_TIMEOUT).await;
        assert!(!connection.is_open());
    }
}

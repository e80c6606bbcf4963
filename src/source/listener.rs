//! Accepts HTTP connections on every port, and limits their number and how long each may stall. A
//! full port evicts an old connection for the new one, so a probe always gets in.

use std::{cmp::Reverse, convert::Infallible, net::IpAddr, time::Duration};

use foldhash::HashMap;
use http::{Request, Response};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::{JoinHandle, yield_now},
    time::{Instant, sleep, timeout_at},
};
use tower::BoxError;

use super::file_limit::Share;

/// This limit keeps one caller from crowding out the API servers.
const MAX_FROM_ONE_ADDRESS: usize = 128;
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The caller has not sent the head of its first request.
    New,
    InRequest,
    /// The caller may be reading its response, or sending the head of another request.
    Idle,
}

impl Phase {
    fn timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::New => 10,
            Self::InRequest => 60,
            // An API server closes an idle connection sooner, so it never writes to one that is closing.
            Self::Idle => 100,
        })
    }
}

/// Tracks a connection's phase, and when that began.
pub(crate) struct Connection(watch::Sender<(Phase, Instant)>);

struct Caller {
    address: IpAddr,
    phase: watch::Receiver<(Phase, Instant)>,
    task: JoinHandle<()>,
}

/// Accepts connections. `on_evicted` is called for each one that is evicted before its response.
pub(crate) async fn serve<Handling: Future<Output = ()> + Send + 'static>(
    socket: TcpListener,
    share: Share,
    handle: impl Fn(TcpStream, Connection) -> Handling,
    on_evicted: impl Fn(),
) {
    let (room, mut callers) = (share.connections(), Vec::<Caller>::new());
    loop {
        let Ok((stream, peer)) = socket.accept().await else {
            // The whole system may be out of files.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        callers.retain(|caller| !caller.task.is_finished());
        if let Some(place) = connection_to_evict(&callers, peer.ip(), room) {
            let Caller { phase, task, .. } = callers.remove(place);
            task.abort();
            if phase.borrow().0 != Phase::Idle {
                on_evicted();
            }
        }
        stream.set_nodelay(true).ok();
        let (connection, phase) = watch::channel((Phase::New, Instant::now()));
        let task =
            tokio::spawn(until_stalled(handle(stream, Connection(connection)), phase.clone()));
        callers.push(Caller { address: peer.ip(), phase, task });
        // Yielding lets an evicted socket close, and a request be read, before the next accept.
        yield_now().await;
    }
}

/// If there is no room, picks the longest-stalled connection of the address that has the most.
fn connection_to_evict(callers: &[Caller], newcomer: IpAddr, room: usize) -> Option<usize> {
    let mut counts: HashMap<IpAddr, usize> = HashMap::from_iter([(newcomer, 1)]);
    callers.iter().for_each(|caller| *counts.entry(caller.address).or_default() += 1);
    let claim = |caller: &Caller| (Reverse(counts[&caller.address]), caller.phase.borrow().1);
    let is_full = callers.len() >= room || counts[&newcomer] > MAX_FROM_ONE_ADDRESS;
    is_full.then(|| (0..callers.len()).min_by_key(|place| claim(&callers[*place])))?
}

async fn until_stalled(
    serve_http: impl Future<Output = ()>,
    mut phase: watch::Receiver<(Phase, Instant)>,
) {
    let stalled = async {
        loop {
            let (now_in, since) = *phase.borrow_and_update();
            if !matches!(timeout_at(since + now_in.timeout(), phase.changed()).await, Ok(Ok(()))) {
                return;
            }
        }
    };
    tokio::select! {
        () = serve_http => {}
        () = stalled => {}
    }
}

impl Connection {
    pub(crate) async fn serve_http<Answer, B>(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        answer: impl Fn(Request<Incoming>) -> Answer,
    ) where
        Answer: Future<Output = Response<B>>,
        B: Body<Error: Into<BoxError>> + 'static,
    {
        let phase = &self.0;
        let service = service_fn(|request| {
            phase.send_replace((Phase::InRequest, Instant::now()));
            let response = answer(request);
            async move {
                let response = response.await;
                phase.send_replace((Phase::Idle, Instant::now()));
                Ok::<_, Infallible>(response)
            }
        });
        let mut http = http1::Builder::new();
        http.header_read_timeout(None).max_buf_size(BUFFER_BYTES);
        // How a connection ends is the caller's business.
        http.serve_connection(TokioIo::new(stream), service).await.ok();
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;
    use tokio::io::{AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_connection_that_stalls_at_any_point_is_closed() {
        let whole = "GET / HTTP/1.1\r\n\r\n";
        for (sent, seconds) in [
            ("", 10),
            ("GET / HT", 10),
            ("POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\nhalf", 60),
            (whole, 100),
            (&format!("{whole}GET / HT"), 100),
            ("GET /larger-than-the-caller-reads HTTP/1.1\r\n\r\n", 100),
        ] {
            let ((mut caller, stream), began) = (duplex(1 << 10), Instant::now());
            caller.write_all(sent.as_bytes()).await.unwrap();
            let (connection, phase) = watch::channel((Phase::New, began));
            let answer = async |request: Request<Incoming>| {
                let text = request.uri().path().repeat(100);
                request.into_body().collect().await.unwrap();
                Response::new(text)
            };
            until_stalled(Connection(connection).serve_http(stream, answer), phase).await;
            assert_eq!(began.elapsed().as_secs(), seconds, "{sent}");
        }
    }

    #[tokio::test]
    async fn the_stalest_connection_of_the_greediest_address_gives_way() {
        let (start, address) = (Instant::now(), |host| IpAddr::from([127, 0, 0, host]));
        let caller = |(host, second)| Caller {
            address: address(host),
            phase: watch::channel((Phase::New, start + Duration::from_secs(second))).1,
            task: tokio::spawn(async {}),
        };
        let callers = [(1, 0), (2, 5), (2, 3), (2, 4)].map(caller);
        assert_eq!(
            [4, 5].map(|room| connection_to_evict(&callers, address(1), room)),
            [Some(2), None]
        );

        let greedy = Vec::from_iter([(2, 0); MAX_FROM_ONE_ADDRESS].map(caller));
        assert_eq!(
            [1, 2].map(|host| connection_to_evict(&greedy, address(host), 512)),
            [None, Some(0)]
        );
    }
}

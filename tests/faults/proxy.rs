//! Stands between loopwatch and the API server, and mistreats requests as a test tells it to.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use regex::bytes::{NoExpand, Regex};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::support::control_plane::ControlPlane;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) at: Instant,
    /// The path and the query.
    pub(crate) target: String,
}

impl Request {
    pub(crate) fn is_list(&self) -> bool {
        self.target.contains("limit=")
    }

    pub(crate) fn is_watch(&self) -> bool {
        self.target.contains("watch=true")
    }

    fn is_for_namespaces(&self) -> bool {
        self.target.starts_with("/api/v1/namespaces?")
    }

    /// It comes at a time of its own: it is for namespaces, or looks for the workload behind a writer.
    fn is_aside(&self) -> bool {
        self.is_for_namespaces() || self.target.starts_with("/apis/rbac.authorization.k8s.io/v1/")
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Treatment {
    Pass,
    /// Answers with this status and no body.
    Answer(u16),
    Throttle {
        retry_after: u64,
    },
    /// Keeps the connection open and never answers.
    Hang,
    /// Passes on half of the body's first line.
    CutOff,
    /// Replaces what a pattern matches in the path and query.
    EditRequest(&'static str, &'static str),
    /// The same in the response.
    EditResponse(&'static str, &'static [u8]),
}

type Rule = Box<dyn FnMut(&Request) -> Treatment + Send>;

#[derive(Default)]
struct State {
    rule: Option<Rule>,
    rule_aside: Option<Rule>,
    requests: Vec<Request>,
    /// The way back to loopwatch for each watch. Without one, the server's answer is lost.
    watches: Vec<Arc<Mutex<Option<TcpStream>>>>,
    hanging: Vec<TcpStream>,
}

#[derive(Clone)]
pub(crate) struct Proxy {
    pub(crate) url: String,
    server: String,
    tls: Arc<ClientConfig>,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub(crate) fn to(plane: &ControlPlane) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(plane.file("serving.crt")).unwrap()).unwrap();
        #[expect(deprecated, reason = "it picks the provider that kube is built with")]
        let tls = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            server: plane.url.trim_start_matches("https://").into(),
            tls: Arc::new(tls),
            state: Arc::default(),
        };
        let serving = proxy.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = serving.clone();
                thread::spawn(move || proxy.serve(client));
            }
        });
        proxy
    }

    /// Applies to requests from now on. Those that are [aside](Request::is_aside)
    /// get a copy of the rule, so they cannot use up a turn of one that keeps count.
    pub(crate) fn treat(&self, rule: impl FnMut(&Request) -> Treatment + Clone + Send + 'static) {
        let mut state = self.state.lock().unwrap();
        state.rule_aside = Some(Box::new(rule.clone()));
        state.rule = Some(Box::new(rule));
    }

    pub(crate) fn heal(&self) {
        self.treat(|_| Treatment::Pass);
    }

    pub(crate) fn close_watches(&self) {
        for client in self.take_watches() {
            client.shutdown(Shutdown::Both).ok();
        }
    }

    /// The open watches stay open and say nothing more.
    pub(crate) fn hang_watches(&self) {
        let clients = self.take_watches();
        self.state.lock().unwrap().hanging.extend(clients);
    }

    /// The lists and watches so far, of the kinds that loopwatch was told to watch.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.lists_and_watches().filter(|request| !request.is_aside()).collect()
    }

    /// Namespaces are followed besides, for their silences.
    pub(crate) fn requests_for_namespaces(&self) -> Vec<Request> {
        self.lists_and_watches().filter(Request::is_for_namespaces).collect()
    }

    fn lists_and_watches(&self) -> impl Iterator<Item = Request> {
        let requests = self.state.lock().unwrap().requests.clone();
        requests.into_iter().filter(|request| request.is_list() || request.is_watch())
    }

    pub(crate) fn lists(&self) -> usize {
        self.requests().iter().filter(|request| request.is_list()).count()
    }

    fn take_watches(&self) -> Vec<TcpStream> {
        let watches = std::mem::take(&mut self.state.lock().unwrap().watches);
        watches.iter().filter_map(|client| client.lock().unwrap().take()).collect()
    }

    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let head = BufReader::new(&client).lines().map_while(Result::ok);
        let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
        let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };
        let request = Request { at: Instant::now(), target: target.into() };
        let mut state = self.state.lock().unwrap();
        state.requests.push(request.clone());
        let rule = if request.is_aside() { &mut state.rule_aside } else { &mut state.rule };
        let treatment = rule.as_mut().map_or(Treatment::Pass, |rule| rule(&request));
        let target = match treatment {
            Treatment::Answer(status) => return write!(client, "HTTP/1.0 {status} \r\n\r\n"),
            Treatment::Throttle { retry_after } => {
                return write!(client, "HTTP/1.0 429 \r\nRetry-After: {retry_after}\r\n\r\n");
            }
            Treatment::Hang => {
                state.hanging.push(client);
                return Ok(());
            }
            Treatment::EditRequest(pattern, with) => {
                regex::Regex::new(pattern).unwrap().replace(target, with)
            }
            _ => target.into(),
        };
        let client = Arc::new(Mutex::new(Some(client)));
        if request.is_watch() {
            state.watches.push(client.clone());
        }
        drop(state);

        // HTTP/1.0 has no chunks, so the answer can be edited line by line.
        let head = format!("GET {target} HTTP/1.0\r\n{}\r\n\r\n", head[1..].join("\r\n"));
        let relayed = self.relay(&head, treatment, &client);
        client.lock().unwrap().take();
        relayed
    }

    fn relay(
        &self,
        head: &str,
        treatment: Treatment,
        client: &Mutex<Option<TcpStream>>,
    ) -> io::Result<()> {
        let tls = ClientConnection::new(self.tls.clone(), "localhost".try_into().unwrap()).unwrap();
        let mut server = StreamOwned::new(tls, TcpStream::connect(&self.server)?);
        server.write_all(head.as_bytes())?;
        for line in BufReader::new(server).split(b'\n') {
            let mut line = line?;
            line.push(b'\n');
            match treatment {
                _ if line.starts_with(b"Content-Length:") => continue,
                Treatment::CutOff if line.starts_with(b"{") => line.truncate(line.len() / 2),
                Treatment::EditResponse(pattern, with) => {
                    line = Regex::new(pattern).unwrap().replace_all(&line, NoExpand(with)).into();
                }
                _ => {}
            }
            let mut client = client.lock().unwrap();
            client.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&line)?;
        }
        Ok(())
    }
}

//! A load balancer that gives each new connection to the next server.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    thread,
};

/// Returns its port. It serves until the process ends.
pub(crate) fn balance(ports: Vec<u16>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for (client, port) in listener.incoming().flatten().zip(ports.into_iter().cycle()) {
            if let Ok(server) = TcpStream::connect(("127.0.0.1", port)) {
                pipe(&client, &server);
                pipe(&server, &client);
            }
        }
    });
    own
}

fn pipe(from: &TcpStream, to: &TcpStream) {
    let [mut from, mut to] = [from, to].map(|stream| stream.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        io::copy(&mut from, &mut to).ok();
        to.shutdown(Shutdown::Both).ok();
    });
}

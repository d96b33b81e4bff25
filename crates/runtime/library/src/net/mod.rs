//! Listening, accepting and connecting.

#![forbid(unsafe_code)]

use crate::io::io_error;
use crate::streams::{Endpoint, Stream};
use meguru_core::{ArrayOf, ErrorKind, Handle, Outcome, Str, World, builtins};
use mio::net::{TcpListener, TcpStream};
use std::io;
use std::net::{Shutdown, SocketAddr, ToSocketAddrs};

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["net.hako"],
}

/// The system lowers this to its own maximum.
const BACKLOG: i32 = 1 << 16;

impl Endpoint for TcpListener {}
impl Endpoint for TcpStream {}

fn checked_port(world: &World, port: i64) -> Outcome<u16> {
    u16::try_from(port)
        .map_err(|_| world.throw(ErrorKind::ValueError, format!("a port is from 0 to 65535, not {port}")))
}

fn listen(host: &str, port: u16) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::bind((host, port))?;
    listener.set_nonblocking(true)?;
    rustix::net::listen(&listener, BACKLOG)?;
    Ok(TcpListener::from_std(listener))
}

fn accept(listener: &TcpListener) -> io::Result<Option<(TcpStream, SocketAddr)>> {
    loop {
        match listener.accept() {
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            result => return result.map(Some),
        }
    }
}

/// Each write goes out at once, since programs write whole messages.
fn open(world: &World, connection: io::Result<TcpStream>, peer: String) -> Outcome<Handle<Stream>> {
    match connection.and_then(|connection| connection.set_nodelay(true).map(|()| connection)) {
        Ok(connection) => Ok(Stream::create(world, connection, peer)),
        Err(error) => Err(io_error(world, "connect to", &peer, &error)),
    }
}

fn is_connected(connection: &TcpStream) -> io::Result<bool> {
    match connection.take_error()?.map_or_else(|| connection.peer_addr(), Err) {
        Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(false),
        result => result.map(|_| true),
    }
}

builtins! {
    #[effects(EXTERNAL)]
    fn tcp_listen(world, host: &Str, port: i64) -> Outcome<Handle<Stream>> {
        let name = format!("{host}:{port}");
        match listen(host, checked_port(world, port)?) {
            Ok(listener) => Ok(Stream::create(world, listener, name)),
            Err(error) => Err(io_error(world, "listen on", &name, &error)),
        }
    }

    #[effects(EXTERNAL)]
    fn tcp_port(world, listener: &Stream) -> Outcome<i64> {
        let address = listener.with_endpoint(world, "find the port of", TcpListener::local_addr)?;
        Ok(address.port().into())
    }

    #[effects(EXTERNAL)]
    fn tcp_accept(world, listener: &Stream) -> Outcome<Option<Handle<Stream>>> {
        let caller = listener.with_endpoint(world, "accept on", accept)?;
        caller.map(|(connection, peer)| open(world, Ok(connection), peer.to_string())).transpose()
    }

    #[effects(EXTERNAL)]
    fn tcp_resolve(world, host: &Str, port: i64) -> Outcome<ArrayOf<Str>> {
        match (&**host, checked_port(world, port)?).to_socket_addrs() {
            Ok(addresses) => Ok(ArrayOf::collect(world, addresses.map(|found| Str::new(world, &found.to_string())))),
            Err(error) => Err(io_error(world, "find", host, &error)),
        }
    }

    #[effects(EXTERNAL)]
    fn tcp_connect(world, address: &Str) -> Outcome<Handle<Stream>> {
        open(world, address.parse().map_err(io::Error::other).and_then(TcpStream::connect), address.to_string())
    }

    #[effects(EXTERNAL)]
    fn tcp_is_connected(world, connection: &Stream) -> Outcome<bool> {
        connection.with_endpoint(world, "connect to", is_connected)
    }

    #[effects(EXTERNAL)]
    fn tcp_close_write(world, connection: &Stream) -> Outcome<()> {
        connection.with_endpoint(world, "stop writing to", |socket: &TcpStream| socket.shutdown(Shutdown::Write))
    }

    #[effects(EXTERNAL)]
    fn tcp_peer(world, connection: &Stream) -> Str {
        Str::new(world, &connection.name)
    }
}

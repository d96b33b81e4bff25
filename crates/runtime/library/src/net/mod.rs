//! Listening, accepting and connecting.

#![forbid(unsafe_code)]

use crate::io::io_error;
use crate::streams::{Endpoint, Job, Stream};
use meguru_core::{ArrayOf, ErrorKind, Handle, Outcome, Str, World, builtins};
use mio::net::{TcpListener, TcpStream};
use rustix::net::{AddressFamily, SocketFlags, SocketType, sockopt};
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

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

/// The system deals the connections out among the listeners that share a port.
fn listen(address: SocketAddr, is_shared: bool) -> io::Result<TcpListener> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket =
        rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC, None)?;
    sockopt::set_socket_reuseaddr(&socket, true)?;
    sockopt::set_socket_reuseport(&socket, is_shared)?;
    rustix::net::bind(&socket, &address)?;
    rustix::net::listen(&socket, BACKLOG)?;
    Ok(TcpListener::from_std(socket.into()))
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
    fn tcp_listen(world, address: &Str, is_shared: bool) -> Outcome<Handle<Stream>> {
        match address.parse().map_err(io::Error::other).and_then(|address| listen(address, is_shared)) {
            Ok(listener) => Ok(Stream::create(world, listener, address.to_string())),
            Err(error) => Err(io_error(world, "listen on", address, &error)),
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

    /// Null if the host is a name, which has to be looked up.
    fn tcp_address(world, host: &Str, port: i64) -> Outcome<Option<Str>> {
        let port = checked_port(world, port)?;
        Ok(host.parse::<IpAddr>().ok().map(|host| Str::new(world, &SocketAddr::new(host, port).to_string())))
    }

    #[effects(EXTERNAL)]
    fn tcp_look_up(world, host: &Str, port: i64) -> Outcome<Handle<Stream>> {
        let place = (host.to_string(), checked_port(world, port)?);
        Job::start(world, "find", host, move || place.to_socket_addrs().map(Vec::from_iter))
    }

    #[effects(EXTERNAL)]
    fn tcp_found(world, look_up: &Stream) -> Outcome<Option<ArrayOf<Str>>> {
        let addresses = look_up.with_endpoint(world, "find", Job::<Vec<SocketAddr>>::result)?;
        Ok(addresses.map(|all| ArrayOf::collect(world, all.iter().map(|found| Str::new(world, &found.to_string())))))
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
    fn tcp_peer(world, connection: &Stream) -> Str {
        Str::new(world, &connection.name)
    }
}

//! Listening, accepting and connecting.

use super::stream::{Endpoint, Stream};
use crate::array::ArrayOf;
use crate::builtins;
use crate::handle::Handle;
use crate::image::ErrorKind;
use crate::input::io_error;
use crate::object::Native;
use crate::string::Str;
use crate::value::Outcome;
use crate::world::World;
use mio::net::{TcpListener, TcpStream};
use std::io;
use std::net::{Shutdown, SocketAddr, ToSocketAddrs};

/// The system lowers this to its own maximum.
const BACKLOG: i32 = 1 << 16;

fn checked_port(world: &mut World, port: i64) -> Outcome<u16> {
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
fn open(world: &mut World, connection: io::Result<TcpStream>, peer: String) -> Outcome<Native<Handle>> {
    match connection.and_then(|connection| connection.set_nodelay(true).map(|()| connection)) {
        Ok(connection) => Ok(Stream::create(world, Endpoint::Connection(connection), peer)),
        Err(error) => Err(io_error(world, "connect to", &peer, &error)),
    }
}

/// Applies `operation` to a stream's endpoint. It gives nothing for one of the wrong kind.
fn with_endpoint<T>(
    world: &mut World,
    mut handle: Native<Handle>,
    action: &str,
    operation: impl FnOnce(&Endpoint) -> Option<io::Result<T>>,
) -> Outcome<T> {
    let stream = handle.open::<Stream>(world)?;
    let result = operation(&stream.endpoint).unwrap_or_else(|| Err(io::Error::other("it is not an open socket")));
    result.map_err(|error| stream.fail(world, action, &error))
}

impl Endpoint {
    fn listener(&self) -> Option<&TcpListener> {
        if let Self::Listener(listener) = self { Some(listener) } else { None }
    }

    fn connection(&self) -> Option<&TcpStream> {
        if let Self::Connection(connection) = self { Some(connection) } else { None }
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
    fn tcp_listen(world, host: Str, port: i64) -> Outcome<Native<Handle>> {
        let name = format!("{}:{port}", &*host);
        match listen(&host, checked_port(world, port)?) {
            Ok(listener) => Ok(Stream::create(world, Endpoint::Listener(listener), name)),
            Err(error) => Err(io_error(world, "listen on", &name, &error)),
        }
    }

    #[effects(EXTERNAL)]
    fn tcp_port(world, listener: Native<Handle>) -> Outcome<i64> {
        let address = with_endpoint(world, listener, "find the port of", |end| Some(end.listener()?.local_addr()))?;
        Ok(address.port().into())
    }

    #[effects(EXTERNAL)]
    fn tcp_accept(world, listener: Native<Handle>) -> Outcome<Option<Native<Handle>>> {
        let caller = with_endpoint(world, listener, "accept on", |endpoint| endpoint.listener().map(accept))?;
        caller.map(|(connection, peer)| open(world, Ok(connection), peer.to_string())).transpose()
    }

    #[effects(EXTERNAL)]
    fn tcp_resolve(world, host: Str, port: i64) -> Outcome<ArrayOf<Str>> {
        match (&*host, checked_port(world, port)?).to_socket_addrs() {
            Ok(addresses) => Ok(ArrayOf::collect(world, addresses, |world, found| Str::new(world, &found.to_string()))),
            Err(error) => Err(io_error(world, "find", &host, &error)),
        }
    }

    #[effects(EXTERNAL)]
    fn tcp_connect(world, address: Str) -> Outcome<Native<Handle>> {
        open(world, address.parse().map_err(io::Error::other).and_then(TcpStream::connect), address.to_string())
    }

    #[effects(EXTERNAL)]
    fn tcp_is_connected(world, connection: Native<Handle>) -> Outcome<bool> {
        with_endpoint(world, connection, "connect to", |endpoint| endpoint.connection().map(is_connected))
    }

    #[effects(EXTERNAL)]
    fn tcp_close_write(world, connection: Native<Handle>) -> Outcome<()> {
        with_endpoint(world, connection, "stop writing to", |end| Some(end.connection()?.shutdown(Shutdown::Write)))
    }

    #[effects(EXTERNAL)]
    fn tcp_peer(world, mut connection: Native<Handle>) -> Outcome<Str> {
        let stream = connection.open::<Stream>(world)?;
        Ok(Str::new(world, &stream.name))
    }
}

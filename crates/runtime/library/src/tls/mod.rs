//! TLS 1.2 and 1.3 over the streams of `net`.

#![forbid(unsafe_code)]

mod session;

use crate::io::io_error;
use crate::streams::Stream;
use meguru_core::{ErrorKind, Handle, Native, Outcome, Str, Value, World, builtins};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection};
use session::Session;
use std::io;
use std::sync::{Arc, LazyLock};

crate::subject! {
    classes: [Identity],
    builtins: [BUILTINS],
    hako: ["tls.hako"],
}

const HAS_VERSIONS: &str = "ring has cipher suites for the default versions";

/// A server's certificate and key.
pub struct Identity(Arc<ServerConfig>);

impl Native for Identity {
    const NAME: &'static str = "TLS identity";
}

#[allow(deprecated, reason = "it is deprecated only for lacking a post-quantum key exchange")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Takes `what` from a PEM file.
fn load<T>(world: &World, path: &str, what: &str, parse: fn(&[u8]) -> Result<T, pem::Error>) -> Outcome<T> {
    let text = std::fs::read_to_string(path).map_err(|error| io_error(world, "read", path, &error))?;
    parse(meguru_core::text::without_mark(&text).as_bytes())
        .map_err(|_| world.throw(ErrorKind::ValueError, format!("{path} holds no {what} in PEM form")))
}

fn load_certificates(world: &World, path: &str) -> Outcome<Vec<CertificateDer<'static>>> {
    load(world, path, "certificate", |text| {
        let all: Vec<_> = CertificateDer::pem_slice_iter(text).collect::<Result<_, _>>()?;
        if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) }
    })
}

fn trusting(authorities: Vec<CertificateDer>) -> Arc<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    builder.expect(HAS_VERSIONS).with_root_certificates(roots).with_no_client_auth().into()
}

fn trusting_the_system() -> Arc<ClientConfig> {
    static CONFIG: LazyLock<Arc<ClientConfig>> =
        LazyLock::new(|| trusting(rustls_native_certs::load_native_certs().certs));
    CONFIG.clone()
}

fn secure(world: &World, stream: &Stream, connection: Result<Connection, rustls::Error>) -> Outcome<()> {
    let connection = connection.map_err(|error| io_error(world, "secure", &stream.name, &io::Error::other(error)))?;
    stream.wrap(|socket| Session { socket, connection });
    Ok(())
}

builtins! {
    #[effects(EXTERNAL)]
    fn tls_identity(world, certificate: &Str, key: &Str) -> Outcome<Handle<Identity>> {
        let chain = load_certificates(world, certificate)?;
        let secret = load(world, key, "private key", PrivateKeyDer::from_pem_slice)?;
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        match builder.expect(HAS_VERSIONS).with_no_client_auth().with_single_cert(chain, secret) {
            Ok(config) => Ok(Handle::new(world, Identity(config.into()))),
            Err(error) => Err(world.throw(ErrorKind::ValueError, format!("cannot use {key} with {certificate}: {error}"))),
        }
    }

    #[effects(EXTERNAL)]
    fn tls_accept(world, stream: &Stream, identity: &Identity) -> Outcome<()> {
        secure(world, stream, ServerConnection::new(identity.0.clone()).map(Into::into))
    }

    /// `authority` is a path, or null for the system's.
    #[effects(EXTERNAL)]
    fn tls_connect(world, stream: &Stream, host: &Str, authority: &Value) -> Outcome<()> {
        let config = match authority.as_str() {
            Some(path) => trusting(load_certificates(world, path)?),
            None if authority.is_null() => trusting_the_system(),
            None => return Err(world.type_error("an authority is the path of a file, not {type}", [authority])),
        };
        let name = ServerName::try_from(host.to_string())
            .map_err(|_| world.throw(ErrorKind::ValueError, format!("`{host}` is not the name of a host")))?;
        secure(world, stream, ClientConnection::new(config, name).map(Into::into))
    }

    /// Tells whether the handshake is done.
    #[effects(EXTERNAL)]
    fn tls_shake_hands(world, stream: &Stream) -> Outcome<bool> {
        stream.flush(world, "connect securely to")
    }
}

//! HTTP/1.1. Rust reads and writes messages; the server, the router and the client are written in Hako.

#![forbid(unsafe_code)]

mod files;
mod head;
mod message;
mod read;
mod status;
mod write;

use crate::bytes::Bytes;
use crate::streams::{Scanned, Stream};
use crate::url::{decode, parse, query_map};
use files::ServedFile;
use head::{Fault, Terms};
use meguru_core::abi::signature::Ty;
use meguru_core::record::record_fields;
use meguru_core::{ArrayOf, Either, ErrorKind, Handle, LONGEST, Native, Outcome, Str, Text, Value, World, builtins};
use message::{Message, raw_path};
use read::{Limits, Reader, Role};
use std::cell::RefCell;
use url::Position;
use write::Writer;

crate::subject! {
    classes: [Wire, Message, ServedFile],
    builtins: [BUILTINS, files::BUILTINS],
    hako: ["http.hako", "http_server.hako", "http_router.hako", "http_client.hako"],
}

/// What the protocol keeps beside a stream.
pub struct Wire(RefCell<Exchange>);

struct Exchange {
    reader: Reader,
    writer: Writer,
    terms: Terms,
    fault: Option<Fault>,
}

impl Native for Wire {
    const NAME: &'static str = "HTTP connection";
}

fn checked<T>(world: &World, result: Result<T, String>) -> Outcome<T> {
    result.map_err(|message| world.throw(ErrorKind::ValueError, message))
}

fn with_content<T>(world: &World, body: &Value, action: impl FnOnce(&[u8]) -> T) -> Outcome<T> {
    match (body.as_str(), body.downcast::<Bytes>()) {
        (Some(text), _) => Ok(action(text.as_bytes())),
        (_, Some(bytes)) => Ok(action(&bytes.content())),
        _ => Err(world.type_error("a body is a string, bytes or a generator of these, not {type}", [body])),
    }
}

/// None if it is not UTF-8.
fn text_of(world: &World, body: &[u8]) -> Option<Str> {
    str::from_utf8(body).ok().map(|text| Str::new(world, meguru_core::text::without_mark(text)))
}

fn size_limit(bytes: i64) -> usize {
    usize::try_from(bytes).unwrap_or(0).min(LONGEST)
}

builtins! {
    /// Refuses all but null and a record with only fields that are among the words of `names`.
    fn check_options(world, options: &Value, names: &Str) -> Outcome<()> {
        let Some(fields) = record_fields(world, options) else {
            let expected = format!("expected a record with some of {}, not {{type}}", names.replace(' ', ", "));
            return if options.is_null() { Ok(()) } else { Err(world.type_error(&expected, [options])) };
        };
        match fields.iter().find(|(field, _)| !names.split(' ').any(|name| name == *field)) {
            Some((field, _)) => checked(world, Err(format!("`{field}` is not one of {}", names.replace(' ', ", ")))),
            None => Ok(()),
        }
    }

    #[effects(EXTERNAL)]
    fn http_wire(world, is_server: bool, head_limit: i64, body_limit: i64) -> Handle<Wire> {
        let limits = Limits { head: size_limit(head_limit), body: size_limit(body_limit) };
        let reader = Reader::new(if is_server { Role::Server } else { Role::Client }, limits);
        let exchange = Exchange { reader, writer: Writer::default(), terms: Terms::default(), fault: None };
        Handle::new(world, Wire(exchange.into()))
    }

    /// The next message, or null at the end of the stream, or false if the task has to flush and wait.
    #[effects(EXTERNAL)]
    fn http_receive(world, wire: &Wire, stream: &Stream) -> Outcome<Either<Option<Handle<Message>>, bool>> {
        let Exchange { reader, terms, fault, .. } = &mut *wire.0.borrow_mut();
        let result = match stream.scan(world, |input| reader.feed(world, input, terms).transpose())? {
            Scanned::Found(result) => result.map(Some),
            Scanned::Ended => reader.end(),
            Scanned::NotYet => {
                if std::mem::take(&mut reader.owes_continue) {
                    stream.queue(b"HTTP/1.1 100 Continue\r\n\r\n");
                }
                return Ok(Either::Right(false));
            }
        };
        match result {
            Ok(message) => Ok(Either::Left(message.map(|message| Handle::new(world, message)))),
            Err(found @ Fault(_, reason)) => {
                (*fault, *terms) = (Some(found), Terms::default());
                Err(world.throw(ErrorKind::IoError, format!("cannot read the message from {}: {reason}", stream.name)))
            }
        }
    }

    #[effects(EXTERNAL)]
    fn http_has_begun(_world, wire: &Wire) -> bool {
        wire.0.borrow().reader.has_begun
    }

    /// Queues the answer to a message that could not be received, and tells whether it was at fault.
    #[effects(EXTERNAL)]
    fn http_refuse(world, wire: &Wire, stream: &Stream) -> Outcome<bool> {
        let Exchange { writer, terms, fault, .. } = &mut *wire.0.borrow_mut();
        let Some(Fault(status, reason)) = *fault else { return Ok(false) };
        checked(world, writer.begin_response(status.into()))?;
        writer.send(stream, reason.as_bytes(), true, *terms);
        Ok(true)
    }

    /// Drops what arrives, and tells whether the stream has ended.
    #[effects(EXTERNAL)]
    fn http_discard(world, stream: &Stream) -> Outcome<bool> {
        let drop_all = |input: &mut &[u8]| {
            *input = &[];
            None::<()>
        };
        Ok(matches!(stream.scan(world, drop_all)?, Scanned::Ended))
    }

    /// Whether the stream is open and the other side has sent nothing.
    #[effects(EXTERNAL)]
    fn http_is_quiet(world, stream: &Stream) -> bool {
        matches!(stream.scan(world, |input| input.first().map(drop)), Ok(Scanned::NotYet))
    }

    #[effects(EXTERNAL)]
    fn http_keeps_alive(_world, wire: &Wire) -> bool {
        wire.0.borrow().terms.keeps_alive
    }

    #[effects(EXTERNAL)]
    fn http_make_last(_world, wire: &Wire) {
        wire.0.borrow_mut().terms.keeps_alive = false;
    }

    #[effects(EXTERNAL)]
    fn http_begin_response(world, wire: &Wire, status: i64) -> Outcome<()> {
        checked(world, wire.0.borrow_mut().writer.begin_response(status))
    }

    #[effects(EXTERNAL)]
    fn http_begin_request(world, wire: &Wire, method: &Str, url: &Str) -> Outcome<()> {
        let Exchange { writer, terms, .. } = &mut *wire.0.borrow_mut();
        *terms = Terms { is_version_1_0: false, keeps_alive: true, wants_head_only: &**method == "HEAD" };
        checked(world, writer.begin_request(method, &parse(world, url)?))
    }

    fn http_host_header(world, url: &Str) -> Outcome<Str> {
        Ok(Str::new(world, &parse(world, url)?[Position::BeforeHost..Position::AfterPort]))
    }

    fn http_basic_credentials(world, user_and_password: &Str) -> Str {
        Str::new(world, &format!("Basic {}", data_encoding::BASE64.encode(user_and_password.as_bytes())))
    }

    #[effects(EXTERNAL)]
    fn http_add_header(world, wire: &Wire, name: Text, value: Text) -> Outcome<()> {
        let Exchange { writer, terms, .. } = &mut *wire.0.borrow_mut();
        checked(world, writer.add_header(&name, &value, terms))
    }

    #[effects(EXTERNAL)]
    fn http_send(world, wire: &Wire, stream: &Stream, body: &Value) -> Outcome<()> {
        let Exchange { writer, terms, .. } = &mut *wire.0.borrow_mut();
        with_content(world, body, |content| writer.send(stream, content, body.as_str().is_some(), *terms))
    }

    #[effects(EXTERNAL)]
    fn http_start_pieces(world, wire: &Wire, stream: &Stream, first: &Value) -> Outcome<bool> {
        let Exchange { writer, terms, .. } = &mut *wire.0.borrow_mut();
        with_content(world, first, |_| writer.start_pieces(stream, first.as_str().is_some(), terms))
    }

    #[effects(EXTERNAL)]
    fn http_send_piece(world, wire: &Wire, stream: &Stream, piece: &Value) -> Outcome<()> {
        checked(world, with_content(world, piece, |content| wire.0.borrow_mut().writer.send_piece(stream, content))?)
    }

    #[effects(EXTERNAL)]
    fn http_end_pieces(world, wire: &Wire, stream: &Stream) -> Outcome<()> {
        checked(world, wire.0.borrow_mut().writer.end_pieces(stream))
    }

    fn http_method(_world, request: &Message) -> Str {
        request.method.clone()
    }

    fn http_target(_world, request: &Message) -> Str {
        request.target.clone()
    }

    fn http_path(world, request: &Message) -> Str {
        request.path(world)
    }

    /// The path is split before it is decoded, so that `%2F` stays within its segment.
    #[effects(EXTERNAL)]
    fn http_segments(world, request: &Message) -> ArrayOf<Str> {
        let segments = raw_path(&request.target).split('/');
        ArrayOf::collect(world, segments.map(|segment| Str::new(world, &decode(segment).unwrap_or_default())))
    }

    #[effects(EXTERNAL)]
    #[result(Ty::MapOf(&Ty::Str))]
    fn http_query(world, request: &Message) -> Value {
        query_map(world, request.query()).into()
    }

    fn http_status(_world, response: &Message) -> i64 {
        response.status.into()
    }

    #[effects(EXTERNAL)]
    #[result(Ty::Json)]
    fn http_headers(world, message: &Message) -> Value {
        message.header_map(world).into()
    }

    fn http_text(world, message: &Message) -> Option<Str> {
        text_of(world, &message.body)
    }

    #[effects(EXTERNAL)]
    fn http_text_of_bytes(world, body: &Bytes) -> Option<Str> {
        text_of(world, &body.content())
    }

    #[effects(EXTERNAL)]
    fn http_bytes(world, message: &Message) -> Handle<Bytes> {
        Bytes::create(world, message.body.clone())
    }
}

//! Parses the first line and the headers of a message, and works out where its body ends (RFC 9112, section 6.3).

use super::message::{MOST_HEADERS, Message, raw_path};
use crate::url::decode;
use httparse::{Header, Status};
use meguru_core::{Str, World};
use std::mem::MaybeUninit;

/// Why a message is refused, and the status that tells a client so.
#[derive(Clone, Copy)]
pub struct Fault(pub u16, pub &'static str);

pub const HEAD_TOO_LARGE: Fault = Fault(431, "the headers are too large");

impl From<httparse::Error> for Fault {
    fn from(error: httparse::Error) -> Self {
        if error == httparse::Error::TooManyHeaders { HEAD_TOO_LARGE } else { Self(400, "it is not valid HTTP/1") }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunks,
    UntilClose,
}

/// What a head says of its connection.
#[derive(Clone, Copy, Default)]
pub struct Terms {
    pub is_version_1_0: bool,
    pub keeps_alive: bool,
    /// The request is a `HEAD`, so its response has no body.
    pub wants_head_only: bool,
}

pub struct Head {
    /// In bytes.
    pub size: usize,
    pub message: Message,
    pub framing: Framing,
    pub terms: Terms,
    pub expects_continue: bool,
}

/// The headers that the protocol itself reads.
#[derive(Default)]
struct Summary {
    length: Option<u64>,
    is_chunked: bool,
    says_close: bool,
    says_keep_alive: bool,
    expects_continue: bool,
    hosts: usize,
}

pub fn parse_length(text: &[u8]) -> Option<u64> {
    text.iter().all(u8::is_ascii_digit).then(|| str::from_utf8(text).ok()?.parse().ok())?
}

pub fn lists(value: &[u8], option: &str) -> bool {
    value.split(|&byte| byte == b',').any(|item| item.trim_ascii().eq_ignore_ascii_case(option.as_bytes()))
}

pub fn is_bodiless(status: u16) -> bool {
    matches!(status, 100..200 | 204 | 304)
}

impl Summary {
    fn of(headers: &[Header], is_version_1_0: bool) -> Result<Self, Fault> {
        const CONFLICT: Fault = Fault(400, "the length of the body is given in conflicting ways");
        let mut summary = Self::default();
        for &Header { name, value } in headers {
            if name.eq_ignore_ascii_case("content-length") {
                let length = parse_length(value).ok_or(Fault(400, "the content-length is not a number"))?;
                if summary.length.replace(length).is_some_and(|earlier| earlier != length) {
                    return Err(CONFLICT);
                }
            } else if name.eq_ignore_ascii_case("transfer-encoding") {
                if !value.eq_ignore_ascii_case(b"chunked") || summary.is_chunked || is_version_1_0 {
                    return Err(Fault(400, "the transfer-encoding is not supported"));
                }
                summary.is_chunked = true;
            } else if name.eq_ignore_ascii_case("connection") {
                summary.says_close |= lists(value, "close");
                summary.says_keep_alive |= lists(value, "keep-alive");
            } else if name.eq_ignore_ascii_case("expect") {
                summary.expects_continue = !is_version_1_0 && lists(value, "100-continue");
            } else if name.eq_ignore_ascii_case("host") {
                summary.hosts += 1;
            }
        }
        if summary.is_chunked && summary.length.is_some() { Err(CONFLICT) } else { Ok(summary) }
    }

    fn framing(&self) -> Option<Framing> {
        if self.is_chunked { Some(Framing::Chunks) } else { self.length.map(Framing::Length) }
    }

    fn keeps_alive(&self, is_version_1_0: bool) -> bool {
        !self.says_close && (self.says_keep_alive || !is_version_1_0)
    }
}

fn header_lines(head: &[u8]) -> Box<[u8]> {
    let head = head.trim_ascii_start();
    head[memchr::memchr(b'\n', head).map_or(0, |end| end + 1)..].into()
}

/// The path and query of a target, which may also be a whole URL, as for a proxy.
fn local_part(target: &str) -> Option<&str> {
    if target.starts_with('/') || target == "*" {
        return Some(target);
    }
    let (_, place) = target.split_once("://")?;
    Some(place.find('/').map_or("/", |start| &place[start..]))
}

/// None if more of it has to arrive.
pub fn parse_request(world: &World, input: &[u8]) -> Result<Option<Head>, Fault> {
    let mut room = [const { MaybeUninit::uninit() }; MOST_HEADERS];
    let mut request = httparse::Request::new(&mut []);
    let Status::Complete(size) = request.parse_with_uninit_headers(input, &mut room)? else { return Ok(None) };
    let is_version_1_0 = request.version == Some(0);
    let summary = Summary::of(request.headers, is_version_1_0)?;
    if summary.hosts > 1 || summary.hosts == 0 && !is_version_1_0 {
        return Err(Fault(400, "a request has one host header"));
    }
    let target = request.path.and_then(local_part).filter(|target| decode(raw_path(target)).is_some());
    let target = Str::new(world, target.ok_or(Fault(400, "the path is not valid"))?);
    let method = Str::new(world, request.method.unwrap_or_default());
    let keeps_alive = summary.keeps_alive(is_version_1_0);
    Ok(Some(Head {
        size,
        framing: summary.framing().unwrap_or(Framing::Length(0)),
        terms: Terms { is_version_1_0, keeps_alive, wants_head_only: &*method == "HEAD" },
        expects_continue: summary.expects_continue,
        message: Message { method, target, headers: header_lines(&input[..size]), ..Message::default() },
    }))
}

/// The same, for the response to a request on those terms.
pub fn parse_response(input: &[u8], asked: Terms) -> Result<Option<Head>, Fault> {
    let mut room = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut response = httparse::Response::new(&mut room);
    let Status::Complete(size) = response.parse(input)? else { return Ok(None) };
    let (status, is_version_1_0) = (response.code.unwrap_or_default(), response.version == Some(0));
    let summary = Summary::of(response.headers, is_version_1_0)?;
    let has_body = !asked.wants_head_only && !is_bodiless(status);
    let framing = if has_body { summary.framing().unwrap_or(Framing::UntilClose) } else { Framing::Length(0) };
    let keeps_alive = asked.keeps_alive && summary.keeps_alive(is_version_1_0) && framing != Framing::UntilClose;
    Ok(Some(Head {
        size,
        framing,
        terms: Terms { keeps_alive, ..asked },
        expects_continue: false,
        message: Message { status, headers: header_lines(&input[..size]), ..Message::default() },
    }))
}

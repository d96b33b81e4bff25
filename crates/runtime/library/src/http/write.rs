//! Writes requests and responses. A head is gathered apart from its stream, so that a refused header sends nothing.

use super::head::{Framing, Terms, is_bodiless, lists, parse_length};
use super::status::reason;
use crate::streams::Stream;
use std::cell::RefCell;
use std::io::Write;
use std::time::{Duration, SystemTime};
use url::{Position, Url};

/// An error's message.
type Checked<T = ()> = Result<T, String>;

#[derive(Default)]
pub struct Writer {
    head: Vec<u8>,
    /// 0 in a request.
    status: u16,
    has_content_type: bool,
    has_date: bool,
    /// It is a request whose method seldom has a body, so an empty one is not announced.
    omits_empty_body: bool,
    declared_length: Option<u64>,
    /// How the rest of a body that comes in pieces is marked off, if one is sent.
    pieces: Option<Framing>,
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

fn append_date(head: &mut Vec<u8>) {
    thread_local!(static LATEST: RefCell<(u64, String)> = const { RefCell::new((u64::MAX, String::new())) });
    let second = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    LATEST.with_borrow_mut(|(made_at, line)| {
        if std::mem::replace(made_at, second) != second {
            *line =
                format!("date: {}\r\n", httpdate::fmt_http_date(SystemTime::UNIX_EPOCH + Duration::from_secs(second)));
        }
        head.extend_from_slice(line.as_bytes());
    });
}

impl Writer {
    fn begin(&mut self, status: u16, first_line: &[&str]) {
        *self = Self { head: std::mem::take(&mut self.head), status, ..Self::default() };
        self.head.clear();
        self.append(first_line);
    }

    fn append(&mut self, parts: &[&str]) {
        for part in parts {
            self.head.extend_from_slice(part.as_bytes());
        }
    }

    pub fn begin_response(&mut self, status: i64) -> Checked {
        let code = u16::try_from(status).ok().filter(|code| (200..600).contains(code));
        let code = code.ok_or_else(|| format!("a status is from 200 to 599, not {status}"))?;
        self.begin(code, &["HTTP/1.1 ", itoa::Buffer::new().format(code), " ", reason(code), "\r\n"]);
        Ok(())
    }

    pub fn begin_request(&mut self, method: &str, url: &Url) -> Checked {
        if !is_token(method) {
            return Err(format!("{method:?} is not an HTTP method"));
        }
        self.begin(0, &[method, " ", &url[Position::BeforePath..Position::AfterQuery], " HTTP/1.1\r\n"]);
        self.omits_empty_body = !matches!(method, "POST" | "PUT" | "PATCH");
        Ok(())
    }

    /// The headers that mark off the message are not copied, so they cannot disagree with what is sent.
    pub fn add_header(&mut self, name: &str, value: &str, terms: &mut Terms) -> Checked {
        if !is_token(name) {
            return Err(format!("{name:?} is not the name of a header"));
        }
        if value.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') {
            return Err(format!("the header {name} holds a line break or another control character"));
        }
        if name.eq_ignore_ascii_case("content-length") {
            let length = parse_length(value.as_bytes()).ok_or_else(|| format!("{value:?} is not a content-length"))?;
            self.declared_length = Some(length);
        } else if name.eq_ignore_ascii_case("connection") {
            terms.keeps_alive &= !lists(value.as_bytes(), "close");
        } else if !name.eq_ignore_ascii_case("transfer-encoding") {
            self.has_content_type |= name.eq_ignore_ascii_case("content-type");
            self.has_date |= name.eq_ignore_ascii_case("date");
            self.append(&[name, ": ", value, "\r\n"]);
        }
        Ok(())
    }

    /// Queues the head and a whole body.
    pub fn send(&mut self, stream: &Stream, body: &[u8], is_text: bool, terms: Terms) {
        let is_unsent = self.omits_body(terms);
        let length = self.declared_length.filter(|_| is_unsent && body.is_empty()).unwrap_or(body.len() as u64);
        self.send_head(stream, Framing::Length(length), is_text, terms);
        if !is_unsent {
            stream.queue(body);
        }
    }

    /// Queues the head for a body in pieces, and tells whether that body is to be sent.
    pub fn start_pieces(&mut self, stream: &Stream, is_text: bool, terms: &mut Terms) -> bool {
        let framing = match self.declared_length {
            Some(length) => Framing::Length(length),
            None if terms.is_version_1_0 => Framing::UntilClose,
            None => Framing::Chunks,
        };
        terms.keeps_alive &= framing != Framing::UntilClose;
        self.send_head(stream, framing, is_text, *terms);
        self.pieces = (!self.omits_body(*terms)).then_some(framing);
        self.pieces.is_some()
    }

    pub fn send_piece(&mut self, stream: &Stream, piece: &[u8]) -> Checked {
        match &mut self.pieces {
            // An empty chunk would end the body.
            Some(Framing::Chunks) if piece.is_empty() => {}
            Some(Framing::Chunks) => {
                self.head.clear();
                _ = write!(self.head, "{:x}\r\n", piece.len());
                for part in [&self.head, piece, b"\r\n"] {
                    stream.queue(part);
                }
            }
            Some(Framing::Length(left)) => {
                *left = left.checked_sub(piece.len() as u64).ok_or("the body is longer than its content-length")?;
                stream.queue(piece);
            }
            Some(Framing::UntilClose) => stream.queue(piece),
            None => {}
        }
        Ok(())
    }

    pub fn end_pieces(&mut self, stream: &Stream) -> Checked {
        match self.pieces.take() {
            Some(Framing::Chunks) => stream.queue(b"0\r\n\r\n"),
            Some(Framing::Length(1..)) => return Err("the body is shorter than its content-length".into()),
            _ => {}
        }
        Ok(())
    }

    fn omits_body(&self, terms: Terms) -> bool {
        self.status != 0 && terms.wants_head_only || is_bodiless(self.status)
    }

    fn send_head(&mut self, stream: &Stream, framing: Framing, is_text: bool, terms: Terms) {
        let is_empty = framing == Framing::Length(0);
        if !(is_bodiless(self.status) || is_empty && self.omits_empty_body) {
            match framing {
                Framing::Length(length) => {
                    self.append(&["content-length: ", itoa::Buffer::new().format(length), "\r\n"])
                }
                Framing::Chunks => self.append(&["transfer-encoding: chunked\r\n"]),
                Framing::UntilClose => {}
            }
            // Without a type a browser would guess, and could run a user's text as a page.
            if !self.has_content_type && !is_empty {
                let kind = if is_text { "text/plain; charset=utf-8" } else { "application/octet-stream" };
                self.append(&["content-type: ", kind, "\r\n"]);
            }
        }
        if self.status != 0 && !self.has_date {
            append_date(&mut self.head);
        }
        if !terms.keeps_alive {
            self.append(&["connection: close\r\n"]);
        } else if terms.is_version_1_0 {
            self.append(&["connection: keep-alive\r\n"]);
        }
        self.append(&["\r\n"]);
        stream.queue(&self.head);
    }
}

//! A request or a response that has arrived.

use crate::url::decode;
use meguru_core::{Array, Handle, Key, Map, Native, Str, Value, World};
use std::borrow::Cow;
use std::collections::BTreeMap;

pub const MOST_HEADERS: usize = 100;

#[derive(Default)]
pub struct Message {
    /// Of a request.
    pub method: Str,
    /// Of a request: its path and query, as they were sent.
    pub target: Str,
    /// Of a response.
    pub status: u16,
    /// The lines of the headers, which most handlers never ask for.
    pub headers: Box<[u8]>,
    pub body: Vec<u8>,
}

impl Native for Message {
    const NAME: &'static str = "HTTP message";
}

pub fn raw_path(target: &str) -> &str {
    target.split_once('?').map_or(target, |(path, _)| path)
}

impl Message {
    pub fn path(&self, world: &World) -> Str {
        match decode(raw_path(&self.target)).unwrap_or_default() {
            Cow::Borrowed(path) if path.len() == self.target.len() => self.target.clone(),
            path => Str::new(world, &path),
        }
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    /// By their names in lower case. Repeated ones are joined, except for `set-cookie`, whose values may hold commas.
    pub fn header_map(&self, world: &World) -> Handle<Map> {
        let mut room = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut by_name: BTreeMap<String, Vec<Cow<str>>> = BTreeMap::new();
        if let Ok(httparse::Status::Complete((_, headers))) = httparse::parse_headers(&self.headers, &mut room) {
            for header in headers {
                by_name
                    .entry(header.name.to_ascii_lowercase())
                    .or_default()
                    .push(String::from_utf8_lossy(header.value));
            }
        }
        let map = Map::with_room(world, by_name.len());
        for (name, values) in by_name {
            let value: Value = match name.as_str() {
                "set-cookie" => {
                    let cookies = Array::create(world);
                    for cookie in &values {
                        cookies.push(world, Str::new(world, cookie).into());
                    }
                    cookies.into()
                }
                "cookie" => Str::new(world, &values.join("; ")).into(),
                _ => Str::new(world, &values.join(", ")).into(),
            };
            map.insert(world, Key::of_text(&Str::new(world, &name)), value).expect("nothing walks a new map");
        }
        map
    }
}

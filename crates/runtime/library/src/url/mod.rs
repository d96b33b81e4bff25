//! URLs, as browsers read them.

#![forbid(unsafe_code)]

use meguru_core::abi::signature::Ty;
use meguru_core::{ArrayOf, ErrorKind, Handle, Key, Map, Outcome, Signal, Str, Text, Value, World, builtins};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::borrow::Cow;
use url::{ParseError, Url, form_urlencoded};

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["url.hako"],
}

/// All but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

fn refusal(world: &World, text: &str, error: ParseError) -> Signal {
    let reason = match error {
        ParseError::RelativeUrlWithoutBase => "it does not start with a scheme, such as `https://`".into(),
        _ => error.to_string(),
    };
    world.throw(ErrorKind::ValueError, format!("{text:?} is not a URL: {reason}"))
}

pub fn parse(world: &World, text: &str) -> Outcome<Url> {
    Url::parse(text).map_err(|error| refusal(world, text, error))
}

/// None if the result is not UTF-8.
pub fn decode(text: &str) -> Option<Cow<'_, str>> {
    percent_decode_str(text).decode_utf8().ok()
}

pub fn query_map(world: &World, query: &str) -> Handle<Map> {
    let map = Map::create(world);
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let (name, value) = (Str::new(world, &name), Str::new(world, &value));
        map.insert(world, Key::of_text(&name), value.into()).expect("nothing walks a new map");
    }
    map
}

builtins! {
    /// In the order in which `Url.parse` takes them.
    fn url_parts(world, text: &Str) -> Outcome<ArrayOf<Str>> {
        let url = parse(world, text)?;
        let parts = [
            url.as_str(),
            url.scheme(),
            &percent_decode_str(url.username()).decode_utf8_lossy(),
            &percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy(),
            url.host_str().unwrap_or_default().trim_matches(['[', ']']),
            &url.port_or_known_default().map(|port| port.to_string()).unwrap_or_default(),
            url.path(),
            url.query().unwrap_or_default(),
            url.fragment().unwrap_or_default(),
        ];
        Ok(ArrayOf::collect(world, parts.map(|part| Str::new(world, part))))
    }

    fn url_join(world, base: &Str, reference: &Str) -> Outcome<Str> {
        let url = parse(world, base)?.join(reference).map_err(|error| refusal(world, reference, error))?;
        Ok(Str::new(world, url.as_str()))
    }

    fn url_encode(world, text: Text) -> Str {
        Str::new(world, &Cow::from(utf8_percent_encode(&text, ESCAPED)))
    }

    fn url_decode(world, text: &Str) -> Outcome<Str> {
        let not_text = || world.throw(ErrorKind::ValueError, format!("{:?} does not decode to UTF-8", &**text));
        Ok(Str::new(world, &decode(text).ok_or_else(not_text)?))
    }

    #[effects(EXTERNAL)]
    #[result(Ty::MapOf(&Ty::Str))]
    fn url_decode_query(world, query: &Str) -> Value {
        query_map(world, query).into()
    }
}

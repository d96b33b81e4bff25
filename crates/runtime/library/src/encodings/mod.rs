//! Hexadecimal, Base64, gzip and character encodings.

#![forbid(unsafe_code)]

use crate::bytes::{Bytes, Data};
use data_encoding::{BASE64, BASE64_NOPAD, BASE64URL_NOPAD, DecodeError, HEXLOWER, HEXLOWER_PERMISSIVE};
use encoding_rs::{DecoderResult, Encoding};
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};
use meguru_core::{ErrorKind, Handle, LONGEST, Outcome, Str, Value, World, builtins};
use std::io::Read;

crate::subject! {
    classes: [],
    builtins: [BUILTINS],
    hako: ["encodings.hako"],
}

fn check_text_length(world: &World, length: usize) -> Outcome<()> {
    if length > LONGEST { Err(world.throw(ErrorKind::ValueError, "the text would be too long")) } else { Ok(()) }
}

fn encode(world: &World, encoding: &data_encoding::Encoding, data: &Value) -> Outcome<Str> {
    let data = Data::of(world, data)?;
    check_text_length(world, encoding.encode_len(data.len()))?;
    Ok(Str::new(world, &encoding.encode(&data)))
}

fn decoded(world: &World, what: &str, result: Result<Vec<u8>, DecodeError>) -> Outcome<Handle<Bytes>> {
    let bytes = result.map_err(|DecodeError { position, kind }| {
        world.throw(ErrorKind::ValueError, format!("the text is not {what}: {kind} at digit {}", position + 1))
    })?;
    Ok(Bytes::create(world, bytes))
}

fn without_space(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}

fn encoding_named(world: &World, name: &str) -> Outcome<&'static Encoding> {
    // People write `latin-1`, which the standard knows only as `latin1`.
    let found =
        [name, &name.replace('-', "")].into_iter().find_map(|name| Encoding::for_label_no_replacement(name.as_bytes()));
    found.ok_or_else(|| {
        world.throw(ErrorKind::ValueError, format!("`{name}` is not an encoding, as utf-16, latin1 and shift_jis are"))
    })
}

builtins! {
    fn hex_encode(world, data: &Value) -> Outcome<Str> {
        encode(world, &HEXLOWER, data)
    }

    #[effects(EXTERNAL)]
    fn hex_decode(world, text: &Str) -> Outcome<Handle<Bytes>> {
        decoded(world, "hexadecimal", HEXLOWER_PERMISSIVE.decode(without_space(text).as_bytes()))
    }

    fn base64_encode(world, data: &Value, for_url: bool) -> Outcome<Str> {
        encode(world, &if for_url { BASE64URL_NOPAD } else { BASE64 }, data)
    }

    #[effects(EXTERNAL)]
    fn base64_decode(world, text: &Str) -> Outcome<Handle<Bytes>> {
        let text = without_space(text);
        let digits = text.trim_end_matches('=').as_bytes();
        let alphabet = if memchr::memchr2(b'-', b'_', digits).is_some() { &BASE64URL_NOPAD } else { &BASE64_NOPAD };
        decoded(world, "Base64", alphabet.decode(digits))
    }

    #[effects(EXTERNAL)]
    fn gzip_compress(world, data: &Value) -> Outcome<Handle<Bytes>> {
        let mut packed = Vec::new();
        let data = Data::of(world, data)?;
        GzEncoder::new(&*data, Compression::default()).read_to_end(&mut packed).expect("memory can be read");
        Ok(Bytes::create(world, packed))
    }

    #[effects(EXTERNAL)]
    fn gzip_decompress(world, data: &Value, limit: i64) -> Outcome<Handle<Bytes>> {
        let (data, mut plain) = (Data::of(world, data)?, Vec::new());
        let problem = match MultiGzDecoder::new(&*data).take(limit.max(0) as u64 + 1).read_to_end(&mut plain) {
            Ok(size) if size as i64 <= limit => return Ok(Bytes::create(world, plain)),
            Ok(_) => format!("the data unpacks to more than the limit of {limit} bytes"),
            Err(error) => format!("the data is not gzip, or is damaged: {error}"),
        };
        Err(world.throw(ErrorKind::ValueError, problem))
    }

    fn decode_text(world, bytes: &Bytes, encoding: &Str) -> Outcome<Str> {
        let (bytes, mut decoder) = (bytes.content(), encoding_named(world, encoding)?.new_decoder());
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.expect("bytes that are in memory are far from the limit"));
        let (result, read) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);
        if let DecoderResult::Malformed(length, after) = result {
            let place = read.saturating_sub(usize::from(length + after)) + 1;
            return Err(world.throw(ErrorKind::ValueError, format!("invalid {} at byte {place}", decoder.encoding().name())));
        }
        check_text_length(world, text.len())?;
        Ok(Str::new(world, &text))
    }
}

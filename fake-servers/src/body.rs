//! Reads a request to the model or the collector. Whatever could be read is kept, since it is searched for credentials.

use std::fmt::Write;
use std::io::{self, Read};

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::Incoming;
use hyper::header::CONTENT_ENCODING;
use hyper::http::request::Parts;
use ruzstd::decoding::StreamingDecoder;
use serde_json::Value;

const MAX_BYTES: usize = 64 << 20;
const TOO_LONG: &str = "it is longer than 64 MiB";

/// The request line and the headers, one to a line.
pub(crate) fn head(parts: &Parts) -> String {
    let mut head = format!("{} {}\n", parts.method, parts.uri);
    for (name, value) in &parts.headers {
        let _ = writeln!(
            head,
            "{name}: {}",
            String::from_utf8_lossy(value.as_bytes())
        );
    }
    head
}

/// The body, and why there may be more to it.
pub(crate) async fn read(headers: &HeaderMap, mut incoming: Incoming) -> (Vec<u8>, Option<String>) {
    let mut body = Vec::new();
    // If the host hangs up, what it did send is all there is to search.
    let mut is_whole = true;
    while let Some(frame) = incoming.frame().await {
        let Ok(frame) = frame else {
            is_whole = false;
            break;
        };
        body.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        if body.len() > MAX_BYTES {
            return (body, Some(TOO_LONG.into()));
        }
    }
    let named = headers.get_all(CONTENT_ENCODING).iter();
    let named = Vec::from_iter(named.map(|value| String::from_utf8_lossy(value.as_bytes())));
    let named = named.join(",").to_lowercase();
    for encoding in named.rsplit(',').map(str::trim) {
        if body.is_empty() || ["", "identity"].contains(&encoding) {
            continue;
        }
        let mut decoded = Vec::new();
        if let Err(error) = decode(encoding, &body, &mut decoded) {
            let best = if decoded.is_empty() { body } else { decoded };
            return (
                best,
                is_whole.then(|| format!("its encoding {encoding:?} can't be undone: {error}")),
            );
        }
        body = decoded;
    }
    (body, None)
}

fn decode(encoding: &str, body: &[u8], decoded: &mut Vec<u8>) -> io::Result<()> {
    let mut rest = body;
    loop {
        let reader: Box<dyn Read> = match encoding {
            "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(&mut rest)),
            "deflate" => Box::new(ZlibDecoder::new(&mut rest)),
            "br" => Box::new(brotli_decompressor::Decompressor::new(&mut rest, 4096)),
            "zstd" => Box::new(StreamingDecoder::new(&mut rest).map_err(io::Error::other)?),
            _ => return Err(io::Error::other("expected gzip, deflate, br or zstd")),
        };
        reader
            .take((MAX_BYTES + 1 - decoded.len()) as u64)
            .read_to_end(decoded)?;
        if decoded.len() > MAX_BYTES {
            return Err(io::Error::other(TOO_LONG));
        }
        // A zstd body may hold several frames.
        if rest.is_empty() {
            return Ok(());
        }
    }
}

/// An agent that cuts a string in UTF-16 sends half a surrogate pair, which `serde_json` refuses.
pub(crate) fn json(body: &[u8]) -> serde_json::Result<Value> {
    let mut text = String::from_utf8_lossy(body).into_owned();
    let unit = |text: &str, at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = text
        .as_bytes()
        .iter()
        .skip(at)
        .position(|byte| *byte == b'\\')
    {
        at += found;
        match (unit(&text, at), unit(&text, at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 6,
            (Some(0xD800..0xE000), _) => text.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    serde_json::from_str(&text)
}

//! A collector on loopback, which takes OTLP over HTTP and Sentry's envelopes.
//!
//! It accepts every request, whatever its path, and hands it on with its compression undone.
//!
//! ```
//! use mcpl_conform_fake_servers::telemetry::Collector;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let collector = Collector::start(|export| println!("{}", export.head)).await?;
//! println!("OTEL_EXPORTER_OTLP_ENDPOINT={}", collector.url());
//! println!("SENTRY_DSN={}", collector.sentry_dsn());
//!
//! // Run the host with those variables, and once it has exited:
//! collector.settled().await;
//! # Ok(())
//! # }
//! ```

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Request, Response};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::body;
use crate::net::{self, plain};

const PROTOBUF: &str = "application/x-protobuf";

/// One request to the collector.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// Such as `/v1/traces` or `/api/1/envelope/`.
    pub path: String,
    /// The request line and the headers, one to a line.
    pub head: String,
    /// The body, with its `Content-Encoding` undone.
    pub body: Vec<u8>,
    /// Why there may be more to it than that.
    pub unread: Option<String>,
}

/// A running collector. It stops when it is dropped.
pub struct Collector {
    address: SocketAddr,
    connections: watch::Sender<usize>,
    accepting: JoinHandle<()>,
}

impl Collector {
    /// Starts on a free loopback port. `on_export` sees each request before it is answered.
    pub async fn start(on_export: impl Fn(Export) + Send + Sync + 'static) -> io::Result<Self> {
        let listener = net::listen()?;
        let address = listener.local_addr()?;
        let (on_export, connections) = (Arc::new(on_export), watch::Sender::new(0));
        let open = connections.clone();
        let accepting = tokio::spawn(plain::accept(listener, move |tcp| {
            let (on_export, open) = (on_export.clone(), open.clone());
            open.send_modify(|open| *open += 1);
            async move {
                let served = plain::serve(tcp, |request| respond(request, &*on_export)).await;
                if served.is_err_and(|error| error.is_parse()) {
                    on_export(Export {
                        unread: Some("it isn't plain HTTP/1.1, and may be gRPC or TLS".into()),
                        ..Export::default()
                    });
                }
                open.send_modify(|open| *open -= 1);
            }
        }));
        Ok(Self {
            address,
            connections,
            accepting,
        })
    }

    /// The base url, for `OTEL_EXPORTER_OTLP_ENDPOINT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The value for `SENTRY_DSN`.
    pub fn sentry_dsn(&self) -> String {
        format!("http://public@{}/1", self.address)
    }

    /// Resolves when no connection is open, so that all that was sent has been handed on. It must
    /// run on the collector's own runtime.
    pub async fn settled(&self) {
        net::catch_up().await;
        // `self` holds a sender, so the channel can't close.
        let _ = self
            .connections
            .subscribe()
            .wait_for(|&open| open == 0)
            .await;
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

/// An empty message is a full success in OTLP, and Sentry's SDKs read only the status.
async fn respond(
    request: Request<Incoming>,
    on_export: &impl Fn(Export),
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (parts, incoming) = request.into_parts();
    let (body, unread) = body::read(&parts.headers, incoming).await;
    on_export(Export {
        path: parts.uri.path().to_owned(),
        head: body::head(&parts),
        body,
        unread,
    });
    let (content_type, empty) = match parts.headers.get(CONTENT_TYPE) {
        Some(sent) if sent.as_bytes().starts_with(PROTOBUF.as_bytes()) => (PROTOBUF, ""),
        _ => ("application/json", "{}"),
    };
    let mut response = Response::new(Full::from(empty));
    (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    Ok(response)
}

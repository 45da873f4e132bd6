//! Well-behaved HTTP, for the model and the collector.

use std::convert::Infallible;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinSet, yield_now};

/// Its connections end when it is dropped.
pub(crate) async fn accept<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        let Ok((tcp, _)) = listener.accept().await else {
            yield_now().await;
            continue;
        };
        // Fails only on a connection that is already dead.
        let _ = tcp.set_nodelay(true);
        connections.spawn(serve(tcp));
    }
}

pub(crate) async fn serve<F>(
    tcp: TcpStream,
    respond: impl Fn(Request<Incoming>) -> F,
) -> hyper::Result<()>
where
    F: Future<Output = Result<Response<Full<Bytes>>, Infallible>>,
{
    let mut builder = http1::Builder::new();
    // A request counts even if the host doesn't wait for its answer.
    let builder = builder.half_close(true);
    (builder.serve_connection(TokioIo::new(tcp), service_fn(respond))).await
}

//! The gateway's HTTP libraries with nothing between them: no JSON, no checks and no record.
//! No path that is proxied can cost less.

use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use loregate::outbound::Pool;
use tokio::{net::TcpListener, runtime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints its address, and serves until it is killed.
pub fn serve(upstream: &str) {
    let pool = Pool::new(&upstream.parse().unwrap(), None, usize::MAX).unwrap();
    runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        println!("{}", listener.local_addr().unwrap());
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let pool = pool.clone();
            let service = service_fn(move |request| pass_on(pool.clone(), request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
}

async fn pass_on(
    pool: Arc<Pool>,
    request: http::Request<Incoming>,
) -> anyhow::Result<http::Response<Full<bytes::Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes().into();
    let answer = pool.send(head.method, head.headers, body).await?;
    Ok(http::Response::new(answer.collect().await?.to_bytes().into()))
}

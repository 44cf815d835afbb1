//! Accepting connections, and ending those that stall.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep, timeout};

use super::Shares;

/// Also the most that a request's line and headers can take.
const BUFFER_BYTES: usize = 128 << 10;
/// Out of file descriptors, `accept` fails at once and again.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);
const LINGER: Duration = Duration::from_secs(5);

/// Serves clients until `stopping`, then gives the connections that are still finishing.
pub async fn accept(
    listener: TcpListener,
    router: Router,
    shares: &Shares,
    stopping: watch::Receiver<bool>,
) -> JoinSet<()> {
    let mut open = JoinSet::new();
    loop {
        let next = async {
            let share = shares.connections.clone().acquire_owned().await;
            (share, listener.accept().await)
        };
        tokio::select! {
            () = stopped(stopping.clone()) => return open,
            (share, accepted) = next => match accepted {
                Ok((stream, _)) => {
                    let served =
                        serve(stream, router.clone(), shares.limits.patience, stopping.clone());
                    open.spawn(async move {
                        served.await;
                        drop(share);
                    });
                }
                Err(_) => sleep(PAUSE_AFTER_FAILURE).await,
            },
        }
        while open.try_join_next().is_some() {}
    }
}

async fn stopped(mut stopping: watch::Receiver<bool>) {
    let _ = stopping.wait_for(|is_stopping| *is_stopping).await;
}

async fn serve(
    mut stream: TcpStream,
    router: Router,
    patience: Duration,
    stopping: watch::Receiver<bool>,
) {
    let _ = stream.set_nodelay(true);
    let outcome = {
        let io = TokioIo::new(Impatient { stream: &mut stream, patience, stalled: None });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(patience)
                .max_buf_size(BUFFER_BYTES)
                .serve_connection(io, TowerToHyperService::new(router))
        );
        tokio::select! {
            outcome = &mut connection => outcome,
            () = stopped(stopping.clone()) => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    };
    // Closing with input unread resets the connection, and a client that was refused while it was
    // still sending would never read why.
    if outcome.is_ok() {
        tokio::select! {
            _ = timeout(LINGER, drain(&stream)) => {}
            () = stopped(stopping) => {}
        }
    }
}

async fn drain(stream: &TcpStream) -> io::Result<()> {
    let mut discarded = vec![0; 64 << 10];
    loop {
        stream.readable().await?;
        match stream.try_read(&mut discarded) {
            Ok(0) => return Ok(()),
            Err(cause) if cause.kind() != io::ErrorKind::WouldBlock => return Err(cause),
            _ => tokio::task::yield_now().await,
        }
    }
}

/// A stream whose writes fail once its client has read nothing for too long.
struct Impatient<'a> {
    stream: &'a mut TcpStream,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl Impatient<'_> {
    fn bound<T>(&mut self, cx: &mut Context, write: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if write.is_ready() {
            self.stalled = None;
            return write;
        }
        ready!(
            self.stalled.get_or_insert_with(|| Box::pin(sleep(self.patience))).as_mut().poll(cx)
        );
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Impatient<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Impatient<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.bound(cx, write)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.bound(cx, write)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

//! Accepts connections, and shakes hands with their clients.

mod browsers;

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_service::{IntoServiceFactory, Service, ServiceFactory, fn_factory, fn_service};
use actix_web::dev::AppConfig;
use actix_web::{App, HttpResponse, web};
use futures_util::FutureExt;
use openssl::ssl::SslAcceptor;
use socket2::{Domain, Socket, TcpKeepalive, Type};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;
use tokio_util::sync::CancellationToken;

use self::browsers::Browsers;
use super::connections::{Connection, Connections};
use super::transport::{self, Application, Gathering, Http2, KEEP_ALIVE, Tls};
use super::{State, pipeline};
use crate::base::StartError;

pub(crate) const MAX_WORKERS: usize = 4;
const MAX_GOAWAY_CHANCE: f64 = 0.02;
const BACKLOG: i32 = 1024;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long requests may go on at a shutdown, and at one that is in a hurry.
const GRACE: Duration = Duration::from_secs(1);
const SHORT_GRACE: Duration = Duration::from_millis(50);
/// What the kernel keeps for a client that does not read, and for how long.
const UNSENT_BYTES: u32 = 32 << 10;
const UNSENT_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// A socket that has its port but refuses connections, until [`Listener::serve`].
pub(crate) struct Listener {
    socket: Socket,
    address: SocketAddr,
    browsers: Browsers,
    http2: Http2,
}

impl Listener {
    /// With `shares_port`, other processes of the same user may listen on it too.
    pub(crate) fn bind(address: SocketAddr, shares_port: bool) -> Result<Self, StartError> {
        let bind = || {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            socket.set_reuse_address(true)?;
            socket.set_reuse_port(shares_port)?;
            // Connections inherit these. Keep-alive finds an HTTP/1.1 watcher whose machine vanished.
            socket.set_tcp_nodelay(true)?;
            socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
            socket.set_tcp_notsent_lowat(UNSENT_BYTES)?;
            socket.set_tcp_user_timeout(Some(UNSENT_TIMEOUT))?;
            socket.bind(&address.into())?;
            let address = socket.local_addr()?.as_socket().unwrap_or(address);
            io::Result::Ok(Listener { socket, address, browsers: Browsers::default(), http2: Http2::default() })
        };
        bind().map_err(|source| StartError::Listen { address, source })
    }

    /// Takes the values of `--strict-transport-security-directives` and `--cors-allowed-origins`.
    pub(crate) fn for_browsers(self, directives: &[String], origins: &[String]) -> Result<Self, StartError> {
        Ok(Listener { browsers: Browsers::new(directives, origins)?, ..self })
    }

    /// Takes the values of `--http2-max-streams-per-connection` and `--goaway-chance`.
    pub(crate) fn for_http2(self, max_streams: u32, goaway_chance: f64) -> Result<Self, StartError> {
        if !(0.0..=MAX_GOAWAY_CHANCE).contains(&goaway_chance) {
            let problem = format!("give a number from 0 to {MAX_GOAWAY_CHANCE}");
            return Err(StartError::Flag { flag: "goaway-chance", problem });
        }
        let max_streams = if max_streams == 0 { self.http2.max_streams } else { max_streams };
        Ok(Listener { http2: Http2 { max_streams, goaway_chance }, ..self })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// The future serves until the state's `stopping` token is cancelled. `hurry` cuts the grace after that short.
    pub(crate) fn serve(
        self,
        tls: SslAcceptor,
        state: Arc<State>,
        hurry: CancellationToken,
    ) -> Result<impl Future<Output = ()> + Send, StartError> {
        let failed = |source| StartError::Listen { address: self.address, source };
        self.socket.listen(BACKLOG).map_err(failed)?;
        let (stopping, connections) = (state.stopping.clone(), Connections::new());
        let (counted, in_use) = (connections.clone(), Arc::downgrade(&state));
        let shared = (tls, counted, state, self.browsers, self.http2);
        let service = move || {
            let shared = shared.clone();
            fn_factory(move || {
                let (tls, counted, state, browsers, http2) = shared.clone();
                async move {
                    let (stopping, application) = (state.stopping.clone(), browsers.wrap(application(state).await?));
                    Ok::<_, ()>(fn_service(move |socket| {
                        let (counted, tls, stopping) = (counted.clone(), tls.clone(), stopping.clone());
                        serve_connection(socket, counted, tls, http2, stopping, application.clone())
                    }))
                }
            })
        };
        let workers = workers();
        let server = actix_server::Server::build()
            .workers(workers)
            .max_concurrent_connections(connections.most_accepted() / workers)
            .disable_signals()
            .listen("coracle", self.socket.into(), service)
            .map_err(failed)?
            .run();
        let handle = server.handle();
        // actix's own graceful stop looks at its connections only once a second.
        let stop = async move {
            stopping.cancelled().await;
            handle.pause().await;
            let grace = async {
                let _ = timeout(GRACE - SHORT_GRACE, hurry.cancelled()).await;
                sleep(SHORT_GRACE).await;
            };
            tokio::select! { () = connections.all_closed() => {} () = grace => {} }
            handle.stop(false).await;
            std::future::pending().await
        };
        Ok(async move {
            let outcome: io::Result<()> = tokio::select! { outcome = server => outcome, never = stop => never };
            if let Err(error) = outcome {
                tracing::error!(%error, "the listener failed");
            }
            // The workers end after that, and nothing joins them. Each lets go of the state as it does.
            let _ = timeout(GRACE, async {
                while in_use.strong_count() > 0 {
                    sleep(Duration::from_millis(1)).await;
                }
            })
            .await;
        })
    }
}

/// How many threads serve connections.
pub(super) fn workers() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS))
}

/// Each worker has its own.
async fn application(state: Arc<State>) -> Result<Application, ()> {
    let app = App::new().app_data(web::Data::from(state)).default_service(web::to(pipeline::handle));
    let service = app.into_factory().new_service(AppConfig::default()).await?;
    Ok(Rc::new(move |request| {
        let answer = service.call(request);
        answer.map(|answer| answer.map_or_else(HttpResponse::from_error, |it| it.into_parts().1)).boxed_local()
    }))
}

/// The handshake is not left to actix-tls, where a few hundred silent clients keep all others from being accepted.
async fn serve_connection(
    socket: TcpStream,
    connections: Connections,
    tls: SslAcceptor,
    http2: Http2,
    stopping: CancellationToken,
    application: Application,
) -> Result<(), ()> {
    let Ok(peer) = socket.peer_addr() else { return Ok(()) };
    let connection = Rc::new(connections.opened(peer.ip()));
    let serve = async {
        let handshake = timeout(HANDSHAKE_TIMEOUT, handshake(socket, &tls, &connection));
        let Some(stream) = stopping.run_until_cancelled(handshake).await else { return Ok(()) };
        transport::serve(stream??, peer, connection.clone(), application, http2, &stopping).await
    };
    tokio::select! {
        biased;
        outcome = serve => outcome.map_err(|error| tracing::debug!(%peer, %error, "a connection failed")),
        () = connection.must_leave() => {
            tracing::debug!(%peer, "a connection without credentials was closed to make room");
            Ok(())
        }
    }
}

async fn handshake(socket: TcpStream, tls: &SslAcceptor, connection: &Connection) -> Result<Tls, Box<dyn Error>> {
    socket.readable().await?;
    connection.spoke();
    let session = super::tls::session(tls, socket.local_addr()?.ip())?;
    let mut stream = SslStream::new(session, Gathering::new(socket))?;
    Pin::new(&mut stream).accept().await?;
    Ok(stream)
}

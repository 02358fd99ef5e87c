//! Accepts connections and speaks HTTP/1.1 and HTTP/2 on them.
//!
//! This is assembled from actix's parts because `HttpServer` keeps the TLS stream to itself, and an upgraded
//! connection, such as that of `kubectl exec`, has to be handed over whole.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_http::{HttpService, Protocol};
use actix_service::{Service, ServiceFactory, fn_factory, fn_service, map_config};
use actix_web::dev::AppConfig;
use actix_web::{App, web};
use openssl::ssl::{Ssl, SslAcceptor};
use socket2::{Domain, Socket, TcpKeepalive, Type};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;
use tokio_util::sync::CancellationToken;

use super::connections::{Connection, Connections};
use super::{State, pipeline};
use crate::access::ClientCertificate;
use crate::base::StartError;
use crate::net::streams::{Gathering, SharedStream};

pub(crate) const MAX_WORKERS: usize = 4;
const BACKLOG: i32 = 1024;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const HEADER_TIMEOUT: Duration = Duration::from_secs(32);
/// Also the period and the deadline of HTTP/2 pings.
const KEEP_ALIVE: Duration = Duration::from_secs(90);
/// How long requests may go on at a shutdown, and at one that is in a hurry.
const GRACE: Duration = Duration::from_secs(1);
const SHORT_GRACE: Duration = Duration::from_millis(50);
/// What the kernel keeps for a client that does not read, and for how long.
const UNSENT_BYTES: u32 = 32 << 10;
const UNSENT_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const MAX_STREAMS: u32 = 1000;
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 4 << 20;
const MAX_HEADER_BYTES: u32 = 1 << 20;

type Accepted = SharedStream<Rc<Connection>>;

/// A socket that has its port but refuses connections, until [`Listener::serve`].
pub(crate) struct Listener {
    socket: Socket,
    address: SocketAddr,
}

impl Listener {
    pub(crate) fn bind(address: SocketAddr) -> Result<Self, StartError> {
        let bind = || {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            socket.set_reuse_address(true)?;
            // Connections inherit these. Keep-alive finds an HTTP/1.1 watcher whose machine vanished.
            socket.set_tcp_nodelay(true)?;
            socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
            socket.set_tcp_notsent_lowat(UNSENT_BYTES)?;
            socket.set_tcp_user_timeout(Some(UNSENT_TIMEOUT))?;
            socket.bind(&address.into())?;
            let address = socket.local_addr()?.as_socket().unwrap_or(address);
            io::Result::Ok(Listener { socket, address })
        };
        bind().map_err(|source| StartError::Listen { address, source })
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
        let service = move || {
            let stopping = state.stopping.clone();
            let app = App::new().app_data(web::Data::from(state.clone())).default_service(web::to(pipeline::handle));
            let http = HttpService::build()
                .keep_alive(KEEP_ALIVE)
                .client_request_timeout(HEADER_TIMEOUT)
                .client_disconnect_timeout(Duration::from_secs(1))
                // Without this, a watch on HTTP/1.1 outlives its client.
                .h1_allow_half_closed(false)
                .h2_max_concurrent_streams(MAX_STREAMS)
                .h2_initial_window_size(STREAM_WINDOW)
                .h2_initial_connection_window_size(CONNECTION_WINDOW)
                .h2_max_header_list_size(MAX_HEADER_BYTES)
                .graceful_shutdown_signal(move || stopping.clone().cancelled_owned())
                .on_connect_ext(|stream: &Accepted, data| {
                    data.insert(stream.data.clone());
                    data.insert(stream.handover());
                    stream.with_ssl(|ssl| {
                        if let Some(certificate) = ClientCertificate::of(ssl) {
                            data.insert(certificate);
                        }
                    });
                })
                .finish(map_config(app, |()| AppConfig::default()));

            let (tls, counted, stopping) = (tls.clone(), counted.clone(), state.stopping.clone());
            fn_factory(move || {
                let (http, tls, counted, stopping) =
                    (http.new_service(()), tls.clone(), counted.clone(), stopping.clone());
                async move {
                    let http = Rc::new(http.await?);
                    Ok::<_, ()>(fn_service(move |socket| {
                        serve_connection(socket, counted.clone(), tls.clone(), stopping.clone(), http.clone())
                    }))
                }
            })
        };
        let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS));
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

/// The handshake is not left to actix-tls, where a few hundred silent clients keep all others from being accepted.
async fn serve_connection(
    socket: TcpStream,
    connections: Connections,
    tls: SslAcceptor,
    stopping: CancellationToken,
    http: Rc<impl Service<(Accepted, Protocol, Option<SocketAddr>), Response = (), Error: Error + 'static>>,
) -> Result<(), ()> {
    let Ok(peer) = socket.peer_addr() else { return Ok(()) };
    let connection = Rc::new(connections.opened(peer.ip()));
    let serve = async {
        let handshake = timeout(HANDSHAKE_TIMEOUT, handshake(socket, &tls, &connection));
        let Some(stream) = stopping.run_until_cancelled(handshake).await else { return Ok(()) };
        let stream = stream??;
        let h2 = stream.ssl().selected_alpn_protocol() == Some(b"h2");
        let (stream, protocol) =
            (SharedStream::new(stream, h2, connection.clone()), if h2 { Protocol::Http2 } else { Protocol::Http1 });
        let handover = stream.handover();
        // Boxed, since each wrapper would otherwise make room for another copy of it.
        handover.sending(Box::pin(http.call((stream, protocol, Some(peer))))).await.map_err(Box::<dyn Error>::from)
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

async fn handshake(
    socket: TcpStream,
    tls: &SslAcceptor,
    connection: &Connection,
) -> Result<SslStream<Gathering<TcpStream>>, Box<dyn Error>> {
    socket.readable().await?;
    connection.spoke();
    let mut stream = SslStream::new(Ssl::new(tls.context())?, Gathering::new(socket))?;
    Pin::new(&mut stream).accept().await?;
    Ok(stream)
}

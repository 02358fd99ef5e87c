//! Tells systemd when the server is ready, alive and stopping, through the socket in `NOTIFY_SOCKET`.
//!
//! The crate `sd-notify` reaches no abstract socket, which container managers give, and its send has no time limit.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;
use std::{env, io};

use coracle::Server;

/// systemd restarts the server only after several checks in a row have failed.
const CHECKS_PER_PERIOD: u32 = 4;
const SEND_TIMEOUT: Duration = Duration::from_secs(1);

pub fn notify(message: &str) {
    if let Some(socket) = env::var_os("NOTIFY_SOCKET").filter(|socket| !socket.is_empty())
        && let Err(error) = send(&socket, message)
    {
        tracing::warn!(%error, ?socket, "cannot notify systemd");
    }
}

fn send(socket: &OsStr, message: &str) -> io::Result<usize> {
    let address = match socket.as_bytes() {
        #[cfg(target_os = "linux")]
        [b'@', name @ ..] => <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(name)?,
        _ => SocketAddr::from_pathname(socket)?,
    };
    let sender = UnixDatagram::unbound()?;
    sender.set_write_timeout(Some(SEND_TIMEOUT))?;
    sender.send_to_addr(message.as_bytes(), &address)
}

fn watchdog_period() -> Option<Duration> {
    let is_for_another = env::var("WATCHDOG_PID").is_ok_and(|pid| pid.parse() != Ok(std::process::id()));
    let microseconds = env::var("WATCHDOG_USEC").ok()?.parse().ok()?;
    (microseconds > 0 && !is_for_another).then(|| Duration::from_micros(microseconds))
}

/// Reports in for as long as `/livez` passes. Without a watchdog it does nothing.
pub async fn feed_watchdog(server: &Server) -> Infallible {
    let Some(period) = watchdog_period() else { return std::future::pending().await };
    let pause = period / CHECKS_PER_PERIOD;
    loop {
        let next = tokio::time::sleep(pause);
        let verdict = tokio::time::timeout(pause, server.check_liveness()).await;
        match verdict.unwrap_or_else(|_| Err(format!("no answer within {pause:?}"))) {
            Ok(()) => notify("WATCHDOG=1"),
            Err(error) => tracing::error!(error, "the server does not seem alive, so the watchdog is not fed"),
        }
        next.await;
    }
}

//! Where one member of etcd listens, in the forms that etcd's own client takes.

use std::fmt::Display;
use std::io;

use hyper::Uri;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

#[derive(Clone)]
pub struct Endpoint {
    pub origin: Uri,
    /// What its certificate must name.
    pub host: String,
    place: Place,
    pub secure: bool,
}

#[derive(Clone)]
enum Place {
    Port(u16),
    Path(String),
}

impl Endpoint {
    pub fn parse(text: &str, has_tls: bool) -> Option<Self> {
        match text.split_once(':') {
            Some(("unix", path)) => Self::of_path(path, has_tls),
            Some(("unixs", path)) => Self::of_path(path, true),
            _ => Self::of_url(text, has_tls),
        }
    }

    fn of_url(text: &str, has_tls: bool) -> Option<Self> {
        let scheme = if has_tls { "https" } else { "http" };
        let origin: Uri =
            if text.contains("://") { text.parse() } else { format!("{scheme}://{text}").parse() }.ok()?;
        let host = origin.host().filter(|host| !host.is_empty())?.trim_matches(['[', ']']).to_owned();
        let secure = origin.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))? == "https";
        let is_bare = origin.path_and_query().is_none_or(|rest| rest == "/") && !text.contains('@');
        Some(Self { place: Place::Port(origin.port_u16().filter(|_| is_bare)?), origin, host, secure })
    }

    /// The file's name stands for the host, so the socket `/run/localhost:2379` takes a certificate for `localhost`.
    fn of_path(path: &str, secure: bool) -> Option<Self> {
        let path = path.strip_prefix("//").unwrap_or(path);
        let name = path.rsplit('/').next().filter(|name| !name.is_empty() && !path.contains(char::is_control))?;
        let host = name.rsplit_once(':').map_or(name, |(host, _)| host).trim_matches(['[', ']']).to_owned();
        let origin = Uri::from_static(if secure { "https://localhost" } else { "http://localhost" });
        Some(Self { origin, host, place: Place::Path(path.to_owned()), secure })
    }

    pub async fn dial(&self) -> io::Result<Box<dyn Socket>> {
        match &self.place {
            Place::Path(path) => Ok(Box::new(UnixStream::connect(path).await?)),
            Place::Port(port) => {
                let socket = TcpStream::connect((self.host.as_str(), *port)).await?;
                socket.set_nodelay(true)?;
                Ok(Box::new(socket))
            }
        }
    }
}

impl Display for Endpoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.place {
            Place::Path(path) => write!(out, "{}://{path}", if self.secure { "unixs" } else { "unix" }),
            Place::Port(_) => out.write_str(self.origin.to_string().trim_end_matches('/')),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_a_host_and_a_port_or_a_socket() {
        for (text, has_tls, shown, host) in [
            ("[::1]:2379", true, "https://[::1]:2379", "::1"),
            ("http://a:1/", true, "http://a:1", "a"),
            ("unix://kine.sock", false, "unix://kine.sock", "kine.sock"),
            ("unix:/run/a", true, "unixs:///run/a", "a"),
            ("unixs:///run/localhost:1", false, "unixs:///run/localhost:1", "localhost"),
        ] {
            let endpoint = Endpoint::parse(text, has_tls).unwrap();
            assert_eq!((endpoint.to_string().as_str(), endpoint.host.as_str()), (shown, host));
        }
        for bad in ["", "a", "unix://", "ftp://a:1", "http://a:1/b", "http://u:p@a:1", "http://:1", "a:99999"] {
            assert!(Endpoint::parse(bad, false).is_none(), "{bad}");
        }
    }
}

//! Calls to etcd as a whole: one connection at a time, and the next member when that fails.

use std::sync::Arc;
use std::time::Duration;

use openssl::ssl::SslContext;
use prost::Message;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tonic::{Code, Status};

use super::EtcdOptions;
use super::connection::{Connection, Failure, NOT_SENT, Tasks};
use super::endpoint::Endpoint;
use super::keys::{Keys, Span};
use super::messages::{self, RangeResponse};
use crate::{Error, OpenError};

const TO_CONNECT: Duration = Duration::from_secs(3);
/// How long a call looks for a member that answers. An election takes one or two seconds.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(50);
/// How a member turns a call down that another may take. etcd has only its words to tell one refusal from another.
const NOT_HERE: [&str; 4] = [
    "etcdserver: no leader",
    "etcdserver: rpc not supported for learner",
    "etcdserver: too many requests",
    "etcdserver: not capable",
];

/// What a call may cost, and whether it may be sent twice.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    /// A read that does no work, and so shows whether the member is alive.
    Probe,
    Repeatable,
    Write,
}

pub enum Fault {
    /// etcd has answered, and has done nothing.
    Refused(Status),
    Other(Error),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused(status) => Error::backend(status.message()),
            Fault::Other(error) => error,
        }
    }
}

pub struct Client {
    endpoints: Vec<Endpoint>,
    options: EtcdOptions,
    pub tasks: Tasks,
    line: Mutex<Line>,
}

#[derive(Default)]
struct Line {
    connection: Option<Connection>,
    attempts: usize,
}

impl Client {
    pub fn new(options: &EtcdOptions, tasks: Tasks) -> Result<Arc<Self>, OpenError> {
        let parse = |(index, text): (usize, &String)| {
            // The text is not quoted, since it may hold a password.
            let refusal = OpenError::Etcd(format!(
                "endpoint {} is not http://HOST:PORT, https://HOST:PORT or unix://PATH",
                index + 1
            ));
            Endpoint::parse(text, options.tls.is_some()).ok_or(refusal)
        };
        let endpoints = options.endpoints.iter().enumerate().map(parse).collect::<Result<Vec<_>, _>>()?;
        if endpoints.is_empty() {
            return Err(OpenError::Etcd("no endpoint is given".to_owned()));
        }
        Ok(Arc::new(Self { endpoints, options: options.clone(), tasks, line: Mutex::default() }))
    }

    /// The connection in use, or else one to the next endpoint.
    async fn connect(&self) -> Result<Connection, String> {
        let mut line = self.line.lock().await;
        if let Some(connection) = line.connection.as_ref().filter(|connection| !connection.abandoned.is_cancelled()) {
            return Ok(connection.clone());
        }
        let endpoint = &self.endpoints[line.attempts % self.endpoints.len()];
        *line = Line { connection: None, attempts: line.attempts + 1 };
        let failed = |why: &dyn std::fmt::Display| format!("{endpoint}: {why}");
        let tls = match (&self.options.tls, endpoint.secure) {
            (_, false) => None,
            (Some(tls), true) => Some(tls().map_err(|error| failed(&error))?),
            (None, true) => return Err(failed(&"TLS is not set up")),
        };
        // The caller's runtime may have no sockets, or may end before the store.
        let opening = open(endpoint.clone(), tls, self.tasks.clone(), Keys::new(&self.options).root);
        let connection = match self.tasks.run(async { timeout(TO_CONNECT, opening).await }).await {
            Some(Ok(opened)) => opened.map_err(|error| failed(&error))?,
            _ => return Err(failed(&format_args!("no answer within {TO_CONNECT:?}"))),
        };
        tracing::debug!(%endpoint, "connected to etcd");
        Ok(line.connection.insert(connection).clone())
    }

    /// Tries the endpoints in turn until `deadline`.
    async fn connect_by(&self, deadline: Instant) -> Result<Connection, Error> {
        let mut why = "no endpoint answers".to_owned();
        let search = async {
            loop {
                match self.connect().await {
                    Ok(connection) => return connection,
                    Err(failure) => why = failure,
                }
                sleep(PAUSE).await;
            }
        };
        // The margin lets an attempt that is under way at the deadline come to its end.
        let search = tokio::time::timeout_at(deadline.max(Instant::now() + TO_CONNECT), search);
        match self.tasks.stop.run_until_cancelled(search).await {
            Some(found) => found.map_err(|_| Error::unavailable(why)),
            None => Err(Error::Closed),
        }
    }

    pub async fn connection(&self) -> Result<Connection, Error> {
        self.connect_by(Instant::now() + PATIENCE).await
    }

    pub async fn call<Q, A>(&self, method: &'static str, kind: Call, question: Q) -> Result<A, Fault>
    where
        Q: Message + Clone + 'static,
        A: Message + Default + 'static,
    {
        let deadline = Instant::now() + PATIENCE;
        let limit = Duration::from_secs(match kind {
            Call::Probe => 3,
            Call::Repeatable => 30,
            // As long as kube-apiserver waits. A running etcd gives a proposal up after 7 s, and says so.
            Call::Write => 34,
        });
        loop {
            let connection = self.connect_by(deadline).await.map_err(Fault::Other)?;
            let status = tokio::select! {
                answer = timeout(limit, connection.call(method, question.clone())) => match answer {
                    Ok(Ok(answer)) => return Ok(answer),
                    Ok(Err(status)) => status,
                    Err(_) => Status::deadline_exceeded(format!("no answer within {limit:?}")),
                },
                // A write waits for its own answer, which is the only way to learn its outcome.
                () = connection.abandoned.cancelled(), if kind != Call::Write => Status::unavailable(NOT_SENT),
            };
            judge(&connection, status, kind, deadline)?;
            sleep(PAUSE).await;
        }
    }
}

/// A member may tell its status and still serve no read: a learner, one without a leader, or one whose disk hangs.
async fn open(endpoint: Endpoint, tls: Option<SslContext>, tasks: Tasks, key: String) -> Result<Connection, Failure> {
    let connection = Connection::open(endpoint, tls, tasks).await?;
    match connection.call::<_, RangeResponse>(messages::RANGE, Span::single(key.as_bytes()).request(0)).await {
        Err(status) if blames_member(&status) => Err(status.message().into()),
        // Any other refusal would be the same at every member, and is for the caller to meet.
        _ => Ok(connection),
    }
}

/// Whether the member has done nothing, for a reason of its own.
fn was_turned_down(status: &Status) -> bool {
    status.code() == Code::Unimplemented || status.message() == NOT_SENT || NOT_HERE.contains(&status.message())
}

fn blames_member(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, DataLoss, DeadlineExceeded, Internal, Unavailable, Unknown};
    was_turned_down(status)
        || matches!(status.code(), Unavailable | DeadlineExceeded | Cancelled | Unknown | Internal | Aborted | DataLoss)
}

/// Passes if a failed call is to be sent again.
fn judge(connection: &Connection, status: Status, kind: Call, deadline: Instant) -> Result<(), Fault> {
    if !blames_member(&status) {
        return Err(Fault::Refused(status));
    }
    connection.abandoned.cancel();
    let why = format!("{}: {}", connection.endpoint, status.message());
    if kind == Call::Write && !was_turned_down(&status) {
        return Err(Fault::Other(Error::OutcomeUnknown(Failure::from(why).into())));
    }
    if Instant::now() < deadline { Ok(()) } else { Err(Fault::Other(Error::unavailable(why))) }
}

//! The HTTP surface. [`pipeline`] lists what happens to a request, in order.

mod audit;
mod authenticate;
mod authorize;
mod body;
mod decode;
mod departure;
mod detach;
mod discovery;
mod exchange;
mod impersonate;
mod limits;
mod list;
mod list_frame;
mod listener;
mod media;
mod openapi;
mod options;
mod paced;
mod paths;
mod pipeline;
mod proxy;
mod query;
mod reads;
mod render;
mod request_info;
mod resources;
mod respond;
mod state;
mod table;
mod tls;
mod watch;

pub(crate) use body::MAX_BODY_BYTES;
pub(crate) use listener::{Listener, MAX_WORKERS};
pub(crate) use request_info::{RequestInfo, Target};
pub(crate) use state::State;
pub(crate) use tls::acceptor as tls_acceptor;

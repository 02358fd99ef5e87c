//! The documents that a catalog gives, and the client that reads them back.

mod client;
mod documents;

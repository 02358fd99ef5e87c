//! The flags of `coracle token`.

use std::time::Duration;

use clap::{Args, Subcommand};

use super::duration;
use super::place::ClusterFlags;

#[derive(Args)]
pub struct Token {
    #[command(flatten)]
    pub cluster: ClusterFlags,
    #[command(subcommand)]
    pub action: TokenAction,
}

#[derive(Subcommand)]
pub enum TokenAction {
    /// Make a token, and print the bootstrap kubeconfig with which a kubelet joins.
    Create {
        /// How long nodes can join with it. 0 is for ever.
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration)]
        ttl: Duration,
        /// A note that `coracle token list` shows.
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// Where nodes reach the server [default: its advertised address]
        #[arg(long, value_name = "URL")]
        server: Option<String>,
    },
    /// Show the tokens, without their secrets.
    List,
    /// Delete tokens. Nodes that have joined stay.
    Delete {
        /// A token, or the part before its dot.
        #[arg(value_name = "ID", required = true)]
        tokens: Vec<String>,
    },
}

//! The subcommands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::flags::{Kubeconfig, Migrate, Output, Serve, Setup, Status, Token};

/// A Kubernetes-compatible API server in one small binary.
#[derive(Parser)]
#[command(name = "coracle", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the Kubernetes API, and print the line that points kubectl at it.
    #[command(args_override_self = true)]
    Serve(Box<Serve>),
    /// Say what is wrong with a running server. Exits with 1 if something is, and with 2 if it cannot tell.
    Status(Status),
    /// Fill a directory for KUBEBUILDER_ASSETS, so that controller-runtime's envtest runs on coracle.
    Envtest {
        /// Made if it is missing.
        dir: PathBuf,
    },
    /// Copy a stopped cluster from etcd to RocksDB, or back.
    Migrate(Migrate),
    /// Print a kubeconfig for a user, with a certificate from the data directory's authority.
    Kubeconfig(Kubeconfig),
    /// Make, list and delete the tokens with which nodes join.
    Token(Token),
    /// Set this machine up as a single-box cluster, or as a node of another one, and start its services.
    Setup(Setup),
    /// Save a data directory to one file, inspect that, or restore it.
    #[command(subcommand)]
    Snapshot(crate::snapshot::Action),
    /// Keep what can be read of a damaged store, and say what is lost.
    Repair(crate::repair::Flags),
    /// Print this program's version, and those of Kubernetes that it serves.
    Version {
        /// The form of the report.
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Output,
    },
    /// Print a shell's completions, as for `source <(coracle completions bash)`.
    #[command(alias = "completion")]
    Completions {
        /// The shell that is to read them.
        shell: clap_complete::Shell,
    },
    /// Print a man page, as for `coracle man serve | man -l -`.
    Man(crate::about::Man),
}

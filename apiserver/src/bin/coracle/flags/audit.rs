//! The flags of the audit log.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use coracle::{AuditConfig, AuditMode};

use super::boolean;

#[derive(Args)]
#[command(next_help_heading = "Audit")]
pub(super) struct AuditFlags {
    /// An audit.k8s.io/v1 Policy: which requests are recorded, and how much of each.
    #[arg(long, value_name = "FILE")]
    audit_policy_file: Option<PathBuf>,
    /// Where the events go, one JSON object a line. - is standard output.
    #[arg(long, value_name = "FILE")]
    audit_log_path: Option<PathBuf>,
    /// The size at which the file is rotated. 0 means 100.
    #[arg(long, value_name = "MIB", default_value = "0")]
    audit_log_maxsize: u64,
    /// How many rotated files are kept. 0 keeps all.
    #[arg(long, value_name = "N", default_value = "0")]
    audit_log_maxbackup: usize,
    /// For how long rotated files are kept. 0 keeps them for ever.
    #[arg(long, value_name = "DAYS", default_value = "0")]
    audit_log_maxage: u32,
    /// Compress rotated files with gzip.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    audit_log_compress: bool,
    /// batch: no request waits for the log. blocking: each does. blocking-strict: it is refused if the log fails.
    #[arg(long, value_name = "MODE", default_value = "blocking", value_parser = mode)]
    audit_log_mode: AuditMode,
    /// The form of the events.
    #[arg(long, value_name = "FORMAT", default_value = "json", value_parser = ["json"])]
    audit_log_format: String,
}

fn mode(text: &str) -> Result<AuditMode, &'static str> {
    match text {
        "batch" => Ok(AuditMode::Batch),
        "blocking" => Ok(AuditMode::Blocking),
        "blocking-strict" => Ok(AuditMode::BlockingStrict),
        _ => Err("give batch, blocking or blocking-strict"),
    }
}

impl AuditFlags {
    pub(super) fn apply(self, config: &mut AuditConfig) {
        config.policy_file = self.audit_policy_file;
        config.log_path = self.audit_log_path;
        config.log_max_size = self.audit_log_maxsize;
        config.log_max_backup = self.audit_log_maxbackup;
        config.log_max_age = self.audit_log_maxage;
        config.log_compress = self.audit_log_compress;
        config.log_mode = self.audit_log_mode;
    }
}

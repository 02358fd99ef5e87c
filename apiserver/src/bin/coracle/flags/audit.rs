//! The flags of the audit log and the audit webhook.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};
use coracle::{AuditBatching, AuditConfig, AuditFormat, AuditMode, AuditTruncation};

use super::{boolean, duration};

const VERSION: &str = "audit.k8s.io/v1";

#[derive(Args)]
#[command(next_help_heading = "Audit")]
pub(super) struct AuditFlags {
    /// An audit.k8s.io/v1 Policy: which requests are recorded, and how much of each.
    #[arg(long, value_name = "FILE")]
    audit_policy_file: Option<PathBuf>,
    /// Where the events go, one a line. - is standard output.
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
    /// The form of the events: json or legacy.
    #[arg(long, value_name = "FORMAT", default_value = "json", value_parser = format)]
    audit_log_format: AuditFormat,
    #[command(flatten)]
    log: LogDelivery,
    /// A kubeconfig, whose server is sent the events.
    #[arg(long, value_name = "FILE")]
    audit_webhook_config_file: Option<PathBuf>,
    /// As --audit-log-mode, for the webhook.
    #[arg(long, value_name = "MODE", default_value = "batch", value_parser = mode)]
    audit_webhook_mode: AuditMode,
    /// The pause after the first of five attempts to send a batch. Each later one is half as long again.
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    #[arg(alias = "audit-webhook-batch-initial-backoff")]
    audit_webhook_initial_backoff: Duration,
    #[command(flatten)]
    webhook: WebhookDelivery,
}

/// The flags that the log and the webhook both have, each with its own defaults.
macro_rules! delivery_flags {
    ($name:ident, $prefix:literal, $size:literal, $wait:literal, $throttle:literal, $qps:literal, $burst:literal) => {
        #[derive(Args)]
        struct $name {
            /// In batch mode, how many events may wait for their batch. More are lost.
            #[arg(id = concat!($prefix, "-batch-buffer-size"), long = concat!($prefix, "-batch-buffer-size"))]
            #[arg(value_name = "N", default_value = "10000")]
            buffer_size: u32,
            /// The most events in a batch.
            #[arg(id = concat!($prefix, "-batch-max-size"), long = concat!($prefix, "-batch-max-size"))]
            #[arg(value_name = "N", default_value = $size)]
            max_size: u32,
            /// How long a batch that is not full waits for more events.
            #[arg(id = concat!($prefix, "-batch-max-wait"), long = concat!($prefix, "-batch-max-wait"))]
            #[arg(value_name = "DURATION", default_value = $wait)]
            #[arg(value_parser = duration)]
            max_wait: Duration,
            /// Limit the rate of batches.
            #[arg(id = concat!($prefix, "-batch-throttle-enable"), long = concat!($prefix, "-batch-throttle-enable"))]
            #[arg(value_name = "BOOL", default_value = $throttle)]
            #[arg(value_parser = boolean, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
            throttle_enable: bool,
            /// That limit, in batches a second.
            #[arg(id = concat!($prefix, "-batch-throttle-qps"), long = concat!($prefix, "-batch-throttle-qps"))]
            #[arg(value_name = "RATE", default_value = $qps)]
            throttle_qps: f32,
            /// How many batches may go at once after a quiet time.
            #[arg(id = concat!($prefix, "-batch-throttle-burst"), long = concat!($prefix, "-batch-throttle-burst"))]
            #[arg(value_name = "N", default_value = $burst)]
            throttle_burst: u32,
            /// Limit the sizes of events and batches.
            #[arg(id = concat!($prefix, "-truncate-enabled"), long = concat!($prefix, "-truncate-enabled"))]
            #[arg(value_name = "BOOL", default_value = "false")]
            #[arg(value_parser = boolean, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
            truncate: bool,
            /// A larger batch is split.
            #[arg(id = concat!($prefix, "-truncate-max-batch-size"), long = concat!($prefix, "-truncate-max-batch-size"))]
            #[arg(value_name = "BYTES")]
            #[arg(default_value = "10485760")]
            max_batch_size: usize,
            /// A larger event loses its bodies, and is dropped if that does not help.
            #[arg(id = concat!($prefix, "-truncate-max-event-size"), long = concat!($prefix, "-truncate-max-event-size"))]
            #[arg(value_name = "BYTES")]
            #[arg(default_value = "102400")]
            max_event_size: usize,
            /// The version of the events.
            #[arg(id = concat!($prefix, "-version"), long = concat!($prefix, "-version"))]
            #[arg(value_name = "VERSION", default_value = VERSION)]
            #[arg(value_parser = [VERSION])]
            version: String,
        }

        impl $name {
            fn apply(self, batching: &mut AuditBatching, truncation: &mut AuditTruncation) {
                batching.buffer_size = self.buffer_size;
                batching.max_size = self.max_size;
                batching.max_wait = self.max_wait;
                batching.throttle_enable = self.throttle_enable;
                batching.throttle_qps = self.throttle_qps;
                batching.throttle_burst = self.throttle_burst;
                truncation.enabled = self.truncate;
                truncation.max_batch_size = self.max_batch_size;
                truncation.max_event_size = self.max_event_size;
            }
        }
    };
}

delivery_flags!(LogDelivery, "audit-log", "1", "0s", "false", "0", "0");
delivery_flags!(WebhookDelivery, "audit-webhook", "400", "30s", "true", "10", "15");

fn mode(text: &str) -> Result<AuditMode, &'static str> {
    match text {
        "batch" => Ok(AuditMode::Batch),
        "blocking" => Ok(AuditMode::Blocking),
        "blocking-strict" => Ok(AuditMode::BlockingStrict),
        _ => Err("give batch, blocking or blocking-strict"),
    }
}

fn format(text: &str) -> Result<AuditFormat, &'static str> {
    match text {
        "json" => Ok(AuditFormat::Json),
        "legacy" => Ok(AuditFormat::Legacy),
        _ => Err("give json or legacy"),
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
        config.log_format = self.audit_log_format;
        self.log.apply(&mut config.log_batching, &mut config.log_truncation);
        let webhook = &mut config.webhook;
        webhook.config_file = self.audit_webhook_config_file;
        webhook.mode = self.audit_webhook_mode;
        webhook.initial_backoff = self.audit_webhook_initial_backoff;
        self.webhook.apply(&mut webhook.batching, &mut webhook.truncation);
    }
}

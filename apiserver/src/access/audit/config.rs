//! What can be chosen about auditing.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::StartError;

/// The `--audit-*` flags. Nothing is recorded without a policy, and a log or a webhook.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AuditConfig {
    pub policy_file: Option<PathBuf>,
    /// `-` is standard output.
    pub log_path: Option<PathBuf>,
    /// In MiB. A file of this size is rotated. Zero means 100.
    pub log_max_size: u64,
    /// How many rotated files are kept. Zero keeps all.
    pub log_max_backup: usize,
    /// For how many days rotated files are kept. Zero keeps them for ever.
    pub log_max_age: u32,
    /// Whether rotated files are compressed with gzip.
    pub log_compress: bool,
    pub log_mode: AuditMode,
    pub log_format: AuditFormat,
    pub log_batching: AuditBatching,
    pub log_truncation: AuditTruncation,
    pub webhook: AuditWebhookConfig,
}

/// How closely requests depend on the audit log, or on the webhook.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuditMode {
    /// No request waits for it.
    Batch,
    /// A request waits until its events are written, and goes on if they cannot be.
    #[default]
    Blocking,
    /// A request whose `RequestReceived` event cannot be written is refused.
    BlockingStrict,
}

/// The form of a line of the audit log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuditFormat {
    #[default]
    Json,
    /// A few of the fields, as `NAME="VALUE"`.
    Legacy,
}

/// The `--audit-webhook-*` flags.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuditWebhookConfig {
    /// A kubeconfig, whose server is sent the events.
    pub config_file: Option<PathBuf>,
    pub mode: AuditMode,
    /// The pause after the first of five attempts.
    pub initial_backoff: Duration,
    pub batching: AuditBatching,
    pub truncation: AuditTruncation,
}

/// For [`AuditMode::Batch`]. The default is the log's, which passes each event on at once.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuditBatching {
    /// How many events may wait for their batch. More are lost.
    pub buffer_size: u32,
    pub max_size: u32,
    pub max_wait: Duration,
    pub throttle_enable: bool,
    /// Batches a second.
    pub throttle_qps: f32,
    pub throttle_burst: u32,
}

/// An event that is too large loses its bodies, and is dropped if that does not help.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuditTruncation {
    pub enabled: bool,
    /// In bytes.
    pub max_batch_size: usize,
    /// In bytes.
    pub max_event_size: usize,
}

impl Default for AuditWebhookConfig {
    fn default() -> Self {
        AuditWebhookConfig {
            config_file: None,
            mode: AuditMode::Batch,
            initial_backoff: Duration::from_secs(10),
            batching: AuditBatching {
                max_size: 400,
                max_wait: Duration::from_secs(30),
                throttle_enable: true,
                throttle_qps: 10.0,
                throttle_burst: 15,
                ..AuditBatching::default()
            },
            truncation: AuditTruncation::default(),
        }
    }
}

impl Default for AuditBatching {
    fn default() -> Self {
        AuditBatching {
            buffer_size: 10_000,
            max_size: 1,
            max_wait: Duration::ZERO,
            throttle_enable: false,
            throttle_qps: 0.0,
            throttle_burst: 0,
        }
    }
}

impl Default for AuditTruncation {
    fn default() -> Self {
        AuditTruncation { enabled: false, max_batch_size: 10 << 20, max_event_size: 100 << 10 }
    }
}

/// What the log and the webhook both have.
#[derive(Clone, Copy)]
pub(super) struct Delivery<'a> {
    pub(super) mode: AuditMode,
    pub(super) batching: &'a AuditBatching,
    pub(super) truncation: &'a AuditTruncation,
}

/// The flags that [`Delivery::check`] may blame, in its order.
macro_rules! checked_flags {
    ($prefix:literal) => {
        [
            concat!($prefix, "-batch-buffer-size"),
            concat!($prefix, "-batch-max-size"),
            concat!($prefix, "-batch-throttle-qps"),
            concat!($prefix, "-batch-throttle-burst"),
            concat!($prefix, "-truncate-max-event-size"),
            concat!($prefix, "-truncate-max-batch-size"),
        ]
    };
}

impl AuditConfig {
    pub(super) fn for_log(&self) -> Result<Delivery<'_>, StartError> {
        Delivery { mode: self.log_mode, batching: &self.log_batching, truncation: &self.log_truncation }
            .check(checked_flags!("audit-log"))
    }

    pub(super) fn for_webhook(&self) -> Result<Delivery<'_>, StartError> {
        let AuditWebhookConfig { mode, batching, truncation, .. } = &self.webhook;
        Delivery { mode: *mode, batching, truncation }.check(checked_flags!("audit-webhook"))
    }
}

impl Delivery<'_> {
    fn check(self, flags: [&'static str; 6]) -> Result<Self, StartError> {
        const POSITIVE: &str = "give a number above 0";
        let Delivery { batching, truncation, .. } = self;
        let batches = self.mode == AuditMode::Batch;
        let throttles = batches && batching.throttle_enable;
        let rules = [
            (!batches || batching.buffer_size > 0, POSITIVE),
            (!batches || batching.max_size > 0, POSITIVE),
            (!throttles || (batching.throttle_qps > 0.0 && batching.throttle_qps.is_finite()), POSITIVE),
            (!throttles || batching.throttle_burst > 0, POSITIVE),
            (truncation.max_event_size > 0, POSITIVE),
            (truncation.max_batch_size >= truncation.max_event_size, "give at least the size of the largest event"),
        ];
        match flags.into_iter().zip(rules).find(|(_, (holds, _))| !holds) {
            Some((flag, (_, cure))) => Err(StartError::Flag { flag, problem: cure.to_owned() }),
            None => Ok(self),
        }
    }
}

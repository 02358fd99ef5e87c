//! The audit log, which a thread of its own writes.

use std::path::Path;

use coracle_schema::Value;
use tokio::sync::{mpsc, oneshot};

use super::backend::{Event, Outcomes, Sink};
use super::file::LogFile;
use super::{AsLine, AuditConfig, AuditFormat, legacy};
use crate::base::StartError;

pub(super) struct Log {
    format: AuditFormat,
    /// Bounded by the room that each event holds.
    queue: mpsc::UnboundedSender<(Vec<Event>, oneshot::Sender<()>)>,
}

impl Log {
    pub(super) fn start(path: &Path, config: &AuditConfig, outcomes: Outcomes) -> Result<Self, StartError> {
        let unusable = |error: std::io::Error| StartError::File {
            flag: "audit-log-path",
            path: path.to_owned(),
            problem: error.to_string(),
        };
        let mut file = LogFile::open(path, config).map_err(unusable)?;
        let (queue, mut batches) = mpsc::unbounded_channel::<(Vec<Event>, oneshot::Sender<()>)>();
        let write = move || {
            while let Some((batch, taken)) = batches.blocking_recv() {
                let mut is_whole = true;
                for event in batch {
                    match file.append(&event.text) {
                        Ok(()) => outcomes.succeed(),
                        Err(error) => {
                            outcomes.lose(1, format!("cannot write the audit log: {error}"));
                            is_whole = false;
                        }
                    }
                }
                if is_whole {
                    let _ = taken.send(());
                }
            }
        };
        std::thread::Builder::new().name("coracle-audit".to_owned()).spawn(write).map_err(unusable)?;
        Ok(Log { format: config.log_format, queue })
    }
}

impl Sink for Log {
    fn render(&self, event: &Value, as_line: AsLine) -> Vec<u8> {
        match self.format {
            AuditFormat::Json => as_line(event),
            AuditFormat::Legacy => legacy::line(event).into_bytes(),
        }
    }

    fn deliver(&self, batch: Vec<Event>, taken: oneshot::Sender<()>) {
        // The thread lives as long as this sender.
        let _ = self.queue.send((batch, taken));
    }
}

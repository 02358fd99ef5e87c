//! What else ends a server that was started with `--temporary`, so that no test run leaves one behind.

use std::io;
use std::os::unix::process::parent_id;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

const LOOK_INTERVAL: Duration = Duration::from_millis(200);

/// Ends when the process `parent` has, or at a signal that would otherwise kill this one without a clean-up.
///
/// The kernel's parent-death signal will not do. It comes when the *thread* that started this process ends, and test
/// runners start servers from passing threads.
pub fn abandoned(parent: u32) -> io::Result<impl Future<Output = ()>> {
    let (mut hangup, mut quit) = (signal(SignalKind::hangup())?, signal(SignalKind::quit())?);
    Ok(async move {
        while parent_id() == parent {
            tokio::select! {
                _ = hangup.recv() => return,
                _ = quit.recv() => return,
                () = tokio::time::sleep(LOOK_INTERVAL) => {}
            }
        }
        tracing::info!("the parent process has ended");
    })
}

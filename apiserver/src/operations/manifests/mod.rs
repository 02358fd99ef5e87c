//! `--manifests-dir`: applies the files in a directory at the start, and when they change. `docs/running.md` has the
//! rules.
//!
//! Each pass reads all the files. Between two passes only a digest of each is kept, and no timer runs unless an object
//! has been refused.

mod applier;
mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod objects;
mod report;
mod watcher;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{Audit, Registry};
use coracle_runtime::informer::Informer;
use coracle_runtime::{Backoff, Runtime};
use tokio::sync::oneshot;

use self::applier::{Applier, Reading};
use self::objects::Fault;
use self::report::{Problems, Report};
use self::watcher::Watcher;
use self::writer::Writer;
use crate::apis::custom::Definition;
use crate::base::StartError;

const FLAG: &str = "manifests-dir";
/// How long the start waits for the first pass. A webhook that it calls may itself be waiting for this server.
const FIRST_PASS: Duration = Duration::from_secs(5);
const RETRIES: Backoff = Backoff::doubling(Duration::from_millis(250), Duration::from_secs(30));

pub(crate) async fn keep_applied(
    directory: Option<&Path>,
    runtime: &Runtime,
    registry: &Arc<Registry>,
    definitions: &Informer<Definition>,
    audit: Option<Arc<dyn Audit>>,
) -> Result<(), StartError> {
    let Some(directory) = directory else { return Ok(()) };
    let root = directory.read_dir().and_then(|_| std::path::absolute(directory)).map_err(|error| StartError::File {
        flag: FLAG,
        path: directory.to_owned(),
        problem: format!("{error}; give a directory that this user may read, even an empty one"),
    })?;
    let applier = Applier::new(Writer { registry: registry.clone(), audit }, definitions.clone());
    let (passed, first_pass) = oneshot::channel();
    runtime.spawn(follow(root, applier, Report::new(runtime.health.clone()), registry.clone(), passed));
    let _ = tokio::time::timeout(FIRST_PASS, first_pass).await;
    Ok(())
}

async fn follow(
    root: PathBuf,
    mut applier: Applier,
    mut report: Report,
    registry: Arc<Registry>,
    passed: oneshot::Sender<()>,
) {
    let (mut passed, mut pauses, mut retry, mut was_polling) = (Some(passed), RETRIES, false, false);
    let mut outdated = None::<Watcher>;
    loop {
        let (root, outdated_watcher) = (root.clone(), outdated.take());
        let reading = tokio::task::spawn_blocking(move || {
            // Closing one blocks for some milliseconds.
            drop(outdated_watcher);
            let mut watcher = Watcher::new();
            (Reading::of(files::read(&root, &mut watcher)), watcher)
        });
        let Ok((reading, mut watcher)) = reading.await else {
            let mut problems = Problems::default();
            problems.add(files::ROOT, Fault { line: 0, message: "reading it has crashed; see the log".to_owned() });
            report.show(problems);
            tokio::time::sleep(pauses.next_pause()).await;
            continue;
        };
        if let Some(error) = watcher.failure().filter(|_| !was_polling) {
            tracing::warn!(%error, "cannot watch --{FLAG}, so it is polled; raise the limits under fs.inotify");
        }
        was_polling = watcher.failure().is_some();
        let mut new_kinds = registry.resource_changes();
        report.show(applier.pass(reading, retry).await);
        drop(passed.take());

        retry = tokio::select! {
            biased;
            () = watcher.changed() => false,
            () = tokio::time::sleep(pauses.next_pause()), if applier.has_refusals() => true,
            _ = new_kinds.next(), if applier.has_refusals() => true,
        };
        if retry && watcher.is_changing() {
            watcher.changed().await;
        }
        // A change comes first, so that no old failure holds it up. It may also be their cure.
        if !retry {
            pauses.reset();
        }
        outdated = Some(watcher);
    }
}

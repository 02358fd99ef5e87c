//! Waits, at no cost, for anything that could change what was read from the directory.
//!
//! A reading makes a new watcher, and tells it of each path before it looks there. So no change is missed, and nothing
//! has to follow directories as they move.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::{Instant, timeout_at};

use super::files::is_manifest;

/// A copy of several files, or an editor's renames, have ended after so long a silence.
const QUIET: Duration = Duration::from_millis(100);
/// The longest wait for silence, and for files to be closed. Half a file may be valid, and would drop the other half's
/// fields.
const LONGEST_WRITE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_secs(10);
/// As in the kernel.
const MAX_LINKS: usize = 40;
const MAX_OPEN_FILES: usize = 1024;
const NAME_CHANGES: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE).union(WatchFlags::ATTRIB);
const ALL_CHANGES: WatchFlags = NAME_CHANGES.union(WatchFlags::MODIFY).union(WatchFlags::CLOSE_WRITE);

pub(super) struct Watcher {
    inotify: io::Result<AsyncFd<OwnedFd>>,
    /// By the descriptor of the watch.
    directories: HashMap<i32, Wanted>,
    /// The files that have been written to, and not closed since.
    open: HashSet<(i32, OsString)>,
    /// When the first change came, and the latest.
    changes: Option<(Instant, Instant)>,
}

/// The entries of a directory that matter.
#[derive(Default)]
struct Wanted {
    /// Whether it is listed. New manifests, folders and links matter then.
    listed: Option<PathBuf>,
    names: HashSet<OsString>,
}

impl Wanted {
    fn includes(&self, name: &OsStr) -> bool {
        let is_new = |directory: &PathBuf| {
            !name.as_bytes().starts_with(b".") && (is_manifest(name) || directory.join(name).is_dir())
        };
        self.names.contains(name) || self.listed.as_ref().is_some_and(is_new)
    }
}

#[expect(unsafe_code, reason = "tokio has no safe way to wait for a descriptor that is no socket or pipe")]
fn new_inotify() -> io::Result<AsyncFd<OwnedFd>> {
    let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    // SAFETY: the `AsyncFd` owns the descriptor, which is never replaced.
    Ok(unsafe { AsyncFd::register_with_interest(inotify, Interest::READABLE) }?)
}

impl Watcher {
    pub(super) fn new() -> Self {
        Watcher { inotify: new_inotify(), directories: HashMap::new(), open: HashSet::new(), changes: None }
    }

    /// Why it polls, if it has to.
    pub(super) fn failure(&self) -> Option<&io::Error> {
        self.inotify.as_ref().err()
    }

    fn watch(&mut self, directory: &Path, flags: WatchFlags) -> Option<&mut Wanted> {
        let flags = flags | WatchFlags::MASK_ADD | WatchFlags::ONLYDIR;
        match inotify::add_watch(self.inotify.as_ref().ok()?, directory, flags) {
            Ok(watch) => return Some(self.directories.entry(watch).or_default()),
            Err(error @ (Errno::NOSPC | Errno::NOMEM)) => self.inotify = Err(error.into()),
            // Its parent's watch tells when it has come, or may be read.
            Err(_) => {}
        }
        None
    }

    pub(super) fn listing(&mut self, directory: &Path) {
        if let Some(wanted) = self.watch(directory, ALL_CHANGES) {
            wanted.listed = Some(directory.to_owned());
        }
    }

    /// Watches each step from `start`, which has no links in it, along `path`. A mounted ConfigMap, and a release that
    /// is switched to, change by a link on the way.
    pub(super) fn route(&mut self, start: &Path, path: &Path) {
        let (mut place, mut rest, mut links) = (start.to_owned(), path.to_owned(), 0);
        loop {
            let mut steps = rest.components();
            let Some(step) = steps.next() else { return };
            let mut remainder = steps.as_path().to_owned();
            match step {
                Component::Normal(name) => {
                    // Writes beside a directory on the way, as in /var/log, must not wake the server.
                    let is_directory = place.join(name).is_dir();
                    if let Some(wanted) = self.watch(&place, if is_directory { NAME_CHANGES } else { ALL_CHANGES }) {
                        wanted.names.insert(name.to_owned());
                    }
                    match place.join(name).read_link() {
                        Ok(_) if links == MAX_LINKS => return,
                        Ok(target) => (remainder, links) = (target.join(remainder), links + 1),
                        Err(_) => place.push(name),
                    }
                }
                Component::ParentDir => _ = place.pop(),
                Component::RootDir => place = "/".into(),
                Component::CurDir | Component::Prefix(_) => {}
            }
            rest = remainder;
        }
    }

    /// Whether a change has begun that [`Self::changed`] has yet to report.
    pub(super) fn is_changing(&self) -> bool {
        self.changes.is_some()
    }

    /// Ends once something has changed and come to rest. It may be cancelled and called again.
    pub(super) async fn changed(&mut self) {
        loop {
            let outcome = match self.changes {
                None => self.read().await,
                Some((first, latest)) => {
                    let rest = if self.open.is_empty() { latest + QUIET } else { first + LONGEST_WRITE };
                    if Instant::now() >= first + LONGEST_WRITE {
                        return;
                    }
                    let Ok(outcome) = timeout_at(rest.min(first + LONGEST_WRITE), self.read()).await else { return };
                    outcome
                }
            };
            if outcome.is_err() {
                return tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// Waits for events, and takes note of some.
    async fn read(&mut self) -> io::Result<()> {
        let inotify = self.inotify.as_ref().map_err(io::Error::kind)?;
        let mut ready = inotify.readable().await?;
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        loop {
            let event = match events.next() {
                Err(Errno::AGAIN) => {
                    ready.clear_ready();
                    return Ok(());
                }
                other => other?,
            };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            // An event without a name is about a directory itself, or says that events were lost.
            if name.is_none_or(|name| self.directories.get(&event.wd()).is_some_and(|wanted| wanted.includes(name))) {
                let (file, now) = ((event.wd(), name.unwrap_or_default().to_owned()), Instant::now());
                self.changes = Some((self.changes.map_or(now, |(first, _)| first), now));
                if event.events().contains(ReadFlags::MODIFY) && self.open.len() < MAX_OPEN_FILES {
                    self.open.insert(file);
                } else if !event.events().contains(ReadFlags::ATTRIB) {
                    self.open.remove(&file);
                }
            }
            if events.is_buffer_empty() {
                // A flood of events must not keep the thread.
                drop(ready);
                tokio::task::yield_now().await;
                return Ok(());
            }
        }
    }
}

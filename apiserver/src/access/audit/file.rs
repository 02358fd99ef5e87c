//! The audit log's file. A full `audit.log` becomes `audit-2006-01-02T15-04-05.000.log`, as with kube-apiserver.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::AuditConfig;

const STAMP: &str = "%Y-%m-%dT%H-%M-%S%.3f";
const DEFAULT_MIB: u64 = 100;

pub(super) struct LogFile {
    path: PathBuf,
    config: AuditConfig,
    /// `None` for standard output.
    file: Option<File>,
}

fn open_to_append(path: &Path) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    // A power cut may have left half a line, which must not swallow the next event.
    let (size, mut last) = (file.metadata()?.len(), [0]);
    if size > 0 && File::open(path)?.read_exact_at(&mut last, size - 1).is_ok() && last != *b"\n" {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

impl LogFile {
    pub(super) fn open(path: &Path, config: &AuditConfig) -> io::Result<Self> {
        let file = (path != Path::new("-")).then(|| open_to_append(path)).transpose()?;
        Ok(LogFile { path: std::path::absolute(path)?, config: config.clone(), file })
    }

    /// Writes the whole line or none of it.
    pub(super) fn append(&mut self, line: &[u8]) -> io::Result<()> {
        let Some(file) = &mut self.file else { return io::stdout().lock().write_all(line) };
        let opened = file.metadata()?;
        if !opened.is_file() {
            return file.write_all(line);
        }
        let limit = if self.config.log_max_size == 0 { DEFAULT_MIB } else { self.config.log_max_size };
        // Someone else, such as logrotate, may have moved the file.
        let is_in_place = fs::metadata(&self.path).is_ok_and(|named| named.ino() == opened.ino());
        let is_full = opened.len() > 0 && opened.len() + line.len() as u64 > limit.saturating_mul(1 << 20);
        if is_in_place && is_full {
            self.rotate()?;
        }
        let file = match &mut self.file {
            Some(file) if is_in_place && !is_full => file,
            other => other.insert(open_to_append(&self.path)?),
        };
        let size = file.metadata()?.len();
        file.write_all(line).inspect_err(|_| drop(file.set_len(size)))
    }

    fn rotate(&self) -> io::Result<()> {
        let (backups, now) = (self.backups()?, TimeZone::UTC.to_datetime(Timestamp::now()));
        // Names go on rising even if the clock has gone back.
        let after_last = backups.last().map(|(time, _)| time.saturating_add(SignedDuration::from_millis(1)));
        let (opening, ending) = self.name_parts();
        let stamp = now.max(after_last.unwrap_or(now)).strftime(STAMP);
        let backup = self.path.with_file_name(format!("{opening}{stamp}{ending}"));
        fs::rename(&self.path, &backup)?;

        let kept = self.config.log_max_backup.checked_sub(1).unwrap_or(usize::MAX);
        let max_age = SignedDuration::from_hours(24 * i64::from(self.config.log_max_age));
        let is_old = |time: DateTime| !max_age.is_zero() && now.duration_since(time) > max_age;
        let unwanted = backups.iter().rev().enumerate().filter(|(newer, (time, _))| *newer >= kept || is_old(*time));
        let tidied = unwanted.map(|(_, (_, path))| fs::remove_file(path)).fold(Ok(()), Result::and);
        if let Err(error) = tidied.and(if self.config.log_compress { compress(&backup) } else { Ok(()) }) {
            tracing::warn!(%error, "cannot remove or compress a rotated audit log");
        }
        Ok(())
    }

    /// What stands before and after the time in a backup's name.
    fn name_parts(&self) -> (String, String) {
        let ending = self.path.extension().map(|extension| format!(".{}", extension.display()));
        (format!("{}-", self.path.file_stem().unwrap_or_default().display()), ending.unwrap_or_default())
    }

    /// Oldest first.
    fn backups(&self) -> io::Result<Vec<(DateTime, PathBuf)>> {
        let (opening, ending) = self.name_parts();
        let time_in = |name: &str| {
            let rest = name.strip_prefix(&opening)?;
            DateTime::strptime(STAMP, rest.strip_suffix(".gz").unwrap_or(rest).strip_suffix(&ending)?).ok()
        };
        let entries = fs::read_dir(self.path.parent().unwrap_or(&self.path))?.flatten();
        let mut backups: Vec<_> =
            entries.filter_map(|entry| Some((time_in(entry.file_name().to_str()?)?, entry.path()))).collect();
        backups.sort();
        Ok(backups)
    }
}

fn compress(path: &Path) -> io::Result<()> {
    let target = path.with_added_extension("gz");
    let write = || {
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&target)?;
        let mut encoder = GzEncoder::new(file, Compression::fast());
        io::copy(&mut File::open(path)?, &mut encoder)?;
        encoder.finish()?.sync_all()
    };
    write().inspect_err(|_| drop(fs::remove_file(&target)))?;
    fs::remove_file(path)
}

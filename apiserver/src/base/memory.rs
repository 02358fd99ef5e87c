//! How much memory the process may have, and how much it has.

use std::fs;
use std::path::Path;

/// cgroup v1 has no word for "no limit", and gives a number above this.
const UNLIMITED: usize = usize::MAX / 4;

/// The lowest limit of the process's cgroup and of those above it, in bytes.
pub(crate) fn limit() -> Option<usize> {
    limit_in(&fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

/// In a container the hierarchy is mounted from the container's own group, so only the end of the way up exists.
fn limit_in(memberships: &str, mounts: &Path) -> Option<usize> {
    let files = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mounts.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mounts.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        Some(Path::new(group.trim_start_matches('/')).ancestors().map(move |group| root.join(group).join(file)))
    });
    let limits = files.flatten().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());
    limits.filter(|limit| *limit < UNLIMITED).min()
}

/// The resident bytes that are no file's, and that the kernel so cannot take back.
pub(crate) fn anonymous() -> Option<usize> {
    let text = fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = text.split(' ').skip(1).map(str::parse::<usize>);
    let (resident, of_files) = (pages.next()?.ok()?, pages.next()?.ok()?);
    Some(resident.saturating_sub(of_files) * rustix::param::page_size())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_counts() {
        let mounts = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "300\n"),
            ("memory/memory.limit_in_bytes", "200\n"),
            ("memory/c/memory.limit_in_bytes", "9223372036854771712\n"),
        ] {
            let file = mounts.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        assert_eq!(limit_in("0::/a/b\n", mounts.path()), Some(300));
        assert_eq!(limit_in("5:cpu:/a\n4:memory:/c/unmounted\n0::/\n", mounts.path()), Some(200));
        assert_eq!(limit_in("0::/other\n", mounts.path()), None);
    }
}

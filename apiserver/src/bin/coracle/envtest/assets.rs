//! `coracle envtest DIR`: fills a directory for `KUBEBUILDER_ASSETS`.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{ETCD, KUBE_APISERVER};

const BINARY: &str = "coracle";

/// Prints the line that points envtest at it. Running it again brings the directory up to date.
pub fn fill(directory: &Path) -> Result<(), Box<dyn Error>> {
    let failed = |error: io::Error| format!("cannot fill {directory:?}: {error}");
    let links = [ETCD, KUBE_APISERVER].map(|name| directory.join(name));
    let is_ours = |link: &Path| fs::read_link(link).is_ok_and(|target| target == Path::new(BINARY));
    if let Some(other) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link)) {
        return Err(format!("{other:?} is another program; remove it, or choose another directory").into());
    }
    fs::create_dir_all(directory).map_err(failed)?;
    // A copy under its final name would fail while a test runs the old one.
    let draft = tempfile::NamedTempFile::new_in(directory).map_err(failed)?.into_temp_path();
    fs::copy(std::env::current_exe()?, &draft).map_err(failed)?;
    draft.persist(directory.join(BINARY)).map_err(|failure| failed(failure.error))?;
    for link in links.iter().filter(|link| !is_ours(link)) {
        symlink(BINARY, link).map_err(failed)?;
    }

    let kubectl = directory.join("kubectl");
    if kubectl.symlink_metadata().is_err() {
        let path = std::env::var_os("PATH").unwrap_or_default();
        match std::env::split_paths(&path).map(|dir| dir.join("kubectl")).find(|found| found.is_file()) {
            Some(found) => symlink(std::path::absolute(found)?, kubectl).map_err(failed)?,
            None => writeln!(io::stderr(), "coracle: kubectl is not on PATH, so tests that run it need {kubectl:?}")?,
        }
    }
    let assets = crate::shell_word(&std::path::absolute(directory)?.to_string_lossy());
    Ok(writeln!(io::stdout(), "export KUBEBUILDER_ASSETS={assets}")?)
}

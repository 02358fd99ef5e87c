//! This folder's parsers, for the fuzz targets. No KMS plugin is ever called.

use std::path::Path;

use super::FLAG;
use super::keys::Keys;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;

/// The keys of an accepted file must give back `plain`, and must survive being shown it as a ciphertext.
pub(crate) fn configuration(path: &Path, plain: &[u8]) -> Result<(), StartError> {
    let keys = Keys::read(&ConfigFile::read(FLAG, path)?, &[])?;
    if keys.plugins.is_empty() && keys.writing("secrets").is_some() {
        let stored = keys.encrypt("secrets", "/a", plain.to_vec()).expect("a key encrypts");
        assert!(keys.open("secrets", "/a", &stored).is_ok_and(|opened| opened.plain == plain && !opened.stale));
        let length = plain.iter().map(|byte| usize::from(*byte)).sum::<usize>() % stored.len().min(100);
        for damaged in [&stored[..length], &[&stored[..length], plain].concat()] {
            let _ = keys.open("secrets", "/a", damaged);
        }
    }
    Ok(())
}

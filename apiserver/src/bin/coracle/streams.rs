//! Standard input and output, for which a command takes `-` in place of a file.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

pub fn is_standard(file: &Path) -> bool {
    file.as_os_str() == "-"
}

pub fn open(file: &Path) -> Result<Box<dyn Read>, String> {
    if is_standard(file) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(file).map_err(|error| format!("cannot read {file:?}: {error}"))?))
}

/// For what people read. A reader that leaves early, as `head` does, is no failure.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), String> {
    match io::stdout().write_all(text.as_ref()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write to standard output: {error}")),
        _ => Ok(()),
    }
}

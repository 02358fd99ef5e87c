//! `coracle kubeconfig`.

use std::error::Error;
use std::io::Write;

use crate::flags::Kubeconfig;

pub fn run(flags: Kubeconfig) -> Result<(), Box<dyn Error>> {
    let text = flags.into_request().issue()?;
    std::io::stdout().write_all(text.as_bytes()).map_err(|error| format!("cannot print the kubeconfig: {error}").into())
}

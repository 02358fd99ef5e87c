//! Runs a user's commands against a server, in a home directory of their own.

use std::env;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use coracle_conformance::Launched;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::timeout;

use crate::fixture::{PATIENCE, launch};

pub struct Shell {
    server: Launched,
    home: TempDir,
}

impl Shell {
    pub async fn with(tool: &str) -> Result<Self> {
        let is_installed =
            env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(tool).is_file());
        ensure!(is_installed, "{tool} is not on PATH: `make test` installs it");
        Ok(Self { server: launch(&[]).await?, home: tempfile::tempdir()? })
    }

    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.home.path().join(file), text)?)
    }

    /// Runs each command, which must succeed, write nothing to stderr, and print its text. Runs of white space count as
    /// one space.
    pub async fn check(&self, script: &[(&str, &str)]) -> Result<()> {
        for (line, expected) in script {
            let mut command = Command::new("sh");
            // Nothing of the developer's own set-up, such as a context or a proxy, may reach the tools.
            command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
            command.env("HOME", self.home.path()).env("KUBECONFIG", self.server.kubeconfig_path());
            command.args(["-c", line]).current_dir(&self.home).stdin(Stdio::null()).kill_on_drop(true);
            let output = timeout(PATIENCE * 2, command.output()).await.with_context(|| format!("`{line}` hangs"))??;
            let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
            let has_text = stdout.split_whitespace().collect::<Vec<_>>().join(" ").contains(expected);
            ensure!(
                output.status.success() && stderr.is_empty() && has_text,
                "`{line}` should print {expected:?}, and ended with {}:\n{stdout}{stderr}",
                output.status
            );
        }
        Ok(())
    }
}

//! The conformance cases pass on both backends, with the watch cache on and off.

use anyhow::Result;

use crate::etcd::process::Etcd;
use crate::fixture::launch;
use crate::runner::run;

/// The cases that wait for compaction. The others need history to stay, so they get a server of their own.
const COMPACTION: &str = "compaction/";
/// The case that waits a minute, which once is enough.
const LEEWAY: &str = "a token does not outlast a deletion";

async fn check(server_flags: &[&str], runner_flags: &[&str]) -> Result<()> {
    let server = launch(server_flags).await?;
    let (code, output) = run(&server, runner_flags).await?;
    let unexpected: Vec<_> = output.lines().filter(|line| !line.starts_with("pass ")).collect();
    let skipped_for_minor = output.matches("not for Kubernetes 1.").count();
    let is_complete = output.ends_with(&format!(" passed, 0 failed, {skipped_for_minor} skipped\n"));
    assert!(code == Some(0) && is_complete, "{}\n\nThe server's log:\n{}", unexpected.join("\n"), server.log());
    Ok(())
}

#[tokio::test]
async fn passes_with_the_cache() -> Result<()> {
    check(&[], &["--exclude", COMPACTION, "--slow"]).await
}

#[tokio::test]
async fn passes_without_the_cache_over_http1() -> Result<()> {
    check(&["--watch-cache=false"], &["--exclude", COMPACTION, "--exclude", LEEWAY, "--http1"]).await
}

#[tokio::test]
async fn passes_at_the_oldest_minor() -> Result<()> {
    check(&["--emulated-version=1.34"], &["--exclude", COMPACTION, "--exclude", LEEWAY]).await
}

#[tokio::test]
async fn passes_on_etcd() -> Result<()> {
    let etcd = Etcd::start().await?;
    check(&[&etcd.flag()], &["--exclude", COMPACTION, "--exclude", LEEWAY]).await
}

#[tokio::test]
async fn passes_across_compaction() -> Result<()> {
    let cases = ["--filter", COMPACTION, "--slow", "--slow-deadline=90"];
    let etcd = Etcd::start().await?;
    let on_etcd = ["--etcd-compaction-interval=2s", &etcd.flag()];
    tokio::try_join!(
        check(&on_etcd, &cases),
        check(&["--etcd-compaction-interval=2s"], &cases),
        check(&["--etcd-compaction-interval=2s", "--watch-cache=false"], &cases),
    )?;
    Ok(())
}

//! What release 0.1.0 wrote opens with all that it holds: a data directory that it was killed on, its snapshot of that,
//! and the storage crate's store.
//!
//! The fixtures must never change. They lack the keys, which the server makes anew, and RocksDB's diagnostic files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use coracle_conformance::{Client, Launched};
use serde_json::json;

use crate::command::{coracle, succeeds};
use crate::fixture::{launch, next_event, read};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn copy_store(from: &str, data_dir: &Path) -> Result<()> {
    let store = data_dir.join("store");
    fs::create_dir_all(&store)?;
    for file in fs::read_dir(fixture(from))? {
        let file = file?;
        fs::copy(file.path(), store.join(file.file_name()))?;
    }
    Ok(())
}

async fn stopped_without_data() -> Result<Launched> {
    let mut server = launch(&[]).await?;
    server.kill().await?;
    fs::remove_dir_all(server.data_dir())?;
    Ok(server)
}

pub async fn launch_on_format_1() -> Result<Launched> {
    let mut server = stopped_without_data().await?;
    copy_store("tests/fixtures/format-1/store", &server.data_dir())?;
    server.restart().await?;
    Ok(server)
}

#[tokio::test]
async fn format_1_opens_at_the_oldest_and_the_newest_version() -> Result<()> {
    let mut server = launch_on_format_1().await?;
    check_contents(&server.client()?).await?;
    server.set_flags(&["--emulated-version=1.37"]);
    server.restart().await?;
    check_contents(&server.client()?).await
}

#[tokio::test]
async fn a_snapshot_of_format_1_is_restored() -> Result<()> {
    let mut server = stopped_without_data().await?;
    let file = fixture("tests/fixtures/format-1/snapshot.tar.gz");
    succeeds(coracle(&["snapshot", "restore"], &server.data_dir())?.arg(file)).await?;
    server.restart().await?;
    let client = server.client()?;
    assert_eq!(read(&client, "/api/v1/namespaces/shop/configmaps/settings").await?["data"]["colour"], "blue");
    assert_eq!(read(&client, "/version").await?["emulationMinor"], "34");
    check_objects(&client).await
}

/// Its values are no objects, so no server runs on it. This shows that any binary reads it, an emulated one too.
#[tokio::test]
async fn the_bare_store_of_format_1_is_read_with_its_log() -> Result<()> {
    let dir = tempfile::tempdir()?;
    copy_store("../storage/tests/fixtures/format-1", dir.path())?;
    fs::create_dir(dir.path().join("pki"))?;
    let said = succeeds(coracle(&["snapshot", "save"], dir.path())?.arg(dir.path().join("saved"))).await?;
    assert!(said.starts_with("Saved 4 objects at revision 8 "), "{said}");
    Ok(())
}

async fn check_objects(client: &Client) -> Result<()> {
    for (path, pointer, expected) in [
        ("/api/v1/namespaces/shop/secrets/login", "/data/word", json!("ZXhhbXBsZQ==")),
        ("/api/v1/namespaces/shop/services/web", "/spec/ports/0/nodePort", json!(30080)),
        ("/apis/apps/v1/namespaces/shop/deployments/web", "/spec/template/spec/containers/0/image", json!("web:1")),
        ("/apis/example.com/v1/namespaces/shop/widgets/w", "/spec/size", json!(3)),
    ] {
        assert_eq!(read(client, path).await?.pointer(pointer), Some(&expected), "{path}");
    }
    Ok(())
}

async fn check_contents(client: &Client) -> Result<()> {
    check_objects(client).await?;
    // These writes are only in the log.
    let settings = "/api/v1/namespaces/shop/configmaps?watch=true&fieldSelector=metadata.name%3Dsettings";
    let mut watch = client.get(settings).query("resourceVersion", 56).watch().await?;
    for colour in ["red", "blue"] {
        assert_eq!(next_event(&mut watch).await?["object"]["data"]["colour"], colour);
    }
    Ok(())
}

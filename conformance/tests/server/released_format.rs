//! A data directory that release 0.1.0 wrote, and was killed on, opens with all that it holds.
//!
//! The fixture must never change. It lacks `pki/`, which the server makes anew, and RocksDB's diagnostic files.

use std::fs;
use std::path::Path;

use anyhow::Result;
use coracle_conformance::{Client, Launched};
use serde_json::json;

use crate::fixture::{launch, next_event, read};

pub async fn launch_on_format_1() -> Result<Launched> {
    let mut server = launch(&[]).await?;
    server.kill().await?;
    let store = server.data_dir().join("store");
    fs::remove_dir_all(server.data_dir())?;
    fs::create_dir_all(&store)?;
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1/store"))? {
        let file = file?;
        fs::copy(file.path(), store.join(file.file_name()))?;
    }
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

async fn check_contents(client: &Client) -> Result<()> {
    for (path, pointer, expected) in [
        ("/api/v1/namespaces/shop/secrets/login", "/data/word", json!("ZXhhbXBsZQ==")),
        ("/api/v1/namespaces/shop/services/web", "/spec/ports/0/nodePort", json!(30080)),
        ("/apis/apps/v1/namespaces/shop/deployments/web", "/spec/template/spec/containers/0/image", json!("web:1")),
        ("/apis/example.com/v1/namespaces/shop/widgets/w", "/spec/size", json!(3)),
    ] {
        assert_eq!(read(client, path).await?.pointer(pointer), Some(&expected), "{path}");
    }
    // These writes are only in the log.
    let settings = "/api/v1/namespaces/shop/configmaps?watch=true&fieldSelector=metadata.name%3Dsettings";
    let mut watch = client.get(settings).query("resourceVersion", 56).watch().await?;
    for colour in ["red", "blue"] {
        assert_eq!(next_event(&mut watch).await?["object"]["data"]["colour"], colour);
    }
    Ok(())
}

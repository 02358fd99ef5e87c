//! An etcd of one test's own, so that its revisions are the test's alone.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_storage::{Decoded, EtcdOptions, Layout};
use tempfile::TempDir;

/// `collection/key`, with the values as they are.
struct Plain;

impl Layout for Plain {
    fn directory(&self, collection: &str) -> String {
        format!("{collection}/")
    }

    fn locate<'a>(&self, path: &'a str) -> Option<(String, &'a str)> {
        path.split_once('/').map(|(collection, key)| (collection.to_owned(), key))
    }

    fn encode(&self, _: &str, _: &str, value: &Bytes) -> Result<Bytes, Box<dyn std::error::Error + Send + Sync>> {
        Ok(value.clone())
    }

    fn decode(&self, _: &str, _: &str, value: Bytes) -> Decoded {
        Decoded { value, outdated: false }
    }
}

/// Dropping it kills the process.
pub struct Etcd {
    child: Child,
    pub address: String,
    _dir: TempDir,
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

impl Etcd {
    pub async fn start() -> Self {
        loop {
            let (dir, address) = (TempDir::new().unwrap(), free_address());
            let child = Command::new("etcd")
                .args(["--unsafe-no-fsync", "--heartbeat-interval=20", "--election-timeout=100", "--data-dir"])
                .arg(dir.path().join("data"))
                .args(["listen", "advertise"].map(|flag| format!("--{flag}-client-urls=http://{address}")))
                .arg("--listen-peer-urls=http://127.0.0.1:0")
                .stderr(Stdio::null())
                .spawn()
                .expect("etcd is on PATH, as under `make test`");
            let mut etcd = Self { child, address, _dir: dir };
            // It ends at once if another process has taken the port.
            while etcd.child.try_wait().unwrap().is_none() {
                if tokio::net::TcpStream::connect(&etcd.address).await.is_ok() {
                    return etcd;
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            assert!(TcpListener::bind(&etcd.address).is_err(), "etcd did not start");
        }
    }

    pub fn options(&self, prefix: &str) -> EtcdOptions {
        EtcdOptions::new(vec![self.address.clone()], prefix, Arc::new(Plain))
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

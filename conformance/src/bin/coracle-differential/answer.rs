//! What one server said to one write.

use anyhow::{Context, Result};
use coracle_conformance::Client;
use serde_json::{Value, json};

/// The code of a request that got no answer.
pub const DROPPED: u16 = 0;

pub struct Answer {
    pub code: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Answer {
    /// A request that a live server drops is an answer too: some bad input makes kube-apiserver's handler panic.
    pub async fn to(server: &Client, method: &str, path: &str, body: &Value) -> Result<Self> {
        match server.request(method, path).json(body).send().await {
            Ok(response) => Ok(Self { code: response.code, body: response.json()?, warnings: response.warnings() }),
            Err(error) => {
                server.get("/livez").send().await.with_context(|| format!("{error:#}, after sending {body}"))?;
                Ok(Self { code: DROPPED, body: json!({"message": format!("{error:#}")}), warnings: Vec::new() })
            }
        }
    }
}

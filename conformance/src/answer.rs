//! What one server said to one request, for a comparison with another.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Client, Request};

/// The code of a request that got no answer.
pub const DROPPED: u16 = 0;

#[derive(Debug)]
pub struct Answer {
    pub code: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Answer {
    pub async fn to(server: &Client, method: &str, path: &str, body: &Value) -> Result<Self> {
        let request = server.request(method, path).json(body);
        Self::of(server, request).await.with_context(|| format!("after sending {body}"))
    }

    /// A request that a live server drops is an answer too: some bad input makes kube-apiserver's handler panic.
    pub async fn of(server: &Client, request: Request) -> Result<Self> {
        match request.send().await {
            Ok(response) => {
                // kube-apiserver refuses a path that it does not serve in plain text.
                let plain = || json!({"message": response.text()});
                let body =
                    if response.code == 404 { response.json().unwrap_or_else(|_| plain()) } else { response.json()? };
                Ok(Self { code: response.code, body, warnings: response.warnings() })
            }
            Err(error) => {
                server.get("/livez").send().await.with_context(|| format!("{error:#}"))?;
                Ok(Self { code: DROPPED, body: json!({"message": format!("{error:#}")}), warnings: Vec::new() })
            }
        }
    }
}

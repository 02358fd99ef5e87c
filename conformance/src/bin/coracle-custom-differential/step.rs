//! One request, as both servers get it.

use anyhow::Result;
use coracle_conformance::{Answer, Client};
use serde_json::Value;

pub const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
pub const MERGE_PATCH: &str = "application/merge-patch+json";

#[derive(Clone)]
pub struct Step {
    /// Such as `apply status`. Known differences go by it.
    pub action: String,
    pub method: &'static str,
    pub target: String,
    pub content_type: &'static str,
    pub accept: &'static str,
    pub body: Value,
    /// Whether each server is to get its own `resourceVersion` of the object in the body.
    pub conditional: bool,
    pub circumstances: Vec<String>,
}

impl Step {
    pub fn new(action: &str, method: &'static str, target: String, body: Value) -> Self {
        let (action, json) = (action.to_owned(), "application/json");
        Step {
            action,
            method,
            target,
            content_type: json,
            accept: json,
            body,
            conditional: false,
            circumstances: Vec::new(),
        }
    }

    pub fn read(action: &str, target: String) -> Self {
        Step::new(action, "GET", target, Value::Null)
    }

    /// `live` is the object as this server last showed it.
    pub async fn send(&self, server: &Client, live: &Value) -> Result<Answer> {
        let mut body = self.body.clone();
        if self.conditional {
            body["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        }
        let request = server.request(self.method, &self.target).header("accept", self.accept);
        let request = if body.is_null() { request } else { request.content_type(self.content_type).json(&body) };
        Answer::of(server, request).await
    }
}

//! Checks a response against a step's expectations.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use coracle_conformance::Response;
use flate2::read::GzDecoder;
use serde_json::{Map, Value, json};

use crate::case::Step;
use crate::variables::Variables;
use crate::{pattern, protobuf};

const MAX_INFLATED_BYTES: u64 = 256 << 20;

/// Returns the decoded body.
pub fn check(step: &Step, variables: &Variables, method: &str, response: &Response) -> Result<Value> {
    check_head(step, variables, method, response)?;
    let body = decode(response)?;
    let check = |name: &str, value: &Value, wanted: &Option<Value>| match wanted {
        Some(wanted) => pattern::check(name, value, &variables.fill(wanted)?),
        None => Ok(()),
    };
    if let Some((code, reason)) = failure(step, variables)? {
        let status = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": "..."});
        pattern::check("status", &body, &status)?;
        pattern::check("status", &body, &json!({"reason": reason}))?;
    }
    if let Some(wanted) = &step.invalid {
        pattern::check("causes", &causes(&body), &json!({"$unordered": variables.fill(wanted)?}))?;
    }
    check("message", &body["message"], &step.message)?;
    if step.names.is_some() {
        let items = body["items"].as_array().context("the answer has no items")?;
        check("names", &items.iter().map(|item| item["metadata"]["name"].clone()).collect(), &step.names)?;
    }
    check("body", &body, &step.want)?;
    Ok(body)
}

pub fn check_head(step: &Step, variables: &Variables, method: &str, response: &Response) -> Result<()> {
    let usual = if method == "POST" { 201 } else { 200 };
    let code = match (failure(step, variables)?, &step.code) {
        (Some((code, _)), _) => code.into(),
        (None, Some(code)) => variables.fill(code)?,
        (None, None) => usual.into(),
    };
    ensure!(code == response.code, "expected {code}, got {} {:.700}", response.code, response.text().trim_end());
    if let Some(wanted) = &step.warnings {
        pattern::check("warnings", &response.warnings().into(), &variables.fill(wanted)?)?;
    }
    if let Some(wanted) = &step.want_headers {
        pattern::check("headers", &headers(response), &variables.fill(wanted)?)?;
    }
    Ok(())
}

/// The code and reason of the Status that the step expects.
fn failure(step: &Step, variables: &Variables) -> Result<Option<(u16, Option<String>)>> {
    let Some(text) = step.fails.as_deref().or(step.invalid.as_ref().map(|_| "422 Invalid")) else { return Ok(None) };
    let text = variables.text(text)?;
    let mut words = text.split(' ');
    let code = words.next().and_then(|code| code.parse().ok()).context("`fails` is a code and a reason")?;
    Ok(Some((code, words.next().map(str::to_owned))))
}

/// Each distinct cause as `Required spec.name`. One field often breaks several rules of one type.
fn causes(status: &Value) -> Value {
    let causes = status["details"]["causes"].as_array().into_iter().flatten().map(|cause| {
        let [reason, field] = ["reason", "field"].map(|key| cause[key].as_str().unwrap_or_default());
        format!("{} {field}", reason.trim_start_matches("FieldValue"))
    });
    causes.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

pub fn headers(response: &Response) -> Value {
    let joined = |name: &str| (name.to_owned(), response.headers(name).join(", ").into());
    response.header_names().map(joined).collect::<Map<_, _>>().into()
}

fn decode(response: &Response) -> Result<Value> {
    let mut inflated = Vec::new();
    let mut bytes = &response.body[..];
    if response.header("content-encoding") == Some("gzip") {
        GzDecoder::new(bytes).take(MAX_INFLATED_BYTES).read_to_end(&mut inflated).context("the body is not gzip")?;
        bytes = &inflated;
    }
    let text = || String::from_utf8_lossy(bytes);
    let content_type = response.header("content-type").unwrap_or_default();
    let decoded = match content_type.split(';').next().unwrap_or_default() {
        _ if bytes.is_empty() => Some("".into()),
        "application/json" => serde_json::from_slice(bytes).ok(),
        // JSON is YAML too, but it is not what was asked for.
        "application/yaml" => serde_saphyr::from_str(&text()).ok().filter(|_| !bytes.starts_with(b"{")),
        "application/vnd.kubernetes.protobuf" => bytes.strip_prefix(protobuf::MAGIC).and_then(protobuf::decode),
        other if other.ends_with("+protobuf") => protobuf::decode(bytes),
        // kube-apiserver labels its OpenAPI index as text.
        _ => serde_json::from_slice(bytes).ok().filter(Value::is_object).or_else(|| Some(text().into())),
    };
    decoded.with_context(|| format!("the body is not {content_type}: {:.300}", text()))
}

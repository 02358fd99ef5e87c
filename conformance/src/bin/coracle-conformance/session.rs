//! Carries out the steps of one case.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use coracle_conformance::{Client, Request, Watch, eventually};
use futures_util::future::try_join_all;
use serde_json::{Map, Value, json};

use crate::case::{Case, Step};
use crate::cleanup::Footprint;
use crate::variables::Variables;
use crate::{answer, pattern, protobuf};

pub struct Session<'a> {
    client: &'a Client,
    footprint: &'a Footprint,
    patience: Duration,
    variables: Variables,
    streams: HashMap<String, Stream>,
}

struct Stream {
    watch: Watch,
    /// Bookmarks may then come at any time, and are passed over unless one is expected.
    allows_bookmarks: bool,
}

impl<'a> Session<'a> {
    pub fn new(client: &'a Client, footprint: &'a Footprint, case: &Case, patience: Duration) -> Self {
        let mut variables = Variables::new(case.variables.clone());
        variables.save("ns", footprint.namespace.clone().into());
        variables.save("core", format!("/api/v1/namespaces/{}", footprint.namespace).into());
        Self { client, footprint, patience, variables, streams: HashMap::new() }
    }

    pub async fn run(mut self, steps: &[Vec<Step>]) -> Result<()> {
        for (index, rows) in steps.iter().enumerate() {
            let mut failures = Vec::new();
            for (row, step) in rows.iter().enumerate() {
                let row = if rows.len() > 1 { format!(", row {}", row + 1) } else { String::new() };
                let label = step.request.as_ref().or(step.read.as_ref()).map_or("", String::as_str);
                for error in self.repeat(step).await {
                    failures.push(format!("step {}{row} ({label}): {error:#}", index + 1));
                }
            }
            ensure!(failures.is_empty(), "{}", failures.join("\n"));
        }
        Ok(())
    }

    async fn repeat(&mut self, step: &Step) -> Vec<anyhow::Error> {
        let Some(values) = step.repeat.as_ref().map(|repeat| repeat.values()) else {
            return self.until_it_holds(step).await.err().into_iter().collect();
        };
        if step.concurrently {
            return self.race(step, &values).await.err().into_iter().collect();
        }
        let mut errors = Vec::new();
        for value in values {
            let attempt = async {
                self.variables.save("it", self.variables.fill(&value)?);
                self.until_it_holds(step).await
            };
            errors.extend(attempt.await.with_context(|| format!("for {value}")).err());
        }
        errors
    }

    async fn race(&self, step: &Step, values: &[Value]) -> Result<()> {
        let exchanges = values.iter().map(|value| async {
            let mut variables = self.variables.clone();
            variables.save("it", variables.fill(value)?);
            let (method, request) = self.request(step, &variables)?;
            let response = request.send().await?;
            if step.tally.is_none() {
                answer::check(step, &variables, &method, &response)?;
            }
            anyhow::Ok(response.code)
        });
        let codes = try_join_all(exchanges).await?;
        let count = |code: &u16| (code.to_string(), codes.iter().filter(|other| *other == code).count().into());
        let tally: Map<_, _> = codes.iter().map(count).collect();
        step.tally.as_ref().map_or(Ok(()), |wanted| pattern::check("codes", &tally.into(), &json!({"$only": wanted})))
    }

    async fn until_it_holds(&mut self, step: &Step) -> Result<()> {
        if step.eventually {
            eventually(self.patience, async || self.once(step).await).await
        } else {
            self.once(step).await
        }
    }

    async fn once(&mut self, step: &Step) -> Result<()> {
        let result = if step.is_stream() {
            self.follow(step).await?
        } else {
            let (method, request) = self.request(step, &self.variables)?;
            let response = request.send().await?;
            if let Some(name) = &step.headers_as {
                self.variables.save(name, answer::headers(&response));
            }
            answer::check(step, &self.variables, &method, &response)?
        };
        if let Some(name) = &step.save {
            self.variables.save(name, result);
        }
        Ok(())
    }

    /// Opens or goes on with a watch, and returns the object of the last event.
    async fn follow(&mut self, step: &Step) -> Result<Value> {
        let mut stream = match &step.read {
            Some(name) => self.streams.remove(name).with_context(|| format!("no watch named {name} is open"))?,
            None => {
                let (method, request) = self.request(step, &self.variables)?;
                let mut watch = request.watch().await?;
                watch.set_timeout(self.patience);
                if watch.head().code != 200 {
                    bail!("expected a watch from {:?}", watch.finish().await?);
                }
                answer::check_head(step, &self.variables, &method, watch.head())?;
                let target = self.variables.text(step.request.as_deref().unwrap_or_default())?;
                Stream { watch, allows_bookmarks: target.contains("allowWatchBookmarks=true") }
            }
        };
        let mut last = Value::Null;
        for (index, wanted) in step.events.iter().flatten().enumerate() {
            let wanted = event_pattern(self.variables.fill(wanted)?);
            let event =
                stream.next(wanted["type"] == "BOOKMARK").await.with_context(|| format!("expected {wanted}"))?;
            let event = event.with_context(|| format!("the watch ended, expected {wanted}"))?;
            pattern::check(&format!("event {}", index + 1), &event, &wanted)?;
            last = event["object"].clone();
        }
        if step.ends
            && let Some(event) = stream.next(false).await?
        {
            bail!("expected the end of the watch, got {event}");
        }
        if let Some(name) = step.open.as_ref().or(step.read.as_ref()) {
            self.streams.insert(name.clone(), stream);
        }
        Ok(last)
    }

    fn request(&self, step: &Step, variables: &Variables) -> Result<(String, Request)> {
        let line = step.request.as_deref().and_then(|line| line.split_once(' '));
        let (method, target) = line.context("`do` is a method and a path")?;
        let (method, target) = (variables.text(method)?, variables.text(target)?);
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        if ["POST", "PUT", "PATCH"].contains(&method.as_str()) {
            self.footprint.note_write(path);
        }
        let client = if step.anonymous { self.client.anonymous()? } else { self.client.clone() };
        let mut request = client.request(&method, path);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            request = request.query(name, value);
        }
        for (name, value) in &step.headers {
            request = request.header(name, variables.text(value)?);
        }
        if let Some(accept) = &step.accept {
            request = request.header("accept", media_type(&variables.text(accept)?));
        }
        if let Some(body) = body(step, variables)? {
            let usual = match (&step.protobuf, method.as_str()) {
                (Some(_), _) => "protobuf",
                (None, "PATCH") => "merge",
                (None, _) => "json",
            };
            request = match variables.text(step.content_type.as_deref().unwrap_or(usual))?.as_str() {
                "none" => request.body(body),
                name => request.body(body).content_type(media_type(name)),
            };
        }
        Ok((method, request))
    }
}

impl Stream {
    async fn next(&mut self, wants_bookmark: bool) -> Result<Option<Value>> {
        let is_protobuf = self.watch.head().header("content-type").is_some_and(|name| name.contains("protobuf"));
        loop {
            let event = if is_protobuf {
                let Some(frame) = self.watch.next_frame().await? else { return Ok(None) };
                let event = protobuf::decode(&frame).with_context(|| format!("{frame:?} is not protobuf"))?;
                json!({"type": event["1"], "object": event["2"]["1"]})
            } else {
                let Some(event) = self.watch.next_event().await? else { return Ok(None) };
                event
            };
            if wants_bookmark || !self.allows_bookmarks || event["type"] != "BOOKMARK" {
                return Ok(Some(event));
            }
        }
    }
}

/// `ADDED a` is short for an event of that type about the object of that name.
fn event_pattern(event: Value) -> Value {
    match event.as_str().and_then(|text| text.split_once(' ')) {
        Some((kind, name)) => json!({"type": kind, "object": {"metadata": {"name": name}}}),
        None => event,
    }
}

fn body(step: &Step, variables: &Variables) -> Result<Option<Vec<u8>>> {
    if let Some(text) = &step.text {
        return Ok(Some(variables.text(text)?.into_bytes()));
    }
    if let Some(envelope) = &step.protobuf {
        return Ok(Some([protobuf::MAGIC, &protobuf::encode(&variables.fill(envelope)?)?].concat()));
    }
    let mut layers = step.from.iter().chain(&step.body).map(|layer| variables.fill(layer));
    let Some(first) = layers.next() else { return Ok(None) };
    let object = layers.try_fold(first?, |base, patch| anyhow::Ok(merge(base, patch?)))?;
    Ok(Some(object.to_string().into_bytes()))
}

/// A JSON merge patch.
fn merge(base: Value, patch: Value) -> Value {
    let Value::Object(changes) = patch else { return patch };
    let mut fields = if let Value::Object(fields) = base { fields } else { Map::new() };
    for (key, change) in changes {
        let old = fields.remove(&key).unwrap_or_default();
        if !change.is_null() {
            fields.insert(key, merge(old, change));
        }
    }
    fields.into()
}

fn media_type(name: &str) -> &str {
    match name {
        "json" => "application/json",
        "yaml" => "application/yaml",
        "protobuf" => "application/vnd.kubernetes.protobuf",
        "merge" => "application/merge-patch+json",
        "json-patch" => "application/json-patch+json",
        "strategic" => "application/strategic-merge-patch+json",
        "apply" => "application/apply-patch+yaml",
        "table" => "application/json;as=Table;g=meta.k8s.io;v=v1",
        other => other,
    }
}

//! The life of one object on both servers.

use anyhow::{Context, Result};
use coracle_conformance::{Client, Request, Response};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::step::{Step, Verb};
use crate::subject::{Subject, Variant};
use crate::{outcome, template};

/// From this many updaters on, the oldest are folded together, and which those are depends on the clock.
const MAX_UPDATERS: usize = 10;

/// Sequences, and the steps in them that both servers answered alike.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub sequences: u64,
    pub differ: u64,
    pub accepted: u64,
    pub conflicts: u64,
    pub refused: u64,
}

impl Tally {
    pub fn plus(self, other: &Tally) -> Tally {
        Tally {
            sequences: self.sequences + other.sequences,
            differ: self.differ + other.differ,
            accepted: self.accepted + other.accepted,
            conflicts: self.conflicts + other.conflicts,
            refused: self.refused + other.refused,
        }
    }
}

pub struct Sequence<'a> {
    servers: &'a [Client; 2],
    subject: &'a Subject,
    namespace: &'a str,
    name: String,
    rng: Rng,
    pub history: Vec<Step>,
}

impl<'a> Sequence<'a> {
    pub fn new(servers: &'a [Client; 2], subject: &'a Subject, namespace: &'a str, seed: u64) -> Self {
        let name = format!("{namespace}-{seed}");
        Sequence { servers, subject, namespace, name, rng: Rng::with_seed(seed), history: Vec::new() }
    }

    /// Writes until the servers differ, and tells how they do.
    pub async fn run(&mut self, steps: usize, tally: &mut Tally) -> Result<Option<String>> {
        let difference = self.first_difference(steps, tally).await?;
        tally.sequences += 1;
        tally.differ += u64::from(difference.is_some());
        for variant in self.subject.variants.iter().take(1) {
            let (path, release) = (self.path(variant), json!({"metadata": {"finalizers": null}}));
            self.ask(|server, _| server.patch(&path).json(&release).content_type("application/merge-patch+json"))
                .await?;
            self.ask(|server, _| server.delete(&path).query("gracePeriodSeconds", 0)).await?;
        }
        Ok(difference)
    }

    async fn first_difference(&mut self, steps: usize, tally: &mut Tally) -> Result<Option<String>> {
        loop {
            // Reading before each write, in the version of that write, also checks what the last one stored.
            let variant = self.rng.choice(&self.subject.variants).context("a subject has no variants")?;
            let mut read = self.ask(|server, _| server.get(self.path(variant))).await?;
            if let Some(difference) = compare(&read)? {
                return Ok(Some(format!("    a read in {} after it differs\n{difference}", variant.version)));
            }
            let object = read[0].json()?;
            let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
            if self.history.len() == steps || entries.filter(|it| it["operation"] == "Update").count() >= MAX_UPDATERS {
                return Ok(None);
            }

            let exists = read[0].code == 200;
            let subresource = self.rng.choice(&self.subject.subresources).filter(|_| exists && self.rng.u8(..5) < 2);
            let mut path = self.path(variant);
            if let Some(subresource) = subresource {
                path = format!("{path}/{subresource}");
                read = self.ask(|server, _| server.get(&path)).await?;
            }
            let live = [read[0].json()?, read[1].json()?];
            let verb = Verb::draw(exists, &mut self.rng);
            if verb == Verb::Create {
                path = self.subject.collection(variant, self.namespace);
            }
            let body = self.draw_body(variant, subresource.is_some_and(|name| name == "scale"));
            let step = Step::draw(verb, path, body, &live[0], &mut self.rng);
            let answers = self.ask(|server, side| step.request(server, &live[side])).await;
            let answers = answers.with_context(|| step.to_string())?;
            self.history.push(step);
            if let Some(difference) = compare(&answers)? {
                return Ok(Some(difference));
            }
            match answers[0].code {
                200..300 => tally.accepted += 1,
                409 => tally.conflicts += 1,
                _ => tally.refused += 1,
            }
        }
    }

    fn draw_body(&mut self, variant: &Variant, scale: bool) -> Value {
        let (version, kind, template) = if scale {
            ("autoscaling/v1", "Scale", &json!({"spec!": {"replicas!": {"any": [0, 1, 2]}}}))
        } else {
            (variant.version.as_str(), self.subject.kind.as_str(), &variant.template)
        };
        let mut body = template::draw(template, &mut self.rng);
        body["apiVersion"] = version.into();
        body["kind"] = kind.into();
        body["metadata"]["name"] = self.name.as_str().into();
        body
    }

    fn path(&self, variant: &Variant) -> String {
        format!("{}/{}", self.subject.collection(variant, self.namespace), self.name)
    }

    async fn ask(&self, request: impl Fn(&Client, usize) -> Request) -> Result<[Response; 2]> {
        let (left, right) = tokio::join!(request(&self.servers[0], 0).send(), request(&self.servers[1], 1).send());
        Ok([left.context("on the left")?, right.context("on the right")?])
    }
}

fn compare([left, right]: &[Response; 2]) -> Result<Option<String>> {
    if (left.code < 300) != (right.code < 300) || (left.code == 409) != (right.code == 409) {
        let say =
            |response: &Response| Ok::<_, anyhow::Error>(format!("{} {}", response.code, response.json()?["message"]));
        return Ok(Some(format!("    left answers {:.400}\n    right answers {:.400}", say(left)?, say(right)?)));
    }
    let differences = outcome::differences(&outcome::of(left)?, &outcome::of(right)?);
    Ok(Some(differences.join("\n")).filter(|text| !text.is_empty()))
}

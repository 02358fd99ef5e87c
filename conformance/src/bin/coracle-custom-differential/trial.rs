//! The life of one definition on both servers: it is made, used, revised, used again and deleted.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use coracle_conformance::{Answer, eventually};
use serde_json::{Value, json};

use crate::circumstances;
use crate::definition::{DEFINITIONS, Definition, REVISED};
use crate::judge::Judge;
use crate::parts::{Dice, Parts, items};
use crate::requests::Requests;
use crate::step::{MERGE_PATCH, Step, TABLE};

pub const PATIENCE: Duration = Duration::from_secs(120);
/// Some generated definitions are invalid, which the servers have to agree on too.
const ATTEMPTS: usize = 50;
const NO_OBJECT: &[Value; 2] = &[Value::Null, Value::Null];

pub struct Trial<'a> {
    judge: &'a Judge<'a>,
    parts: &'a Parts,
    dice: Dice,
    pub definition: Definition,
}

impl<'a> Trial<'a> {
    pub fn new(judge: &'a Judge<'a>, parts: &'a Parts, group: &str, mut dice: Dice) -> Self {
        Trial { judge, parts, definition: Definition::generate(group, parts, &mut dice), dice }
    }

    pub async fn define(&mut self) -> Result<()> {
        for _ in 0..ATTEMPTS {
            if self.submit(Step::new("define", "POST", DEFINITIONS.to_owned(), self.definition.manifest())).await? {
                return self.await_column("Name").await;
            }
            self.definition = Definition::generate(&self.definition.group, self.parts, &mut self.dice);
        }
        bail!("none of {ATTEMPTS} definitions was accepted")
    }

    /// Sends `count` requests, with a revision of the definition among them.
    pub async fn exercise(&mut self, count: usize) -> Result<()> {
        for index in 0..count {
            if index == count * 2 / 3 {
                self.revise().await?;
            }
            self.step().await?;
        }
        Ok(())
    }

    pub async fn remove(&self) -> Result<()> {
        for name in ["a", "b"] {
            self.forget(name).await?;
        }
        for server in &self.judge.servers {
            let deleted = server.delete(self.definition.path()).send().await?;
            ensure!(matches!(deleted.code, 200 | 404), "cannot clean up: {deleted:?}");
        }
        Ok(())
    }

    async fn revise(&mut self) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let revised = self.definition.revise(self.parts, &mut self.dice);
            let step = Step::new("redefine", "PATCH", revised.path(), revised.manifest());
            if self.submit(Step { content_type: MERGE_PATCH, ..step }).await? {
                self.definition = revised;
                return self.await_column(REVISED).await;
            }
        }
        Ok(())
    }

    /// Writes a definition if a dry run shows that both servers take it.
    async fn submit(&self, step: Step) -> Result<bool> {
        let dry_run = Step { target: format!("{}?dryRun=All", step.target), ..step.clone() };
        let answers = self.judge.ask(&dry_run, NO_OBJECT).await?;
        let mut found = self.judge.differences(&answers);
        // Controllers write the status, each at its own pace.
        found.retain(|difference| !["/body/status", "/body/metadata"].iter().any(|part| difference.starts_with(part)));
        self.judge.record(&dry_run, (200..300).contains(&answers[0].code), found, || Value::Null);
        if answers.iter().any(|answer| answer.code >= 300) {
            return Ok(false);
        }
        for answer in self.judge.ask(&step, NO_OBJECT).await? {
            ensure!(answer.code < 300, "only the dry run was accepted: {answer:?}");
        }
        Ok(true)
    }

    async fn await_column(&self, name: &str) -> Result<()> {
        for version in &self.definition.versions {
            // Whether a server can list the objects is for the comparison to say, so none is asked for.
            let none = format!("{}?fieldSelector=metadata.name=none", self.definition.collection(version));
            let step = Step { accept: TABLE, ..Step::read("table", none) };
            let shows =
                |answer: &Answer| items(&answer.body["columnDefinitions"]).iter().any(|column| column["name"] == name);
            let served = eventually(PATIENCE, async || {
                let answers = self.judge.ask(&step, NO_OBJECT).await?;
                ensure!(answers.iter().all(shows), "{answers:?}");
                Ok(())
            });
            served.await.context("the definition is not served")?;
        }
        Ok(())
    }

    /// One request, and then a look at what it has left in some version.
    async fn step(&mut self) -> Result<()> {
        let Trial { judge, parts, dice, definition } = self;
        let name = *dice.pick(&["a", "a", "b"]);
        let [version, other] = [dice.pick(&definition.versions), dice.pick(&definition.versions)];
        let get = |version| Step::read("get", format!("{}/{name}", definition.collection(version)));
        let objects = |answers: &[Answer; 2]| {
            answers.each_ref().map(|answer| if answer.code == 200 { answer.body.clone() } else { Value::Null })
        };

        let before = judge.ask(&get(version), NO_OBJECT).await?;
        let live = objects(&before);
        let (mut step, mut accepted, mut found) = (get(version), before[0].code == 200, judge.differences(&before));
        let (mut result, mut left_result) = (Value::Null, Value::Null);
        if found.is_empty() {
            step = Requests { parts, dice, definition, version, name, live: &live[0], is_odd: false }.next();
            let answers = judge.ask(&step, &live).await?;
            (accepted, found) = ((200..300).contains(&answers[0].code), judge.differences(&answers));
            [left_result, result] = answers.map(|answer| answer.body);
        }
        let schema = &version["schema"]["openAPIV3Schema"];
        let circumstances = circumstances::of(definition, schema, [&step.body, &live[0], &result]);
        step.circumstances.extend(circumstances);
        if found.is_empty() && step.method != "GET" {
            let after = judge.ask(&get(other), NO_OBJECT).await?;
            found.extend(judge.differences(&after).iter().map(|difference| format!("afterwards {difference}")));
            left_result = after[0].body.clone();
            let revisions =
                |objects: &[Value; 2]| objects.clone().map(|mut it| it["metadata"]["resourceVersion"].take());
            let ([old_left, old_right], [left, right]) = (revisions(&live), revisions(&objects(&after)));
            if (old_left == left) != (old_right == right) {
                found.push(format!("a new revision: left {}, right {}", old_left != left, old_right != right));
            }
        }
        step.circumstances.extend(circumstances::unrecorded(&step.circumstances, &live[0], &left_result));
        let diverged = !found.is_empty();
        judge.record(&step, accepted, found, || json!({"before": live[0], "definition": definition.manifest()}));
        if diverged { self.forget(name).await } else { Ok(()) }
    }

    /// Removes an object from both servers, so that one difference does not show again in every later answer.
    async fn forget(&self, name: &str) -> Result<()> {
        for version in &self.definition.versions {
            let path = format!("{}/{name}", self.definition.collection(version));
            let release = Step::new("", "PATCH", path.clone(), json!({"metadata": {"finalizers": null}}));
            self.judge.ask(&Step { content_type: MERGE_PATCH, ..release }, NO_OBJECT).await?;
            self.judge.ask(&Step::new("", "DELETE", path, Value::Null), NO_OBJECT).await?;
        }
        Ok(())
    }
}

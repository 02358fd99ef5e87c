//! The comparison of one resource: creates first, then updates and status updates of each seed in turn.

use anyhow::{Context, Result};
use coracle_conformance::{Answer, KnownDifferences};
use fastrand::Rng;
use serde_json::Value;

use crate::Options;
use crate::generator::{Generated, Generator};
use crate::outcome::Outcome;
use crate::report::{Report, Write};
use crate::schema::Schemas;
use crate::servers::Servers;
use crate::stored::{self, Stored};
use crate::subject::Subject;

pub struct Trial<'a> {
    servers: &'a Servers,
    subject: &'a Subject,
    options: &'a Options,
    known: &'a KnownDifferences,
    collection: String,
    generator: Generator<'a>,
    report: Report,
}

impl<'a> Trial<'a> {
    pub fn new(
        servers: &'a Servers,
        subject: &'a Subject,
        schemas: &'a Schemas,
        namespace: &str,
        options: &'a Options,
        known: &'a KnownDifferences,
    ) -> Result<Self> {
        // Each resource has its own sequence, so that a filter does not change the objects.
        let seed = subject.name().bytes().fold(options.seed, |seed, byte| seed.wrapping_mul(31) ^ u64::from(byte));
        let generator = Generator::new(Rng::with_seed(seed), &subject.seeds, schemas.root(subject)?, options.empties);
        let (collection, report) = (subject.collection(namespace), Report::new(subject));
        Ok(Self { servers, subject, options, known, collection, generator, report })
    }

    pub async fn run(mut self) -> Result<Report> {
        let (seeds, objects) = (&self.subject.seeds, self.options.objects);
        let creates = if self.servers.writer.is_some() { 0 } else { objects };
        for (index, seed) in seeds.iter().cycle().take(creates).enumerate() {
            let unchanged = index < seeds.len();
            let generated =
                if unchanged { Generated::unchanged(seed) } else { self.generator.generate(seed, Write::Create) };
            let answers = self.send("POST", &format!("{}?dryRun=All", self.collection), [&generated.object; 2]).await?;
            if unchanged && answers[0].code != 201 {
                self.report.note(seed, "is refused by the reference", &answers[0]);
            }
            self.record(Write::Create, seed, &generated, &generated.object, &answers);
        }
        for (index, seed) in seeds.iter().enumerate().take(objects).filter(|_| self.subject.has_update) {
            self.store_and_update(seed, (objects - index).div_ceil(seeds.len())).await?;
        }
        Ok(self.report)
    }

    async fn store_and_update(&mut self, seed: &Value, count: usize) -> Result<()> {
        let object = stored::harmless(seed, self.subject);
        let path = format!("{}/{}", self.collection, object["metadata"]["name"].as_str().unwrap_or_default());
        if let Some(writer) = &self.servers.writer {
            let created = writer.post(&self.collection).json(&object).send().await?;
            created.expect(201).context("the writer refuses a seed")?;
            let updated = self.update(seed, &path, count).await;
            return updated.and(stored::remove(writer, &path).await);
        }
        let answers = self.send("POST", &self.collection, [&object; 2]).await?;
        let updated = match answers.each_ref().map(|answer| answer.code == 201) {
            [true, true] => self.update(seed, &path, count).await,
            [true, false] => {
                self.record(Write::Update, seed, &Generated::unchanged(&object), &object, &answers);
                Ok(())
            }
            [false, _] => {
                self.report.note(seed, "is not updated, since the reference does not store it", &answers[0]);
                Ok(())
            }
        };
        for (server, _) in self.servers.compared.iter().zip(&answers).filter(|(_, answer)| answer.code == 201) {
            stored::remove(server, &path).await?;
        }
        updated
    }

    /// The first half of the writes meets a new object, and the second half one that has the seed's status.
    async fn update(&mut self, seed: &Value, path: &str, count: usize) -> Result<()> {
        let status_path = format!("{path}/status");
        stored::settle(&self.servers.compared, path, seed["kind"].as_str().unwrap_or_default()).await?;
        let mut stored = Stored::read(&self.servers.compared, path).await?;
        for index in 0..count {
            self.try_update(Write::Update, seed, path, &mut stored).await?;
            if !self.subject.has_status {
                continue;
            }
            if index == count / 2 && seed["status"].is_object() {
                let object = with_status(stored.left(), seed);
                self.store_status(seed, &status_path, &object, &stored).await?;
                stored::settle(&self.servers.compared, path, seed["kind"].as_str().unwrap_or_default()).await?;
                stored = Stored::read(&self.servers.compared, path).await?;
            } else {
                self.try_update(Write::Status, seed, path, &mut stored).await?;
            }
        }
        Ok(())
    }

    async fn store_status(&mut self, seed: &Value, path: &str, object: &Value, stored: &Stored) -> Result<()> {
        if let Some(writer) = &self.servers.writer {
            return writer
                .put(path)
                .json(object)
                .send()
                .await?
                .expect(200)
                .map(drop)
                .context("the writer refuses a status");
        }
        let right = stored.for_right(object);
        let answers = self.send("PUT", path, [object, &right]).await?;
        if answers[0].code != 200 {
            self.report.note(seed, "has a status that the reference refuses", &answers[0]);
        }
        self.record(Write::Status, seed, &Generated::unchanged(object), &right, &answers);
        Ok(())
    }

    async fn try_update(&mut self, write: Write, seed: &Value, path: &str, stored: &mut Stored) -> Result<()> {
        let target = format!("{path}{}?dryRun=All", if write == Write::Status { "/status" } else { "" });
        let mut retries = 3;
        loop {
            let base = if write == Write::Status { with_status(stored.left(), seed) } else { stored.left().clone() };
            let generated = self.generator.generate(&base, write);
            let right = stored.for_right(&generated.object);
            let answers = self.send("PUT", &target, [&generated.object, &right]).await?;
            // A controller in a server may have written to the object, as the one for FlowSchemas does.
            if retries > 0 && answers.iter().any(|answer| answer.code == 409) {
                let present = Stored::read(&self.servers.compared, path).await?;
                if present != *stored {
                    (*stored, retries) = (present, retries - 1);
                    continue;
                }
            }
            self.record(write, seed, &generated, &right, &answers);
            return Ok(());
        }
    }

    async fn send(&self, method: &str, path: &str, bodies: [&Value; 2]) -> Result<[Answer; 2]> {
        let [left, right] = [0, 1].map(|side| Answer::to(&self.servers.compared[side], method, path, bodies[side]));
        let (left, right) = tokio::join!(left, right);
        Ok([left?, right?])
    }

    fn record(&mut self, write: Write, seed: &Value, sent: &Generated, right: &Value, answers: &[Answer; 2]) {
        let requests = [&sent.object, right];
        let (left, right) = (Outcome::new(&answers[0], requests), Outcome::new(&answers[1], requests));
        let found = left.differences(&right, self.options.messages);
        self.report.record(write, seed, sent, left.accepted(), found, self.known);
    }
}

fn with_status(object: &Value, seed: &Value) -> Value {
    let mut object = object.clone();
    if seed["status"].is_object() {
        object["status"] = seed["status"].clone();
    }
    object
}

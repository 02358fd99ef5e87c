//! Records Events without ever holding a controller up.

mod folding;

use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Reason};
use coracle_runtime::Runtime;
use coracle_schema::{Value, json};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;

use self::folding::{Folder, Series};
use crate::client::{Writer, is_namespace_gone};
use crate::{Action, Meta, kinds};

/// The Events of this long are written together, and repeats among them as one.
const GATHER: Duration = Duration::from_millis(50);
const CONCURRENCY: usize = 32;
/// What the events.k8s.io API allows in a note.
const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Debug, Clone)]
pub struct Event {
    pub about: Meta,
    pub is_warning: bool,
    pub reason: &'static str,
    pub message: String,
    /// What was being done, which the scheduler's Events say.
    pub action: &'static str,
}

impl Event {
    pub fn normal(about: &Meta, reason: &'static str, message: impl Into<String>) -> Self {
        Event { about: about.clone(), is_warning: false, reason, message: message.into(), action: "" }
    }

    pub fn warning(about: &Meta, reason: &'static str, message: impl Into<String>) -> Self {
        Event { is_warning: true, ..Event::normal(about, reason, message) }
    }

    pub(crate) fn ending_in(mut self, more: &str) -> Self {
        self.message.push_str(more);
        self
    }
}

/// It has a task only while there is something to write.
pub(crate) struct Recorder {
    runtime: Runtime,
    writer: Arc<Writer>,
    component: &'static str,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    folder: Folder,
    is_writing: bool,
}

impl Recorder {
    pub(crate) fn new(runtime: &Runtime, writer: Arc<Writer>, component: &'static str) -> Arc<Self> {
        Arc::new(Recorder { runtime: runtime.clone(), writer, component, state: Mutex::default() })
    }

    pub(crate) fn record(self: &Arc<Self>, mut event: Event) {
        event.message.truncate(event.message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let mut state = self.state.lock();
        if state.folder.add(event, self.runtime.clock.now()) && !std::mem::replace(&mut state.is_writing, true) {
            self.runtime.spawn(self.clone().write_all());
        }
    }

    async fn write_all(self: Arc<Self>) {
        loop {
            tokio::time::sleep(GATHER).await;
            let (due, dropped) = {
                let mut state = self.state.lock();
                let due = state.folder.take();
                state.is_writing = !due.0.is_empty();
                due
            };
            if dropped > 0 {
                tracing::warn!(component = self.component, dropped, "Events come faster than they can be written");
            }
            if due.is_empty() {
                return;
            }
            let writes: Vec<_> = due.iter().map(|series| Box::pin(self.write(series))).collect();
            let outcomes: Vec<_> = stream::iter(writes).buffer_unordered(CONCURRENCY).collect().await;
            if let Some(error) = outcomes.into_iter().filter_map(Result::err).find(|error| !is_namespace_gone(error)) {
                tracing::warn!(component = self.component, error = error.message, "an Event is lost");
            }
        }
    }

    async fn write(&self, series: &Series) -> Result<(), ApiError> {
        let Series { event, name, count, first, last, is_stored } = series;
        let namespace = Some(event.about.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
        let mut latest = json!({"count": count, "lastTimestamp": last.text(), "message": event.message});
        if *is_stored
            && let Some(stored) = self.writer.cluster().get(&kinds::EVENTS, &crate::key(namespace, name)).await?
        {
            let news = latest.clone();
            let repeat =
                move |object: &mut Value| object.make_object().extend(news.as_object().cloned().unwrap_or_default());
            match self.writer.write(Action::Edit(stored.meta, Box::new(repeat)), "", None).await {
                Err(error) if error.reason == Reason::NotFound => {}
                outcome => return outcome.map(drop),
            }
        }
        latest["metadata"] = [("namespace", namespace), ("name", name)].into_iter().collect();
        latest["involvedObject"] = event.about.reference();
        latest["involvedObject"]["resourceVersion"] = event.about.revision.to_string().into();
        latest["source"]["component"] = self.component.into();
        latest["firstTimestamp"] = first.text().into();
        let kind = if event.is_warning { "Warning" } else { "Normal" };
        let rest = [
            ("reason", event.reason),
            ("type", kind),
            ("action", event.action),
            ("reportingComponent", self.component),
        ];
        rest.into_iter().for_each(|(field, text)| latest[field] = text.into());
        self.writer.write(Action::Create(&kinds::EVENTS, latest), "", None).await.map(drop)
    }
}

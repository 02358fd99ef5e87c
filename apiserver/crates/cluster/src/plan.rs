//! What a reconciler has decided. Making a plan does nothing.

use std::time::{Duration, Instant};

use coracle_registry::{ApiError, DeleteOptions};
use coracle_runtime::clock::Now;
use coracle_schema::{Value, normalize};
use jiff::Timestamp;

use crate::{Document, Event, Kind, Meta};

type Fallback = Box<dyn FnOnce(&ApiError) -> Plan + Send + Sync>;

/// Steps are taken in order. One that fails, or finds its object changed, ends the plan.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// When to look again, by the wall clock and by the steady one.
    pub wake_date: Option<Timestamp>,
    pub wake_delay: Option<Duration>,
    pub(crate) fallback: Option<Fallback>,
}

pub enum Step {
    /// They are in flight together.
    Writes(Vec<Write>),
    Event(Event),
    /// Holds only if the object is still there and not deleted.
    Confirm(Meta),
    /// Ends the plan as a failure, which is retried.
    Fail(ApiError),
}

pub struct Write {
    pub action: Action,
    pub subresource: &'static str,
    /// Whether the write is void if its object has changed at all. It is always void for a namesake.
    pub(crate) is_pinned: bool,
    pub(crate) on_success: Option<Event>,
    pub(crate) on_failure: Option<Event>,
}

pub enum Action {
    Create(&'static Kind, Value),
    /// The function is given the present state, and may run more than once.
    Edit(Meta, Box<dyn Fn(&mut Value) + Send + Sync>),
    Delete(Meta, DeleteOptions),
    /// A POST to a subresource such as `binding`.
    Act(Meta, Value),
}

impl From<Action> for Write {
    fn from(action: Action) -> Self {
        Write { action, subresource: "", is_pinned: false, on_success: None, on_failure: None }
    }
}

impl Write {
    /// The object names its namespace.
    pub fn create(kind: &'static Kind, object: Value) -> Self {
        Action::Create(kind, object).into()
    }

    pub fn edit(target: &Meta, change: impl Fn(&mut Value) + Send + Sync + 'static) -> Self {
        Action::Edit(target.clone(), Box::new(change)).into()
    }

    /// Stores a changed copy of `old`. `None` if it does not differ.
    pub fn replace(old: &Document, mut new: Value) -> Option<Self> {
        let differs = normalize(&mut new, old.kind.ty()).is_err() || new != old.value;
        let change = move |object: &mut Value| {
            // An earlier step may have written the object.
            let kept = ["resourceVersion", "managedFields"].map(|field| (field, object["metadata"][field].clone()));
            *object = new.clone();
            kept.into_iter().for_each(|(field, value)| object["metadata"][field] = value);
        };
        differs.then(|| Write::edit(old, change).pinned())
    }

    /// Stores the status of a changed copy of `old`. `None` if that does not differ.
    pub fn status(old: &Document, mut new: Value) -> Option<Self> {
        let differs = normalize(&mut new, old.kind.ty()).is_err() || new["status"] != old.value["status"];
        let status = new["status"].take();
        differs.then(|| Write::edit(old, move |object| object["status"] = status.clone()).through("status").pinned())
    }

    pub fn delete(target: &Meta) -> Self {
        Write::delete_with(target, DeleteOptions::default())
    }

    pub fn delete_with(target: &Meta, options: DeleteOptions) -> Self {
        Action::Delete(target.clone(), options).into()
    }

    /// `policy` is `Background` or `Foreground`.
    pub fn delete_with_dependents(target: &Meta, policy: &str) -> Self {
        Write::delete_with(target, DeleteOptions { propagation_policy: Some(policy.to_owned()), ..Default::default() })
    }

    pub fn act(target: &Meta, subresource: &'static str, body: Value) -> Self {
        Write::from(Action::Act(target.clone(), body)).through(subresource)
    }

    pub fn add_finalizer(target: &Meta, name: &'static str) -> Self {
        Write::edit(target, move |object| {
            if !object["metadata"]["finalizers"].items().iter().any(|other| other == name) {
                object["metadata"]["finalizers"].make_array().push(name.into());
            }
        })
    }

    pub fn remove_finalizer(target: &Meta, name: &'static str) -> Self {
        Write::edit(target, move |object| object["metadata"]["finalizers"].make_array().retain(|other| other != name))
    }

    pub fn through(self, subresource: &'static str) -> Self {
        Write { subresource, ..self }
    }

    /// Makes it void if the object has changed since it was read, other than by an earlier step.
    pub fn pinned(self) -> Self {
        Write { is_pinned: true, ..self }
    }

    /// A name that the server generates is added to the message.
    pub fn on_success(self, event: Event) -> Self {
        Write { on_success: Some(event), ..self }
    }

    /// The error is added to the message.
    pub fn on_failure(self, event: Event) -> Self {
        Write { on_failure: Some(event), ..self }
    }
}

impl From<Write> for Plan {
    fn from(write: Write) -> Self {
        Plan::of([write])
    }
}

impl Plan {
    pub fn of(writes: impl IntoIterator<Item = Write>) -> Self {
        let mut plan = Plan::default();
        plan.write_all(writes);
        plan
    }

    pub fn write(&mut self, write: Write) {
        self.write_all([write]);
    }

    /// One step. It also takes an `Option`.
    pub fn write_all(&mut self, writes: impl IntoIterator<Item = Write>) {
        let writes: Vec<Write> = writes.into_iter().collect();
        self.steps.extend((!writes.is_empty()).then_some(Step::Writes(writes)));
    }

    pub fn event(&mut self, event: Event) {
        self.steps.push(Step::Event(event));
    }

    pub fn confirm(&mut self, object: &Meta) {
        self.steps.push(Step::Confirm(object.clone()));
    }

    pub fn fail(&mut self, error: ApiError) {
        self.steps.push(Step::Fail(error));
    }

    /// What to do in place of the remaining steps if one fails. The failure is still retried.
    pub fn otherwise(&mut self, fallback: impl FnOnce(&ApiError) -> Plan + Send + Sync + 'static) {
        self.fallback = Some(Box::new(fallback));
    }

    pub fn append(&mut self, mut other: Plan) {
        self.steps.append(&mut other.steps);
        self.wake_at(other.wake_date);
        self.wake_after(other.wake_delay);
        self.fallback = self.fallback.take().or(other.fallback);
    }

    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.steps.iter().flat_map(|step| match step {
            Step::Writes(writes) => &writes[..],
            _ => &[],
        })
    }

    pub fn has_writes(&self) -> bool {
        self.writes().next().is_some()
    }

    /// The earliest of all the times stands.
    pub fn wake_at(&mut self, times: impl IntoIterator<Item = Timestamp>) {
        self.wake_date = times.into_iter().chain(self.wake_date).min();
    }

    pub fn wake_after(&mut self, delays: impl IntoIterator<Item = Duration>) {
        self.wake_delay = delays.into_iter().chain(self.wake_delay).min();
    }

    /// Whether `date` has come. If not, the plan wakes then.
    pub fn is_past(&mut self, date: Timestamp, now: Now) -> bool {
        self.wake_at((date > now.wall).then_some(date));
        date <= now.wall
    }

    /// Whether `period` has gone by since `start`. If not, the plan wakes then.
    pub fn has_elapsed(&mut self, period: Duration, start: Instant, now: Now) -> bool {
        let left = period.saturating_sub(now.steady.saturating_duration_since(start));
        self.wake_after((!left.is_zero()).then_some(left));
        left.is_zero()
    }
}

//! The only ways around admission and validation, once the server has started.

use std::ops::Deref;

use coracle_kinds::Strategy;
use coracle_schema::Value;
use coracle_storage::{Collection, Entry};

use crate::{ApiError, Call, Endpoint, Object};

/// The right to write unchecked. The server's wiring hands it to the few parts that need it, and nothing that comes
/// with a request leads to one.
#[derive(Debug, Clone, Copy)]
pub struct Exemption(());

/// What an endpoint's writes skip.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Skips {
    Nothing,
    Admission,
    Validation,
}

/// An endpoint whose writes admission does not see.
pub struct Exempt(Endpoint);

impl Exemption {
    /// Only for the wiring, which a test of the layers holds it to.
    pub fn grant() -> Self {
        Exemption(())
    }
}

impl Endpoint {
    pub fn exempt(&self, _: Exemption) -> Exempt {
        Exempt(Endpoint { skips: Skips::Admission, ..self.clone() })
    }

    /// For an object of the server's own that the rules of its kind would refuse from a client. Admission still sees it.
    pub fn unvalidated(self, _: Exemption) -> Endpoint {
        Endpoint { skips: Skips::Validation, ..self }
    }

    /// The stored bytes. Writing to them skips every rule.
    pub fn raw(&self, _: Exemption) -> &Collection {
        self.collection()
    }

    /// The strategy that validates a write.
    pub(crate) fn rules<'a>(&self, strategy: &'a dyn Strategy) -> &'a dyn Strategy {
        struct NoRules;
        impl Strategy for NoRules {}
        if self.skips == Skips::Validation { &NoRules } else { strategy }
    }
}

impl Exempt {
    pub fn exemption(&self) -> Exemption {
        Exemption(())
    }

    /// Replaces `entry` with a normalized object of the stored version, unchecked. `None` if `entry` is out of date.
    pub async fn swap(&self, call: &Call, entry: &Entry, object: Value) -> Result<Option<Object>, ApiError> {
        self.0.swap(call, entry, object, None).await
    }
}

impl Deref for Exempt {
    type Target = Endpoint;

    fn deref(&self) -> &Endpoint {
        &self.0
    }
}

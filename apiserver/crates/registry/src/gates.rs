//! When writes pass admission: never while the server writes its first objects, and always from then on.

use std::sync::Arc;

use crate::{Admission, ApiError, Authorizer, Reason, Registry};

pub(crate) enum Gates {
    Bootstrapping,
    Serving(Arc<dyn Admission>, Arc<dyn Authorizer>),
    Closed,
}

fn not_serving() -> ApiError {
    ApiError::new(Reason::ServiceUnavailable, "the server is not serving")
}

impl Registry {
    /// There is no way back to bootstrapping.
    pub fn finish_bootstrap(&self, admission: Arc<dyn Admission>, authorizer: Arc<dyn Authorizer>) {
        *self.gates.write() = Gates::Serving(admission, authorizer);
    }

    /// Refuses all further writes. It lets go of admission and the authorizer, which refer back to the registry.
    pub fn close(&self) {
        *self.gates.write() = Gates::Closed;
    }

    /// `None` while bootstrapping.
    pub(crate) fn admission(&self) -> Result<Option<Arc<dyn Admission>>, ApiError> {
        match &*self.gates.read() {
            Gates::Bootstrapping => Ok(None),
            Gates::Serving(admission, _) => Ok(Some(admission.clone())),
            Gates::Closed => Err(not_serving()),
        }
    }

    pub fn authorizer(&self) -> Result<Arc<dyn Authorizer>, ApiError> {
        match &*self.gates.read() {
            Gates::Serving(_, authorizer) => Ok(authorizer.clone()),
            Gates::Bootstrapping | Gates::Closed => Err(not_serving()),
        }
    }
}

//! The admission plugins that exist, in the reference's order.

use std::sync::Arc;

use super::{Chain, Plugin};
use crate::StartError;
use crate::auth::Authorizer;
use crate::host::Host;

type Start = fn(&Host, &Arc<Authorizer>) -> Result<Arc<dyn Plugin>, StartError>;

const PLUGINS: &[(&str, Start)] = &[
    ("MutatingAdmissionWebhook", super::webhook::mutating),
    ("ValidatingAdmissionPolicy", super::policy::start),
    ("ValidatingAdmissionWebhook", super::webhook::validating),
];

impl Chain {
    pub(crate) fn start(host: &Host, authorizer: &Arc<Authorizer>) -> Result<Self, StartError> {
        let started = PLUGINS.iter().map(|(name, start)| Ok((*name, start(host, authorizer)?)));
        Ok(Chain(started.collect::<Result<_, StartError>>()?))
    }
}

//! Closed by default: `system:masters` may do anything, and everyone else may only read the version and health.

use super::{About, Decision, MASTERS, Question, Verdict};
use crate::StartError;
use crate::host::Host;

const PUBLIC_PATHS: [&str; 5] = ["/version", "/version/", "/healthz", "/livez", "/readyz"];

pub(crate) struct Authorizer {}

impl Authorizer {
    pub(crate) async fn start(_host: &Host) -> Result<Self, StartError> {
        Ok(Authorizer {})
    }

    pub(crate) async fn decide(&self, question: &Question<'_>) -> Decision {
        let public = matches!(question.about, About::Path(path) if PUBLIC_PATHS.contains(&path));
        let allowed = question.user.groups.iter().any(|group| group == MASTERS) || (public && question.verb == "get");
        Decision { verdict: if allowed { Verdict::Allow } else { Verdict::NoOpinion }, ..Decision::default() }
    }
}

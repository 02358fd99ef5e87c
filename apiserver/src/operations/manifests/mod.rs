//! `--manifests-dir`.

use std::path::Path;
use std::sync::Arc;

use coracle_registry::Registry;
use coracle_runtime::Runtime;
use coracle_runtime::informer::Informer;

use crate::access::audit::Auditor;
use crate::apis::custom::Definition;
use crate::base::StartError;

pub(crate) async fn start(
    _directory: Option<&Path>,
    _runtime: &Runtime,
    _registry: &Arc<Registry>,
    _definitions: &Informer<Definition>,
    _auditor: Option<&Arc<Auditor>>,
) -> Result<(), StartError> {
    Ok(())
}

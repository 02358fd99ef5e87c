//! This folder's parser, for the fuzz targets.

use std::path::Path;

use super::AdmissionConfig;
use super::built_in::Settings;
use crate::base::StartError;

pub(crate) fn configuration(path: &Path) -> Result<(), StartError> {
    let enable_plugins = vec!["ImagePolicyWebhook".to_owned()];
    Settings::read(&AdmissionConfig { config_file: Some(path.to_owned()), enable_plugins, ..Default::default() })
        .map(drop)
}

//! How a container takes up volumes: mounted as file systems, or as block devices.

use coracle_schema::Cursor;
use foldhash::{HashMap, HashSet};

use super::volumes::Volumes;
use crate::FieldErrors;
use crate::rules::file_paths;

/// The volumes that one of the two lists uses, and where. Of a volume that is used twice, the last path counts.
struct Uses<'a> {
    list: &'static str,
    names: HashSet<&'a str>,
    paths: HashSet<&'a str>,
}

impl<'a> Uses<'a> {
    fn new(container: &Cursor<'a>, list: &'static str, path_field: &str) -> Self {
        let by_name: HashMap<&str, &str> =
            container.get(list).items().map(|item| (item.get("name").str(), item.get(path_field).str())).collect();
        Uses { list, names: by_name.keys().copied().collect(), paths: by_name.into_values().collect() }
    }

    fn refuse_reuse(&self, name: &Cursor<'_>, path: &Cursor<'_>, errors: &mut FieldErrors) {
        if self.names.contains(name.str()) {
            errors.invalid(name, format_args!("must not already exist in {}", self.list));
        }
        if self.paths.contains(path.str()) {
            errors.invalid(path, format_args!("must not already exist as a path in {}", self.list));
        }
    }
}

pub(super) fn validate(container: &Cursor<'_>, volumes: &Volumes<'_>, errors: &mut FieldErrors) {
    let devices = Uses::new(container, "volumeDevices", "devicePath");
    let (mounts, mut paths) = (container.get("volumeMounts"), HashSet::default());
    for mount in mounts.items() {
        let (name, path) = (mount.get("name"), mount.get("mountPath"));
        errors.require(&name);
        if !volumes.contains_key(name.str()) {
            errors.not_found(&name);
        }
        errors.require(&path);
        if !paths.insert(path.str()) {
            errors.invalid(&path, "must be unique");
        }
        devices.refuse_reuse(&name, &path, errors);

        // Most of the remaining causes leave out the index.
        let loose = mount.at(&mounts);
        errors.check(&loose.get("subPath"), file_paths::descending);
        if mount.get("subPath").exists() && mount.get("subPathExpr").exists() {
            errors.invalid(&mount.get("subPathExpr"), "subPathExpr and subPath are mutually exclusive");
        }
        errors.check(&loose.get("subPathExpr"), file_paths::descending);
        validate_options(&loose, container.get("securityContext.privileged").bool(), errors);
    }
    validate_devices(container, volumes, errors);
}

fn validate_options(mount: &Cursor<'_>, privileged: bool, errors: &mut FieldErrors) {
    let (propagation, recursion) = (mount.get("mountPropagation"), mount.get("recursiveReadOnly"));
    if propagation.exists() {
        errors.one_of(&propagation, &["Bidirectional", "HostToContainer", "None"]);
    }
    if propagation.str() == "Bidirectional" && !privileged {
        errors.forbidden(&propagation, "Bidirectional mount propagation is available only to privileged containers");
    }
    if recursion.exists() {
        errors.one_of(&recursion, &["Disabled", "Enabled", "IfPossible"]);
    }
    if matches!(recursion.str(), "Enabled" | "IfPossible") {
        if !mount.get("readOnly").bool() {
            errors.forbidden(&recursion, "may only be specified when readOnly is true");
        }
        if propagation.opt_str().is_some_and(|mode| mode != "None") {
            errors.forbidden(&recursion, "may only be specified when mountPropagation is None or not specified");
        }
    }
}

fn validate_devices(container: &Cursor<'_>, volumes: &Volumes<'_>, errors: &mut FieldErrors) {
    let mounts = Uses::new(container, "volumeMounts", "mountPath");
    let (mut names, mut paths) = (HashSet::default(), HashSet::default());
    for device in container.get("volumeDevices").items() {
        let (name, path) = (device.get("name"), device.get("devicePath"));
        errors.require(&name);
        if !names.insert(name.str()) {
            errors.invalid(&name, "must be unique");
        }
        match volumes.get(name.str()) {
            None => errors.not_found(&name),
            Some(volume) if volume.get("persistentVolumeClaim").exists() || volume.get("ephemeral").exists() => {}
            Some(_) => {
                let rule = "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode";
                errors.invalid(&name, rule);
            }
        }
        errors.require(&path);
        if !file_paths::no_backsteps(path.str()).is_empty() {
            errors.invalid(&path, "can not contain backsteps ('..')");
        } else if !paths.insert(path.str()) {
            errors.invalid(&path, "must be unique");
        }
        mounts.refuse_reuse(&name, &path, errors);
    }
}

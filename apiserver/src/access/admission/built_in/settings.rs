//! The file of `--admission-control-config-file`: an AdmissionConfiguration, with a section for each plugin.

use std::collections::BTreeMap;
use std::path::PathBuf;

use coracle_kinds::rules::names;
use coracle_schema::Value;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::event_rate_limit::{EventRateLimit, Limit};
use super::image_policy::{self, ImagePolicyWebhook};
use super::node_selector::PodNodeSelector;
use super::pod_security::{PodSecuritySettings, Policy};
use super::quota::LimitedResource;
use super::toleration_restriction::PodTolerationRestriction;
use crate::access::admission::AdmissionConfig;
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};
use crate::net::outbound::WebhookUsers;

const FLAG: &str = "admission-control-config-file";

/// A kind and one of its versions.
type Format = (&'static str, &'static str);

const FILE: &[Format] = &[
    ("AdmissionConfiguration", "apiserver.config.k8s.io/v1"),
    ("AdmissionConfiguration", "apiserver.k8s.io/v1alpha1"),
];
const POD_SECURITY: &[Format] = &[
    ("PodSecurityConfiguration", "pod-security.admission.config.k8s.io/v1"),
    ("PodSecurityConfiguration", "pod-security.admission.config.k8s.io/v1beta1"),
    ("PodSecurityConfiguration", "pod-security.admission.config.k8s.io/v1alpha1"),
];
const QUOTA: &[Format] = &[
    ("ResourceQuotaConfiguration", "apiserver.config.k8s.io/v1"),
    ("Configuration", "resourcequota.admission.k8s.io/v1beta1"),
    ("Configuration", "resourcequota.admission.k8s.io/v1alpha1"),
];
const WEBHOOK: &[Format] = &[
    ("WebhookAdmissionConfiguration", "apiserver.config.k8s.io/v1"),
    ("WebhookAdmission", "apiserver.config.k8s.io/v1alpha1"),
];
const MUTATING_POLICY: &[Format] = &[("MutatingAdmissionPolicyConfiguration", "apiserver.config.k8s.io/v1")];
const VALIDATING_POLICY: &[Format] = &[("ValidatingAdmissionPolicyConfiguration", "apiserver.config.k8s.io/v1")];
const EVENT_RATE: &[Format] = &[("Configuration", "eventratelimit.admission.k8s.io/v1alpha1")];
const TOLERATIONS: &[Format] = &[("Configuration", "podtolerationrestriction.admission.k8s.io/v1alpha1")];
/// Such settings have no kind, and may also be the whole file.
const UNVERSIONED: &[Format] = &[];

/// The plugins that take settings, with the formats of their sections and the fields that those may have.
const PLUGINS: [(&str, &[Format], &[&str]); 10] = [
    ("EventRateLimit", EVENT_RATE, &["limits"]),
    ("ImagePolicyWebhook", UNVERSIONED, &["imagePolicy"]),
    ("PodNodeSelector", UNVERSIONED, &["podNodeSelectorPluginConfig"]),
    ("PodTolerationRestriction", TOLERATIONS, &["default", "whitelist"]),
    ("PodSecurity", POD_SECURITY, &["defaults", "exemptions"]),
    ("ResourceQuota", QUOTA, &["limitedResources"]),
    ("MutatingAdmissionPolicy", MUTATING_POLICY, &["staticManifestsDir"]),
    ("MutatingAdmissionWebhook", WEBHOOK, &["kubeConfigFile", "staticManifestsDir"]),
    ("ValidatingAdmissionPolicy", VALIDATING_POLICY, &["staticManifestsDir"]),
    ("ValidatingAdmissionWebhook", WEBHOOK, &["kubeConfigFile", "staticManifestsDir"]),
];

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) pod_security: PodSecuritySettings,
    pub(crate) limited: Vec<LimitedResource>,
    pub(crate) mutating_users: WebhookUsers,
    pub(crate) validating_users: WebhookUsers,
    /// By the name of the plugin.
    pub(crate) manifest_dirs: BTreeMap<String, PathBuf>,
    pub(crate) node_selector: PodNodeSelector,
    pub(crate) toleration_restriction: PodTolerationRestriction,
    event_rate_limit: Option<EventRateLimit>,
    image_policy: Option<ImagePolicyWebhook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Document<C> {
    api_version: Spanned<String>,
    kind: Spanned<String>,
    plugins: Option<Vec<Section<C>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section<C> {
    name: Spanned<String>,
    path: Option<PathBuf>,
    configuration: Option<C>,
}

/// The fields of all the plugins, since a section's name may come after them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Configuration {
    api_version: Option<Spanned<String>>,
    kind: Option<Spanned<String>>,
    defaults: Option<BTreeMap<String, Spanned<String>>>,
    exemptions: Option<Exemptions>,
    limited_resources: Option<Vec<LimitedResource>>,
    kube_config_file: Option<PathBuf>,
    static_manifests_dir: Option<Spanned<String>>,
    limits: Option<Vec<Spanned<Limit>>>,
    default: Option<Spanned<Value>>,
    whitelist: Option<Spanned<Value>>,
    image_policy: Option<image_policy::Section>,
    pod_node_selector_plugin_config: Option<BTreeMap<String, Spanned<Option<String>>>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Exemptions {
    usernames: Option<Vec<Spanned<String>>>,
    namespaces: Option<Vec<Spanned<String>>>,
    runtime_classes: Option<Vec<Spanned<String>>>,
}

impl Settings {
    pub(crate) const FLAG: &str = FLAG;

    pub(crate) fn read(config: &AdmissionConfig) -> Result<Self, StartError> {
        let mut settings = Settings::default();
        let Some(path) = &config.config_file else { return Ok(settings) };
        let file = ConfigFile::read(FLAG, path)?;
        let whole: Value = file.parse()?;
        let is_there = |fields: &[&str]| fields.iter().any(|field| !whole[*field].is_null());
        if whole["plugins"].is_null() && PLUGINS.iter().any(|(_, formats, own)| formats.is_empty() && is_there(own)) {
            return settings.take_unversioned(config, &file, file.parse()?).map(|()| settings);
        }
        // The names come first, so that a foreign section is not reported as a list of unknown fields.
        let outline: Document<IgnoredAny> = file.parse()?;
        check_format(&file, &outline.kind, &outline.api_version, FILE)?;
        let names = PLUGINS.map(|(name, ..)| name);
        let mut unseen = names.to_vec();
        for Section { name, .. } in outline.plugins.iter().flatten() {
            if unseen.extract_if(.., |it| *it == name.value).count() == 0 {
                let rule = format!("only {} take settings, in one section each", names.join(", "));
                return Err(file.problem_at(name, format_args!("cannot use a section for {:?}: {rule}", name.value)));
            }
        }
        for section in file.parse::<Document<Spanned<Configuration>>>()?.plugins.into_iter().flatten() {
            match (section.configuration, section.path.filter(|path| !path.as_os_str().is_empty())) {
                (Some(configuration), _) => settings.take(config, &file, &section.name.value, configuration)?,
                (None, Some(path)) => {
                    let own = ConfigFile::read(FLAG, &file.resolve(&path))?;
                    settings.take(config, &own, &section.name.value, own.parse()?)?;
                }
                (None, None) => {}
            }
        }
        Ok(settings)
    }

    pub(crate) fn event_rate_limit(&mut self) -> Result<EventRateLimit, StartError> {
        self.event_rate_limit.take().ok_or_else(|| lacking("EventRateLimit", "limits"))
    }

    pub(crate) fn image_policy(&mut self) -> Result<ImagePolicyWebhook, StartError> {
        self.image_policy.take().ok_or_else(|| lacking("ImagePolicyWebhook", "imagePolicy"))
    }

    fn take_unversioned(
        &mut self,
        config: &AdmissionConfig,
        file: &ConfigFile,
        given: Configuration,
    ) -> Result<(), StartError> {
        if let Some(selectors) = given.pod_node_selector_plugin_config {
            self.node_selector = PodNodeSelector::read(file, selectors)?;
        }
        // The kubeconfig of a plugin that is off need not exist.
        if let Some(section) = given.image_policy.filter(|_| config.enables("ImagePolicyWebhook")) {
            self.image_policy = Some(ImagePolicyWebhook::read(file, section)?);
        }
        Ok(())
    }

    fn take(
        &mut self,
        config: &AdmissionConfig,
        file: &ConfigFile,
        plugin: &str,
        section: Spanned<Configuration>,
    ) -> Result<(), StartError> {
        check_section(file, plugin, &section)?;
        let given = section.value;
        let is_versioned = PLUGINS.iter().any(|(name, formats, _)| *name == plugin && !formats.is_empty());
        let Some(kind) = given.kind.clone().filter(|_| is_versioned) else {
            return self.take_unversioned(config, file, given);
        };
        let Configuration { defaults, exemptions, limited_resources, kube_config_file, .. } = given;
        if let Some(dir) = given.static_manifests_dir.filter(|dir| !dir.value.is_empty()) {
            self.manifest_dirs.insert(plugin.to_owned(), manifest_dir(file, &dir)?);
        }
        let users = || match kube_config_file.filter(|path| !path.as_os_str().is_empty()) {
            Some(path) => WebhookUsers::read(&file.resolve(&path)).map_err(|problem| file.problem_at(&kind, problem)),
            None => Ok(WebhookUsers::default()),
        };
        match plugin {
            "EventRateLimit" => {
                let limits = EventRateLimit::read(file, given.limits.unwrap_or_default())?;
                self.event_rate_limit =
                    Some(limits.ok_or_else(|| file.problem_at(&kind, "give EventRateLimit a limit"))?);
            }
            "PodTolerationRestriction" => {
                self.toleration_restriction = PodTolerationRestriction::read(file, given.default, given.whitelist)?;
            }
            "PodSecurity" => {
                self.pod_security = pod_security(file, &defaults.unwrap_or_default(), exemptions.unwrap_or_default())?;
            }
            "ResourceQuota" => self.limited = limited_resources.unwrap_or_default(),
            "MutatingAdmissionWebhook" => self.mutating_users = users()?,
            "ValidatingAdmissionWebhook" => self.validating_users = users()?,
            _ => {}
        }
        Ok(())
    }
}

fn lacking(plugin: &str, field: &str) -> StartError {
    let problem = format!("the plugin {plugin} is enabled and has no settings; give it a section with {field}");
    StartError::Flag { flag: FLAG, problem }
}

fn check_section(file: &ConfigFile, plugin: &str, section: &Spanned<Configuration>) -> Result<(), StartError> {
    let given = &section.value;
    let fields = [
        ("defaults", given.defaults.is_some()),
        ("exemptions", given.exemptions.is_some()),
        ("limitedResources", given.limited_resources.is_some()),
        ("kubeConfigFile", given.kube_config_file.is_some()),
        ("staticManifestsDir", given.static_manifests_dir.is_some()),
        ("limits", given.limits.is_some()),
        ("default", given.default.is_some()),
        ("whitelist", given.whitelist.is_some()),
        ("imagePolicy", given.image_policy.is_some()),
        ("podNodeSelectorPluginConfig", given.pod_node_selector_plugin_config.is_some()),
    ];
    for (_, formats, own) in PLUGINS.into_iter().filter(|(name, ..)| *name == plugin) {
        match (formats.first(), given.kind.as_ref().zip(given.api_version.as_ref())) {
            (None, _) => {}
            (Some(_), Some((kind, api_version))) => check_format(file, kind, api_version, formats)?,
            (Some((kind, version)), None) => {
                return Err(file
                    .problem_at(section, format_args!("give {plugin} the kind {kind} and the apiVersion {version}")));
            }
        }
        // One file may serve both of the plugins whose settings have no kind.
        let is_shared = |field: &str| {
            formats.is_empty() && PLUGINS.iter().any(|(_, formats, own)| formats.is_empty() && own.contains(&field))
        };
        if let Some((field, _)) =
            fields.iter().find(|(field, is_set)| *is_set && !own.contains(field) && !is_shared(field))
        {
            return Err(
                file.problem_at(section, format_args!("the section for {plugin} has another plugin's field {field}"))
            );
        }
    }
    Ok(())
}

fn manifest_dir(file: &ConfigFile, given: &Spanned<String>) -> Result<PathBuf, StartError> {
    let path = PathBuf::from(&given.value);
    let problem = match path.metadata() {
        _ if path.is_relative() => "must be an absolute file path".to_owned(),
        Ok(found) if found.is_dir() => return Ok(path),
        Ok(_) => "must be a directory".to_owned(),
        Err(error) => format!("unable to read: {error}"),
    };
    Err(file.problem_at(given, format_args!("staticManifestsDir {path:?}: {problem}")))
}

fn check_format(
    file: &ConfigFile,
    kind: &Spanned<String>,
    api_version: &Spanned<String>,
    formats: &[Format],
) -> Result<(), StartError> {
    if formats.iter().any(|format| format.0 == kind.value && format.1 == api_version.value) {
        return Ok(());
    }
    let (wanted, version) = formats[0];
    let place = if kind.value == wanted { api_version } else { kind };
    Err(file.problem_at(place, format_args!("expected the kind {wanted} in the apiVersion {version}")))
}

fn pod_security(
    file: &ConfigFile,
    defaults: &BTreeMap<String, Spanned<String>>,
    exemptions: Exemptions,
) -> Result<PodSecuritySettings, StartError> {
    if let Some((key, value)) = defaults.iter().find(|(key, _)| !Policy::is_default_key(key)) {
        let hint = "the defaults are enforce, audit and warn, each also with -version";
        return Err(file.problem_at(value, format_args!("unknown field {key:?}; {hint}")));
    }
    let policy = Policy::from_defaults(|key| defaults.get(key).map(|it| it.value.as_str()).filter(|it| !it.is_empty()));
    let exempt = |given: Option<Vec<Spanned<String>>>, rule: fn(&str) -> Vec<String>| {
        let checked = given.into_iter().flatten().map(|name| match rule(&name.value).first() {
            Some(problem) => Err(file.problem_at(&name, format_args!("cannot exempt {:?}: {problem}", name.value))),
            None => Ok(name.value),
        });
        checked.collect::<Result<Vec<_>, _>>()
    };
    let named = |name: &str| Vec::from_iter(name.is_empty().then(|| "a name must not be empty".to_owned()));
    Ok(PodSecuritySettings {
        defaults: policy
            .map_err(|bad| file.problem_at(&defaults[bad.key], format_args!("{} {}", bad.key, bad.rule)))?,
        exempt_users: exempt(exemptions.usernames, named)?,
        exempt_namespaces: exempt(exemptions.namespaces, names::dns_label)?,
        exempt_runtime_classes: exempt(exemptions.runtime_classes, names::dns_subdomain)?,
    })
}

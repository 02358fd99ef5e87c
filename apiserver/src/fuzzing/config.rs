//! Configuration files. The input is the kind of file on its first line, and then the file.
//!
//! They are only parsed: nothing connects or runs a program, and no generated path is ever opened. Where a file has to
//! name another, it says `OWN`, and the target puts the path of a kubeconfig of its own there.

use std::fs;
use std::path::Path;
use std::time::Duration;

use coracle_schema::{Value, json, yaml};

use super::{objects, seeds, split_head};
use crate::access::{admission, audit, authenticate, authorize};
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, documents, text_of};
use crate::base::pki::pem;
use crate::base::values::items;
use crate::net::outbound::{Connection, WebhookUsers};
use crate::operations::manifests;
use crate::persistence::encryption;

const OWN: &[u8] = b"$OWN";
const KUBECONFIG: &str = "clusters: [{name: '', cluster: {server: 'https://127.0.0.1:1'}}]";
/// The ends of the names of fields that hold a path, in lower case.
const PATH_FIELDS: [&str; 6] = ["file", "dir", "path", "certificate-authority", "client-certificate", "client-key"];

fn names_another_path(value: &Value, own: &str) -> bool {
    let holds_a_path = |field: &str| PATH_FIELDS.iter().any(|end| field.to_lowercase().ends_with(end));
    let mut members = value.as_object().into_iter().flatten();
    members.any(|(field, value)| (holds_a_path(field) && *value != own) || names_another_path(value, own))
        || items(value).any(|item| names_another_path(item, own))
}

/// The reader of kubeconfigs takes the bytes as they are, and the others take them as text.
fn is_confined(content: &[u8], own: &str) -> bool {
    let text = text_of(content).unwrap_or_default();
    let documents = [content, text.as_bytes()].map(|it| json::read(&yaml::to_json(it).ok()?.json).ok());
    !documents.iter().flatten().any(|document| names_another_path(document, own))
}

fn kubeconfig(path: &Path) -> Option<()> {
    let users = WebhookUsers::read(path).ok();
    let connection = Connection::new(&[path.to_owned()], None, Duration::ZERO).ok()?;
    assert!(users.is_some(), "one reader takes a kubeconfig, and the other does not");
    connection.client_certificate();
    Some(())
}

fn keys_and_certificates(path: &Path) -> Result<(), StartError> {
    let file = ConfigFile::read("client-ca-file", path)?;
    let readable = pem::readable_certificates(file.text());
    let _ = pem::identity(&file, &file);
    assert_eq!(pem::certificates(&file)?, readable, "the strict reader and the lenient one differ");
    Ok(())
}

pub(super) fn run(input: &[u8]) -> Option<()> {
    let (kind, content) = split_head(input)?;
    let directory = tempfile::tempdir().expect("a temporary directory");
    let [path, own] = ["config", "own"].map(|name| directory.path().join(name));
    let own = own.to_str().expect("a temporary directory has a plain name");
    let content = super::parts(content, OWN).join(own.as_bytes());
    if !is_confined(&content, own) {
        return None;
    }
    fs::write(&path, &content).and_then(|()| fs::write(own, KUBECONFIG)).expect("temporary files");
    let outcome = match kind {
        "kubeconfig" => return kubeconfig(&path),
        "jwt" => return authenticate::fuzzing::token(&content),
        "authentication" => authenticate::fuzzing::configuration(&path),
        "tokens" => authenticate::fuzzing::token_file(&path),
        "authorization" => authorize::fuzzing::configuration(&path),
        "admission" => admission::fuzzing::configuration(&path),
        "audit" => audit::fuzzing::policy(&path),
        "encryption" => encryption::fuzzing::configuration(&path, &content),
        "pem" => keys_and_certificates(&path),
        _ => return None,
    };
    let message = outcome.as_ref().err().map(StartError::to_string).unwrap_or_default();
    assert!(!message.contains(char::is_control), "{message:?} is more than one line of text");
    outcome.ok()
}

/// For `--manifests-dir`, and for a plugin's `staticManifestsDir`. The input is all the file.
pub(super) fn manifests(content: &[u8]) -> Option<()> {
    let text = text_of(content).ok()?;
    for (line, document) in documents::split(&text).into_iter().filter(|(_, document)| !document.is_empty()) {
        let start = document.as_ptr().addr() - text.as_ptr().addr();
        assert_eq!(line, 1 + text[..start].matches('\n').count(), "a document is given the wrong line");
    }
    let directory = tempfile::tempdir().expect("a temporary directory");
    fs::write(directory.path().join("a.yaml"), content).expect("a temporary file");
    let kinds = objects::BUILT_IN.iter().filter(|kind| kind.group() == "admissionregistration.k8s.io");
    admission::manifests::fuzzing::directory(directory.path(), kinds).or(manifests::fuzzing::file(&text))
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let certificate = [&b"pem\n"[..], &seeds::file("apiserver/crates/kinds/tests/data/certificate.pem")].concat();
    seeds::listed("config").into_iter().chain([certificate]).collect()
}

pub(super) fn manifest_seeds() -> Vec<Vec<u8>> {
    let policies = seeds::objects().filter(|object| object["apiVersion"] == "admissionregistration.k8s.io/v1");
    let named = policies.map(|mut object| {
        object["metadata"]["name"] = "a.static.k8s.io".into();
        yaml::encode(&object)
    });
    named.chain(seeds::listed("manifests")).collect()
}

#[test]
fn a_file_that_names_a_path_of_its_own_is_not_read() {
    for (content, expected) in [
        ("plugins: [{configuration: {kubeConfigFile: /own}}]", true),
        ("plugins: [{configuration: {kubeConfigFile: /own/..}}]", false),
        ("plugins: [{path: a}]", false),
        ("a: 1\rusers: [{user: {\"token\\x46ile\": a}}]", false),
        (r#"{"cluster": {"certificate-authority": "a"}}"#, false),
        ("a: &a {staticManifestsDir: /}\nb: {<<: *a}", false),
    ] {
        assert_eq!(is_confined(content.as_bytes(), "/own"), expected, "{content}");
    }
}

use coracle_kinds::Rejection;
use coracle_schema::json;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::{asn1::Asn1Time, x509::X509};

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "Secret", json!({}))
}

#[test]
fn string_data_is_merged_into_data() {
    let created = kind().created(json!({"data": {"a": "AA==", "c": "AA=="}, "stringData": {"a": "b"}}));
    assert_eq!(created["data"], json!({"a": "Yg==", "c": "AA=="}));
    assert_eq!((&created["type"], created.get("stringData")), (&json!("Opaque"), None));
    kind().check_create(
        json!({"stringData": {"a b": "x".repeat((1 << 20) + 1)}}),
        &["Invalid data[a b]", "TooLong data"],
    );
}

#[test]
fn each_type_calls_for_its_keys() {
    let check = |name: &str, data, causes: &[&str]| {
        kind().check_create(json!({"type": format!("kubernetes.io/{name}"), "stringData": data}), causes);
    };
    check("tls", json!({"tls.crt": ""}), &["Required data[tls.key]"]);
    check("basic-auth", json!({}), &["Required data[username]", "Required data[password]"]);
    check("basic-auth", json!({"username": ""}), &[]);
    check("ssh-auth", json!({"ssh-privatekey": ""}), &["Required data[ssh-privatekey]"]);
    check("dockercfg", json!({".dockercfg": "[]"}), &["Invalid data[.dockercfg]"]);
    check("dockerconfigjson", json!({".dockerconfigjson": "{}"}), &[]);
    check("service-account-token", json!({}), &["Required metadata.annotations[kubernetes.io/service-account.name]"]);
}

#[test]
fn an_error_quotes_nothing_of_a_value() {
    let resource = kind().resource;
    let mut secret = json!({
        "metadata": {"name": "a", "namespace": "a"},
        "type": "kubernetes.io/dockercfg",
        "stringData": {".dockercfg": "Zebra"},
    });
    resource.set_defaults(&mut secret).unwrap();
    let Err(Rejection::Invalid(errors)) = resource.check(resource.strategy.as_ref(), &mut secret, None) else {
        panic!("the secret was accepted");
    };
    assert_eq!(
        errors.to_string(),
        r#"data[.dockercfg]: Invalid value: "<secret contents redacted>": must be valid JSON"#
    );
}

#[test]
fn the_type_and_frozen_data_never_change() {
    let change = json!({"type": "x", "stringData": {"a": "b"}});
    kind().check_update("", json!({"immutable": true}), change, &["Invalid type", "Forbidden data"]);
}

#[test]
fn an_unusable_key_pair_gets_a_warning() {
    let [key, other] = [(); 2].map(|()| PKey::ec_gen("prime256v1").unwrap());
    let mut builder = X509::builder().unwrap();
    builder.set_pubkey(&key).unwrap();
    builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::from_unix(1).unwrap()).unwrap();
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    let certificate = String::from_utf8(builder.build().to_pem().unwrap()).unwrap();
    let pem = |key: &PKey<Private>| String::from_utf8(key.private_key_to_pem_pkcs8().unwrap()).unwrap();
    let warnings = |certificate: &str, key: &str| {
        kind().warnings(json!({"type": "kubernetes.io/tls", "stringData": {"tls.crt": certificate, "tls.key": key}}))
    };
    assert_eq!(warnings(&certificate, &pem(&key)), [""; 0]);
    assert_eq!(warnings(&certificate, &pem(&other)), ["tls: private key does not match public key"]);
    assert_eq!(warnings("x", &pem(&key)), ["tls: failed to find any PEM data in certificate input"]);
}

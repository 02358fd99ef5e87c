//! The text form of continue tokens and revisions.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use coracle_storage::{At, ContinueToken, Revision, Selection};

use crate::rig::*;

scenarios!(a_token_is_relative_to_its_list_and_stays_inside);

fn token(revision: i64, start: &str) -> String {
    URL_SAFE_NO_PAD.encode(format!(r#"{{"v":"meta.k8s.io/v1","rv":{revision},"start":"{start}"}}"#))
}

#[track_caller]
fn check_refused(text: &str, reason: &str) {
    assert_eq!(text.parse::<ContinueToken>().unwrap_err().to_string(), format!("continue key is not valid: {reason}"));
}

/// The reasons are those of kube-apiserver 1.34.
#[test]
fn malformed_tokens_are_refused() {
    check_refused("!!!", "illegal base64 data at input byte 0");
    check_refused("a", "illegal base64 data at input byte 0");
    check_refused("abc=", "illegal base64 data at input byte 3");
    check_refused("YWJj", "invalid character 'a' looking for beginning of value");
    check_refused("invalid", r"invalid character '\u008a' looking for beginning of value");
    for (json, reason) in [
        ("{", "unexpected end of JSON input"),
        ("[]", "json: cannot unmarshal array into Go value of type storage.continueToken"),
        ("null", "server does not recognize this encoded version "),
        (r#"{"v":"x"}"#, "server does not recognize this encoded version x"),
    ] {
        check_refused(&URL_SAFE_NO_PAD.encode(json), reason);
    }
    check_refused(&token(0, "a"), "incorrect encoded start resourceVersion (version meta.k8s.io/v1)");
    check_refused(&token(5, ""), "encoded start key empty (version meta.k8s.io/v1)");
    for start in ["../x", "a//b", "a/", "."] {
        check_refused(&token(-1, start), start);
    }
}

#[test]
fn a_revision_is_digits_only() {
    assert_eq!("007".parse(), Ok(Revision::new(7)));
    for text in ["", "+1", "-1", " 1", "1.0", "18446744073709551616"] {
        assert!(text.parse::<Revision>().is_err(), "{text:?}");
    }
}

async fn a_token_is_relative_to_its_list_and_stays_inside(rig: Rig) {
    for key in ["a/x", "b/x", "b/y", "c/x"] {
        rig.put(key, "red").await;
    }
    for (selection, start) in [(Selection::all(), r"/a/x\u0000"), (Selection::prefix("b/"), r"/x\u0000")] {
        let page = rig.things.list(&selection, At::Present, Some(1)).await.unwrap();
        assert_eq!(page.next.unwrap().to_string(), token(5, start));
    }
    for (selection, start, expected) in [
        (Selection::prefix("b/"), "/", &["b/x", "b/y"][..]),
        (Selection::prefix("b/"), "a/x", &["b/x", "b/y"]),
        (Selection::prefix("b/"), "y", &["b/y"]),
        (Selection::prefix("b/"), "/y", &["b/y"]),
        (Selection::prefix("b/"), "z", &[]),
        (Selection::key("b/y"), "a", &["b/y"]),
        (Selection::key("b/x"), "y", &[]),
    ] {
        let at = At::Continue(token(-1, start).parse().unwrap());
        let page = rig.things.list(&selection, at, None).await.unwrap();
        assert_eq!(page.entries.iter().map(|entry| entry.key()).collect::<Vec<_>>(), expected, "from {start}");
    }
}

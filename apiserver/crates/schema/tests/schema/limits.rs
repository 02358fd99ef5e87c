//! Input that is built to exhaust the stack or the memory.

use coracle_schema::{Cursor, Type, Value, json, normalize, protobuf, unknown_fields, yaml};

use crate::{core, shown};

const TOO_DEEP: &str = "error: exceeded max depth of 512 nested objects and lists";

fn schema() -> &'static Type {
    Type::named("apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps").unwrap()
}

fn nested(opening: &str, closing: &str, depth: usize) -> String {
    format!("{}{{}}{}", opening.repeat(depth - 1), closing.repeat(depth - 1))
}

fn on_a_worker_stack(test: fn()) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_deepest_object_passes_through_every_codec() {
    on_a_worker_stack(|| {
        for opening in [r#"{"not":"#, r#"{"items":"#, r#"{"additionalProperties":"#, r#"{"default":"#] {
            let (text, ty) = (nested(opening, "}", 512), schema());
            let value = json::decode(text.as_bytes(), ty).unwrap().value;
            assert!(json::encode(&value, ty) == text.as_bytes());
            assert!(json::read(text.as_bytes()).unwrap() == value);
            assert!(protobuf::decode(&protobuf::encode(&value, ty), ty).unwrap() == value);
            assert!(yaml::to_json(&yaml::encode(&value)).unwrap().json == text.as_bytes());
            assert!(unknown_fields(&value, ty).is_empty());
            assert!(Cursor::new(&value, ty).same(&Cursor::new(&value, ty)));
        }
    });
}

#[test]
fn deeper_input_is_refused() {
    on_a_worker_stack(|| {
        for depth in [513, 100_000] {
            let text = nested("[", "]", depth);
            assert_eq!(shown(json::parse(text.as_bytes()).map(|_| "")), TOO_DEEP);
            assert!(json::type_meta(text.as_bytes()).is_err());
            assert!(yaml::to_json(text.as_bytes()).is_err());
            assert!(yaml::to_json("- ".repeat(depth).as_bytes()).is_err());
        }
        let mut patched = (0..513).fold(Value::Null, |inner, _| Value::Array(vec![inner].into()));
        assert_eq!(shown(normalize(&mut patched, &Type::Json).map(|()| "")), TOO_DEEP);

        let aliases: String = (1..5000).map(|level| format!("- &a{level} {{<<: *a{}}}\n", level - 1)).collect();
        assert_eq!(shown(yaml::to_json(format!("- &a0 {{}}\n{aliases}").as_bytes()).map(|_| "")), TOO_DEEP);

        // Field 24 is `items`, and field 1 in it a schema again.
        let wrap =
            |tag: &[u8], inner: Vec<u8>| [tag, &[inner.len() as u8 | 0x80, (inner.len() >> 7) as u8], &inner].concat();
        let body = (0..2000).fold(Vec::new(), |inner, _| wrap(b"\xc2\x01", wrap(b"\x0a", inner)));
        assert_eq!(shown(protobuf::decode(&body, schema()).map(|_| "")), TOO_DEEP);
    });
}

#[test]
fn small_input_cannot_become_a_huge_value() {
    let levels: String = (1..30).map(|level| format!("- &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    let laughs = yaml::to_json(format!("- &a0 {}\n{levels}", "x".repeat(1000)).as_bytes());
    assert_eq!(shown(laughs.map(|_| "")), "error: yaml: document contains excessive aliasing");

    let containers = protobuf::decode(&b"\x12\x00".repeat(200_000), core("PodSpec"));
    assert_eq!(shown(containers.map(|_| "")), "error: more than 100000 empty objects in one document");
}

#[test]
fn strict_errors_are_capped() {
    let fields: Vec<String> = (0..150).map(|number| format!(r#""f{number}":0"#)).collect();
    let text = format!("{{{}}}", fields.join(","));
    assert_eq!(json::decode(text.as_bytes(), core("Pod")).unwrap().strict_errors.len(), 100);
    assert_eq!(unknown_fields(&json::read(text.as_bytes()).unwrap(), core("Pod")).len(), 100);
}

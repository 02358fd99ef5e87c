//! JSON and YAML, as a client's object, a patch and a stored record.

#![no_main]

use coracle_schema::{json, yaml};
use coracle_schema_fuzz::{check_storable, kinds};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let _ = json::type_meta(text);
    if let Ok(parsed) = yaml::parse(text) {
        let converted = yaml::to_json(text).expect("the short way takes only what the long one does");
        assert_eq!(json::parse(&converted.json).expect("JSON").value, parsed.value);
    }
    for ty in kinds() {
        let _ = json::read_stored(text, ty);
        if let Ok(decoded) = json::decode(text, ty) {
            check_storable(&decoded.value, ty);
        }
    }
});

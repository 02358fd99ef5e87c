//! The field numbers of gnostic's `openapi.v3` messages.

use super::Shape::{self, Choice, Double, Each, Named, Object, Plain, Within, Yaml};
use super::{EXTERNAL_DOCS, NO_EXTENSIONS, SECURITY, STRINGS};

pub(super) static DOCUMENT: Shape = Object(
    &[
        ("openapi", 1, Plain),
        ("info", 2, INFO),
        ("paths", 4, Named(1, &PATH)),
        ("components", 5, COMPONENTS),
        ("security", 6, SECURITY),
    ],
    9,
);

const INFO: Shape = Object(&[("title", 1, Plain), ("description", 2, Plain), ("version", 6, Plain)], 7);

const COMPONENTS: Shape = Object(
    &[("schemas", 1, Named(1, &SCHEMA_OR_REFERENCE)), ("securitySchemes", 7, Named(1, &Within(1, &SECURITY_SCHEME)))],
    10,
);

const SECURITY_SCHEME: Shape =
    Object(&[("type", 1, Plain), ("description", 2, Plain), ("name", 3, Plain), ("in", 4, Plain)], 9);

static PATH: Shape = Object(
    &[
        ("get", 4, OPERATION),
        ("put", 5, OPERATION),
        ("post", 6, OPERATION),
        ("delete", 7, OPERATION),
        ("options", 8, OPERATION),
        ("head", 9, OPERATION),
        ("patch", 10, OPERATION),
        ("parameters", 13, PARAMETERS),
    ],
    14,
);

const OPERATION: Shape = Object(
    &[
        ("tags", 1, STRINGS),
        ("summary", 2, Plain),
        ("description", 3, Plain),
        ("operationId", 5, Plain),
        ("parameters", 6, PARAMETERS),
        ("requestBody", 7, Within(1, &REQUEST_BODY)),
        ("responses", 8, Named(2, &Within(1, &RESPONSE))),
        ("deprecated", 10, Plain),
    ],
    13,
);

const PARAMETERS: Shape = Each(&Within(
    1,
    &Object(
        &[
            ("name", 1, Plain),
            ("in", 2, Plain),
            ("description", 3, Plain),
            ("required", 4, Plain),
            ("schema", 10, SCHEMA_OR_REFERENCE),
        ],
        14,
    ),
));

const REQUEST_BODY: Shape = Object(&[("description", 1, Plain), ("content", 2, CONTENT), ("required", 3, Plain)], 4);

const RESPONSE: Shape = Object(&[("description", 1, Plain), ("content", 3, CONTENT)], 5);

const CONTENT: Shape = Named(1, &Object(&[("schema", 1, SCHEMA_OR_REFERENCE)], 5));

const SCHEMA_OR_REFERENCE: Shape = Choice(|value| if value.is_reference() { &REFERENCE } else { &INLINE_SCHEMA });

const REFERENCE: Shape =
    Within(2, &Object(&[("$ref", 1, Plain), ("summary", 2, Plain), ("description", 3, Plain)], NO_EXTENSIONS));

static INLINE_SCHEMA: Shape = Within(1, &SCHEMA);

static SCHEMA: Shape = Object(
    &[
        ("nullable", 1, Plain),
        ("externalDocs", 6, EXTERNAL_DOCS),
        ("example", 7, Yaml),
        ("title", 9, Plain),
        ("multipleOf", 10, Double),
        ("maximum", 11, Double),
        ("exclusiveMaximum", 12, Plain),
        ("minimum", 13, Double),
        ("exclusiveMinimum", 14, Plain),
        ("maxLength", 15, Plain),
        ("minLength", 16, Plain),
        ("pattern", 17, Plain),
        ("maxItems", 18, Plain),
        ("minItems", 19, Plain),
        ("uniqueItems", 20, Plain),
        ("maxProperties", 21, Plain),
        ("minProperties", 22, Plain),
        ("required", 23, STRINGS),
        ("enum", 24, Each(&Yaml)),
        ("type", 25, Plain),
        ("allOf", 26, Each(&SCHEMA_OR_REFERENCE)),
        ("oneOf", 27, Each(&SCHEMA_OR_REFERENCE)),
        ("anyOf", 28, Each(&SCHEMA_OR_REFERENCE)),
        ("not", 29, Choice(|_| &SCHEMA)),
        ("items", 30, Within(1, &Each(&SCHEMA_OR_REFERENCE))),
        ("properties", 31, Named(1, &SCHEMA_OR_REFERENCE)),
        ("additionalProperties", 32, ADDITIONAL_PROPERTIES),
        ("default", 33, DEFAULT),
        ("description", 34, Plain),
        ("format", 35, Plain),
    ],
    36,
);

const ADDITIONAL_PROPERTIES: Shape =
    Choice(|value| if value.is_object() { &Within(1, &SCHEMA_OR_REFERENCE) } else { &Within(2, &Plain) });

/// The message has room only for a scalar.
const DEFAULT: Shape = Choice(|value| match value.text.bytes().next() {
    Some(b'-' | b'0'..=b'9') => &Within(1, &Double),
    Some(b't' | b'f') => &Within(2, &Plain),
    Some(b'"') => &Within(3, &Plain),
    _ => &Shape::Empty,
});

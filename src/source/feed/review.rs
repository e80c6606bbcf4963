//! Parses an AdmissionReview, and builds its response.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{
    model::{
        feed::{Feed, Loss},
        object::ObjectText,
        request::{Answer, Manager, Verb},
        time::Time,
    },
    source::request::{ObjectRef, RequestRecord},
};

/// An API server puts the uid within this many bytes.
pub(super) const HEAD_BYTES: usize = 512;

#[derive(Deserialize)]
struct Review<T> {
    request: T,
}

/// Builds a response that allows the write. `body` is empty if it was dropped.
pub(super) fn answer(head: &[u8], body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Identified {
        uid: String,
    }
    static UID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)"request":\s*\{\s*"uid":\s*"([\w-]*)""#).expect("the pattern is valid")
    });

    let uid = match UID.captures(head) {
        Some(found) => String::from_utf8_lossy(&found[1]).into_owned(),
        None => serde_json::from_slice(body)
            .map(|review: Review<Identified>| review.request.uid)
            .unwrap_or_default(),
    };
    let response = json!({"uid": &uid[..uid.floor_char_boundary(HEAD_BYTES)], "allowed": true});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        .to_string()
}

/// Parses a review. Returns `None` if it is not about an object's content.
pub(super) fn parse(text: &[u8], at: Time) -> Result<Option<RequestRecord>, Loss> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Sent<'a> {
        resource: Resource,
        sub_resource: String,
        namespace: String,
        name: String,
        operation: String,
        user_info: User,
        #[serde(borrow)]
        object: Option<&'a RawValue>,
        #[serde(borrow)]
        old_object: Option<&'a RawValue>,
        dry_run: bool,
        options: Option<Options>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Resource {
        group: String,
        version: String,
        resource: String,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct User {
        username: String,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Options {
        field_manager: Option<String>,
    }

    let review: Review<Sent<'_>> = serde_json::from_slice(text).map_err(|_| Loss::Unreadable)?;
    let sent = review.request;
    let Resource { group, version, resource } = sent.resource;
    if resource.is_empty() || sent.operation.is_empty() {
        return Err(Loss::Unreadable);
    }
    // A webhook that lacks its match condition is sent every write.
    let is_idle = |(new, old): &(&RawValue, &RawValue)| new.get() == old.get();
    let versions = sent.object.zip(sent.old_object).filter(is_idle);
    let (stored, _) =
        versions.filter(|_| sent.operation == "UPDATE" && !sent.dry_run).ok_or(Loss::Unfiltered)?;
    let object = ObjectRef {
        api_group: group,
        api_version: version,
        resource,
        subresource: sent.sub_resource,
        namespace: sent.namespace,
        name: sent.name,
        resource_version: String::new(),
    };
    let manager =
        sent.options.and_then(|options| options.field_manager).filter(|name| !name.is_empty());
    Ok(object.is_content().then(|| RequestRecord {
        feed: Feed::Admission,
        at,
        id: String::new(),
        cluster: None,
        verb: Verb::UpdateOrPatch,
        user: sent.user_info.username,
        manager: manager.map_or(Manager::Unknown, Manager::Stated),
        object,
        answer: Answer::Unstored,
        refused_name: String::new(),
        body: None,
        response: ObjectText::new(stored.get()),
        has_gaps: false,
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::testing::{any_json, at, seeded};

    fn review() -> Value {
        let object = json!({"metadata": {"name": "web", "uid": "other", "resourceVersion": "7"}, "data": {"a": "1"}});
        json!({"request": {
            "uid": "id-1", "resource": {"version": "v1", "resource": "configmaps"}, "name": "web", "operation": "UPDATE",
            "userInfo": {"username": "operator"}, "object": object, "oldObject": object, "options": {"fieldManager": "m"},
        }})
    }

    #[test]
    fn only_a_write_that_changes_nothing_is_taken() {
        let read = |pointer: &str, value: Value| {
            let mut review = review();
            review["request"]["dryRun"] = false.into();
            *review.pointer_mut(pointer).unwrap() = value;
            parse(review.to_string().as_bytes(), at(0)).map(|record| record.unwrap().manager)
        };
        assert_eq!(read("/request/name", "web".into()), Ok(Manager::Stated("m".into())));
        assert_eq!(read("/request/options", Value::Null), Ok(Manager::Unknown));
        assert_eq!(read("/request/object/data/a", "2".into()), Err(Loss::Unfiltered));
        assert_eq!(read("/request/dryRun", true.into()), Err(Loss::Unfiltered));
        assert_eq!(read("/request/oldObject", Value::Null), Err(Loss::Unfiltered));
        assert_eq!(read("/request", json!({})), Err(Loss::Unreadable));
    }

    #[test]
    fn the_answer_has_the_uid_wherever_that_stands() {
        let uid = |head: &str, body: &str| {
            serde_json::from_str::<Value>(&answer(head.as_bytes(), body.as_bytes())).unwrap()["response"]["uid"].take()
        };
        assert_eq!(
            uid(r#"{"kind":"AdmissionReview","request":{"uid":"id-2","kind":{"gro"#, ""),
            "id-2"
        );
        assert_eq!(uid("", &review().to_string()), "id-1");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn anything_is_allowed(value in any_json(), junk in any::<Vec<u8>>(), key in "uid|object|resource|options") {
            let mut review = review();
            review["request"][key] = value;
            for body in [review.to_string().into_bytes(), junk] {
                parse(&body, at(0)).ok();
                let answer: Value = serde_json::from_str(&answer(&body, &body)).unwrap();
                prop_assert_eq!(&answer["response"]["allowed"], true);
            }
        }
    }
}

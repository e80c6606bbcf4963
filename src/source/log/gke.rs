//! A Kubernetes audit event in the form that Google's Cloud Logging gives it.

use serde_json::Value;

use super::{
    Damage, Record,
    audit::{AuditRecord, ObjectRef, manager_of, verb_named},
    from_json,
};
use crate::model::{object::whole_number, time::Time};

pub(super) fn parse(text: &[u8]) -> Result<Record, Damage> {
    let mut entry: Value = from_json(text)?;
    let text =
        |pointer| entry.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    // Such as `io.k8s.apps.v1.deployments.update`.
    let method = text("/protoPayload/methodName");
    let verb = method
        .rsplit('.')
        .next()
        .and_then(verb_named)
        .filter(|_| text("/protoPayload/serviceName") == "k8s.io");
    // The status is gRPC's, where 0 is success and may be left out.
    let succeeded = whole_number(&entry["protoPayload"]["status"]["code"]).unwrap_or(0) == 0;
    let is_over = entry["operation"]["first"] != true || entry["operation"]["last"] == true;
    let object = object_named(&text("/protoPayload/resourceName"));
    let Some((verb, object)) = verb.filter(|_| is_over).zip(object) else {
        return Ok(Record::Other);
    };
    let (at, id) = (Time::parse(&text("/timestamp")), text("/insertId"));
    if !succeeded {
        return Ok(Record::Refused { at, id });
    }
    let at = at.ok_or(Damage::BadTime)?;
    let user = text("/protoPayload/authenticationInfo/principalEmail");
    let manager = manager_of(&text("/protoPayload/requestMetadata/callerSuppliedUserAgent"));
    let [request, response] = ["/protoPayload/request", "/protoPayload/response"].map(|pointer| {
        let mut body = entry.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        body.as_object_mut().map(|fields| fields.remove("@type"));
        body
    });
    Ok(Record::Audit(Box::new(AuditRecord {
        at,
        id,
        verb,
        user,
        manager,
        object,
        request,
        response,
    })))
}

/// Reads `group/version/[namespaces/namespace/]resource/name[/subresource]`.
fn object_named(resource_name: &str) -> Option<ObjectRef> {
    let steps: Vec<_> = resource_name.split('/').collect();
    let (group, version, namespace, rest) = match &steps[..] {
        [group, version, "namespaces", namespace, rest @ ..] if rest.len() > 1 => {
            (group, version, *namespace, rest)
        }
        [group, version, rest @ ..] => (group, version, "", rest),
        _ => return None,
    };
    Some(ObjectRef {
        api_group: if *group == "core" { String::new() } else { (*group).into() },
        api_version: (*version).into(),
        resource: (*rest.first()?).into(),
        name: (*rest.get(1)?).into(),
        subresource: rest.get(2).copied().unwrap_or_default().into(),
        namespace: namespace.into(),
        resource_version: String::new(),
    })
}

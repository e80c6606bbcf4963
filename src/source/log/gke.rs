//! Parses a GKE cluster's audit events as Cloud Logging exports them.

use serde_json::{Value, json};

use super::{Record, RecordError, Skip, audit::manager_of, from_json};
use crate::{
    model::{
        feed::Feed,
        object::{ObjectText, whole_number},
        refusal::Refusal,
        request::{Answer, Verb},
        route::ApiVerb,
        time::Time,
    },
    source::{
        call::Logged,
        request::{ObjectRef, RequestRecord},
    },
};

/// The status and reason that each of gRPC's codes stands for.
const STATUSES: &[(i64, u16, &str)] = &[
    (3, 422, "Invalid"),
    (5, 404, "NotFound"),
    (6, 409, "AlreadyExists"),
    (7, 403, "Forbidden"),
    (8, 429, "TooManyRequests"),
    (9, 400, ""),
    (10, 409, "Conflict"),
    (16, 401, "Unauthorized"),
];

pub(super) fn parse(text: &[u8]) -> Result<Record, RecordError> {
    let mut entry: Value = from_json(text)?;
    let [body, response] = ["/protoPayload/request", "/protoPayload/response"].map(|pointer| {
        let mut body = entry.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        body.as_object_mut().map(|fields| fields.remove("@type"));
        body
    });
    let text = |pointer| entry.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let at = Time::parse(text("/timestamp"));
    if text("/protoPayload/serviceName") != "k8s.io" {
        return Ok(Record::Skipped(Skip::OtherLog, None));
    }
    // A method name looks like `io.k8s.apps.v1.deployments.update`.
    let method = text("/protoPayload/methodName").rsplit('.').next().unwrap_or_default();
    let is_over = entry["operation"]["first"] != true || entry["operation"]["last"] == true;
    if !is_over {
        return Ok(Record::Skipped(Skip::Stage, at));
    }
    let cluster = [
        "/resource/labels/project_id",
        "/resource/labels/location",
        "/resource/labels/cluster_name",
    ];
    let cluster = Vec::from_iter(cluster.map(text).into_iter().filter(|part| !part.is_empty()));
    let cluster = (!cluster.is_empty()).then(|| cluster.join("/"));
    let (id, path) = (text("/insertId"), text("/protoPayload/resourceName"));
    let user = text("/protoPayload/authenticationInfo/principalEmail");
    let manager = manager_of(text("/protoPayload/requestMetadata/callerSuppliedUserAgent"));
    let answer = answer(&entry["protoPayload"]["status"], &response, id);
    let call = |skip: Option<Skip>, object: Option<&ObjectRef>| {
        let Some((verb, at)) = ApiVerb::named(method).zip(at) else {
            return skip.map(|skip| Record::Skipped(skip, at)).ok_or(RecordError::BadTime);
        };
        let (host, manager) = (text("/protoPayload/requestMetadata/callerIp"), &manager);
        let logged = Logged {
            id,
            at,
            verb,
            user,
            manager,
            object,
            path,
            host,
            code: answer.code(),
            bytes: 0,
        };
        Ok(Record::Call(logged.into_call().into(), skip).in_cluster(cluster.clone()))
    };
    // A path that is about no resource has the verb alone for its method.
    let has_resource = text("/protoPayload/methodName").split('.').count() > 3;
    let is_dry_run = !text("/labels/command.gke.io~1dryRun").is_empty();
    let (verb, object) = match (Verb::named(method), object_named(path).filter(|_| has_resource)) {
        (None, object) => return call(Skip::of_verb(method), object.as_ref()),
        (_, object) if is_dry_run => return call(Some(Skip::DryRun), object.as_ref()),
        (Some(verb), Some(object)) if object.is_content() => (verb, object),
        (_, object) => return call(Some(Skip::Action), object.as_ref()),
    };
    // The entries' keys come in any order, and a tree sorts them.
    let sorted =
        |body: &Value| body.is_object().then(|| ObjectText::new(&body.to_string())).flatten();
    Ok(Record::Audit(Box::new(RequestRecord {
        feed: Feed::Audit,
        at: at.ok_or(RecordError::BadTime)?,
        id: id.into(),
        cluster: cluster.map(Into::into),
        verb,
        user: user.into(),
        manager,
        object,
        answer,
        refused_name: response["details"]["name"].as_str().unwrap_or_default().into(),
        body: sorted(&body),
        response: sorted(&response),
        has_gaps: true,
    })))
}

/// `status` is gRPC's, where 0 is success and may be left out.
fn answer(status: &Value, response: &Value, id: &str) -> Answer {
    let Some(grpc) = whole_number(&status["code"]).filter(|code| *code != 0) else {
        return Answer::Accepted;
    };
    let stated = whole_number(&response["code"]).and_then(|code| u16::try_from(code).ok());
    let refusal = stated.map(|code| Refusal::of(code, response, id)).unwrap_or_else(|| {
        let known = STATUSES.iter().find(|(code, ..)| *code == grpc);
        let (_, code, reason) = known.unwrap_or(&(0, 500, ""));
        Refusal::of(*code, &json!({"reason": reason, "message": status["message"]}), id)
    });
    Answer::Refused(refusal.into())
}

/// Reads `group/version/[namespaces/namespace/]resource[/name[/subresource]]`.
fn object_named(resource_name: &str) -> Option<ObjectRef> {
    let steps: Vec<_> = resource_name.split('/').collect();
    let (group, version, namespace, rest) = match &steps[..] {
        [group, version, "namespaces", namespace, rest @ ..]
            if !matches!(rest, [] | ["status" | "finalize"]) =>
        {
            (group, version, *namespace, rest)
        }
        [group, version, rest @ ..] => (group, version, "", rest),
        _ => return None,
    };
    Some(ObjectRef {
        api_group: if *group == "core" { String::new() } else { (*group).into() },
        api_version: (*version).into(),
        resource: (*rest.first()?).into(),
        name: rest.get(1).copied().unwrap_or_default().into(),
        subresource: rest.get(2).copied().unwrap_or_default().into(),
        namespace: namespace.into(),
        resource_version: String::new(),
    })
}

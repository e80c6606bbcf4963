//! An event of a Kubernetes audit log.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Damage, from_json};
use crate::{
    model::{
        feed::Feed,
        object::{tree_of, whole_number},
        refusal::Refusal,
        request::{Answer, Manager, Verb},
        time::Time,
    },
    source::request::{ObjectRef, RequestRecord},
};

const CREATED: u16 = 201;

/// Without a `fieldManager`, the server names a manager after the client.
pub(super) fn manager_of(user_agent: &str) -> Manager {
    let name = user_agent.split('/').next().filter(|name| !name.is_empty());
    Manager::OfClient(name.unwrap_or("unknown").into())
}

/// `None` unless it ends a write to an object's content. A dry run is no write.
pub(in crate::source) fn parse(text: &[u8]) -> Result<Option<RequestRecord>, Damage> {
    #[derive(Deserialize)]
    struct User {
        username: Option<String>,
    }

    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Event {
        #[serde(rename = "auditID")]
        audit_id: String,
        stage: String,
        verb: String,
        #[serde(rename = "requestURI")]
        request_uri: String,
        user: Option<User>,
        impersonated_user: Option<User>,
        user_agent: String,
        object_ref: Option<ObjectRef>,
        response_status: Option<Box<RawValue>>,
        request_object: Option<Box<RawValue>>,
        response_object: Option<Box<RawValue>>,
        request_received_timestamp: String,
        stage_timestamp: String,
    }

    let event: Event = from_json(text)?;
    let query = event.request_uri.split_once('?').map_or("", |(_, query)| query);
    let parameter = |name| {
        form_urlencoded::parse(query.as_bytes())
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.into_owned())
    };
    let is_write = event.stage == "ResponseComplete" && parameter("dryRun").is_none();
    let verb = Verb::named(&event.verb).filter(|_| is_write);
    let Some((verb, object)) = verb.zip(event.object_ref.filter(ObjectRef::is_content)) else {
        return Ok(None);
    };
    let tree =
        |part: &Option<Box<RawValue>>| part.as_ref().map_or(Value::Null, |raw| tree_of(raw.get()));
    let mut status = tree(&event.response_status);
    let code = whole_number(&status["code"]).and_then(|code| u16::try_from(code).ok());
    let code = code.ok_or(Damage::NoStatus)?;
    let answer = if (200..300).contains(&code) {
        Answer::Accepted
    } else {
        if status["message"].is_null() && event.response_object.is_some() {
            status = tree(&event.response_object);
        }
        Answer::Refused(Refusal::of(code, &status, &event.audit_id).into())
    };
    let at = Time::parse(&event.stage_timestamp).or(Time::parse(&event.request_received_timestamp));
    let user = [event.impersonated_user, event.user].into_iter().find_map(|user| user?.username);
    Ok(Some(RequestRecord {
        feed: Feed::Audit,
        at: at.ok_or(Damage::BadTime)?,
        id: event.audit_id,
        cluster: None,
        // An apply or an update creates what is not there.
        verb: if code == CREATED { Verb::Create } else { verb },
        user: user.unwrap_or_default(),
        manager: parameter("fieldManager")
            .map_or_else(|| manager_of(&event.user_agent), Manager::Stated),
        object,
        answer,
        refused_name: status["details"]["name"].as_str().unwrap_or_default().into(),
        body: event.request_object,
        response: event.response_object,
        has_gaps: false,
    }))
}

//! An event of a Kubernetes audit log.

use std::borrow::Cow;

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

/// A string that is copied only if it has escapes.
#[derive(Default, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct User<'a> {
    #[serde(borrow)]
    username: Option<Text<'a>>,
}

/// Most events are reads, so nothing is copied before it is known to be a write.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Event<'a> {
    #[serde(rename = "auditID")]
    audit_id: Text<'a>,
    stage: Text<'a>,
    verb: Text<'a>,
    #[serde(rename = "requestURI")]
    request_uri: Text<'a>,
    user: Option<User<'a>>,
    impersonated_user: Option<User<'a>>,
    user_agent: Text<'a>,
    object_ref: Option<&'a RawValue>,
    response_status: Option<&'a RawValue>,
    request_object: Option<&'a RawValue>,
    response_object: Option<&'a RawValue>,
    request_received_timestamp: Text<'a>,
    stage_timestamp: Text<'a>,
}

/// `None` unless it ends a write to an object's content. A dry run is no write.
pub(in crate::source) fn parse(text: &[u8]) -> Result<Option<RequestRecord>, Damage> {
    request_of(from_json(text)?)
}

/// The same, or `None` if the text is damaged or anything else than an audit event.
pub(super) fn parse_if_plain(text: &[u8]) -> Option<Option<RequestRecord>> {
    let event: Event<'_> = serde_json::from_str(str::from_utf8(text).ok()?).ok()?;
    (!event.stage.0.is_empty()).then(|| request_of(event).ok())?
}

fn request_of(event: Event<'_>) -> Result<Option<RequestRecord>, Damage> {
    let query = event.request_uri.0.split_once('?').map_or("", |(_, query)| query);
    let parameter = |name| {
        form_urlencoded::parse(query.as_bytes())
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.into_owned())
    };
    let is_done = || event.stage.0 == "ResponseComplete" && parameter("dryRun").is_none();
    let Some((verb, object)) =
        Verb::named(&event.verb.0).filter(|_| is_done()).zip(event.object_ref)
    else {
        return Ok(None);
    };
    let object: ObjectRef = from_json(object.get().as_bytes())?;
    if !object.is_content() {
        return Ok(None);
    }
    let tree = |part: Option<&RawValue>| part.map_or(Value::Null, |raw| tree_of(raw.get()));
    let mut status = tree(event.response_status);
    let code = whole_number(&status["code"]).and_then(|code| u16::try_from(code).ok());
    let code = code.ok_or(Damage::NoStatus)?;
    let answer = if (200..300).contains(&code) {
        Answer::Accepted
    } else {
        if status["message"].is_null() && event.response_object.is_some() {
            status = tree(event.response_object);
        }
        Answer::Refused(Refusal::of(code, &status, &event.audit_id.0).into())
    };
    let at = Time::parse(&event.stage_timestamp.0)
        .or_else(|| Time::parse(&event.request_received_timestamp.0));
    let user = [event.impersonated_user, event.user].into_iter().find_map(|user| user?.username);
    Ok(Some(RequestRecord {
        feed: Feed::Audit,
        at: at.ok_or(Damage::BadTime)?,
        id: event.audit_id.0.into(),
        cluster: None,
        // An apply or an update creates what is not there.
        verb: if code == CREATED { Verb::Create } else { verb },
        user: user.unwrap_or_default().0.into(),
        manager: parameter("fieldManager")
            .map_or_else(|| manager_of(&event.user_agent.0), Manager::Stated),
        object,
        answer,
        refused_name: status["details"]["name"].as_str().unwrap_or_default().into(),
        body: event.request_object.map(ToOwned::to_owned),
        response: event.response_object.map(ToOwned::to_owned),
        has_gaps: false,
    }))
}

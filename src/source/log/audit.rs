//! Parses an event of a Kubernetes audit log.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Record, RecordError, Skip, from_json};
use crate::{
    model::{
        feed::Feed,
        object::{Cursor, ObjectText, tree_of, whole_number},
        refusal::Refusal,
        request::{Answer, Manager, Verb},
        route::ApiVerb,
        time::Time,
    },
    source::{
        call::Logged,
        request::{ObjectRef, RequestRecord},
    },
};

const CREATED: u16 = 201;

/// Without a `fieldManager`, the server names a manager after the client.
pub(super) fn manager_of(user_agent: &str) -> Manager {
    let name = user_agent.split('/').next().filter(|name| !name.is_empty());
    Manager::OfClient(name.unwrap_or("unknown").into())
}

/// An event's raw fields. Little is copied or parsed up front.
#[derive(Default)]
struct Event<'a> {
    audit_id: Cow<'a, str>,
    stage: Cow<'a, str>,
    verb: Cow<'a, str>,
    request_uri: Cow<'a, str>,
    user_agent: Cow<'a, str>,
    received_at: Cow<'a, str>,
    stage_at: Cow<'a, str>,
    /// These five fields hold JSON text.
    source_ips: Option<&'a str>,
    user: Option<&'a str>,
    impersonated_user: Option<&'a str>,
    object_ref: Option<&'a str>,
    response_status: Option<&'a str>,
    request_object: Option<ObjectText>,
    response_object: Option<ObjectText>,
}

impl<'a> Event<'a> {
    /// Reads an event in one pass over its text, bodies included.
    fn read(text: &'a [u8]) -> Option<Self> {
        let (mut cursor, mut event) = (Cursor::new(str::from_utf8(text).ok()?), Self::default());
        let json = |value: &mut Cursor<'a>| Some(Some(value.value()?).filter(|it| *it != "null"));
        let body = |value: &mut Cursor<'_>| {
            // AKS puts a string in the place of a body that is too large.
            Some(Some(ObjectText::read(value)?).filter(|it| it.as_str().starts_with(['{', '['])))
        };
        cursor.members(|value, key| {
            match key {
                "auditID" => event.audit_id = value.string()?,
                "stage" => event.stage = value.string()?,
                "verb" => event.verb = value.string()?,
                "requestURI" => event.request_uri = value.string()?,
                "userAgent" => event.user_agent = value.string()?,
                "requestReceivedTimestamp" => event.received_at = value.string()?,
                "stageTimestamp" => event.stage_at = value.string()?,
                "sourceIPs" => event.source_ips = json(value)?,
                "user" => event.user = json(value)?,
                "impersonatedUser" => event.impersonated_user = json(value)?,
                "objectRef" => event.object_ref = json(value)?,
                "responseStatus" => event.response_status = json(value)?,
                "requestObject" => event.request_object = body(value)?,
                "responseObject" => event.response_object = body(value)?,
                _ => _ = value.value()?,
            }
            Some(())
        })?;
        cursor.is_done().then_some(event)
    }
}

fn username(user: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct User {
        username: Option<String>,
    }

    serde_json::from_str::<User>(user).ok()?.username
}

pub(in crate::source) fn parse(text: &[u8]) -> Result<Record, RecordError> {
    let error = || from_json::<&RawValue>(text).err().unwrap_or(RecordError::NotAnEvent);
    record_of(Event::read(text).ok_or_else(error)?)
}

/// Parses an audit event. Returns `None` if the text is damaged or is something else.
pub(super) fn parse_if_plain(text: &[u8]) -> Option<Record> {
    record_of(Event::read(text).filter(|event| !event.stage.is_empty())?).ok()
}

/// Parses a log line from a cloud export, which may belong to any of the control plane's logs.
pub(super) fn parse_line(line: Option<&str>) -> Result<Record, RecordError> {
    let event = line.map(str::as_bytes).filter(|line| may_be_event(line));
    event.map_or(Ok(Record::Skipped(Skip::OtherLog, None)), parse)
}

pub(super) fn may_be_event(line: &[u8]) -> bool {
    line.starts_with(b"{") && memchr::memmem::find(line, b"audit.k8s.io").is_some()
}

fn record_of(event: Event<'_>) -> Result<Record, RecordError> {
    let at = Time::parse(&event.stage_at).or_else(|| Time::parse(&event.received_at));
    let query = event.request_uri.split_once('?').map_or("", |(_, query)| query);
    let parameter = |name| {
        form_urlencoded::parse(query.as_bytes())
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.into_owned())
    };
    if event.stage != "ResponseComplete" {
        return Ok(Record::Skipped(Skip::Stage, at));
    }
    let mut status = event.response_status.map_or(Value::Null, tree_of);
    let code = whole_number(&status["code"]).and_then(|code| u16::try_from(code).ok());
    let user = [event.impersonated_user, event.user].into_iter().flatten().find_map(username);
    let object = event.object_ref.map(|it| from_json::<ObjectRef>(it.as_bytes())).transpose()?;
    let call = |skip: Option<Skip>, object: Option<&ObjectRef>| {
        let Some((verb, at)) = ApiVerb::named(&event.verb).zip(at) else {
            return skip.map(|skip| Record::Skipped(skip, at)).ok_or(RecordError::BadTime);
        };
        let logged = Logged {
            id: &event.audit_id,
            at,
            verb,
            user: user.as_deref().unwrap_or_default(),
            manager: &manager_of(&event.user_agent),
            object,
            path: &event.request_uri,
            host: event.source_ips.unwrap_or_default(),
            code: code.unwrap_or_default(),
            bytes: event.response_object.as_ref().map_or(0, |it| it.as_str().len()),
        };
        Ok(Record::Call(logged.into_call().into(), skip))
    };
    let (verb, object) = match (Verb::named(&event.verb), object) {
        (None, object) => return call(Skip::of_verb(&event.verb), object.as_ref()),
        (_, object) if parameter("dryRun").is_some() => {
            return call(Some(Skip::DryRun), object.as_ref());
        }
        (Some(verb), Some(object)) if object.is_content() => (verb, object),
        (_, object) => return call(Some(Skip::Action), object.as_ref()),
    };
    let code = code.ok_or(RecordError::NoStatus)?;
    let answer = if (200..300).contains(&code) {
        Answer::Accepted
    } else {
        if status["message"].is_null()
            && let Some(response) = &event.response_object
        {
            status = tree_of(response.as_str());
        }
        Answer::Refused(Refusal::of(code, &status, &event.audit_id).into())
    };
    Ok(Record::Audit(Box::new(RequestRecord {
        feed: Feed::Audit,
        at: at.ok_or(RecordError::BadTime)?,
        id: event.audit_id.into(),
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
    })))
}

//! Picks a step that stops a loop for the night and can be taken back. It holds back the tool that
//! drives the loop, or else denies one account's writes.

use serde_json::{Value, json};

use super::Case;
use crate::core::signal::Side;
use crate::model::{
    cause::{Cause, Code},
    finding::digest,
    object::ObjectId,
    pattern::Pattern,
    shown::Shown,
    text::{counted, escaped_json, shell_word},
    tool::{Source, Stopgap, Tool},
    writer::{Role, Writer},
};

/// ValidatingAdmissionPolicy is served from this version on.
const HAS_POLICIES: u32 = 30;

pub(super) fn find(case: &Case<'_>, causes: &[Cause]) -> Option<Stopgap> {
    let code = causes.first()?.code;
    let driver = match code {
        Code::PrunedChild => case.context.index.pruner_of(case.object),
        Code::RepeatedUpgrade => Source::with_id(&case.object.id),
        _ => case.syncing_source(),
    };
    // A client that is refused, or only reads, goes on whatever the server answers.
    (!matches!(case.repeat.pattern, Pattern::Reads | Pattern::Spawn)).then_some(())?;
    let of_tool = driver.and_then(|source| match &source.tool {
        tool if *tool == Tool::ARGO_CD && code == Code::RetriedHook => end_sync(case, &source),
        tool if *tool == Tool::ARGO_CD => stop_self_heal(case, &source),
        tool if *tool == Tool::FLUX_KUSTOMIZATION => suspend("kustomization", &source),
        tool if *tool == Tool::FLUX_HELM_RELEASE => suspend("helmrelease", &source),
        _ => None,
    });
    of_tool.or_else(|| pause(case, code)).or_else(|| deny(case))
}

fn kubectl_patch(application: &ObjectId, patch: &Value) -> String {
    let kind = if patch.is_array() { "json" } else { "merge" };
    let [namespace, patch, name] =
        [&*application.namespace, &patch.to_string(), &application.name].map(shell_word);
    format!(
        "kubectl patch applications.argoproj.io -n {namespace} --type {kind} -p {patch} -- {name}"
    )
}

fn stop_self_heal(case: &Case<'_>, source: &Source) -> Option<Stopgap> {
    let settings = case.context.index.settings_of(source, &case.object.id);
    settings.is_none_or(|it| it.self_heals).then_some(())?;
    let [command, undo] = [false, true].map(|is_on| match settings {
        Some(it) => kubectl_patch(
            &it.id,
            &json!({"spec": {"syncPolicy": {"automated": {"selfHeal": is_on}}}}),
        ),
        // The application may be in another cluster.
        None => format!(
            "argocd app set --self-heal={is_on} -- {}",
            shell_word(&source.qualified_name())
        ),
    });
    let caveat = match settings.map(|it| &it.declared_in) {
        Some(Some(parent)) => {
            format!("; {parent} declares the application, and may turn it on again")
        }
        Some(None) => String::new(),
        None => {
            "; the application is not seen here, so check first that its self-heal is on".into()
        }
    };
    Some(Stopgap {
        action: format!("Turn off self-heal in {source}"),
        command,
        undo,
        risk: format!(
            "no drift in any of its objects is corrected, though commits still arrive{caveat}"
        ),
    })
}

fn end_sync(case: &Case<'_>, source: &Source) -> Option<Stopgap> {
    let settings = case.context.index.settings_of(source, &case.object.id);
    let settings = settings.filter(|it| it.retries_for_ever)?;
    let phase =
        |op, value| json!({"op": op, "path": "/status/operationState/phase", "value": value});
    // A sync has only the options that it is started with, and would inherit the old one's retries.
    let sync = |options| json!({"operation": {"sync": {"syncOptions": options}}, "status": {"operationState": null}});
    Some(Stopgap {
        action: format!("Terminate the running sync of {source}"),
        command: kubectl_patch(&settings.id, &json!([phase("test", "Running"), phase("replace", "Terminating")])),
        undo: match &settings.options {
            Some(options) => kubectl_patch(&settings.id, &sync(options)),
            None => format!("argocd app sync -- {}", shell_word(&source.qualified_name())),
        },
        risk: "a hook that is running is deleted, and this commit stays undeployed until the next sync"
            .into(),
    })
}

/// A Kustomization that declares this one would take back what kubectl sets, and not what flux does.
fn suspend(kind: &str, source: &Source) -> Option<Stopgap> {
    let [namespace, name] = [source.namespace.as_ref()?, &source.name].map(|it| shell_word(it));
    let [command, undo] =
        ["suspend", "resume"].map(|verb| format!("flux {verb} {kind} -n {namespace} -- {name}"));
    Some(Stopgap {
        action: format!("Suspend {source}"),
        command,
        undo,
        risk: "no commit reaches any of its objects, and no drift is corrected".into(),
    })
}

/// Only for a loop over the size. Any other of KEDA's does less harm than a pause.
fn pause(case: &Case<'_>, code: Code) -> Option<Stopgap> {
    matches!(code, Code::KedaIdleReplicas | Code::EarlyScaleDown | Code::SeveralAutoscalers)
        .then_some(())?;
    let keda = case
        .hpas()
        .into_iter()
        .filter_map(|hpa| hpa.source.as_ref())
        .find(|it| it.tool == Tool::KEDA)?;
    let size = |side: &Side| match &side.value {
        Some(Shown::Plain(text)) => text.parse::<u32>().ok(),
        _ => None,
    };
    let most = case.repeat.trace.sides.iter().filter_map(size).max()?;
    let annotate = format!(
        "kubectl annotate scaledobjects.keda.sh{} -- {} autoscaling.keda.sh/paused-replicas",
        case.namespace_flag(),
        shell_word(&keda.name)
    );
    Some(Stopgap {
        action: format!("Pause {keda} at {}", counted(most as usize, "pod")),
        command: format!("{annotate}={most}"),
        undo: format!("{annotate}-"),
        risk: "KEDA no longer follows the load, however high it gets".into(),
    })
}

/// Only a stored write does harm that a refusal would prevent.
fn deny(case: &Case<'_>) -> Option<Stopgap> {
    let (id, pattern) = (&case.object.id, case.repeat.pattern);
    let is_served = case.context.index.server.minor_version.is_none_or(|it| it >= HAS_POLICIES);
    // No policy sees a write to the objects that configure admission.
    let is_exempt = &*id.kind.group == "admissionregistration.k8s.io";
    let is_an_update = pattern.changes_content() && pattern != Pattern::Recreate;
    (is_served && !is_exempt && (is_an_update || pattern == Pattern::Noop)).then_some(())?;
    let is_deniable = |writer: &&Writer| !writer.is(Role::BuiltIn) && !writer.autoscales();
    let account = case.writers().filter(is_deniable).find_map(|writer| {
        let known = case.context.requests.zip(writer.name());
        let mut accounts = known.into_iter().flat_map(|(all, name)| all.accounts_of(name));
        writer.account().or(accounts.next().filter(|_| accounts.next().is_none()))
    })?;
    (!account.is_empty() && Role::of_account(account) != Role::BuiltIn).then_some(())?;

    let words = [&**account, &id.kind.group, &id.kind.name, &id.namespace, &id.name];
    let name = format!("loopwatch-stop-{:08x}", digest(words) as u32);
    // A JSON string is a valid one in CEL too.
    let [user, kind, namespace] = [&**account, &id.kind.name, &id.namespace].map(Value::from);
    let mut allowed = format!("request.userInfo.username != {user}");
    allowed += &format!(" || !(request.kind.kind in [{kind}, \"Scale\"])");
    if !id.namespace.is_empty() {
        allowed += &format!(" || request.namespace != {namespace}");
    }
    let object = |kind: &str, spec: Value| {
        let version = "admissionregistration.k8s.io/v1";
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
    };
    let rule = json!({
        "apiGroups": [id.kind.group], "apiVersions": ["*"], "operations": ["UPDATE"],
        "resources": ["*/*"], "resourceNames": [id.name],
    });
    let policy = json!({
        "failurePolicy": "Ignore",
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": allowed, "message": "denied to stop an update loop"}],
    });
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    let items = [
        object("ValidatingAdmissionPolicy", policy),
        object("ValidatingAdmissionPolicyBinding", binding),
    ];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    let list = shell_word(&escaped_json(&list.to_string()));
    Some(Stopgap {
        action: format!(
            "Deny the updates of {account} to this object with a ValidatingAdmissionPolicy"
        ),
        command: format!("printf %s {list} | kubectl create -f -"),
        undo: format!(
            "kubectl delete validatingadmissionpolicybinding,validatingadmissionpolicy {name}"
        ),
        risk: "its real changes to the object fail too, such as removing a finalizer; the client \
               keeps sending, may retry faster, and may not get to its next steps"
            .into(),
    })
}

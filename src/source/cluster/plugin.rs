//! Runs a kubeconfig's credential plugin, once for each login.
//!
//! kube would run it for the token, for the certificate and for the expiry in turn, which can mean
//! as many prompts or browser windows.

use std::{
    io::{self, IsTerminal},
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

use crate::model::failure::Failure;

#[derive(Deserialize)]
struct ExecCredential {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Replaces the plugin in `user` with its credentials, and returns their expiry. This call blocks.
pub(super) fn log_in(user: &mut AuthInfo) -> Result<Option<Timestamp>, Failure> {
    // As in kubectl, credentials in the kubeconfig itself win over a plugin.
    let has_own = user.token.is_some()
        || user.username.is_some()
        || user.client_certificate.is_some()
        || user.client_certificate_data.is_some();
    let Some(plugin) = user.exec.take().filter(|_| !has_own) else { return Ok(None) };
    let credential = run(&plugin)?;
    user.token = credential.token.map(Into::into);
    let encoded = |pem: Option<String>| pem.map(|pem| BASE64_STANDARD.encode(pem));
    user.client_certificate_data = encoded(credential.client_certificate_data);
    user.client_key_data = encoded(credential.client_key_data).map(Into::into);
    Ok(credential.expiration_timestamp)
}

/// Runs the plugin. Errors quote neither its arguments nor its output, which may hold secrets.
fn run(plugin: &ExecConfig) -> Result<Credential, Failure> {
    let program = plugin.command.as_deref().unwrap_or_default();
    // Piped input is meant for loopwatch, as with `explain -f -`.
    let is_interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    let mut request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let variables = plugin.env.iter().flatten();
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output();
    let problem = match output {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            let hint =
                plugin.install_hint.as_deref().unwrap_or("Install it, or add it to the PATH");
            let hint = Vec::from_iter(hint.split_whitespace()).join(" ");
            return Err(Failure::NoPlugin { program: program.into(), hint });
        }
        Err(cause) => format!("cannot be started: {cause}"),
        Ok(output) if !output.status.success() => format!("failed ({})", output.status),
        // kubectl takes YAML too.
        Ok(output) => match serde_saphyr::from_slice(&output.stdout) {
            Ok(ExecCredential { status })
                if status.token.is_some() || status.client_certificate_data.is_some() =>
            {
                return Ok(status);
            }
            _ => "gave no usable ExecCredential".into(),
        },
    };
    Err(Failure::Credentials(format!("the credential plugin {problem}")))
}

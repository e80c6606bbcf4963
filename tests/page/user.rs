//! Someone at a screen, who reads the page and works it by keyboard.

use std::{fmt, thread};

use serde_json::{Value, json};

use crate::{browser::Browser, support::wait_until};

pub(crate) const TAB: &str = "\u{e004}";
pub(crate) const ENTER: &str = "\u{e007}";
pub(crate) const LEFT: &str = "\u{e012}";
pub(crate) const DOWN: &str = "\u{e015}";
const MAX_TABS: usize = 400;

pub(crate) struct User {
    pub(crate) browser: Browser,
    look: String,
}

/// One for each width in each colour scheme. Their clocks show an hour ahead of UTC in December.
pub(crate) fn users() -> [User; 4] {
    [(1280, "light"), (390, "dark"), (1280, "dark"), (390, "light")].map(|(width, scheme)| {
        let browser = Browser::start();
        let screen =
            json!({"width": width, "height": 800, "screenWidth": width, "screenHeight": 800, "deviceScaleFactor": 1, "mobile": width < 600});
        browser.devtools("Emulation.setDeviceMetricsOverride", screen);
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.devtools("Emulation.setEmulatedMedia", json!({"features": features}));
        browser.devtools("Emulation.setTimezoneOverride", json!({"timezoneId": "Africa/Lagos"}));
        let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
        browser.devtools("Browser.grantPermissions", json!({"permissions": permissions}));
        User { browser, look: format!("{width} px, {scheme}") }
    })
}

/// Has all of them do it at once, and then checks what each is left looking at.
pub(crate) fn each(users: &[User], act: impl Fn(&User) + Sync) {
    thread::scope(|scope| {
        for user in users {
            let turn = || {
                act(user);
                user.check_legibility();
            };
            thread::Builder::new().name(user.look.clone()).spawn_scoped(scope, turn).unwrap();
        }
    });
}

impl Browser {
    /// A command of the DevTools protocol.
    #[track_caller]
    pub(crate) fn devtools(&self, method: &str, parameters: Value) -> Value {
        self.command("goog/cdp/execute", json!({"cmd": method, "params": parameters}))
    }
}

impl User {
    pub(crate) fn open(&self, url: impl fmt::Display) {
        self.browser.open("about:blank");
        self.browser.open(url);
    }

    pub(crate) fn reload(&self) {
        self.browser.command("refresh", json!({}));
    }

    pub(crate) fn address(&self) -> String {
        self.value_of("location.href")
    }

    #[track_caller]
    pub(crate) fn value_of(&self, expression: &str) -> String {
        self.browser
            .evaluate(&format!("String(await ({expression}))"), &[])
            .as_str()
            .unwrap()
            .into()
    }

    /// Of each element that the selector finds, with single spaces.
    pub(crate) fn texts(&self, selector: &str) -> Vec<String> {
        let read = "[...document.querySelectorAll($0)].map(it => it.innerText)";
        let texts: Vec<String> =
            serde_json::from_value(self.browser.evaluate(read, &[selector])).unwrap();
        texts.iter().map(|text| Vec::from_iter(text.split_whitespace()).join(" ")).collect()
    }

    pub(crate) fn text(&self, selector: &str) -> String {
        self.texts(selector).join(" | ")
    }

    /// Waits until it is there.
    #[track_caller]
    pub(crate) fn sees(&self, selector: &str, text: &str) {
        let mut before = String::new();
        wait_until(&format!("{text:?} in {selector}"), || {
            let now = self.text(selector);
            // Only a test that fails shows this.
            if !now.contains(text) && now != before {
                println!("{selector} has {now:?}");
            }
            before = now;
            before.contains(text)
        });
    }

    pub(crate) fn types(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|it| json!({"type": it, "value": key})));
        self.perform(
            json!({"type": "key", "id": "keyboard", "actions": Value::from_iter(strokes)}),
        );
    }

    /// Presses Tab until such an element has the focus, which must show.
    #[track_caller]
    pub(crate) fn tabs_to(&self, selector: &str, text: &str) {
        let is_there =
            "document.activeElement.matches($0) && document.activeElement.innerText.includes($1)";
        let has_arrived = (0..MAX_TABS).any(|_| {
            self.types(TAB);
            self.browser.evaluate(is_there, &[selector, text]) == true
        });
        assert!(has_arrived, "no key leads to {text:?} in {selector}");
        let ringed = "document.activeElement.closest('.mark') ?? document.activeElement";
        assert_eq!(self.value_of(&format!("getComputedStyle({ringed}).outlineStyle")), "solid");
    }

    #[track_caller]
    pub(crate) fn activates(&self, selector: &str, text: &str) {
        self.tabs_to(selector, text);
        self.types(ENTER);
    }

    /// With the mouse, in its middle.
    pub(crate) fn clicks(&self, selector: &str) {
        let element =
            self.browser.command("element", json!({"using": "css selector", "value": selector}));
        let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.browser.command(&format!("element/{id}/click"), json!({}));
    }

    fn perform(&self, source: Value) {
        self.browser.command("actions", json!({"actions": [source]}));
    }

    /// The console must be empty too, but for requests to a loopwatch that was stopped.
    #[track_caller]
    pub(crate) fn check_legibility(&self) {
        let check = include_str!("legibility.js").replace("export ", "");
        let flaws =
            self.browser.evaluate(&format!("(() => {{ {check}; return flaws(); }})()"), &[]);
        assert_eq!(flaws, json!([]), "at {}", self.address());
        let is_dark =
            self.value_of("getComputedStyle(document.body).backgroundColor") == "rgb(20, 22, 26)";
        assert_eq!(is_dark, self.look.ends_with("dark"));
        let log = self.browser.command("se/log", json!({"type": "browser"}));
        let is_outage = |entry: &&Value| entry["message"].to_string().contains("net::ERR_");
        assert_eq!(log.as_array().unwrap().iter().find(|entry| !is_outage(entry)), None);
    }
}

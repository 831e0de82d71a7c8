//! The page's files, which the binary holds as they are written.

pub struct File {
    name: &'static str,
    pub text: &'static str,
}

macro_rules! files {
    ($($name:literal,)*) => {
        &[$(File { name: concat!("/page/", $name), text: include_str!(concat!("page/", $name)) }),*]
    };
}

pub static FILES: &[File] = files![
    "api.js",
    "app.js",
    "cards/effect.js",
    "cards/fact.js",
    "cards/proposal.js",
    "cards/question.js",
    "dom.js",
    "icon.svg",
    "index.html",
    "keys.js",
    "live.js",
    "login.js",
    "parts/basics.js",
    "parts/chart.js",
    "parts/diff.js",
    "parts/effects.js",
    "parts/findings.js",
    "parts/graph.js",
    "parts/icons.js",
    "parts/words.js",
    "route.js",
    "screen.js",
    "shell.js",
    "style/base.css",
    "style/diff.css",
    "style/inbox.css",
    "style/parts.css",
    "style/pictures.css",
    "style/rows.css",
    "style/shell.css",
    "views/budgets.js",
    "views/clashes.js",
    "views/effects.js",
    "views/facts.js",
    "views/inbox.js",
    "views/index.js",
    "views/log.js",
    "views/queue.js",
    "views/runs.js",
    "views/unit.js",
    "views/units.js",
];

impl File {
    pub fn path(&self) -> &'static str {
        if self.name == "/page/index.html" { "/" } else { self.name }
    }

    pub fn content_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        }
    }
}
